//! The expressions of integer functions and affine maps.
//!
//! A flag is a fact about one value, never about its expression, which others share. So a value has an expression for
//! each *view*, or widening. Where `a + b` with `nsw` is not poison, its sign extension is the sum of theirs.

use oxlir_ir::{AffineExpr, AffineOp, Applied, Body, Comparison, IntegerFunction, IntegerOp, Type, Value, with_stack};

use super::cache::{Extension, Key, View};
use super::derive::view_as;
use super::expr::Operands;
use super::{Expr, Number, ScalarEvolution, width_of};

/// The view of its operands from which `computed`, of type `ty`, gets its own `view`, if there is one.
fn operand_view(body: &Body, computed: &IntegerOp, ty: Type, view: View) -> Option<View> {
    use IntegerFunction::*;
    let (function, first) = (computed.function, *computed.operands.first()?);
    let is_cast = matches!(function, SignedCast | UnsignedCast);
    let Some(Extension { ty: wide, signed }) = view else {
        // The results of the other functions are unknowns.
        let is_modelled = !matches!(function, Compare(_) | And | Or | RemSigned | RemUnsigned);
        return is_modelled.then(|| view_as(body, first, ty, function == SignedCast).filter(|_| is_cast));
    };
    let is_promised = if signed { computed.no_wrap.signed } else { computed.no_wrap.unsigned };
    match function {
        SignedCast | UnsignedCast => match width_of(body.cx(), body.ty(first)).cmp(&width_of(body.cx(), ty)) {
            std::cmp::Ordering::Less if function == UnsignedCast => Some(Some(Extension { ty: wide, signed: false })),
            std::cmp::Ordering::Less => signed.then_some(view),
            std::cmp::Ordering::Equal => Some(view),
            std::cmp::Ordering::Greater => is_promised.then(|| view_as(body, first, wide, signed)),
        },
        Add | Sub | Mul | ShiftLeft => is_promised.then_some(view),
        MinSigned | MaxSigned => signed.then_some(view),
        MinUnsigned | MaxUnsigned | DivUnsigned => (!signed).then_some(view),
        _ => None,
    }
}

/// What [`ScalarEvolution::apply`] reads.
pub(super) fn sources(body: &Body, computed: &IntegerOp, ty: Type, view: View) -> impl Iterator<Item = (Value, View)> {
    let view = operand_view(body, computed, ty, view);
    computed.operands.iter().filter_map(move |&operand| Some((operand, view?)))
}

impl ScalarEvolution {
    /// A view of the result of `computed`, which has the type `ty`.
    pub(super) fn apply(
        &mut self,
        body: &Body,
        computed: &IntegerOp,
        ty: Type,
        view: View,
        floor: usize,
    ) -> Option<Expr> {
        use IntegerFunction::*;
        let (inner, function) = (operand_view(body, computed, ty, view)?, computed.function);
        let operands: Operands = computed.operands.iter().map(|&value| self.read(body, value, inner, floor)).collect();
        let (lhs, rhs) = match (function, &*operands) {
            (SignedCast | UnsignedCast, &[input]) => {
                return self.exprs.cast(input, view.map_or(ty, |view| view.ty), true);
            }
            (Select, &[_, chosen, other]) => return self.select(body, computed.operands[0], chosen, other, floor),
            (_, &[lhs, rhs]) if body.types(&computed.operands).all(|own| own == ty) => (lhs, rhs),
            _ => return None,
        };
        match function {
            Add => self.exprs.add(lhs, rhs),
            Sub => self.exprs.sub(lhs, rhs),
            Mul => self.exprs.mul(lhs, rhs),
            ShiftLeft => self.exprs.scale(lhs, self.shift_factor(rhs, ty)?),
            ShiftRightUnsigned | ShiftRightSigned if function == ShiftRightUnsigned || self.is_natural(body, lhs) => {
                let divisor = self.exprs.constant(ty, self.shift_factor(rhs, ty)?);
                self.exprs.udiv(lhs, divisor)
            }
            DivUnsigned => self.exprs.udiv(lhs, rhs),
            DivSigned if self.is_natural(body, rhs) && self.is_natural(body, lhs) => self.exprs.udiv(lhs, rhs),
            Xor if self.exprs.as_constant(rhs) == Some(-1) => self.exprs.sub(rhs, lhs),
            Xor if self.exprs.as_constant(lhs) == Some(-1) => self.exprs.sub(lhs, rhs),
            MinSigned | MinUnsigned => self.exprs.min(&operands, function == MinSigned),
            MaxSigned | MaxUnsigned => self.exprs.max(&operands, function == MaxSigned),
            _ => None,
        }
    }

    /// What a shift by `amount` multiplies or divides a `ty` by.
    fn shift_factor(&self, amount: Expr, ty: Type) -> Option<Number> {
        let amount = u32::try_from(self.exprs.as_constant(amount)?).ok()?;
        (amount < self.exprs.width(ty)).then(|| Number::power_of_two(amount))
    }

    /// `a < b ? a + x : b + x` and its like, as a minimum or a maximum.
    fn select(&mut self, body: &Body, condition: Value, chosen: Expr, other: Expr, floor: usize) -> Option<Expr> {
        let ty = self.exprs.ty(chosen);
        let (comparison, compared) = self.comparison(body, condition, floor)?;
        if self.exprs.ty(other) != ty || body.ty(compared[0]) != ty {
            return None;
        }
        let [a, b] = compared.map(|value| self.read(body, value, None, floor));
        let picks_greater = match comparison {
            Comparison::Eq | Comparison::Ne => return None,
            Comparison::Sgt | Comparison::Sge | Comparison::Ugt | Comparison::Uge => true,
            _ => false,
        };
        [(a, b, picks_greater), (b, a, !picks_greater)].into_iter().find_map(|(first, second, greatest)| {
            let offset =
                self.exprs.sub(chosen, first).filter(|&offset| self.exprs.sub(other, second) == Some(offset))?;
            // The operand that is not chosen may be poison, so the offset must not rest on it.
            self.exprs.number(offset, true)?;
            let extreme = self.exprs.extreme(&[a, b], greatest, comparison.is_signed())?;
            self.exprs.add(extreme, offset)
        })
    }

    /// What computes the `i1` called `condition`.
    pub(super) fn condition(&mut self, body: &Body, condition: Value, floor: usize) -> Option<IntegerOp> {
        self.cache.depend_on(Key::Value(condition, None));
        let op = body.defining_op(condition).filter(|_| super::depth_of(body, condition) >= floor)?;
        let computed = body.integer_op(op).filter(|computed| computed.operands.len() == 2)?;
        let [lhs, rhs] = [0, 1].map(|index| body.ty(computed.operands[index]));
        (lhs == rhs && width_of(body.cx(), lhs).is_some() && self.scopes.is_ordered(body, body.parent_block(op)?))
            .then_some(computed)
    }

    fn comparison(&mut self, body: &Body, condition: Value, floor: usize) -> Option<(Comparison, [Value; 2])> {
        let IntegerOp { function, operands, .. } = self.condition(body, condition, floor)?;
        if let IntegerFunction::Compare(comparison) = function {
            Some((comparison, [operands[0], operands[1]]))
        } else {
            None
        }
    }

    /// The least or the greatest of the results of a map.
    pub(super) fn affine_extreme(
        &mut self,
        body: &Body,
        applied: Applied<'_>,
        greatest: bool,
        floor: usize,
    ) -> Option<Expr> {
        let results: Operands =
            applied.results.iter().map(|result| self.affine(body, result, applied, floor)).collect::<Option<_>>()?;
        results.first()?;
        self.exprs.extreme(&results, greatest, true)
    }

    fn affine(&mut self, body: &Body, expr: &AffineExpr, applied: Applied<'_>, floor: usize) -> Option<Expr> {
        let binary = match *expr {
            AffineExpr::Constant(number) => return Some(self.exprs.constant(Type::INDEX, number)),
            AffineExpr::Dim(at) => return self.read_as(body, applied.dims[at as usize], Type::INDEX, true, floor),
            AffineExpr::Symbol(at) => {
                return self.read_as(body, applied.symbols[at as usize], Type::INDEX, true, floor);
            }
            AffineExpr::Binary(ref binary) => binary,
        };
        let lhs = with_stack(|| self.affine(body, &binary.lhs, applied, floor))?;
        let rhs = with_stack(|| self.affine(body, &binary.rhs, applied, floor))?;
        match binary.op {
            AffineOp::Add => self.exprs.add(lhs, rhs),
            AffineOp::Mul => self.exprs.mul(lhs, rhs),
            AffineOp::FloorDiv | AffineOp::CeilDiv => self.divide(body, lhs, rhs, binary.op == AffineOp::CeilDiv),
            AffineOp::Mod => {
                let quotient = self.divide(body, lhs, rhs, false)?;
                let multiple = self.exprs.mul(quotient, rhs)?;
                self.exprs.sub(lhs, multiple)
            }
        }
    }

    /// A signed quotient by a positive divisor, from unsigned ones of the dividend's parts above and below zero.
    fn divide(&mut self, body: &Body, dividend: Expr, divisor: Expr, rounds_up: bool) -> Option<Expr> {
        let (zero, slack) = (self.exprs.constant(Type::INDEX, 0), self.exprs.add_constant(divisor, -1)?);
        let [added_above, added_below] = if rounds_up { [slack, zero] } else { [zero, slack] };
        let is_natural = self.is_natural(body, dividend);
        let above = if is_natural { dividend } else { self.exprs.max(&[dividend, zero], true)? };
        let above = self.exprs.add(added_above, above)?;
        let above = self.exprs.udiv(above, divisor)?;
        if is_natural {
            return Some(above);
        }
        let below = self.exprs.min(&[dividend, zero], true)?;
        let below = self.exprs.sub(added_below, below)?;
        let below = self.exprs.udiv(below, divisor)?;
        self.exprs.sub(above, below)
    }
}
