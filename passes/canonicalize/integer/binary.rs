//! The identities of functions of two integers.

use oxlir_ir::IntegerFunction::{self, *};
use oxlir_ir::interpret::IntType;
use oxlir_ir::{IntegerOp, NoWrap, Value};

use super::{Algebra, Simpler, Term};
use crate::canonicalize::constants::is_poison;

impl Algebra<'_> {
    pub(super) fn binary(self, op: &IntegerOp) -> Option<Simpler> {
        let &[lhs, rhs] = &op.operands[..] else { return None };
        let may_trap = matches!(op.function, DivSigned | DivUnsigned | RemSigned | RemUnsigned);
        if let Some(poison) = [lhs, rhs].into_iter().find(|&operand| !may_trap && is_poison(self.0, operand)) {
            return Some(Simpler::Same(poison));
        }
        let by_constant = match (self.number(lhs), self.number(rhs)) {
            // Evaluation has declined: the result is poison or undefined.
            (Some(_), Some(_)) if self.0.ty(lhs).shape(self.0.cx()).is_some() || may_trap => return None,
            (_, Some(number)) => {
                let ty = self.int_type(rhs)?;
                with_constant(op.function, ty, lhs, number).or_else(|| self.reassociate(op, ty, lhs, number))
            }
            (Some(0), _) if matches!(op.function, ShiftLeft | ShiftRightSigned | ShiftRightUnsigned) => {
                Some(Simpler::Number(0))
            }
            (Some(_), _) if op.function == Sub => self.reassociate_sum(op, self.int_type(lhs)?),
            _ => None,
        };
        by_constant
            .or_else(|| if lhs == rhs { with_itself(op.function, lhs) } else { self.cancel(op.function, lhs, rhs) })
    }

    /// Rules in which an operand comes back within the other.
    fn cancel(self, function: IntegerFunction, lhs: Value, rhs: Value) -> Option<Simpler> {
        // The operand that stands beside `known` in the commutative op that defines `value`.
        let beside = |value, function, known| {
            let (a, b) = self.operands_of(value, function)?;
            if b == known { Some(a) } else { (a == known).then_some(b) }
        };
        let either_way = |rule: &dyn Fn(Value, Value) -> Option<Simpler>| rule(lhs, rhs).or_else(|| rule(rhs, lhs));
        let negation = |value| Simpler::of_terms(Sub, Term::Number(0), Term::Value(value), NoWrap::default());
        match function {
            Add => either_way(&|a, b| match self.operands_of(a, Sub)? {
                (minuend, subtrahend) if subtrahend == b => Some(Simpler::Same(minuend)),
                (zero, subtrahend) => (self.number(zero)? == 0).then(|| Simpler::of_values(Sub, &[b, subtrahend])),
            }),
            Sub => beside(lhs, Add, rhs)
                .map(Simpler::Same)
                .or_else(|| beside(rhs, Add, lhs).map(negation))
                .or_else(|| self.operands_of(rhs, Sub).filter(|&(a, _)| a == lhs).map(|(_, b)| Simpler::Same(b)))
                .or_else(|| self.operands_of(lhs, Sub).filter(|&(a, _)| a == rhs).map(|(_, b)| negation(b))),
            Xor => either_way(&|a, b| beside(a, Xor, b).map(Simpler::Same)),
            And | Or | MinSigned | MaxSigned | MinUnsigned | MaxUnsigned => {
                either_way(&|a, b| beside(a, function, b).map(|_| Simpler::Same(a)))
            }
            DivSigned | DivUnsigned => {
                let promises = self.source(lhs)?.no_wrap;
                let is_exact = if function == DivSigned { promises.signed } else { promises.unsigned };
                beside(lhs, Mul, rhs).filter(|_| is_exact && self.number(rhs) != Some(0)).map(Simpler::Same)
            }
            _ => None,
        }
    }
}

fn with_constant(function: IntegerFunction, ty: IntType, value: Value, number: u128) -> Option<Simpler> {
    let (all_ones, least) = (ty.wrap(u128::MAX), ty.least());
    let greatest = all_ones ^ least;
    // The constant that leaves the other operand as it is, and the one that decides the result alone.
    let (neutral, absorbing) = match function {
        Add | Sub | Xor | ShiftLeft | ShiftRightSigned | ShiftRightUnsigned => (0, None),
        Mul => (1, Some(0)),
        DivSigned | DivUnsigned => (1, None),
        RemSigned | RemUnsigned => return (number == 1).then_some(Simpler::Number(0)),
        And | MinUnsigned => (all_ones, Some(0)),
        Or | MaxUnsigned => (0, Some(all_ones)),
        MinSigned => (greatest, Some(least)),
        MaxSigned => (least, Some(greatest)),
        _ => return None,
    };
    if number == neutral {
        Some(Simpler::Same(value))
    } else {
        absorbing.filter(|&bits| bits == number).map(Simpler::Number)
    }
}

fn with_itself(function: IntegerFunction, value: Value) -> Option<Simpler> {
    match function {
        Sub | Xor => Some(Simpler::Number(0)),
        And | Or | MinSigned | MaxSigned | MinUnsigned | MaxUnsigned => Some(Simpler::Same(value)),
        _ => None,
    }
}
