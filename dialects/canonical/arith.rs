//! The simple forms of `arith`. A float op changes only where the result is the same number, or a flag allows it.

use oxlir_ir::rewrite::{Folded, Match, Rewritten};
use oxlir_ir::{Attribute, Body, Op, Registry, Type, TypedOp, Value};

use super::{if_right_is_one, if_same_type, read_from, round_trip, source_of};
use crate::arith::*;

pub(crate) fn attach(registry: &mut Registry) {
    folds! { registry;
        CeilDivSI | CeilDivUI | FloorDivSI => if_right_is_one,
        AddF => |op, body| adds_zero(op.op(), body, -0.0, || op.fastmath(body)),
        SubF => |op, body| adds_zero(op.op(), body, 0.0, || op.fastmath(body)),
        MulF => multiply_floats,
        DivF => |op, body| if_right_is(op.op(), body, |right| right == 1.0),
        NegF => |op, body| source_of::<NegF>(body, op.operand(body)).map(Folded::Value),
        MaximumF => |op, body| extreme(op.op(), body, |right| right == f64::NEG_INFINITY),
        MinimumF => |op, body| extreme(op.op(), body, |right| right == f64::INFINITY),
        MaxNumF | MinNumF => |op, body| extreme(op.op(), body, f64::is_nan),
        TruncF => |op, body| if_same_type(op, body, exactly_widened(body, op.input(body))?),
        Bitcast => round_trip::<Bitcast>,
        CmpF => compare_floats,
    }
    patterns! { registry;
        MulF | DivF => [cancel_signs],
        ExtF | TruncF => [convert_once],
        Bitcast => [bitcast_once],
        AddUIExtended => [add_without_carry],
        MulSIExtended | MulUIExtended => [multiply_without_high_half, multiply_wide_by_zero],
    }
}

/// The number that every element of a float constant is, if an `f64` holds it exactly.
pub(super) fn float_constant(body: &Body, value: Value) -> Option<f64> {
    let (cx, constant) = (body.cx(), uniform(body, value)?);
    constant.ty(cx)?.float_format(cx).filter(|format| format.width() <= 64).and(constant.as_f64(cx))
}

/// The first operand, if the second is a constant that passes `test`.
pub(super) fn if_right_is(op: Op, body: &Body, test: impl Fn(f64) -> bool) -> Option<Folded> {
    let operands = body.operands(op);
    test(float_constant(body, operands[1])?).then_some(operands[0].into())
}

/// Only one of the two zeros leaves both zeros as they are.
fn adds_zero(op: Op, body: &Body, neutral: f64, flags: impl Fn() -> FastMath) -> Option<Folded> {
    let is_neutral = |zero: f64| zero.to_bits() == neutral.to_bits() || flags().contains(FastMath::NSZ);
    if_right_is(op, body, |right| right == 0.0 && is_neutral(right))
}

fn multiply_floats(op: MulF, body: &Body) -> Option<Folded> {
    let (right, flags) = (float_constant(body, op.rhs(body))?, op.fastmath(body));
    let is_absorbed = right == 0.0 && flags.contains(FastMath::NNAN) && flags.contains(FastMath::NSZ);
    if is_absorbed { Some(op.rhs(body).into()) } else { (right == 1.0).then(|| op.lhs(body).into()) }
}

fn extreme(op: Op, body: &Body, always_loses: fn(f64) -> bool) -> Option<Folded> {
    let operands = body.operands(op);
    if operands[0] == operands[1] { Some(operands[0].into()) } else { if_right_is(op, body, always_loses) }
}

fn compare_floats(op: CmpF, body: &Body) -> Option<Folded> {
    use FloatPredicate::*;
    let has_nan = || body.operands(op.op()).iter().any(|&value| float_constant(body, value).is_some_and(f64::is_nan));
    let holds = match op.predicate(body) {
        False => false,
        True => true,
        predicate => has_nan().then_some(matches!(predicate, Ueq | Ugt | Uge | Ult | Ule | Une | Uno))?,
    };
    (body.ty(op.result(body)) == Type::I1).then_some(Attribute::bool(holds).into())
}

/// The float that `value` is a wider copy of. A small format may lack numbers that a yet smaller one has.
fn exactly_widened(body: &Body, value: Value) -> Option<Value> {
    let is_standard = matches!(body.ty(value).element_or_self(body.cx()), Type::F32 | Type::F64);
    source_of::<ExtF>(body, value).filter(|_| is_standard)
}

/// A conversion of a wider copy may as well convert the original, if that is still a change in the same direction.
fn convert_once(op: Op, m: Match<'_>) -> Option<Rewritten> {
    let source = exactly_widened(&m, m.operands(op)[0])?;
    let width = |value| m.ty(value).element_or_self(m.cx()).bit_width(m.cx());
    (m.is::<ExtF>(op) || width(source) > width(m.result(op))).then(|| read_from(m, source))
}

fn bitcast_once(op: Bitcast, m: Match<'_>) -> Option<Rewritten> {
    source_of::<Bitcast>(&m, op.input(&m)).map(|source| read_from(m, source))
}

/// `-a * -b` is `a * b`.
fn cancel_signs(op: Op, m: Match<'_>) -> Option<Rewritten> {
    let operands = [source_of::<NegF>(&m, m.operands(op)[0])?, source_of::<NegF>(&m, m.operands(op)[1])?];
    Some(m.rewrite(|rewriter| rewriter.modify(op, |body| body.set_operands(op, &operands))))
}

fn add_without_carry(op: Op, m: Match<'_>) -> Option<Rewritten> {
    without_second_result(op, m, addi)
}

fn multiply_without_high_half(op: Op, m: Match<'_>) -> Option<Rewritten> {
    without_second_result(op, m, muli)
}

fn multiply_wide_by_zero(op: Op, m: Match<'_>) -> Option<Rewritten> {
    let zero = m.operands(op)[1];
    (uniform(&m, zero)?.as_int(m.cx())? == 0).then(|| m.replace(|_| [zero; 2]))
}

fn without_second_result(
    op: Op,
    m: Match<'_>,
    build: fn(&oxlir_ir::Builder<'_>, Value, Value) -> Value,
) -> Option<Rewritten> {
    let (lhs, rhs) = (m.operands(op)[0], m.operands(op)[1]);
    // The second value replaces no use.
    (!m.is_used(m.results(op)[1])).then(|| m.replace(|b| [build(b, lhs, rhs); 2]))
}
