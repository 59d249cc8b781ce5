//! What the two affine loops have in common.

use oxlir_ir::{
    AffineExpr, Body, Bound, Carried, Induction, IntegerBuilder, LoopLike, Op, Speculatable, Speculation, Value,
};
use smallvec::{SmallVec, smallvec};

use super::safety::loop_speculation;
use super::{Applied, For, Parallel};
use crate::scf::{append_carried_by_results, carried_by_results, find_carried_by_results, remove_carried_by_results};

/// An induction variable of an affine loop.
#[derive(Clone, Copy, Debug)]
pub struct Counter<'a> {
    /// The block argument.
    pub variable: Value,
    /// It starts at the greatest of these.
    pub lower: Applied<'a>,
    /// It stays below the least of these.
    pub upper: Applied<'a>,
    /// What each trip adds.
    pub step: i64,
}

/// The counters of a [`For`] or a [`Parallel`]; none for any other op.
pub fn counters(body: &Body, op: Op) -> SmallVec<[Counter<'_>; 2]> {
    match (body.cast::<For>(op), body.cast::<Parallel>(op)) {
        (Some(op), _) => smallvec![op.counter(body)],
        (_, Some(op)) => op.counters(body).collect(),
        _ => SmallVec::new(),
    }
}

fn bound(applied: Applied<'_>) -> Bound {
    match *applied.results {
        [AffineExpr::Constant(number)] => Bound::Constant(number),
        [AffineExpr::Dim(index)] => Bound::Value(applied.dims[index as usize]),
        [AffineExpr::Symbol(index)] => Bound::Value(applied.symbols[index as usize]),
        _ => Bound::Opaque,
    }
}

/// The models of both loops.
#[derive(PartialEq, Eq)]
pub(super) enum AffineLoop {
    Sequential,
    Parallel,
}

impl LoopLike for AffineLoop {
    fn inductions(&self, body: &Body, op: Op) -> SmallVec<[Induction; 1]> {
        let induction = |&Counter { variable, lower, upper, step }: &Counter<'_>| Induction {
            variable,
            lower: bound(lower),
            upper: bound(upper),
            step: Bound::Constant(step),
            unsigned: false,
        };
        counters(body, op).iter().map(induction).collect()
    }

    fn builder(&self) -> Option<&'static dyn IntegerBuilder> {
        Some(&crate::arith::Integers)
    }

    fn affine_bounds<'a>(&self, body: &'a Body, op: Op) -> Option<[Applied<'a>; 2]> {
        if let [only] = *counters(body, op) { Some([only.lower, only.upper]) } else { None }
    }

    fn is_sequential(&self) -> bool {
        *self == Self::Sequential
    }

    fn carried(&self, body: &Body, op: Op) -> SmallVec<[Carried; 4]> {
        if self.is_sequential() { carried_by_results(body, op, body.regions(op)[0]) } else { SmallVec::new() }
    }

    fn find_carried(&self, body: &Body, op: Op, value: Value) -> Option<Carried> {
        self.is_sequential().then(|| find_carried_by_results(body, op, body.regions(op)[0], value))?
    }

    fn can_carry(&self, _: &Body, _: Op) -> bool {
        self.is_sequential()
    }

    fn append_carried(&self, body: &mut Body, op: Op, inits: &[Value]) -> bool {
        self.is_sequential() && append_carried_by_results(body, op, body.regions(op)[0], inits)
    }

    fn can_remove_carried(&self, _: &Body, _: Op) -> bool {
        self.is_sequential()
    }

    fn remove_carried(&self, body: &mut Body, op: Op, indices: &[usize]) -> bool {
        self.is_sequential() && remove_carried_by_results(body, op, body.regions(op)[0], indices)
    }
}

impl Speculatable for AffineLoop {
    fn speculation(&self, body: &Body, op: Op) -> Speculation {
        loop_speculation(body, op)
    }
}
