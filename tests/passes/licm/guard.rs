//! Guarding loops that may not run.

use oxlir::testing::expect;
use rstest::rstest;

use super::loads::{call_all, function};
use super::{loop_depths, remarks, settled};

#[rstest]
#[case::counted("scf.for %i = %c0 to %n step %c1 { USE }", 1, 0)]
#[case::unsigned("scf.for unsigned %i = %m to %n step %c1 { USE }", 1, 0)]
#[case::affine("affine.for %i = 0 to %n { USE }", 1, 0)]
#[case::grid("scf.parallel (%i, %j) = (%c0, %c1) to (%n, %m) step (%c1, %c1) { USE }", 1, 0)]
#[case::once_for_a_square("scf.for %j = %c0 to %n step %c1 { scf.for %i = %c0 to %n step %c1 { USE } }", 1, 0)]
#[case::inner_of_a_rectangle("scf.for %j = %c0 to %m step %c1 { scf.for %i = %c0 to %n step %c1 { USE } }", 1, 1)]
#[case::runs_anyway("scf.for %i = %c0 to %c4 step %c1 { USE }", 0, 0)]
#[case::never_runs("scf.for %i = %c4 to %c0 step %c1 { USE }", 0, 1)]
#[case::nothing_would_leave("scf.for %i = %c0 to %n step %c1 { USE memref.store %i, %a[%i] : M }", 0, 1)]
#[case::not_reached("scf.for %i = %c0 to %n step %c1 { scf.if %c { USE } }", 0, 1)]
#[case::while_loop(
    "%r = scf.while (%i = %m) : (index) -> index { %t = arith.cmpi sgt, %n, %i : index scf.condition(%t) %i : index }
     do { ^body(%i: index): USE %j = arith.addi %i, %c1 : index scf.yield %j : index }
     memref.store %r, %b[%c0] : M",
    1,
    0
)]
#[case::while_loop_whose_test_writes(
    "%r = scf.while (%i = %m) : (index) -> index {
       memref.store %i, %b[%c0] : M %t = arith.cmpi slt, %i, %n : index scf.condition(%t) %i : index
     } do { ^body(%i: index): USE %j = arith.addi %i, %c1 : index scf.yield %j : index }",
    0,
    1
)]
fn a_loop_is_guarded_only_if_something_then_leaves(#[case] code: &str, #[case] guards: u64, #[case] depth: usize) {
    let outcome = settled("guard-loops", &function(code));
    call_all(&outcome);
    assert_eq!((outcome.statistic("guarded"), loop_depths(&outcome, ".load")), (guards, vec![depth]));
}

#[test]
fn a_loop_that_does_not_run_gives_its_first_values() {
    let text = "func.func @f(%n: i32, %d: i32, %zero: i32, %one: i32) -> i32 {
      %total = scf.for %i = %zero to %n step %one iter_args(%sum = %d) -> i32 : i32 {
        %q = arith.divsi %n, %d : i32
        %next = arith.addi %sum, %q : i32
        scf.yield %next : i32
      }
      return %total : i32
    }";
    assert_eq!(remarks("guard-loops", text), []);
    oxlir::testing::run("guard-loops", text).keep_names().expect(expect![[r#"
        module {
          func.func @f(%n: i32, %d: i32, %zero: i32, %one: i32) -> i32 {
            %0 = arith.cmpi slt, %zero, %n : i32
            %1 = scf.if %0 -> (i32) {
              %q = arith.divsi %n, %d : i32
              %total = scf.for %i = %zero to %n step %one iter_args(%sum = %d) -> (i32)  : i32 {
                %next = arith.addi %sum, %q : i32
                scf.yield %next : i32
              }
              scf.yield %total : i32
            } else {
              scf.yield %d : i32
            }
            return %1 : i32
          }
        }
    "#]]);
}
