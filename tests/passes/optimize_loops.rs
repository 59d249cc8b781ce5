//! The whole pipeline. Each test also checks that a second run changes nothing.

use oxlir::IntegerFunction::{Mul, ShiftLeft};
use oxlir::pass::{Goal, Pass, PassManager, Pipeline, Reason, Remarks};
use oxlir::passes::analysis::scev::Budget;
use oxlir::passes::optimize_loops::optimize_loops;
use oxlir::testing::{Arg, Harness, Outcome, args, seeds};
use oxlir::{Context, Diagnostic, Location, Module, WalkOrder};
use rstest::rstest;

/// Knows the pass `is-final`, which fails if `optimize-loops` finds anything to do.
fn harness() -> Harness {
    Harness::new().with_pass(Pass::function("is-final", |body, cx| {
        let again = optimize_loops(body, cx.regions(), cx.function(body), Budget::default(), &mut Remarks::default());
        if again.changed {
            return Err(Diagnostic::error(body.cx(), Location::UNKNOWN, format_args!("a second run did {again:?}")));
        }
        cx.set_changed(false);
        Ok(())
    }))
}

fn optimize(text: &str) -> Outcome {
    let outcome = harness().run("optimize-loops", text);
    harness().run("is-final", outcome.text());
    outcome
}

/// The names of the ops within the innermost loops of `f`, which must have no product.
fn innermost_ops(outcome: &Outcome) -> Vec<&str> {
    let body = outcome.module().lookup("f").unwrap().regions().0;
    let is_loop = |&op: &_| body.is_loop(op);
    let loops = body.walk_regions(body.roots(), WalkOrder::Pre).filter(is_loop);
    let innermost = loops.filter(|&op| body.walk(op, WalkOrder::Pre).filter(is_loop).count() == 1);
    let ops: Vec<_> = innermost.flat_map(|op| body.walk(op, WalkOrder::Pre).skip(1)).collect();
    let is_product = |&op: &_| body.integer_op(op).is_some_and(|own| matches!(own.function, Mul | ShiftLeft));
    assert!(!ops.iter().any(is_product), "{}", outcome.text());
    ops.into_iter().map(|op| body.name(op)).collect()
}

fn matrix(rows: i64, columns: i64) -> Arg {
    Arg::shaped(&[rows, columns], (0..rows * columns).map(|index| index * 7 % 11))
}

#[test]
fn generated_programs_keep_their_meaning_and_are_final() {
    let summary = harness().fuzz("optimize-loops,is-final", seeds(100));
    assert!(summary.changed_by("optimize-loops") * 10 >= summary.compared * 9, "{summary}");
}

#[rstest]
fn an_affine_matrix_product_keeps_only_its_work(#[values("memref<?x?xi64>", "memref<4x4xi64>")] ty: &str) {
    let outcome = optimize(&format!(
        "func.func @f(%n: index, %x: {ty}, %y: {ty}, %z: {ty}) {{
          %a, %b, %c = memref.distinct_objects %x, %y, %z : {ty}, {ty}, {ty}
          affine.for %i = 0 to %n {{
            affine.for %j = 0 to %n {{
              affine.for %k = 0 to %n {{
                %p = affine.load %a[%i, %k] : {ty}
                %q = affine.load %b[%k, %j] : {ty}
                %r = affine.load %c[%i, %j] : {ty}
                %s = arith.xori %p, %q : i64
                %t = arith.addi %r, %s : i64
                affine.store %t, %c[%i, %j] : {ty}
              }}
            }}
          }}
          return
        }}"
    ));
    let expected = ["memref.load", "memref.load", "arith.xori", "arith.addi", "arith.addi", "scf.yield"];
    assert_eq!(innermost_ops(&outcome), expected);
    for n in [0i64, 3, 4] {
        outcome.call("f", args![n, matrix(4, 4), matrix(4, 4), matrix(4, 4)]);
    }
}

#[test]
fn a_triangle_read_backwards_under_a_condition_has_no_product() {
    let outcome = optimize(
        "func.func @f(%n: index, %a: memref<?x?xi64>) {
          affine.for %i = 0 to %n {
            affine.for %j = affine_map<(i)[n] -> (n - i)>(%i)[%n] to %n {
              affine.if affine_set<(j) : (j - 2 >= 0)>(%j) {
                %x = affine.load %a[symbol(%n) - 1 - %j, %i] : memref<?x?xi64>
                affine.store %x, %a[%j - 2, symbol(%n) - 1 - %i] : memref<?x?xi64>
              }
            }
          }
          return
        }",
    );
    assert!(innermost_ops(&outcome).contains(&"memref.store"));
    outcome.call("f", args![5i64, matrix(5, 6)]);
}

#[test]
fn subviews_of_subviews_leave_no_product() {
    let (tile, column) = ("memref<?x?xi64, strided<[?, 1], offset: ?>>", "memref<?xi64, strided<[?], offset: ?>>");
    let outcome = optimize(&format!(
        "func.func @f(%n: index, %a: memref<?x?xi64>, %x: i64) {{
          affine.for %i = 0 to %n {{
            %tile = memref.subview %a[%i, 1] [%n, %n] [1, 1] : memref<?x?xi64> to {tile}
            %column = memref.subview %tile[0, %i] [%n, 1] [1, 1] : {tile} to {column}
            affine.store %x, %column[%i] : {column}
          }}
          return
        }}"
    ));
    assert_eq!(innermost_ops(&outcome), ["memref.store", "arith.addi", "scf.yield"]);
    outcome.call("f", args![3i64, matrix(5, 4), -1i64]);
}

#[rstest]
fn a_narrow_counter_read_backwards_has_no_product(#[values("%c0", "%c1")] lower: &str) {
    let outcome = optimize(&format!(
        "func.func @f(%n: i8, %j: index, %a: memref<?x?xi64>) {{
          %c0 = arith.constant 0 : i8
          %c1 = arith.constant 1 : i8
          scf.for %i = {lower} to %n step %c1 : i8 {{
            %left = arith.subi %n, %i : i8
            %last = arith.subi %left, %c1 : i8
            %row = arith.index_cast %last : i8 to index
            %x = arith.extsi %i : i8 to i64
            memref.store %x, %a[%row, %j] : memref<?x?xi64>
          }}
          return
        }}"
    ));
    assert!(innermost_ops(&outcome).contains(&"memref.store"));
    for n in [i8::MIN, 0, 1, 5, i8::MAX] {
        outcome.call("f", args![n, 1i64, matrix(127, 2)]);
    }
}

#[test]
fn remarks_are_about_the_final_code() {
    let text = "func.func @f(%n: index, %a: memref<?xindex>, %b: memref<?xindex>) {
      affine.for %i = 0 to %n {
        %scale = affine.load %a[0] : memref<?xindex>
        %x = arith.muli %i, %scale : index
        affine.store %x, %b[%i * 3] : memref<?xindex>
      }
      return
    }";
    let mut module = Module::parse(&Context::new(oxlir::dialects::registry()), text).unwrap();
    let mut manager = PassManager::new(Pipeline::new().then(oxlir::passes::optimize_loops::pass())).with_remarks(true);
    manager.run(&mut module).unwrap();
    let said: Vec<_> = manager.report().remarks.iter().map(|remark| (remark.goal, remark.reason)).collect();
    assert_eq!(said, [(Goal::Hoist, Reason::MayAlias), (Goal::Reduce, Reason::NoRecurrence)]);
}

/// On i386 the struct takes 12 bytes and its last field is at 4; on x86-64 those are 16 and 8.
#[rstest]
#[case::none("", true)]
#[case::x86_64(r#"llvm.data_layout = "e-m:e-p270:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128""#, true)]
#[case::aarch64(r#"llvm.data_layout = "e-i8:8:32-i64:64-i128:128-Fn32", llvm.target_triple = "aarch64""#, true)]
#[case::same_table(
    "dlti.dl_spec = #dlti.dl_spec<!llvm.ptr = dense<64> : vector<4xi64>, i1 = dense<8> : vector<2xi64>>",
    true
)]
#[case::i386(r#"llvm.data_layout = "e-m:e-p:32:32-i128:128-f64:32:64-f80:32-n8:16:32-S128""#, false)]
#[case::wasm32(r#"llvm.data_layout = "e-m:e-p:32:32-i64:64-i128:128-n32:64-S128""#, false)]
#[case::only_a_triple(r#"llvm.target_triple = "i386-pc-linux""#, false)]
#[case::other_table("dlti.dl_spec = #dlti.dl_spec<i64 = dense<[32, 64]> : vector<2xi64>>", false)]
#[case::narrow_pointers("dlti.dl_spec = #dlti.dl_spec<!llvm.ptr = dense<[32, 64, 64]> : vector<3xi64>>", false)]
fn a_struct_is_taken_apart_only_where_its_layout_is_known(#[case] target: &str, #[case] is_known: bool) {
    let text = format!(
        "module attributes {{{target}}} {{ module {{
          func.func @f(%n: i64, %one: i64, %p: !llvm.ptr, %q: !llvm.ptr) {{
            %field = llvm.getelementptr %p[0, 1] : (!llvm.ptr) -> !llvm.ptr, !llvm.struct<(i32, i64)>
            %bytes = llvm.getelementptr %p[4] : (!llvm.ptr) -> !llvm.ptr, i8
            %before = llvm.load %bytes : !llvm.ptr -> i32
            llvm.store %n, %field : i64, !llvm.ptr
            %after = llvm.load %bytes : !llvm.ptr -> i32
            scf.for %i = %one to %n step %one : i64 {{
              %record = llvm.getelementptr %p[%i] : (!llvm.ptr, i64) -> !llvm.ptr, !llvm.struct<(i32, i64)>
              %row = llvm.getelementptr %q[%i] : (!llvm.ptr, i64) -> !llvm.ptr, !llvm.array<3 x i32>
              llvm.store %before, %record : i32, !llvm.ptr
              llvm.store %after, %row : i32, !llvm.ptr
            }}
            return
          }}
        }} }}"
    );
    for passes in ["optimize-loops", "cse,loop-exit-values,strength-reduce"] {
        let outcome = harness().run(passes, &text);
        let counts = ["llvm.load", "!llvm.struct", "!llvm.array"].map(|word| outcome.text().matches(word).count());
        assert_eq!(counts, if is_known { [1, 1, 0] } else { [2, 2, 0] }, "{}", outcome.text());
    }
}

#[rstest]
#[case::index("index", "%here = arith.addi %row, %j : index")]
#[case::narrow("i32", "%at = arith.addi %row, %j overflow<nsw> : i32\n%here = arith.index_cast %at : i32 to index")]
fn a_stencil_keeps_its_counter_and_an_offset(#[case] ty: &str, #[case] here: &str) {
    let outcome = optimize(&format!(
        "// CHECK:      scf.for %[[J:.*]] = %c0 to %{{{{.*}}}} step %c1 {{
        // CHECK-NEXT:   arith.addi {{{{.*}}}}%[[J]]
        func.func @f(%n: {ty}, %i: {ty}, %a: memref<?xi64>, %b: memref<?xi64>) {{
          %zero = arith.constant 0 : {ty}
          %one = arith.constant 1 : {ty}
          %step = arith.constant 1 : index
          scf.for %j = %zero to %n step %one : {ty} {{
            %row = arith.muli %i, %n overflow<nsw> : {ty}
            {here}
            %next = arith.addi %here, %step : index
            %x = memref.load %a[%here] : memref<?xi64>
            %y = memref.load %a[%next] : memref<?xi64>
            %sum = arith.addi %x, %y : i64
            memref.store %sum, %b[%here] : memref<?xi64>
          }}
          return
        }}"
    ));
    outcome.call("f", args![3, 1, [1, 2, 3, 5, 8, 13, 21], [0; 7]]).check();
}
