//! Rebasing: a loop whose counter only serves to compute another value counts that value instead.

use oxlir_ir::rewrite::Rewriter;
use oxlir_ir::{
    Addressing, Body, Bound, Bounds, Builder, Comparison, Induction, InsertPoint, IntegerFunction, NoWrap, Op, Type,
    Value, Values,
};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::Loop;
use crate::analysis::regions::is_sure_to_end;
use crate::analysis::scev::{Expander, Expr, Number, Range, ScalarEvolution, Site};

/// The most ops that the counter may feed.
const MAX_DERIVED: usize = 256;
/// A back end unrolls a loop of up to this many trips, but only while its bounds are constants.
const FEW_TRIPS: i64 = 32;

/// What the counter is for.
struct Uses {
    /// The additions of invariants and the casts that it reaches, each after its operand.
    derived: SmallVec<[Op; 8]>,
    /// Those of their results that something else uses, with the start and step of each.
    needed: SmallVec<[(Value, Expr, Expr); 4]>,
}

impl Uses {
    /// `None` if the counter itself is needed.
    fn of(body: &Body, scev: &mut ScalarEvolution, current: Loop, counter: Value) -> Option<Self> {
        let is_outside = |value| !body.is_defined_within(value, current.op) || body.constant(value).is_some();
        let derives = |user, from: Value| {
            body.integer_op(user).is_some_and(|computed| match (computed.function, &*computed.operands) {
                (IntegerFunction::Add, &[lhs, rhs]) => is_outside(if lhs == from { rhs } else { lhs }),
                (IntegerFunction::Sub, &[_, rhs]) => is_outside(rhs),
                (function, _) => matches!(function, IntegerFunction::SignedCast | IntegerFunction::UnsignedCast),
            })
        };
        let mut uses = Self { derived: SmallVec::new(), needed: SmallVec::new() };
        let mut pending = Values::from_slice(&[counter]);
        while let Some(value) = pending.pop() {
            let mut is_needed = false;
            for user in body.users(value) {
                if derives(user, value) && start_and_step(body, scev, current, body.result(user)).is_some() {
                    uses.derived.push(user);
                    pending.push(body.result(user));
                } else {
                    is_needed = true;
                }
                if is_needed && value == counter || uses.derived.len() > MAX_DERIVED {
                    return None;
                }
            }
            if is_needed {
                uses.needed.push(start_and_step(body, scev, current, value)?);
            }
        }
        Some(uses)
    }
}

fn start_and_step(body: &Body, scev: &mut ScalarEvolution, current: Loop, value: Value) -> Option<(Value, Expr, Expr)> {
    let expr = scev.of(body, value).filter(|&expr| !scev.exprs().is_pointer(expr))?;
    let (id, start, step) = scev.exprs().as_affine(expr)?;
    (id == current.id).then_some((value, start, step))
}

/// Makes the loop count a value that it now computes on each trip, if that is safe. Returns whether it did.
pub(super) fn rebase(rewriter: &mut Rewriter<'_, ScalarEvolution>, expander: &mut Expander, current: Loop) -> bool {
    try_rebase(rewriter, expander, current).is_some()
}

fn try_rebase(rewriter: &mut Rewriter<'_, ScalarEvolution>, expander: &mut Expander, current: Loop) -> Option<()> {
    let ((body, scev), Loop { op, model, .. }) = (rewriter.state(), current);
    let builder = model.builder().filter(|_| model.can_set_induction(body, op))?;
    let [
        Induction {
            variable,
            lower: Bound::Value(lower),
            upper: Bound::Value(upper),
            step: Bound::Value(step),
            unsigned,
        },
    ] = *model.inductions(body, op)
    else {
        return None;
    };
    let old = Bounds { lower, upper, step, unsigned };
    let Uses { derived, mut needed } = Uses::of(body, scev, current, variable)?;
    // The others become the new counter plus an offset, which takes the same step.
    let mut targets = needed.clone();
    targets.sort_by_key(|&(_, start, _)| scev.exprs().depth(start));
    if needed.iter().any(|&(.., step)| step != needed[0].2) || is_stencil(body, scev, op, &needed) {
        return None;
    } else if needed.is_empty() {
        let carried = model.carried(body, op).into_iter().filter(|_| model.can_remove_carried(body, op));
        let droppable =
            carried.filter(|own| body.is_used(own.argument) && own.result.is_none_or(|result| !body.is_used(result)));
        targets.extend(droppable.filter_map(|carried| start_and_step(body, scev, current, carried.argument)));
        targets.sort_by_key(|&(.., step)| scev.exprs().as_constant(step).unwrap_or(i64::MAX));
        if let Some(&centre @ (value, _, own_step)) = targets.first()
            && is_centre_of_stencil(body, scev, current, value)
        {
            // The old counter, widened, takes the variable's place as the base of an offset.
            let [start, step] = [lower, step].map(|bound| scev.of_cast(body, bound, body.ty(value), !unsigned));
            targets = SmallVec::from_slice(&[(value, start?, step.filter(|&step| step == own_step)?)]);
            needed.push(centre);
        }
    }
    let mut runs_to_end = None;
    let (target, plan, end) = targets.into_iter().take(8).find_map(|target| {
        let end = new_end(body, scev, current, old, target, &mut runs_to_end)?;
        let (_, start, step) = target;
        let mut exprs = SmallVec::<[Expr; 8]>::from_slice(&[start, end.expr, step]);
        for &(_, other, _) in needed.iter().filter(|&&other| other != target) {
            exprs.push(scev.exprs_mut().sub(other, start)?);
        }
        // A poison bound is undefined even if no trip runs.
        let site = Site::before(op, builder).given(&[old.lower, old.upper, old.step]);
        Some((target, expander.plan(body, scev, site, &exprs).ok()?, end))
    })?;

    let values = expander.emit(rewriter, plan);
    let add_distance = |b: &Builder<'_>, signed| {
        let sum = builder.add(b, values[0], values[1]);
        builder.promise(b, sum, NoWrap { signed, unsigned: false });
        sum
    };
    let new_upper = match end.form {
        Form::Bound => values[1],
        Form::Distance { fits } => rewriter.build(InsertPoint::Before(op), |b| add_distance(b, fits)),
    };
    let bounds = Bounds { lower: values[0], upper: new_upper, step: values[2], unsigned: end.unsigned };
    rewriter.modify(op, |body| model.set_induction(body, op, bounds));
    if !needed.iter().any(|&other| other.0 == target.0 && other != target) {
        rewriter.replace_uses(target.0, variable);
    }
    for (&(other, ..), &offset) in needed.iter().filter(|&&other| other != target).zip(&values[3..]) {
        let start_of_trip = || rewriter.start_of(rewriter.value_block(variable).expect("it is an argument"));
        let at = rewriter.defining_op(other).map_or_else(start_of_trip, InsertPoint::Before);
        let is_equal = rewriter.const_int(offset) == Some(0);
        let new = if is_equal { variable } else { rewriter.build(at, |b| builder.add(b, variable, offset)) };
        rewriter.replace_uses(other, new);
    }
    let spent = [lower, upper, step].into_iter().chain(values).filter_map(|value| rewriter.defining_op(value));
    for op in derived.into_iter().rev().chain(spent).collect::<Vec<_>>() {
        rewriter.erase_if_dead(op);
    }
    Some(())
}

/// Whether one subscript is what another will be on the next trip. If the counter is one of them, LLVM hands the element
/// from trip to trip, and then vectorises the loop worse.
fn is_stencil(body: &Body, scev: &mut ScalarEvolution, op: Op, values: &[(Value, Expr, Expr)]) -> bool {
    let subscripts = || values.iter().filter(|&&(value, ..)| is_subscript(body, op, value));
    subscripts().nth(1).is_some() && {
        let starts: FxHashSet<Expr> = subscripts().map(|&(_, start, _)| start).collect();
        subscripts()
            .any(|&(_, start, step)| scev.exprs_mut().add(start, step).is_some_and(|next| starts.contains(&next)))
    }
}

/// [`is_stencil`] for a carried value and what is made directly from it.
fn is_centre_of_stencil(body: &Body, scev: &mut ScalarEvolution, current: Loop, variable: Value) -> bool {
    let near = body.users(variable).flat_map(|user| body.results(user)).chain([&variable]);
    let subscripts: Values = near.copied().filter(|&value| is_subscript(body, current.op, value)).collect();
    let values = subscripts
        .iter()
        .filter(|_| subscripts.len() > 1)
        .filter_map(|&value| start_and_step(body, scev, current, value));
    let values: SmallVec<[_; 4]> = values.collect();
    is_stencil(body, scev, current.op, &values)
}

/// Where a new counter ends.
struct End {
    expr: Expr,
    form: Form,
    /// Whether it is compared as unsigned.
    unsigned: bool,
}

enum Form {
    Bound,
    /// From the start. If the sum `fits` as signed numbers it says so: a back end then still sees the trip count.
    Distance {
        fits: bool,
    },
}

/// The end that makes as many trips of `target`. `None` unless the new counter is proved not to overflow.
fn new_end(
    body: &Body,
    scev: &mut ScalarEvolution,
    current: Loop,
    old: Bounds,
    (target, start, step): (Value, Expr, Expr),
    runs_to_end: &mut Option<bool>,
) -> Option<End> {
    let (ty, signed) = (body.ty(target), !old.unsigned);
    if scev.exprs().width(ty) < scev.exprs().width(body.ty(old.lower)) {
        return None;
    }
    let [lower, upper, old_step] = [old.lower, old.upper, old.step].map(|bound| scev.of_cast(body, bound, ty, signed));
    let (lower, upper, old_step) = (lower?, upper?, old_step?);
    if (start, step) == (lower, old_step) {
        return Some(End { expr: upper, form: Form::Bound, unsigned: old.unsigned });
    }

    let positive = |step| scev.exprs().as_constant(step).filter(|&step| step > 0);
    let (stride, old_stride) = (positive(step)?, positive(old_step)?);
    let is_ordered = |scev: &mut ScalarEvolution| {
        let comparison = if signed { Comparison::Sle } else { Comparison::Ule };
        let narrow = scev.of(body, old.lower).zip(scev.of(body, old.upper));
        narrow.is_some_and(|(lower, upper)| scev.is_known(body, current.op, comparison, lower, upper))
    };
    let end = if is_ordered(scev) { upper } else { scev.exprs_mut().max(&[lower, upper], signed)? };
    let extent = scev.exprs_mut().sub(end, lower)?;
    let is_short =
        scev.exprs().as_constant(extent).is_some_and(|e| (0..=old_stride.saturating_mul(FEW_TRIPS)).contains(&e));
    if stride % old_stride != 0 || is_short && scev.exprs().as_constant(start).is_none() {
        return None;
    }
    let factor = stride / old_stride;
    let distance = scev.exprs_mut().scale(extent, factor)?;

    let is_in_bounds =
        is_subscript(body, current.op, target) && *runs_to_end.get_or_insert_with(|| is_sure_to_end(body, current.op));
    let (unsigned, fits) = if is_in_bounds {
        // Each value is below the greatest signed number, so the last plus a step fits at least as unsigned.
        let fits = stride == 1 || is_small(body, current.op, target, stride);
        (!fits, fits)
    } else {
        let most = Range::full(scev.exprs().width(ty), true).max;
        let reach = &scev.range(body, extent, false).max * &Number::from(factor) + &Number::from(stride);
        (scev.range(body, start, true).max + &reach <= most).then_some((false, reach <= most))?
    };
    Some(match scev.exprs().as_constant(start) {
        Some(_) => End { expr: scev.exprs_mut().add(start, distance)?, form: Form::Bound, unsigned },
        None => End { expr: distance, form: Form::Distance { fits }, unsigned },
    })
}

/// The memrefs that each trip of the loop `op` accesses with `value` as a subscript.
fn subscripted(body: &Body, op: Op, value: Value) -> impl Iterator<Item = Type> + '_ {
    let every_trip = move |&user: &Op| body.parent_op(user) == Some(op);
    body.users(value).filter(every_trip).filter_map(move |user| {
        let access = body.interface::<dyn Addressing>(user)?.access(body, user);
        (access.map.is_none() && access.indices.contains(&value)).then(|| body.ty(access.base))
    })
}

fn is_subscript(body: &Body, op: Op, value: Value) -> bool {
    subscripted(body, op, value).any(|ty| ty.as_memref(body.cx()).is_some())
}

/// Whether a subscript plus `stride` cannot overflow, because no memory holds that many elements.
fn is_small(body: &Body, op: Op, value: Value, stride: i64) -> bool {
    let is_dense = |ty: Type| {
        ty.as_memref(body.cx())
            .is_some_and(|ty| ty.layout.is_none() && ty.rank() == 1 && ty.element.int_width(body.cx()) != Some(0))
    };
    stride < 1 << 32 && subscripted(body, op, value).any(is_dense)
}
