//! The simple forms of `math`.

use oxlir_ir::rewrite::{Folded, Match, Rewritten};
use oxlir_ir::{Body, Registry, TypedOp};

use super::arith::if_right_is;
use super::{if_right_is_one, read_from, source_of};
use crate::arith::NegF;
use crate::math::*;

pub(crate) fn attach(registry: &mut Registry) {
    folds! { registry;
        AbsF | AbsI | Ceil | Floor | Round | RoundEven | Trunc => repeated,
        PowF => |op, body| if_right_is(op.op(), body, |exponent| exponent == 1.0),
        FPowI | IPowI => if_right_is_one,
    }
    patterns! { registry;
        AbsF => [ignore_sign],
    }
}

/// An op that changes nothing the second time.
fn repeated<T: TypedOp>(op: T, body: &Body) -> Option<Folded> {
    let input = body.operands(op.op())[0];
    body.defined_by::<T>(input).map(|_| input.into())
}

fn ignore_sign(op: AbsF, m: Match<'_>) -> Option<Rewritten> {
    source_of::<NegF>(&m, m.operands(op.op())[0]).map(|source| read_from(m, source))
}
