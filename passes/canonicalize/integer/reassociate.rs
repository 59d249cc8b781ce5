//! Merging the constants of two ops in a row.
//!
//! If neither op wraps, and the merged constant is exact, the new op has the same true result, so it does not wrap.

use oxlir_ir::IntegerFunction::*;
use oxlir_ir::interpret::IntType;
use oxlir_ir::{IntegerOp, NoWrap, Value};

use super::{Algebra, Simpler, Term};

/// `value + offset` or `offset - value`. The offset is exact, with constants read as signed and as unsigned.
struct Shifted {
    value: Value,
    is_negated: bool,
    offset: [i128; 2],
}

fn readings(ty: IntType, bits: u128) -> [i128; 2] {
    [ty.signed(bits), bits as i128]
}

/// The promises of both ops that still hold with a constant whose exact readings are `exact`.
fn kept(ty: IntType, [outer, inner]: [&IntegerOp; 2], exact: [Option<i128>; 2]) -> NoWrap {
    let unsigned = exact[1].and_then(|number| ty.fit_unsigned(number.try_into().ok()?));
    NoWrap {
        signed: outer.no_wrap.signed
            && inner.no_wrap.signed
            && exact[0].and_then(|number| ty.fit_signed(number)).is_some(),
        unsigned: outer.no_wrap.unsigned && inner.no_wrap.unsigned && unsigned.is_some(),
    }
}

impl Algebra<'_> {
    /// `op`, whose operands are `lhs` and the constant `second`, merged with the op that defines `lhs`.
    pub(super) fn reassociate(self, op: &IntegerOp, ty: IntType, lhs: Value, second: u128) -> Option<Simpler> {
        if matches!(op.function, Add | Sub) {
            return self.reassociate_sum(op, ty);
        }
        let inner = self.source(lhs).filter(|_| ty.width() <= 64)?;
        if let (Xor, Compare(comparison), 1) = (op.function, inner.function, second) {
            return Some(Simpler::of_values(Compare(comparison.negated()), &inner.operands));
        }
        let first = self.number(*inner.operands.get(1).filter(|_| inner.function == op.function)?)?;
        let by_rank = |signed| move |bits: &u128| ty.rank(*bits, signed);
        let (width, mut exact) = (u128::from(ty.width()), [None; 2]);
        let merged = match op.function {
            Mul => {
                exact = [0, 1].map(|reading| readings(ty, first)[reading].checked_mul(readings(ty, second)[reading]));
                first * second
            }
            ShiftLeft | ShiftRightSigned | ShiftRightUnsigned => {
                exact = [Some(0); 2];
                Some(first + second).filter(|&amount| amount < width)?
            }
            And => first & second,
            Or => first | second,
            Xor => first ^ second,
            MinSigned | MinUnsigned => std::cmp::min_by_key(first, second, by_rank(op.function == MinSigned)),
            MaxSigned | MaxUnsigned => std::cmp::max_by_key(first, second, by_rank(op.function == MaxSigned)),
            _ => return None,
        };
        let (value, number) = (Term::Value(inner.operands[0]), Term::Number(ty.wrap(merged)));
        Some(Simpler::of_terms(op.function, value, number, kept(ty, [op, &inner], exact)))
    }

    pub(super) fn reassociate_sum(self, op: &IntegerOp, ty: IntType) -> Option<Simpler> {
        let outer = self.shifted(op, ty).filter(|_| ty.width() <= 64)?;
        let source = self.source(outer.value)?;
        let inner = self.shifted(&source, ty)?;
        let sign = if outer.is_negated { -1 } else { 1 };
        let offset = [0, 1].map(|reading| outer.offset[reading] + sign * inner.offset[reading]);
        let (value, number) = (Term::Value(inner.value), Term::Number(ty.wrap(offset[0] as u128)));
        let no_wrap = kept(ty, [op, &source], offset.map(Some));
        Some(match outer.is_negated == inner.is_negated {
            true => Simpler::of_terms(Add, value, number, no_wrap),
            false => Simpler::of_terms(Sub, number, value, no_wrap),
        })
    }

    fn shifted(self, op: &IntegerOp, ty: IntType) -> Option<Shifted> {
        let (Add | Sub, &[lhs, rhs]) = (op.function, &op.operands[..]) else { return None };
        let (value, number, is_negated, sign) = match (self.number(lhs), self.number(rhs)) {
            (None, Some(number)) => (lhs, number, false, if op.function == Sub { -1 } else { 1 }),
            (Some(number), None) => (rhs, number, op.function == Sub, 1),
            _ => return None,
        };
        Some(Shifted { value, is_negated, offset: readings(ty, number).map(|reading| reading.wrapping_mul(sign)) })
    }
}
