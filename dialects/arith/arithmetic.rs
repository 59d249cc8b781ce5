//! The dialect's models of [`IntegerArithmetic`].

use oxlir_ir::{
    Body, Builder, Computes, Context, IntegerArithmetic, IntegerBuilder, IntegerFunction, IntegerOp, NoWrap, Op,
    Registry, Type, TypedOp, Value, model,
};

use super::{AddI, ExtSI, ExtUI, IndexCast, IndexCastUI, MulI, Overflow, ShLI, SubI, TruncI};

pub(super) fn attach(registry: &mut Registry) {
    use IntegerFunction::{Add, Mul, ShiftLeft, SignedCast, Sub, UnsignedCast};
    registry.attach(AddI::DEF, model!(IntegerArithmetic = Flagged(Add, AddI::overflow)));
    registry.attach(SubI::DEF, model!(IntegerArithmetic = Flagged(Sub, SubI::overflow)));
    registry.attach(MulI::DEF, model!(IntegerArithmetic = Flagged(Mul, MulI::overflow)));
    registry.attach(ShLI::DEF, model!(IntegerArithmetic = Flagged(ShiftLeft, ShLI::overflow)));
    registry.attach(TruncI::DEF, model!(IntegerArithmetic = Flagged(SignedCast, TruncI::overflow)));
    for def in [ExtSI::DEF, IndexCast::DEF] {
        registry.attach(def, model!(IntegerArithmetic = Computes(SignedCast, &Integers)));
    }
    for def in [ExtUI::DEF, IndexCastUI::DEF] {
        registry.attach(def, model!(IntegerArithmetic = Computes(UnsignedCast, &Integers)));
    }
}

/// The model of an op with overflow flags, given their accessor.
struct Flagged<T>(IntegerFunction, fn(T, &Body) -> Overflow);

impl<T: TypedOp> IntegerArithmetic for Flagged<T> {
    fn describe(&self, body: &Body, op: Op) -> Option<IntegerOp> {
        let flags = self.1(T::from_op_unchecked(op), body);
        let no_wrap = NoWrap { signed: flags.contains(Overflow::NSW), unsigned: flags.contains(Overflow::NUW) };
        Some(IntegerOp { no_wrap, ..IntegerOp::new(self.0, body, op) })
    }

    fn builder(&self) -> &'static dyn IntegerBuilder {
        &Integers
    }
}

/// The [`IntegerBuilder`] that creates `arith` ops.
pub struct Integers;

impl IntegerBuilder for Integers {
    fn supports(&self, _: &Context, _: Type) -> bool {
        true
    }

    fn constant(&self, b: &Builder<'_>, ty: Type, value: i64) -> Value {
        super::int(b, ty, value)
    }

    fn add(&self, b: &Builder<'_>, lhs: Value, rhs: Value) -> Value {
        super::addi(b, lhs, rhs)
    }

    fn mul(&self, b: &Builder<'_>, lhs: Value, rhs: Value) -> Value {
        super::muli(b, lhs, rhs)
    }

    fn sub(&self, b: &Builder<'_>, lhs: Value, rhs: Value) -> Value {
        super::subi(b, lhs, rhs)
    }

    fn has_sub(&self) -> bool {
        true
    }

    fn can_cast(&self, _: &Context, _: Type, _: Type) -> bool {
        true
    }

    fn cast(&self, b: &Builder<'_>, value: Value, to: Type, signed: bool) -> Value {
        match (b.ty(value).int_width(b.cx()), to.int_width(b.cx())) {
            (Some(old), Some(new)) if new < old => super::trunci(b, value, to),
            (Some(_), Some(_)) if signed => super::extsi(b, value, to),
            (Some(_), Some(_)) => super::extui(b, value, to),
            _ if signed => super::index_cast(b, value, to),
            _ => super::index_castui(b, value, to),
        }
    }
}
