//! The names of values and blocks while one body is read.

use rustc_hash::FxHashMap;

use super::{OperandName, Parser};
use crate::body::Id;
use crate::text::chars::{self, SUFFIX};
use crate::{Block, Body, Result, Type, Value};

/// The values that one name stands for. They were created in a row, so their ids are consecutive.
#[derive(Clone, Copy)]
struct Definition {
    first: Value,
    count: u32,
}

pub(super) struct Label {
    pub block: Block,
    pub defined: bool,
    /// Where it is first named.
    pub offset: usize,
}

const PAGE: usize = 256;

#[cold]
fn empty_page() -> Box<[Option<Definition>; PAGE]> {
    Box::new([None; PAGE])
}

#[derive(Default)]
pub(super) struct Scope<'a> {
    /// Most names in a printed file are `%N` or `%argN`, and their serial numbers index this. It has pages, since one
    /// function uses only a narrow range of a file's numbers.
    numbered: Vec<Option<Box<[Option<Definition>; PAGE]>>>,
    named: FxHashMap<&'a [u8], Option<Definition>>,
    /// The names in scope, oldest first.
    defined: Vec<OperandName<'a>>,
    /// Stand-ins for values that are used and not yet defined, and where each is first used.
    forward: FxHashMap<(&'a [u8], u32), (Value, OperandName<'a>)>,
    /// For each open region, its labels and the length of `defined` when it began.
    regions: Vec<(FxHashMap<&'a [u8], Label>, usize)>,
}

/// The serial number and the length of the name that `text` starts with, if it is `N` or `argN` for a modest `N`.
#[inline(always)]
pub(super) fn serial_name(text: &[u8]) -> Option<(u32, usize)> {
    let is_argument = text.starts_with(b"arg");
    let start = if is_argument { 3 } else { 0 };
    let window: &[u8; 8] = text[start..].first_chunk()?;
    let digits = window.iter().position(|byte| !byte.is_ascii_digit())?;
    let canonical = digits == 1 || digits > 1 && window[0] != b'0';
    let number = window[..digits].iter().fold(0, |number, digit| number * 10 + u32::from(digit & 15));
    let whole = !is_argument || !chars::is(SUFFIX, window[digits]);
    (canonical && whole).then_some((number * 2 + u32::from(is_argument), start + digits))
}

impl<'a> Scope<'a> {
    #[inline(always)]
    fn slot(&mut self, name: &OperandName<'a>) -> &mut Option<Definition> {
        let Some(serial) = name.serial else { return self.named_slot(name.name) };
        let page = serial as usize / PAGE;
        if page >= self.numbered.len() {
            self.numbered.resize(page + 1, None);
        }
        &mut self.numbered[page].get_or_insert_with(empty_page)[serial as usize % PAGE]
    }

    fn named_slot(&mut self, name: &'a [u8]) -> &mut Option<Definition> {
        self.named.entry(name).or_default()
    }

    pub fn is_defined(&mut self, name: &OperandName<'a>) -> bool {
        self.slot(name).is_some()
    }

    /// Whether `name` has been used, and is not yet defined.
    pub fn is_awaited(&self, name: &'a [u8]) -> bool {
        self.forward.contains_key(&(name, 0))
    }

    pub fn open_region(&mut self) {
        self.regions.push((FxHashMap::default(), self.defined.len()));
    }

    /// Forgets the region's names. Returns where the first label that it never defined is used.
    pub fn close_region(&mut self) -> Option<usize> {
        let (labels, start) = self.regions.pop().expect("a region is open");
        while let Some(name) = (self.defined.len() > start).then(|| self.defined.pop()).flatten() {
            *self.slot(&name) = None;
        }
        labels.values().filter(|label| !label.defined).map(|label| label.offset).min()
    }

    /// The block with this name in the innermost region, created on first mention.
    pub fn label(&mut self, body: &mut Body, name: &'a [u8], offset: usize) -> &mut Label {
        let (labels, _) = self.regions.last_mut().expect("a region is open");
        labels.entry(name).or_insert_with(|| Label { block: body.create_block(), defined: false, offset })
    }

    /// The first use of a name that was never defined.
    pub fn first_undeclared(&self) -> Option<OperandName<'a>> {
        self.forward.values().map(|&(_, used)| used).min_by_key(|used| used.offset)
    }
}

impl<'a> Parser<'a> {
    /// The value that `operand` names, which must have the type `ty`.
    #[inline(always)]
    pub(super) fn resolve(&mut self, operand: &OperandName<'a>, ty: Type) -> Result<Value> {
        let value = match *self.scope.slot(operand) {
            Some(Definition { first, count }) if operand.number < count => {
                Value::from_raw(first.raw() + operand.number)
            }
            Some(_) => return Err(self.error_at(operand.offset as usize, "reference to invalid result number")),
            None => self.stand_in(operand, ty),
        };
        if self.body.ty(value) == ty { Ok(value) } else { Err(self.type_conflict(operand, ty, value)) }
    }

    #[cold]
    fn stand_in(&mut self, operand: &OperandName<'a>, ty: Type) -> Value {
        let create = || (self.body.create_placeholder(ty), *operand);
        self.scope.forward.entry((operand.name, operand.number)).or_insert_with(create).0
    }

    #[cold]
    fn type_conflict(&self, operand: &OperandName<'a>, ty: Type, value: Value) -> crate::Diagnostic {
        let (cx, name) = (self.cx(), operand.name.escape_ascii());
        let (wanted, found) = (ty.display(cx), self.body.ty(value).display(cx));
        let message =
            format_args!("use of value '%{name}' expects different type than prior uses: '{wanted}' vs '{found}'");
        let prior = match self.scope.forward.get(&(operand.name, operand.number)) {
            Some((_, used)) => self.location_at(used.offset as usize),
            None => self.body.value_location(value),
        };
        self.error_at(operand.offset as usize, message).with_note(cx, prior, "prior use here")
    }

    /// Makes `name` stand for `count` values from `first` on.
    #[inline]
    pub(super) fn define(&mut self, name: &OperandName<'a>, first: Value, count: u32) -> Result<()> {
        if let Some(previous) = self.scope.slot(name).replace(Definition { first, count }) {
            let error = self.error_at(
                name.offset as usize,
                format_args!("redefinition of SSA value '%{}'", name.name.escape_ascii()),
            );
            return Err(error.with_note(
                self.cx(),
                self.body.value_location(previous.first),
                "previously defined here",
            ));
        }
        self.scope.defined.push(*name);
        if self.options.keep_names || !self.scope.forward.is_empty() {
            (0..count).try_for_each(|number| self.introduce(name, number, Value::from_raw(first.raw() + number)))?;
        }
        Ok(())
    }

    /// Records the name of a new value, and hands it the uses that came before it.
    fn introduce(&mut self, name: &OperandName<'a>, number: u32, value: Value) -> Result<()> {
        if self.options.keep_names {
            self.body.set_value_name(value, &String::from_utf8_lossy(name.name));
        }
        let Some((stand_in, used_at)) = self.scope.forward.remove(&(name.name, number)) else { return Ok(()) };
        let (cx, defined, used) = (self.cx(), self.body.ty(value), self.body.ty(stand_in));
        if defined != used {
            let message = format_args!(
                "definition of SSA value '%{}#{number}' has type '{}'",
                name.name.escape_ascii(),
                defined.display(cx)
            );
            let note = format_args!("previously used here with type '{}'", used.display(cx));
            return Err(self.error_at(name.offset as usize, message).with_note(
                cx,
                self.location_at(used_at.offset as usize),
                note,
            ));
        }
        self.body.replace_uses(stand_in, value);
        Ok(())
    }
}
