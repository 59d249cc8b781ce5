//! The simple forms of `cf`: a branch with one way left becomes a jump.

use oxlir_ir::rewrite::{Match, Rewritten};
use oxlir_ir::{Attribute, Block, Body, Registry, TypedOp, Value, Values};

use super::negated;
use crate::cf::*;

pub(crate) fn attach(registry: &mut Registry) {
    patterns! { registry;
        Assert => [drop_true_assertion],
        CondBr => [decide_branch, select_operands, branch_on_negation],
        Switch => [decide_switch],
    }
}

fn drop_true_assertion(op: Assert, m: Match<'_>) -> Option<Rewritten> {
    (m.constant(op.condition(&m)) == Some(Attribute::TRUE)).then(|| m.erase())
}

/// Where a branch may lead, with the values that it passes.
type Way<'a> = (Block, &'a [Value]);

fn ways(op: CondBr, body: &Body) -> [Way<'_>; 2] {
    [(op.true_dest(body), op.true_operands(body)), (op.false_dest(body), op.false_operands(body))]
}

fn jump(m: Match<'_>, dest: Block, operands: &[Value]) -> Rewritten {
    m.replace(|b| _ = br(b, dest, operands))
}

fn decide_branch(op: CondBr, m: Match<'_>) -> Option<Rewritten> {
    let is_never_taken = |(dest, _): Way<'_>| m.first_op(dest).is_some_and(|op| m.is::<crate::ub::Unreachable>(op));
    let [if_true, if_false] = ways(op, &m);
    let (dest, operands) = match m.constant(op.condition(&m)).and_then(Attribute::as_bool) {
        Some(true) => if_true,
        Some(false) => if_false,
        None if if_true == if_false || is_never_taken(if_false) => if_true,
        None => is_never_taken(if_true).then_some(if_false)?,
    };
    let operands = Values::from_slice(operands);
    Some(jump(m, dest, &operands))
}

/// Two ways to one block differ only in what they pass.
fn select_operands(op: CondBr, m: Match<'_>) -> Option<Rewritten> {
    let ([(dest, if_true), (other, if_false)], condition) = (ways(op, &m), op.condition(&m));
    if dest != other || !m.cx().registry().knows_dialect("arith") {
        return None;
    }
    let pairs: Vec<(Value, Value)> = if_true.iter().copied().zip(if_false.iter().copied()).collect();
    Some(m.replace(|b| {
        let operands: Values =
            pairs.iter().map(|&(if_true, if_false)| crate::arith::select(b, condition, if_true, if_false)).collect();
        br(b, dest, &operands);
    }))
}

fn branch_on_negation(op: CondBr, m: Match<'_>) -> Option<Rewritten> {
    let condition = negated(&m, op.condition(&m))?;
    let [if_true, if_false] = ways(op, &m).map(|(dest, operands)| (dest, Values::from_slice(operands)));
    let weights: Option<Vec<i32>> = op.weights(&m).map(|weights| weights.iter().rev().copied().collect());
    Some(m.rewrite(|rewriter| {
        rewriter.modify(op, |body| {
            for (group, values) in [&[condition][..], &if_false.1, &if_true.1].into_iter().enumerate() {
                body.set_operand_group(op.op(), group, values);
            }
            body.set_successors(op.op(), &[if_false.0, if_true.0]);
            weights.into_iter().for_each(|weights| op.set_weights(body, &weights));
        });
    }))
}

fn decide_switch(op: Switch, m: Match<'_>) -> Option<Rewritten> {
    let default = (op.default_dest(&m), op.default_operands(&m));
    let way = |case: Case<'_>| (case.dest, Values::from_slice(case.operands));
    let taken = match m.constant(op.flag(&m)).filter(|flag| flag.ty(m.cx()) == Some(m.ty(op.flag(&m)))) {
        Some(flag) => op.cases(&m).find(|case| case.value == flag).map(way),
        None => op.cases(&m).all(|case| (case.dest, case.operands) == default).then_some(None)?,
    };
    let (dest, operands) = taken.unwrap_or_else(|| (default.0, default.1.into()));
    Some(jump(m, dest, &operands))
}
