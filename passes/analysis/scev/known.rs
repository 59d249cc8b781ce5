//! Comparisons that certainly hold at an op: by ranges, by the form of the operands, and by the loops and conditions
//! around the op.

use oxlir_ir::{Body, Comparison, Conditional, IntegerFunction, Op, Region, Type, Value};
use smallvec::SmallVec;

use super::cache::Key;
use super::carried::Part;
use super::derive::{constant_of, view_as};
use super::expr::Operands;
use super::{Expr, ExprKind, Number, Range, ScalarEvolution, is_transparent, width_of};

/// How many of the ops around an op are asked for facts.
const MAX_GUARDS: usize = 12;
/// How deep a proof looks into minima, maxima and recurrences, and into conjunctions.
pub(super) const MAX_PROOF_DEPTH: u32 = 3;

/// A comparison that holds.
type Fact = (Comparison, Expr, Expr);
type Guards = SmallVec<[Fact; 8]>;

/// An expression, with what it can be in the reading of a comparison.
type Ranged<'a> = (Expr, &'a Range);

/// An order as `(is_swapped, gap)`: after any swap, the second operand is at least `gap` above the first.
pub(super) fn as_order(comparison: Comparison) -> Option<(bool, i64)> {
    use Comparison::*;
    match comparison {
        Eq | Ne => None,
        Slt | Ult => Some((false, 1)),
        Sle | Ule => Some((false, 0)),
        Sgt | Ugt => Some((true, 1)),
        Sge | Uge => Some((true, 0)),
    }
}

impl ScalarEvolution {
    /// Whether `lhs` certainly compares so with `rhs` whenever `at` runs. Both must be in scope there.
    pub fn is_known(&mut self, body: &Body, at: Op, comparison: Comparison, lhs: Expr, rhs: Expr) -> bool {
        self.refresh(body);
        self.holds(body, at, comparison, lhs, rhs)
    }

    pub(super) fn holds(&mut self, body: &Body, at: Op, comparison: Comparison, lhs: Expr, rhs: Expr) -> bool {
        assert!(self.exprs.ty(lhs) == self.exprs.ty(rhs), "the operands of a comparison must have one type");
        let difference = self.exprs.sub(lhs, rhs).and_then(|difference| self.exprs.number(difference, true));
        match (comparison, difference) {
            (Comparison::Eq | Comparison::Ne, Some(number)) => {
                (number == Number::ZERO) == (comparison == Comparison::Eq)
            }
            _ if self.exprs.is_pointer(lhs) => false,
            _ if self.follows(body, &[], comparison, lhs, rhs) => true,
            _ if self.exprs.number(lhs, true).and(self.exprs.number(rhs, true)).is_some() => false,
            _ => {
                let guards = self.guards(body, at, self.exprs.ty(lhs));
                !guards.is_empty() && self.follows(body, &guards, comparison, lhs, rhs)
            }
        }
    }

    fn follows(&mut self, body: &Body, guards: &[Fact], comparison: Comparison, lhs: Expr, rhs: Expr) -> bool {
        use Comparison::*;
        if guards.iter().any(|&fact| fact == (comparison, lhs, rhs) || fact == (comparison.swapped(), rhs, lhs)) {
            return true;
        }
        let Some((is_swapped, gap)) = as_order(comparison) else {
            let mut follows = |order| self.follows(body, guards, order, lhs, rhs);
            return if comparison == Eq {
                [Sle, Sge].into_iter().all(follows)
            } else {
                [Slt, Sgt, Ult, Ugt].into_iter().any(&mut follows)
            };
        };
        let ((low, high), signed) = (if is_swapped { (rhs, lhs) } else { (lhs, rhs) }, comparison.is_signed());
        let needed = Number::from(gap);
        if guards.is_empty() {
            return self.gap(body, low, high, signed, MAX_PROOF_DEPTH) >= needed;
        }
        guards.iter().any(|&fact| {
            self.orders(body, fact, signed).into_iter().any(|(x, y, between)| {
                // low <= x <= y <= high, where the fact also keeps `x` from the top and `y` from the bottom.
                let [low_range, x_range, y_range, high_range] =
                    [low, x, y, high].map(|e| self.range_of(body, e, signed));
                let x_range = Range { max: &y_range.max - &between, min: x_range.min.clone() }.meet(&x_range);
                let y_range = Range { min: &x_range.min + &between, max: y_range.max.clone() }.meet(&y_range);
                let below = self.gap_within(body, (low, &low_range), (x, &x_range), signed, MAX_PROOF_DEPTH);
                let above = self.gap_within(body, (y, &y_range), (high, &high_range), signed, MAX_PROOF_DEPTH);
                below + between + above >= needed
            })
        })
    }

    /// What a fact says in one reading: triples `(x, y, gap)` with `x + gap <= y`.
    fn orders(&mut self, body: &Body, (comparison, a, b): Fact, signed: bool) -> SmallVec<[(Expr, Expr, Number); 2]> {
        let both = [(a, b), (b, a)].into_iter();
        match as_order(comparison) {
            None if comparison == Comparison::Eq => both.map(|(x, y)| (x, y, Number::ZERO)).collect(),
            None => both
                .filter(|&(x, y)| !self.gap(body, x, y, signed, 1).is_negative())
                .map(|(x, y)| (x, y, Number::ONE))
                .collect(),
            Some((is_swapped, gap)) => {
                let (x, y) = if is_swapped { (b, a) } else { (a, b) };
                // The two readings agree where neither operand is negative.
                let applies = comparison.is_signed() == signed || self.is_natural(body, if signed { y } else { x });
                applies.then(|| (x, y, gap.into())).into_iter().collect()
            }
        }
    }

    /// A number that `high - low`, without wrapping, is at least.
    fn gap(&mut self, body: &Body, low: Expr, high: Expr, signed: bool, depth: u32) -> Number {
        let [low_range, high_range] = [low, high].map(|expr| self.range_of(body, expr, signed));
        self.gap_within(body, (low, &low_range), (high, &high_range), signed, depth)
    }

    fn gap_within(&mut self, body: &Body, low: Ranged<'_>, high: Ranged<'_>, signed: bool, depth: u32) -> Number {
        if low.0 == high.0 {
            return Number::ZERO;
        }
        let (width, mut best) = (self.exprs.bits(low.0), &high.1.min - &low.1.max);
        if low.1.min == low.1.max && high.1.min == high.1.max {
            return best;
        }
        if let Some(difference) = self.exprs.sub(high.0, low.0) {
            let difference = self.range_of(body, difference, true);
            if low.1.plus(&difference).fits(width, signed) || high.1.minus(&difference).fits(width, signed) {
                best = best.max(difference.min);
            }
        }
        let Some(depth) = depth.checked_sub(1) else { return best };
        for (expr, is_high) in [(high.0, true), (low.0, false)] {
            let (bounds, is_each) = self.bounding_operands(body, expr, signed, is_high);
            let gaps = bounds.into_iter().map(|bound| {
                let bound = (bound, &self.range_of(body, bound, signed));
                let (low, high) = if is_high { (low, bound) } else { (bound, high) };
                self.gap_within(body, low, high, signed, depth)
            });
            best = if is_each { gaps.max() } else { gaps.min() }.into_iter().fold(best, Number::max);
        }
        best
    }

    /// Operands that bound `expr` from below or from above, and whether each of them does or only some one.
    fn bounding_operands(&mut self, body: &Body, expr: Expr, signed: bool, from_below: bool) -> (Operands, bool) {
        let operands = Operands::from_slice(self.exprs.operands(expr));
        match (self.exprs.kind(expr), &*operands) {
            (ExprKind::Max { signed: own }, few) if own == signed && few.len() <= 4 => (operands, from_below),
            (ExprKind::Min { signed: own }, few) if own == signed && few.len() <= 4 => (operands, !from_below),
            (ExprKind::Recurrence(_), &[start, step]) => {
                let step = self.range_of(body, step, signed);
                let moves_away = if from_below { !step.min.is_negative() } else { step.max <= Number::ZERO };
                ((moves_away && self.never_wraps(body, expr, signed)).then_some(start).into_iter().collect(), true)
            }
            _ => (Operands::new(), true),
        }
    }

    /// What the loops and conditions around `at` say about expressions of type `ty`.
    fn guards(&mut self, body: &Body, at: Op, ty: Type) -> Guards {
        let (mut guards, mut region) = (Guards::new(), body.parent_region(at));
        for _ in 0..MAX_GUARDS {
            let Some(inner) = region else { break };
            let Some(owner) = body.region_owner(inner).filter(|&owner| is_transparent(body, owner)) else { break };
            self.cache.depend_on(Key::Control(owner));
            self.add_guard(body, owner, inner, ty, &mut guards);
            region = body.parent_region(owner);
        }
        guards
    }

    /// Adds what holds because `owner` runs `region`.
    fn add_guard(&mut self, body: &Body, owner: Op, region: Region, ty: Type, guards: &mut Guards) -> Option<()> {
        let (is_first, floor) = (body.regions(owner)[0] == region, self.scopes.floor(body, region));
        let Some(id) = self.loops.id(body, owner, &mut self.exprs) else {
            let condition = body.interface::<dyn Conditional>(owner)?.condition(body, owner)?;
            return self.add_condition(body, (condition, is_first), ty, floor, MAX_PROOF_DEPTH, guards);
        };
        let header = self.loops.header(id);
        if let Some(condition) = header.condition.filter(|_| !is_first) {
            return self.add_condition(body, (condition, true), ty, floor, MAX_PROOF_DEPTH, guards);
        }
        let induction = header
            .induction
            .filter(|i| width_of(body.cx(), body.ty(i.variable)).is_some_and(|width| width <= self.exprs.width(ty)))?;
        let signed = !induction.unsigned;
        let upper = self.bound(body, id, Part::Upper, view_as(body, induction.variable, ty, signed))?;
        let (counter, upper) =
            (self.read_as(body, induction.variable, ty, signed, floor)?, self.exprs.cast(upper, ty, signed)?);
        guards.push((if signed { Comparison::Slt } else { Comparison::Ult }, counter, upper));
        Some(())
    }

    fn add_condition(
        &mut self,
        body: &Body,
        (condition, is_true): (Value, bool),
        ty: Type,
        floor: usize,
        depth: u32,
        guards: &mut Guards,
    ) -> Option<()> {
        match self.test(body, condition, is_true, floor)? {
            Test::Compare(comparison, operands) => {
                (width_of(body.cx(), body.ty(operands[0]))? <= self.exprs.width(ty)).then_some(())?;
                let signed = comparison.is_signed() || as_order(comparison).is_none();
                let [lhs, rhs] = operands.map(|operand| self.read_as(body, operand, ty, signed, floor));
                guards.push((comparison, lhs?, rhs?));
            }
            Test::All(parts) => {
                let depth = depth.checked_sub(1)?;
                parts.into_iter().for_each(|part| _ = self.add_condition(body, part, ty, floor, depth, guards));
            }
        }
        Some(())
    }

    /// What it takes for `condition` to be true, or to be false.
    pub(super) fn test(&mut self, body: &Body, condition: Value, is_true: bool, floor: usize) -> Option<Test> {
        let computed = self.condition(body, condition, floor)?;
        let operands = [computed.operands[0], computed.operands[1]];
        match (computed.function, is_true) {
            (IntegerFunction::Compare(comparison), _) => {
                Some(Test::Compare(if is_true { comparison } else { comparison.negated() }, operands))
            }
            (IntegerFunction::And, true) | (IntegerFunction::Or, false) => {
                Some(Test::All(operands.into_iter().map(|operand| (operand, is_true)).collect()))
            }
            (IntegerFunction::Xor, _) => {
                self.cache.depend_on(Key::Value(operands[1], None));
                let flips = constant_of(body, operands[1])? != Number::ZERO;
                Some(Test::All(SmallVec::from_slice(&[(operands[0], is_true != flips)])))
            }
            _ => None,
        }
    }
}

/// The meaning of a condition.
pub(super) enum Test {
    Compare(Comparison, [Value; 2]),
    /// Each of these conditions is true or false, as given.
    All(SmallVec<[(Value, bool); 2]>),
}
