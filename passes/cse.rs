//! Common subexpression elimination.

use std::hash::{BuildHasher, Hash};

use hashbrown::HashTable;
use oxlir_ir::pass::{Pass, PassContext};
use oxlir_ir::{Block, Body, DominatorTree, Op, Region, Result, Traits, Values, with_stack};
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

/// The pass `cse`. Its statistics are `replaced` and `dead`.
pub fn pass() -> Pass {
    Pass::function("cse", run)
        .with_title("CSE")
        .with_summary("Reuse the results of equal ops without effects, and erase unused ones")
}

fn run(body: &mut Body, cx: &mut PassContext<'_>) -> Result<()> {
    let Eliminated { replaced, dead } = eliminate_common_subexpressions(body, cx.regions());
    cx.count("replaced", replaced);
    cx.count("dead", dead);
    cx.set_changed(replaced + dead > 0);
    Ok(())
}

/// How many ops [`eliminate_common_subexpressions`] erased.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Eliminated {
    /// Ops whose users now use an equal op.
    pub replaced: usize,
    /// Ops that nothing used.
    pub dead: usize,
}

/// Replaces each op within `regions` that has no effects and no regions by an equal one that dominates it, and erases
/// the ops that are trivially dead when the walk reaches them. Ops directly in a graph region stay as they are.
pub fn eliminate_common_subexpressions(body: &mut Body, regions: &[Region]) -> Eliminated {
    let mut cse = Cse { body, known: HashTable::new(), open_scopes: Vec::new(), eliminated: Eliminated::default() };
    for &region in regions {
        cse.region(region);
    }
    cse.eliminated
}

struct Cse<'a> {
    body: &'a mut Body,
    known: HashTable<Known>,
    /// For each block visited so far, whether it dominates the current one.
    open_scopes: Vec<bool>,
    eliminated: Eliminated,
}

/// An op that later ones may reuse while its scope is open.
struct Known {
    hash: u64,
    op: Op,
    scope: usize,
}

enum Visit {
    Enter(Block),
    Leave(usize),
}

impl Cse<'_> {
    /// Walks down the dominator tree. Returns whether an op stays for its effects alone.
    fn region(&mut self, region: Region) -> bool {
        let mut children: FxHashMap<Block, Vec<Block>> = FxHashMap::default();
        if self.body.blocks(region).len() > 1 {
            let tree = DominatorTree::new(self.body, region);
            for (parent, block) in tree.blocks().filter_map(|block| Some((tree.immediate_dominator(block)?, block))) {
                children.entry(parent).or_default().push(block);
            }
        }
        let is_graph = self.body.is_graph_region(region);
        let mut pending: SmallVec<[Visit; 2]> = self.body.entry(region).map(Visit::Enter).into_iter().collect();
        let mut has_effects = false;
        while let Some(visit) = pending.pop() {
            match visit {
                Visit::Leave(scope) => self.open_scopes[scope] = false,
                Visit::Enter(block) => {
                    let scope = self.open_scopes.len();
                    self.open_scopes.push(true);
                    has_effects |= self.block(block, scope, is_graph);
                    pending.push(Visit::Leave(scope));
                    pending.extend(children.remove(&block).into_iter().flatten().map(Visit::Enter));
                }
            }
        }
        has_effects
    }

    fn block(&mut self, block: Block, scope: usize, is_graph: bool) -> bool {
        let (mut next, mut has_effects) = (self.body.first_op(block), false);
        while let Some(op) = next {
            next = self.body.next_op(op);
            // Knowing this spares a walk over a nest for each loop around it.
            let holds_effects = self.regions_of(op) && self.body.has_trait(op, Traits::RECURSIVE_MEMORY_EFFECTS);
            if is_graph || self.body.acts_as_terminator(op) || self.body.has_trait(op, Traits::SYMBOL) {
                continue;
            }
            if !holds_effects && self.body.is_trivially_dead(op) {
                self.body.erase(op);
                self.eliminated.dead += 1;
            } else if holds_effects || self.body.results(op).is_empty() {
                has_effects = true;
            } else if self.body.at(op).regions().1.is_empty() && self.body.has_no_effects(op) {
                self.reuse_or_remember(op, scope);
            }
        }
        has_effects
    }

    fn regions_of(&mut self, op: Op) -> bool {
        let sealed = self.body.def(op).traits.intersects(Traits::ISOLATED_FROM_ABOVE.with(Traits::UNCONSTRAINED));
        let outer = sealed.then(|| std::mem::take(&mut self.known));
        let mut has_effects = false;
        for index in 0..self.body.regions(op).len() {
            has_effects |= with_stack(|| self.region(self.body.regions(op)[index]));
        }
        if let Some(outer) = outer {
            self.known = outer;
        }
        has_effects
    }

    fn reuse_or_remember(&mut self, op: Op, scope: usize) {
        let (body, open) = (&*self.body, &self.open_scopes);
        let (hash, earlier) = {
            let own = key(body, op);
            let hash = FxBuildHasher.hash_one(&own);
            let is_equal = |known: &Known| known.hash == hash && open[known.scope] && key(body, known.op) == own;
            (hash, self.known.find(hash, is_equal).map(|known| known.op))
        };
        if let Some(earlier) = earlier {
            let values = Values::from_slice(body.results(earlier));
            self.body.replace_op(op, &values);
            self.eliminated.replaced += 1;
        } else if let Some(stale) = self.known.find_mut(hash, |known| known.hash == hash && !open[known.scope]) {
            *stale = Known { hash, op, scope };
        } else {
            self.known.insert_unique(hash, Known { hash, op, scope }, |known| known.hash);
        }
    }
}

/// All that decides an op's results. Flags are properties, so ops with different flags differ.
fn key(body: &Body, op: Op) -> impl Hash + Eq + '_ {
    let mut operands = Values::from_slice(body.operands(op));
    if operands.len() == 2 && body.has_trait(op, Traits::COMMUTATIVE) {
        operands.sort_unstable_by_key(|&value| body.index(value));
    }
    let types: SmallVec<[_; 2]> = body.types(body.results(op)).collect();
    (std::ptr::from_ref(body.def(op)), operands, types, body.properties(op), body.attributes(op))
}
