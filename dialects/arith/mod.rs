//! The `arith` dialect: integer and floating-point arithmetic on scalars, vectors and tensors.

mod arithmetic;
mod attributes;
mod cast;
mod compare;
mod constant;
mod float;
mod float_arithmetic;
mod integer;

use oxlir_ir::{Body, Dialect, Op, Poisonous, TypedOp};

pub use self::arithmetic::Integers;
pub(crate) use self::arithmetic::{Compares, binary_functions};
pub use self::attributes::*;
pub use self::cast::*;
pub use self::compare::*;
pub use self::constant::*;
pub use self::float::*;
pub use self::float_arithmetic::Floats;
pub(crate) use self::float_arithmetic::{Rounds, flagged, float_flag_conversions};
pub use self::integer::*;

/// The dialect.
#[rustfmt::skip]
pub static DIALECT: Dialect = Dialect {
    name: "arith",
    ops: &[
        Constant::DEF,
        AddI::DEF, SubI::DEF, MulI::DEF, ShLI::DEF, ShRSI::DEF, ShRUI::DEF, AndI::DEF, OrI::DEF, XOrI::DEF,
        DivSI::DEF, DivUI::DEF, CeilDivSI::DEF, CeilDivUI::DEF, FloorDivSI::DEF, RemSI::DEF, RemUI::DEF,
        MaxSI::DEF, MaxUI::DEF, MinSI::DEF, MinUI::DEF, AddUIExtended::DEF, MulSIExtended::DEF, MulUIExtended::DEF,
        NegF::DEF, AddF::DEF, SubF::DEF, MulF::DEF, DivF::DEF, RemF::DEF,
        MaximumF::DEF, MinimumF::DEF, MaxNumF::DEF, MinNumF::DEF,
        ExtSI::DEF, ExtUI::DEF, TruncI::DEF, ExtF::DEF, TruncF::DEF, ScalingExtF::DEF, ScalingTruncF::DEF,
        SIToFP::DEF, UIToFP::DEF, FPToSI::DEF, FPToUI::DEF, IndexCast::DEF, IndexCastUI::DEF, Bitcast::DEF,
        CmpI::DEF, CmpF::DEF, Select::DEF,
    ],
    attributes: &[Overflow::ATTR, FastMath::ATTR],
    extensions: &[arithmetic::attach, float_arithmetic::attach, crate::run::arith::attach, crate::canonical::arith::attach],
    ..Dialect::EMPTY
};

/// The [`Poisonous`] model of an op that gives poison only by breaking a promise of its optional flags.
pub struct PoisonByFlags;

impl Poisonous for PoisonByFlags {
    fn creates_poison(&self, body: &Body, op: Op) -> bool {
        let mut slots = body.def(op).properties.iter().zip(body.properties(op));
        slots.any(|(slot, &value)| (slot.optional || slot.default.is_some()) && slot.is_notable(body.cx(), value))
    }
}
