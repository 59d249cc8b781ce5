//! When a recurrence of constants, which may wrap any number of times, first fails a comparison with a constant.

use oxlir_ir::{Comparison, with_stack};

use super::known::as_order;
use super::{Number, Range};

/// How often a quadratic may jump over the numbers that fail before the search gives up.
const MAX_JUMPS: u32 = 256;
/// A jump takes a bisection for each bit, so a wide type gets only as many as this allows.
const MAX_BISECTIONS: u32 = 64 * MAX_JUMPS;

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Failure {
    At(Number),
    Never,
}

/// The first trip on which `operands`, of a recurrence of degree two at most, do not compare so with `bound`.
pub(super) fn first_failure(
    operands: &[Number],
    comparison: Comparison,
    bound: &Number,
    width: u32,
) -> Option<Failure> {
    // The numbers that pass are `count` in a row, around the circle, from `first`.
    let (modulus, signed) = (Number::power_of_two(width), comparison.is_signed());
    let (full, bound) = (Range::full(width, signed), bound.wrapped(width, signed));
    let (first, count) = match as_order(comparison) {
        None if comparison == Comparison::Eq => (bound, Number::ONE),
        None => (bound + Number::ONE, &modulus - Number::ONE),
        Some((false, gap)) => (full.min.clone(), bound - full.min + Number::from(1 - gap)),
        Some((true, gap)) => (&bound + Number::from(gap), full.max - bound + Number::from(1 - gap)),
    };
    let start = (&operands[0] - first).wrapped(width, false);
    match operands {
        _ if start >= count => Some(Failure::At(Number::ZERO)),
        _ if count == modulus => Some(Failure::Never),
        [_] => Some(Failure::Never),
        [_, step] => {
            let failing = Range { min: count - &start, max: &modulus - Number::ONE - start };
            Some(first_multiple(&step.wrapped(width, false), &modulus, &failing).map_or(Failure::Never, Failure::At))
        }
        [_, step, growth] => quadratic(start, step.clone(), growth, &count, width).map(Failure::At),
        _ => None,
    }
}

/// The least `k` for which `k * step`, modulo `modulus`, is in `target`, which lies above zero and below `modulus`.
fn first_multiple(step: &Number, modulus: &Number, target: &Range) -> Option<Number> {
    if *step == Number::ZERO {
        return None;
    }
    let direct = target.min.div_ceil(step);
    if &direct * step <= target.max {
        return Some(direct);
    }
    // The steps jump over the target. How many laps it takes to hit it is the same problem, as in Euclid's algorithm.
    let mirrored = Range { min: (-&target.max).modulo(step), max: (-&target.min).modulo(step) };
    let laps = with_stack(|| first_multiple(&modulus.modulo(step), step, &mirrored))?;
    Some((laps * modulus + &target.min).div_ceil(step))
}

/// The first trip on which `{start,+,step,+,growth}`, wrapped, is not below `count`.
fn quadratic(mut start: Number, mut step: Number, growth: &Number, count: &Number, width: u32) -> Option<Number> {
    let mut trips = Number::ZERO;
    for _ in 0..MAX_JUMPS.min(MAX_BISECTIONS / width.max(1)) {
        let at = |k: &Number| &start + &step * k + growth * k.choose(2);
        let is_inside = |k: &Number| (Number::ZERO..count.clone()).contains(&at(k));
        // Without wrapping, it moves one way up to `turn` and the other way after.
        let (toward, pull) = if growth.is_negative() { (step.clone(), -growth) } else { (-&step, growth.clone()) };
        let turn = toward.div_ceil(&pull).max(Number::ZERO);
        let (mut inside, mut outside) = (Number::ZERO, turn);
        while is_inside(&outside) {
            (inside, outside) = (outside.clone(), &outside + &outside + Number::ONE);
        }
        while &outside - &inside > Number::ONE {
            let middle = (&inside + &outside).div_floor(&2.into());
            if is_inside(&middle) { inside = middle } else { outside = middle }
        }
        (start, step) = (at(&outside).wrapped(width, false), (&step + growth * &outside).wrapped(width, true));
        trips = trips + outside;
        if start >= *count {
            return Some(trips);
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use oxlir_ir::Comparison::*;

    use super::*;

    #[test]
    fn a_wide_square_is_followed_for_fewer_jumps() {
        // The squares pass 2^width at 2^(width/2), and next hit `target` after some laps.
        let found = |width: u32, laps: i64| {
            let trip = Number::power_of_two(width / 2) * Number::from(laps) + Number::ONE;
            let target = (&trip * &trip).wrapped(width, true);
            first_failure(&[0.into(), 1.into(), 2.into()], Ne, &target, width) == Some(Failure::At(trip))
        };
        assert_eq!([found(64, 8), found(1024, 2), found(1024, 8)], [true, true, false]);
    }

    #[test]
    fn every_three_bit_recurrence_fails_when_stepping_says() {
        for (comparison, bits) in [Eq, Ne, Slt, Sle, Sgt, Sge, Ult, Ule, Ugt, Uge]
            .into_iter()
            .flat_map(|c| (0..4096).map(move |bits| (c, bits)))
        {
            let [start, step, growth, bound] = [0, 3, 6, 9].map(|shift| Number::from(bits >> shift).wrapped(3, true));
            let fails = |k: &Number| {
                let value = &start + &step * k + &growth * k.choose(2);
                let order = value.wrapped(3, comparison.is_signed()).cmp(&bound.wrapped(3, comparison.is_signed()));
                match as_order(comparison) {
                    None => order.is_eq() != (comparison == Eq),
                    Some((is_swapped, gap)) => (if is_swapped { order } else { order.reverse() } as i64) < gap,
                }
            };
            let expected = (0..16).map(Number::from).find(fails);
            let operands = [start.clone(), step.clone(), growth.clone()];
            let operands = &operands[..if growth == Number::ZERO { 2 } else { 3 }];
            // Only a quadratic that never fails may go unanswered, which takes its full search: sample those.
            if expected.is_some() || operands.len() == 2 || bits % 64 == 0 {
                let found =
                    first_failure(operands, comparison, &bound, 3).or((operands.len() == 3).then_some(Failure::Never));
                assert_eq!(
                    found,
                    Some(expected.map_or(Failure::Never, Failure::At)),
                    "{operands:?} {comparison:?} {bound}"
                );
            }
        }
    }
}
