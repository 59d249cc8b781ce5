//! Functions of integers.

use oxlir_ir::classes::IntLike;
use oxlir_ir::{Body, Op, Poisonous, Speculatable, Speculation, TypedOp, op};

macro_rules! unary_ops {
    ($($(#[$doc:meta])* $view:ident = $name:literal;)*) => {$(
        $(#[$doc])*
        ///
        /// ```mlir
        /// func.func @example(%a: i32) {
        #[doc = concat!("  %0 = ", $name, " %a : i32")]
        ///   return
        /// }
        /// ```
        #[op(
            $name,
            format = "$operand attr-dict `:` type($result)",
            traits(Pure, Elementwise, SameType),
            implements(Poisonous = false)
        )]
        pub struct $view {
            operand: Operand<IntLike>,
            result: Output<IntLike>,
        }
    )*};
}

unary_ops! {
    /// The magnitude of a signed number. The least value stays as it is.
    AbsI = "math.absi";
    /// The number of zeros above the highest set bit. For zero it is the width.
    Ctlz = "math.ctlz";
    /// The number of zeros below the lowest set bit. For zero it is the width.
    Cttz = "math.cttz";
    /// The number of set bits.
    CtPop = "math.ctpop";
}

/// `lhs` to the power of `rhs`, both signed, wrapping. A negative power of zero divides by zero.
///
/// ```mlir
/// func.func @example(%base: i32, %power: i32) {
///   %0 = math.ipowi %base, %power : i32
///   return
/// }
/// ```
#[op(
    "math.ipowi",
    format = "$lhs `,` $rhs attr-dict `:` type($result)",
    traits(NoMemoryEffect, Elementwise, SameType),
    implements(Speculatable = Power, Poisonous = false)
)]
pub struct IPowI {
    lhs: Operand<IntLike>,
    rhs: Operand<IntLike>,
    result: Output<IntLike>,
}

struct Power;

impl Speculatable for Power {
    fn speculation(&self, body: &Body, op: Op) -> Speculation {
        let op = IPowI::from_op_unchecked(op);
        match (body.const_int(op.lhs(body)), body.const_int(op.rhs(body))) {
            (Some(..=-1 | 1..), _) | (_, Some(0..)) => Speculation::Safe,
            _ => Speculation::Unsafe,
        }
    }
}
