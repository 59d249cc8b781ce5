//! Memrefs, views and pointers.

use oxlir::interpret::StopKind;
use rstest::rstest;

use crate::{assert_stops, program, run};

/// `%a` holds 0 to 5 in two rows, `%flat` is the same memory, and `%p` points to it. `ops` start on line 3.
fn with_memory(ty: &str, ops: &str) -> String {
    let prelude = "%a = memref.alloc() : memref<2x3xi32> %g = memref.get_global @digits : memref<2x3xi32> \
        memref.copy %g, %a : memref<2x3xi32> to memref<2x3xi32> \
        %flat = memref.collapse_shape %a [[0, 1]] : memref<2x3xi32> into memref<6xi32> \
        %at = memref.extract_aligned_pointer_as_index %a : memref<2x3xi32> -> index \
        %int = arith.index_cast %at : index to i64 %p = llvm.inttoptr %int : i64 to !llvm.ptr \
        %nine = arith.constant 9 : i32";
    program(ty, &format!("{prelude}\n{ops}"))
        + "memref.global constant @digits : memref<2x3xi32> = dense<[[0, 1, 2], [3, 4, 5]]>
           memref.global @blank : memref<2xi32> = uninitialized
           func.func @dangling() -> memref<i32> { %m = memref.alloca() : memref<i32> return %m : memref<i32> }"
}

#[rstest]
#[case::subview(
    "memref<2x2xi32, strided<[3, 2]>>",
    "%r = memref.subview %a[0, 0] [2, 2] [1, 2] : memref<2x3xi32> to TYPE",
    "[2, 2] 0 2 3 5"
)]
#[case::column(
    "memref<2xi32, strided<[3], offset: ?>>",
    "%r = memref.subview %a[0, %c1] [2, 1] [1, 1] : memref<2x3xi32> to TYPE",
    "[2] 1 4"
)]
#[case::reversed(
    "memref<3xi32, strided<[-2], offset: 5>>",
    "%r = memref.subview %flat[5] [3] [-2] : memref<6xi32> to TYPE",
    "[3] 5 3 1"
)]
#[case::transpose(
    "memref<3x2xi32, strided<[1, 3]>>",
    "%r = memref.transpose %a (i, j) -> (j, i) : memref<2x3xi32> to TYPE",
    "[3, 2] 0 3 1 4 2 5"
)]
#[case::expand(
    "memref<3x2xi32>",
    "%r = memref.expand_shape %flat [[0, 1]] output_shape [3, 2] : memref<6xi32> into TYPE",
    "[3, 2] 0 1 2 3 4 5"
)]
#[case::reshape(
    "memref<*xi32>",
    "%s = memref.alloca() : memref<1xindex> affine.store %c6, %s[0] : memref<1xindex>
     %r = memref.reshape %a(%s) : (memref<2x3xi32>, memref<1xindex>) -> TYPE",
    "[6] 0 1 2 3 4 5"
)]
#[case::metadata(
    "memref<?xi32, strided<[?], offset: ?>>",
    "%b, %o, %s:2, %t:2 = memref.extract_strided_metadata %a : memref<2x3xi32> -> memref<i32>, index, index, index, index, index
     %r = memref.reinterpret_cast %b to offset: [%t#1], sizes: [%s#0], strides: [%t#0] : memref<i32> to TYPE",
    "[2] 1 4"
)]
#[case::bytes(
    "memref<4xi8>",
    "%r = memref.alloc() : TYPE %v = memref.view %r[%c1][] : TYPE to memref<i16>
     %x = arith.constant 0x0102 : i16 memref.store %x, %v[] : memref<i16>",
    "[4] poison 2 1 poison"
)]
#[case::realloc("memref<?xi32>", "%r = memref.realloc %flat(%c7) : memref<6xi32> to TYPE", "[7] 0 1 2 3 4 5 poison")]
#[case::strided_allocation(
    "memref<2xi32, strided<[4], offset: 3>>",
    "%r = memref.alloc() : TYPE memref.store %nine, %r[%c1] : TYPE",
    "[2] poison 9"
)]
#[case::one_global(
    "memref<2xi32>",
    "%r = memref.get_global @blank : TYPE %s = memref.get_global @blank : TYPE memref.store %nine, %s[%c0] : TYPE",
    "[2] 9 poison"
)]
#[case::poison_is_stored(
    "memref<2x3xi32>",
    "%r = memref.assume_alignment %a, 4 : TYPE %x = ub.poison : i32 memref.store %x, %a[%c0, %c1] : TYPE",
    "[2, 3] 0 poison 2 3 4 5"
)]
#[case::atomics(
    "memref<?xi32>",
    "%old = memref.atomic_rmw maxs %nine, %flat[%c1] : (i32, memref<6xi32>) -> i32
     %older = memref.generic_atomic_rmw %flat[%c5] : memref<6xi32> {
       ^bb0(%x: i32): %y = arith.addi %x, %old : i32 memref.atomic_yield %y : i32
     }
     memref.store %older, %flat[%c0] : memref<6xi32>
     %r = memref.cast %flat : memref<6xi32> to TYPE",
    "[6] 5 9 2 3 4 6"
)]
#[case::dma(
    "memref<3xi32, 1>",
    "%r = memref.alloc() : TYPE %tag = memref.alloca() : memref<1xi32>
     memref.dma_start %a[%c1, %c0], %r[%c0], %c2, %tag[%c0] : memref<2x3xi32>, TYPE, memref<1xi32>
     affine.dma_start %a[0, 1], %r[2], %tag[0], %c1 : memref<2x3xi32>, TYPE, memref<1xi32>",
    "[3] 3 4 1"
)]
#[case::memref_in_memory(
    "memref<6xi32>",
    "%m = memref.alloca() : memref<TYPE> memref.store %flat, %m[] : memref<TYPE> %r = memref.load %m[] : memref<TYPE>",
    "[6] 0 1 2 3 4 5"
)]
#[case::unranked(
    "index",
    "%u = memref.cast %a : memref<2x3xi32> to memref<*xi32> %rank = memref.rank %u : memref<*xi32>
     %last = index.sub %rank, %c1 %r = memref.dim %u, %last : memref<*xi32>",
    "3"
)]
#[case::affine_load("i32", "%r = affine.load %a[%c5 floordiv 3, %c5 mod 3 - 1] : memref<2x3xi32>", "4")]
#[case::leaving_and_coming_back(
    "i32",
    "%q = llvm.getelementptr %p[100] : (!llvm.ptr) -> !llvm.ptr, i32
     %s = llvm.getelementptr %q[-98] : (!llvm.ptr) -> !llvm.ptr, i32 %r = llvm.load %s : !llvm.ptr -> i32",
    "2"
)]
#[case::just_behind_the_end(
    "i32",
    "%q = llvm.getelementptr inbounds %p[6] : (!llvm.ptr) -> !llvm.ptr, i32
     %s = llvm.getelementptr inbounds %q[-1, 1] : (!llvm.ptr) -> !llvm.ptr, !llvm.struct<(i8, i32)>
     %r = llvm.load %s : !llvm.ptr -> i32",
    "5"
)]
#[case::integer_outside_then_inside(
    "i32",
    "%four = arith.constant 4 : i64 %before = arith.subi %int, %four : i64 %q = llvm.inttoptr %before : i64 to !llvm.ptr
     %s = llvm.getelementptr %q[4] : (!llvm.ptr) -> !llvm.ptr, i32 %r = llvm.load %s : !llvm.ptr -> i32",
    "3"
)]
#[case::pointer_in_memory(
    "i64",
    "%cell = llvm.alloca %nine x !llvm.ptr : (i32) -> !llvm.ptr llvm.store %p, %cell : !llvm.ptr, !llvm.ptr
     %q = llvm.load %cell : !llvm.ptr -> !llvm.ptr %r = llvm.load %q : !llvm.ptr -> i64",
    "4294967296"
)]
fn gives(#[case] ty: &str, #[case] ops: &str, #[case] expected: &str) {
    assert_eq!(run(&with_memory(ty, &ops.replace("TYPE", ty))).unwrap(), expected);
}

const LOAD_Q: &str = "%x = llvm.load %q : !llvm.ptr -> i32";
const FREE: &str = "memref.dealloc %a : memref<2x3xi32>";

#[rstest]
#[case::beyond_a_row("", "%x = memref.load %a[%c0, %c3] : memref<2x3xi32>", "index 3 is out of bounds of dimension 1")]
#[case::negative_index("", "affine.store %nine, %flat[%c0 - 1] : memref<6xi32>", "index -1 is out of bounds")]
#[case::poison_index("", "%x = memref.load %flat[%poison] : memref<6xi32>", "an index is poison")]
#[case::poison_memref("%m = ub.poison : memref<i8>", "%x = memref.load %m[] : memref<i8>", "the memref is poison")]
#[case::memref_read_as_another_type(
    "%b = memref.alloca() : memref<8xi8> %v = memref.view %b[%c0][] : memref<8xi8> to memref<memref<6xi32>> \
     %w = memref.view %b[%c0][] : memref<8xi8> to memref<memref<2x3xi32>> \
     memref.store %flat, %v[] : memref<memref<6xi32>> %m = memref.load %w[] : memref<memref<2x3xi32>>",
    "%x = memref.load %m[%c0, %c0] : memref<2x3xi32>",
    "the memref is poison"
)]
#[case::poison_size("", "%m = memref.alloc(%poison) : memref<?xi8>", "a size is poison")]
#[case::negative_size("%n = index.constant -1", "%m = memref.alloc(%n) : memref<?xi8>", "the size -1 is negative")]
#[case::use_after_free(FREE, "%x = memref.load %flat[%c0] : memref<6xi32>", "freed")]
#[case::use_after_reuse(
    "memref.dealloc %a : memref<2x3xi32> %b = memref.alloc() : memref<6xi32>",
    "llvm.store %nine, %p : i32, !llvm.ptr",
    "freed"
)]
#[case::double_free(FREE, FREE, "already freed")]
#[case::use_after_realloc("%m = memref.realloc %flat : memref<6xi32> to memref<1xi32>", FREE, "already freed")]
#[case::free_of_stack("%m = memref.alloca() : memref<i8>", "memref.dealloc %m : memref<i8>", "the stack")]
#[case::free_of_global("", "memref.dealloc %g : memref<2x3xi32>", "a global")]
#[case::constant("", "memref.store %nine, %g[%c0, %c0] : memref<2x3xi32>", "a constant")]
#[case::after_return(
    "%m = call @dangling() : () -> memref<i32>",
    "memref.store %nine, %m[] : memref<i32>",
    "scope has ended"
)]
#[case::after_scope(
    "%m = memref.alloca_scope -> memref<i32> { %n = memref.alloca() : memref<i32> memref.alloca_scope.return %n : memref<i32> }",
    "memref.store %nine, %m[] : memref<i32>",
    "scope has ended"
)]
#[case::view_beyond_allocation(
    "%m = memref.reinterpret_cast %a to offset: [0], sizes: [9], strides: [1] : memref<2x3xi32> to memref<9xi32>",
    "%x = memref.load %m[%c6] : memref<9xi32>",
    "offset 24 is out of bounds of 24 bytes"
)]
#[case::subview(
    "",
    "%m = memref.subview %flat[0] [%c7] [1] : memref<6xi32> to memref<?xi32, strided<[1]>>",
    "out of bounds"
)]
#[case::cast(
    "%m = memref.alloc(%c2) : memref<?xi8>",
    "%n = memref.cast %m : memref<?xi8> to memref<3xi8>",
    "do not fit"
)]
#[case::copy(
    "%m = memref.alloc(%c2) : memref<?xi32>",
    "memref.copy %m, %flat : memref<?xi32> to memref<6xi32>",
    "differ"
)]
#[case::dim("", "%n = memref.dim %a, %at : memref<2x3xi32>", "there is no dimension")]
#[case::expand(
    "%m = memref.alloc(%c7) : memref<?xi8>",
    "%n = memref.expand_shape %m [[0, 1]] output_shape [%c3, 2] : memref<?xi8> into memref<?x2xi8>",
    "do not make up 7 elements"
)]
#[case::collapse(
    "%m = memref.subview %a[0, 0] [2, %c2] [1, 1] : memref<2x3xi32> to memref<2x?xi32, strided<[3, 1]>>",
    "%n = memref.collapse_shape %m [[0, 1]] : memref<2x?xi32, strided<[3, 1]>> into memref<?xi32, strided<[?]>>",
    "gaps"
)]
#[case::straddling_the_end("%q = llvm.getelementptr %p[21] : (!llvm.ptr) -> !llvm.ptr, i8", LOAD_Q, "out of bounds")]
#[case::inbounds(
    "%q = llvm.getelementptr inbounds %p[7] : (!llvm.ptr) -> !llvm.ptr, i32",
    LOAD_Q,
    "the address is poison"
)]
#[case::inbounds_on_the_way(
    "%q = llvm.getelementptr inbounds %p[9, -9] : (!llvm.ptr) -> !llvm.ptr, !llvm.array<1 x i32>",
    LOAD_Q,
    "the address is poison"
)]
#[case::nuw(
    "%s = llvm.getelementptr %p[1] : (!llvm.ptr) -> !llvm.ptr, i32 %q = llvm.getelementptr nuw %s[-1] : (!llvm.ptr) -> !llvm.ptr, i32",
    LOAD_Q,
    "the address is poison"
)]
#[case::into_another_allocation(
    "%s = llvm.alloca %nine x i32 : (i32) -> !llvm.ptr %other = llvm.ptrtoint %s : !llvm.ptr to i64 \
     %d = arith.subi %other, %int : i64 %q = llvm.getelementptr %p[%d] : (!llvm.ptr, i64) -> !llvm.ptr, i8",
    LOAD_Q,
    "out of bounds of 24 bytes"
)]
#[case::wild("%q = llvm.inttoptr %nine : i32 to !llvm.ptr", LOAD_Q, "no live allocation")]
fn undefined(#[case] before: &str, #[case] op: &str, #[case] words: &str) {
    let text = with_memory("index", &format!("{before}\n{op}\n%r = index.constant 0"));
    assert_stops(&text, StopKind::Undefined, 4, words);
}

#[rstest]
#[case("memref.alloc() : memref<1073741824xi8>")]
#[case("memref.alloca() : memref<4611686018427387904x4611686018427387904xi64>")]
#[case("llvm.alloca %all x i64 : (i64) -> !llvm.ptr")]
fn too_much_memory_is_refused_before_it_is_allocated(#[case] op: &str) {
    let text = program("index", &format!("%all = arith.constant -1 : i64 %m = {op} %r = index.constant 0"));
    assert_stops(&text, StopKind::Memory, 2, "memory limit");
}

#[test]
fn a_copy_costs_fuel_for_each_element() {
    let ty = "memref<1000000000000xi32, strided<[?]>>";
    let ops = format!(
        "%r = memref.reinterpret_cast %a to offset: [0], sizes: [1000000000000], strides: [%c0] : memref<2x3xi32> to {ty}
         memref.copy %r, %r : {ty} to {ty}"
    );
    assert_stops(&with_memory(ty, &ops), StopKind::Fuel, 4, "fuel");
}
