//! Ops that take new types in place.

use crate::{Body, Op, OpDef, TypedOp};

/// Describes an op that hands values of any type on, as functions, calls, returns, branches and loops do.
///
/// A conversion gives new types to its operands, its results, the arguments of its entry blocks and successors, and its
/// properties that are function types. `oxlir::dialects::signatures` describes the ops of our dialects.
#[derive(Clone, Copy)]
pub struct Signature {
    pub(super) def: &'static OpDef,
    kept_fields: usize,
    pub(super) kept_arguments: usize,
}

impl Signature {
    /// The signature of a `T` that hands on all its values.
    pub const fn of<T: TypedOp>() -> Self {
        Self { def: T::DEF, kept_fields: 0, kept_arguments: 0 }
    }

    /// The first `count` operand fields keep their types, as a condition or the bounds of a loop must.
    #[must_use]
    pub const fn keeping_operand_fields(self, count: usize) -> Self {
        Self { kept_fields: count, ..self }
    }

    /// Up to `count` first arguments of each entry block keep their types, as the counter of a loop must.
    #[must_use]
    pub const fn keeping_arguments(self, count: usize) -> Self {
        Self { kept_arguments: count, ..self }
    }

    /// How many of the op's first operands keep their types.
    pub(super) fn kept_operands(self, body: &Body, op: Op) -> usize {
        self.kept_fields.checked_sub(1).map_or(0, |last| body.operand_range(op, last).end)
    }
}
