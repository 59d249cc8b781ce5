mod alias;
mod guard;
mod loads;
mod promote;
mod scalars;

use oxlir::pass::{PassManager, Remark, Remarks};
use oxlir::passes::licm::{can_be_hoisted, hoist_invariants};
use oxlir::prelude::*;
use oxlir::testing::{Arg, Harness, Outcome, args, expect, run};
use oxlir::{Implementation, context};
use rstest::rstest;

/// The values that an op in the loop's body can use.
#[derive(Clone, Copy)]
struct InScope {
    outside: Value,
    inside: Value,
    induction: Value,
}

type BuildOp = fn(&Builder<'_>, InScope) -> Op;

/// A function `f` with one loop, the loop, and the op that `build` makes in it.
fn loop_around(build: BuildOp) -> (Module, Op, Op) {
    let mut built = None;
    let module = Module::build(&context(), |m| {
        func::define(m, "f", [], |b, []| {
            let outside = test::value(b, Type::INDEX);
            scf::for_(b, outside, outside, outside, [], |induction, []| {
                built = Some(build(b, InScope { outside, inside: test::value(b, Type::INDEX), induction }));
                []
            });
        })
    });
    let (module, op) = (module.unwrap(), built.unwrap());
    let owner = module.lookup("f").unwrap().regions().0.parent_op(op).unwrap();
    (module, owner, op)
}

fn pure(b: &Builder<'_>, operands: &[Value]) -> Op {
    test::pureop(b, operands, &[Type::INDEX], 0).op()
}

/// A pure op whose region holds what `scope` builds from the region's argument.
fn pure_around(b: &Builder<'_>, scope: impl FnOnce(Value) -> Op) -> Op {
    let op = test::pureop(b, &[], &[Type::INDEX], 1).op();
    let region = b.body().regions(op)[0];
    b.in_block(b.block_in(region, &[Type::INDEX]), |arguments| {
        test::termop(b, &[b.result(scope(arguments[0]))], &[], 0);
    });
    op
}

#[rstest]
#[case::no_operands(|b: &Builder<'_>, _| pure(b, &[]), true)]
#[case::operand_from_outside(|b: &Builder<'_>, v: InScope| pure(b, &[v.outside]), true)]
#[case::operand_from_inside(|b: &Builder<'_>, v: InScope| pure(b, &[v.outside, v.inside]), false)]
#[case::induction_variable(|b: &Builder<'_>, v: InScope| pure(b, &[v.induction]), false)]
#[case::self_contained_region(|b: &Builder<'_>, _| pure_around(b, |own| pure(b, &[own])), true)]
#[case::region_uses_outside(|b: &Builder<'_>, v: InScope| pure_around(b, |_| pure(b, &[v.outside])), true)]
#[case::region_uses_inside(|b: &Builder<'_>, v: InScope| pure_around(b, |_| pure(b, &[v.inside])), false)]
#[case::deep_region_uses_own(|b: &Builder<'_>, _| pure_around(b, |own| pure_around(b, |_| pure(b, &[own]))), true)]
#[case::deep_region_uses_induction(
    |b: &Builder<'_>, v: InScope| pure_around(b, |_| pure_around(b, |_| pure(b, &[v.induction]))),
    false
)]
fn pure_ops_move_if_the_structure_allows(#[case] build: BuildOp, #[case] expected: bool) {
    assert_eq!(verdict(build), (expected, expected));
}

#[rstest]
#[case::unknown(|b: &Builder<'_>, _| test::op(b, &[], &[], 0).op())]
#[case::read(|b: &Builder<'_>, _| test::op_with_memread(b, &[], &[Type::INDEX], 0).op())]
#[case::write(|b: &Builder<'_>, _| test::op_with_memwrite(b, &[], &[], 0).op())]
fn effects_stop_the_pass_but_not_the_structural_test(#[case] build: BuildOp) {
    assert_eq!(verdict(build), (true, false));
}

/// Whether the op can be hoisted, and whether the pass hoists it.
fn verdict(build: BuildOp) -> (bool, bool) {
    let (module, owner, op) = loop_around(build);
    let body = module.lookup("f").unwrap().regions().0;
    let possible = can_be_hoisted(body, op, body.regions(owner)[0]);
    let outcome = run("licm", module);
    (possible, !outcome.module().lookup("f").unwrap().regions().0.is_ancestor(owner, op))
}

/// Runs `passes`, and checks that a second run changes nothing.
fn settled(passes: &str, text: &str) -> Outcome {
    let outcome = run(passes, text);
    run(passes, outcome.text()).unchanged();
    outcome
}

/// The remarks of `passes`.
fn remarks(passes: &str, text: &str) -> Vec<Remark> {
    let cx = context();
    let pipeline = oxlir::passes::registry().parse_pipeline(&cx, &format!("builtin.module({passes})")).unwrap();
    let mut manager = PassManager::new(pipeline).with_remarks(true);
    manager.run(&mut Module::parse(&cx, text).unwrap()).unwrap();
    manager.take_remarks()
}

/// How many loops lie around each op whose name ends in `suffix`, in order.
fn loop_depths(outcome: &Outcome, suffix: &str) -> Vec<usize> {
    let ops = outcome.module().root().walk(WalkOrder::Pre).filter(|op| op.name().ends_with(suffix));
    ops.map(|op| op.ancestors().filter(|op| op.body.is_loop(op.id)).count()).collect()
}

#[test]
fn the_yield_cannot_be_hoisted() {
    let (module, owner, op) = loop_around(|b, _| pure(b, &[]));
    let body = module.lookup("f").unwrap().regions().0;
    let terminator = body.terminator(body.parent_block(op).unwrap()).unwrap();
    assert!(!can_be_hoisted(body, terminator, body.regions(owner)[0]));
}

#[test]
fn each_op_leaves_as_many_loops_as_it_can() {
    let outcome = run(
        "licm",
        r#"func.func @f(%n: index, %c: i1) {
          scf.for %i = %n to %n step %n {
            %a = arith.addi %n, %n : index
            scf.for %j = %n to %n step %n {
              %b = arith.muli %a, %i : index
              %d = arith.muli %a, %a : index
              %e = arith.addi %b, %j : index
              scf.if %c {
                %f = arith.subi %n, %n : index
                scf.for %k = %n to %n step %n {
                  %g = arith.xori %n, %n : index
                  "test.op"(%g, %e, %d) : (index, index, index) -> ()
                }
              }
            }
          }
          return
        }"#,
    );
    assert_eq!(outcome.statistic("hoisted"), 5);
    outcome.keep_names().expect(expect![[r#"
        module {
          func.func @f(%n: index, %c: i1) {
            %a = arith.addi %n, %n : index
            %d = arith.muli %a, %a : index
            %f = arith.subi %n, %n : index
            %g = arith.xori %n, %n : index
            scf.for %i = %n to %n step %n {
              %b = arith.muli %a, %i : index
              scf.for %j = %n to %n step %n {
                %e = arith.addi %b, %j : index
                scf.if %c {
                  scf.for %k = %n to %n step %n {
                    "test.op"(%g, %e, %d) : (index, index, index) -> ()
                  }
                }
              }
            }
            return
          }
        }
    "#]]);
}

#[rstest]
#[case::unknown_divisor("%r = arith.divui %x, %y : i32", 0)]
#[case::remainder("%r = arith.remsi %x, %y : i32", 0)]
#[case::floor_division("%r = arith.floordivsi %x, %y : i32", 0)]
#[case::by_zero("%r = arith.remui %x, %zero : i32", 0)]
#[case::signed_by_minus_one("%r = arith.divsi %x, %minus : i32", 0)]
#[case::unsigned_by_all_ones("%r = arith.divui %x, %minus : i32", 1)]
#[case::pure_branch("scf.if %c { %r = arith.addi %x, %y : i32 }", 2)]
#[case::branch_that_may_trap("scf.if %c { %r = arith.divui %x, %y : i32 }", 0)]
#[case::branch_on_possible_poison("scf.if %poison {}", 0)]
#[case::loop_that_may_not_end("scf.while : () -> () { scf.condition(%c) } do { scf.yield }", 0)]
fn only_what_cannot_go_wrong_is_speculated(#[case] op: &str, #[case] hoisted: u64) {
    let text = format!(
        "func.func @f(%x: i32, %y: i32, %c: i1) {{
          %zero = arith.constant 0 : i32
          %minus = arith.constant -1 : i32
          %shifted = arith.shli %x, %y : i32
          %poison = arith.cmpi eq, %shifted, %x : i32
          scf.for %i = %x to %y step %x : i32 {{ {op} }}
          return
        }}"
    );
    // No trips, so what would trap is never run.
    assert_eq!(
        run("licm", &text).call("f", args![40, 0, true]).call("f", args![40, 32, true]).statistic("hoisted"),
        hoisted
    );
}

#[rstest]
#[case::apart(args![[5, 5], [7, 7]], 15)]
#[case::aliased(args![[5, 5], Arg::Alias(0)], 35)]
fn a_load_stays_behind_the_store_of_the_last_trip(#[case] arguments: Vec<Arg>, #[case] sum: i32) {
    let text = "func.func @f(%from: memref<2xi32>, %to: memref<2xi32>) -> i32 {
      %first = arith.constant 0 : index
      %zero = arith.constant 0 : i32
      %total = affine.for %i = 0 to 3 iter_args(%sum = %zero) -> i32 {
        %x = memref.load %from[%first] : memref<2xi32>
        %twice = arith.addi %x, %x : i32
        memref.store %twice, %to[%first] : memref<2xi32>
        %next = arith.addi %sum, %x : i32
        affine.yield %next : i32
      }
      return %total : i32
    }";
    run("licm", text).returns("f", arguments, [sum]).unchanged();
}

#[test]
fn loops_outside_functions_are_reached() {
    let nest = r#"scf.for %i = %n to %n step %n { %a = arith.addi %n, %n : index }"#;
    let text = format!(r#"%n = "test.op"() : () -> index {nest} "other.func"() ({{ {nest} }}) : () -> ()"#);
    assert_eq!(run("licm", &text).statistic("hoisted"), 2);
}

#[test]
fn a_user_that_comes_before_its_operand_is_looked_at_again() {
    struct Repeats;
    impl LoopLike for Repeats {}
    let mut registry = oxlir::dialects::registry();
    registry.attach(test::OpWithMemWrite::DEF, Implementation::new(&(&Repeats as &dyn LoopLike)));
    let text = r#""test.op_with_memwrite"() ({
        "test.termop"()[^define] : () -> ()
      ^use:
        %b = "test.pureop"(%a) : (i1) -> i1
        "test.termop"(%b) : (i1) -> ()
      ^define:
        %a = "test.pureop"() : () -> i1
        "test.termop"()[^use] : () -> ()
    }) : () -> ()"#;
    assert_eq!(Harness::new().with_context(&Context::new(registry)).run("licm", text).statistic("hoisted"), 2);
}

#[test]
fn an_op_moves_once_however_deep_the_nest() {
    let level = |i| format!("scf.for %i{i} = %n to %n step %n {{ %v{i} = arith.addi %n, %n : index\n");
    let text = format!(
        "func.func @f(%n: index) {{ {} \"test.op\"() : () -> () {} return }}",
        (0..1000).map(level).collect::<String>(),
        "}".repeat(1000)
    );
    let mut module = Module::parse(&context(), text).unwrap();
    let body = module.function_mut("f").unwrap();
    let roots = body.roots().to_vec();
    assert_eq!(hoist_invariants(body, &roots, None, &mut Remarks::default()).hoisted, 1000);
    assert!(
        body.walk_regions(&roots, WalkOrder::Pre)
            .all(|op| body.name(op) != "arith.addi" || body.parent_op(op).is_none())
    );
}

#[rstest]
fn a_second_run_changes_no_generated_program(#[values("licm", "guard-loops", "promote-cells")] pass: &str) {
    for seed in oxlir::testing::seeds(20) {
        settled(pass, &run("licm,cse", oxlir::testing::Program::generate(seed).text()).text());
    }
}
