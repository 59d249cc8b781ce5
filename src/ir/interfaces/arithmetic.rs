//! Integer arithmetic: what an op computes, and how to compute more in its dialect.

use smallvec::SmallVec;

use crate::{Body, Builder, Context, Op, Type, Value};

/// A function of two's-complement integers. Results wrap at the width of their type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum IntegerFunction {
    /// The sum of two operands.
    Add,
    /// The first operand less the second.
    Sub,
    /// The product of two operands.
    Mul,
    /// The first operand shifted left by the second. An amount that is not below the width gives poison.
    ShiftLeft,
    /// One operand as the result's type: truncated, or widened by copying its sign bit.
    SignedCast,
    /// One operand as the result's type: truncated, or widened with zeros.
    UnsignedCast,
}

/// An op's promises that its result does not wrap. A broken one gives poison.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct NoWrap {
    /// With the operands read as signed.
    pub signed: bool,
    /// With the operands read as unsigned.
    pub unsigned: bool,
}

/// What one op computes as its only result.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct IntegerOp {
    /// The function.
    pub function: IntegerFunction,
    /// Its arguments. Except in a cast they have the result's type.
    pub operands: SmallVec<[Value; 2]>,
    /// What the op promises.
    pub no_wrap: NoWrap,
}

impl IntegerOp {
    /// `function` of the operands of `op`, in their order, with no promise.
    pub fn new(function: IntegerFunction, body: &Body, op: Op) -> Self {
        Self { function, operands: body.operands(op).into(), no_wrap: NoWrap::default() }
    }
}

/// An op without effects that computes an [`IntegerFunction`]. Constants need no model: they have
/// [`Traits::CONSTANT`](crate::Traits::CONSTANT).
pub trait IntegerArithmetic: Sync {
    /// What this instance computes, if it can be said.
    fn describe(&self, body: &Body, op: Op) -> Option<IntegerOp>;

    /// Creates the ops that a transform puts in this one's place.
    fn builder(&self) -> &'static dyn IntegerBuilder;
}

/// The [`IntegerArithmetic`] model of an op without flags: `Computes(IntegerFunction::Add, &MyBuilder)`.
pub struct Computes(pub IntegerFunction, pub &'static dyn IntegerBuilder);

impl IntegerArithmetic for Computes {
    fn describe(&self, body: &Body, op: Op) -> Option<IntegerOp> {
        Some(IntegerOp::new(self.0, body, op))
    }

    fn builder(&self) -> &'static dyn IntegerBuilder {
        self.1
    }
}

/// Creates one dialect's scalar integer ops. They must wrap, promise nothing, and be safe to run anywhere.
pub trait IntegerBuilder: Sync {
    /// Whether it can make constants, sums and products of `ty`, which is `index` or a signless integer type.
    fn supports(&self, cx: &Context, ty: Type) -> bool;

    /// A constant. `value` is sign-extended from the width of `ty`.
    fn constant(&self, b: &Builder<'_>, ty: Type, value: i64) -> Value;

    /// `lhs + rhs`.
    fn add(&self, b: &Builder<'_>, lhs: Value, rhs: Value) -> Value;

    /// `lhs * rhs`.
    fn mul(&self, b: &Builder<'_>, lhs: Value, rhs: Value) -> Value;

    /// `lhs - rhs`.
    fn sub(&self, b: &Builder<'_>, lhs: Value, rhs: Value) -> Value {
        self.add(b, lhs, self.mul(b, rhs, self.constant(b, b.ty(rhs), -1)))
    }

    /// Whether [`IntegerBuilder::sub`] is as cheap as an addition.
    fn has_sub(&self) -> bool {
        false
    }

    /// Whether [`IntegerBuilder::cast`] converts between these two different types.
    fn can_cast(&self, _cx: &Context, _from: Type, _to: Type) -> bool {
        false
    }

    /// `value` as `to`: truncated, or widened by its sign if `signed` and with zeros if not.
    fn cast(&self, _b: &Builder<'_>, _value: Value, _to: Type, _signed: bool) -> Value {
        panic!("an `IntegerBuilder` whose `can_cast` says yes must implement `cast`")
    }
}

impl Body {
    /// What `op` computes, if it has a model of [`IntegerArithmetic`] that says.
    #[inline]
    pub fn integer_op(&self, op: Op) -> Option<IntegerOp> {
        self.interface::<dyn IntegerArithmetic>(op)?.describe(self, op)
    }
}
