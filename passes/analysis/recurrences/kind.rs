//! The kinds of reduction, with the function and the identity of each.

use std::fmt;

use num_bigint::BigInt;
use oxlir_ir::{FloatFunction, IntegerFunction, WideInt};

/// What a [`Reduction`](super::Reduction) computes. It displays as its name in reports, such as `smin`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ReductionKind {
    /// An integer sum. Terms may also be subtracted.
    Add,
    /// An integer product.
    Mul,
    /// The bits that any input has.
    Or,
    /// The bits that all inputs have.
    And,
    /// The bits that an odd number of inputs have.
    Xor,
    /// The least signed integer.
    SMin,
    /// The greatest signed integer.
    SMax,
    /// The least unsigned integer.
    UMin,
    /// The greatest unsigned integer.
    UMax,
    /// A float sum. Terms may also be subtracted.
    FAdd,
    /// A float product. It may also be divided.
    FMul,
    /// The least float.
    FMin,
    /// The greatest float.
    FMax,
    /// A float sum, of which some terms are products within the same op.
    FMulAdd,
    /// An invariant if a condition on integers ever holds, and otherwise the start.
    SelectICmp,
    /// An invariant if a comparison of floats ever holds, and otherwise the start.
    SelectFCmp,
}

impl ReductionKind {
    /// Whether combining a value with itself gives that value, so that the start may be counted many times.
    pub fn is_idempotent(self) -> bool {
        !matches!(self, Self::Add | Self::Mul | Self::Xor | Self::FAdd | Self::FMul | Self::FMulAdd)
    }

    /// Whether the low bits of the result depend only on the low bits of the inputs.
    pub(super) fn is_modular(self) -> bool {
        matches!(self, Self::Add | Self::Mul | Self::Or | Self::And | Self::Xor)
    }
}

impl fmt::Display for ReductionKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Add => "add",
            Self::Mul => "mul",
            Self::Or => "or",
            Self::And => "and",
            Self::Xor => "xor",
            Self::SMin => "smin",
            Self::SMax => "smax",
            Self::UMin => "umin",
            Self::UMax => "umax",
            Self::FAdd => "fadd",
            Self::FMul => "fmul",
            Self::FMin => "fmin",
            Self::FMax => "fmax",
            Self::FMulAdd => "fmuladd",
            Self::SelectICmp => "select-icmp",
            Self::SelectFCmp => "select-fcmp",
        })
    }
}

/// How two partial results of a reduction make one. It displays as the name of an `arith` op.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Combiner {
    /// By this function.
    Integer(IntegerFunction),
    /// By this function.
    Float(FloatFunction),
    /// By taking one that differs from the start, if there is one.
    Select,
}

impl Combiner {
    /// The kind and the name of a function that reduces.
    fn facts(self) -> Option<(ReductionKind, &'static str)> {
        use {FloatFunction as F, IntegerFunction as I, ReductionKind as K};
        Some(match self {
            Self::Integer(I::Add) => (K::Add, "addi"),
            Self::Integer(I::Mul) => (K::Mul, "muli"),
            Self::Integer(I::Or) => (K::Or, "ori"),
            Self::Integer(I::And) => (K::And, "andi"),
            Self::Integer(I::Xor) => (K::Xor, "xori"),
            Self::Integer(I::MinSigned) => (K::SMin, "minsi"),
            Self::Integer(I::MaxSigned) => (K::SMax, "maxsi"),
            Self::Integer(I::MinUnsigned) => (K::UMin, "minui"),
            Self::Integer(I::MaxUnsigned) => (K::UMax, "maxui"),
            Self::Float(F::Add) => (K::FAdd, "addf"),
            Self::Float(F::Mul) => (K::FMul, "mulf"),
            Self::Float(F::Minimum) => (K::FMin, "minimumf"),
            Self::Float(F::Maximum) => (K::FMax, "maximumf"),
            Self::Float(F::MinNumber) => (K::FMin, "minnumf"),
            Self::Float(F::MaxNumber) => (K::FMax, "maxnumf"),
            Self::Select => (K::SelectICmp, "select"),
            _ => return None,
        })
    }

    /// The plainest kind that combines so, if any does.
    pub(super) fn kind(self) -> Option<ReductionKind> {
        self.facts().map(|(kind, _)| kind)
    }

    /// `width` is that of an integer. `has_nans` says whether the ops may be given one.
    pub(super) fn identity(self, width: u32, has_nans: bool) -> Identity {
        use {FloatFunction as F, IntegerFunction as I};
        let half = || BigInt::from(1) << width.saturating_sub(1);
        let int = |number: BigInt| Identity::Integer(WideInt::from(number).wrapped(width, true));
        match self {
            Self::Integer(I::Mul) => int(1.into()),
            Self::Integer(I::And | I::MinUnsigned) => int((-1).into()),
            Self::Integer(I::MinSigned) => int(half() - 1),
            Self::Integer(I::MaxSigned) => int(-half()),
            Self::Integer(_) => int(0.into()),
            Self::Float(F::Mul) => Identity::Float(1.0),
            Self::Float(F::MinNumber | F::MaxNumber) if has_nans => Identity::Float(f64::NAN),
            Self::Float(F::Minimum | F::MinNumber) => Identity::Float(f64::INFINITY),
            Self::Float(F::Maximum | F::MaxNumber) => Identity::Float(f64::NEG_INFINITY),
            Self::Float(_) => Identity::Float(-0.0),
            Self::Select => Identity::Start,
        }
    }
}

impl fmt::Display for Combiner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.facts() {
            Some((_, name)) => f.write_str(name),
            None => write!(f, "{self:?}"),
        }
    }
}

/// The value that a [`Combiner`] leaves every other unchanged with. For a vector, that of each element.
#[derive(Clone, Debug, PartialEq)]
pub enum Identity {
    /// An integer, read as signed.
    Integer(WideInt),
    /// A float. That of a sum is -0.0, since adding 0.0 changes -0.0.
    Float(f64),
    /// The start of the reduction.
    Start,
}
