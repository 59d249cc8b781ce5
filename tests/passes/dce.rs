use oxlir::testing::run;
use rstest::rstest;

use crate::canonicalize::assert_becomes;

#[rstest]
#[case::chain("%a = memref.load %m[%i] : memref<?xi8>; %b = arith.divsi %a, %x : i8", "")]
#[case::unreachable_cycle(
    "cf.br ^e; ^a: %r = arith.addi %s, %x : i8; cf.br ^b; ^b: %s = arith.addi %r, %x : i8; cf.br ^a; ^e: ",
    "cf.br ^e; ^e: "
)]
#[case::counter_through_a_nest(
    "%r = scf.for %j = %i to %n step %i iter_args(%a = %x) -> i8 {
       %s = scf.for %l = %i to %n step %i iter_args(%b = %a) -> i8 {
         %t = arith.cmpi eq, %b, %y : i8;
         %e = scf.if %t -> i8 { %g = arith.addi %b, %y : i8; scf.yield %g : i8 } else { scf.yield %b : i8 };
         use %l : index; scf.yield %e : i8
       }; scf.yield %s : i8
     }",
    "scf.for %j = %i to %n step %i { scf.for %l = %i to %n step %i {; use %l : index; } }"
)]
#[case::dead_value_of_a_live_one(
    "%r:2 = scf.for %j = %i to %n step %i iter_args(%a = %x, %b = %y) -> (i8, i8) {;
       use %a : i8; %e = arith.addi %a, %b : i8; %g = arith.addi %a, %y : i8; scf.yield %g, %e : i8, i8 }",
    "%r = scf.for %j = %i to %n step %i iter_args(%a = %x) -> i8 {; use %a : i8; %g = arith.addi %a, %y : i8; scf.yield %g : i8 }"
)]
#[case::needed_a_trip_later(
    "%r:2 = scf.for %j = %i to %n step %i iter_args(%a = %x, %b = %y) -> (i8, i8) { scf.yield %b, %a : i8, i8 }; use %r#0 : i8",
    "same"
)]
#[case::may_not_end(
    "%r = scf.while (%a = %x) : (i8) -> i8 { scf.condition(%c) %a : i8 } do { ^b(%b: i8): %e = arith.addi %b, %y : i8; scf.yield %e : i8 }",
    "scf.while : () -> () { scf.condition(%c) } do { scf.yield }"
)]
#[case::block_argument(
    "cf.br ^a(%x : i8); ^a(%r: i8): %s = arith.addi %r, %y : i8; cf.switch %w : i32, [default: ^e, 1: ^a(%s : i8), 2: ^a(%r : i8)]; ^e: ",
    "cf.br ^a; ^a: cf.switch %w : i32, [default: ^e, 1: ^a, 2: ^a]; ^e: "
)]
#[case::unknown_branch("\"other.go\"(%x)[^a] : (i8) -> (); ^a(%r: i8): ", "same")]
#[case::unused_result(
    "%r = scf.if %c -> i8 {; use %x : i8; scf.yield %x : i8 } else { %a = arith.addi %x, %y : i8; scf.yield %a : i8 }",
    "scf.if %c {; use %x : i8; } else { }"
)]
fn dead_code(#[case] before: &str, #[case] after: &str) {
    assert_becomes("dce", before, if after == "same" { before } else { after });
}

#[rstest]
#[case::public("func.func @s() { return }", 0)]
#[case::private(r#"func.func private @s()  memref.global "private" @t : memref<i8>"#, 2)]
#[case::called("func.func private @s()  func.func @main() { call @s() : () -> () return }", 0)]
#[case::cycle(
    "func.func private @s() { call @t() : () -> () return }  func.func private @t() { call @s() : () -> () return }",
    2
)]
#[case::deep_in_an_attribute(r#"func.func private @s()  "other.op"() {a = [{b = @s}]} : () -> ()"#, 0)]
#[case::in_unknown_text(
    r#"func.func private @s()  func.func private @"t u"()  "other.op"() {a = #other.a<@s, @"t u">} : () -> ()"#,
    0
)]
#[case::in_a_type(r#"func.func private @s()  %0 = "other.op"() : () -> tensor<1xi8, @s>"#, 0)]
#[case::in_an_unknown_op(
    r#"func.func private @s()  "other.op"() ({ "other.use"() {a = @s} : () -> () }) : () -> ()"#,
    0
)]
#[case::unknown_symbol(r#""other.op"() {sym_name = "s", sym_visibility = "private"} : () -> ()"#, 0)]
#[case::nested(
    r#"module @m { func.func nested @s()  func.func nested @t() }  "other.op"() {a = @m::@s} : () -> ()"#,
    1
)]
#[case::same_name(r#"func.func private @s()  module { func.func private @s()  "other.op"() {a = @s} : () -> () }"#, 1)]
#[case::dead_table(
    r#"module @m attributes {sym_visibility = "private"} { func.func private @s()  func.func @t() { return } }"#,
    1
)]
fn dead_symbols(#[case] text: &str, #[case] erased: u64) {
    assert_eq!(run("symbol-dce", text).statistic("erased"), erased);
}
