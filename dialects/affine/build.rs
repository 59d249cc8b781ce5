//! Scoped builders, as in [`scf`](crate::scf), and short forms of the others.

use std::convert::Infallible;

use oxlir_ir::text::Mixed;
use oxlir_ir::{AffineExpr, AffineMap, Builder, IntegerSet, IntoValues, Type, Value, Values};

use super::{DelinearizeIndex, For, If, LinearizeIndex, Parallel, Role, Store, Yield, load_mapped, store_mapped};
use crate::arith::AtomicKind;
use crate::scf::{add_results, array, fill_branches, fill_then, types, yielding};

/// A bound of a loop. A number or a value converts into one.
#[derive(Clone, Debug)]
pub enum Limit {
    /// A number.
    Constant(i64),
    /// A symbol or a dimension.
    Value(Value),
    /// A map and its inputs. Of several results, a lower bound is the greatest and an upper bound the least.
    Map(AffineMap, Vec<Value>),
}

impl From<i64> for Limit {
    fn from(number: i64) -> Self {
        Self::Constant(number)
    }
}

impl From<Value> for Limit {
    fn from(value: Value) -> Self {
        Self::Value(value)
    }
}

impl Limit {
    fn into_map(self, b: &Builder<'_>) -> (AffineMap, Vec<Value>) {
        let body = b.body();
        let region = body.block_region(body.block_at(b.point()));
        match self {
            Self::Constant(number) => (AffineMap::constant(number), Vec::new()),
            Self::Value(value) if region.is_some_and(|region| Role::of(&body, value, region) == Role::Symbol) => {
                (AffineMap::new(0, 1, [AffineExpr::Symbol(0)]), vec![value])
            }
            Self::Value(value) => (AffineMap::identity(1), vec![value]),
            Self::Map(map, inputs) => (map, inputs),
        }
    }
}

/// One map with the results of all the limits, how many each gave, and its inputs.
pub(super) fn concatenate(b: &Builder<'_>, limits: impl Iterator<Item = Limit>) -> (AffineMap, Vec<usize>, Vec<Value>) {
    let (mut all, mut sizes, mut dims, mut symbols) = (AffineMap::default(), Vec::new(), Vec::new(), Vec::new());
    for (map, inputs) in limits.map(|limit| limit.into_map(b)) {
        let mut shifted = |index, is_symbol| {
            if is_symbol { AffineExpr::Symbol(all.symbols + index) } else { AffineExpr::Dim(all.dims + index) }
        };
        all.results.extend(map.results.iter().map(|result| result.substitute(&mut shifted)));
        (all.dims, all.symbols) = (all.dims + map.dims, all.symbols + map.symbols);
        sizes.push(map.results.len());
        dims.extend(inputs.iter().take(map.dims as usize));
        symbols.extend(inputs.iter().skip(map.dims as usize));
    }
    (all, sizes, [dims, symbols].concat())
}

/// Builds `affine.for` and returns its results. `scope` gets the induction variable and the carried values, and
/// returns the next carried values.
#[track_caller]
pub fn for_<const N: usize>(
    b: &Builder<'_>,
    lower: impl Into<Limit>,
    upper: impl Into<Limit>,
    step: i64,
    inits: [Value; N],
    scope: impl FnOnce(Value, [Value; N]) -> [Value; N],
) -> [Value; N] {
    let Ok(op) = try_for(b, lower, upper, step, &inits, |i, carried| Ok::<_, Infallible>(scope(i, array(carried))));
    array(&b.results(op))
}

/// Builds an `affine.for` that carries nothing. `scope` gets the induction variable.
#[track_caller]
pub fn for_each(
    b: &Builder<'_>,
    lower: impl Into<Limit>,
    upper: impl Into<Limit>,
    step: i64,
    scope: impl FnOnce(Value),
) -> For {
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
    lower: impl Into<Limit>,
    upper: impl Into<Limit>,
    step: i64,
    inits: &[Value],
    scope: impl FnOnce(Value, &[Value]) -> Result<R, E>,
) -> Result<For, E> {
    let [(lower, lower_inputs), (upper, upper_inputs)] =
        [lower.into(), upper.into()].map(|limit: Limit| limit.into_map(b));
    let arguments = [vec![Type::INDEX], types(b, inits)].concat();
    let op = For::build(b, &lower_inputs, &lower, &upper_inputs, &upper, step, inits, &arguments[1..]);
    let region = op.body(&b.body());
    yielding::<Yield, _, _>(b, region, &arguments, |arguments| scope(arguments[0], &arguments[1..])).map(|_| op)
}

/// Builds `affine.parallel` over a lower bound, upper bound and step for each variable, and returns its results.
/// `scope` gets the variables, and returns one value for each reduction.
#[track_caller]
pub fn parallel<const D: usize, const N: usize>(
    b: &Builder<'_>,
    ranges: [(Limit, Limit, i64); D],
    reductions: [AtomicKind; N],
    scope: impl FnOnce([Value; D]) -> [Value; N],
) -> [Value; N] {
    let Ok(op) = try_parallel(b, &ranges, &reductions, |variables| Ok::<_, Infallible>(scope(array(variables))));
    array(&b.results(op))
}

/// Like [`parallel`], with any number of variables and reductions, and a scope that may fail.
#[track_caller]
pub fn try_parallel<R: IntoValues, E>(
    b: &Builder<'_>,
    ranges: &[(Limit, Limit, i64)],
    reductions: &[AtomicKind],
    scope: impl FnOnce(&[Value]) -> Result<R, E>,
) -> Result<Parallel, E> {
    let (lower, lower_groups, lower_inputs) = concatenate(b, ranges.iter().map(|range| range.0.clone()));
    let (upper, upper_groups, upper_inputs) = concatenate(b, ranges.iter().map(|range| range.1.clone()));
    let (steps, inputs) = (ranges.iter().map(|range| range.2).collect(), [lower_inputs, upper_inputs].concat());
    let op = Parallel::build(b, &lower, lower_groups, &upper, upper_groups, steps, &inputs, reductions.to_vec(), &[]);
    let region = op.body(&b.body());
    add_results(b, op, &yielding::<Yield, _, _>(b, region, &vec![Type::INDEX; ranges.len()], scope)?);
    Ok(op)
}

/// Builds `affine.if` with both branches, and returns its results: what the scopes return.
#[track_caller]
pub fn if_<const N: usize>(
    b: &Builder<'_>,
    set: &IntegerSet,
    inputs: &[Value],
    then: impl FnOnce() -> [Value; N],
    otherwise: impl FnOnce() -> [Value; N],
) -> [Value; N] {
    let Ok(op) = try_if(b, set, inputs, || Ok::<_, Infallible>(then()), || Ok(otherwise()));
    array(&b.results(op))
}

/// Builds an `affine.if` without results and without an else branch.
#[track_caller]
pub fn when(b: &Builder<'_>, set: &IntegerSet, inputs: &[Value], then: impl FnOnce()) -> If {
    let op = If::build(b, set, inputs, &[]);
    fill_then::<Yield>(b, op.into(), then);
    op
}

/// Like [`if_`], with any number of results and scopes that may fail.
#[track_caller]
pub fn try_if<R: IntoValues, E>(
    b: &Builder<'_>,
    set: &IntegerSet,
    inputs: &[Value],
    then: impl FnOnce() -> Result<R, E>,
    otherwise: impl FnOnce() -> Result<R, E>,
) -> Result<If, E> {
    let op = If::build(b, set, inputs, &[]);
    fill_branches::<Yield, _, _>(b, op.into(), then, otherwise).map(|()| op)
}

/// Builds an [`affine.load`](super::Load) whose subscripts are `indices`.
#[track_caller]
pub fn load(b: &Builder<'_>, memref: Value, indices: &[Value]) -> Value {
    load_mapped(b, memref, indices, &AffineMap::identity(indices.len() as u32))
}

/// Builds an [`affine.store`](Store) whose subscripts are `indices`.
#[track_caller]
pub fn store(b: &Builder<'_>, value: Value, memref: Value, indices: &[Value]) -> Store {
    store_mapped(b, value, memref, indices, &AffineMap::identity(indices.len() as u32))
}

/// Builds [`affine.delinearize_index`](DelinearizeIndex), and returns one digit for each size in `basis`.
#[track_caller]
pub fn delinearize_index(b: &Builder<'_>, linear: Value, basis: &[Mixed]) -> Values {
    let (values, numbers) = Mixed::split(basis);
    b.results(DelinearizeIndex::build(b, linear, &values, &numbers, &vec![Type::INDEX; basis.len()]))
}

/// Builds [`affine.linearize_index`](LinearizeIndex).
#[track_caller]
pub fn linearize_index(b: &Builder<'_>, indices: &[Value], basis: &[Mixed]) -> Value {
    let (values, numbers) = Mixed::split(basis);
    b.result(LinearizeIndex::build(b, indices, &values, &numbers))
}
