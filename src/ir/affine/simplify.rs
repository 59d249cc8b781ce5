//! The identities that are applied whenever an affine expression is built.
//!
//! Which of them apply, and in what order, shows in printed text, so it is the same as in MLIR 22.
//! An identity whose constants would overflow is not applied.

use super::AffineExpr::{self, Constant, Dim, Symbol};
use super::AffineOp::{self, Add, CeilDiv, FloorDiv, Mod, Mul};
use crate::with_stack;

impl AffineExpr {
    /// `lhs op rhs`, simplified.
    pub fn binary(op: AffineOp, lhs: Self, rhs: Self) -> Self {
        with_stack(|| simplified(op, &lhs, &rhs)).unwrap_or_else(|| match (op, &lhs, &rhs) {
            (Add | Mul, Dim(left), Dim(right)) | (Add | Mul, Symbol(left), Symbol(right)) if left > right => {
                Self::node(op, rhs, lhs)
            }
            _ => Self::node(op, lhs, rhs),
        })
    }

    fn is_multiple_of(&self, divisor: i64) -> bool {
        self.known_divisor().is_multiple_of(divisor.unsigned_abs())
    }

    /// This as an expression times a constant.
    fn as_multiple(&self) -> (&Self, i64) {
        self.with_constant(Mul).unwrap_or((self, 1))
    }
}

fn simplified(op: AffineOp, lhs: &AffineExpr, rhs: &AffineExpr) -> Option<AffineExpr> {
    match (op, lhs, rhs) {
        (_, Constant(lhs), Constant(rhs)) => op.evaluate(*lhs, *rhs).map(Constant),
        // Constants go last, and symbols after dimensions.
        (Add | Mul, ..) if lhs.as_constant().is_some() || lhs.is_symbolic() && !rhs.is_symbolic() => {
            Some(AffineExpr::binary(op, rhs.clone(), lhs.clone()))
        }
        (Add, _, Constant(0)) | (Mul | FloorDiv | CeilDiv, _, Constant(1)) => Some(lhs.clone()),
        (Add, ..) => sum(lhs, rhs),
        (Mul, _, Constant(0)) => Some(Constant(0)),
        (Mul, ..) if rhs.is_symbolic() => constant_last(Mul, lhs, rhs),
        (FloorDiv | CeilDiv, _, Constant(divisor)) if *divisor != 0 => quotient(op, lhs, *divisor),
        (Mod, _, Constant(divisor @ 1..)) => remainder(lhs, *divisor),
        _ => None,
    }
}

/// `(x op c) op y` is `(x op y) op c`, and two constants merge.
fn constant_last(op: AffineOp, lhs: &AffineExpr, rhs: &AffineExpr) -> Option<AffineExpr> {
    let (inner, constant) = lhs.with_constant(op)?;
    // A constant pair is only left standing when it overflows.
    if inner.as_constant().is_some() {
        return None;
    }
    Some(match rhs {
        Constant(other) => AffineExpr::binary(op, inner.clone(), Constant(op.evaluate(constant, *other)?)),
        _ => AffineExpr::binary(op, AffineExpr::binary(op, inner.clone(), rhs.clone()), Constant(constant)),
    })
}

fn sum(lhs: &AffineExpr, rhs: &AffineExpr) -> Option<AffineExpr> {
    let ((left, left_factor), (right, right_factor)) = (lhs.as_multiple(), rhs.as_multiple());
    if left == right {
        return Some(left.clone() * left_factor.checked_add(right_factor)?);
    }
    constant_last(Add, lhs, rhs).or_else(|| difference_as_remainder(lhs, rhs))
}

/// `x - (x floordiv q) * q` is `x mod q`.
fn difference_as_remainder(lhs: &AffineExpr, rhs: &AffineExpr) -> Option<AffineExpr> {
    let (term, factor) = rhs.operands_of(Mul)?;
    if let (Some((quotient, multiplier)), Constant(-1)) = (term.operands_of(Mul), factor) {
        let (dividend, divisor) = quotient.operands_of(FloorDiv)?;
        return (dividend == lhs && divisor == multiplier).then(|| lhs.clone() % divisor.clone());
    }
    let (dividend, divisor) = term.operands_of(FloorDiv)?;
    if matches!(divisor, Constant(divisor @ 1..) if *factor == Constant(-divisor)) && dividend == lhs {
        return Some(lhs.clone() % divisor.clone());
    }
    // The quotient may combine with the last term of a longer sum.
    let (rest, last) = lhs.operands_of(Add)?;
    Some(rest.clone() + with_stack(|| simplified(Add, last, rhs))?)
}

fn quotient(op: AffineOp, dividend: &AffineExpr, divisor: i64) -> Option<AffineExpr> {
    if let Some((inner, factor)) = dividend.with_constant(Mul) {
        return (factor.checked_rem(divisor)? == 0).then(|| inner.clone() * (factor / divisor));
    }
    let (left, right) = dividend.operands_of(Add).filter(|_| op == FloorDiv)?;
    (left.is_multiple_of(divisor) || right.is_multiple_of(divisor))
        .then(|| left.clone().floor_div(divisor) + right.clone().floor_div(divisor))
}

fn remainder(dividend: &AffineExpr, divisor: i64) -> Option<AffineExpr> {
    if dividend.is_multiple_of(divisor) {
        return Some(Constant(0));
    }
    let kept = match dividend.as_binary()? {
        (Add, left, right) if left.is_multiple_of(divisor) => right,
        (Add, left, right) if right.is_multiple_of(divisor) => left,
        (Mod, inner, Constant(modulus @ 1..)) if modulus % divisor == 0 => inner,
        _ => return None,
    };
    Some(kept.clone() % divisor)
}
