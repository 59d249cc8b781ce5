//! Maps and bases as `arith` ops.

use oxlir_dialects::affine::{Applied, Apply, DelinearizeIndex, LinearizeIndex, Max};
use oxlir_dialects::arith::Overflow;
use oxlir_ir::text::Mixed;
use oxlir_ir::{AffineExpr, AffineOp, IntoValues, Op, TypedOp, Value, Values, with_stack};
use smallvec::SmallVec;

use crate::lowering::Indices;

/// An [`Applied`] that does not borrow the body.
pub(super) struct Map {
    results: SmallVec<[AffineExpr; 4]>,
    dims: Values,
    symbols: Values,
}

impl Map {
    pub fn of(Applied { results, dims, symbols }: Applied<'_>) -> Self {
        Self { results: results.into(), dims: dims.into(), symbols: symbols.into() }
    }

    pub fn expand(&self, x: &mut Indices<'_, '_, '_>, expr: &AffineExpr) -> Mixed {
        let binary = match *expr {
            AffineExpr::Constant(number) => return number.into(),
            AffineExpr::Dim(position) => return x.known(self.dims[position as usize]),
            AffineExpr::Symbol(position) => return x.known(self.symbols[position as usize]),
            AffineExpr::Binary(ref binary) => binary,
        };
        let negated = |expr: &'_ AffineExpr| match expr.with_constant(AffineOp::Mul) {
            Some((factor, -1)) if binary.op == AffineOp::Add => Some(factor.clone()),
            _ => None,
        };
        with_stack(|| match (negated(&binary.lhs), negated(&binary.rhs)) {
            (_, Some(subtrahend)) => self.difference(x, &binary.lhs, &subtrahend),
            (Some(subtrahend), _) => self.difference(x, &binary.rhs, &subtrahend),
            _ => {
                let (lhs, rhs) = (self.expand(x, &binary.lhs), self.expand(x, &binary.rhs));
                x.affine(binary.op, lhs, rhs)
            }
        })
    }

    fn difference(&self, x: &mut Indices<'_, '_, '_>, lhs: &AffineExpr, rhs: &AffineExpr) -> Mixed {
        let (lhs, rhs) = (self.expand(x, lhs), self.expand(x, rhs));
        x.sub(lhs, rhs)
    }

    /// Each result.
    pub fn values(&self, x: &mut Indices<'_, '_, '_>) -> Values {
        let value = |expr| {
            let result = self.expand(x, expr);
            x.value(result)
        };
        self.results.iter().map(value).collect()
    }

    /// The greatest result, or else the least.
    pub fn extreme(&self, x: &mut Indices<'_, '_, '_>, greatest: bool) -> Value {
        let first = self.expand(x, &self.results[0]);
        let best = self.results[1..].iter().fold(first, |best, expr| {
            let next = self.expand(x, expr);
            if greatest { x.max(best, next) } else { x.min(best, next) }
        });
        x.value(best)
    }
}

/// Lowers `affine.apply`, `min` and `max`, which have the same fields.
pub(super) fn apply(x: &mut Indices<'_, '_, '_>, op: Op) -> Values {
    let (map, greatest) = x.b.edit(|body| (Map::of(Apply::from_op_unchecked(op).applied(body)), body.is::<Max>(op)));
    map.extreme(x, greatest).into_values()
}

pub(super) fn linearize(x: &mut Indices<'_, '_, '_>, op: Op) -> Values {
    let op = LinearizeIndex::from_op_unchecked(op);
    let (digits, basis): (Values, Vec<_>) = x.b.edit(|body| (op.indices(body).into(), op.basis(body).collect()));
    let Some((&first, others)) = digits.split_first() else { return x.value(0.into()).into_values() };
    let mut sum = x.known(first);
    for (&digit, &size) in others.iter().zip(&basis[basis.len() - others.len()..]) {
        let scaled = x.mul(sum, x.known(size), Overflow::NSW);
        sum = x.add(scaled, x.known(digit), Overflow::NSW);
    }
    x.value(sum).into_values()
}

pub(super) fn delinearize(x: &mut Indices<'_, '_, '_>, op: Op) -> Values {
    let op = DelinearizeIndex::from_op_unchecked(op);
    let (linear, basis, count) =
        x.b.edit(|body| (op.linear(body), op.basis(body).collect::<Vec<_>>(), op.indices(body).len()));
    let (mut rest, mut digits) = (x.known(linear), Vec::new());
    for &size in basis.iter().rev().take(count.saturating_sub(1)) {
        digits.push(x.affine(AffineOp::Mod, rest, x.known(size)));
        rest = x.affine(AffineOp::FloorDiv, rest, x.known(size));
    }
    digits.push(rest);
    digits.into_iter().rev().take(count).map(|digit| x.value(digit)).collect()
}
