//! Widening, and giving a loop's counter new bounds.

use oxlir::testing::{args, expect};
use rstest::rstest;

use super::reduce;

/// Sums the elements of a table of 64 that `ops` select as `%at`.
fn lookups(ty: &str, ops: &str) -> String {
    format!(
        "func.func @f(%from: {ty}, %to: {ty}, %base: {ty}) -> index {{
          %c0 = arith.constant 0 : index
          %one = arith.constant 1 : index
          %size = arith.constant 64 : index
          %table = memref.alloca() : memref<64xindex>
          scf.for %e = %c0 to %size step %one {{ memref.store %e, %table[%e] : memref<64xindex> }}
          %c1 = arith.constant 1 : {ty}
          %c3 = arith.constant 3 : {ty}
          %total = scf.for %i = %from to %to step %c1 iter_args(%sum = %c0) -> index : {ty} {{
            {ops}
            %x = memref.load %table[%at] : memref<64xindex>
            %next = arith.addi %sum, %x : index
            scf.yield %next : index
          }}
          return %total : index
        }}"
    )
}

#[rstest]
#[case::offset("%at = arith.addi %i, %base : index")]
#[case::stride("%p = arith.muli %i, %c3 : index\n%at = arith.addi %p, %base : index")]
fn a_subscript_becomes_the_counter(#[case] ops: &str) {
    let outcome = reduce(lookups("index", ops));
    assert_eq!(outcome.statistic("rebased"), 1);
    // With no trips, the start plus the distance between the bounds would wrap.
    for (from, to, base) in [(2, 9, 5), (-7, -1, 30), (0, i64::MIN, -1), (5, -5, i64::MIN), (3, 3, i64::MAX)] {
        outcome.call("f", args![from, to, base]);
    }
}

#[rstest]
#[case::flags("overflow<nsw>", 0)]
#[case::may_wrap("", 1)]
fn a_narrow_subscript_is_widened_only_with_proof(#[case] flags: &str, #[case] casts: usize) {
    let ops = format!(
        "%p = arith.muli %i, %c3 {flags} : i8\n%q = arith.addi %p, %base {flags} : i8\n%at = arith.index_cast %q : i8 to index"
    );
    let outcome = reduce(lookups("i8", &ops));
    let text = outcome.call("f", args![1i8, 9i8, 4i8]).text();
    assert_eq!(text[text.rfind("scf.for").unwrap()..].matches("index_cast").count(), casts, "{text}");
    if flags.is_empty() {
        outcome.call("f", args![86i8, 90i8, 0i8]);
    }
}

#[test]
fn a_counter_that_is_only_extended_is_widened() {
    let text = r#"func.func @f(%from: i32, %to: i32, %by: i32) {
      scf.for unsigned %i = %from to %to step %by : i32 {
        %wide = arith.extui %i : i32 to i64
        "test.op"(%wide) : (i64) -> ()
      }
      return
    }"#;
    reduce(text).keep_names().expect(expect![[r#"
        module {
          func.func @f(%from: i32, %to: i32, %by: i32) {
            %0 = arith.extui %from : i32 to i64
            %1 = arith.extui %by : i32 to i64
            %2 = arith.extui %to : i32 to i64
            scf.for unsigned %i = %0 to %2 step %1  : i64 {
              "test.op"(%i) : (i64) -> ()
            }
            return
          }
        }
    "#]]);
}

#[rstest]
#[case::fits(25, 1)]
#[case::bound_would_overflow(43, 0)]
fn a_product_becomes_the_counter_if_its_range_allows(#[case] to: i8, #[case] rebased: u64) {
    let text = format!(
        "func.func @f() -> i8 {{
          %c0 = arith.constant 0 : i8
          %c1 = arith.constant 1 : i8
          %c3 = arith.constant 3 : i8
          %to = arith.constant {to} : i8
          %out = scf.for %i = %c0 to %to step %c1 iter_args(%h = %c1) -> i8 : i8 {{
            %p = arith.muli %i, %c3 : i8
            %x = arith.xori %h, %p : i8
            scf.yield %x : i8
          }}
          return %out : i8
        }}"
    );
    assert_eq!(reduce(text).call("f", []).statistic("rebased"), rebased);
}

#[rstest]
#[case::counter_is_needed("%at = arith.addi %i, %base : index\n\"test.op_with_memread\"(%i) : (index) -> i32")]
#[case::a_trip_may_not_end("%at = arith.addi %i, %base : index\n\"test.op\"() : () -> ()")]
#[case::access_is_conditional(
    "%far = arith.addi %i, %base : index
     %ok = arith.cmpi ult, %far, %size : index
     %at = scf.if %ok -> index {
       %y = memref.load %table[%far] : memref<64xindex>
       scf.yield %y : index
     } else { scf.yield %c0 : index }"
)]
fn the_counter_stays(#[case] ops: &str) {
    reduce(lookups("index", ops)).unchanged();
}

#[test]
fn a_start_that_may_be_poison_is_no_bound() {
    let text = lookups("index", "%at = arith.addi %i, %shifted : index")
        .replace("%total =", "%shifted = arith.shli %base, %base : index\n%total =");
    reduce(text).unchanged().call("f", args![0i64, 0i64, 99i64]);
}

#[rstest]
#[case::short(16, "scf.for %i = %c0 to %trips")]
#[case::long(40, "arith.addi %base, %trips overflow<nsw>")]
fn a_back_end_can_still_see_the_trip_count(#[case] trips: i64, #[case] kept: &str) {
    let text = lookups("index", "%at = arith.addi %i, %base : index").replace(
        "%total = scf.for %i = %from to %to",
        &format!("%trips = arith.constant {trips} : index\n%total = scf.for %i = %c0 to %trips"),
    );
    let outcome = reduce(text).keep_names();
    assert!(outcome.call("f", args![0i64, 0i64, 7i64]).text().contains(kept), "{}", outcome.text());
}
