//! The two ways to apply patterns: one walk, or a worklist until nothing applies.

use super::{Listener, Patterns, Rewriter};
use crate::{Body, Op, Region, Table, WalkOrder};

/// The settings of [`Patterns::apply_greedily`].
#[derive(Clone, Copy, Debug)]
pub struct Greedy {
    /// The order in which a sweep first visits the ops.
    pub order: WalkOrder,
    /// Whether trivially dead ops are erased.
    pub erase_dead_ops: bool,
    /// The most sweeps over all ops. The last one must change nothing to prove a fixed point.
    pub max_sweeps: usize,
    /// The most rewrites. `None` allows 1,000, and 100 more for each op that was there at the start.
    pub max_rewrites: Option<usize>,
}

impl Default for Greedy {
    fn default() -> Self {
        Self { order: WalkOrder::Pre, erase_dead_ops: true, max_sweeps: 10, max_rewrites: None }
    }
}

/// Why the greedy driver stopped. The IR is whole in every case.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    /// No pattern applies anywhere.
    Converged,
    /// [`Greedy::max_sweeps`] was reached.
    SweepLimit,
    /// [`Greedy::max_rewrites`] was reached, as happens when patterns undo each other.
    RewriteLimit,
}

/// What the greedy driver did.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Outcome {
    /// Why it stopped.
    pub stop: Stop,
    /// How many times a pattern applied.
    pub rewrites: usize,
    /// How many dead ops it erased.
    pub erased: usize,
}

impl Outcome {
    /// Whether the IR changed.
    pub fn changed(&self) -> bool {
        self.rewrites + self.erased > 0
    }
}

impl<S: Listener> Patterns<'_, S> {
    /// Tries the patterns once on each op within `regions`, and returns how many applied. New ops are not visited.
    /// Pass `&mut ()` for no state.
    pub fn apply_once(&mut self, body: &mut Body, regions: &[Region], state: &mut S, order: WalkOrder) -> usize {
        let ops: Vec<Op> = body.walk_regions(regions, order).collect();
        ops.into_iter().filter(|&op| is_placed(body, op) && self.try_on(body, op, state, &mut ())).count()
    }

    /// Applies the patterns to the ops within `regions`, and again to what each change affects, until none applies or
    /// a limit is reached. Pass `&mut ()` for no state.
    pub fn apply_greedily(&mut self, body: &mut Body, regions: &[Region], state: &mut S, settings: Greedy) -> Outcome {
        let mut outcome = Outcome { stop: Stop::SweepLimit, rewrites: 0, erased: 0 };
        let mut worklist = Worklist { regions, stack: Vec::new(), queued: Table::new(body, false) };
        let mut max_rewrites = settings.max_rewrites;
        for _ in 0..settings.max_sweeps {
            let before = outcome;
            worklist.fill(body, settings.order);
            let max_rewrites = *max_rewrites.get_or_insert(1000 + 100 * worklist.stack.len());
            while let Some(op) = worklist.pop(body) {
                if settings.erase_dead_ops && body.is_trivially_dead(op) {
                    Rewriter::driven(body, state, &mut worklist).erase(op);
                    outcome.erased += 1;
                } else if outcome.rewrites == max_rewrites {
                    return Outcome { stop: Stop::RewriteLimit, ..outcome };
                } else if self.try_on(body, op, state, &mut worklist) {
                    outcome.rewrites += 1;
                }
            }
            if outcome == before {
                return Outcome { stop: Stop::Converged, ..outcome };
            }
        }
        outcome
    }
}

fn is_placed(body: &Body, op: Op) -> bool {
    body.is_live(op) && body.parent_block(op).is_some()
}

/// The ops that are worth another look, each at most once.
struct Worklist<'a> {
    regions: &'a [Region],
    stack: Vec<Op>,
    queued: Table<Op, bool>,
}

impl Worklist<'_> {
    fn fill(&mut self, body: &Body, order: WalkOrder) {
        self.stack.extend(body.walk_regions(self.regions, order).inspect(|&op| self.queued[op] = true));
        self.stack.reverse();
    }

    fn push(&mut self, body: &Body, op: Op) {
        let in_scope = |home| self.regions.iter().any(|&region| body.region_contains(region, home));
        if !self.queued[op] && body.parent_region(op).is_some_and(in_scope) {
            self.queued[op] = true;
            self.stack.push(op);
        }
    }

    fn pop(&mut self, body: &Body) -> Option<Op> {
        loop {
            let op = self.stack.pop()?;
            self.queued[op] = false;
            if is_placed(body, op) {
                return Some(op);
            }
        }
    }
}

impl Listener for Worklist<'_> {
    fn inserted(&mut self, body: &Body, op: Op) {
        self.push(body, op);
    }

    fn moved(&mut self, body: &Body, op: Op) {
        self.push(body, op);
    }

    fn modified(&mut self, body: &Body, op: Op) {
        self.push(body, op);
    }

    fn erased(&mut self, body: &Body, op: Op) {
        for source in body.operands(op).iter().filter_map(|&operand| body.defining_op(operand)) {
            self.push(body, source);
        }
    }
}
