//! All the loop optimisations, in order, until none has anything left to do.

use oxlir_ir::pass::{Pass, PassContext, Remarks};
use oxlir_ir::{Body, OpRef, Region, Result, WalkOrder};

use crate::analysis::scev::{Budget, ScalarEvolution};
use crate::canonicalize::canonicalize;
use crate::cse::{Eliminated, eliminate_common_subexpressions};
use crate::exit_values::rewrite_exit_values;
use crate::flatten_memref::{FlattenOptions, flatten_memrefs};
use crate::licm::{self, Changes};
use crate::lower_affine::lower_affine;
use crate::strength_reduce::{self, reduce_strength};

/// The most times that the stages are gone through. Ordinary code is done within three.
pub const MAX_ROUNDS: usize = 16;

/// The pass `optimize-loops`. Its options are the [`Budget`] of strength reduction.
pub fn pass() -> Pass {
    Pass::function_with("optimize-loops", Budget::default(), run)
        .with_title("OptimizeLoops")
        .with_summary("Lower affine ops, clean up, hoist, promote, close exit values and reduce strength")
}

fn run(body: &mut Body, cx: &mut PassContext<'_>, budget: &Budget) -> Result<()> {
    let optimized = optimize_loops(body, cx.regions(), cx.function(body), *budget, cx.remarks());
    optimized.motion.count(cx);
    optimized.strength.report(cx);
    cx.count("closed", optimized.closed);
    cx.count("deleted", optimized.deleted);
    cx.count("unfinished", usize::from(!optimized.is_finished));
    cx.set_changed(optimized.changed);
    Ok(())
}

/// What [`optimize_loops`] did.
#[derive(Clone, Debug, Default)]
pub struct Optimized {
    /// What was hoisted, guarded, promoted and regrouped.
    pub motion: Changes,
    /// What strength reduction did.
    pub strength: strength_reduce::Statistics,
    /// Loop results that were replaced with closed forms.
    pub closed: usize,
    /// Loops that this left without a purpose.
    pub deleted: usize,
    /// Whether the IR changed.
    pub changed: bool,
    /// Whether nothing was left to do within [`MAX_ROUNDS`].
    pub is_finished: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    LowerAffine,
    Canonicalize,
    Cse,
    Hoist,
    Promote,
    Flatten,
    /// Exit values and strength reduction, which share one analysis.
    Evolve,
    Reassociate,
}

/// Promotion comes before flattening, since subscripts tell elements apart. Reassociation drops the flags that
/// widening needs, so it comes after strength reduction.
const ROUND: [Stage; 10] = {
    use Stage::*;
    [LowerAffine, Canonicalize, Cse, Hoist, Cse, Promote, Hoist, Flatten, Evolve, Reassociate]
};

/// Optimises the loops within `regions`. `function` is the header of the body's function, for what it promises about
/// its arguments. `remarks` gets the reasons that hold for the final code.
pub fn optimize_loops(
    body: &mut Body,
    regions: &[Region],
    function: Option<OpRef<'_>>,
    budget: Budget,
    remarks: &mut Remarks,
) -> Optimized {
    let has_loops = body.walk_regions(regions, WalkOrder::Pre).any(|op| body.is_loop(op));
    let round = if has_loops { &ROUND[..] } else { &ROUND[..3] };
    // A stage need not run again until another has changed something.
    let (mut done, mut is_current) = (Optimized::default(), [false; Stage::Reassociate as usize + 1]);
    for &stage in round.iter().cycle().take(MAX_ROUNDS * round.len()) {
        if is_current[stage as usize] {
            continue;
        }
        let mut moved = |changes: Changes| {
            done.motion = done.motion + changes;
            changes.any()
        };
        let changed = match stage {
            Stage::LowerAffine => lower_affine(body, regions) > 0,
            Stage::Canonicalize => canonicalize(body, regions).changed(),
            Stage::Cse => eliminate_common_subexpressions(body, regions, function) != Eliminated::default(),
            Stage::Hoist => moved(licm::guard_and_hoist(body, regions, function, remarks)),
            Stage::Promote => moved(licm::promote_cells(body, regions, function, remarks)),
            Stage::Reassociate => moved(licm::reassociate(body, regions)),
            Stage::Flatten => flatten_memrefs(body, regions, FlattenOptions { only_in_loops: true }) > 0,
            Stage::Evolve => {
                let scev = &mut ScalarEvolution::within(body, function);
                let rewritten = rewrite_exit_values(body, regions, scev);
                (done.closed, done.deleted) = (done.closed + rewritten.closed, done.deleted + rewritten.deleted);
                done.strength.absorb(reduce_strength(body, regions, scev, budget, remarks)) || rewritten.changed()
            }
        };
        if changed {
            (done.changed, is_current) = (true, Default::default());
        }
        // What one loop gains can show the evolution of another.
        is_current[stage as usize] = !changed || stage != Stage::Evolve;
        if round.iter().all(|&stage| is_current[stage as usize]) {
            done.is_finished = true;
            break;
        }
    }
    remarks.keep_last_word(body);
    done
}
