//! Taking the trips of a counted loop several at a time.

use crate::{Body, Builder, Op, Value};

/// A loop with one counter whose bounds are not plain values, so that only its dialect can divide its range. A loop
/// that has [`LoopLike::set_induction`](crate::LoopLike::set_induction) needs no model.
pub trait TripGrouping: Sync {
    /// Whether the trips of `op` can be taken `size` at a time, and there may be that many.
    fn can_group(&self, body: &Body, op: Op, size: u32) -> bool;

    /// Divides the range of `op` between it and `groups`, a copy that stands just before it. The copy gets the first
    /// trip of each whole group of `size`, and `op` the trips after the last group. Returns `false` if there are
    /// certainly none of those.
    fn group(&self, body: &mut Body, groups: Op, op: Op, size: u32) -> bool;

    /// Creates, within `groups`, what the counter of `op` is `trips` trips after it is `counter`.
    fn counter_after(&self, b: &Builder<'_>, groups: Op, op: Op, counter: Value, trips: u32) -> Value;
}
