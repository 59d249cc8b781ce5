//! The point from which a set of expressions is defined.

use indexmap::IndexSet;
use oxlir_ir::{Block, Body, Op, ValueOwner};
use rustc_hash::FxBuildHasher;

use super::{Expr, ExprKind, ScalarEvolution};

/// How many expressions [`ScalarEvolution::defining_scope_bound`] looks at, repeats included.
pub const MAX_SCOPE_SEARCH: usize = 64;

/// A point in a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Point {
    /// Before anything else: constants are defined here.
    Entry,
    /// The start of a block: its arguments are defined here, and the recurrences of the loop that repeats it.
    Start(Block),
    /// Just after an op.
    After(Op),
}

/// The answer of [`ScalarEvolution::defining_scope_bound`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ScopeBound {
    /// The latest definition that was found. The expressions are not all defined before it.
    pub point: Point,
    /// Whether the search was complete, so that they are all defined from there on.
    pub is_precise: bool,
}

impl ScalarEvolution {
    /// The latest of the points at which the unknowns and recurrences of `roots` are defined. Some one place must have
    /// them all in scope. The search gives up after [`MAX_SCOPE_SEARCH`] expressions, however many there are.
    pub fn defining_scope_bound(&mut self, body: &Body, roots: impl IntoIterator<Item = Expr>) -> ScopeBound {
        let (mut seen, mut budget) = (IndexSet::<Expr, FxBuildHasher>::default(), MAX_SCOPE_SEARCH);
        let mut admit = |seen: &mut IndexSet<_, _>, expr| {
            let is_affordable = budget > 0;
            if is_affordable {
                budget -= 1;
                seen.insert(expr);
            }
            is_affordable
        };
        let is_precise = roots.into_iter().all(|root| admit(&mut seen, root));
        let (mut bound, mut next) = (ScopeBound { point: Point::Entry, is_precise }, 0);
        while let Some(&expr) = seen.get_index(next) {
            next += 1;
            let point = match self.exprs.kind(expr) {
                // A recurrence's operands are defined before its loop.
                ExprKind::Recurrence(id) => {
                    body.entry(body.regions(self.loop_op(id))[0]).map_or(Point::Entry, Point::Start)
                }
                ExprKind::Unknown(value) => match body.owner(value) {
                    ValueOwner::Result(op, _) => Point::After(op),
                    ValueOwner::Argument(block, _) => Point::Start(block),
                },
                _ => {
                    bound.is_precise &= self.exprs.unique_operands(expr).into_iter().all(|part| admit(&mut seen, part));
                    continue;
                }
            };
            if self.precedes(body, bound.point, point) {
                bound.point = point;
            }
        }
        bound
    }

    /// Whether `a` comes before `b`, given that both dominate some one place.
    fn precedes(&mut self, body: &Body, a: Point, b: Point) -> bool {
        let locate = |point| {
            let (block, op) = match point {
                Point::Entry => return None,
                Point::Start(block) => (block, None),
                Point::After(op) => (body.parent_block(op)?, Some(op)),
            };
            Some((body.block_region(block)?, block, op))
        };
        let (Some((outer, first, a)), Some((inner, second, b))) = (locate(a), locate(b)) else {
            return a == Point::Entry;
        };
        if outer != inner {
            return body.depth(outer) <= body.depth(inner);
        }
        if first != second {
            return self.scopes.block_dominates(body, outer, first, second);
        }
        a.is_none_or(|a| b.is_some_and(|b| body.is_before(a, b)))
    }
}
