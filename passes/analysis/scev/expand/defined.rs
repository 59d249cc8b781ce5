//! Which values new code may be made from without adding poison.
//!
//! An expression does not tell: it has no flags, and `x - x` has no `x`. So this asks the IR. A step matters only from
//! the second trip on, hence each fact comes with the loops that must be past their first trip.

use oxlir_ir::{AffineArithmetic, Body, Bound, IntegerFunction, LoopLike, Op, PoisonSource, Value};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use crate::analysis::trips::{before_test, carrier, last_value, update_ops};

/// How many values one search looks at before it assumes the worst.
const SEARCH_LIMIT: usize = 8192;
/// How many values are followed back from those that are given.
const IMPLIED_LIMIT: usize = 128;

/// Loops that are past their first trip. A value that one of them defines is meant on its earlier trips.
pub(super) type Later = SmallVec<[Op; 2]>;

/// `later`, with `op` too.
pub(super) fn also(later: &Later, op: Op) -> Later {
    later.iter().copied().filter(|&other| other != op).chain([op]).collect()
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Verdict {
    NeverPoison,
    /// It is poison only where a given value is.
    AsGiven,
    MayBePoison,
}

/// Decides whether values are free of poison wherever some given ones are.
#[derive(Default)]
pub(super) struct Defined {
    /// The given values, and then those whose poison would reach them.
    implied: Vec<(Value, Later)>,
    /// How many of `implied` have been followed back.
    followed: usize,
    /// Values that were found never to be poison, whatever is given.
    clean: FxHashSet<Value>,
    pending: Vec<(Value, Later)>,
    seen: FxHashSet<(Value, Later)>,
}

impl Defined {
    /// Starts again from other given values.
    pub fn reset(&mut self, given: &[Value]) {
        self.implied.clear();
        self.followed = 0;
        given.iter().for_each(|&value| self.give(value, &Later::new()));
    }

    /// Takes it as given that `value` is not poison.
    pub fn give(&mut self, value: Value, later: &Later) {
        if self.implied.len() < IMPLIED_LIMIT && !self.implied.iter().any(|own| own.0 == value && own.1 == *later) {
            self.implied.push((value, later.clone()));
        }
    }

    pub fn judge(&mut self, body: &Body, value: Value, later: &Later) -> Verdict {
        if body.poison_source(value) == PoisonSource::None || self.clean.contains(&value) {
            Verdict::NeverPoison
        } else if self.search(body, value, &Later::new(), false) {
            self.clean.extend(self.seen.iter().map(|&(value, _)| value));
            Verdict::NeverPoison
        } else if !self.implied.is_empty() && self.search(body, value, later, true) {
            Verdict::AsGiven
        } else {
            Verdict::MayBePoison
        }
    }

    fn search(&mut self, body: &Body, value: Value, later: &Later, uses_given: bool) -> bool {
        self.seen.clear();
        self.pending.clear();
        self.pending.push((value, later.clone()));
        while let Some((value, later)) = self.pending.pop() {
            let value = before_test(body, value);
            let source = body.poison_source(value);
            if source == PoisonSource::None
                || self.clean.contains(&value)
                || !self.seen.insert((value, later.clone()))
                || uses_given && self.is_implied(body, value, &later)
            {
                continue;
            }
            let also_later = |op| if uses_given { also(&later, op) } else { Later::new() };
            match (source, carrier(body, value)) {
                _ if self.seen.len() > SEARCH_LIMIT => return false,
                (PoisonSource::Operands(op), _) => {
                    self.pending.extend(body.operands(op).iter().map(|&operand| (operand, later.clone())));
                }
                (_, Some((op, carried))) => {
                    self.pending.extend([(carried.next, also_later(op)), (carried.init, later)])
                }
                _ => match last_value(body, value) {
                    Some((op, inner)) => self.pending.push((inner, also_later(op))),
                    None => return false,
                },
            }
        }
        true
    }

    fn is_implied(&mut self, body: &Body, value: Value, later: &Later) -> bool {
        while let Some((value, later)) = self.implied.get(self.followed).cloned() {
            self.followed += 1;
            self.follow(body, value, &later);
        }
        let covers = |own: &Later| {
            own.iter().all(|op| later.contains(op))
                && later.iter().all(|&op| own.contains(&op) || !body.is_defined_within(value, op))
        };
        self.implied.iter().any(|(own, own_later)| *own == value && covers(own_later))
    }

    /// Adds the values whose poison would make `value` poison.
    fn follow(&mut self, body: &Body, value: Value, later: &Later) {
        let passed = before_test(body, value);
        if passed != value {
            self.give(passed, later);
        } else if let Some((op, inner)) = last_value(body, value) {
            let start = carrier(body, inner).filter(|&(_, carried)| !update_ops(body, carried).is_empty());
            start.into_iter().for_each(|(_, carried)| self.give(carried.init, later));
            self.give_bounds(body, op, later);
        } else if let Some(op) = body.defining_op(value) {
            let is_strict = body.integer_op(op).is_some_and(|computed| computed.function != IntegerFunction::Select)
                || body.pointer_offset(op).is_some()
                || body.interface::<dyn AffineArithmetic>(op).is_some();
            body.operands(op).iter().filter(|_| is_strict).for_each(|&operand| self.give(operand, later));
        } else if let Some((op, carried)) = carrier(body, value)
            && !update_ops(body, carried).is_empty()
        {
            self.give(carried.init, later);
            // The step of a step matters only from the third trip on, which `Later` cannot say.
            if !later.contains(&op) {
                self.give(carried.next, &also(later, op));
            }
        } else if let Some(op) = body.value_region(value).and_then(|region| body.region_owner(region)) {
            self.give_bounds(body, op, later);
        }
    }

    /// A loop that is entered with a poison bound is undefined.
    fn give_bounds(&mut self, body: &Body, op: Op, later: &Later) {
        let counters = body.interface::<dyn LoopLike>(op).into_iter().flat_map(|model| model.inductions(body, op));
        for bound in counters.flat_map(|counter| [counter.lower, counter.upper, counter.step]) {
            if let Bound::Value(bound) = bound {
                self.give(bound, later);
            }
        }
    }
}
