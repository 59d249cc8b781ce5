//! Conversions between number types.

use std::cmp::Ordering;

use oxlir_ir::classes::{FixedIntLike, FloatLike, is_int_or_index, is_like};
use oxlir_ir::{Context, Op, Poisonous, Result, Type, Verifier, op, type_classes};

use super::{FastMath, Overflow, PoisonByFlags, RoundingMode};

/// Like [`is_like`], for the casts that also take memrefs.
fn is_like_or_memref(ty: Type, cx: &Context, test: impl Fn(Type) -> bool) -> bool {
    ty.as_memref(cx).map_or_else(|| is_like(ty, cx, &test), |memref| test(memref.element))
}

type_classes! {
    pub IndexCastable = "signless-integer-like or memref of signless-integer",
        |ty, cx| is_like_or_memref(ty, cx, |ty| is_int_or_index(ty, cx));
    pub Bitcastable = "signless-integer-or-float-like or memref of signless-integer or float",
        |ty, cx| is_like_or_memref(ty, cx, |ty| ty.is_signless_int(cx) || ty.is_float(cx));
}

/// Checks that the first operand and the result have one container, and that their elements pass `allowed`.
fn verify_cast(op: Op, v: &Verifier<'_>, allowed: impl Fn(Type, Type) -> bool) -> Result<()> {
    let (cx, from, to) = (v.cx(), v.ty(v.operands(op)[0]), v.ty(v.result(op)));
    let encoding = |ty: Type| ty.as_tensor(cx).and_then(|tensor| tensor.encoding);
    let one_container = from.shape(cx) == to.shape(cx)
        && from.as_memref(cx).is_some() == to.as_memref(cx).is_some()
        && encoding(from) == encoding(to);
    let holds = one_container && allowed(from.element_or_self(cx), to.element_or_self(cx));
    require_compatible(op, v, holds)
}

/// An error unless the cast `op` can turn its operand's type into its result's, as `holds` says.
#[inline]
pub(crate) fn require_compatible(op: Op, v: &Verifier<'_>, holds: bool) -> Result<()> {
    if holds {
        return Ok(());
    }
    let [from, to] = [v.operands(op)[0], v.result(op)].map(|value| v.ty(value).display(v.cx()));
    Err(v.error(op, format_args!("operand type '{from}' and result type '{to}' are cast incompatible")))
}

fn verify_width(op: Op, v: &Verifier<'_>, change: Ordering) -> Result<()> {
    let width = |ty: Type| ty.int_width(v.cx()).or_else(|| Some(ty.float_format(v.cx())?.width()));
    verify_cast(op, v, |from, to| width(to).cmp(&width(from)) == change)
}

fn wider(op: Op, v: &Verifier<'_>) -> Result<()> {
    verify_width(op, v, Ordering::Greater)
}

fn narrower(op: Op, v: &Verifier<'_>) -> Result<()> {
    verify_width(op, v, Ordering::Less)
}

fn same_width(op: Op, v: &Verifier<'_>) -> Result<()> {
    verify_width(op, v, Ordering::Equal)
}

fn any_width(op: Op, v: &Verifier<'_>) -> Result<()> {
    verify_cast(op, v, |_, _| true)
}

fn one_is_index(op: Op, v: &Verifier<'_>) -> Result<()> {
    verify_cast(op, v, |from, to| (from == Type::INDEX) != (to == Type::INDEX))
}

macro_rules! casts {
    ($(
        $(#[$doc:meta])* $view:ident = $name:literal, $from:ident $from_text:literal => $to:ident $to_text:literal,
        $verify:ident, $poison:expr, $format:literal {$($fields:tt)*} $($scale:literal)?;
    )*) => {$(
        $(#[$doc])*
        ///
        /// ```mlir
        #[doc = concat!("func.func @example(%a: ", $from_text, $(", %scale: ", $scale,)? ") {")]
        #[doc = concat!("  %0 = ", $name, " %a", casts!(@scale $($scale)?), " : ", $from_text, $(", ", $scale,)? " to ", $to_text)]
        ///   return
        /// }
        /// ```
        #[op($name, format = $format, verify = $verify, traits(Pure, Elementwise), implements(Poisonous = $poison))]
        pub struct $view {
            input: Operand<$from>,
            $($fields)*
            result: Output<$to>,
        }
    )*};
    (@scale) => { "" };
    (@scale $scale:literal) => { ", %scale" };
}

macro_rules! plain_casts {
    ($($(#[$doc:meta])* $view:ident = $name:literal, $from:ident $from_text:literal => $to:ident $to_text:literal, $verify:ident, $poison:expr;)*) => {
        casts!($(
            $(#[$doc])* $view = $name, $from $from_text => $to $to_text, $verify, $poison,
            "$input attr-dict `:` type($input) `to` type($result)" {};
        )*);
    };
}

plain_casts! {
    /// Widens an integer, copying its sign bit.
    ExtSI = "arith.extsi", FixedIntLike "i8" => FixedIntLike "i32", wider, false;
    /// Widens an integer, filling with zeros.
    ExtUI = "arith.extui", FixedIntLike "i8" => FixedIntLike "i32", wider, false;
    /// The float nearest to a signed integer.
    SIToFP = "arith.sitofp", FixedIntLike "i32" => FloatLike "f32", any_width, false;
    /// The float nearest to an unsigned integer.
    UIToFP = "arith.uitofp", FixedIntLike "i32" => FloatLike "f32", any_width, false;
    /// Rounds a float towards zero, to a signed integer. One that does not fit gives poison.
    FPToSI = "arith.fptosi", FloatLike "f32" => FixedIntLike "i32", any_width, true;
    /// Rounds a float towards zero, to an unsigned integer. One that does not fit gives poison.
    FPToUI = "arith.fptoui", FloatLike "f32" => FixedIntLike "i32", any_width, true;
    /// Converts to or from `index`, truncating or copying the sign bit.
    IndexCast = "arith.index_cast", IndexCastable "i32" => IndexCastable "index", one_is_index, false;
    /// Converts to or from `index`, truncating or filling with zeros.
    IndexCastUI = "arith.index_castui", IndexCastable "i32" => IndexCastable "index", one_is_index, false;
    /// The same bits as another type of the same width.
    Bitcast = "arith.bitcast", Bitcastable "f32" => Bitcastable "i32", same_width, false;
}

casts! {
    /// Drops an integer's high bits.
    TruncI = "arith.trunci", FixedIntLike "i32" => FixedIntLike "i8", narrower, PoisonByFlags,
    "$input (`overflow` `` $overflow^)? attr-dict `:` type($input) `to` type($result)" {
        #[name("overflowFlags")] #[default(Overflow::NONE)] overflow: Prop<Overflow>,
    };
    /// Widens a float.
    ExtF = "arith.extf", FloatLike "f16" => FloatLike "f32", wider, PoisonByFlags,
    "$input (`fastmath` `` $fastmath^)? attr-dict `:` type($input) `to` type($result)" {
        fastmath: OptionalProp<FastMath>,
    };
    /// Rounds a float to a narrower type.
    TruncF = "arith.truncf", FloatLike "f32" => FloatLike "f16", narrower, PoisonByFlags,
    "$input ($rounding^)? (`fastmath` `` $fastmath^)? attr-dict `:` type($input) `to` type($result)" {
        #[name("roundingmode")] rounding: OptionalProp<RoundingMode>,
        fastmath: OptionalProp<FastMath>,
    };
    /// Widens a float and multiplies it by the power of two in `scale`.
    ScalingExtF = "arith.scaling_extf", FloatLike "f4E2M1FN" => FloatLike "f32", wider, PoisonByFlags,
    "$input `,` $scale (`fastmath` `` $fastmath^)? attr-dict `:` type($input) `,` type($scale) `to` type($result)" {
        scale: Operand<FloatLike>,
        fastmath: OptionalProp<FastMath>,
    } "f8E8M0FNU";
    /// Divides a float by the power of two in `scale` and rounds it to a narrower type.
    ScalingTruncF = "arith.scaling_truncf", FloatLike "f32" => FloatLike "f4E2M1FN", narrower, PoisonByFlags,
    "$input `,` $scale ($rounding^)? (`fastmath` `` $fastmath^)? attr-dict `:` type($input) `,` type($scale) `to` type($result)" {
        scale: Operand<FloatLike>,
        #[name("roundingmode")] rounding: OptionalProp<RoundingMode>,
        fastmath: OptionalProp<FastMath>,
    } "f8E8M0FNU";
}
