//! The meaning of `math`. `libm` serves where the standard library lacks a function, or has one that loses precision.

use std::cmp::Ordering;

use oxlir_ir::Registry;
use oxlir_ir::interpret::{Datum, Evaluator, Fault, IntType};

use super::float::{Floats, binary, extreme, fused_multiply_add, unary};
use super::{Result, Site};
use crate::math::*;

pub(crate) fn attach(registry: &mut Registry) {
    evaluate! { registry;
        AbsF => |site| unary(site, f64::abs),
        CopySign => |site| binary(site, f64::copysign),
        ClampF => clamp,
        Fma => |site| Floats::of(site, site.input).map(fused_multiply_add),
        Ceil => |site| library(site, f64::ceil),
        Floor => |site| library(site, f64::floor),
        Round => |site| library(site, f64::round),
        RoundEven => |site| library(site, f64::round_ties_even),
        Trunc => |site| library(site, f64::trunc),
        Sqrt => |site| unary(site, f64::sqrt),
        Rsqrt => |site| site.float(site.input).and_then(|ty| unary(site, move |a| 1.0 / ty.value(ty.round(a.sqrt())))),
        Cbrt => |site| library(site, f64::cbrt),
        PowF => |site| binary(site, f64::powf),
        FPowI => float_power,
        Exp => |site| library(site, f64::exp),
        Exp2 => |site| library(site, f64::exp2),
        ExpM1 => |site| library(site, f64::exp_m1),
        Log => |site| library(site, f64::ln),
        Log2 => |site| library(site, f64::log2),
        Log10 => |site| library(site, f64::log10),
        Log1p => |site| library(site, f64::ln_1p),
        Erf => |site| library(site, libm::erf),
        Erfc => |site| library(site, libm::erfc),
        Sin => |site| library(site, f64::sin),
        Cos => |site| library(site, f64::cos),
        SinCos => sine_and_cosine,
        Tan => |site| library(site, f64::tan),
        Asin => |site| library(site, f64::asin),
        Acos => |site| library(site, f64::acos),
        Atan => |site| library(site, f64::atan),
        Atan2 => |site| binary(site, f64::atan2),
        Sinh => |site| library(site, f64::sinh),
        Cosh => |site| library(site, f64::cosh),
        Tanh => |site| library(site, f64::tanh),
        Asinh => |site| library(site, libm::asinh),
        Acosh => |site| library(site, libm::acosh),
        Atanh => |site| library(site, libm::atanh),
        IsFinite => |site| classify(site, f64::is_finite),
        IsInf => |site| classify(site, f64::is_infinite),
        IsNaN => |site| classify(site, f64::is_nan),
        IsNormal => is_normal,
        AbsI => |site| of_bits(site, |ty, a| ty.signed(a).unsigned_abs()),
        Ctlz => |site| of_bits(site, |ty, a| (a.leading_zeros() + ty.width() - u128::BITS).into()),
        Cttz => |site| of_bits(site, |ty, a| a.trailing_zeros().min(ty.width()).into()),
        CtPop => |site| of_bits(site, |_, a| a.count_ones().into()),
        IPowI => integer_power,
    }
}

/// One evaluator serves all the functions that cost more than a call through a pointer.
fn library(site: Site<'_>, function: fn(f64) -> f64) -> Result<Evaluator> {
    unary(site, function)
}

fn sine_and_cosine(site: Site<'_>) -> Result<Evaluator> {
    let floats = Floats::of(site, site.input)?;
    Ok(Evaluator::strict_many(move |[a]| [f64::sin, f64::cos].map(|function| floats.write(function(floats.read(a)?)))))
}

/// Bounds in the wrong order give poison.
fn clamp(site: Site<'_>) -> Result<Evaluator> {
    let floats = Floats::of(site, site.input)?;
    Ok(Evaluator::strict(move |[a, least, most]| {
        let (a, least, most) = (floats.read(a)?, floats.read(least)?, floats.read(most)?);
        let clamped = extreme(extreme(a, most, Ordering::Less, true), least, Ordering::Greater, true);
        if least > most { None } else { floats.write(clamped) }
    }))
}

fn classify(site: Site<'_>, test: impl Fn(f64) -> bool + 'static) -> Result<Evaluator> {
    let floats = Floats::of(site, site.input)?;
    Ok(Evaluator::strict(move |[a]| floats.read(a).map(&test)))
}

fn is_normal(site: Site<'_>) -> Result<Evaluator> {
    let ty = site.float(site.input)?;
    let fraction_bits = ty.format().precision() - 1;
    // A format without a fraction has no subnormal numbers.
    let least = ty.value(if fraction_bits == 0 { 0 } else { 1 << fraction_bits });
    classify(site, move |a| a.is_finite() && a.abs() >= least)
}

fn of_bits(site: Site<'_>, function: fn(IntType, u128) -> u128) -> Result<Evaluator> {
    let ty = site.int(site.input)?;
    Ok(Evaluator::strict(move |[a]| ty.wrap(function(ty, a))))
}

/// Raises by repeated squaring.
fn power<T: Copy>(mut base: T, mut exponent: u128, one: T, multiply: impl Fn(T, T) -> T) -> T {
    let mut result = one;
    while exponent != 0 {
        if exponent & 1 == 1 {
            result = multiply(result, base);
        }
        (base, exponent) = (multiply(base, base), exponent >> 1);
    }
    result
}

fn float_power(site: Site<'_>) -> Result<Evaluator> {
    let floats = Floats::of(site, site.input)?;
    let (ty, exponents) = (floats.ty, site.int(site.body.ty(site.typed::<FPowI>().rhs(site.body)))?);
    Ok(Evaluator::strict(move |[base, exponent]| {
        let exponent = exponents.signed(exponent);
        let raised = power(floats.read(base)?, exponent.unsigned_abs(), 1.0, |a, b| ty.value(ty.round(a * b)));
        floats.write(if exponent < 0 { 1.0 / raised } else { raised })
    }))
}

/// A negative exponent divides one by the power, rounding towards zero.
fn integer_power(site: Site<'_>) -> Result<Evaluator> {
    let ty = site.int(site.input)?;
    Ok(Evaluator::new(move |operands: [Datum; 2]| {
        let result = match operands.map(|operand| operand.bits().map(|bits| ty.signed(bits))) {
            [Some(0), Some(..0)] => return Err(Fault::undefined("zero to a negative power divides by zero")),
            [Some(..=-2 | 2..), Some(..0)] => Some(0),
            [Some(base), Some(exponent)] => Some(power(base, exponent.unsigned_abs(), 1, i128::wrapping_mul)),
            _ => None,
        };
        Ok([result.map(|result| ty.wrap(result as u128)).into()])
    }))
}
