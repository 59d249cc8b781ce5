//! The verifier, and the checks of `arith`, `func` and `scf`.

use expect_test::expect;
use oxlir_ir::Module;
use rstest::rstest;

use crate::{context, error, parse};

/// `ops` from line 2 of a function.
fn in_function(ops: &str) -> String {
    format!("func.func @f(%i: i32, %n: index, %x: f32, %c: i1, %v: vector<2xi32>) {{\n{ops}\nreturn\n}}")
}

#[rstest]
#[case("return", "2: 'func.return' op must be the last operation")]
#[case("scf.yield\n^next:", "2: 'scf.yield' op expects parent op to be one of")]
#[case("%0 = arith.addi %i, %i : i32\n^next:", "2: 'arith.addi' op ends a block with no terminator")]
#[case("%0 = \"arith.addi\"(%i) : (i32) -> i32", "2: 'arith.addi' op requires 2 operands, but found 1")]
#[case("%0 = \"arith.addi\"(%i, %n) : (i32, index) -> i32", "2: 'arith.addi' op requires the same type")]
#[case("%0 = arith.addi %x, %x : f32", "2: 'arith.addi' op operand #0 must be signless-integer-like, but got 'f32'")]
#[case("%0 = \"arith.cmpi\"(%i, %i) : (i32, i32) -> i1", "2: 'arith.cmpi' op requires attribute 'predicate'")]
#[case(
    "%0 = \"arith.cmpi\"(%i, %i) <{predicate = 10}> : (i32, i32) -> i1",
    "2: 'arith.cmpi' op attribute 'predicate' failed"
)]
#[case(
    "%0 = arith.extsi %i : i32 to i32",
    "2: 'arith.extsi' op operand type 'i32' and result type 'i32' are cast incompatible"
)]
#[case("%0 = arith.extsi %v : vector<2xi32> to vector<3xi64>", "2: 'arith.extsi' op all non-scalar operands/results")]
#[case("%0 = arith.constant 1 : si8", "2: 'arith.constant' op integer return type must be signless")]
#[case("call @gone() : () -> ()", "2: 'func.call' op '@gone' does not reference a valid function")]
#[case("call @f(%i) : (i32) -> ()", "2: 'func.call' op has 1 operands, but there are 5 callee arguments")]
#[case("return %i : i32\n^next:", "2: 'func.return' op has 1 return operands, but there are 0 function results")]
#[case("func.func private @g()", "2: 'func.func' op symbol's parent must have the SymbolTable trait")]
#[case("%0 = scf.if %c -> i32 {\nscf.yield %i : i32\n}", "2: 'scf.if' op must have an else block")]
#[case(
    "scf.for %k = %n to %n step %n {\nscf.yield %i : i32\n}",
    "2: 'scf.for' op has 1 yielded values, but there are 0 results"
)]
#[case("scf.while : () -> () {\nscf.yield\n} do {\nscf.yield\n}", "2: 'scf.while' op expects the 'before' region")]
#[case(
    "\"scf.parallel\"(%n) ({\nscf.reduce\n}) : (index) -> ()",
    "2: 'scf.parallel' op requires attribute 'operandSegmentSizes'"
)]
#[case("%0 = arith.addi %0, %i : i32", "2: operand #0 does not dominate this use")]
#[case("%0 = scf.execute_region -> i32 {\nscf.yield %0 : i32\n}", "3: operand #0 does not dominate this use")]
#[case(
    "\"t.use\"(%in) : (i1) -> ()\n\"t.r\"() ({\n%in = \"t.v\"() : () -> i1\n}) : () -> ()",
    "2: operand #0 does not dominate"
)]
#[case(
    "return\n^dead:\nscf.if %c {\n\"t.use\"(%0) : (i32) -> ()\n}\n%0 = arith.addi %i, %i : i32",
    "5: operand #0 does not dominate this use"
)]
#[case("builtin.module {\n\"t.use\"(%i) : (i32) -> ()\n}", "3: 't.use' op using value defined outside the region")]
#[case(
    "\"t.r\"() ({\n^top:\n\"t.br\"()[^top] : () -> ()\n}) : () -> ()",
    "2: 't.r' op entry block of region may not have predecessors"
)]
fn invalid_ops_are_refused(#[case] ops: &str, #[case] expected: &str) {
    let found = error(&in_function(ops));
    assert!(found.starts_with(expected), "{found}");
}

#[rstest]
#[case("func.func private @f()\nfunc.func private @f()", "2: redefinition of symbol named 'f'")]
#[case("func.func @f()", "1: 'func.func' op symbol declaration cannot have public visibility")]
#[case("func.func private @f(i32 {plain})", "1: 'func.func' op arguments may only have dialect attributes")]
#[case(
    "%0 = \"t.v\"() : () -> i1\nfunc.func @f() -> i1 {\nreturn %0 : i1\n}",
    "3: using value defined outside the region"
)]
#[case(
    "func.func @f() {\ncall @g() : () -> ()\nreturn\n}\n\"func.func\"() <{sym_name = \"g\"}> ({}) : () -> ()",
    "5: 'func.func' op requires attribute 'function_type'"
)]
fn invalid_modules_are_refused(#[case] text: &str, #[case] expected: &str) {
    let found = error(text);
    assert!(found.starts_with(expected), "{found}");
}

const DIAMOND: &str = r#""t.br"()[^left, ^right] : () -> ()
^left:
  %l = "t.v"() : () -> i1
  "t.br"()[^join] : () -> ()
^right:
  "t.br"()[^SECOND] : () -> ()
^join:
  "t.use"(%l) : (i1) -> ()"#;

#[test]
fn dominance_follows_branches() {
    assert!(Module::parse(&context(), in_function(&DIAMOND.replace("SECOND", "left"))).is_ok());
    let error = Module::parse(&context(), in_function(&DIAMOND.replace("SECOND", "join"))).unwrap_err();
    expect![[r#"
        <string>:9:3: error: operand #0 does not dominate this use
          "t.use"(%l) : (i1) -> ()
          ^
        <string>:4:8: note: operand defined here
          %l = "t.v"() : () -> i1
               ^"#]]
    .assert_eq(&error.to_string());
}

#[rstest]
#[case::graph_region("\"t.graph\"() ({\n%0 = arith.addi %1, %i : i32\n%1 = arith.addi %0, %i : i32\n}) : () -> ()")]
#[case::unreachable_block("return\n^dead:\n%0 = arith.addi %0, %i : i32")]
#[case::symbol_behind_an_unknown_op("\"t.table\"() ({\nfunc.call @unseen() : () -> ()\n}) : () -> ()")]
fn what_cannot_be_judged_is_accepted(#[case] ops: &str) {
    assert!(parse(&in_function(ops)).lookup("f").is_some());
}
