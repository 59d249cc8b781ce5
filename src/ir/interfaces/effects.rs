//! Memory effects and speculation: two separate questions, both answered "unknown" unless an op says more.

use crate::{Body, Op, Traits, Value};

/// What an op does to memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EffectKind {
    /// Reads it.
    Read,
    /// Changes it.
    Write,
    /// Creates it.
    Allocate,
    /// Releases it.
    Free,
}

/// One effect of one op.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Effect {
    /// What happens.
    pub kind: EffectKind,
    /// The memref or pointer that it happens to; `None` for any memory.
    pub on: Option<Value>,
}

/// Effects that `#[effects(..)]` on the op's fields cannot state. An op with a model has no others.
pub trait MemoryEffects: Sync {
    /// Reports each effect of `op` itself.
    fn effects(&self, body: &Body, op: Op, report: &mut dyn FnMut(Effect));
}

/// The model of an op that has this one effect on any memory.
impl MemoryEffects for EffectKind {
    fn effects(&self, _: &Body, _: Op, report: &mut dyn FnMut(Effect)) {
        report(Effect { kind: *self, on: None });
    }
}

/// Whether an op may run where the program would not have run it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Speculation {
    /// It might trap, have undefined behaviour or never end.
    Unsafe,
    /// It may.
    Safe,
    /// It may if every op within it may.
    IfRegionsAre,
}

/// An op whose speculation depends on its operands or properties.
pub trait Speculatable: Sync {
    /// The answer for this instance.
    fn speculation(&self, body: &Body, op: Op) -> Speculation;
}

impl Body {
    /// Reports the effects of `op` and of the ops within it. Returns `false` if there may be others that are unknown.
    pub fn effects(&self, op: Op, report: &mut dyn FnMut(Effect)) -> bool {
        self.holds_recursively(op, |op| {
            let recursive = self.has_trait(op, Traits::RECURSIVE_MEMORY_EFFECTS);
            (self.own_effects(op, report) || recursive).then_some(recursive)
        })
    }

    /// Whether `op`, with all within it, is known to touch no memory.
    #[inline]
    pub fn has_no_effects(&self, op: Op) -> bool {
        self.holds_recursively(op, |op| {
            let (recursive, mut found) = (self.has_trait(op, Traits::RECURSIVE_MEMORY_EFFECTS), false);
            let known = self.own_effects(op, &mut |_| found = true) || recursive;
            (known && !found).then_some(recursive)
        })
    }

    /// Whether `op`, with all within it, may run where the program would not have run it.
    #[inline]
    pub fn is_speculatable(&self, op: Op) -> bool {
        self.holds_recursively(op, |op| match self.own_speculation(op) {
            Speculation::Unsafe => None,
            answer => Some(answer == Speculation::IfRegionsAre),
        })
    }

    /// Whether `op` can go without a trace: nothing uses it, and it [is removable](Body::is_removable).
    #[inline]
    pub fn is_trivially_dead(&self, op: Op) -> bool {
        !self.results(op).iter().any(|&result| self.is_used(result)) && self.is_removable(op)
    }

    /// Whether `op` matters only for its results: it and all within it at most read memory or allocate their own
    /// results. Terminators, symbols and loops that may never end matter.
    #[inline]
    pub fn is_removable(&self, op: Op) -> bool {
        let is_pure_leaf = || self.has_trait(op, Traits::NO_MEMORY_EFFECT) && self.regions(op).is_empty();
        !self.acts_as_terminator(op) && !self.has_trait(op, Traits::SYMBOL) && (is_pure_leaf() || self.is_harmless(op))
    }

    fn is_harmless(&self, op: Op) -> bool {
        self.holds_recursively(op, |op| {
            let (recursive, mut harmless) = (self.has_trait(op, Traits::RECURSIVE_MEMORY_EFFECTS), true);
            let known = self.own_effects(op, &mut |effect| {
                let own = || effect.on.is_some_and(|value| self.defining_op(value) == Some(op));
                harmless &= effect.kind == EffectKind::Read || effect.kind == EffectKind::Allocate && own();
            });
            ((known || recursive) && harmless && !self.may_not_end(op)).then_some(recursive)
        })
    }

    /// The speculation of `op` itself, leaving the ops within it aside.
    #[inline]
    pub fn own_speculation(&self, op: Op) -> Speculation {
        let traits = self.def(op).traits;
        if traits.contains(Traits::ALWAYS_SPECULATABLE) {
            Speculation::Safe
        } else if traits.contains(Traits::RECURSIVELY_SPECULATABLE) {
            Speculation::IfRegionsAre
        } else {
            self.interface::<dyn Speculatable>(op).map_or(Speculation::Unsafe, |model| model.speculation(self, op))
        }
    }

    /// Reports the effects of `op` itself, and returns whether it declares them.
    #[inline]
    pub fn own_effects(&self, op: Op, report: &mut dyn FnMut(Effect)) -> bool {
        let def = self.def(op);
        if def.traits.contains(Traits::NO_MEMORY_EFFECT) {
            return true;
        }
        let mut declared = false;
        for (fields, group) in
            [(def.operands, Self::operand_group as fn(_, _, _) -> _), (def.results, Self::result_group)]
        {
            for (index, field) in fields.iter().enumerate() {
                for &kind in field.effects {
                    declared = true;
                    let values: &[Value] = group(self, op, index);
                    values.iter().for_each(|&value| report(Effect { kind, on: Some(value) }));
                }
            }
        }
        declared || self.interface::<dyn MemoryEffects>(op).map(|model| model.effects(self, op, report)).is_some()
    }

    /// Asks `test` of `op`: `None` is no, and `Some(true)` means that the ops within must pass too.
    #[inline]
    fn holds_recursively(&self, op: Op, mut test: impl FnMut(Op) -> Option<bool>) -> bool {
        let (mut next, mut pending) = (Some(op), Vec::new());
        while let Some(current) = next.or_else(|| pending.pop()) {
            next = if current == op { None } else { self.next_op(current) };
            match test(current) {
                None => return false,
                Some(false) => {}
                Some(true) => {
                    let blocks = self.regions(current).iter().flat_map(|&region| self.blocks(region));
                    pending.extend(blocks.filter_map(|&block| self.first_op(block)));
                }
            }
        }
        true
    }
}
