//! The number types that cross a call, and their bits.

use std::fmt::{self, Display};

use oxlir_ir::interpret::Val;
use oxlir_ir::{Context, Type};

use super::Buffer;

#[derive(Clone, Copy, Debug)]
pub(super) enum Number {
    Int(u32),
    F32,
    F64,
}

impl Number {
    pub fn of(cx: &Context, ty: Type) -> Option<Self> {
        match ty {
            Type::INDEX => Some(Self::Int(64)),
            Type::F32 => Some(Self::F32),
            Type::F64 => Some(Self::F64),
            _ => ty.int_width(cx).filter(|width| (1..=64).contains(width)).map(Self::Int),
        }
    }

    /// Its size in memory, which is also its alignment.
    pub fn size(self) -> usize {
        match self {
            Self::Int(width) => width.div_ceil(8).next_power_of_two() as usize,
            Self::F32 => 4,
            Self::F64 => 8,
        }
    }

    pub fn is_float(self) -> bool {
        !matches!(self, Self::Int(_))
    }

    pub fn encode(self, value: Val) -> Result<u64, String> {
        match (self, value) {
            (Self::Int(width), Val::Int(value)) if (-1 << (width - 1)..1 << width).contains(&value) => {
                Ok(value as u64 & (u64::MAX >> (64 - width)))
            }
            (Self::F32, Val::Float(value)) => Ok((value as f32).to_bits().into()),
            (Self::F64, Val::Float(value)) => Ok(value.to_bits()),
            _ => Err(format!("cannot be {value:?}")),
        }
    }

    pub fn decode(self, bits: u64) -> Val {
        match self {
            Self::Int(width) => Val::Int(((bits << (64 - width)).cast_signed() >> (64 - width)).into()),
            Self::F32 => Val::Float(f32::from_bits(bits as u32).into()),
            Self::F64 => Val::Float(f64::from_bits(bits)),
        }
    }

    pub fn check_elements(self, buffer: &Buffer<'_>) -> Result<(), String> {
        if (buffer.element_size, buffer.is_float) != (self.size(), self.is_float()) {
            let kind = if buffer.is_float { "floats" } else { "integers" };
            return Err(format!("the buffer holds {}-bit {kind}", buffer.element_size * 8));
        }
        let Self::Int(width) = self else { return Ok(()) };
        let too_wide = |element| bits(element) >> width != 0;
        if (width as usize) < self.size() * 8 && buffer.bytes.chunks(self.size()).any(too_wide) {
            return Err(format!("the buffer has an element with more than {width} bits"));
        }
        Ok(())
    }
}

impl Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Int(width) => write!(f, "i{width}"),
            Self::F32 => f.write_str("f32"),
            Self::F64 => f.write_str("f64"),
        }
    }
}

/// The number in up to eight little-endian bytes.
pub(super) fn bits(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte))
}
