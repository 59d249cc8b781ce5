//! Affine expressions, maps and integer sets: plain data that needs no context.

mod expr;
mod simplify;

pub use expr::{AffineBinary, AffineExpr, AffineOp};

/// `(d0, d1)[s0] -> (d0 + s0, d1)`
#[derive(Clone, PartialEq, Eq, Hash, Debug, Default)]
pub struct AffineMap {
    /// The number of dimensions.
    pub dims: u32,
    /// The number of symbols.
    pub symbols: u32,
    /// One expression for each result.
    pub results: Vec<AffineExpr>,
}

impl AffineMap {
    /// A map from `dims` dimensions and `symbols` symbols.
    pub fn new(dims: u32, symbols: u32, results: impl IntoIterator<Item = AffineExpr>) -> Self {
        Self { dims, symbols, results: results.into_iter().collect() }
    }

    /// `(d0, d1, ...) -> (d0, d1, ...)`
    pub fn identity(dims: u32) -> Self {
        Self::new(dims, 0, (0..dims).map(AffineExpr::Dim))
    }

    /// `() -> (value)`
    pub fn constant(value: i64) -> Self {
        Self::new(0, 0, [value.into()])
    }

    /// The number of dimensions and symbols together.
    pub fn inputs(&self) -> usize {
        self.dims as usize + self.symbols as usize
    }

    /// Whether the results are the dimensions in order. Unused symbols do not matter.
    pub fn is_identity(&self) -> bool {
        self.results.iter().cloned().eq((0..self.dims).map(AffineExpr::Dim))
    }

    /// Whether there are no symbols, and the results are the dimensions in any order.
    pub fn is_permutation(&self) -> bool {
        let mut seen = vec![false; self.results.len()];
        let mut first_use = |dim: u32| seen.get_mut(dim as usize).is_some_and(|seen| !std::mem::replace(seen, true));
        self.symbols == 0
            && self.results.len() == self.dims as usize
            && self.results.iter().all(|result| matches!(result, AffineExpr::Dim(dim) if first_use(*dim)))
    }

    /// The value of a map whose only result is a constant.
    pub fn as_constant(&self) -> Option<i64> {
        if let [result] = &self.results[..] { result.as_constant() } else { None }
    }

    /// The results at a point, or `None` as for [`AffineExpr::evaluate`].
    pub fn evaluate(&self, dims: &[i64], symbols: &[i64]) -> Option<Vec<i64>> {
        self.results.iter().map(|result| result.evaluate(dims, symbols)).collect()
    }
}

/// `expr >= 0` or `expr == 0`
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct AffineConstraint {
    /// What is compared with zero.
    pub expr: AffineExpr,
    /// Whether it must be zero, rather than at least zero.
    pub is_equality: bool,
}

/// `(d0)[s0] : (d0 >= 0, s0 - d0 == 0)`: the points that meet every constraint.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct IntegerSet {
    /// The number of dimensions.
    pub dims: u32,
    /// The number of symbols.
    pub symbols: u32,
    /// The conditions.
    pub constraints: Vec<AffineConstraint>,
}

impl IntegerSet {
    /// A set over `dims` dimensions and `symbols` symbols. With no constraints it gets `0 == 0`, as its text does.
    pub fn new(dims: u32, symbols: u32, constraints: impl IntoIterator<Item = AffineConstraint>) -> Self {
        let mut constraints: Vec<_> = constraints.into_iter().collect();
        if constraints.is_empty() {
            constraints.push(AffineConstraint { expr: 0.into(), is_equality: true });
        }
        Self { dims, symbols, constraints }
    }

    /// The number of dimensions and symbols together.
    pub fn inputs(&self) -> usize {
        self.dims as usize + self.symbols as usize
    }

    /// Whether a point is in the set, or `None` as for [`AffineExpr::evaluate`].
    pub fn contains(&self, dims: &[i64], symbols: &[i64]) -> Option<bool> {
        self.constraints.iter().try_fold(true, |inside, constraint| {
            let value = constraint.expr.evaluate(dims, symbols)?;
            Some(inside && if constraint.is_equality { value == 0 } else { value >= 0 })
        })
    }
}
