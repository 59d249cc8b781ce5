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
        by_constant.or_else(|| match op.function {
            function if lhs == rhs => with_itself(function, lhs),
            Mul | ShiftLeft => None,
            function => self.cancel(function, lhs, rhs, false).or_else(|| self.cancel(function, rhs, lhs, true)),
        })
    }

    fn is_all_ones(self, value: Value) -> bool {
        self.number(value).is_some_and(|bits| self.int_type(value).is_some_and(|ty| ty.signed(bits) == -1))
    }

    /// The value that `op` subtracts from zero or multiplies by -1.
    fn negated(self, op: &IntegerOp) -> Option<Value> {
        match (op.function, &op.operands[..]) {
            (Sub, &[zero, value]) if self.number(zero) == Some(0) => Some(value),
            (Mul, &[value, factor]) if self.is_all_ones(factor) => Some(value),
            _ => None,
        }
    }

    /// Rules in which one operand comes back within the other. `value` is the left one unless `is_swapped`.
    fn cancel(self, function: IntegerFunction, value: Value, other: Value, is_swapped: bool) -> Option<Simpler> {
        let source = self.source(value)?;
        let &[first, second] = &source.operands[..] else { return None };
        let beside = if second == other { Some(first) } else { (first == other).then_some(second) };
        let negation = |value| Simpler::of_terms(Sub, Term::Number(0), Term::Value(value), NoWrap::default());
        let subtract = |value| Simpler::of_values(Sub, &[other, value]);
        match (function, source.function) {
            (Add, Sub) if second == other => Some(Simpler::Same(first)),
            (Add, _) => self.negated(&source).map(subtract),
            (Sub, Add) => beside.map(|rest| if is_swapped { negation(rest) } else { Simpler::Same(rest) }),
            (Sub, Sub) if first == other => Some(if is_swapped { Simpler::Same(second) } else { negation(second) }),
            (Sub, _) if is_swapped => self.negated(&source).map(|addend| Simpler::of_values(Add, &[other, addend])),
            (Xor, Xor) => beside.map(Simpler::Same),
            (And, Xor) if self.is_all_ones(beside?) => Some(Simpler::Number(0)),
            (Or, Xor) if self.is_all_ones(beside?) => Some(Simpler::Same(beside?)),
            (And | Or | MinSigned | MaxSigned | MinUnsigned | MaxUnsigned, inner) if inner == function => {
                beside.map(|_| Simpler::Same(value))
            }
            (DivSigned | DivUnsigned, Mul) if !is_swapped => {
                let is_exact = if function == DivSigned { source.no_wrap.signed } else { source.no_wrap.unsigned };
                beside.filter(|_| is_exact && self.number(other) != Some(0)).map(Simpler::Same)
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
