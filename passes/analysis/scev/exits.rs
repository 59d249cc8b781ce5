//! The trip count of a loop that ends when a test fails.

use oxlir_ir::{Body, Comparison, Value};
use smallvec::SmallVec;

use super::cache::Extension;
use super::known::{MAX_PROOF_DEPTH, Test, as_order};
use super::solve::{Failure, first_failure};
use super::trips::{Pilot, Trips, Walk};
use super::{Expr, LoopId, Number, Range, ScalarEvolution, TripCount};

/// The loop whose test is being counted.
#[derive(Clone, Copy)]
struct Exit {
    id: LoopId,
    floor: usize,
    /// Whether no other part of the test can end the loop first.
    is_only: bool,
    depth: u32,
}

fn endless() -> Trips {
    Trips { count: TripCount { is_endless: true, ..TripCount::default() }, ..Trips::default() }
}

impl ScalarEvolution {
    pub(super) fn tested_trips(&mut self, body: &Body, id: LoopId, condition: Value) -> Option<Trips> {
        let floor = self.scopes.floor(body, *body.regions(self.loop_op(id)).first()?);
        let trips = self.passes(body, Exit { id, floor, is_only: true, depth: MAX_PROOF_DEPTH }, (condition, true))?;
        Some(Trips { last_trip: trips.count.constant_maximum.clone(), ..trips })
    }

    /// How many times in a row `condition` is as given.
    fn passes(&mut self, body: &Body, exit: Exit, (condition, is_true): (Value, bool)) -> Option<Trips> {
        match self.test(body, condition, is_true, exit.floor) {
            Some(Test::Compare(comparison, operands)) => self.compared(body, exit, comparison, operands),
            Some(Test::All(parts)) => {
                let exit =
                    Exit { is_only: exit.is_only && parts.len() == 1, depth: exit.depth.checked_sub(1)?, ..exit };
                let each: SmallVec<[_; 2]> = parts.into_iter().map(|part| self.passes(body, exit, part)).collect();
                each.into_iter().map(Option::unwrap_or_default).reduce(|a, b| self.sooner(a, b))
            }
            None => {
                let expr = self.read(body, condition, None, exit.floor);
                let zero = self.exprs.constant(body.ty(condition), 0);
                self.by_constants(body, exit.id, if is_true { Comparison::Ne } else { Comparison::Eq }, expr, zero)
            }
        }
    }

    /// The count of a loop that ends with the first of two tests to fail.
    fn sooner(&mut self, a: Trips, b: Trips) -> Trips {
        if a.count.is_endless || b.count.is_endless {
            return if a.count.is_endless { b } else { a };
        }
        let mut least = |a: Option<Expr>, b: Option<Expr>| {
            let (a, b) = a.zip(b)?;
            let ty = self.exprs.ty(if self.exprs.bits(a) < self.exprs.bits(b) { b } else { a });
            let both = [self.exprs.cast(a, ty, false)?, self.exprs.cast(b, ty, false)?];
            self.exprs.min(&both, false)
        };
        let (pilot, a, b) = (a.pilot.or(b.pilot), a.count, b.count);
        let (exact, maximum) = (least(a.exact, b.exact), least(a.maximum, b.maximum).or(a.maximum).or(b.maximum));
        let constant_maximum = a.constant_maximum.into_iter().chain(b.constant_maximum).min();
        Trips { count: TripCount { exact, maximum, constant_maximum, is_endless: false }, last_trip: None, pilot }
    }

    fn exactly(&mut self, body: &Body, count: Expr) -> Trips {
        Trips { count: self.counted(body, Some(count), None), ..Trips::default() }
    }

    fn compared(&mut self, body: &Body, exit: Exit, comparison: Comparison, operands: [Value; 2]) -> Option<Trips> {
        let (id, op) = (exit.id, self.loop_op(exit.id));
        let [lhs, rhs] = operands.map(|operand| self.read(body, operand, None, exit.floor));
        let [lhs_varies, rhs_varies] = [lhs, rhs].map(|expr| !self.exprs.is_invariant(expr, id));
        if rhs_varies && !lhs_varies {
            return self.compared(body, exit, comparison.swapped(), [operands[1], operands[0]]);
        }
        let zero = self.exprs.constant(self.exprs.ty(lhs), 0);
        let found = match as_order(comparison) {
            None => {
                let difference = self.exprs.sub(lhs, rhs)?;
                self.by_constants(body, id, comparison, difference, zero)
                    .or_else(|| self.by_equality(body, id, comparison, difference))
                    .or_else(|| {
                        self.by_arrival(body, exit, operands[0], difference)
                            .filter(|_| comparison == Comparison::Ne && !rhs_varies)
                    })
            }
            Some(_) if rhs_varies => self.by_approach(body, exit, comparison, operands),
            Some(_) => self
                .by_constants(body, id, comparison, lhs, rhs)
                .or_else(|| self.by_order(body, exit, comparison, (lhs, Some(operands[0])), rhs)),
        };
        found.or_else(|| {
            let [first_lhs, first_rhs] = [lhs, rhs].map(|expr| self.exprs.value_at(expr, id, zero));
            if self.holds(body, op, comparison.negated(), first_lhs?, first_rhs?) {
                return Some(self.exactly(body, zero));
            }
            self.holds(body, op, comparison, lhs, rhs).then(endless)
        })
    }

    fn by_constants(&mut self, body: &Body, id: LoopId, comparison: Comparison, lhs: Expr, rhs: Expr) -> Option<Trips> {
        let (bound, ty) = (self.exprs.number(rhs, true)?, self.exprs.ty(lhs));
        let operands: Option<SmallVec<[Number; 3]>> =
            self.as_polynomial(lhs, id)?.into_iter().map(|operand| self.exprs.number(operand, true)).collect();
        let width = self.exprs.width(ty);
        let Failure::At(trip) = first_failure(&operands?, comparison, &bound, width)? else { return Some(endless()) };
        // A quadratic can take longer to repeat than its type can count.
        let ty = if trip <= Range::full(width, false).max { ty } else { self.exprs.type_of_at_least(2 * width)? };
        let count = self.exprs.constant(ty, trip);
        Some(self.exactly(body, count))
    }

    /// The count of a loop that goes on while `difference` is zero, or while it is not.
    fn by_equality(&mut self, body: &Body, id: LoopId, comparison: Comparison, difference: Expr) -> Option<Trips> {
        let (_, start, step) = self.exprs.as_affine(difference).filter(|affine| affine.0 == id)?;
        let (ty, step) = (self.exprs.ty(start), self.exprs.number(step, true)?);
        let count = if comparison == Comparison::Eq {
            let one = self.exprs.constant(ty, 1);
            let differs = self.exprs.min(&[start, one], false)?;
            self.exprs.sub(one, differs)?
        } else {
            // `start + k * step` is zero only if the step's twos divide the start. Its odd part has an inverse.
            let twos = Some(step.trailing_zeros()).filter(|&twos| twos <= self.exprs.trailing_zeros(start))?;
            let inverse = step.div_floor(&Number::power_of_two(twos)).inverse(self.exprs.width(ty));
            let (scaled, divisor) =
                (self.exprs.scale(start, -inverse)?, self.exprs.constant(ty, Number::power_of_two(twos)));
            self.exprs.udiv(scaled, divisor)?
        };
        Some(self.exactly(body, count))
    }

    /// The count of a loop that goes on until `value` arrives at an invariant, from which it is `difference` away. Its
    /// flags make missing that undefined.
    fn by_arrival(&mut self, body: &Body, exit: Exit, value: Value, difference: Expr) -> Option<Trips> {
        let (_, start, _) = self.exprs.as_affine(difference).filter(|affine| affine.0 == exit.id && exit.is_only)?;
        let wide = self.widened(body, exit, value, true).or_else(|| self.widened(body, exit, value, false))?;
        let step = self.exprs.number(self.exprs.operands(wide)[1], true)?;
        let (distance, stride) = if step.is_negative() { (start, -step) } else { (self.exprs.scale(start, -1)?, step) };
        let stride = self.exprs.constant(self.exprs.ty(start), stride);
        let count = self.exprs.udiv(distance, stride)?;
        Some(self.exactly(body, count))
    }

    /// `value` in a type in which it has room to spare, if flags make that an affine recurrence too.
    fn widened(&mut self, body: &Body, exit: Exit, value: Value, signed: bool) -> Option<Expr> {
        let ty = self.exprs.type_of_at_least(2 * self.exprs.width(body.ty(value)))?;
        let wide = self.read(body, value, Some(Extension { ty, signed }), exit.floor);
        self.exprs.as_affine(wide).filter(|affine| affine.0 == exit.id).map(|_| wide)
    }

    /// The count of a loop that compares two recurrences, neither of which wraps.
    fn by_approach(&mut self, body: &Body, exit: Exit, comparison: Comparison, operands: [Value; 2]) -> Option<Trips> {
        use Comparison::*;
        let [lhs, rhs] = operands.map(|operand| self.widened(body, exit, operand, comparison.is_signed()));
        let difference = self.exprs.sub(lhs?, rhs?)?;
        let (zero, (is_swapped, gap)) = (self.exprs.constant(self.exprs.ty(difference), 0), as_order(comparison)?);
        let comparison = [[Sle, Slt], [Sge, Sgt]][usize::from(is_swapped)][gap as usize];
        let most = self.by_order(body, exit, comparison, (difference, None), zero)?.count;
        // Each trip brings them closer, so their own type can count the trips.
        let ty = body.ty(operands[0]);
        let fits =
            most.constant_maximum.as_ref().is_some_and(|most| *most <= Range::full(self.exprs.width(ty), false).max);
        let exact = if fits { self.exprs.cast(most.exact?, ty, false) } else { most.exact };
        Some(Trips { count: self.counted(body, exact, most.constant_maximum), ..Trips::default() })
    }

    /// The count of a loop that goes on while an affine recurrence, which may be that of a value, is on one side of an
    /// invariant and moves toward it.
    fn by_order(
        &mut self,
        body: &Body,
        exit: Exit,
        comparison: Comparison,
        (moving, value): (Expr, Option<Value>),
        bound: Expr,
    ) -> Option<Trips> {
        let (id, start, step) = self.exprs.as_affine(moving).filter(|affine| affine.0 == exit.id)?;
        let ((is_downward, gap), signed) = (as_order(comparison)?, comparison.is_signed());
        let (ty, direction) = (self.exprs.ty(start), Number::from(if is_downward { -1 } else { 1 }));
        // Mirrored, a walk downward is one upward.
        let upward = |range: Range| range.times(&Range::exactly(direction.clone()));
        let is_step_signed = signed || is_downward;
        let mut strides = upward(self.range_of(body, step, is_step_signed));
        if strides.min < Number::ONE {
            let toward = if is_downward {
                Comparison::Slt
            } else if signed {
                Comparison::Sgt
            } else {
                Comparison::Ugt
            };
            let zero = self.exprs.constant(ty, 0);
            (strides.max >= Number::ONE && self.holds(body, self.loop_op(id), toward, step, zero)).then_some(())?;
            strides.min = Number::ONE;
        }
        let [starts, bounds] = [start, bound].map(|expr| upward(self.range_of(body, expr, signed)));
        let limit = upward(Range::full(self.exprs.width(ty), signed)).max;
        let last_passing = bounds.max - Number::from(gap);
        let most = (&last_passing + Number::ONE - &starts.min).div_ceil(&strides.min).max(Number::ZERO);

        let farthest = &last_passing + &strides.max;
        let mut pilot = None;
        if farthest <= limit {
            let range = upward(Range { min: starts.min, max: farthest.max(starts.max) });
            pilot = Some(Pilot { start, step, signed, is_step_signed, range, end: None });
        } else if !self.is_short_of(
            body,
            id,
            bound,
            upward(Range::exactly(&limit - &strides.max + Number::from(gap))),
            is_downward,
            signed,
        ) {
            // The test branches on the value, so that is never poison, and the flags of its update hold. If no number
            // fails the test, the loop is undefined unless something else ends it.
            let wide = self.widened(body, exit, value?, signed)?;
            let moves_toward = self.extend(body, step, self.exprs.ty(wide), is_step_signed)?
                == self.exprs.operands(wide)[1]
                || upward(self.range_of(body, self.exprs.operands(wide)[1], true)).min >= Number::ONE;
            let can_fail = last_passing < limit || exit.is_only && bounds.min < limit;
            (moves_toward && can_fail).then_some(())?;
        }
        let end = self.exprs.add_constant(bound, &direction * Number::from(1 - gap))?;
        let stride = self.exprs.scale(step, direction)?;
        let exact = self.steps(body, id, &Walk { start, end, stride, signed, is_upward: !is_downward });
        Some(Trips { count: self.counted(body, exact, Some(most)), last_trip: None, pilot })
    }

    /// Whether, where the loop stands, `bound` does not lie beyond the one number of `limit`.
    fn is_short_of(
        &mut self,
        body: &Body,
        id: LoopId,
        bound: Expr,
        limit: Range,
        is_downward: bool,
        signed: bool,
    ) -> bool {
        let at_most = if signed { Comparison::Sle } else { Comparison::Ule };
        limit.fits(self.exprs.bits(bound), signed) && {
            let limit = self.exprs.constant(self.exprs.ty(bound), limit.min);
            self.holds(body, self.loop_op(id), if is_downward { at_most.swapped() } else { at_most }, bound, limit)
        }
    }
}
