//! The edges between blocks.

use oxlir_ir::rewrite::{Listener, Rewriter};
use oxlir_ir::{Block, Body, Branch, DominatorTree, Op, Region, Value};
use rustc_hash::FxHashMap;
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

    pub fn set_forwarded(self, body: &mut Body, values: &[Value]) {
        let model = body.interface::<dyn Branch>(self.terminator).expect("only an editable edge is edited");
        model.set_forwarded(body, self.terminator, self.successor, values);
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
