//! The edges between blocks.

use indexmap::IndexMap;
use oxlir_ir::rewrite::{Listener, Rewriter};
use oxlir_ir::{Block, Body, Branch, DominatorTree, Op, Region, Value, Values};
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

/// One way out of a terminator.
#[derive(Clone, Copy)]
pub struct Edge {
    pub terminator: Op,
    pub successor: usize,
}

impl Edge {
    /// The edges that leave `block`, each with its target.
    pub fn leaving(body: &Body, block: Block) -> impl Iterator<Item = (Self, Block)> + '_ {
        body.last_op(block).into_iter().flat_map(|terminator| {
            let targets = body.successors(terminator).iter().enumerate();
            targets.map(move |(successor, &target)| (Self { terminator, successor }, target))
        })
    }

    /// What the target's arguments become, if the terminator says.
    pub fn forwarded(self, body: &Body) -> Option<&[Value]> {
        Some(body.interface::<dyn Branch>(self.terminator)?.forwarded(body, self.terminator, self.successor))
    }

    pub fn is_editable(self, body: &Body) -> bool {
        body.interface::<dyn Branch>(self.terminator).is_some_and(Branch::can_set_forwarded)
    }
}

/// Changes to editable edges. They are gathered, since one terminator may have any number of edges.
#[derive(Default)]
pub struct Rerouting(IndexMap<Op, Changes, FxBuildHasher>);

struct Changes {
    successors: Vec<Block>,
    forwarded: Vec<(usize, Values)>,
}

impl Rerouting {
    /// Notes that `edge` is to pass `values` to `target`.
    pub fn add(&mut self, body: &Body, edge: Edge, target: Block, values: Values) {
        let unchanged = || Changes { successors: body.successors(edge.terminator).to_vec(), forwarded: Vec::new() };
        let changes = self.0.entry(edge.terminator).or_insert_with(unchanged);
        changes.successors[edge.successor] = target;
        changes.forwarded.push((edge.successor, values));
    }

    /// Makes the changes that were noted for `terminator`.
    pub fn apply_to<S: Listener>(&mut self, rewriter: &mut Rewriter<'_, S>, terminator: Op) {
        let Some(Changes { successors, forwarded }) = self.0.swap_remove(&terminator) else { return };
        let model = rewriter.interface::<dyn Branch>(terminator).expect("only an editable edge is edited");
        rewriter.modify(terminator, |body| {
            model.set_each_forwarded(body, terminator, &forwarded);
            body.set_successors(terminator, &successors);
        });
    }

    pub fn apply<S: Listener>(mut self, rewriter: &mut Rewriter<'_, S>) {
        while let Some((&terminator, _)) = self.0.last() {
            self.apply_to(rewriter, terminator);
        }
    }
}

/// The edges into each block that has any.
pub type Incoming = FxHashMap<Block, SmallVec<[Edge; 2]>>;

pub fn incoming(body: &Body, region: Region) -> Incoming {
    let mut incoming = Incoming::default();
    for (edge, target) in body.blocks(region).iter().flat_map(|&block| Edge::leaving(body, block)) {
        incoming.entry(target).or_default().push(edge);
    }
    incoming
}

/// Returns how many blocks went.
pub fn erase_unreachable<S: Listener>(rewriter: &mut Rewriter<'_, S>, region: Region, tree: &DominatorTree) -> usize {
    let lost: Vec<Block> = rewriter.blocks(region).iter().copied().filter(|&block| !tree.is_reachable(block)).collect();
    rewriter.erase_blocks(&lost);
    lost.len()
}
