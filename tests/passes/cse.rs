use oxlir::testing::{args, expect, run};
use rstest::rstest;

use crate::canonicalize::function;

/// How many ops are replaced and how many are dead, in a function of `%x`, `%y` and `%c`.
fn counts(body: &str) -> (u64, u64) {
    let outcome = run("cse", format!("func.func @f(%x: i32, %y: i32, %c: i1) {{ {body}\n return }}"));
    (outcome.statistic("replaced"), outcome.statistic("dead"))
}

#[rstest]
#[case::same("arith.subi %x, %y : i32", "arith.subi %x, %y : i32", 1)]
#[case::commuted("arith.addi %x, %y : i32", "arith.addi %y, %x : i32", 1)]
#[case::not_commutative("arith.subi %x, %y : i32", "arith.subi %y, %x : i32", 0)]
#[case::other_op("arith.addi %x, %y : i32", "arith.muli %x, %y : i32", 0)]
#[case::other_flags("arith.addi %x, %y overflow<nsw> : i32", "arith.addi %x, %y : i32", 0)]
#[case::other_attributes("arith.addi %x, %y {a} : i32", "arith.addi %x, %y : i32", 0)]
#[case::other_value("arith.constant 1 : i32", "arith.constant 2 : i32", 0)]
#[case::may_trap("arith.divsi %x, %y : i32", "arith.divsi %x, %y : i32", 1)]
#[case::reads(r#""test.op_with_memread"() : () -> i32"#, r#""test.op_with_memread"() : () -> i32"#, 1)]
#[case::unknown(r#""other.op"() : () -> i32"#, r#""other.op"() : () -> i32"#, 0)]
#[case::regions(r#""test.pureop"() ({}) : () -> i32"#, r#""test.pureop"() ({}) : () -> i32"#, 0)]
fn only_equal_ops_merge(#[case] first: &str, #[case] second: &str, #[case] replaced: u64) {
    let body = format!("%a = {first}\n %b = {second}\n \"test.op\"(%a, %b) : (i32, i32) -> ()");
    assert_eq!(counts(&body), (replaced, 0));
}

#[rstest]
#[case::result_types(
    r#"%a = arith.extsi %c : i1 to i8 %b = arith.extsi %c : i1 to i9 "test.op"(%a, %b) : (i8, i9) -> ()"#,
    0
)]
#[case::into_a_branch("@ scf.if %c { @ }", 1)]
#[case::out_of_a_branch("scf.if %c { @ } @", 0)]
#[case::between_branches("scf.if %c { @ } else { @ }", 0)]
#[case::into_an_unknown_op(r#"@ "other.op"() ({ scf.if %c { @ } }) : () -> ()"#, 0)]
#[case::within_an_unknown_op(r#""other.op"() ({ scf.if %c { @ @ } }) : () -> ()"#, 1)]
#[case::past_an_unknown_op(r#"@ "other.op"() ({ scf.if %c { @ } }) : () -> () @"#, 1)]
#[case::into_an_isolated_op("@ func.func @g() { @ return }", 0)]
#[case::graph_region("builtin.module { @ @ }", 0)]
#[case::dominating_block(r#"@ "test.termop"()[^a] : () -> () ^a: @"#, 1)]
#[case::sibling_blocks(
    r#""test.termop"()[^a, ^b] : () -> () ^a: @ "test.termop"()[^c] : () -> () ^b: @ "test.termop"()[^c] : () -> () ^c: @"#,
    0
)]
fn reuse_follows_dominance(#[case] shape: &str, #[case] replaced: u64) {
    // Each lone `@` stands for the same constant, with a use.
    let constant = |n| format!("%v{n} = arith.constant 1 : i32 \"test.op\"(%v{n}) : (i32) -> ()");
    let words = shape.split(' ').enumerate().map(|(n, word)| if word == "@" { constant(n) } else { word.into() });
    let body = words.collect::<Vec<_>>().join(" ");
    let body =
        if shape.contains("func.func") { body.replace("func.func", "builtin.module { func.func") + "}" } else { body };
    assert_eq!(counts(&body), (replaced, 0));
}

#[rstest]
#[case::pure("%a = arith.addi %x, %y : i32", 1)]
#[case::read(r#"%a = "test.op_with_memread"() : () -> i32"#, 1)]
#[case::write(r#"%a = "test.op_with_memwrite"() : () -> i32"#, 0)]
#[case::emptied_branch("scf.if %c { %a = arith.addi %x, %y : i32 }", 2)]
#[case::branch_with_effects(r#"scf.if %c { scf.if %c { "test.op"() : () -> () } }"#, 0)]
fn unused_ops_without_effects_go(#[case] body: &str, #[case] dead: u64) {
    assert_eq!(counts(body), (0, dead));
}

#[test]
fn one_walk_merges_whole_expressions() {
    let text = "func.func @f(%x: i32) -> i32 {
      %a = arith.addi %x, %x : i32
      %b = arith.addi %x, %x : i32
      %aa = arith.muli %a, %x : i32
      %bb = arith.muli %x, %b : i32
      %r = arith.subi %aa, %bb : i32
      return %r : i32
    }";
    run("cse", text).keep_names().returns("f", args![3], [0]).expect(expect![[r#"
        module {
          func.func @f(%x: i32) -> i32 {
            %a = arith.addi %x, %x : i32
            %aa = arith.muli %a, %x : i32
            %r = arith.subi %aa, %aa : i32
            return %r : i32
          }
        }
    "#]]);
}

const LOAD: &str = "memref.load %m[%i] : memref<?xi8>";
const STORE: &str = "memref.store %x, %m[%n] : memref<?xi8>";

/// In `between`, `@` stands for the second op, and `!` for a store that may alias.
#[rstest]
#[case::straight(LOAD, "@", 1)]
#[case::after_a_store(LOAD, "!; @", 0)]
#[case::after_a_store_elsewhere(LOAD, "%e = memref.alloc() : memref<i8>; memref.store %x, %e[] : memref<i8>; @", 1)]
#[case::after_a_store_beside(
    LOAD,
    "%j = arith.addi %i, %1_index : index; memref.store %x, %m[%j] : memref<?xi8>; @",
    1
)]
#[case::after_a_release(LOAD, "memref.dealloc %m : memref<?xi8>; @", 0)]
#[case::after_an_unknown_op(LOAD, "use %x : i8; @", 0)]
#[case::after_an_allocation(LOAD, "%e = memref.alloc() : memref<i8>; @; use %e : memref<i8>", 1)]
#[case::after_a_branch_that_stores(LOAD, "scf.if %c { ! }; @", 0)]
#[case::in_the_other_branch(LOAD, "scf.if %c { ! } else { @; }", 1)]
#[case::in_a_loop_that_stores_later(LOAD, "scf.for %j = %i to %n step %i { @; ! }", 0)]
#[case::in_the_next_block(LOAD, "cf.br ^a; ^a: @", 1)]
#[case::at_a_join(LOAD, "cf.cond_br %c, ^a, ^b; ^a: !; cf.br ^b; ^b: @", 0)]
#[case::regions(
    "scf.if %c -> i8 { %q = arith.divui %x, %y : i8; scf.yield %q : i8 } else { scf.yield %y : i8 }",
    "!; @",
    1
)]
#[case::regions_that_read(
    "scf.execute_region -> i8 { %q = memref.load %m[%i] : memref<?xi8>; scf.yield %q : i8 }",
    "!; @",
    0
)]
fn reads_merge_unless_memory_may_have_changed(#[case] op: &str, #[case] between: &str, #[case] replaced: u64) {
    let rest = between.replace('!', STORE).replace('@', &format!("%b = {op}; use %a, %b : i8, i8"));
    assert_eq!(run("cse", function(&format!("%a = {op}; {rest}"))).statistic("replaced"), replaced);
}
