//! The ops' folds and canonicalization patterns, a file for each dialect.
//!
//! What follows from an op's other interfaces is not here: the canonicalizer itself evaluates constants and simplifies
//! integer arithmetic, loops, conditionals and blocks.

/// Attaches a function of the typed op and its body to each op, as its model of [`Fold`].
macro_rules! folds {
    ($registry:ident; $($($op:ty)|+ => $model:expr,)*) => {$($(
        $registry.attach(
            <$op as oxlir_ir::TypedOp>::DEF,
            oxlir_ir::model!(oxlir_ir::rewrite::Fold = crate::canonical::Typed::<$op>($model)),
        );
    )+)*};
}

/// Attaches a list of patterns to each op, as its model of `Canonicalize`.
macro_rules! patterns {
    ($registry:ident; $($($op:ty)|+ => $patterns:expr,)*) => {$({
        let model = oxlir_ir::model!(oxlir_ir::rewrite::Canonicalize = oxlir_ir::rewrite::Canonical(&$patterns));
        $($registry.attach(<$op as oxlir_ir::TypedOp>::DEF, model);)+
    })*};
}

pub(crate) mod affine;
mod affine_terms;
pub(crate) mod arith;
pub(crate) mod cf;
pub(crate) mod index;
pub(crate) mod llvm;
pub(crate) mod math;
pub(crate) mod memref;
pub(crate) mod scf;

use oxlir_ir::rewrite::{Fold, Folded, Match, Rewritten};
use oxlir_ir::{Attribute, Body, Op, Region, TypedOp, Value};

use crate::arith::uniform;

struct Typed<T>(fn(T, &Body) -> Option<Folded>);

impl<T: TypedOp> Fold for Typed<T> {
    fn fold(&self, body: &Body, op: Op) -> Option<Folded> {
        self.0(T::from_op_unchecked(op), body)
    }
}

/// The first operand of the `T` that defines `value`.
fn source_of<T: TypedOp>(body: &Body, value: Value) -> Option<Value> {
    Some(body.operands(body.defined_by::<T>(value)?.op())[0])
}

/// `value`, if it has the type of the op's result.
fn if_same_type(op: impl TypedOp, body: &Body, value: Value) -> Option<Folded> {
    (body.ty(value) == body.ty(body.result(op.op()))).then_some(value.into())
}

/// A conversion to the type that its first operand has, or had before a conversion of kind `Earlier`.
fn round_trip<Earlier: TypedOp>(op: impl TypedOp, body: &Body) -> Option<Folded> {
    let input = body.operands(op.op())[0];
    if_same_type(op, body, input).or_else(|| if_same_type(op, body, source_of::<Earlier>(body, input)?))
}

/// The first operand, if the second is the integer one.
fn if_right_is_one(op: impl TypedOp, body: &Body) -> Option<Folded> {
    let operands = body.operands(op.op());
    (uniform(body, operands[1])?.as_int(body.cx()) == Some(1)).then_some(operands[0].into())
}

/// Points the root's first operand at `value`.
fn read_from(m: Match<'_>, value: Value) -> Rewritten {
    let op = m.root();
    m.rewrite(|rewriter| rewriter.set_operand(op, 0, value))
}

/// Replaces the root with the one of its regions that runs. An empty region stands for nothing.
fn take_region(m: Match<'_>, region: Region) -> Rewritten {
    match (m.root(), m.entry(region)) {
        (op, Some(block)) => m.rewrite(|rewriter| rewriter.replace_with_block(op, block, &[])),
        (_, None) => m.erase(),
    }
}

/// Drops a second region that only yields nothing.
fn drop_empty_else(op: Op, m: Match<'_>) -> Option<Rewritten> {
    let block = m.entry(m.regions(op)[1]).filter(|&block| m.first_op(block) == m.last_op(block))?;
    m.results(op).is_empty().then(|| m.rewrite(|rewriter| rewriter.erase_block(block)))
}

/// The `i1` of which `condition` is the negation.
fn negated(body: &Body, condition: Value) -> Option<Value> {
    let xor = body.defined_by::<crate::arith::XOrI>(condition)?;
    (body.constant(xor.rhs(body)) == Some(Attribute::TRUE)).then(|| xor.lhs(body))
}
