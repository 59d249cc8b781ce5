use oxlir::testing::{args, expect, run};
use rstest::rstest;

const NUMBERS: [i64; 11] = [i64::MIN, i64::MIN + 1, -9, -8, -1, 0, 1, 7, 8, i64::MAX - 1, i64::MAX];

#[test]
fn a_nest_becomes_scf_with_its_constants_outside() {
    let input = "func.func @f(%m: memref<?x8xf32>, %n: index) {
      affine.for %i = 1 to min affine_map<()[s0] -> (s0, 64)>()[%n] {
        affine.for %j = 0 to 4 step 2 {
          %x = affine.load %m[symbol(%n) - %i, %j * 2 + 1] : memref<?x8xf32>
          affine.store %x, %m[%i, %j] {my.mark} : memref<?x8xf32>
        } {my.unroll = 2}
      }
      return
    }";
    run("lower-affine", input).expect(expect![[r#"
        module {
          func.func @f(%arg0: memref<?x8xf32>, %arg1: index) {
            %c1 = arith.constant 1 : index
            %c64 = arith.constant 64 : index
            %c0 = arith.constant 0 : index
            %c4 = arith.constant 4 : index
            %c2 = arith.constant 2 : index
            %0 = arith.minsi %arg1, %c64 : index
            scf.for %arg2 = %c1 to %0 step %c1 {
              scf.for %arg3 = %c0 to %c4 step %c2 {
                %1 = arith.subi %arg1, %arg2 : index
                %2 = arith.muli %arg3, %c2 overflow<nsw> : index
                %3 = arith.addi %2, %c1 : index
                %4 = memref.load %arg0[%1, %3] : memref<?x8xf32>
                memref.store %4, %arg0[%arg2, %arg3] {my.mark} : memref<?x8xf32>
              } {my.unroll = 2 : i64}
            }
            return
          }
        }
    "#]]);
}

#[rstest]
fn division_is_exact(#[values("floordiv", "ceildiv", "mod")] operator: &str, #[values("3", "8", "s0")] divisor: &str) {
    let input = format!(
        "func.func @f(%x: index, %d: index) -> index {{
           %0 = affine.apply affine_map<(d0)[s0] -> (d0 {operator} {divisor})>(%x)[%d]
           return %0 : index
         }}"
    );
    let outcome = run("lower-affine", input);
    outcome.check_against("CHECK-NOT: affine");
    let cases = NUMBERS.into_iter().flat_map(|x| [1, 5, i64::MAX].map(|d| (x, d)));
    cases.for_each(|(x, d)| _ = outcome.call("f", args![x, d]));
}

#[test]
fn sums_wrap() {
    let input = "func.func @f(%x: index) -> (index, index, index) {
      %0 = affine.apply affine_map<(d0) -> (d0 + 5)>(%x)
      %1 = affine.min affine_map<(d0) -> (d0 + 1, 3, 2)>(%x)
      %2 = affine.max affine_map<(d0) -> (d0 - 2, -4)>(%x)
      return %0, %1, %2 : index, index, index
    }";
    let outcome = run("lower-affine", input);
    NUMBERS.into_iter().for_each(|x| _ = outcome.call("f", args![x]));
}

#[test]
fn digits_split_and_join() {
    let input = "func.func @f(%x: index, %n: index) -> (index, index, index, index, index) {
      %d:3 = affine.delinearize_index %x into (%n, 16) : index, index, index
      %e:2 = affine.delinearize_index %x into (2, 3) : index, index
      %y = affine.linearize_index [%d#0, %d#1, %d#2] by (9, %n, 16) : index
      return %d#0, %d#1, %e#0, %e#1, %y : index, index, index, index, index
    }";
    let outcome = run("lower-affine", input);
    outcome.check_against("CHECK-NOT: affine");
    outcome.returns("f", args![-1, 5], [-1, 4, -1, 2, -1]).returns("f", args![100, 5], [1, 1, 33, 1, 100]);
}

#[rstest]
#[case("addi", "i32")]
#[case("muli", "i8")]
#[case("andi", "i32")]
#[case("ori", "i64")]
#[case("addf", "f32")]
#[case("mulf", "f64")]
#[case("maximumf", "f32")]
#[case("minimumf", "f16")]
fn reductions_start_from_their_identity(#[case] kind: &str, #[case] ty: &str) {
    let cast = if ty.starts_with('f') { "sitofp" } else { "trunci" };
    let input = format!(
        "func.func @f(%n: index) -> {ty} {{
           %r = affine.parallel (%i, %j) = (1, max(0, symbol(%n) - 2)) to (symbol(%n), 4) step (1, 2) reduce (\"{kind}\") -> {ty} {{
             %k = affine.apply affine_map<(d0, d1) -> (d0 + d1)>(%i, %j)
             %wide = arith.index_cast %k : index to i128
             %x = arith.{cast} %wide : i128 to {ty}
             affine.yield %x : {ty}
           }}
           return %r : {ty}
         }}"
    );
    run("lower-affine", input).check_against("CHECK: scf.reduce").call("f", args![0]).call("f", args![4]);
}

#[test]
fn a_grid_without_dimensions_runs_once() {
    let input = r#"func.func @f(%x: i32) -> i32 {
      %r = affine.parallel () = () to () reduce ("assign") -> i32 { affine.yield %x : i32 }
      return %r : i32
    }"#;
    run("lower-affine", input).check_against("CHECK: scf.parallel").returns("f", args![7], [7]);
}

#[test]
fn transfers_and_prefetches_get_subscripts() {
    let input = "func.func @f(%a: memref<8xi32>, %b: memref<4xi32>, %tag: memref<1xi32>, %i: index, %n: index) {
      // CHECK: memref.prefetch %{{.*}}, write, locality<2>, data
      // CHECK: memref.dma_start
      // CHECK: memref.dma_wait
      affine.prefetch %a[%i + 100], write, locality<2>, data : memref<8xi32>
      affine.dma_start %a[%i * 2], %b[1], %tag[0], %n : memref<8xi32>, memref<4xi32>, memref<1xi32>
      affine.dma_wait %tag[0], %n : memref<1xi32>
      return
    }";
    run("lower-affine", input).check().call("f", args![[1, 2, 3, 4, 5, 6, 7, 8], [0; 4], [0], 2, 3]);
}

#[test]
fn an_op_that_stays_keeps_what_gives_it_dimensions() {
    let input = "func.func @f(%m: memref<64xf32>) {
      // CHECK:      scf.for
      // CHECK-NEXT:   affine.for
      // CHECK-NEXT:     affine.apply
      // CHECK-NEXT:     affine.vector_load
      // CHECK-NEXT:     memref.load
      affine.for %t = 0 to 2 {
        affine.for %i = 0 to 8 {
          %k = affine.apply affine_map<(d0) -> (d0 * 4)>(%i)
          %v = affine.vector_load %m[%k] : memref<64xf32>, vector<4xf32>
          %x = affine.load %m[%k] : memref<64xf32>
        }
      }
      return
    }";
    let once = run("lower-affine", input);
    once.check();
    run("lower-affine", once.text()).unchanged();
}

#[test]
fn constants_stay_within_an_unknown_op() {
    let input = r#"func.func @f() {
      // CHECK:      other.isolated
      // CHECK-NEXT:   arith.constant
      "other.isolated"() ({ affine.for %i = 0 to 8 {} }) : () -> ()
      return
    }"#;
    run("lower-affine", input).check();
}

#[test]
fn a_result_that_is_its_own_operand_becomes_poison() {
    let input = r#"%0 = affine.apply affine_map<(d0) -> (d0)>(%0)  "other.use"(%0) : (index) -> ()"#;
    run("lower-affine", input).check_against("CHECK: ub.poison");
}
