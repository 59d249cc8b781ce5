//! Following a running value through the ops that update it.

use oxlir_ir::{
    Body, Comparison, FloatComparison, FloatFlags, FloatFunction, FloatOp, IntegerFunction, IntegerOp, Op, Value,
    ValueOwner,
};
use rustc_hash::FxHashMap;

use super::cone::{Choice, sources};
use super::kind::{Combiner, ReductionKind};
use super::narrow::{Extension, bit_width, mask_width};
use super::reduction::{Reduction, Reductions};
use super::trip::Trip;

/// What a value that depends on the running value is.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Link {
    /// The running value at some stage, and how its high bits follow from the low ones.
    Running(Option<Extension>),
    /// A comparison of `lhs` with `rhs`, one of which is running. Selecting `lhs` when it holds computes `picks`, and
    /// selecting `rhs` computes `rejects`.
    Comparison { lhs: Value, rhs: Value, picks: Combiner, rejects: Combiner },
}

const RUNNING: Link = Link::Running(None);

/// What the ops that depend on a running value do with it.
#[derive(Default)]
pub(super) struct Chain {
    pub links: FxHashMap<Value, Link>,
    /// Each after those that it depends on.
    pub ops: Vec<Op>,
    pub combiner: Option<Combiner>,
    /// A kind that is more particular than that of the combiner.
    pub special: Option<ReductionKind>,
    pub inputs: Vec<Value>,
    pub is_conditional: bool,
    /// The flags that all float ops have, if there is one.
    pub flags: Option<FloatFlags>,
    pub exact: Option<Op>,
    /// The casts and the masks, each with how many low bits it keeps.
    pub casts: Vec<(Op, u32)>,
    /// Whether any of those is not a mask.
    pub changes_type: bool,
}

impl Chain {
    /// Reads the values of `cone` that depend on `argument`. `None` if one of them does not fit a reduction.
    pub fn follow(trip: &Trip<'_>, inner: &mut Reductions, argument: Value, cone: &[Value]) -> Option<Self> {
        let (body, mut chain) = (trip.body, Self::default());
        chain.links.insert(argument, RUNNING);
        for &value in cone {
            let ValueOwner::Result(op, index) = body.owner(value) else { continue };
            if !sources(body, inner, value).iter().any(|&source| chain.link(trip, source).is_some()) {
                continue;
            }
            let link = if let Some(computed) = body.integer_op(op) {
                chain.integer(trip, op, &computed)
            } else if let Some(computed) = body.float_op(op) {
                chain.float(trip, op, &computed)
            } else if let Some(choice) = Choice::of_branches(body, op, index) {
                chain.choice(trip, &choice)
            } else {
                chain.inner_loop(trip, inner.ending_in(body, op, value)?)
            };
            chain.links.insert(value, link?);
            chain.ops.push(op);
        }
        if chain.combiner.is_none() && !chain.casts.is_empty() && !chain.changes_type {
            chain.combiner = Some(Combiner::Integer(IntegerFunction::And));
        }
        Some(chain)
    }

    pub fn link(&self, trip: &Trip<'_>, value: Value) -> Option<Link> {
        self.links.get(&trip.origin(value)).copied()
    }

    /// The position of the only operand that depends on the running value, if it is that value.
    fn running(&self, trip: &Trip<'_>, operands: &[Value]) -> Option<usize> {
        let mut links = operands.iter().enumerate().filter_map(|(at, &operand)| Some((at, self.link(trip, operand)?)));
        let (position, link) = links.next()?;
        (matches!(link, Link::Running(_)) && links.next().is_none()).then_some(position)
    }

    fn combine(&mut self, combiner: Combiner, inputs: impl IntoIterator<Item = Value>) -> Option<Link> {
        combiner.kind()?;
        self.inputs.extend(inputs);
        (*self.combiner.get_or_insert(combiner) == combiner).then_some(RUNNING)
    }

    fn integer(&mut self, trip: &Trip<'_>, op: Op, IntegerOp { function, operands, .. }: &IntegerOp) -> Option<Link> {
        use IntegerFunction::*;
        let body = trip.body;
        if *function == Select {
            let choice = Choice { condition: Some(operands[0]), arms: operands[1..].into(), is_select: true };
            return self.choice(trip, &choice);
        }
        let position = self.running(trip, operands)?;
        if let SignedCast | UnsignedCast = function {
            let (from, to) = (bit_width(body, operands[0])?, bit_width(body, body.result(op))?);
            self.casts.push((op, from.min(to)));
            self.changes_type = true;
            return Some(Link::Running(
                (from < to).then_some(Extension { bits: from, signed: *function == SignedCast }),
            ));
        }
        let input = trip.origin(*operands.get(1 - position.min(1))?);
        match *function {
            Compare(comparison) => {
                let [picks, rejects] = [comparison, comparison.swapped()].map(integer_extreme);
                Some(Link::Comparison { lhs: operands[0], rhs: operands[1], picks: picks?, rejects: rejects? })
            }
            And if let Some(bits) = mask_width(body, input) => {
                self.casts.push((op, bits));
                Some(Link::Running(Some(Extension { bits, signed: false })))
            }
            Sub if position == 0 => self.combine(Combiner::Integer(Add), [input]),
            function => self.combine(Combiner::Integer(function), [input]),
        }
    }

    fn float(&mut self, trip: &Trip<'_>, op: Op, FloatOp { function, operands, flags }: &FloatOp) -> Option<Link> {
        use FloatFunction::*;
        let position = self.running(trip, operands)?;
        let (combiner, needed) = match (*function, position) {
            (Compare(comparison), _) => {
                // Otherwise the order decides what becomes of a NaN, and which of two zeros stays.
                flags.contains(FloatFlags::NNAN.with(FloatFlags::NSZ)).then_some(())?;
                let [picks, rejects] = float_extremes(comparison)?.map(Combiner::Float);
                self.allow(*flags, None);
                return Some(Link::Comparison { lhs: operands[0], rhs: operands[1], picks, rejects });
            }
            (Add, _) | (Sub, 0) | (MulAdd, 2) => (Add, FloatFlags::REASSOC),
            (Mul, _) => (Mul, FloatFlags::REASSOC),
            (Div, 0) => (Mul, FloatFlags::REASSOC.with(FloatFlags::ARCP)),
            (function, _) => (function, FloatFlags::NONE),
        };
        if *function == MulAdd {
            self.special = Some(ReductionKind::FMulAdd);
        }
        self.allow(*flags, (!flags.contains(needed)).then_some(op));
        let inputs = operands.iter().enumerate().filter(|&(at, _)| at != position);
        self.combine(Combiner::Float(combiner), inputs.map(|(_, &input)| trip.origin(input)))
    }

    fn allow(&mut self, flags: FloatFlags, exact: Option<Op>) {
        self.flags = Some(self.flags.map_or(flags, |others| others.common(flags)));
        self.exact = self.exact.or(exact);
    }

    fn choice(&mut self, trip: &Trip<'_>, Choice { condition, arms, .. }: &Choice) -> Option<Link> {
        if let Some(link) = condition.and_then(|condition| self.link(trip, condition)) {
            let (Link::Comparison { lhs, rhs, picks, rejects }, &[yes, no]) = (link, &arms[..]) else { return None };
            let input = trip.origin(arms[1 - self.running(trip, arms)?]);
            let selects = |a, b| trip.is_same(yes, a) && trip.is_same(no, b);
            let combiner = if selects(lhs, rhs) { picks } else { selects(rhs, lhs).then_some(rejects)? };
            return self.combine(combiner, [input]);
        }
        let first = self.link(trip, *arms.first()?);
        let mut is_alike = true;
        for &arm in arms {
            let link = self.link(trip, arm);
            is_alike &= link == first;
            match link {
                Some(Link::Running(_)) => {}
                Some(Link::Comparison { .. }) => return None,
                None => {
                    _ = self.select(trip, arm, condition.is_some_and(|c| compares_floats(trip.body, trip.origin(c))))?
                }
            }
        }
        self.is_conditional |= arms.iter().all(|&arm| self.link(trip, arm).is_some());
        if is_alike { first } else { Some(RUNNING) }
    }

    /// Notes that `replacement` may take the running value's place. It must always be the same value.
    fn select(&mut self, trip: &Trip<'_>, replacement: Value, by_floats: bool) -> Option<Link> {
        let is_only = self.inputs.first().is_none_or(|&earlier| trip.is_same(earlier, replacement));
        if by_floats {
            self.special = Some(ReductionKind::SelectFCmp);
        }
        (is_only && trip.is_invariant(replacement)).then_some(())?;
        self.combine(Combiner::Select, self.inputs.is_empty().then(|| trip.origin(replacement)))
    }

    /// The running value is the start of `inner`, a reduction of a loop within this one.
    fn inner_loop(&mut self, trip: &Trip<'_>, inner: &Reduction) -> Option<Link> {
        self.running(trip, &[inner.start]).filter(|_| inner.store.is_none() && !inner.discards_bits)?;
        self.is_conditional |= inner.is_conditional;
        match inner.combiner {
            Combiner::Select => return self.select(trip, inner.inputs[0], inner.kind == ReductionKind::SelectFCmp),
            Combiner::Float(_) => self.allow(inner.flags, inner.exact),
            Combiner::Integer(_) => {}
        }
        self.special = self.special.or(Some(inner.kind).filter(|&kind| kind == ReductionKind::FMulAdd));
        self.combine(inner.combiner, inner.result)
    }
}

fn compares_floats(body: &Body, condition: Value) -> bool {
    body.defining_op(condition).is_some_and(|op| body.float_op(op).is_some())
}

/// What taking the first operand computes, whenever it compares so with the second.
fn integer_extreme(comparison: Comparison) -> Option<Combiner> {
    use Comparison::*;
    Some(Combiner::Integer(match comparison {
        Slt | Sle => IntegerFunction::MinSigned,
        Sgt | Sge => IntegerFunction::MaxSigned,
        Ult | Ule => IntegerFunction::MinUnsigned,
        Ugt | Uge => IntegerFunction::MaxUnsigned,
        Eq | Ne => return None,
    }))
}

/// What taking the first operand computes whenever the comparison holds, and what taking the second does.
fn float_extremes(FloatComparison { less, greater, .. }: FloatComparison) -> Option<[FloatFunction; 2]> {
    let (least, greatest) = (FloatFunction::MinNumber, FloatFunction::MaxNumber);
    (less != greater).then_some(if less { [least, greatest] } else { [greatest, least] })
}
