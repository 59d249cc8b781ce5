//! What holds for every op with a model of [`Conditional`].

use oxlir_ir::{Attribute, Body, Conditional, Op, Type, Value, Values};
use rustc_hash::FxHashMap;

use super::Editor;
use super::constants::materialize;
use crate::dce::junctions::{exits, is_editable_conditional};

/// The most uses that a condition may have for those within a conditional to be looked for.
const MAX_USES: usize = 64;

pub(super) fn simplify(rewriter: &mut Editor<'_>, op: Op) -> bool {
    let Some(model) = rewriter.interface::<dyn Conditional>(op).filter(|_| is_editable_conditional(rewriter, op))
    else {
        return false;
    };
    let by_condition = model.condition(rewriter, op).is_some_and(|condition| match rewriter.constant(condition) {
        Some(constant) => constant.as_bool().is_some_and(|holds| take_branch(rewriter, op, holds)),
        None => assume_condition(rewriter, op, condition),
    });
    by_condition || forward_results(rewriter, op)
}

fn take_branch(rewriter: &mut Editor<'_>, op: Op, holds: bool) -> bool {
    match rewriter.regions(op).get(usize::from(!holds)).and_then(|&region| rewriter.entry(region)) {
        Some(block) if rewriter.arguments(block).is_empty() && rewriter.terminator(block).is_some() => {
            rewriter.replace_with_block(op, block, &[]);
        }
        None if rewriter.results(op).is_empty() => rewriter.erase(op),
        _ => return false,
    }
    true
}

/// Within each branch the condition is a constant.
fn assume_condition(rewriter: &mut Editor<'_>, op: Op, condition: Value) -> bool {
    if rewriter.has_one_use(condition) || rewriter.users(condition).nth(MAX_USES).is_some() {
        return false;
    }
    let mut changed = false;
    for (region, holds) in rewriter.regions(op).to_vec().into_iter().zip([true, false]) {
        let is_within =
            |body: &Body, user| body.parent_region(user).is_some_and(|home| body.region_contains(region, home));
        if rewriter.users(condition).any(|user| is_within(rewriter, user))
            && let Some(constant) = materialize(rewriter, op, Attribute::bool(holds), Type::I1)
        {
            rewriter.replace_uses_if(condition, constant, is_within);
            changed = true;
        }
    }
    changed
}

/// Replaces a result that every region gives the same value for, or the same values as for an earlier result.
fn forward_results(rewriter: &mut Editor<'_>, op: Op) -> bool {
    let (count, mut changed) = (rewriter.results(op).len(), false);
    if count == 0 {
        return false;
    }
    let (exits, mut earlier) = (exits(rewriter, op), FxHashMap::<Values, Value>::default());
    for index in 0..count {
        let result = rewriter.results(op)[index];
        let sources: Values = exits.iter().map(|&exit| rewriter.operands(exit)[index]).collect();
        let is_common =
            |&first: &Value| sources.iter().all(|&other| other == first) && !rewriter.is_defined_within(first, op);
        let same = match sources.first().copied().filter(is_common) {
            None if count > 1 => *earlier.entry(sources).or_insert(result),
            common => common.unwrap_or(result),
        };
        if same != result && rewriter.is_used(result) {
            rewriter.replace_uses(result, same);
            changed = true;
        }
    }
    changed
}
