//! The values that control flow merges, and how the dead ones are removed.

use std::cmp::Reverse;

use indexmap::IndexSet;
use oxlir_ir::builtin::UnrealizedConversionCast;
use oxlir_ir::rewrite::{Listener, Rewriter};
use oxlir_ir::{
    Arity, Block, BlockCount, Body, Carried, Conditional, InsertPoint, LoopLike, Op, Region, Value, ValueOwner, Values,
};
use rustc_hash::{FxBuildHasher, FxHashSet};
use smallvec::SmallVec;

use super::Removed;
use super::blocks::{Incoming, Rerouting, incoming};
use super::needs::Needs;
use crate::analysis::regions::is_open;

/// The model of a loop whose carried values can be removed.
pub fn carrying_loop(body: &Body, op: Op) -> Option<&'static dyn LoopLike> {
    body.interface::<dyn LoopLike>(op).filter(|model| model.can_remove_carried(body, op) && is_open(body, op))
}

/// Whether `op` is a conditional that may have any results, with one terminator for each region.
pub fn is_editable_conditional(body: &Body, op: Op) -> bool {
    let def = body.def(op);
    matches!(def.results, [only] if only.arity == Arity::Variadic)
        && body.interface::<dyn Conditional>(op).is_some()
        && def.regions.iter().all(|region| region.blocks != BlockCount::Any)
        && is_open(body, op)
}

/// The terminators of a conditional's regions.
pub fn exits(body: &Body, op: Op) -> SmallVec<[Op; 2]> {
    body.regions(op).iter().filter_map(|&region| body.last_op(body.entry(region)?)).collect()
}

/// A carried value, or one that the loop's test forwards.
#[derive(Clone, Copy)]
pub struct LoopJunction {
    /// What flows in, with the op that uses it for that.
    pub sources: [Option<(Op, Value)>; 2],
    pub argument: Value,
    pub result: Option<Value>,
}

impl LoopJunction {
    pub fn values(self) -> impl Iterator<Item = Value> {
        [self.argument].into_iter().chain(self.result)
    }
}

/// The values that the loop's test forwards, if it has one.
pub fn forwarded<'a>(body: &'a Body, op: Op, model: &dyn LoopLike) -> impl Iterator<Item = LoopJunction> + 'a {
    let parts = || {
        let (test, &[first, second, ..]) = (model.test(body, op)?, model.regions(body, op)) else { return None };
        Some((test.forwarded, body.last_op(body.entry(first)?)?, body.arguments(body.entry(second)?)))
    };
    parts().into_iter().flat_map(move |(values, test, arguments)| {
        values.iter().zip(arguments).zip(body.results(op)).map(move |((&value, &argument), &result)| LoopJunction {
            sources: [Some((test, value)), None],
            argument,
            result: Some(result),
        })
    })
}

pub(super) fn loop_junctions<'a>(
    body: &'a Body,
    op: Op,
    model: &dyn LoopLike,
) -> impl Iterator<Item = LoopJunction> + 'a {
    let latch = model.regions(body, op).last().and_then(|&region| body.last_op(body.entry(region)?));
    let carried = model.carried(body, op).into_iter().map(move |Carried { init, argument, next, result }| {
        LoopJunction { sources: [Some((op, init)), latch.map(|latch| (latch, next))], argument, result }
    });
    carried.chain(forwarded(body, op, model))
}

/// Drops the `doomed` carried values, whose arguments and results are no longer used. Each comes with its index, and
/// those rise.
pub fn remove_carried<S: Listener>(
    rewriter: &mut Rewriter<'_, S>,
    op: Op,
    model: &dyn LoopLike,
    doomed: &[(usize, Carried)],
) {
    let indices: SmallVec<[_; 4]> = doomed.iter().map(|&(index, _)| index).collect();
    if !indices.is_empty() {
        rewriter.modify(op, |body| {
            doomed.iter().for_each(|&(index, old)| model.set_next(body, op, index, old.argument));
            assert!(model.remove_carried(body, op, &indices), "a `LoopLike` that can remove carried values must do so");
        });
    }
}

/// Drops the forwarded values with these rising `indices`, which nothing uses any more. Returns how many went.
pub fn remove_forwarded<S: Listener>(
    rewriter: &mut Rewriter<'_, S>,
    op: Op,
    model: &dyn LoopLike,
    indices: &[usize],
) -> usize {
    let went = !indices.is_empty() && rewriter.modify(op, |body| model.remove_forwarded(body, op, indices));
    if went { indices.len() } else { 0 }
}

/// The junctions to search from.
#[derive(Default)]
pub(super) struct Junctions {
    scope: Option<Op>,
    ops: SmallVec<[Op; 8]>,
    /// The blocks whose arguments can go, in order, and the edges into them.
    blocks: Vec<Block>,
    editable: Incoming,
    /// The op around each, which may go before the search.
    owners: Vec<Option<Op>>,
}

impl Junctions {
    pub fn of_loop(op: Op) -> Self {
        Self { scope: Some(op), ops: SmallVec::from_slice(&[op]), ..Self::default() }
    }

    pub fn add_op(&mut self, body: &Body, op: Op) {
        if !body.results(op).is_empty() || body.regions(op).len() > 1 {
            self.ops.push(op);
        }
    }

    pub fn add_blocks(&mut self, body: &Body, region: Region) {
        let mut incoming = incoming(body, region);
        for &block in body.blocks(region).iter().filter(|&&block| !body.arguments(block).is_empty()) {
            if let Some(edges) = incoming.remove(&block).filter(|edges| edges.iter().all(|edge| edge.is_editable(body)))
            {
                self.editable.insert(block, edges);
                self.blocks.push(block);
                self.owners.push(body.region_owner(region));
            }
        }
    }

    /// The dead values, and the other ops that may be dead with them.
    fn search(&self, body: &Body) -> (Vec<Value>, Vec<Op>) {
        let mut needs = Needs::new(body, &self.editable, self.scope);
        for &op in self.ops.iter().filter(|&&op| body.is_live(op)) {
            if let Some(model) = carrying_loop(body, op) {
                for LoopJunction { argument, result, .. } in loop_junctions(body, op, model) {
                    if !result.is_some_and(|result| needs.is_needed(result)) {
                        needs.is_needed(argument);
                    }
                }
            } else if is_editable_conditional(body, op) {
                body.results(op).iter().for_each(|&result| _ = needs.is_needed(result));
            }
        }
        let blocks = self.blocks.iter().zip(&self.owners).filter(|(_, owner)| owner.is_none_or(|op| body.is_live(op)));
        blocks.flat_map(|(&block, _)| body.arguments(block)).for_each(|&argument| _ = needs.is_needed(argument));
        (needs.dead, needs.idle_users)
    }

    pub fn remove_dead<S: Listener>(self, rewriter: &mut Rewriter<'_, S>, removed: &mut Removed) {
        if self.ops.is_empty() && self.blocks.is_empty() {
            return;
        }
        let (dead, mut loose) = self.search(rewriter);
        let mut owners = IndexSet::<_, FxBuildHasher>::default();
        let mut blocks = IndexSet::<_, FxBuildHasher>::default();
        for &value in &dead {
            match rewriter.owner(value) {
                ValueOwner::Result(op, _) if rewriter.regions(op).is_empty() => loose.push(op),
                ValueOwner::Result(op, _) => _ = owners.insert(op),
                ValueOwner::Argument(block, _) if self.editable.contains_key(&block) => _ = blocks.insert(block),
                ValueOwner::Argument(..) => {
                    owners.extend(rewriter.value_region(value).and_then(|home| rewriter.region_owner(home)))
                }
            }
        }
        let mut removal = Removal { rewriter, dead: dead.into_iter().collect(), loose, count: 0 };
        owners.iter().for_each(|&op| removal.junctions_of(op));
        removal.arguments_of(&blocks, &self.editable);
        let Removal { loose, count, .. } = removal;
        removed.values += count;
        // Each op with regions would cost a walk over its nest.
        let (nests, loose): (Vec<_>, Vec<_>) = loose.into_iter().partition(|&op| !rewriter.regions(op).is_empty());
        owners.extend(nests);
        removed.ops += loose.into_iter().map(|op| rewriter.erase_if_dead(op)).sum::<usize>();
        removed.ops += erase_dead_owners(rewriter, owners.into_iter().collect());
    }
}

/// Goes from the inside out, so that an op that stays for its effects spares a walk for each op around it.
fn erase_dead_owners<S: Listener>(rewriter: &mut Rewriter<'_, S>, mut owners: Vec<Op>) -> usize {
    owners.retain(|&op| rewriter.is_live(op));
    owners.sort_by_key(|&op| Reverse(rewriter.parent_region(op).map(|region| rewriter.depth(region))));
    let (mut holds_effects, mut erased) = (FxHashSet::default(), 0);
    for op in owners {
        if !holds_effects.contains(&op) {
            erased += rewriter.erase_if_dead(op);
        }
        if rewriter.is_live(op) && !rewriter.results(op).iter().any(|&result| rewriter.is_used(result)) {
            holds_effects.extend(rewriter.parent_op(op));
        }
    }
    erased
}

struct Removal<'r, 'a, S> {
    rewriter: &'r mut Rewriter<'a, S>,
    dead: FxHashSet<Value>,
    /// Ops that may be unused once the junctions are gone.
    loose: Vec<Op>,
    count: usize,
}

impl<S: Listener> Removal<'_, '_, S> {
    fn release(&mut self, value: Value) {
        self.loose.extend(self.rewriter.defining_op(value));
    }

    /// Points the dead users of `value` at a stand-in, which goes with them. This breaks their cycle.
    fn abandon(&mut self, value: Value) {
        if !self.rewriter.is_used(value) {
            return;
        }
        let point = match self.rewriter.owner(value) {
            ValueOwner::Result(op, _) => InsertPoint::Before(op),
            ValueOwner::Argument(block, _) => self.rewriter.start_of(block),
        };
        let stand_in =
            self.rewriter.build(point, |b| b.result(UnrealizedConversionCast::build(b, &[], &[b.ty(value)])));
        self.rewriter.replace_uses(value, stand_in);
        self.release(stand_in);
    }

    fn junctions_of(&mut self, op: Op) {
        if let Some(model) = carrying_loop(self.rewriter, op) {
            self.forwarded_by(op, model);
            self.carried_by(op, model);
        } else if is_editable_conditional(self.rewriter, op) {
            self.results_of(op);
        }
    }

    fn forwarded_by(&mut self, op: Op, model: &dyn LoopLike) {
        let junctions: SmallVec<[_; 4]> = forwarded(self.rewriter, op, model).collect();
        let mut doomed = SmallVec::<[_; 4]>::new();
        for (index, junction) in junctions.into_iter().enumerate() {
            if junction.values().all(|value| self.dead.contains(&value)) {
                junction.values().for_each(|value| self.abandon(value));
                self.release(model.test(self.rewriter, op).expect("the loop has a test").forwarded[index]);
                doomed.push(index);
            }
        }
        self.count += remove_forwarded(self.rewriter, op, model, &doomed);
    }

    fn carried_by(&mut self, op: Op, model: &dyn LoopLike) {
        let carried = model.carried(self.rewriter, op);
        // Dropping one value changes what the others hand on, so what they release is noted first.
        let is_dead =
            |c: &Carried| self.dead.contains(&c.argument) && c.result.is_none_or(|result| self.dead.contains(&result));
        let doomed: SmallVec<[_; 4]> =
            carried.into_iter().enumerate().filter(|(_, carried)| is_dead(carried)).collect();
        doomed.iter().flat_map(|(_, carried)| [carried.init, carried.next]).for_each(|value| self.release(value));
        for (_, old) in &doomed {
            [old.argument].into_iter().chain(old.result).for_each(|value| self.abandon(value));
        }
        remove_carried(self.rewriter, op, model, &doomed);
        self.count += doomed.len();
    }

    fn results_of(&mut self, op: Op) {
        let (exits, results) = (exits(self.rewriter, op), Values::from_slice(self.rewriter.results(op)));
        for &result in &results {
            if self.dead.contains(&result) {
                self.abandon(result);
            }
        }
        for exit in exits {
            let kept = self.keep_needed(&results, Values::from_slice(self.rewriter.operands(exit)));
            self.rewriter.modify(exit, |body| body.set_operands(exit, &kept));
        }
        self.erase_dead(op, &results);
    }

    fn arguments_of(&mut self, blocks: &IndexSet<Block, FxBuildHasher>, editable: &Incoming) {
        let lists: Vec<Values> = blocks.iter().map(|&block| self.rewriter.arguments(block).into()).collect();
        for &argument in lists.iter().flatten() {
            if self.dead.contains(&argument) {
                self.abandon(argument);
            }
        }
        let mut rerouting = Rerouting::default();
        for (&block, arguments) in blocks.iter().zip(&lists) {
            for &edge in &editable[&block] {
                let kept = self.keep_needed(arguments, edge.forwarded(self.rewriter).unwrap_or_default().into());
                rerouting.add(self.rewriter, edge, block, kept);
            }
        }
        rerouting.apply(self.rewriter);
        blocks
            .iter()
            .zip(&lists)
            .for_each(|(block, arguments)| self.erase_dead(editable[block][0].terminator, arguments));
    }

    /// Those of `sources` whose receivers are not dead.
    fn keep_needed(&mut self, receivers: &[Value], sources: Values) -> Values {
        let mut kept = Values::new();
        for (receiver, source) in receivers.iter().zip(sources) {
            if self.dead.contains(receiver) { self.release(source) } else { kept.push(source) }
        }
        kept
    }

    fn erase_dead(&mut self, changed: Op, values: &[Value]) {
        let doomed: Values = values.iter().copied().filter(|value| self.dead.contains(value)).collect();
        self.rewriter.modify(changed, |body| body.erase_values(&doomed));
        self.count += doomed.len();
    }
}
