//! Integer and floating-point literals.
//!
//! The steps from text to number are always inlined: passing their results through memory doubles the time.

use num_bigint::BigInt;

use super::Reader;
use crate::text::chars::{self, DIGIT, HEX_DIGIT};
use crate::{FloatFormat, Number, NumberLayout, Result, Signedness, Type, WideInt};

/// Conversion between bases takes quadratic time.
const MAX_DIGITS: usize = 100_000;

/// A number as it is written, before its type is known.
#[derive(Clone, Copy)]
pub(super) struct Literal<'a> {
    /// The offset after the sign.
    pub start: usize,
    pub negative: bool,
    pub value: LiteralValue<'a>,
}

#[derive(Clone, Copy)]
pub(super) enum LiteralValue<'a> {
    Int { digits: &'a [u8], radix: u32 },
    Float(f64),
}

/// The value of `digits`, if it fits.
#[inline]
pub(super) fn parse_u64(digits: &[u8], radix: u32) -> Option<u64> {
    digits
        .iter()
        .try_fold(0u64, |value, &digit| value.checked_mul(radix.into())?.checked_add(chars::digit_value(digit).into()))
}

impl<'a> Reader<'a> {
    /// Whether a number or a minus sign is next.
    #[inline]
    pub fn at_number(&self) -> bool {
        self.peek().is_ascii_digit() || self.peek() == b'-' && !self.at("->")
    }

    /// Consumes a number with its sign, or fails with "expected `what`".
    #[inline(always)]
    pub(super) fn literal(&mut self, what: &str) -> Result<Literal<'a>> {
        let negative = self.eat(b'-');
        let start = self.offset;
        let mut end = chars::run_end(DIGIT, self.text, start);
        let value = match self.byte_at(end) {
            _ if end == start => return Err(self.expected(what)),
            b'.' => {
                let (value, length) =
                    fast_float2::parse_partial(&self.text[start..]).map_err(|_| self.expected(what))?;
                end = start + length;
                LiteralValue::Float(value)
            }
            b'x' if &self.text[start..end] == b"0" && chars::is(HEX_DIGIT, self.byte_at(end + 1)) => {
                end = chars::run_end(HEX_DIGIT, self.text, end + 1);
                LiteralValue::Int { digits: &self.text[start + 2..end], radix: 16 }
            }
            _ => LiteralValue::Int { digits: &self.text[start..end], radix: 10 },
        };
        self.seek(end);
        Ok(Literal { start, negative, value })
    }

    /// Consumes a decimal or hexadecimal integer with its sign.
    #[inline]
    pub fn integer(&mut self) -> Result<i64> {
        if !self.at_number() {
            return Err(self.error("expected integer value"));
        }
        let literal = self.literal("integer value")?;
        self.int_value(literal)?.to_i64().ok_or_else(|| self.error_at(literal.start, "integer value too large"))
    }

    /// Consumes an integer without a sign that fits `T`, or fails with "expected `what`".
    pub fn unsigned<T: TryFrom<u64>>(&mut self, what: &str) -> Result<T> {
        match self.literal(what)? {
            Literal { negative: false, value: LiteralValue::Int { digits, radix }, start } => parse_u64(digits, radix)
                .and_then(|value| T::try_from(value).ok())
                .ok_or_else(|| self.error_at(start, format_args!("expected {what}, but this number is too large"))),
            Literal { start, .. } => Err(self.error_at(start, format_args!("expected {what}"))),
        }
    }

    #[inline(always)]
    fn int_value(&self, literal: Literal) -> Result<WideInt> {
        let LiteralValue::Int { digits, radix } = literal.value else {
            return Err(self.error_at(literal.start, "expected integer value"));
        };
        let magnitude = match parse_u64(digits, radix) {
            Some(magnitude) => magnitude.into(),
            None => WideInt::from(self.big_magnitude(literal.start, digits, radix)?),
        };
        Ok(if literal.negative { -magnitude } else { magnitude })
    }

    #[cold]
    fn big_magnitude(&self, start: usize, digits: &[u8], radix: u32) -> Result<BigInt> {
        let value = if digits.len() <= MAX_DIGITS { BigInt::parse_bytes(digits, radix) } else { None };
        value.ok_or_else(|| self.error_at(start, format_args!("an integer may have at most {MAX_DIGITS} digits")))
    }

    /// The number of a type that `literal` stands for.
    #[inline(always)]
    pub(super) fn number_of(&self, literal: Literal, layout: NumberLayout) -> Result<Number> {
        match (layout.format, literal.value) {
            (Some(format), LiteralValue::Float(value)) => {
                Ok(Number::Float(format, format.bits_from_f64(if literal.negative { -value } else { value })))
            }
            (Some(format), LiteralValue::Int { digits, radix }) => self.float_from_hex(literal, digits, radix, format),
            (None, LiteralValue::Float(_)) => {
                Err(self.error_at(literal.start, "expected integer elements, but parsed floating-point"))
            }
            (None, LiteralValue::Int { .. }) => self.int_in_range(literal, layout).map(Number::Int),
        }
    }

    /// A signless type takes both the signed and the unsigned range.
    #[inline(always)]
    fn int_in_range(&self, literal: Literal, layout: NumberLayout) -> Result<WideInt> {
        if literal.negative && layout.unsigned {
            return Err(self.error_at(literal.start, "negative integer literal not valid for unsigned integer type"));
        }
        let value = self.int_value(literal)?;
        let signed = layout.ty == Type::INDEX || layout.ty.signedness(self.cx) == Some(Signedness::Signed);
        let needed = value.significant_bits() + u64::from(literal.negative || signed && layout.width > 0);
        if needed > layout.width.into() || literal.negative != value.is_negative() {
            return Err(self.error_at(literal.start, "integer constant out of range for attribute"));
        }
        Ok(value)
    }

    #[inline(never)]
    fn float_from_hex(&self, literal: Literal, digits: &[u8], radix: u32, format: FloatFormat) -> Result<Number> {
        let error = |message| self.error_at(literal.start, message);
        if radix == 10 {
            let error = error("unexpected decimal integer literal for a floating point value");
            let location = self.location_at(literal.start);
            return Err(error.with_note(self.cx, location, "add a trailing dot to make the literal a float"));
        }
        if literal.negative {
            return Err(error("hexadecimal float literal should not have a leading minus"));
        }
        let push = |bits: u128, &digit| Some(bits.checked_mul(16)? | u128::from(chars::digit_value(digit)));
        let bits = digits.iter().try_fold(0, push).filter(|bits| 128 - bits.leading_zeros() <= format.width());
        Ok(Number::Float(format, bits.ok_or_else(|| error("hexadecimal float constant out of range for type"))?))
    }
}
