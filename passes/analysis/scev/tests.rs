use std::fmt::Write;

use expect_test::expect;
use oxlir_dialects::arith;
use oxlir_ir::rewrite::Rewriter;
use oxlir_ir::text::ParseOptions;
use oxlir_ir::{Body, Context, InsertPoint, Module, Op, Source, Type, Value, WalkOrder};
use rstest::rstest;

use super::{Budget, Expander, Expr, ExprKind, Expressions, LoopId, ScalarEvolution, Site, width_of};

/// Reads `text`, keeping its names.
fn parse(text: &str) -> Module {
    let (cx, source) = (Context::new(oxlir_dialects::registry()), Source::new("test", text.into()));
    Module::parse_source(&cx, source, ParseOptions { keep_names: true }).unwrap()
}

/// A function `f` in which `ops` stand within the loops `%i` and `%j`, after constants and casts that they may use.
fn nest(ops: &str) -> Module {
    parse(&format!(
        "func.func @f(%n: index, %m: index, %a: i8, %b: i8, %wide: i128, %v: vector<2xi8>) {{
          %c0 = arith.constant 0 : index
          %c1 = arith.constant 1 : index
          %c3 = arith.constant 3 : index
          scf.for %i = %c0 to %n step %c1 {{
            scf.for %j = %i to %n step %m {{
              {ops}
            }}
          }}
          return
        }}"
    ))
}

fn named(body: &Body, name: &str) -> Value {
    let arguments = |regions: &[_]| -> Vec<Value> {
        regions
            .iter()
            .flat_map(|&region| body.blocks(region))
            .flat_map(|&block| body.arguments(block))
            .copied()
            .collect()
    };
    let ops = body.walk_regions(body.roots(), WalkOrder::Pre);
    let defined = ops.flat_map(|op| [body.results(op), &arguments(body.regions(op))].concat());
    arguments(body.roots()).into_iter().chain(defined).find(|&value| body.value_name(value) == Some(name)).unwrap()
}

fn op_of(body: &Body, name: &str) -> Op {
    body.defining_op(named(body, name)).unwrap()
}

fn text_of(body: &Body, scev: &mut ScalarEvolution, name: &str) -> String {
    scev.of(body, named(body, name)).map_or("none".into(), |expr| scev.display(body, expr).to_string())
}

/// The expression of `%r`.
fn analyse(ops: &str) -> String {
    let mut module = nest(ops);
    let body = module.function_mut("f").unwrap();
    text_of(body, &mut ScalarEvolution::new(body), "r")
}

#[rstest]
#[case::counter("%r = arith.addi %j, %c0 : index", "{{0,+,1}<%i>,+,%m}<%j>")]
#[case::outer_product("%r = arith.muli %n, %i : index", "{0,+,%n}<%i>")]
#[case::inner_product("%r = arith.muli %j, %n : index", "{{0,+,%n}<%i>,+,(%n * %m)}<%j>")]
#[case::difference("%r = arith.subi %j, %i : index", "{0,+,%m}<%j>")]
#[case::cancellation("%r = arith.subi %j, %j : index", "0")]
#[case::square("%r = arith.muli %i, %i : index", "{0,+,1,+,2}<%i>")]
#[case::shift("%r = arith.shli %i, %c3 : index", "{0,+,8}<%i>")]
#[case::shift_by_unknown("%r = arith.shli %i, %n : index", "%r")]
#[case::shift_too_far("%c = arith.constant 8 : i8\n%r = arith.shli %a, %c : i8", "%r")]
#[case::division("%r = arith.divui %i, %c3 : index", "({0,+,1}<%i> /u 3)")]
#[case::varying_addend("%x = arith.xori %i, %j : index\n%r = arith.addi %x, %i : index", "({0,+,1}<%i> + %x)")]
#[case::varying_factor("%x = arith.xori %i, %j : index\n%r = arith.muli %x, %i : index", "({0,+,1}<%i> * %x)")]
#[case::wraps("%c = arith.constant 100 : i8\n%x = arith.muli %a, %c : i8\n%r = arith.addi %x, %x : i8", "(-56 * %a)")]
#[case::one_bit("%x = arith.trunci %a : i8 to i1\n%r = arith.addi %x, %x : i1", "0")]
#[case::truncation_distributes(
    "%x = arith.muli %i, %n : index\n%r = arith.index_cast %x : index to i8",
    "{0,+,(trunc index %n to i8)}<%i>"
)]
#[case::extension_does_not(
    "%x = arith.index_cast %i : index to i8\n%r = arith.index_cast %x : i8 to index",
    "(sext i8 {0,+,1}<%i> to index)"
)]
#[case::unless_a_flag_says_so(
    "%x = arith.addi %a, %b overflow<nsw> : i8\n%r = arith.extsi %x : i8 to i32",
    "((sext i8 %a to i32) + (sext i8 %b to i32))"
)]
#[case::there_and_back("%x = arith.extui %a : i8 to i32\n%r = arith.trunci %x : i32 to i8", "%a")]
#[case::sign_of_zero_extension(
    "%x = arith.extui %a : i8 to i16\n%r = arith.extsi %x : i16 to i32",
    "(zext i8 %a to i32)"
)]
#[case::zero_extended_constant("%x = arith.constant -1 : i8\n%r = arith.extui %x : i8 to i32", "255")]
#[case::wide("%r = arith.addi %wide, %wide : i128", "(2 * %wide)")]
#[case::too_wide("%r = arith.extsi %a : i8 to i5000", "none")]
#[case::vector("%r = arith.addi %v, %v : vector<2xi8>", "none")]
#[case::parallel_counter(
    "scf.parallel (%p) = (%c0) to (%n) step (%c1) { %r = arith.muli %p, %c3 : index }",
    "(3 * %p)"
)]
#[case::within_an_unknown_op(
    r#""other.op"() ({ scf.for %k = %c0 to %n step %c3 { %r = arith.addi %k, %i : index } }) : () -> ()"#,
    "{%i,+,3}<%k>"
)]
#[case::cycle_in_a_graph(r#""other.op"() ({ %r = arith.addi %r, %c1 : index }) : () -> ()"#, "%r")]
#[case::step_after_its_loop(
    r#""other.op"() ({ scf.for %r = %c0 to %n step %late {}  %late = arith.xori %n, %m : index }) : () -> ()"#,
    "%r"
)]
fn values(#[case] ops: &str, #[case] expected: &str) {
    assert_eq!(analyse(ops), expected);
}

#[rstest]
#[case::signed("", "extsi", "{(sext i8 %a to i32),+,(sext i8 %b to i32)}<%k>")]
#[case::unsigned("unsigned", "extui", "{(zext i8 %a to i32),+,(zext i8 %b to i32)}<%k>")]
#[case::signed_with_zeros("", "extui", "(zext i8 {%a,+,%b}<%k> to i32)")]
#[case::unsigned_by_sign("unsigned", "extsi", "(sext i8 {%a,+,%b}<%k> to i32)")]
fn a_counter_widens_only_as_its_loop_compares_it(#[case] keyword: &str, #[case] cast: &str, #[case] expected: &str) {
    let ops = format!("scf.for {keyword} %k = %a to %b step %b : i8 {{ %r = arith.{cast} %k : i8 to i32 }}");
    assert_eq!(analyse(&ops), expected);
}

#[rstest]
#[case::up("%next = arith.addi %m, %r : index", "{%n,+,%m}<%k>")]
#[case::down("%next = arith.subi %r, %m : index", "{%n,+,(-1 * %m)}<%k>")]
#[case::step_made_inside(
    "%s = arith.muli %i, %c3 : index\n%next = arith.addi %r, %s : index",
    "{%n,+,{0,+,3}<%i>}<%k>"
)]
#[case::unchanged("%next = arith.addi %r, %c0 : index", "%n")]
#[case::geometric("%next = arith.muli %r, %c3 : index", "%r")]
#[case::alternating("%next = arith.subi %m, %r : index", "%r")]
#[case::reset("%next = arith.addi %m, %c1 : index", "%r")]
#[case::varying_step("%s = arith.xori %k, %m : index\n%next = arith.addi %r, %s : index", "%r")]
#[case::fed_by_another("%next = arith.addi %r, %other : index", "%r")]
fn carried_values(#[case] update: &str, #[case] expected: &str) {
    let ops = format!(
        "%out:2 = scf.for %k = %c0 to %n step %c1 iter_args(%r = %n, %other = %m) -> (index, index) {{
           {update}
           scf.yield %next, %r : index, index
         }}"
    );
    assert_eq!(analyse(&ops), expected);
}

/// `%r` after `count` steps from `%i`, each made by `step` from the name of the previous value.
fn chain(count: usize, step: impl Fn(&str) -> String) -> String {
    let mut ops = String::from("%x0 = arith.addi %i, %n : index\n");
    for index in 0..count {
        writeln!(ops, "%x{} = {} : index", index + 1, step(&format!("%x{index}"))).unwrap();
    }
    analyse(&format!("{ops}%r = arith.addi %x{count}, %c0 : index"))
}

#[test]
fn a_long_chain_needs_no_stack() {
    assert_eq!(chain(100_000, |x| format!("arith.addi {x}, %c3")), "{(300000 + %n),+,1}<%i>");
}

#[test]
fn repeated_squaring_stays_small() {
    assert!(chain(40, |x| format!("arith.muli {x}, {x}")).len() < 100);
}

#[test]
fn long_expressions_break_into_lines() {
    let mut module = nest("%x = arith.addi %j, %n : index\n%r = arith.muli %x, %n : index");
    let body = &*module.function_mut("f").unwrap();
    let mut scev = ScalarEvolution::new(body);
    let expr = scev.of(body, named(body, "r")).unwrap();
    expect![[r#"
        {{(%n * %n),+,%n}<%i>,+,
         (%n * %m)}<%j>"#]]
    .assert_eq(&format!("{:30}", scev.display(body, expr)));
}

#[test]
fn changes_through_the_rewriter_are_heard() {
    let mut module = nest(
        "%x = arith.xori %n, %m : index
         %out = scf.for %k = %c0 to %n step %c1 iter_args(%carried = %c0) -> (index) {
           %next = arith.addi %carried, %c1 : index
           %y = arith.addi %carried, %k : index
           %r = arith.addi %y, %x : index
           scf.yield %next : index
         }",
    );
    let body = module.function_mut("f").unwrap();
    let mut scev = ScalarEvolution::new(body);
    let [c3, m, k] = ["c3", "m", "k"].map(|name| named(body, name));
    let [x, inner, next, y, r] = ["x", "out", "next", "y", "r"].map(|name| op_of(body, name));
    let mut after = |change: &dyn Fn(&mut Rewriter<'_, ScalarEvolution>)| {
        change(&mut Rewriter::new(body, &mut scev));
        let text = text_of(body, &mut scev, "r");
        assert_eq!(text, text_of(body, &mut ScalarEvolution::new(body), "r"));
        text
    };
    assert_eq!(after(&|_| ()), "{%x,+,2}<%k>");
    assert_eq!(after(&|rw| rw.set_operand(next, 1, c3)), "{%x,+,4}<%k>");
    assert_eq!(after(&|rw| rw.set_operand(inner, 2, c3)), "{%x,+,6}<%k>");
    assert_eq!(after(&|rw| rw.set_operand(inner, 3, m)), "{(%m + %x),+,6}<%k>");
    assert_eq!(after(&|rw| rw.move_op(x, InsertPoint::Before(y))), "({%m,+,6}<%k> + %x)");
    assert_eq!(after(&|rw| rw.replace_op(x, &[k])), "{%m,+,9}<%k>");
    assert_eq!(after(&|rw| rw.set_operand(rw.next_op(r).unwrap(), 0, k)), "({0,+,6}<%k> + %carried)");
}

#[rstest]
#[case::plain("%old = arith.muli %n, %m : index", true)]
#[case::flagged("%old = arith.muli %n, %m overflow<nsw> : index", false)]
#[case::cancelled_poison(
    "%p = arith.shli %n, %m : index
     %zero = arith.subi %p, %p : index
     %same = arith.addi %n, %zero : index
     %old = arith.muli %same, %m : index",
    false
)]
#[case::out_of_scope("scf.execute_region { %old = arith.muli %n, %m : index\nscf.yield }", false)]
fn the_expander_reuses_only_what_is_safe(#[case] ops: &str, #[case] reused: bool) {
    let mut module =
        parse(&format!("func.func @f(%n: index, %m: index) {{ {ops}\n%r = arith.xori %n, %m : index\nreturn }}"));
    let body = module.function_mut("f").unwrap();
    let (mut scev, old, site) = (ScalarEvolution::new(body), named(body, "old"), op_of(body, "r"));
    let expr = scev.of(body, old).unwrap();
    let (mut expander, site) = (Expander::new(Budget::default()), Site::before(site, &arith::Integers));
    let value = expander.expand(&mut Rewriter::new(body, &mut scev), site, expr).unwrap();
    assert_eq!(value == old, reused);
    let mut fresh = ScalarEvolution::new(body);
    assert_eq!(fresh.of(body, value), fresh.of(body, old));
    module.verify().unwrap();
}

fn wrap(number: i64, width: u32) -> i64 {
    number << (64 - width) >> (64 - width)
}

/// The number that `expr` is, wrapped and sign-extended, from the definitions of its kinds.
fn evaluate(body: &Body, exprs: &Expressions, expr: Expr, trip: &dyn Fn(LoopId) -> usize) -> i64 {
    let mut operands: Vec<i64> =
        exprs.operands(expr).iter().map(|&operand| evaluate(body, exprs, operand, trip)).collect();
    let width = |expr| width_of(body.cx(), exprs.ty(expr)).unwrap();
    let number = match exprs.kind(expr) {
        ExprKind::Constant(number) => number,
        ExprKind::Unknown(value) => (body.index(value) as i64 + 1).wrapping_mul(0x1234_5678_9abc_def1),
        ExprKind::Truncate | ExprKind::SignExtend => operands[0],
        ExprKind::ZeroExtend => operands[0] & ((1 << width(exprs.operands(expr)[0])) - 1),
        ExprKind::Add => operands.into_iter().fold(0, i64::wrapping_add),
        ExprKind::Mul => operands.into_iter().fold(1, i64::wrapping_mul),
        ExprKind::WideConstant(_) | ExprKind::UnsignedDiv | ExprKind::Min { .. } | ExprKind::Max { .. } => {
            unreachable!()
        }
        ExprKind::Recurrence(id) => {
            for _ in 0..trip(id) {
                (1..operands.len())
                    .for_each(|index| operands[index - 1] = operands[index - 1].wrapping_add(operands[index]));
            }
            operands[0]
        }
    };
    wrap(number, width(expr))
}

#[rstest]
fn random_algebra_is_exact_and_canonical(#[values(1, 8, 33, 64)] width: u32) {
    let mut module = nest("%x = arith.xori %i, %j : index");
    let body = &*module.function_mut("f").unwrap();
    let (mut scev, ty) = (ScalarEvolution::new(body), Type::int(body.cx(), width));
    let leaves = ["i", "j", "n", "x", "c3", "a"].map(|name| scev.of(body, named(body, name)).unwrap());
    let exprs = scev.exprs_mut();
    let leaves = leaves.map(|leaf| exprs.cast(leaf, ty, true).unwrap());
    let mut state = u64::from(width);
    let mut below = |bound: usize| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (state >> 33) as usize % bound
    };
    let mut checked = 0;
    for _ in 0..40 {
        let mut pool = leaves.to_vec();
        for _ in 0..12 {
            let ([a, b, c], trips) = ([(); 3].map(|()| pool[below(pool.len())]), [below(20), below(20)]);
            let (Some(sum), Some(product)) = (exprs.add(a, b), exprs.mul(a, b)) else { continue };
            let Some(narrow) = exprs.cast(product, Type::int(body.cx(), width.min(5)), true) else { continue };
            let [x, y, x_plus_y, x_times_y, low_bits] =
                [a, b, sum, product, narrow].map(|expr| evaluate(body, exprs, expr, &|id| trips[id.index as usize]));
            assert_eq!(x_plus_y, wrap(x.wrapping_add(y), width));
            assert_eq!(x_times_y, wrap(x.wrapping_mul(y), width));
            assert_eq!(low_bits, wrap(x_times_y, width.min(5)));
            assert_eq!((exprs.mul(b, a), exprs.sub(sum, b)), (Some(product), Some(a)));
            let distributed = exprs.mul(a, c).zip(exprs.mul(b, c)).and_then(|(ac, bc)| exprs.add(ac, bc));
            if let Some((left, right)) = exprs.mul(sum, c).zip(distributed) {
                assert_eq!(left, right);
                checked += 1;
            }
            pool.extend([sum, product]);
        }
    }
    assert!(checked > 200);
}
