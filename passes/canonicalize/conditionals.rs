//! What holds for every op with a model of [`Conditional`].

use oxlir_ir::{Attribute, Body, Conditional, Op, Value, Values};
use rustc_hash::FxHashMap;

use super::Editor;
use crate::dce::junctions::{exits, is_editable_conditional};

/// How many of the ops around a conditional are asked whether they have decided its condition.
const SEARCH_DEPTH: usize = 8;

pub(super) fn simplify(rewriter: &mut Editor<'_>, op: Op) -> bool {
    is_editable_conditional(rewriter, op) && (take_known_branch(rewriter, op) || forward_results(rewriter, op))
}

fn condition_of(body: &Body, op: Op) -> Option<Value> {
    body.interface::<dyn Conditional>(op)?.condition(body, op)
}

fn take_known_branch(rewriter: &mut Editor<'_>, op: Op) -> bool {
    let Some(holds) = condition_of(rewriter, op).and_then(|condition| known_at(rewriter, op, condition)) else {
        return false;
    };
    match rewriter.regions(op).get(usize::from(!holds)).and_then(|&region| rewriter.entry(region)) {
        Some(block) if rewriter.arguments(block).is_empty() && rewriter.terminator(block).is_some() => {
            rewriter.replace_with_block(op, block, &[]);
        }
        None if rewriter.results(op).is_empty() => rewriter.erase(op),
        _ => return false,
    }
    true
}

fn known_at(body: &Body, op: Op, condition: Value) -> Option<bool> {
    body.constant(condition).and_then(Attribute::as_bool).or_else(|| {
        if body.has_one_use(condition) {
            return None;
        }
        let outwards =
            std::iter::successors(body.parent_region(op), |&inner| body.parent_region(body.region_owner(inner)?));
        outwards.take(SEARCH_DEPTH).find_map(|region| {
            let outer = body.region_owner(region).filter(|&outer| condition_of(body, outer) == Some(condition))?;
            Some(body.regions(outer)[0] == region)
        })
    })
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
