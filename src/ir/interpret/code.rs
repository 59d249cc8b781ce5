//! A function in the form in which it runs, and the table of symbols that such functions refer to.

use std::cell::Cell;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::{Datum, Fault, Machine, Slot};
use crate::{Attribute, Op, OpRef, SymbolTable};

pub(super) type Step = Box<dyn Fn(&mut Machine) -> Result<(), Fault>>;
pub(super) type Choice = Box<dyn Fn(&mut Machine) -> Result<Label, Fault>>;

/// A point in a function that control can go to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Label(pub(super) u32);

pub(super) struct Code {
    /// A new frame: the constants are in place, and the rest is poison.
    pub frame: Vec<Datum>,
    pub parameters: Vec<Slot>,
    /// The first is the entry.
    pub stretches: Vec<Stretch>,
}

/// Code that runs from start to end, so that fuel and counts are kept once for all of it.
pub(super) struct Stretch {
    /// The ops that begin here.
    pub ops: Vec<Op>,
    pub steps: Vec<(Step, Origin)>,
    pub exit: Exit,
    pub exit_origin: Origin,
    pub runs: Cell<u64>,
}

/// Whom to blame for a fault.
#[derive(Clone, Copy)]
pub(super) struct Origin {
    /// `None` is the function itself.
    pub op: Option<Op>,
    /// How many ops of the stretch have begun.
    pub begun: u32,
}

pub(super) enum Exit {
    Jump(Label),
    Branch(Choice),
    Call(Box<Call>),
    Return(Box<[Slot]>),
    /// No model said where control goes.
    Missing,
}

pub(super) struct Call {
    /// Holds the number of a symbol.
    pub callee: Slot,
    pub arguments: Box<[Slot]>,
    pub results: Box<[Slot]>,
    pub next: Label,
}

pub(super) struct Symbol<'m> {
    pub op: OpRef<'m>,
    /// Present once the function has been called.
    pub code: Option<Rc<Code>>,
}

/// The functions and globals that have been referred to, numbered in that order.
#[derive(Default)]
pub(super) struct Symbols<'m> {
    pub all: Vec<Symbol<'m>>,
    numbers: FxHashMap<(usize, Op), usize>,
    tables: FxHashMap<(usize, Op), SymbolTable>,
}

fn key(op: OpRef<'_>) -> (usize, Op) {
    (std::ptr::from_ref(op.body).addr(), op.id)
}

impl<'m> Symbols<'m> {
    /// The number of the symbol that `reference` names, as seen from `user`.
    pub fn resolve(&mut self, user: OpRef<'m>, reference: Attribute) -> Option<usize> {
        let owner = user.nearest_symbol_table()?;
        let op = self.tables.entry(key(owner)).or_insert_with(|| SymbolTable::new(owner)).resolve(owner, reference)?;
        Some(*self.numbers.entry(key(op)).or_insert_with(|| {
            self.all.push(Symbol { op, code: None });
            self.all.len() - 1
        }))
    }
}
