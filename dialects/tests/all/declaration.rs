//! A dialect as a user declares it.

use expect_test::expect;
use oxlir_dialects::{arith, func};
use oxlir_ir::classes::{AnyInt, AnyType, Index};
use oxlir_ir::text::{INDEX_LIST, PrintOptions};
use oxlir_ir::{Body, Context, Dialect, I64ArrayAttr, I64Attr, Module, Op, Type, TypedOp, WalkOrder, model, op};

/// Wrapping multiplication.
#[op(
    "toy.mul",
    format = "$lhs `,` $rhs attr-dict `:` type($result)",
    traits(Pure, Commutative, SameType),
    implements(Cost = 3)
)]
struct Mul {
    lhs: Operand<AnyInt>,
    rhs: Operand<AnyInt>,
    #[name("product")]
    result: Output<AnyInt>,
}

/// Has optional groups, segments, a default and a directive.
#[op(
    "toy.gather",
    format = "(`fast` $fast^) : (`slow`)? custom<INDEX_LIST>($offsets, $numbers) (`else` $fallback^ `:` type($fallback))?
              (`by` $stride^)? attr-dict `->` type($results)"
)]
struct Gather {
    fast: Flag,
    offsets: Operands<Index>,
    numbers: Prop<I64ArrayAttr>,
    fallback: OptionalOperand<AnyType>,
    #[default(1)]
    stride: Prop<I64Attr>,
    results: Outputs<AnyType>,
}

trait Cost: Sync {
    fn cycles(&self, body: &Body, op: Op) -> u32;
}

impl Cost for u32 {
    fn cycles(&self, _: &Body, _: Op) -> u32 {
        *self
    }
}

static TOY: Dialect = Dialect {
    name: "toy",
    ops: &[Mul::DEF, Gather::DEF],
    extensions: &[|registry| registry.attach(arith::Constant::DEF, model!(Cost = 1))],
    ..Dialect::EMPTY
};

fn context() -> Context {
    Context::new(oxlir_dialects::registry().with(&TOY))
}

#[test]
fn formats_read_and_write() {
    let text = "%i = arith.constant 1 : index
        %a, %b = toy.gather fast [%i, 4] else %i : index by 2 -> i8, f32
        %c = toy.gather slow [] by 1 {note} -> i8
        %d = toy.mul %a, %c : i8";
    let module = Module::parse(&context(), text).unwrap();
    expect![[r#"
        module {
          %c1 = arith.constant 1 : index
          %0:2 = toy.gather fast [%c1, 4] else %c1 : index by 2 -> i8, f32
          %1 = toy.gather slow [] {note} -> i8
          %product = toy.mul %0#0, %1 : i8
        }
    "#]]
    .assert_eq(&module.to_string());
    let generic = module.to_text(PrintOptions { generic: true, ..PrintOptions::default() });
    expect![[r#"
        "builtin.module"() ({
          %0 = "arith.constant"() <{value = 1 : index}> : () -> index
          %1:2 = "toy.gather"(%0, %0) <{fast, numbers = array<i64: -9223372036854775808, 4>, operandSegmentSizes = array<i32: 1, 1>, stride = 2 : i64}> : (index, index) -> (i8, f32)
          %2 = "toy.gather"() <{numbers = array<i64>, operandSegmentSizes = array<i32: 0, 0>, stride = 1 : i64}> {note} : () -> i8
          %3 = "toy.mul"(%1#0, %2) : (i8, i8) -> i8
        }) : () -> ()
    "#]].assert_eq(&generic);
    assert!(Module::parse(module.cx(), generic).unwrap().root().structurally_equals(module.root()));
}

#[test]
fn builders_accessors_and_setters_agree() {
    let mut module = Module::new(&context());
    let b = &module.builder();
    let (i, j) = (arith::index(b, 1), arith::index(b, 2));
    let op = gather(b, &[i], &[oxlir_ir::DYNAMIC], Some(j), &[Type::F32]).with_fast(b, true);
    b.edit(|body| {
        assert_eq!((op.offsets(body), op.fallback(body), op.stride(body), op.fast(body)), (&[i][..], Some(j), 1, true));
        body.set_operand_group(op.op(), 0, &[j, i, i]);
        assert_eq!((op.offsets(body), op.fallback(body)), (&[j, i, i][..], Some(j)));
    });
}

#[test]
fn interfaces_come_from_declarations_and_from_other_crates() {
    let module =
        Module::build(&context(), |m| func::define(m, "f", [Type::I8], |b, [x]| mul(b, x, arith::int_like(b, x, 3))));
    let cost = |op: oxlir_ir::OpRef<'_>| op.body.interface::<dyn Cost>(op.id).map(|model| model.cycles(op.body, op.id));
    assert_eq!(
        module.unwrap().walk(WalkOrder::Pre).map(cost).collect::<Vec<_>>(),
        [None, None, Some(1), Some(3), None]
    );
}

/// Carries an attribute into a region.
#[op("own.scope", terminator = Leave, builder = false)]
struct Scope {
    builder: Operand<Index>,
    level: Prop<Level>,
    body: SingleBlock,
}

#[op("own.leave", traits(Terminator))]
struct Leave {
    values: Operands<AnyType>,
}

#[oxlir::dialect_attr("own.level", format = "`<` $depth `>`")]
struct Level {
    depth: I64Attr,
}

oxlir::dialect!(OWN = "own", ops(Scope, Leave), attributes(Level));

#[test]
fn a_region_is_filled_by_a_scope_and_ended_once() {
    let cx = Context::new(oxlir_dialects::registry().with(&OWN));
    let module = Module::build(&cx, |m| {
        func::define(m, "f", [Type::INDEX], |b, [x]| {
            Scope::build(b, x, Level::view(&cx, 1)).with_body(b, &[Type::I1], |arguments| [arguments[0], x]);
            Scope::build(b, x, Level::view(&cx, 2)).with_body(b, &[], |_| _ = leave(b, &[x]));
        })
    });
    expect![[r#"
        module {
          func.func @f(%arg0: index) {
            "own.scope"(%arg0) <{level = #own.level<1>}> ({
            ^bb0(%arg1: i1):
              "own.leave"(%arg1, %arg0) : (i1, index) -> ()
            }) : (index) -> ()
            "own.scope"(%arg0) <{level = #own.level<2>}> ({
              "own.leave"(%arg0) : (index) -> ()
            }) : (index) -> ()
            return
          }
        }
    "#]]
    .assert_eq(&module.unwrap().to_string());
}
