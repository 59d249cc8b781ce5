//! Integer arithmetic. An op that lacks a flag, as those of `index` do, makes no promise.

use oxlir_ir::interpret::{Datum, Evaluator, Fault};

use super::{Result, Site};
use crate::arith::{IntPredicate, Overflow};

/// How an op reads its operands.
pub(super) const SIGNED: bool = true;
pub(super) const UNSIGNED: bool = false;

/// Whether the op promises `nsw` and `nuw`.
fn no_wrap(site: Site<'_>) -> (bool, bool) {
    let promises = |flag| site.has::<Overflow>("overflowFlags", |flags| flags.contains(flag));
    site.no_wrap.map_or_else(|| (promises(Overflow::NSW), promises(Overflow::NUW)), |it| (it.signed, it.unsigned))
}

fn is_exact(site: Site<'_>) -> bool {
    site.property("isExact").is_some()
}

/// An op that wraps, unless it promises not to.
fn wrapping(
    site: Site<'_>,
    wrapped: impl Fn(u128, u128) -> u128 + 'static,
    signed: impl Fn(i128, i128) -> Option<i128> + 'static,
    unsigned: impl Fn(u128, u128) -> Option<u128> + 'static,
) -> Result<Evaluator> {
    let (ty, (nsw, nuw)) = (site.int(site.input)?, no_wrap(site));
    Ok(Evaluator::strict(move |[a, b]| {
        if nsw {
            ty.fit_signed(signed(ty.signed(a), ty.signed(b))?)?;
        }
        if nuw {
            ty.fit_unsigned(unsigned(a, b)?)?;
        }
        Some(ty.wrap(wrapped(a, b)))
    }))
}

pub(super) fn add(site: Site<'_>) -> Result<Evaluator> {
    wrapping(site, u128::wrapping_add, i128::checked_add, u128::checked_add)
}

pub(super) fn subtract(site: Site<'_>) -> Result<Evaluator> {
    wrapping(site, u128::wrapping_sub, i128::checked_sub, u128::checked_sub)
}

pub(super) fn multiply(site: Site<'_>) -> Result<Evaluator> {
    wrapping(site, u128::wrapping_mul, i128::checked_mul, u128::checked_mul)
}

fn bitwise(site: Site<'_>, combine: impl Fn(u128, u128) -> u128 + 'static) -> Result<Evaluator> {
    site.int(site.input).map(|_| Evaluator::strict(move |[a, b]| combine(a, b)))
}

pub(super) fn and(site: Site<'_>) -> Result<Evaluator> {
    bitwise(site, |a, b| a & b)
}

pub(super) fn or(site: Site<'_>) -> Result<Evaluator> {
    bitwise(site, |a, b| a | b)
}

pub(super) fn xor(site: Site<'_>) -> Result<Evaluator> {
    bitwise(site, |a, b| a ^ b)
}

pub(super) fn max<const IS_SIGNED: bool>(site: Site<'_>) -> Result<Evaluator> {
    let ty = site.int(site.input)?;
    bitwise(site, move |a, b| std::cmp::max_by_key(a, b, |&bits| ty.rank(bits, IS_SIGNED)))
}

pub(super) fn min<const IS_SIGNED: bool>(site: Site<'_>) -> Result<Evaluator> {
    let ty = site.int(site.input)?;
    bitwise(site, move |a, b| std::cmp::min_by_key(a, b, |&bits| ty.rank(bits, IS_SIGNED)))
}

pub(super) fn shift_left(site: Site<'_>) -> Result<Evaluator> {
    let (ty, (nsw, nuw)) = (site.int(site.input)?, no_wrap(site));
    let width = u128::from(ty.width());
    Ok(Evaluator::strict(move |[a, amount]| {
        let result = (amount < width).then(|| ty.wrap(a << amount))?;
        let broken = nsw && ty.signed(result) >> amount != ty.signed(a) || nuw && result >> amount != a;
        (!broken).then_some(result)
    }))
}

pub(super) fn shift_right<const IS_SIGNED: bool>(site: Site<'_>) -> Result<Evaluator> {
    let (ty, exact) = (site.int(site.input)?, is_exact(site));
    let width = u128::from(ty.width());
    Ok(Evaluator::strict(move |[a, amount]| {
        let defined = amount < width && !(exact && u128::from(a.trailing_zeros()) < amount);
        defined.then(|| if IS_SIGNED { ty.wrap((ty.signed(a) >> amount) as u128) } else { a >> amount })
    }))
}

/// A division that has been rounded towards zero. The numbers are in two's complement.
struct Division {
    quotient: u128,
    remainder: u128,
    /// Whether the true quotient is below zero.
    negative: bool,
}

/// A division or remainder. Poison might be any number, so it is undefined wherever some number would be.
fn division<const IS_SIGNED: bool>(site: Site<'_>, pick: impl Fn(Division) -> u128 + 'static) -> Result<Evaluator> {
    let (ty, exact) = (site.int(site.input)?, is_exact(site));
    Ok(Evaluator::new(move |[a, b]: [Datum; 2]| {
        let b = b.bits().ok_or_else(|| Fault::undefined("the divisor is poison"))?;
        if b == 0 {
            return Err(Fault::undefined("division by zero"));
        }
        if IS_SIGNED && ty.signed(b) == -1 && a.bits().is_none_or(|a| a == ty.least()) {
            let dividend = if a.is_poison() { "poison" } else { "the least number" };
            return Err(Fault::undefined(format_args!("dividing {dividend} by -1 overflows")));
        }
        let division = a.bits().map(|a| match (ty.signed(a), ty.signed(b)) {
            (a, b) if IS_SIGNED => {
                Division { quotient: (a / b) as u128, remainder: (a % b) as u128, negative: (a < 0) != (b < 0) }
            }
            _ => Division { quotient: a / b, remainder: a % b, negative: false },
        });
        Ok([division.filter(|d| !exact || d.remainder == 0).map(|d| ty.wrap(pick(d))).into()])
    }))
}

pub(super) fn divide<const IS_SIGNED: bool>(site: Site<'_>) -> Result<Evaluator> {
    division::<IS_SIGNED>(site, |d| d.quotient)
}

pub(super) fn remainder<const IS_SIGNED: bool>(site: Site<'_>) -> Result<Evaluator> {
    division::<IS_SIGNED>(site, |d| d.remainder)
}

pub(super) fn divide_up<const IS_SIGNED: bool>(site: Site<'_>) -> Result<Evaluator> {
    division::<IS_SIGNED>(site, |d| d.quotient.wrapping_add((d.remainder != 0 && !d.negative).into()))
}

pub(super) fn divide_down(site: Site<'_>) -> Result<Evaluator> {
    division::<SIGNED>(site, |d| d.quotient.wrapping_sub((d.remainder != 0 && d.negative).into()))
}

pub(super) fn add_with_carry(site: Site<'_>) -> Result<Evaluator> {
    let ty = site.int(site.input)?;
    Ok(Evaluator::strict_many(move |[a, b]| {
        let sum = ty.wrap(a.wrapping_add(b));
        [sum, (sum < a).into()]
    }))
}

/// The low and the high half of the whole product.
pub(super) fn multiply_wide<const IS_SIGNED: bool>(site: Site<'_>) -> Result<Evaluator> {
    let ty = site.int(site.input)?;
    Ok(Evaluator::strict_many(move |[a, b]| {
        let (low, carry) = a.carrying_mul(b, 0);
        let high = low.unbounded_shr(ty.width()) | carry.unbounded_shl(u128::BITS - ty.width());
        // Read as unsigned, a negative factor is 2^width too large, which adds the other factor to the high half.
        let excess = |factor, other| if IS_SIGNED && ty.signed(factor) < 0 { other } else { 0 };
        [ty.wrap(low), ty.wrap(high.wrapping_sub(excess(a, b)).wrapping_sub(excess(b, a)))]
    }))
}

pub(super) fn compare(site: Site<'_>, predicate: IntPredicate) -> Result<Evaluator> {
    use IntPredicate::*;
    let (ty, signed) = (site.int(site.input)?, matches!(predicate, Slt | Sle | Sgt | Sge));
    let less = matches!(predicate, Ne | Slt | Sle | Ult | Ule);
    let equal = matches!(predicate, Eq | Sle | Sge | Ule | Uge);
    let greater = matches!(predicate, Ne | Sgt | Sge | Ugt | Uge);
    Ok(Evaluator::strict(move |[a, b]| {
        let order = ty.rank(a, signed).cmp(&ty.rank(b, signed));
        less & order.is_lt() | equal & order.is_eq() | greater & order.is_gt()
    }))
}

/// Extends or truncates.
pub(super) fn resize<const IS_SIGNED: bool>(site: Site<'_>) -> Result<Evaluator> {
    let (from, to, (nsw, nuw)) = (site.int(site.input)?, site.int(site.output)?, no_wrap(site));
    Ok(Evaluator::strict(move |[a]| {
        let result = to.wrap(if IS_SIGNED { from.signed(a) as u128 } else { a });
        let broken = nsw && to.signed(result) != from.signed(a) || nuw && result != a;
        (!broken).then_some(result)
    }))
}
