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
    /// The first operand shifted right, copying its sign bit. An amount that is not below the width gives poison.
    ShiftRightSigned,
    /// The first operand shifted right, filling with zeros. An amount that is not below the width gives poison.
    ShiftRightUnsigned,
    /// The signed quotient, rounded towards zero. Dividing by zero, or the least number by -1, is undefined.
    DivSigned,
    /// The unsigned quotient, rounded down. Dividing by zero is undefined.
    DivUnsigned,
    /// What [`DivSigned`](Self::DivSigned) leaves over. It is undefined where that is.
    RemSigned,
    /// What [`DivUnsigned`](Self::DivUnsigned) leaves over. It is undefined where that is.
    RemUnsigned,
    /// The bits that both operands have.
    And,
    /// The bits that either operand has.
    Or,
    /// The bits that just one operand has.
    Xor,
    /// The lesser of two signed operands.
    MinSigned,
    /// The greater of two signed operands.
    MaxSigned,
    /// The lesser of two unsigned operands.
    MinUnsigned,
    /// The greater of two unsigned operands.
    MaxUnsigned,
    /// Whether the first operand compares so with the second, as an `i1`.
    Compare(Comparison),
    /// The second operand if the first, an `i1`, is true, and otherwise the third. Those two may have any type.
    Select,
}

/// How two integers are compared.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Comparison {
    /// Equal.
    Eq,
    /// Not equal.
    Ne,
    /// Less, as signed numbers.
    Slt,
    /// Less or equal, as signed numbers.
    Sle,
    /// Greater, as signed numbers.
    Sgt,
    /// Greater or equal, as signed numbers.
    Sge,
    /// Less, as unsigned numbers.
    Ult,
    /// Less or equal, as unsigned numbers.
    Ule,
    /// Greater, as unsigned numbers.
    Ugt,
    /// Greater or equal, as unsigned numbers.
    Uge,
}

impl Comparison {
    /// The comparison that holds exactly when this one does not.
    pub fn negated(self) -> Self {
        use Comparison::*;
        [Ne, Eq, Sge, Sgt, Sle, Slt, Uge, Ugt, Ule, Ult][self as usize]
    }

    /// The comparison that gives the same answer with its operands exchanged.
    pub fn swapped(self) -> Self {
        use Comparison::*;
        [Eq, Ne, Sgt, Sge, Slt, Sle, Ugt, Uge, Ult, Ule][self as usize]
    }

    /// Whether it orders its operands as signed numbers.
    pub fn is_signed(self) -> bool {
        matches!(self, Self::Slt | Self::Sle | Self::Sgt | Self::Sge)
    }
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
    /// Its arguments. Except in a cast, a comparison or a selection, they have the result's type.
    pub operands: SmallVec<[Value; 2]>,
    /// What the op promises.
    pub no_wrap: NoWrap,
}

impl IntegerOp {
    /// `function` of the operands of `op`, in their order, with no promise.
    pub fn new(function: IntegerFunction, body: &Body, op: Op) -> Self {
        Self { function, operands: SmallVec::from_slice(body.operands(op)), no_wrap: NoWrap::default() }
    }
}

/// An op without effects that computes an [`IntegerFunction`], or poison. The op may work on vectors: check the type.
/// Constants need no model: they have [`Traits::CONSTANT`](crate::Traits::CONSTANT).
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

/// Creates one dialect's scalar integer ops. They must wrap and promise nothing, and all but divisions must be safe to
/// run anywhere.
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

    /// Lets the op that it has just made for `value` promise `no_wrap`, if that op can say so.
    fn promise(&self, _b: &Builder<'_>, _value: Value, _no_wrap: NoWrap) {}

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

    /// Whether [`IntegerBuilder::apply`] makes `function` of operands of type `ty`. It is asked only about functions
    /// that have no method of their own here.
    fn can_apply(&self, _cx: &Context, _function: IntegerFunction, _ty: Type) -> bool {
        false
    }

    /// `function` of `operands`.
    fn apply(&self, _b: &Builder<'_>, _function: IntegerFunction, _operands: &[Value]) -> Value {
        panic!("an `IntegerBuilder` whose `can_apply` says yes must implement `apply`")
    }
}

/// Any function, by whichever method makes it.
impl dyn IntegerBuilder + '_ {
    /// Whether `create` makes `function` of operands of type `from`. Only a cast looks at `to`.
    #[inline]
    pub fn can_create(&self, cx: &Context, function: IntegerFunction, from: Type, to: Type) -> bool {
        match function {
            IntegerFunction::Add | IntegerFunction::Sub | IntegerFunction::Mul => self.supports(cx, from),
            IntegerFunction::SignedCast | IntegerFunction::UnsignedCast => self.can_cast(cx, from, to),
            _ => self.can_apply(cx, function, from),
        }
    }

    /// `function` of `operands`. Only a cast looks at `to`, the type of its result.
    #[inline]
    pub fn create(&self, b: &Builder<'_>, function: IntegerFunction, operands: &[Value], to: Type) -> Value {
        match function {
            IntegerFunction::Add => self.add(b, operands[0], operands[1]),
            IntegerFunction::Sub => self.sub(b, operands[0], operands[1]),
            IntegerFunction::Mul => self.mul(b, operands[0], operands[1]),
            IntegerFunction::SignedCast => self.cast(b, operands[0], to, true),
            IntegerFunction::UnsignedCast => self.cast(b, operands[0], to, false),
            _ => self.apply(b, function, operands),
        }
    }
}

impl Body {
    /// What `op` computes, if it has a model of [`IntegerArithmetic`] that says.
    #[inline]
    pub fn integer_op(&self, op: Op) -> Option<IntegerOp> {
        self.interface::<dyn IntegerArithmetic>(op)?.describe(self, op)
    }
}
