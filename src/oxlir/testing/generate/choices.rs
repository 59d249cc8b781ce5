//! The decisions that make a program, recorded so that they can be simplified and replayed.
//!
//! Any record gives a valid program, and zero is always the simplest answer. Decisions form a tree, with a node for each
//! statement, and an operand is recorded as the [`Label`] of its value. So taking one statement out leaves the others as
//! they were.

use std::cell::{Cell, RefCell};

use fastrand::Rng;

/// How many labels a node can give out.
const LABELS_PER_NODE: u64 = 256;

/// Names a value by the node that made it. Never zero.
pub(super) type Label = u64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Decision {
    Number(u64),
    Operand(Label),
}

#[derive(Clone, Debug, Default)]
pub(super) struct Node {
    pub decisions: Vec<Decision>,
    /// Each holds the numbers of other nodes.
    pub lists: Vec<Vec<usize>>,
}

/// The nodes, from the root on. A node keeps its number when others are taken out of their lists.
pub(super) type Record = Vec<Node>;

/// The node that gave out `label`.
pub(super) fn node_of(label: Label) -> usize {
    (label / LABELS_PER_NODE) as usize
}

/// A record that is being made, if there is a source of randomness, or else replayed.
pub(super) struct Tape {
    pub record: RefCell<Record>,
    pub rng: Option<RefCell<Rng>>,
}

/// Reads the decisions of one node in order.
pub(super) struct Choices<'t> {
    tape: &'t Tape,
    node: usize,
    decisions: Cell<usize>,
    lists: Cell<usize>,
    labels: Cell<u64>,
}

impl<'t> Choices<'t> {
    pub fn new(tape: &'t Tape, node: usize) -> Self {
        Self { tape, node, decisions: Cell::new(0), lists: Cell::new(0), labels: Cell::new(0) }
    }

    fn decide(&self, draw: impl FnOnce(&mut Rng) -> Decision) -> u64 {
        let decisions = &mut self.tape.record.borrow_mut()[self.node].decisions;
        decisions.extend(self.tape.rng.as_ref().map(|rng| draw(&mut rng.borrow_mut())));
        match decisions.get(self.decisions.replace(self.decisions.get() + 1)) {
            Some(&(Decision::Number(number) | Decision::Operand(number))) => number,
            None => 0,
        }
    }

    /// What `draw` gives. A replay may give any other number.
    pub fn number(&self, draw: impl FnOnce(&mut Rng) -> u64) -> u64 {
        self.decide(|rng| Decision::Number(draw(rng)))
    }

    /// The label that `draw` gives, or zero. A replay may give one that does not exist.
    pub fn operand(&self, draw: impl FnOnce(&mut Rng) -> Option<Label>) -> Label {
        self.decide(|rng| Decision::Operand(draw(rng).unwrap_or(0)))
    }

    pub fn below(&self, limit: u64) -> u64 {
        self.number(|rng| rng.u64(..limit)) % limit
    }

    pub fn chance(&self, percent: u32) -> bool {
        self.number(|rng| (rng.u32(..100) < percent).into()) != 0
    }

    pub fn one_of<T: Copy>(&self, options: &[T]) -> T {
        options[self.below(options.len() as u64) as usize]
    }

    /// One of `options`, each as likely as its weight says.
    pub fn weighted<T: Copy>(&self, options: &[(u32, T)]) -> T {
        let index = self.number(|rng| {
            let mut rest = rng.u32(..options.iter().map(|option| option.0).sum::<u32>());
            options.iter().take_while(|option| rest.checked_sub(option.0).map(|less| rest = less).is_some()).count()
                as u64
        });
        options[(index % options.len() as u64) as usize].1
    }

    /// The choices for each item of a list. A replay may give any number of items.
    pub fn list(&self, least: u32, most: u32) -> Vec<Self> {
        let mut record = self.tape.record.borrow_mut();
        if let Some(rng) = &self.tape.rng {
            let items = record.len()..record.len() + rng.borrow_mut().u32(least..=most) as usize;
            record.resize(items.end, Node::default());
            record[self.node].lists.push(items.collect());
        }
        let items = record[self.node].lists.get(self.lists.replace(self.lists.get() + 1));
        items.into_iter().flatten().map(|&node| Self::new(self.tape, node)).collect()
    }

    /// A label for the next value of this node.
    pub fn label(&self) -> Label {
        self.labels.set(self.labels.get() + 1);
        self.node as u64 * LABELS_PER_NODE + self.labels.get()
    }
}
