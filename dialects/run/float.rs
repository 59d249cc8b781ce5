//! Floating-point arithmetic. It is done in `f64` and rounded to the op's type.
//!
//! Of the fast-math flags, `nnan` and `ninf` give poison when they are broken. The others allow a compiler to change the
//! result, and the interpreter takes no such liberty.

use std::cmp::Ordering;

use oxlir_ir::interpret::{Evaluator, FloatType};
use oxlir_ir::{FloatComparison, FloatFormat};

use super::{Result, Site};
use crate::arith::{FastMath, FloatPredicate, RoundingMode};

/// A float type, with what an op promises of its operands and results.
#[derive(Clone, Copy)]
pub(super) struct Floats {
    pub ty: FloatType,
    pub no_nans: bool,
    pub no_infinities: bool,
}

impl Floats {
    pub fn of(site: Site<'_>, ty: oxlir_ir::Type) -> Result<Self> {
        let promises = |flag| site.has::<FastMath>("fastmath", |flags| flags.contains(flag));
        Ok(Self { ty: site.float(ty)?, no_nans: promises(FastMath::NNAN), no_infinities: promises(FastMath::NINF) })
    }

    /// The number, unless it breaks a promise.
    #[inline]
    pub fn read(self, bits: u128) -> Option<f64> {
        let value = self.ty.value(bits);
        (!(self.no_nans && value.is_nan() || self.no_infinities && value.is_infinite())).then_some(value)
    }

    /// The bits of the nearest number, unless that breaks a promise.
    #[inline]
    pub fn write(self, value: f64) -> Option<u128> {
        Some(self.ty.round(value)).filter(|&bits| !(self.no_nans || self.no_infinities) || self.read(bits).is_some())
    }
}

pub(super) fn unary(site: Site<'_>, function: impl Fn(f64) -> f64 + 'static) -> Result<Evaluator> {
    let floats = Floats::of(site, site.input)?;
    Ok(Evaluator::strict(move |[a]| floats.write(function(floats.read(a)?))))
}

pub(super) fn binary(site: Site<'_>, function: impl Fn(f64, f64) -> f64 + 'static) -> Result<Evaluator> {
    let floats = Floats::of(site, site.input)?;
    Ok(Evaluator::strict(move |[a, b]| floats.write(function(floats.read(a)?, floats.read(b)?))))
}

pub(super) fn add(site: Site<'_>) -> Result<Evaluator> {
    binary(site, |a, b| a + b)
}

pub(super) fn multiply(site: Site<'_>) -> Result<Evaluator> {
    binary(site, |a, b| a * b)
}

/// The operand on the `side` of the other, where -0 is below +0. A NaN either wins or loses.
pub(super) fn extreme(a: f64, b: f64, side: Ordering, nan_wins: bool) -> f64 {
    let first = if a.is_nan() || b.is_nan() { a.is_nan() == nan_wins } else { a.total_cmp(&b) == side };
    if first { a } else { b }
}

pub(super) fn max<const NAN_WINS: bool>(site: Site<'_>) -> Result<Evaluator> {
    binary(site, |a, b| extreme(a, b, Ordering::Greater, NAN_WINS))
}

pub(super) fn min<const NAN_WINS: bool>(site: Site<'_>) -> Result<Evaluator> {
    binary(site, |a, b| extreme(a, b, Ordering::Less, NAN_WINS))
}

pub(super) fn compare(site: Site<'_>, predicate: FloatPredicate) -> Result<Evaluator> {
    let FloatComparison { less, equal, greater, unordered } = predicate.into();
    let floats = Floats::of(site, site.input)?;
    Ok(Evaluator::strict(move |[a, b]| {
        Some(match floats.read(a)?.partial_cmp(&floats.read(b)?) {
            Some(Ordering::Less) => less,
            Some(Ordering::Equal) => equal,
            Some(Ordering::Greater) => greater,
            None => unordered,
        })
    }))
}

/// The number of type `ty` that `mode` takes `value` to.
fn round_by(ty: FloatType, value: f64, mode: RoundingMode) -> f64 {
    let bits = ty.round(value);
    let nearest = ty.value(bits);
    if mode == RoundingMode::ToNearestEven || nearest == value || !value.is_finite() {
        return nearest;
    }
    // Neighbouring numbers have neighbouring bits.
    let (inner, outer) = match nearest.abs() < value.abs() {
        true => (nearest, ty.value(bits + 1)),
        false => (ty.value(bits.saturating_sub(1)), nearest),
    };
    let goes_outwards = match mode {
        RoundingMode::Upward => value > 0.0,
        RoundingMode::Downward => value < 0.0,
        RoundingMode::TowardZero => false,
        _ => nearest != inner || value - inner == outer - value,
    };
    if goes_outwards { outer.copysign(value) } else { inner }
}

/// Converts between float types.
pub(super) fn convert(site: Site<'_>, mode: Option<RoundingMode>) -> Result<Evaluator> {
    let (from, to) = (Floats::of(site, site.input)?, Floats::of(site, site.output)?);
    Ok(Evaluator::strict(move |[a]| to.write(from.read(a).map(|a| mode.map_or(a, |mode| round_by(to.ty, a, mode)))?)))
}

/// Converts between float types, after `apply` has combined the number with the power of two in its scale.
pub(super) fn convert_scaled(
    site: Site<'_>,
    mode: Option<RoundingMode>,
    apply: fn(f64, f64) -> f64,
) -> Result<Evaluator> {
    let (from, to) = (Floats::of(site, site.input)?, Floats::of(site, site.output)?);
    let scales = Floats::of(site, site.body.ty(site.body.operands(site.op)[1]))?;
    let powers = site.float(oxlir_ir::Type::float(FloatFormat::F8E8M0FNU))?;
    Ok(Evaluator::strict(move |[a, scale]| {
        let scaled = apply(from.read(a)?, round_by(powers, scales.read(scale)?.abs(), RoundingMode::TowardZero));
        to.write(round_by(to.ty, scaled, mode.unwrap_or(RoundingMode::ToNearestEven)))
    }))
}

pub(super) fn from_int<const IS_SIGNED: bool>(site: Site<'_>) -> Result<Evaluator> {
    let (from, to) = (site.int(site.input)?, site.float(site.output)?);
    Ok(Evaluator::strict(move |[a]| {
        let negative = IS_SIGNED && from.signed(a) < 0;
        let mut magnitude = if negative { from.signed(a).unsigned_abs() } else { a };
        if to.format() != FloatFormat::F64 {
            // Folding the bits that `f64` would round off into the last one that it keeps avoids rounding twice.
            let lost = (1 << (u128::BITS - magnitude.leading_zeros()).saturating_sub(f64::MANTISSA_DIGITS)) - 1;
            magnitude = (magnitude | ((magnitude & lost) + lost)) & !lost;
        }
        to.round(if negative { -(magnitude as f64) } else { magnitude as f64 })
    }))
}

/// Rounds towards zero. What is then out of range is poison.
pub(super) fn to_int<const IS_SIGNED: bool>(site: Site<'_>) -> Result<Evaluator> {
    let (from, to) = (site.float(site.input)?, site.int(site.output)?);
    let end = f64::from(to.width() - u32::from(IS_SIGNED && to.width() > 0)).exp2();
    let range = if IS_SIGNED { -end..end } else { 0.0..end };
    Ok(Evaluator::strict(move |[a]| {
        let whole = Some(from.value(a).trunc()).filter(|whole| range.contains(whole))?;
        Some(if IS_SIGNED { to.wrap(whole as i128 as u128) } else { whole as u128 })
    }))
}

/// `a * b + c`, rounded once.
pub(super) fn fused_multiply_add(floats: Floats) -> Evaluator {
    Evaluator::strict(move |[a, b, c]| {
        let (a, b, c) = (floats.read(a)?, floats.read(b)?, floats.read(c)?);
        floats.write(if floats.ty.format() == FloatFormat::F64 { a.mul_add(b, c) } else { sum_to_odd(a * b, c) })
    })
}

/// The sum, or if that is not exact the neighbour whose last bit is set, which can be rounded again without harm.
fn sum_to_odd(a: f64, b: f64) -> f64 {
    let (sum, (large, small)) = (a + b, if a.abs() < b.abs() { (b, a) } else { (a, b) });
    match (small - (sum - large)).partial_cmp(&0.0).filter(|_| sum.to_bits() & 1 == 0 && sum.is_finite()) {
        Some(Ordering::Greater) => sum.next_up(),
        Some(Ordering::Less) => sum.next_down(),
        _ => sum,
    }
}
