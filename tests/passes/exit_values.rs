use oxlir::testing::{Outcome, args, run};
use rstest::rstest;

fn close(ops: &str) -> Outcome {
    let text = format!(
        "func.func @f(%from: i32, %to: i32, %k: i32) -> i32 {{
          %c1 = arith.constant 1 : i32
          %c3 = arith.constant 3 : i32
          %cell = memref.alloca() : memref<i32>
          {ops}
          return %out : i32
        }}"
    );
    let outcome = run("loop-exit-values", text);
    run("loop-exit-values", outcome.module().clone()).unchanged();
    outcome
}

fn call(outcome: &Outcome) {
    for (from, to, k) in [(0, 10, 7), (4, 4, 1), (9, -9, 2), (-300, 200, i32::MAX), (i32::MAX - 9, i32::MAX - 3, -5)] {
        outcome.call("f", args![from, to, k]);
    }
}

#[rstest]
#[case::sum(
    "%out = scf.for %i = %from to %to step %c3 iter_args(%s = %k) -> i32 : i32 { %t = arith.addi %s, %i : i32\nscf.yield %t : i32 }"
)]
#[case::squares(
    "%out = scf.for %i = %from to %to step %c1 iter_args(%s = %k) -> i32 : i32 {
       %p = arith.muli %i, %i : i32
       %t = arith.addi %s, %p : i32
       scf.yield %t : i32
     }"
)]
#[case::nest(
    "%out = scf.for %i = %from to %to step %c1 iter_args(%s = %k) -> i32 : i32 {
       %row = scf.for %j = %from to %to step %c1 iter_args(%r = %s) -> i32 : i32 {
         %t = arith.addi %r, %k : i32
         scf.yield %t : i32
       }
       scf.yield %row : i32
     }"
)]
#[case::while_loop(
    "%out = scf.while (%i = %from) : (i32) -> i32 {
       %more = arith.cmpi slt, %i, %to : i32
       scf.condition(%more) %i : i32
     } do { ^bb0(%i: i32):
       %next = arith.addi %i, %c1 : i32
       scf.yield %next : i32
     }"
)]
fn the_loop_goes(#[case] ops: &str) {
    let outcome = close(ops);
    call(outcome.check_against("CHECK-NOT: scf."));
    assert_eq!(outcome.statistic("deleted"), 1);
}

#[rstest]
#[case::only_counts("%i", 1)]
#[case::is_needed_within("%s", 0)]
fn a_loop_with_effects_loses_only_idle_values(#[case] stored: &str, #[case] closed: u64) {
    let outcome = close(&format!(
        "%out = scf.for %i = %from to %to step %c1 iter_args(%s = %k) -> i32 : i32 {{
           memref.store {stored}, %cell[] : memref<i32>
           %t = arith.addi %s, %c3 : i32
           scf.yield %t : i32
         }}"
    ));
    call(&outcome);
    assert_eq!((outcome.statistic("closed"), outcome.text().contains("iter_args")), (closed, closed == 0));
}

#[rstest]
#[case::may_not_end(
    "%end = scf.while (%i = %from) : (i32) -> i32 {
       %more = arith.cmpi ne, %i, %to : i32
       scf.condition(%more) %i : i32
     } do { ^bb0(%i: i32):
       %next = arith.addi %i, %k : i32
       scf.yield %next : i32
     }
     %out = arith.addi %k, %k : i32"
)]
#[case::step_may_be_poison_with_no_trips(
    "%step = arith.shli %c1, %k : i32
     %out = scf.for %i = %from to %to step %c1 iter_args(%s = %k) -> i32 : i32 { %t = arith.addi %s, %step : i32\nscf.yield %t : i32 }"
)]
#[case::geometric(
    "%out = scf.for %i = %from to %to step %c1 iter_args(%s = %k) -> i32 : i32 { %t = arith.muli %s, %c3 : i32\nscf.yield %t : i32 }"
)]
fn the_loop_stays(#[case] ops: &str) {
    close(ops).unchanged();
}

#[test]
fn a_value_that_may_be_poison_does_not_stand_in_for_a_constant() {
    let text = "func.func @f(%from: i32, %to: i32, %by: i32) {
      %cell = memref.alloca() : memref<i32>
      %max = arith.constant 2147483647 : i32
      %one_or_poison = arith.muli %max, %max overflow<nsw> : i32
      %out = scf.for %i = %from to %to step %by iter_args(%s = %one_or_poison) -> i32 : i32 {
        %t = arith.addi %s, %by : i32
        scf.yield %t : i32
      }
      memref.store %out, %cell[] : memref<i32>
      return
    }";
    assert_eq!(run("loop-exit-values", text).call("f", args![0, 9, 2]).statistic("deleted"), 1);
}

#[test]
fn a_result_that_only_a_deleted_loop_used_goes() {
    let outcome = close(
        "%rises = arith.cmpi slt, %from, %to : i32
         memref.store %to, %cell[] : memref<i32>
         %bound = scf.if %rises -> i32 {
           memref.store %k, %cell[] : memref<i32>
           scf.yield %c3 : i32
         } else { scf.yield %c1 : i32 }
         scf.for %i = %c1 to %bound step %c1 : i32 {}
         %out = memref.load %cell[] : memref<i32>",
    );
    call(outcome.check_against("CHECK-NOT: = scf.if"));
    assert_eq!(outcome.statistic("deleted"), 1);
}
