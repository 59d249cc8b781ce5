//! The dialect's model of [`FloatArithmetic`].

use oxlir_ir::{
    Builder, Context, FloatArithmetic, FloatBuilder, FloatFlags, FloatFunction, Registry, Type, TypedOp, Value, model,
};

use super::{FMulAdd, FastMath};
use crate::arith::{Floats, Rounds, flagged, float_flag_conversions};

float_flag_conversions!(FastMath);

pub(super) fn attach(registry: &mut Registry) {
    registry.attach(FMulAdd::DEF, model!(FloatArithmetic = Rounds(FloatFunction::MulAdd, FMulAdd::fastmath, &MayFuse)));
}

/// Creates `arith` ops, but leaves the target free not to fuse a product with a sum.
struct MayFuse;

impl FloatBuilder for MayFuse {
    fn can_apply(&self, cx: &Context, function: FloatFunction, ty: Type) -> bool {
        Floats.can_apply(cx, function, ty)
    }

    fn constant(&self, b: &Builder<'_>, ty: Type, value: f64) -> Value {
        Floats.constant(b, ty, value)
    }

    fn apply(&self, b: &Builder<'_>, function: FloatFunction, operands: &[Value], flags: FloatFlags) -> Value {
        match (function, operands) {
            (FloatFunction::MulAdd, &[x, y, addend]) => {
                flagged(b, FMulAdd::build(b, x, y, addend), FMulAdd::set_fastmath, flags.into())
            }
            _ => Floats.apply(b, function, operands, flags),
        }
    }
}
