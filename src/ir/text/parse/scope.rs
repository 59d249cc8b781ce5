//! The names of values and blocks while one body is read.

use rustc_hash::FxHashMap;

use super::{OperandName, Parser};
use crate::body::{Id, Shift};
use crate::text::chars::{self, SUFFIX};
use crate::{Block, Body, Result, Type, Value};

/// The values that one name stands for. They were created in a row, so their ids are consecutive.
#[derive(Clone, Copy)]
struct Definition {
    first: Value,
    /// Zero if the name is used and not yet defined. `first` is then a stand-in.
    count: u32,
}

/// What a run of ops, read on its own, has done with names.
pub(super) struct RunNames<'a> {
    /// Used and not defined.
    awaited: Vec<(Value, OperandName<'a>)>,
    defined: Vec<(OperandName<'a>, Definition)>,
    /// Defined in the regions of its ops.
    nested: Vec<OperandName<'a>>,
}

type Labels<'a> = FxHashMap<&'a [u8], Label>;
type Page = Box<[Option<Definition>; PAGE]>;

pub(super) struct Label {
    pub block: Block,
    pub defined: bool,
    /// Where it is first named.
    pub offset: usize,
}

const PAGE: usize = 256;
/// With more pages than this in use, a scope that has become empty takes them back.
const MOST_IDLE_PAGES: usize = 16;

#[derive(Default)]
pub(super) struct Scope<'a> {
    /// Most names in a printed file are `%N` or `%argN`, and their serial numbers index this. It has pages, since one
    /// function uses only a narrow range of a file's numbers.
    numbered: Vec<Option<Page>>,
    used_pages: Vec<usize>,
    spare_pages: Vec<Page>,
    named: FxHashMap<&'a [u8], Option<Definition>>,
    /// The names in scope, oldest first.
    defined: Vec<OperandName<'a>>,
    /// Stand-ins for values that are used and not yet defined, and where each is first used.
    forward: FxHashMap<(&'a [u8], u32), (Value, OperandName<'a>)>,

    /// For each open region, its labels and the length of `defined` when it began.
    regions: Vec<(Labels<'a>, usize)>,
    spare_labels: Vec<Labels<'a>>,
    /// While a run is read, the names that have gone out of scope.
    closed: Option<Vec<OperandName<'a>>>,
}

/// The serial number and the length of the name that `text` starts with, if it is `N` or `argN` for a modest `N`.
#[inline(always)]
pub(super) fn serial_name(text: &[u8]) -> Option<(u32, usize)> {
    let is_argument = text.starts_with(b"arg");
    let start = if is_argument { 3 } else { 0 };
    // Eight digits at a time: each byte of `values` is under ten just where the text has a digit.
    let window: [u8; 8] = text[start..].first_chunk().copied().unwrap_or_else(|| padded(&text[start..]));
    let values = u64::from_le_bytes(window) ^ 0x3030_3030_3030_3030;
    let others = (((values & 0x7f7f_7f7f_7f7f_7f7f) + 0x7676_7676_7676_7676) | values) & 0x8080_8080_8080_8080;
    let digits = others.trailing_zeros() as usize / 8;
    if digits == 0 || digits == 8 {
        return None;
    }
    let canonical = digits == 1 || window[0] != b'0';
    let pairs = (values << (64 - 8 * digits)).wrapping_mul(10 << 8 | 1) >> 8 & 0x00ff_00ff_00ff_00ff;
    let fours = pairs.wrapping_mul(100 << 16 | 1) >> 16 & 0x0000_ffff_0000_ffff;
    let number = (fours.wrapping_mul(10_000 << 32 | 1) >> 32) as u32;
    let whole = !is_argument || !chars::is(SUFFIX, window[digits]);
    (canonical && whole).then_some((number * 2 + u32::from(is_argument), start + digits))
}

/// The last few bytes of a file, and then zeros.
#[cold]
fn padded(rest: &[u8]) -> [u8; 8] {
    std::array::from_fn(|index| rest.get(index).copied().unwrap_or(0))
}

impl<'a> Scope<'a> {
    #[inline(always)]
    fn slot(&mut self, name: &OperandName<'a>) -> &mut Option<Definition> {
        let Some(serial) = name.serial else { return self.named_slot(name.name) };
        let page = serial as usize / PAGE;
        if !matches!(self.numbered.get(page), Some(Some(_))) {
            self.add_page(page);
        }
        &mut self.numbered[page].as_mut().expect("the page was just added")[serial as usize % PAGE]
    }

    #[cold]
    fn add_page(&mut self, page: usize) {
        self.numbered.resize(self.numbered.len().max(page + 1), None);
        self.numbered[page] = Some(self.spare_pages.pop().unwrap_or_else(|| Box::new([None; PAGE])));
        self.used_pages.push(page);
    }

    fn named_slot(&mut self, name: &'a [u8]) -> &mut Option<Definition> {
        self.named.entry(name).or_default()
    }

    pub fn is_defined(&mut self, name: &OperandName<'a>) -> bool {
        self.slot(name).is_some_and(|definition| definition.count > 0)
    }

    /// Whether `name` has been used, and is not yet defined.
    pub fn is_awaited(&self, name: &'a [u8]) -> bool {
        !self.forward.is_empty() && self.forward.contains_key(&(name, 0))
    }

    pub fn open_region(&mut self) {
        self.regions.push((self.spare_labels.pop().unwrap_or_default(), self.defined.len()));
    }

    /// Forgets the region's names. Returns where the first label that it never defined is used.
    pub fn close_region(&mut self) -> Option<usize> {
        let (mut labels, start) = self.regions.pop().expect("a region is open");
        for index in start..self.defined.len() {
            *self.slot(&{ self.defined[index] }) = None;
        }
        if let Some(closed) = &mut self.closed {
            closed.extend_from_slice(&self.defined[start..]);
        }
        self.defined.truncate(start);
        if self.regions.is_empty() && self.forward.is_empty() && self.used_pages.len() > MOST_IDLE_PAGES {
            self.spare_pages.extend(self.used_pages.drain(..).filter_map(|page| self.numbered[page].take()));
        }
        let is_small = labels.len() < 8;
        let undefined = labels.drain().filter(|(_, label)| !label.defined).map(|(_, label)| label.offset).min();
        self.spare_labels.extend(is_small.then_some(labels));
        undefined
    }

    pub fn open_run(&mut self) {
        self.open_region();
        self.closed = Some(Vec::new());
    }

    /// Empties the scope. Fails if the run has named a block outside it.
    pub fn close_run(&mut self) -> Option<RunNames<'a>> {
        let awaited: Vec<_> = self.forward.drain().map(|(_, awaited)| awaited).collect();
        let defined = (0..self.defined.len())
            .filter_map(|index| {
                let name = self.defined[index];
                Some((name, (*self.slot(&name))?))
            })
            .collect();
        awaited.iter().for_each(|(_, name)| *self.slot(name) = None);
        let names = RunNames { awaited, defined, nested: self.closed.take()? };
        self.close_region().is_none().then_some(names)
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
            Some(Definition { first, count: 0 }) if operand.number == 0 => first,
            Some(Definition { count: 1.., .. }) => {
                return Err(self.error_at(operand.offset as usize, "reference to invalid result number"));
            }
            _ => self.stand_in(operand, ty),
        };
        if self.body.ty(value) == ty { Ok(value) } else { Err(self.type_conflict(operand, ty, value)) }
    }

    #[cold]
    fn stand_in(&mut self, operand: &OperandName<'a>, ty: Type) -> Value {
        let create = || (self.body.create_placeholder(ty), *operand);
        let first = self.scope.forward.entry((operand.name, operand.number)).or_insert_with(create).0;
        if operand.number == 0 {
            *self.scope.slot(operand) = Some(Definition { first, count: 0 });
        }
        first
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
        let previous = self.scope.slot(name).replace(Definition { first, count });
        if let Some(previous @ Definition { count: 1.., .. }) = previous {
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
        if self.options.keep_names || previous.is_some() || count > 1 && !self.scope.forward.is_empty() {
            (0..count).try_for_each(|number| self.introduce(name, number, Value::from_raw(first.raw() + number)))?;
        }
        Ok(())
    }

    /// Does with the names of an absorbed run what reading it here would have done.
    pub(super) fn adopt_names(&mut self, names: RunNames<'a>, values: Shift) -> Result<()> {
        if let Some(name) = names.nested.iter().find(|name| self.scope.slot(name).is_some()) {
            return Err(self.error_at(name.offset as usize, "this name is in use around its region"));
        }

        for (stand_in, name) in names.awaited {
            let stand_in = values.of(stand_in);
            let value = self.resolve(&name, self.body.ty(stand_in))?;
            self.body.replace_uses(stand_in, value);
        }
        names
            .defined
            .iter()
            .try_for_each(|(name, Definition { first, count })| self.define(name, values.of(*first), *count))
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
