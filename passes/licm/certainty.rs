//! Which ops are sure to run once their loop is reached.
//!
//! Undefined behaviour earlier in the loop does not stand in the way, and neither do loads and stores. What does is an
//! op that may *stall*: end the program or never end, as a call, an assertion or a `while` loop may.

use oxlir_ir::{
    Block, Body, Bound, Conditional, IntegerFunction, LoopLike, Op, Region, Speculation, Traits, Type, Value,
    with_stack,
};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::order::Claim;

/// Whether a region of a loop runs when the loop is reached.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Entry {
    Always,
    /// Exactly when the loop has a first trip.
    IfLoopRuns,
    Unknown,
}

/// What `value`, which the first region of a `while` loop can use, is on the first trip.
pub(super) fn on_entry(body: &Body, op: Op, model: &dyn LoopLike, value: Value) -> Option<Value> {
    let carried = || Some(model.find_carried(body, op, value)?.init);
    if body.is_defined_within(value, op) { carried() } else { Some(value) }
}

/// The comparisons that all hold exactly when the loop has a first trip, each with the type of its sides.
pub(super) fn entry_tests(body: &Body, op: Op, model: &dyn LoopLike) -> Option<SmallVec<[(Claim, Type); 1]>> {
    let Some(test) = model.test(body, op) else {
        let inductions = model.inductions(body, op);
        let tests = inductions
            .iter()
            .map(|it| (Claim::below(body, it.lower, it.upper, true, it.unsigned), body.ty(it.variable)));
        return (!inductions.is_empty()).then(|| tests.collect());
    };
    let described = body.integer_op(body.defining_op(test.condition)?)?;
    let (IntegerFunction::Compare(comparison), &[lhs, rhs]) = (described.function, &described.operands[..]) else {
        return None;
    };
    let side =
        |value| body.const_int(value).map(Bound::Constant).or(on_entry(body, op, model, value).map(Bound::Value));
    Some(smallvec![(Claim::new(body, comparison, side(lhs)?, side(rhs)?), body.ty(lhs))])
}

/// Caches its answers. They outlast moving ops that do not stall.
#[derive(Default)]
pub(super) struct Certainty {
    first_stalls: FxHashMap<Block, Option<Op>>,
    entries: FxHashMap<Region, Entry>,
}

impl Certainty {
    /// Whether `region`, which the loop `op` repeats, runs.
    pub fn entry(&mut self, body: &Body, op: Op, region: Region) -> Entry {
        if let Some(&known) = self.entries.get(&region) {
            return known;
        }
        let Some(model) = body.interface::<dyn LoopLike>(op) else { return Entry::Unknown };
        let is_on_the_way = match (model.regions(body, op), model.test(body, op)) {
            (&[first, ..], Some(_)) if first == region => return Entry::Always,
            (&[first, _], Some(_)) => !self.stalls_within(body, first),
            (regions, _) => regions == [region] && !model.inductions(body, op).is_empty(),
        };
        let runs =
            || entry_tests(body, op, model).is_some_and(|all| all.iter().all(|(test, _)| test.holds_at(body, op)));
        let entry = match is_on_the_way {
            true if runs() => Entry::Always,
            true => Entry::IfLoopRuns,
            false => Entry::Unknown,
        };
        self.entries.insert(region, entry);
        entry
    }

    /// Whether `op` runs whenever its region does.
    pub fn is_reached(&mut self, body: &Body, op: Op) -> bool {
        let (Some(block), Some(region)) = (body.parent_block(op), body.parent_region(op)) else { return false };
        let is_before = |stall| body.parent_block(stall) == Some(block) && !body.is_before(stall, op);
        body.entry(region) == Some(block)
            && !body.is_graph_region(region)
            && self.first_stall(body, block).is_none_or(is_before)
    }

    /// The first op of `block` that may stall.
    pub fn first_stall(&mut self, body: &Body, block: Block) -> Option<Op> {
        if let Some(&known) = self.first_stalls.get(&block) {
            return known;
        }
        let first = body.ops(block).find(|&op| self.may_stall(body, op));
        self.first_stalls.insert(block, first);
        first
    }

    pub fn may_stall(&mut self, body: &Body, op: Op) -> bool {
        if body.has_trait(op, Traits::PURE) {
            return false;
        }
        let mut is_confined = true;
        let is_known = body.own_effects(op, &mut |effect| is_confined &= effect.on.is_some())
            || body.has_trait(op, Traits::RECURSIVE_MEMORY_EFFECTS);
        let ends = || {
            body.interface::<dyn LoopLike>(op).is_some_and(|model| !model.inductions(body, op).is_empty())
                || body.interface::<dyn Conditional>(op).is_some()
                || body.own_speculation(op) != Speculation::Unsafe
        };
        let regions = body.regions(op);
        !(is_known && is_confined && (regions.is_empty() || ends()))
            || regions.iter().any(|&region| with_stack(|| self.stalls_within(body, region)))
    }

    fn stalls_within(&mut self, body: &Body, region: Region) -> bool {
        match *body.blocks(region) {
            [] => false,
            [block] => self.first_stall(body, block).is_some(),
            _ => true,
        }
    }
}
