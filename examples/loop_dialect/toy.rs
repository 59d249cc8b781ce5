//! A dialect with its own integers and its own loop. The `implements` lines are all that passes know of it.

use oxlir::prelude::models::{AsDescribed, CountedLoop};
use oxlir::prelude::*;
use oxlir::{Bound, Computes, IntegerArithmetic, IntegerBuilder, IntegerFunction};

dialect!(pub TOY = "toy", ops(Number, Plus, Times, Repeat, Again));

/// A constant.
#[op("toy.number", format = "$value attr-dict", traits(Pure, Constant), implements(Evaluate = AsDescribed))]
pub struct Number {
    value: Prop<TypedAttr>,
    #[same_type(value)]
    result: Output<AnyInt>,
}

/// A wrapping sum.
#[op(
    "toy.plus",
    format = "$lhs `,` $rhs attr-dict `:` type($result)",
    traits(Pure, SameType),
    implements(IntegerArithmetic = Computes(IntegerFunction::Add, &Integers), Evaluate = AsDescribed)
)]
pub struct Plus {
    lhs: Operand<AnyInt>,
    rhs: Operand<AnyInt>,
    result: Output<AnyInt>,
}

/// A wrapping product.
#[op(
    "toy.times",
    format = "$lhs `,` $rhs attr-dict `:` type($result)",
    traits(Pure, SameType),
    implements(IntegerArithmetic = Computes(IntegerFunction::Mul, &Integers), Evaluate = AsDescribed)
)]
pub struct Times {
    lhs: Operand<AnyInt>,
    rhs: Operand<AnyInt>,
    result: Output<AnyInt>,
}

/// Runs its body `count` times, with a counter from 0 and values that each trip hands to the next.
#[op(
    "toy.repeat",
    builder = false,
    verify_regions = CountedLoop::verify,
    traits(RecursiveMemoryEffects),
    implements(LoopLike = REPEAT, Executable = REPEAT)
)]
pub struct Repeat {
    count: Operand<AnyInt>,
    inits: Operands<AnyType>,
    results: Outputs<AnyType>,
    body: SingleBlock,
}

/// Ends a trip.
#[op("toy.again", parents("toy.repeat"), traits(Pure, Terminator))]
pub struct Again {
    values: Operands<AnyType>,
}

const REPEAT: CountedLoop = CountedLoop {
    bounds: |body, op| [Bound::Constant(0), Bound::Value(body.operands(op)[0]), Bound::Constant(1)],
    builder: &Integers,
};

/// Builds a loop that carries one value.
#[track_caller]
pub fn repeat(b: &Builder, count: Value, init: Value, scope: impl FnOnce(Value, Value) -> Value) -> Value {
    CountedLoop::build::<Repeat, Again, 1>(b, &[count], [init], |i, [carried]| [scope(i, carried)])[0]
}

/// Lets transforms create more of this dialect's arithmetic.
struct Integers;

impl IntegerBuilder for Integers {
    fn supports(&self, _: &Context, _: Type) -> bool {
        true
    }

    fn constant(&self, b: &Builder, ty: Type, value: i64) -> Value {
        number(b, Attribute::int(b.cx(), ty, value))
    }

    fn add(&self, b: &Builder, lhs: Value, rhs: Value) -> Value {
        plus(b, lhs, rhs)
    }

    fn mul(&self, b: &Builder, lhs: Value, rhs: Value) -> Value {
        times(b, lhs, rhs)
    }
}
