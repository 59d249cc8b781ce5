//! How the bits of a datum are read as a number.

use super::{Datum, Fault};
use crate::{Attribute, Context, FloatFormat, Number, Type};

/// An integer type of at most 128 bits. `index` has 64.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct IntType {
    mask: u128,
    sign: u128,
}

impl IntType {
    /// `index`
    pub const INDEX: Self = Self::with_width(64);

    const fn with_width(width: u32) -> Self {
        let mask = u128::MAX.unbounded_shr(u128::BITS - width);
        Self { mask, sign: mask ^ mask >> 1 }
    }

    /// Fails for a wider integer, and for any other type.
    pub fn of(cx: &Context, ty: Type) -> Result<Self, Fault> {
        let width = if ty == Type::INDEX { Some(64) } else { ty.int_width(cx) };
        width.filter(|&width| width <= u128::BITS).map(Self::with_width).ok_or_else(|| Fault::unsupported_type(cx, ty))
    }

    /// The number of bits.
    #[inline]
    pub fn width(self) -> u32 {
        u128::BITS - self.mask.leading_zeros()
    }

    /// The bits of the least signed number.
    #[inline]
    pub fn least(self) -> u128 {
        self.sign
    }

    /// The low bits of `bits`.
    #[inline]
    pub fn wrap(self, bits: u128) -> u128 {
        bits & self.mask
    }

    /// `bits` read in two's complement.
    #[inline]
    pub fn signed(self, bits: u128) -> i128 {
        (bits ^ self.sign).wrapping_sub(self.sign) as i128
    }

    /// The bits of `value`, if it is in the signed range.
    #[inline]
    pub fn fit_signed(self, value: i128) -> Option<u128> {
        Some(self.wrap(value as u128)).filter(|&bits| self.signed(bits) == value)
    }

    /// The bits of `value`, if it is in the unsigned range.
    #[inline]
    pub fn fit_unsigned(self, value: u128) -> Option<u128> {
        (value <= self.mask).then_some(value)
    }

    /// Maps `bits` so that comparing the results compares the signed or the unsigned values.
    #[inline]
    pub fn rank(self, bits: u128, signed: bool) -> u128 {
        if signed { bits ^ self.sign } else { bits }
    }
}

/// A floating-point type of at most 64 bits, whose every number is an `f64`.
///
/// The narrower ones have less than half the precision of `f64`, so a sum, product, quotient or square root that is
/// computed there and then rounded is the correctly rounded one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FloatType(FloatFormat);

impl FloatType {
    /// Fails for a wider float, and for any other type.
    pub fn of(cx: &Context, ty: Type) -> Result<Self, Fault> {
        let format = ty.float_format(cx).filter(|format| format.width() <= 64);
        format.map(Self).ok_or_else(|| Fault::unsupported_type(cx, ty))
    }

    /// The format.
    #[inline]
    pub fn format(self) -> FloatFormat {
        self.0
    }

    /// The number that `bits` stand for.
    #[inline]
    pub fn value(self, bits: u128) -> f64 {
        self.0.bits_to_f64(bits)
    }

    /// The bits of the nearest number, ties to even.
    #[inline]
    pub fn round(self, value: f64) -> u128 {
        self.0.bits_from_f64(value)
    }
}

impl Datum {
    /// The value of an integer or float attribute.
    pub fn from_attribute(cx: &Context, attribute: Attribute) -> Result<Self, Fault> {
        let ty = attribute.ty(cx).unwrap_or(Type::NONE);
        Self::from_number(cx, ty, &attribute.as_number(cx).ok_or_else(|| Fault::unsupported_type(cx, ty))?)
    }

    /// This as an attribute of an integer or float type, unless it is poison.
    pub fn to_attribute(self, cx: &Context, ty: Type) -> Option<Attribute> {
        let bits = self.bits()?;
        if FloatType::of(cx, ty).is_ok() {
            return Some(Attribute::float_bits(cx, ty, bits));
        }
        let value = IntType::of(cx, ty).ok()?.signed(bits);
        let wide = i64::try_from(value).map_or_else(|_| num_bigint::BigInt::from(value).into(), Into::into);
        Some(Attribute::wide_int(cx, ty, wide))
    }

    /// The value of `number`, which has type `ty`.
    pub fn from_number(cx: &Context, ty: Type, number: &Number) -> Result<Self, Fault> {
        Ok(Self::from(match number {
            Number::Float(_, bits) => FloatType::of(cx, ty).map(|_| *bits)?,
            Number::Int(value) => {
                let wide = || {
                    let big = value.to_big();
                    u128::try_from(&big).or_else(|_| i128::try_from(&big).map(i128::cast_unsigned)).unwrap_or_default()
                };
                IntType::of(cx, ty)?.wrap(value.to_i64().map_or_else(wide, |small| small as u128))
            }
        }))
    }
}
