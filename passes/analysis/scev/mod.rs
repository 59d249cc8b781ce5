//! Scalar evolution: integers and addresses as closed forms in the trip numbers of the loops around them.
//!
//! [`ScalarEvolution::of`] gives a value's [`Expr`], [`Expressions`] computes with them, and an [`Expander`] turns one
//! back into ops. The analysis also gives [ranges](ScalarEvolution::range), [trip counts](ScalarEvolution::trip_count)
//! and [known comparisons](ScalarEvolution::is_known). Ops are known only through their interfaces.
//!
//! Invariants:
//! - A value that is not poison equals its expression, in which all arithmetic wraps.
//! - The loops of a value's expression lie around the value, and its unknowns are in scope there.
//! - Every expression is within the limits below, so recursion over one is bounded.

mod algebra;
mod cache;
mod carried;
mod derive;
mod display;
mod exits;
mod expand;
mod expr;
mod functions;
mod iteration;
mod known;
mod loops;
mod number;
mod polynomial;
mod print;
mod range;
mod scope_bound;
mod scopes;
mod solve;
mod trips;
mod users;

use oxlir_dialects::llvm::KnownLayouts;
use oxlir_ir::rewrite::Listener;
use oxlir_ir::{Body, Op, OpRef, Traits, Type, Value, WalkOrder};

use self::cache::{Cache, Key};
pub use self::expand::{Budget, Expander, Obstacle, Plan, Site};
pub use self::expr::{Expr, ExprKind, Expressions, LoopId, width_of};
use self::loops::Loops;
pub use self::number::{Number, Range};
pub use self::print::{pass, report};
pub use self::scope_bound::{MAX_SCOPE_SEARCH, Point, ScopeBound};
use self::scopes::Scopes;
pub use self::trips::TripCount;
pub use super::regions::is_transparent;

/// The widest integer type that has expressions.
pub const MAX_WIDTH: u32 = 4096;
/// The most terms that an expression has when multiplied out. A value that needs more is unknown.
pub const MAX_TERMS: usize = 64;
/// The most factors in one term, counting each loop's trip number as often as its degree.
pub const MAX_DEGREE: usize = 16;
/// The greatest [size](Expressions::size) of an expression.
pub const MAX_SIZE: usize = 256;
/// The greatest height of an expression, as a tree.
pub const MAX_HEIGHT: u32 = 32;

/// The analysis of one [`Body`]. It computes only what is asked for, and remembers it. To keep it right while the IR
/// changes, make it the state of the [`Rewriter`](oxlir_ir::rewrite::Rewriter).
pub struct ScalarEvolution {
    exprs: Expressions,
    cache: Cache,
    loops: Loops,
    scopes: Scopes,
    layouts: KnownLayouts,
}

impl ScalarEvolution {
    /// An analysis that knows nothing yet. It takes addresses to be laid out as on x86-64.
    pub fn new(body: &Body) -> Self {
        Self::with_layouts(body, KnownLayouts::All)
    }

    /// Like [`ScalarEvolution::new`], but it heeds the data layout that the modules around `function` state.
    pub fn within(body: &Body, function: Option<OpRef<'_>>) -> Self {
        Self::with_layouts(body, KnownLayouts::around(function))
    }

    /// Forgets all that it has found out about `body`.
    pub fn reset(&mut self, body: &Body) {
        *self = Self::with_layouts(body, self.layouts);
    }

    fn with_layouts(body: &Body, layouts: KnownLayouts) -> Self {
        let exprs = Expressions::new(body.cx());
        Self { exprs, cache: Cache::new(body), loops: Loops::default(), scopes: Scopes::default(), layouts }
    }

    /// The expression of `value`, or `None` if its type has no [width](width_of) and cannot be a pointer. A loop's
    /// result has its [closed form](ScalarEvolution::after_loop), if that is known.
    pub fn of(&mut self, body: &Body, value: Value) -> Option<Expr> {
        expr::is_tracked(body.cx(), body.ty(value)).then(|| self.query(body, value))
    }

    /// The expression that a cast of the integer `value` to `ty` would have. Unlike [`ScalarEvolution::cast`], it draws
    /// on the flags of the ops that compute `value`, so it holds only where that is not poison.
    pub fn of_cast(&mut self, body: &Body, value: Value, ty: Type, signed: bool) -> Option<Expr> {
        self.refresh(body);
        width_of(body.cx(), body.ty(value)).and(width_of(body.cx(), ty))?;
        self.read_as(body, value, ty, signed, 0)
    }

    /// The closed form of a loop's `result`, if it is known. It can take the result's place.
    pub fn exit_value(&mut self, body: &Body, result: Value) -> Option<Expr> {
        self.of(body, result).filter(|&expr| self.exprs.kind(expr) != ExprKind::Unknown(result))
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
        self.loops.id(body, op, &mut self.exprs)
    }

    /// The op of a loop.
    pub fn loop_op(&self, id: LoopId) -> Op {
        self.loops.header(id).op
    }

    /// The expressions that have `expr` as an operand, oldest first.
    pub fn users(&mut self, expr: Expr) -> &[Expr] {
        self.cache.users.of(&self.exprs, expr)
    }

    /// Checks, for tests, that the map of [users](ScalarEvolution::users) is exact, and that nothing that is remembered
    /// about the values of `body` refers to a value or a loop that has gone or moved.
    pub fn check_integrity(&mut self, body: &Body) -> Result<(), String> {
        self.refresh(body);
        self.cache.users.check(&self.exprs)?;
        let mut values = rustc_hash::FxHashSet::default();
        let mut regions = body.roots().to_vec();
        for op in body.walk_regions(body.roots(), WalkOrder::Pre) {
            values.extend(body.results(op).iter().copied());
            regions.extend(body.regions(op));
        }
        values.extend(regions.iter().flat_map(|&region| body.blocks(region)).flat_map(|&block| body.arguments(block)));
        let mut is_current = |part| match self.exprs.kind(part) {
            ExprKind::Unknown(value) => values.contains(&value) && self.exprs.depth(part) == depth_of(body, value),
            ExprKind::Recurrence(id) => self.loops.is_current(id),
            _ => true,
        };
        let remembered = values.iter().filter_map(|&value| Some((value, self.cache.get(value, None)?)));
        let stale = remembered.filter(|&(_, expr)| !self.exprs.all(expr, &mut is_current));
        let first = stale.map(|(value, _)| body.index(value)).min();
        first.map_or(Ok(()), |index| Err(format!("the expression of value {index} is out of date")))
    }

    /// Catches up with the changes to loops. Each query starts with this.
    fn refresh(&mut self, body: &Body) {
        self.cache.start_query();
        self.loops.refresh(body).into_iter().for_each(|key| self.cache.forget(&self.exprs, key));
    }

    fn forget(&mut self, values: &[Value]) {
        values.iter().for_each(|&value| self.cache.forget(&self.exprs, Key::Value(value, None)));
    }

    /// Forgets the results of `op`, and what a terminator hands on.
    fn forget_results(&mut self, body: &Body, op: Op) {
        self.forget(body.results(op));
        if body.has_trait(op, Traits::TERMINATOR) {
            body.parent_op(op).into_iter().for_each(|parent| _ = self.loops.touch(parent));
        }
    }
}

fn depth_of(body: &Body, value: Value) -> usize {
    body.value_region(value).map_or(0, |region| body.depth(region))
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
        if body.regions(op).is_empty() {
            self.forget_results(body, op);
        } else if !self.loops.touch(op) {
            self.cache.forget(&self.exprs, Key::Control(op));
        }
    }

    fn erased(&mut self, body: &Body, op: Op) {
        self.forget_results(body, op);
        if !body.regions(op).is_empty() {
            for &block in body.regions(op).iter().flat_map(|&region| body.blocks(region)) {
                self.forget(body.arguments(block));
            }
            self.cache.forget(&self.exprs, Key::Control(op));
            // Those that it has dropped since the last query are in no block any more.
            self.loops.remove(op).for_each(|value| self.cache.forget(&self.exprs, Key::Value(value, None)));
        }
    }
}

#[cfg(test)]
mod tests;
