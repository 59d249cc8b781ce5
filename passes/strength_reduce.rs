//! Strength reduction: products that grow by the same amount on each trip become carried values and additions.
//!
//! Only values that change from trip to trip are replaced. An op's result of that kind is never a valid dimension or
//! symbol of an affine map, unless an affine scope lies between it and the loop, and that is not entered.

mod unused;

use std::collections::BTreeSet;

use oxlir_ir::pass::{Pass, PassContext};
use oxlir_ir::rewrite::{Implementor, Match, Patterns, Rewriter, Rewritten};
use oxlir_ir::{
    Body, IntegerArithmetic, IntegerBuilder, IntegerFunction, LoopLike, Op, Region, Result, WalkOrder, with_stack,
};
use rustc_hash::FxHashSet;

use crate::analysis::scev::{Expander, Expr, ExprKind, ScalarEvolution, is_transparent};

/// The greatest [size](crate::analysis::scev::Expressions::size) of a recurrence that is worth setting up.
pub const MAX_SETUP_SIZE: usize = 64;

/// The pass `strength-reduce`. Its statistics are the fields of [`Statistics`].
pub fn pass() -> Pass {
    Pass::function("strength-reduce", run)
        .with_title("StrengthReduce")
        .with_summary("Turn multiplications by a loop's counter into carried values and additions")
}

fn run(body: &mut Body, cx: &mut PassContext<'_>) -> Result<()> {
    let Statistics { loops, multiplies, carried, dropped } = reduce_strength(body, cx.regions());
    cx.count("loops", loops);
    cx.count("multiplies", multiplies);
    cx.count("carried", carried);
    cx.count("dropped", dropped);
    cx.set_changed(loops > 0);
    Ok(())
}

/// What strength reduction did.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Statistics {
    /// Loops in which it reduced something.
    pub loops: usize,
    /// Multiplications and shifts that it removed from those loops.
    pub multiplies: usize,
    /// Carried values that it added.
    pub carried: usize,
    /// Carried values that it dropped, because only their own increments still used them.
    pub dropped: usize,
}

/// Applies [`reduce_loop`] to each loop within `regions`.
pub fn reduce_strength(body: &mut Body, regions: &[Region]) -> Statistics {
    let (mut scev, mut statistics) = (ScalarEvolution::new(body), Statistics::default());
    // Inner loops go first: a product that only their recurrences use then needs no variable of its own.
    Patterns::new().with_stateful(|root, m| reduce_loop(root, m, &mut statistics)).apply_once(
        body,
        regions,
        &mut scev,
        WalkOrder::Post,
    );
    statistics
}

/// The pattern. It removes the multiplications of the loop, outside the loops within it, that are affine recurrences
/// of it or of a loop around it, together with the additions that build on them.
pub fn reduce_loop(
    root: Implementor<dyn LoopLike>,
    mut m: Match<'_, ScalarEvolution>,
    statistics: &mut Statistics,
) -> Option<Rewritten> {
    let (body, scev) = m.state();
    if !root.model.is_sequential() || !is_transparent(body, root.op) {
        return None;
    }
    let mut plan = Plan::default();
    plan.collect(body, scev, root.model.regions(body, root.op));
    if plan.candidates.is_empty() {
        return None;
    }
    plan.find_leftovers(body);
    Some(m.rewrite(|rewriter| plan.apply(rewriter, statistics)))
}

/// An op that a recurrence can replace.
struct Candidate {
    op: Op,
    expr: Expr,
    builder: &'static dyn IntegerBuilder,
}

#[derive(Default)]
struct Plan {
    /// The loop's integer arithmetic, in order.
    arithmetic: Vec<Op>,
    multiplies: Vec<Op>,
    /// In order.
    candidates: Vec<Candidate>,
    /// The candidates, and the ops that only they need.
    doomed: FxHashSet<Op>,
}

impl Plan {
    fn collect(&mut self, body: &Body, scev: &mut ScalarEvolution, regions: &[Region]) {
        for op in regions.iter().flat_map(|&region| body.region_ops(region)) {
            if body.regions(op).is_empty() {
                self.consider(body, scev, op);
            } else if is_transparent(body, op) && body.interface::<dyn LoopLike>(op).is_none() {
                with_stack(|| self.collect(body, scev, body.regions(op)));
            }
        }
    }

    fn consider(&mut self, body: &Body, scev: &mut ScalarEvolution, op: Op) -> Option<()> {
        let model = body.interface::<dyn IntegerArithmetic>(op)?;
        let computed = model.describe(body, op).filter(|_| body.has_no_effects(op))?;
        self.arithmetic.push(op);
        let is_candidate = |&value| body.defining_op(value).is_some_and(|source| self.doomed.contains(&source));
        match computed.function {
            IntegerFunction::Mul | IntegerFunction::ShiftLeft => self.multiplies.push(op),
            IntegerFunction::Add | IntegerFunction::Sub if computed.operands.iter().any(is_candidate) => {}
            _ => return None,
        }
        let (expr, builder) = (scev.of(body, body.result(op))?, model.builder());
        scev.exprs().as_affine(expr)?;
        if scev.exprs().size(expr) <= MAX_SETUP_SIZE && scev.can_expand(body, expr, builder) {
            self.candidates.push(Candidate { op, expr, builder });
            self.doomed.insert(op);
        }
        Some(())
    }

    /// Dooms the ops between candidates, such as casts, so that what they use needs no replacement for their sake.
    fn find_leftovers(&mut self, body: &Body) {
        for &op in self.arithmetic.iter().rev() {
            if body.is_used(body.result(op)) && !self.is_needed(body, op) {
                self.doomed.insert(op);
            }
        }
    }

    fn is_needed(&self, body: &Body, op: Op) -> bool {
        body.users(body.result(op)).any(|user| !self.doomed.contains(&user))
    }

    fn apply(self, rewriter: &mut Rewriter<'_, ScalarEvolution>, statistics: &mut Statistics) {
        for &Candidate { op, expr, builder } in &self.candidates {
            if !self.is_needed(rewriter, op) {
                continue;
            }
            let mut expander = Expander::new(rewriter, builder, op).avoiding(&self.doomed);
            let replacement = expander.expand(expr);
            statistics.carried += expander.carried();
            if let Some(replacement) = replacement {
                rewriter.replace_uses(rewriter.result(op), replacement);
            }
        }
        // Only now: an op that is unused for the moment may hold an unknown of a later candidate.
        for candidate in self.candidates.iter().rev() {
            rewriter.erase_if_dead(candidate.op);
        }
        // The variables that the products were made from may have no other use. An inner one can keep an outer alive.
        let (exprs, mut loops) = (rewriter.state().1.exprs(), BTreeSet::new());
        for candidate in &self.candidates {
            exprs.for_each(candidate.expr, |part| {
                if let ExprKind::Recurrence(id) = exprs.kind(part) {
                    loops.insert(id);
                }
            });
        }
        for id in loops.into_iter().rev() {
            statistics.dropped += unused::drop_unused_recurrences(rewriter, id);
        }
        statistics.loops += 1;
        statistics.multiplies += self.multiplies.iter().filter(|&&op| !rewriter.is_live(op)).count();
    }
}
