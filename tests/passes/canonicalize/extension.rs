//! A user's dialect joins in through the interfaces alone.

use oxlir::classes::Index;
use oxlir::interpret::{Evaluate, Evaluator, Fault};
use oxlir::rewrite::{Canonical, Canonicalize, Fold, Folded, Match, Materialize, Rewritten, Stop};
use oxlir::testing::{Harness, expect};
use oxlir::{Attribute, Body, Builder, Context, Dialect, IndexAttr, Module, Op, Type, TypedOp, Value, op};

/// A constant.
#[op("toy.number", format = "$value attr-dict", traits(Pure, Constant))]
struct Number {
    value: Prop<IndexAttr>,
    result: Output<Index>,
}

/// The unsigned mean, rounded down.
#[op(
    "toy.mean",
    format = "$lhs `,` $rhs attr-dict",
    traits(Pure, Commutative),
    implements(Evaluate = evaluate_mean, Materialize = make_number, Fold = mean_of_one, Canonicalize = Canonical(&[halve]))
)]
struct Mean {
    lhs: Operand<Index>,
    rhs: Operand<Index>,
    result: Output<Index>,
}

/// Half, rounded down.
#[op("toy.half", format = "$input attr-dict", traits(Pure))]
struct Half {
    input: Operand<Index>,
    result: Output<Index>,
}

/// An op whose pattern never ends.
#[op("toy.restless", format = "attr-dict", implements(Canonicalize = Canonical(&[again])))]
struct Restless {}

static DIALECT: Dialect =
    Dialect { name: "toy", ops: &[Number::DEF, Mean::DEF, Half::DEF, Restless::DEF], ..Dialect::EMPTY };

fn evaluate_mean(_: &Body, _: Op) -> Result<Evaluator, Fault> {
    Ok(Evaluator::strict(|[a, b]| (a + b) / 2))
}

fn make_number(b: &Builder<'_>, value: Attribute, _: Type) -> Option<Value> {
    Some(number(b, value.as_int(b.cx())?))
}

fn mean_of_one(body: &Body, op: Op) -> Option<Folded> {
    let op = body.cast::<Mean>(op)?;
    (op.lhs(body) == op.rhs(body)).then(|| op.lhs(body).into())
}

fn halve(op: Mean, m: Match<'_>) -> Option<Rewritten> {
    let x = op.lhs(&m);
    (m.const_int(op.rhs(&m))? == 0).then(|| m.replace(|b| half(b, x)))
}

fn again(_: Restless, m: Match<'_>) -> Option<Rewritten> {
    Some(m.replace(|b| _ = restless(b)))
}

fn context() -> Context {
    Context::new(oxlir::dialects::registry().with(&DIALECT))
}

#[test]
fn its_ops_fold_to_its_own_constants() {
    let text = "func.func @f(%x: index) -> (index, index) {
      %zero = toy.number 0
      %nine = toy.number 9
      %a = toy.mean %zero, %nine
      %b = toy.mean %x, %x
      %c = toy.mean %zero, %b
      return %a, %c : index, index
    }";
    Harness::new().with_context(&context()).run("canonicalize", text).expect(expect![[r#"
        module {
          func.func @f(%arg0: index) -> (index, index) {
            %0 = toy.number 4
            %1 = toy.half %arg0
            return %0, %1 : index, index
          }
        }
    "#]]);
}

#[test]
fn a_pattern_that_never_ends_is_stopped() {
    let mut module = Module::parse(&context(), "func.func @f() { toy.restless\n return }").unwrap();
    let body = module.function_mut("f").unwrap();
    let regions = body.roots().to_vec();
    assert_eq!(oxlir::passes::canonicalize::canonicalize(body, &regions).stop, Stop::RewriteLimit);
    module.verify().unwrap();
}
