use expect_test::expect;
use oxlir::prelude::*;
use oxlir::rewrite::{Outcome, Stop};
use rstest::rstest;

const PRODUCTS: &str = "func.func @f(%x: i32) -> i32 {
  %c8 = arith.constant 8 : i32
  %c3 = arith.constant 3 : i32
  %a = arith.muli %x, %c8 : i32
  %b = arith.muli %a, %c3 : i32
  return %b : i32
}";

const NEST: &str = "func.func @f(%n: index) {
  scf.for %i = %n to %n step %n {
    scf.for %j = %i to %n step %n {
      %a = arith.addi %i, %j : index
    }
  }
  return
}";

/// Runs `change` on the function `f` of `text`, and returns its result and the verified module's text.
fn change<R>(text: &str, change: impl FnOnce(&mut Body, &[Region]) -> R) -> (R, String) {
    let mut module = Module::parse(&oxlir::context(), text).unwrap();
    let body = module.function_mut("f").unwrap();
    let result = change(body, &Vec::from(body.roots()));
    module.verify().unwrap();
    (result, module.to_string())
}

fn mul_to_shift(op: arith::MulI, m: Match) -> Option<Rewritten> {
    let x = op.lhs(&m);
    let k = m.const_int(op.rhs(&m)).filter(|&k| k > 0 && k.count_ones() == 1)?;
    Some(m.replace(|b| arith::shli(b, x, arith::int_like(b, x, k.ilog2()))))
}

fn swap_operands(op: arith::MulI, m: Match) -> Option<Rewritten> {
    let (x, y) = (op.lhs(&m), op.rhs(&m));
    Some(m.replace(|b| arith::muli(b, y, x)))
}

#[derive(Default)]
struct Log(Vec<String>);

impl Listener for Log {
    fn inserted(&mut self, body: &Body, op: Op) {
        self.0.push(format!("inserted {}", body.name(op)));
    }

    fn moved(&mut self, body: &Body, op: Op) {
        self.0.push(format!("moved {}", body.name(op)));
    }

    fn modified(&mut self, body: &Body, op: Op) {
        self.0.push(format!("modified {}", body.name(op)));
    }

    fn replaced(&mut self, _: &Body, _: Value, _: Value) {
        self.0.push("replaced".into());
    }

    fn erased(&mut self, body: &Body, op: Op) {
        self.0.push(format!("erased {}", body.name(op)));
    }
}

#[test]
fn the_greedy_driver_rewrites_and_cleans_up_while_the_state_listens() {
    let mut log = Log::default();
    let (outcome, text) = change(PRODUCTS, |body, regions| {
        Patterns::new().with(mul_to_shift).apply_greedily(body, regions, &mut log, Greedy::default())
    });
    assert_eq!(outcome, Outcome { stop: Stop::Converged, rewrites: 1, erased: 1 });
    expect![[r#"
        module {
          func.func @f(%arg0: i32) -> i32 {
            %c3_i32 = arith.constant 3 : i32
            %c3_i32_0 = arith.constant 3 : i32
            %0 = arith.shli %arg0, %c3_i32_0 : i32
            %1 = arith.muli %0, %c3_i32 : i32
            return %1 : i32
          }
        }
    "#]]
    .assert_eq(&text);
    expect!["inserted arith.constant, inserted arith.shli, replaced, modified arith.muli, erased arith.muli, erased arith.constant"].assert_eq(&log.0.join(", "));
}

#[rstest]
#[case(Some(7), 7)]
#[case(None, 1500)]
fn patterns_that_never_settle_are_stopped(#[case] max_rewrites: Option<usize>, #[case] rewrites: usize) {
    let settings = Greedy { max_rewrites, ..Greedy::default() };
    let (outcome, _) = change(PRODUCTS, |body, regions| {
        Patterns::new().with(swap_operands).apply_greedily(body, regions, &mut (), settings)
    });
    assert_eq!(outcome, Outcome { stop: Stop::RewriteLimit, rewrites, erased: 0 });
}

#[test]
fn a_sweep_that_changes_something_proves_no_fixed_point() {
    let settings = Greedy { max_sweeps: 1, ..Greedy::default() };
    let (outcome, _) = change(PRODUCTS, |body, regions| {
        Patterns::new().with(mul_to_shift).apply_greedily(body, regions, &mut (), settings)
    });
    assert_eq!(outcome.stop, Stop::SweepLimit);
}

#[test]
fn the_greedy_driver_stays_within_its_regions() {
    let text =
        NEST.replace("scf.for %j", "%outer = arith.muli %i, %i : index scf.for %j").replace("%i, %j", "%outer, %j");
    let (_, text) = change(&text, |body, regions| {
        let inner = body.walk_regions(regions, WalkOrder::Post).find(|&op| body.is::<scf::For>(op)).unwrap();
        Patterns::new().apply_greedily(body, &Vec::from(body.regions(inner)), &mut (), Greedy::default())
    });
    assert!(text.contains("arith.muli") && !text.contains("arith.addi"), "{text}");
}

#[test]
fn one_walk_does_not_visit_new_ops() {
    let (applied, _) = change(PRODUCTS, |body, regions| {
        Patterns::new().with(swap_operands).apply_once(body, regions, &mut (), WalkOrder::Pre)
    });
    assert_eq!(applied, 2);
}

#[rstest]
#[case(WalkOrder::Pre, [0, 1])]
#[case(WalkOrder::Post, [1, 0])]
fn a_closure_can_be_rooted_on_an_interface(#[case] order: WalkOrder, #[case] expected: [usize; 2]) {
    let mut depths = Vec::new();
    let record = |root: Implementor<dyn LoopLike>, m: Match| {
        depths.push(m.ancestors(root.op).count());
        None
    };
    change(NEST, |body, regions| Patterns::new().with(record).apply_once(body, regions, &mut (), order));
    assert_eq!(depths, expected);
}

#[test]
fn ops_within_an_erased_op_are_reported_and_not_visited() {
    fn erase_loops(_: scf::For, mut m: Match<Log>) -> Option<Rewritten> {
        m.state().1.0.push("matched".into());
        Some(m.erase())
    }
    let mut log = Log::default();
    change(NEST, |body, regions| {
        Patterns::new().with_stateful(erase_loops).apply_once(body, regions, &mut log, WalkOrder::Pre)
    });
    expect!["matched, erased arith.addi, erased scf.yield, erased scf.for, erased scf.yield, erased scf.for"]
        .assert_eq(&log.0.join(", "));
}

#[test]
fn a_rewriter_inlines_a_block() {
    fn inline_then(op: scf::If, m: Match) -> Option<Rewritten> {
        m.const_int(m.operands(op.op())[0]).filter(|&condition| condition != 0)?;
        let block = m.entry(m.regions(op.op())[0])?;
        let end = m.terminator(block)?;
        Some(m.rewrite(|r| {
            r.inline_block(block, InsertPoint::Before(op.op()), &[]);
            r.replace_op(op, &Vec::from(r.operands(end)));
            r.erase(end);
        }))
    }
    let text = "func.func @f(%x: i32) -> i32 {
      %true = arith.constant true
      %r = scf.if %true -> i32 { %a = arith.addi %x, %x : i32 scf.yield %a : i32 } else { scf.yield %x : i32 }
      return %r : i32
    }";
    let mut log = Log::default();
    let (_, text) = change(text, |body, regions| {
        Patterns::new().with(inline_then).apply_greedily(body, regions, &mut log, Greedy::default())
    });
    expect![[r#"
        module {
          func.func @f(%arg0: i32) -> i32 {
            %0 = arith.addi %arg0, %arg0 : i32
            return %0 : i32
          }
        }
    "#]]
    .assert_eq(&text);
    assert!(log.0.contains(&"moved arith.addi".into()));
}
