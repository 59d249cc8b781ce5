//! Scalar evolution: integer values as closed forms in the trip numbers of the loops around them.
//!
//! [`ScalarEvolution::of`] gives a value's [`Expr`], [`Expressions`] computes with them, and an [`Expander`] turns one
//! back into ops. Ops are known only through [`IntegerArithmetic`](oxlir_ir::IntegerArithmetic) and
//! [`LoopLike`](oxlir_ir::LoopLike).
//!
//! Invariants:
//! - A value that is not poison equals its expression. Overflow flags are ignored: all arithmetic wraps.
//! - The loops of a value's expression lie around the value, and its unknowns are in scope there. So all of them are
//!   on one path through the regions, and a depth is enough to tell what a loop changes.
//! - Every expression is within the limits below, so recursion over one is bounded.

mod algebra;
mod cache;
mod derive;
mod display;
mod expand;
mod expr;
mod loops;
mod polynomial;
mod scopes;

use oxlir_ir::rewrite::Listener;
use oxlir_ir::{Body, Op, Traits, Value, WalkOrder};

use self::cache::Cache;
pub use self::expand::Expander;
pub use self::expr::{Expr, ExprKind, Expressions, LoopId, width_of};
use self::loops::Loops;
use self::scopes::Scopes;
pub use self::scopes::is_transparent;

/// The most terms that an expression has when multiplied out. A value that needs more is unknown.
pub const MAX_TERMS: usize = 32;
/// The most factors in one term, counting each loop's trip number as often as its degree.
pub const MAX_DEGREE: usize = 8;
/// The greatest [size](Expressions::size) of an expression.
pub const MAX_SIZE: usize = 160;
/// The most ops within a loop that may take part in computing the next value of a recurrence.
pub const MAX_UPDATE_OPS: usize = 32;
/// How many values a loop may carry before no more expressions are expanded into it.
pub const MAX_CARRIED: usize = 64;

/// The analysis of one [`Body`]. It computes only what is asked for, and remembers it. To keep it right while the IR
/// changes, make it the state of the [`Rewriter`](oxlir_ir::rewrite::Rewriter).
pub struct ScalarEvolution {
    exprs: Expressions,
    cache: Cache,
    loops: Loops,
    scopes: Scopes,
}

impl ScalarEvolution {
    /// An analysis that knows nothing yet.
    pub fn new(body: &Body) -> Self {
        let exprs = Expressions::new(body.cx());
        Self { exprs, cache: Cache::new(body), loops: Loops::default(), scopes: Scopes::default() }
    }

    /// The expression of `value`, or `None` if its type has no [width](width_of).
    pub fn of(&mut self, body: &Body, value: Value) -> Option<Expr> {
        width_of(body.cx(), body.ty(value)).map(|_| self.facts(body, value).expr)
    }

    /// The expressions, for reading.
    pub fn exprs(&self) -> &Expressions {
        &self.exprs
    }

    /// The expressions, for making more.
    pub fn exprs_mut(&mut self) -> &mut Expressions {
        &mut self.exprs
    }

    /// The id of `op`, if it is a [transparent](is_transparent) loop whose trips come one after another.
    pub fn loop_id(&mut self, body: &Body, op: Op) -> Option<LoopId> {
        self.loops.id(body, op)
    }

    /// The op of a loop.
    pub fn loop_op(&self, id: LoopId) -> Op {
        self.loops.header(id).op
    }

    /// Catches up with the changes to loops.
    fn refresh(&mut self, body: &Body) {
        self.loops.refresh(body).into_iter().for_each(|value| self.cache.forget(value));
    }

    /// Forgets the results of `op`, and what a terminator hands to the next trip.
    fn forget_results(&mut self, body: &Body, op: Op) {
        body.results(op).iter().for_each(|&result| self.cache.forget(result));
        if body.has_trait(op, Traits::TERMINATOR) {
            body.parent_op(op).into_iter().for_each(|parent| self.loops.touch(parent));
        }
    }
}

impl Listener for ScalarEvolution {
    fn inserted(&mut self, body: &Body, op: Op) {
        self.forget_results(body, op);
    }

    fn moved(&mut self, body: &Body, op: Op) {
        if !body.regions(op).is_empty() {
            self.scopes = Scopes::default();
        }
        // Expressions record depths, so what has moved is as good as new.
        body.walk(op, WalkOrder::Pre).for_each(|op| self.erased(body, op));
    }

    fn modified(&mut self, body: &Body, op: Op) {
        // The results of an op with regions are unknowns, whatever its operands are.
        if body.regions(op).is_empty() {
            self.forget_results(body, op);
        }
        self.loops.touch(op);
    }

    fn erased(&mut self, body: &Body, op: Op) {
        self.forget_results(body, op);
        for &block in body.regions(op).iter().flat_map(|&region| body.blocks(region)) {
            body.arguments(block).iter().for_each(|&argument| self.cache.forget(argument));
        }
        self.loops.remove(op);
    }
}

#[cfg(test)]
mod tests;
