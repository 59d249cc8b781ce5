//! Loads and divisions under plain `licm`, and what it says of those that stay.

use oxlir::pass::{Goal, Reason};
use oxlir::testing::{args, expect};
use rstest::rstest;

use super::{loop_depths, remarks, settled};

/// A function around `code`, in which `M` stands for a memref type and `USE` for a load of `%a` that is stored.
pub(super) fn function(code: &str) -> String {
    let text = format!(
        "memref.global @g : M = dense<7>
func.func @other() {{ return }}
func.func @f(%x: M, %y: M, %n: index, %m: index, %c: i1) {{
%a, %b = memref.distinct_objects %x, %y : M, M
%c0 = arith.constant 0 : index  %c1 = arith.constant 1 : index  %c4 = arith.constant 4 : index
{code}
return
}}"
    );
    text.replace("USE", "%v = memref.load %a[%c1] : M memref.store %v, %b[%i] : M").replace('M', "memref<4xindex>")
}

pub(super) fn call_all(outcome: &oxlir::testing::Outcome) {
    for (n, m, c) in [(0, 0, true), (3, 0, false), (0, 2, true), (3, 2, true), (1, 3, false)] {
        outcome.call("f", args![[1, 2, 3, 0], [5, 6, 7, 8], n, m, c]);
    }
}

#[rstest]
#[case::constant_trips("scf.for %i = %c0 to %c4 step %c1 { USE }", 0)]
#[case::may_not_run("scf.for %i = %c0 to %n step %c1 { USE }", 1)]
#[case::same_range("scf.for %j = %c0 to %n step %c1 { scf.for %i = %c0 to %n step %c1 { USE } }", 1)]
#[case::other_range("scf.for %j = %c0 to %m step %c1 { scf.for %i = %c0 to %n step %c1 { USE } }", 2)]
#[case::other_signedness("scf.for unsigned %j = %c0 to %n step %c1 { scf.for %i = %c0 to %n step %c1 { USE } }", 2)]
#[case::upper_triangle("scf.for %j = %c0 to %n step %c1 { scf.for %i = %j to %n step %c1 { USE } }", 1)]
#[case::lower_triangle(
    "scf.for %j = %c0 to %c4 step %c1 { %e = arith.addi %j, %c1 : index scf.for %i = %c0 to %e step %c1 { USE } }",
    0
)]
#[case::strict_triangle("scf.for %j = %c0 to %c4 step %c1 { scf.for %i = %c0 to %j step %c1 { USE } }", 2)]
#[case::tested("%t = arith.cmpi sge, %n, %c1 : index scf.if %t { scf.for %i = %c0 to %n step %c1 { USE } }", 0)]
#[case::test_failed(
    "%t = arith.cmpi sgt, %n, %c0 : index scf.if %t {} else { scf.for %i = %c0 to %n step %c1 { USE } }",
    1
)]
#[case::in_a_branch("scf.for %i = %c0 to %c4 step %c1 { scf.if %c { USE } }", 1)]
#[case::parallel("scf.parallel (%i) = (%c0) to (%c4) step (%c1) { USE }", 0)]
#[case::written("scf.for %i = %c0 to %c4 step %c1 { USE memref.store %i, %a[%i] : M }", 1)]
#[case::neighbour_written("scf.for %i = %c0 to %c4 step %c1 { USE memref.store %i, %a[%c0] : M }", 0)]
#[case::copied_over("scf.for %i = %c0 to %c4 step %c1 { USE memref.copy %b, %a : M to M }", 1)]
#[case::call("scf.for %i = %c0 to %c4 step %c1 { USE func.call @other() : () -> () }", 1)]
#[case::written_further_out(
    "scf.for %j = %c0 to %c4 step %c1 { scf.for %i = %c0 to %c4 step %c1 { USE } memref.store %j, %a[%c1] : M }",
    1
)]
#[case::test_of_a_while_loop(
    "%r = scf.while (%i = %c0) : (index) -> index {
       USE %t = arith.cmpi slt, %i, %n : index scf.condition(%t) %i : index
     } do { ^body(%i: index): %j = arith.addi %i, %c1 : index scf.yield %j : index }",
    0
)]
fn a_load_leaves_the_loops_in_which_it_is_sure_to_run(#[case] code: &str, #[case] depth: usize) {
    let outcome = settled("licm", &function(code));
    call_all(&outcome);
    assert_eq!(loop_depths(&outcome, ".load"), [depth]);
}

#[rstest]
#[case::global("%z = memref.get_global @g : M", "%c1", "", 0)]
#[case::past_the_end("%z = memref.get_global @g : M", "%c4", "", 1)]
#[case::unknown_subscript("%z = memref.get_global @g : M", "%m", "", 1)]
#[case::freed_later("%z = memref.alloc() : M", "%c1", "memref.dealloc %z : M", 0)]
#[case::freed_earlier("%z = memref.alloc() : M memref.dealloc %z : M", "%c1", "", 1)]
#[case::argument_may_dangle("%z = memref.cast %x : M to M", "%c1", "", 1)]
fn a_load_that_is_in_bounds_need_not_run(
    #[case] before: &str,
    #[case] at: &str,
    #[case] after: &str,
    #[case] depth: usize,
) {
    let code =
        format!("{before} scf.for %i = %c0 to %n step %c1 {{ scf.if %c {{ %v = memref.load %z[{at}] : M }} }} {after}");
    let outcome = settled("licm", &function(&code));
    outcome.call("f", args![[0; 4], [0; 4], 0, 9, true]);
    assert_eq!(loop_depths(&outcome, ".load"), [depth]);
}

#[rstest]
#[case::sure_to_run("scf.for %i = %c0 to %c4 step %c1 { %q = arith.divsi %n, %m : index }", 0)]
#[case::after_a_call(
    "scf.for %i = %c0 to %c4 step %c1 { func.call @other() : () -> () %q = arith.divsi %n, %m : index }",
    1
)]
#[case::before_a_call(
    "scf.for %i = %c0 to %c4 step %c1 { %q = arith.divsi %n, %m : index func.call @other() : () -> () }",
    0
)]
#[case::after_an_assertion(
    r#"scf.for %i = %c0 to %c4 step %c1 { cf.assert %c, "no" %q = arith.divsi %n, %m : index }"#,
    1
)]
#[case::clamped(
    "%d = arith.maxsi %m, %c1 : index scf.for %i = %c0 to %n step %c1 { %q = arith.divsi %n, %d : index }",
    0
)]
#[case::odd("%d = arith.ori %m, %c1 : index scf.for %i = %c0 to %n step %c1 { %q = arith.divui %n, %d : index }", 0)]
#[case::odd_may_be_minus_one(
    "%d = arith.ori %m, %c1 : index scf.for %i = %c0 to %n step %c1 { %q = arith.divsi %n, %d : index }",
    1
)]
#[case::may_be_poison(
    "%p = arith.shli %m, %n : index %d = arith.ori %p, %c1 : index
     scf.for %i = %c0 to %n step %c1 { %q = arith.divui %n, %d : index }",
    1
)]
#[case::tested_outside(
    "%t = arith.cmpi ne, %m, %c0 : index scf.if %t { scf.for %i = %c0 to %n step %c1 { %q = arith.divui %n, %m : index } }",
    0
)]
#[case::tested_inside(
    "%t = arith.cmpi ne, %m, %c0 : index scf.for %i = %c0 to %n step %c1 { scf.if %t { %q = arith.divui %n, %m : index } }",
    1
)]
fn a_division_leaves_if_it_is_safe_or_sure_to_run(#[case] code: &str, #[case] depth: usize) {
    let outcome = settled("licm", &function(code));
    assert_eq!([loop_depths(&outcome, ".divsi"), loop_depths(&outcome, ".divui")].concat(), [depth]);
}

#[test]
fn remarks_say_what_is_in_the_way() {
    let text = function(
        "scf.for %i = %c0 to %n step %c1 {
  %0 = memref.load %a[%c1] : M
  %1 = memref.load %b[%c1] : M
  memref.store %i, %b[%i] : M
  %2 = memref.alloc() : M
  scf.if %c { %3 = arith.remui %n, %m : index }
}
scf.for %i = %c0 to %c4 step %c1 {
  func.call @other() : () -> ()
  %0 = memref.load %a[%c1] : M
  %1 = arith.remui %n, %m : index
}",
    );
    let found = remarks("licm", &text);
    expect![[r#"
        'memref.load' stays in its loop: it may fault, and the loop may not run
        'memref.load' stays in its loop: it may alias the store at 9:3
        'memref.alloc' stays in its loop: it has side effects
        'arith.remui' stays in its loop: it may fault, and a trip may not reach it
        'memref.load' stays in its loop: its memory may be touched by the 'func.call' at 14:3
        'arith.remui' stays in its loop: it may fault, and a trip may not get past the 'func.call' at 14:3
    "#]]
    .assert_eq(&found.iter().map(|remark| format!("{remark}\n")).collect::<String>());
    assert_eq!((found[1].goal, found[1].reason, found[1].related.len()), (Goal::Hoist, Reason::MayAlias, 1));
    assert!(settled("licm", &text).report().remarks.is_empty());
}
