//! What is known about each value, and what must be forgotten with it.

use oxlir_ir::{Body, Table, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Expr;

/// How many of the values that have one expression are remembered, the latest ones.
const MAX_HOLDERS: usize = 8;

/// When a value is poison. Its expression does not tell: that has no flags, and `x - x` has no `x`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Poison {
    Never,
    /// Only where a fresh expansion of its expression would be.
    AsExpanded,
    Maybe,
}

#[derive(Clone, Copy)]
pub(super) struct Facts {
    pub expr: Expr,
    pub poison: Poison,
}

#[derive(Clone, Default)]
struct Entry {
    facts: Option<Facts>,
    /// The values whose facts were derived from this one.
    dependents: SmallVec<[Value; 4]>,
}

pub(super) struct Cache {
    entries: Table<Value, Entry>,
    holders: FxHashMap<Expr, SmallVec<[Value; 4]>>,
}

impl Cache {
    pub fn new(body: &Body) -> Self {
        Self { entries: Table::new(body, Entry::default()), holders: FxHashMap::default() }
    }

    pub fn get(&self, value: Value) -> Option<Facts> {
        self.entries[value].facts
    }

    /// Records `facts`, until `value` or one of `sources` is forgotten.
    pub fn insert(&mut self, value: Value, facts: Facts, sources: impl IntoIterator<Item = Value>) {
        self.entries[value].facts = Some(facts);
        sources.into_iter().for_each(|source| self.entries[source].dependents.push(value));
        if facts.poison != Poison::Maybe {
            let holders = self.holders.entry(facts.expr).or_default();
            if holders.len() == MAX_HOLDERS {
                holders.remove(0);
            }
            holders.push(value);
        }
    }

    /// Values that can stand in for an expansion of `expr`, wherever they are in scope.
    pub fn holders(&self, expr: Expr) -> impl Iterator<Item = Value> + '_ {
        let still_holds = move |facts: Facts| facts.expr == expr && facts.poison != Poison::Maybe;
        self.holders
            .get(&expr)
            .into_iter()
            .flatten()
            .copied()
            .filter(move |&value| self.get(value).is_some_and(still_holds))
    }

    /// Forgets `value` and all that was derived from it.
    pub fn forget(&mut self, value: Value) {
        let mut pending = SmallVec::<[Value; 8]>::from_slice(&[value]);
        while let Some(value) = pending.pop() {
            if self.entries[value].facts.is_some() || !self.entries[value].dependents.is_empty() {
                pending.extend(std::mem::take(&mut self.entries[value]).dependents);
            }
        }
    }
}
