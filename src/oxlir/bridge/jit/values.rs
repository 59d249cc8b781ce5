//! What a compiled function takes and returns.

use oxlir_ir::interpret::Val;
use oxlir_ir::{Context, Diagnostic, Result, Type};

use super::number::{Number, bits};

/// An argument of a call. `into()` makes one from a number, a [`Val`] or a [`Buffer`].
#[derive(Debug)]
pub enum Argument<'a> {
    /// For an integer, index or float parameter. An integer must fit its width, as a signed or an unsigned number.
    Scalar(Val),
    /// For a memref or `!llvm.ptr` parameter.
    Buffer(Buffer<'a>),
}

/// Elements in row-major order, which a call may read and write.
#[derive(Debug)]
pub struct Buffer<'a> {
    pub(super) bytes: &'a mut [u8],
    pub(super) element_size: usize,
    pub(super) is_float: bool,
    pub(super) shape: Vec<usize>,
}

impl<'a> Buffer<'a> {
    /// One dimension. For `iN` use the smallest integer type that holds N bits, with any bits above them zero.
    pub fn new<T: Element>(elements: &'a mut [T]) -> Self {
        let shape = vec![elements.len()];
        Self { bytes: bytemuck::cast_slice_mut(elements), element_size: size_of::<T>(), is_float: T::IS_FLOAT, shape }
    }

    /// Sets the size of each dimension. The call checks that they multiply to the number of elements.
    #[must_use]
    pub fn with_shape(self, shape: impl Into<Vec<usize>>) -> Self {
        Self { shape: shape.into(), ..self }
    }
}

/// The memory for a [`Buffer`] whose element type is known only at run time, filled and read as the interpreter's is.
#[derive(Clone, Debug)]
pub struct Array {
    element: Number,
    shape: Vec<usize>,
    /// Words, so that any element is aligned.
    storage: Vec<u64>,
    byte_count: usize,
}

impl Array {
    /// `values` in row-major order. The call checks that they fill `sizes`.
    pub fn new(cx: &Context, element: Type, sizes: &[i64], values: impl IntoIterator<Item = Val>) -> Result<Self> {
        let refuse =
            |problem: &str| Diagnostic::unlocated(format_args!("an array of {} {problem}", element.display(cx)));
        let element = Number::of(cx, element).ok_or_else(|| refuse("is not a type that the JIT can pass"))?;
        let shape = sizes.iter().map(|&size| size.try_into().map_err(|_| refuse("cannot have a negative size")));
        let mut bytes = Vec::<u8>::new();
        for value in values {
            let bits = element.encode(value).map_err(|problem| refuse(&format!("has an element that {problem}")))?;
            bytes.extend(&bits.to_le_bytes()[..element.size()]);
        }
        let (storage, byte_count) = (bytemuck::pod_collect_to_vec(&bytes), bytes.len());
        Ok(Self { element, shape: shape.collect::<Result<_>>()?, storage, byte_count })
    }

    /// Lends it to a call.
    pub fn buffer(&mut self) -> Buffer<'_> {
        let bytes = &mut bytemuck::cast_slice_mut(&mut self.storage)[..self.byte_count];
        Buffer {
            bytes,
            element_size: self.element.size(),
            is_float: self.element.is_float(),
            shape: self.shape.clone(),
        }
    }

    /// The elements in row-major order, with integers sign-extended.
    pub fn values(&self) -> Vec<Val> {
        let bytes = &bytemuck::cast_slice(&self.storage)[..self.byte_count];
        bytes.chunks(self.element.size()).map(|element| self.element.decode(bits(element))).collect()
    }
}

/// A type that a [`Buffer`] may hold.
pub trait Element: bytemuck::Pod {
    /// Whether it stands for `f32` or `f64`, and not for an integer type.
    const IS_FLOAT: bool;
}

macro_rules! numbers {
    ($($variant:ident, $is_float:literal: $($ty:ty),*;)*) => {$($(
        impl Element for $ty {
            const IS_FLOAT: bool = $is_float;
        }

        impl From<$ty> for Argument<'_> {
            fn from(number: $ty) -> Self {
                Self::Scalar(Val::$variant(number as _))
            }
        }
    )*)*};
}

numbers! {
    Int, false: i8, i16, i32, i64, u8, u16, u32, u64, usize;
    Float, true: f32, f64;
}

impl From<bool> for Argument<'_> {
    fn from(bit: bool) -> Self {
        u8::from(bit).into()
    }
}

impl From<Val> for Argument<'_> {
    fn from(scalar: Val) -> Self {
        Self::Scalar(scalar)
    }
}

impl<'a> From<Buffer<'a>> for Argument<'a> {
    fn from(buffer: Buffer<'a>) -> Self {
        Self::Buffer(buffer)
    }
}
