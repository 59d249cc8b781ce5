//! Address arithmetic.

use smallvec::SmallVec;

use crate::{Body, Builder, Op, Type, Value};

/// A pointer as a distance in bytes from another, computed in 64 bits.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PointerOffset {
    /// The pointer that it starts from.
    pub base: Value,
    /// The bytes that are always added.
    pub constant: i64,
    /// Integers, each sign-extended or truncated to 64 bits, and the bytes that one unit of each adds.
    pub strides: SmallVec<[(Value, i64); 2]>,
    /// Whether the result is poison unless it lies in the object of `base`, or just past its end.
    pub in_bounds: bool,
}

/// An op without effects whose only result is a pointer at a distance from another.
pub trait PointerArithmetic: Sync {
    /// What this instance computes, if it can be said.
    fn describe(&self, body: &Body, op: Op) -> Option<PointerOffset>;

    /// The type of the things that this instance counts in, if it names one.
    fn element_type(&self, _body: &Body, _op: Op) -> Option<Type> {
        None
    }

    /// Creates an op that adds `bytes`, an `i64`, to `base`. It must wrap, promise nothing, and be safe to run anywhere.
    fn advance(&self, b: &Builder<'_>, base: Value, bytes: Value) -> Value;
}

impl Body {
    /// What `op` computes, if it has a model of [`PointerArithmetic`] that says.
    #[inline]
    pub fn pointer_offset(&self, op: Op) -> Option<PointerOffset> {
        self.interface::<dyn PointerArithmetic>(op)?.describe(self, op)
    }
}
