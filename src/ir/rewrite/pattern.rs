//! Patterns: their roots, what they see, and sets of them.

use std::ops::Deref;

use super::{Listener, Rewriter};
use crate::{Body, Builder, InsertPoint, IntoValues, Op, OpDef, TypedOp};

/// What a pattern's first parameter may be: a typed op, an [`Implementor`] of an interface, or any [`Op`].
pub trait Root: Sized {
    /// The one kind of op that can be this root, if there is only one.
    const ONLY: Option<&'static OpDef> = None;

    /// `op` as this root, if it is one.
    fn select(body: &Body, op: Op) -> Option<Self>;
}

impl<T: TypedOp> Root for T {
    const ONLY: Option<&'static OpDef> = Some(T::DEF);

    fn select(body: &Body, op: Op) -> Option<Self> {
        body.cast(op)
    }
}

impl Root for Op {
    fn select(_: &Body, op: Op) -> Option<Self> {
        Some(op)
    }
}

/// An op with its model of an interface, as in `Implementor<dyn LoopLike>`.
pub struct Implementor<I: ?Sized + 'static> {
    /// The op.
    pub op: Op,
    /// Its model.
    pub model: &'static I,
}

impl<I: ?Sized> Clone for Implementor<I> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<I: ?Sized> Copy for Implementor<I> {}

impl<I: ?Sized> Root for Implementor<I> {
    fn select(body: &Body, op: Op) -> Option<Self> {
        Some(Self { op, model: body.interface(op)? })
    }
}

/// Proof that a pattern changed the IR. Only a [`Match`] gives one.
#[must_use = "return it from the pattern"]
pub struct Rewritten(());

/// A pattern's view of the IR. It derefs to [`Body`] for reading, and is consumed by the one change that it allows.
pub struct Match<'a, S = ()> {
    rewriter: Rewriter<'a, S>,
    root: Op,
}

impl<S> Deref for Match<'_, S> {
    type Target = Body;

    #[inline]
    fn deref(&self) -> &Body {
        &self.rewriter
    }
}

impl<'a, S: Listener> Match<'a, S> {
    /// The op that the pattern is tried on.
    pub fn root(&self) -> Op {
        self.root
    }

    /// The state, for reading.
    pub fn shared(&self) -> &S {
        self.rewriter.shared()
    }

    /// The IR and the state together, as a query of a cached analysis needs them.
    pub fn state(&mut self) -> (&Body, &mut S) {
        self.rewriter.state()
    }

    /// Replaces the root with the values that `scope` gives. It builds before the root, with the root's location.
    #[track_caller]
    pub fn replace<V: IntoValues>(mut self, scope: impl FnOnce(&Builder<'_>) -> V) -> Rewritten {
        let values = self.rewriter.build(InsertPoint::Before(self.root), scope).into_values();
        self.rewriter.replace_op(self.root, &values);
        Rewritten(())
    }

    /// Erases the root, whose results must be unused.
    #[track_caller]
    pub fn erase(mut self) -> Rewritten {
        self.rewriter.erase(self.root);
        Rewritten(())
    }

    /// Makes any other change.
    pub fn rewrite(mut self, change: impl FnOnce(&mut Rewriter<'a, S>)) -> Rewritten {
        change(&mut self.rewriter);
        Rewritten(())
    }

    /// Runs a transform that finds out as it goes whether there is anything to change, and says whether there was.
    pub fn try_rewrite(mut self, change: impl FnOnce(&mut Rewriter<'a, S>) -> bool) -> Option<Rewritten> {
        change(&mut self.rewriter).then_some(Rewritten(()))
    }
}

impl Match<'_> {
    /// A match for one of several patterns, of which at most one may apply.
    pub(super) fn reborrow(&mut self) -> Match<'_> {
        Match { rewriter: self.rewriter.reborrow(), root: self.root }
    }
}

impl<S: Listener> Rewriter<'_, S> {
    /// Tries one pattern on `root`, and returns whether it applied.
    pub fn try_pattern(&mut self, root: Op, pattern: impl FnOnce(Match<'_>) -> Option<Rewritten>) -> bool {
        pattern(Match { rewriter: self.hiding_state(&mut ()), root }).is_some()
    }
}

type Untyped<'p, S> = Box<dyn FnMut(Match<'_, S>) -> Option<Rewritten> + 'p>;

/// Patterns, which are tried in the order in which they were added. `S` is the state that they share.
pub struct Patterns<'p, S = ()> {
    entries: Vec<(Option<&'static OpDef>, Untyped<'p, S>)>,
}

impl<S> Default for Patterns<'_, S> {
    fn default() -> Self {
        Self { entries: Vec::new() }
    }
}

impl<'p, S: Listener> Patterns<'p, S> {
    /// No patterns.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a function or closure such as `fn(MulI, Match) -> Option<Rewritten>`.
    #[must_use]
    pub fn with<R: Root>(self, mut pattern: impl FnMut(R, Match<'_>) -> Option<Rewritten> + 'p) -> Self {
        self.with_stateful(move |root, mut m| {
            pattern(root, Match { root: m.root, rewriter: m.rewriter.hiding_state(&mut ()) })
        })
    }

    /// Adds a pattern that uses the state, such as `fn(For, Match<Cache>) -> Option<Rewritten>`.
    #[must_use]
    pub fn with_stateful<R: Root>(
        mut self,
        mut pattern: impl FnMut(R, Match<'_, S>) -> Option<Rewritten> + 'p,
    ) -> Self {
        self.entries.push((R::ONLY, Box::new(move |m| pattern(R::select(&m, m.root)?, m))));
        self
    }

    /// Tries the patterns on `root` until one applies, and returns whether one did.
    pub(crate) fn try_on(&mut self, body: &mut Body, root: Op, state: &mut S, driver: &mut dyn Listener) -> bool {
        let def = body.def(root);
        let mut candidates =
            self.entries.iter_mut().filter(|(only, _)| only.is_none_or(|only| std::ptr::eq(only, def)));
        candidates
            .any(|(_, pattern)| pattern(Match { rewriter: Rewriter::driven(body, state, driver), root }).is_some())
    }
}
