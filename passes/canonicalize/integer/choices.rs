//! Casts, comparisons and selections.

use oxlir_ir::Comparison::{self, *};
use oxlir_ir::IntegerFunction::{Compare, Select, SignedCast, UnsignedCast, Xor};
use oxlir_ir::{IntegerOp, NoWrap, Type, Value};

use super::{Algebra, Simpler, Term};
use crate::canonicalize::constants::is_poison;

impl Algebra<'_> {
    fn cast_source(self, value: Value) -> Option<IntegerOp> {
        self.source(value).filter(|source| matches!(source.function, SignedCast | UnsignedCast))
    }

    /// Two casts in a row are one, unless the first drops bits that the second would have kept.
    pub(super) fn cast(self, op: &IntegerOp, result: Value) -> Option<Simpler> {
        let inner = self.cast_source(op.operands[0])?;
        let source = inner.operands[0];
        let [from, between, to] =
            [source, op.operands[0], result].map(|value| self.int_type(value).map(|ty| ty.width()));
        let (from, between, to) = (from?, between?, to?);
        let loses_nothing = if op.function == SignedCast { inner.no_wrap.signed } else { inner.no_wrap.unsigned };
        let function = if to <= between {
            inner.function
        } else if from == between || from > between && loses_nothing {
            op.function
        } else if from < between && (inner.function == op.function || inner.function == UnsignedCast) {
            inner.function
        } else {
            return None;
        };
        Some(if self.0.ty(source) == self.0.ty(result) {
            Simpler::Same(source)
        } else {
            Simpler::of_values(function, &[source])
        })
    }

    pub(super) fn compare(self, comparison: Comparison, op: &IntegerOp) -> Option<Simpler> {
        let (lhs, rhs) = (op.operands[0], op.operands[1]);
        if lhs == rhs {
            return Some(Simpler::Number(matches!(comparison, Eq | Sle | Sge | Ule | Uge).into()));
        }
        match (self.number(lhs), self.number(rhs)) {
            (_, Some(number)) => self.compare_with_constant(comparison, lhs, number),
            (Some(number), None) => self
                .compare_with_constant(comparison.swapped(), rhs, number)
                .or_else(|| Some(Simpler::of_values(Compare(comparison.swapped()), &[rhs, lhs]))),
            (None, None) => {
                let ((a, signed), (b, other_signed)) = (self.extension(lhs)?, self.extension(rhs)?);
                let keeps_order = signed == other_signed && (signed || !comparison.is_signed());
                let is_narrow = self.0.ty(a) == self.0.ty(b) && self.0.ty(a) != Type::INDEX;
                (keeps_order && is_narrow).then(|| Simpler::of_values(Compare(comparison), &[a, b]))
            }
        }
    }

    /// The narrower integer that `value` extends, and whether by its sign.
    fn extension(self, value: Value) -> Option<(Value, bool)> {
        let cast = self.cast_source(value)?;
        let widens = self.int_type(cast.operands[0])?.width() < self.int_type(value)?.width();
        widens.then(|| (cast.operands[0], cast.function == SignedCast))
    }

    fn compare_with_constant(self, comparison: Comparison, value: Value, number: u128) -> Option<Simpler> {
        let ty = self.int_type(value)?;
        let rank = ty.rank(number, comparison.is_signed());
        match comparison {
            Slt | Ult | Sge | Uge if rank == 0 => Some(Simpler::Number(matches!(comparison, Sge | Uge).into())),
            Sgt | Ugt | Sle | Ule if rank == ty.wrap(u128::MAX) => {
                Some(Simpler::Number(matches!(comparison, Sle | Ule).into()))
            }
            Eq | Ne if ty.width() == 1 => ((comparison == Eq) == (number == 1)).then_some(Simpler::Same(value)),
            Eq | Ne if number == 0 => {
                let (narrow, _) = self.extension(value)?;
                Some(Simpler::of_terms(Compare(comparison), Term::Value(narrow), Term::Number(0), NoWrap::default()))
            }
            _ => None,
        }
    }

    /// A selection hides poison in the value that it does not choose, so it never becomes an `and` or an `or`.
    pub(super) fn select(self, op: &IntegerOp, result: Value) -> Option<Simpler> {
        let (condition, if_true, if_false) = (op.operands[0], op.operands[1], op.operands[2]);
        match self.number(condition) {
            Some(bit) => return Some(Simpler::Same(if bit == 1 { if_true } else { if_false })),
            None if if_true == if_false || is_poison(self.0, if_false) => return Some(Simpler::Same(if_true)),
            None if is_poison(self.0, if_true) => return Some(Simpler::Same(if_false)),
            None => {}
        }
        let is_truth = self.0.ty(result) == self.0.ty(condition);
        match (self.number(if_true), self.number(if_false)) {
            (Some(1), Some(0)) if is_truth => return Some(Simpler::Same(condition)),
            (Some(0), Some(1)) if is_truth => {
                return Some(Simpler::of_terms(Xor, Term::Value(condition), Term::Number(1), NoWrap::default()));
            }
            (Some(1), Some(0)) => return Some(Simpler::of_values(UnsignedCast, &[condition])),
            _ => {}
        }
        let chosen = |value, branch: usize| {
            self.source(value)
                .filter(|inner| inner.function == Select && inner.operands[0] == condition)
                .map(|inner| inner.operands[branch])
        };
        if let inner @ ((Some(_), _) | (_, Some(_))) = (chosen(if_true, 1), chosen(if_false, 2)) {
            return Some(Simpler::of_values(
                Select,
                &[condition, inner.0.unwrap_or(if_true), inner.1.unwrap_or(if_false)],
            ));
        }
        let test = self.source(condition)?;
        let compares_them = test.operands[..] == [if_true, if_false] || test.operands[..] == [if_false, if_true];
        match test.function {
            Compare(Eq) if compares_them => Some(Simpler::Same(if_false)),
            Compare(Ne) if compares_them => Some(Simpler::Same(if_true)),
            Xor if self.number(test.operands[1]) == Some(1) => {
                Some(Simpler::of_values(Select, &[test.operands[0], if_false, if_true]))
            }
            _ => None,
        }
    }
}
