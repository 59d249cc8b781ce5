use oxlir::interpret::{Interpreter, Val};
use oxlir::{Context, Module};
use rstest::rstest;

use super::becomes;

/// `before` and `after` define `%r`, unless they are just a value.
#[track_caller]
fn gives(ty: &str, before: &str, after: &str) {
    let used =
        |text: &str| if text.contains('=') { format!("{text}; use %r : {ty}") } else { format!("use {text} : {ty}") };
    becomes(&used(before), &used(if after == "same" { before } else { after }));
}

#[rstest]
#[case("%r = arith.muli %100_i8, %3_i8 : i8", "%44_i8")]
#[case("%r = arith.floordivsi %-7_i8, %2_i8 : i8", "%-4_i8")]
#[case("%r = math.ctpop %7_i8 : i8", "%3_i8")]
#[case::makes_poison("%r = arith.muli %100_i8, %3_i8 overflow<nsw> : i8", "same")]
#[case::shifts_too_far("%r = arith.shli %1_i8, %8_i8 : i8", "same")]
#[case::divides_by_zero("%r = arith.divui %1_i8, %0_i8 : i8", "same")]
#[case::quotient_overflows("%r = arith.remsi %-128_i8, %-1_i8 : i8", "same")]
#[case("%u = ub.poison : i8; %r = arith.addi %x, %u : i8", "%r = ub.poison : i8")]
#[case("%u = ub.poison : i8; %r = arith.divui %x, %u : i8", "same")]
#[case("%r = arith.addi %3_i8, %x overflow<nsw> : i8", "%r = arith.addi %x, %3_i8 overflow<nsw> : i8")]
#[case("%r = arith.addi %0_i8, %x : i8", "%x")]
#[case("%r = arith.muli %x, %0_i8 : i8", "%0_i8")]
#[case("%r = arith.ceildivsi %x, %1_i8 : i8", "%x")]
#[case("%r = arith.xori %x, %x : i8", "%0_i8")]
#[case("%r = arith.minsi %x, %-128_i8 : i8", "%-128_i8")]
#[case("%a = arith.addi %x, %y : i8; %r = arith.subi %a, %x : i8", "%y")]
#[case("%a = arith.muli %x, %y overflow<nsw> : i8; %r = arith.divsi %a, %y : i8", "%x")]
#[case("%a = arith.muli %x, %y overflow<nuw> : i8; %r = arith.divsi %a, %y : i8", "same")]
#[case::keeps_flags(
    "%a = arith.addi %x, %3_i8 overflow<nsw, nuw> : i8; %r = arith.subi %a, %5_i8 overflow<nsw, nuw> : i8",
    "%r = arith.addi %x, %-2_i8 overflow<nsw> : i8"
)]
#[case::constant_wraps(
    "%a = arith.addi %x, %100_i8 overflow<nsw> : i8; %r = arith.addi %a, %100_i8 overflow<nsw> : i8",
    "%r = arith.addi %x, %-56_i8 : i8"
)]
#[case("%a = arith.subi %3_i8, %x : i8; %r = arith.subi %5_i8, %a : i8", "%r = arith.addi %x, %2_i8 : i8")]
#[case(
    "%a = arith.muli %x, %3_i8 overflow<nsw> : i8; %r = arith.muli %a, %5_i8 : i8",
    "%r = arith.muli %x, %15_i8 : i8"
)]
#[case("%a = arith.index_cast %x : i8 to index; %r = arith.index_cast %a : index to i8", "%x")]
#[case("%a = arith.extui %x : i8 to i32; %r = arith.trunci %a : i32 to i8", "%x")]
#[case("%a = arith.muli %x, %-1_i8 : i8; %r = arith.addi %a, %y : i8", "%r = arith.subi %y, %x : i8")]
#[case("%a = arith.xori %x, %-1_i8 : i8; %r = arith.ori %a, %x : i8", "%-1_i8")]
#[case("%r = arith.select %true, %x, %y : i8", "%x")]
#[case("%a = arith.xori %c, %true : i1; %r = arith.select %a, %x, %y : i8", "%r = arith.select %c, %y, %x : i8")]
#[case("%a = arith.cmpi eq, %x, %y : i8; %r = arith.select %a, %x, %y : i8", "%y")]
#[case("%r, %high = arith.mulsi_extended %x, %y : i8", "%r = arith.muli %x, %y : i8")]
#[case(
    "%a = builtin.unrealized_conversion_cast %x : i8 to f32; %r = builtin.unrealized_conversion_cast %a : f32 to i8",
    "%x"
)]
fn integers(#[case] before: &str, #[case] after: &str) {
    gives("i8", before, after);
}

#[rstest]
#[case("index", "%a = index.constant 6; %r = index.mul %a, %a", "%r = index.constant 36")]
#[case("index", "%r = index.sub %i, %i", "%r = index.constant 0")]
#[case("index", "%r = index.sizeof", "same")]
#[case::drops_bits("index", "%a = arith.index_cast %i : index to i8; %r = arith.index_cast %a : i8 to index", "same")]
#[case(
    "index",
    "%a = arith.extsi %x : i8 to i32; %r = arith.index_cast %a : i32 to index",
    "%r = arith.index_cast %x : i8 to index"
)]
#[case("i64", "%a = arith.extsi %x : i8 to i32; %r = arith.extui %a : i32 to i64", "same")]
#[case("i128", "%r = arith.shli %1_i128, %100_i128 : i128", "%1267650600228229401496703205376_i128")]
#[case("i1", "%r = arith.cmpi slt, %3_i8, %x : i8", "%r = arith.cmpi sgt, %x, %3_i8 : i8")]
#[case("i1", "%r = arith.cmpi ult, %x, %0_i8 : i8", "%false")]
#[case("i1", "%a = arith.extui %c : i1 to i8; %r = arith.cmpi ne, %a, %0_i8 : i8", "%c")]
#[case("i1", "%a = arith.cmpi slt, %x, %y : i8; %r = arith.xori %a, %true : i1", "%r = arith.cmpi sge, %x, %y : i8")]
#[case::hides_poison("i1", "%r = arith.select %c, %d, %false : i1", "same")]
#[case("f32", "%a = arith.constant 2.25 : f32; %r = math.sqrt %a : f32", "%r = arith.constant 1.5 : f32")]
#[case("f32", "%a = arith.constant -0.0 : f32; %r = arith.addf %a, %f : f32", "%f")]
#[case("f32", "%a = arith.constant 0.0 : f32; %r = arith.addf %f, %a : f32", "same")]
#[case("f32", "%a = arith.constant 0.0 : f32; %r = arith.addf %f, %a fastmath<nsz> : f32", "%f")]
#[case("f32", "%a = arith.constant 0.0 : f32; %r = arith.mulf %f, %a : f32", "same")]
#[case("f32", "%a = arith.constant 0.0 : f32; %r = arith.divf %a, %a : f32", "same")]
#[case("f32", "%a = arith.extf %f : f32 to f64; %r = arith.truncf %a : f64 to f32", "%f")]
#[case("f32", "%a = arith.truncf %f : f32 to f16; %r = arith.extf %a : f16 to f32", "same")]
#[case("f32", "%a = arith.negf %f : f32; %b = math.absf %a : f32; %r = math.absf %b : f32", "%r = math.absf %f : f32")]
#[case(
    "f16",
    "%a = arith.extf %f : f32 to f64; %r = arith.truncf %a : f64 to f16",
    "%r = arith.truncf %f : f32 to f16"
)]
#[case("vector<2xi8>", "%r = arith.subi %v, %v : vector<2xi8>", "%r = arith.constant dense<0> : vector<2xi8>")]
#[case(
    "vector<2xi8>",
    "%a = arith.constant dense<[2, 3]> : vector<2xi8>; %r = arith.muli %a, %a : vector<2xi8>",
    "%r = arith.constant dense<[4, 9]> : vector<2xi8>"
)]
fn other_types(#[case] ty: &str, #[case] before: &str, #[case] after: &str) {
    gives(ty, before, after);
}

/// Folds `body`, which makes `%r` of `%x` and `%y`, and compares the two on every input that the original is defined on.
fn agrees_everywhere(cx: &Context, body: &str, result: &str) {
    let text = format!("func.func @f(%x: i3, %y: i3) -> {result} {{ {body} return %r : {result} }}");
    let (before, mut after) = (Module::parse(cx, &*text).unwrap(), Module::parse(cx, &*text).unwrap());
    let function = after.function_mut("f").unwrap();
    let regions = function.roots().to_vec();
    oxlir::passes::canonicalize::canonicalize(function, &regions);
    after.verify().unwrap();
    let (mut original, mut folded) = (Interpreter::new(&before), Interpreter::new(&after));
    let second_inputs = if body.contains("%y") { 0..8 } else { 0..1 };
    for inputs in second_inputs.flat_map(|y| (0..8).map(move |x| [Val::Int(x), Val::Int(y)])) {
        if let Ok(wanted) = original.call("f", &inputs) {
            assert_eq!(folded.call("f", &inputs).ok(), Some(wanted), "at {inputs:?}\n{before}\n{after}");
        }
    }
}

#[test]
fn pairs_of_integer_ops_keep_their_values() {
    let flagged =
        ["addi", "subi", "muli", "shli"].map(|op| ["", "overflow<nsw>", "overflow<nuw>"].map(|flags| (op, flags)));
    let plain =
        ["shrsi", "shrui", "andi", "ori", "xori", "minsi", "maxsi", "minui", "maxui", "divsi", "divui", "remsi"];
    let ops: Vec<_> = flagged.into_iter().flatten().chain(plain.map(|op| (op, ""))).collect();
    let constants: String = (0..8).map(|n| format!("%k{n} = arith.constant {n} : i3 ")).collect();
    let others: Vec<_> = (0..8).map(|n| format!("%k{n}")).chain(["%x".into(), "%y".into()]).collect();
    let ordered = |swap: usize, a: &str, b: &str| if swap == 1 { format!("{b}, {a}") } else { format!("{a}, {b}") };
    let cx = Context::new(oxlir::dialects::registry());
    for (&(inner, inner_flags), &(outer, outer_flags)) in ops.iter().flat_map(|a| ops.iter().map(move |b| (a, b))) {
        // Ops of one family merge, so they get more of the 400 ways to choose operands.
        let is_sum = |op| matches!(op, "addi" | "subi");
        let stride =
            if inner_flags == outer_flags && (inner == outer || is_sum(inner) && is_sum(outer)) { 3 } else { 131 };
        for way in (inner_flags.len() % stride..400).step_by(stride) {
            let first = ordered(way / 100 % 2, "%x", &others[way % 10]);
            let second = ordered(way / 200, "%a", &others[way / 10 % 10]);
            let ops =
                format!("%a = arith.{inner} {first} {inner_flags} : i3 %r = arith.{outer} {second} {outer_flags} : i3");
            agrees_everywhere(&cx, &(constants.clone() + &ops), "i3");
        }
    }
}

#[test]
fn casts_and_comparisons_keep_their_values() {
    let cx = Context::new(oxlir::dialects::registry());
    let casts = |from: u32, to: u32| match from < to {
        true => vec![("extsi", ""), ("extui", "")],
        false => vec![("trunci", ""), ("trunci", "overflow<nsw>"), ("trunci", "overflow<nuw>")],
    };
    for (between, to) in [1, 2, 5].into_iter().flat_map(|a| [1, 2, 3, 4, 6].map(|b| (a, b))).filter(|(a, b)| a != b) {
        for (first, flags) in casts(3, between) {
            for (second, more) in casts(between, to) {
                let ops = format!(
                    "%a = arith.{first} %x {flags} : i3 to i{between} %r = arith.{second} %a {more} : i{between} to i{to}"
                );
                agrees_everywhere(&cx, &ops, &format!("i{to}"));
            }
        }
    }
    for predicate in ["eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge"] {
        for n in 0..8 {
            agrees_everywhere(
                &cx,
                &format!("%k = arith.constant {n} : i3 %r = arith.cmpi {predicate}, %k, %x : i3"),
                "i1",
            );
        }
        for (a, b) in [("extsi", "extsi"), ("extui", "extui"), ("extsi", "extui")] {
            let wide = format!("%a = arith.{a} %x : i3 to i8 %b = arith.{b} %y : i3 to i8");
            agrees_everywhere(&cx, &format!("{wide} %r = arith.cmpi {predicate}, %a, %b : i8"), "i1");
        }
    }
}
