//! What a slot holds.

/// A value at run time: poison, up to 128 bits, a pointer or a memref. The type of the IR value says which.
///
/// An integer's bits above its width are zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Datum {
    /// The low half of a number, or an address.
    pub(super) low: u64,
    /// The high half of a number, or a memref's offset.
    pub(super) high: u64,
    /// The provenance of an address.
    pub(super) object: u64,
    /// Zero for poison, one for a number or pointer, and two more than the number of its shape for a memref.
    pub(super) tag: u64,
}

/// An address, with the allocation that it was derived from. It can reach no other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pointer {
    /// The address in bytes.
    pub address: u64,
    /// Zero if the pointer was made from an integer that lay in no allocation.
    pub(super) object: u64,
}

impl Pointer {
    /// This pointer moved by `bytes`, with wrapping.
    #[inline]
    #[must_use]
    pub fn offset(self, bytes: i64) -> Self {
        Self { address: self.address.wrapping_add_signed(bytes), ..self }
    }
}

impl Datum {
    /// The result of a broken promise.
    pub const POISON: Self = Self { low: 0, high: 0, object: 0, tag: 0 };

    /// Whether this is poison.
    #[inline]
    pub fn is_poison(self) -> bool {
        self.tag == 0
    }

    /// The bits of a number, unless it is poison.
    #[inline]
    pub fn bits(self) -> Option<u128> {
        (!self.is_poison()).then_some(u128::from(self.high) << 64 | u128::from(self.low))
    }

    /// The value of an `index` or `i64`, unless it is poison.
    #[inline]
    pub fn index(self) -> Option<i64> {
        (!self.is_poison()).then_some(self.low as i64)
    }

    /// A pointer, or the aligned pointer of a memref, unless it is poison.
    #[inline]
    pub fn pointer(self) -> Option<Pointer> {
        (!self.is_poison()).then_some(Pointer { address: self.low, object: self.object })
    }
}

impl From<u128> for Datum {
    #[inline]
    fn from(bits: u128) -> Self {
        Self { low: bits as u64, high: (bits >> 64) as u64, object: 0, tag: 1 }
    }
}

/// An `index` or `i64`.
impl From<i64> for Datum {
    #[inline]
    fn from(index: i64) -> Self {
        u128::from(index as u64).into()
    }
}

impl From<bool> for Datum {
    #[inline]
    fn from(truth: bool) -> Self {
        u128::from(truth).into()
    }
}

impl From<Pointer> for Datum {
    #[inline]
    fn from(pointer: Pointer) -> Self {
        Self { low: pointer.address, high: 0, object: pointer.object, tag: 1 }
    }
}

/// `None` is poison.
impl<T: Into<Datum>> From<Option<T>> for Datum {
    #[inline]
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::POISON, Into::into)
    }
}
