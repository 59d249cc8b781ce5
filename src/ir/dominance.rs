//! Dominance between the blocks of one region.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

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
    /// Computes the tree, in nearly linear time whatever the shape of the graph.
    pub fn new(body: &Body, region: Region) -> Self {
        let search = Search::new(body, region);
        let dominators = search.immediate_dominators();
        let order = || search.post_order.iter().rev().copied();
        let indices: FxHashMap<Block, usize> = order().map(|number| search.blocks[number]).zip(0..).collect();
        let node = |number: usize| {
            let parent = if number == 0 { usize::MAX } else { indices[&search.blocks[dominators[number]]] };
            Node { block: search.blocks[number], parent, start: 0, size: 1 }
        };
        let mut nodes: Vec<_> = order().map(node).collect();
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

/// A depth-first search from the entry. Blocks are numbered in the order in which it reaches them.
#[derive(Default)]
struct Search {
    blocks: Vec<Block>,
    /// The first of each block's is the one that the search came from.
    predecessors: Vec<SmallVec<[usize; 2]>>,
    post_order: Vec<usize>,
}

impl Search {
    fn new(body: &Body, region: Region) -> Self {
        let Some(entry) = body.entry(region) else { return Self::default() };
        let mut search = Self { blocks: vec![entry], predecessors: vec![SmallVec::new()], post_order: Vec::new() };
        let mut numbers = FxHashMap::from_iter([(entry, 0)]);
        let mut stack = vec![(0, body.block_successors(entry))];
        while let Some(&mut (from, ref mut rest)) = stack.last_mut() {
            match rest.split_off_first() {
                Some(&next) if body.block_region(next) == Some(region) => {
                    let number = *numbers.entry(next).or_insert(search.blocks.len());
                    if number == search.blocks.len() {
                        search.blocks.push(next);
                        search.predecessors.push(SmallVec::new());
                        stack.push((number, body.block_successors(next)));
                    }
                    search.predecessors[number].push(from);
                }
                Some(_) => {}
                None => {
                    search.post_order.push(from);
                    stack.pop();
                }
            }
        }
        search
    }

    /// The simple form of Lengauer and Tarjan's algorithm.
    fn immediate_dominators(&self) -> Vec<usize> {
        let count = self.blocks.len();
        let own = || (0..count).collect::<Vec<_>>();
        let mut forest = Forest { semidominator: own(), ancestor: own(), best: own(), path: Vec::new() };
        let (mut dominators, mut waiting) = (own(), vec![SmallVec::<[usize; 2]>::new(); count]);
        for block in (1..count).rev() {
            for &from in &self.predecessors[block] {
                let best = forest.best_above(from);
                forest.semidominator[block] = forest.semidominator[block].min(forest.semidominator[best]);
            }
            waiting[forest.semidominator[block]].push(block);
            let parent = self.predecessors[block][0];
            forest.ancestor[block] = parent;
            for below in std::mem::take(&mut waiting[parent]) {
                let best = forest.best_above(below);
                dominators[below] = if forest.semidominator[best] < parent { best } else { parent };
            }
        }
        for block in 1..count {
            if dominators[block] != forest.semidominator[block] {
                dominators[block] = dominators[dominators[block]];
            }
        }
        dominators
    }
}

/// The part of the search's tree that has been looked at, with shortcuts. A root is its own ancestor.
struct Forest {
    semidominator: Vec<usize>,
    ancestor: Vec<usize>,
    /// The block with the least semidominator on the way from each to its ancestor, which does not count.
    best: Vec<usize>,
    path: Vec<usize>,
}

impl Forest {
    /// The block with the least semidominator on the way from `block` to its root.
    fn best_above(&mut self, block: usize) -> usize {
        let mut top = block;
        while self.ancestor[self.ancestor[top]] != self.ancestor[top] {
            self.path.push(top);
            top = self.ancestor[top];
        }
        while let Some(lower) = self.path.pop() {
            let upper = self.ancestor[lower];
            if self.semidominator[self.best[upper]] < self.semidominator[self.best[lower]] {
                self.best[lower] = self.best[upper];
            }
            self.ancestor[lower] = self.ancestor[upper];
        }
        self.best[block]
    }
}

impl Body {
    /// Whether a value of `region` may be used before its definition: so in a module, and in the single block of an
    /// op that we do not know.
    pub fn is_graph_region(&self, region: Region) -> bool {
        self.region_owner(region).is_some_and(|op| self.def(op).traits.has_graph_region(self.blocks(region).len()))
    }
}
