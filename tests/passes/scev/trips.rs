//! Trip counts, as the report gives them.

use oxlir::classes::{AnyInt, AnyType};
use oxlir::prelude::*;
use oxlir::{Bound, Carried, Induction};
use rstest::rstest;

use super::{entry, function, parse_in};

fn count(ops: &str) -> String {
    entry(&function(ops), "loop %i: trip count ")
}

#[rstest]
#[case::may_be_empty("scf.for %i = %c0 to %a step %c1 : i8 {}", "(0 smax %a)")]
#[case::unsigned("scf.for unsigned %i = %c0 to %a step %c1 : i8 {}", "%a")]
#[case::strided("scf.for %i = %c0 to %a step %c10 : i8 {}", "((9 + (0 smax %a)) /u 10)")]
#[case::empty("scf.for %i = %c10 to %c2 step %c1 : i8 {}", "0")]
#[case::past_the_sign(
    "%l = arith.constant -128 : i8\n%u = arith.constant 127 : i8\nscf.for %i = %l to %u step %c1 : i8 {}",
    "255"
)]
#[case::within_its_like("scf.for %o = %c0 to %a step %c2 : i8 { scf.for %i = %c0 to %a step %c1 : i8 {} }", "%a")]
#[case::triangle(
    "scf.for %o = %c0 to %a step %c1 : i8 { %l = arith.addi %o, %c1 : i8\nscf.for %i = %l to %a step %c1 : i8 {} }",
    "{(-1 + %a),+,-1}<%o>"
)]
#[case::tile(
    "scf.for %o = %c0 to %a step %c10 : i8 { %u = arith.addi %o, %c10 : i8\nscf.for %i = %o to %u step %c1 : i8 {} }",
    "10"
)]
#[case::guarded(
    "%g = arith.cmpi sgt, %b, %a : i8\nscf.if %g { scf.for %i = %a to %b step %c1 : i8 {} }",
    "((-1 * %a) + %b)"
)]
#[case::affine("affine.for %i = 0 to min affine_map<()[s0] -> (s0, 64)>()[%n] {}", "(0 smax (64 smin %n))")]
fn counters(#[case] ops: &str, #[case] expected: &str) {
    assert_eq!(count(ops), expected);
}

/// A loop that tests `%i`, from `start`, before it applies `update`.
fn test_first(start: &str, test: &str, update: &str) -> String {
    format!(
        "scf.while (%i = {start}) : (i8) -> i8 {{
           %go = arith.cmpi {test} : i8
           scf.condition(%go) %i : i8
         }} do {{
         ^bb0(%j: i8):
           %next = arith.{update} : i8
           scf.yield %next : i8
         }}"
    )
}

#[rstest]
#[case::up("%c0", "slt, %i, %a", "addi %j, %c1", "(0 smax %a)")]
#[case::swapped("%c0", "ugt, %a, %i", "addi %j, %c1", "%a")]
#[case::down("%a", "sgt, %i, %c0", "subi %j, %c1", "(%a + (-1 * (0 smin %a)))")]
#[case::down_unsigned("%a", "ugt, %i, %c0", "subi %j, %c1", "%a")]
#[case::inclusive_may_not_end("%c0", "sle, %i, %a", "addi %j, %c1", "unknown")]
#[case::inclusive_with_a_flag("%c1", "sle, %i, %a", "addi %j, %c1 overflow<nsw>", "(-1 + (1 smax (1 + %a)))")]
#[case::may_step_over("%c0", "slt, %i, %a", "addi %j, %c2", "unknown")]
#[case::steps_with_a_flag("%c0", "slt, %i, %a", "addi %j, %c2 overflow<nsw>", "((1 + (0 smax %a)) /u 2)")]
#[case::the_other_flag("%c0", "slt, %i, %a", "addi %j, %c2 overflow<nuw>", "unknown")]
#[case::unequal("%a", "ne, %i, %b", "addi %j, %c1", "((-1 * %a) + %b)")]
#[case::unequal_may_miss("%c0", "ne, %i, %a", "addi %j, %c2", "unknown")]
#[case::unequal_with_a_flag("%c0", "ne, %i, %a", "addi %j, %c2 overflow<nuw>", "(%a /u 2)")]
#[case::unequal_after_wrapping("%c0", "ne, %i, %c2", "addi %j, %c10", "77")]
#[case::unequal_for_ever("%c0", "ne, %i, %c1", "addi %j, %c2", "infinite")]
#[case::always_true("%a", "uge, %i, %c0", "subi %j, %c1", "infinite")]
#[case::equal("%a", "eq, %i, %c0", "addi %j, %c1", "(1 + (-1 * (1 umin %a)))")]
#[case::geometric("%c1", "slt, %i, %a", "muli %j, %c2", "unknown")]
fn tests(#[case] start: &str, #[case] test: &str, #[case] update: &str, #[case] expected: &str) {
    assert_eq!(count(&test_first(start, test, update)), expected);
}

#[rstest]
#[case::plain("%go = arith.cmpi slt, %next, %c10 : i8", "10")]
#[case::symbolic("%go = arith.cmpi slt, %next, %a : i8", "(1 smax %a)")]
#[case::quadratic("%x = arith.muli %next, %next : i8\n%go = arith.cmpi slt, %x, %c10 : i8", "4")]
#[case::either_ends_it(
    "%x = arith.cmpi ne, %i, %a : i8\n%y = arith.cmpi ult, %i, %b : i8\n%go = arith.andi %x, %y : i1",
    "(1 + (%a umin %b))"
)]
#[case::bounded("%x = arith.cmpi slt, %next, %c10 : i8\n%go = arith.andi %x, %flag : i1", "unknown, at most 10")]
#[case::for_ever("%go = arith.constant true", "infinite")]
fn the_body_of_a_loop_that_tests_last_runs_once_more(#[case] test: &str, #[case] expected: &str) {
    let ops = format!(
        "scf.while (%i = %c0) : (i8) -> i8 {{
           %next = arith.addi %i, %c1 : i8
           {test}
           scf.condition(%go) %next : i8
         }} do {{
         ^bb0(%j: i8):
           scf.yield %j : i8
         }}"
    );
    assert_eq!(count(&ops), expected);
}

/// Counts from 2 by 3.
#[op("toy.repeat", builder = false, traits(RecursiveMemoryEffects), implements(LoopLike = Repeats))]
struct Repeat {
    limit: Operand<AnyInt>,
    inits: Operands<AnyType>,
    results: Outputs<AnyType>,
    body: SingleBlock,
}

struct Repeats;

impl LoopLike for Repeats {
    fn inductions(&self, body: &Body, op: Op) -> SmallVec<[Induction; 1]> {
        let variable = body.arguments(body.blocks(body.regions(op)[0])[0])[0];
        let (lower, upper, step) = (Bound::Constant(2), Bound::Value(body.operands(op)[0]), Bound::Constant(3));
        smallvec![Induction { variable, lower, upper, step, unsigned: false }]
    }

    fn carried(&self, body: &Body, op: Op) -> SmallVec<[Carried; 4]> {
        scf::carried_by_results(body, op, body.regions(op)[0])
    }
}

#[test]
fn a_users_loop_is_counted() {
    static TOY: Dialect = Dialect { name: "toy", ops: &[Repeat::DEF], ..Dialect::EMPTY };
    let text = r#"func.func @f(%a: i32) {
      %limit = arith.constant 12 : i32
      %sum = "toy.repeat"(%limit, %a) ({
      ^bb0(%i: i32, %s: i32):
        %next = arith.addi %s, %i : i32
        "other.again"(%next) : (i32) -> ()
      }) : (i32, i32) -> i32
      return
    }"#;
    let module = parse_in(&oxlir::context_with(&[&TOY]), text);
    assert_eq!(entry(&module, "loop %i: trip count "), "4");
    assert_eq!(entry(&module, "%s = "), "{%a,+,2,+,3}<%i>");
    assert_eq!(entry(&module, "%sum = "), "(26 + %a)");
}

#[test]
fn a_loop_that_carries_nothing_goes_by_its_condition() {
    let module = function(
        r#"scf.while : () -> () {
             %more = "test.op"() : () -> i1
             scf.condition(%more)
           } do { scf.yield }"#,
    );
    assert_eq!(entry(&module, "loop %more: trip count "), "unknown");
}
