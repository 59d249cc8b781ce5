//! The expressions of values, and the report.

use std::fmt::Write;

use oxlir::passes::analysis::scev::{self, Range, ScalarEvolution};
use oxlir::prelude::*;
use oxlir::testing::expect;
use oxlir::{Comparison, NoWrap};
use rstest::rstest;

use super::{entry, function, named, parse};

#[test]
fn the_report_names_values_as_the_printer_does() {
    let text = "func.func @f(%n: index) -> index {
      %c0 = arith.constant 0 : index
      %c3 = arith.constant 3 : index
      %c100 = arith.constant 100 : index
      %sum = scf.for %i = %c0 to %c100 step %c3 iter_args(%s = %n) -> index {
        %square = arith.muli %i, %i : index
        %next = arith.subi %s, %square : index
        scf.yield %next : index
      }
      return %sum : index
    }";
    expect![[r#"
        @f %c0 = 0
        @f %c3 = 3
        @f %c100 = 100
        @f loop %arg1: trip count 34
        @f %arg1 = {0,+,3}<%arg1>
        @f %arg2 = {%arg0,+,0,+,-9,+,-18}<%arg1>
        @f %0 = (-112761 + %arg0)
        @f %1 = {0,+,9,+,18}<%arg1>
        @f %2 = {%arg0,+,-9,+,-27,+,-18}<%arg1>
    "#]]
    .assert_eq(&scev::report(&Module::parse(&oxlir::context(), text).unwrap()));
}

#[rstest]
#[case::min("%r = arith.minsi %a, %b : i8", "(%a smin %b)")]
#[case::nested_max(
    "%x = arith.maxui %b, %c2 : i8\n%y = arith.maxui %a, %c10 : i8\n%r = arith.maxui %x, %y : i8",
    "(10 umax %a umax %b)"
)]
#[case::select("%c = arith.cmpi slt, %a, %b : i8\n%r = arith.select %c, %b, %a : i8", "(%a smax %b)")]
#[case::other_select("%c = arith.cmpi slt, %a, %b : i8\n%r = arith.select %c, %b, %c1 : i8", "%r")]
#[case::shift_right("%r = arith.shrui %a, %c2 : i8", "(%a /u 4)")]
#[case::signed_division("%r = arith.divsi %a, %c2 : i8", "%r")]
#[case::complement("%t = arith.constant -1 : i8\n%r = arith.xori %a, %t : i8", "(-1 + (-1 * %a))")]
#[case::wide_constant(
    "%x = arith.constant 0x10000000000000000 : i200\n%r = arith.muli %x, %x : i200",
    "340282366920938463463374607431768211456"
)]
#[case::affine_apply(
    "affine.for %i = 0 to %n { %r = affine.apply affine_map<(d0)[s0] -> (d0 * 4 + s0)>(%i)[%m] }",
    "{%m,+,4}<%i>"
)]
#[case::affine_division(
    "affine.for %i = 0 to %n { %r = affine.apply affine_map<(d0) -> (d0 ceildiv 4)>(%i) }",
    "({3,+,1}<%i> /u 4)"
)]
#[case::affine_min("%r = affine.min affine_map<()[s0] -> (32, s0 - 1)>()[%n]", "(32 smin (-1 + %n))")]
#[case::affine_bound(
    "affine.for %r = max affine_map<()[s0] -> (0, s0)>()[%m] to %n step 2 {}",
    "{(0 smax %m),+,2}<%r>"
)]
#[case::struct_field(
    "scf.for %i = %c0 to %a step %c1 : i8 {
       %r = llvm.getelementptr %p[%i, 1, 2] : (!llvm.ptr, i8) -> !llvm.ptr, !llvm.struct<(i8, array<3 x i32>)>
     }",
    "{(12 + %p),+,16}<%i>"
)]
#[case::carried_pointer(
    "scf.for %i = %c0 to %a step %c1 iter_args(%r = %p) -> !llvm.ptr : i8 {
       %next = llvm.getelementptr %r[-1] : (!llvm.ptr) -> !llvm.ptr, f64
       scf.yield %next : !llvm.ptr
     }",
    "{%p,+,-8}<%i>"
)]
fn closed_forms(#[case] ops: &str, #[case] expected: &str) {
    assert_eq!(entry(&function(ops), "%r = "), expected);
}

#[rstest]
#[case::fed_by_another("%u = arith.addi %r, %s : i8\n%v = arith.addi %s, %c2 : i8", "{%a,+,%b,+,2}<%i>")]
#[case::fed_by_its_next("%v = arith.addi %s, %i : i8\n%u = arith.addi %r, %v : i8", "{%a,+,%b,+,1,+,1}<%i>")]
#[case::trailing(
    "%v = arith.addi %s, %c1 : i8\n%t = arith.subi %v, %b : i8\n%u = arith.addi %t, %a : i8",
    "{%a,+,1}<%i>"
)]
#[case::fibonacci("%u = arith.addi %r, %s : i8\n%v = arith.addi %r, %c0 : i8", "%r")]
#[case::rotation("%u = arith.addi %r, %s : i8\n%v = arith.subi %s, %r : i8", "%r")]
#[case::geometric("%u = arith.shli %r, %c1 : i8\n%v = arith.addi %s, %c1 : i8", "%r")]
#[case::through_an_inner_loop(
    "%u = scf.for %j = %c0 to %i step %c1 iter_args(%t = %r) -> i8 : i8 {
       %more = arith.addi %t, %c2 : i8
       scf.yield %more : i8
     }
     %v = arith.addi %s, %c1 : i8",
    "{%a,+,0,+,2}<%i>"
)]
fn carried_values(#[case] update: &str, #[case] expected: &str) {
    let mut module = function(&format!(
        "scf.for %i = %c0 to %b step %c1 iter_args(%r = %a, %s = %b) -> (i8, i8) : i8 {{ {update}\nscf.yield %u, %v : i8, i8 }}"
    ));
    let body = &*module.function_mut("f").unwrap();
    for first in super::values(body) {
        let mut scev = ScalarEvolution::new(body);
        scev.of(body, first);
        let expr = scev.of(body, named(body, "r")).unwrap();
        assert_eq!(scev.display(body, expr).to_string(), expected, "after {:?}", body.value_name(first));
    }
}

#[test]
fn a_loop_starts_where_its_sibling_ends() {
    let count = |result: &str, init: &str, counter: &str| {
        format!(
            "%{result} = scf.for %{counter} = %c0 to %c10 step %c1 iter_args(%{result}_in = %{init}) -> i8 : i8 {{
               %next = arith.addi %{result}_in, %b : i8
               scf.yield %next : i8
             }}\n"
        )
    };
    let module = function(&(count("x", "a", "i") + &count("y", "x", "j")));
    assert_eq!(entry(&module, "%y_in = "), "{(%a + (10 * %b)),+,%b}<%j>");
    assert_eq!(entry(&module, "%y = "), "(%a + (20 * %b))");
}

#[rstest]
#[case::sound_step("%a", "(%b * (0 smax %b))", "%b")]
#[case::step_that_may_be_poison("%a", "%r", "%risky")]
fn a_result_rests_on_no_step_that_a_loop_without_trips_ignores(
    #[case] shift: &str,
    #[case] expected: &str,
    #[case] step: &str,
) {
    let module = function(&format!(
        "%risky = arith.shli %b, {shift} : i8
         %r = scf.for %i = %c0 to %b step %c1 iter_args(%s = %c0) -> i8 : i8 {{
           %next = arith.addi %s, {step} : i8
           scf.yield %next : i8
         }}"
    ));
    assert_eq!(entry(&module, "%r = "), expected);
}

#[test]
fn a_flag_belongs_to_its_value_alone() {
    let module = function(
        "scf.for %i = %c0 to %a step %c1 : i8 {
           scf.if %flag {
             %x = arith.muli %i, %b overflow<nsw> : i8
             %promised = arith.extsi %x : i8 to i32
             %other_way = arith.extui %x : i8 to i32
           }
           %y = arith.muli %i, %b : i8
           %plain = arith.extsi %y : i8 to i32
         }",
    );
    assert_eq!(entry(&module, "%promised = "), "{0,+,(sext i8 %b to i32)}<%i>");
    assert_eq!(entry(&module, "%other_way = "), "(zext i8 {0,+,%b}<%i> to i32)");
    assert_eq!(entry(&module, "%plain = "), "(sext i8 {0,+,%b}<%i> to i32)");
}

#[rstest]
#[case::by_its_flag("%a", "overflow<nsw>", "{0,+,10}<%i>", "(10 * (0 smax (sext i8 %a to i32)))")]
#[case::not_without("%a", "", "(sext i8 {0,+,10}<%i> to i32)", "(sext i8 (10 * (0 smax %a)) to i32)")]
#[case::by_the_trip_count("%c10", "", "{0,+,10}<%i>", "100")]
#[case::but_not_after_it("%c13", "", "{0,+,10}<%i>", "-126")]
fn a_carried_value_widens(#[case] bound: &str, #[case] flag: &str, #[case] within: &str, #[case] after: &str) {
    let module = function(&format!(
        "%c13 = arith.constant 13 : i8
         %last = scf.for %i = %c0 to {bound} step %c1 iter_args(%s = %c0) -> i8 : i8 {{
           %within = arith.extsi %s : i8 to i32
           %next = arith.addi %s, %c10 {flag} : i8
           scf.yield %next : i8
         }}
         %after = arith.extsi %last : i8 to i32"
    ));
    assert_eq!([entry(&module, "%within = "), entry(&module, "%after = ")], [within, after]);
}

#[rstest]
#[case::to_zero("%i = %c0", "%c1", "extsi", "{(-1 + (sext i8 %a to i32)),+,-1}<%i>")]
#[case::unsigned("unsigned %i = %c0", "%c1", "extui", "{(-1 + (zext i8 %a to i32)),+,-1}<%i>")]
#[case::below_zero("unsigned %i = %c0", "%c2", "extui", "(zext i8 {(-2 + %a),+,-1}<%i> to i32)")]
#[case::distance_may_wrap("%i = %b", "%c1", "extsi", "(sext i8 {(-1 + %a + (-1 * %b)),+,-1}<%i> to i32)")]
fn a_counter_read_backwards_widens(#[case] from: &str, #[case] less: &str, #[case] cast: &str, #[case] expected: &str) {
    let module = function(&format!(
        "scf.for {from} to %a step %c1 : i8 {{
           %left = arith.subi %a, %i : i8
           %last = arith.subi %left, {less} : i8
           %wide = arith.{cast} %last : i8 to i32
         }}"
    ));
    assert_eq!(entry(&module, "%wide = "), expected);
}

#[rstest]
#[case::counter("%r = arith.addi %i, %c0 : i8", [0, 9], [0, 9], [true, true])]
#[case::downward("%r = arith.subi %c2, %i : i8", [-7, 2], [0, 255], [true, false])]
#[case::past_the_sign("%k = arith.constant 20 : i8\n%r = arith.muli %i, %k : i8", [-128, 127], [0, 180], [false, true])]
#[case::square("%r = arith.muli %i, %i : i8", [0, 81], [0, 81], [true, true])]
#[case::masked("%x = arith.andi %a, %c10 : i8\n%r = arith.addi %x, %i : i8", [0, 19], [0, 19], [true, true])]
#[case::flagged("%r = arith.addi %a, %i overflow<nsw, nuw> : i8", [-128, 127], [0, 255], [false, false])]
fn ranges(#[case] ops: &str, #[case] signed: [i64; 2], #[case] unsigned: [i64; 2], #[case] no_wrap: [bool; 2]) {
    let mut module = function(&format!("scf.for %i = %c0 to %c10 step %c1 : i8 {{ {ops} }}"));
    let body = &*module.function_mut("f").unwrap();
    let mut scev = ScalarEvolution::new(body);
    let expr = scev.of(body, named(body, "r")).unwrap();
    let expected = [signed, unsigned].map(|[min, max]| Range { min: min.into(), max: max.into() });
    assert_eq!([scev.range(body, expr, true), scev.range(body, expr, false)], expected);
    assert_eq!(scev.no_wrap(body, expr), NoWrap { signed: no_wrap[0], unsigned: no_wrap[1] });
}

#[test]
fn a_condition_is_known_only_under_it() {
    let mut module = function(
        "%less = arith.cmpi slt, %a, %b : i8
         %more = arith.addi %a, %c1 : i8
         scf.if %less { %then = arith.xori %a, %b : i8 } else { %else = arith.xori %a, %b : i8 }",
    );
    let body = &*module.function_mut("f").unwrap();
    let mut scev = ScalarEvolution::new(body);
    let [a, b, more] = ["a", "b", "more"].map(|name| scev.of(body, named(body, name)).unwrap());
    let mut known = |comparison, lhs, rhs| {
        ["then", "else", "more"]
            .map(|at| scev.is_known(body, body.defining_op(named(body, at)).unwrap(), comparison, lhs, rhs))
    };
    assert_eq!(known(Comparison::Sle, more, b), [true, false, false]);
    assert_eq!(known(Comparison::Sle, b, a), [false, true, false]);
    assert_eq!(known(Comparison::Ult, a, b), [false; 3]);
}

#[test]
fn long_chains_and_repeated_squares_give_short_entries() {
    let mut ops = String::from("%x0 = arith.addi %a, %b : i8\n");
    for index in 0..40 {
        writeln!(ops, "%x{} = arith.muli %x{index}, %x{index} : i8", index + 1).unwrap();
    }
    for index in 40..1000 {
        writeln!(ops, "%x{} = arith.divui %x{index}, %b : i8", index + 1).unwrap();
    }
    assert!(scev::report(&function(&ops)).split("@f").all(|entry| entry.len() < 1024));
}

#[test]
fn a_chain_of_loops_needs_no_stack() {
    let mut text =
        String::from("func.func @f(%x0: index) { %c0 = arith.constant 0 : index\n%c1 = arith.constant 1 : index\n");
    for index in 0..3000 {
        let body = "%t = arith.addi %s, %c1 : index\nscf.yield %t : index";
        writeln!(
            text,
            "%x{} = scf.for %i = %c0 to %c1 step %c1 iter_args(%s = %x{index}) -> index {{ {body} }}",
            index + 1
        )
        .unwrap();
    }
    let mut module = parse(&(text + "return }"));
    let body = &*module.function_mut("f").unwrap();
    let mut scev = ScalarEvolution::new(body);
    let expr = scev.of(body, named(body, "x3000")).unwrap();
    assert_eq!(scev.display(body, expr).to_string(), "(3000 + %x0)");
}

#[test]
fn carried_values_that_all_depend_on_one_another_are_solved() {
    let list = |each: &dyn Fn(usize) -> String, separator| (0..40).map(each).collect::<Vec<_>>().join(separator);
    let types = list(&|_| "i8".into(), ", ");
    let module = function(&format!(
        "%t0 = arith.addi %a, %b : i8
         scf.for %i = %c0 to %b step %c1 iter_args({}) -> ({types}) : i8 {{
           {}
           %zero = arith.subi %t40, %t40 : i8
           {}
           scf.yield {} : {types}
         }}",
        list(&|k| format!("%s{k} = %a"), ", "),
        list(&|k| format!("%t{} = arith.addi %t{k}, %s{k} : i8", k + 1), "\n"),
        list(&|k| format!("%u{k} = arith.addi %s{k}, %zero : i8"), "\n"),
        list(&|k| format!("%u{k}"), ", "),
    ));
    assert_eq!([entry(&module, "%s0 = "), entry(&module, "%s39 = ")], ["%a", "%a"]);
}

#[test]
fn a_range_on_every_trip_says_nothing_of_a_loop_without_trips() {
    let module = function(
        "%last = scf.for unsigned %i = %a to %c10 step %c1 iter_args(%s = %a) -> i8 : i8 {
           %within = arith.extsi %s : i8 to i32
           %next = arith.addi %s, %c1 : i8
           scf.yield %next : i8
         }
         %after = arith.extsi %last : i8 to i32",
    );
    assert_eq!(entry(&module, "%within = "), "{(zext i8 %a to i32),+,1}<%i>");
    assert_eq!(entry(&module, "%after = "), "(10 umax (sext i8 %a to i32))");
}
