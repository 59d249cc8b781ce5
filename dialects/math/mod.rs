//! The `math` dialect: elementary functions and bit counts, on scalars, vectors and tensors.

mod float;
mod integer;

use oxlir_ir::{Dialect, FloatArithmetic, FloatFunction, Registry, TypedOp, model};

pub use self::float::*;
pub use self::integer::*;
use crate::arith::{Floats, Rounds};

/// The dialect.
#[rustfmt::skip]
pub static DIALECT: Dialect = Dialect {
    name: "math",
    ops: &[
        AbsF::DEF, CopySign::DEF, ClampF::DEF, Fma::DEF,
        Ceil::DEF, Floor::DEF, Round::DEF, RoundEven::DEF, Trunc::DEF,
        Sqrt::DEF, Rsqrt::DEF, Cbrt::DEF, PowF::DEF, FPowI::DEF,
        Exp::DEF, Exp2::DEF, ExpM1::DEF, Log::DEF, Log2::DEF, Log10::DEF, Log1p::DEF, Erf::DEF, Erfc::DEF,
        Sin::DEF, Cos::DEF, SinCos::DEF, Tan::DEF, Asin::DEF, Acos::DEF, Atan::DEF, Atan2::DEF,
        Sinh::DEF, Cosh::DEF, Tanh::DEF, Asinh::DEF, Acosh::DEF, Atanh::DEF,
        IsFinite::DEF, IsInf::DEF, IsNaN::DEF, IsNormal::DEF,
        AbsI::DEF, Ctlz::DEF, Cttz::DEF, CtPop::DEF, IPowI::DEF,
    ],
    extensions: &[attach_arithmetic, crate::run::math::attach, crate::canonical::math::attach],
    ..Dialect::EMPTY
};

fn attach_arithmetic(registry: &mut Registry) {
    registry.attach(Fma::DEF, model!(FloatArithmetic = Rounds(FloatFunction::MulAdd, Fma::fastmath, &Floats)));
}
