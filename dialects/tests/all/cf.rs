//! The `cf` dialect.

use expect_test::expect;
use oxlir_dialects::{cf, func};
use oxlir_ir::{InsertPoint, Module, Type};
use rstest::rstest;

use crate::{context, error, parse, with_op};

fn branching(flag_type: &str, branch: &str) -> String {
    format!("func.func @f(%flag: {flag_type}, %x: f32) {{\n{branch}\n^none:\nreturn\n^one(%y: f32):\nreturn\n}}")
}

#[rstest]
#[case("i1", "1", "1")]
#[case("i8", "-1", "255")]
#[case("i32", "4294967295", "4294967295")]
#[case("i63", "-1", "9223372036854775807")]
#[case("i64", "-1", "-1")]
#[case("i64", "18446744073709551615", "-1")]
#[case("i128", "-36893488147419103232", "-36893488147419103232")]
fn cases_are_written_so_that_they_read_back(#[case] ty: &str, #[case] value: &str, #[case] printed: &str) {
    let module = parse(&branching(ty, &format!("cf.switch %flag : {ty}, [default: ^none, {value}: ^none]")));
    let text = module.to_string();
    assert!(text.contains(&format!("\n      {printed}: ^bb1\n")), "{text}");
    assert_eq!(parse(&text).to_string(), text);
}

#[rstest]
#[case("i1", "cf.br ^one", "has 0 successor operands")]
#[case("i1", "cf.cond_br %flag, ^none, ^one(%flag : i1)", "type mismatch")]
#[case("i1", "cf.cond_br %flag weights([1]), ^none, ^none", "number of successors: 1 vs 2")]
#[case("i1", "cf.cond_br %flag weights([0, 0]), ^none, ^none", "cannot all be zero")]
#[case("i4097", "cf.switch %flag : i4097, [default: ^none, 1: ^none]", "at most 4096 bits wide")]
#[case("f32", "cf.switch %flag : f32, [default: ^none, 1: ^none]", "expected an integer flag")]
#[case("i8", "cf.switch %flag : i8, [default: ^none, 1: ^one(%x : f32), 2: ^one]", "has 0 successor operands")]
#[case("i8", "cf.switch %flag : i8, [default: ^none, 1: ^one(%x, %x : f32)]", "operands and types do not match")]
fn invalid_branches_are_refused(#[case] ty: &str, #[case] branch: &str, #[case] message: &str) {
    let error = error(&branching(ty, branch));
    assert!(error.starts_with("2: ") && error.contains(message), "{error}");
}

#[rstest]
#[case("array<i32: 0>", "", "number of case values")]
#[case("array<i32: 0>", ", case_values = dense<1> : vector<2xi8>", "number of case values")]
#[case("array<i32: 0>", ", case_values = dense<1> : vector<1xi32>", "should match case value type")]
#[case("array<i32>", ", case_values = dense<1> : vector<1xi8>", "must share out")]
#[case("array<i32: 1, -1>", ", case_values = dense<1> : vector<1xi8>", "must share out")]
fn a_generic_switch_must_be_consistent(#[case] sizes: &str, #[case] values: &str, #[case] message: &str) {
    let properties = format!("operandSegmentSizes = array<i32: 1, 0, 0>, case_operand_segments = {sizes}{values}");
    let error = error(&branching("i8", &format!("\"cf.switch\"(%flag)[^none, ^none] <{{{properties}}}> : (i8) -> ()")));
    assert!(error.starts_with("2: ") && error.contains(message), "{error}");
}

#[test]
fn an_assertion_is_neither_dead_nor_speculatable() {
    with_op("%c: i1", "cf.assert %c, \"no\"", |op| {
        assert!(!op.body.is_trivially_dead(op.id) && !op.body.is_speculatable(op.id));
    });
}

#[test]
fn builders_make_branches() {
    let module = Module::build(&context(), |m| {
        func::define(m, "pick", [Type::I1, Type::I8], |b, [c, n]| {
            let (test, skip, exit) = (b.block(&[]), b.block(&[]), b.block(&[Type::I8]));
            cf::cond_br(b, c, test, &[], exit, &[n]);
            b.in_block(test, |_| cf::switch(b, n, skip, &[], &[(1, skip, &[]), (2, exit, &[n])]));
            b.in_block(skip, |_| cf::br(b, exit, &[n]));
            b.set_point(InsertPoint::End(exit));
            b.body().arguments(exit)[0]
        })
    });
    expect![[r#"
        module {
          func.func @pick(%arg0: i1, %arg1: i8) -> i8 {
            cf.cond_br %arg0, ^bb1, ^bb3(%arg1 : i8)
          ^bb1:  // pred: ^bb0
            cf.switch %arg1 : i8, [
              default: ^bb2,
              1: ^bb2,
              2: ^bb3(%arg1 : i8)
            ]
          ^bb2:  // 2 preds: ^bb1, ^bb1
            cf.br ^bb3(%arg1 : i8)
          ^bb3(%0: i8):  // 3 preds: ^bb0, ^bb1, ^bb2
            return %0 : i8
          }
        }
    "#]]
    .assert_eq(&module.unwrap().to_string());
}
