//! Loop-invariant code motion.
//!
//! The result is that of hoisting out of inner loops first, one loop at a time. But one walk finds it: a value is
//! placed before its users are looked at, so each op can go straight to the outermost loop that it may leave.

use oxlir_ir::pass::{Pass, PassContext};
use oxlir_ir::{Body, InsertPoint, LoopLike, Op, Region, Result, Speculation, Traits, WalkOrder, with_stack};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

/// The pass `loop-invariant-code-motion`, also called `licm`. Its statistic is `hoisted`.
pub fn pass() -> Pass {
    Pass::function("loop-invariant-code-motion", run)
        .with_alias("licm")
        .with_title("LoopInvariantCodeMotion")
        .with_summary("Move ops that give the same result on every trip out of their loops")
}

fn run(body: &mut Body, cx: &mut PassContext<'_>) -> Result<()> {
    let hoisted = hoist_invariants(body, cx.regions());
    cx.count("hoisted", hoisted);
    cx.set_changed(hoisted > 0);
    Ok(())
}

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

/// Moves each op that [can be hoisted](can_be_hoisted), has no memory effects and is speculatable out of the loops
/// within `regions`, as far as it can go. Returns how many ops moved.
pub fn hoist_invariants(body: &mut Body, regions: &[Region]) -> usize {
    let mut hoister = Hoister { body, levels: Vec::new(), hoisted: 0, may_have_skipped_users: false };
    for &region in regions {
        loop {
            let before = hoister.hoisted;
            hoister.region(region, None);
            if !std::mem::take(&mut hoister.may_have_skipped_users) || hoister.hoisted == before {
                break;
            }
        }
    }
    hoister.hoisted
}

struct Hoister<'a> {
    body: &'a mut Body,
    /// The regions around the current op, outermost first.
    levels: Vec<Level>,
    hoisted: usize,
    /// Whether a loop was seen in which a user may come before its operand, and so needs another look.
    may_have_skipped_users: bool,
}

struct Level {
    region: Region,
    /// The loop that repeats the region, if ops may leave it.
    owner: Option<Op>,
    /// The outermost level that its ops can reach by leaving only loops.
    floor: usize,
    /// Whether it lies within any loop. If not, nothing asks for its contents.
    in_loop: bool,
    contents: Summary,
}

/// What holds some ops back. It spares a walk over a nest for each loop around it.
#[derive(Default)]
struct Summary {
    /// The outer levels whose values they use, in rising order.
    uses: SmallVec<[usize; 6]>,
    /// Whether one of them was found to have effects or not to be speculatable.
    pinned: bool,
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
    }
}

impl Hoister<'_> {
    fn region(&mut self, region: Region, owner: Option<Op>) -> Summary {
        let outer = self.levels.last();
        let floor = outer.filter(|_| owner.is_some()).map_or(self.levels.len(), |outer| outer.floor);
        let in_loop = owner.is_some() || outer.is_some_and(|outer| outer.in_loop);
        self.levels.push(Level { region, owner, floor, in_loop, contents: Summary::default() });
        let blocks = self.body.blocks(region).len();
        self.may_have_skipped_users |= owner.is_some() && (blocks > 1 || self.body.is_graph_region(region));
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
        self.levels.pop().expect("this call pushed a level").contents
    }

    /// Hoists within the regions of `op`, and sums up what stays there.
    fn regions_of(&mut self, op: Op) -> Summary {
        let mut summary = Summary::default();
        for index in 0..self.body.regions(op).len() {
            let (body, region) = (&*self.body, self.body.regions(op)[index]);
            let repeats =
                body.interface::<dyn LoopLike>(op).is_some_and(|model| model.regions(body, op).contains(&region));
            let owner = (repeats && !body.has_trait(op, Traits::ISOLATED_FROM_ABOVE)).then_some(op);
            summary.absorb(&with_stack(|| self.region(region, owner)), self.levels.len());
        }
        summary.pinned = summary.pinned
            && self.body.has_trait(op, Traits::RECURSIVE_MEMORY_EFFECTS)
            && self.body.own_speculation(op) != Speculation::Safe;
        summary
    }

    /// Moves `op` out as far as it may go, and adds it to the contents of the level where it ends.
    fn place(&mut self, op: Op, mut summary: Summary) {
        let (body, mut level) = (&mut *self.body, self.levels.len() - 1);
        let base = body.depth(self.levels[0].region);
        // Depending on a value of its own level pins an op there, and is nothing that the loop around it needs to know.
        let (mut stays, here) = (false, self.levels[level].region);
        for home in body.operands(op).iter().filter_map(|&value| body.value_region(value)) {
            if home == here { stays = true } else { summary.add_use(body.depth(home).saturating_sub(base)) }
        }
        let target = self.levels[level].floor.max(summary.uses.last().copied().unwrap_or(0));
        if target < level && !stays && !summary.pinned {
            let Level { region, owner, .. } = self.levels[target + 1];
            summary.pinned = !(body.has_no_effects(op) && body.is_speculatable(op));
            if !summary.pinned && can_be_hoisted(body, op, region) {
                body.move_op(op, InsertPoint::Before(owner.expect("each level above the floor is a loop's")));
                self.hoisted += 1;
                level = target;
            }
        }
        self.levels[level].contents.absorb(&summary, level);
    }
}
