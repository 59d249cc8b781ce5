//! Dividing the range of an `affine.for` into groups of trips, with bounds that stay affine.

use oxlir_ir::{AffineExpr, AffineMap, Body, Builder, InsertPoint, Op, TripGrouping, TypedOp, Value};

use super::build::concatenate;
use super::{Applied, Counter, For, Limit, Role, apply, max, min};

/// The model.
pub(super) struct AffineGroups;

impl TripGrouping for AffineGroups {
    fn can_group(&self, body: &Body, op: Op, size: u32) -> bool {
        let counter @ Counter { lower, upper, step, .. } = For::from_op_unchecked(op).counter(body);
        // The least or greatest of several results can stand in another map only if it is a symbol.
        let is_symbol =
            |&input: &Value| body.parent_region(op).is_some_and(|home| Role::of(body, input, home) == Role::Symbol);
        let is_usable =
            |bound: Applied<'_>| bound.results.len() == 1 || bound.dims.iter().chain(bound.symbols).all(is_symbol);
        step > 0
            && step.checked_mul(2 * i64::from(size)).is_some()
            && is_usable(lower)
            && is_usable(upper)
            && constant_trips(counter).is_none_or(|(_, trips)| trips >= size.into())
    }

    fn group(&self, body: &mut Body, groups: Op, op: Op, size: u32) -> bool {
        let (groups, op) = (For::from_op_unchecked(groups), For::from_op_unchecked(op));
        let (step, constant) = (op.step(body), constant_trips(op.counter(body)));
        let stride = step * i64::from(size);
        let lower = (op.lower_map(body).clone(), op.lower_operands(body).to_vec());
        let upper = (op.upper_map(body).clone(), op.upper_operands(body).to_vec());
        let b = Builder::new(body, InsertPoint::Before(groups.op()));
        let (ends, starts) = match constant {
            Some((first, trips)) => {
                let split = (i128::from(first) + trips / i128::from(size) * i128::from(stride)) as i64;
                (vec![Limit::Constant(split)], vec![Limit::Constant(split)])
            }
            None => {
                let bounds = [as_one(&b, &lower, max), as_one(&b, &upper, min)];
                let (mut map, _, inputs) = concatenate(&b, bounds.into_iter());
                map.results = vec![end_of_groups(&map.results[0], &map.results[1], step, stride)];
                let split = Limit::Value(apply(&b, &map, &inputs));
                // If the range is empty the split may be anywhere, so the old bounds stay beside it.
                (vec![split.clone(), Limit::Map(upper.0, upper.1)], vec![Limit::Map(lower.0, lower.1), split])
            }
        };
        let [(end, _, end_inputs), (start, _, start_inputs)] =
            [ends, starts].map(|limits| concatenate(&b, limits.into_iter()));
        drop(b);
        groups.set_step(body, stride);
        groups.set_upper_map(body, &end);
        body.set_operand_group(groups.op(), UPPER_GROUP, &end_inputs);
        op.set_lower_map(body, &start);
        body.set_operand_group(op.op(), LOWER_GROUP, &start_inputs);
        constant.is_none_or(|(_, trips)| trips % i128::from(size) != 0)
    }

    fn counter_after(&self, b: &Builder<'_>, _: Op, op: Op, counter: Value, trips: u32) -> Value {
        let offset = For::from_op_unchecked(op).step(&b.body()) * i64::from(trips);
        apply(b, &AffineMap::new(1, 0, [AffineExpr::Dim(0) + offset]), &[counter])
    }
}

const LOWER_GROUP: usize = 0;
const UPPER_GROUP: usize = 1;

/// The first value and the number of trips, if the bounds are numbers. The step must be positive.
fn constant_trips(Counter { lower, upper, step, .. }: Counter<'_>) -> Option<(i64, i128)> {
    let ([AffineExpr::Constant(lower)], [AffineExpr::Constant(upper)]) = (lower.results, upper.results) else {
        return None;
    };
    Some((*lower, (i128::from(*upper) - i128::from(*lower) + i128::from(step) - 1).max(0) / i128::from(step)))
}

/// A bound as a number or a value. `extreme` picks among several results.
fn as_one(
    b: &Builder<'_>,
    (map, inputs): &(AffineMap, Vec<Value>),
    extreme: fn(&Builder<'_>, &AffineMap, &[Value]) -> Value,
) -> Limit {
    match map.results[..] {
        [AffineExpr::Constant(number)] => number.into(),
        [AffineExpr::Dim(index)] => inputs[index as usize].into(),
        [AffineExpr::Symbol(index)] => inputs[(map.dims + index) as usize].into(),
        [_] => apply(b, map, inputs).into(),
        _ => extreme(b, map, inputs).into(),
    }
}

/// The value of the counter after the last whole group, if `lower < upper`. The bounds are reduced before they are
/// subtracted, because their difference may overflow.
fn end_of_groups(lower: &AffineExpr, upper: &AffineExpr, step: i64, stride: i64) -> AffineExpr {
    let excess = (upper.clone() % stride - lower.clone() % stride + (step - 1)) % stride;
    upper.clone() + (step - 1) - excess
}
