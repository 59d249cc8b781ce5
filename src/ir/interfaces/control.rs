//! Control flow between blocks.

use crate::{Body, Op, Result, Value};

/// A terminator that passes values to the arguments of its successors. The verifier checks that they agree.
pub trait Branch: Sync {
    /// The operands that go to successor number `successor`.
    fn forwarded<'a>(&self, body: &'a Body, op: Op, successor: usize) -> &'a [Value];

    /// Checks whatever [`Branch::forwarded`] relies on beyond the op's declaration.
    fn check(&self, _body: &Body, _op: Op) -> Result<()> {
        Ok(())
    }
}
