//! How an op takes part in canonicalization. An op with a model of [`Evaluate`](crate::interpret::Evaluate) is folded on
//! constants without any of these.

use super::{Match, Rewritten, Root};
use crate::{Attribute, Body, Builder, Op, Type, Value};

/// What an op's only result equals.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Folded {
    /// A value of the same type that is in scope at the op.
    Value(Value),
    /// A constant.
    Constant(Attribute),
}

impl From<Value> for Folded {
    fn from(value: Value) -> Self {
        Self::Value(value)
    }
}

impl From<Attribute> for Folded {
    fn from(constant: Attribute) -> Self {
        Self::Constant(constant)
    }
}

/// An op with one result that can sometimes be replaced without building anything but a constant.
///
/// Any function with the signature of [`Fold::fold`] is a model.
pub trait Fold: Sync {
    /// What can take the place of this instance.
    fn fold(&self, body: &Body, op: Op) -> Option<Folded>;
}

impl<F: Fn(&Body, Op) -> Option<Folded> + Sync> Fold for F {
    fn fold(&self, body: &Body, op: Op) -> Option<Folded> {
        self(body, op)
    }
}

/// An op that folds to constants of its own dialect.
///
/// Any function with the signature of [`Materialize::constant`] is a model.
pub trait Materialize: Sync {
    /// Builds a constant op that gives `value` as a `ty`, or builds nothing and returns `None`.
    fn constant(&self, b: &Builder<'_>, value: Attribute, ty: Type) -> Option<Value>;
}

impl<F: Fn(&Builder<'_>, Attribute, Type) -> Option<Value> + Sync> Materialize for F {
    fn constant(&self, b: &Builder<'_>, value: Attribute, ty: Type) -> Option<Value> {
        self(b, value, ty)
    }
}

/// An op with patterns that bring it to a simpler form. No pattern may undo another.
pub trait Canonicalize: Sync {
    /// Applies one of them to the root of `m`.
    fn canonicalize(&self, m: Match<'_>) -> Option<Rewritten>;
}

/// A pattern for [`Canonical`].
pub type CanonicalPattern<R> = fn(R, Match<'_>) -> Option<Rewritten>;

/// The model of [`Canonicalize`] that tries some patterns in order: `Canonical(&[double_negation, mul_to_shift])`.
pub struct Canonical<R: 'static>(pub &'static [CanonicalPattern<R>]);

impl<R: Root> Canonicalize for Canonical<R> {
    fn canonicalize(&self, mut m: Match<'_>) -> Option<Rewritten> {
        self.0.iter().find_map(|pattern| pattern(R::select(&m, m.root())?, m.reborrow()))
    }
}
