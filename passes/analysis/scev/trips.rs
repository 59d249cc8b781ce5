//! How many trips a loop makes.

use oxlir_ir::{Body, Comparison, LoopLike, Type, with_stack};

use super::cache::{Extension, Key, View};
use super::carried::Part;
use super::{Expr, LoopId, Number, Range, ScalarEvolution};

/// How many complete trips a loop makes. For a loop with a test, that is how often the test passes: the region before
/// the test runs once more. Counts are unsigned, have the type of what the loop compares, and hold where it stands.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TripCount {
    /// The count.
    pub exact: Option<Expr>,
    /// What the count is at most: the exact one, if that is known.
    pub maximum: Option<Expr>,
    /// A number that the count is at most.
    pub constant_maximum: Option<Number>,
    /// Whether its test is known never to fail.
    pub is_endless: bool,
}

impl TripCount {
    /// Whether the loop is known to make only finitely many trips. An op within it may still not end.
    pub fn ends(&self) -> bool {
        self.constant_maximum.is_some()
    }
}

/// The affine recurrence that a loop compares, when that is known not to wrap.
#[derive(Clone)]
pub(super) struct Pilot {
    pub start: Expr,
    pub step: Expr,
    /// How its values are read.
    pub signed: bool,
    pub is_step_signed: bool,
    pub range: Range,
    /// What it stays below, wherever an op of the loop runs.
    pub end: Option<Expr>,
}

#[derive(Clone, Default)]
pub(super) struct Trips {
    pub count: TripCount,
    /// The greatest trip number, from zero, on which any op of the loop runs.
    pub last_trip: Option<Number>,
    pub pilot: Option<Pilot>,
}

/// A walk from `start` by `stride`, which is positive, for as long as it falls short of `end`. It does not wrap.
pub(super) struct Walk {
    pub start: Expr,
    pub end: Expr,
    pub stride: Expr,
    pub signed: bool,
    pub is_upward: bool,
}

impl ScalarEvolution {
    /// What is known of the number of trips of a loop.
    pub fn trip_count(&mut self, body: &Body, id: LoopId) -> TripCount {
        self.refresh(body);
        self.trips(body, id).count
    }

    /// The exact [trip count](ScalarEvolution::trip_count) as `ty`: truncated, or widened with the help of the flags on
    /// the ops that compute the bounds.
    pub fn trip_count_as(&mut self, body: &Body, id: LoopId, ty: Type) -> Option<Expr> {
        self.refresh(body);
        self.count_as(body, id, ty)
    }

    /// Whether the loop has a test and does nothing after it, so that its body runs once more than its trip count.
    pub fn tests_last(&mut self, body: &Body, id: LoopId) -> bool {
        self.refresh(body);
        let header = self.loops.header(id);
        let regions = body.interface::<dyn LoopLike>(header.op).map_or(&[][..], |model| model.regions(body, header.op));
        header.condition.is_some() && regions.iter().skip(1).all(|&region| body.region_ops(region).nth(1).is_none())
    }

    pub(super) fn count_as(&mut self, body: &Body, id: LoopId, ty: Type) -> Option<Expr> {
        let exact = self.trips(body, id).count.exact?;
        let is_widened = self.exprs.bits(exact) < self.exprs.width(ty) && self.exprs.number(exact, true).is_none();
        let counter = self.loops.header(id).induction.filter(|_| is_widened);
        let walk = counter.and_then(|i| self.counter_walk(body, id, Some(Extension { ty, signed: !i.unsigned })));
        walk.and_then(|walk| self.steps(body, id, &walk)).or_else(|| self.extend(body, exact, ty, false))
    }

    pub(super) fn trips(&mut self, body: &Body, id: LoopId) -> Trips {
        let key = Key::Trips(id);
        let trips = match self.cache.trips.get(&id) {
            Some(trips) => trips.clone(),
            None if self.cache.is_open(key) || !self.cache.can_open() || !self.loops.is_current(id) => Trips::default(),
            None => {
                let outer = self.cache.reader.replace(key);
                self.cache.depend_on(Key::Control(self.loop_op(id)));
                let trips = with_stack(|| self.find_trips(body, id)).unwrap_or_default();
                self.cache.reader = outer;
                self.cache.trips.insert(id, trips.clone());
                trips
            }
        };
        self.cache.depend_on(key);
        trips
    }

    fn find_trips(&mut self, body: &Body, id: LoopId) -> Option<Trips> {
        let Some(condition) = self.loops.header(id).condition else { return self.counter_trips(body, id) };
        self.cache.open(Key::Trips(id));
        let trips = self.tested_trips(body, id, condition);
        self.cache.close(&self.exprs, trips.is_some());
        trips
    }

    fn counter_walk(&mut self, body: &Body, id: LoopId, view: View) -> Option<Walk> {
        let signed = !self.loops.header(id).induction?.unsigned;
        let [start, end, stride] = [Part::Lower, Part::Upper, Part::Step]
            .map(|part| self.bound(body, id, part, view).filter(|&bound| self.exprs.is_invariant(bound, id)));
        Some(Walk { start: start?, end: end?, stride: stride?, signed, is_upward: true })
    }

    fn counter_trips(&mut self, body: &Body, id: LoopId) -> Option<Trips> {
        let width = super::width_of(body.cx(), body.ty(self.loops.header(id).induction?.variable))?;
        let Some(walk @ Walk { start, end, stride, signed, .. }) = self.counter_walk(body, id, None) else {
            let constant_maximum = Some(Range::full(width, false).max);
            return Some(Trips { count: TripCount { constant_maximum, ..TripCount::default() }, ..Trips::default() });
        };
        let [starts, ends, strides] = [start, end, stride].map(|expr| self.range_of(body, expr, signed));
        // An increment that overflows is undefined, the last one too.
        let least_stride = strides.min.max(Number::ONE);
        let max = (ends.max - Number::ONE).min(Range::full(width, signed).max - &least_stride);
        let most = (&max + Number::ONE - &starts.min).div_ceil(&least_stride).max(Number::ZERO);
        let exact = self.steps(body, id, &walk);
        let count = self.counted(body, exact, Some(most));
        let last_trip = count.constant_maximum.as_ref().map(|most| (most - Number::ONE).max(Number::ZERO));
        let range = Range { max: max.max(starts.min.clone()), min: starts.min };
        Some(Trips {
            count,
            last_trip,
            pilot: Some(Pilot { start, step: stride, signed, is_step_signed: signed, range, end: Some(end) }),
        })
    }

    /// A count that is `exact`, and no more than `most`.
    pub(super) fn counted(&mut self, body: &Body, exact: Option<Expr>, most: Option<Number>) -> TripCount {
        let by_range = exact.map(|exact| self.range_of(body, exact, false).max);
        TripCount { exact, maximum: exact, constant_maximum: most.into_iter().chain(by_range).min(), is_endless: false }
    }

    /// How many steps a walk of the loop takes.
    pub(super) fn steps(&mut self, body: &Body, id: LoopId, walk: &Walk) -> Option<Expr> {
        let &Walk { start, end, stride, signed, is_upward } = walk;
        let (op, ty) = (self.loop_op(id), self.exprs.ty(start));
        let (low, high) = if is_upward { (start, end) } else { (end, start) };
        let (below, at_most) =
            if signed { (Comparison::Slt, Comparison::Sle) } else { (Comparison::Ult, Comparison::Ule) };
        let distance = if self.holds(body, op, at_most, low, high) {
            self.exprs.sub(high, low)?
        } else if self.holds(body, op, at_most, high, low) {
            self.exprs.constant(ty, 0)
        } else {
            let reached = self.exprs.extreme(&[start, end], is_upward, signed)?;
            if is_upward { self.exprs.sub(reached, start)? } else { self.exprs.sub(start, reached)? }
        };
        if self.exprs.as_constant(stride) == Some(1) {
            return Some(distance);
        }
        // The quotient is rounded up, in the simplest way that cannot wrap.
        let [distances, strides] = [distance, stride].map(|expr| self.range_of(body, expr, false));
        if distances.max + strides.max - Number::ONE <= Range::full(self.exprs.width(ty), false).max {
            let slack = self.exprs.add_constant(stride, -1)?;
            let padded = self.exprs.add(distance, slack)?;
            return self.exprs.udiv(padded, stride);
        }
        let one = self.exprs.constant(ty, 1);
        let first =
            if self.holds(body, op, below, low, high) { one } else { self.exprs.min(&[distance, one], false)? };
        let rest = self.exprs.sub(distance, first)?;
        let later = self.exprs.udiv(rest, stride)?;
        self.exprs.add(first, later)
    }
}
