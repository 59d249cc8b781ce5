//! What holds for every op with a model of [`LoopLike`].
//!
//! A carried value is never rewritten in terms of the counter, which would undo strength reduction.

use oxlir_ir::interpret::IntType;
use oxlir_ir::rewrite::{Listener, Rewriter};
use oxlir_ir::{
    Attribute, Body, Bound, Carried, Induction, InsertPoint, IntegerFunction, LoopLike, LoopTest, Op, OpDef, Value,
    Values,
};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Editor;
use super::constants::materialize;
use crate::analysis::regions::is_open;
use crate::analysis::trips::{are_all_results, before_test};
use crate::dce::drop_dead_carried;
use crate::dce::junctions::{LoopJunction, carrying_loop, forwarded, remove_carried, remove_forwarded};

pub(super) fn simplify(rewriter: &mut Editor<'_>, op: Op) -> bool {
    let Some(model) = rewriter.interface::<dyn LoopLike>(op).filter(|_| is_open(rewriter, op)) else {
        return false;
    };
    let trips = model.inductions(rewriter, op).iter().map(|induction| trips(rewriter, induction)).reduce(Trips::times);
    let by_trips = match trips {
        Some(Trips::None) => skip(rewriter, op, model),
        Some(Trips::One) => inline_only_trip(rewriter, op, model),
        Some(Trips::Several) => forward_last_values(rewriter, op, model),
        Some(Trips::Unknown) => false,
        None => inline_failing_test(rewriter, op, model),
    };
    by_trips
        || model.can_remove_carried(rewriter, op)
            && (simplify_forwarded(rewriter, op, model)
                || drop_invariants(rewriter, op, model)
                || merge_duplicates(rewriter, op, model) > 0)
}

/// Drops the carried values of the loop `op` that repeat another, and those that reach nothing but each other, with
/// the ops that compute them. Returns how many values went; none if `op` is no loop that can drop them.
pub fn drop_dead_and_duplicate_carried<S: Listener>(rewriter: &mut Rewriter<'_, S>, op: Op) -> usize {
    let Some(model) = carrying_loop(rewriter, op) else { return 0 };
    let merged =
        std::iter::repeat_with(|| merge_forwarded(rewriter, op, model) + merge_duplicates(rewriter, op, model));
    merged.take_while(|&count| count > 0).sum::<usize>() + drop_dead_carried(rewriter, op)
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Trips {
    One,
    Several,
    Unknown,
    None,
}

impl Trips {
    /// The trips of a loop over a grid.
    fn times(self, other: Self) -> Self {
        self.max(other)
    }
}

fn trips(body: &Body, induction: &Induction) -> Trips {
    let &Induction { variable, lower, upper, step, unsigned } = induction;
    if lower == upper && lower != Bound::Opaque {
        return Trips::None;
    }
    let known = || {
        let read = |bound: Bound| {
            let number = i128::from(bound.as_constant(body)?);
            let ty = IntType::of(body.cx(), body.ty(variable)).ok().filter(|ty| ty.width() <= 64)?;
            Some(if unsigned { ty.wrap(number as u128) as i128 } else { number })
        };
        let span = match read(upper) {
            Some(upper) => upper - read(lower)?,
            None => read(distance(body, induction)?)?,
        };
        Some(match read(step).filter(|&step| step > 0) {
            _ if span <= 0 => Trips::None,
            Some(step) if span <= step => Trips::One,
            Some(_) => Trips::Several,
            None => Trips::Unknown,
        })
    };
    known().unwrap_or(Trips::Unknown)
}

/// What the upper bound adds to the lower, if that sum cannot wrap.
fn distance(body: &Body, induction: &Induction) -> Option<Bound> {
    let (Bound::Value(lower), Bound::Value(upper)) = (induction.lower, induction.upper) else { return None };
    let sum = body.integer_op(body.defining_op(upper)?).filter(|sum| sum.function == IntegerFunction::Add)?;
    let is_exact = if induction.unsigned { sum.no_wrap.unsigned } else { sum.no_wrap.signed };
    (is_exact && sum.operands[0] == lower).then(|| Bound::Value(sum.operands[1]))
}

/// The carried values, if they account for the loop's results in order.
fn carried_results(body: &Body, op: Op, model: &dyn LoopLike) -> Option<SmallVec<[Carried; 4]>> {
    Some(model.carried(body, op)).filter(|carried| are_all_results(body, op, carried))
}

fn skip(rewriter: &mut Editor<'_>, op: Op, model: &dyn LoopLike) -> bool {
    let repeats_all = model.regions(rewriter, op) == rewriter.regions(op);
    let Some(carried) = carried_results(rewriter, op, model).filter(|_| repeats_all) else { return false };
    rewriter.replace_op(op, &carried.iter().map(|carried| carried.init).collect::<Values>());
    true
}

fn inline_only_trip(rewriter: &mut Editor<'_>, op: Op, model: &dyn LoopLike) -> bool {
    let (&[region], Some(carried)) = (rewriter.regions(op), carried_results(rewriter, op, model)) else { return false };
    let (&[block], inductions) = (rewriter.blocks(region), model.inductions(rewriter, op)) else { return false };
    let only_yields = |end: Op| {
        rewriter.regions(end).is_empty()
            && rewriter.operands(end).iter().eq(carried.iter().map(|carried| &carried.next))
    };
    let arguments =
        inductions.iter().map(|induction| &induction.variable).chain(carried.iter().map(|carried| &carried.argument));
    if !rewriter.terminator(block).is_some_and(only_yields) || !arguments.eq(rewriter.arguments(block)) {
        return false;
    }
    let first_value = |induction: &Induction| match (induction.lower, rewriter.ty(induction.variable)) {
        (Bound::Value(value), _) => Some(value),
        (Bound::Constant(number), ty) => materialize(rewriter, op, Attribute::int(rewriter.cx(), ty, number), ty),
        (Bound::Opaque, _) => None,
    };
    let Some(mut values) = inductions.iter().map(first_value).collect::<Option<Values>>() else { return false };
    values.extend(carried.iter().map(|carried| carried.init));
    rewriter.replace_with_block(op, block, &values);
    true
}

/// A loop that is sure to run gives what it hands on, if that comes from outside.
fn forward_last_values(rewriter: &mut Editor<'_>, op: Op, model: &dyn LoopLike) -> bool {
    let is_fixed = |carried: &Carried| {
        carried.result.is_some_and(|result| rewriter.is_used(result)) && !rewriter.is_defined_within(carried.next, op)
    };
    let fixed: SmallVec<[_; 2]> = model.carried(rewriter, op).into_iter().filter(is_fixed).collect();
    for carried in &fixed {
        carried.result.into_iter().for_each(|result| rewriter.replace_uses(result, carried.next));
    }
    !fixed.is_empty()
}

/// A loop whose test is false runs its first region once.
fn inline_failing_test(rewriter: &mut Editor<'_>, op: Op, model: &dyn LoopLike) -> bool {
    let fails = |test: &LoopTest<'_>| rewriter.constant(test.condition) == Some(Attribute::FALSE);
    let Some(test) = model.test(rewriter, op).filter(fails) else { return false };
    let (&[block], carried) = (rewriter.blocks(model.regions(rewriter, op)[0]), model.carried(rewriter, op)) else {
        return false;
    };
    let Some(end) = rewriter.terminator(block) else { return false };
    if !carried.iter().map(|carried| &carried.argument).eq(rewriter.arguments(block)) {
        return false;
    }
    let inits: FxHashMap<_, _> = carried.iter().map(|carried| (carried.argument, carried.init)).collect();
    let results: Values = test.forwarded.iter().map(|value| *inits.get(value).unwrap_or(value)).collect();
    rewriter.erase(end);
    rewriter.inline_block(
        block,
        InsertPoint::Before(op),
        &carried.iter().map(|carried| carried.init).collect::<Values>(),
    );
    rewriter.replace_op(op, &results);
    true
}

/// The value that a test forwards to a junction.
fn source(junction: &LoopJunction) -> Option<Value> {
    junction.sources[0].map(|(_, value)| value)
}

/// What the test forwards need not pass through it if it comes from outside, or is the condition itself.
fn simplify_forwarded(rewriter: &mut Editor<'_>, op: Op, model: &dyn LoopLike) -> bool {
    let Some(condition) = model.test(rewriter, op).map(|test| test.condition) else { return false };
    let mut changed = false;
    for junction in forwarded(rewriter, op, model).collect::<SmallVec<[_; 4]>>() {
        let Some(value) = source(&junction) else { continue };
        for (receiver, goes_on) in junction.values().zip([true, false]) {
            let known = match rewriter.is_used(receiver) {
                true if !rewriter.is_defined_within(value, op) => Some(value),
                true if value == condition => materialize(rewriter, op, Attribute::bool(goes_on), rewriter.ty(value)),
                _ => None,
            };
            changed |= known.map(|known| rewriter.replace_uses(receiver, known)).is_some();
        }
    }
    changed || merge_forwarded(rewriter, op, model) > 0
}

fn merge_forwarded<S: Listener>(rewriter: &mut Rewriter<'_, S>, op: Op, model: &dyn LoopLike) -> usize {
    let mut first = FxHashMap::default();
    let pairs =
        forwarded(rewriter, op, model).map(|junction| (junction, *first.entry(source(&junction)).or_insert(junction)));
    let repeats: Vec<_> =
        pairs.enumerate().filter(|(_, (junction, first))| junction.argument != first.argument).collect();
    for (_, (junction, first)) in &repeats {
        junction.values().zip(first.values()).for_each(|(old, new)| rewriter.replace_uses(old, new));
    }
    remove_forwarded(rewriter, op, model, &repeats.iter().map(|&(index, _)| index).collect::<Vec<_>>())
}

/// Whether `value` is the carried `argument`, as it is or as the loop's test forwards it.
fn is_argument(body: &Body, value: Value, argument: Value) -> bool {
    value == argument || before_test(body, value) == argument
}

fn replace_carried<S: Listener>(rewriter: &mut Rewriter<'_, S>, old: Carried, argument: Value, result: Option<Value>) {
    rewriter.replace_uses(old.argument, argument);
    old.result.zip(result).into_iter().for_each(|(old, new)| rewriter.replace_uses(old, new));
}

fn drop_invariants(rewriter: &mut Editor<'_>, op: Op, model: &dyn LoopLike) -> bool {
    let is_invariant = |c: &Carried| c.next == c.init || is_argument(rewriter, c.next, c.argument);
    let carried = model.carried(rewriter, op).into_iter().enumerate();
    let invariants: SmallVec<[_; 2]> = carried.filter(|(_, carried)| is_invariant(carried)).collect();
    invariants.iter().for_each(|&(_, old)| replace_carried(rewriter, old, old.init, Some(old.init)));
    remove_carried(rewriter, op, model, &invariants);
    !invariants.is_empty()
}

/// How a carried value gets from one trip to the next.
#[derive(PartialEq, Eq, Hash)]
enum Update<'a> {
    To(Value),
    /// By one op without effects, where `None` stands for the value itself.
    By(*const OpDef, &'a [Option<Attribute>], SmallVec<[Option<Value>; 2]>),
}

/// Carried values that start alike and are updated alike stay alike.
fn merge_duplicates<S: Listener>(rewriter: &mut Rewriter<'_, S>, op: Op, model: &dyn LoopLike) -> usize {
    let (body, carried): (&Body, _) = (rewriter, model.carried(rewriter, op));
    let mut starts: SmallVec<[_; 8]> = carried.iter().map(|carried| body.index(carried.init)).collect();
    starts.sort_unstable();
    if starts.windows(2).all(|pair| pair[0] != pair[1]) {
        return 0;
    }
    let (mut known, mut repeats) = (FxHashMap::<_, Carried>::default(), Vec::new());
    for (index, &value) in carried.iter().enumerate() {
        let is_plain = |&step: &Op| {
            body.results(step).len() == 1
                && body.regions(step).is_empty()
                && body.attributes(step).is_empty()
                && body.has_no_effects(step)
        };
        let by_op = body.defining_op(value.next).filter(is_plain).map(|step| {
            let other = |&operand: &Value| (!is_argument(body, operand, value.argument)).then_some(operand);
            Update::By(body.def(step), body.properties(step), body.operands(step).iter().map(other).collect())
        });
        let keys: SmallVec<[_; 2]> = [Update::To(value.next)]
            .into_iter()
            .chain(by_op)
            .map(|update| (value.init, value.result.is_some(), update))
            .collect();
        match keys.iter().find_map(|key| known.get(key)) {
            Some(&first) => repeats.push(((index, value), first)),
            None => known.extend(keys.into_iter().map(|key| (key, value))),
        }
    }
    drop(known);
    let updates: Vec<_> = repeats.iter().filter_map(|((_, old), _)| body.defining_op(old.next)).collect();
    repeats.iter().for_each(|&((_, old), first)| replace_carried(rewriter, old, first.argument, first.result));
    remove_carried(rewriter, op, model, &repeats.iter().map(|&(doomed, _)| doomed).collect::<Vec<_>>());
    updates.into_iter().for_each(|update| _ = rewriter.erase_if_dead(update));
    repeats.len()
}
