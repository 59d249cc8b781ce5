//! Floating-point arithmetic.

use oxlir_ir::classes::FloatLike;
use oxlir_ir::{Poisonous, op};

use super::{FastMath, PoisonByFlags};

/// Flips the sign.
///
/// ```mlir
/// func.func @example(%a: f32) {
///   %0 = arith.negf %a : f32
///   return
/// }
/// ```
#[op(
    "arith.negf",
    format = "$operand (`fastmath` `` $fastmath^)? attr-dict `:` type($result)",
    traits(Pure, Elementwise, SameType),
    implements(Poisonous = PoisonByFlags)
)]
pub struct NegF {
    operand: Operand<FloatLike>,
    #[default(FastMath::NONE)]
    fastmath: Prop<FastMath>,
    result: Output<FloatLike>,
}

macro_rules! binary_ops {
    ($($(#[$doc:meta])* $view:ident = $name:literal $(, $extra:ident)?;)*) => {$(
        $(#[$doc])*
        ///
        /// ```mlir
        /// func.func @example(%a: f32, %b: f32) {
        #[doc = concat!("  %0 = ", $name, " %a, %b fastmath<nnan,nsz> : f32")]
        ///   return
        /// }
        /// ```
        #[op(
            $name,
            format = "$lhs `,` $rhs (`fastmath` `` $fastmath^)? attr-dict `:` type($result)",
            traits(Pure, Elementwise, SameType $(, $extra)?),
            implements(Poisonous = PoisonByFlags)
        )]
        pub struct $view {
            lhs: Operand<FloatLike>,
            rhs: Operand<FloatLike>,
            #[default(FastMath::NONE)]
            fastmath: Prop<FastMath>,
            result: Output<FloatLike>,
        }
    )*};
}

binary_ops! {
    /// Addition.
    AddF = "arith.addf", Commutative;
    /// Subtraction.
    SubF = "arith.subf";
    /// Multiplication.
    MulF = "arith.mulf", Commutative;
    /// Division.
    DivF = "arith.divf";
    /// The remainder of division, with the sign of the dividend.
    RemF = "arith.remf";
    /// The greater operand, or NaN if either is. Negative zero is less than zero.
    MaximumF = "arith.maximumf", Commutative;
    /// The lesser operand, or NaN if either is. Negative zero is less than zero.
    MinimumF = "arith.minimumf", Commutative;
    /// The greater operand; if one is NaN, the other.
    MaxNumF = "arith.maxnumf", Commutative;
    /// The lesser operand; if one is NaN, the other.
    MinNumF = "arith.minnumf", Commutative;
}
