use oxlir::testing::{Outcome, args, expect, run};

fn converted(input: &str) -> Outcome {
    let outcome = run("convert-scf-to-cf", input);
    outcome.check_against("CHECK-NOT: scf.");
    outcome
}

#[test]
fn a_loop_tests_before_each_trip() {
    let input = "func.func @f(%lower: i8, %upper: i8, %step: i8) -> i8 {
      %r = scf.for unsigned %i = %lower to %upper step %step iter_args(%sum = %step) -> i8 : i8 {
        %next = arith.addi %sum, %i : i8
        scf.yield %next : i8
      }
      return %r : i8
    }";
    converted(input)
        .expect(expect![[r#"
        module {
          func.func @f(%arg0: i8, %arg1: i8, %arg2: i8) -> i8 {
            cf.br ^bb1(%arg0, %arg2 : i8, i8)
          ^bb1(%0: i8, %1: i8):  // 2 preds: ^bb0, ^bb2
            %2 = arith.cmpi ult, %0, %arg1 : i8
            cf.cond_br %2, ^bb2, ^bb3
          ^bb2:  // pred: ^bb1
            %3 = arith.addi %1, %0 : i8
            %4 = arith.addi %0, %arg2 overflow<nuw> : i8
            cf.br ^bb1(%4, %3 : i8, i8)
          ^bb3:  // pred: ^bb1
            return %1 : i8
          }
        }
    "#]])
        .call("f", args![100, -56, 7])
        .call("f", args![-56, 100, 7]);
}

#[test]
fn a_switch_compares_all_bits() {
    let input = "func.func @f(%x: index) -> index {
      %r = scf.index_switch %x -> index
      case 4294967297 { %0 = arith.constant 10 : index  scf.yield %0 : index }
      case 1 { %0 = arith.constant 20 : index  scf.yield %0 : index }
      default { scf.yield %x : index }
      return %r : index
    }";
    converted(input).returns("f", args![4294967297i64], [10]).returns("f", args![1], [20]).call("f", args![3]);
}

#[test]
fn a_region_of_blocks_joins_the_function() {
    let input = "func.func @f(%n: i32, %c: i1) -> i32 {
      %r = scf.while (%x = %n) : (i32) -> i32 {
        %small = arith.cmpi ult, %x, %n : i32
        %twice = scf.execute_region -> i32 {
          cf.cond_br %c, ^double(%x : i32), ^keep
        ^keep:
          scf.yield %x : i32
        ^double(%y: i32):
          %z = scf.if %c -> i32 { %0 = arith.addi %y, %y : i32  scf.yield %0 : i32 } else { scf.yield %y : i32 }
          scf.yield %z : i32
        }
        scf.condition(%small) %twice : i32
      } do {
      ^bb0(%x: i32):
        scf.yield %x : i32
      }
      return %r : i32
    }";
    converted(input).returns("f", args![3, true], [6]).returns("f", args![3, false], [3]);
}

#[test]
fn grids_become_nests() {
    let input = "func.func @f(%m: memref<3x4xindex>, %zero: index, %one: index, %n: index) -> (index, index) {
      scf.forall (%i, %j) in (3, %n) {
        %x = arith.addi %i, %j : index
        memref.store %x, %m[%i, %j] : memref<3x4xindex>
      }
      %r:2 = scf.parallel (%i, %j) = (%zero, %one) to (%n, %n) step (%one, %one) init (%zero, %one) -> (index, index) {
        scf.reduce(%i, %j : index, index) {
        ^bb0(%a: index, %b: index):
          %sum = arith.addi %a, %b : index
          scf.reduce.return %sum : index
        }, {
        ^bb0(%a: index, %b: index):
          %product = arith.muli %a, %b : index
          scf.reduce.return %product : index
        }
      }
      return %r#0, %r#1 : index, index
    }";
    converted(input).returns("f", args![[0; 12], 0, 1, 3], [6, 8]).returns("f", args![[0; 12], 0, 1, 0], [0, 1]);
}

#[test]
fn regions_of_one_block_keep_their_ops() {
    let input = r#"func.func @f(%c: i1) {
      affine.for %i = 0 to 4 { scf.if %c {} }
      memref.alloca_scope { scf.if %c {} }
      "other.op"() ({ scf.if %c {} }) : () -> ()
      return
    }"#;
    run("convert-scf-to-cf", input).unchanged();
}

#[test]
fn the_deepest_nest_converts() {
    let (open, close) = ("scf.if %c {".repeat(1990), "}".repeat(1990));
    let mut module =
        oxlir::Module::parse(&oxlir::context(), format!("func.func @f(%c: i1) {{ {open} {close} return }}")).unwrap();
    let report = oxlir::pass::Pipeline::new().then(oxlir::passes::scf_to_cf::pass()).run(&mut module).unwrap();
    assert_eq!(report.statistic("convert-scf-to-cf", "converted"), 1990);
}
