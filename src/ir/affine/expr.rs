//! Affine expressions, their operators and their values.

use std::fmt;
use std::hash::{BuildHasher, Hash, Hasher};
use std::ops::{Add, Mul, Neg, Rem, Sub};
use std::sync::Arc;

use rustc_hash::FxBuildHasher;

use crate::with_stack;

/// An integer expression over dimensions and symbols. Clones share their structure.
///
/// The operators simplify as MLIR's do, so equal text gives equal expressions.
///
/// ```
/// use oxlir_ir::AffineExpr::Dim;
///
/// assert_eq!((Dim(0) * 8 + 4).floor_div(4), Dim(0) * 2 + 1);
/// assert_eq!((Dim(0) % 3).evaluate(&[-1], &[]), Some(2));
/// ```
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub enum AffineExpr {
    /// `42`
    Constant(i64),
    /// `d0`
    Dim(u32),
    /// `s0`
    Symbol(u32),
    /// An operation on two expressions. Subtraction is the addition of a multiple of -1.
    Binary(Arc<AffineBinary>),
}

/// The operator of an [`AffineBinary`].
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum AffineOp {
    /// `+`
    Add,
    /// `*`
    Mul,
    /// `mod`: never negative, and defined for a positive divisor.
    Mod,
    /// `floordiv`
    FloorDiv,
    /// `ceildiv`
    CeilDiv,
}

impl AffineOp {
    /// The result on two numbers, or `None` if it overflows or is undefined.
    pub fn evaluate(self, lhs: i64, rhs: i64) -> Option<i64> {
        let same_sign = (lhs < 0) == (rhs < 0);
        match self {
            Self::Add => lhs.checked_add(rhs),
            Self::Mul => lhs.checked_mul(rhs),
            Self::Mod => (rhs > 0).then(|| lhs.rem_euclid(rhs)),
            Self::FloorDiv => Some(lhs.checked_div(rhs)? - i64::from(lhs % rhs != 0 && !same_sign)),
            Self::CeilDiv => Some(lhs.checked_div(rhs)? + i64::from(lhs % rhs != 0 && same_sign)),
        }
    }
}

/// An operation on two affine expressions.
pub struct AffineBinary {
    /// The operator.
    pub op: AffineOp,
    /// The left operand.
    pub lhs: AffineExpr,
    /// The right operand.
    pub rhs: AffineExpr,
    is_symbolic: bool,
    depth: usize,
    size: usize,
    known_divisor: u64,
    hash: u64,
}

// Derived versions of these would overflow the stack on a deep expression.

impl PartialEq for AffineBinary {
    fn eq(&self, other: &Self) -> bool {
        (self.hash, self.op) == (other.hash, other.op) && with_stack(|| self.lhs == other.lhs && self.rhs == other.rhs)
    }
}

impl Eq for AffineBinary {}

impl Hash for AffineBinary {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.hash);
    }
}

impl fmt::Debug for AffineBinary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        with_stack(|| write!(f, "{:?}({:?}, {:?})", self.op, self.lhs, self.rhs))
    }
}

impl Drop for AffineBinary {
    fn drop(&mut self) {
        const SHALLOW: usize = 16;
        if self.depth > SHALLOW {
            with_stack(|| (self.lhs, self.rhs) = (0.into(), 0.into()));
        }
    }
}

impl AffineExpr {
    /// The operation as it stands, with no simplification.
    pub(super) fn node(op: AffineOp, lhs: Self, rhs: Self) -> Self {
        let (left, right) = (lhs.known_divisor(), rhs.known_divisor());
        let known_divisor = match op {
            AffineOp::Add | AffineOp::Mod => gcd(left, right),
            AffineOp::Mul => left.checked_mul(right).unwrap_or(1),
            _ if rhs.as_constant().is_some() && right != 0 && left.is_multiple_of(right) => left / right,
            _ => 1,
        };
        let is_symbolic = lhs.is_symbolic() && rhs.is_symbolic();
        let depth = 1 + lhs.depth().max(rhs.depth());
        let size = lhs.size().saturating_add(rhs.size()).saturating_add(1);
        let hash = FxBuildHasher.hash_one((op, &lhs, &rhs));
        Self::Binary(Arc::new(AffineBinary { op, lhs, rhs, is_symbolic, depth, size, known_divisor, hash }))
    }

    /// `self floordiv divisor`
    #[must_use]
    pub fn floor_div(self, divisor: impl Into<Self>) -> Self {
        Self::binary(AffineOp::FloorDiv, self, divisor.into())
    }

    /// `self ceildiv divisor`
    #[must_use]
    pub fn ceil_div(self, divisor: impl Into<Self>) -> Self {
        Self::binary(AffineOp::CeilDiv, self, divisor.into())
    }

    /// The value of a constant.
    pub fn as_constant(&self) -> Option<i64> {
        if let Self::Constant(value) = self { Some(*value) } else { None }
    }

    /// The operator and the operands of an operation.
    pub fn as_binary(&self) -> Option<(AffineOp, &Self, &Self)> {
        if let Self::Binary(binary) = self { Some((binary.op, &binary.lhs, &binary.rhs)) } else { None }
    }

    /// The operands, if this is an operation with `op`.
    pub fn operands_of(&self, op: AffineOp) -> Option<(&Self, &Self)> {
        self.as_binary().filter(|binary| binary.0 == op).map(|(_, lhs, rhs)| (lhs, rhs))
    }

    /// The operands, if this is an operation with `op` whose right operand is a constant.
    pub fn with_constant(&self, op: AffineOp) -> Option<(&Self, i64)> {
        self.operands_of(op).and_then(|(lhs, rhs)| Some((lhs, rhs.as_constant()?)))
    }

    /// Whether this uses no dimension.
    pub fn is_symbolic(&self) -> bool {
        match self {
            Self::Constant(_) | Self::Symbol(_) => true,
            Self::Dim(_) => false,
            Self::Binary(binary) => binary.is_symbolic,
        }
    }

    /// A number that divides every value of this expression. It is zero for the constant zero.
    pub fn known_divisor(&self) -> u64 {
        match self {
            Self::Constant(value) => value.unsigned_abs(),
            Self::Dim(_) | Self::Symbol(_) => 1,
            Self::Binary(binary) => binary.known_divisor,
        }
    }

    pub(crate) fn depth(&self) -> usize {
        if let Self::Binary(binary) = self { binary.depth } else { 0 }
    }

    /// The number of operators and leaves.
    pub fn size(&self) -> usize {
        if let Self::Binary(binary) = self { binary.size } else { 1 }
    }

    /// The value at a point, or `None` if an input is missing, or an operation overflows or is undefined.
    pub fn evaluate(&self, dims: &[i64], symbols: &[i64]) -> Option<i64> {
        match self {
            Self::Constant(value) => Some(*value),
            Self::Dim(index) => dims.get(*index as usize).copied(),
            Self::Symbol(index) => symbols.get(*index as usize).copied(),
            Self::Binary(binary) => with_stack(|| {
                binary.op.evaluate(binary.lhs.evaluate(dims, symbols)?, binary.rhs.evaluate(dims, symbols)?)
            }),
        }
    }

    /// Replaces each dimension and symbol by `input(index, is_symbol)`, and simplifies.
    #[must_use]
    pub fn substitute(&self, input: &mut dyn FnMut(u32, bool) -> Self) -> Self {
        match self {
            Self::Constant(_) => self.clone(),
            Self::Dim(index) => input(*index, false),
            Self::Symbol(index) => input(*index, true),
            Self::Binary(binary) => {
                with_stack(|| Self::binary(binary.op, binary.lhs.substitute(input), binary.rhs.substitute(input)))
            }
        }
    }
}

fn gcd(mut a: u64, mut b: u64) -> u64 {
    while b != 0 {
        (a, b) = (b, a % b);
    }
    a
}

impl From<i64> for AffineExpr {
    fn from(value: i64) -> Self {
        Self::Constant(value)
    }
}

impl<T: Into<AffineExpr>> Add<T> for AffineExpr {
    type Output = Self;

    fn add(self, rhs: T) -> Self {
        Self::binary(AffineOp::Add, self, rhs.into())
    }
}

impl<T: Into<AffineExpr>> Sub<T> for AffineExpr {
    type Output = Self;

    fn sub(self, rhs: T) -> Self {
        Self::binary(AffineOp::Add, self, rhs.into().neg())
    }
}

impl<T: Into<AffineExpr>> Mul<T> for AffineExpr {
    type Output = Self;

    fn mul(self, rhs: T) -> Self {
        Self::binary(AffineOp::Mul, self, rhs.into())
    }
}

impl<T: Into<AffineExpr>> Rem<T> for AffineExpr {
    type Output = Self;

    fn rem(self, rhs: T) -> Self {
        Self::binary(AffineOp::Mod, self, rhs.into())
    }
}

impl Neg for AffineExpr {
    type Output = Self;

    fn neg(self) -> Self {
        self * -1
    }
}
