//! Unchanged carried values, reassociation, and the roles of affine operands.

use oxlir::testing::{args, run};
use rstest::rstest;

use super::loads::{call_all, function};
use super::{loop_depths, settled};

#[rstest]
#[case::handed_on("%k", 0)]
#[case::reset("%n", 0)]
#[case::changes("%square", 1)]
fn an_unchanged_carried_value_is_invariant(#[case] next: &str, #[case] depth: usize) {
    let text = format!(
        "func.func @f(%n: i32, %one: i32) -> i32 {{
           %r:2 = scf.for %i = %one to %n step %one iter_args(%k = %n, %sum = %one) -> (i32, i32) : i32 {{
             %square = arith.muli %k, %k : i32
             %new = arith.addi %sum, %square : i32
             scf.yield {next}, %new : i32, i32
           }}
           return %r#1 : i32
         }}"
    );
    assert_eq!(loop_depths(settled("licm", &text).call("f", args![4, 1]), ".muli"), [depth]);
}

#[rstest]
#[case::handed_round("%k2, %next", 0)]
#[case::swapped("%next, %k2", 1)]
fn a_while_loop_hands_it_through_both_regions(#[case] next: &str, #[case] depth: usize) {
    let text = format!(
        "func.func @f(%n: i32, %one: i32) -> i32 {{
           %r:2 = scf.while (%k = %one, %i = %one) : (i32, i32) -> (i32, i32) {{
             %more = arith.cmpi slt, %i, %n : i32
             scf.condition(%more) %i, %k : i32, i32
           }} do {{
           ^body(%i2: i32, %k2: i32):
             %square = arith.muli %k2, %k2 : i32
             %next = arith.addi %i2, %square : i32
             scf.yield {next} : i32, i32
           }}
           return %r#0 : i32
         }}"
    );
    assert_eq!(loop_depths(settled("licm", &text).call("f", args![9, 1]), ".muli"), [depth]);
}

#[test]
fn what_leaves_the_first_region_is_invariant_in_the_second() {
    let text = "func.func @f(%n: i32, %one: i32) -> i32 {
      %r:2 = scf.while (%i = %one) : (i32) -> (i32, i32) {
        %more = arith.cmpi slt, %i, %n : i32
        %k = arith.addi %one, %one : i32
        scf.condition(%more) %i, %k : i32, i32
      } do {
      ^body(%i2: i32, %k2: i32):
        %square = arith.muli %k2, %k2 : i32
        %next = arith.addi %i2, %square : i32
        scf.yield %next : i32
      }
      return %r#0 : i32
    }";
    assert_eq!(loop_depths(settled("licm", text).returns("f", args![8, 1], [9]), ".muli"), [0]);
}

#[rstest]
#[case::sum("%0 = arith.addi %i, %a : i32 %r = arith.addi %0, %b : i32", 1)]
#[case::differences("%0 = arith.subi %a, %i : i32 %r = arith.subi %b, %0 : i32", 1)]
#[case::both_subtracted("%0 = arith.subi %i, %a : i32 %r = arith.subi %0, %b : i32", 1)]
#[case::product("%0 = arith.muli %a, %i : i32 %r = arith.muli %b, %0 : i32", 1)]
#[case::bits("%0 = arith.xori %a, %i : i32 %r = arith.xori %0, %b : i32", 1)]
#[case::balanced("%0 = arith.addi %i, %a : i32 %1 = arith.addi %i, %b : i32 %r = arith.addi %0, %1 : i32", 1)]
#[case::flags_are_dropped("%0 = arith.addi %i, %a overflow<nsw> : i32 %r = arith.addi %0, %b overflow<nsw> : i32", 1)]
#[case::flags_are_needed(
    "%0 = arith.addi %i, %a overflow<nsw> : i32 %r = arith.addi %0, %b overflow<nsw> : i32
     %1 = arith.muli %r, %i overflow<nsw> : i32 %2 = arith.index_cast %1 : i32 to index",
    0
)]
#[case::part_is_needed("%0 = arith.addi %i, %a : i32 %r = arith.addi %0, %b : i32 %1 = arith.muli %0, %i : i32", 0)]
#[case::mixed("%0 = arith.addi %i, %a : i32 %r = arith.muli %0, %b : i32", 0)]
#[case::one_invariant("%0 = arith.addi %i, %a : i32 %r = arith.addi %0, %i : i32", 0)]
fn invariant_terms_meet_outside_the_loop(#[case] code: &str, #[case] count: u64) {
    let text = format!(
        "func.func @f(%from: i32, %to: i32, %one: i32, %a: i32, %b: i32, %out: memref<1xi32>) {{
           scf.for %i = %from to %to step %one : i32 {{ {code} affine.store %r, %out[0] : memref<1xi32> }}
           return
         }}"
    );
    let outcome = settled("licm", &text);
    // The invariant terms overflow together, although the sums as written do not.
    outcome.call("f", args![-20, -17, 1, i32::MAX, 9, [0]]);
    let outside = ["addi", "subi", "muli", "xori"]
        .iter()
        .flat_map(|name| loop_depths(&outcome, name))
        .filter(|&depth| depth == 0);
    assert_eq!((outcome.statistic("reassociated"), outside.count() as u64), (count, count));
}

#[test]
fn each_term_joins_at_its_own_depth() {
    let text = r#"func.func @f(%a: index, %b: index) {
      affine.for %i = 0 to 9 { affine.for %j = 0 to 9 {
        %0 = arith.addi %j, %a : index  %1 = arith.addi %0, %i : index  %2 = arith.addi %1, %b : index
        "test.op"(%2) : (index) -> ()
      } }
      return
    }"#;
    assert_eq!(loop_depths(&settled("licm", text), ".addi"), [0, 1, 2]);
}

/// Each of these would make a symbol of the last `affine.apply` a dimension, which is invalid.
#[rstest]
#[case::by_hoisting(
    "%x = arith.index_cast %n : i32 to index
     %s = affine.apply affine_map<(d0)[s0] -> (d0 + s0)>(%i)[%x]
     %r = affine.apply affine_map<(d0)[s0] -> (d0 * s0)>(%i)[%s]"
)]
#[case::by_forwarding(
    "%e = affine.for %j = 0 to 9 iter_args(%s = %i) -> index {
       %r = affine.apply affine_map<(d0)[s0] -> (d0 * s0)>(%j)[%s]
       affine.yield %s : index
     }"
)]
#[case::by_promotion(
    "affine.store %i, %m[] : memref<index>
     %s = affine.load %m[] : memref<index>
     %r = affine.apply affine_map<(d0)[s0] -> (d0 * s0)>(%i)[%s]"
)]
fn affine_ops_stay_valid(#[case] code: &str) {
    let text = format!("func.func @f(%n: i32, %m: memref<index>) {{ affine.for %i = 0 to 9 {{ {code} }} return }}");
    run("licm,promote-cells", &text).unchanged();
}

#[rstest]
#[case::scope("memref.alloca_scope { WORK }")]
#[case::blocks("scf.execute_region { cf.cond_br %c, ^work, ^end ^work: WORK cf.br ^end ^end: scf.yield }")]
fn a_safe_op_leaves_any_plain_control_flow(#[case] around: &str) {
    let work = "%0 = arith.muli %n, %n : index %1 = arith.divui %0, %m : index memref.store %1, %a[%i] : M";
    let code = format!("scf.for %i = %c0 to %m step %c1 {{ {} }}", around.replace("WORK", work));
    let outcome = settled("licm", &function(&code));
    call_all(&outcome);
    assert_eq!([loop_depths(&outcome, ".muli"), loop_depths(&outcome, ".divui")], [[0], [1]]);
}
