//! Left shifts by an amount that the loop does not change, but that is no constant. Scalar evolution has no expression
//! for them, so they become carried values first, and what is made from those then has a recurrence.

use oxlir_ir::rewrite::Rewriter;
use oxlir_ir::{Body, IntegerArithmetic, IntegerFunction, Op};

use super::candidates::must_keep_role;
use crate::analysis::scev::{Expander, Plan, ScalarEvolution, Site};

/// Replaces those of `ops` that are such shifts of a linear recurrence, and returns how many.
pub(super) fn reduce(
    rewriter: &mut Rewriter<'_, ScalarEvolution>,
    expander: &mut Expander,
    ops: impl Iterator<Item = Op>,
) -> usize {
    let mut reduced = 0;
    for op in ops {
        let (body, scev) = rewriter.state();
        if let Some(plan) = plan(body, scev, expander, op) {
            let value = expander.emit(rewriter, plan)[0];
            rewriter.replace_uses(rewriter.result(op), value);
            rewriter.erase_if_dead(op);
            reduced += 1;
        }
    }
    reduced
}

fn plan(body: &Body, scev: &mut ScalarEvolution, expander: &mut Expander, op: Op) -> Option<Plan> {
    let model = body.interface::<dyn IntegerArithmetic>(body.is_live(op).then_some(op)?)?;
    let shift = model.describe(body, op).filter(|computed| computed.function == IntegerFunction::ShiftLeft)?;
    let ty = body.ty(body.result(op));
    let is_open = body.is_used(body.result(op)) && body.types(&shift.operands).all(|own| own == ty);
    let amount =
        scev.of(body, shift.operands[1]).filter(|&amount| is_open && scev.exprs().as_constant(amount).is_none())?;
    let shifted = scev.of(body, shift.operands[0]).filter(|_| !must_keep_role(body, op))?;
    scev.exprs().as_affine(shifted)?;
    expander.plan_shifted(body, scev, Site::replacing(body, op, model.builder()), shifted, amount).ok()
}
