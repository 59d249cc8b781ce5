//! Tracing a memref or pointer back to the object that it refers to.

use oxlir_ir::{
    ArgumentPromises, Attribute, Body, EffectKind, GlobalAddress, Op, Value, ValueOwner, ViewKind, ViewLike,
};
use smallvec::SmallVec;

use super::AliasAnalysis;
use crate::analysis::trips::carrier;

/// How many views may lie between a carried pointer and its next value.
const STEP_LIMIT: usize = 8;

/// Where some memory comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Root {
    /// What the op of this result allocates.
    Allocation(Value),
    /// The global with this name.
    Global(Attribute),
    /// An argument of the function that is promised to be the only way to its memory.
    NoAlias(Value),
    /// Any other argument of the function.
    Argument(Value),
    /// A value that is not traced further, such as a loaded pointer or the result of a call, a selection or a region.
    Unknown(Value),
    /// All the memory that a call could reach.
    Anything,
}

impl Root {
    /// The value from which every way to the object is derived, if there is one.
    pub(super) fn local(self) -> Option<Value> {
        match self {
            Self::Allocation(value) | Self::NoAlias(value) => Some(value),
            _ => None,
        }
    }

    pub(super) fn is_local(self) -> bool {
        self.local().is_some()
    }
}

/// The memory that a memref or pointer refers to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Object {
    /// Where it comes from.
    pub root: Root,
    /// The nearest op with distinct results that it is reached through, and the number of that result.
    pub distinct: Option<(Op, usize)>,
}

impl Object {
    pub(super) const ANYTHING: Self = Self { root: Root::Anything, distinct: None };

    pub(super) fn is_distinct_from(self, other: Self) -> bool {
        self.distinct.zip(other.distinct).is_some_and(|(ours, theirs)| ours.0 == theirs.0 && ours.1 != theirs.1)
    }
}

/// What `value` is a view of, with the model that says so.
pub(super) fn view_source(body: &Body, value: Value) -> Option<(Value, &'static dyn ViewLike)> {
    let op = body.defining_op(value)?;
    let model = body.interface::<dyn ViewLike>(op)?;
    Some((model.source(body, op, value)?, model))
}

/// The first value of a carried one that each trip only moves within its object.
fn walked_from(body: &Body, argument: Value) -> Option<Value> {
    let (_, carried) = carrier(body, argument)?;
    let steps = std::iter::successors(Some(carried.next), |&value| Some(view_source(body, value)?.0));
    steps.take(STEP_LIMIT).any(|value| value == argument).then_some(carried.init)
}

impl AliasAnalysis<'_> {
    /// The object that a memref or pointer refers to.
    pub fn object(&mut self, body: &Body, mut value: Value) -> Object {
        let mut path: SmallVec<[(Value, Option<&dyn ViewLike>); 4]> = SmallVec::new();
        let mut object = loop {
            if let Some(&known) = self.views.get(&value) {
                break known;
            }
            let view = view_source(body, value).map(|(source, model)| (source, Some(model)));
            let Some((source, model)) = view.or_else(|| Some((walked_from(body, value)?, None))) else {
                let object = Object { root: self.root(body, value), distinct: None };
                self.views.insert(value, object);
                break object;
            };
            // This entry ends the walk if views form a cycle, as they can in a graph region.
            self.views.insert(value, Object { root: Root::Unknown(value), distinct: None });
            path.push((value, model));
            value = source;
        };
        for (view, model) in path.into_iter().rev() {
            object.distinct = match (model, body.owner(view)) {
                (Some(model), ValueOwner::Result(op, index)) if model.results_are_distinct() => Some((op, index)),
                _ => object.distinct.filter(|_| model.is_some_and(|model| model.kind() == ViewKind::Window)),
            };
            self.views.insert(view, object);
        }
        object
    }

    fn root(&self, body: &Body, value: Value) -> Root {
        match body.owner(value) {
            ValueOwner::Result(op, _) => {
                let mut is_fresh = false;
                body.own_effects(op, &mut |effect| {
                    is_fresh |= effect.kind == EffectKind::Allocate && effect.on == Some(value);
                });
                let global = body.interface::<dyn GlobalAddress>(op).and_then(|model| model.global(body, op));
                if is_fresh { Root::Allocation(value) } else { global.map_or(Root::Unknown(value), Root::Global) }
            }
            ValueOwner::Argument(block, index) => {
                if body.roots().first().and_then(|&region| body.entry(region)) != Some(block) {
                    return Root::Unknown(value);
                }
                let is_promised = self.function.is_some_and(|function| {
                    let model = function.body.interface::<dyn ArgumentPromises>(function.id);
                    model.is_some_and(|model| model.is_noalias(function.body, function.id, index))
                });
                if is_promised { Root::NoAlias(value) } else { Root::Argument(value) }
            }
        }
    }
}
