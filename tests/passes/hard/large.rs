//! Short texts that stand for huge things, and long texts.

use rstest::rstest;

use super::{after_each_pass, function, in_loop, joined, parse, refusal, store};

/// Enough that a recursion over ops overflows the stack of a test, and that quadratic time is plain to see.
const LENGTH: usize = 10_000;

/// Defines aliases that each hold the one before twice, and gives `usage` with `@` for the last.
fn doubling(times: usize, first: &str, link: &str, usage: &str) -> String {
    let name = |index: usize| format!("{}a{index}", &first[..1]);
    let links = joined(times, "\n", |index| format!("{} = {}", name(index + 1), link.replace('@', &name(index))));
    format!("{first}\n{links}\n{}", usage.replace('@', &name(times)))
}

#[rstest]
#[case("#a0 = unit", "[@, @]")]
#[case("!a0 = i1", "tuple<@, @>")]
#[case("!a0 = i1", "(@) -> @")]
#[case("!a0 = i1", "!llvm.struct<(@, @)>")]
#[case(r#"#a0 = loc("a")"#, "loc(callsite(@ at @))")]
fn aliases_that_double_are_refused(#[case] first: &str, #[case] link: &str) {
    assert_eq!(refusal(&doubling(60, first, link, "")), "this expands to more than 16777216 parts");
}

#[rstest]
#[case("\"t.x\"() : () -> @\n")]
#[case("\"t.x\"() <{a = @}> : () -> ()\n")]
#[case("\"t.x\"() {a = tuple<@>} : () -> ()\n")]
fn many_uses_of_a_huge_alias_are_refused(#[case] usage: &str) {
    let text = |uses| doubling(20, "!a0 = i1", "tuple<@, @>", &usage.repeat(uses));
    assert!(parse(text(3)).is_ok());
    assert_eq!(refusal(&text(1000)), "aliases expand this file to more than 67108864 parts");
}

#[test]
fn an_error_about_a_huge_type_is_short() {
    let usage = "%x = arith.constant true\n%y = arith.addi %x, %x : @";
    let message = refusal(&doubling(16, "!a0 = i1", "tuple<@, @>", usage));
    assert!(message.starts_with("use of value '%x' expects") && message.ends_with(">>>' vs 'i1'"));
}

#[rstest]
#[case("%x = arith.constant @ : i16777215", "an integer may have at most 100000 digits")]
#[case("%x = arith.constant 0x@ : i16777215", "an integer may have at most 100000 digits")]
#[case("%x = arith.constant 1 : i@", "integer bitwidth is limited to 16777215 bits")]
#[case("%x = memref.alloc() : memref<@xi1>", "invalid dimension")]
#[case("%x = arith.constant dense<1> : tensor<2xi16777215>", "dense elements may be at most 4096 bits wide")]
#[case("%x:4000000000 = arith.constant true", "operation defines 1 results but was provided 4000000000 to bind")]
#[case("%x:4294967295, %y:2 = arith.constant true", "operation defines 1 results but was provided 4294967297 to bind")]
fn absurd_numbers_are_refused(#[case] text: &str, #[case] message: &str) {
    assert_eq!(refusal(&text.replace('@', &"9".repeat(1_000_000))), message);
}

#[test]
fn a_float_may_have_any_number_of_digits() {
    let module = parse(format!("%x = arith.constant 0.{} : f64", "9".repeat(1_000_000))).unwrap();
    assert!(module.to_string().contains("arith.constant 1.000000e+00 : f64"));
}

#[rstest]
#[case("tensor<1000000000x1000000000xi32>", "dense<-3>")]
#[case("vector<1000000000x1000000000xi32>", "dense<-3>")]
#[case("i16777215", "-3")]
fn huge_values_stay_small(#[case] ty: &str, #[case] value: &str) {
    let text = format!(
        "func.func @f() -> {ty} {{
           %a = arith.constant {value} : {ty}
           %b = arith.divui %a, %a : {ty}
           %c = arith.shrui %a, %b : {ty}
           return %c : {ty}
         }}"
    );
    let module = parse(text).unwrap();
    assert!(module.to_string().len() < 1000);
    after_each_pass(&module).iter().for_each(|(pass, after)| assert!(after.to_string().len() < 1000, "{pass}"));
}

/// In a loop, `%v0` is `start`, and each later value is `link` with `@` for the one before.
fn chain(start: &str, link: &str) -> String {
    let links = joined(LENGTH, "\n", |n| format!("%v{} = {} : index", n + 1, link.replace('@', &format!("%v{n}"))));
    in_loop(&format!("%v0 = arith.addi {start}, %c1 : index\n{links}\n{}", store(&format!("%v{LENGTH}"))))
}

fn ladder() -> String {
    let rungs = joined(LENGTH, "\n", |n| format!("^b{}: cf.cond_br %true, ^b{}, ^b{n}", n + 1, n + 2));
    function(&format!("cf.cond_br %true, ^b1, ^b{LENGTH}\n^b0: return\n{rungs}\n^b{}:", LENGTH + 1))
}

#[rstest]
#[case::invariant_chain(chain("%a", "arith.muli @, @"))]
#[case::constant_chain(chain("%c1", "arith.addi @, %c1"))]
#[case::varying_chain(chain("%i", "arith.addi @, %i"))]
#[case::uses_of_one_value(in_loop(&format!("%x = arith.muli %i, %a : index\n{}", store("%x").repeat(LENGTH))))]
#[case::blocks_that_lead_both_ways(ladder())]
fn long_functions_go_through_every_pass(#[case] text: String) {
    let module = parse(text).unwrap();
    let size = |module: &oxlir::Module| module.walk(oxlir::WalkOrder::Pre).count();
    after_each_pass(&module).iter().for_each(|(pass, after)| assert!(size(after) < 10 * LENGTH, "{pass}"));
}

/// A loop, with a test or a counter, that carries `%x0` and on as `%y0` and on. `update` defines those for `#`, with
/// `@` for the next number. `result` is stored for each `#`.
fn wide_loop(has_test: bool, update: &str, result: &str) -> String {
    let each = |separator, text: &str| {
        joined(LENGTH, separator, |n| text.replace('#', &n.to_string()).replace('@', &((n + 1) % LENGTH).to_string()))
    };
    let (inits, types, updates) = (each(", ", "%x# = %a"), each(", ", "index"), each("\n", update));
    let head = match has_test {
        true => format!(
            "scf.while ({inits}) : ({types}) -> ({types}) {{
               %more = \"test.op\"() : () -> i1
               scf.condition(%more) {} : {types}
             }} do {{ ^bb0({}):",
            each(", ", "%x#"),
            each(", ", "%x#: index")
        ),
        false => format!("scf.for %i = %c0 to %a step %c1 iter_args({inits}) -> ({types}) {{"),
    };
    let (results, next, stores) = (each(", ", "%r#"), each(", ", "%y#"), each("", &store(result)));
    function(&format!("{results} = {head}\n{updates}\nscf.yield {next} : {types}\n}}\n{stores}"))
}

#[rstest]
#[case::dead_in_a_ring("%y# = arith.muli %x@, %a : index", "%a", 0)]
#[case::invariant("%y# = arith.addi %x#, %c0 : index", "%r#", 0)]
#[case::alike("%y# = arith.addi %x#, %a : index", "%r#", 1)]
fn wide_loops_lose_their_needless_values(
    #[case] update: &str,
    #[case] result: &str,
    #[case] left: usize,
    #[values(false, true)] has_test: bool,
) {
    let outcome = oxlir::testing::run("canonicalize,strength-reduce", wide_loop(has_test, update, result));
    let most = outcome.module().walk(oxlir::WalkOrder::Pre).map(|op| op.body.results(op.id).len()).max();
    assert_eq!(most, Some(1));
    assert_eq!(outcome.module().to_string().matches("arith.addi").count(), left);
}

#[test]
fn a_wide_switch_is_rerouted_at_once() {
    let cases = joined(LENGTH, ",\n", |n| format!("{n}: ^b{n}(%c1, %a : index, index)"));
    let blocks = joined(LENGTH, "\n", |n| format!("^b{n}(%x{n}: index, %y{n}: index): cf.br ^end(%y{n} : index)"));
    let text = function(&format!(
        "%flag = arith.index_cast %a : index to i32
         cf.switch %flag : i32, [default: ^end(%c0 : index), {cases}]
         {blocks}
         ^end(%last: index): {}",
        store("%last")
    ));
    let text = oxlir::testing::run("canonicalize", text).module().to_string();
    assert_eq!(text.matches("^bb1(%arg0 : index)").count(), LENGTH);
}
