//! The dialect's models of [`IntegerArithmetic`].

use oxlir_ir::{
    Body, Builder, Comparison, Computes, Context, IntegerArithmetic, IntegerBuilder, IntegerFunction, IntegerOp,
    NoWrap, Op, Registry, Type, TypedOp, Value, model,
};

use super::*;

/// Defines `attach_binary` and `apply_binary` from the ops, and their builders, that compute functions without flags.
macro_rules! binary_functions {
    ($($function:ident: $op:ident $build:ident),* $(,)?) => {
        fn attach_binary(registry: &mut Registry) {
            $(registry.attach($op::DEF, model!(IntegerArithmetic = Computes(IntegerFunction::$function, &Integers)));)*
        }

        fn apply_binary(b: &Builder<'_>, function: IntegerFunction, lhs: Value, rhs: Value) -> Value {
            match function {
                $(IntegerFunction::$function => $build(b, lhs, rhs),)*
                _ => panic!("{function:?} has a method of its own in `IntegerBuilder`"),
            }
        }
    };
}
pub(crate) use binary_functions;

binary_functions! {
    ShiftRightSigned: ShRSI shrsi, ShiftRightUnsigned: ShRUI shrui,
    DivSigned: DivSI divsi, DivUnsigned: DivUI divui, RemSigned: RemSI remsi, RemUnsigned: RemUI remui,
    And: AndI andi, Or: OrI ori, Xor: XOrI xori,
    MinSigned: MinSI minsi, MaxSigned: MaxSI maxsi, MinUnsigned: MinUI minui, MaxUnsigned: MaxUI maxui,
}

/// The predicates, each with its meaning.
const COMPARISONS: [(IntPredicate, Comparison); 10] = {
    use {Comparison as C, IntPredicate as P};
    [
        (P::Eq, C::Eq),
        (P::Ne, C::Ne),
        (P::Slt, C::Slt),
        (P::Sle, C::Sle),
        (P::Sgt, C::Sgt),
        (P::Sge, C::Sge),
        (P::Ult, C::Ult),
        (P::Ule, C::Ule),
        (P::Ugt, C::Ugt),
        (P::Uge, C::Uge),
    ]
};

impl From<IntPredicate> for Comparison {
    fn from(predicate: IntPredicate) -> Self {
        COMPARISONS[predicate as usize].1
    }
}

impl From<Comparison> for IntPredicate {
    fn from(comparison: Comparison) -> Self {
        COMPARISONS[comparison as usize].0
    }
}

/// The model of a comparison, given the accessor of its predicate.
pub(crate) struct Compares<T>(pub fn(T, &Body) -> IntPredicate, pub &'static dyn IntegerBuilder);

impl<T: TypedOp> IntegerArithmetic for Compares<T> {
    fn describe(&self, body: &Body, op: Op) -> Option<IntegerOp> {
        Some(IntegerOp::new(IntegerFunction::Compare(self.0(T::from_op_unchecked(op), body).into()), body, op))
    }

    fn builder(&self) -> &'static dyn IntegerBuilder {
        self.1
    }
}

pub(super) fn attach(registry: &mut Registry) {
    use IntegerFunction::{Add, Mul, ShiftLeft, SignedCast, Sub, UnsignedCast};
    attach_binary(registry);
    registry.attach(CmpI::DEF, model!(IntegerArithmetic = Compares(CmpI::predicate, &Integers)));
    registry.attach(Select::DEF, model!(IntegerArithmetic = Computes(IntegerFunction::Select, &Integers)));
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
        int(b, ty, value)
    }

    fn add(&self, b: &Builder<'_>, lhs: Value, rhs: Value) -> Value {
        addi(b, lhs, rhs)
    }

    fn mul(&self, b: &Builder<'_>, lhs: Value, rhs: Value) -> Value {
        muli(b, lhs, rhs)
    }

    fn sub(&self, b: &Builder<'_>, lhs: Value, rhs: Value) -> Value {
        subi(b, lhs, rhs)
    }

    fn promise(&self, b: &Builder<'_>, value: Value, no_wrap: NoWrap) {
        let flag = |promised, flag| if promised { flag } else { Overflow::NONE };
        let flags = flag(no_wrap.signed, Overflow::NSW) | flag(no_wrap.unsigned, Overflow::NUW);
        b.edit(|body| {
            let slot = body.defining_op(value).and_then(|op| Some((op, body.def(op).property_slot("overflowFlags")?)));
            if let Some((op, slot)) = slot {
                body.set_property(op, slot, Some(<Overflow as oxlir_ir::AttrClass>::make(body.cx(), flags)));
            }
        });
    }

    fn has_sub(&self) -> bool {
        true
    }

    fn can_apply(&self, _: &Context, _: IntegerFunction, _: Type) -> bool {
        true
    }

    fn apply(&self, b: &Builder<'_>, function: IntegerFunction, operands: &[Value]) -> Value {
        match function {
            IntegerFunction::ShiftLeft => shli(b, operands[0], operands[1]),
            IntegerFunction::Compare(comparison) => cmpi(b, comparison.into(), operands[0], operands[1]),
            IntegerFunction::Select => select(b, operands[0], operands[1], operands[2]),
            _ => apply_binary(b, function, operands[0], operands[1]),
        }
    }

    fn can_cast(&self, _: &Context, _: Type, _: Type) -> bool {
        true
    }

    fn cast(&self, b: &Builder<'_>, value: Value, to: Type, signed: bool) -> Value {
        match (b.ty(value).int_width(b.cx()), to.int_width(b.cx())) {
            (Some(old), Some(new)) if new < old => trunci(b, value, to),
            (Some(_), Some(_)) if signed => extsi(b, value, to),
            (Some(_), Some(_)) => extui(b, value, to),
            _ if signed => index_cast(b, value, to),
            _ => index_castui(b, value, to),
        }
    }
}
