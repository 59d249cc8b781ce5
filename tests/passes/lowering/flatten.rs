use oxlir::testing::{Arg, args, expect, run};
use rstest::rstest;

#[test]
fn one_view_serves_all_accesses() {
    let input = "func.func @f(%m: memref<?x25xf64>, %s: memref<4x8xi32, 3>, %i: index, %j: index) {
      %x = memref.load %m[%i, %j] : memref<?x25xf64>
      memref.store %x, %m[%j, %i] {nontemporal = true} : memref<?x25xf64>
      %y = memref.load %s[%i, %j] : memref<4x8xi32, 3>
      return
    }";
    let once = run("flatten-memref", input);
    once.expect(expect![[r#"
        module {
          func.func @f(%arg0: memref<?x25xf64>, %arg1: memref<4x8xi32, 3>, %arg2: index, %arg3: index) {
            %c25 = arith.constant 25 : index
            %c8 = arith.constant 8 : index
            %base_buffer, %offset, %sizes:2, %strides:2 = memref.extract_strided_metadata %arg0 : memref<?x25xf64> -> memref<f64>, index, index, index, index, index
            %0 = arith.muli %sizes#0, %c25 : index
            %reinterpret_cast = memref.reinterpret_cast %arg0 to offset: [0], sizes: [%0], strides: [1] : memref<?x25xf64> to memref<?xf64>
            %reinterpret_cast_0 = memref.reinterpret_cast %arg1 to offset: [0], sizes: [32], strides: [1] : memref<4x8xi32, 3> to memref<32xi32, 3>
            %1 = arith.muli %arg2, %c25 overflow<nsw> : index
            %2 = arith.addi %1, %arg3 overflow<nsw> : index
            %3 = memref.load %reinterpret_cast[%2] : memref<?xf64>
            %4 = arith.muli %arg3, %c25 overflow<nsw> : index
            %5 = arith.addi %4, %arg2 overflow<nsw> : index
            memref.store %3, %reinterpret_cast[%5] {nontemporal = true} : memref<?xf64>
            %6 = arith.muli %arg2, %c8 overflow<nsw> : index
            %7 = arith.addi %6, %arg3 overflow<nsw> : index
            %8 = memref.load %reinterpret_cast_0[%7] : memref<32xi32, 3>
            return
          }
        }
    "#]]);
    run("flatten-memref", once.text()).unchanged();
}

/// Copies a part of a 4 by 6 matrix, where `%minus` is -1.
#[rstest]
#[case::tile("[1, 2] [2, 3] [1, 1]", "2x3xi32, strided<[6, 1], offset: 8>")]
#[case::gaps("[0, 1] [2, 3] [2, 2]", "2x3xi32, strided<[12, 2], offset: 1>")]
#[case::backwards("[3, 5] [2, 3] [-2, -1]", "2x3xi32, strided<[-12, -1], offset: 23>")]
#[case::one_way_each("[3, 0] [2, 3] [-1, 2]", "2x3xi32, strided<[-6, 2], offset: 18>")]
#[case::repeated("[1, 0] [2, 3] [0, 1]", "2x3xi32, strided<[0, 1], offset: 6>")]
#[case::dynamic_sizes("[%two, 0] [%two, %three] [1, 2]", "?x?xi32, strided<[6, 2], offset: ?>")]
#[case::dynamic_strides("[%three, 0] [2, %three] [%minus, %two]", "2x?xi32, strided<[?, ?], offset: ?>")]
fn views_keep_their_elements(#[case] part: &str, #[case] ty: &str) {
    let input = format!(
        "func.func @f(%m: memref<4x6xi32>, %out: memref<?x?xi32>, %minus: index, %two: index, %three: index) {{
           %part = memref.subview %m{part} : memref<4x6xi32> to memref<{ty}>
           affine.for %i = 0 to 2 {{
             affine.for %j = 0 to 3 {{
               %x = memref.load %part[%i, %j] : memref<{ty}>
               memref.store %x, %out[%i, %j] : memref<?x?xi32>
             }}
           }}
           return
         }}"
    );
    let arguments = || args![(0..24).collect::<Vec<i32>>(), Arg::shaped(&[2, 3], [0; 6]), -1, 2, 3];
    let once = run("flatten-memref", input);
    once.call("f", arguments());
    assert_eq!(once.statistic("flattened"), 2);
    run("flatten-memref", once.text()).unchanged();
}

#[test]
fn columns_globals_allocations_and_atomics() {
    let input = "
    memref.global @table : memref<2x3xi32> = dense<[[1, 2, 3], [4, 5, 6]]>
    func.func @f(%i: index, %n: index) -> (i32, i32) {
      %table = memref.get_global @table : memref<2x3xi32>
      %column = memref.subview %table[0, 2] [2, 1] [1, 1] : memref<2x3xi32> to memref<2xi32, strided<[3], offset: 2>>
      %x = memref.load %column[%i] : memref<2xi32, strided<[3], offset: 2>>
      %cube = memref.alloca(%n, %n) : memref<?x2x?xi32>
      memref.store %x, %cube[%i, %i, %i] : memref<?x2x?xi32>
      %old = memref.atomic_rmw addi %x, %cube[%i, %i, %i] : (i32, memref<?x2x?xi32>) -> i32
      %y = memref.generic_atomic_rmw %cube[%i, %i, %i] : memref<?x2x?xi32> {
      ^bb0(%current: i32):
        memref.atomic_yield %old : i32
      }
      return %x, %y : i32, i32
    }";
    let outcome = run("flatten-memref", input);
    outcome.returns("f", args![1, 3], [6, 12]);
    assert_eq!(outcome.statistic("flattened"), 4);
}

#[test]
fn only_in_loops_leaves_the_rest() {
    let input = "func.func @f(%m: memref<?x?xi32>, %i: index, %n: index, %c: i1, %x: i32) {
      // CHECK: memref.store {{.*}} : memref<?x?xi32>
      // CHECK: memref.store {{.*}} : memref<?xi32>
      // CHECK: memref.store {{.*}} : memref<?xi32>
      // CHECK: memref.store {{.*}} : memref<?x?xi32>
      scf.if %c { memref.store %x, %m[%i, %i] : memref<?x?xi32> }
      affine.for %j = 0 to %n {
        affine.for %k = 0 to %n { memref.store %x, %m[%j, %k] : memref<?x?xi32> }
        memref.store %x, %m[%j, %j] : memref<?x?xi32>
      }
      scf.if %c { memref.store %x, %m[%i, %i] : memref<?x?xi32> }
      return
    }";
    let empty = args![Arg::shaped(&[0, 3], [0; 0]), 0, 0, false, 1];
    run("flatten-memref{only-in-loops}", input).check().call("f", empty);
}

#[rstest]
#[case::flat("?xi32", "%i")]
#[case::flat_with_offset("?xi32, strided<[1], offset: ?>", "%i")]
#[case::scalar("i32", "")]
#[case::empty("0x4xi32", "%i, %i")]
#[case::too_large("4294967296x4294967296xi32", "%i, %i")]
#[case::not_strided("4x4xi32, affine_map<(d0, d1) -> (d1, d0)>", "%i, %i")]
fn nothing_to_do(#[case] ty: &str, #[case] subscripts: &str) {
    let input = format!(
        "func.func @f(%m: memref<{ty}>, %i: index) {{ %x = memref.load %m[{subscripts}] : memref<{ty}> return }}"
    );
    run("flatten-memref", input).unchanged();
}

/// `%part` is made on each trip, and `%minus` is -1.
#[rstest]
#[case::row("[%i, 1] [1, 3] [1, 1]", "3xi32, strided<[1], offset: ?>", "%j")]
#[case::column("[0, %i] [3, 1] [1, 1]", "3xi32, strided<[?], offset: ?>", "%j")]
#[case::tile("[%i, %i] [2, 3] [2, 1]", "2x3xi32, strided<[?, 1], offset: ?>", "%i, %j")]
#[case::backwards("[3, 5] [2, 3] [%minus, -2]", "2x3xi32, strided<[?, -2], offset: ?>", "%i, %j")]
fn a_subview_within_a_loop_joins_the_subscripts(#[case] part: &str, #[case] ty: &str, #[case] subscripts: &str) {
    let input = format!(
        "func.func @f(%m: memref<?x?xi32>, %minus: index) {{
           affine.for %i = 0 to 2 {{
             %part = memref.subview %m{part} : memref<?x?xi32> to memref<{ty}>
             affine.for %j = 0 to 3 {{
               %x = memref.load %part[{subscripts}] : memref<{ty}>
               %y = arith.addi %x, %x : i32
               memref.store %y, %part[{subscripts}] : memref<{ty}>
             }}
           }}
           return
         }}"
    );
    let once = run("flatten-memref", input);
    once.call("f", args![Arg::shaped(&[4, 6], 1..25), -1]);
    assert!(!once.text().contains("memref.subview"), "{}", once.text());
    run("flatten-memref", once.text()).unchanged();
}

#[rstest]
#[case::needs_arithmetic("memref<?x?xi32>", 0)]
#[case::needs_none("memref<4x4xi32>", 1)]
fn only_in_loops_computes_no_view_on_each_trip(#[case] ty: &str, #[case] flattened: u64) {
    let input = format!(
        "func.func @f(%all: memref<?x{ty}>, %n: index, %x: i32) {{
           affine.for %i = 0 to %n {{
             %m = memref.load %all[%i] : memref<?x{ty}>
             memref.store %x, %m[%i, %i] : {ty}
           }}
           return
         }}"
    );
    assert_eq!(run("flatten-memref{only-in-loops}", input).statistic("flattened"), flattened);
}
