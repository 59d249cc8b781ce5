//! Integers of any width.

use std::fmt;

use num_bigint::{BigInt, Sign};

/// An integer of any size. It allocates only outside the range of `i64`.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct WideInt(Repr);

#[derive(Clone, PartialEq, Eq, Hash, Debug)]
enum Repr {
    Small(i64),
    /// Never in the range of `i64`.
    Large(Box<BigInt>),
}

impl WideInt {
    pub(crate) const fn small(value: i64) -> Self {
        Self(Repr::Small(value))
    }

    /// The value, if it fits.
    #[inline]
    pub fn to_i64(&self) -> Option<i64> {
        match self.0 {
            Repr::Small(value) => Some(value),
            Repr::Large(_) => None,
        }
    }

    /// The value as a [`BigInt`].
    pub fn to_big(&self) -> BigInt {
        match &self.0 {
            Repr::Small(value) => (*value).into(),
            Repr::Large(value) => (**value).clone(),
        }
    }

    /// Whether the value is below zero.
    #[inline]
    pub fn is_negative(&self) -> bool {
        match &self.0 {
            Repr::Small(value) => *value < 0,
            Repr::Large(value) => value.sign() == Sign::Minus,
        }
    }

    /// The number of bits of the two's complement, without the sign bit.
    #[inline]
    pub(crate) fn significant_bits(&self) -> u64 {
        match &self.0 {
            Repr::Small(value) => (64 - (value ^ value >> 63).leading_zeros()).into(),
            Repr::Large(value) if self.is_negative() => (!&**value).bits(),
            Repr::Large(value) => value.bits(),
        }
    }

    /// The value of the lowest `width` bits, read as two's complement or as unsigned.
    #[inline]
    #[must_use]
    pub fn wrapped(self, width: u32, signed: bool) -> Self {
        match self.0 {
            _ if width == 0 => Self::small(0),
            Repr::Small(value) if width <= 64 && signed => Self::small(value << (64 - width) >> (64 - width)),
            Repr::Small(value) if width <= 64 => (value as u64 & u64::MAX >> (64 - width)).into(),
            Repr::Small(value) if value >= 0 || signed => self,
            _ => self.wrapped_large(width, signed),
        }
    }

    fn wrapped_large(self, width: u32, signed: bool) -> Self {
        let modulus = BigInt::from(1) << width;
        let low: BigInt = self.to_big() & (&modulus - 1);
        if signed && low.bit(u64::from(width) - 1) { low - modulus } else { low }.into()
    }

    /// Appends the lowest `width` bits as whole little-endian bytes. Spare bits are zero.
    #[inline]
    pub(crate) fn append_bits(&self, width: u32, out: &mut Vec<u8>) {
        let end = out.len() + width.div_ceil(8) as usize;
        match &self.0 {
            Repr::Small(value) => out.extend_from_slice(&value.to_le_bytes()),
            Repr::Large(value) => out.extend(value.to_signed_bytes_le()),
        }
        out.resize(end, if self.is_negative() { 0xff } else { 0 });
        if !width.is_multiple_of(8) {
            out[end - 1] &= (1 << (width % 8)) - 1;
        }
    }

    /// The unsigned value of little-endian bytes.
    #[inline]
    pub(crate) fn from_bytes(bytes: &[u8]) -> Self {
        if bytes.len() <= 8 {
            bytes.iter().rev().fold(0u64, |value, &byte| value << 8 | u64::from(byte)).into()
        } else {
            BigInt::from_bytes_le(Sign::Plus, bytes).into()
        }
    }
}

impl std::ops::Neg for WideInt {
    type Output = Self;

    fn neg(self) -> Self {
        self.to_i64().and_then(i64::checked_neg).map_or_else(|| (-self.to_big()).into(), Self::small)
    }
}

impl From<i64> for WideInt {
    #[inline]
    fn from(value: i64) -> Self {
        Self::small(value)
    }
}

impl From<u64> for WideInt {
    #[inline]
    fn from(value: u64) -> Self {
        i64::try_from(value).map_or_else(|_| BigInt::from(value).into(), Self::small)
    }
}

impl From<BigInt> for WideInt {
    fn from(value: BigInt) -> Self {
        Self(i64::try_from(&value).map_or_else(|_| Repr::Large(Box::new(value)), Repr::Small))
    }
}

impl fmt::Display for WideInt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Repr::Small(value) => value.fmt(f),
            Repr::Large(value) => value.fmt(f),
        }
    }
}
