//! Sizes, alignments and offsets in bytes, as on x86-64. [`KnownLayouts`](super::KnownLayouts) says where they hold.

use oxlir_ir::{Context, Type, with_stack};

use super::{ArrayType, PointerType, StructType};

/// No scalar is aligned more strictly than this.
const LARGEST_SCALAR_ALIGNMENT: u64 = 16;

/// The address spaces of 32-bit pointers.
const NARROW_SPACES: [i64; 2] = [270, 271];

/// The room that a type takes in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout {
    /// The distance between neighbours in an array, padding included.
    pub size: u64,
    /// The power of two that its address is a multiple of.
    pub alignment: u64,
}

impl Layout {
    /// The layout of `ty`, where `index` counts as `i64`.
    ///
    /// `None` if it has no fixed size, as a scalable vector or an opaque struct, or if that does not fit 64 bits.
    pub fn of(cx: &Context, ty: Type) -> Option<Self> {
        if let Some(bits) = scalar_bits(cx, ty) {
            return Self::of_scalar(bits);
        }
        if let Some(array) = ArrayType::cast(cx, ty) {
            let element = with_stack(|| Self::of(cx, array.element(cx)))?;
            return Some(Self { size: element.size.checked_mul(array.length(cx) as u64)?, ..element });
        }
        if let Some(structure) = StructType::cast(cx, ty) {
            let Self { size, alignment } = place_fields(cx, structure, usize::MAX)?.1;
            return Self::padded(size, alignment);
        }
        let vector = ty.as_vector(cx).filter(|vector| *vector.scalable == [false])?;
        Self::of_bits(scalar_bits(cx, vector.element)?.checked_mul(vector.shape[0] as u64)?, u64::MAX)
    }

    pub(super) fn of_scalar(bits: u64) -> Option<Self> {
        Self::of_bits(bits, LARGEST_SCALAR_ALIGNMENT)
    }

    fn of_bits(bits: u64, largest_alignment: u64) -> Option<Self> {
        let bytes = bits.div_ceil(8);
        Self::padded(bytes, bytes.next_power_of_two().min(largest_alignment))
    }

    fn padded(size: u64, alignment: u64) -> Option<Self> {
        Some(Self { size: size.checked_next_multiple_of(alignment)?, alignment })
    }
}

pub(super) fn pointer_bits(address_space: i64) -> u64 {
    if NARROW_SPACES.contains(&address_space) { 32 } else { 64 }
}

/// The width of a number or pointer.
pub(super) fn scalar_bits(cx: &Context, ty: Type) -> Option<u64> {
    match PointerType::cast(cx, ty) {
        Some(pointer) => Some(pointer_bits(pointer.address_space(cx))),
        None if ty == Type::INDEX => Some(64),
        None => ty.int_width(cx).or_else(|| Some(ty.float_format(cx)?.width())).map(u64::from),
    }
}

/// Lays out at most `count` fields. Gives the offset of the last, and the layout of them all without tail padding.
fn place_fields(cx: &Context, ty: StructType, count: usize) -> Option<(u64, Layout)> {
    let is_packed = ty.is_packed(cx);
    ty.fields(cx)?.take(count).try_fold((0, Layout { size: 0, alignment: 1 }), |(_, earlier), field| {
        let field = with_stack(|| Layout::of(cx, field))?;
        let alignment = if is_packed { 1 } else { field.alignment };
        let offset = earlier.size.checked_next_multiple_of(alignment)?;
        Some((offset, Layout { size: offset.checked_add(field.size)?, alignment: alignment.max(earlier.alignment) }))
    })
}

impl StructType {
    /// Where a field starts. `None` if there is no such field, or if it or an earlier one has no [`Layout`].
    pub fn field_offset(self, cx: &Context, index: usize) -> Option<u64> {
        self.field(cx, index)?;
        Some(place_fields(cx, self, index + 1)?.0)
    }
}
