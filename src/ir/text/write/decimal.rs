//! Floating-point numbers, with the digits that MLIR prints.
//!
//! A number gets six significant digits if they read back as the same bits. Otherwise it gets enough digits for its
//! format, and if those would look like an integer, its bits in hexadecimal. The digits are not always the nearest:
//! the exact decimal expansion is first cut to about the length wanted, and only what is left of it is rounded.

use num_bigint::BigUint;
use rustc_apfloat::Float;
use rustc_apfloat::ieee::{Quad, X87DoubleExtended};

use super::Writer;
use crate::{FloatFormat, Magnitude};

const SHORT_DIGITS: u32 = 6;

/// How many zeros may stand between the point and the digits before an exponent is used.
const MOST_PADDING: i32 = 3;

/// 196/59 is a little more than log2(10).
const BITS_PER_DIGITS: (u32, u32) = (196, 59);

const fn powers<const N: usize>(base: u128) -> [u128; N] {
    let mut powers = [1; N];
    let mut index = 1;
    while index < N {
        powers[index] = powers[index - 1] * base;
        index += 1;
    }
    powers
}

static POWERS_OF_FIVE: [u128; 56] = powers(5);
static POWERS_OF_TEN: [u128; 39] = powers(10);

/// `significand * 2^exponent`, with an odd significand.
#[derive(Clone, Copy)]
struct Binary {
    significand: u128,
    exponent: i32,
    /// The bit length of the integer that all the decimal digits form.
    expansion_bits: u32,
}

impl Binary {
    fn new(significand: u128, exponent: i32) -> Self {
        let zeros = significand.trailing_zeros();
        let (significand, exponent) = (significand >> zeros, exponent + zeros as i32);
        let expansion_bits = match u32::try_from(exponent) {
            Ok(shift) => significand.ilog2() + 1 + shift,
            Err(_) => match times_power_of_five(significand, exponent.unsigned_abs()) {
                Some(expansion) => expansion.ilog2() + 1,
                None => bits_of_large_product(significand, exponent.unsigned_abs()),
            },
        };
        Self { significand, exponent, expansion_bits }
    }

    /// The whole part of `self / 10^place`, which must fit.
    #[inline]
    fn digits_from(self, place: i32) -> u128 {
        let twos = self.exponent - place;
        if place <= 0
            && twos <= 0
            && let Some(product) = times_power_of_five(self.significand, place.unsigned_abs())
        {
            return product >> -twos;
        }
        self.digits_from_big(place, twos)
    }

    #[inline(never)]
    fn digits_from_big(self, place: i32, twos: i32) -> u128 {
        let fives = BigUint::from(5u8).pow(place.unsigned_abs());
        let scaled = BigUint::from(self.significand) << twos.max(0);
        let scaled = if place < 0 { scaled * fives } else { scaled / fives };
        u128::try_from(scaled >> (-twos).max(0)).expect("at most 38 digits are kept")
    }

    #[inline(always)]
    fn to_decimal(self, precision: u32) -> Decimal {
        let (bits, digits) = BITS_PER_DIGITS;
        let surplus_bits = self.expansion_bits.saturating_sub((precision * bits).div_ceil(digits));
        let mut exponent = self.exponent.min(0) + (surplus_bits * digits / bits) as i32;
        let mut digits = self.digits_from(exponent);
        let mut round_up = false;
        while digits >= POWERS_OF_TEN[precision as usize] {
            let last;
            (digits, last) = split_last_digit(digits);
            round_up = last >= 5;
            exponent += 1;
        }
        digits += u128::from(round_up);
        while let (shorter, 0) = split_last_digit(digits) {
            digits = shorter;
            exponent += 1;
        }
        Decimal { digits, exponent }
    }
}

#[inline]
fn times_power_of_five(value: u128, exponent: u32) -> Option<u128> {
    POWERS_OF_FIVE.get(exponent as usize)?.checked_mul(value)
}

/// The bit length of `value * 5^exponent`.
#[inline(never)]
fn bits_of_large_product(value: u128, exponent: u32) -> u32 {
    // Far more than the error of the logarithms, even for the exponents of `f128`.
    const MARGIN: f64 = 1e-6;
    let log = (value as f64).log2() + f64::from(exponent) * 5f64.log2();
    if (log - MARGIN) as u32 == (log + MARGIN) as u32 {
        return log as u32 + 1;
    }
    (BigUint::from(5u8).pow(exponent) * value).bits() as u32
}

/// Dividing a `u128` is a slow call, and few numbers need it.
#[inline]
fn split_last_digit(value: u128) -> (u128, u8) {
    match u64::try_from(value) {
        Ok(value) => ((value / 10).into(), (value % 10) as u8),
        Err(_) => (value / 10, (value % 10) as u8),
    }
}

/// `digits * 10^exponent`, with no zero at the end of the digits.
#[derive(Clone, Copy)]
struct Decimal {
    digits: u128,
    exponent: i32,
}

impl Decimal {
    /// The bits of the nearest number of `format`, for at most [`SHORT_DIGITS`] digits.
    fn nearest(self, format: FloatFormat) -> Option<u128> {
        let text = || format!("{}e{}", self.digits, self.exponent);
        Some(match (format, self.exponent) {
            (FloatFormat::F80, _) => text().parse::<X87DoubleExtended>().ok()?.to_bits(),
            (FloatFormat::F128, _) => text().parse::<Quad>().ok()?.to_bits(),
            // Both operands are exact, so the result is rounded once.
            (_, -19..=19) => {
                let (digits, scale) = (self.digits as u32, POWERS_OF_TEN[self.exponent.unsigned_abs() as usize] as u64);
                let (digits, scale) = (f64::from(digits), scale as f64);
                format.bits_from_f64(if self.exponent < 0 { digits / scale } else { digits * scale })
            }
            _ => format.bits_from_f64(text().parse().ok()?),
        })
    }
}

impl Writer<'_> {
    /// Appends a floating-point literal, and tells whether it is decimal rather than hexadecimal.
    pub(super) fn float(&mut self, format: FloatFormat, bits: u128) -> bool {
        let start = self.out.len();
        // A decimal literal is read as an `f64`, here and in MLIR, so only the bits can keep a finer number.
        let fits_literal = format.width() <= 64 || format.bits_from_f64(format.bits_to_f64(bits)) == bits;
        if fits_literal && let (negative, Magnitude::Finite { significand, exponent }) = format.decode(bits) {
            if negative {
                self.byte(b'-');
            }
            if significand == 0 {
                self.str("0.000000e+00");
                return true;
            }
            let binary = Binary::new(significand, exponent);
            let short = binary.to_decimal(SHORT_DIGITS);
            if short.nearest(format) == Some(bits ^ u128::from(negative) << (format.width() - 1)) {
                self.short_decimal(short);
                return true;
            }
            let precision = 2 + format.precision() * BITS_PER_DIGITS.1 / BITS_PER_DIGITS.0;
            if self.long_decimal(binary.to_decimal(precision), precision) {
                return true;
            }
        }
        self.out.truncate(start);
        self.formatted(format_args!("0x{bits:X}"));
        false
    }

    /// `1.500000e+00`
    fn short_decimal(&mut self, decimal: Decimal) {
        let mut buffer = itoa::Buffer::new();
        let digits = buffer.format(decimal.digits as u32).as_bytes();
        let mut text = *b"0.000000e";
        text[0] = digits[0];
        text[2..=digits.len()].copy_from_slice(&digits[1..]);
        self.out.extend_from_slice(&text);
        self.exponent(decimal.exponent + digits.len() as i32 - 1, true);
    }

    /// `1.23456776`, `0.00123456776` or `1.23456776E-5`. Appends nothing for what would look like an integer.
    fn long_decimal(&mut self, decimal: Decimal, precision: u32) -> bool {
        let mut buffer = itoa::Buffer::new();
        let digits = match u64::try_from(decimal.digits) {
            Ok(digits) => buffer.format(digits),
            Err(_) => buffer.format(decimal.digits),
        };
        let whole_digits = decimal.exponent + digits.len() as i32;
        match decimal.exponent {
            0..=MOST_PADDING if whole_digits <= precision as i32 => return false,
            ..0 if whole_digits > 0 => self.with_point(digits, whole_digits as usize),
            ..0 if -whole_digits < MOST_PADDING => {
                self.str(&"0.00"[..2 + whole_digits.unsigned_abs() as usize]);
                self.str(digits);
            }
            _ => {
                self.with_point(digits, 1);
                self.str(if digits.len() == 1 { "0E" } else { "E" });
                self.exponent(whole_digits - 1, false);
            }
        }
        true
    }

    fn with_point(&mut self, digits: &str, whole_digits: usize) {
        self.str(&digits[..whole_digits]);
        self.byte(b'.');
        self.str(&digits[whole_digits..]);
    }

    fn exponent(&mut self, exponent: i32, two_digits: bool) {
        self.byte(if exponent < 0 { b'-' } else { b'+' });
        if two_digits && exponent.abs() < 10 {
            self.byte(b'0');
        }
        self.int(exponent.abs().into());
    }
}
