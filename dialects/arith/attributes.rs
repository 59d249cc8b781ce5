//! Flags and enumerations.

use oxlir_ir::{flag_set, keywords};

/// Promises that an integer op does not wrap. A broken promise gives poison.
#[flag_set(attr = "arith.overflow", separator = ", ")]
pub enum Overflow {
    /// No promise.
    None = 0,
    /// No signed wrap.
    Nsw = 1,
    /// No unsigned wrap.
    Nuw = 2,
}

/// Liberties that a floating-point op may take.
#[flag_set(attr = "arith.fastmath", separator = ",")]
pub enum FastMath {
    /// Exact IEEE 754 behaviour.
    None = 0,
    /// May be reassociated.
    Reassoc = 1,
    /// A NaN operand or result gives poison.
    Nnan = 2,
    /// An infinite operand or result gives poison.
    Ninf = 4,
    /// The sign of a zero does not matter.
    Nsz = 8,
    /// May multiply by a reciprocal instead of dividing.
    Arcp = 16,
    /// May be fused with a neighbour.
    Contract = 32,
    /// May be approximated.
    Afn = 64,
    /// All of the above.
    Fast = 127,
}

/// How two integers are compared.
#[keywords(i64)]
pub enum IntPredicate {
    /// Equal.
    Eq = 0,
    /// Not equal.
    Ne = 1,
    /// Less, signed.
    Slt = 2,
    /// Less or equal, signed.
    Sle = 3,
    /// Greater, signed.
    Sgt = 4,
    /// Greater or equal, signed.
    Sge = 5,
    /// Less, unsigned.
    Ult = 6,
    /// Less or equal, unsigned.
    Ule = 7,
    /// Greater, unsigned.
    Ugt = 8,
    /// Greater or equal, unsigned.
    Uge = 9,
}

/// How two floats are compared. With a NaN, an ordered comparison is false and an unordered one true.
#[keywords(i64)]
pub enum FloatPredicate {
    /// Always false.
    False = 0,
    /// Ordered and equal.
    Oeq = 1,
    /// Ordered and greater.
    Ogt = 2,
    /// Ordered, and greater or equal.
    Oge = 3,
    /// Ordered and less.
    Olt = 4,
    /// Ordered, and less or equal.
    Ole = 5,
    /// Ordered and not equal.
    One = 6,
    /// Neither is a NaN.
    Ord = 7,
    /// Unordered or equal.
    Ueq = 8,
    /// Unordered or greater.
    Ugt = 9,
    /// Unordered, greater or equal.
    Uge = 10,
    /// Unordered or less.
    Ult = 11,
    /// Unordered, less or equal.
    Ule = 12,
    /// Unordered or not equal.
    Une = 13,
    /// Either is a NaN.
    Uno = 14,
    /// Always true.
    True = 15,
}

/// Which way an inexact result goes.
#[keywords(i32)]
pub enum RoundingMode {
    /// To the nearest value; ties to the even one.
    ToNearestEven = 0,
    /// Towards negative infinity.
    Downward = 1,
    /// Towards positive infinity.
    Upward = 2,
    /// Towards zero.
    TowardZero = 3,
    /// To the nearest value; ties away from zero.
    ToNearestAway = 4,
}

/// How an atomic update or a reduction combines the old value with the new one.
#[keywords(i64)]
pub enum AtomicKind {
    /// [`addf`](super::addf).
    Addf = 0,
    /// [`addi`](super::addi).
    Addi = 1,
    /// [`andi`](super::andi).
    Andi = 2,
    /// Takes the new value.
    Assign = 3,
    /// [`maximumf`](super::maximumf).
    Maximumf = 4,
    /// [`maxnumf`](super::maxnumf).
    Maxnumf = 5,
    /// [`maxsi`](super::maxsi).
    Maxs = 6,
    /// [`maxui`](super::maxui).
    Maxu = 7,
    /// [`minimumf`](super::minimumf).
    Minimumf = 8,
    /// [`minnumf`](super::minnumf).
    Minnumf = 9,
    /// [`minsi`](super::minsi).
    Mins = 10,
    /// [`minui`](super::minui).
    Minu = 11,
    /// [`mulf`](super::mulf).
    Mulf = 12,
    /// [`muli`](super::muli).
    Muli = 13,
    /// [`ori`](super::ori).
    Ori = 14,
    /// [`xori`](super::xori).
    Xori = 15,
}

/// What a reduction by an [`AtomicKind`] gives after no trips, at any width.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum EmptyResult {
    /// This integer, sign-extended.
    Int(i64),
    /// The least signed integer.
    Least,
    /// The greatest signed integer.
    Greatest,
    /// This float.
    Float(f64),
    /// Poison.
    Poison,
}

impl AtomicKind {
    /// What a reduction starts from. A float sum starts from 0.0, as in MLIR, although that turns -0.0 into 0.0.
    pub fn empty_result(self) -> EmptyResult {
        match self {
            Self::Assign => EmptyResult::Poison,
            Self::Addi | Self::Ori | Self::Xori | Self::Maxu => EmptyResult::Int(0),
            Self::Muli => EmptyResult::Int(1),
            Self::Andi | Self::Minu => EmptyResult::Int(-1),
            Self::Maxs => EmptyResult::Least,
            Self::Mins => EmptyResult::Greatest,
            Self::Addf => EmptyResult::Float(0.0),
            Self::Mulf => EmptyResult::Float(1.0),
            Self::Maximumf => EmptyResult::Float(f64::NEG_INFINITY),
            Self::Minimumf => EmptyResult::Float(f64::INFINITY),
            Self::Maxnumf | Self::Minnumf => EmptyResult::Float(f64::NAN),
        }
    }
}
