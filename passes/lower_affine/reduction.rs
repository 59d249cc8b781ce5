//! The reductions of `affine.parallel` as `arith` ops.

use oxlir_dialects::arith::{self, AtomicKind, EmptyResult};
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
        let identity = match kind.empty_result() {
            EmptyResult::Poison => None,
            EmptyResult::Int(number) if ty.is_signless_int(cx) => Some(Attribute::int(cx, ty, number)),
            EmptyResult::Float(number) if ty.is_float(cx) => Some(Attribute::float(cx, ty, number)),
            _ => return None,
        };
        let combine: Combine = match kind {
            AtomicKind::Assign => |_, _, new| new,
            AtomicKind::Addi => arith::addi,
            AtomicKind::Muli => arith::muli,
            AtomicKind::Andi => arith::andi,
            AtomicKind::Ori => arith::ori,
            AtomicKind::Addf => arith::addf,
            AtomicKind::Mulf => arith::mulf,
            AtomicKind::Maximumf => arith::maximumf,
            AtomicKind::Minimumf => arith::minimumf,
            AtomicKind::Maxs | AtomicKind::Maxu | AtomicKind::Mins | AtomicKind::Minu => return None,
            // The verifier refuses these.
            AtomicKind::Xori | AtomicKind::Maxnumf | AtomicKind::Minnumf => return None,
        };
        Some(Self { ty, combine, identity })
    }

    /// The result after no trips.
    pub fn identity(&self, b: &Builder<'_>) -> Value {
        self.identity.map_or_else(|| ub::poison(b, self.ty), |identity| arith::constant(b, identity))
    }
}
