//! The meaning of `affine`. A sum wraps, a product that overflows is poison, and a divisor must be positive.

use oxlir_ir::interpret::{Compiler, Datum, Evaluator, Fault, IntType, Machine, Range, Slot};
use oxlir_ir::{AffineExpr, AffineMap, AffineOp, Registry, TypedOp, Value, with_stack};
use smallvec::SmallVec;

use super::memref::{Element, transfer};
use super::{Result, reduction, scf};
use crate::affine::*;

pub(crate) fn attach(registry: &mut Registry) {
    execute! { registry;
        Apply => |c, op| choose(c, op.applied(c.body()), i64::min, op.result(c)),
        Min => |c, op| choose(c, op.applied(c.body()), i64::min, op.result(c)),
        Max => |c, op| choose(c, op.applied(c.body()), i64::max, op.result(c)),
        DelinearizeIndex => delinearize,
        LinearizeIndex => linearize,
        For => |c, op| {
            let range = range(c, op.counter(c.body()));
            scf::carrying_loop(c, op.op(), range, op.inits(c.body()), Yield::DEF)
        },
        Parallel => parallel,
        If => if_,
        Load => |c, op| {
            let body = c.body();
            element(c, op.memref(body), op.map(body), op.indices(body))?.load(c, op.result(body))
        },
        Store => |c, op| {
            let body = c.body();
            element(c, op.memref(body), op.map(body), op.indices(body))?.store(c, op.value(body))
        },
        Prefetch => |_, _| Ok(()),
        DmaStart => dma_start,
        DmaWait => |_, _| Ok(()),
    }
}

fn positive(datum: Datum, role: &str) -> Result<i64> {
    match datum.index() {
        Some(number @ 1..) => Ok(number),
        Some(number) => Err(Fault::undefined(format_args!("{role} is {number}, which is not positive"))),
        None => Err(Fault::undefined(format_args!("{role} is poison"))),
    }
}

/// Emits a step that combines two indices into a new slot.
fn combine(c: &mut Compiler<'_, '_>, operands: [Slot; 2], evaluator: Evaluator) -> Slot {
    let result = c.temporary();
    c.apply(evaluator, &operands, &[result]);
    result
}

fn expression(c: &mut Compiler<'_, '_>, expr: &AffineExpr, dims: &[Value], symbols: &[Value]) -> Slot {
    let binary = match *expr {
        AffineExpr::Constant(number) => return c.preset(number),
        AffineExpr::Dim(position) => return c.slot(dims[position as usize]),
        AffineExpr::Symbol(position) => return c.slot(symbols[position as usize]),
        AffineExpr::Binary(ref binary) => binary,
    };
    let operands = with_stack(|| [&binary.lhs, &binary.rhs].map(|operand| expression(c, operand, dims, symbols)));
    let evaluator = match binary.op {
        AffineOp::Add => Evaluator::strict(|[a, b]| (a as i64).wrapping_add(b as i64)),
        AffineOp::Mul => Evaluator::strict(|[a, b]| AffineOp::Mul.evaluate(a as i64, b as i64)),
        division => Evaluator::new(move |[a, b]: [Datum; 2]| {
            let divisor = positive(b, "a divisor")?;
            Ok([a.index().and_then(|a| division.evaluate(a, divisor)).into()])
        }),
    };
    combine(c, operands, evaluator)
}

fn results(c: &mut Compiler<'_, '_>, applied: Applied<'_>) -> Vec<Slot> {
    applied.results.iter().map(|expr| expression(c, expr, applied.dims, applied.symbols)).collect()
}

/// The one of the results that `pick` prefers.
fn extreme(c: &mut Compiler<'_, '_>, applied: Applied<'_>, pick: fn(i64, i64) -> i64) -> Slot {
    let evaluator = || Evaluator::strict(move |[a, b]| pick(a as i64, b as i64));
    let best = results(c, applied).into_iter().reduce(|a, b| combine(c, [a, b], evaluator()));
    best.unwrap_or_else(|| c.temporary())
}

fn choose(c: &mut Compiler<'_, '_>, applied: Applied<'_>, pick: fn(i64, i64) -> i64, result: Value) -> Result {
    let (best, result) = (extreme(c, applied, pick), c.slot(result));
    c.copy(&[best], &[result]);
    Ok(())
}

fn element(c: &mut Compiler<'_, '_>, memref: Value, map: &AffineMap, inputs: &[Value]) -> Result<Element> {
    let indices = results(c, Applied::new(map, inputs));
    Element::at(c, memref, &indices)
}

fn range(c: &mut Compiler<'_, '_>, counter: Counter<'_>) -> Range {
    let (lower, upper) = (extreme(c, counter.lower, i64::max), extreme(c, counter.upper, i64::min));
    let (variable, step) = (c.slot(counter.variable), c.preset(counter.step));
    Range { variable, lower, upper, step, ty: IntType::INDEX, signed: true }
}

fn parallel(c: &mut Compiler<'_, '_>, op: Parallel) -> Result {
    let body = c.body();
    let (mut identities, mut combiners) = (Vec::new(), Vec::new());
    for (kind, ty) in op.reductions(body).into_iter().zip(body.types(op.results(body))) {
        identities.push(reduction::identity(body.cx(), kind, ty).map(|identity| c.preset(identity))?);
        combiners.push(reduction::combiner(body, op.op(), kind, ty)?);
    }
    let ranges: Vec<_> = op.counters(body).map(|counter| range(c, counter)).collect();
    let totals = c.slots(op.results(body));
    let parts: Vec<_> = totals.iter().map(|_| c.temporary()).collect();
    c.copy(&identities, &totals);
    c.loop_over(&ranges, |c| {
        c.region(op.body(body), Yield::DEF, &parts);
        for ((combiner, &total), &part) in combiners.into_iter().zip(&totals).zip(&parts) {
            c.apply(combiner, &[total, part], &[total]);
        }
    });
    Ok(())
}

fn if_(c: &mut Compiler<'_, '_>, op: If) -> Result {
    let (body, mut holds) = (c.body(), c.preset(true));
    let (dims, symbols) = op.dims_and_symbols(body);
    for constraint in &op.condition(body).constraints {
        let (value, is_equality) = (expression(c, &constraint.expr, dims, symbols), constraint.is_equality);
        let meets = move |value: i64| if is_equality { value == 0 } else { value >= 0 };
        holds = combine(c, [holds, value], Evaluator::strict(move |[holds, value]| holds != 0 && meets(value as i64)));
    }
    scf::two_ways(c, op.op(), holds, Yield::DEF)
}

fn delinearize(c: &mut Compiler<'_, '_>, op: DelinearizeIndex) -> Result {
    let body = c.body();
    let (linear, basis, digits) = (c.slot(op.linear(body)), c.mixed_slots(op.basis(body)), c.slots(op.indices(body)));
    c.step(move |m| {
        let sizes: SmallVec<[i64; 4]> = basis.iter().map(|&size| positive(m[size], "a size")).collect::<Result<_>>()?;
        let Some((&first, others)) = digits.split_first() else { return Ok(()) };
        let mut rest = m[linear].index();
        for (&digit, &size) in others.iter().rev().zip(sizes.iter().rev()) {
            m[digit] = rest.map(|rest| rest.rem_euclid(size)).into();
            rest = rest.map(|rest| rest.div_euclid(size));
        }
        m[first] = rest.into();
        Ok(())
    });
    Ok(())
}

fn linearize(c: &mut Compiler<'_, '_>, op: LinearizeIndex) -> Result {
    let (body, disjoint) = (c.body(), op.disjoint(c));
    let (digits, basis) = (c.slots(op.indices(body)), c.mixed_slots(op.basis(body)));
    let join = move |m: &Machine| {
        let Some((&first, others)) = digits.split_first() else { return Some(0) };
        others.iter().zip(&basis[basis.len() - others.len()..]).try_fold(m[first].index()?, |sum, (&digit, &size)| {
            let (digit, size) = (m[digit].index()?, m[size].index()?);
            sum.checked_mul(size)?.checked_add(digit).filter(|_| !disjoint || (0..size).contains(&digit))
        })
    };
    c.assign(op.linear(body), move |m| Ok(join(m)));
    Ok(())
}

fn dma_start(c: &mut Compiler<'_, '_>, op: DmaStart) -> Result {
    let parts = Transfer::of(c.body(), op).ok_or_else(|| Fault::unsupported("it is malformed"))?;
    let [source, target] = [0, 1].map(|i| &parts.places[i]).map(|at| element(c, at.memref, at.map, at.indices));
    transfer(c, source?, target?, parts.counts[0], parts.counts.len() > 1)
}
