//! What lowered code calls beside the C library, so that it needs none of MLIR's shared libraries.

/// An unranked memref.
#[repr(C)]
pub(super) struct Unranked {
    rank: usize,
    descriptor: *const Descriptor,
}

/// The sizes and then the strides follow it in memory.
#[repr(C)]
struct Descriptor {
    allocation: *mut u8,
    aligned: *mut u8,
    offset: isize,
}

/// `memref.copy` between memrefs that are not contiguous.
///
/// # Safety
///
/// Both describe live memory of one shape, with elements of `element_size` bytes.
pub(super) unsafe extern "C" fn copy_memref(element_size: isize, source: &Unranked, target: &Unranked) {
    let parts = |memref: &Unranked| {
        // SAFETY: a descriptor is followed by a size and a stride for each dimension.
        let (head, extents) = unsafe {
            let extents = memref.descriptor.add(1).cast::<isize>();
            (&*memref.descriptor, std::slice::from_raw_parts(extents, 2 * memref.rank))
        };
        (head, extents.split_at(memref.rank))
    };
    let ((from, (sizes, from_strides)), (to, (_, to_strides))) = (parts(source), parts(target));
    for element in 0..sizes.iter().product() {
        let address = |head: &Descriptor, strides: &[isize]| {
            let step = |(rest, offset), (size, stride)| (rest / size, offset + rest % size * stride);
            let dimensions = sizes.iter().copied().zip(strides.iter().copied()).rev();
            let (_, offset): (isize, isize) = dimensions.fold((element, head.offset), step);
            head.aligned.wrapping_offset(offset * element_size)
        };
        // SAFETY: both addresses are those of an element within its memref.
        unsafe { address(from, from_strides).copy_to(address(to, to_strides), element_size.cast_unsigned()) };
    }
}
