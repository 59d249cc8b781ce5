use rstest::rstest;

use super::becomes;

#[rstest]
#[case::dynamic_size(
    "%a = memref.alloc(%n) : memref<4x?xi8>; %r = memref.dim %a, %1_index : memref<4x?xi8>; use %r : index",
    "use %n : index"
)]
#[case::constant_size(
    "%a = memref.alloca(%4_index) : memref<?xi8>; %r = memref.load %a[%i] : memref<?xi8>;
     %s = memref.dim %a, %0_index : memref<?xi8>; use %r, %s : i8, index",
    "%a = memref.alloca() : memref<4xi8>; %r = memref.load %a[%i] : memref<4xi8>; use %r, %4_index : i8, index"
)]
#[case::negative_size("%a = memref.alloc(%-1_index) : memref<?xi8>; use %a : memref<?xi8>", "same")]
#[case::axis_out_of_range("%r = memref.dim %m, %1_index : memref<?xi8>; use %r : index", "same")]
#[case::unread(
    "%a = memref.alloc() : memref<4xi8>; memref.store %x, %a[%i] : memref<4xi8>; memref.dealloc %a : memref<4xi8>",
    ""
)]
#[case::escapes(
    "%a = memref.alloc() : memref<i8>; %b = memref.alloc() : memref<memref<i8>>; memref.store %a, %b[] : memref<memref<i8>>;
     use %b : memref<memref<i8>>",
    "same"
)]
#[case::cast_back(
    "%a = memref.cast %m : memref<?xi8> to memref<*xi8>; %b = memref.cast %a : memref<*xi8> to memref<?xi8>; use %b : memref<?xi8>",
    "use %m : memref<?xi8>"
)]
#[case::whole(
    "%s = memref.dim %m, %0_index : memref<?xi8>; %a = memref.subview %m[0] [%s] [1] : memref<?xi8> to memref<?xi8>; use %a : memref<?xi8>",
    "use %m : memref<?xi8>"
)]
#[case::part("%a = memref.subview %m[0] [%n] [1] : memref<?xi8> to memref<?xi8>; use %a : memref<?xi8>", "same")]
#[case::constant_part(
    "%a = memref.subview %m[%2_index] [%4_index] [1] : memref<?xi8> to memref<?xi8, strided<[1], offset: ?>>;
     memref.store %x, %a[%i] : memref<?xi8, strided<[1], offset: ?>>",
    "%a = memref.subview %m[2] [4] [1] : memref<?xi8> to memref<4xi8, strided<[1], offset: 2>>;
     memref.store %x, %a[%i] : memref<4xi8, strided<[1], offset: 2>>"
)]
#[case::part_out_of_bounds(
    "%b = memref.alloc() : memref<2xi8>; %a = memref.subview %b[0] [%4_index] [1] : memref<2xi8> to memref<?xi8>; use %a : memref<?xi8>",
    "same"
)]
#[case::copy_to_itself("memref.copy %m, %m : memref<?xi8> to memref<?xi8>", "")]
#[case::zero_offset(
    "%a = llvm.getelementptr %p[%0_i32] : (!llvm.ptr, i32) -> !llvm.ptr, f32; use %a : !llvm.ptr",
    "use %p : !llvm.ptr"
)]
#[case::pointer_steps(
    "%a = llvm.getelementptr %p[4] : (!llvm.ptr) -> !llvm.ptr, i8; %b = llvm.getelementptr %a[4] : (!llvm.ptr) -> !llvm.ptr, i8; use %b : !llvm.ptr",
    "same"
)]
fn memory(#[case] before: &str, #[case] after: &str) {
    becomes(before, after);
}

#[test]
fn an_empty_memref_may_be_expanded_to_other_sizes() {
    let text = "%a = memref.alloc(%i) : memref<0x?xi8>;
        %b = memref.collapse_shape %a [[0, 1]] : memref<0x?xi8> into memref<?xi8>;
        %e = memref.expand_shape %b [[0, 1]] output_shape [0, %n] : memref<?xi8> into memref<0x?xi8>;
        use %e : memref<0x?xi8>";
    becomes(text, "same");
}
