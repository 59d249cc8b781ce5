//! The ops that must stay as they are, so that an affine op that stays still has dimensions and symbols.

use oxlir_ir::{Body, Op, Traits, Type, ValueOwner};
use rustc_hash::FxHashSet;

/// The ops of `stuck`, the loops whose counters they use, and the ops that compute their indices.
pub(super) fn needed_by(body: &Body, stuck: impl Iterator<Item = Op>) -> FxHashSet<Op> {
    // An op whose result is a symbol must stay pure, so it counts with all its operands and all within it.
    let mut pending: Vec<_> = stuck.map(|op| (op, false)).collect();
    let mut seen = FxHashSet::default();
    while let Some((op, is_whole)) = pending.pop() {
        if !seen.insert((op, is_whole)) {
            continue;
        }
        if is_whole {
            pending.extend(body.regions(op).iter().flat_map(|&region| body.region_ops(region)).map(|op| (op, true)));
        }
        for &operand in body.operands(op).iter().filter(|&&operand| is_whole || body.ty(operand) == Type::INDEX) {
            // Whatever stands at the top level of a scope is a symbol.
            let around = body.value_region(operand).and_then(|region| body.region_owner(region));
            let Some(around) = around.filter(|&op| !body.has_trait(op, Traits::AFFINE_SCOPE)) else { continue };
            pending.push(match body.owner(operand) {
                ValueOwner::Result(source, _) => (source, true),
                ValueOwner::Argument(..) => (around, false),
            });
        }
    }
    seen.into_iter().map(|(op, _)| op).collect()
}
