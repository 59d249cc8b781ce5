//! Carried values that do nothing but count.

use oxlir_ir::rewrite::Rewriter;
use oxlir_ir::{Body, Carried, LoopLike, Op, Values};

use crate::analysis::scev::{LoopId, MAX_UPDATE_OPS, ScalarEvolution};

/// Drops the carried recurrences of the loop that only their own updates use, and returns how many went.
pub(super) fn drop_unused_recurrences(rewriter: &mut Rewriter<'_, ScalarEvolution>, id: LoopId) -> usize {
    let op = rewriter.state().1.loop_op(id);
    let model = rewriter.interface::<dyn LoopLike>(op).expect("only loops have ids");
    let mut dropped = 0;
    for (index, carried) in model.carried(rewriter, op).into_iter().enumerate().rev() {
        let (body, scev) = rewriter.state();
        let mut is_recurrence =
            || scev.of(body, carried.argument).is_some_and(|expr| scev.exprs().as_affine(expr).is_some());
        if !(feeds_only_itself(body, op, carried) && is_recurrence()) {
            continue;
        }
        let [init, next] = [carried.init, carried.next].map(|value| body.defining_op(value));
        rewriter.modify(op, |body| model.set_next(body, op, index, carried.argument));
        if let Some(next) = next {
            rewriter.erase_if_dead(next);
        }
        dropped += usize::from(rewriter.modify(op, |body| model.remove_carried(body, op, index)));
        if let Some(init) = init {
            rewriter.erase_if_dead(init);
        }
    }
    dropped
}

/// Whether the result is unused, and all that comes of the argument is the next value, which is only handed on.
fn feeds_only_itself(body: &Body, op: Op, carried: Carried) -> bool {
    if carried.result.is_none_or(|result| body.is_used(result)) {
        return false;
    }
    let latch = body.value_block(carried.argument).and_then(|block| body.terminator(block));
    let (mut reached, mut visited, mut handed_on) = (Values::from_slice(&[carried.argument]), 0, 0);
    while let Some(&value) = reached.get(visited) {
        visited += 1;
        for user in body.users(value) {
            if Some(user) == latch && value == carried.next {
                handed_on += 1;
                continue;
            }
            let is_update =
                body.parent_op(user) == Some(op) && body.integer_op(user).is_some() && body.has_no_effects(user);
            if !is_update || !body.is_used(body.result(user)) || reached.len() > MAX_UPDATE_OPS {
                return false;
            }
            reached.extend(Some(body.result(user)).filter(|result| !reached.contains(result)));
        }
    }
    handed_on == 1
}
