//! Comparisons that follow from the loops and conditionals around an op. It looks at a few ops, and caches nothing.

use oxlir_ir::{Body, Bound, Comparison, Conditional, IntegerFunction, IntegerOp, LoopLike, Op, Value};
use smallvec::SmallVec;

/// How many ops around a place are asked what they know.
const ANCESTOR_LIMIT: usize = 16;

/// How many steps one proof, or the reading of one condition, may take.
const STEP_LIMIT: usize = 48;

/// A comparison of two integers, never `>` or `>=`. A value that is a constant stands as its number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Claim {
    pub comparison: Comparison,
    pub lhs: Bound,
    pub rhs: Bound,
}

impl Claim {
    pub fn new(body: &Body, comparison: Comparison, lhs: Bound, rhs: Bound) -> Self {
        use Comparison::{Sge, Sgt, Uge, Ugt};
        let [lhs, rhs] = [lhs, rhs].map(|side| side.as_constant(body).map_or(side, Bound::Constant));
        match comparison {
            Sgt | Sge | Ugt | Uge => Self { comparison: comparison.swapped(), lhs: rhs, rhs: lhs },
            _ => Self { comparison, lhs, rhs },
        }
    }

    /// `lhs < rhs` if `is_strict`, and otherwise `lhs <= rhs`.
    pub fn below(body: &Body, lhs: Bound, rhs: Bound, is_strict: bool, unsigned: bool) -> Self {
        use Comparison::{Sle, Slt, Ule, Ult};
        Self::new(body, [[Sle, Slt], [Ule, Ult]][usize::from(unsigned)][usize::from(is_strict)], lhs, rhs)
    }

    /// Whether it is strict and whether it is unsigned, if it is an ordering.
    fn ordering(self) -> Option<(bool, bool)> {
        let is_strict = matches!(self.comparison, Comparison::Slt | Comparison::Ult);
        (!matches!(self.comparison, Comparison::Eq | Comparison::Ne))
            .then_some((is_strict, !self.comparison.is_signed()))
    }

    /// Whether it is known to hold whenever control comes to `op`, unless a side is poison.
    pub fn holds_at(self, body: &Body, op: Op) -> bool {
        let mut prover = Prover { body, facts: SmallVec::new(), steps: STEP_LIMIT };
        if !matches!((self.lhs, self.rhs), (Bound::Constant(_), Bound::Constant(_))) {
            prover.learn_around(op, self);
        }
        prover.steps = STEP_LIMIT;
        prover.proves(self)
    }
}

struct Prover<'a> {
    body: &'a Body,
    facts: SmallVec<[Claim; 12]>,
    steps: usize,
}

impl Prover<'_> {
    fn step(&mut self) -> bool {
        self.steps.checked_sub(1).map(|left| self.steps = left).is_some()
    }

    /// Learns from the ops around `op`, until one of them states `goal`.
    fn learn_around(&mut self, mut op: Op, goal: Claim) {
        let body = self.body;
        for owner in body.ancestors(op).take(ANCESTOR_LIMIT) {
            if self.facts.contains(&goal) {
                break;
            }
            let region = body.parent_region(std::mem::replace(&mut op, owner));
            if let Some(model) = body.interface::<dyn LoopLike>(owner) {
                for it in model.inductions(body, owner).iter().filter(|it| body.value_region(it.variable) == region) {
                    let counter = Bound::Value(it.variable);
                    let facts = [(it.lower, it.upper, true), (it.lower, counter, false), (counter, it.upper, true)];
                    self.facts
                        .extend(facts.map(|(lhs, rhs, strict)| Claim::below(body, lhs, rhs, strict, it.unsigned)));
                }
            } else if let Some(test) = body.interface::<dyn Conditional>(owner).and_then(|it| it.condition(body, owner))
            {
                self.learn(test, region == body.regions(owner).first().copied());
            }
        }
    }

    fn learn(&mut self, condition: Value, is_true: bool) {
        let Some(described) = described(self.body, Bound::Value(condition)).filter(|_| self.step()) else { return };
        match (described.function, &described.operands[..], is_true) {
            (IntegerFunction::Compare(comparison), &[lhs, rhs], _) => {
                let comparison = if is_true { comparison } else { comparison.negated() };
                let fact = Claim::new(self.body, comparison, Bound::Value(lhs), Bound::Value(rhs));
                self.facts.push(fact);
                if comparison == Comparison::Ne {
                    for (lhs, rhs) in [(fact.lhs, fact.rhs), (fact.rhs, fact.lhs)] {
                        self.facts.push(Claim { comparison, lhs, rhs });
                        self.facts.extend((lhs == Bound::Constant(0)).then_some(Claim {
                            comparison: Comparison::Ult,
                            lhs,
                            rhs,
                        }));
                    }
                }
            }
            (IntegerFunction::And, &[lhs, rhs], true) | (IntegerFunction::Or, &[lhs, rhs], false) => {
                self.learn(lhs, is_true);
                self.learn(rhs, is_true);
            }
            _ => {}
        }
    }

    fn proves(&mut self, claim: Claim) -> bool {
        let Claim { comparison, lhs, rhs } = claim;
        if lhs == Bound::Opaque || rhs == Bound::Opaque || !self.step() {
            return false;
        }
        if self.facts.contains(&claim) {
            return true;
        }
        let Some((is_strict, unsigned)) = claim.ordering() else {
            return match comparison {
                Comparison::Eq => lhs == rhs,
                _ => self.below(lhs, rhs, true, false) || self.below(rhs, lhs, true, false),
            };
        };
        match (lhs, rhs) {
            _ if lhs == rhs => !is_strict,
            (Bound::Constant(lhs), Bound::Constant(rhs)) if unsigned => lhs.cast_unsigned() < rhs.cast_unsigned(),
            (Bound::Constant(lhs), Bound::Constant(rhs)) => lhs < rhs,
            (Bound::Constant(0), _) if unsigned && !is_strict => true,
            _ => self.by_facts(lhs, rhs, is_strict, unsigned) || self.by_definitions(lhs, rhs, is_strict, unsigned),
        }
    }

    fn below(&mut self, lhs: Bound, rhs: Bound, is_strict: bool, unsigned: bool) -> bool {
        self.proves(Claim::below(self.body, lhs, rhs, is_strict, unsigned))
    }

    /// Through something that is known to be below `rhs`, or else above `lhs`.
    fn by_facts(&mut self, lhs: Bound, rhs: Bound, is_strict: bool, unsigned: bool) -> bool {
        (0..self.facts.len()).any(|index| {
            let fact = self.facts[index];
            let Some((gains, _)) = fact.ordering().filter(|&(_, own)| own == unsigned) else { return false };
            match rhs {
                Bound::Value(_) => fact.rhs == rhs && self.below(lhs, fact.lhs, is_strict && !gains, unsigned),
                _ => fact.lhs == lhs && self.below(fact.rhs, rhs, is_strict && !gains, unsigned),
            }
        })
    }

    fn by_definitions(&mut self, lhs: Bound, rhs: Bound, is_strict: bool, unsigned: bool) -> bool {
        use IntegerFunction::{Add, MaxSigned, MaxUnsigned, MinSigned, MinUnsigned, Or, SignedCast};
        let (body, (min, max)) =
            (self.body, if unsigned { (MinUnsigned, MaxUnsigned) } else { (MinSigned, MaxSigned) });
        if let Some(IntegerOp { function, operands, .. }) =
            described(body, lhs).filter(|it| it.function == max || it.function == min)
        {
            let is_below = |&part: &Value| self.below(Bound::Value(part), rhs, is_strict, unsigned);
            if if function == max { operands.iter().all(is_below) } else { operands.iter().any(is_below) } {
                return true;
            }
        }
        let (Bound::Value(value), Some(IntegerOp { function, operands, no_wrap })) = (rhs, described(body, rhs)) else {
            return false;
        };
        let width = |value| body.ty(value).bit_width(body.cx());
        let is_above = |&part: &Value| self.below(lhs, Bound::Value(part), is_strict, unsigned);
        match (function, &operands[..]) {
            _ if function == min => operands.iter().all(is_above),
            _ if function == max || function == Or && unsigned => operands.iter().any(is_above),
            (SignedCast, &[input]) if matches!(lhs, Bound::Constant(_)) && width(input) <= width(value) => {
                operands.iter().all(is_above)
            }
            (Add, &[a, b]) => [(a, b), (b, a)].into_iter().any(|(base, gain)| {
                let Some(gain @ 1..) = body.const_int(gain) else { return false };
                let has_room =
                    |fact: &Claim| fact.lhs == Bound::Value(base) && fact.ordering() == Some((true, unsigned));
                let is_promised = if unsigned { no_wrap.unsigned } else { no_wrap.signed };
                (is_promised || gain == 1 && self.facts.iter().any(has_room))
                    && self.below(lhs, Bound::Value(base), false, unsigned)
            }),
            _ => false,
        }
    }
}

fn described(body: &Body, side: Bound) -> Option<IntegerOp> {
    let Bound::Value(value) = side else { return None };
    body.integer_op(body.defining_op(value)?)
}
