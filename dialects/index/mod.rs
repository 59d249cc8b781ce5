//! The `index` dialect: arithmetic on scalars of type `index`, whose width is that of the target's pointers.

mod arithmetic;

use oxlir_ir::classes::{I1, Index};
use oxlir_ir::text::ResultNames;
use oxlir_ir::{
    AttrClass, AttrClassDef, Attribute, Body, BoolAttr, Context, Dialect, IndexAttr, Op, Poisonous, Result,
    Speculatable, Type, TypedOp, Verifier, dialect_attr, op, type_classes,
};

pub use self::arithmetic::Integers;
use crate::arith::{Division, IntPredicate, Shift};

/// The dialect.
#[rustfmt::skip]
pub static DIALECT: Dialect = Dialect {
    name: "index",
    ops: &[
        Constant::DEF, BoolConstant::DEF, SizeOf::DEF, Cmp::DEF, CastS::DEF, CastU::DEF,
        Add::DEF, Sub::DEF, Mul::DEF, Shl::DEF, ShrS::DEF, ShrU::DEF, And::DEF, Or::DEF, XOr::DEF,
        DivS::DEF, DivU::DEF, CeilDivS::DEF, CeilDivU::DEF, FloorDivS::DEF, RemS::DEF, RemU::DEF,
        MaxS::DEF, MaxU::DEF, MinS::DEF, MinU::DEF,
    ],
    attributes: &[PredicateAttr::DEF],
    extensions: &[arithmetic::attach, crate::run::index::attach, crate::canonical::index::attach],
    ..Dialect::EMPTY
};

/// A constant `index`.
///
/// ```mlir
/// %idx42 = index.constant 42
/// ```
#[op("index.constant", format = "attr-dict $value", result_names = name_constant, traits(Pure, Constant))]
pub struct Constant {
    value: Prop<IndexAttr>,
    result: Output<Index>,
}

fn name_constant(op: Constant, body: &Body, names: &mut ResultNames) {
    names.name(op.result(body), "idx").extend_from_slice(itoa::Buffer::new().format(op.value(body)).as_bytes());
}

/// A constant `i1`.
///
/// ```mlir
/// %true = index.bool.constant true
/// ```
#[op("index.bool.constant", format = "attr-dict $value", result_names = name_bool, traits(Pure, Constant))]
pub struct BoolConstant {
    value: Prop<BoolAttr>,
    result: Output<I1>,
}

fn name_bool(op: BoolConstant, body: &Body, names: &mut ResultNames) {
    names.name(op.result(body), if op.value(body) { "true" } else { "false" });
}

/// The width of `index` on the target, in bits.
///
/// ```mlir
/// %0 = index.sizeof
/// ```
#[op("index.sizeof", format = "attr-dict", traits(Pure), implements(Poisonous = false))]
pub struct SizeOf {
    result: Output<Index>,
}

macro_rules! binary_ops {
    ($($(#[$doc:meta])* $view:ident = $name:literal, $($option:ident $arguments:tt),*;)*) => {$(
        $(#[$doc])*
        ///
        /// ```mlir
        /// func.func @example(%a: index, %b: index) {
        #[doc = concat!("  %0 = ", $name, " %a, %b")]
        ///   return
        /// }
        /// ```
        #[op($name, format = "$lhs `,` $rhs attr-dict", traits(NoMemoryEffect), $($option $arguments),*)]
        pub struct $view {
            lhs: Operand<Index>,
            rhs: Operand<Index>,
            result: Output<Index>,
        }
    )*};
}

binary_ops! {
    /// Wrapping addition.
    Add = "index.add", traits(Pure, Commutative), implements(Poisonous = false);
    /// Wrapping subtraction.
    Sub = "index.sub", traits(Pure), implements(Poisonous = false);
    /// Wrapping multiplication.
    Mul = "index.mul", traits(Pure, Commutative), implements(Poisonous = false);
    /// Signed division, rounding towards zero.
    DivS = "index.divs", implements(Speculatable = Division::Signed, Poisonous = false);
    /// Unsigned division.
    DivU = "index.divu", implements(Speculatable = Division::Unsigned, Poisonous = false);
    /// Signed division, rounding up.
    CeilDivS = "index.ceildivs", implements(Speculatable = Division::Signed, Poisonous = false);
    /// Unsigned division, rounding up.
    CeilDivU = "index.ceildivu", implements(Speculatable = Division::Unsigned, Poisonous = false);
    /// Signed division, rounding down.
    FloorDivS = "index.floordivs", implements(Speculatable = Division::Signed, Poisonous = false);
    /// What signed division leaves over. It has the sign of `lhs`.
    RemS = "index.rems", implements(Speculatable = Division::Signed, Poisonous = false);
    /// What unsigned division leaves over.
    RemU = "index.remu", implements(Speculatable = Division::Unsigned, Poisonous = false);
    /// The signed maximum.
    MaxS = "index.maxs", traits(Pure, Commutative), implements(Poisonous = false);
    /// The unsigned maximum.
    MaxU = "index.maxu", traits(Pure, Commutative), implements(Poisonous = false);
    /// The signed minimum.
    MinS = "index.mins", traits(Pure, Commutative), implements(Poisonous = false);
    /// The unsigned minimum.
    MinU = "index.minu", traits(Pure, Commutative), implements(Poisonous = false);
    /// Shift left. An amount that is not below the width gives poison.
    Shl = "index.shl", traits(Pure), implements(Poisonous = Shift);
    /// Shift right, copying the sign bit. An amount that is not below the width gives poison.
    ShrS = "index.shrs", traits(Pure), implements(Poisonous = Shift);
    /// Shift right, filling with zeros. An amount that is not below the width gives poison.
    ShrU = "index.shru", traits(Pure), implements(Poisonous = Shift);
    /// Bitwise and.
    And = "index.and", traits(Pure, Commutative), implements(Poisonous = false);
    /// Bitwise or.
    Or = "index.or", traits(Pure, Commutative), implements(Poisonous = false);
    /// Bitwise exclusive or.
    XOr = "index.xor", traits(Pure, Commutative), implements(Poisonous = false);
}

/// `#index<cmp_predicate slt>`.
#[dialect_attr("index.cmp_predicate", format = "$value")]
pub struct PredicateAttr {
    value: IntPredicate,
}

/// The class of [`PredicateAttr`] whose value is the predicate itself, as that of `arith.cmpi` is.
pub struct Predicate;

impl AttrClass for Predicate {
    type Value<'a> = IntPredicate;

    const DEF: AttrClassDef = <PredicateAttr as AttrClass>::DEF;

    fn get(cx: &Context, attr: Attribute) -> IntPredicate {
        PredicateAttr::get(cx, attr).value(cx)
    }

    fn make(cx: &Context, value: IntPredicate) -> Attribute {
        PredicateAttr::new(cx, value)
    }
}

/// Compares two indices.
///
/// ```mlir
/// func.func @example(%a: index, %b: index) {
///   %0 = index.cmp ult(%a, %b)
///   return
/// }
/// ```
#[op("index.cmp", format = "$predicate `(` $lhs `,` $rhs `)` attr-dict", traits(Pure), implements(Poisonous = false))]
pub struct Cmp {
    #[name("pred")]
    predicate: Prop<Predicate>,
    lhs: Operand<Index>,
    rhs: Operand<Index>,
    result: Output<I1>,
}

type_classes! {
    pub Castable = "integer or index", |ty, cx| ty.is_int_or_index(cx);
}

macro_rules! casts {
    ($($(#[$doc:meta])* $view:ident = $name:literal;)*) => {$(
        $(#[$doc])*
        ///
        /// ```mlir
        /// func.func @example(%a: i32) {
        #[doc = concat!("  %0 = ", $name, " %a : i32 to index")]
        ///   return
        /// }
        /// ```
        #[op(
            $name,
            format = "$input attr-dict `:` type($input) `to` type($result)",
            verify = verify_cast,
            traits(Pure),
            implements(Poisonous = false)
        )]
        pub struct $view {
            input: Operand<Castable>,
            result: Output<Castable>,
        }
    )*};
}

casts! {
    /// Converts between `index` and an integer type, by truncating or by copying the sign bit.
    CastS = "index.casts";
    /// Converts between `index` and an integer type, by truncating or by filling with zeros.
    CastU = "index.castu";
}

fn verify_cast(op: Op, v: &Verifier<'_>) -> Result<()> {
    let (from, to) = (v.ty(v.operands(op)[0]), v.ty(v.result(op)));
    crate::arith::require_compatible(op, v, (from == Type::INDEX) != (to == Type::INDEX))
}
