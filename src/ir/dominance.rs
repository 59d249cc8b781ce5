//! Dominance between the blocks of one region.

use rustc_hash::FxHashMap;

use crate::{Block, Body, Region};

/// The dominator tree of a region's reachable blocks. It is a snapshot.
#[derive(Clone, Debug, Default)]
pub struct DominatorTree {
    /// Each reachable block's index in `nodes`.
    indices: FxHashMap<Block, usize>,
    /// In reverse post-order of the control-flow graph, so a block comes after its dominators.
    nodes: Vec<Node>,
}

#[derive(Clone, Debug)]
struct Node {
    block: Block,
    parent: usize,
    /// Its position in a pre-order walk of the tree; its subtree takes the next `size` positions.
    start: usize,
    size: usize,
}

impl DominatorTree {
    /// Computes the tree by the iterative algorithm of Cooper, Harvey and Kennedy.
    pub fn new(body: &Body, region: Region) -> Self {
        let order = reverse_post_order(body, region);
        let indices: FxHashMap<Block, usize> = order.iter().copied().zip(0..).collect();
        let mut predecessors = vec![Vec::new(); order.len()];
        for (from, &block) in order.iter().enumerate().rev() {
            for to in body.block_successors(block).iter().filter_map(|successor| indices.get(successor)) {
                predecessors[*to].push(from);
            }
        }
        let mut nodes: Vec<_> =
            order.iter().map(|&block| Node { block, parent: usize::MAX, start: 0, size: 1 }).collect();
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for index in 1..nodes.len() {
                let common = |mut a: usize, mut b: usize| {
                    while a != b {
                        if a > b { a = nodes[a].parent } else { b = nodes[b].parent }
                    }
                    a
                };
                let known = predecessors[index].iter().copied().filter(|&p| p == 0 || nodes[p].parent != usize::MAX);
                let parent = known.reduce(common).expect("an earlier block leads to every reachable one");
                changed |= std::mem::replace(&mut nodes[index].parent, parent) != parent;
            }
        }
        for index in (1..nodes.len()).rev() {
            let Node { parent, size, .. } = nodes[index];
            nodes[index].start = nodes[parent].size;
            nodes[parent].size += size;
        }
        for index in 1..nodes.len() {
            nodes[index].start += nodes[nodes[index].parent].start;
        }
        Self { indices, nodes }
    }

    /// Whether control can get from the entry to `block`.
    pub fn is_reachable(&self, block: Block) -> bool {
        self.indices.contains_key(&block)
    }

    /// Whether every path from the entry to `b` passes `a`. So every block dominates an unreachable one.
    pub fn dominates(&self, a: Block, b: Block) -> bool {
        let node = |block| self.indices.get(&block).map(|&index| &self.nodes[index]);
        node(b).is_none_or(|b| node(a).is_some_and(|a| (a.start..a.start + a.size).contains(&b.start)))
    }

    /// The nearest other block that dominates `block`.
    pub fn immediate_dominator(&self, block: Block) -> Option<Block> {
        Some(self.nodes.get(self.nodes[*self.indices.get(&block)?].parent)?.block)
    }

    /// The reachable blocks, each after those that dominate it.
    pub fn blocks(&self) -> impl Iterator<Item = Block> + '_ {
        self.nodes.iter().map(|node| node.block)
    }
}

fn reverse_post_order(body: &Body, region: Region) -> Vec<Block> {
    let mut stack: Vec<_> = body.entry(region).map(|entry| (entry, body.block_successors(entry))).into_iter().collect();
    let mut seen: rustc_hash::FxHashSet<Block> = body.entry(region).into_iter().collect();
    let mut order = Vec::new();
    while let Some((block, rest)) = stack.last_mut() {
        match rest.split_off_first() {
            Some(&next) if body.block_region(next) == Some(region) && seen.insert(next) => {
                stack.push((next, body.block_successors(next)));
            }
            Some(_) => {}
            None => {
                order.push(*block);
                stack.pop();
            }
        }
    }
    order.reverse();
    order
}

impl Body {
    /// Whether a value of `region` may be used before its definition: so in a module, and in the single block of an
    /// op that we do not know.
    pub fn is_graph_region(&self, region: Region) -> bool {
        self.region_owner(region).is_some_and(|op| self.def(op).traits.has_graph_region(self.blocks(region).len()))
    }
}
