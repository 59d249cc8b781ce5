//! The dialect's models of [`IntegerArithmetic`].

use oxlir_ir::IntegerFunction::{self, SignedCast, UnsignedCast};
use oxlir_ir::{Builder, Computes, Context, IntegerArithmetic, IntegerBuilder, Registry, Type, TypedOp, Value, model};

use super::*;
use crate::arith::{Compares, binary_functions};

binary_functions! {
    ShiftLeft: Shl shl, ShiftRightSigned: ShrS shrs, ShiftRightUnsigned: ShrU shru,
    DivSigned: DivS divs, DivUnsigned: DivU divu, RemSigned: RemS rems, RemUnsigned: RemU remu,
    And: And and, Or: Or or, Xor: XOr xor,
    MinSigned: MinS mins, MaxSigned: MaxS maxs, MinUnsigned: MinU minu, MaxUnsigned: MaxU maxu,
}

pub(super) fn attach(registry: &mut Registry) {
    registry.attach(Add::DEF, model!(IntegerArithmetic = Computes(IntegerFunction::Add, &Integers)));
    registry.attach(Sub::DEF, model!(IntegerArithmetic = Computes(IntegerFunction::Sub, &Integers)));
    registry.attach(Mul::DEF, model!(IntegerArithmetic = Computes(IntegerFunction::Mul, &Integers)));
    attach_binary(registry);
    registry.attach(Cmp::DEF, model!(IntegerArithmetic = Compares(Cmp::predicate, &Integers)));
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
        constant(b, value)
    }

    fn add(&self, b: &Builder<'_>, lhs: Value, rhs: Value) -> Value {
        add(b, lhs, rhs)
    }

    fn mul(&self, b: &Builder<'_>, lhs: Value, rhs: Value) -> Value {
        mul(b, lhs, rhs)
    }

    fn sub(&self, b: &Builder<'_>, lhs: Value, rhs: Value) -> Value {
        sub(b, lhs, rhs)
    }

    fn has_sub(&self) -> bool {
        true
    }

    fn can_apply(&self, _: &Context, function: IntegerFunction, ty: Type) -> bool {
        ty == Type::INDEX && function != IntegerFunction::Select
    }

    fn apply(&self, b: &Builder<'_>, function: IntegerFunction, operands: &[Value]) -> Value {
        match function {
            IntegerFunction::Compare(comparison) => cmp(b, comparison.into(), operands[0], operands[1]),
            _ => apply_binary(b, function, operands[0], operands[1]),
        }
    }

    fn can_cast(&self, _: &Context, from: Type, to: Type) -> bool {
        from == Type::INDEX || to == Type::INDEX
    }

    fn cast(&self, b: &Builder<'_>, value: Value, to: Type, signed: bool) -> Value {
        if signed { casts(b, value, to) } else { castu(b, value, to) }
    }
}
