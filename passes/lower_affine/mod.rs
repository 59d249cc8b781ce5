//! Lowering of `affine` to `scf`, `arith` and `memref`.
//!
//! An op with regions hands its blocks to the new op, so the ops within it stay where they are.

mod control;
mod kept;
mod maps;
mod reduction;

use oxlir_dialects::affine::{self, Applied, Transfer};
use oxlir_dialects::memref;
use oxlir_ir::pass::{Pass, PassContext};
use oxlir_ir::{Body, InsertPoint, Op, OpDef, Region, Result, TypedOp, Values, WalkOrder};

use crate::lowering::{Constants, Indices, build_for, copy_attributes, replace};

/// The pass `lower-affine`. Its statistic is `lowered`.
pub fn pass() -> Pass {
    Pass::function("lower-affine", run)
        .with_title("LowerAffine")
        .with_summary("Turn affine ops into scf, arith and memref ops")
}

fn run(body: &mut Body, cx: &mut PassContext<'_>) -> Result<()> {
    let lowered = lower_affine(body, cx.regions());
    cx.count("lowered", lowered);
    cx.set_changed(lowered > 0);
    Ok(())
}

/// Lowers the `affine` ops within `regions`, and returns how many there were, without terminators.
///
/// An op that has no counterpart in our dialects stays, such as `affine.vector_load`. So do the loops and maps that
/// give it its dimensions and symbols.
pub fn lower_affine(body: &mut Body, regions: &[Region]) -> usize {
    let is_affine = |&op: &Op| body.name(op).starts_with("affine.") && !body.is::<affine::Yield>(op);
    let ops: Vec<Op> = body.walk_regions(regions, WalkOrder::Pre).filter(is_affine).collect();
    let kept = kept::needed_by(body, ops.iter().copied().filter(|&op| lowering(body, op).is_none()));
    let (mut constants, mut lowered) = (Constants::new(regions), 0);
    for op in ops.into_iter().filter(|op| !kept.contains(op)) {
        let Some(lower) = lowering(body, op) else { continue };
        build_for(body, op, InsertPoint::Before(op), |b| {
            let values = lower(&mut Indices { b, constants: &mut constants }, op);
            replace(b, op, &values);
        });
        lowered += 1;
    }
    lowered
}

/// Builds what stands in for an op, and returns the values for its results.
type Lowering = fn(&mut Indices<'_, '_, '_>, Op) -> Values;

fn lowering(body: &Body, op: Op) -> Option<Lowering> {
    let counts_up = || affine::counters(body, op).iter().all(|counter| counter.step > 0);
    let fits_ranks = || {
        let fits = |place: &affine::Place<'_>| {
            body.ty(place.memref).shape(body.cx()).is_some_and(|shape| shape.len() == place.map.results.len())
        };
        Transfer::of(body, op).is_some_and(|transfer| transfer.places.iter().all(fits))
    };
    let is = |def: &OpDef| std::ptr::eq(body.def(op), def);
    Some(match () {
        () if is(affine::Load::DEF) => load,
        () if is(affine::Store::DEF) => store,
        () if is(affine::For::DEF) && counts_up() => control::for_,
        () if is(affine::Apply::DEF) || is(affine::Min::DEF) || is(affine::Max::DEF) => maps::apply,
        () if is(affine::If::DEF) => control::if_,
        () if body.cast(op).is_some_and(|op| control::can_lower_parallel(body, op)) && counts_up() => control::parallel,
        () if is(affine::LinearizeIndex::DEF) => maps::linearize,
        () if is(affine::DelinearizeIndex::DEF) => maps::delinearize,
        () if is(affine::Prefetch::DEF) => prefetch,
        () if (is(affine::DmaStart::DEF) || is(affine::DmaWait::DEF)) && fits_ranks() => transfer,
        () => return None,
    })
}

/// Hands the attributes of `old` to `new`, and returns the results of `new`.
fn succeed(x: &Indices<'_, '_, '_>, old: impl Into<Op>, new: impl Into<Op>) -> Values {
    let new = new.into();
    x.b.edit(|body| copy_attributes(body, old.into(), new, |_| true));
    x.b.results(new)
}

fn load(x: &mut Indices<'_, '_, '_>, op: Op) -> Values {
    let op = affine::Load::from_op_unchecked(op);
    let (memref, map) = x.b.edit(|body| (op.memref(body), maps::Map::of(Applied::new(op.map(body), op.indices(body)))));
    let subscripts = map.values(x);
    succeed(x, op, memref::Load::build(x.b, memref, &subscripts))
}

fn store(x: &mut Indices<'_, '_, '_>, op: Op) -> Values {
    let op = affine::Store::from_op_unchecked(op);
    let (value, memref) = x.b.edit(|body| (op.value(body), op.memref(body)));
    let subscripts = x.b.edit(|body| maps::Map::of(Applied::new(op.map(body), op.indices(body)))).values(x);
    succeed(x, op, memref::Store::build(x.b, value, memref, &subscripts))
}

fn prefetch(x: &mut Indices<'_, '_, '_>, op: Op) -> Values {
    let op = affine::Prefetch::from_op_unchecked(op);
    let (memref, is_write, locality, is_data) =
        x.b.edit(|body| (op.memref(body), op.is_write(body), op.locality(body), op.is_data(body)));
    let subscripts = x.b.edit(|body| maps::Map::of(Applied::new(op.map(body), op.indices(body)))).values(x);
    succeed(x, op, memref::Prefetch::build(x.b, memref, &subscripts, is_write, locality, is_data))
}

fn transfer(x: &mut Indices<'_, '_, '_>, op: Op) -> Values {
    let (places, counts): (Vec<_>, Values) = x.b.edit(|body| {
        let Transfer { places, counts } = Transfer::of(body, op).expect("`lowering` has read it");
        (places.iter().map(|at| (at.memref, maps::Map::of(Applied::new(at.map, at.indices)))).collect(), counts.into())
    });
    let subscripts: Vec<_> = places.into_iter().map(|(memref, map)| (memref, map.values(x))).collect();
    let places: Vec<_> =
        subscripts.iter().map(|(memref, indices)| memref::Place { memref: *memref, indices }).collect();
    if let [source, target, tag] = places[..] {
        let stride = counts[1..].try_into().ok();
        memref::dma_start(x.b, memref::Transfer { source, target, count: counts[0], tag, stride });
    } else {
        memref::dma_wait(x.b, places[0].memref, places[0].indices, counts[0]);
    }
    Values::new()
}
