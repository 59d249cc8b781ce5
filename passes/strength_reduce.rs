//! Strength reduction: products and addresses that follow a recurrence become carried values and additions.
//!
//! Each replaced op gives way to at most one addition for each degree of its recurrence, so no trip gets dearer.

mod candidates;
mod counter;
mod shifts;
mod variables;

use std::time::{Duration, Instant};

use oxlir_ir::pass::{Goal, OptionField, Options, Pass, PassContext, Reason, Remarks};
use oxlir_ir::rewrite::{Implementor, Match, Rewriter, Rewritten};
use oxlir_ir::{Body, Location, LoopLike, Op, Region, Result, WalkOrder};

use self::candidates::Survey;
use crate::analysis::scev::{Budget, Expander, LoopId, Obstacle, ScalarEvolution, Site};
use crate::canonicalize::drop_dead_and_duplicate_carried;

/// The pass `strength-reduce`. Its options are a [`Budget`], and its statistics are those of [`Statistics`].
pub fn pass() -> Pass {
    Pass::function_with("strength-reduce", Budget::default(), run)
        .with_title("StrengthReduce")
        .with_summary("Turn products and addresses that grow with a loop into carried values and additions")
}

impl Options for Budget {
    fn fields(&mut self) -> Vec<OptionField<'_>> {
        vec![
            OptionField::new("max-carried", "A loop that carries this many values gets no more", &mut self.carried),
            OptionField::new("max-setup-ops", "The most ops that compute one start, step or exit value", &mut self.ops),
        ]
    }
}

fn run(body: &mut Body, cx: &mut PassContext<'_>, budget: &Budget) -> Result<()> {
    let regions = cx.regions();
    let scev = &mut ScalarEvolution::within(body, cx.function(body));
    let statistics = reduce_strength(body, regions, scev, *budget, cx.remarks());
    statistics.report(cx);
    cx.set_changed(!statistics.loops.is_empty());
    Ok(())
}

/// Applies [`StrengthReducer::reduce`] to each loop within `regions`, inner loops first. `scev` must be current, and
/// stays so.
pub fn reduce_strength(
    body: &mut Body,
    regions: &[Region],
    scev: &mut ScalarEvolution,
    budget: Budget,
    remarks: &mut Remarks,
) -> Statistics {
    let loops: Vec<_> = body
        .walk_regions(regions, WalkOrder::Post)
        .filter(|&op| !body.regions(op).is_empty())
        .filter_map(|op| Some(Implementor { op, model: body.interface::<dyn LoopLike>(op)? }))
        .collect();
    if loops.is_empty() {
        return Statistics::default();
    }
    remarks.forget(Goal::Reduce);
    let mut reducer = StrengthReducer::new(budget, remarks);
    for root in loops {
        if body.is_live(root.op) {
            reducer.reduce_in(&mut Rewriter::new(body, scev), root);
        }
    }
    reducer.statistics
}

/// How many candidates of one kind there were, and how many of them were replaced.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    /// Outermost results that have a known recurrence.
    pub candidates: usize,
    /// Those that were replaced.
    pub reduced: usize,
}

/// What strength reduction did.
#[derive(Clone, Debug, Default)]
pub struct Statistics {
    /// Integer results that contain a multiplication, a shift or an extension.
    pub arithmetic: Tally,
    /// Pointers.
    pub geps: Tally,
    /// Where each loop that changed comes from, and how many of its candidates were replaced.
    pub loops: Vec<(Location, usize)>,
    /// Carried values that it added.
    pub carried: usize,
    /// Carried values that it dropped.
    pub dropped: usize,
    /// Counters that it gave new bounds.
    pub rebased: usize,
    /// How long it took.
    pub time: Duration,
}

impl Statistics {
    /// Adds a later run on the same code, and returns whether that changed it. What stayed before was a candidate again.
    pub fn absorb(&mut self, later: Self) -> bool {
        for (own, later) in [(&mut self.arithmetic, later.arithmetic), (&mut self.geps, later.geps)] {
            *own = Tally { candidates: own.reduced + later.candidates, reduced: own.reduced + later.reduced };
        }
        self.carried += later.carried;
        self.dropped += later.dropped;
        self.rebased += later.rebased;
        self.time += later.time;
        self.loops.extend(&later.loops);
        !later.loops.is_empty()
    }

    /// Adds these to the statistics of a running pass.
    pub fn report(&self, cx: &mut PassContext<'_>) {
        cx.count("arithmetic-candidates", self.arithmetic.candidates);
        cx.count("arithmetic-reduced", self.arithmetic.reduced);
        cx.count("gep-candidates", self.geps.candidates);
        cx.count("gep-reduced", self.geps.reduced);
        cx.count("loops", self.loops.len());
        cx.count("carried", self.carried);
        cx.count("dropped", self.dropped);
        cx.count("rebased", self.rebased);
        cx.count("nanoseconds", self.time.as_nanos() as usize);
        for &(location, reduced) in &self.loops {
            cx.count_at("reduced in the loop", location, reduced);
        }
    }
}

/// A sequential loop that scalar evolution follows.
#[derive(Clone, Copy)]
struct Loop {
    op: Op,
    id: LoopId,
    model: &'static dyn LoopLike,
}

/// The pattern, with what it keeps from loop to loop.
pub struct StrengthReducer<'a> {
    expander: Expander,
    survey: Survey,
    remarks: &'a mut Remarks,
    /// What it has done so far.
    pub statistics: Statistics,
}

impl<'a> StrengthReducer<'a> {
    /// A reducer that stays within `budget`, and tells `remarks` why a product stays.
    pub fn new(budget: Budget, remarks: &'a mut Remarks) -> Self {
        Self { expander: Expander::new(budget), survey: Survey::default(), remarks, statistics: Statistics::default() }
    }

    /// Reduces the ops of one loop, outside the loops within it. Apply it to inner loops first: a product that only
    /// their starts use then needs no variable of its own.
    pub fn reduce(&mut self, root: Implementor<dyn LoopLike>, m: Match<'_, ScalarEvolution>) -> Option<Rewritten> {
        m.try_rewrite(|rewriter| self.reduce_in(rewriter, root))
    }

    fn reduce_in(&mut self, rewriter: &mut Rewriter<'_, ScalarEvolution>, root: Implementor<dyn LoopLike>) -> bool {
        let (started, Implementor { op, model }) = (Instant::now(), root);
        let (body, scev) = rewriter.state();
        let Some(id) = scev.loop_id(body, op) else {
            candidates::explain_unfollowed(body, root, self.remarks);
            return false;
        };
        let location = body.location(op);
        let (current, carried_before) = (Loop { op, id, model }, self.expander.carried());
        let merged = variables::merge_equal(rewriter, &mut self.expander, current);
        let within = self.replace_candidates(rewriter, current);
        let after = variables::reduce_after(rewriter, &mut self.expander, current);
        let reduced = within + self.count(false, after);
        let has_variables = variables::has_variables(rewriter, current);
        let mut dropped = if has_variables { drop_dead_and_duplicate_carried(rewriter, op) } else { 0 };
        let mut rebased = 0;
        // A loop that is left with nothing to do goes with its carried values.
        while rewriter.is_live(op) && counter::rebase(rewriter, &mut self.expander, current) {
            rebased = 1;
            dropped += drop_dead_and_duplicate_carried(rewriter, op);
        }

        let (statistics, changed) =
            (&mut self.statistics, merged + reduced + dropped + rebased > 0 || !rewriter.is_live(op));
        statistics.loops.extend(changed.then_some((location, reduced)));
        statistics.carried += self.expander.carried() - carried_before;
        statistics.dropped += dropped;
        statistics.rebased += rebased;
        statistics.time += started.elapsed();
        changed
    }

    /// Counts candidates that were all replaced.
    fn count(&mut self, are_pointers: bool, reduced: usize) -> usize {
        let tally = self.tally(are_pointers);
        (tally.candidates, tally.reduced) = (tally.candidates + reduced, tally.reduced + reduced);
        reduced
    }

    fn tally(&mut self, is_pointer: bool) -> &mut Tally {
        if is_pointer { &mut self.statistics.geps } else { &mut self.statistics.arithmetic }
    }

    fn replace_candidates(&mut self, rewriter: &mut Rewriter<'_, ScalarEvolution>, current: Loop) -> usize {
        self.survey.read(rewriter, current);
        let shifts = shifts::reduce(rewriter, &mut self.expander, self.survey.products());
        if shifts > 0 {
            self.survey.read(rewriter, current);
        }
        let (body, scev) = rewriter.state();
        let mut pending = self.survey.find(body, scev, self.remarks);
        self.expander.avoid(self.survey.doomed());
        let (mut replaced, mut next) = (Vec::new(), 0);
        while let Some(&candidate) = pending.get(next) {
            next += 1;
            let (value, is_pointer) = (rewriter.result(candidate.op), candidate.is_pointer);
            let site = Site::replacing(rewriter, candidate.op, candidate.builder);
            let outcome = candidate.verdict(rewriter).and_then(|()| {
                self.expander.expand(rewriter, site, candidate.expr).map_err(|obstacle| match obstacle {
                    Obstacle::TooManyCarried => Reason::OverBudget,
                    Obstacle::CannotCarry => Reason::CannotCarry,
                    Obstacle::TooManyOps => Reason::NotProfitable,
                    Obstacle::MayBePoison => Reason::Other("its start or step may be poison"),
                    Obstacle::Unsupported => Reason::Other("its dialect has no ops for its start or step"),
                })
            });
            match outcome {
                Ok(replacement) => {
                    rewriter.replace_uses(value, replacement);
                    replaced.push(candidate.op);
                    self.count(is_pointer, 1);
                }
                Err(reason) => {
                    self.tally(is_pointer).candidates += 1;
                    let (body, scev) = rewriter.state();
                    self.survey.keep(body, scev.exprs(), (candidate.op, reason), &mut pending, self.remarks);
                }
            }
        }
        self.expander.avoid([]);
        // Only now: an op that is unused for the moment may hold an unknown of a later candidate.
        for &op in replaced.iter().rev() {
            rewriter.erase_if_dead(op);
        }
        replaced.len() + self.count(false, shifts)
    }
}
