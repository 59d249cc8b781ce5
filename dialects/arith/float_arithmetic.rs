//! The dialect's models of [`FloatArithmetic`].

use oxlir_ir::{
    Body, Builder, Context, FloatArithmetic, FloatBuilder, FloatComparison, FloatFlags, FloatFunction, FloatOp, Op,
    Registry, Type, TypedOp, Value, model,
};

use super::*;
use crate::math::Fma;

/// Defines the conversions between [`FloatFlags`] and a dialect's set of the same flags.
macro_rules! float_flag_conversions {
    ($set:ident) => {
        $crate::arith::float_flag_conversions!($set: REASSOC NNAN NINF NSZ ARCP CONTRACT AFN);
    };
    ($set:ident: $($flag:ident)*) => {
        impl From<$set> for FloatFlags {
            fn from(flags: $set) -> Self {
                Self::NONE$(.with(if flags.contains($set::$flag) { Self::$flag } else { Self::NONE }))*
            }
        }

        impl From<FloatFlags> for $set {
            fn from(flags: FloatFlags) -> Self {
                Self::NONE $(| if flags.contains(FloatFlags::$flag) { Self::$flag } else { Self::NONE })*
            }
        }
    };
}
pub(crate) use float_flag_conversions;

float_flag_conversions!(FastMath);

/// Defines `attach_binary` and `apply_binary` from the op of each function.
macro_rules! binary_ops {
    ($($function:ident: $op:ident),*) => {
        fn attach_binary(registry: &mut Registry) {
            $(registry.attach(
                $op::DEF,
                model!(FloatArithmetic = Rounds(FloatFunction::$function, $op::fastmath, &Floats)),
            );)*
        }

        fn apply_binary(b: &Builder<'_>, function: FloatFunction, lhs: Value, rhs: Value, flags: FastMath) -> Value {
            match function {
                $(FloatFunction::$function => flagged(b, $op::build(b, lhs, rhs), $op::set_fastmath, flags),)*
                _ => panic!("`can_apply` does not allow {function:?}"),
            }
        }
    };
}

binary_ops! {
    Add: AddF, Sub: SubF, Mul: MulF, Div: DivF,
    Minimum: MinimumF, Maximum: MaximumF, MinNumber: MinNumF, MaxNumber: MaxNumF
}

pub(super) fn attach(registry: &mut Registry) {
    attach_binary(registry);
    registry.attach(CmpF::DEF, model!(FloatArithmetic = ComparesFloats));
}

/// The model of an op with fast-math flags, given their accessor.
pub(crate) struct Rounds<T, F>(pub FloatFunction, pub fn(T, &Body) -> F, pub &'static dyn FloatBuilder);

impl<T: TypedOp, F: Into<FloatFlags>> FloatArithmetic for Rounds<T, F> {
    fn describe(&self, body: &Body, op: Op) -> Option<FloatOp> {
        let flags = self.1(T::from_op_unchecked(op), body).into();
        Some(FloatOp { function: self.0, operands: body.operands(op).into(), flags })
    }

    fn builder(&self) -> &'static dyn FloatBuilder {
        self.2
    }
}

/// The result of `op`, which `set` gives these `flags`.
pub(crate) fn flagged<T: TypedOp, F>(b: &Builder<'_>, op: T, set: fn(T, &mut Body, F), flags: F) -> Value {
    b.edit(|body| set(op, body, flags));
    b.result(op.op())
}

/// The predicates in the order of their numbers.
const PREDICATES: [FloatPredicate; 16] = {
    use FloatPredicate::*;
    [False, Oeq, Ogt, Oge, Olt, Ole, One, Ord, Ueq, Ugt, Uge, Ult, Ule, Une, Uno, True]
};

impl From<FloatPredicate> for FloatComparison {
    fn from(predicate: FloatPredicate) -> Self {
        use FloatPredicate::*;
        Self {
            less: matches!(predicate, Olt | Ole | One | Ord | Ult | Ule | Une | True),
            equal: matches!(predicate, Oeq | Oge | Ole | Ord | Ueq | Uge | Ule | True),
            greater: matches!(predicate, Ogt | Oge | One | Ord | Ugt | Uge | Une | True),
            unordered: matches!(predicate, Ueq | Ugt | Uge | Ult | Ule | Une | Uno | True),
        }
    }
}

impl From<FloatComparison> for FloatPredicate {
    fn from(comparison: FloatComparison) -> Self {
        let fits = |&predicate: &Self| FloatComparison::from(predicate) == comparison;
        PREDICATES.into_iter().find(fits).expect("each of the sixteen comparisons has a predicate")
    }
}

struct ComparesFloats;

impl FloatArithmetic for ComparesFloats {
    fn describe(&self, body: &Body, op: Op) -> Option<FloatOp> {
        let function = FloatFunction::Compare(CmpF::from_op_unchecked(op).predicate(body).into());
        Rounds(function, CmpF::fastmath, &Floats).describe(body, op)
    }

    fn builder(&self) -> &'static dyn FloatBuilder {
        &Floats
    }
}

/// The [`FloatBuilder`] that creates `arith` ops, and `math.fma`.
pub struct Floats;

impl FloatBuilder for Floats {
    fn can_apply(&self, cx: &Context, _: FloatFunction, ty: Type) -> bool {
        ty.is_float(cx)
    }

    fn constant(&self, b: &Builder<'_>, ty: Type, value: f64) -> Value {
        float(b, ty, value)
    }

    fn apply(&self, b: &Builder<'_>, function: FloatFunction, operands: &[Value], flags: FloatFlags) -> Value {
        let (lhs, rhs, flags) = (operands[0], operands[1], FastMath::from(flags));
        match function {
            FloatFunction::MulAdd => flagged(b, Fma::build(b, lhs, rhs, operands[2]), Fma::set_fastmath, flags),
            FloatFunction::Compare(comparison) => {
                flagged(b, CmpF::build(b, comparison.into(), lhs, rhs), CmpF::set_fastmath, flags)
            }
            _ => apply_binary(b, function, lhs, rhs, flags),
        }
    }
}
