//! Loops that test a carried counter against a bound: one stronger test stands for those of a whole group.

use oxlir_ir::{Body, Builder, Comparison, IntegerBuilder, IntegerFunction, LoopLike, Op, Type, Value};

use super::counted::greatest_step;
use super::{build, empty};
use crate::analysis::recurrences::{Trip, bit_width};
use crate::analysis::regions::is_sure_to_end;

/// An invariant in a form that can be had before the loop.
#[derive(Clone, Copy, PartialEq)]
enum Invariant {
    Number(i64),
    Value(Value),
}

impl Invariant {
    fn of(trip: &Trip<'_>, value: Value) -> Option<Self> {
        let unchanged = trip.number(value).filter(|_| trip.is_invariant(value));
        let value = unchanged.map_or(trip.origin(value), |number| trip.carried[number].init);
        trip.body.const_int(value).map(Self::Number).or((!trip.is_inside(value)).then_some(Self::Value(value)))
    }

    fn may_be_poison(self, body: &Body) -> bool {
        matches!(self, Self::Value(value) if body.may_be_poison(value))
    }
}

/// An invariant that is added or subtracted.
#[derive(Clone, Copy, PartialEq)]
struct Offset {
    amount: Invariant,
    is_subtracted: bool,
}

/// The number of the carried value that `value` is, or is at an invariant offset from.
fn counter(trip: &Trip<'_>, value: Value) -> Option<(usize, Option<Offset>)> {
    if let Some(number) = trip.number(value) {
        return Some((number, None));
    }
    let computed = trip.body.integer_op(trip.body.defining_op(trip.origin(value))?)?;
    let at_offset = |base: usize, is_subtracted| {
        let (number, amount) =
            (trip.number(computed.operands[base])?, Invariant::of(trip, computed.operands[1 - base])?);
        Some((number, Some(Offset { amount, is_subtracted })))
    };
    match computed.function {
        IntegerFunction::Add => at_offset(0, false).or_else(|| at_offset(1, false)),
        IntegerFunction::Sub => at_offset(0, true),
        _ => None,
    }
}

/// A loop that goes on while `counter + offset` compares so with `bound`, where each trip moves the counter by `step`.
pub(super) struct Countdown {
    builder: &'static dyn IntegerBuilder,
    ty: Type,
    number: usize,
    offset: Option<Offset>,
    comparison: Comparison,
    bound: Invariant,
    step: Offset,
    is_rising: bool,
    /// How many steps lie between the first test of a group and its last.
    steps: u32,
    /// The greatest step of which so many do not overflow.
    limit: i64,
}

impl Countdown {
    pub fn of(trip: &Trip<'_>, model: &dyn LoopLike, factor: u32) -> Option<Self> {
        use Comparison::*;
        let (body, test, [first, _]) = (trip.body, trip.test?, trip.terminators());
        let is_plain = trip.blocks.len() == 2
            && model.can_carry(body, trip.op)
            && body.operands(first).split_first() == Some((&test.condition, test.forwarded))
            && trip.carried.iter().map(|carried| &carried.argument).eq(body.arguments(trip.blocks[0]));
        let compared = body.integer_op(body.defining_op(test.condition).filter(|_| is_plain)?)?;
        let (IntegerFunction::Compare(comparison), &[lhs, rhs]) = (compared.function, &compared.operands[..]) else {
            return None;
        };
        let (tested, comparison, bound) = match Invariant::of(trip, rhs) {
            Some(bound) => (lhs, comparison, bound),
            None => (rhs, comparison.swapped(), Invariant::of(trip, lhs)?),
        };
        let (number, offset) = counter(trip, tested)?;
        let step = counter(trip, trip.carried[number].next).filter(|&(own, _)| own == number)?.1?;
        let is_rising = match comparison {
            Slt | Sle | Ult | Ule => true,
            Sgt | Sge | Ugt | Uge => false,
            Ne => matches!(step.amount, Invariant::Number(..0)) == step.is_subtracted,
            Eq => return None,
        };
        let (ty, builder, limit) = (body.ty(tested), model.builder()?, greatest_step(bit_width(body, tested)?, factor));
        let countdown =
            Self { builder, ty, number, offset, comparison, bound, step, is_rising, steps: factor - 1, limit };

        let can = |function, ty| builder.can_apply(body.cx(), function, ty);
        let can_build = builder.supports(body.cx(), ty)
            && can(IntegerFunction::And, Type::I1)
            && [comparison, Ugt, Uge].into_iter().all(|comparison| can(IntegerFunction::Compare(comparison), ty));
        let is_sound = !step.amount.may_be_poison(body) && countdown.can_test_early(trip, tested);
        (can_build && is_sound && (1..=limit.into()).contains(&countdown.constant_pace().unwrap_or(1)))
            .then_some(countdown)
    }

    /// The new test comes before the ops of the first block. If one of those may never return, the loop would not have
    /// branched on the counter, so the counter must not be poison.
    fn can_test_early(&self, trip: &Trip<'_>, tested: Value) -> bool {
        let (body, carried) = (trip.body, trip.carried[self.number]);
        body.ops(trip.blocks[0]).all(|op| is_sure_to_end(body, op))
            || trip.origin(carried.next) == tested
                && !body.may_be_poison(carried.init)
                && !self.bound.may_be_poison(body)
    }

    /// Whether the step's amount has to be negated to give how far a trip moves towards the bound.
    fn is_negated(&self) -> bool {
        self.is_rising == self.step.is_subtracted
    }

    fn constant_pace(&self) -> Option<i128> {
        let Invariant::Number(amount) = self.step.amount else { return None };
        Some(if self.is_negated() { -i128::from(amount) } else { amount.into() })
    }

    fn value(&self, b: &Builder<'_>, invariant: Invariant) -> Value {
        match invariant {
            Invariant::Number(number) => self.builder.constant(b, self.ty, number),
            Invariant::Value(value) => value,
        }
    }

    /// How far the last test of a group is from the first, and a condition without which that is meaningless.
    fn reach(&self, b: &Builder<'_>) -> (Value, Option<Value>) {
        let (ints, number) = (self.builder, |number| self.builder.constant(b, self.ty, number));
        if let Some(pace) = self.constant_pace() {
            return (number(pace as i64 * i64::from(self.steps)), None);
        }
        let amount = self.value(b, self.step.amount);
        let pace = if self.is_negated() { ints.sub(b, number(0), amount) } else { amount };
        let fits = ints.apply(b, IntegerFunction::Compare(Comparison::Uge), &[number(self.limit), pace]);
        (ints.mul(b, pace, number(self.steps.into())), Some(fits))
    }

    /// Makes `groups`, a copy of the loop, go on while a whole group of trips is left. It then does nothing else, and
    /// its results are its carried values.
    pub fn install(&self, body: &mut Body, model: &dyn LoopLike, groups: Op) {
        use Comparison::*;
        let arguments: Vec<Value> = model.carried(body, groups).iter().map(|carried| carried.argument).collect();
        let [first, second] = [0, 1].map(|index| body.blocks(body.regions(groups)[index])[0]);
        [first, second].into_iter().for_each(|block| empty(body, block, &[]));
        let old = [body.arguments(second), body.results(groups)].map(<[Value]>::to_vec);
        old.iter().for_each(|values| body.erase_values(values));
        let mut resume = |&argument: &Value| {
            body.append_result(groups, body.ty(argument));
            body.append_argument(second, body.ty(argument), body.location(groups))
        };
        let resumed: Vec<Value> = arguments.iter().map(&mut resume).collect();
        let [test, end] = [first, second].map(|block| body.last_op(block).expect("`empty` leaves the terminator"));
        body.set_operands(end, &resumed);

        let ints = self.builder;
        let (bound, (reach, fits)) = build(body, groups, |b| (self.value(b, self.bound), self.reach(b)));
        let goes_on = build(body, test, |b| {
            let compare = |comparison, lhs, rhs| ints.apply(b, IntegerFunction::Compare(comparison), &[lhs, rhs]);
            let mut tested = arguments[self.number];
            if let Some(Offset { amount, is_subtracted }) = self.offset {
                let amount = b.before(groups, || self.value(b, amount));
                tested = if is_subtracted { ints.sub(b, tested, amount) } else { ints.add(b, tested, amount) };
            }
            // If the first test passes, the distance is exact as an unsigned number, and no step within it wraps.
            let passes = (self.comparison != Ne).then(|| compare(self.comparison, tested, bound));
            let distance = if self.is_rising { ints.sub(b, bound, tested) } else { ints.sub(b, tested, bound) };
            let is_far =
                compare(if matches!(self.comparison, Sle | Sge | Ule | Uge) { Uge } else { Ugt }, distance, reach);
            passes.into_iter().chain(fits).fold(is_far, |all, one| ints.apply(b, IntegerFunction::And, &[all, one]))
        });
        body.set_operands(test, &[&[goes_on], &arguments[..]].concat());
    }
}
