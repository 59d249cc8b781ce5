//! Divisions and accesses that cannot fault in a given place, although they might elsewhere.

use oxlir_ir::{
    Addressing, AffineExpr, AffineOp, Body, Bound, IntegerFunction, LoopLike, Op, Value, ViewLike, with_stack,
};

use super::order::Claim;
use crate::analysis::alias::{AliasAnalysis, Linear, plain_access};

/// Whether `op`, whose operands are in scope there, cannot fault directly before the loop `before`.
pub(super) fn is_safe_before(body: &Body, alias: &mut AliasAnalysis<'_>, op: Op, before: Op) -> bool {
    let Some(described) = body.integer_op(op) else { return is_in_bounds(body, alias, op, before).unwrap_or(false) };
    let &[_, divisor] = &described.operands[..] else { return false };
    let is_positive =
        |unsigned| Claim::below(body, Bound::Constant(0), Bound::Value(divisor), true, unsigned).holds_at(body, before);
    let is_valid = match described.function {
        IntegerFunction::DivSigned | IntegerFunction::RemSigned => is_positive(false),
        IntegerFunction::DivUnsigned | IntegerFunction::RemUnsigned => is_positive(true) || is_positive(false),
        _ => false,
    };
    is_valid && !body.may_be_poison(divisor)
}

/// Whether `op` accesses an element of a live allocation or of a global. An argument may dangle while nothing reads it,
/// and a view may reach past its buffer.
fn is_in_bounds(body: &Body, alias: &mut AliasAnalysis<'_>, op: Op, before: Op) -> Option<bool> {
    let (access, _) = plain_access(body, op)?;
    let is_whole = body.interface::<dyn ViewLike>(body.defining_op(access.base)?).is_none();
    let memref = body.ty(access.base).as_memref(body.cx()).filter(|memref| is_whole && memref.layout.is_none())?;
    let root = alias.object(body, access.base).root;
    let fits = |(subscript, &size): (&Linear, &i64)| {
        range(body, subscript).is_some_and(|(least, most)| least >= 0 && most < size)
    };
    Some(
        Linear::subscripts(body, access)?.iter().zip(&memref.shape).all(fits)
            && access.indices.iter().all(|&index| !body.may_be_poison(index))
            && access
                .map
                .is_none_or(|map| map.as_affine_map(body.cx()).is_some_and(|map| map.results.iter().all(only_adds)))
            && !body.interface::<dyn Addressing>(op)?.may_promise(body, op)
            && alias.is_live(body, root, before),
    )
}

/// Whether `expr` has no product. One that overflows is poison, even if the sum comes out right.
fn only_adds(expr: &AffineExpr) -> bool {
    match expr.operands_of(AffineOp::Add) {
        Some((lhs, rhs)) => with_stack(|| only_adds(lhs) && only_adds(rhs)),
        None => expr.as_binary().is_none(),
    }
}

/// The least and the greatest value of a sum of counters with constant bounds.
fn range(body: &Body, sum: &Linear) -> Option<(i64, i64)> {
    sum.terms.iter().try_fold((sum.constant, sum.constant), |(least, most), &(value, factor)| {
        let (first, last) = counter_range(body, value)?;
        let (first, last) = (first.checked_mul(factor)?, last.checked_mul(factor)?);
        Some((least.checked_add(first.min(last))?, most.checked_add(first.max(last))?))
    })
}

fn counter_range(body: &Body, value: Value) -> Option<(i64, i64)> {
    let op = body.region_owner(body.value_region(value)?)?;
    let inductions = body.interface::<dyn LoopLike>(op)?.inductions(body, op);
    let counter = inductions.iter().find(|it| it.variable == value)?;
    let (lower, upper) = (counter.lower.as_constant(body)?, counter.upper.as_constant(body)?);
    (lower < upper && (lower >= 0 || !counter.unsigned)).then(|| (lower, upper - 1))
}
