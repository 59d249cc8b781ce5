//! Loops and conditionals as `scf` ops.

use oxlir_dialects::affine::{self, Applied, Counter};
use oxlir_dialects::arith::{self, IntPredicate};
use oxlir_dialects::scf;
use oxlir_ir::{Body, Builder, Op, Type, TypedOp, Value, Values};

use super::maps::Map;
use super::reduction::Reduction;
use super::succeed;
use crate::lowering::{Indices, copy_attributes};

fn result_types(b: &Builder<'_>, op: Op) -> Vec<Type> {
    b.edit(|body| body.types(body.results(op)).collect())
}

/// Moves the blocks of `old` to `new`, and ends each with what `end` builds from the values that it yielded.
fn move_blocks(b: &Builder<'_>, old: Op, new: Op, end: impl Fn(&[Value]) -> Op) {
    let regions = b.body().regions(old).len();
    for index in 0..regions {
        let Some(block) = b.edit(|body| body.entry(body.regions(old)[index])) else { continue };
        let (exit, values, location) = b.edit(|body| {
            body.insert_block(block, body.regions(new)[index], 0);
            let exit = body.last_op(block).expect("the block has a terminator");
            (exit, Values::from(body.operands(exit)), body.location(exit))
        });
        let new_exit = b.before(exit, || b.located(location, || end(&values)));
        b.edit(|body| {
            copy_attributes(body, exit, new_exit, |_| true);
            body.erase(exit);
        });
    }
}

/// The lower bounds, upper bounds and steps of either loop.
fn ranges(x: &mut Indices<'_, '_, '_>, op: Op) -> [Values; 3] {
    let owned = |counter: &Counter<'_>| (Map::of(counter.lower), Map::of(counter.upper), counter.step);
    let mut lists = [(); 3].map(|()| Values::new());
    for (lower, upper, step) in x.b.edit(|body| affine::counters(body, op).iter().map(owned).collect::<Vec<_>>()) {
        lists[0].push(lower.extreme(x, true));
        lists[1].push(upper.extreme(x, false));
        lists[2].push(x.value(step.into()));
    }
    lists
}

pub(super) fn for_(x: &mut Indices<'_, '_, '_>, op: Op) -> Values {
    let (b, [lower, upper, step]) = (x.b, ranges(x, op).map(|list| list[0]));
    let inits = b.edit(|body| Values::from(affine::For::from_op_unchecked(op).inits(body)));
    let new = scf::For::build(b, lower, upper, step, &inits, &result_types(b, op));
    move_blocks(b, op, new.op(), |values| scf::Yield::build(b, values).op());
    succeed(x, op, new)
}

pub(super) fn if_(x: &mut Indices<'_, '_, '_>, op: Op) -> Values {
    let (b, old) = (x.b, affine::If::from_op_unchecked(op));
    let (constraints, inputs) = b.edit(|body| {
        let (dims, symbols) = old.dims_and_symbols(body);
        (old.condition(body).constraints.clone(), Map::of(Applied { results: &[], dims, symbols }))
    });
    let tests = constraints.iter().map(|constraint| {
        let difference = inputs.expand(x, &constraint.expr);
        let predicate = if constraint.is_equality { IntPredicate::Eq } else { IntPredicate::Sge };
        arith::cmpi(b, predicate, x.value(difference), x.value(0.into()))
    });
    let holds = tests.reduce(|all, next| arith::andi(b, all, next)).unwrap_or_else(|| arith::boolean(b, true));
    let new = scf::If::build(b, holds, &result_types(b, op));
    move_blocks(b, op, new.op(), |values| scf::Yield::build(b, values).op());
    succeed(x, op, new)
}

fn reductions(body: &Body, op: affine::Parallel) -> Option<Vec<Reduction>> {
    let kinds = op.reductions(body).into_iter().zip(body.types(op.results(body)));
    kinds.map(|(kind, ty)| Reduction::new(body.cx(), kind, ty)).collect()
}

pub(super) fn can_lower_parallel(body: &Body, op: affine::Parallel) -> bool {
    op.has_all_inputs(body) && reductions(body, op).is_some()
}

pub(super) fn parallel(x: &mut Indices<'_, '_, '_>, op: Op) -> Values {
    let (b, old) = (x.b, affine::Parallel::from_op_unchecked(op));
    let mut lists = ranges(x, op);
    // `scf.parallel` needs a dimension. A grid without any has one point.
    if lists[0].is_empty() {
        lists = [0, 1, 1].map(|number| Values::from_slice(&[x.value(number.into())]));
        b.edit(|body| body.append_argument(body.blocks(old.body(body))[0], Type::INDEX, body.location(op)));
    }
    let reductions = b.edit(|body| reductions(body, old)).expect("`can_lower_parallel` holds");
    let inits: Values = reductions.iter().map(|reduction| reduction.identity(b)).collect();
    let new = scf::Parallel::build(b, &lists[0], &lists[1], &lists[2], &inits, &result_types(b, op));
    move_blocks(b, op, new.op(), |values| {
        let reduce = scf::Reduce::build(b, values, values.len()).op();
        for (index, reduction) in reductions.iter().enumerate() {
            let region = b.body().regions(reduce)[index];
            b.in_block(b.block_in(region, &[reduction.ty; 2]), |pair| {
                scf::ReduceReturn::build(b, (reduction.combine)(b, pair[0], pair[1]))
            });
        }
        reduce
    });
    succeed(x, op, new)
}
