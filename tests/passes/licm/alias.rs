//! The alias analysis, pair by pair and in bulk.

use oxlir::context;
use oxlir::passes::analysis::alias::{Alias, AliasAnalysis};
use oxlir::prelude::*;
use rstest::rstest;

use super::{loop_depths, settled};

/// How the last two ops of `code` relate. `M` stands for `memref<8xi32>`, and `P` for a pointer.
fn relation(code: &str) -> Alias {
    let text = format!(
        "memref.global @g : M  memref.global @h : M  func.func private @other()  func.func private @keep(M)
         func.func @f(%a: M, %b: M, %grid: memref<?x?xi32>, %any: memref<8xi32, strided<[?]>>, %i: index, %j: index,
                      %p: P, %own: P {{llvm.noalias}}, %k: i32, %c: i1) {{
           %c0 = arith.constant 0 : index  %c1 = arith.constant 1 : index  %one = arith.constant 1 : i32
           %new = memref.alloc() : M  %g = memref.get_global @g : M  %next = arith.addi %i, %c1 : index
           %x, %y = memref.distinct_objects %a, %b : M, M
           {code}
           return
         }}"
    );
    let text = text.replace("GEP", "llvm.getelementptr").replace('M', "memref<8xi32>").replace('P', "!llvm.ptr");
    let module = Module::parse(&context(), text).unwrap();
    module.verify().unwrap();
    let function = module.lookup("f").unwrap();
    let (body, regions) = function.regions();
    let ops: Vec<Op> = body.ops_reversed(body.blocks(regions[0])[0]).skip(1).take(2).collect();
    let mut analysis = AliasAnalysis::new(Some(function));
    let answer = analysis.alias(body, ops[0], ops[1]);
    assert_eq!(answer, analysis.alias(body, ops[1], ops[0]));
    answer
}

#[rstest]
#[case::arguments("", "%a[%c0] : M", "%b[%c1] : M", Alias::May)]
#[case::same("", "%a[%i] : M", "%a[%i] : M", Alias::Must)]
#[case::constants("", "%a[%c0] : M", "%a[%c1] : M", Alias::No)]
#[case::neighbours("", "%a[%i] : M", "%a[%next] : M", Alias::No)]
#[case::unrelated_subscripts("", "%a[%j] : M", "%a[%next] : M", Alias::May)]
#[case::rows("", "%grid[%i, %i] : memref<?x?xi32>", "%grid[%next, %j] : memref<?x?xi32>", Alias::No)]
#[case::stride_may_be_zero(
    "",
    "%any[%c0] : memref<8xi32, strided<[?]>>",
    "%any[%c1] : memref<8xi32, strided<[?]>>",
    Alias::May
)]
#[case::allocation("", "%new[%i] : M", "%a[%i] : M", Alias::No)]
#[case::global_and_argument("", "%g[%i] : M", "%a[%i] : M", Alias::May)]
#[case::two_globals("%h = memref.get_global @h : M", "%g[%i] : M", "%h[%i] : M", Alias::No)]
#[case::one_global("%h = memref.get_global @g : M", "%g[%i] : M", "%h[%i] : M", Alias::May)]
#[case::distinct("", "%x[%i] : M", "%y[%i] : M", Alias::No)]
#[case::distinct_says_nothing_of_operands("", "%x[%i] : M", "%b[%i] : M", Alias::May)]
#[case::view_of_distinct("%v = memref.cast %x : M to memref<?xi32>", "%v[%i] : memref<?xi32>", "%y[%i] : M", Alias::No)]
#[case::relaid_distinct(
    "%v = memref.reinterpret_cast %x to offset: [0], sizes: [16], strides: [1] : M to memref<16xi32>",
    "%v[%i] : memref<16xi32>",
    "%y[%i] : M",
    Alias::May
)]
#[case::selected_distinct("%v = arith.select %c, %x, %x : M", "%v[%i] : M", "%y[%i] : M", Alias::May)]
#[case::selected_allocation("%v = arith.select %c, %new, %a : M", "%v[%i] : M", "%new[%i] : M", Alias::May)]
#[case::other_selection("%v = arith.select %c, %b, %a : M", "%v[%i] : M", "%new[%i] : M", Alias::No)]
#[case::shifted_view_meets(
    "%v = memref.subview %a[1] [4] [1] : M to memref<4xi32, strided<[1], offset: 1>>",
    "%v[%i] : memref<4xi32, strided<[1], offset: 1>>",
    "%a[%next] : M",
    Alias::May
)]
#[case::shifted_view_misses(
    "%v = memref.subview %a[1] [4] [1] : M to memref<4xi32, strided<[1], offset: 1>>",
    "%v[%i] : memref<4xi32, strided<[1], offset: 1>>",
    "%a[%i] : M",
    Alias::No
)]
fn memrefs(#[case] setup: &str, #[case] loaded: &str, #[case] stored: &str, #[case] expected: Alias) {
    assert_eq!(relation(&format!("{setup} %r = memref.load {loaded} memref.store %k, {stored}")), expected);
}

#[rstest]
#[case::noalias("%q = GEP %own[%k] : (P, i32) -> P, i32", "i32", Alias::No)]
#[case::next_element("%q = GEP %p[1] : (P) -> P, i32", "i32", Alias::No)]
#[case::overlapping_bytes("%q = GEP %p[3] : (P) -> P, i8", "i8", Alias::May)]
#[case::wider_from_before("%q = GEP %p[-1] : (P) -> P, i32", "i64", Alias::May)]
#[case::field("%q = GEP %p[0, 1] : (P) -> P, !llvm.struct<(i32, f64)>", "f64", Alias::No)]
#[case::there_and_back("%t = GEP %p[1] : (P) -> P, i64 %q = GEP %t[-2] : (P) -> P, i32", "i32", Alias::Must)]
#[case::other_type("%q = GEP %p[0] : (P) -> P, i32", "f32", Alias::May)]
fn pointers(#[case] setup: &str, #[case] ty: &str, #[case] expected: Alias) {
    assert_eq!(relation(&format!("{setup} %r = llvm.load %q : P -> {ty} llvm.store %k, %p : i32, P")), expected);
}

#[rstest]
#[case::promised(" overflow<nsw>", Alias::Must)]
#[case::may_wrap("", Alias::May)]
fn a_narrow_index_is_a_sum_only_if_it_cannot_wrap(#[case] flags: &str, #[case] expected: Alias) {
    let code = format!(
        "%sum = arith.addi %k, %one{flags} : i32  %q = GEP %p[%sum] : (P, i32) -> P, i32
         %t = GEP %p[%k] : (P, i32) -> P, i32  %u = GEP %t[1] : (P) -> P, i32
         %r = llvm.load %q : P -> i32  llvm.store %k, %u : i32, P"
    );
    assert_eq!(relation(&code), expected);
}

#[rstest]
#[case::private("%r = memref.load %new[%i] : M", Alias::No)]
#[case::measured_and_copied(
    "%n = memref.dim %new, %c0 : M memref.copy %a, %new : M to M %r = memref.load %new[%i] : M",
    Alias::No
)]
#[case::handed_out("func.call @keep(%new) : (M) -> () %r = memref.load %new[%i] : M", Alias::May)]
#[case::address_taken(
    "%n = memref.extract_aligned_pointer_as_index %new : M -> index %r = memref.load %new[%i] : M",
    Alias::May
)]
#[case::captured(
    r#""a.closure"() ({ memref.store %k, %new[%i] : M }) : () -> () %r = memref.load %new[%i] : M"#,
    Alias::May
)]
#[case::other_memory_space("%w = memref.alloc() : memref<i32, 3> %r = memref.load %w[] : memref<i32, 3>", Alias::May)]
#[case::global("%r = memref.load %g[%i] : M", Alias::May)]
#[case::noalias("%r = llvm.load %own : P -> i32", Alias::No)]
#[case::noalias_stored("llvm.store %own, %p : P, P %r = llvm.load %own : P -> i32", Alias::May)]
fn a_call_reaches_what_has_escaped(#[case] code: &str, #[case] expected: Alias) {
    assert_eq!(relation(&format!("{code} func.call @other() : () -> ()")), expected);
}

/// Enough stores that the search uses its index. Each misses the loads for one of three reasons, but the last.
#[rstest]
#[case::all_miss(r"%x[%c0, %c0]", [0, 0])]
#[case::one_hits(r"%x[%c1, %c700]", [0, 1])]
#[case::unknown_column(r"%x[%c1, %i]", [1, 1])]
fn one_store_is_found_among_many(#[case] last: &str, #[case] depths: [usize; 2]) {
    let constants: String = (0..=700).map(|n| format!("%c{n} = arith.constant {n} : index\n")).collect();
    let stores = |n| [format!("%y[%i, %c{n}]"), format!("%x[%c1, %c{n}]"), format!("%new[%c{n}, %i]")];
    let stores: String =
        (2..600).flat_map(stores).chain([last.into()]).map(|at| format!("memref.store %k, {at} : M\n")).collect();
    let text = format!(
        "func.func @f(%a: M, %b: M, %k: i32) {{ {constants}
           %x, %y = memref.distinct_objects %a, %b : M, M
           %new = memref.alloc(%c700, %c700) : M
           scf.for %i = %c0 to %c2 step %c1 {{
             %first = memref.load %x[%c1, %c1] : M  %second = memref.load %x[%c1, %c700] : M  {stores}
           }}
           return
         }}"
    );
    assert_eq!(loop_depths(&settled("licm", &text.replace('M', "memref<?x?xi32>")), ".load"), depths);
}
