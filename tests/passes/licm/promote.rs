//! Promoting cells to carried values.

use oxlir::pass::Reason;
use oxlir::testing::{args, expect, run};
use rstest::rstest;

use super::loads::{call_all, function};
use super::{loop_depths, remarks, settled};

/// `ADD` stands for adding `%i` to a cell.
fn with_cell(code: &str) -> String {
    function(&code.replace(
        "ADD",
        "%old = memref.load %a[%c1] : M %new = arith.addi %old, %i : index memref.store %new, %a[%c1] : M",
    ))
}

#[rstest]
#[case::counted("scf.for %i = %c0 to %n step %c1 { ADD }", 0)]
#[case::affine(
    "affine.for %i = 0 to %n { %0 = affine.load %a[symbol(%m)] : M affine.store %i, %a[symbol(%m)] : M }",
    0
)]
#[case::whole_nest("scf.for %j = %c0 to %n step %c1 { scf.for %i = %c0 to %n step %c1 { ADD } }", 0)]
#[case::inner_may_not_run("scf.for %j = %c0 to %m step %c1 { scf.for %i = %c0 to %n step %c1 { ADD } }", 1)]
#[case::outer_reads_the_rest(
    "scf.for %j = %c0 to %c4 step %c1 { scf.for %i = %c0 to %c4 step %c1 { ADD } memref.copy %a, %b : M to M }",
    1
)]
#[case::again_in_a_branch("scf.for %i = %c0 to %n step %c1 { scf.if %c { ADD } ADD }", 0)]
#[case::again_in_a_switch(
    "scf.for %i = %c0 to %n step %c1 { scf.index_switch %i case 1 { ADD scf.yield } default {} ADD }",
    0
)]
#[case::again_in_a_loop("scf.for %i = %c0 to %n step %c1 { scf.for %j = %c0 to %m step %c1 { ADD } ADD }", 0)]
#[case::while_loop(
    "%r = scf.while (%i = %m) : (index) -> index { %t = arith.cmpi slt, %i, %n : index scf.condition(%t) %i : index }
     do { ^body(%i: index): ADD %j = arith.addi %i, %c1 : index scf.yield %j : index }",
    0
)]
#[case::both_regions(
    "%r = scf.while (%i = %m) : (index) -> index { ADD %t = arith.cmpi slt, %i, %n : index scf.condition(%t) %i : index }
     do { ^body(%i: index): ADD %j = arith.addi %i, %c1 : index scf.yield %j : index }",
    0
)]
fn a_cell_is_carried_by_the_outermost_loop_that_can(#[case] code: &str, #[case] depth: usize) {
    let text = with_cell(code);
    let outcome = settled("promote-cells", &text);
    call_all(&outcome);
    assert_eq!([loop_depths(&outcome, ".load"), loop_depths(&outcome, ".store")], [[depth], [depth]]);
    assert_eq!(remarks("promote-cells", &text), []);
}

#[rstest]
#[case::store_in_a_branch("scf.for %i = %c0 to %n step %c1 { scf.if %c { ADD } }", Reason::MayNotBeReached)]
#[case::read_by_another_name("scf.for %i = %c0 to %n step %c1 { ADD %0 = memref.load %x[%c1] : M }", Reason::MayAlias)]
#[case::read_at_any_subscript("scf.for %i = %c0 to %n step %c1 { ADD %0 = memref.load %a[%i] : M }", Reason::MayAlias)]
#[case::call("scf.for %i = %c0 to %n step %c1 { ADD func.call @other() : () -> () }", Reason::UnknownEffects)]
#[case::buffer_freed("scf.for %i = %c0 to %c1 step %c1 { ADD memref.dealloc %b : M }", Reason::MayAlias)]
#[case::parallel("scf.parallel (%i) = (%c0) to (%c1) step (%c1) { ADD }", Reason::CannotCarry)]
#[case::no_way_through(
    "scf.for %i = %c0 to %n step %c1 { scf.execute_region { %0 = memref.load %a[%c1] : M scf.yield } ADD }",
    Reason::MayNotBeReached
)]
fn a_cell_stays_in_memory(#[case] code: &str, #[case] reason: Reason) {
    let text = with_cell(code);
    run("promote-cells", &text).unchanged();
    assert_eq!(remarks("promote-cells", &text).iter().map(|remark| remark.reason).collect::<Vec<_>>(), [reason]);
}

/// `%own` is an allocation, and `MAYBE` a loop that adds to one of its cells under a condition.
#[rstest]
#[case::in_a_branch("MAYBE", 0)]
#[case::after_a_call("scf.for %i = %c0 to %n step %c1 { func.call @other() : () -> () ADD }", 0)]
#[case::whole_nest("scf.for %j = %c0 to %m step %c1 { MAYBE }", 0)]
#[case::escaped("%0 = memref.extract_aligned_pointer_as_index %own : M -> index MAYBE", 1)]
#[case::escapes_from_the_outer_loop(
    "scf.for %j = %c0 to %c1 step %c1 { MAYBE %0 = memref.extract_aligned_pointer_as_index %own : M -> index }",
    2
)]
#[case::shared_by_parallel_trips("scf.parallel (%j) = (%c0) to (%c1) step (%c1) { MAYBE }", 2)]
#[case::may_be_out_of_bounds(
    "scf.for %i = %c0 to %n step %c1 { scf.if %c { %0 = memref.load %own[%m] : M memref.store %i, %own[%m] : M } }",
    1
)]
fn a_private_cell_needs_no_store_that_is_sure_to_run(#[case] code: &str, #[case] depth: usize) {
    let code = code.replace("MAYBE", "scf.for %i = %c0 to %n step %c1 { scf.if %c { ADD } }");
    let code = format!("%own = memref.alloc() : M memref.copy %b, %own : M to M {code} memref.copy %own, %b : M to M");
    let outcome = settled("promote-cells", &with_cell(&code).replace("%a[", "%own["));
    call_all(&outcome);
    assert_eq!((loop_depths(&outcome, ".store"), outcome.statistic("guarded")), (vec![depth], 0));
}

/// `LOCKED` is a loop that adds to a cell after an atomic on other memory.
#[rstest]
fn no_access_of_a_shared_cell_leaves_a_lock(
    #[values(
        "memref.atomic_rmw assign %one, %lock[] : (i32, memref<i32>) -> i32",
        "memref.generic_atomic_rmw %lock[] : memref<i32> { ^bb0(%held: i32): memref.atomic_yield %one : i32 }"
    )]
    atomic: &str,
    #[values(
        ("%a", "LOCKED", 0),
        ("%own", "LOCKED", 1),
        ("%own", "scf.parallel (%j) = (%c0) to (%c4) step (%c1) { LOCKED }", 0)
    )]
    (cell, around, promoted): (&str, &str, u64),
) {
    let locked = format!("scf.for %i = %c0 to %c4 step %c1 {{ %was = {atomic} ADD }}");
    let start = "%one = arith.constant 1 : i32 %lock = memref.alloca() : memref<i32> %own = memref.alloca() : M";
    let text = with_cell(&format!("{start} {}", around.replace("LOCKED", &locked))).replace("%a[", &format!("{cell}["));
    assert_eq!(settled("promote-cells", &text).statistic("promoted"), promoted);
}

#[rstest]
#[case::plain("", "", 1)]
#[case::volatile("volatile", "", 0)]
#[case::atomic("", "atomic monotonic {alignment = 8 : i64}", 0)]
fn only_plain_accesses_of_a_pointer_are_promoted(#[case] volatile: &str, #[case] atomic: &str, #[case] promoted: u64) {
    let text = format!(
        "func.func @f(%n: i64, %one: i64) -> i64 {{
           %p = llvm.alloca %one x i64 : (i64) -> !llvm.ptr
           llvm.store %n, %p : i64, !llvm.ptr
           scf.for %i = %one to %n step %one : i64 {{
             %old = llvm.load {volatile} %p {atomic} : !llvm.ptr -> i64
             %new = arith.addi %old, %i : i64
             llvm.store %new, %p : i64, !llvm.ptr
           }}
           %last = llvm.load %p : !llvm.ptr -> i64
           return %last : i64
         }}"
    );
    assert_eq!(settled("promote-cells", &text).returns("f", args![4, 1], [10]).statistic("promoted"), promoted);
}

#[test]
fn a_loop_carries_only_so_many_cells() {
    let cell =
        |n| format!("%old{n} = affine.load %a[{n}] : memref<?xindex> affine.store %i, %a[{n}] : memref<?xindex>\n");
    let text = format!(
        "func.func @f(%a: memref<?xindex>) {{ affine.for %i = 0 to 2 {{ {} }} return }}",
        (0..500).map(cell).collect::<String>()
    );
    assert_eq!(settled("promote-cells", &text).statistic("promoted"), 32);
    assert_eq!(
        remarks("promote-cells", &text).iter().filter(|remark| remark.reason == Reason::OverBudget).count(),
        468
    );
}

#[test]
fn an_accumulator_is_loaded_and_stored_under_the_guard() {
    let text = "func.func @f(%sum: memref<f32>, %x: f32, %n: index) {
      affine.for %i = 0 to %n {
        %old = affine.load %sum[] : memref<f32>
        %new = arith.addf %old, %x : f32
        affine.store %new, %sum[] : memref<f32>
      }
      return
    }";
    run("promote-cells", text).expect(expect![[r#"
        module {
          func.func @f(%arg0: memref<f32>, %arg1: f32, %arg2: index) {
            %c0 = arith.constant 0 : index
            %0 = arith.cmpi slt, %c0, %arg2 : index
            scf.if %0 {
              %1 = affine.load %arg0[] : memref<f32>
              %2 = affine.for %arg3 = 0 to %arg2 iter_args(%arg4 = %1) -> (f32) {
                %3 = arith.addf %arg4, %arg1 : f32
                affine.yield %3 : f32
              }
              affine.store %2, %arg0[] : memref<f32>
            }
            return
          }
        }
    "#]]);
}
