//! Moving invariant ops out of loops.
//!
//! The result is that of hoisting out of inner loops first, one loop at a time. But one walk finds it: a value is
//! placed before its users are looked at, so each op can go straight to the outermost loop that it may leave.

use oxlir_dialects::affine::{FixedRoles, Role};
use oxlir_ir::pass::{Goal, Reason, Remarks};
use oxlir_ir::{
    Body, Conditional, EffectKind, InsertPoint, LoopLike, Op, OpRef, Region, Speculation, Traits, Type, WalkOrder,
    with_stack,
};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::Changes;
use super::certainty::{Certainty, Entry};
use super::obstacles::Obstacle;
use super::safety::is_safe_before;
use super::unchanged::{forward, unchanged_arguments};
use crate::analysis::alias::{Alias, AliasAnalysis, LoopAccesses, plain_access};
use crate::analysis::regions::is_transparent;

/// How deeply regions may nest within an op that may fault, for it to be looked at as a whole.
const MAX_HEIGHT: usize = 4;

/// How many ops at the end of a load's block are looked at for a store, before all of the loop is.
const GLANCE: usize = 12;

/// Whether the structure of the IR lets `op` stand outside `region`: it is no terminator, and neither it nor an op
/// within it uses a value that is defined in `region` but outside `op`. Effects and speculation are not considered.
pub fn can_be_hoisted(body: &Body, op: Op, region: Region) -> bool {
    let mut own_regions = FxHashSet::default();
    !body.acts_as_terminator(op)
        && body.walk(op, WalkOrder::Pre).all(|user| {
            own_regions.extend(body.regions(user).iter().copied());
            let mut homes = body.operands(user).iter().filter_map(|&value| body.value_region(value));
            homes.all(|home| own_regions.contains(&home) || !body.region_contains(region, home))
        })
}

/// Moves each op that [can be hoisted](can_be_hoisted) out of the loops within `regions`, as far as it can go. It must
/// at most read memory that the loop does not write, and be safe to run there or sure to have run.
///
/// The remarks about [`Goal::Hoist`] are replaced by those of this run.
pub fn hoist_invariants(
    body: &mut Body,
    regions: &[Region],
    function: Option<OpRef<'_>>,
    remarks: &mut Remarks,
) -> Changes {
    hoist(body, regions, function, remarks, None)
}

/// The same. `wanted` gets the loops that an op would leave if they were known to run, some of them several times.
pub(super) fn hoist(
    body: &mut Body,
    regions: &[Region],
    function: Option<OpRef<'_>>,
    remarks: &mut Remarks,
    wanted: Option<&mut Vec<Op>>,
) -> Changes {
    let mut hoister = Hoister {
        body,
        regions,
        levels: Vec::new(),
        loops: SmallVec::new(),
        alias: AliasAnalysis::new(function),
        writes: None,
        roles: None,
        certainty: Certainty::default(),
        remarks,
        wanted,
        changes: Changes::default(),
        may_have_skipped_users: false,
    };
    loop {
        let before = hoister.changes;
        hoister.remarks.forget(Goal::Hoist);
        for &region in regions {
            hoister.region(region, Kind::Closed);
        }
        if !std::mem::take(&mut hoister.may_have_skipped_users) || hoister.changes == before {
            return hoister.changes;
        }
    }
}

struct Hoister<'a, 'f> {
    body: &'a mut Body,
    regions: &'a [Region],
    /// The regions around the current op, outermost first.
    levels: Vec<Level>,
    /// Those of the levels that are loops, each with its op.
    loops: SmallVec<[(usize, Op); 8]>,
    alias: AliasAnalysis<'f>,
    writes: Option<LoopAccesses>,
    roles: Option<FixedRoles>,
    certainty: Certainty,
    remarks: &'a mut Remarks,
    wanted: Option<&'a mut Vec<Op>>,
    changes: Changes,
    /// Whether a loop was seen in which a user may come before its operand, and so needs another look.
    may_have_skipped_users: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    /// This op repeats the region.
    Loop(Op),
    /// A branch of a conditional, or other plain control flow, which an op leaves only on its way out of a loop.
    Branch,
    /// Nothing leaves it.
    Closed,
}

struct Level {
    region: Region,
    kind: Kind,
    /// The outermost level that its ops can reach.
    floor: usize,
    /// The outermost level whose next loop is sure to start this region, once that has been asked.
    certain_from: Option<usize>,
    contents: Summary,
}

/// What holds some ops back. It spares a walk over a nest for each loop around it.
#[derive(Default)]
struct Summary {
    /// The outer levels whose values they use, in rising order.
    uses: SmallVec<[usize; 6]>,
    /// Whether one of them was found to have effects or not to be speculatable.
    pinned: bool,
    /// How deeply regions nest within them.
    height: usize,
}

impl Summary {
    fn add_use(&mut self, level: usize) {
        if let Err(index) = self.uses.binary_search(&level) {
            self.uses.insert(index, level);
        }
    }

    /// Adds `other`, leaving out its uses of `level` and deeper.
    fn absorb(&mut self, other: &Self, level: usize) {
        other.uses.iter().take_while(|&&used| used < level).for_each(|&used| self.add_use(used));
        self.pinned |= other.pinned;
        self.height = self.height.max(other.height);
    }
}

impl Hoister<'_, '_> {
    fn region(&mut self, region: Region, kind: Kind) -> Summary {
        let (level, outer_loops) = (self.levels.len(), self.loops.len());
        let floor = self.levels.last().filter(|_| kind != Kind::Closed).map_or(level, |outer| outer.floor);
        self.levels.push(Level { region, kind, floor, certain_from: None, contents: Summary::default() });
        if let Kind::Loop(op) = kind {
            self.loops.push((level, op));
        }
        let (blocks, in_loop) = (self.body.blocks(region).len(), !self.loops.is_empty());
        self.may_have_skipped_users |=
            in_loop && kind != Kind::Closed && (blocks > 1 || self.body.is_graph_region(region));
        for index in 0..blocks {
            let mut next = self.body.first_op(self.body.blocks(region)[index]);
            while let Some(op) = next {
                next = self.body.next_op(op);
                let within = if self.body.regions(op).is_empty() { Summary::default() } else { self.regions_of(op) };
                if in_loop {
                    self.place(op, within);
                }
            }
        }
        self.loops.truncate(outer_loops);
        self.levels.pop().expect("this call pushed a level").contents
    }

    /// Hoists within the regions of `op`, and sums up what stays there.
    fn regions_of(&mut self, op: Op) -> Summary {
        let is_open = !self.body.has_trait(op, Traits::ISOLATED_FROM_ABOVE);
        let model = self.body.interface::<dyn LoopLike>(op).filter(|_| is_open);
        let mut summary = Summary::default();
        for index in 0..self.body.regions(op).len() {
            // What has left the first region is unchanged where a test passes it to the second.
            if let Some(model) = model.filter(|_| index < 2) {
                self.forward_unchanged(op, model);
            }
            let (body, region) = (&*self.body, self.body.regions(op)[index]);
            let kind = match model {
                Some(model) if model.regions(body, op).contains(&region) => Kind::Loop(op),
                None if is_open && body.interface::<dyn Conditional>(op).is_some() => Kind::Branch,
                None if is_transparent(body, op) => Kind::Branch,
                _ => Kind::Closed,
            };
            summary.absorb(&with_stack(|| self.region(region, kind)), self.levels.len());
        }
        summary.height += 1;
        summary.pinned = summary.pinned
            && self.body.has_trait(op, Traits::RECURSIVE_MEMORY_EFFECTS)
            && self.body.own_speculation(op) != Speculation::Safe;
        summary
    }

    fn forward_unchanged(&mut self, op: Op, model: &dyn LoopLike) {
        for (argument, value) in unchanged_arguments(self.body, op, model) {
            let is_allowed =
                !FixedRoles::concerns(self.body, argument) || self.roles().allows(argument, Role::Dimension);
            self.changes.forwarded += usize::from(is_allowed && forward(self.body, op, argument, value));
        }
    }

    fn roles(&mut self) -> &FixedRoles {
        self.roles.get_or_insert_with(|| FixedRoles::new(self.body, self.regions))
    }

    /// Moves `op` out as far as it may go, and adds it to the contents of the level where it ends.
    fn place(&mut self, op: Op, mut summary: Summary) {
        let (body, mut level) = (&*self.body, self.levels.len() - 1);
        let base = body.depth(self.levels[0].region);
        // Depending on a value of its own level pins an op there, and is nothing that the loop around it needs to know.
        let (mut stays, here) = (false, self.levels[level].region);
        for home in body.operands(op).iter().filter_map(|&value| body.value_region(value)) {
            if home == here { stays = true } else { summary.add_use(body.depth(home).saturating_sub(base)) }
        }
        let limit = self.levels[level].floor.max(summary.uses.last().copied().unwrap_or(0));
        if !stays && self.loops.last().is_some_and(|&(innermost, _)| innermost > limit) && !body.acts_as_terminator(op)
        {
            let end = self.leave_loops(op, self.loops_until(limit), &mut summary);
            self.changes.hoisted += usize::from(end < level);
            level = end;
        }
        self.levels[level].contents.absorb(&summary, level);
    }

    /// How many of the loops are at `level` or outside it.
    fn loops_until(&self, level: usize) -> usize {
        self.loops.partition_point(|&(own, _)| own <= level)
    }

    /// Moves `op`, which is invariant in the loops from number `outermost` on, and returns the level where it ends.
    fn leave_loops(&mut self, op: Op, mut outermost: usize, summary: &mut Summary) -> usize {
        let (body, level) = (&*self.body, self.levels.len() - 1);
        let is_free = || {
            summary.height == 0 && body.has_trait(op, Traits::PURE)
                || body.has_no_effects(op) && body.is_speculatable(op)
        };
        summary.pinned = summary.pinned || !is_free();
        let region = self.levels[self.loops[outermost].0].region;
        if summary.height > 0 {
            let is_simple = || summary.height <= MAX_HEIGHT && body.has_no_effects(op);
            if summary.pinned && !is_simple() || !can_be_hoisted(body, op, region) {
                return level;
            }
        }
        if self.loops[outermost].0 == self.levels[level].floor + 1 && !self.may_become_symbol(op) {
            outermost += 1;
            self.remarks.missed(self.body, op, Goal::Hoist, Reason::IllegalAffineSubscript);
        }
        match outermost < self.loops.len() {
            true if summary.pinned => self.leave_with_care(op, outermost),
            true => self.move_before(op, outermost),
            false => level,
        }
    }

    /// Whether the results of `op` may stand at the top of an affine scope. What is made of symbols is one already.
    fn may_become_symbol(&mut self, op: Op) -> bool {
        let body = &*self.body;
        let is_index = |&value: &_| body.ty(value) == Type::INDEX;
        let keeps_role =
            || body.has_trait(op, Traits::PURE) && body.operands(op).iter().chain(body.results(op)).all(is_index);
        if !body.results(op).iter().any(|&result| FixedRoles::concerns(body, result)) || keeps_role() {
            return true;
        }
        let roles = self.roles.get_or_insert_with(|| FixedRoles::new(body, self.regions));
        body.results(op).iter().all(|&result| roles.allows(result, Role::Symbol))
    }

    fn move_before(&mut self, op: Op, number: usize) -> usize {
        let (level, owner) = self.loops[number];
        self.body.move_op(op, InsertPoint::Before(owner));
        level - 1
    }

    /// Moves an op that may fault or has effects. It may be sure to run in some loops, and safe before others.
    fn leave_with_care(&mut self, op: Op, outermost: usize) -> usize {
        let mut level = self.levels.len() - 1;
        if self.body.results(op).is_empty() {
            return level;
        }
        if let Some(reason) = self.why_it_never_moves(op) {
            self.remarks.missed(self.body, op, Goal::Hoist, reason);
            return level;
        }
        while let Some(innermost) = self.loops_until(level).checked_sub(1).filter(|&number| number >= outermost) {
            if let Some(obstacle) = self.obstacle(op, level, innermost) {
                obstacle.report(self.body, op, Goal::Hoist, self.remarks);
                if let (Obstacle::Plain(Reason::LoopMayNotRun), Some(wanted)) = (obstacle, &mut self.wanted) {
                    wanted.push(self.loops[innermost].1);
                }
                break;
            }
            let (mut low, mut high) = (outermost, innermost);
            while low < high {
                let middle = low.midpoint(high);
                if self.obstacle(op, level, middle).is_none() { high = middle } else { low = middle + 1 }
            }
            level = self.move_before(op, high);
        }
        level
    }

    fn why_it_never_moves(&mut self, op: Op) -> Option<Reason> {
        let (mut only_reads, mut is_confined) = (true, true);
        let is_known = self.body.effects(op, &mut |effect| {
            only_reads &= effect.kind == EffectKind::Read;
            is_confined &= effect.on.is_some();
        });
        if is_known && !only_reads {
            Some(Reason::HasEffects)
        } else if !is_known || !is_confined {
            Some(Reason::UnknownEffects)
        } else {
            (!self.body.regions(op).is_empty() && self.certainty.may_stall(self.body, op))
                .then_some(Reason::NotSpeculatable)
        }
    }

    /// What keeps `op`, which stands at `level`, from standing before the loop with this number.
    fn obstacle(&mut self, op: Op, level: usize, number: usize) -> Option<Obstacle> {
        let (target, owner) = self.loops[number];
        let is_safe = is_safe_before(self.body, &mut self.alias, op, owner);
        let entry = self.entry(level);
        // A conflict is the better reason, and a guard is of no use against it, but it takes longer to find.
        let needs_reason = self.remarks.is_on() || self.wanted.is_some();
        if (is_safe || entry == Entry::Always || needs_reason)
            && let Some(conflict) = self.conflict(op, owner)
        {
            return Some(conflict);
        }
        if is_safe {
            None
        } else if entry == Entry::Unknown || entry == Entry::IfLoopRuns && !needs_reason {
            Some(Obstacle::Plain(Reason::MayNotBeReached))
        } else if !self.certainty.is_reached(self.body, op) {
            let stall = self.body.parent_block(op).and_then(|block| self.certainty.first_stall(self.body, block));
            Some(Obstacle::not_reached(self.body, op, stall))
        } else {
            (self.certain_from(level) >= target).then_some(Obstacle::Plain(Reason::LoopMayNotRun))
        }
    }

    fn conflict(&mut self, op: Op, within: Op) -> Option<Obstacle> {
        let (body, alias) = (&*self.body, &mut self.alias);
        alias.touches(body, op).into_iter().find_map(|read| {
            // Most loads that stay are kept by the last store of their block, which spares a walk over the nest.
            let mut nearby = body.ops_reversed(body.parent_block(op)?).take(GLANCE);
            let store = nearby.find(|&other| body.results(other).is_empty() && plain_access(body, other).is_some());
            if let Some(store) = store.filter(|&store| alias.alias(body, op, store) != Alias::No) {
                return alias.touches(body, store).pop().map(Obstacle::Conflict);
            }
            self.writes.take_if(|writes| !writes.covers(within));
            let writes = self.writes.get_or_insert_with(|| LoopAccesses::writes(body, self.loops[0].1, alias));
            writes.conflict(body, alias, read, within).map(Obstacle::Conflict)
        })
    }

    fn entry(&mut self, level: usize) -> Entry {
        let Level { region, kind: Kind::Loop(op), .. } = self.levels[level] else { return Entry::Unknown };
        self.certainty.entry(self.body, op, region)
    }

    fn certain_from(&mut self, level: usize) -> usize {
        if let Some(known) = self.levels[level].certain_from {
            return known;
        }
        let from = match (self.levels[level].kind, self.entry(level)) {
            (Kind::Loop(op), Entry::Always) => {
                let goes_on = self.entry(level - 1) == Entry::Always && self.certainty.is_reached(self.body, op);
                if goes_on { with_stack(|| self.certain_from(level - 1)) } else { level - 1 }
            }
            _ => level,
        };
        *self.levels[level].certain_from.insert(from)
    }
}
