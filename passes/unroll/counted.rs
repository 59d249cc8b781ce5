//! Dividing the range of a loop whose bounds are values.

use oxlir_ir::{
    Body, Bound, Bounds, Builder, Comparison, Induction, IntegerBuilder, IntegerFunction, LoopLike, Op, TripGrouping,
    Type, Value,
};

use super::build;
use crate::analysis::recurrences::bit_width;

/// The model for any loop that has [`LoopLike::set_induction`] and a builder.
pub(super) struct ByArithmetic;

/// The greatest step of which `count` fit in a positive signed number of `width` bits, and in an `i64`.
pub(super) fn greatest_step(width: u32, count: u32) -> i64 {
    (i64::MAX >> (64 - width.clamp(1, 64))) / i64::from(count)
}

/// A loop's counter, with what is known of its bounds as the loop reads them.
struct Range {
    model: &'static dyn LoopLike,
    builder: &'static dyn IntegerBuilder,
    induction: Induction,
    ty: Type,
    width: u32,
    step: Option<i128>,
    /// The first value and the number of trips.
    constant: Option<(i128, i128)>,
}

impl Range {
    fn of(body: &Body, op: Op) -> Option<Self> {
        let model = body.interface::<dyn LoopLike>(op).filter(|model| model.can_set_induction(body, op))?;
        let induction @ Induction { variable, lower, upper, step, unsigned } = *model.inductions(body, op).first()?;
        let (ty, width) = (body.ty(variable), bit_width(body, variable)?);
        let builder = model.builder().filter(|builder| builder.supports(body.cx(), ty))?;
        let number = |bound: Bound| match i128::from(bound.as_constant(body)?) {
            number if unsigned && number < 0 => (width <= 64).then(|| number + (1 << width)),
            number => Some(number),
        };
        let step = number(step);
        let constant = match (number(lower), number(upper), step) {
            (Some(lower), Some(upper), Some(step @ 1..)) if width <= 64 => {
                Some((lower, (upper - lower + step - 1).max(0) / step))
            }
            _ => None,
        };
        Some(Self { model, builder, induction, ty, width, step, constant })
    }

    fn of_accepted(body: &Body, op: Op) -> Self {
        Self::of(body, op).expect("`can_group` has accepted the loop")
    }

    fn greater(&self) -> IntegerFunction {
        if self.induction.unsigned { IntegerFunction::MaxUnsigned } else { IntegerFunction::MaxSigned }
    }

    fn number(&self, b: &Builder<'_>, number: i128) -> Value {
        let unused = 128 - self.width.min(64);
        self.builder.constant(b, self.ty, (number << unused >> unused) as i64)
    }

    fn value(&self, b: &Builder<'_>, bound: Bound) -> Value {
        match bound {
            Bound::Value(value) => value,
            Bound::Constant(number) => self.number(b, number.into()),
            Bound::Opaque => unreachable!("`can_group` refuses opaque bounds"),
        }
    }

    /// `count` steps.
    fn steps(&self, b: &Builder<'_>, count: u32) -> Value {
        match self.step {
            _ if count == 1 => self.value(b, self.induction.step),
            Some(step) => self.number(b, step * i128::from(count)),
            None => self.builder.mul(b, self.value(b, self.induction.step), self.number(b, count.into())),
        }
    }

    /// The step of the loop over groups, and the counter's value after the last whole group.
    fn divide(&self, b: &Builder<'_>, Bounds { lower, upper, step, .. }: Bounds, size: u32) -> (Value, Value) {
        let (ints, mut stride) = (self.builder, self.steps(b, size));
        if let (Some((first, trips)), Some(step)) = (self.constant, self.step) {
            return (stride, self.number(b, first + (trips - trips % i128::from(size)) * step));
        }
        // Read as unsigned, the distance is exact even where the subtraction overflows.
        let mut distance = ints.apply(b, self.greater(), &[lower, upper]);
        let starts_at_zero = self.induction.lower.as_constant(&b.body()) == Some(0);
        if !starts_at_zero {
            distance = ints.sub(b, distance, lower);
        }
        // This counts a last, partial step. If it wraps there seems to be no whole group, which is safe.
        match self.step {
            Some(1) => {}
            Some(step) => distance = ints.add(b, distance, self.number(b, step - 1)),
            None => {
                let limit = self.number(b, greatest_step(self.width, size).into());
                let fits = ints.apply(b, IntegerFunction::Compare(Comparison::Ule), &[step, limit]);
                let rounded = ints.add(b, distance, ints.add(b, step, self.number(b, -1)));
                distance = ints.apply(b, IntegerFunction::Select, &[fits, rounded, self.number(b, 0)]);
                stride = ints.apply(b, IntegerFunction::Select, &[fits, stride, step]);
            }
        }
        let covered = ints.sub(b, distance, ints.apply(b, IntegerFunction::RemUnsigned, &[distance, stride]));
        (stride, if starts_at_zero { covered } else { ints.add(b, lower, covered) })
    }
}

impl TripGrouping for ByArithmetic {
    fn can_group(&self, body: &Body, op: Op, size: u32) -> bool {
        use IntegerFunction::{Compare, RemUnsigned, Select};
        let Some(range @ Range { induction, .. }) = &Range::of(body, op) else { return false };
        let can = |function| range.builder.can_apply(body.cx(), function, range.ty);
        ![induction.lower, induction.upper, induction.step].contains(&Bound::Opaque)
            && (1..=greatest_step(range.width, size).into()).contains(&range.step.unwrap_or(1))
            && (range.step.is_some() || can(Compare(Comparison::Ule)) && can(Select))
            && range.constant.map_or_else(|| can(range.greater()) && can(RemUnsigned), |(_, n)| n >= size.into())
    }

    fn group(&self, body: &mut Body, groups: Op, op: Op, size: u32) -> bool {
        let range = Range::of_accepted(body, op);
        let Induction { lower, upper, step, unsigned, .. } = range.induction;
        let (bounds, (stride, split)) = build(body, groups, |b| {
            let [lower, upper, step] = [lower, upper, step].map(|bound| range.value(b, bound));
            let bounds = Bounds { lower, upper, step, unsigned };
            (bounds, range.divide(b, bounds, size))
        });
        range.model.set_induction(body, groups, Bounds { upper: split, step: stride, ..bounds });
        range.model.set_induction(body, op, Bounds { lower: split, ..bounds });
        range.constant.is_none_or(|(_, trips)| trips % i128::from(size) != 0)
    }

    fn counter_after(&self, b: &Builder<'_>, groups: Op, op: Op, counter: Value, trips: u32) -> Value {
        let range = Range::of_accepted(&b.body(), op);
        range.builder.add(b, counter, b.before(groups, || range.steps(b, trips)))
    }
}
