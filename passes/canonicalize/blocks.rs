//! Regions of several blocks: arguments that are always the same, blocks that only jump, and straight lines.

use oxlir_ir::{Block, Body, DominatorTree, InsertPoint, Op, Region, Value, ValueOwner, Values};
use rustc_hash::FxHashMap;

use super::{Editor, Round};
use crate::dce::blocks::{Edge, Incoming, Rerouting, erase_unreachable, incoming};

pub(super) fn simplify(round: &mut Round<'_>, region: Region) {
    let owner = round.rewriter.region_owner(region);
    propagate_arguments(round, region);
    if owner.is_some_and(|op| !round.rewriter.is_live(op)) {
        return;
    }
    for step in [skip_jumps, merge_lines] {
        let tree = DominatorTree::new(&round.rewriter, region);
        let erased = erase_unreachable(&mut round.rewriter, region, &tree);
        let changed = step(&mut round.rewriter, region, &tree.blocks().collect::<Vec<_>>());
        round.count(changed || erased > 0);
    }
}

/// Replaces each argument that only ever gets one value. Settling after each block lets a branch that this decides cut
/// off the blocks behind it, so that a chain of such branches takes one pass.
fn propagate_arguments(round: &mut Round<'_>, region: Region) {
    let (owner, tree) = (round.rewriter.region_owner(region), DominatorTree::new(&round.rewriter, region));
    let places: FxHashMap<Block, usize> = tree.blocks().zip(0..).collect();
    let mut backward = FxHashMap::<Block, Vec<Block>>::default();
    for block in tree.blocks() {
        for &target in round.rewriter.block_successors(block).iter().filter(|&target| places[target] <= places[&block])
        {
            backward.entry(target).or_default().push(block);
        }
    }
    let mut forward = Incoming::default();
    for (place, block) in tree.blocks().enumerate() {
        let (mut edges, latches) =
            (forward.remove(&block).unwrap_or_default(), backward.remove(&block).unwrap_or_default());
        if place > 0 && edges.is_empty() {
            // Only a loop with two entrances can still be entered from behind.
            if latches.iter().all(|&latch| tree.dominates(block, latch)) { continue } else { return }
        }
        let leaving = latches.iter().flat_map(|&latch| Edge::leaving(&round.rewriter, latch));
        edges.extend(leaving.filter(|&(_, target)| target == block).map(|(edge, _)| edge));
        for (argument, value) in uniform_arguments(&round.rewriter, block, &edges).unwrap_or_default() {
            round.rewriter.replace_uses(argument, value);
            round.count(true);
        }
        round.settle();
        if owner.is_some_and(|op| !round.rewriter.is_live(op)) {
            return;
        }
        Edge::leaving(&round.rewriter, block).for_each(|(edge, target)| forward.entry(target).or_default().push(edge));
    }
}

fn uniform_arguments(body: &Body, block: Block, edges: &[Edge]) -> Option<Vec<(Value, Value)>> {
    let is_current = |edge: &Edge| {
        body.is_live(edge.terminator) && body.successors(edge.terminator).get(edge.successor) == Some(&block)
    };
    let arguments =
        Some(body.arguments(block)).filter(|arguments| !arguments.is_empty() && edges.iter().all(is_current))?;
    let passed: Vec<&[Value]> = edges.iter().map(|edge| edge.forwarded(body)).collect::<Option<_>>()?;
    let uniform = |(index, &argument): (usize, &Value)| {
        let mut others = passed.iter().map(|values| values[index]).filter(|&value| value != argument);
        let first = others.next().filter(|_| body.is_used(argument))?;
        others.all(|other| other == first).then_some((argument, first))
    };
    Some(arguments.iter().enumerate().filter_map(uniform).collect())
}

/// The terminator of `block`, with its target, if all that it does is go to another block.
fn jump_from(body: &Body, block: Block) -> Option<(Op, Block)> {
    let terminator = body.last_op(block)?;
    let (&[target], edge) = (body.successors(terminator), Edge { terminator, successor: 0 }) else { return None };
    let is_plain = edge.forwarded(body)? == body.operands(terminator) && body.has_no_effects(terminator);
    (is_plain && target != block).then_some((terminator, target))
}

/// Lets the branches to a block that only jumps go straight to its target. Later blocks come first, so that each edge
/// moves once.
fn skip_jumps(rewriter: &mut Editor<'_>, region: Region, order: &[Block]) -> bool {
    let (mut incoming, mut rerouting, mut changed) = (incoming(rewriter, region), Rerouting::default(), false);
    for &block in order.iter().rev() {
        let Some((jump, target)) =
            jump_from(rewriter, block).filter(|&(jump, _)| rewriter.first_op(block) == Some(jump))
        else {
            continue;
        };
        let arguments = Values::from_slice(rewriter.arguments(block));
        if !arguments.iter().all(|&argument| rewriter.users(argument).all(|user| user == jump)) {
            continue;
        }
        for edge in incoming.remove(&block).unwrap_or_default() {
            let Some(passed) = edge.forwarded(rewriter).filter(|_| edge.is_editable(rewriter)) else { continue };
            let value = |&operand: &Value| match rewriter.owner(operand) {
                ValueOwner::Argument(own, index) if own == block => passed[index],
                _ => operand,
            };
            rerouting.add(rewriter, edge, target, rewriter.operands(jump).iter().map(value).collect());
            // It may be the jump of an earlier block.
            if rewriter.successors(edge.terminator).len() == 1 {
                rerouting.apply_to(rewriter, edge.terminator);
            }
            changed = true;
        }
    }
    rerouting.apply(rewriter);
    changed
}

/// Joins each block to the one before it, if the only way in is a jump from there.
fn merge_lines(rewriter: &mut Editor<'_>, region: Region, order: &[Block]) -> bool {
    let (incoming, mut emptied) = (incoming(rewriter, region), Vec::new());
    for &block in order {
        while let Some((jump, target)) = jump_from(rewriter, block).filter(|(_, target)| incoming[target].len() == 1) {
            let values = Values::from_slice(rewriter.operands(jump));
            rewriter.erase(jump);
            rewriter.inline_block(target, InsertPoint::End(block), &values);
            emptied.push(target);
        }
    }
    rewriter.erase_blocks(&emptied);
    !emptied.is_empty()
}
