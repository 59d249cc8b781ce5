//! Turning a function into code, through the models of its ops.

use std::cell::Cell;
use std::ops::Deref;

use rustc_hash::{FxHashMap, FxHashSet};

use super::code::{Code, Exit, Origin, Step, Stretch, Symbols};
use super::{Datum, Evaluate, Evaluator, Fault, Label, Machine, Slot};
use crate::text::Mixed;
use crate::{Attribute, Block, Body, Op, OpDef, OpRef, Region, Table, Traits, Value, with_stack};

/// An op that the interpreter can run. One that only computes needs just [`Evaluate`].
///
/// Any function with the signature of [`Executable::compile`] is a model.
pub trait Executable: Sync {
    /// Emits what the op does. The op has been verified. An error is kept until the op is reached.
    fn compile(&self, c: &mut Compiler<'_, '_>, op: Op) -> Result<(), Fault>;
}

impl<F: Fn(&mut Compiler<'_, '_>, Op) -> Result<(), Fault> + Sync> Executable for F {
    fn compile(&self, c: &mut Compiler<'_, '_>, op: Op) -> Result<(), Fault> {
        self(c, op)
    }
}

/// Collects the code of one function. It dereferences to the body that holds the function's ops.
pub struct Compiler<'c, 'm> {
    body: &'m Body,
    function: OpRef<'m>,
    symbols: &'c mut Symbols<'m>,
    code: Code,
    slots: Table<Value, Option<Slot>>,
    labels: FxHashMap<Block, Label>,
    /// The stretch that is being filled, unless control has just left.
    open: Option<Label>,
    /// The op whose model is at work.
    op: Option<Op>,
}

impl Deref for Compiler<'_, '_> {
    type Target = Body;

    fn deref(&self) -> &Body {
        self.body
    }
}

pub(super) fn compile<'m>(function: OpRef<'m>, symbols: &mut Symbols<'m>) -> Result<Code, Fault> {
    let (body, regions) = function.regions();
    let Some((region, entry)) = regions.first().and_then(|&region| Some((region, body.entry(region)?))) else {
        let name = function.symbol_name().and_then(|name| name.as_bytes(body.cx())).unwrap_or_default();
        return Err(Fault::unsupported(format_args!("the function '@{}' has no body", name.escape_ascii())));
    };
    let code = Code { frame: Vec::new(), parameters: Vec::new(), stretches: Vec::new() };
    let (slots, labels) = (Table::new(body, None), FxHashMap::default());
    let mut c = Compiler { body, function, symbols, code, slots, labels, open: None, op: None };
    c.stretch();
    c.code.parameters = c.slots(body.arguments(entry));
    c.blocks_of(region, None, &[]);
    Ok(c.code)
}

impl<'m> Compiler<'_, 'm> {
    /// The body, for reading while code is emitted.
    pub fn body(&self) -> &'m Body {
        self.body
    }

    /// A new slot that holds `datum` from the start of the function.
    pub fn preset(&mut self, datum: impl Into<Datum>) -> Slot {
        self.code.frame.push(datum.into());
        Slot(self.code.frame.len() as u32 - 1)
    }

    /// A new slot for the model's own use.
    pub fn temporary(&mut self) -> Slot {
        self.preset(Datum::POISON)
    }

    /// The slot of `value`.
    pub fn slot(&mut self, value: Value) -> Slot {
        let slot = self.slots[value].unwrap_or_else(|| self.temporary());
        *self.slots[value].insert(slot)
    }

    /// The slots of `values`.
    pub fn slots(&mut self, values: &[Value]) -> Vec<Slot> {
        values.iter().map(|&value| self.slot(value)).collect()
    }

    /// A slot for each entry of a list of indices.
    pub fn mixed_slots(&mut self, list: impl IntoIterator<Item = Mixed>) -> Vec<Slot> {
        let slot = |entry| match entry {
            Mixed::Static(number) => self.preset(number),
            Mixed::Dynamic(value) => self.slot(value),
        };
        list.into_iter().map(slot).collect()
    }

    /// Says that `value` is always `datum`, which takes no step.
    pub fn define(&mut self, value: Value, datum: impl Into<Datum>) {
        let slot = self.slot(value);
        self.code.frame[slot.0 as usize] = datum.into();
    }

    /// The op that `reference` names, and its number. A function's number is its value at run time.
    pub fn symbol(&mut self, reference: Attribute) -> Result<(u128, OpRef<'m>), Fault> {
        let user = self.op.map_or(self.function, |op| self.function.child(op));
        let missing = || Fault::unsupported(format_args!("'{}' is not defined", reference.display(user.cx())));
        let number = self.symbols.resolve(user, reference).ok_or_else(missing)?;
        Ok((number as u128, self.symbols.all[number].op))
    }

    /// Emits a step.
    pub fn step(&mut self, step: impl Fn(&mut Machine) -> Result<(), Fault> + 'static) {
        self.push(Box::new(step));
    }

    /// Emits a step that gives `result` its value.
    pub fn assign<R: Into<Datum>>(&mut self, result: Value, step: impl Fn(&mut Machine) -> Result<R, Fault> + 'static) {
        let result = self.slot(result);
        self.step(move |m| step(m).map(|value| m[result] = value.into()));
    }

    /// Emits a step that computes `results` from `operands`.
    pub fn apply(&mut self, evaluator: Evaluator, operands: &[Slot], results: &[Slot]) {
        self.push(evaluator.bind(operands, results));
    }

    /// Copies each of `sources` to its target, all at once: a slot may be on both sides.
    pub fn copy(&mut self, sources: &[Slot], targets: &[Slot]) {
        let (mut saves, mut moves, mut overwritten) = (Vec::new(), Vec::new(), FxHashSet::default());
        for (&source, &target) in sources.iter().zip(targets).filter(|(source, target)| source != target) {
            let saved = overwritten.contains(&source).then(|| self.temporary());
            saves.extend(saved.map(|saved| (source, saved)));
            moves.push((saved.unwrap_or(source), target));
            overwritten.insert(target);
        }
        saves.append(&mut moves);
        if !saves.is_empty() {
            self.step(move |m| {
                saves.iter().for_each(|&(source, target)| m[target] = m[source]);
                Ok(())
            });
        }
    }

    /// Emits `region` here. Set its entry arguments first. An op of the kind `exit` leaves it, and its operands go to
    /// `targets`.
    pub fn region(&mut self, region: Region, exit: &'static OpDef, targets: &[Slot]) {
        with_stack(|| self.blocks_of(region, Some(exit), targets));
    }

    /// The slots of the entry arguments of `region`.
    pub fn parameters(&mut self, region: Region) -> Vec<Slot> {
        self.slots(self.body.entry(region).map_or(&[], |entry| self.body.arguments(entry)))
    }

    /// A new label, to be [placed](Compiler::place) once.
    pub fn label(&mut self) -> Label {
        let (ops, steps, exit_origin) = (Vec::new(), Vec::new(), Origin { op: self.op, begun: 0 });
        self.code.stretches.push(Stretch { ops, steps, exit: Exit::Missing, exit_origin, runs: Cell::new(0) });
        Label(self.code.stretches.len() as u32 - 1)
    }

    /// Continues at `label`. The code before falls through to it.
    pub fn place(&mut self, label: Label) {
        self.jump(label);
        self.open = Some(label);
    }

    /// Goes to `label`.
    pub fn jump(&mut self, label: Label) {
        if self.open.is_some() {
            self.end(Exit::Jump(label));
        }
    }

    /// The label of `block`, which is not an entry block.
    pub fn block_label(&mut self, block: Block) -> Label {
        let label = self.labels.get(&block).copied().unwrap_or_else(|| self.label());
        *self.labels.entry(block).or_insert(label)
    }

    pub(super) fn end(&mut self, exit: Exit) {
        let origin = self.origin();
        let stretch = self.stretch();
        (stretch.exit, stretch.exit_origin) = (exit, origin);
        self.open = None;
    }

    fn open_label(&mut self) -> Label {
        let label = self.open.unwrap_or_else(|| self.label());
        *self.open.insert(label)
    }

    fn stretch(&mut self) -> &mut Stretch {
        let label = self.open_label();
        &mut self.code.stretches[label.0 as usize]
    }

    fn origin(&mut self) -> Origin {
        Origin { op: self.op, begun: self.stretch().ops.len() as u32 }
    }

    fn push(&mut self, step: Step) {
        let origin = self.origin();
        self.stretch().steps.push((step, origin));
    }

    fn blocks_of(&mut self, region: Region, exit: Option<&'static OpDef>, targets: &[Slot]) {
        let (body, owner) = (self.body, self.op);
        let blocks = body.blocks(region);
        let after = (blocks.len() > 1).then(|| self.label());
        for (position, &block) in blocks.iter().enumerate() {
            if position > 0 {
                let label = self.block_label(block);
                self.place(label);
            }
            for op in body.ops(block) {
                self.op = Some(op);
                self.stretch().ops.push(op);
                if exit.is_some_and(|exit| std::ptr::eq(body.def(op), exit)) {
                    let values = self.slots(body.operands(op));
                    self.copy(&values, targets);
                } else {
                    self.emit(op);
                }
            }
            after.into_iter().for_each(|after| self.jump(after));
        }
        self.op = owner;
        after.into_iter().for_each(|after| self.place(after));
    }

    fn emit(&mut self, op: Op) {
        let (start, position, origin) = (self.open_label(), self.stretch().steps.len(), self.origin());
        if let Err(fault) = self.emit_by_model(op) {
            let fail: Step = Box::new(move |_| Err(fault.clone()));
            self.code.stretches[start.0 as usize].steps.insert(position, (fail, origin));
        }
    }

    fn emit_by_model(&mut self, op: Op) -> Result<(), Fault> {
        let body = self.body;
        if let Some(model) = body.interface::<dyn Executable>(op) {
            return model.compile(self, op);
        }
        let Some(model) = body.interface::<dyn Evaluate>(op) else {
            // A definition does nothing where it stands.
            let defines = body.has_trait(op, Traits::SYMBOL);
            return if defines { Ok(()) } else { Err(Fault::unsupported("the interpreter has no model of it")) };
        };
        let evaluator = model.evaluator(body, op)?;
        if body.operands(op).is_empty() {
            body.results(op).iter().zip(evaluator.evaluate(&[])?).for_each(|(&value, datum)| self.define(value, datum));
        } else {
            let (operands, results) = (self.slots(body.operands(op)), self.slots(body.results(op)));
            self.apply(evaluator, &operands, &results);
        }
        Ok(())
    }
}
