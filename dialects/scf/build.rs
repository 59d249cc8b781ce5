//! Scoped builders. A scope captures the builder, gets its region's arguments, and returns what the region yields.
//!
//! Each op has a form with arrays, whose lengths the compiler checks, and a `try_` form with slices and a `Result`.

use std::convert::Infallible;

use oxlir_ir::{Builder, IntoValues, NewOp, Op, Region, Type, TypedOp, Value, Values};

use super::{For, If, While, Yield, condition};

/// Gives `region` a block, runs `scope` in it, and ends it with the op that `finish` builds from the scope's outcome.
#[track_caller]
pub fn fill_region<R, E>(
    b: &Builder<'_>,
    region: Region,
    arguments: &[Type],
    scope: impl FnOnce(&[Value]) -> Result<R, E>,
    finish: impl FnOnce(&R),
) -> Result<R, E> {
    let location = b.location();
    b.in_block(b.block_in(region, arguments), |arguments| {
        scope(arguments).inspect(|outcome| b.located(location, || finish(outcome)))
    })
}

/// Like [`fill_region`], ending with a `Y` whose operands are what `scope` returns.
#[track_caller]
pub(crate) fn yielding<Y: TypedOp, R: IntoValues, E>(
    b: &Builder<'_>,
    region: Region,
    arguments: &[Type],
    scope: impl FnOnce(&[Value]) -> Result<R, E>,
) -> Result<Values, E> {
    let finish = |values: &Values| {
        let mut terminator = NewOp::new(b.cx(), Y::DEF);
        terminator.set_operand_groups(b.cx(), &[values]);
        b.insert(terminator);
    };
    fill_region(b, region, arguments, |arguments| scope(arguments).map(R::into_values), finish)
}

/// Fills the first region of a conditional without results.
#[track_caller]
pub(crate) fn fill_then<Y: TypedOp>(b: &Builder<'_>, op: Op, then: impl FnOnce()) {
    let region = b.body().regions(op)[0];
    let Ok(_) = yielding::<Y, _, Infallible>(b, region, &[], |_| {
        then();
        Ok(())
    });
}

/// Fills both regions of a conditional, and gives it a result for each value that they yield.
#[track_caller]
pub(crate) fn fill_branches<Y: TypedOp, R: IntoValues, E>(
    b: &Builder<'_>,
    op: Op,
    then: impl FnOnce() -> Result<R, E>,
    otherwise: impl FnOnce() -> Result<R, E>,
) -> Result<(), E> {
    let [first, second] = [0, 1].map(|index| b.body().regions(op)[index]);
    add_results(b, op, &yielding::<Y, _, _>(b, first, &[], |_| then())?);
    yielding::<Y, _, _>(b, second, &[], |_| otherwise()).map(drop)
}

pub(crate) fn types(b: &Builder<'_>, values: &[Value]) -> Vec<Type> {
    b.body().types(values).collect()
}

pub(crate) fn array<const N: usize>(values: &[Value]) -> [Value; N] {
    std::array::from_fn(|index| values[index])
}

pub(crate) fn add_results(b: &Builder<'_>, op: impl Into<Op>, like: &[Value]) {
    let op = op.into();
    b.edit(|body| like.iter().for_each(|&value| _ = body.append_result(op, body.ty(value))));
}

/// Builds `scf.for` and returns its results. `scope` gets the induction variable and the carried values, and returns
/// the next carried values.
#[track_caller]
pub fn for_<const N: usize>(
    b: &Builder<'_>,
    lower: Value,
    upper: Value,
    step: Value,
    inits: [Value; N],
    scope: impl FnOnce(Value, [Value; N]) -> [Value; N],
) -> [Value; N] {
    let Ok(op) = try_for(b, lower, upper, step, &inits, |i, carried| Ok::<_, Infallible>(scope(i, array(carried))));
    array(&b.results(op))
}

/// Builds an `scf.for` that carries nothing. `scope` gets the induction variable.
#[track_caller]
pub fn for_each(b: &Builder<'_>, lower: Value, upper: Value, step: Value, scope: impl FnOnce(Value)) -> For {
    let Ok(op) = try_for(b, lower, upper, step, &[], |i, _| {
        scope(i);
        Ok::<_, Infallible>(())
    });
    op
}

/// Like [`for_`], with any number of carried values and a scope that may fail.
#[track_caller]
pub fn try_for<R: IntoValues, E>(
    b: &Builder<'_>,
    lower: Value,
    upper: Value,
    step: Value,
    inits: &[Value],
    scope: impl FnOnce(Value, &[Value]) -> Result<R, E>,
) -> Result<For, E> {
    let arguments = types(b, &[&[lower], inits].concat());
    let op = For::build(b, lower, upper, step, inits, &arguments[1..]);
    let region = op.body(&b.body());
    yielding::<Yield, _, _>(b, region, &arguments, |arguments| scope(arguments[0], &arguments[1..])).map(|_| op)
}

/// Builds `scf.if` with both branches, and returns its results: what the scopes return.
#[track_caller]
pub fn if_<const N: usize>(
    b: &Builder<'_>,
    condition: Value,
    then: impl FnOnce() -> [Value; N],
    otherwise: impl FnOnce() -> [Value; N],
) -> [Value; N] {
    let Ok(op) = try_if(b, condition, || Ok::<_, Infallible>(then()), || Ok(otherwise()));
    array(&b.results(op))
}

/// Builds an `scf.if` without results and without an else branch.
#[track_caller]
pub fn when(b: &Builder<'_>, condition: Value, then: impl FnOnce()) -> If {
    let op = If::build(b, condition, &[]);
    fill_then::<Yield>(b, op.into(), then);
    op
}

/// Like [`if_`], with any number of results and scopes that may fail.
#[track_caller]
pub fn try_if<R: IntoValues, E>(
    b: &Builder<'_>,
    condition: Value,
    then: impl FnOnce() -> Result<R, E>,
    otherwise: impl FnOnce() -> Result<R, E>,
) -> Result<If, E> {
    let op = If::build(b, condition, &[]);
    fill_branches::<Yield, _, _>(b, op.into(), then, otherwise).map(|()| op)
}

/// Builds `scf.while` and returns its results. `before` returns the condition and the values to pass on; `after` gets
/// those and returns the next arguments of `before`.
#[track_caller]
pub fn while_<const N: usize, const M: usize>(
    b: &Builder<'_>,
    inits: [Value; N],
    before: impl FnOnce([Value; N]) -> (Value, [Value; M]),
    after: impl FnOnce([Value; M]) -> [Value; N],
) -> [Value; M] {
    let Ok(op) =
        try_while(b, &inits, |values| Ok::<_, Infallible>(before(array(values))), |values| Ok(after(array(values))));
    array(&b.results(op))
}

/// Like [`while_`], with any number of values and scopes that may fail.
#[track_caller]
pub fn try_while<P: IntoValues, R: IntoValues, E>(
    b: &Builder<'_>,
    inits: &[Value],
    before: impl FnOnce(&[Value]) -> Result<(Value, P), E>,
    after: impl FnOnce(&[Value]) -> Result<R, E>,
) -> Result<While, E> {
    let op = While::build(b, inits, &[]);
    let (first, second) = b.edit(|body| (op.before(body), op.after(body)));
    let test = |arguments: &[Value]| before(arguments).map(|(holds, passed)| (holds, passed.into_values()));
    let (_, passed) =
        fill_region(b, first, &types(b, inits), test, |(holds, passed)| _ = condition(b, *holds, passed))?;
    add_results(b, op, &passed);
    yielding::<Yield, _, _>(b, second, &types(b, &passed), after).map(|_| op)
}
