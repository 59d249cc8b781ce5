//! Where poison can come from. Branching on poison is undefined, so a branch may be speculated only if this says no.

use smallvec::{SmallVec, smallvec};

use crate::{Body, LoopLike, Op, Traits, Value, ValueOwner};

/// How many values [`Body::may_be_poison`] looks at before it assumes the worst.
const SEARCH_LIMIT: usize = 64;

/// An op that says whether it can give poison although no operand is poison. An op without a model is assumed to.
pub trait Poisonous: Sync {
    /// The answer for this instance.
    fn creates_poison(&self, body: &Body, op: Op) -> bool;
}

/// The model of an op for which the answer is always the same.
impl Poisonous for bool {
    fn creates_poison(&self, _: &Body, _: Op) -> bool {
        *self
    }
}

/// What may make a value poison.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PoisonSource {
    /// Nothing.
    None,
    /// Only a poison operand of this op.
    Operands(Op),
    /// Anything.
    Unknown,
}

impl Body {
    /// What may make `value` poison. Constants, induction variables and a function's arguments never are: passing
    /// poison to a function is undefined behaviour, as returning it is.
    pub fn poison_source(&self, value: Value) -> PoisonSource {
        match self.owner(value) {
            ValueOwner::Result(op, _) if self.has_trait(op, Traits::CONSTANT) => PoisonSource::None,
            ValueOwner::Result(op, _) => {
                let creates = self.interface::<dyn Poisonous>(op).is_none_or(|model| model.creates_poison(self, op));
                if creates { PoisonSource::Unknown } else { PoisonSource::Operands(op) }
            }
            ValueOwner::Argument(block, _) => {
                let region = self.block_region(block).filter(|&region| self.entry(region) == Some(block));
                let counts = |op| {
                    let model = self.interface::<dyn LoopLike>(op);
                    model.is_some_and(|model| model.inductions(self, op).iter().any(|i| i.variable == value))
                };
                let sound = |op| self.has_trait(op, Traits::FUNCTION) || counts(op);
                let is_sound = region.is_some_and(|region| self.region_owner(region).is_none_or(sound));
                if is_sound { PoisonSource::None } else { PoisonSource::Unknown }
            }
        }
    }

    /// Whether `value` might be poison, by the [sources](Body::poison_source) of all that it is made from.
    pub fn may_be_poison(&self, value: Value) -> bool {
        let mut seen: SmallVec<[Value; 16]> = smallvec![value];
        let mut next = 0;
        while let Some(&value) = seen.get(next) {
            next += 1;
            match self.poison_source(value) {
                PoisonSource::None => {}
                PoisonSource::Operands(op) if seen.len() <= SEARCH_LIMIT => {
                    for operand in self.operands(op) {
                        if !seen.contains(operand) {
                            seen.push(*operand);
                        }
                    }
                }
                _ => return true,
            }
        }
        false
    }
}
