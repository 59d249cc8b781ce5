use oxlir::testing::{Arg, Input, Outcome, args, execute, expect, run};
use rstest::rstest;

use super::{FORMS, Form, in_loop};

/// Unrolls by `factor`, and checks that a second run changes nothing.
pub fn unroll(factor: u32, input: impl Input) -> Outcome {
    let passes = format!("unroll-loops{{factor={factor}}}");
    let outcome = run(passes.as_str(), input);
    run(passes.as_str(), outcome.module().clone()).unchanged();
    outcome
}

#[test]
fn a_sum_gets_accumulators_and_a_remainder_loop() {
    let text = in_loop(Form::For, "i32", "%next = arith.addi %acc, %x overflow<nsw> : i32");
    run("dce,unroll-loops{factor=2}", text.as_str()).expect(expect![[r#"
        module {
          func.func @f(%arg0: index, %arg1: i32, %arg2: i32, %arg3: memref<?xi32>, %arg4: memref<?xi32>) -> i32 {
            %c0 = arith.constant 0 : index
            %c1 = arith.constant 1 : index
            %c0_i32 = arith.constant 0 : i32
            %c2 = arith.constant 2 : index
            %0 = arith.maxsi %c0, %arg0 : index
            %1 = arith.remui %0, %c2 : index
            %2 = arith.subi %0, %1 : index
            %3:2 = scf.for %arg5 = %c0 to %2 step %c2 iter_args(%arg6 = %arg1, %arg7 = %c0_i32) -> (i32, i32) {
              %6 = memref.load %arg3[%arg5] : memref<?xi32>
              %7 = arith.addi %arg6, %6 : i32
              %8 = arith.addi %arg5, %c1 : index
              %9 = memref.load %arg3[%8] : memref<?xi32>
              %10 = arith.addi %arg7, %9 : i32
              scf.yield %7, %10 : i32, i32
            } {oxlir.unrolled}
            %4 = arith.addi %3#0, %3#1 : i32
            %5 = scf.for %arg5 = %2 to %arg0 step %c1 iter_args(%arg6 = %4) -> (i32) {
              %6 = memref.load %arg3[%arg5] : memref<?xi32>
              %7 = arith.addi %arg6, %6 : i32
              scf.yield %7 : i32
            } {oxlir.unrolled}
            return %5 : i32
          }
        }
    "#]]);
}

#[test]
fn one_test_stands_for_a_group_in_a_while_loop() {
    let text = in_loop(Form::TestFirst, "f32", "%next = arith.addf %acc, %x : f32");
    run("dce,unroll-loops{factor=2}", text.as_str()).expect(expect![[r#"
        module {
          func.func @f(%arg0: index, %arg1: f32, %arg2: f32, %arg3: memref<?xf32>, %arg4: memref<?xf32>) -> f32 {
            %c0 = arith.constant 0 : index
            %c1 = arith.constant 1 : index
            %c1_0 = arith.constant 1 : index
            %0:2 = scf.while (%arg5 = %arg1, %arg6 = %c0) : (f32, index) -> (f32, index) {
              %2 = arith.cmpi slt, %arg6, %arg0 : index
              %3 = arith.subi %arg0, %arg6 : index
              %4 = arith.cmpi ugt, %3, %c1_0 : index
              %5 = arith.andi %4, %2 : i1
              scf.condition(%5) %arg5, %arg6 : f32, index
            } do {
            ^bb0(%arg5: f32, %arg6: index):
              %2 = memref.load %arg3[%arg6] : memref<?xf32>
              %3 = arith.addf %arg5, %2 : f32
              %4 = arith.addi %arg6, %c1 : index
              %5 = memref.load %arg3[%4] : memref<?xf32>
              %6 = arith.addf %3, %5 : f32
              %7 = arith.addi %4, %c1 : index
              scf.yield %6, %7 : f32, index
            } attributes {oxlir.unrolled}
            %1:2 = scf.while (%arg5 = %0#0, %arg6 = %0#1) : (f32, index) -> (index, f32) {
              %2 = arith.cmpi slt, %arg6, %arg0 : index
              scf.condition(%2) %arg6, %arg5 : index, f32
            } do {
            ^bb0(%arg5: index, %arg6: f32):
              %2 = memref.load %arg3[%arg5] : memref<?xf32>
              %3 = arith.addf %arg6, %2 : f32
              %4 = arith.addi %arg5, %c1 : index
              scf.yield %3, %4 : f32, index
            } attributes {oxlir.unrolled}
            return %1#1 : f32
          }
        }
    "#]]);
}

#[rstest]
// In order these sums stay in range, but every second input alone overflows.
#[case::no_wrap("%next = arith.addi %acc, %x overflow<nsw> : i8", 1)]
#[case::difference("%next = arith.subi %acc, %x overflow<nsw> : i8", 1)]
#[case::product("%y = arith.ori %x, %k : i8  %next = arith.muli %acc, %y : i8", 1)]
#[case::and("%next = arith.andi %acc, %x : i8", 1)]
#[case::xor("%next = arith.xori %x, %acc : i8", 1)]
#[case::least("%c = arith.cmpi ult, %x, %acc : i8  %next = arith.select %c, %x, %acc : i8", 1)]
#[case::conditional("%s = arith.addi %acc, %x : i8  %next = arith.select %odd, %s, %acc : i8", 1)]
#[case::any_of("%c = arith.cmpi ult, %k, %start : i8  %next = arith.select %c, %k, %acc : i8", 1)]
#[case::any_of_perhaps_poison("%c = arith.cmpi sgt, %x, %k : i8  %next = arith.select %c, %k, %acc : i8", 0)]
#[case::stored("%next = arith.addi %acc, %x : i8  memref.store %next, %out[%c0] : memref<?xi8>", 0)]
#[case::scan("%next = arith.addi %acc, %x : i8  memref.store %next, %out[%i] : memref<?xi8>", 0)]
#[case::reversed("%next = arith.subi %x, %acc : i8", 0)]
#[case::count("%next = arith.addi %acc, %k : i8", 0)]
#[case::wide_start("%s = arith.addi %acc, %x : i8  %m = arith.constant 7 : i8  %next = arith.andi %s, %m : i8", 0)]
fn integer_recurrences_keep_their_values(#[case] ops: &str, #[case] split: u64) {
    let inputs: Vec<i8> = (0..11).map(|i| if i % 2 == 0 { 90 + i } else { -90 - i }).collect();
    for (form, factor) in FORMS.into_iter().zip([4, 2, 3, 4]) {
        let outcome = unroll(factor, in_loop(form, "i8", ops).as_str());
        assert_eq!((outcome.statistic("loops"), outcome.statistic("reductions")), (1, split), "{form:?}");
        for n in 0..=11 {
            outcome.call("f", args![n, 9i8, 3i8, inputs.clone(), vec![0i8; 11]]);
        }
    }
}

#[rstest]
#[case::ordered("arith.addf %acc, %x", [1e17, 1.0, -1e17, 1.0], 0)]
#[case::negative_zero("arith.addf %acc, %x fastmath<reassoc>", [-0.0; 4], 1)]
#[case::fast("arith.subf %acc, %x fastmath<fast>", [1.0, 2.0, 4.0, 8.0], 1)]
#[case::fused("math.fma %x, %k, %acc fastmath<fast>", [1.0, 2.0, 4.0, 8.0], 1)]
#[case::nan_wins("arith.maximumf %acc, %x", [1.0, f64::NAN, 4.0, 0.0], 1)]
#[case::nan_loses("arith.minnumf %acc, %x", [-1.0, f64::NAN, -4.0, f64::NAN], 1)]
fn float_reductions_keep_their_bits(#[case] op: &str, #[case] inputs: [f64; 4], #[case] split: u64) {
    for form in FORMS {
        let outcome = unroll(2, in_loop(form, "f64", &format!("%next = {op} : f64")).as_str());
        assert_eq!(outcome.statistic("reductions"), split, "{form:?}");
        for n in 0..=8 {
            outcome.call("f", args![n, -0.0, 3.0, inputs.repeat(2), vec![0.0]]);
        }
    }
}

#[test]
fn only_the_promises_that_survive_reordering_stay() {
    let unrolled = |op: &str| unroll(2, in_loop(Form::For, "f32", &format!("%next = {op} : f32")).as_str());
    let sum = unrolled("arith.addf %acc, %x fastmath<fast>");
    sum.check_against(
        "CHECK-NOT: fastmath<fast>
         CHECK-COUNT-2: fastmath<reassoc,nsz,arcp,contract,afn>
         CHECK: fastmath<reassoc,arcp,contract,afn>
         CHECK: fastmath<reassoc,nsz,arcp,contract,afn>",
    );
    let least = unrolled("arith.minnumf %acc, %x fastmath<nnan>");
    assert_eq!(least.text().matches("fastmath<nnan>").count(), 3);
    least.call("f", args![0, f32::NAN, 0f32, vec![0f32], vec![0f32]]);
}

/// A hash of the values of a counter, in their order.
const HASH: &str = "%wide = arith.extui %i : i8 to i32
    %prime = arith.constant 16777619 : i32
    %scaled = arith.muli %h, %prime : i32
    %next = arith.xori %scaled, %wide : i32";
const EDGES: [i8; 9] = [-128, -127, -100, -1, 0, 7, 100, 126, 127];

/// Compares the calls of `f` that are defined before the pass, and gives their number.
fn compare_defined(outcome: &Outcome, calls: impl IntoIterator<Item = Vec<Arg>>) -> usize {
    let limits = oxlir::interpret::Limits { fuel: 4000, ..Default::default() };
    let defined = calls.into_iter().filter(|call| execute(outcome.original(), "f", call, limits).is_ok());
    defined.inspect(|call| _ = outcome.call("f", call)).count()
}

fn edge_calls(steps: &[i8]) -> Vec<Vec<Arg>> {
    let ranges = EDGES.into_iter().flat_map(|lower| EDGES.map(|upper| (lower, upper)));
    ranges.flat_map(|(lower, upper)| steps.iter().map(move |&step| args![lower, upper, step])).collect()
}

#[rstest]
fn any_bounds_of_a_narrow_counter(#[values("", "unsigned")] unsigned: &str, #[values(3, 4)] factor: u32) {
    let text = |step: &str| {
        format!(
            "func.func @f(%lower: i8, %upper: i8, %step: i8) -> i32 {{
               %one = arith.constant 1 : i32
               %c1 = arith.constant 1 : i8
               %c5 = arith.constant 5 : i8
               %c64 = arith.constant 64 : i8
               %r = scf.for {unsigned} %i = %lower to %upper step {step} iter_args(%h = %one) -> i32 : i8 {{
                 {HASH}
                 scf.yield %next : i32
               }}
               return %r : i32
             }}"
        )
    };
    assert!(compare_defined(&unroll(factor, text("%step").as_str()), edge_calls(&[2, 31, 32, 43, 64, -128])) > 250);
    for step in ["%c1", "%c5"] {
        assert!(compare_defined(&unroll(factor, text(step).as_str()), edge_calls(&[0])) > 60);
    }
    unroll(factor, text("%c64").as_str()).unchanged();
}

#[rstest]
fn any_comparison_of_a_while_loop(
    #[values("slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge", "ne")] predicate: &str,
    #[values(("addi", "%i"), ("subi", "%moved"))] shape: (&str, &str),
) {
    let (update, tested) = shape;
    let text = format!(
        "func.func @f(%lower: i8, %upper: i8, %step: i8) -> (i32, i8) {{
           %one = arith.constant 1 : i32
           %r:2 = scf.while (%h = %one, %i = %lower) : (i32, i8) -> (i32, i8) {{
             {HASH}
             %moved = arith.{update} %i, %step : i8
             %more = arith.cmpi {predicate}, {tested}, %upper : i8
             scf.condition(%more) %next, %moved : i32, i8
           }} do {{
           ^bb0(%a: i32, %j: i8):
             scf.yield %a, %j : i32, i8
           }}
           return %r#0, %r#1 : i32, i8
         }}"
    );
    let outcome = unroll(3, text.as_str());
    assert_eq!(outcome.statistic("loops"), 1);
    assert!(compare_defined(&outcome, edge_calls(&[7, -7, 100]).into_iter().step_by(2)) > 50);
}

#[rstest]
#[case::exact("-100 to 100 step 25", 1, 0)]
#[case::partial_last_step("0 to 7 step 2", 1, 0)]
#[case::remainder("3 to 10", 1, 1)]
#[case::too_short("0 to 3", 0, 0)]
#[case::symbols("%a to %b step 3", 1, 1)]
#[case::long_steps("%a to %b step 1000000000000000000", 1, 1)]
#[case::triangular("affine_map<(d0) -> (d0 * 2)>(%j) to affine_map<(d0) -> (d0 * 5 + 3)>(%j) step 2", 1, 1)]
#[case::extremes("max affine_map<()[s0] -> (s0, -5)>()[%a] to min affine_map<()[s0] -> (s0, 9)>()[%b]", 1, 1)]
#[case::least_of_dimensions("0 to min affine_map<(d0) -> (d0 + 4, 6)>(%j)", 0, 0)]
fn affine_loops_stay_affine(#[case] range: &str, #[case] loops: u64, #[case] remainders: u64) {
    let text = format!(
        "func.func @f(%a: index, %b: index, %m: memref<8xi32>) {{
           affine.for %j = 0 to 4 {{
             affine.for %iv = {range} {{
               %i = arith.index_cast %iv : index to i8
               %h = affine.load %m[%iv mod 8] : memref<8xi32>
               {HASH}
               affine.store %next, %m[(%iv + %j) mod 8] : memref<8xi32>
             }}
           }}
           return
         }}"
    );
    let outcome = unroll(4, text.as_str());
    assert_eq!((outcome.statistic("loops"), outcome.statistic("remainders")), (loops, remainders));
    let edges = [i64::MIN, i64::MIN + 14, -7, 0, 13, 8_000_000_000_000_000_000, i64::MAX - 15, i64::MAX];
    let calls = edges.into_iter().flat_map(|a| edges.map(|b| args![a, b, vec![1; 8]]));
    assert!(compare_defined(&outcome, calls) > 35);
}

#[test]
fn a_masked_sum_is_masked_again_after_its_accumulators_are_combined() {
    let ops = "%s = arith.addi %acc, %x : i32  %m = arith.constant 255 : i32  %next = arith.andi %s, %m : i32";
    let text = in_loop(Form::For, "i32", ops).replace("%r = ", "%seven = arith.constant 7 : i32  %r = ");
    let outcome = unroll(4, text.replace("= %start", "= %seven").as_str());
    assert_eq!(outcome.statistic("reductions"), 1);
    outcome.returns("f", args![4, 0, 0, vec![200; 4], vec![0]], [807 % 256]);
}

#[test]
fn loops_that_cannot_be_counted_or_would_grow_too_large_are_left_alone() {
    let doubling = in_loop(Form::TestFirst, "i32", "%next = arith.addi %acc, %x : i32");
    unroll(4, doubling.replace("arith.addi %i, %c1", "arith.shli %i, %c1").as_str()).unchanged();
    let filler = "memref.store %x, %out[%i] : memref<?xi32>\n".repeat(1024);
    unroll(1024, in_loop(Form::For, "i32", &format!("{filler} %next = arith.addi %acc, %x : i32")).as_str())
        .unchanged();
    unroll(1, doubling.as_str()).unchanged();
}

#[rstest]
fn a_factor_out_of_range_is_refused(#[values("0", "1025", "-1", "four")] factor: &str) {
    let error = oxlir::passes::unroll::pass().with_option("factor", factor).expect_err("it is refused");
    assert!(error.to_string().contains("an integer from 1 to 1024"), "{error}");
}

#[rstest]
#[case::nothing("", 1)]
#[case::assertion(r#"cf.assert %fits, "too great""#, 0)]
#[case::spin("scf.execute_region { cf.br ^wait  ^wait: cf.cond_br %fits, ^done, ^wait  ^done: scf.yield }", 0)]
fn a_test_that_may_be_poison_passes_no_op_that_may_not_return(#[case] guard: &str, #[case] loops: u64) {
    let text = format!(
        "func.func @f(%last: i32, %fits: i1) -> i32 {{
           %c1 = arith.constant 1 : i32
           %bound = arith.addi %last, %c1 overflow<nsw> : i32
           %out = scf.while (%i = %c1) : (i32) -> i32 {{
             {guard}
             %more = arith.cmpi slt, %i, %bound : i32
             scf.condition(%more) %i : i32
           }} do {{ ^bb0(%i: i32):
             %next = arith.addi %i, %c1 : i32
             scf.yield %next : i32
           }}
           return %out : i32
         }}"
    );
    assert_eq!(unroll(4, text).statistic("loops"), loops);
}
