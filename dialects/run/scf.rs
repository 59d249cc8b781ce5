//! The meaning of `scf`. Parallel loops run their points in order.

use oxlir_ir::interpret::{Compiler, Fault, IntType, Label, Range, Slot};
use oxlir_ir::{Op, OpDef, Region, Registry, TypedOp, Value};

use super::Result;
use crate::scf::*;

pub(crate) fn attach(registry: &mut Registry) {
    execute! { registry;
        For => for_,
        While => while_,
        If => |c, op| {
            let condition = c.slot(op.condition(c));
            two_ways(c, op.op(), condition, Yield::DEF)
        },
        IndexSwitch => index_switch,
        ExecuteRegion => |c, op| {
            let results = c.slots(op.results(c.body()));
            c.region(op.body(c), Yield::DEF, &results);
            Ok(())
        },
        Parallel => parallel,
        Forall => forall,
    }
}

fn for_(c: &mut Compiler<'_, '_>, op: For) -> Result {
    let body = c.body();
    let ty = IntType::of(c.cx(), c.ty(op.lower(body)))?;
    let [variable, lower, upper, step] =
        [op.variable(body), op.lower(body), op.upper(body), op.step(body)].map(|value| c.slot(value));
    let range = Range { variable, lower, upper, step, ty, signed: !op.unsigned(body) };
    carrying_loop(c, op.op(), range, op.inits(body), Yield::DEF)
}

/// A loop whose region takes the induction variable and then the carried values, which end up as the results of `op`.
pub(crate) fn carrying_loop(
    c: &mut Compiler<'_, '_>,
    op: Op,
    range: Range,
    inits: &[Value],
    exit: &'static OpDef,
) -> Result {
    let region = c.regions(op)[0];
    let (inits, carried, results) = (c.slots(inits), c.parameters(region).split_off(1), c.slots(c.body().results(op)));
    c.copy(&inits, &carried);
    c.loop_over(&[range], |c| c.region(region, exit, &carried));
    c.copy(&carried, &results);
    Ok(())
}

fn while_(c: &mut Compiler<'_, '_>, op: While) -> Result {
    let body = c.body();
    let (inits, results) = (c.slots(op.inits(body)), c.slots(op.results(body)));
    let (before, after) = (c.parameters(op.before(body)), c.parameters(op.after(body)));
    let (condition, [test, again, done]) = (c.temporary(), [(); 3].map(|()| c.label()));
    c.copy(&inits, &before);
    c.place(test);
    c.region(op.before(body), Condition::DEF, &[&[condition], &after[..]].concat());
    c.branch_if(condition, again, done);
    c.place(again);
    c.region(op.after(body), Yield::DEF, &before);
    c.jump(test);
    c.place(done);
    c.copy(&after, &results);
    Ok(())
}

/// Emits each region at its label. What it yields becomes the results of `op`.
fn alternatives(c: &mut Compiler<'_, '_>, op: Op, labels: &[Label], exit: &'static OpDef) -> Result {
    let (results, done) = (c.slots(c.body().results(op)), c.label());
    for (&region, &label) in c.body().regions(op).iter().zip(labels) {
        c.place(label);
        c.region(region, exit, &results);
        c.jump(done);
    }
    c.place(done);
    Ok(())
}

/// Runs the first region of `op` if `condition` holds, and else the second.
pub(super) fn two_ways(c: &mut Compiler<'_, '_>, op: Op, condition: Slot, exit: &'static OpDef) -> Result {
    let (then, otherwise) = (c.label(), c.label());
    c.branch_if(condition, then, otherwise);
    alternatives(c, op, &[then, otherwise], exit)
}

fn index_switch(c: &mut Compiler<'_, '_>, op: IndexSwitch) -> Result {
    let body = c.body();
    // The default region comes first.
    let labels: Vec<_> = body.regions(op.op()).iter().map(|_| c.label()).collect();
    let cases = op.cases(body).iter().map(|&case| u128::from(case as u64)).zip(labels[1..].iter().copied());
    let selector = c.slot(op.selector(body));
    c.switch(selector, cases.collect(), labels[0]);
    alternatives(c, op.op(), &labels, Yield::DEF)
}

fn parallel(c: &mut Compiler<'_, '_>, op: Parallel) -> Result {
    let body = c.body();
    let [lower, upper, steps, inits, results] =
        [op.lower(body), op.upper(body), op.steps(body), op.inits(body), op.results(body)].map(|list| c.slots(list));
    let ranges = Range::of_indices(&c.parameters(op.body(body)), &lower, &upper, &steps);
    let reductions: &[Region] = entry_terminator(body, op.body(body)).map_or(&[], |reduce| body.regions(reduce));
    let parts: Vec<_> = results.iter().map(|_| c.temporary()).collect();
    c.copy(&inits, &results);
    c.loop_over(&ranges, |c| {
        c.region(op.body(body), Reduce::DEF, &parts);
        for ((&reduction, &total), &part) in reductions.iter().zip(&results).zip(&parts) {
            let parameters = c.parameters(reduction);
            c.copy(&[total, part], &parameters);
            c.region(reduction, ReduceReturn::DEF, &[total]);
        }
    });
    Ok(())
}

fn forall(c: &mut Compiler<'_, '_>, op: Forall) -> Result {
    let body = c.body();
    if let Some(&output) = op.outputs(body).first() {
        return Err(Fault::unsupported_type(c.cx(), c.ty(output)));
    }
    let [lower, upper, steps] = [
        (Forall::LOWER, Forall::STATIC_LOWER),
        (Forall::UPPER, Forall::STATIC_UPPER),
        (Forall::STEPS, Forall::STATIC_STEPS),
    ]
    .map(|(values, numbers)| c.mixed_slots(body.index_list(op, values, numbers)));
    let ranges = Range::of_indices(&c.parameters(op.body(body)), &lower, &upper, &steps);
    c.loop_over(&ranges, |c| c.region(op.body(body), InParallel::DEF, &[]));
    Ok(())
}
