//! The meaning of an op of any dialect that says what it computes.

use oxlir_ir::interpret::{Datum, Evaluate, Evaluator, Fault};
use oxlir_ir::{Body, IntegerFunction, Op};

use super::integer::{self, SIGNED, UNSIGNED};
use super::{Result, Site, arith};

/// The model of [`Evaluate`] for an op that has the trait `Constant`, or a model of
/// [`IntegerArithmetic`](oxlir_ir::IntegerArithmetic) whose arguments are the op's operands in order.
pub struct AsDescribed;

impl Evaluate for AsDescribed {
    fn evaluator(&self, body: &Body, op: Op) -> Result<Evaluator> {
        use IntegerFunction::*;
        if let Some(value) = body.results(op).first().and_then(|&result| body.constant(result)) {
            return arith::always(Datum::from_attribute(body.cx(), value)?);
        }
        let unknown = || Fault::unsupported("it does not describe itself as a function of its operands");
        let described = body.integer_op(op).filter(|it| it.operands[..] == *body.operands(op)).ok_or_else(unknown)?;
        let site = Site { no_wrap: Some(described.no_wrap), ..Site::new(body, op) };
        match described.function {
            Add => integer::add(site),
            Sub => integer::subtract(site),
            Mul => integer::multiply(site),
            ShiftLeft => integer::shift_left(site),
            SignedCast => integer::resize::<SIGNED>(site),
            UnsignedCast => integer::resize::<UNSIGNED>(site),
            ShiftRightSigned => integer::shift_right::<SIGNED>(site),
            ShiftRightUnsigned => integer::shift_right::<UNSIGNED>(site),
            DivSigned => integer::divide::<SIGNED>(site),
            DivUnsigned => integer::divide::<UNSIGNED>(site),
            RemSigned => integer::remainder::<SIGNED>(site),
            RemUnsigned => integer::remainder::<UNSIGNED>(site),
            And => integer::and(site),
            Or => integer::or(site),
            Xor => integer::xor(site),
            MinSigned => integer::min::<SIGNED>(site),
            MaxSigned => integer::max::<SIGNED>(site),
            MinUnsigned => integer::min::<UNSIGNED>(site),
            MaxUnsigned => integer::max::<UNSIGNED>(site),
            Compare(comparison) => integer::compare(site, comparison.into()),
            Select => arith::select(site),
            _ => Err(unknown()),
        }
    }
}
