//! Floating-point arithmetic: what an op computes, which liberties it allows, and how to compute more in its dialect.

use std::fmt;

use smallvec::SmallVec;

use crate::{Body, Builder, Context, Op, Type, Value};

/// A function of IEEE 754 numbers, rounded to the nearest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FloatFunction {
    /// The sum of two operands.
    Add,
    /// The first operand less the second.
    Sub,
    /// The product of two operands.
    Mul,
    /// The first operand divided by the second.
    Div,
    /// The product of the first two operands, plus the third.
    MulAdd,
    /// The lesser of two operands, or NaN if either is.
    Minimum,
    /// The greater of two operands, or NaN if either is.
    Maximum,
    /// The lesser of two operands; if one is NaN, the other. Of two zeros it may be either.
    MinNumber,
    /// The greater of two operands; if one is NaN, the other. Of two zeros it may be either.
    MaxNumber,
    /// Whether the first operand compares so with the second, as an `i1`.
    Compare(FloatComparison),
}

/// A comparison, by its answer in each of the four relations that two floats can be in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FloatComparison {
    /// When the first is less than the second.
    pub less: bool,
    /// When they are equal.
    pub equal: bool,
    /// When the first is greater than the second.
    pub greater: bool,
    /// When either is NaN.
    pub unordered: bool,
}

/// A set of fast-math flags, whichever way a dialect spells them. It displays as `reassoc,nsz`, `fast` or `none`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FloatFlags(u8);

impl FloatFlags {
    /// Exact IEEE 754 behaviour.
    pub const NONE: Self = Self(0);
    /// May be reassociated.
    pub const REASSOC: Self = Self(1);
    /// A NaN operand or result gives poison.
    pub const NNAN: Self = Self(1 << 1);
    /// An infinite operand or result gives poison.
    pub const NINF: Self = Self(1 << 2);
    /// The sign of a zero does not matter.
    pub const NSZ: Self = Self(1 << 3);
    /// May multiply by a reciprocal instead of dividing.
    pub const ARCP: Self = Self(1 << 4);
    /// May be fused with a neighbour.
    pub const CONTRACT: Self = Self(1 << 5);
    /// May be approximated.
    pub const AFN: Self = Self(1 << 6);
    /// All of them.
    pub const FAST: Self = Self((1 << 7) - 1);

    /// The flags that are in either set.
    pub const fn with(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    /// These flags but for those of `other`.
    pub const fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    /// The flags that are in both sets.
    pub const fn common(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }

    /// Whether all of `other` is in this set.
    pub const fn contains(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }
}

impl fmt::Display for FloatFlags {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const NAMES: [&str; 7] = ["reassoc", "nnan", "ninf", "nsz", "arcp", "contract", "afn"];
        let names = NAMES.into_iter().zip(0..).filter(|(_, bit)| self.0 >> bit & 1 != 0).map(|(name, _)| name);
        match *self {
            Self::NONE => f.write_str("none"),
            Self::FAST => f.write_str("fast"),
            _ => f.write_str(&names.collect::<Vec<_>>().join(",")),
        }
    }
}

/// What one op computes as its only result.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FloatOp {
    /// The function.
    pub function: FloatFunction,
    /// Its arguments, which have one type.
    pub operands: SmallVec<[Value; 3]>,
    /// What the op allows and promises.
    pub flags: FloatFlags,
}

/// An op without effects that computes a [`FloatFunction`], or poison. The op may work on vectors: check the type.
/// Selecting between floats is [`IntegerFunction::Select`](crate::IntegerFunction::Select).
pub trait FloatArithmetic: Sync {
    /// What this instance computes, if it can be said.
    fn describe(&self, body: &Body, op: Op) -> Option<FloatOp>;

    /// Creates the ops that a transform puts in this one's place.
    fn builder(&self) -> &'static dyn FloatBuilder;
}

/// Creates one dialect's scalar float ops. They must be safe to run anywhere.
pub trait FloatBuilder: Sync {
    /// Whether it can make constants of `ty`, and `function` of operands of that type.
    fn can_apply(&self, cx: &Context, function: FloatFunction, ty: Type) -> bool;

    /// The number of type `ty` that is nearest to `value`.
    fn constant(&self, b: &Builder<'_>, ty: Type, value: f64) -> Value;

    /// `function` of `operands`, with at most these `flags`.
    fn apply(&self, b: &Builder<'_>, function: FloatFunction, operands: &[Value], flags: FloatFlags) -> Value;
}

impl Body {
    /// What `op` computes, if it has a model of [`FloatArithmetic`] that says.
    #[inline]
    pub fn float_op(&self, op: Op) -> Option<FloatOp> {
        self.interface::<dyn FloatArithmetic>(op)?.describe(self, op)
    }
}
