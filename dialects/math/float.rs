//! Functions of floats. Angles are in radians.

use oxlir_ir::classes::{BoolLike, FloatLike, IntLike, bool_like};
use oxlir_ir::{Poisonous, Result, Verifier, op};

use crate::arith::{FastMath, PoisonByFlags};

macro_rules! functions {
    ($format:literal, $example:literal, $operands:tt; $($(#[$doc:meta])* $view:ident = $name:literal;)*) => {
        $(functions!(@one $format, $example, $operands, $(#[$doc])* $view, $name);)*
    };
    (@one $format:literal, $example:literal, [$($operand:ident),*], $(#[$doc:meta])* $view:ident, $name:literal) => {
        $(#[$doc])*
        ///
        /// ```mlir
        /// func.func @example(%a: f32, %b: f32, %c: f32) {
        #[doc = concat!("  %0 = ", $name, " ", $example, " fastmath<afn> : f32")]
        ///   return
        /// }
        /// ```
        #[op($name, format = $format, traits(Pure, Elementwise, SameType), implements(Poisonous = PoisonByFlags))]
        pub struct $view {
            $($operand: Operand<FloatLike>,)*
            #[default(FastMath::NONE)]
            fastmath: Prop<FastMath>,
            result: Output<FloatLike>,
        }
    };
}

functions! {
    "$operand (`fastmath` `` $fastmath^)? attr-dict `:` type($result)", "%a", [operand];
    /// Clears the sign.
    AbsF = "math.absf";
    /// Rounds up to a whole number.
    Ceil = "math.ceil";
    /// Rounds down to a whole number.
    Floor = "math.floor";
    /// Rounds to the nearest whole number; ties go away from zero.
    Round = "math.round";
    /// Rounds to the nearest whole number; ties go to the even one.
    RoundEven = "math.roundeven";
    /// Rounds towards zero to a whole number.
    Trunc = "math.trunc";
    /// The square root.
    Sqrt = "math.sqrt";
    /// One over the square root.
    Rsqrt = "math.rsqrt";
    /// The cube root.
    Cbrt = "math.cbrt";
    /// *e* to the power of the operand.
    Exp = "math.exp";
    /// Two to the power of the operand.
    Exp2 = "math.exp2";
    /// `exp(x) - 1`, accurate near zero.
    ExpM1 = "math.expm1";
    /// The natural logarithm.
    Log = "math.log";
    /// The logarithm to base two.
    Log2 = "math.log2";
    /// The logarithm to base ten.
    Log10 = "math.log10";
    /// `log(1 + x)`, accurate near zero.
    Log1p = "math.log1p";
    /// Gauss's error function.
    Erf = "math.erf";
    /// `1 - erf(x)`, accurate for large operands.
    Erfc = "math.erfc";
    /// The sine.
    Sin = "math.sin";
    /// The cosine.
    Cos = "math.cos";
    /// The tangent.
    Tan = "math.tan";
    /// The inverse sine.
    Asin = "math.asin";
    /// The inverse cosine.
    Acos = "math.acos";
    /// The inverse tangent.
    Atan = "math.atan";
    /// The hyperbolic sine.
    Sinh = "math.sinh";
    /// The hyperbolic cosine.
    Cosh = "math.cosh";
    /// The hyperbolic tangent.
    Tanh = "math.tanh";
    /// The inverse hyperbolic sine.
    Asinh = "math.asinh";
    /// The inverse hyperbolic cosine.
    Acosh = "math.acosh";
    /// The inverse hyperbolic tangent.
    Atanh = "math.atanh";
}

functions! {
    "$lhs `,` $rhs (`fastmath` `` $fastmath^)? attr-dict `:` type($result)", "%a, %b", [lhs, rhs];
    /// The angle of the point whose y is `lhs` and whose x is `rhs`.
    Atan2 = "math.atan2";
    /// `lhs` with the sign of `rhs`.
    CopySign = "math.copysign";
    /// `lhs` to the power of `rhs`.
    PowF = "math.powf";
}

functions! {
    "$a `,` $b `,` $c (`fastmath` `` $fastmath^)? attr-dict `:` type($result)", "%a, %b, %c", [a, b, c];
    /// `a * b + c`, rounded once.
    Fma = "math.fma";
}

/// The number between `min` and `max` that is nearest to `value`. MLIR leaves open what reversed bounds give.
///
/// ```mlir
/// func.func @example(%x: f32, %low: f32, %high: f32) {
///   %0 = math.clampf %x to [%low, %high] : f32
///   return
/// }
/// ```
#[op(
    "math.clampf",
    format = "$value `to` ` ` `[` $min `,` $max `]` (`fastmath` `` $fastmath^)? attr-dict `:` type($result)",
    traits(Pure, Elementwise, SameType)
)]
pub struct ClampF {
    value: Operand<FloatLike>,
    min: Operand<FloatLike>,
    max: Operand<FloatLike>,
    #[default(FastMath::NONE)]
    fastmath: Prop<FastMath>,
    result: Output<FloatLike>,
}

/// The sine and the cosine of one angle.
///
/// ```mlir
/// func.func @example(%angle: f64) {
///   %sin, %cos = math.sincos %angle : f64
///   return
/// }
/// ```
#[op(
    "math.sincos",
    format = "$operand (`fastmath` `` $fastmath^)? attr-dict `:` type($operand)",
    traits(Pure, Elementwise, SameType),
    implements(Poisonous = PoisonByFlags)
)]
pub struct SinCos {
    operand: Operand<FloatLike>,
    #[default(FastMath::NONE)]
    fastmath: Prop<FastMath>,
    #[name("sin")]
    sin: Output<FloatLike>,
    #[name("cos")]
    cos: Output<FloatLike>,
}

/// A float to the power of a signed integer.
///
/// ```mlir
/// func.func @example(%base: vector<4xf32>, %power: vector<4xi32>) {
///   %0 = math.fpowi %base, %power : vector<4xf32>, vector<4xi32>
///   return
/// }
/// ```
#[op(
    "math.fpowi",
    format = "$lhs `,` $rhs (`fastmath` `` $fastmath^)? attr-dict `:` type($lhs) `,` type($rhs)",
    verify = verify_fpowi,
    traits(Pure, Elementwise),
    implements(Poisonous = PoisonByFlags)
)]
pub struct FPowI {
    lhs: Operand<FloatLike>,
    rhs: Operand<IntLike>,
    #[default(FastMath::NONE)]
    fastmath: Prop<FastMath>,
    #[same_type(lhs)]
    result: Output<FloatLike>,
}

/// `Elementwise` compares the shapes, but would let a scalar power go with a vector.
fn verify_fpowi(op: FPowI, v: &Verifier<'_>) -> Result<()> {
    let is_scalar = |value| v.ty(value).element_type(v.cx()).is_none();
    v.require(op, is_scalar(op.lhs(v)) == is_scalar(op.rhs(v)), "requires the same shape for all operands and results")
}

macro_rules! classifications {
    ($($(#[$doc:meta])* $view:ident = $name:literal;)*) => {$(
        $(#[$doc])*
        ///
        /// ```mlir
        /// func.func @example(%a: vector<2xf32>) {
        #[doc = concat!("  %0 = ", $name, " %a : vector<2xf32>")]
        ///   return
        /// }
        /// ```
        #[op(
            $name,
            format = "$operand attr-dict `:` type($operand)",
            traits(Pure, Elementwise),
            implements(Poisonous = PoisonByFlags)
        )]
        pub struct $view {
            operand: Operand<FloatLike>,
            #[default(FastMath::NONE)]
            fastmath: Prop<FastMath>,
            #[type_from(operand, bool_like)]
            result: Output<BoolLike>,
        }
    )*};
}

classifications! {
    /// Whether the operand is neither infinite nor a NaN.
    IsFinite = "math.isfinite";
    /// Whether the operand is an infinity of either sign.
    IsInf = "math.isinf";
    /// Whether the operand is a NaN.
    IsNaN = "math.isnan";
    /// Whether the operand is finite, and neither zero nor subnormal.
    IsNormal = "math.isnormal";
}
