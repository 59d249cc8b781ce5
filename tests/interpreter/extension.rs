//! A user's dialect joins the interpreter.

use oxlir::interpret::{Compiler, Evaluate, Evaluator, Executable, Fault, IntType, Interpreter, StopKind, Val};
use oxlir::prelude::*;

/// The mean of two numbers. It is poison if that is not whole.
#[op("toy.mean", format = "$lhs `,` $rhs attr-dict", traits(Pure), implements(Evaluate = evaluate_mean))]
struct Mean {
    lhs: Operand<Index>,
    rhs: Operand<Index>,
    result: Output<Index>,
}

fn evaluate_mean(_: &Body, _: Op) -> Result<Evaluator, Fault> {
    let ty = IntType::INDEX;
    Ok(Evaluator::strict(move |[a, b]| {
        let sum = ty.signed(a) + ty.signed(b);
        (sum % 2 == 0).then(|| ty.wrap((sum / 2) as u128))
    }))
}

/// Applies its region to a number until that no longer changes.
#[op("toy.fixpoint", format = "$start $body attr-dict", implements(Executable = compile_fixpoint))]
struct Fixpoint {
    start: Operand<Index>,
    result: Output<Index>,
    body: SingleBlock,
}

/// Ends the region of a fixpoint.
#[op("toy.next", format = "$value attr-dict", traits(Terminator))]
struct Next {
    value: Operand<Index>,
}

fn compile_fixpoint(c: &mut Compiler<'_, '_>, op: Op) -> Result<(), Fault> {
    let op = Fixpoint::from_op_unchecked(op);
    let (start, new, old) = (c.slot(op.start(c)), c.slot(op.result(c)), c.parameters(op.body(c))[0]);
    let (again, done) = (c.label(), c.label());
    c.copy(&[start], &[new]);
    c.place(again);
    c.copy(&[new], &[old]);
    c.region(op.body(c), Next::DEF, &[new]);
    c.branch(move |m| Ok(if m.defined(new, "the next value")? == m.defined(old, "the start")? { done } else { again }));
    c.place(done);
    Ok(())
}

static TOY: Dialect = Dialect { name: "toy", ops: &[Mean::DEF, Fixpoint::DEF, Next::DEF], ..Dialect::EMPTY };

#[test]
fn its_ops_run_among_ours() {
    let text = "func.func @approach(%from: index, %to: index, %floor: index) -> index {
        %r = toy.fixpoint %from {
        ^bb0(%x: index):
          %mean = toy.mean %x, %to
          %next = index.maxs %mean, %floor
          toy.next %next
        }
        return %r : index
      }";
    let module = Module::parse(&Context::new(oxlir::dialects::registry().with(&TOY)), text).unwrap();
    let mut interpreter = Interpreter::new(&module);
    assert_eq!(interpreter.call("approach", &[64, 0, 4].map(Val::from)), Ok(vec![4.into()]));
    assert_eq!(interpreter.counts()["toy.mean"], 5);
    let stop = interpreter.call("approach", &[64, 0, 0].map(Val::from)).unwrap_err();
    assert_eq!(stop.kind, StopKind::Undefined);
    assert_eq!(stop.diagnostic.message(), "'toy.fixpoint' op has undefined behaviour: the next value is poison");
}
