//! What may cross the edge of an op's regions, and whether control leaves them.

use oxlir_ir::{Body, EffectKind, Op, Region, Traits, WalkOrder};

/// Whether a value from outside `op` may stand in for one within it. An affine scope would make a symbol of it.
pub fn is_open(body: &Body, op: Op) -> bool {
    !body.def(op).traits.intersects(Traits::ISOLATED_FROM_ABOVE.with(Traits::AFFINE_SCOPE))
}

/// Whether the regions of `op` are plain control flow, so that a computation means the same inside and outside them.
/// Those of unknown ops, isolated ops and affine scopes are not.
pub fn is_transparent(body: &Body, op: Op) -> bool {
    is_open(body, op)
        && !body.def(op).traits.intersects(Traits::UNCONSTRAINED.with(Traits::GRAPH_REGIONS))
        && (body.has_trait(op, Traits::RECURSIVE_MEMORY_EFFECTS) || body.is_loop(op))
}

/// Whether `op` is isolated from above, or of an unknown dialect, so that it may be.
pub fn may_be_isolated(body: &Body, op: Op) -> bool {
    body.def(op).traits.intersects(Traits::ISOLATED_FROM_ABOVE.with(Traits::UNCONSTRAINED))
}

/// The region around `region`, if a constant may move there. None leaves `roots`.
pub fn outer_for_constants(body: &Body, roots: &[Region], region: Region) -> Option<Region> {
    let owner = body.region_owner(region).filter(|&op| !roots.contains(&region) && !may_be_isolated(body, op))?;
    body.parent_region(owner)
}

/// Whether `op`, once started, is sure to end or else to be undefined. An effect on no value, as an assertion has, may
/// stop the program.
pub fn is_sure_to_end(body: &Body, op: Op) -> bool {
    let mut is_plain = true;
    let known = body.effects(op, &mut |effect| is_plain &= effect.on.is_some() || effect.kind == EffectKind::Read);
    known && is_plain && body.walk(op, WalkOrder::Pre).all(|op| !body.may_not_end(op))
}
