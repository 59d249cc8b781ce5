//! The dialect's models of [`IntegerArithmetic`].

use oxlir_ir::IntegerFunction::{self, ShiftLeft, SignedCast, UnsignedCast};
use oxlir_ir::{Builder, Computes, Context, IntegerArithmetic, IntegerBuilder, Registry, Type, TypedOp, Value, model};

use super::{Add, CastS, CastU, Mul, Shl, Sub};

pub(super) fn attach(registry: &mut Registry) {
    registry.attach(Add::DEF, model!(IntegerArithmetic = Computes(IntegerFunction::Add, &Integers)));
    registry.attach(Sub::DEF, model!(IntegerArithmetic = Computes(IntegerFunction::Sub, &Integers)));
    registry.attach(Mul::DEF, model!(IntegerArithmetic = Computes(IntegerFunction::Mul, &Integers)));
    registry.attach(Shl::DEF, model!(IntegerArithmetic = Computes(ShiftLeft, &Integers)));
    registry.attach(CastS::DEF, model!(IntegerArithmetic = Computes(SignedCast, &Integers)));
    registry.attach(CastU::DEF, model!(IntegerArithmetic = Computes(UnsignedCast, &Integers)));
}

/// The [`IntegerBuilder`] that creates `index` ops.
pub struct Integers;

impl IntegerBuilder for Integers {
    fn supports(&self, _: &Context, ty: Type) -> bool {
        ty == Type::INDEX
    }

    fn constant(&self, b: &Builder<'_>, _: Type, value: i64) -> Value {
        super::constant(b, value)
    }

    fn add(&self, b: &Builder<'_>, lhs: Value, rhs: Value) -> Value {
        super::add(b, lhs, rhs)
    }

    fn mul(&self, b: &Builder<'_>, lhs: Value, rhs: Value) -> Value {
        super::mul(b, lhs, rhs)
    }

    fn sub(&self, b: &Builder<'_>, lhs: Value, rhs: Value) -> Value {
        super::sub(b, lhs, rhs)
    }

    fn has_sub(&self) -> bool {
        true
    }

    fn can_cast(&self, _: &Context, from: Type, to: Type) -> bool {
        from == Type::INDEX || to == Type::INDEX
    }

    fn cast(&self, b: &Builder<'_>, value: Value, to: Type, signed: bool) -> Value {
        if signed { super::casts(b, value, to) } else { super::castu(b, value, to) }
    }
}
