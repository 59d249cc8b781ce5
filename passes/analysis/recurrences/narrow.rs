//! The narrowest integer type that a reduction can be computed in.

use oxlir_ir::{Body, IntegerFunction, NoWrap, Op, Type, Value};

use super::chain::{Chain, Link};
use super::kind::ReductionKind;
use super::trip::Trip;

/// A reduction can be computed in a type that is narrower than some of its ops have.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Narrowed {
    /// The type, or that of each element. The start and the inputs are truncated to it.
    pub ty: Type,
    /// Whether the result is widened again by its sign, and not with zeros.
    pub signed: bool,
    /// Whether the loop itself widens its exit value so. After no trips the result is still the whole start.
    pub is_extended: bool,
    /// The casts and masks of the running value and of the inputs, which that type makes needless.
    pub casts: Vec<Op>,
}

/// All bits of a value follow from its low `bits`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Extension {
    pub bits: u32,
    pub signed: bool,
}

impl Extension {
    /// How `value` is widened, if a cast does that.
    pub fn of(body: &Body, value: Value) -> Option<Self> {
        let cast = body.integer_op(body.defining_op(value)?)?;
        let signed = cast.function == IntegerFunction::SignedCast;
        let bits =
            bit_width(body, cast.operands[0]).filter(|_| signed || cast.function == IntegerFunction::UnsignedCast)?;
        (bits < bit_width(body, value)?).then_some(Self { bits, signed })
    }
}

/// The width of an integer or `index`, or of each element.
pub(crate) fn bit_width(body: &Body, value: Value) -> Option<u32> {
    let element = body.ty(value).element_or_self(body.cx());
    if element == Type::INDEX { Some(64) } else { element.int_width(body.cx()) }
}

/// How many low bits widen to the constant `value`, by its sign or with zeros.
pub(crate) fn constant_width(body: &Body, value: Value, signed: bool) -> Option<u32> {
    match body.const_int(value)? {
        number if signed => Some(65 - (number ^ number >> 63).leading_zeros()),
        number => (number >= 0).then(|| 64 - number.leading_zeros()),
    }
}

/// How many bits `value` has set, if it is a constant with just some low ones.
pub(super) fn mask_width(body: &Body, value: Value) -> Option<u32> {
    body.const_int(value).filter(|&mask| mask > 0 && mask & mask.wrapping_add(1) == 0).map(i64::trailing_ones)
}

/// How many low bits of `result` are ever read.
fn demanded_bits(body: &Body, result: Value, width: u32) -> u32 {
    let demand = |user| {
        let computed = body.integer_op(user).filter(|computed| computed.no_wrap == NoWrap::default())?;
        match computed.function {
            IntegerFunction::SignedCast | IntegerFunction::UnsignedCast => bit_width(body, body.result(user)),
            IntegerFunction::And => computed.operands.iter().find_map(|&mask| constant_width(body, mask, false)),
            _ => None,
        }
    };
    body.users(result).map(|user| demand(user).unwrap_or(width).min(width)).max().unwrap_or(0)
}

/// Where a chain starts and ends.
pub(super) struct Ends {
    pub start: Value,
    /// What the value that leaves the loop is.
    pub exit: Link,
    /// The result that holds it, unless it also leaves in another way.
    pub only_result: Option<Value>,
}

/// The outer `None` says that the chain's casts lose bits that are needed, so that it is no reduction.
pub(super) fn narrow(trip: &Trip<'_>, chain: &Chain, kind: ReductionKind, ends: &Ends) -> Option<Option<Narrowed>> {
    let body = trip.body;
    let Some(width) = bit_width(body, ends.start) else { return chain.casts.is_empty().then_some(None) };
    let kept = chain.casts.iter().map(|&(_, bits)| bits).fold(width, u32::min);
    let demanded = ends.only_result.map_or(width, |result| demanded_bits(body, result, width));
    let is_plain = chain.casts.is_empty() || kind == ReductionKind::And && !chain.changes_type;
    // Where the high bits are never read, either extension would do: keep the one that the chain uses.
    let low = |bits| {
        let mut own = chain.casts.iter().filter_map(|&(op, _)| Extension::of(body, body.result(op)));
        own.find(|own| own.bits == bits).unwrap_or(Extension { bits, signed: false })
    };
    let (extension, is_extended) = match ends.exit {
        _ if !is_plain && !kind.is_modular() => return None,
        _ if kind.is_modular() && (1..=kept).contains(&demanded) && demanded < width => (low(demanded), false),
        _ if is_plain => match common_extension(body, chain, kind, ends.start).filter(|_| chain.casts.is_empty()) {
            Some(extension) if extension.bits < width => (extension, false),
            _ => return Some(None),
        },
        Link::Running(Some(extension)) if extension.bits == kept && kept < width => (extension, true),
        _ if demanded <= kept => (low(kept), false),
        _ => return None,
    };
    let is_needless = |&&input: &&Value| Extension::of(body, input).is_some_and(|own| own.bits == extension.bits);
    let of_inputs = chain.inputs.iter().filter(is_needless).filter_map(|&input| body.defining_op(input));
    let of_chain = chain.casts.iter().filter(|&&(_, bits)| bits >= extension.bits).map(|&(op, _)| op);
    let ty = Type::int(body.cx(), extension.bits);
    Some(Some(Narrowed { ty, signed: extension.signed, is_extended, casts: of_chain.chain(of_inputs).collect() }))
}

/// The extension that the start and all inputs have, if the kind keeps it.
fn common_extension(body: &Body, chain: &Chain, kind: ReductionKind, start: Value) -> Option<Extension> {
    use ReductionKind::*;
    let signed = chain.inputs.iter().find_map(|&input| Extension::of(body, input))?.signed;
    let is_kept = matches!(kind, And | Or | Xor | UMin | UMax) || signed && matches!(kind, SMin | SMax);
    let needed = |&value| match Extension::of(body, value) {
        Some(own) => (own.signed == signed).then_some(own.bits),
        None => constant_width(body, value, signed),
    };
    let bits = chain.inputs.iter().chain([&start]).try_fold(1, |most: u32, value| Some(most.max(needed(value)?)))?;
    is_kept.then_some(Extension { bits, signed })
}
