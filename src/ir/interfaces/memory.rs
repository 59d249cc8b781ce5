//! Views of memory, and addresses within them.

use crate::{Body, Op, Value};

/// An op whose result refers to memory that one of its operands refers to.
pub trait ViewLike: Sync {
    /// The operand that `result` is a view of, if it is a view.
    fn source(&self, body: &Body, op: Op, result: Value) -> Option<Value>;
}

/// The one element that a load or store touches.
#[derive(Clone, Copy, Debug)]
pub struct Access<'a> {
    /// The memref or pointer.
    pub base: Value,
    /// The values that select the element.
    pub indices: &'a [Value],
    /// The affine map that turns `indices` into subscripts, if they are not subscripts already.
    pub map: Option<crate::Attribute>,
    /// The value that is loaded or stored.
    pub value: Value,
}

/// A load or store of one element.
pub trait Addressing: Sync {
    /// What it touches.
    fn access<'a>(&self, body: &'a Body, op: Op) -> Access<'a>;
}
