//! Changes to the IR that listeners hear of.

use std::ops::Deref;

use smallvec::SmallVec;

use crate::{Block, Body, Builder, InsertPoint, Mapping, Op, Value, Values, WalkOrder};

/// Hears of the changes that a [`Rewriter`] makes. Every id that it is given can still be read.
pub trait Listener {
    /// `op` is new. The ops within it are reported too.
    fn inserted(&mut self, _body: &Body, _op: Op) {}

    /// `op` now stands elsewhere, with all within it.
    fn moved(&mut self, _body: &Body, _op: Op) {}

    /// The operands, results, properties or blocks of `op` have changed.
    fn modified(&mut self, _body: &Body, _op: Op) {}

    /// Uses of `old` are about to become uses of `new`. Each user is then reported as modified.
    fn replaced(&mut self, _body: &Body, _old: Value, _new: Value) {}

    /// `op` is about to be erased. The ops within it are reported first.
    fn erased(&mut self, _body: &Body, _op: Op) {}
}

/// Hears nothing.
impl Listener for () {}

/// Changes a [`Body`], which it derefs to for reading, and reports each change to its state `S` and to its driver.
pub struct Rewriter<'a, S = ()> {
    body: &'a mut Body,
    state: &'a mut S,
    /// The driver's worklist, and the state of the run if `S` is not it.
    others: [Option<&'a mut dyn Listener>; 2],
}

impl<S> Deref for Rewriter<'_, S> {
    type Target = Body;

    #[inline]
    fn deref(&self) -> &Body {
        self.body
    }
}

impl<'a, S: Listener> Rewriter<'a, S> {
    /// A rewriter for use outside a driver. Pass `&mut ()` if nothing listens.
    pub fn new(body: &'a mut Body, state: &'a mut S) -> Self {
        Self { body, state, others: [None, None] }
    }

    pub(super) fn driven(body: &'a mut Body, state: &'a mut S, driver: &'a mut dyn Listener) -> Self {
        Self { body, state, others: [Some(driver), None] }
    }

    /// This rewriter for a pattern that does not know the state, which still listens.
    pub(super) fn hiding_state<'b>(&'b mut self, nothing: &'b mut ()) -> Rewriter<'b> {
        let driver = self.others[0].as_deref_mut().map(|driver| driver as &mut dyn Listener);
        Rewriter { body: self.body, state: nothing, others: [driver, Some(self.state)] }
    }

    pub(super) fn reborrow(&mut self) -> Rewriter<'_, S> {
        let others = self.others.each_mut().map(|other| other.as_deref_mut().map(|other| other as &mut dyn Listener));
        Rewriter { body: self.body, state: self.state, others }
    }

    /// The state, for reading.
    pub fn shared(&self) -> &S {
        self.state
    }

    /// The IR and the state together, as a query of a cached analysis needs them.
    pub fn state(&mut self) -> (&Body, &mut S) {
        (self.body, self.state)
    }

    fn notify(&mut self, event: impl Fn(&mut dyn Listener, &Body)) {
        event(self.state, self.body);
        for listener in self.others.iter_mut().flatten() {
            event(*listener, self.body);
        }
    }

    /// Runs `change`, and reports the ops that it creates.
    fn creating<R>(&mut self, change: impl FnOnce(&mut Body, &mut S) -> R) -> R {
        let mark = self.ops_created();
        let result = change(self.body, self.state);
        self.notify(|listener, body| body.ops_since(mark).for_each(|op| listener.inserted(body, op)));
        result
    }

    /// Builds ops at `point`. They get the location of the op that they stand before, or else of the op around them.
    pub fn build<R>(&mut self, point: InsertPoint, scope: impl FnOnce(&Builder<'_>) -> R) -> R {
        self.build_with_state(point, |b, _| scope(b))
    }

    /// Like [`Rewriter::build`], for a scope that consults the state.
    pub fn build_with_state<R>(&mut self, point: InsertPoint, scope: impl FnOnce(&Builder<'_>, &mut S) -> R) -> R {
        let neighbour = match point {
            InsertPoint::Before(op) => Some(op),
            InsertPoint::End(block) => self.block_region(block).and_then(|region| self.region_owner(region)),
        };
        let location = neighbour.map(|op| self.location(op));
        self.creating(|body, state| {
            let b = Builder::new(body, point);
            match location {
                Some(location) => b.located(location, || scope(&b, state)),
                None => scope(&b, state),
            }
        })
    }

    /// Copies `op` and all within it to `point`.
    pub fn clone_op(&mut self, op: impl Into<Op>, point: InsertPoint, mapping: &mut Mapping) -> Op {
        self.creating(|body, _| body.clone_op(op.into(), point, mapping))
    }

    /// Changes `op` in place: its operands, results, properties, blocks and terminators. `change` may create ops, but
    /// must not move or erase any.
    pub fn modify<R>(&mut self, op: impl Into<Op>, change: impl FnOnce(&mut Body) -> R) -> R {
        let (op, result) = (op.into(), self.creating(|body, _| change(body)));
        self.notify(|listener, body| listener.modified(body, op));
        result
    }

    /// Points one operand at another value.
    pub fn set_operand(&mut self, op: impl Into<Op>, index: usize, value: Value) {
        let op = op.into();
        self.modify(op, |body| body.set_operand(op, index, value));
    }

    /// Moves `op` to `point`.
    pub fn move_op(&mut self, op: impl Into<Op>, point: InsertPoint) {
        let op = op.into();
        self.body.move_op(op, point);
        self.notify(|listener, body| listener.moved(body, op));
    }

    /// Moves all ops of `block` to `point`, with `arguments` in place of the block's own. The block stays, empty.
    #[track_caller]
    pub fn inline_block(&mut self, block: Block, point: InsertPoint, arguments: &[Value]) {
        assert!(self.arguments(block).len() == arguments.len(), "the block needs one value for each argument");
        assert!(self.block_at(point) != block, "a block cannot be inlined into itself");
        for (index, &new) in arguments.iter().enumerate() {
            self.replace_uses(self.arguments(block)[index], new);
        }
        while let Some(op) = self.first_op(block) {
            self.move_op(op, point);
        }
    }

    /// Runs `block`, which lies within `op`, in place of `op`: its terminator's operands become the op's results.
    #[track_caller]
    pub fn replace_with_block(&mut self, op: impl Into<Op>, block: Block, arguments: &[Value]) {
        let (op, terminator) = (op.into(), self.last_op(block).expect("the block needs a terminator"));
        self.inline_block(block, InsertPoint::Before(op), arguments);
        let values = Values::from_slice(self.operands(terminator));
        self.erase(terminator);
        self.replace_op(op, &values);
    }

    /// Makes every use of `old` use `new`.
    pub fn replace_uses(&mut self, old: Value, new: Value) {
        self.replace_uses_if(old, new, |_, _| true);
    }

    /// Makes the uses of `old` by ops that satisfy `wanted` use `new`.
    pub fn replace_uses_if(&mut self, old: Value, new: Value, wanted: impl Fn(&Body, Op) -> bool) {
        if old == new {
            return;
        }
        let users: SmallVec<[Op; 8]> = self.users(old).filter(|&user| wanted(self.body, user)).collect();
        self.notify(|listener, body| listener.replaced(body, old, new));
        self.body.replace_uses_if(old, new, wanted);
        self.notify(|listener, body| users.iter().for_each(|&user| listener.modified(body, user)));
    }

    /// Makes the users of the op's results use `values`, and erases it.
    #[track_caller]
    pub fn replace_op(&mut self, op: impl Into<Op>, values: &[Value]) {
        let op = op.into();
        for (index, &new) in values.iter().take(self.results(op).len()).enumerate() {
            self.replace_uses(self.results(op)[index], new);
        }
        self.announce_erasure(op);
        self.body.replace_op(op, values);
    }

    /// Erases `op` and all within it. Panics if one of its values is still used outside it.
    #[track_caller]
    pub fn erase(&mut self, op: impl Into<Op>) {
        let op = op.into();
        self.announce_erasure(op);
        self.body.erase(op);
    }

    /// Erases `block` and all within it. Panics if one of its values is still used outside it.
    #[track_caller]
    pub fn erase_block(&mut self, block: Block) {
        self.erase_blocks(&[block]);
    }

    /// Erases some blocks of one region, which may use each other's values.
    #[track_caller]
    pub fn erase_blocks(&mut self, blocks: &[Block]) {
        let owner = blocks.first().and_then(|&block| self.region_owner(self.block_region(block)?));
        for op in blocks.iter().flat_map(|&block| self.ops(block)).collect::<Vec<_>>() {
            self.announce_erasure(op);
        }
        self.body.erase_blocks(blocks);
        self.notify(|listener, body| owner.into_iter().for_each(|owner| listener.modified(body, owner)));
    }

    /// Erases `op` if it is trivially dead, and in turn the ops that this leaves dead. Returns how many went.
    pub fn erase_if_dead(&mut self, op: impl Into<Op>) -> usize {
        let (mut pending, mut erased) = (SmallVec::<[Op; 8]>::from_slice(&[op.into()]), 0);
        while let Some(op) = pending.pop() {
            if self.is_live(op) && self.is_trivially_dead(op) {
                let operands = self.walk(op, WalkOrder::Pre).flat_map(|op| self.operands(op));
                pending.extend(operands.filter_map(|&operand| self.defining_op(operand)));
                self.erase(op);
                erased += 1;
            }
        }
        erased
    }

    #[inline]
    fn announce_erasure(&mut self, op: Op) {
        if self.regions(op).is_empty() {
            return self.notify(|listener, body| listener.erased(body, op));
        }
        self.notify(|listener, body| body.walk(op, WalkOrder::Post).for_each(|op| listener.erased(body, op)));
    }
}
