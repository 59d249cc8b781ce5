//! Which values may be looked into from where, and where new code may go.

use oxlir_ir::{Block, Body, DominatorTree, Op, Region, Value};
use rustc_hash::FxHashMap;

use super::is_transparent;

/// Cached answers about the nesting of regions.
#[derive(Default)]
pub(super) struct Scopes {
    floors: FxHashMap<Region, usize>,
    trees: FxHashMap<Region, DominatorTree>,
    /// By depth, the ops around the current site and then the site itself, each with whether it is a loop. Nearby
    /// sites share most of it, so a deep nest is not climbed again for each.
    path: Vec<(Op, bool)>,
}

impl Scopes {
    /// The depth of the outermost region that `region` reaches by leaving only transparent ops.
    pub fn floor(&mut self, body: &Body, mut region: Region) -> usize {
        let mut climbed = smallvec::SmallVec::<[Region; 8]>::new();
        let floor = loop {
            if let Some(&floor) = self.floors.get(&region) {
                break floor;
            }
            climbed.push(region);
            let owner = body.region_owner(region).filter(|&owner| is_transparent(body, owner));
            match owner.and_then(|owner| body.parent_region(owner)) {
                Some(outer) => region = outer,
                None => break body.depth(region),
            }
        };
        self.floors.extend(climbed.into_iter().map(|region| (region, floor)));
        floor
    }

    /// Whether the ops of `block` come after their operands. In a graph region or an unreachable block they need not.
    pub fn is_ordered(&mut self, body: &Body, block: Block) -> bool {
        let Some(region) = body.block_region(block).filter(|&region| !body.is_graph_region(region)) else {
            return false;
        };
        body.entry(region) == Some(block) || self.tree(body, region).is_reachable(block)
    }

    /// Whether `a` dominates `b`. Both are blocks of `region`.
    pub fn block_dominates(&mut self, body: &Body, region: Region, a: Block, b: Block) -> bool {
        self.tree(body, region).dominates(a, b)
    }

    fn tree(&mut self, body: &Body, region: Region) -> &DominatorTree {
        self.trees.entry(region).or_insert_with(|| DominatorTree::new(body, region))
    }

    /// Makes `site` the op that [`Scopes::place`] and [`Scopes::dominates`] are about.
    pub fn set_site(&mut self, body: &Body, site: Op) {
        let depth = body.depth(body.parent_region(site).expect("code can go only before an op that is in a region"));
        self.path.resize(depth + 1, (site, false));
        self.path[depth] = (site, true);
        for (entry, op) in self.path[..depth].iter_mut().rev().zip(body.ancestors(site)) {
            if entry.0 == op {
                break;
            }
            *entry = (op, body.is_loop(op));
        }
    }

    /// The outermost loop around the site that stands at `depth` or deeper, or else the site.
    pub fn place(&self, depth: usize) -> Op {
        let found = self.path.iter().skip(depth).find(|(_, is_loop)| *is_loop);
        found.expect("an expression must be in scope where it is expanded").0
    }

    /// The op at `depth` that is the site or lies around it, if that is directly within `op`.
    pub fn within(&self, op: Op, depth: usize) -> Option<Op> {
        let &[(outer, _), (inner, _)] = self.path.get(depth.checked_sub(1)?..=depth)? else { return None };
        (outer == op).then_some(inner)
    }

    /// Whether `value` is certainly in scope before `place`, which is the site or an op around it.
    pub fn dominates(&self, body: &Body, value: Value, place: Op) -> bool {
        let (Some(home), Some(region)) = (body.value_block(value), body.value_region(value)) else { return false };
        let depth = body.depth(region);
        if body.parent_region(place).is_none_or(|around| body.depth(around) < depth) {
            return false;
        }
        let user = self.path[depth].0;
        if body.parent_block(user) == Some(home) {
            body.defining_op(value).is_none_or(|op| body.is_before(op, user))
        } else {
            body.parent_region(user) == Some(region) && body.entry(region) == Some(home)
        }
    }
}
