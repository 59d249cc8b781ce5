//! Carried values that are the same on every trip.

use oxlir_ir::{Body, Carried, LoopLike, Op, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::analysis::trips::before_test;

/// The block arguments of the loop `op` that always hold one value from outside it, each with that value.
pub(super) fn unchanged_arguments(body: &Body, op: Op, model: &dyn LoopLike) -> SmallVec<[(Value, Value); 2]> {
    // The arguments of the second region of a `while` loop, and what the first passes to them.
    let second = model.regions(body, op).get(1).and_then(|&region| body.entry(region));
    let passed = second.and_then(|block| Some((body.arguments(block), model.test(body, op)?.forwarded)));
    let passed =
        passed.into_iter().flat_map(|(arguments, sources)| arguments.iter().copied().zip(sources.iter().copied()));
    let is_unchanged = |&Carried { init, argument, next, .. }: &Carried| {
        next == init || [argument, init].contains(&before_test(body, next))
    };
    let unchanged = model.carried(body, op).into_iter().filter(is_unchanged);
    let mut found: SmallVec<[_; 2]> = unchanged.map(|carried| (carried.argument, carried.init)).collect();
    if second.is_some() {
        let first: FxHashMap<Value, Value> = found.iter().copied().collect();
        let fixed =
            |source| if body.is_defined_within(source, op) { first.get(&source).copied() } else { Some(source) };
        found.extend(passed.filter_map(|(argument, source)| Some((argument, fixed(source)?))));
    }
    found
}

/// Makes the users of `argument` use `value`, and returns whether there were any. The terminators of the loop `op` go
/// on handing it round.
pub(super) fn forward(body: &mut Body, op: Op, argument: Value, value: Value) -> bool {
    let mut found = false;
    body.replace_uses_if(argument, value, |body, user| {
        let is_wanted = !(body.parent_op(user) == Some(op) && body.acts_as_terminator(user));
        found |= is_wanted;
        is_wanted
    });
    found
}
