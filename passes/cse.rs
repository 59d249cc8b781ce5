//! Common subexpression elimination.
//!
//! A walk down the dominator tree keeps a table of the ops that are in scope, and a log of the writes on the way there.
//! An op that reads memory stands for a later one only if no write since can have changed what it read.

use std::hash::{BuildHasher, Hash, Hasher};

use hashbrown::HashTable;
use oxlir_ir::pass::{Pass, PassContext};
use oxlir_ir::{
    Block, Body, Conditional, DominatorTree, EffectKind, Op, OpRef, Region, Result, Traits, Value, Values, with_stack,
};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHasher};
use smallvec::SmallVec;

use crate::analysis::alias::{Alias, AliasAnalysis};
use crate::analysis::regions::may_be_isolated;
use crate::dce::erase_unused_ops;

/// How many ops a function of ordinary size can reuse.
const USUAL_OPS: usize = 100;

/// The most writes between two reads that are checked for aliasing.
const MAX_WRITES_PASSED: usize = 16;

/// The pass `cse`. Its statistics are `replaced` and `dead`.
pub fn pass() -> Pass {
    Pass::function("cse", run)
        .with_title("CSE")
        .with_summary("Reuse the results of equal ops and loads, and erase unused ones")
}

fn run(body: &mut Body, cx: &mut PassContext<'_>) -> Result<()> {
    let Eliminated { replaced, dead } = eliminate_common_subexpressions(body, cx.regions(), cx.function(body));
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

/// Erases the unused ops within `regions`, and replaces each op that at most reads memory by an equal one that
/// dominates it. Ops directly in a graph region are not replaced. `function` is the header of the body's function, for
/// what it promises about its arguments.
pub fn eliminate_common_subexpressions(body: &mut Body, regions: &[Region], function: Option<OpRef<'_>>) -> Eliminated {
    let dead = erase_unused_ops(body, regions);
    let known = HashTable::with_capacity(body.ops_created().min(USUAL_OPS));
    let alias = AliasAnalysis::new(function);
    let mut cse = Cse { body, known, alias, open_scopes: SmallVec::new(), writes: SmallVec::new(), replaced: 0 };
    for &region in regions {
        cse.region(region);
    }
    Eliminated { replaced: cse.replaced, dead }
}

struct Cse<'a> {
    body: &'a mut Body,
    /// The latest op with each hash.
    known: HashTable<Known>,
    /// For each block visited so far, whether it dominates the current one.
    open_scopes: SmallVec<[bool; 16]>,
    /// The ops that may have changed memory on the way to the current one. `None` stands for any change.
    writes: SmallVec<[Option<Op>; 16]>,
    /// Stays right as ops merge, since what goes has an equal before it.
    alias: AliasAnalysis<'a>,
    replaced: usize,
}

/// An op that later ones may reuse while its scope is open.
struct Known {
    hash: u64,
    op: Op,
    scope: u32,
    /// How many writes came before it.
    writes: u32,
}

/// The strongest thing that some ops do.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Impact {
    None,
    Reads,
    /// Gives a new result each time, as an allocation does, but changes no memory.
    Unique,
    Writes,
}

enum Visit {
    Enter(Block),
    /// Closes a scope, which began after this many writes.
    Leave(u32, usize),
}

impl Cse<'_> {
    /// Walks down the dominator tree, and leaves the log of writes as it was.
    fn region(&mut self, region: Region) -> Impact {
        let (mut children, mut joins) =
            (FxHashMap::<Block, Vec<Block>>::default(), FxHashMap::<Block, usize>::default());
        let mut impact = Impact::None;
        if self.body.blocks(region).len() > 1 {
            let tree = DominatorTree::new(self.body, region);
            for block in tree.blocks() {
                tree.immediate_dominator(block)
                    .into_iter()
                    .for_each(|parent| children.entry(parent).or_default().push(block));
                self.body.block_successors(block).iter().for_each(|&target| *joins.entry(target).or_default() += 1);
            }
            impact = Impact::Unique;
        }
        let is_graph = self.body.is_graph_region(region);
        let mut pending: SmallVec<[Visit; 2]> = self.body.entry(region).map(Visit::Enter).into_iter().collect();
        while let Some(visit) = pending.pop() {
            match visit {
                Visit::Leave(scope, writes) => {
                    self.open_scopes[scope as usize] = false;
                    self.writes.truncate(writes);
                }
                Visit::Enter(block) => {
                    let scope = self.open_scopes.len() as u32;
                    self.open_scopes.push(true);
                    pending.push(Visit::Leave(scope, self.writes.len()));
                    if joins.get(&block).is_some_and(|&ways| ways > 1) {
                        self.writes.push(None);
                    }
                    impact = impact.max(self.block(block, scope, is_graph));
                    if !children.is_empty() {
                        pending.extend(children.remove(&block).into_iter().flatten().map(Visit::Enter));
                    }
                }
            }
        }
        impact
    }

    fn block(&mut self, block: Block, scope: u32, is_graph: bool) -> Impact {
        let (mut next, mut strongest) = (self.body.first_op(block), Impact::None);
        while let Some(op) = next {
            next = self.body.next_op(op);
            let is_leaf = self.body.regions(op).is_empty();
            let impact = if is_leaf { own_impact(self.body, op) } else { self.regions_of(op) };
            strongest = strongest.max(impact);
            if impact == Impact::Writes {
                self.writes.push(is_leaf.then_some(op));
            } else if impact <= Impact::Reads && !is_graph && is_reusable(self.body, op) {
                self.reuse_or_remember(op, scope, impact == Impact::Reads);
            }
        }
        strongest
    }

    fn regions_of(&mut self, op: Op) -> Impact {
        let (traits, writes) = (self.body.def(op).traits, self.writes.len());
        let outer = may_be_isolated(self.body, op).then(|| std::mem::take(&mut self.known));
        // Any other region may run after writes that the walk has yet to meet.
        if self.body.interface::<dyn Conditional>(op).is_none() {
            self.writes.push(None);
        }
        let mut inner = Impact::None;
        for index in 0..self.body.regions(op).len() {
            inner = inner.max(with_stack(|| self.region(self.body.regions(op)[index])));
        }
        self.writes.truncate(writes);
        if let Some(outer) = outer {
            self.known = outer;
        }
        let is_summed = traits.contains(Traits::RECURSIVE_MEMORY_EFFECTS);
        own_impact(self.body, op).max(if is_summed { inner } else { Impact::Unique })
    }

    fn reuse_or_remember(&mut self, op: Op, scope: u32, reads: bool) {
        let body = &*self.body;
        let new = Known { hash: hash_of(body, op), op, scope, writes: self.writes.len() as u32 };
        let Some(known) = self.known.find_mut(new.hash, |known| known.hash == new.hash) else {
            if self.known.len() == self.known.capacity() {
                // Dropping what is out of scope keeps the table of a huge function within the processor's cache.
                self.known.retain(|known| self.open_scopes[known.scope as usize]);
                self.known.reserve(self.known.len(), |known| known.hash);
            }
            self.known.insert_unique(new.hash, new, |known| known.hash);
            return;
        };
        let mut is_current =
            || !reads || is_unchanged(body, &mut self.alias, op, &self.writes[known.writes as usize..]);
        if self.open_scopes[known.scope as usize] && are_equal(body, known.op, op) && is_current() {
            let values = Values::from_slice(body.results(known.op));
            self.body.replace_op(op, &values);
            self.replaced += 1;
        } else {
            *known = new;
        }
    }
}

/// What `op` does, leaving the ops within it aside.
fn own_impact(body: &Body, op: Op) -> Impact {
    let mut impact = Impact::None;
    let is_known = body.own_effects(op, &mut |effect| {
        impact = impact.max(match effect.kind {
            EffectKind::Read => Impact::Reads,
            EffectKind::Allocate => Impact::Unique,
            EffectKind::Write | EffectKind::Free => Impact::Writes,
        });
    });
    if is_known || body.has_trait(op, Traits::RECURSIVE_MEMORY_EFFECTS) { impact } else { Impact::Writes }
}

fn is_reusable(body: &Body, op: Op) -> bool {
    !body.results(op).is_empty()
        && !body.acts_as_terminator(op)
        && !body.has_trait(op, Traits::SYMBOL)
        && body.inner(op).is_none()
}

/// Whether none of `writes` can change what `reader` reads.
fn is_unchanged(body: &Body, alias: &mut AliasAnalysis<'_>, reader: Op, writes: &[Option<Op>]) -> bool {
    let is_apart = |write| body.regions(reader).is_empty() && alias.alias(body, reader, write) == Alias::No;
    writes.len() <= MAX_WRITES_PASSED
        && writes.iter().all(Option::is_some)
        && writes.iter().flatten().copied().all(is_apart)
}

/// The op's operands, in a fixed order if they commute.
fn ordered_operands(body: &Body, op: Op) -> impl Iterator<Item = &Value> {
    let operands = body.operands(op);
    let swaps =
        matches!(*operands, [lhs, rhs] if body.index(lhs) > body.index(rhs)) && body.has_trait(op, Traits::COMMUTATIVE);
    let (first, second) = operands.split_at(swaps.into());
    second.iter().chain(first)
}

/// Flags are properties, so ops that promise different things differ.
fn are_equal(body: &Body, a: Op, b: Op) -> bool {
    if !body.regions(a).is_empty() || !body.regions(b).is_empty() {
        return body.at(a).structurally_equals(body.at(b));
    }
    std::ptr::eq(body.def(a), body.def(b))
        && ordered_operands(body, a).eq(ordered_operands(body, b))
        && body.types(body.results(a)).eq(body.types(body.results(b)))
        && body.properties(a) == body.properties(b)
        && body.attributes(a) == body.attributes(b)
}

/// Covers the op and those directly within it, so that each op is hashed at most twice.
fn hash_of(body: &Body, op: Op) -> u64 {
    let describe = |state: &mut FxHasher, op| {
        (std::ptr::from_ref(body.def(op)), body.properties(op), body.attributes(op)).hash(state);
        body.types(body.results(op)).for_each(|ty| ty.hash(state));
    };
    let mut state = FxBuildHasher.build_hasher();
    describe(&mut state, op);
    ordered_operands(body, op).for_each(|&operand| state.write_usize(body.index(operand)));
    for inner in body.regions(op).iter().flat_map(|&region| body.region_ops(region)) {
        describe(&mut state, inner);
        let outside = body.operands(inner).iter().filter(|&&operand| !body.is_defined_within(operand, op));
        outside.for_each(|&operand| state.write_usize(body.index(operand)));
    }
    state.finish()
}
