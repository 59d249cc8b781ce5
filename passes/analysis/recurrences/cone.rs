//! The values that serve only to compute the next value of one carried value.
//!
//! A search back from the next value takes in a value when it has met all of its uses. If that reaches the argument,
//! then nothing else reads the running value. No value is in two cones, so all of a loop's take linear time.

use oxlir_ir::{Addressing, Body, Conditional, EffectKind, Op, Value, ValueOwner};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::reduction::Reductions;
use super::trip::{Flow, Trip};

/// The uses of a value that the search has not met yet.
struct Pending {
    /// The carried value whose search met it first.
    number: usize,
    uses: usize,
}

#[derive(Default)]
pub(super) struct Cones(FxHashMap<Value, Pending>);

impl Cones {
    /// The cone of the carried value `number`, with each value after those that it is made from.
    pub fn of(&mut self, trip: &Trip<'_>, inner: &mut Reductions, number: usize) -> Vec<Value> {
        let (mut cone, mut met) = (Vec::new(), vec![trip.carried[number].next]);
        while let Some(value) = met.pop().map(|value| trip.origin(value)) {
            if !trip.is_inside(value) {
                continue;
            }
            let pending = self.0.entry(value).or_insert_with(|| Pending { number, uses: readers(trip, value) });
            if pending.number == number && pending.uses > 0 {
                pending.uses -= 1;
                if pending.uses == 0 {
                    cone.push(value);
                    met.extend(sources(trip.body, inner, value));
                }
            }
        }
        cone.reverse();
        cone
    }
}

/// How many uses `value` has, leaving out those that a reduction tolerates.
fn readers(trip: &Trip<'_>, value: Value) -> usize {
    let reads = |flow: &Flow| match *flow {
        Flow::Op(op) => !is_invariant_store(trip, op),
        Flow::Next(_) => true,
        Flow::Forwarded(_) => false,
    };
    trip.flows(value).into_iter().filter(reads).count()
}

/// Whether `op` does nothing to memory but `kind`.
pub(super) fn only_does(body: &Body, op: Op, kind: EffectKind) -> bool {
    let (mut does, mut does_more) = (false, false);
    body.effects(op, &mut |effect| *(if effect.kind == kind { &mut does } else { &mut does_more }) = true)
        && does
        && !does_more
}

/// Whether `op` stores to one address on every trip.
pub(super) fn is_invariant_store(trip: &Trip<'_>, op: Op) -> bool {
    let body = trip.body;
    body.interface::<dyn Addressing>(op).is_some_and(|model| {
        let access = model.access(body, op);
        body.parent_op(op) == Some(trip.op)
            && only_does(body, op, EffectKind::Write)
            && access.indices.iter().chain([&access.base]).all(|&part| trip.is_invariant(part))
    })
}

/// A result that is one of several values.
pub(super) struct Choice {
    /// What picks the first arm when true and the second when false, if that is known.
    pub condition: Option<Value>,
    pub arms: SmallVec<[Value; 2]>,
    /// Whether the condition decides nothing else.
    pub is_select: bool,
}

impl Choice {
    /// The result number `index` of `op`, if that is a [`Conditional`].
    pub fn of_branches(body: &Body, op: Op, index: usize) -> Option<Self> {
        let condition = body.interface::<dyn Conditional>(op)?.condition(body, op);
        let mut choice = Self { condition, arms: SmallVec::new(), is_select: body.results(op).len() == 1 };
        for &region in body.regions(op) {
            let &[block] = body.blocks(region) else { return None };
            let terminator = body.terminator(block)?;
            choice.arms.push(*body.operands(terminator).get(index)?);
            choice.is_select &= body.first_op(block) == Some(terminator);
        }
        Some(choice)
    }
}

/// One value for each use that goes into `value` alone.
pub(super) fn sources(body: &Body, inner: &mut Reductions, value: Value) -> SmallVec<[Value; 3]> {
    let ValueOwner::Result(op, index) = body.owner(value) else { return SmallVec::new() };
    if body.regions(op).is_empty() {
        return if body.results(op).len() == 1 { body.operands(op).into() } else { SmallVec::new() };
    }
    if body.is_loop(op) {
        return inner.ending_in(body, op, value).map_or_else(SmallVec::new, |reduction| smallvec![reduction.start]);
    }
    let choice = Choice::of_branches(body, op, index);
    choice.map_or_else(SmallVec::new, |c| c.arms.into_iter().chain(c.condition.filter(|_| c.is_select)).collect())
}
