use std::fmt::Write;

use oxlir::Module;
use oxlir::passes::print_recurrences::{Mode, render};
use oxlir::testing::{Program, expect};
use rstest::rstest;

use super::{FORMS, Form, in_loop, toy};

fn report_in(mode: Mode, text: &str) -> String {
    let module = Module::parse(&oxlir::context(), text).unwrap_or_else(|error| panic!("{error}"));
    render(&module, mode)
}

fn report(text: &str) -> String {
    report_in(Mode::default(), text)
}

/// What each carried value is, without its name and details.
fn classes(report: &str) -> Vec<&str> {
    let entries = report.lines().filter_map(|line| line.strip_prefix('@')?.split_once(": "));
    entries.map(|(_, entry)| entry.split(" (").next().unwrap()).collect()
}

/// Asserts what `%acc` is in each form of loop. `T` in `ops` stands for `ty`.
#[track_caller]
fn assert_class(ty: &str, ops: &str, expected: &str) {
    for form in FORMS {
        let report = report(&in_loop(form, ty, &ops.replace('T', ty)));
        assert_eq!(classes(&report)[0], expected, "{form:?}:\n{report}");
    }
}

#[rstest]
#[case("%next = arith.addi %x, %acc : T", "reduction add")]
#[case("%s = arith.subi %acc, %x : T  %next = arith.addi %s, %k : T", "reduction add")]
#[case("%next = arith.muli %acc, %k : T", "reduction mul")]
#[case("%next = arith.ori %acc, %x : T", "reduction or")]
#[case("%next = arith.andi %acc, %x : T", "reduction and")]
#[case("%next = arith.xori %acc, %x : T", "reduction xor")]
#[case("%next = arith.minsi %acc, %x : T", "reduction smin")]
#[case("%next = arith.maxsi %acc, %x : T", "reduction smax")]
#[case("%next = arith.minui %acc, %x : T", "reduction umin")]
#[case("%next = arith.maxui %acc, %x : T", "reduction umax")]
#[case("%c = arith.cmpi slt, %acc, %x : T  %next = arith.select %c, %acc, %x : T", "reduction smin")]
#[case("%c = arith.cmpi sle, %acc, %x : T  %next = arith.select %c, %x, %acc : T", "reduction smax")]
#[case("%c = arith.cmpi ugt, %x, %acc : T  %next = arith.select %c, %acc, %x : T", "reduction umin")]
#[case(
    "%c = arith.cmpi uge, %x, %acc : T  %next = scf.if %c -> T { scf.yield %x : T } else { scf.yield %acc : T }",
    "reduction umax"
)]
#[case("%s = arith.addi %acc, %k : T  %next = arith.select %odd, %s, %acc : T", "reduction add")]
#[case(
    "%next = scf.if %odd -> T { %s = arith.addi %acc, %x : T  scf.yield %s : T }
     else { %d = arith.subi %acc, %k : T  scf.yield %d : T }",
    "reduction add"
)]
#[case(
    "%next = scf.for %z = %c0 to %i step %c1 iter_args(%inner = %acc) -> T {
       %s = arith.xori %inner, %x : T  scf.yield %s : T }",
    "reduction xor"
)]
#[case("%c = arith.cmpi sgt, %x, %k : T  %next = arith.select %c, %acc, %k : T", "reduction select-icmp")]
#[case("%next = arith.subi %acc, %k : T", "induction int")]
#[case("%next = arith.muli %x, %x : T", "fixed-order 1")]
fn integer_recurrences(#[case] ops: &str, #[case] expected: &str) {
    assert_class("i32", ops, expected);
}

#[rstest]
#[case("%next = arith.addf %acc, %x : T", "reduction fadd ordered")]
#[case("%next = arith.subf %acc, %x fastmath<reassoc> : T", "reduction fadd")]
#[case("%s = arith.addf %acc, %x fastmath<fast> : T  %next = arith.addf %s, %x : T", "reduction fadd ordered")]
#[case("%next = arith.mulf %acc, %x fastmath<fast> : T", "reduction fmul")]
#[case("%next = arith.divf %acc, %x fastmath<reassoc> : T", "reduction fmul ordered")]
#[case("%next = arith.minimumf %acc, %x : T", "reduction fmin")]
#[case("%next = arith.maxnumf %x, %acc : T", "reduction fmax")]
#[case("%c = arith.cmpf ogt, %x, %acc fastmath<nnan,nsz> : T  %next = arith.select %c, %x, %acc : T", "reduction fmax")]
#[case("%c = arith.cmpf ult, %acc, %x fastmath<fast> : T  %next = arith.select %c, %acc, %x : T", "reduction fmin")]
#[case("%next = math.fma %x, %k, %acc : T", "reduction fmuladd ordered")]
#[case(
    "%next = llvm.intr.fmuladd(%x, %k, %acc) {fastmathFlags = #llvm.fastmath<reassoc>} : (T, T, T) -> T",
    "reduction fmuladd"
)]
#[case("%c = arith.cmpf olt, %x, %k : T  %next = arith.select %c, %k, %acc : T", "reduction select-fcmp")]
#[case("%next = arith.addf %k, %acc : T", "induction fp")]
fn float_recurrences(#[case] ops: &str, #[case] expected: &str) {
    assert_class("f32", ops, expected);
}

#[rstest]
#[case::reversed("i32", "%next = arith.subi %x, %acc : T")]
#[case::doubled("i32", "%s = arith.addi %acc, %x : T  %next = arith.addi %s, %acc : T")]
#[case::mixed("i32", "%s = arith.addi %acc, %x : T  %next = arith.xori %s, %k : T")]
#[case::scan("i32", "%next = arith.addi %acc, %x : T  memref.store %next, %out[%i] : memref<?xT>")]
#[case::old_value_stored("i32", "%next = arith.addi %acc, %x : T  memref.store %acc, %out[%c0] : memref<?xT>")]
#[case::read_back(
    "i32",
    "%y = memref.load %out[%c0] : memref<?xT>  %next = arith.addi %acc, %y : T
     memref.store %next, %out[%c0] : memref<?xT>"
)]
#[case::sometimes_stored(
    "i32",
    "%next = arith.addi %acc, %x : T  scf.if %odd { memref.store %next, %out[%c0] : memref<?xT> }"
)]
#[case::saturating(
    "i32",
    "%c = arith.cmpi slt, %acc, %k : T  %s = arith.addi %acc, %x : T  %next = arith.select %c, %s, %acc : T"
)]
#[case::last_match("i32", "%next = arith.select %odd, %x, %acc : T")]
#[case::reset("i32", "%s = arith.addi %acc, %x : T  %next = arith.select %odd, %s, %k : T")]
#[case::two_invariants("i32", "%s = arith.select %odd, %k, %acc : T  %next = arith.select %odd, %s, %start : T")]
#[case::selects_another("i32", "%c = arith.cmpi slt, %x, %acc : T  %next = arith.select %c, %k, %acc : T")]
#[case::carry_is_read(
    "i32",
    "%m = arith.constant 255 : T  %s = arith.andi %acc, %m : T  %next = arith.addi %s, %x : T"
)]
#[case::invariant("i32", "%next = arith.addi %k, %k : T")]
#[case::nan_matters("f32", "%c = arith.cmpf ogt, %x, %acc : T  %next = arith.select %c, %x, %acc : T")]
#[case::two_minima("f32", "%s = arith.minimumf %acc, %x : T  %next = arith.minnumf %s, %k : T")]
#[case::horner("f32", "%next = math.fma %acc, %k, %x fastmath<fast> : T")]
fn look_alikes_are_nothing(#[case] ty: &str, #[case] ops: &str) {
    assert_class(ty, ops, "none");
}

/// A function whose loop carries `%a`, `%b` and `%c`, and computes `%x` after `early` and before `late`.
fn three_carried(early: &str, late: &str, next: &str) -> String {
    format!(
        "func.func @f(%n: i32, %m: memref<i32>) {{
           scf.for %i = %n to %n step %n iter_args(%a = %n, %b = %n, %c = %n) -> (i32, i32, i32) : i32 {{
             {early}
             %x = memref.load %m[] : memref<i32>
             {late}
             scf.yield {next} : i32, i32, i32
           }}
           return
         }}"
    )
}

#[rstest]
#[case::arg_max(
    "%g = arith.cmpi sgt, %x, %a : i32  %p = arith.select %g, %x, %a : i32  %q = arith.select %g, %i, %b : i32",
    "%p, %q, %c",
    ["none"; 3]
)]
#[case::sum_of_sums(
    "%p = arith.addi %a, %x : i32  %q = arith.addi %b, %p : i32",
    "%p, %q, %p",
    ["none", "reduction add", "fixed-order 1"]
)]
#[case::fibonacci("%p = arith.addi %a, %b : i32", "%b, %p, %a", ["none", "none", "fixed-order 1"])]
#[case::swapped("%p = arith.muli %b, %x : i32  %q = arith.muli %a, %x : i32", "%p, %q, %c", ["none"; 3])]
#[case::delay_line("", "%b, %c, %x", ["fixed-order 3", "fixed-order 2", "fixed-order 1"])]
#[case::lagging_induction(
    "%p = arith.addi %a, %n : i32  %q = arith.muli %c, %b : i32",
    "%p, %a, %q",
    ["induction int", "fixed-order 1", "reduction mul"]
)]
fn carried_values_that_depend_on_one_another(#[case] ops: &str, #[case] next: &str, #[case] expected: [&str; 3]) {
    assert_eq!(classes(&report(&three_carried("", ops, next))), expected);
}

#[test]
fn readers_of_a_delay_sink_unless_they_have_effects() {
    let early = "%p = arith.muli %a, %n : i32  %q = arith.addi %p, %b : i32  memref.store %c, %m[] : memref<i32>";
    expect![[r#"
        @f %arg3: fixed-order 1 (start %arg0, previous %3, sink %1 %2)
        @f %arg4: fixed-order 2 (start %arg0, previous %3, sink %2)
        @f %arg5: none
    "#]]
    .assert_eq(&report(&three_carried(early, "%late = arith.addi %q, %x : i32", "%x, %a, %x")));
}

#[test]
fn details_of_reductions() {
    let cases = [
        ("f32", "%s = arith.addf %acc, %x fastmath<fast> : T  %next = arith.addf %s, %k fastmath<nsz,nnan> : T"),
        ("f32", "%next = arith.minnumf %acc, %x : T"),
        ("i128", "%s = arith.minsi %acc, %x : T  %next = arith.select %odd, %acc, %s : T"),
        ("i32", "%next = arith.select %odd, %k, %acc : T"),
        ("i32", "%next = arith.muli %acc, %x : T  memref.store %next, %out[%c1] : memref<?xT>"),
        ("i32", "%m = arith.constant 255 : T  %s = arith.addi %acc, %x : T  %next = arith.andi %s, %m : T"),
        ("i32", "%s = arith.addi %acc, %x : T  %t = arith.trunci %s : T to i16  %next = arith.extsi %t : i16 to T"),
        (
            "i8",
            "%w = arith.extsi %acc : T to i32  %y = arith.extsi %x : T to i32  %s = arith.addi %w, %y : i32
             %next = arith.trunci %s : i32 to T",
        ),
        ("vector<4xi8>", "%next = arith.minui %acc, %x : T"),
    ];
    let all = cases.map(|(ty, ops)| report(&in_loop(Form::For, ty, &ops.replace('T', ty))));
    expect![[r#"
        @f %arg6: reduction fadd ordered (start %arg1, exit %4, identity -0.0, combine addf, chain %3 %4, fastmath<nnan,nsz>,
            exact %4)
        @f %arg6: reduction fmin (start %arg1, exit %3, identity NaN, combine minnumf, chain %3, fastmath<none>)
        @f %arg6: reduction smin (start %arg1, exit %4, identity 170141183460469231731687303715884105727, combine minsi,
            chain %3 %4, conditional)
        @f %arg6: reduction select-icmp (start %arg1, exit %3, identity %arg1, combine select, chain %3, selects %arg2)
        @f %arg6: reduction mul (start %arg1, exit %3, identity 1, combine muli, chain %3, stored to %arg4)
        @f %arg6: reduction add (start %arg1, exit %4, identity 0, combine addi, chain %3 %4, type unsigned i8, casts %4)
        @f %arg6: reduction add (start %arg1, exit %5, identity 0, combine addi, chain %3 %4 %5, type signed i16, casts %4 %5)
        @f %arg6: reduction add (start %arg1, exit %6, identity 0, combine addi, chain %3 %5 %6, type signed i8, casts %3 %6 %4)
        @f %arg6: reduction umin (start %arg1, exit %3, identity -1, combine minui, chain %3)
    "#]].assert_eq(&all.concat());
}

#[test]
fn a_reduction_is_as_narrow_as_its_readers_or_its_inputs() {
    let text = "func.func @f(%n: i32, %m: memref<i8>) -> (i8, i32, i32) {
      %zero = arith.constant 0 : i32
      %mask = arith.constant 255 : i32
      %r:3 = scf.for %i = %n to %n step %n iter_args(%a = %n, %b = %zero, %c = %zero) -> (i32, i32, i32) : i32 {
        %byte = memref.load %m[] : memref<i8>
        %x = arith.extsi %byte : i8 to i32
        %low = arith.andi %a, %mask : i32
        %p = arith.addi %low, %x : i32
        %q = arith.maxsi %b, %x : i32
        %s = arith.addi %c, %x : i32
        scf.yield %p, %q, %s : i32, i32, i32
      }
      %t = arith.trunci %r#0 : i32 to i8
      return %t, %r#1, %r#2 : i8, i32, i32
    }";
    expect![[r#"
        @f %arg3: reduction add (start %arg0, exit %5, identity 0, combine addi, chain %4 %5, type unsigned i8, casts %4 %3)
        @f %arg4: reduction smax (start %c0_i32, exit %6, identity -2147483648, combine maxsi, chain %6, type signed i8,
            casts %3)
        @f %arg5: reduction add (start %c0_i32, exit %7, identity 0, combine addi, chain %7)
    "#]].assert_eq(&report(text));
}

#[test]
fn details_of_inductions() {
    let text = "func.func @f(%n: i64, %base: !llvm.ptr, %y: f32) {
      %three = arith.constant 3 : i64
      %half = arith.constant 0.5 : f32
      scf.for %i = %n to %n step %n iter_args(%a = %three, %p = %base, %q = %base, %f = %y, %g = %y)
          -> (i64, !llvm.ptr, !llvm.ptr, f32, f32) : i64 {
        %step = arith.muli %n, %three : i64
        %a1 = arith.subi %a, %step : i64
        %p1 = llvm.getelementptr %p[2] : (!llvm.ptr) -> !llvm.ptr, f64
        %q1 = llvm.getelementptr %q[%n] : (!llvm.ptr, i64) -> !llvm.ptr, i32
        %f1 = arith.subf %f, %half : f32
        %g1 = arith.addf %g, %y fastmath<reassoc> : f32
        scf.yield %a1, %p1, %q1, %f1, %g1 : i64, !llvm.ptr, !llvm.ptr, f32, f32
      }
      return
    }";
    expect![[r#"
        @f %arg4: induction int (start %c3_i64, step (-3 * %arg0), update %2)
        @f %arg5: induction ptr (start %arg1, step 16, update %3, element f64)
        @f %arg6: induction ptr (start %arg1, step (4 * %arg0), update %4, element i32)
        @f %arg7: induction fp (start %arg2, step -0.5, update %5, exact %5)
        @f %arg8: induction fp (start %arg2, step %arg2, update %6)
    "#]]
    .assert_eq(&report(text));
}

#[test]
fn the_predicated_mode_sees_through_casts() {
    let cases = [
        "%t = arith.trunci %acc : i64 to i32  %w = arith.extsi %t : i32 to i64  %next = arith.addi %w, %k : i64",
        "%one = arith.constant 1 : i8  %t = arith.trunci %acc : i64 to i8  %s = arith.subi %t, %one : i8
         %next = arith.extui %s : i8 to i64",
        "%m = arith.constant 15 : i64  %s = arith.addi %acc, %k : i64  %next = arith.andi %s, %m : i64",
        // This step can never fit.
        "%m = arith.constant 15 : i64  %s = arith.andi %acc, %m : i64  %next = arith.addi %s, %m : i64",
    ];
    let texts = cases.map(|ops| in_loop(Form::For, "i64", ops));
    assert!(texts.iter().all(|text| !report(text).contains("induction")));
    expect![[r#"
        @f %arg6: induction int (start %arg1, step %arg2, update %5, casts %3 %4, if %arg1 fits signed i32,
            if %arg2 fits signed i32, if it stays in signed i32)
        @f %arg6: induction int (start %arg1, step -1, update %4, casts %3 %5, if %arg1 fits unsigned i8,
            if it stays in unsigned i8)
        @f %arg6: induction int (start %arg1, step %arg2, update %3, casts %4, if %arg1 fits unsigned i4,
            if %arg2 fits signed i4, if it stays in unsigned i4)
        @f %arg6: none
    "#]]
    .assert_eq(&texts.map(|text| report_in(Mode { predicated: true }, &text)).concat());
}

#[test]
fn values_have_the_printers_numbers_and_any_loop_is_described() {
    let printed = toy::module().to_string();
    let module = Module::parse(toy::module().cx(), printed.as_str()).unwrap();
    expect![[r#"
        @f %arg2: reduction mul (start %c1_i32, exit %1, identity 1, combine muli, chain %1)
        @f %arg3: induction int (start %c1_i32, step %arg0, update %2)
        @f %arg4: fixed-order 1 (start %c1_i32, previous %arg1)
    "#]]
    .assert_eq(&render(&module, Mode::default()));
}

#[test]
fn long_chains_and_deep_nests_need_no_stack() {
    let mut ops = String::from("%s0 = arith.xori %acc, %x : i32\n");
    (0..20_000).for_each(|n| writeln!(ops, "%s{} = arith.xori %s{n}, %x : i32", n + 1).unwrap());
    assert_eq!(classes(&report(&in_loop(Form::For, "i32", &ops.replace("%s20000", "%next")))), ["reduction xor"]);

    let depth = 1500;
    let open = |n| format!("%r{n} = scf.for %i{n} = %c0 to %n step %c1 iter_args(%a{n} = %a{}) -> i32 {{\n", n - 1);
    let close = |n| format!("scf.yield %r{} : i32 }}\n", n + 1);
    let (opening, closing): (String, String) = ((1..depth).map(open).collect(), (1..depth).rev().map(close).collect());
    let nest = format!("{opening} %r{depth} = arith.xori %a{}, %x : i32\n{closing}", depth - 1);
    let text = in_loop(Form::For, "i32", &nest.replace("= %a0)", "= %acc)").replace("%r1 =", "%next ="));
    assert_eq!(classes(&report(&text)), vec!["reduction xor"; depth]);
}

#[test]
fn generated_programs_have_every_kind() {
    let reports: String = (0..300).map(|seed| report(Program::generate(seed).text())).collect();
    let kinds = "add mul or and xor smin smax umin umax fadd fmul fmin fmax fmuladd select-icmp select-fcmp";
    let kinds = kinds.split(' ').map(|kind| format!("reduction {kind} ("));
    for part in kinds.chain(["fadd ordered", "conditional", "type signed", "fixed-order 3", "none"].map(String::from)) {
        assert!(reports.contains(&part), "no program has `{part}`");
    }
}
