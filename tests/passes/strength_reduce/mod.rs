use oxlir::IntegerFunction::{Mul, ShiftLeft};
use oxlir::passes::analysis::scev::Budget;
use oxlir::testing::{Input, Outcome, args, expect, run};
use oxlir::{Module, WalkOrder};
use rstest::rstest;

mod counters;
mod reasons;
mod shapes;
mod toy;

/// A function `f` with `ops` in a loop over `%i`.
fn in_loop(ops: &str) -> String {
    format!(
        r#"func.func @f(%n: index, %m: index, %a: i8, %flag: i1) {{
          %c0 = arith.constant 0 : index
          %c1 = arith.constant 1 : index
          %c3 = arith.constant 3 : index
          %loaded = "test.op"() : () -> index
          scf.for %i = %c0 to %n step %c1 {{
            {ops}
          }}
          return
        }}"#
    )
}

/// An op that uses `values`, which are of type `index`.
fn sink(values: &[&str]) -> String {
    format!("\n\"test.op\"({}) : ({}) -> ()\n", values.join(", "), vec!["index"; values.len()].join(", "))
}

/// Reduces `f`, and checks what holds of every result: it has no dead arithmetic, and is final.
fn reduce(input: impl Input) -> Outcome {
    let outcome = run("strength-reduce", input);
    let [old, body] = [outcome.original(), outcome.module()].map(|module| module.lookup("f").unwrap().regions().0);
    let arithmetic = body.walk_regions(body.roots(), WalkOrder::Pre).filter(|&op| body.integer_op(op).is_some());
    assert!(!body.ops_since(old.ops_created()).chain(arithmetic).any(|op| body.is_trivially_dead(op)));
    assert_eq!(run("strength-reduce", outcome.module().clone()).unchanged().statistic("loops"), 0);
    outcome
}

/// How many products and shifts stand within loops.
fn products_in_loops(module: &Module) -> usize {
    let body = module.lookup("f").unwrap().regions().0;
    let is_product = |op| body.integer_op(op).is_some_and(|own| matches!(own.function, Mul | ShiftLeft));
    let in_loop = |op| body.ancestors(op).any(|outer| body.is_loop(outer));
    body.walk_regions(body.roots(), WalkOrder::Pre).filter(|&op| is_product(op) && in_loop(op)).count()
}

#[derive(Debug, PartialEq, Eq)]
struct Statistics {
    loops: usize,
    /// How many fewer stand within loops.
    multiplies: usize,
    carried: usize,
    dropped: usize,
}

fn statistics(input: impl Input) -> Statistics {
    let outcome = reduce(input);
    let [loops, carried, dropped] = ["loops", "carried", "dropped"].map(|name| outcome.statistic(name) as usize);
    let multiplies = products_in_loops(outcome.original()) - products_in_loops(outcome.module());
    Statistics { loops, multiplies, carried, dropped }
}

#[rstest]
#[case::by_an_argument("%r = arith.muli %i, %n : index", 1, 1)]
#[case::shift("%r = arith.shli %i, %c3 : index", 1, 1)]
#[case::shift_by_an_argument("%r = arith.shli %i, %m : index", 1, 1)]
#[case::shifted_product("%x = arith.muli %i, %n : index\n%r = arith.shli %x, %m : index", 2, 1)]
#[case::product_of_a_shift("%x = arith.shli %i, %m : index\n%r = arith.muli %x, %n : index", 2, 2)]
#[case::quadratic("%r = arith.muli %i, %i : index", 1, 2)]
#[case::cubic("%x = arith.muli %i, %i : index\n%r = arith.muli %x, %i : index", 2, 3)]
#[case::cancelled(
    "%x = arith.addi %i, %m : index\n%y = arith.subi %x, %i : index\n%p = arith.muli %x, %n : index\n%q = arith.muli %i, %n : index\n%z = arith.subi %p, %q : index\n%r = arith.addi %z, %y : index",
    2,
    0
)]
#[case::by_one("%r = arith.muli %i, %c1 : index", 1, 0)]
#[case::whole_tree(
    "%x = arith.muli %i, %n : index\n%y = arith.addi %x, %m : index\n%r = arith.muli %y, %c3 : index",
    2,
    1
)]
#[case::invariant_made_inside(
    "%x = arith.index_cast %a : i8 to index\n%y = arith.muli %x, %n : index\n%r = arith.muli %y, %i : index",
    2,
    1
)]
#[case::through_a_cast(
    "%x = arith.muli %i, %n : index
     %y = arith.index_cast %x : index to i8
     %z = arith.muli %y, %a : i8
     %r = arith.index_cast %z : i8 to index",
    2,
    1
)]
#[case::part_of_a_varying_sum(
    "%x = arith.muli %i, %n : index\n%y = arith.xori %i, %n : index\n%r = arith.addi %x, %y : index",
    1,
    1
)]
#[case::under_a_condition(
    "%r = scf.if %flag -> index { %x = arith.muli %i, %n : index\nscf.yield %x : index } else { scf.yield %n : index }",
    1,
    1
)]
#[case::bound_of_an_inner_loop(
    "%x = arith.muli %i, %n : index
     %r = scf.for %j = %x to %n step %c1 iter_args(%last = %n) -> index { %y = arith.muli %j, %m : index\nscf.yield %y : index }",
    2,
    3
)]
#[case::of_a_carried_value(
    "%out, %r = scf.for %j = %c0 to %n step %c1 iter_args(%x = %n, %last = %n) -> (index, index) {
       %next = arith.subi %x, %m : index
       %y = arith.muli %next, %c3 : index
       scf.yield %next, %y : index, index
     }",
    1,
    1
)]
#[case::existing_carried_value(
    "%out, %r = scf.for %j = %c0 to %n step %c1 iter_args(%x = %c0, %last = %n) -> (index, index) {
       %next = arith.addi %x, %m : index
       %y = arith.muli %j, %m : index
       scf.yield %next, %y : index, index
     }",
    1,
    0
)]
#[case::existing_one_may_be_poison(
    "%out, %r = scf.for %j = %c0 to %n step %c1 iter_args(%x = %c0, %last = %n) -> (index, index) {
       %next = arith.addi %x, %m overflow<nsw> : index
       %y = arith.muli %j, %m : index
       scf.yield %next, %y : index, index
     }",
    1,
    1
)]
#[case::within_a_while(
    "%r = scf.while : () -> index { %x = arith.muli %i, %n : index\nscf.condition(%flag) %x : index } do { ^bb0(%y: index): scf.yield }",
    1,
    1
)]
fn reduces(#[case] ops: &str, #[case] multiplies: usize, #[case] carried: usize) {
    let statistics = statistics(in_loop(&format!("{ops}{}", sink(&["%r"]))));
    assert_eq!((statistics.multiplies, statistics.carried), (multiplies, carried));
}

#[rstest]
#[case::no_multiply("%r = arith.addi %i, %n : index")]
#[case::invariant("%r = arith.muli %n, %m : index")]
#[case::varying_factor("%x = \"test.op\"() : () -> index\n%r = arith.muli %i, %x : index")]
#[case::factor_may_trap("%x = arith.divsi %n, %m : index\n%r = arith.muli %i, %x : index")]
#[case::extension_may_wrap(
    "%x = arith.index_cast %i : index to i8\n%y = arith.index_cast %x : i8 to index\n%r = arith.muli %y, %n : index"
)]
#[case::unknown_op(
    r#"%r = "other.op"() ({ %x = arith.muli %i, %n : index  "other.end"(%x) : (index) -> () }) : () -> index"#
)]
#[case::loop_in_an_unknown_op(
    r#"%r = "other.op"() ({
         scf.for %j = %c0 to %n step %c1 { %x = arith.muli %i, %n : index  "other.use"(%x) : (index) -> () }
       }) : () -> index"#
)]
#[case::parallel_loop(
    r#"scf.parallel (%p) = (%c0) to (%n) step (%c1) {
         %x = arith.muli %p, %n : index
         %y = arith.muli %i, %n : index
         "test.op"(%x, %y) : (index, index) -> ()
       }
       %r = arith.addi %i, %n : index"#
)]
fn leaves_alone(#[case] ops: &str) {
    assert_eq!(reduce(in_loop(&format!("{ops}{}", sink(&["%r"])))).unchanged().statistic("loops"), 0);
}

#[rstest]
#[case::equal("%m", "%m", 1)]
#[case::by_constants("%c1", "%c3", 1)]
#[case::by_one_invariant("%c0", "%m", 1)]
#[case::by_subtracting("%m", "%c0", 1)]
#[case::by_two_invariants("%m", "%n", 1)]
#[case::first_may_be_poison("%loaded", "%c0", 2)]
#[case::second_may_be_poison("%c0", "%loaded", 1)]
fn recurrences_with_one_step_share(#[case] first: &str, #[case] second: &str, #[case] carried: usize) {
    let ops = format!(
        "%p = arith.muli %i, %n : index\n%x = arith.addi %p, {first} : index\n%y = arith.addi %p, {second} : index"
    );
    assert_eq!(statistics(in_loop(&(ops + &sink(&["%x", "%y"])))).carried, carried);
}

#[rstest]
#[case::unused("", "", 2)]
#[case::inner_is_read(r#""test.op"(%y_next) : (index) -> ()"#, "", 0)]
#[case::outer_is_read("", r#""test.op"(%x_end) : (index) -> ()"#, 1)]
fn variables_that_only_fed_a_product_go(#[case] inside: &str, #[case] after: &str, #[case] dropped: usize) {
    let ops = format!(
        r#"%x_end = scf.for %j = %c0 to %n step %c1 iter_args(%x = %m) -> index {{
          %kept, %y_end = scf.for %k = %c0 to %n step %c1 iter_args(%last = %m, %y = %x) -> (index, index) {{
            %y_next = arith.addi %y, %c3 : index
            %r = arith.muli %y_next, %n : index
            {inside}
            scf.yield %r, %y_next : index, index
          }}
          "test.op"(%kept) : (index) -> ()
          %x_next = arith.subi %x, %m : index
          scf.yield %x_next : index
        }}
        {after}"#
    );
    assert_eq!(statistics(in_loop(&ops)), Statistics { loops: 1 + dropped / 2, multiplies: 1, carried: 2, dropped });
}

#[test]
fn affine_loops_are_reduced_and_their_symbols_stay() {
    let text = "func.func @f(%n: index, %buffer: memref<?xindex>) {
      affine.for %i = 1 to %n step 2 {
        %symbol = arith.muli %n, %n : index
        %r = arith.muli %i, %symbol : index
        affine.store %r, %buffer[%i + symbol(%symbol)] : memref<?xindex>
      }
      return
    }";
    run("strength-reduce", text).keep_names().expect(expect![[r#"
        module {
          func.func @f(%n: index, %buffer: memref<?xindex>) {
            %0 = arith.muli %n, %n : index
            %c2 = arith.constant 2 : index
            %1 = arith.muli %0, %c2 : index
            %2 = affine.for %i = 1 to %n step 2 iter_args(%arg0 = %0) -> (index) {
              %symbol = arith.muli %n, %n : index
              affine.store %arg0, %buffer[%i + symbol(%symbol)] : memref<?xindex>
              %3 = arith.addi %arg0, %1 : index
              affine.yield %3 : index
            }
            return
          }
        }
    "#]]);
}

#[test]
fn index_ops_are_replaced_by_index_ops() {
    let text = r#"func.func @f(%n: index, %small: i8) {
      %two = index.constant 2
      scf.for %i = %two to %n step %two {
        %wide = index.castu %small : i8 to index
        %x = index.mul %i, %wide
        %y = index.shl %x, %two
        %z = index.sub %y, %n
        "test.op"(%y, %z) : (index, index) -> ()
      }
      return
    }"#;
    run("strength-reduce", text).keep_names().expect(expect![[r#"
        module {
          func.func @f(%n: index, %small: i8) {
            %two = index.constant 2
            %0 = index.castu %small : i8 to index
            %idx8 = index.constant 8
            %1 = index.mul %0, %idx8
            %2 = scf.for %i = %two to %n step %two iter_args(%arg0 = %1) -> (index) {
              %z = index.sub %arg0, %n
              "test.op"(%arg0, %z) : (index, index) -> ()
              %3 = index.add %arg0, %1
              scf.yield %3 : index
            }
            return
          }
        }
    "#]]);
}

#[rstest]
#[case::reachable("cf.br ^next", "%n")]
#[case::unreachable_with_a_cycle("return", "%factor")]
fn loops_in_later_blocks_are_reduced(#[case] terminator: &str, #[case] operand: &str) {
    let text = format!(
        r#"func.func @f(%n: index) {{
          {terminator}
        ^next:
          %factor = arith.addi {operand}, %n : index
          scf.for %i = %n to %n step %n {{
            %r = arith.muli %i, %factor : index
            "test.op"(%r) : (index) -> ()
          }}
          return
        }}"#
    );
    assert_eq!(statistics(text).multiplies, 1);
}

#[test]
fn the_example_keeps_no_multiply() {
    let text = include_str!("../../../examples/gemm.mlir");
    assert!(text.contains("arith.muli"));
    run("licm,strength-reduce", text).call("main", []).check_against("CHECK-NOT: arith.muli");
}

#[test]
fn a_loop_carries_only_so_many() {
    let product = |k| {
        format!(
            "%k{k} = arith.constant {k} : index\n%x{k} = arith.muli %i, %k{k} : index{}",
            sink(&[&format!("%x{k}")])
        )
    };
    let statistics = statistics(in_loop(&(2..200).map(product).collect::<String>()));
    assert_eq!(
        statistics,
        Statistics { loops: 1, multiplies: Budget::default().carried, carried: Budget::default().carried, dropped: 0 }
    );
}

#[test]
fn a_deep_nest_shares_the_outermost_variable() {
    let open = |depth| {
        format!(
            "scf.for %j{depth} = %c0 to %n step %c1 {{\n%x{depth} = arith.muli %i, %n : index{}",
            sink(&[&format!("%x{depth}")])
        )
    };
    let ops = (0..1500).map(open).collect::<String>() + &"}".repeat(1500);
    assert_eq!(statistics(in_loop(&ops)), Statistics { loops: 1500, multiplies: 1500, carried: 1, dropped: 0 });
}

#[test]
fn new_ops_promise_nothing() {
    let text = r#"func.func @f(%from: i8, %to: i8, %by: i8, %c: i8) {
      %tempting = arith.muli %by, %c overflow<nsw> : i8
      scf.for %i = %from to %to step %by : i8 {
        %r = arith.muli %i, %c overflow<nsw, nuw> : i8
        %s = arith.muli %i, %tempting : i8
        %t = arith.muli %s, %i : i8
        "test.op"(%r, %t) : (i8, i8) -> ()
      }
      return
    }"#;
    run("strength-reduce", text).keep_names().expect(expect![[r#"
        module {
          func.func @f(%from: i8, %to: i8, %by: i8, %c: i8) {
            %0 = arith.muli %c, %from : i8
            %1 = arith.muli %c, %by : i8
            %2 = arith.muli %from, %from : i8
            %3 = arith.muli %by, %2 : i8
            %4 = arith.muli %c, %3 : i8
            %5 = arith.muli %by, %by : i8
            %6 = arith.muli %by, %5 : i8
            %7 = arith.muli %c, %6 : i8
            %8 = arith.muli %by, %from : i8
            %9 = arith.muli %by, %8 : i8
            %10 = arith.muli %c, %9 : i8
            %c2_i8 = arith.constant 2 : i8
            %11 = arith.muli %10, %c2_i8 : i8
            %12 = arith.addi %7, %11 : i8
            %13 = arith.muli %7, %c2_i8 : i8
            %14:3 = scf.for %i = %from to %to step %by iter_args(%arg0 = %0, %arg1 = %12, %arg2 = %4) -> (i8, i8, i8)  : i8 {
              "test.op"(%arg0, %arg2) : (i8, i8) -> ()
              %15 = arith.addi %arg0, %1 : i8
              %16 = arith.addi %arg1, %13 : i8
              %17 = arith.addi %arg2, %arg1 : i8
              scf.yield %15, %16, %17 : i8, i8, i8
            }
            return
          }
        }
    "#]]);
}

const GEMM: &str = r#"func.func @f(%n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    scf.for %j = %c0 to %n step %c1 {
      scf.for %k = %c0 to %n step %c1 {
        %in = arith.muli %i, %n : index
        %ik = arith.addi %in, %k : index
        %kn = arith.muli %k, %n : index
        %kj = arith.addi %kn, %j : index
        %again = arith.muli %i, %n : index
        %ij = arith.addi %again, %j : index
        "test.op"(%ik, %kj, %ij) : (index, index, index) -> ()
      }
    }
  }
  return
}"#;

#[test]
fn gemm() {
    run("licm,strength-reduce", GEMM).keep_names().expect(expect![[r#"
        module {
          func.func @f(%n: index) {
            %c0 = arith.constant 0 : index
            %c1 = arith.constant 1 : index
            %0 = scf.for %i = %c0 to %n step %c1 iter_args(%arg0 = %c0) -> (index) {
              scf.for %j = %c0 to %n step %c1 {
                %ij = arith.addi %arg0, %j : index
                %2 = scf.for %k = %c0 to %n step %c1 iter_args(%arg1 = %j) -> (index) {
                  %ik = arith.addi %arg0, %k : index
                  "test.op"(%ik, %arg1, %ij) : (index, index, index) -> ()
                  %3 = arith.addi %arg1, %n : index
                  scf.yield %3 : index
                }
              }
              %1 = arith.addi %arg0, %n : index
              scf.yield %1 : index
            }
            return
          }
        }
    "#]]);
}

#[test]
fn gemm_needs_no_licm_first() {
    assert_eq!(statistics(GEMM), Statistics { loops: 1, multiplies: 3, carried: 2, dropped: 0 });
}

#[rstest]
#[case::no_trips(5, 5, 0)]
#[case::negative_bounds(-7, -1, -33)]
#[case::product_wraps(100, 106, 97)]
#[case::last_increment_of_the_product_wraps(41, 44, 123)]
fn the_sum_of_products_is_the_same(#[case] from: i8, #[case] to: i8, #[case] sum: i8) {
    let text = "// CHECK:     scf.for
      // CHECK-NOT: arith.muli
      func.func @f(%from: i8, %to: i8) -> i8 {
        %zero = arith.constant 0 : i8
        %three = arith.constant 3 : i8
        %total = scf.for %i = %from to %to step %three iter_args(%sum = %zero) -> i8 : i8 {
          %product = arith.muli %i, %three : i8
          %next = arith.addi %sum, %product : i8
          scf.yield %next : i8
        }
        return %total : i8
      }";
    reduce(text).check().returns("f", args![from, to], [sum]);
}

#[test]
fn sharing_makes_no_variable_that_only_takes_back_a_part() {
    let ops = r#"scf.for %j = %c0 to %n step %c1 {
      %row = arith.muli %j, %n : index
      %p = arith.muli %i, %m : index
      %far = arith.addi %row, %p : index
      %near = arith.addi %row, %m : index
      "test.op"(%far, %near) : (index, index) -> ()
    }"#;
    // One for `%near`, and one in the outer loop for what `%far` adds to it.
    assert_eq!(statistics(in_loop(ops)).carried, 2);
}

#[test]
fn a_shift_that_is_too_great_harms_no_more_than_it_did() {
    let outcome = reduce(
        "func.func @f(%from: i8, %to: i8, %amount: i8) -> i8 {
           %c3 = arith.constant 3 : i8
           %c8 = arith.constant 8 : i8
           %fits = arith.cmpi ult, %amount, %c8 : i8
           %out = scf.for %i = %from to %to step %c3 iter_args(%all = %c8) -> i8 : i8 {
             %shifted = arith.shli %i, %amount : i8
             %safe = arith.select %fits, %shifted, %c3 : i8
             %next = arith.xori %all, %safe : i8
             scf.yield %next : i8
           }
           return %out : i8
         }",
    );
    assert_eq!(products_in_loops(outcome.module()), 0);
    for amount in [0_i8, 3, 7, 8, -1] {
        outcome.call("f", args![-20_i8, 90_i8, amount]);
    }
}

#[test]
fn a_value_that_a_loop_dropped_before_it_went_is_not_reused() {
    let outcome = run(
        "strength-reduce",
        "func.func @f(%from: index, %to: index, %a: i32, %b: i32, %flag: i1) {
           scf.for %i = %from to %to step %to {
             %step = arith.muli %b, %a : i32
             %sum = scf.for %j = %a to %b step %b iter_args(%s = %a) -> i32 : i32 {
               %product = arith.muli %j, %a : i32
               scf.for %k = %from to %to step %to {
                 %unused:2 = scf.for %l = %from to %from step %to iter_args(%x = %a, %same = %product) -> (i32, i32) {
                   %narrow = arith.index_cast %l : index to i32
                   %y = arith.addi %x, %narrow : i32
                   %mask = arith.constant 85 : i32
                   %z = arith.xori %y, %mask : i32
                   scf.yield %z, %same : i32, i32
                 }
               }
               %chosen = arith.select %flag, %product, %a : i32
               %next = arith.addi %step, %s : i32
               scf.yield %next : i32
             }
           }
           return
         }",
    );
    assert_eq!(products_in_loops(outcome.module()), 0);
}
