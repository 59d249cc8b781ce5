//! Replacing the loads and stores of one cell with a value that flows through the loops and conditionals around them.

use oxlir_ir::{Arity, Body, Conditional, EffectKind, InsertPoint, LoopLike, Mapping, Op, Region, Value, with_stack};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::alias::{Touch, plain_access};
use crate::analysis::regions::is_open;

/// The ways from a loop to the accesses of one cell.
pub(super) struct Paths {
    /// The accesses, and the ops around them, that stand directly in each region, in order.
    steps: FxHashMap<Region, Vec<Op>>,
    /// The ops that have a store within them, the loop included.
    writers: FxHashSet<Op>,
}

impl Paths {
    /// The ways to `accesses`, which are in order, unless a value cannot take them all.
    pub fn new(body: &Body, top: Op, accesses: &[Touch]) -> Option<Self> {
        let (mut paths, mut seen) =
            (Self { steps: FxHashMap::default(), writers: FxHashSet::default() }, FxHashSet::default());
        for access in accesses {
            let mut op = access.op;
            while op != top && seen.insert(op) {
                let region =
                    body.parent_region(op).filter(|&it| body.blocks(it).len() == 1 && !body.is_graph_region(it))?;
                paths.steps.entry(region).or_default().push(op);
                op = body.region_owner(region).filter(|&owner| lets_value_in(body, owner, region))?;
            }
            let outwards = body.ancestors(access.op).take_while(|_| access.kind == EffectKind::Write);
            for owner in outwards {
                if !paths.writers.insert(owner) || owner == top {
                    break;
                }
            }
        }
        paths.writers.iter().all(|&op| can_give_value(body, op)).then_some(paths)
    }

    /// The loops that would carry one more value, in no order.
    pub fn carriers<'a>(&'a self, body: &'a Body) -> impl Iterator<Item = Op> + Clone + 'a {
        self.writers.iter().copied().filter(|&op| body.is_loop(op))
    }

    /// Takes the cell through `op`, holding `value` before it, and returns what it holds after it.
    pub fn pass_through(&self, body: &mut Body, op: Op, value: Value) -> Value {
        if let Some((access, kind)) = plain_access(body, op) {
            let stored = access.value;
            if kind == EffectKind::Read {
                body.replace_uses(access.value, value);
            }
            body.erase(op);
            return if kind == EffectKind::Read { value } else { stored };
        }
        if !self.writers.contains(&op) {
            body.regions(op).to_vec().into_iter().for_each(|region| _ = self.region(body, region, value));
            return value;
        }
        match body.interface::<dyn LoopLike>(op) {
            Some(model) => self.through_loop(body, op, model, value),
            None => self.through_branches(body, op, value),
        }
    }

    fn region(&self, body: &mut Body, region: Region, value: Value) -> Value {
        let steps = self.steps.get(&region).into_iter().flatten();
        steps.fold(value, |value, &op| with_stack(|| self.pass_through(body, op, value)))
    }

    fn through_loop(&self, body: &mut Body, op: Op, model: &dyn LoopLike, init: Value) -> Value {
        assert!(model.append_carried(body, op, &[init]), "a loop whose `can_carry` says yes takes a carried value");
        let (carried, regions) = (model.carried(body, op), model.regions(body, op).to_vec());
        let (index, new) = (carried.len() - 1, carried[carried.len() - 1]);
        let passed_at = model.test(body, op).and_then(|test| test.forwarded.iter().rposition(|&it| it == new.argument));
        let (mut next, mut result) = (self.region(body, regions[0], new.argument), new.result);
        if let (Some(position), &[first, second]) = (passed_at, &regions[..]) {
            let test = end_of(body, first).expect("a region that passes values on has a terminator");
            let operand = body.operands(test).iter().rposition(|&it| it == new.argument);
            body.set_operand(test, operand.expect("the test passes the new value on"), next);
            next = self.region(body, second, body.arguments(body.blocks(second)[0])[position]);
            result = Some(body.results(op)[position]);
        }
        model.set_next(body, op, index, next);
        result.expect("a new carried value is a result of its loop, or is passed on by its test")
    }

    fn through_branches(&self, body: &mut Body, op: Op, value: Value) -> Value {
        let regions = body.regions(op).to_vec();
        let model = end_of(body, regions[0]).expect("the first branch has a terminator");
        for &region in &regions {
            // Only an op without results can leave a branch out, so the terminator has no operands yet.
            if body.entry(region).is_none() {
                let block = body.append_block(region, &[], body.location(op));
                body.clone_op(model, InsertPoint::End(block), &mut Mapping::default());
            }
        }
        for region in regions {
            let last = self.region(body, region, value);
            body.append_operands(end_of(body, region).expect("every branch now has a terminator"), &[last]);
        }
        body.append_result(op, body.ty(value))
    }
}

fn end_of(body: &Body, region: Region) -> Option<Op> {
    body.terminator(body.entry(region)?)
}

/// Whether a value from outside `owner` can stand for the cell in its `region`.
fn lets_value_in(body: &Body, owner: Op, region: Region) -> bool {
    let is_repeated = body.interface::<dyn LoopLike>(owner).map(|model| model.regions(body, owner).contains(&region));
    is_repeated.unwrap_or_else(|| body.interface::<dyn Conditional>(owner).is_some()) && is_open(body, owner)
}

/// Whether `op` can be given a result for what its regions leave in the cell.
pub(super) fn can_give_value(body: &Body, op: Op) -> bool {
    let is_straight = |&region: &Region| body.blocks(region).len() == 1 && end_of(body, region).is_some();
    if let Some(model) = body.interface::<dyn LoopLike>(op) {
        let regions = model.regions(body, op);
        let has_known_shape = regions.len() == 1 + usize::from(model.test(body, op).is_some());
        return model.is_sequential()
            && model.can_carry(body, op)
            && has_known_shape
            && regions.iter().all(is_straight);
    }
    // A conditional that can have results must run one of its branches, once it has them all.
    let is_exhaustive = body.def(op).results.last().is_some_and(|field| field.arity == Arity::Variadic);
    let [first, rest @ ..] = body.regions(op) else { return false };
    is_exhaustive
        && is_straight(first)
        && rest.iter().all(|region| body.entry(*region).is_none() || is_straight(region))
}
