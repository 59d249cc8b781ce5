//! Getting more out of the variables that a loop has.

use oxlir_ir::rewrite::Rewriter;
use oxlir_ir::{Body, IntegerArithmetic, IntegerFunction, Op, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Loop;
use crate::analysis::scev::{Expander, Expr, ExprKind, Number, ScalarEvolution, Site};
use crate::analysis::trips::last_value;

fn recurrence(body: &Body, scev: &mut ScalarEvolution, current: Loop, value: Value) -> Option<Expr> {
    scev.of(body, value).filter(|&expr| scev.exprs().kind(expr) == ExprKind::Recurrence(current.id))
}

/// Whether the loop carries anything that could be a recurrence.
pub(super) fn has_variables(body: &Body, current: Loop) -> bool {
    current.model.carried(body, current.op).iter().any(|carried| !body.ty(carried.init).is_float(body.cx()))
}

/// Makes the users of a carried value use the counter or an earlier carried value with the same recurrence, however
/// that is computed. Returns how many are left unused.
pub(super) fn merge_equal(
    rewriter: &mut Rewriter<'_, ScalarEvolution>,
    expander: &mut Expander,
    current: Loop,
) -> usize {
    let ((body, scev), Loop { op, model, .. }) = (rewriter.state(), current);
    let carried = model.carried(body, op);
    if !has_variables(body, current) || !model.can_remove_carried(body, op) {
        return 0;
    }
    let counters = model.inductions(body, op).into_iter().map(|counter| (counter.variable, None));
    let (mut firsts, mut replacements, mut merged) = (FxHashMap::default(), Vec::new(), 0);
    for (argument, result) in counters.chain(carried.iter().map(|carried| (carried.argument, carried.result))) {
        let Some(expr) = recurrence(body, scev, current, argument) else { continue };
        let (twin, twin_result) = *firsts.entry(expr).or_insert((argument, result));
        let result = result.filter(|&result| body.is_used(result));
        if twin != argument
            && (result.is_none() || twin_result.is_some())
            && body.is_used(argument)
            && expander.is_as_defined(body, twin, argument)
        {
            replacements.extend([(argument, twin)].into_iter().chain(result.zip(twin_result)));
            merged += 1;
        }
    }
    replacements.into_iter().for_each(|(old, new)| rewriter.replace_uses(old, new));
    merged
}

/// Replaces a product of the loop's result with the result of a variable that has the product's step, plus an offset:
/// the variable that was multiplied may then go. Returns how many were replaced.
pub(super) fn reduce_after(
    rewriter: &mut Rewriter<'_, ScalarEvolution>,
    expander: &mut Expander,
    current: Loop,
) -> usize {
    let results = rewriter.results(current.op);
    let is_product = |&op: &Op| {
        rewriter
            .integer_op(op)
            .is_some_and(|own| matches!(own.function, IntegerFunction::Mul | IntegerFunction::ShiftLeft))
            && rewriter.is_used(rewriter.result(op))
    };
    let users = |&result: &Value| rewriter.users(result).filter(is_product).map(move |product| (result, product));
    let products: SmallVec<[(Value, Op); 4]> = results.iter().filter(|_| results.len() > 1).flat_map(users).collect();
    let mut reduce = |(result, product)| {
        let (body, scev) = rewriter.state();
        let expr = body.is_live(product).then(|| by_other_result(body, scev, current, result, product))??;
        let builder = body.interface::<dyn IntegerArithmetic>(product)?.builder();
        let replacement = expander.expand(rewriter, Site::replacing(rewriter, product, builder), expr).ok()?;
        rewriter.replace_uses(rewriter.result(product), replacement);
        Some(rewriter.erase_if_dead(product))
    };
    products.into_iter().filter_map(&mut reduce).count()
}

/// `product`, of `result` and a constant or a value from before the loop, as another result plus an offset.
fn by_other_result(body: &Body, scev: &mut ScalarEvolution, current: Loop, result: Value, product: Op) -> Option<Expr> {
    let computed = body.integer_op(product)?;
    let other = match (computed.function, &*computed.operands) {
        (_, &[lhs, rhs]) if lhs == result && rhs != result => rhs,
        (IntegerFunction::Mul, &[lhs, _]) if lhs != result => lhs,
        _ => return None,
    };
    let (inner, other) = (recurrence(body, scev, current, last_value(body, result)?.1)?, scev.of(body, other)?);
    let exprs = scev.exprs_mut();
    let wanted = if computed.function == IntegerFunction::Mul {
        exprs.mul(inner, other)?
    } else {
        let amount =
            exprs.as_constant(other).filter(|&amount| (0..exprs.width(exprs.ty(other)).into()).contains(&amount))?;
        exprs.scale(inner, Number::power_of_two(amount as u32))?
    };
    body.results(current.op).iter().filter(|&&own| body.ty(own) == body.ty(result)).take(64).find_map(|&own| {
        let variable = recurrence(body, scev, current, last_value(body, own)?.1)?;
        let exprs = scev.exprs_mut();
        let offset =
            exprs.sub(wanted, variable).filter(|&offset| exprs.as_constant(offset).is_some() || offset == other)?;
        let own = exprs.unknown(body, own);
        exprs.add(own, offset)
    })
}
