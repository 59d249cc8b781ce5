//! Loops made of regions.

use smallvec::SmallVec;

use crate::{Applied, Body, IntegerBuilder, Op, Region, Value};

/// A bound or step of an induction variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bound {
    /// A value from outside the loop.
    Value(Value),
    /// A number that the op holds.
    Constant(i64),
    /// Fixed while the loop runs, but not one value: the minimum of several affine expressions, for example.
    Opaque,
}

impl Bound {
    /// The number, if it is known; sign-extended.
    pub fn as_constant(self, body: &Body) -> Option<i64> {
        match self {
            Self::Value(value) => body.const_int(value),
            Self::Constant(number) => Some(number),
            Self::Opaque => None,
        }
    }
}

/// A variable that counts from `lower`, by a positive `step`, while it is below `upper`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Induction {
    /// The block argument.
    pub variable: Value,
    /// Its first value.
    pub lower: Bound,
    /// The first value that it does not take.
    pub upper: Bound,
    /// What each trip adds.
    pub step: Bound,
    /// Whether the comparison with `upper` is unsigned.
    pub unsigned: bool,
}

/// New bounds for an [`Induction`]: values of one type, from outside the loop.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bounds {
    /// Its first value.
    pub lower: Value,
    /// The first value that it does not take.
    pub upper: Value,
    /// What each trip adds.
    pub step: Value,
    /// Whether the comparison with `upper` is unsigned.
    pub unsigned: bool,
}

/// The test that ends the first region of a loop without a counter. That region runs once more than the others.
#[derive(Clone, Copy, Debug)]
pub struct LoopTest<'a> {
    /// An `i1`. The loop goes on while it is true.
    pub condition: Value,
    /// What becomes the arguments of the second region if the loop goes on, and its results if not.
    pub forwarded: &'a [Value],
}

/// A value that one trip hands to the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Carried {
    /// What the first trip sees.
    pub init: Value,
    /// The block argument that a trip sees it as.
    pub argument: Value,
    /// What the next trip sees.
    pub next: Value,
    /// The loop's result that holds the last `next`, or `init` after no trips, if there is one.
    pub result: Option<Value>,
}

impl Carried {
    /// Whether `value` is its argument or its result.
    pub fn is_seen_as(&self, value: Value) -> bool {
        self.argument == value || self.result == Some(value)
    }
}

/// An op that runs its regions repeatedly.
pub trait LoopLike: Sync {
    /// The regions that repeat.
    fn regions<'a>(&self, body: &'a Body, op: Op) -> &'a [Region] {
        body.regions(op)
    }

    /// Its counters: none for a `while` loop, several for a loop over a grid.
    fn inductions(&self, _body: &Body, _op: Op) -> SmallVec<[Induction; 1]> {
        SmallVec::new()
    }

    /// What the [opaque](Bound::Opaque) bounds of its only counter are, if affine maps give them: it starts at the
    /// greatest of the first expressions, and stays below the least of the second.
    fn affine_bounds<'a>(&self, _body: &'a Body, _op: Op) -> Option<[Applied<'a>; 2]> {
        None
    }

    /// The test that decides whether it goes on, if it has no counter and there is no other way out.
    fn test<'a>(&self, _body: &'a Body, _op: Op) -> Option<LoopTest<'a>> {
        None
    }

    /// Creates the integer ops that go with this loop, such as those that compute its bounds.
    fn builder(&self) -> Option<&'static dyn IntegerBuilder> {
        None
    }

    /// Whether [`LoopLike::set_induction`] takes any bounds, of any integer type.
    fn can_set_induction(&self, _body: &Body, _op: Op) -> bool {
        false
    }

    /// Gives its only counter new bounds, in place, and their type.
    fn set_induction(&self, _body: &mut Body, _op: Op, _bounds: Bounds) {
        panic!("a `LoopLike` whose `can_set_induction` says yes must implement `set_induction`")
    }

    /// Whether trips run one after another, so that values can be carried.
    fn is_sequential(&self) -> bool {
        true
    }

    /// The values that it carries from trip to trip.
    fn carried(&self, _body: &Body, _op: Op) -> SmallVec<[Carried; 4]> {
        SmallVec::new()
    }

    /// The carried value that has `value` as its argument or its result. The default searches them all.
    fn find_carried(&self, body: &Body, op: Op, value: Value) -> Option<Carried> {
        self.carried(body, op).into_iter().find(|carried| carried.is_seen_as(value))
    }

    /// Whether [`LoopLike::append_carried`] would succeed. A model that has that method needs this one too.
    fn can_carry(&self, _body: &Body, _op: Op) -> bool {
        false
    }

    /// Carries one more value for each of `inits`, in place, after the existing ones. Each is handed on unchanged until
    /// [`LoopLike::set_next`] says otherwise. Returns `false`, and changes nothing, if this loop cannot.
    fn append_carried(&self, _body: &mut Body, _op: Op, _inits: &[Value]) -> bool {
        false
    }

    /// Whether [`LoopLike::remove_carried`] would succeed, and [`LoopLike::remove_forwarded`] if the loop has a test.
    /// A model that has those methods needs this one too.
    fn can_remove_carried(&self, _body: &Body, _op: Op) -> bool {
        false
    }

    /// Drops the carried values with these rising `indices`, in place. Each must be handed on unchanged, with no other
    /// use of its argument or result. Returns `false`, and changes nothing, if this loop cannot.
    fn remove_carried(&self, _body: &mut Body, _op: Op, _indices: &[usize]) -> bool {
        false
    }

    /// Drops the values with these rising `indices` that its [test](LoopLike::test) forwards, with the arguments and the
    /// results that receive them, which must be unused. Returns `false`, and changes nothing, if this loop cannot.
    fn remove_forwarded(&self, _body: &mut Body, _op: Op, _indices: &[usize]) -> bool {
        false
    }

    /// Sets what the carried value number `index` is on the next trip. `next` must be in scope at the terminator of the
    /// last repeating region.
    fn set_next(&self, body: &mut Body, op: Op, index: usize, next: Value) {
        let last = self.regions(body, op).last().and_then(|&region| body.terminator(body.entry(region)?));
        body.set_operand(last.expect("a loop that carries values ends in a terminator"), index, next);
    }
}

impl Body {
    /// Whether `op` has a model of [`LoopLike`]. An op without regions costs no look-up.
    #[inline]
    pub fn is_loop(&self, op: Op) -> bool {
        !self.regions(op).is_empty() && self.interface::<dyn LoopLike>(op).is_some()
    }

    /// Whether `op` itself, leaving the ops within it aside, may run for ever: it is a loop without a counter, or has
    /// a region of several blocks.
    #[inline]
    pub fn may_not_end(&self, op: Op) -> bool {
        let regions = self.regions(op);
        let is_uncounted = |model: &dyn LoopLike| model.inductions(self, op).is_empty();
        regions.iter().any(|&region| self.blocks(region).len() > 1)
            || !regions.is_empty() && self.interface::<dyn LoopLike>(op).is_some_and(is_uncounted)
    }
}
