//! What the lowerings share, and unrolling with them.

mod indices;

use oxlir_dialects::ub;
use oxlir_ir::{Body, Builder, InsertPoint, Op, Value, Values};

pub(crate) use self::indices::{Constants, Indices};

/// Runs `scope`, building at `point` with the location of `origin`.
pub(crate) fn build_for<R>(
    body: &mut Body,
    origin: Op,
    point: InsertPoint,
    scope: impl FnOnce(&Builder<'_>) -> R,
) -> R {
    let location = body.location(origin);
    let b = Builder::new(body, point);
    b.located(location, || scope(&b))
}

/// Replaces `op` by `values`. Where dominance does not hold, as in a block that nothing reaches, an op may hand on its
/// own result. That has no value, and becomes poison.
pub(crate) fn replace(b: &Builder<'_>, op: Op, values: &[Value]) {
    let is_own = |value| b.body().defining_op(value) == Some(op);
    let values: Values =
        values.iter().map(|&value| if is_own(value) { ub::poison(b, b.ty(value)) } else { value }).collect();
    b.edit(|body| body.replace_op(op, &values));
}

/// Gives `to` the discardable attributes of `from` whose names are `wanted`, and mean nothing else to it.
pub(crate) fn copy_attributes(body: &mut Body, from: Op, to: Op, wanted: impl Fn(&str) -> bool) {
    for entry in body.attributes(from).to_vec() {
        let cx = body.cx().clone();
        let name = entry.name.as_str(&cx).filter(|name| wanted(name) && body.def(to).property_slot(name).is_none());
        if let Some(name) = name {
            body.set_attribute(to, name, Some(entry.value));
        }
    }
}
