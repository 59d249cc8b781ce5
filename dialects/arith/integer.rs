//! Integer arithmetic. Values have no sign; the ops that care say how they read them.

use oxlir_ir::classes::{BoolLike, IntLike, bool_like};
use oxlir_ir::{Body, Op, Poisonous, Speculatable, Speculation, Value, op};

use super::{Overflow, PoisonByFlags, uniform};

/// The number that every element of `value` is, if it is a constant.
fn uniform_constant(body: &Body, value: Value) -> Option<i64> {
    uniform(body, value)?.as_int(body.cx())
}

/// The [`Speculatable`] model of a division or remainder: safe only if its divisor is a constant that cannot fault.
pub enum Division {
    /// Faults on zero, and on the least value divided by -1.
    Signed,
    /// Faults on zero.
    Unsigned,
}

impl Speculatable for Division {
    fn speculation(&self, body: &Body, op: Op) -> Speculation {
        match (uniform_constant(body, body.operands(op)[1]), self) {
            (None | Some(0), _) | (Some(-1), Self::Signed) => Speculation::Unsafe,
            _ => Speculation::Safe,
        }
    }
}

/// The [`Poisonous`] model of a shift, which also gives poison for an amount that is not below the width.
pub struct Shift;

impl Poisonous for Shift {
    fn creates_poison(&self, body: &Body, op: Op) -> bool {
        let amount = body.operands(op)[1];
        let width = body.ty(amount).element_or_self(body.cx()).int_width(body.cx()).unwrap_or(64);
        let in_range = uniform_constant(body, amount).is_some_and(|amount| (0..i64::from(width)).contains(&amount));
        !in_range || PoisonByFlags.creates_poison(body, op)
    }
}

macro_rules! binary_ops {
    ($format:literal, $example:literal, $extra:tt; $($(#[$doc:meta])* $view:ident = $name:literal, $($option:ident $arguments:tt),*;)*) => {
        $(binary_ops!(@one $format, $example, $extra, $(#[$doc])* $view, $name, $($option $arguments),*);)*
    };
    (@one $format:literal, $example:literal, {$($extra:tt)*}, $(#[$doc:meta])* $view:ident, $name:literal, $($options:tt)*) => {
        $(#[$doc])*
        ///
        /// ```mlir
        /// func.func @example(%a: i32, %b: i32) {
        #[doc = concat!("  %0 = ", $name, " %a, %b", $example, " : i32")]
        ///   return
        /// }
        /// ```
        #[op($name, format = $format, traits(NoMemoryEffect, Elementwise, SameType), $($options)*)]
        pub struct $view {
            lhs: Operand<IntLike>,
            rhs: Operand<IntLike>,
            $($extra)*
            result: Output<IntLike>,
        }
    };
}

binary_ops! {
    "$lhs `,` $rhs (`overflow` `` $overflow^)? attr-dict `:` type($result)",
    " overflow<nsw>",
    { #[name("overflowFlags")] #[default(Overflow::NONE)] overflow: Prop<Overflow>, };
    /// Addition, wrapping unless a flag promises otherwise.
    AddI = "arith.addi", traits(Pure, Commutative), implements(Poisonous = PoisonByFlags);
    /// Subtraction, wrapping unless a flag promises otherwise.
    SubI = "arith.subi", traits(Pure), implements(Poisonous = PoisonByFlags);
    /// Multiplication, wrapping unless a flag promises otherwise.
    MulI = "arith.muli", traits(Pure, Commutative), implements(Poisonous = PoisonByFlags);
    /// Shift left.
    ShLI = "arith.shli", traits(Pure), implements(Poisonous = Shift);
}

binary_ops! {
    "$lhs `,` $rhs (`exact` $exact^)? attr-dict `:` type($result)",
    " exact",
    { #[name("isExact")] exact: Flag, };
    /// Signed division, rounding towards zero. With `exact`, a remainder gives poison.
    DivSI = "arith.divsi", implements(Speculatable = Division::Signed, Poisonous = PoisonByFlags);
    /// Unsigned division. With `exact`, a remainder gives poison.
    DivUI = "arith.divui", implements(Speculatable = Division::Unsigned, Poisonous = PoisonByFlags);
    /// Shift right, copying the sign bit. With `exact`, losing a set bit gives poison.
    ShRSI = "arith.shrsi", traits(Pure), implements(Poisonous = Shift);
    /// Shift right, filling with zeros. With `exact`, losing a set bit gives poison.
    ShRUI = "arith.shrui", traits(Pure), implements(Poisonous = Shift);
}

binary_ops! {
    "$lhs `,` $rhs attr-dict `:` type($result)", "", {};
    /// Signed division, rounding up.
    CeilDivSI = "arith.ceildivsi", implements(Speculatable = Division::Signed, Poisonous = false);
    /// Unsigned division, rounding up.
    CeilDivUI = "arith.ceildivui", implements(Speculatable = Division::Unsigned, Poisonous = false);
    /// Signed division, rounding down.
    FloorDivSI = "arith.floordivsi", implements(Speculatable = Division::Signed, Poisonous = false);
    /// The remainder of signed division, with the sign of the dividend.
    RemSI = "arith.remsi", implements(Speculatable = Division::Signed, Poisonous = false);
    /// The remainder of unsigned division.
    RemUI = "arith.remui", implements(Speculatable = Division::Unsigned, Poisonous = false);
    /// Bitwise and.
    AndI = "arith.andi", traits(Pure, Commutative), implements(Poisonous = false);
    /// Bitwise or.
    OrI = "arith.ori", traits(Pure, Commutative), implements(Poisonous = false);
    /// Bitwise exclusive or.
    XOrI = "arith.xori", traits(Pure, Commutative), implements(Poisonous = false);
    /// The greater of two signed numbers.
    MaxSI = "arith.maxsi", traits(Pure, Commutative), implements(Poisonous = false);
    /// The greater of two unsigned numbers.
    MaxUI = "arith.maxui", traits(Pure, Commutative), implements(Poisonous = false);
    /// The lesser of two signed numbers.
    MinSI = "arith.minsi", traits(Pure, Commutative), implements(Poisonous = false);
    /// The lesser of two unsigned numbers.
    MinUI = "arith.minui", traits(Pure, Commutative), implements(Poisonous = false);
}

/// Addition that also gives the carry.
///
/// ```mlir
/// func.func @example(%a: i64, %b: i64) {
///   %sum, %overflow = arith.addui_extended %a, %b : i64, i1
///   return
/// }
/// ```
#[op(
    "arith.addui_extended",
    format = "$lhs `,` $rhs attr-dict `:` type($sum) `,` type($overflow)",
    traits(Pure, Commutative, Elementwise),
    implements(Poisonous = false)
)]
pub struct AddUIExtended {
    lhs: Operand<IntLike>,
    #[same_type(lhs)]
    rhs: Operand<IntLike>,
    #[same_type(lhs)]
    #[name("sum")]
    sum: Output<IntLike>,
    #[type_from(lhs, bool_like)]
    #[name("overflow")]
    overflow: Output<BoolLike>,
}

macro_rules! wide_products {
    ($($(#[$doc:meta])* $view:ident = $name:literal;)*) => {$(
        $(#[$doc])*
        ///
        /// ```mlir
        /// func.func @example(%a: i32, %b: i32) {
        #[doc = concat!("  %low, %high = ", $name, " %a, %b : i32")]
        ///   return
        /// }
        /// ```
        #[op($name, format = "$lhs `,` $rhs attr-dict `:` type($lhs)", traits(Pure, Commutative, Elementwise, SameType), implements(Poisonous = false))]
        pub struct $view {
            lhs: Operand<IntLike>,
            rhs: Operand<IntLike>,
            #[name("low")]
            low: Output<IntLike>,
            #[name("high")]
            high: Output<IntLike>,
        }
    )*};
}

wide_products! {
    /// Both halves of the double-width product of signed numbers.
    MulSIExtended = "arith.mulsi_extended";
    /// Both halves of the double-width product of unsigned numbers.
    MulUIExtended = "arith.mului_extended";
}
