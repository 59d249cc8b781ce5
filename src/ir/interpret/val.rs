//! The values that go into and come out of a run.

use std::fmt;

use super::{Datum, FloatType, IntType, Memory};
use crate::{Context, FloatFormat, Type, TypeKind};

/// An argument, a result or an element of a buffer.
///
/// Floats are equal if their bits are, except that all NaNs are equal.
#[derive(Clone, Copy, Debug)]
pub enum Val {
    /// Poison, which is also what memory holds before it is written.
    Poison,
    /// An integer or index. Results are sign-extended, so `true` is -1; arguments may be signed or unsigned.
    Int(i128),
    /// A float. An argument is rounded to its parameter's type.
    Float(f64),
    /// A memref.
    Buffer(Buffer),
    /// A value of any other type, such as a pointer. It means something only to the interpreter that made it.
    Other(Datum),
}

/// A memref, which belongs to one [`Interpreter`](super::Interpreter).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Buffer {
    pub(super) datum: Datum,
    pub(super) element: Type,
}

impl Buffer {
    /// The type of the elements.
    pub fn element_type(self) -> Type {
        self.element
    }

    /// Its aligned pointer, as the argument for a parameter such as `!llvm.ptr`.
    pub fn pointer(self) -> Val {
        Val::Other(self.datum.pointer().into())
    }
}

fn is_memref(cx: &Context, ty: Type) -> bool {
    matches!(ty.kind(cx), TypeKind::MemRef(_) | TypeKind::UnrankedMemRef { .. })
}

impl Val {
    /// Reads an integer or float of type `ty`: a decimal, `0x` and the bits, or for `i1` also `true` and `false`.
    pub fn parse(cx: &Context, ty: Type, text: &str) -> Option<Self> {
        let hex = text.strip_prefix("0x").and_then(|digits| u128::from_str_radix(digits, 16).ok());
        let bits = match FloatType::of(cx, ty) {
            Ok(float) if hex.is_some() => hex.filter(|bits| bits >> float.format().width() == 0)?,
            Ok(float) if float.format() == FloatFormat::F32 => text.parse::<f32>().ok()?.to_bits().into(),
            Ok(float) => float.round(text.parse().ok()?),
            Err(_) => {
                let int = IntType::of(cx, ty).ok()?;
                let truth = text.parse::<bool>().ok().filter(|_| int.width() == 1).map(u128::from);
                match hex.or(truth).or_else(|| text.parse().ok()) {
                    Some(unsigned) => int.fit_unsigned(unsigned)?,
                    None => int.fit_signed(text.parse().ok()?)?,
                }
            }
        };
        Some(Self::from_datum(cx, ty, bits.into()))
    }

    /// The integer, if this is one.
    pub fn as_int(self) -> Option<i128> {
        if let Self::Int(value) = self { Some(value) } else { None }
    }

    /// The float, if this is one.
    pub fn as_float(self) -> Option<f64> {
        if let Self::Float(value) = self { Some(value) } else { None }
    }

    /// The memref, if this is one.
    pub fn as_buffer(self) -> Option<Buffer> {
        if let Self::Buffer(buffer) = self { Some(buffer) } else { None }
    }

    /// Reads `datum` as a value of type `ty`.
    pub fn from_datum(cx: &Context, ty: Type, datum: Datum) -> Self {
        match (datum.bits(), ty.kind(cx)) {
            (None, _) => Self::Poison,
            (Some(bits), TypeKind::Float(format)) => Self::Float(format.bits_to_f64(bits)),
            _ if is_memref(cx, ty) => Self::Buffer(Buffer { datum, element: ty.element_or_self(cx) }),
            (Some(bits), _) => IntType::of(cx, ty).map_or(Self::Other(datum), |int| Self::Int(int.signed(bits))),
        }
    }

    /// The datum, if this is a value of type `ty`.
    pub(super) fn to_datum(self, cx: &Context, ty: Type, memory: &Memory) -> Option<Datum> {
        match self {
            Self::Poison => Some(Datum::POISON),
            Self::Int(value) => {
                let int = IntType::of(cx, ty).ok()?;
                int.fit_signed(value).or_else(|| int.fit_unsigned(value.try_into().ok()?)).map(Datum::from)
            }
            Self::Float(value) => Some(FloatType::of(cx, ty).ok()?.round(value).into()),
            Self::Buffer(Buffer { datum, element }) => {
                (ty.element_type(cx) == Some(element) && memory.view(datum)?.conforms(cx, ty)).then_some(datum)
            }
            Self::Other(datum) => {
                matches!(ty.kind(cx), TypeKind::Dialect { .. } | TypeKind::Opaque(_) | TypeKind::Function(_))
                    .then_some(datum)
            }
        }
    }
}

impl PartialEq for Val {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Poison, Self::Poison) => true,
            (Self::Int(a), Self::Int(b)) => a == b,
            (Self::Float(a), Self::Float(b)) => a.to_bits() == b.to_bits() || a.is_nan() && b.is_nan(),
            (Self::Buffer(a), Self::Buffer(b)) => a == b,
            (Self::Other(a), Self::Other(b)) => a == b,
            _ => false,
        }
    }
}

impl Eq for Val {}

impl fmt::Display for Val {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Poison => f.write_str("poison"),
            Self::Int(value) => write!(f, "{value}"),
            Self::Float(value) => write!(f, "{value:?}"),
            Self::Buffer(_) => f.write_str("a memref"),
            Self::Other(datum) => write!(f, "{:#x}", datum.bits().unwrap_or_default()),
        }
    }
}

macro_rules! conversions {
    ($($variant:ident: $($source:ty)*;)*) => {$($(
        impl From<$source> for Val {
            fn from(value: $source) -> Self {
                Self::$variant(value.into())
            }
        }
    )*)*};
}

conversions! {
    Int: bool i8 i16 i32 i64 i128 u8 u16 u32 u64;
    Float: f32 f64;
    Buffer: Buffer;
}
