//! Values and bounds that affine maps give.

use crate::{AffineExpr, AffineMap, Body, Op, Value};

/// Affine expressions, with the values that their dimensions and symbols stand for.
#[derive(Clone, Copy, Debug)]
pub struct Applied<'a> {
    /// The expressions.
    pub results: &'a [AffineExpr],
    /// The value of each dimension.
    pub dims: &'a [Value],
    /// The value of each symbol.
    pub symbols: &'a [Value],
}

impl<'a> Applied<'a> {
    /// The results of `map` at `operands`. Panics if there are fewer operands than dimensions.
    #[inline]
    pub fn new(map: &'a AffineMap, operands: &'a [Value]) -> Self {
        let (dims, symbols) = operands.split_at(map.dims as usize);
        Self { results: &map.results, dims, symbols }
    }
}

/// An op without effects whose only result, an `index`, is the least or the greatest of some affine expressions. Sums
/// wrap, a product that overflows is poison, and a divisor that is not positive is undefined behaviour.
pub trait AffineArithmetic: Sync {
    /// The expressions: one or more.
    fn applied<'a>(&self, body: &'a Body, op: Op) -> Applied<'a>;

    /// Whether the result is the greatest of them, as signed numbers, and not the least.
    fn takes_greatest(&self, _body: &Body, _op: Op) -> bool {
        false
    }
}
