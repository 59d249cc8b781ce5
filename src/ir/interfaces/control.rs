//! Control flow between blocks, and into regions.

use crate::{Body, Op, Result, Value, Values};

/// A terminator that passes values to the arguments of its successors. The verifier checks that they agree.
pub trait Branch: Sync {
    /// The operands that go to successor number `successor`.
    fn forwarded<'a>(&self, body: &'a Body, op: Op, successor: usize) -> &'a [Value];

    /// Whether [`Branch::set_forwarded`] works.
    fn can_set_forwarded(&self) -> bool {
        false
    }

    /// Replaces the operands that go to successor number `successor`, by any number of others.
    fn set_forwarded(&self, _body: &mut Body, _op: Op, _successor: usize, _values: &[Value]) {
        panic!("a `Branch` whose `can_set_forwarded` says yes must implement `set_forwarded`")
    }

    /// [`Branch::set_forwarded`] for several successors, each named once. An op that may have many does it in one go.
    fn set_each_forwarded(&self, body: &mut Body, op: Op, changes: &[(usize, Values)]) {
        changes.iter().for_each(|(successor, values)| self.set_forwarded(body, op, *successor, values));
    }

    /// Checks whatever [`Branch::forwarded`] relies on beyond the op's declaration.
    fn check(&self, _body: &Body, _op: Op) -> Result<()> {
        Ok(())
    }
}

/// An op that runs at most one of its regions, once. Its results are the operands of the terminator that leaves it.
pub trait Conditional: Sync {
    /// The `i1` that runs the first region when true and the second, which may be empty, when false.
    fn condition(&self, _body: &Body, _op: Op) -> Option<Value> {
        None
    }
}

/// The model of a [`Conditional`] that does not say how it chooses.
impl Conditional for () {}
