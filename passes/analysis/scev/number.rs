//! Exact integers, and intervals of them.

use std::borrow::Borrow;
use std::cmp::Ordering;
use std::{fmt, ops};

use num_bigint::BigInt;
use oxlir_ir::WideInt;

/// An integer of any size. It allocates only outside the range of `i128`, so not for the product of two `i64`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Number(Repr);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Repr {
    Small(i128),
    /// Never in the range of `i128`.
    Large(Box<BigInt>),
}

impl Number {
    /// 0
    pub const ZERO: Self = Self(Repr::Small(0));
    /// 1
    pub const ONE: Self = Self(Repr::Small(1));

    /// Two to the power of `exponent`.
    pub fn power_of_two(exponent: u32) -> Self {
        if exponent < 127 { Self(Repr::Small(1 << exponent)) } else { (BigInt::from(1) << exponent).into() }
    }

    /// The value, if it fits.
    #[inline]
    pub fn to_i64(&self) -> Option<i64> {
        if let Repr::Small(value) = self.0 { value.try_into().ok() } else { None }
    }

    /// The value as a [`BigInt`].
    pub fn to_big(&self) -> BigInt {
        match &self.0 {
            Repr::Small(value) => (*value).into(),
            Repr::Large(value) => (**value).clone(),
        }
    }

    /// Whether it is below zero.
    #[inline]
    pub fn is_negative(&self) -> bool {
        *self < Self::ZERO
    }

    /// The value of its lowest `width` bits, read as two's complement or as unsigned.
    #[inline]
    #[must_use]
    pub fn wrapped(&self, width: u32, signed: bool) -> Self {
        match self.0 {
            Repr::Small(value) if width < 128 && signed => Self(Repr::Small(value << (128 - width) >> (128 - width))),
            Repr::Small(value) if width < 128 => Self(Repr::Small(value & i128::MAX >> (127 - width))),
            Repr::Small(value) if signed || value >= 0 => self.clone(),
            _ => (&WideInt::from(self.to_big()).wrapped(width, signed)).into(),
        }
    }

    /// The quotient by a positive `divisor`, rounded down.
    #[must_use]
    pub fn div_floor(&self, divisor: &Self) -> Self {
        self.combine(divisor, i128::checked_div_euclid, |a, b| if a < BigInt::ZERO { (a + 1) / b - 1 } else { a / b })
    }

    /// The quotient by a positive `divisor`, rounded up.
    #[must_use]
    pub fn div_ceil(&self, divisor: &Self) -> Self {
        -(-self).div_floor(divisor)
    }

    /// What [`Number::div_floor`] leaves over.
    #[must_use]
    pub fn modulo(&self, divisor: &Self) -> Self {
        self - self.div_floor(divisor) * divisor
    }

    /// How many times two divides it; `u32::MAX` for zero.
    pub(super) fn trailing_zeros(&self) -> u32 {
        match &self.0 {
            Repr::Small(0) => u32::MAX,
            Repr::Small(value) => value.trailing_zeros(),
            Repr::Large(value) => value.trailing_zeros().map_or(u32::MAX, |zeros| zeros as u32),
        }
    }

    /// What this number, which is odd, must be multiplied by to give 1 in `width` bits.
    pub(super) fn inverse(&self, width: u32) -> Self {
        // An odd number is its own inverse in three bits, and each of Newton's steps doubles that.
        let (mut inverse, mut right) = (self.wrapped(width, true), 3);
        while right < width {
            inverse = (&inverse * (Self::from(2) - self * &inverse).wrapped(width, true)).wrapped(width, true);
            right *= 2;
        }
        inverse
    }

    /// The number of ways to choose `count` of this many things.
    #[must_use]
    pub fn choose(&self, count: usize) -> Self {
        (0..count as i64).fold(Self::ONE, |ways, i| (ways * (self - Self::from(i))).div_floor(&(i + 1).into()))
    }

    #[inline]
    fn combine(
        &self,
        other: &Self,
        small: impl FnOnce(i128, i128) -> Option<i128>,
        large: fn(BigInt, BigInt) -> BigInt,
    ) -> Self {
        if let (&Repr::Small(a), &Repr::Small(b)) = (&self.0, &other.0)
            && let Some(result) = small(a, b)
        {
            return Self(Repr::Small(result));
        }
        self.combine_large(other, large)
    }

    #[cold]
    fn combine_large(&self, other: &Self, large: fn(BigInt, BigInt) -> BigInt) -> Self {
        large(self.to_big(), other.to_big()).into()
    }
}

macro_rules! operators {
    ($($operator:ident $method:ident $checked:ident),*) => {$(
        impl<T: Borrow<Number>> ops::$operator<T> for &Number {
            type Output = Number;

            #[inline]
            fn $method(self, other: T) -> Number {
                self.combine(other.borrow(), i128::$checked, ops::$operator::$method)
            }
        }

        impl<T: Borrow<Number>> ops::$operator<T> for Number {
            type Output = Number;

            #[inline]
            fn $method(self, other: T) -> Number {
                ops::$operator::$method(&self, other)
            }
        }
    )*};
}

operators!(Add add checked_add, Sub sub checked_sub, Mul mul checked_mul);

impl ops::Neg for &Number {
    type Output = Number;

    fn neg(self) -> Number {
        Number::ZERO - self
    }
}

impl ops::Neg for Number {
    type Output = Number;

    fn neg(self) -> Number {
        -&self
    }
}

impl Ord for Number {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        match (&self.0, &other.0) {
            (Repr::Small(a), Repr::Small(b)) => a.cmp(b),
            _ => self.to_big().cmp(&other.to_big()),
        }
    }
}

impl PartialOrd for Number {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl From<i64> for Number {
    #[inline]
    fn from(value: i64) -> Self {
        Self(Repr::Small(value.into()))
    }
}

impl From<BigInt> for Number {
    fn from(value: BigInt) -> Self {
        Self(i128::try_from(&value).map_or_else(|_| Repr::Large(Box::new(value)), Repr::Small))
    }
}

impl From<&WideInt> for Number {
    fn from(value: &WideInt) -> Self {
        value.to_i64().map_or_else(|| value.to_big().into(), Self::from)
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Repr::Small(value) => value.fmt(f),
            Repr::Large(value) => value.fmt(f),
        }
    }
}

/// The integers from `min` to `max`, both included. It is never empty.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Range {
    /// The least.
    pub min: Number,
    /// The greatest.
    pub max: Number,
}

impl Range {
    /// All that `width` bits can be, read as signed or unsigned.
    pub fn full(width: u32, signed: bool) -> Self {
        let end = Number::power_of_two(width - u32::from(signed));
        Self { min: if signed { -&end } else { Number::ZERO }, max: end - Number::ONE }
    }

    /// Just `number`.
    pub fn exactly(number: Number) -> Self {
        Self { min: number.clone(), max: number }
    }

    /// Whether `number` is in it.
    pub fn contains(&self, number: &Number) -> bool {
        self.min <= *number && *number <= self.max
    }

    /// Whether `width` bits, read as signed or unsigned, hold all of it.
    pub fn fits(&self, width: u32, signed: bool) -> bool {
        self.min.wrapped(width, signed) == self.min && self.max.wrapped(width, signed) == self.max
    }

    /// What wrapping to `width` bits adds, if that is the same for all of it.
    pub(super) fn wrap_offset(&self, width: u32, signed: bool) -> Option<Number> {
        let offset = self.min.wrapped(width, signed) - &self.min;
        (self.max.wrapped(width, signed) - &self.max == offset).then_some(offset)
    }

    pub(super) fn wrapped(&self, width: u32, signed: bool) -> Self {
        match self.wrap_offset(width, signed) {
            Some(offset) => self.plus(&Self::exactly(offset)),
            None => Self::full(width, signed),
        }
    }

    pub(super) fn plus(&self, other: &Self) -> Self {
        Self { min: &self.min + &other.min, max: &self.max + &other.max }
    }

    pub(super) fn minus(&self, other: &Self) -> Self {
        Self { min: &self.min - &other.max, max: &self.max - &other.min }
    }

    pub(super) fn times(&self, other: &Self) -> Self {
        let mut ends = [&self.min * &other.min, &self.min * &other.max, &self.max * &other.min, &self.max * &other.max];
        ends.sort_unstable();
        let [min, _, _, max] = ends;
        Self { min, max }
    }

    /// What both hold. If that is nothing then the code never runs, and any answer will do.
    pub(super) fn meet(self, other: &Self) -> Self {
        let both = Self { min: (&self.min).max(&other.min).clone(), max: (&self.max).min(&other.max).clone() };
        if both.min <= both.max { both } else { self }
    }
}

impl fmt::Display for Range {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "[{}, {}]", self.min, self.max)
    }
}
