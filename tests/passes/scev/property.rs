//! Everything that the analysis says of generated programs, against the interpreter, at each step of a run.

use std::cell::RefCell;
use std::collections::HashMap;

use fastrand::Rng;
use oxlir::interpret::{Compiler, Datum, Fault, Limits, StopKind};
use oxlir::passes::analysis::scev::{
    self, Expr, ExprKind, Expressions, LoopId, Number, Range, ScalarEvolution, TripCount, width_of,
};
use oxlir::prelude::*;
use oxlir::testing::{Arg, Program, execute, seeds};
use oxlir::{Comparison, IntegerFunction, NoWrap, WideInt};

use super::{narrow, parse_in, values};

/// Records that it ran, and what its operands were.
#[op("probe.see", implements(Executable = compile_probe))]
struct See {
    values: Operands<AnyType>,
}

static PROBE: Dialect = Dialect { name: "probe", ops: &[See::DEF], ..Dialect::EMPTY };

thread_local!(static TRACE: RefCell<Vec<(Op, Option<Datum>)>> = RefCell::default());

fn compile_probe(c: &mut Compiler<'_, '_>, op: Op) -> Result<(), Fault> {
    let slot = c.body().operands(op).first().map(|&value| c.slot(value));
    c.step(move |machine| {
        TRACE.with_borrow_mut(|trace| trace.push((op, slot.map(|slot| machine[slot]))));
        Ok(())
    });
    Ok(())
}

/// A moment of a run.
#[derive(Default)]
pub struct Numbers {
    pub trips: HashMap<LoopId, i64>,
    /// `None` for poison. A value that is absent is some large number.
    pub values: HashMap<Value, Option<Number>>,
}

fn width(exprs: &Expressions, expr: Expr) -> u32 {
    if exprs.is_pointer(expr) { 64 } else { exprs.width(exprs.ty(expr)) }
}

impl Numbers {
    /// What `expr` is, as a signed number, from the definitions of its kinds.
    pub fn evaluate(&self, exprs: &Expressions, expr: Expr) -> Number {
        self.unwrapped(exprs, expr, exprs.kind(expr) != ExprKind::ZeroExtend).wrapped(width(exprs, expr), true)
    }

    /// The operation of `expr` on its operands, without wrapping.
    fn unwrapped(&self, exprs: &Expressions, expr: Expr, signed: bool) -> Number {
        let read = |signed| {
            exprs.operands(expr).iter().map(move |&e| self.evaluate(exprs, e).wrapped(width(exprs, e), signed))
        };
        let number = match exprs.kind(expr) {
            ExprKind::Unknown(value) => match self.values.get(&value) {
                Some(number) => Some(number.clone().unwrap_or(Number::ZERO)),
                None => Some(
                    format!("{expr:?}")
                        .bytes()
                        .fold(1i64, |hash, byte| hash.wrapping_mul(1_000_003) ^ i64::from(byte))
                        .into(),
                ),
            },
            ExprKind::Truncate | ExprKind::SignExtend | ExprKind::ZeroExtend => read(signed).next(),
            ExprKind::Add => read(signed).reduce(|a, b| a + b),
            ExprKind::Mul => read(signed).reduce(|a, b| a * b),
            ExprKind::UnsignedDiv => read(false).reduce(|a, b| if b == Number::ZERO { b } else { a.div_floor(&b) }),
            ExprKind::Min { signed } => read(signed).min(),
            ExprKind::Max { signed } => read(signed).max(),
            ExprKind::Recurrence(id) => read(signed)
                .enumerate()
                .map(|(n, operand)| operand * Number::from(self.trips[&id]).choose(n))
                .reduce(|a, b| a + b),
            _ => exprs.number(expr, true),
        };
        number.unwrap()
    }
}

const COMPARISONS: [Comparison; 10] = {
    use Comparison::*;
    [Eq, Ne, Slt, Sle, Sgt, Sge, Ult, Ule, Ugt, Uge]
};

/// What the analysis says at one probe.
enum Claim {
    Value {
        value: Value,
        /// Its expression, and those of its extensions, each with how the value is read.
        views: Vec<(Expr, bool)>,
        /// For each of their parts, the unsigned and the signed range, and the flags.
        parts: Vec<(Expr, [Range; 2], NoWrap)>,
        /// What is known of the operands of its op.
        known: Vec<(Comparison, Expr, Expr)>,
    },
    Enter(LoopId),
    Trip(LoopId),
    /// With the count as a wider type, and whether the loop has a test.
    Leave(LoopId, TripCount, Option<Expr>, bool),
}

fn claim_about(body: &Body, scev: &mut ScalarEvolution, value: Value) -> Option<Claim> {
    let (expr, wide) = (scev.of(body, value)?, Type::int(body.cx(), 96));
    let mut views = vec![(expr, true)];
    for signed in [true, false] {
        let extended = [scev.of_cast(body, value, wide, signed), scev.cast(body, expr, wide, signed)];
        views.extend(extended.into_iter().flatten().map(|view| (view, signed)));
    }
    let mut parts = Vec::new();
    views.iter().for_each(|&(view, _)| scev.exprs().for_each(view, |part| parts.push(part)));
    parts.sort_unstable();
    parts.dedup();
    parts.retain(|&part| scev.exprs().number(part, true).is_none());
    let parts = parts
        .into_iter()
        .map(|part| (part, [false, true].map(|s| scev.range(body, part, s)), scev.no_wrap(body, part)))
        .collect();
    let mut known = Vec::new();
    if let Some(op) = body
        .defining_op(value)
        .filter(|&op| body.integer_op(op).is_some_and(|op| op.function != IntegerFunction::Select))
        && let &[lhs, rhs] = body.operands(op)
        && let Some((lhs, rhs)) = scev.of(body, lhs).zip(scev.of(body, rhs))
    {
        known.extend(COMPARISONS.into_iter().filter(|&c| scev.is_known(body, op, c, lhs, rhs)).map(|c| (c, lhs, rhs)));
    }
    Some(Claim::Value { value, views, parts, known })
}

/// Asks about everything, in a random order, and gives each claim with the op that it holds before.
fn claims(body: &Body, scev: &mut ScalarEvolution, rng: &mut Rng) -> Vec<(Op, Claim)> {
    let mut shuffled = values(body);
    rng.shuffle(&mut shuffled);
    let mut about: HashMap<Value, Claim> =
        shuffled.into_iter().filter_map(|v| Some((v, claim_about(body, scev, v)?))).collect();
    let mut claims = Vec::new();
    for op in body.walk_regions(body.roots(), WalkOrder::Pre) {
        let (block, previous) = (body.parent_block(op).unwrap(), body.prev_op(op));
        match previous {
            Some(previous) => claims.extend(scev.loop_id(body, previous).map(|id| {
                let (count, wide) = (scev.trip_count(body, id), scev.trip_count_as(body, id, Type::int(body.cx(), 96)));
                (op, Claim::Leave(id, count, wide, body.is::<scf::While>(previous)))
            })),
            None => {
                let owner = body.parent_op(op).filter(|&owner| body.entry(body.regions(owner)[0]) == Some(block));
                claims.extend(owner.and_then(|owner| scev.loop_id(body, owner)).map(|id| (op, Claim::Trip(id))));
            }
        }
        let defined = previous.map_or(body.arguments(block), |previous| body.results(previous));
        claims.extend(defined.iter().filter_map(|value| Some((op, about.remove(value)?))));
        claims.extend(scev.loop_id(body, op).map(|id| (op, Claim::Enter(id))));
    }
    claims
}

/// How much was checked.
#[derive(Debug, Default)]
struct Tally {
    runs: usize,
    recurrences: usize,
    counters: usize,
    tests: usize,
    comparisons: usize,
}

/// Checks a claim at the moment `now`, which it moves on.
fn check(
    exprs: &Expressions,
    claim: &Claim,
    datum: Option<Datum>,
    now: &mut Numbers,
    tally: &mut Tally,
) -> Result<(), String> {
    let ensure = |holds: bool, what: &dyn Fn() -> String| if holds { Ok(()) } else { Err(what()) };
    let read = |now: &Numbers, expr, signed| now.evaluate(exprs, expr).wrapped(width(exprs, expr), signed);
    match claim {
        Claim::Enter(id) => _ = now.trips.insert(*id, -1),
        Claim::Trip(id) => *now.trips.get_mut(id).unwrap() += 1,
        Claim::Leave(id, count, wide, has_test) => {
            let trips = Number::from(now.trips.remove(id).unwrap() + i64::from(!has_test));
            let is_exact = count.exact.iter().chain(wide).all(|&exact| read(now, exact, false) == trips);
            let maxima = count.maximum.map(|maximum| read(now, maximum, false)).into_iter();
            let is_bounded = maxima.chain(count.constant_maximum.clone()).all(|maximum| maximum >= trips);
            ensure(is_exact && is_bounded && !count.is_endless, &|| {
                format!("{id:?} makes {trips} trips, not {count:?}")
            })?;
            *if *has_test { &mut tally.tests } else { &mut tally.counters } += usize::from(count.exact.is_some());
        }
        Claim::Value { value, views, parts, known } => {
            let actual = datum.and_then(Datum::bits).map(|bits| Number::from(&WideInt::from(bits as u64)));
            now.values.insert(*value, actual.clone());
            for (part, ranges, no_wrap) in parts {
                for (range, signed, is_unwrapped) in
                    [(&ranges[0], false, no_wrap.unsigned), (&ranges[1], true, no_wrap.signed)]
                {
                    let number = read(now, *part, signed);
                    ensure(range.contains(&number), &|| format!("a part is {number}, outside {range}"))?;
                    ensure(!is_unwrapped || now.unwrapped(exprs, *part, signed) == number, &|| {
                        format!("a part wraps to {number}")
                    })?;
                }
            }
            for &(comparison, lhs, rhs) in known {
                let [lhs, rhs] = [lhs, rhs].map(|expr| read(now, expr, comparison.is_signed()));
                let outcomes = [
                    lhs == rhs,
                    lhs != rhs,
                    lhs < rhs,
                    lhs <= rhs,
                    lhs > rhs,
                    lhs >= rhs,
                    lhs < rhs,
                    lhs <= rhs,
                    lhs > rhs,
                    lhs >= rhs,
                ];
                ensure(outcomes[comparison as usize], &|| format!("{lhs} is not {comparison:?} {rhs}"))?;
                tally.comparisons += 1;
            }
            let Some(actual) = actual else { return Ok(()) };
            for (index, &(view, signed)) in views.iter().enumerate() {
                let (actual, claimed) = (actual.wrapped(width(exprs, views[0].0), signed), now.evaluate(exprs, view));
                ensure(actual == claimed, &|| format!("view {index} is {actual}, not {claimed}"))?;
            }
            tally.recurrences += usize::from(matches!(exprs.kind(views[0].0), ExprKind::Recurrence(_)));
        }
    }
    Ok(())
}

/// Points some operands at other values in scope, hoists some ops, and tells the analysis.
fn disturb(body: &mut Body, scev: &mut ScalarEvolution, rng: &mut Rng) {
    let ops: Vec<Op> =
        body.walk_regions(body.roots(), WalkOrder::Pre).filter(|&op| !body.operands(op).is_empty()).collect();
    let mut rewriter = Rewriter::new(body, scev);
    for _ in 0..ops.len().min(3) {
        let op = ops[rng.usize(..ops.len())];
        let index = rng.usize(..rewriter.operands(op).len());
        let ty = rewriter.ty(rewriter.operands(op)[index]);
        let is_free =
            |&parent: &Op| rewriter.operands(op).iter().all(|&value| !rewriter.is_defined_within(value, parent));
        if let Some(parent) = rewriter.parent_op(op).filter(is_free).filter(|_| rewriter.integer_op(op).is_some()) {
            rewriter.move_op(op, InsertPoint::Before(parent));
        } else if width_of(rewriter.cx(), ty).is_some() {
            let constant = rewriter.build(InsertPoint::Before(op), |b| arith::int(b, ty, rng.i64(0..2)));
            rewriter.set_operand(op, index, constant);
        }
    }
}

/// Runs `main` of `text` on each of `calls`, and checks all claims on the runs that end well.
fn check_program(text: &str, seed: u64, calls: &[Vec<Arg>], is_disturbed: bool, tally: &mut Tally) {
    let (mut module, mut rng) = (parse_in(&oxlir::context_with(&[&PROBE]), text), Rng::with_seed(seed));
    let body = module.function_mut("main").unwrap();
    let mut scev = ScalarEvolution::new(body);
    if is_disturbed {
        claims(body, &mut scev, &mut rng);
        disturb(body, &mut scev, &mut rng);
    }
    let (said, mut probes) = (claims(body, &mut scev, &mut rng), HashMap::new());
    scev.check_integrity(body).unwrap();
    for (before, claim) in said {
        let watched = if let Claim::Value { value, .. } = claim { Some(value) } else { None };
        let b = Builder::new(body, InsertPoint::Before(before));
        probes.insert(Op::from(see(&b, watched.as_slice())), claim);
    }
    for arguments in calls {
        let outcome = execute(&module, "main", arguments, Limits { fuel: 20_000, ..Limits::default() });
        let (trace, mut now) = (TRACE.take(), Numbers::default());
        let fail = |problem: String| {
            let program = module.to_text(PrintOptions { keep_names: true, ..PrintOptions::default() });
            let program: Vec<_> = program.lines().filter(|line| !line.contains("probe.see")).collect();
            panic!("seed {seed}, {arguments:?}: {problem}\n{}\n{}", program.join("\n"), scev::report(&module))
        };
        match outcome.map_err(|stop| stop.kind) {
            Ok(_) => tally.runs += 1,
            Err(StopKind::Fuel) => {
                // Only the loops are followed. One that runs far past its maximum does not end.
                for (op, _) in trace.iter().filter(|(op, _)| matches!(probes[op], Claim::Enter(_) | Claim::Trip(_))) {
                    check(scev.exprs(), &probes[op], None, &mut now, tally).unwrap();
                }
                for claim in probes.values() {
                    if let Claim::Leave(id, TripCount { constant_maximum: Some(most), .. }, ..) = claim
                        && now.trips.get(id).is_some_and(|&trips| Number::from(trips - 32) > *most)
                    {
                        fail(format!("{id:?} does not end"));
                    }
                }
                continue;
            }
            Err(_) => continue,
        }
        for (op, datum) in trace {
            if let Err(problem) = check(scev.exprs(), &probes[&op], datum, &mut now, tally) {
                let (body, _) = module.lookup("main").unwrap().regions();
                let name = body.operands(op).first().map(|&value| body.value_name(value));
                fail(format!("{problem}, at {name:?} on the trips {:?}", now.trips));
            }
        }
    }
}

fn check_narrow_programs(count: u64, is_disturbed: bool) {
    let mut tally = Tally::default();
    for seed in seeds(count) {
        let mut rng = Rng::with_seed(seed);
        let calls = [(); 4].map(|()| [(); 2].map(|()| Arg::Scalar(Val::Int(rng.i128(-8..8)))).to_vec());
        check_program(&narrow::program(seed), seed, &calls, is_disturbed, &mut tally);
    }
    println!("{tally:?}");
    let Tally { runs, recurrences, counters, tests, comparisons } = tally;
    assert!(
        runs < 100 || [recurrences, counters, tests, comparisons].iter().all(|checked| checked * 20 > runs),
        "{tally:?}"
    );
}

#[test]
fn narrow_programs_do_what_the_analysis_says() {
    check_narrow_programs(200, false);
}

#[test]
fn they_still_do_after_changes_that_it_hears_of() {
    check_narrow_programs(100, true);
}

#[test]
fn generated_programs_do_what_the_analysis_says() {
    let mut tally = Tally::default();
    for seed in seeds(20) {
        let program = Program::generate(seed);
        check_program(program.text(), seed, &[program.arguments().to_vec()], false, &mut tally);
    }
    println!("{tally:?}");
    assert!(tally.runs < 15 || tally.recurrences > 10 * tally.runs && tally.counters > tally.runs, "{tally:?}");
}
