//! A user's dialect gets the same optimisation through the interfaces alone.

use oxlir::classes::{AnyInt, AnyType};
use oxlir::dialects::scf::{append_carried_by_results, carried_by_results};
use oxlir::testing::expect;
use oxlir::{
    Attribute, Body, Bound, Builder, Carried, Computes, Context, Dialect, Induction, IntegerArithmetic, IntegerBuilder,
    IntegerFunction, LoopLike, Module, Op, Type, TypedAttr, TypedOp, Value, op,
};
use smallvec::{SmallVec, smallvec};

use super::reduce;

/// A constant.
#[op("toy.number", format = "$value attr-dict", traits(Pure, Constant))]
struct Number {
    value: Prop<TypedAttr>,
    #[same_type(value)]
    result: Output<AnyInt>,
}

/// A sum.
#[op(
    "toy.plus",
    format = "$lhs `,` $rhs attr-dict `:` type($result)",
    traits(Pure, SameType),
    implements(IntegerArithmetic = Computes(IntegerFunction::Add, &Toy))
)]
struct Plus {
    lhs: Operand<AnyInt>,
    rhs: Operand<AnyInt>,
    result: Output<AnyInt>,
}

/// A product.
#[op(
    "toy.times",
    format = "$lhs `,` $rhs attr-dict `:` type($result)",
    traits(Pure, SameType),
    implements(IntegerArithmetic = Computes(IntegerFunction::Mul, &Toy))
)]
struct Times {
    lhs: Operand<AnyInt>,
    rhs: Operand<AnyInt>,
    result: Output<AnyInt>,
}

/// Counts from 2 by 3.
#[op("toy.repeat", builder = false, traits(RecursiveMemoryEffects), implements(LoopLike = Toy))]
struct Repeat {
    limit: Operand<AnyInt>,
    inits: Operands<AnyType>,
    results: Outputs<AnyType>,
    body: SingleBlock,
}

/// Ends a trip.
#[op("toy.again", builder = false, traits(Pure, Terminator))]
struct Again {
    values: Operands<AnyType>,
}

static DIALECT: Dialect =
    Dialect { name: "toy", ops: &[Number::DEF, Plus::DEF, Times::DEF, Repeat::DEF, Again::DEF], ..Dialect::EMPTY };

struct Toy;

impl IntegerBuilder for Toy {
    fn supports(&self, _: &Context, _: Type) -> bool {
        true
    }

    fn constant(&self, b: &Builder<'_>, ty: Type, value: i64) -> Value {
        number(b, Attribute::int(b.cx(), ty, value))
    }

    fn add(&self, b: &Builder<'_>, lhs: Value, rhs: Value) -> Value {
        plus(b, lhs, rhs)
    }

    fn mul(&self, b: &Builder<'_>, lhs: Value, rhs: Value) -> Value {
        times(b, lhs, rhs)
    }
}

impl LoopLike for Toy {
    fn inductions(&self, body: &Body, op: Op) -> SmallVec<[Induction; 1]> {
        let variable = body.arguments(body.blocks(body.regions(op)[0])[0])[0];
        let (lower, upper, step) = (Bound::Constant(2), Bound::Value(body.operands(op)[0]), Bound::Constant(3));
        smallvec![Induction { variable, lower, upper, step, unsigned: false }]
    }

    fn carried(&self, body: &Body, op: Op) -> SmallVec<[Carried; 4]> {
        carried_by_results(body, op, body.regions(op)[0])
    }

    fn can_carry(&self, _: &Body, _: Op) -> bool {
        true
    }

    fn append_carried(&self, body: &mut Body, op: Op, inits: &[Value]) -> bool {
        append_carried_by_results(body, op, body.regions(op)[0], inits)
    }
}

#[test]
fn its_own_ops_are_created_and_a_cast_that_it_lacks_is_not() {
    let text = r#"func.func @f(%n: i32, %small: i8) {
      "toy.repeat"(%n) ({
      ^bb0(%i: i32):
        %five = toy.number 5 : i32
        %x = toy.times %i, %n : i32
        %y = toy.plus %x, %five : i32
        %wide = arith.extsi %small : i8 to i32
        %z = toy.times %i, %wide : i32
        "test.op"(%y, %z) : (i32, i32) -> ()
        "toy.again"() : () -> ()
      }) : (i32) -> ()
      return
    }"#;
    let module = Module::parse(&Context::new(oxlir::dialects::registry().with(&DIALECT)), text).unwrap();
    reduce(module).expect(expect![[r#"
        module {
          func.func @f(%arg0: i32, %arg1: i8) {
            %0 = toy.number 2 : i32
            %1 = toy.times %arg0, %0 : i32
            %2 = toy.number 5 : i32
            %3 = toy.plus %1, %2 : i32
            %4 = toy.number 3 : i32
            %5 = toy.times %arg0, %4 : i32
            %6 = "toy.repeat"(%arg0, %3) ({
            ^bb0(%arg2: i32, %arg3: i32):
              %7 = arith.extsi %arg1 : i8 to i32
              %8 = toy.times %arg2, %7 : i32
              "test.op"(%arg3, %8) : (i32, i32) -> ()
              %9 = toy.plus %arg3, %5 : i32
              "toy.again"(%9) : (i32) -> ()
            }) : (i32, i32) -> i32
            return
          }
        }
    "#]]);
}
