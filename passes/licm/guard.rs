//! Putting a loop under a test that it runs, so that what may fault can stand before it.

use std::convert::Infallible;

use oxlir_dialects::{arith, scf};
use oxlir_ir::pass::Remarks;
use oxlir_ir::{
    Body, Bound, Builder, InsertPoint, IntegerBuilder, IntegerFunction, LoopLike, MAX_REGION_DEPTH, Op, OpRef, Region,
    Type, Values, WalkOrder,
};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::Changes;
use super::certainty::{entry_tests, on_entry};
use super::hoist::hoist;
use super::order::Claim;
use crate::analysis::trips::are_all_results;

/// No loop is guarded in a body whose regions nest deeper than this. Each guard adds a level to all within it.
const MAX_DEPTH: usize = MAX_REGION_DEPTH / 8;

/// Does what [`hoist_invariants`](super::hoist_invariants) does. Where an op stays only because its loop may not run,
/// the loop goes under an `scf.if` that it does, and the op stands before it there.
pub fn guard_and_hoist(
    body: &mut Body,
    regions: &[Region],
    function: Option<OpRef<'_>>,
    remarks: &mut Remarks,
) -> Changes {
    let (mut changes, mut wanted, mut tried) = (Changes::default(), Vec::new(), FxHashSet::default());
    loop {
        changes = changes + hoist(body, regions, function, remarks, Some(&mut wanted));
        wanted.retain(|&op| tried.insert(op));
        if wanted.is_empty() || !has_room_for_guards(body, regions) {
            return changes;
        }
        let guarded = wanted.drain(..).filter_map(|op| Guard::of(body, op).map(|guard| guard.build(body))).count();
        if guarded == 0 {
            return changes;
        }
        changes.guarded += guarded;
    }
}

pub(super) fn has_room_for_guards(body: &Body, regions: &[Region]) -> bool {
    let mut inner = body.walk_regions(regions, WalkOrder::Pre).flat_map(|op| body.regions(op));
    inner.all(|&region| body.depth(region) <= MAX_DEPTH)
}

/// A guard that can be built.
pub(super) struct Guard {
    op: Op,
    builder: &'static dyn IntegerBuilder,
    tests: SmallVec<[(Claim, Type); 1]>,
    /// The loop's results after no trips.
    otherwise: Values,
}

impl Guard {
    pub fn of(body: &Body, op: Op) -> Option<Self> {
        let (cx, model) = (body.cx(), body.interface::<dyn LoopLike>(op)?);
        let (builder, mut tests) = (model.builder().unwrap_or(&arith::Integers), entry_tests(body, op, model)?);
        let can_build = |&(Claim { comparison, lhs, rhs }, ty): &(Claim, Type)| {
            // A test that is left and has a fixed answer is false, so the loop is dead.
            let is_open = lhs != rhs && [lhs, rhs].iter().any(|side| matches!(side, Bound::Value(_)));
            is_open
                && ![lhs, rhs].contains(&Bound::Opaque)
                && builder.supports(cx, ty)
                && builder.can_apply(cx, IntegerFunction::Compare(comparison), ty)
        };
        tests.retain(|(test, _)| !test.holds_at(body, op));
        let can_combine =
            tests.len() == 1 || !tests.is_empty() && builder.can_apply(cx, IntegerFunction::And, Type::I1);
        // The result of a loop without effects may serve as an affine symbol, and that of an `scf.if` there may not.
        let may_be_symbol = body.parent_op(op).is_some()
            && body.types(body.results(op)).any(|ty| ty == Type::INDEX)
            && body.has_no_effects(op);
        let otherwise = results_without_trips(body, op, model)?;
        (tests.iter().all(can_build) && can_combine && !may_be_symbol).then_some(Self { op, builder, tests, otherwise })
    }

    pub fn build(self, body: &mut Body) {
        let Self { op, builder, tests, otherwise } = self;
        let (location, results) = (body.location(op), Values::from(body.results(op)));
        let b = &Builder::new(body, InsertPoint::Before(op));
        let guard: Op = b.located(location, || {
            let compare = |&(Claim { comparison, lhs, rhs }, ty): &(Claim, Type)| {
                let sides = [lhs, rhs].map(|side| match side {
                    Bound::Value(value) => value,
                    Bound::Constant(number) => builder.constant(b, ty, number),
                    Bound::Opaque => unreachable!("a guard has no opaque bound"),
                });
                builder.apply(b, IntegerFunction::Compare(comparison), &sides)
            };
            let both = |lhs, rhs| builder.apply(b, IntegerFunction::And, &[lhs, rhs]);
            let runs = tests.iter().map(compare).reduce(both).expect("a guard has a test");
            let enter = || {
                let point = b.point();
                b.edit(|body| body.move_op(op, point));
            };
            if results.is_empty() {
                return scf::when(b, runs, enter).into();
            }
            let then = || {
                enter();
                Ok::<_, Infallible>(results.clone())
            };
            let Ok(guard) = scf::try_if(b, runs, then, || Ok(otherwise));
            guard.into()
        });
        b.edit(|body| {
            for (index, &result) in results.iter().enumerate() {
                let outer = body.results(guard)[index];
                body.replace_uses_if(result, outer, |body, user| body.parent_op(user) != Some(guard));
            }
        });
    }
}

/// What the loop gives if it has no trips, if it then does nothing else.
fn results_without_trips(body: &Body, op: Op, model: &dyn LoopLike) -> Option<Values> {
    let Some(test) = model.test(body, op) else {
        let carried = model.carried(body, op);
        return are_all_results(body, op, &carried).then(|| carried.iter().map(|carried| carried.init).collect());
    };
    let mut tested = body.region_ops(*model.regions(body, op).first()?);
    let is_idle = tested.all(|op| body.regions(op).is_empty() && body.has_no_effects(op));
    test.forwarded.iter().map(|&value| on_entry(body, op, model, value)).collect::<Option<_>>().filter(|_| is_idle)
}
