//! Everything that nests, a thousand deep.

use oxlir::interpret::Limits;
use oxlir::testing::{Effects, args, execute};
use oxlir::text::{MAX_AFFINE_DEPTH, MAX_NESTING, PrintOptions};
use oxlir::{MAX_REGION_DEPTH, Module};
use rstest::rstest;

use super::{after_each_pass, function, in_loop, joined, nest, parse, refusal, store};

const DEPTH: usize = 1000;

/// Runs `job` on a worker of a pool whose threads have an eighth of the usual stack.
fn on_small_worker(job: impl FnOnce() + Send) {
    rayon::ThreadPoolBuilder::new().num_threads(2).stack_size(256 << 10).build().unwrap().install(job);
}

fn run(module: &Module) -> Option<Effects> {
    execute(module, "main", &args![1, [7, 8]], Limits::default()).ok()
}

/// Takes `text` through both syntaxes, equality, cloning, every pass, the interpreter if it `runs`, and drop.
fn survives(text: &str, runs: bool) {
    on_small_worker(|| {
        let module = parse(text).unwrap();
        for generic in [false, true] {
            let written =
                module.to_text(PrintOptions { generic, debug_info: true, local_scope: generic, keep_names: false });
            assert!(Module::parse(module.cx(), written).unwrap().root().structurally_equals(module.root()));
        }
        let before = run(&module);
        assert_eq!(before.is_some(), runs);
        for (pass, after) in after_each_pass(&module) {
            assert!(!runs || run(&after) == before, "{pass} changes the result");
        }
    });
}

/// `open` and `close` with `@` for the level.
fn levels(open: &str, close: &str) -> String {
    let level = |text: &str, level: usize| text.replace('@', &level.to_string());
    let (opening, closing) =
        (joined(DEPTH, "\n", |n| level(open, n)), joined(DEPTH, "\n", |n| level(close, DEPTH - 1 - n)));
    in_loop(&format!("{opening}\n%x = arith.muli %i, %a : index\n{}{closing}", store("%x")))
}

#[rstest]
#[case::counted("scf.for %i@ = %c0 to %a step %c1 {", "}", true)]
#[case::single_trips("scf.for %i@ = %c0 to %c1 step %c1 {", "}", true)]
#[case::affine("affine.for %i@ = 0 to %a {", "}", true)]
#[case::conditional("scf.if %true {", "}", true)]
#[case::parallel("scf.parallel (%i@) = (%c0) to (%a) step (%c1) {", "}", true)]
#[case::tested(
    "scf.while (%w@ = %c0) : (index) -> index {
       %more = arith.cmpi slt, %w@, %a : index
       scf.condition(%more) %w@ : index
     } do { ^body(%i@: index):",
    "%next@ = arith.addi %i@, %c1 : index scf.yield %next@ : index }",
    true
)]
#[case::unknown(r#""t.region"() ({"#, r#""t.end"() : () -> () }) : () -> ()"#, false)]
fn regions(#[case] open: &str, #[case] close: &str, #[case] runs: bool) {
    survives(&levels(open, close), runs);
}

#[test]
fn modules() {
    let call = format!(r#""t.use"() {{symbol = @m{}::@f}} : () -> ()"#, "::@m".repeat(DEPTH - 1));
    survives(&(nest(DEPTH, "module @m {", "func.func private @f()", "}") + &call), false);
}

#[rstest]
#[case::arrays("@", "[", "unit", "]")]
#[case::dictionaries("@", "{a = ", "1", "}")]
#[case::tuples("@", "tuple<", "i1", ">")]
#[case::functions("@", "(", "i1", ") -> i1")]
#[case::encodings("@", "tensor<i1, ", "unit", ">")]
#[case::structs("@", "!llvm.struct<(i8, ", "i1", ")>")]
#[case::arrays_that_llvm_lacks("@", "!llvm.array<1 x ", "index", ">")]
#[case::call_sites("loc(@)", "callsite(", r#""f":1:1"#, r#" at "g")"#)]
#[case::names("loc(@)", r#""name"("#, r#""f":1:1"#, ")")]
fn types_and_attributes(#[case] around: &str, #[case] open: &str, #[case] inner: &str, #[case] close: &str) {
    let text = |depth| {
        let value = around.replace('@', &nest(depth, open, inner, close));
        in_loop(&format!("%x = arith.muli %a, %a {{t.a = {value}}} : index\n{}", store("%x")))
    };
    survives(&text(DEPTH), true);
    assert!(refusal(&text(MAX_NESTING + 1)).ends_with("may nest at most 4096 deep"));
    assert!(refusal(&text(10 * MAX_NESTING)).ends_with("may nest at most 4096 deep"));
}

#[test]
fn an_address_within_a_deep_struct() {
    let ty = nest(DEPTH, "struct<(i8, ", "i1", ")>");
    let body = format!(
        "%one = arith.constant 1 : i64
         %all = llvm.alloca %one x !llvm.{ty} : (i64) -> !llvm.ptr
         %field = llvm.getelementptr %all[0, 1, 1, 0] : (!llvm.ptr) -> !llvm.ptr, !llvm.{ty}
         llvm.store %true, %field : i1, !llvm.ptr"
    );
    survives(&in_loop(&body), true);
}

#[rstest]
#[case::on_the_left("@", "(", "d", " + s) floordiv 2")]
#[case::on_the_right("d + @", "s floordiv (", "s", ")")]
fn affine_expressions(#[case] around: &str, #[case] open: &str, #[case] inner: &str, #[case] close: &str) {
    let text = |depth| {
        let map = format!("affine_map<(d)[s] -> ({})>", around.replace('@', &nest(depth, open, inner, close)));
        let applied = format!("%x = affine.apply {map}(%i)[%a]\n%y = affine.apply {map}(%x)[%a]");
        function(&format!("affine.for %i = 0 to %a {{\n{applied}\n{}}}", store("%y")))
    };
    survives(&text(DEPTH), true);
    assert!(refusal(&text(MAX_AFFINE_DEPTH + 1)).ends_with("may chain at most 4096 operations"));
}

#[rstest]
#[case("#a0 = unit", "[@]")]
#[case("!a0 = i1", "tuple<@>")]
#[case("!a0 = i1", "!llvm.array<1 x @>")]
#[case(r#"#a0 = loc("f":1:1)"#, r#"loc("name"(@))"#)]
fn chains_of_aliases(#[case] first: &str, #[case] link: &str) {
    let name = |index: usize| format!("{}a{index}", &first[..1]);
    let text = |length| {
        let links = joined(length, "\n", |index| format!("{} = {}", name(index + 1), link.replace('@', &name(index))));
        format!("{first}\n{links}\n\"t.use\"() {{a = {}}} : () -> ()", name(length))
    };
    survives(&text(DEPTH), false);
    assert!(refusal(&text(MAX_NESTING + 1)).ends_with("may nest at most 4096 deep"));
}

#[test]
fn regions_past_the_limit_are_refused() {
    let text = function(&nest(MAX_REGION_DEPTH + 1, "scf.if %true {", "", "}"));
    on_small_worker(|| assert_eq!(refusal(&text), "regions are nested more than 2000 deep"));
}

#[test]
fn a_built_affine_expression_has_no_limit() {
    let build = || (0..20_000).fold(oxlir::AffineExpr::Dim(0), |inner, _| (inner + 1).ceil_div(2));
    on_small_worker(|| {
        assert!(build() == build());
        assert_eq!(build().evaluate(&[9], &[]), Some(2));
    });
}

#[test]
fn a_subscript_that_is_the_longest_sum() {
    let terms = " + symbol(%c0) + symbol(%a)".repeat(MAX_AFFINE_DEPTH / 2 - 1);
    let access = format!("%x = affine.load %m[%i{terms}] : memref<?xindex>\n{}", store("%x"));
    survives(&function(&format!("affine.for %i = 0 to %a {{\n{access}}}")), false);
}
