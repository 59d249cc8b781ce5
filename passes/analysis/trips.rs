//! How values pass from one trip of a loop to the next.

use oxlir_ir::{Body, Carried, IntegerFunction, LoopLike, Op, Value, ValueOwner};
use smallvec::SmallVec;

/// How many ops [`update_ops`] looks at.
const SEARCH_LIMIT: usize = 32;

/// The loop that `value` is a block argument of, its model, the index of the region, and the argument's position.
fn owner(body: &Body, value: Value) -> Option<(Op, &'static dyn LoopLike, usize, usize)> {
    let ValueOwner::Argument(block, position) = body.owner(value) else { return None };
    let region = body.block_region(block).filter(|&region| body.entry(region) == Some(block))?;
    let op = body.region_owner(region)?;
    let model = body.interface::<dyn LoopLike>(op)?;
    Some((op, model, model.regions(body, op).iter().position(|&own| own == region)?, position))
}

/// What a loop's test passes on as `value`, if that is an argument of its second region; otherwise `value`.
pub fn before_test(body: &Body, value: Value) -> Value {
    let passed = owner(body, value).filter(|&(.., region, _)| region == 1);
    passed.and_then(|(op, model, _, position)| model.test(body, op)?.forwarded.get(position).copied()).unwrap_or(value)
}

/// The loop that carries `argument`, and how.
pub fn carrier(body: &Body, argument: Value) -> Option<(Op, Carried)> {
    let (op, model, ..) = owner(body, argument)?;
    Some((op, model.find_carried(body, op, argument)?))
}

/// Whether the results of the loop `op` are just those of `carried`, in order.
pub fn are_all_results(body: &Body, op: Op, carried: &[Carried]) -> bool {
    carried.iter().map(|carried| carried.result).eq(body.results(op).iter().copied().map(Some))
}

/// The loop whose result `result` is, and the value within it that the result is the last of: what the test passes on,
/// or else the argument of a carried value, as a trip that did not run would have seen it.
pub fn last_value(body: &Body, result: Value) -> Option<(Op, Value)> {
    let ValueOwner::Result(op, position) = body.owner(result) else { return None };
    let model = body.interface::<dyn LoopLike>(op)?;
    let inner = match model.test(body, op) {
        Some(test) => *test.forwarded.get(position)?,
        None => model.find_carried(body, op, result)?.argument,
    };
    Some((op, inner))
}

/// The additions, subtractions and pointer steps that lead from a carried value to its next; none if there is no such
/// path.
pub fn update_ops(body: &Body, carried: Carried) -> SmallVec<[Op; 4]> {
    let (mut path, mut allowance) = (SmallVec::new(), SEARCH_LIMIT);
    reaches(body, carried.next, carried.argument, &mut path, &mut allowance);
    path
}

fn reaches(body: &Body, value: Value, argument: Value, path: &mut SmallVec<[Op; 4]>, allowance: &mut usize) -> bool {
    let value = before_test(body, value);
    let Some(op) = body.defining_op(value).filter(|_| *allowance > 0) else { return value == argument };
    *allowance -= 1;
    let inputs = match body.integer_op(op) {
        Some(sum) if matches!(sum.function, IntegerFunction::Add | IntegerFunction::Sub) => sum.operands,
        _ => body.pointer_offset(op).map(|offset| offset.base).into_iter().collect(),
    };
    let found = inputs.into_iter().any(|input| reaches(body, input, argument, path, allowance));
    path.extend(found.then_some(op));
    found
}
