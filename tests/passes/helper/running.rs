use std::path::{Path, PathBuf};

use oxlir::interpret::{Limits, Val};
use oxlir::prelude::*;
use oxlir::testing::{Arg, Harness, Observed, args, expect, expect_file, run};
use rstest::rstest;

use super::{erase_all, failure, replace_products};

const PRODUCT: &str = "func.func @f(%x: i8, %y: i8) -> i8 {
  %product = arith.muli %x, %y : i8
  return %product : i8
}";

/// Stores a product that must not overflow.
const STORE: &str = "func.func @f(%x: i8, %to: memref<2x2xi8>) {
  %one = arith.constant 1 : index
  %square = arith.muli %x, %x overflow<nsw> : i8
  memref.store %square, %to[%one, %one] : memref<2x2xi8>
  return
}";

fn file(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/passes/files").join(name)
}

fn to_sums() -> Pass {
    replace_products(|b, lhs, rhs| arith::addi(b, lhs, rhs))
}

#[test]
fn a_file_is_run_checked_and_compared_with_a_blessed_one() {
    let outcome = run("licm", file("hoist.mlir"));
    outcome.check().expect(expect_file!["../files/hoist.expected.mlir"]);
    let effects = outcome.effects("scale", args![[0, 0, 0], 2, -3]);
    assert_eq!(effects.arguments[0], Observed::Buffer { shape: vec![3], elements: [9, 9, 0].map(Val::from).into() });
}

#[test]
fn a_built_module_is_an_input() {
    let module = Module::build(&oxlir::context(), |m| {
        func::define(m, "f", [Type::I32], |b, [x]| arith::addi(b, arith::muli(b, x, x), arith::muli(b, x, x)))
    });
    run("cse", module.unwrap()).returns("f", args![3], [18]).check_against("CHECK: muli\nCHECK-NOT: muli");
}

#[test]
fn passes_come_in_any_form() {
    fn count(body: &mut Body, cx: &mut PassContext<'_>) -> oxlir::Result<()> {
        cx.count(
            "ops",
            body.walk_regions(cx.regions(), WalkOrder::Pre).filter(|&op| body.is::<arith::MulI>(op)).count(),
        );
        Ok(())
    }
    assert_eq!(run(count, PRODUCT).unchanged().statistic("ops"), 1);
    run(to_sums(), PRODUCT).check_against("CHECK: arith.addi");
    run(Pipeline::new().then(to_sums()), PRODUCT).check_against("CHECK: arith.addi");
    Harness::new().with_pass(to_sums()).run("func.func(replace-products),cse", PRODUCT).check_against("CHECK: addi");
    let declare = |module: &mut Module| _ = func::declare(&module.builder(), "g", &[], &[]);
    run(declare, "").check_against("CHECK: func.func private @g()");
}

#[test]
fn names_are_kept_on_request() {
    run("cse", PRODUCT).check_against("CHECK: %0 = arith.muli %arg0, %arg1");
    run("cse", PRODUCT).keep_names().check_against("CHECK: %product = arith.muli %x, %y");
}

#[rstest]
#[case::unknown_pass(|| _ = run("licn", PRODUCT), "did you mean 'licm'")]
#[case::invalid_input(|| _ = run("cse", "func.func @f() -> i8 {\n return }"), "<input>:2:2: error")]
#[case::missing_file(|| _ = run("cse", file("missing.mlir")), "cannot read")]
#[case::invalid_output(|| _ = run(erase_all("func.return"), PRODUCT), "after the passes:\n\"builtin.module\"")]
#[case::no_check_lines(|| _ = run("cse", PRODUCT).check(), "there is no `CHECK:` line")]
#[case::check_lines(|| _ = run("cse", file("hoist.mlir")).check(), "on line 4 has no match")]
#[case::changed(|| _ = run(to_sums(), PRODUCT).unchanged(), "+    %0 = arith.addi %arg0, %arg1 : i8")]
#[case::wrong_value(|| _ = run("cse", PRODUCT).returns("f", args![2, 3], [5]), "@f(2, 3) returns [6], but [5] was")]
#[case::missing_function(|| _ = run("cse", PRODUCT).call("g", []), "there is no function 'g'")]
#[case::too_few_arguments(|| _ = run("cse", PRODUCT).call("f", args![1]), "takes 2 arguments")]
#[case::late_alias(|| _ = run("cse", PRODUCT).call("f", args![1, Arg::Alias(1)]), "which is not before it")]
#[case::lost_store(
    || _ = run(erase_all("memref.store"), STORE).call("f", args![3, [0; 4]]),
    "argument #1[3] was 9, and is now 0"
)]
#[case::new_trap(
    || _ = run(replace_products(|b, x, y| arith::divui(b, x, y)), PRODUCT).call("f", args![0, 0]),
    "@f(0, 0) stops after the passes:\n<input>:2:14: error"
)]
#[case::new_poison(
    || _ = run(replace_products(|b, x, y| arith::shli(b, x, y)), STORE).call("f", args![9, [0; 4]]),
    "was 81, and is now poison"
)]
#[case::original_is_undefined(
    || _ = run("cse", PRODUCT.replace("muli", "divui")).call("f", args![1, 0]),
    "stops even before the passes"
)]
fn a_failure_says_what_is_wrong(#[case] test: fn(), #[case] part: &str) {
    let message = failure(test);
    assert!(message.contains(part), "{message}");
}

#[test]
fn a_wrong_result_is_shown_with_the_change() {
    let outcome = run(to_sums(), PRODUCT).keep_names();
    outcome.call("f", args![2, 2]);
    expect![[r#"
        @f(2, 3) differs:
          result #0 was 6, and is now 5

        what the passes did:
        @@ -1,6 +1,6 @@
         module {
           func.func @f(%x: i8, %y: i8) -> i8 {
        -    %product = arith.muli %x, %y : i8
        +    %product = arith.addi %x, %y : i8
             return %product : i8
           }
         }
    "#]]
    .assert_eq(&failure(|| outcome.call("f", args![2, 3])));
}

#[test]
fn a_wrong_snapshot_fails() {
    // When blessing, it would be rewritten instead.
    if std::env::var_os("UPDATE_EXPECT").is_none() {
        failure(|| _ = run("cse", file("hoist.mlir")).expect(expect_file!["../files/hoist.expected.mlir"]));
    }
}

#[test]
fn poison_may_become_anything() {
    run(to_sums(), STORE).call("f", args![100, [0; 4]]);
}

#[rstest]
#[case::pointer("llvm.store", "argument #0[1] was 7, and is now 2")]
#[case::global("memref.store", "@counter[0] was 7, and is now 1")]
#[case::returned_buffer("memref.copy", "result #0[0] was 7, and is now poison")]
#[case::freed("memref.dealloc", "argument #1 was freed, and is now [1, 2]")]
fn all_memory_is_compared(#[case] erased: &'static str, #[case] difference: &str) {
    let text = "memref.global @counter : memref<1xi16> = dense<1>
      func.func @f(%p: !llvm.ptr, %m: memref<?x?xi16>) -> memref<1xi16> {
        %first = arith.constant 0 : index
        %seven = arith.constant 7 : i16
        %second = llvm.getelementptr %p[1] : (!llvm.ptr) -> !llvm.ptr, i16
        llvm.store %seven, %second : i16, !llvm.ptr
        %counter = memref.get_global @counter : memref<1xi16>
        memref.store %seven, %counter[%first] : memref<1xi16>
        %copy = memref.alloc() : memref<1xi16>
        memref.copy %counter, %copy : memref<1xi16> to memref<1xi16>
        memref.dealloc %m : memref<?x?xi16>
        return %copy : memref<1xi16>
      }";
    let arguments = args![[1_i16, 2], Arg::shaped(&[2, 1], [1, 2])];
    run("cse", text).call("f", &arguments);
    let message = failure(|| _ = run(erase_all(erased), text).call("f", &arguments));
    assert!(message.contains(difference), "{message}");
}

#[test]
fn a_global_is_compared_even_if_one_side_never_uses_it() {
    let text = "memref.global @flag : memref<i8> = dense<0>
      func.func @set() {
        %one = arith.constant 1 : i8
        %flag = memref.get_global @flag : memref<i8>
        memref.store %one, %flag[] : memref<i8>
        return
      }
      func.func @f() {
        call @set() : () -> ()
        return
      }";
    let message = failure(|| _ = run(erase_all("func.call"), text).call("f", []));
    assert!(message.contains("@flag[0] was 1, and is now 0"), "{message}");
}

#[test]
fn a_call_that_does_not_end_runs_out_of_fuel() {
    let text = "func.func @f() { cf.br ^again ^again: cf.br ^again }";
    let harness = Harness::new().with_limits(Limits { fuel: 100, ..Limits::default() });
    assert!(failure(|| _ = harness.run("cse", text).call("f", [])).contains("fuel"));
}

#[test]
fn a_default_that_mlirs_syntax_leaves_out_is_no_loss() {
    let text = r#"%m = memref.alloc() : memref<f32>
        %x = "memref.load"(%m) <{nontemporal = false}> : (memref<f32>) -> f32"#;
    Harness::new().run("licm", text).unchanged();
}

/// Its syntax cannot tell its two flags apart.
#[op("toy.switches", format = "(`on` $first^)? (`on` $second^)? attr-dict")]
struct Switches {
    first: Flag,
    second: Flag,
}

#[test]
fn syntax_that_loses_something_is_caught() {
    static TOY: Dialect = Dialect { name: "toy", ops: &[Switches::DEF], ..Dialect::EMPTY };
    let harness = Harness::new().with_context(&Context::new(oxlir::dialects::registry().with(&TOY)));
    harness.run("cse", "toy.switches on").unchanged();
    let message = failure(|| harness.run("cse", r#""toy.switches"() <{second}> : () -> ()"#));
    expect![[r#"
        the input changes when read back from custom syntax:
        @@ -1,3 +1,3 @@
         "builtin.module"() ({
        -  "toy.switches"() <{second}> : () -> ()
        +  "toy.switches"() <{first}> : () -> ()
         }) : () -> ()
    "#]]
    .assert_eq(&message);
}
