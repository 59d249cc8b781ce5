use std::panic::{AssertUnwindSafe, catch_unwind};

use expect_test::expect;
use oxlir::pass::{Analysis, PassRegistry, PrintIr, Report, Selection, Verification};
use oxlir::prelude::*;
use oxlir::{Result, Severity};
use rstest::rstest;

const NESTED: &str = r#"
func.func @a() { return }
module @inner { func.func @b() { return } }
func.func @c() { builtin.module { func.func @d() { func.return } } return }
"#;

#[derive(Clone, Default)]
struct Knobs {
    size: u32,
    fast: bool,
    label: String,
    sizes: Vec<i64>,
}

impl Options for Knobs {
    fn fields(&mut self) -> Vec<OptionField<'_>> {
        vec![
            OptionField::new("size", "", &mut self.size),
            OptionField::new("fast", "", &mut self.fast),
            OptionField::new("label", "", &mut self.label),
            OptionField::new("sizes", "", &mut self.sizes),
        ]
    }
}

fn anchor_name(body: &Body, cx: &PassContext) -> String {
    let anchor = cx.anchor().map(|op| body.at(op)).or_else(|| cx.function(body)).unwrap();
    anchor.symbol_name().and_then(|name| name.as_str(body.cx())).unwrap_or("unnamed").into()
}

/// Remarks on the name of its anchor.
fn visit(body: &Body, cx: &mut PassContext) -> Result<()> {
    cx.emit(Diagnostic::new(Severity::Remark, body.cx(), Location::UNKNOWN, anchor_name(body, cx)));
    cx.count("visits", 1);
    cx.set_changed(false);
    Ok(())
}

fn fail_on_sevens(body: &mut Body, cx: &mut PassContext) -> Result<()> {
    let name = anchor_name(body, cx);
    if name.ends_with("77") { Err(Diagnostic::unlocated(name)) } else { Ok(()) }
}

fn drop_terminators(body: &mut Body, cx: &mut PassContext) -> Result<()> {
    let last = body.entry(cx.regions()[0]).and_then(|block| body.terminator(block));
    last.into_iter().for_each(|op| body.erase(op));
    Ok(())
}

fn registry() -> PassRegistry {
    oxlir::passes::registry()
        .with(Pass::function("visit", |body, cx| visit(body, cx)))
        .with(Pass::module("whole", |module, cx| visit(module.top(), cx)))
        .with(Pass::function("fail", fail_on_sevens))
        .with(Pass::function("break", drop_terminators))
        .with(Pass::function_with("knobs", Knobs::default(), |_, cx, knobs| {
            cx.count("size", knobs.size as usize);
            Ok(())
        }))
}

fn prepare(passes: &str, text: &str) -> (PassManager<'static>, Module) {
    let cx = oxlir::context();
    (PassManager::new(registry().parse_passes(&cx, passes).unwrap()), Module::parse(&cx, text).unwrap())
}

fn remarks(report: &Report) -> String {
    report.diagnostics.iter().map(Diagnostic::message).collect::<Vec<_>>().join(" ")
}

fn many_functions() -> String {
    let function = |i| {
        format!(
            "func.func @f{i}(%n: index) {{ scf.for %i = %n to %n step %n {{ %c = arith.constant {i} : i32 }} return }}\n"
        )
    };
    (0..1500).map(function).collect()
}

#[rstest]
#[case("visit", "a b c unnamed")]
#[case("func.func(visit,visit)", "a a c c")]
#[case("func.func(visit),func.func(visit)", "a a c c")]
#[case("builtin.module(visit)", "b inner")]
#[case("any(any(any(visit)))", "d")]
#[case("any(whole)", "inner")]
#[case("whole,builtin.module(whole,func.func(visit))", "unnamed inner b")]
#[case("func.func(builtin.module(visit,func.func(visit)))", "unnamed d")]
#[case("other.func(visit)", "")]
fn anchors_select_ops(
    #[case] passes: &str,
    #[case] visited: &str,
    #[values(Verification::AtEnd, Verification::EachPass)] when: Verification,
) {
    let (manager, mut module) = prepare(passes, NESTED);
    let mut manager = manager.with_verification(when);
    manager.run(&mut module).unwrap();
    assert_eq!(remarks(manager.report()), visited);
}

#[rstest]
#[case("scf.for(visit)", "not isolated from above")]
#[case("func.func(builtin.module(whole))", "runs only on modules outside functions")]
fn impossible_anchors_are_errors(#[case] passes: &str, #[case] message: &str) {
    let (mut manager, mut module) =
        prepare(passes, &format!("{NESTED} %n = arith.constant 1 : index scf.for %i = %n to %n step %n {{}}"));
    assert!(manager.run(&mut module).unwrap_err().message().contains(message));
}

#[test]
fn options_are_typed_and_print_back() {
    let cx = oxlir::context();
    let text = " builtin.module( any( knobs{size=3 fast label='a b}' sizes={1, -2}} , licm ) ) ";
    let pipeline = registry().parse_pipeline(&cx, text).unwrap();
    expect![[r#"builtin.module(any(knobs{size=3 fast=true label="a b}" sizes=1,-2},loop-invariant-code-motion))"#]]
        .assert_eq(&pipeline.to_string());
    assert_eq!(registry().parse_pipeline(&cx, &pipeline.to_string()).unwrap().to_string(), pipeline.to_string());
    assert_eq!(pipeline.run(&mut Module::parse(&cx, NESTED).unwrap()).unwrap().statistic("knobs", "size"), 12);
}

#[rstest]
#[case("cse", 1, "wrapped in its anchor")]
#[case("any(cse", 8, "expected ',' or ')'")]
#[case("any(cse,)", 9, "expected the name of a pass")]
#[case("any(cse))", 9, "expected the end")]
#[case("any(lcim)", 5, "did you mean 'licm'?")]
#[case("any(knobs{sise=1})", 11, "did you mean 'size'?")]
#[case("any(knobs{fast size=-1})", 16, "expects an integer that is not negative")]
#[case("any(knobs{label='é})", 17, "never closed")]
#[case("any(func.func(whole))", 15, "runs on modules")]
#[case(&"any(".repeat(10_000), 409, "nest more than 100 deep")]
fn errors_in_pipelines_are_located(#[case] text: &str, #[case] column: u32, #[case] message: &str) {
    let error = registry().parse_pipeline(&oxlir::context(), text).unwrap_err();
    assert!(error.message().contains(message), "{error}");
    assert_eq!(error.position().unwrap().column, column);
}

#[test]
fn the_thread_count_changes_nothing() {
    let run = |threads| {
        rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(|| {
            let (mut manager, mut module) = prepare("visit,fail,licm", &many_functions());
            let error = manager.run(&mut module).unwrap_err();
            let hoisted = manager.report().statistic("loop-invariant-code-motion", "hoisted");
            (error.message().to_owned(), hoisted, remarks(manager.report()), module.to_string())
        })
    };
    let serial = run(1);
    assert_eq!((serial.0.as_str(), serial.1), ("f77", 1485));
    assert!(serial == run(4));
}

#[test]
fn bodies_return_after_a_panic() {
    let (_, mut module) = prepare("", &many_functions());
    let before = module.to_string();
    let pipeline = Pipeline::new().then(Pass::function("panic", |_, _| std::panic::resume_unwind(Box::new(()))));
    assert!(catch_unwind(AssertUnwindSafe(|| pipeline.run(&mut module))).is_err());
    assert!(module.to_string() == before);
}

#[rstest]
#[case(Verification::Never, None)]
#[case(Verification::AtEnd, Some(false))]
#[case(Verification::EachPass, Some(true))]
fn a_pass_that_breaks_the_ir_is_caught(#[case] when: Verification, #[case] blamed: Option<bool>) {
    let (manager, mut module) = prepare("func.func(break,visit)", "func.func @a() { return }");
    let error = manager.with_verification(when).run(&mut module).err();
    assert_eq!(error.map(|error| error.to_string().contains("pass 'break'")), blamed);
}

#[test]
fn an_analysis_lasts_while_passes_preserve_it() {
    /// How many ops had been created when it was computed.
    struct Age(usize);
    impl Analysis for Age {
        fn compute(body: &Body, _: &[Region]) -> Self {
            Self(body.ops_created())
        }
    }
    let grow = |preserve: bool| {
        Pass::function("grow", move |body, cx| {
            let age = cx.analysis::<Age>(body).0;
            cx.emit(Diagnostic::unlocated(age));
            let start = body.start_of(body.blocks(cx.regions()[0])[0]);
            arith::index(&Builder::new(body, start), 0);
            if preserve {
                cx.preserve::<Age>();
            }
            Ok(())
        })
    };
    let (_, mut module) = prepare("", "func.func @a() { return }");
    let report = Pipeline::new()
        .then(Pipeline::on("func.func").then(grow(true)).then(grow(false)).then(grow(false)))
        .run(&mut module)
        .unwrap();
    assert_eq!(remarks(&report), "1 1 3");
}

#[test]
fn dumps_come_function_by_function() {
    let text = "func.func @a() { %c = arith.constant 1 : i32 return } func.func private @b77()";
    let (cx, mut out) = (oxlir::context(), Vec::new());
    let (before, after) = (Selection::Named(vec!["cse".into()]), Selection::Named(vec!["fail".into()]));
    let printer = PrintIr { out: &mut out, before, after, options: Default::default() };
    let pipeline = registry().parse_passes(&cx, "func.func(cse,fail)").unwrap();
    PassManager::new(pipeline).with_instrumentation(printer).run(&mut Module::parse(&cx, text).unwrap()).unwrap_err();
    expect![[r#"
        // -----// IR Dump Before CSE (cse) //----- //
        func.func @a() {
          %c1_i32 = arith.constant 1 : i32
          return
        }

        // -----// IR Dump After fail (fail) //----- //
        func.func @a() {
          return
        }

        // -----// IR Dump Before CSE (cse) //----- //
        func.func private @b77()

        // -----// IR Dump After fail Failed (fail) //----- //
        "func.func"() <{function_type = () -> (), sym_name = "b77", sym_visibility = "private"}> ({
        }) : () -> ()

    "#]]
    .assert_eq(&String::from_utf8(out).unwrap());
}

const CALLER: &str = "func.func private @callee()\nfunc.func @caller() {\n  call @callee() : () -> ()\n  return\n}";

#[test]
fn a_function_that_no_pass_touched_is_verified_again_when_a_symbol_changes() {
    let rename = Pass::module("rename", |module, _| {
        let (callee, name) = (module.lookup("callee").unwrap().id, Attribute::string(module.cx(), "other"));
        module.top_mut().set_attribute(callee, "sym_name", Some(name));
        Ok(())
    });
    let error = Module::parse(&oxlir::context(), CALLER).unwrap().run(rename).unwrap_err();
    assert!(error.message().contains("does not reference a valid"), "{error}");
}

#[test]
fn a_function_that_a_module_pass_changed_is_verified_again() {
    let drop_return = Pass::module("drop-return", |module, _| {
        let body = module.function_mut("caller").unwrap();
        body.erase(body.region_ops(body.roots()[0]).last().unwrap());
        Ok(())
    });
    let error = Module::parse(&oxlir::context(), CALLER).unwrap().run(drop_return).unwrap_err();
    assert!(error.message().contains("no terminator"), "{error}");
}
