//! Independent accumulators for a reduction: what they start from, and how they are combined after the loop.

use oxlir_ir::{
    Body, Builder, Carried, Comparison, FloatArithmetic, FloatBuilder, FloatFlags, FloatFunction, IntegerArithmetic,
    IntegerBuilder, IntegerFunction, LoopLike, NoWrap, Op, Type, Value,
};

use super::build;
use crate::analysis::recurrences::{Combiner, Identity, Reduction, ReductionKind, Trip, constant_width};

/// The flags that make poison of some values.
const PROMISES: FloatFlags = FloatFlags::NNAN.with(FloatFlags::NINF);

/// A function with the builder that creates it.
#[derive(Clone, Copy)]
enum Merge {
    Integer(&'static dyn IntegerBuilder, IntegerFunction),
    Float(&'static dyn FloatBuilder, FloatFunction),
    Select(&'static dyn IntegerBuilder),
}

/// A reduction that may be split.
pub(super) struct Accumulators {
    /// Which carried value it is.
    pub number: usize,
    reduction: Reduction,
    merge: Merge,
}

impl Accumulators {
    /// `None` if the reduction must stay in order, or gains nothing.
    pub fn new(trip: &Trip<'_>, number: usize, reduction: &Reduction) -> Option<Self> {
        let (body, cx, ty) = (trip.body, trip.body.cx(), trip.body.ty(reduction.start));
        let only_counts = reduction.kind == ReductionKind::Add
            && !reduction.is_conditional
            && reduction.inputs.iter().all(|&input| trip.is_invariant(input));
        if reduction.is_ordered() || reduction.store.is_some() || only_counts {
            return None;
        }
        let ints = || {
            let own = reduction.chain.iter().find_map(|&op| body.interface::<dyn IntegerArithmetic>(op));
            let builder =
                own.map(|model| model.builder()).or_else(|| body.interface::<dyn LoopLike>(trip.op)?.builder());
            builder.filter(|builder| (ty == Type::INDEX || ty.is_signless_int(cx)) && builder.supports(cx, ty))
        };
        let merge = match reduction.combiner {
            Combiner::Integer(function) => {
                let fits = |&ints: &&dyn IntegerBuilder| {
                    ints.can_create(cx, function, ty, ty) && can_extend(body, ints, reduction)
                };
                Merge::Integer(ints().filter(fits)?, function)
            }
            Combiner::Float(function) => {
                let floats =
                    reduction.chain.iter().find_map(|&op| body.interface::<dyn FloatArithmetic>(op))?.builder();
                let format = ty.float_format(cx)?;
                let has_zero = format.bits_to_f64(format.bits_from_f64(-0.0)) == 0.0;
                (has_zero && floats.can_apply(cx, function, ty)).then_some(Merge::Float(floats, function))?
            }
            Combiner::Select => {
                let needed = [IntegerFunction::Select, IntegerFunction::Compare(Comparison::Ne)];
                let fits = |ints: &&dyn IntegerBuilder| needed.iter().all(|&function| ints.can_apply(cx, function, ty));
                Merge::Select(ints().filter(fits).filter(|_| !may_select_on_poison(body, reduction))?)
            }
        };
        let can_weaken = reduction.chain.iter().all(|&op| can_rebuild(body, op));
        can_weaken.then(|| Self { number, reduction: reduction.clone(), merge })
    }

    /// Takes from the chain the promises that held only of the running values in their original order.
    pub fn weaken(&self, body: &mut Body) {
        // A minimum or maximum is always the start or an input, so what all of its ops promise stays true.
        let kept = if self.reduction.kind.is_idempotent() { self.reduction.flags } else { FloatFlags::NONE };
        let broken = PROMISES.without(kept);
        for &op in &self.reduction.chain {
            let weaker = if let Some(model) = body.interface::<dyn IntegerArithmetic>(op)
                && let Some(computed) = model.describe(body, op).filter(|own| own.no_wrap != NoWrap::default())
            {
                let ty = body.ty(body.result(op));
                build(body, op, |b| model.builder().create(b, computed.function, &computed.operands, ty))
            } else if let Some(model) = body.interface::<dyn FloatArithmetic>(op)
                && let Some(computed) =
                    model.describe(body, op).filter(|own| own.flags.common(broken) != FloatFlags::NONE)
            {
                let flags = computed.flags.without(broken);
                build(body, op, |b| model.builder().apply(b, computed.function, &computed.operands, flags))
            } else {
                continue;
            };
            body.replace_op(op, &[weaker]);
        }
    }

    /// What each accumulator but the first starts from.
    pub fn seed(&self, b: &Builder<'_>, carried: &[Carried]) -> Value {
        let start = carried[self.number].init;
        match (self.merge, &self.reduction.identity) {
            _ if self.reduction.kind.is_idempotent() => start,
            (Merge::Integer(ints, _), Identity::Integer(identity)) => {
                ints.constant(b, b.ty(start), identity.to_i64().expect("it is zero or one"))
            }
            (Merge::Float(floats, _), &Identity::Float(identity)) => floats.constant(b, b.ty(start), identity),
            _ => unreachable!("an identity has the type of its combiner"),
        }
    }

    /// The one value that the accumulators stand for.
    pub fn combine(&self, b: &Builder<'_>, start: Value, first: Value, others: &[Value]) -> Value {
        let ty = b.ty(start);
        let merge = |lhs, rhs| match self.merge {
            Merge::Integer(ints, function) => ints.create(b, function, &[lhs, rhs], ty),
            // After no trips the start is combined, of which nothing was promised. Even its sign must stay.
            Merge::Float(floats, function) => {
                floats.apply(b, function, &[lhs, rhs], self.reduction.flags.without(PROMISES.with(FloatFlags::NSZ)))
            }
            Merge::Select(ints) => {
                let has_changed = ints.apply(b, IntegerFunction::Compare(Comparison::Ne), &[rhs, start]);
                ints.apply(b, IntegerFunction::Select, &[has_changed, rhs, lhs])
            }
        };
        let mut level = [&[first], others].concat();
        while level.len() > 1 {
            level = level.chunks(2).filter_map(|pair| pair.iter().copied().reduce(merge)).collect();
        }
        match (self.merge, &self.reduction.narrowed) {
            (Merge::Integer(ints, _), Some(narrowed)) if narrowed.is_extended => {
                ints.cast(b, ints.cast(b, level[0], narrowed.ty, narrowed.signed), ty, narrowed.signed)
            }
            _ => level[0],
        }
    }
}

/// A selection can overwrite poison that an earlier one gave, but a comparison of accumulators cannot.
fn may_select_on_poison(body: &Body, reduction: &Reduction) -> bool {
    let conditions = reduction.chain.iter().filter_map(|&op| Some(body.integer_op(op)?.operands[0]));
    conditions.chain([reduction.start]).any(|value| body.may_be_poison(value))
}

/// Whether the combined value can be widened as the loop would have. That must not change the start, which is the
/// result after no trips.
fn can_extend(body: &Body, ints: &dyn IntegerBuilder, reduction: &Reduction) -> bool {
    let (cx, ty) = (body.cx(), body.ty(reduction.start));
    reduction.narrowed.as_ref().filter(|narrowed| narrowed.is_extended).is_none_or(|narrowed| {
        constant_width(body, reduction.start, narrowed.signed)
            .is_some_and(|bits| Some(bits) <= narrowed.ty.int_width(cx))
            && ints.can_cast(cx, ty, narrowed.ty)
            && ints.can_cast(cx, narrowed.ty, ty)
    })
}

/// Whether `op` can be made again without its promises.
fn can_rebuild(body: &Body, op: Op) -> bool {
    let (cx, to) = (body.cx(), body.ty(body.results(op)[0]));
    if let Some(model) = body.interface::<dyn IntegerArithmetic>(op)
        && let Some(computed) = model.describe(body, op).filter(|computed| computed.no_wrap != NoWrap::default())
    {
        return model.builder().can_create(cx, computed.function, body.ty(computed.operands[0]), to);
    }
    body.interface::<dyn FloatArithmetic>(op).zip(body.float_op(op)).is_none_or(|(model, computed)| {
        computed.flags.common(PROMISES) == FloatFlags::NONE
            || model.builder().can_apply(cx, computed.function, body.ty(computed.operands[0]))
    })
}
