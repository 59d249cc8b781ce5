//! The `math`, `index` and `ub` dialects.

use expect_test::expect;
use oxlir_dialects::arith::IntPredicate;
use oxlir_dialects::{func, index, math, ub};
use oxlir_ir::text::PrintOptions;
use oxlir_ir::{Module, OpRef, Type};
use rstest::rstest;

use crate::{context, error, in_function, with_op};

const ARGUMENTS: &str = "%n: index, %i: i32, %x: f32, %xs: vector<2xf32>, %is: vector<3xi32>";

#[rstest]
#[case("math.sqrt %x : f32", true, false)]
#[case("math.sqrt %x fastmath<nnan> : f32", true, true)]
#[case("math.ipowi %n, %n : index", false, false)]
#[case("math.ipowi %zero, %minus : index", false, false)]
#[case("math.ipowi %n, %zero : index", true, false)]
#[case("math.ipowi %minus, %n : index", true, false)]
#[case("index.divs %n, %n", false, false)]
#[case("index.rems %n, %minus", false, false)]
#[case("index.remu %n, %minus", true, false)]
#[case("index.ceildivu %n, %zero", false, false)]
#[case("index.shl %n, %n", true, true)]
#[case("index.shl %n, %zero", true, false)]
#[case("ub.poison : i1", true, true)]
fn operands_decide_speculation_and_poison(#[case] text: &str, #[case] speculatable: bool, #[case] poison: bool) {
    let ops = format!("%zero = index.constant 0\n%minus = index.constant -1\n%0 = {text}");
    let answers = |op: OpRef<'_>| (op.body.is_speculatable(op.id), op.body.may_be_poison(op.results()[0]));
    assert_eq!(with_op(ARGUMENTS, &ops, answers), (speculatable, poison));
}

#[rstest]
#[case("math.sqrt %i : i32", "must be floating-point-like")]
#[case("math.fpowi %xs, %i : vector<2xf32>, i32", "requires the same shape")]
#[case("math.fpowi %xs, %is : vector<2xf32>, vector<3xi32>", "must have the same shape")]
#[case("index.casts %i : i32 to i64", "are cast incompatible")]
#[case("index.castu %n : index to index", "are cast incompatible")]
#[case("index.cmp less(%n, %n)", "got: less")]
#[case("ub.poison <1> : i32", "poison attribute")]
fn invalid_ops_are_refused(#[case] text: &str, #[case] message: &str) {
    let error = error(&in_function(ARGUMENTS, &format!("%0 = {text}")));
    assert!(error.starts_with("2: ") && error.contains(message), "{error}");
}

#[test]
fn builders_fill_in_properties() {
    let module = Module::build(&context(), |m| {
        func::define(m, "f", [Type::INDEX], |b, [n]| {
            [index::cmp(b, IntPredicate::Uge, n, index::constant(b, 2)), math::isnan(b, ub::poison(b, Type::F32))]
        })
    });
    expect![[r#"
        "builtin.module"() ({
          "func.func"() <{function_type = (index) -> (i1, i1), sym_name = "f"}> ({
          ^bb0(%arg0: index):
            %0 = "index.constant"() <{value = 2 : index}> : () -> index
            %1 = "index.cmp"(%arg0, %0) <{pred = #index<cmp_predicate uge>}> : (index, index) -> i1
            %2 = "ub.poison"() <{value = #ub.poison}> : () -> f32
            %3 = "math.isnan"(%2) <{fastmath = #arith.fastmath<none>}> : (f32) -> i1
            "func.return"(%1, %3) : (i1, i1) -> ()
          }) : () -> ()
        }) : () -> ()
    "#]]
    .assert_eq(&module.unwrap().to_text(PrintOptions { generic: true, ..PrintOptions::default() }));
}
