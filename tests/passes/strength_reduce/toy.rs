//! A user's dialect gets the same optimisation through the interfaces alone.

#[path = "../../../examples/loop_dialect/toy.rs"]
#[allow(dead_code, reason = "the example uses the rest")]
mod dialect;

use oxlir::Module;
use oxlir::testing::{args, expect, run};
use rstest::rstest;

use super::reduce;

#[test]
fn its_own_ops_are_created_and_a_cast_that_it_lacks_is_not() {
    let text = r#"func.func @f(%n: i32, %small: i8) {
      "toy.repeat"(%n) ({
      ^bb0(%i: i32):
        %five = toy.number 5 : i32
        %x = toy.times %i, %n : i32
        %y = toy.plus %x, %five : i32
        %wide = arith.extsi %small : i8 to i32
        %z = toy.times %i, %wide : i32
        "test.op"(%y, %z) : (i32, i32) -> ()
        "toy.again"() : () -> ()
      }) : (i32) -> ()
      return
    }"#;
    let module = Module::parse(&oxlir::context_with(&[&dialect::TOY]), text).unwrap();
    reduce(module).expect(expect![[r#"
        module {
          func.func @f(%arg0: i32, %arg1: i8) {
            %0 = toy.number 5 : i32
            %1 = "toy.repeat"(%arg0, %0) ({
            ^bb0(%arg2: i32, %arg3: i32):
              %2 = arith.extsi %arg1 : i8 to i32
              %3 = toy.times %arg2, %2 : i32
              "test.op"(%arg3, %3) : (i32, i32) -> ()
              %4 = toy.plus %arg3, %arg0 : i32
              "toy.again"(%4) : (i32) -> ()
            }) : (i32, i32) -> i32
            return
          }
        }
    "#]]);
}

#[rstest]
fn its_loop_drops_a_dead_carried_value(#[values("dce", "canonicalize", "strength-reduce")] pass: &str) {
    let text = r#"func.func @f(%n: i32, %k: i32) -> i32 {
      %r:2 = "toy.repeat"(%n, %n, %k) ({
      ^bb0(%i: i32, %dead: i32, %sum: i32):
        %idle = toy.plus %dead, %k : i32
        %next = toy.plus %sum, %i : i32
        "toy.again"(%idle, %next) : (i32, i32) -> ()
      }) : (i32, i32, i32) -> (i32, i32)
      return %r#1 : i32
    }"#;
    let module = Module::parse(&oxlir::context_with(&[&dialect::TOY]), text).unwrap();
    run(pass, module).returns("f", args![4, 10], [16]).check_against("CHECK: }) : (i32, i32) -> i32");
}
