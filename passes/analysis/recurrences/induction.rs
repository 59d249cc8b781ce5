//! Inductions: carried values that move by the same step on each trip.

use oxlir_ir::{FloatFlags, FloatFunction, IntegerFunction, Op, PointerArithmetic, Type, Value};

use super::narrow::{Extension, bit_width, constant_width, mask_width};
use super::trip::Trip;
use crate::analysis::scev::{Expr, ScalarEvolution};

/// What an [`Induction`] counts in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InductionKind {
    /// An integer or `index`.
    Integer,
    /// A pointer, whose step is in bytes.
    Pointer,
    /// A float.
    Float,
}

/// What each trip adds to an [`Induction`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Step {
    /// For an integer or a pointer.
    Integer {
        /// It is invariant in the loop.
        expr: Expr,
        /// Its value, if that is a number.
        constant: Option<i64>,
    },
    /// For a float. Scalar evolution has no floats, so it is a value.
    Float {
        /// It is the same on every trip.
        value: Value,
        /// Whether the loop subtracts the value.
        is_subtracted: bool,
        /// What the loop adds, if that is a number.
        constant: Option<f64>,
    },
}

/// Something to check at run time, before the loop.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Predicate {
    /// Truncating `expr` to `ty` and widening it again gives `expr`.
    Fits {
        /// The start or the step.
        expr: Expr,
        /// The narrow type.
        ty: Type,
        /// Whether it is widened by its sign.
        signed: bool,
    },
    /// No increment takes the induction out of the range of `ty`. The step is read as signed.
    NoWrap {
        /// The narrow type.
        ty: Type,
        /// Whether the range is the signed one.
        signed: bool,
    },
}

/// A carried value that is `start + trip * step`.
#[derive(Clone, Debug, PartialEq)]
pub struct Induction {
    /// What it counts in.
    pub kind: InductionKind,
    /// Its value on the first trip.
    pub start: Value,
    /// What each trip adds.
    pub step: Step,
    /// The last op that moves it, unless its next value is a block argument.
    pub update: Option<Op>,
    /// For a pointer, the type that the update counts in.
    pub element_type: Option<Type>,
    /// For a float, the update if it may not be reassociated. Each sum then rounds, so the closed form is not exact.
    pub exact: Option<Op>,
    /// The casts or the mask in its cycle, which change nothing if the predicates hold.
    pub casts: Vec<Op>,
    /// What must hold for this description to be right. Only the predicated mode has any.
    pub predicates: Vec<Predicate>,
}

impl Induction {
    pub(super) fn of(trip: &Trip<'_>, scev: &mut ScalarEvolution, number: usize, is_predicated: bool) -> Option<Self> {
        let exact = Self::float(trip, number).or_else(|| Self::evolving(trip, scev, number));
        exact.or_else(|| is_predicated.then(|| Self::through_casts(trip, scev, number))?)
    }

    fn new(trip: &Trip<'_>, number: usize, kind: InductionKind, step: Step) -> Self {
        let (start, update) =
            (trip.carried[number].init, trip.body.defining_op(trip.origin(trip.carried[number].next)));
        Self { kind, start, step, update, element_type: None, exact: None, casts: Vec::new(), predicates: Vec::new() }
    }

    fn evolving(trip: &Trip<'_>, scev: &mut ScalarEvolution, number: usize) -> Option<Self> {
        let (body, argument) = (trip.body, trip.carried[number].argument);
        let (expr, own) = (scev.of(body, argument)?, scev.loop_id(body, trip.op)?);
        let (_, _, step) = scev.exprs().as_affine(expr).filter(|&(id, ..)| id == own)?;
        let kind = if scev.exprs().is_pointer(expr) { InductionKind::Pointer } else { InductionKind::Integer };
        let induction = Self::new(trip, number, kind, integer_step(scev, step));
        let element_type = |op| body.interface::<dyn PointerArithmetic>(op)?.element_type(body, op);
        Some(Self { element_type: induction.update.and_then(element_type), ..induction })
    }

    fn float(trip: &Trip<'_>, number: usize) -> Option<Self> {
        let body = trip.body;
        let update = body.defining_op(trip.origin(trip.carried[number].next))?;
        let computed = body.float_op(update)?;
        let is_subtracted = computed.function == FloatFunction::Sub;
        (is_subtracted || computed.function == FloatFunction::Add).then_some(())?;
        let (_, value) =
            split_step(trip, &computed.operands, is_subtracted).filter(|&(own, _)| trip.number(own) == Some(number))?;
        let constant = body.constant(value).and_then(|constant| constant.as_float_bits(body.cx()));
        let constant =
            constant.zip(body.ty(value).float_format(body.cx())).map(|(bits, format)| format.bits_to_f64(bits));
        let step = Step::Float { value, is_subtracted, constant: constant.map(|c| if is_subtracted { -c } else { c }) };
        let exact = (!computed.flags.contains(FloatFlags::REASSOC)).then_some(update);
        Some(Self { exact, ..Self::new(trip, number, InductionKind::Float, step) })
    }

    fn through_casts(trip: &Trip<'_>, scev: &mut ScalarEvolution, number: usize) -> Option<Self> {
        let (body, start) = (trip.body, trip.carried[number].init);
        let Cycle { update, amount, is_subtracted, casts, extension } = Cycle::of(trip, number)?;
        let (ty, signed) = (Type::int(body.cx(), extension.bits), extension.signed);
        let (first, mut step) = (scev.of(body, start)?, scev.of(body, amount)?);
        let own = scev.loop_id(body, trip.op)?;
        scev.exprs().is_invariant(step, own).then_some(())?;
        step = scev.exprs_mut().cast(step, body.ty(start), true)?;
        if is_subtracted {
            step = scev.exprs_mut().scale(step, -1)?;
        }
        let mut predicates = Vec::new();
        for (value, expr, signed) in [(start, first, signed), (amount, step, true)] {
            let is_narrow = bit_width(body, value)? <= extension.bits;
            match body.const_int(value) {
                _ if is_narrow => {}
                Some(_) => constant_width(body, value, signed).filter(|&bits| bits <= extension.bits).map(drop)?,
                None => predicates.push(Predicate::Fits { expr, ty, signed }),
            }
        }
        predicates.push(Predicate::NoWrap { ty, signed });
        let induction = Self::new(trip, number, InductionKind::Integer, integer_step(scev, step));
        Some(Self { update: Some(update), casts, predicates, ..induction })
    }
}

fn integer_step(scev: &ScalarEvolution, expr: Expr) -> Step {
    Step::Integer { expr, constant: scev.exprs().as_constant(expr) }
}

/// The operand of a sum or difference that varies, and the invariant that moves it.
fn split_step(trip: &Trip<'_>, operands: &[Value], is_subtracted: bool) -> Option<(Value, Value)> {
    let (lhs, rhs) = (trip.origin(operands[0]), trip.origin(operands[1]));
    if trip.is_invariant(rhs) {
        Some((lhs, rhs))
    } else {
        (!is_subtracted && trip.is_invariant(lhs)).then_some((rhs, lhs))
    }
}

/// The way from an argument to its next value through one addition, and a truncation and extension or a mask.
struct Cycle {
    update: Op,
    amount: Value,
    is_subtracted: bool,
    casts: Vec<Op>,
    extension: Extension,
}

impl Cycle {
    fn of(trip: &Trip<'_>, number: usize) -> Option<Self> {
        use IntegerFunction::*;
        let (body, carried) = (trip.body, trip.carried[number]);
        let (mut value, mut step, mut casts, mut extension) = (trip.origin(carried.next), None, Vec::new(), None);
        while value != carried.argument {
            let op = body.defining_op(value).filter(|_| casts.len() <= 2)?;
            let computed = body.integer_op(op)?;
            let source = match computed.function {
                Add | Sub if step.is_none() => {
                    let (source, amount) = split_step(trip, &computed.operands, computed.function == Sub)?;
                    step = Some((op, amount, computed.function == Sub));
                    value = source;
                    continue;
                }
                And if casts.is_empty() => {
                    let (source, mask) = split_step(trip, &computed.operands, false)?;
                    extension = Some(Extension { bits: mask_width(body, mask)?, signed: false });
                    source
                }
                SignedCast | UnsignedCast if casts.is_empty() => {
                    extension = Some(Extension::of(body, value)?);
                    computed.operands[0]
                }
                SignedCast | UnsignedCast if casts.len() == 1 => computed.operands[0],
                _ => return None,
            };
            casts.insert(0, op);
            value = trip.origin(source);
        }
        let (update, amount, is_subtracted) = step?;
        Some(Self { update, amount, is_subtracted, casts, extension: extension? })
    }
}
