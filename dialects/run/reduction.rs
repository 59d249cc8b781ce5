//! The operations that atomic updates and parallel reductions name by an [`AtomicKind`].

use oxlir_ir::interpret::{Datum, Evaluator, FloatType, IntType};
use oxlir_ir::{Body, Context, Op, Type};

use super::integer::{self, SIGNED, UNSIGNED};
use super::{Result, Site, float};
use crate::arith::AtomicKind::{self, *};
use crate::arith::EmptyResult;

/// Combines an old value of type `ty` with a new one.
pub(super) fn combiner(body: &Body, op: Op, kind: AtomicKind, ty: Type) -> Result<Evaluator> {
    let site = Site { body, op, input: ty, output: ty, no_wrap: None };
    match kind {
        Assign => Ok(Evaluator::new(|[_, new]| Ok([new]))),
        Addi => integer::add(site),
        Muli => integer::multiply(site),
        Andi => integer::and(site),
        Ori => integer::or(site),
        Xori => integer::xor(site),
        Maxs => integer::max::<SIGNED>(site),
        Maxu => integer::max::<UNSIGNED>(site),
        Mins => integer::min::<SIGNED>(site),
        Minu => integer::min::<UNSIGNED>(site),
        Addf => float::add(site),
        Mulf => float::multiply(site),
        Maximumf => float::max::<true>(site),
        Maxnumf => float::max::<false>(site),
        Minimumf => float::min::<true>(site),
        Minnumf => float::min::<false>(site),
    }
}

/// What a reduction starts from.
pub(super) fn identity(cx: &Context, kind: AtomicKind, ty: Type) -> Result<Datum> {
    let int = |bits: &dyn Fn(IntType) -> u128| IntType::of(cx, ty).map(|ty| ty.wrap(bits(ty)).into());
    match kind.empty_result() {
        EmptyResult::Int(number) => int(&|_| number as u128),
        EmptyResult::Least => int(&IntType::least),
        EmptyResult::Greatest => int(&|ty| !ty.least()),
        EmptyResult::Float(number) => FloatType::of(cx, ty).map(|ty| ty.round(number).into()),
        EmptyResult::Poison => Ok(Datum::POISON),
    }
}
