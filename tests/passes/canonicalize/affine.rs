use rstest::rstest;

use super::becomes;

/// Both bodies stand in a loop over `%j` from 0 to 8.
#[rstest]
#[case::composed(
    "%a = affine.apply affine_map<(d0)[s0] -> (d0 * 2 + s0)>(%j)[%n]; affine.store %x, %m[%a + 1] : memref<?xi8>",
    "affine.store %x, %m[%j * 2 + symbol(%n) + 1] : memref<?xi8>"
)]
#[case::cancelled(
    "%a = affine.apply affine_map<(d0)[s0] -> (d0 + s0)>(%j)[%n]; %b = affine.apply affine_map<(d0, d1) -> (d0 - d1)>(%a, %j); use %b : index",
    "use %n : index"
)]
#[case::constant(
    "%a = affine.apply affine_map<()[s0] -> (s0 floordiv 2)>()[%-7_index]; use %a : index",
    "use %-4_index : index"
)]
#[case::in_range(
    "%a = affine.apply affine_map<(d0) -> (d0 mod 8 + d0 floordiv 8)>(%j); use %a : index",
    "use %j : index"
)]
#[case::out_of_range("%a = affine.apply affine_map<(d0) -> (d0 mod 7)>(%j); use %a : index", "same")]
#[case::least("%a = affine.min affine_map<(d0) -> (d0 + 1, 7, d0)>(%j); use %a : index", "use %j : index")]
#[case::least_may_wrap("%a = affine.min affine_map<()[s0] -> (s0 + 4, s0)>()[%n]; use %a : index", "same")]
#[case::dividend_may_wrap(
    "%a = affine.apply affine_map<()[s0] -> (s0 + 4)>()[%n]; %b = affine.apply affine_map<()[s0] -> (s0 floordiv 4)>()[%a]; use %b : index",
    "same"
)]
#[case::dividend_cannot_wrap(
    "%a = affine.apply affine_map<(d0) -> (d0 + 4)>(%j); %b = affine.apply affine_map<(d0) -> (d0 floordiv 4)>(%a); use %b : index",
    "%b = affine.apply affine_map<(d0) -> (d0 floordiv 4 + 1)>(%j); use %b : index"
)]
#[case::doubling_may_overflow(
    "%a = affine.apply affine_map<()[s0, s1] -> (s0 + s1)>()[%n, %n]; use %a : index",
    "same"
)]
#[case::doubling_in_a_factor(
    "%a = affine.apply affine_map<()[s0, s1] -> ((s0 + s1) * 3)>()[%n, %n]; use %a : index",
    "same"
)]
#[case::doubling_once_read_again(
    "%a = affine.apply affine_map<()[s0] -> (s0 - 3)>()[%n]; %b = affine.apply affine_map<()[s0, s1] -> (s0 + s1)>()[%n, %a]; use %b : index",
    "same"
)]
#[case::product_was_there(
    "%a = affine.apply affine_map<()[s0] -> (s0 * 4)>()[%n]; affine.store %x, %m[symbol(%a) + 1] : memref<?xi8>",
    "affine.store %x, %m[symbol(%n) * 4 + 1] : memref<?xi8>"
)]
#[case::only_trip_may_wrap("affine.for %l = %n to affine_map<()[s0] -> (s0 + 1)>()[%n] {; use %l : index; }", "same")]
#[case::no_trip_may_wrap("affine.for %l = %n to affine_map<()[s0] -> (s0 - 1)>()[%n] {; use %l : index; }", "same")]
#[case::either("%a = affine.max affine_map<(d0) -> (d0, 6)>(%j); use %a : index", "same")]
#[case::always("affine.if affine_set<(d0) : (d0 >= 0, 7 - d0 >= 0)>(%j) {; use %x : i8; }", "use %x : i8")]
#[case::never("affine.if affine_set<(d0) : (d0 - 8 == 0)>(%j) {; use %x : i8; } else {; use %y : i8; }", "use %y : i8")]
#[case::sometimes(
    "affine.if affine_set<(d0)[s0] : (d0 >= 0, d0 - s0 == 0)>(%j)[%3_index] {; use %x : i8; }",
    "affine.if affine_set<(d0) : (d0 - 3 == 0)>(%j) {; use %x : i8; }"
)]
#[case::constant_bounds("affine.for %l = %3_index to %4_index {; use %l : index; }", "use %3_index : index")]
#[case::one_trip(
    "affine.for %l = affine_map<(d0) -> (d0)>(%j) to affine_map<(d0) -> (d0 + 2)>(%j) step 2 { affine.store %x, %m[%l] : memref<?xi8> }",
    "affine.store %x, %m[%j] : memref<?xi8>"
)]
#[case::symbol_becomes_dimension(
    "%a = arith.addi %j, %0_index : index; %b = affine.apply affine_map<()[s0] -> (s0 * 2)>()[%a]; use %b : index",
    "%b = affine.apply affine_map<(d0) -> (d0 * 2)>(%j); use %b : index"
)]
#[case::symbol_cannot_become_dimension(
    "%a = arith.addi %j, %0_index : index; %b = affine.apply affine_map<(d0)[s0] -> (d0 * s0)>(%j)[%a]; use %b : index",
    "%b = affine.min affine_map<(d0)[s0] -> (d0 * s0)>(%j)[%j]; use %b : index"
)]
#[case::grid(
    "affine.parallel (%l) = (%j + %2_index) to (%n) {; use %l : index; }",
    "affine.parallel (%l) = (%j + 2) to (%n) {; use %l : index; }"
)]
#[case::split_and_joined(
    "%a:2 = affine.delinearize_index %j into (%n) : index, index; %b = affine.linearize_index [%a#0, %a#1] by (4, %n) : index; use %b : index",
    "use %j : index"
)]
#[case::basis(
    "%a:2 = affine.delinearize_index %-1_index into (4) : index, index; %b = affine.linearize_index [%a#1, %a#0] by (4, 5) : index; use %b : index",
    "use %14_index : index"
)]
fn within_a_loop(#[case] before: &str, #[case] after: &str) {
    let looped = |body| format!("affine.for %j = 0 to 8 {{; {body}; }}");
    becomes(&looped(before), &looped(if after == "same" { before } else { after }));
}

#[test]
fn a_chain_of_divisions_is_composed_four_at_a_time() {
    let link = |n| format!("%v{} = affine.apply affine_map<(d0)[s0] -> (d0 ceildiv s0)>(%v{n})[%n];", n + 1);
    let chain: String = (0..12).map(link).collect();
    let text = super::function(&format!("%v0 = arith.muli %i, %i : index; {chain} use %v12 : index"));
    let text = oxlir::testing::run("canonicalize", text).module().to_string();
    assert_eq!(text.matches("affine.apply").count(), 3, "{text}");
}
