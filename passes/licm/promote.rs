//! Keeping a memory cell in a carried value while a loop runs.
//!
//! The cell is loaded once before the loop and stored once after it. That needs a store which is sure to run: it shows
//! that the address is valid, and that the one after the loop is no new write. A private cell needs none, since nothing
//! could tell such a write. All cells are chosen before the IR changes, so the analyses stay right.

use oxlir_dialects::affine::{FixedRoles, Role};
use oxlir_ir::pass::{Goal, Reason, Remarks};
use oxlir_ir::{
    Access, Addressing, Body, Conditional, EffectKind, InsertPoint, LoopLike, Mapping, Op, OpRef, Region, Traits,
    WalkOrder,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Changes;
use super::carry::{Paths, can_give_value};
use super::certainty::{Certainty, Entry};
use super::guard::{Guard, has_room_for_guards};
use super::obstacles::Obstacle;
use super::safety::is_safe_before;
use crate::analysis::alias::{AliasAnalysis, LoopAccesses, Root, Touch, plain_access};

/// A loop that carries this many values gets no more.
const MAX_CARRIED: usize = 32;

/// How many loads of a cell are tried as the model of the one before the loop.
const LOAD_LIMIT: usize = 8;

/// How many cells of the loops within it a loop is asked to take over, and how many conditionals a store is seen through.
const SEARCH_LIMIT: usize = 256;

/// Turns each element that a loop within `regions` reads and writes at an invariant address, and that nothing else in
/// the loop may touch, into a carried value of the outermost such loop. One that may not run is guarded. Run
/// [`hoist_invariants`](super::hoist_invariants) first: an address that is computed in a loop counts as changing there.
///
/// The remarks about [`Goal::Promote`] are replaced by those of this run.
pub fn promote_cells(
    body: &mut Body,
    regions: &[Region],
    function: Option<OpRef<'_>>,
    remarks: &mut Remarks,
) -> Changes {
    let mut changes = Changes::default();
    loop {
        remarks.forget(Goal::Promote);
        let mut alias = AliasAnalysis::new(function);
        let mut stores = candidates(body, regions, &mut alias);
        if stores.is_empty() {
            return changes;
        }
        stores.sort_by_key(|&store| body.parent_region(store).map(|region| body.depth(region)));
        let mut planner = Planner::new(body, regions, alias);
        let refused: Vec<_> = stores.into_iter().filter_map(|store| Some((store, planner.consider(store)?))).collect();
        for (store, obstacle) in refused.into_iter().filter(|(store, _)| !planner.claimed.contains(store)) {
            obstacle.report(body, store, Goal::Promote, remarks);
        }
        let Planner { plans, is_incomplete, .. } = planner;
        let mut guarded = FxHashSet::default();
        for plan in plans.iter().filter(|plan| plan.needs_guard && guarded.insert(plan.top)) {
            // A guard around an outer loop may have shown since that this one runs.
            changes.guarded += Guard::of(body, plan.top).map(|guard| guard.build(body)).into_iter().count();
        }
        changes.promoted += plans.len();
        plans.into_iter().for_each(|plan| plan.apply(body));
        if !is_incomplete {
            return changes;
        }
    }
}

/// The loop that repeats `op`, if nothing but conditionals lies between.
fn loop_around(body: &Body, op: Op) -> Option<Op> {
    let owner =
        body.ancestors(op).take(SEARCH_LIMIT).find(|&owner| body.interface::<dyn Conditional>(owner).is_none())?;
    body.interface::<dyn LoopLike>(owner).map(|_| owner)
}

fn is_invariant(body: &Body, access: Access<'_>, within: Op) -> bool {
    access.indices.iter().chain([&access.base]).all(|&value| !body.is_defined_within(value, within))
}

/// The stores in loops to an invariant address, in an object that something reads.
fn candidates(body: &Body, regions: &[Region], alias: &mut AliasAnalysis<'_>) -> Vec<Op> {
    let (mut stores, mut read) = (Vec::new(), FxHashSet::default());
    for op in body.walk_regions(regions, WalkOrder::Pre).filter(|&op| !body.has_trait(op, Traits::NO_MEMORY_EFFECT)) {
        match plain_access(body, op) {
            Some((access, EffectKind::Read)) => _ = read.insert(alias.object(body, access.base)),
            Some((access, _)) => stores.push((op, access)),
            None => {}
        }
    }
    stores.retain(|&(op, access)| {
        read.contains(&alias.object(body, access.base))
            && loop_around(body, op).is_some_and(|within| is_invariant(body, access, within))
            && stored_operand(body, op).is_some()
    });
    stores.into_iter().map(|(op, _)| op).collect()
}

/// Which operand of `store` is its value, unless that is a part of its address too.
fn stored_operand(body: &Body, store: Op) -> Option<usize> {
    let (operands, value) = (body.operands(store), plain_access(body, store)?.0.value);
    operands.iter().position(|&operand| operand == value).filter(|&first| !operands[first + 1..].contains(&value))
}

/// One cell that is to be promoted.
struct Plan {
    top: Op,
    needs_guard: bool,
    accesses: Vec<Touch>,
    /// The accesses of which copies go before and after the loop.
    load: Op,
    store: Op,
    stored_operand: usize,
}

impl Plan {
    fn apply(self, body: &mut Body) {
        let paths = Paths::new(body, self.top, &self.accesses).expect("guards and carried values block no path");
        let load = body.clone_op(self.load, InsertPoint::Before(self.top), &mut Mapping::default());
        let store = body.clone_op(self.store, body.after(self.top), &mut Mapping::default());
        let first = body.result(load);
        let last = paths.pass_through(body, self.top, first);
        body.set_operand(store, self.stored_operand, last);
    }
}

struct Planner<'a, 'f> {
    body: &'a Body,
    regions: &'a [Region],
    alias: AliasAnalysis<'f>,
    accesses: LoopAccesses,
    certainty: Certainty,
    roles: Option<FixedRoles>,
    may_guard: Option<bool>,
    /// How many values each loop carries, with those that are planned.
    carried: FxHashMap<Op, usize>,
    /// How many cells each loop has been asked to take over.
    offers: FxHashMap<Op, usize>,
    /// The accesses that the plans remove.
    claimed: FxHashSet<Op>,
    /// What stood in the way in a loop, by the first access of the cell there.
    refusals: FxHashMap<(Op, Op), Obstacle>,
    plans: Vec<Plan>,
    /// Whether a cell was passed over in a loop because a loop within it already takes the cell.
    is_incomplete: bool,
}

impl<'a, 'f> Planner<'a, 'f> {
    fn new(body: &'a Body, regions: &'a [Region], mut alias: AliasAnalysis<'f>) -> Self {
        Self {
            body,
            regions,
            accesses: LoopAccesses::all(body, regions, &mut alias),
            alias,
            certainty: Certainty::default(),
            roles: None,
            may_guard: None,
            carried: FxHashMap::default(),
            offers: FxHashMap::default(),
            claimed: FxHashSet::default(),
            refusals: FxHashMap::default(),
            plans: Vec::new(),
            is_incomplete: false,
        }
    }

    /// Plans the promotion of the cell of `store`, or says what prevents it if its innermost loop reads the cell.
    fn consider(&mut self, store: Op) -> Option<Obstacle> {
        if self.claimed.contains(&store) {
            return None;
        }
        let (body, touch) = (self.body, self.alias.touches(self.body, store)[0]);
        let (mut loops, mut inner, mut obstacle, mut is_sure) = (Vec::new(), store, None, true);
        while let Some(top) = loop_around(body, inner).filter(|&top| self.is_in_regions(top)) {
            if inner != store && *self.offers.entry(top).and_modify(|count| *count += 1).or_default() >= SEARCH_LIMIT {
                break;
            }
            let entry = if is_sure { self.entry(inner, top) } else { Entry::Unknown };
            is_sure = entry == Entry::Always;
            match self.admits(touch, entry, inner, top) {
                Ok(needs_guard) => loops.push((top, needs_guard)),
                Err(found) => obstacle = Some(found).filter(|_| loops.is_empty()),
            }
            if loops.last() != Some(&(top, false)) {
                break;
            }
            inner = top;
        }
        for (top, needs_guard) in loops.into_iter().rev() {
            let first = self.accesses.of_cell(body, &mut self.alias, touch, top).next()?.op;
            let known = self.refusals.get(&(top, first)).copied();
            match known.map_or_else(|| self.plan(touch, top, needs_guard), Err) {
                Ok(()) => return None,
                Err(found) => obstacle = Some(*self.refusals.entry((top, first)).or_insert(found)),
            }
        }
        let cell = self.accesses.of_cell(body, &mut self.alias, touch, loop_around(body, store)?);
        obstacle.filter(|_| cell.take(LOAD_LIMIT).any(|access| access.kind == EffectKind::Read))
    }

    fn is_in_regions(&self, op: Op) -> bool {
        self.regions.iter().all(|&region| {
            self.body.parent_region(op).is_some_and(|own| self.body.depth(own) >= self.body.depth(region))
        })
    }

    /// Whether the loop `top` could carry the cell of `store`, which is or lies within `inner` and runs on the first trip
    /// as `entry` says. If so, whether it would need a guard.
    fn admits(&mut self, store: Touch, entry: Entry, inner: Op, top: Op) -> Result<bool, Obstacle> {
        let body = self.body;
        let require = |holds: bool, reason| if holds { Ok(()) } else { Err(Obstacle::Plain(reason)) };
        require(
            plain_access(body, store.op).is_some_and(|(it, _)| is_invariant(body, it, top)),
            Reason::NotProfitable,
        )?;
        require(can_give_value(body, top), Reason::CannotCarry)?;
        require(*self.carried_by(top) < MAX_CARRIED, Reason::OverBudget)?;
        if let Some(observer) = self.accesses.observer(body, &mut self.alias, store, top) {
            return Err(Obstacle::Conflict(observer));
        }
        if entry == Entry::Always || self.is_private(store, top) {
            return Ok(false);
        }
        if entry == Entry::Unknown {
            let stall = body.parent_block(inner).and_then(|block| self.certainty.first_stall(body, block));
            return Err(Obstacle::not_reached(body, inner, stall));
        }
        let can_guard = Guard::of(body, top).is_some()
            && *self.may_guard.get_or_insert_with(|| has_room_for_guards(body, self.regions));
        require(can_guard, Reason::LoopMayNotRun).map(|()| true)
    }

    /// Whether `store` may be added after the loop `top` in any run: it is in bounds of a live allocation that has not
    /// escaped, so that no other thread has it either.
    fn is_private(&mut self, store: Touch, top: Op) -> bool {
        matches!(store.object.root, Root::Allocation(_)) && is_safe_before(self.body, &mut self.alias, store.op, top)
    }

    /// Whether `op`, which stands directly in the loop `owner` or else is not sure to run, runs on its first trip.
    fn entry(&mut self, op: Op, owner: Op) -> Entry {
        let body = self.body;
        let region =
            body.parent_region(op).filter(|_| body.parent_op(op) == Some(owner) && self.certainty.is_reached(body, op));
        region.map_or(Entry::Unknown, |region| self.certainty.entry(body, owner, region))
    }

    /// Whether `op` is sure to run if the loop `top` does.
    fn is_certain(&mut self, mut op: Op, top: Op, is_guarded: bool) -> bool {
        for owner in self.body.ancestors(op) {
            match self.entry(std::mem::replace(&mut op, owner), owner) {
                Entry::Always if owner != top => {}
                entry => return owner == top && (entry == Entry::Always || entry == Entry::IfLoopRuns && is_guarded),
            }
        }
        false
    }

    fn carried_by(&mut self, op: Op) -> &mut usize {
        let count = || self.body.interface::<dyn LoopLike>(op).map_or(0, |model| model.carried(self.body, op).len());
        self.carried.entry(op).or_insert_with(count)
    }

    fn plan(&mut self, store: Touch, top: Op, needs_guard: bool) -> Result<(), Obstacle> {
        let body = self.body;
        let accesses: Vec<Touch> = self.accesses.of_cell(body, &mut self.alias, store, top).collect();
        let loads = accesses.iter().filter(|access| access.kind == EffectKind::Read).map(|access| access.op);
        let load = loads.clone().take(LOAD_LIMIT).find(|&load| self.can_go_first(load, store.op, top, needs_guard));
        let load = load.ok_or(Obstacle::Plain(Reason::MayNotBeReached))?;
        if accesses.iter().any(|access| self.claimed.contains(&access.op)) {
            self.is_incomplete = true;
            return Err(Obstacle::Plain(Reason::NotProfitable));
        }
        if FixedRoles::concerns(body, body.result(load)) {
            let roles = self.roles.get_or_insert_with(|| FixedRoles::new(body, self.regions));
            if !loads.clone().all(|load| roles.allows(body.result(load), Role::Dimension)) {
                return Err(Obstacle::Plain(Reason::IllegalAffineSubscript));
            }
        }
        let paths = Paths::new(body, top, &accesses).ok_or(Obstacle::Plain(Reason::CannotCarry))?;
        if paths.carriers(body).any(|op| *self.carried_by(op) >= MAX_CARRIED) {
            return Err(Obstacle::Plain(Reason::OverBudget));
        }
        paths.carriers(body).for_each(|op| *self.carried_by(op) += 1);
        self.claimed.extend(accesses.iter().map(|access| access.op));
        let stored_operand = stored_operand(body, store.op).expect("a candidate has one");
        self.plans.push(Plan { top, needs_guard, accesses, load, store: store.op, stored_operand });
        Ok(())
    }

    /// Whether a copy of `load` may stand before the loop `top`, after which one of `store` may. An address that is
    /// computed in another way could be poison where that of the store is not.
    fn can_go_first(&mut self, load: Op, store: Op, top: Op, is_guarded: bool) -> bool {
        let body = self.body;
        let Some(((ours, _), (theirs, _))) = plain_access(body, load).zip(plain_access(body, store)) else {
            return false;
        };
        let is_alike = (ours.base, ours.indices, ours.map) == (theirs.base, theirs.indices, theirs.map)
            && body.interface::<dyn Addressing>(load).is_some_and(|model| !model.may_promise(body, load));
        is_alike
            || is_invariant(body, ours, top)
                && (self.is_certain(load, top, is_guarded) || is_safe_before(body, &mut self.alias, load, top))
    }
}
