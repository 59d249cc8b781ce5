//! The reductions of `affine.parallel` as `arith` ops.

use oxlir_dialects::arith::{self, AtomicKind};
use oxlir_dialects::ub;
use oxlir_ir::{Attribute, Builder, Context, Type, Value};

type Combine = fn(&Builder<'_>, Value, Value) -> Value;

pub(super) struct Reduction {
    pub ty: Type,
    /// From the total so far and one trip's value to the next total.
    pub combine: Combine,
    /// `None` is poison.
    identity: Option<Attribute>,
}

impl Reduction {
    /// `None` if `arith` has no such op for `ty`. That is so for the extremes of integers, which `affine.parallel`
    /// takes only on types with a sign.
    pub fn new(cx: &Context, kind: AtomicKind, ty: Type) -> Option<Self> {
        let int = |combine: Combine, number| ty.is_signless_int(cx).then(|| (combine, Attribute::int(cx, ty, number)));
        let float = |combine: Combine, number| ty.is_float(cx).then(|| (combine, Attribute::float(cx, ty, number)));
        let (combine, identity) = match kind {
            AtomicKind::Assign => return Some(Self { ty, combine: |_, _, new| new, identity: None }),
            AtomicKind::Addi => int(arith::addi, 0),
            AtomicKind::Muli => int(arith::muli, 1),
            AtomicKind::Andi => int(arith::andi, -1),
            AtomicKind::Ori => int(arith::ori, 0),
            AtomicKind::Maxs | AtomicKind::Maxu | AtomicKind::Mins | AtomicKind::Minu => None,
            AtomicKind::Addf => float(arith::addf, 0.0),
            AtomicKind::Mulf => float(arith::mulf, 1.0),
            AtomicKind::Maximumf => float(arith::maximumf, f64::NEG_INFINITY),
            AtomicKind::Minimumf => float(arith::minimumf, f64::INFINITY),
            // The verifier refuses these.
            AtomicKind::Xori | AtomicKind::Maxnumf | AtomicKind::Minnumf => None,
        }?;
        Some(Self { ty, combine, identity: Some(identity) })
    }

    /// The result after no trips.
    pub fn identity(&self, b: &Builder<'_>) -> Value {
        self.identity.map_or_else(|| ub::poison(b, self.ty), |identity| arith::constant(b, identity))
    }
}
