//! Dead code elimination.
//!
//! One backward walk erases unreachable blocks and unused ops. What is left may still be dead in a cycle, and every
//! cycle passes a *junction*: a carried value, a result of a conditional or a block argument. Only those are searched.

pub(crate) mod blocks;
pub(crate) mod junctions;
mod needs;

use oxlir_ir::pass::{Pass, PassContext};
use oxlir_ir::rewrite::{Listener, Rewriter};
use oxlir_ir::{Block, Body, DominatorTree, Op, Region, Result, Traits, with_stack};

use self::junctions::Junctions;

/// The pass `dce`. Its statistics are the fields of [`Removed`].
pub fn pass() -> Pass {
    Pass::function("dce", run)
        .with_title("DeadCodeElimination")
        .with_summary("Erase ops, carried values, block arguments and blocks that have no effect on the program")
}

fn run(body: &mut Body, cx: &mut PassContext<'_>) -> Result<()> {
    let removed = eliminate_dead_code(body, cx.regions());
    cx.count("ops", removed.ops);
    cx.count("values", removed.values);
    cx.count("blocks", removed.blocks);
    cx.set_changed(removed.changed());
    Ok(())
}

/// What [`eliminate_dead_code`] removed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Removed {
    /// Unused ops. What was left within one when it went is not counted.
    pub ops: usize,
    /// Carried values, results of conditionals and block arguments.
    pub values: usize,
    /// Unreachable blocks.
    pub blocks: usize,
}

impl Removed {
    /// Whether the IR changed.
    pub fn changed(&self) -> bool {
        *self != Self::default()
    }
}

/// Removes from `regions` all that cannot reach an effect, a returned value or a branch. Loops that may not end stay.
pub fn eliminate_dead_code(body: &mut Body, regions: &[Region]) -> Removed {
    let mut walk = BackwardWalk { body, removed: Removed::default(), junctions: Some(Junctions::default()) };
    regions.iter().for_each(|&region| _ = walk.region(region));
    let BackwardWalk { mut removed, junctions, .. } = walk;
    junctions.into_iter().for_each(|junctions| junctions.remove_dead(&mut Rewriter::new(body, &mut ()), &mut removed));
    removed
}

/// Drops the carried values of the loop `op` that reach nothing but each other, with the ops that compute them, and
/// returns how many values went. It looks only at what the carried values reach within six levels of the loop.
pub fn drop_dead_carried<S: Listener>(rewriter: &mut Rewriter<'_, S>, op: Op) -> usize {
    let mut removed = Removed::default();
    Junctions::of_loop(op).remove_dead(rewriter, &mut removed);
    removed.values
}

/// Erases the [trivially dead](Body::is_trivially_dead) ops, and returns how many went. Control flow stays.
pub(crate) fn erase_unused_ops(body: &mut Body, regions: &[Region]) -> usize {
    let mut walk = BackwardWalk { body, removed: Removed::default(), junctions: None };
    regions.iter().for_each(|&region| _ = walk.region(region));
    walk.removed.ops
}

/// Meets each op after its users. The methods return whether an op stays for its effects, which spares a walk over a
/// nest for each loop around it.
struct BackwardWalk<'a> {
    body: &'a mut Body,
    removed: Removed,
    /// Absent if only ops are to go.
    junctions: Option<Junctions>,
}

impl BackwardWalk<'_> {
    fn region(&mut self, region: Region) -> bool {
        let has_effects = match *self.body.blocks(region) {
            [] => false,
            [block] => self.block(block),
            _ => self.control_flow_graph(region),
        };
        if self.body.is_graph_region(region) {
            // Here a user may stand before its definition.
            let ops = self.body.region_ops(region).filter(|&op| !self.body.results(op).is_empty());
            for op in ops.collect::<Vec<_>>() {
                self.removed.ops += Rewriter::new(self.body, &mut ()).erase_if_dead(op);
            }
        }
        has_effects
    }

    fn control_flow_graph(&mut self, region: Region) -> bool {
        let tree = DominatorTree::new(self.body, region);
        if let Some(junctions) = &mut self.junctions {
            self.removed.blocks += blocks::erase_unreachable(&mut Rewriter::new(self.body, &mut ()), region, &tree);
            junctions.add_blocks(self.body, region);
        }
        let order: Vec<Block> = tree.blocks().collect();
        order.into_iter().rev().fold(false, |has_effects, block| self.block(block) | has_effects)
    }

    fn block(&mut self, block: Block) -> bool {
        let (mut previous, mut has_effects) = (self.body.last_op(block), false);
        while let Some(op) = previous {
            let holds_effects = !self.body.regions(op).is_empty() && self.regions_of(op);
            previous = self.body.prev_op(op);
            if holds_effects {
                has_effects = true;
            } else if self.body.results(op).iter().any(|&result| self.body.is_used(result)) {
                continue;
            } else if self.body.is_removable(op) {
                self.body.erase(op);
                self.removed.ops += 1;
            } else {
                has_effects |= !self.body.acts_as_terminator(op) && !self.body.has_trait(op, Traits::SYMBOL);
            }
        }
        has_effects
    }

    fn regions_of(&mut self, op: Op) -> bool {
        let mut has_effects = false;
        for index in 0..self.body.regions(op).len() {
            has_effects |= with_stack(|| self.region(self.body.regions(op)[index]));
        }
        self.junctions.iter_mut().for_each(|junctions| junctions.add_op(self.body, op));
        has_effects && self.body.has_trait(op, Traits::RECURSIVE_MEMORY_EFFECTS)
    }
}
