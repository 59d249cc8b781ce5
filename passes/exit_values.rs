//! Loop results in closed form, and the deletion of loops that this leaves without a purpose.

use oxlir_dialects::arith;
use oxlir_ir::pass::{Pass, PassContext};
use oxlir_ir::rewrite::Rewriter;
use oxlir_ir::{Body, Carried, EffectKind, LoopLike, Op, Region, Result, Traits, Value, Values, WalkOrder, with_stack};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::analysis::scev::{Budget, Expander, Expr, ScalarEvolution, Site, width_of};
use crate::analysis::trips::{before_test, last_value, update_ops};
use crate::dce::{drop_dead_carried, eliminate_dead_code};

/// The most ops that a closed form may take.
const MAX_OPS: usize = 48;
/// Back ends seldom have wider arithmetic than this, which a binomial coefficient may ask for.
const MAX_WIDTH: u32 = 128;

/// The pass `loop-exit-values`. Its statistics are the fields of [`Rewritten`].
pub fn pass() -> Pass {
    Pass::function("loop-exit-values", run)
        .with_title("LoopExitValues")
        .with_summary("Compute the results of loops in closed form, and delete finite loops that nothing needs")
}

fn run(body: &mut Body, cx: &mut PassContext<'_>) -> Result<()> {
    let rewritten = rewrite_exit_values(body, cx.regions(), &mut ScalarEvolution::within(body, cx.function(body)));
    cx.count("closed", rewritten.closed);
    cx.count("deleted", rewritten.deleted);
    cx.set_changed(rewritten.changed());
    Ok(())
}

/// What [`rewrite_exit_values`] did.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Rewritten {
    /// Results that were replaced with their closed forms.
    pub closed: usize,
    /// Loops that were deleted, not counting those within them.
    pub deleted: usize,
}

impl Rewritten {
    /// Whether the IR changed.
    pub fn changed(self) -> bool {
        self != Self::default()
    }
}

/// Replaces the results of the loops within `regions` with closed forms, where those are free or let the loop or a
/// carried value go. Deletes each loop that is known to end, at most reads memory, and has no used result.
/// If that changes anything, dead code goes too. `scev` must be current, and stays so.
pub fn rewrite_exit_values(body: &mut Body, regions: &[Region], scev: &mut ScalarEvolution) -> Rewritten {
    let is_loop = |&op: &Op| body.is_loop(op);
    let loops: Vec<Op> = body.walk_regions(regions, WalkOrder::Pre).filter(is_loop).collect();
    if loops.is_empty() {
        return Rewritten::default();
    }
    let inside_out: Vec<Op> = body.walk_regions(regions, WalkOrder::Post).filter(is_loop).collect();

    let mut closer = Closer {
        rewriter: Rewriter::new(body, scev),
        expander: Expander::new(Budget { ops: MAX_OPS, ..Budget::default() }),
        is_harmless: FxHashMap::default(),
        done: Rewritten::default(),
    };
    // A whole nest is best closed at once, and single values from the inside out.
    loops.iter().for_each(|&op| closer.close_loop(op));
    for op in inside_out {
        while closer.rewriter.is_live(op) && closer.close_values(op) {}
        closer.close_loop(op);
    }
    let done = closer.done;
    if done.changed() {
        eliminate_dead_code(body, regions);
        scev.reset(body);
    }
    done
}

struct Closer<'a> {
    rewriter: Rewriter<'a, ScalarEvolution>,
    expander: Expander,
    /// Whether an op with regions ends and at most reads memory.
    is_harmless: FxHashMap<Op, bool>,
    done: Rewritten,
}

impl Closer<'_> {
    fn used_results(&self, op: Op) -> Values {
        self.rewriter.results(op).iter().copied().filter(|&result| self.rewriter.is_used(result)).collect()
    }

    fn closed_form(&mut self, result: Value) -> Option<Expr> {
        let (body, scev) = self.rewriter.state();
        let expr = scev.exit_value(body, result)?;
        let (exprs, width) = (scev.exprs(), |ty| width_of(body.cx(), ty).unwrap_or(0));
        exprs.all(expr, &mut |part| width(exprs.ty(part)) <= MAX_WIDTH.max(width(body.ty(result)))).then_some(expr)
    }

    /// Deletes the loop if all its results can be had without it.
    fn close_loop(&mut self, op: Op) {
        if !self.rewriter.is_live(op) || !self.harmless(op) {
            return;
        }
        let results = self.used_results(op);
        // Each may be poison on its own, so each has its own plan; the first ones help the later.
        if results.iter().all(|&result| self.replace(op, result, false).is_some())
            && results.iter().all(|&result| self.replace(op, result, true).is_some())
        {
            self.rewriter.erase(op);
            self.done.deleted += 1;
        }
    }

    /// Replaces the results that cost nothing, or whose carried values do nothing else. Returns whether there were any.
    fn close_values(&mut self, op: Op) -> bool {
        let before = self.done.closed;
        let model = self.rewriter.interface::<dyn LoopLike>(op).expect("it is a loop");
        let results = self.used_results(op);
        if results.is_empty() {
            return false;
        }
        let carried = model.carried(&self.rewriter, op);
        let idle: FxHashSet<Value> =
            carried.into_iter().filter_map(|carried| idle_chain(&self.rewriter, op, carried)).flatten().collect();
        for result in results {
            let goes = !idle.is_empty()
                && model.can_remove_carried(&self.rewriter, op)
                && last_value(&self.rewriter, result).is_some_and(|(_, inner)| idle.contains(&inner));
            if goes || self.closed_form(result).is_some_and(|expr| self.rewriter.state().1.exprs().size(expr) == 1) {
                self.replace(op, result, true);
            }
        }
        self.done.closed > before && drop_dead_carried(&mut self.rewriter, op) > 0
    }

    /// Plans the closed form of `result`, and puts it in its place if `commits`.
    fn replace(&mut self, op: Op, result: Value, commits: bool) -> Option<()> {
        let expr = self.closed_form(result)?;
        let (body, scev) = self.rewriter.state();
        let model = body.interface::<dyn LoopLike>(op)?;
        let updates = || model.carried(body, op).into_iter().flat_map(|carried| update_ops(body, carried));
        let pointers =
            scev.exprs().is_pointer(expr).then(|| updates().find_map(|update| body.interface(update))).flatten();
        let site =
            Site::before(op, model.builder().unwrap_or(&arith::Integers)).with_pointers(pointers).given(&[result]);
        let plan = self.expander.plan(body, scev, site, &[expr]).ok()?;
        if commits {
            let value = self.expander.emit(&mut self.rewriter, plan)[0];
            self.rewriter.replace_uses(result, value);
            self.done.closed += 1;
        }
        Some(())
    }

    fn harmless(&mut self, op: Op) -> bool {
        let body = &*self.rewriter;
        if body.regions(op).is_empty() {
            let mut only_reads = true;
            return body.effects(op, &mut |effect| only_reads &= effect.kind == EffectKind::Read) && only_reads;
        }
        if let Some(&known) = self.is_harmless.get(&op) {
            return known;
        }
        let mut harmless = body.has_trait(op, Traits::RECURSIVE_MEMORY_EFFECTS)
            && !body.own_effects(op, &mut |_| {})
            && body.regions(op).iter().all(|&region| body.blocks(region).len() <= 1);
        let mut next: SmallVec<[Op; 2]> =
            body.regions(op).iter().filter_map(|&region| body.first_op(body.entry(region)?)).collect();

        while let Some(inner) = next.pop().filter(|_| harmless) {
            next.extend(self.rewriter.next_op(inner));
            harmless = with_stack(|| self.harmless(inner));
        }
        harmless = harmless && self.ends(op);
        self.is_harmless.insert(op, harmless);
        harmless
    }

    fn ends(&mut self, op: Op) -> bool {
        let (body, scev) = self.rewriter.state();
        !body.may_not_end(op) || scev.loop_id(body, op).is_some_and(|id| scev.trip_count(body, id).ends())
    }
}

/// The values that `carried` passes through in a trip of the loop `op`, if they serve nothing but its update.
fn idle_chain(body: &Body, op: Op, carried: Carried) -> Option<Values> {
    let updates = update_ops(body, carried);
    let mut chain: Values = updates.iter().map(|&update| body.result(update)).chain([carried.argument]).collect();
    let seen_later = updates.iter().flat_map(|&update| body.operands(update)).chain([&carried.next]);
    let seen_later: Values = seen_later.copied().filter(|&value| chain.contains(&before_test(body, value))).collect();
    chain.extend(seen_later);
    let only_updates =
        |user: Op| updates.contains(&user) || body.acts_as_terminator(user) && body.parent_op(user) == Some(op);
    chain.iter().all(|&value| body.users(value).all(only_updates)).then_some(chain)
}
