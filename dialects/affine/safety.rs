//! What can go wrong when affine expressions are evaluated.
//!
//! As in MLIR's lowering, a sum wraps, a product that overflows is poison, and a divisor that is not positive is
//! undefined behaviour. Intervals from constants and loop bounds rule out overflow.

use oxlir_ir::{AffineExpr, AffineOp, Body, Op, Speculation, Value, ValueOwner, with_stack};
use smallvec::SmallVec;

use super::{Applied, Apply, counters};

/// How many definitions one question may look through.
const SEARCH_LIMIT: usize = 16;

/// A map counts as one more definition for each so many nodes.
const NODES_PER_DEFINITION: usize = 6;

/// The numbers from `least` to `most`.
#[derive(Clone, Copy)]
struct Interval {
    least: i64,
    most: i64,
}

impl Interval {
    const ANY: Self = Self { least: i64::MIN, most: i64::MAX };

    fn exactly(number: i64) -> Self {
        Self { least: number, most: number }
    }

    /// The results of a sum, a product or a quotient by one positive number, unless it may overflow.
    fn combine(self, op: AffineOp, other: Self) -> Option<Self> {
        if op != AffineOp::Mul {
            return Some(Self {
                least: op.evaluate(self.least, other.least)?,
                most: op.evaluate(self.most, other.most)?,
            });
        }
        let corners = [self.least, self.most]
            .into_iter()
            .flat_map(|lhs| [other.least, other.most].map(|rhs| op.evaluate(lhs, rhs)));
        corners.into_iter().try_fold(Self { least: i64::MAX, most: i64::MIN }, |hull, corner| {
            Some(Self { least: hull.least.min(corner?), most: hull.most.max(corner?) })
        })
    }
}

/// What is known of the evaluation of some expressions.
pub(crate) struct Evaluation {
    pub may_trap: bool,
    pub may_overflow: bool,
    /// Whether a sum may differ from that of unbounded integers.
    pub may_wrap: bool,
    pub divides: bool,
    /// The greatest result is at least this.
    pub maximum_at_least: i64,
    /// The least result is at most this.
    pub minimum_at_most: i64,
}

impl Evaluation {
    pub fn of(body: &Body, applied: Applied<'_>) -> Self {
        Search { body, budget: SEARCH_LIMIT }.evaluate(applied)
    }

    /// The same, if `applied` is sure to give numbers, so that a branch may depend on them.
    pub fn if_defined(body: &Body, applied: Applied<'_>) -> Option<Self> {
        let poison = applied.dims.iter().chain(applied.symbols).any(|&operand| body.may_be_poison(operand));
        Some(Self::of(body, applied)).filter(|evaluation| !(poison || evaluation.may_trap || evaluation.may_overflow))
    }

    fn interval(&mut self, expr: &AffineExpr, inputs: &Inputs<'_>) -> Interval {
        let binary = match *expr {
            AffineExpr::Constant(number) => return Interval::exactly(number),
            AffineExpr::Dim(index) => return inputs.dims[index as usize],
            AffineExpr::Symbol(index) => return inputs.symbols[index as usize],
            AffineExpr::Binary(ref binary) => binary,
        };
        let [lhs, rhs] = with_stack(|| [&binary.lhs, &binary.rhs].map(|operand| self.interval(operand, inputs)));
        if matches!(binary.op, AffineOp::Add | AffineOp::Mul) {
            let exact = lhs.combine(binary.op, rhs);
            self.may_overflow |= exact.is_none() && binary.op == AffineOp::Mul;
            self.may_wrap |= exact.is_none() && binary.op == AffineOp::Add;
            return exact.unwrap_or(Interval::ANY);
        }
        self.divides = true;
        let Some(divisor @ 1..) = inputs.constant(&binary.rhs) else {
            self.may_trap = true;
            return Interval::ANY;
        };
        match binary.op {
            AffineOp::Mod => Interval { least: 0, most: divisor - 1 },
            op => lhs.combine(op, Interval::exactly(divisor)).unwrap_or(Interval::ANY),
        }
    }
}

struct Inputs<'a> {
    body: &'a Body,
    symbol_values: &'a [Value],
    dims: SmallVec<[Interval; 4]>,
    symbols: SmallVec<[Interval; 4]>,
}

impl Inputs<'_> {
    /// An interval would not do for a divisor: it does not rule out poison.
    fn constant(&self, expr: &AffineExpr) -> Option<i64> {
        match *expr {
            AffineExpr::Symbol(index) => self.body.const_int(self.symbol_values[index as usize]),
            _ => expr.as_constant(),
        }
    }
}

struct Search<'a> {
    body: &'a Body,
    budget: usize,
}

impl Search<'_> {
    fn evaluate(&mut self, applied: Applied<'_>) -> Evaluation {
        let [dims, symbols] = [applied.dims, applied.symbols]
            .map(|values| values.iter().map(|&value| self.interval(value).unwrap_or(Interval::ANY)).collect());
        let inputs = Inputs { body: self.body, symbol_values: applied.symbols, dims, symbols };
        let mut all = Evaluation {
            may_trap: false,
            may_overflow: false,
            may_wrap: false,
            divides: false,
            maximum_at_least: i64::MIN,
            minimum_at_most: i64::MAX,
        };
        for result in applied.results {
            let Interval { least, most } = all.interval(result, &inputs);
            all.maximum_at_least = all.maximum_at_least.max(least);
            all.minimum_at_most = all.minimum_at_most.min(most);
        }
        all
    }

    fn interval(&mut self, value: Value) -> Option<Interval> {
        let body = self.body;
        if let Some(number) = body.const_int(value) {
            return Some(Interval::exactly(number));
        }
        self.budget = self.budget.checked_sub(1)?;
        match body.owner(value) {
            ValueOwner::Result(op, _) => {
                let applied = body.cast::<Apply>(op)?.applied(body);
                self.budget = self.budget.checked_sub(applied.results.first()?.size() / NODES_PER_DEFINITION)?;
                let only = self.evaluate(applied);
                Some(Interval { least: only.maximum_at_least, most: only.minimum_at_most })
            }
            ValueOwner::Argument(..) => {
                let counters = counters(body, body.region_owner(body.value_region(value)?)?);
                let counter = counters.iter().find(|counter| counter.variable == value && counter.step > 0)?;
                let least = self.evaluate(counter.lower).maximum_at_least;
                Some(Interval {
                    least,
                    most: self.evaluate(counter.upper).minimum_at_most.saturating_sub(1).max(least),
                })
            }
        }
    }
}

/// An affine loop may be speculated if its bounds are numbers, and its counters reach them without overflow.
pub(super) fn loop_speculation(body: &Body, op: Op) -> Speculation {
    let ends = counters(body, op).iter().all(|counter| {
        let fits = |upper: Evaluation| upper.minimum_at_most.checked_add(counter.step - 1).is_some();
        counter.step > 0
            && Evaluation::if_defined(body, counter.lower).is_some()
            && Evaluation::if_defined(body, counter.upper).is_some_and(fits)
    });
    if ends { Speculation::IfRegionsAre } else { Speculation::Unsafe }
}
