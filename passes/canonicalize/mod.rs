//! Canonicalization: folding, and the patterns that bring ops to their simplest form.
//!
//! A round erases dead code, then visits each op once in program order, the ops within it first. A change queues the
//! ops that it affects, so that chains settle within the round. Rounds repeat until one changes nothing.

mod blocks;
mod conditionals;
mod constants;
mod evaluate;
mod integer;
mod loops;
mod worklist;

use oxlir_ir::pass::{OptionField, Options, Pass, PassContext};
use oxlir_ir::rewrite::{Canonicalize, Fold, Folded, Outcome, Rewriter, Stop};
use oxlir_ir::{Body, Diagnostic, Op, Region, Result, Traits};

use self::constants::{Constants, is_constant_like, materialize};
pub use self::loops::drop_dead_and_duplicate_carried;
use self::worklist::Worklist;
use crate::dce::eliminate_dead_code;

/// The pass `canonicalize`. Its statistics are `rewrites` and `dead`.
pub fn pass() -> Pass {
    Pass::function_with("canonicalize", Settings::default(), run)
        .with_title("Canonicalizer")
        .with_summary("Fold constants, simplify ops, loops and branches, and erase dead code")
}

#[derive(Clone)]
struct Settings {
    max_rounds: usize,
    must_converge: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self { max_rounds: 32, must_converge: false }
    }
}

impl Options for Settings {
    fn fields(&mut self) -> Vec<OptionField<'_>> {
        vec![
            OptionField::new("max-iterations", "The most rounds over a function", &mut self.max_rounds),
            OptionField::new("test-convergence", "Fail if a limit stops the pass", &mut self.must_converge),
        ]
    }
}

fn run(body: &mut Body, cx: &mut PassContext<'_>, settings: &Settings) -> Result<()> {
    let outcome = in_rounds(body, cx.regions(), settings.max_rounds);
    cx.count("rewrites", outcome.rewrites);
    cx.count("dead", outcome.erased);
    cx.set_changed(outcome.changed());
    if settings.must_converge && outcome.stop != Stop::Converged {
        let (message, owner) = ("did not reach a canonical form within the limits", cx.anchor().map(|op| body.at(op)));
        return Err(owner.or(cx.function(body)).map_or_else(|| Diagnostic::unlocated(message), |op| op.error(message)));
    }
    Ok(())
}

/// Brings the ops within `regions` to their canonical form, and erases dead code.
pub fn canonicalize(body: &mut Body, regions: &[Region]) -> Outcome {
    in_rounds(body, regions, Settings::default().max_rounds)
}

fn in_rounds(body: &mut Body, regions: &[Region], max_rounds: usize) -> Outcome {
    let mut outcome = Outcome { stop: Stop::SweepLimit, rewrites: 0, erased: 0 };
    let (mut worklist, mut constants) = (Worklist::new(body), Constants::default());
    // Patterns that undo each other would never end.
    let budget = 1000 + 100 * body.ops_created();
    for _ in 0..max_rounds {
        let removed = eliminate_dead_code(body, regions);
        outcome.erased += removed.ops + removed.values + removed.blocks;
        let shape = worklist.fill(body, regions);
        constants.reset(shape.only_home);
        let rewriter = Rewriter::new(body, &mut worklist);
        let mut round = Round { rewriter, regions, constants: &mut constants, budget: budget - outcome.rewrites };
        round.settle();
        for (owner, region) in shape.graphs {
            if owner.is_none_or(|op| round.rewriter.is_live(op)) {
                blocks::simplify(&mut round, region);
            }
        }
        let before = std::mem::replace(&mut outcome.rewrites, budget - round.budget);
        if outcome.rewrites == before || round.budget == 0 {
            outcome.stop = if round.budget == 0 { Stop::RewriteLimit } else { Stop::Converged };
            break;
        }
    }
    outcome
}

/// The rewriter of a round.
type Editor<'a> = Rewriter<'a, Worklist>;

struct Round<'a> {
    rewriter: Editor<'a>,
    regions: &'a [Region],
    constants: &'a mut Constants,
    /// How many more rewrites are allowed.
    budget: usize,
}

impl Round<'_> {
    fn count(&mut self, changed: bool) {
        self.budget = self.budget.saturating_sub(changed.into());
    }

    /// Empties the worklist.
    fn settle(&mut self) {
        while self.budget > 0 {
            let (body, worklist) = self.rewriter.state();
            let Some(op) = worklist.pop(body) else { return };
            let changed = self.visit(op);
            self.count(changed);
        }
    }

    /// Makes one change to `op`, if there is one to make.
    fn visit(&mut self, op: Op) -> bool {
        let rewriter = &mut self.rewriter;
        if is_constant_like(rewriter, op) {
            return self.constants.hoist(rewriter, self.regions, op);
        }
        let by_interfaces = if !rewriter.regions(op).is_empty() {
            loops::simplify(rewriter, op) || conditionals::simplify(rewriter, op)
        } else if rewriter.results(op).is_empty() {
            false
        } else if rewriter.is_trivially_dead(op) {
            rewriter.erase(op);
            true
        } else {
            evaluate::fold(rewriter, op) || put_constant_right(rewriter, op) || integer::simplify(rewriter, op)
        };
        by_interfaces || fold(rewriter, op) || apply_patterns(rewriter, op)
    }
}

fn put_constant_right(rewriter: &mut Editor<'_>, op: Op) -> bool {
    let &[lhs, rhs] = rewriter.operands(op) else { return false };
    let swaps = rewriter.has_trait(op, Traits::COMMUTATIVE)
        && rewriter.constant(lhs).is_some()
        && rewriter.constant(rhs).is_none();
    if swaps {
        rewriter.modify(op, |body| body.set_operands(op, &[rhs, lhs]));
    }
    swaps
}

fn fold(rewriter: &mut Editor<'_>, op: Op) -> bool {
    let model = (rewriter.results(op).len() == 1).then(|| rewriter.interface::<dyn Fold>(op)).flatten();
    model.and_then(|model| model.fold(rewriter, op)).is_some_and(|folded| replace(rewriter, op, folded))
}

/// Replaces an op that has one result, unless no op can give the constant.
fn replace(rewriter: &mut Editor<'_>, op: Op, folded: Folded) -> bool {
    let value = match folded {
        Folded::Value(value) => Some(value),
        Folded::Constant(constant) => materialize(rewriter, op, constant, rewriter.ty(rewriter.result(op))),
    };
    value.map(|value| rewriter.replace_op(op, &[value])).is_some()
}

fn apply_patterns(rewriter: &mut Editor<'_>, op: Op) -> bool {
    rewriter.interface::<dyn Canonicalize>(op).is_some_and(|model| rewriter.try_pattern(op, |m| model.canonicalize(m)))
}
