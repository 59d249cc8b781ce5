use oxlir::passes::canonicalize::drop_dead_and_duplicate_carried;
use oxlir::rewrite::Rewriter;
use oxlir::testing::run;
use oxlir::{Module, WalkOrder};
use rstest::rstest;

use super::{becomes, function};

#[rstest]
#[case::no_trips("scf.for %j = %n to %n step %i {; use %j : index; }", "")]
#[case::one_trip(
    "%r = scf.for %j = %3_i8 to %5_i8 step %2_i8 iter_args(%a = %x) -> i8 : i8 { %b = arith.muli %a, %j : i8; scf.yield %b : i8 }; use %r : i8",
    "%r = arith.muli %x, %3_i8 : i8; use %r : i8"
)]
#[case::span_overflows("scf.for %j = %-100_i8 to %100_i8 step %1_i8 : i8 {; use %j : i8; }", "same")]
#[case::unsigned_bound("scf.for unsigned %j = %0_i8 to %-1_i8 step %1_i8 : i8 {; use %j : i8; }", "same")]
#[case::unsigned_step("scf.for unsigned %j = %0_i8 to %9_i8 step %-128_i8 : i8 {; use %j : i8; }", "use %0_i8 : i8")]
#[case::bound_may_wrap(
    "%e = arith.addi %x, %1_i8 : i8; scf.for %j = %x to %e step %1_i8 : i8 {; use %j : i8; }",
    "same"
)]
#[case::bound_cannot_wrap(
    "%e = arith.addi %x, %1_i8 overflow<nsw> : i8; scf.for %j = %x to %e step %1_i8 : i8 {; use %j : i8; }",
    "use %x : i8"
)]
#[case::invariant(
    "%r = scf.for %j = %i to %n step %i iter_args(%a = %x) -> i8 {; use %a : i8; scf.yield %a : i8 }; use %r : i8",
    "scf.for %j = %i to %n step %i {; use %x : i8; }; use %x : i8"
)]
#[case::sure_to_run(
    "%r = scf.for %j = %0_index to %4_index step %1_index iter_args(%a = %x) -> i8 { scf.yield %y : i8 }; use %r : i8",
    "use %y : i8"
)]
#[case::may_not_run(
    "%r = scf.for %j = %i to %n step %i iter_args(%a = %x) -> i8 { scf.yield %y : i8 }; use %r : i8",
    "same"
)]
#[case::twin_counters(
    "%r:2 = scf.for %j = %i to %n step %i iter_args(%a = %x, %b = %x) -> (i8, i8) {
       %e = arith.addi %a, %y : i8; %g = arith.addi %b, %y : i8; use %a, %b : i8, i8; scf.yield %e, %g : i8, i8
     }; use %r#1 : i8",
    "%r = scf.for %j = %i to %n step %i iter_args(%a = %x) -> i8 {
       %e = arith.addi %a, %y : i8; use %a, %a : i8, i8; scf.yield %e : i8
     }; use %r : i8"
)]
#[case::grid("scf.parallel (%j, %l) = (%0_index, %i) to (%0_index, %n) step (%i, %i) {; use %j : index; }", "")]
#[case::test_fails(
    "%r = scf.while (%a = %x) : (i8) -> i8 {; use %a : i8; scf.condition(%false) %a : i8 } do { ^b(%b: i8): scf.yield %y : i8 }; use %r : i8",
    "use %x : i8; use %x : i8"
)]
#[case::while_invariant(
    "%r:2 = scf.while (%a = %x) : (i8) -> (i8, i8) { scf.condition(%c) %a, %a : i8, i8 }
     do { ^b(%b: i8, %e: i8): ; use %e : i8; scf.yield %b : i8 }; use %r#1 : i8",
    "scf.while : () -> () { scf.condition(%c) } do {; use %x : i8; scf.yield }; use %x : i8"
)]
fn loops(#[case] before: &str, #[case] after: &str) {
    becomes(before, after);
}

#[rstest]
#[case::taken("scf.if %true {; use %x : i8; } else {; use %y : i8; }", "use %x : i8")]
#[case::not_taken("scf.if %false {; use %x : i8; }", "")]
#[case::empty_else("scf.if %c {; use %x : i8; } else { }", "scf.if %c {; use %x : i8; }")]
#[case::select(
    "%r = scf.if %c -> i8 { scf.yield %x : i8 } else { scf.yield %y : i8 }; use %r : i8",
    "%r = arith.select %c, %x, %y : i8; use %r : i8"
)]
#[case::no_speculation(
    "%r = scf.if %c -> i8 { %q = arith.divui %x, %y : i8; scf.yield %q : i8 } else { scf.yield %y : i8 }; use %r : i8",
    "same"
)]
#[case::negated(
    "%e = arith.xori %c, %true : i1; scf.if %e {; use %x : i8; } else {; use %y : i8; }",
    "scf.if %c {; use %y : i8; } else {; use %x : i8; }"
)]
#[case::decided_outside(
    "scf.if %c {; use %x : i8; } else { scf.if %c {; use %y : i8; } }",
    "scf.if %c {; use %x : i8; }"
)]
#[case::neighbours(
    "scf.if %c {; use %x : i8; } scf.if %c {; use %y : i8; } else {; use %w : i32; }",
    "scf.if %c {; use %x : i8; use %y : i8; } else {; use %w : i32; }"
)]
#[case::opposite_neighbours(
    "%e = arith.xori %c, %true : i1; scf.if %e {; use %x : i8; } scf.if %c {; use %c : i1; }",
    "scf.if %c {; use %true : i1; } else {; use %x : i8; }"
)]
#[case::switch("scf.index_switch %2_index case 2 {; use %x : i8; scf.yield } default {; use %y : i8; }", "use %x : i8")]
#[case::region("%r = scf.execute_region -> i8 { scf.yield %x : i8 }; use %r : i8", "use %x : i8")]
#[case::no_inline("%r = scf.execute_region -> i8 no_inline { scf.yield %x : i8 }; use %r : i8", "same")]
fn conditionals(#[case] before: &str, #[case] after: &str) {
    becomes(before, after);
}

#[rstest]
#[case::constant("cf.cond_br %false, ^a, ^b(%x : i8); ^a: cf.br ^b(%y : i8); ^b(%r: i8): ; use %r : i8", "use %x : i8")]
#[case::switch(
    "cf.switch %-1_i8 : i8, [default: ^a(%x : i8), 255: ^a(%y : i8)]; ^a(%r: i8): ; use %r : i8",
    "use %y : i8"
)]
#[case::one_target(
    "cf.cond_br %c, ^a(%x : i8), ^a(%y : i8); ^a(%r: i8): ; use %r : i8",
    "%r = arith.select %c, %x, %y : i8; use %r : i8"
)]
#[case::assertion("cf.assert %true, \"holds\"", "")]
#[case::never_taken("cf.cond_br %c, ^a, ^b; ^a: ub.unreachable; ^b: ", "")]
#[case::only_jumps(
    "cf.cond_br %c, ^a, ^b; ^a: cf.br ^e(%x : i8); ^b: ; use %y : i8; cf.br ^e(%y : i8); ^e(%r: i8): ; use %r : i8",
    "cf.cond_br %c, ^e(%x : i8), ^b; ^b: ; use %y : i8; cf.br ^e(%y : i8); ^e(%r: i8): ; use %r : i8"
)]
#[case::endless("cf.cond_br %c, ^a, ^e; ^a: cf.br ^b; ^b: cf.br ^a; ^e: ", "cf.cond_br %c, ^a, ^e; ^a: cf.br ^a; ^e: ")]
#[case::invariant_argument(
    "cf.br ^a(%x : i8); ^a(%r: i8): ; use %r : i8; cf.cond_br %c, ^a(%r : i8), ^e; ^e: ",
    "cf.br ^a; ^a: ; use %x : i8; cf.cond_br %c, ^a, ^e; ^e: "
)]
#[case::lost_loop(
    "cf.cond_br %false, ^a(%x : i8), ^e; ^a(%r: i8): %s = arith.addi %r, %1_i8 : i8; use %s : i8; cf.br ^a(%s : i8); ^e: ",
    ""
)]
fn branches(#[case] before: &str, #[case] after: &str) {
    becomes(before, after);
}

#[test]
fn one_loop_can_drop_its_dead_and_duplicate_values() {
    let text = function(
        "%r:3 = scf.while (%a = %x, %b = %x, %t = %y) : (i8, i8, i8) -> (i8, i8, i8) { scf.condition(%c) %a, %b, %t : i8, i8, i8 }
         do { ^b(%e: i8, %g: i8, %h: i8):
           %o = arith.addi %e, %y : i8; %q = arith.addi %g, %y : i8; %s = arith.muli %h, %g : i8; use %g : i8;
           scf.yield %o, %q, %s : i8, i8, i8
         }",
    );
    let drop_values = |module: &mut Module| {
        let body = module.function_mut("f").unwrap();
        let op = body.walk_regions(body.roots(), WalkOrder::Pre).find(|&op| body.name(op) == "scf.while").unwrap();
        assert_eq!(drop_dead_and_duplicate_carried(&mut Rewriter::new(body, &mut ()), op), 4);
    };
    run(drop_values, text).check_against(
        "CHECK: scf.while (%[[A:.*]] = %arg0) : (i8) -> i8
         CHECK: ^bb0(%[[E:.*]]: i8):
         CHECK-NEXT: arith.addi %[[E]]
         CHECK-NEXT: \"test.op\"(%[[E]])
         CHECK-NEXT: scf.yield",
    );
}
