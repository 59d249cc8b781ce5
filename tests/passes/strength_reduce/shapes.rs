//! Each kind of candidate, in each kind of loop, run before and after.

use oxlir::testing::{args, expect};
use rstest::rstest;

use super::{products_in_loops, reduce};

/// Mixes `%x` into `%h`, giving `%mixed`, without a product.
const MIX: &str = "%turned = arith.shrui %h, %c1 : i64\n%spread = arith.addi %h, %turned : i64\n%mixed = arith.xori %spread, %x : i64";

/// Loops in which `%i` runs from `%from` to `%to`, around `OPS`, which turn `%h` into `%mixed`.
const FOR: &str =
    "%out = scf.for %i = %from to %to step %c1 iter_args(%h = %k) -> i64 : i64 { OPS\nscf.yield %mixed : i64 }";
const TEST_FIRST: &str = "%end, %out = scf.while (%j = %from, %g = %k) : (i64, i64) -> (i64, i64) {
    %more = arith.cmpi slt, %j, %to : i64
    scf.condition(%more) %j, %g : i64, i64
  } do { ^bb0(%i: i64, %h: i64):
    %next = arith.addi %i, %c1 : i64
    OPS
    scf.yield %next, %mixed : i64, i64
  }";
const TEST_LAST: &str = "%end, %out = scf.while (%i = %from, %h = %k) : (i64, i64) -> (i64, i64) {
    %next = arith.addi %i, %c1 : i64
    OPS
    %more = arith.cmpi slt, %next, %to : i64
    scf.condition(%more) %next, %mixed : i64, i64
  } do { ^bb0(%j: i64, %g: i64):
    scf.yield %j, %g : i64, i64
  }";

fn function(ops: &str) -> String {
    format!(
        "func.func @f(%from: i64, %to: i64, %k: i64) -> i64 {{
          %c1 = arith.constant 1 : i64
          %c3 = arith.constant 3 : i64
          {ops}
          return %out : i64
        }}"
    )
}

#[rstest]
#[case::affine("%x = arith.muli %i, %k : i64", 1)]
#[case::quadratic("%square = arith.muli %i, %i : i64\n%x = arith.muli %square, %k : i64", 2)]
#[case::before_and_after_the_increment(
    "%later = arith.addi %i, %c1 : i64
     %b = arith.muli %later, %k : i64
     %a = arith.muli %i, %k : i64
     %x = arith.ori %a, %b : i64",
    1
)]
#[case::through_a_conditional(
    "%odd = arith.trunci %i : i64 to i1
     %x = scf.if %odd -> i64 {
       %sum = scf.for %j2 = %c1 to %c3 step %c1 iter_args(%s = %h) -> i64 : i64 {
         %p = arith.muli %i, %j2 : i64
         %t = arith.xori %s, %p : i64
         scf.yield %t : i64
       }
       scf.yield %sum : i64
     } else { scf.yield %k : i64 }",
    1
)]
fn no_product_stays(#[values(FOR, TEST_FIRST, TEST_LAST)] shape: &str, #[case] ops: &str, #[case] carried: u64) {
    let outcome = reduce(function(&shape.replace("OPS", &format!("{ops}\n{MIX}"))));
    assert_eq!((products_in_loops(outcome.module()), outcome.statistic("carried")), (0, carried), "{}", outcome.text());
    for (from, to, k) in [(0, 0, 5), (-3, 9, 7), (5, 11, i64::MAX / 3)] {
        outcome.call("f", args![from, to, k]);
    }
}

#[test]
fn a_use_after_the_increment_is_the_increment() {
    let ops = "%b = arith.muli %next, %k : i64\n%a = arith.muli %i, %k : i64\n%x = arith.ori %a, %b : i64\n%mixed = arith.xori %h, %x : i64";
    reduce(function(&TEST_LAST.replace("OPS", ops))).keep_names().expect(expect![[r#"
        module {
          func.func @f(%from: i64, %to: i64, %k: i64) -> i64 {
            %c1 = arith.constant 1 : i64
            %c3 = arith.constant 3 : i64
            %0 = arith.muli %k, %from : i64
            %end, %out, %1 = scf.while (%i = %from, %h = %k, %arg0 = %0) : (i64, i64, i64) -> (i64, i64, i64) {
              %next = arith.addi %i, %c1 : i64
              %2 = arith.addi %arg0, %k : i64
              %x = arith.ori %arg0, %2 : i64
              %mixed = arith.xori %h, %x : i64
              %more = arith.cmpi slt, %next, %to : i64
              scf.condition(%more) %next, %mixed, %2 : i64, i64, i64
            } do {
            ^bb0(%j: i64, %g: i64, %arg0: i64):
              scf.yield %j, %g, %arg0 : i64, i64, i64
            }
            return %out : i64
          }
        }
    "#]]);
}

#[test]
fn a_product_after_the_loop_is_the_result_of_the_variable() {
    let body = TEST_LAST.replace("OPS", &format!("%x = arith.muli %i, %k : i64\n{MIX}")).replace("%out =", "%hash =");
    let outcome =
        reduce(function(&format!("{body}\n%last = arith.muli %end, %k : i64\n%out = arith.xori %last, %hash : i64")));
    assert_eq!(outcome.text().matches("arith.muli").count(), 1, "only the start: {}", outcome.text());
    outcome.call("f", args![2i64, 9i64, 11i64]).call("f", args![9i64, 2i64, -4i64]);
}

#[test]
fn addresses_become_pointers_stepped_by_bytes() {
    let text = "func.func @f(%p: !llvm.ptr, %n: i64) {
      %c0 = arith.constant 0 : i64
      %c1 = arith.constant 1 : i64
      scf.for %i = %c0 to %n step %c1 : i64 {
        %first = llvm.getelementptr inbounds %p[%i, 0] : (!llvm.ptr, i64) -> !llvm.ptr, !llvm.struct<(i32, f64)>
        %second = llvm.getelementptr inbounds %p[%i, 1] : (!llvm.ptr, i64) -> !llvm.ptr, !llvm.struct<(i32, f64)>
        %x = llvm.load %first : !llvm.ptr -> i32
        llvm.store %x, %second : i32, !llvm.ptr
      }
      return
    }";
    let outcome = reduce(text);
    let counts = ["gep-candidates", "gep-reduced", "arithmetic-candidates"].map(|name| outcome.statistic(name));
    assert_eq!(counts, [2, 2, 0]);
    let [(_, _, in_the_loop)] = outcome.report().passes[0].places[..] else { panic!("there is one loop") };
    assert_eq!(in_the_loop, 2);
    outcome.keep_names().expect(expect![[r#"
        module {
          func.func @f(%p: !llvm.ptr, %n: i64) {
            %c0 = arith.constant 0 : i64
            %c1 = arith.constant 1 : i64
            %c16_i64 = arith.constant 16 : i64
            %c8_i64 = arith.constant 8 : i64
            %0 = scf.for %i = %c0 to %n step %c1 iter_args(%arg0 = %p) -> (!llvm.ptr)  : i64 {
              %1 = llvm.getelementptr %arg0[%c8_i64] : (!llvm.ptr, i64) -> !llvm.ptr, i8
              %x = llvm.load %arg0 : !llvm.ptr -> i32
              llvm.store %x, %1 : i32, !llvm.ptr
              %2 = llvm.getelementptr %arg0[%c16_i64] : (!llvm.ptr, i64) -> !llvm.ptr, i8
              scf.yield %2 : !llvm.ptr
            }
            return
          }
        }
    "#]]);
}

#[test]
fn a_division_in_a_step_cannot_trap_where_it_goes() {
    let ops = "%zero = arith.constant 0 : i64
      %safe = arith.cmpi ne, %k, %zero : i64
      %x = scf.if %safe -> i64 {
        %q = arith.divui %to, %k : i64
        %p = arith.muli %q, %i : i64
        scf.yield %p : i64
      } else { scf.yield %i : i64 }";
    let outcome = reduce(function(&FOR.replace("OPS", &format!("{ops}\n{MIX}"))));
    assert_eq!(products_in_loops(outcome.module()), 0);
    outcome.call("f", args![1i64, 20i64, 0i64]).call("f", args![1i64, 20i64, 3i64]);
}

#[test]
fn wide_constants_are_put_together() {
    let ops = "%wide = arith.extsi %i : i64 to i128
      %big = arith.constant -85070591730234615865843651857942052861 : i128
      %product = arith.muli %wide, %big : i128
      %c64 = arith.constant 64 : i128
      %high = arith.shrsi %product, %c64 : i128
      %x = arith.trunci %high : i128 to i64";
    let outcome = reduce(function(&FOR.replace("OPS", &format!("{ops}\n{MIX}"))));
    assert_eq!(products_in_loops(outcome.module()), 0);
    outcome.call("f", args![-4i64, 9i64, 1i64]);
}

#[test]
fn equal_variables_become_one() {
    let ops = "%a, %b, %out = scf.for %i = %from to %to step %c1 iter_args(%u = %k, %v = %k, %h = %k) -> (i64, i64, i64) : i64 {
        %x = arith.ori %u, %v : i64
        %mixed = arith.xori %h, %x : i64
        %u1 = arith.addi %u, %c1 : i64
        %u2 = arith.addi %u1, %c1 : i64
        %v3 = arith.addi %v, %c3 : i64
        %v2 = arith.subi %v3, %c1 : i64
        scf.yield %u2, %v2, %mixed : i64, i64, i64
      }";
    assert_eq!(reduce(function(ops)).call("f", args![0i64, 7i64, 5i64]).statistic("dropped"), 1);
}

#[test]
fn an_outer_loop_without_room_computes_the_start() {
    let inner = "%x = scf.for %j = %from to %to step %c1 iter_args(%s = %h) -> i64 : i64 {
        %p = arith.muli %i, %k : i64
        %t = arith.xori %s, %p : i64
        %u = arith.addi %t, %j : i64
        scf.yield %u : i64
      }";
    let text = function(&FOR.replace("OPS", &format!("{inner}\n{MIX}")));
    oxlir::testing::run("strength-reduce{max-carried=1}", text)
        .call("f", args![-2i64, 5i64, 9i64])
        .check_against("CHECK: scf.for\nCHECK: arith.muli\nCHECK: scf.for\nCHECK-NOT: arith.muli");
}
