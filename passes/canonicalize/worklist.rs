//! The ops that a round has yet to visit.

use oxlir_ir::rewrite::Listener;
use oxlir_ir::{Block, Body, Op, Region, Table, Traits, with_stack};

use crate::analysis::regions::may_be_isolated;

/// An op with more operands or results than this is wide.
const MAX_NARROW: usize = 32;

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    /// Outside the regions, or in one that is left alone.
    Ignored,
    Idle,
    Queued,
}

pub(super) struct Worklist {
    stack: Vec<Op>,
    /// Wide ops wait until the stack is empty, so that one visit answers the changes to all of their values.
    wide: Vec<Op>,
    states: Table<Op, State>,
}

/// What filling the worklist finds out.
#[derive(Default)]
pub(super) struct Shape {
    /// The block that takes all constants, if there is just one.
    pub only_home: Option<Block>,
    /// The regions of several blocks, with their owners.
    pub graphs: Vec<(Option<Op>, Region)>,
}

impl Worklist {
    pub fn new(body: &Body) -> Self {
        Self {
            stack: Vec::with_capacity(body.ops_created()),
            wide: Vec::new(),
            states: Table::new(body, State::Ignored),
        }
    }

    pub fn fill(&mut self, body: &Body, regions: &[Region]) -> Shape {
        let only_home = if let &[only] = regions { body.entry(only) } else { None };
        let mut shape = Shape { only_home, ..Shape::default() };
        self.add_regions(body, regions, &mut shape);
        shape
    }

    /// Pushes ops last first, so that they come off in order, each after those within it.
    fn add_regions(&mut self, body: &Body, regions: &[Region], shape: &mut Shape) {
        for &region in
            regions.iter().rev().filter(|&&region| !body.is_graph_region(region) || is_in_order(body, region))
        {
            if body.blocks(region).len() > 1 {
                shape.graphs.push((body.region_owner(region), region));
            }
            for &block in body.blocks(region).iter().rev() {
                for op in body.ops_reversed(block) {
                    self.states[op] = State::Queued;
                    self.stack.push(op);
                    if !body.regions(op).is_empty() {
                        shape.only_home.take_if(|_| may_be_isolated(body, op));
                        with_stack(|| self.add_regions(body, body.regions(op), shape));
                    }
                }
            }
        }
    }

    pub fn pop(&mut self, body: &Body) -> Option<Op> {
        loop {
            let op = self.stack.pop().or_else(|| self.wide.pop())?;
            self.states[op] = State::Idle;
            if body.is_live(op) {
                return Some(op);
            }
        }
    }

    fn push(&mut self, body: &Body, op: Op) {
        if self.states[op] == State::Idle {
            self.states[op] = State::Queued;
            let is_wide = body.operands(op).len().max(body.results(op).len()) > MAX_NARROW;
            if is_wide { self.wide.push(op) } else { self.stack.push(op) }
        }
    }
}

/// Whether each value of a graph region is defined before its uses. If not, there may be cycles, on which the
/// patterns would not end.
fn is_in_order(body: &Body, region: Region) -> bool {
    body.region_ops(region).all(|op| {
        let mut users = body.results(op).iter().flat_map(|&result| body.users(result));
        users.all(|user| body.ancestor_in(user, region).is_some_and(|user| body.is_before(op, user)))
    })
}

impl Listener for Worklist {
    fn inserted(&mut self, body: &Body, op: Op) {
        self.states[op] = State::Idle;
        self.push(body, op);
    }

    fn moved(&mut self, body: &Body, op: Op) {
        self.push(body, op);
    }

    /// Patterns look through an op from its users, and through a terminator from the op around it.
    fn modified(&mut self, body: &Body, op: Op) {
        if self.states[op] == State::Queued {
            return;
        }
        if body.has_trait(op, Traits::TERMINATOR) {
            body.parent_op(op).into_iter().for_each(|parent| self.push(body, parent));
        }
        body.results(op).iter().flat_map(|&result| body.users(result)).for_each(|user| self.push(body, user));
        self.push(body, op);
    }

    fn erased(&mut self, body: &Body, op: Op) {
        let sources = body.operands(op).iter().filter_map(|&operand| body.defining_op(operand));
        sources.filter(|&source| !body.has_trait(source, Traits::CONSTANT)).for_each(|source| self.push(body, source));
    }
}
