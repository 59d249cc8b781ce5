//! Views of memory, and addresses within them.

use crate::{Attribute, Body, Op, Value};

/// How a view lies in what it is a view of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ViewKind {
    /// It has some or all of its source's elements, and its layout counts from the same address as the source's.
    Window,
    /// Its layout counts from the same address, in the same elements, but it may reach any part of the buffer.
    Relaid,
    /// It starts anywhere in the same object.
    Shifted,
}

/// An op whose result refers to memory that one of its operands refers to.
pub trait ViewLike: Sync {
    /// The operand that `result` is a view of, if it is a view.
    fn source(&self, body: &Body, op: Op, result: Value) -> Option<Value>;

    /// How its views lie in their sources.
    fn kind(&self) -> ViewKind {
        ViewKind::Shifted
    }

    /// Whether it is undefined to reach one element through two of the op's results.
    fn results_are_distinct(&self) -> bool {
        false
    }
}

/// An op whose result is the memory of a global. Globals with different names do not overlap.
pub trait GlobalAddress: Sync {
    /// The name of the global.
    fn global(&self, body: &Body, op: Op) -> Option<Attribute>;
}

/// An op that is done with its memrefs and pointers when it ends, and lets nothing learn their addresses. Its model is
/// `()`. An op with a model of [`Addressing`] or [`ViewLike`] needs none.
pub trait Borrows: Sync {}

impl Borrows for () {}

/// A function that makes promises about its arguments.
pub trait ArgumentPromises: Sync {
    /// Whether memory that is reached through argument number `index`, and written while the function runs, is reached
    /// only through pointers that are derived from that argument.
    fn is_noalias(&self, body: &Body, op: Op, index: usize) -> bool;
}

/// The one element that a load or store touches.
#[derive(Clone, Copy, Debug)]
pub struct Access<'a> {
    /// The memref or pointer.
    pub base: Value,
    /// The values that select the element.
    pub indices: &'a [Value],
    /// The affine map that turns `indices` into subscripts, if they are not subscripts already.
    pub map: Option<Attribute>,
    /// The value that is loaded or stored.
    pub value: Value,
}

/// A load or store of one element.
pub trait Addressing: Sync {
    /// What it touches.
    fn access<'a>(&self, body: &'a Body, op: Op) -> Access<'a>;

    /// How many bytes it touches at most, if its base is a pointer and that is known.
    fn bytes(&self, _body: &Body, _op: Op) -> Option<u64> {
        None
    }

    /// Whether it may promise more than a valid address, such as an alignment, which holds only where it stands.
    fn may_promise(&self, _body: &Body, _op: Op) -> bool {
        true
    }
}
