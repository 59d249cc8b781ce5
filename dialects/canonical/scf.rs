//! The simple forms of the conditionals of `scf`. Its loops need nothing beyond their `LoopLike` models.

use oxlir_ir::rewrite::{Match, Rewritten};
use oxlir_ir::{InsertPoint, Op, Registry, TypedOp, Value};
use smallvec::SmallVec;

use super::{drop_empty_else, negated, take_region};
use crate::arith;
use crate::scf::*;

pub(crate) fn attach(registry: &mut Registry) {
    patterns! { registry;
        If => [drop_empty_else, select_results, swap_negated_branches, join_previous_if],
        IndexSwitch => [decide_switch],
        ExecuteRegion => [inline_region],
    }
}

/// A result that both branches take from outside is a selection.
fn select_results(op: Op, m: Match<'_>) -> Option<Rewritten> {
    let [if_true, if_false] = [0, 1].map(|branch| yielded(&m, m.regions(op)[branch]));
    let choices = m.results(op).iter().zip(if_true).zip(if_false).map(|((&result, &a), &b)| [result, a, b]);
    let is_outside = |value: Value| !m.is_defined_within(value, op);
    let choices: SmallVec<[_; 2]> =
        choices.filter(|&[result, a, b]| m.is_used(result) && is_outside(a) && is_outside(b)).collect();
    let condition = (!choices.is_empty() && m.cx().registry().knows_dialect("arith")).then(|| m.operands(op)[0])?;
    Some(m.rewrite(|rewriter| {
        for [result, if_true, if_false] in choices {
            let chosen = rewriter.build(InsertPoint::Before(op), |b| arith::select(b, condition, if_true, if_false));
            rewriter.replace_uses(result, chosen);
        }
    }))
}

fn swap_negated_branches(op: Op, m: Match<'_>) -> Option<Rewritten> {
    let condition = negated(&m, m.operands(op)[0])?;
    let regions = [m.regions(op)[0], m.regions(op)[1]];
    let blocks = [m.entry(regions[1])?, m.entry(regions[0])?];
    Some(m.rewrite(|rewriter| {
        rewriter.modify(op, |body| {
            body.set_operand(op, 0, condition);
            blocks.into_iter().zip(regions).for_each(|(block, region)| body.insert_block(block, region, 0));
        });
    }))
}

/// Neighbours without results become one, if their conditions are the same or opposite.
fn join_previous_if(op: Op, m: Match<'_>) -> Option<Rewritten> {
    let is_plain = |op| m.results(op).is_empty() && m.attributes(op).is_empty();
    let previous = m.cast::<If>(m.prev_op(op)?)?.op();
    let (first, second) = (m.operands(previous)[0], m.operands(op)[0]);
    let is_opposite = negated(&m, second) == Some(first) || negated(&m, first) == Some(second);
    let joins = (first == second || is_opposite) && is_plain(previous) && is_plain(op);
    joins.then(|| {
        m.rewrite(|rewriter| {
            for branch in 0..2 {
                let Some(block) = rewriter.entry(rewriter.regions(op)[branch]) else { continue };
                let target = rewriter.regions(previous)[branch ^ usize::from(is_opposite)];
                if let Some(end) = entry_terminator(rewriter, target) {
                    rewriter.inline_block(block, InsertPoint::Before(end), &[]);
                    rewriter.erase(end);
                } else {
                    rewriter.modify(previous, |body| body.insert_block(block, target, 0));
                }
            }
            rewriter.erase(op);
        })
    })
}

fn decide_switch(op: IndexSwitch, m: Match<'_>) -> Option<Rewritten> {
    let selector = if op.cases(&m).is_empty() { None } else { Some(m.const_int(op.selector(&m))?) };
    let case = op.cases(&m).iter().position(|&case| Some(case) == selector);
    let region = case.map_or(op.default_region(&m), |case| op.case_regions(&m)[case]);
    Some(take_region(m, region))
}

fn inline_region(op: ExecuteRegion, m: Match<'_>) -> Option<Rewritten> {
    let region = op.body(&m);
    let yields = entry_terminator(&m, region).is_some_and(|last| m.is::<Yield>(last));
    (yields && m.blocks(region).len() == 1 && !op.no_inline(&m)).then(|| take_region(m, region))
}
