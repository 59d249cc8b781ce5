//! The printed names of one body's values and blocks, chosen as MLIR chooses them.
//!
//! A region's own values are named first, then its nested regions, the last one first. In custom syntax each nested
//! region counts on from its parent, so siblings reuse numbers; in generic syntax one count runs through the file.

use std::hash::BuildHasher;
use std::sync::Arc;

use hashbrown::HashTable;
use rayon::prelude::*;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use smallvec::{SmallVec, smallvec};

use super::PrintOptions;
use crate::{Block, Body, Op, OpRef, Region, Table, Value, WalkOrder};

/// Short names are copied as one block of this size, so the text ends in as much padding.
const COPY: usize = 16;

/// A piece of `Names::text`.
#[derive(Clone, Copy, Default)]
struct Span {
    start: u32,
    len: u32,
}

impl Span {
    #[inline]
    fn of(self, text: &[u8]) -> &[u8] {
        &text[self.start as usize..][..self.len as usize]
    }
}

#[derive(Clone, Copy, Default)]
struct Counters {
    value: usize,
    argument: usize,
    conflict: usize,
}

type Holder = (Value, Option<Region>);
type NameSet = FxHashSet<Box<[u8]>>;

/// The names of one region of the top level, which the functions within it steer around.
struct Taken {
    names: NameSet,
    outer: Option<Arc<Taken>>,
}

impl Taken {
    fn contains(&self, name: &[u8]) -> bool {
        std::iter::successors(Some(self), |taken| taken.outer.as_deref()).any(|taken| taken.names.contains(name))
    }
}

/// What the names of a function or a region start from.
#[derive(Clone, Default)]
struct Start {
    counters: Counters,
    /// The names in scope around it, if there are any.
    taken: Option<Arc<Taken>>,
}

/// Collects an op's suggestions for the names of its results.
#[derive(Clone, Default)]
pub struct ResultNames {
    text: Vec<u8>,
    /// Each named result, and where its name starts.
    starts: Vec<(Value, usize)>,
}

impl ResultNames {
    /// Names `result`, and with it the results up to the next named one: `%name:2`. Call it in the results' order.
    /// Returns the buffer, so that more of the name can be appended.
    pub fn name(&mut self, result: Value, name: &str) -> &mut Vec<u8> {
        self.starts.push((result, self.text.len()));
        self.text.extend_from_slice(name.as_bytes());
        &mut self.text
    }

    fn clear(&mut self) {
        self.text.clear();
        self.starts.clear();
    }

    fn get(&self, index: usize) -> &[u8] {
        &self.text[self.starts[index].1..self.starts.get(index + 1).map_or(self.text.len(), |next| next.1)]
    }
}

#[derive(Clone)]
pub(super) struct Names {
    text: Vec<u8>,
    values: Table<Value, Span>,
    blocks: Table<Block, Span>,
    functions: FxHashMap<Op, Start>,
    /// Each word in use, and the values that may still hold it, with their regions.
    words: HashTable<(Span, SmallVec<[Holder; 2]>)>,
    suggestions: ResultNames,
}

impl Names {
    pub fn new(body: &Body) -> Self {
        Self {
            text: Vec::new(),
            values: Table::new(body, Span::default()),
            blocks: Table::new(body, Span::default()),
            functions: FxHashMap::default(),
            words: HashTable::new(),
            suggestions: ResultNames::default(),
        }
    }

    /// The names for printing `op`. One with operands or results is named as a part of what is around it.
    pub fn for_root(op: OpRef<'_>, options: PrintOptions) -> Self {
        let (body, mut names) = (op.body, Self::new(op.body));
        let self_contained =
            op.has_trait(crate::Traits::ISOLATED_FROM_ABOVE) && op.operands().is_empty() && op.results().is_empty();
        let outermost = if self_contained { op.id } else { body.ancestors(op.id).last().unwrap_or(op.id) };
        let mut namer = Namer::new(&mut names, body, Start::default(), options);
        if options.generic {
            namer.sizes = function_sizes(body, outermost);
        }
        match body.parent_region(outermost).filter(|_| !self_contained) {
            Some(region) => namer.run(smallvec![(Pending::Region(region), Start::default())]),
            None => {
                namer.results(outermost);
                let mut pending = Queue::new();
                namer.nested(&[outermost], None, &mut pending);
                namer.run(pending);
            }
        }
        names
    }

    /// Starts over, with the names of `body`, which the op `header` of the top owns.
    pub fn assign_function(&mut self, body: &Body, top: &Names, header: Op, options: PrintOptions) {
        self.text.clear();
        self.values.reset(body);
        self.values.grow(body.values_created());
        self.text.reserve(8 * body.values_created());
        self.blocks.reset(body);
        // Clearing costs as much as the table is large, which one huge function must not make the others pay.
        if self.words.capacity() > 4 * body.ops_created() + 64 {
            self.words = HashTable::new();
        }
        self.words.clear();
        let start = top.functions.get(&header).cloned().unwrap_or_default();
        let pending = body.roots().iter().map(|&region| (Pending::Region(region), start.clone())).collect();
        Namer::new(self, body, start, options).run(pending);
    }

    #[inline(always)]
    fn write(&self, span: Span, out: &mut Vec<u8>) {
        match self.text[span.start as usize..].first_chunk::<COPY>() {
            Some(chunk) if (1..=COPY as u32).contains(&span.len) => {
                let end = out.len() + span.len as usize;
                out.extend_from_slice(chunk);
                out.truncate(end);
            }
            _ => self.write_long(span, out),
        }
    }

    #[cold]
    fn write_long(&self, span: Span, out: &mut Vec<u8>) {
        out.extend_from_slice(if span.len == 0 { b"<<UNKNOWN>>" } else { span.of(&self.text) });
    }

    #[inline(always)]
    pub fn write_value(&self, value: Value, out: &mut Vec<u8>) {
        self.write(self.values[value], out);
    }

    pub fn write_block(&self, block: Block, out: &mut Vec<u8>) {
        self.write(self.blocks[block], out);
    }

    /// `%a, %b:2 = `, unless there are no results.
    #[inline]
    pub fn write_results(&self, results: &[Value], out: &mut Vec<u8>) {
        match results {
            [] => return,
            [only] => self.write_value(*only, out),
            _ => {
                let stem = |&value: &Value| self.values[value].of(&self.text).split(|&byte| byte == b'#').next();
                for (index, group) in results.chunk_by(|a, b| stem(a) == stem(b)).enumerate() {
                    out.extend_from_slice(if index > 0 { b", " } else { b"" });
                    out.extend_from_slice(stem(&group[0]).unwrap_or_default());
                    if group.len() > 1 {
                        push_number(out, b":", group.len());
                    }
                }
            }
        }
        out.extend_from_slice(b" = ");
    }
}

#[inline(always)]
fn push_number(text: &mut Vec<u8>, prefix: &[u8], number: usize) {
    text.extend_from_slice(prefix);
    text.extend_from_slice(itoa::Buffer::new().format(number).as_bytes());
}

/// Appends `name` as a legal identifier.
fn push_sanitized(text: &mut Vec<u8>, name: &[u8]) {
    if name[0].is_ascii_digit() && !name.iter().all(u8::is_ascii_digit) {
        text.push(b'_');
    }
    for &byte in name {
        match byte {
            b' ' => text.push(b'_'),
            _ if byte.is_ascii_alphanumeric() || b"$._-".contains(&byte) => text.push(byte),
            _ => text.extend_from_slice(format!("{byte:X}").as_bytes()),
        }
    }
}

/// How many numbers each function within `root` takes.
fn function_sizes(top: &Body, root: Op) -> FxHashMap<Op, Counters> {
    let functions: Vec<_> = top.walk(root, WalkOrder::Pre).filter_map(|op| Some((op, top.inner(op)?))).collect();
    let size = |&(header, body): &(Op, &Body)| {
        let (argument, value) = body.count_definitions();
        (header, Counters { value, argument, conflict: 0 })
    };
    match functions.as_slice() {
        few if few.len() < 256 => few.iter().map(size).collect(),
        many => many.par_iter().map(size).collect::<Vec<_>>().into_iter().collect(),
    }
}

enum Pending {
    Region(Region),
    Function(Op),
}

type Queue = SmallVec<[(Pending, Start); 8]>;

struct Namer<'a> {
    names: &'a mut Names,
    body: &'a Body,
    options: PrintOptions,
    next: Counters,
    outside: Option<Arc<Taken>>,
    /// With names kept: all of them, which generated names steer around.
    reserved: FxHashSet<&'a [u8]>,
    sizes: FxHashMap<Op, Counters>,
    /// At the top level: the words that the current region has taken.
    claimed: Vec<Span>,
}

impl<'a> Namer<'a> {
    fn new(names: &'a mut Names, body: &'a Body, start: Start, options: PrintOptions) -> Self {
        let reserved = body.value_names().take_while(|_| options.keep_names).map(str::as_bytes).collect();
        Self {
            names,
            body,
            options,
            next: start.counters,
            outside: start.taken,
            reserved,
            sizes: FxHashMap::default(),
            claimed: Vec::new(),
        }
    }

    fn run(mut self, mut pending: Queue) {
        let (body, mut holders) = (self.body, SmallVec::<[Op; 16]>::new());
        while let Some((item, Start { counters: inherited, taken })) = pending.pop() {
            if !self.options.generic {
                self.next = inherited;
            }
            match item {
                Pending::Function(header) => {
                    self.names.functions.insert(header, Start { counters: self.next, taken });
                    let size = self.sizes.get(&header).copied().unwrap_or_default();
                    self.next.value += size.value;
                    self.next.argument += size.argument;
                }
                Pending::Region(region) => {
                    self.labels(region);
                    for (index, &block) in body.blocks(region).iter().enumerate() {
                        for &argument in body.arguments(block) {
                            let span =
                                self.choose(argument, self.kept(argument).unwrap_or_default().as_bytes(), index == 0);
                            self.names.values[argument] = span;
                        }
                        for op in body.ops(block) {
                            self.results(op);
                            if !body.is_leaf(op) {
                                holders.push(op);
                            }
                        }
                    }
                    self.nested(&holders, taken, &mut pending);
                    holders.clear();
                }
            }
        }
        self.names.text.extend_from_slice(&[0; COPY]);
    }

    /// Queues the regions of `ops`, which stand in the region that was just named.
    fn nested(&mut self, ops: &[Op], mut taken: Option<Arc<Taken>>, pending: &mut Queue) {
        if !ops.is_empty() && !self.claimed.is_empty() {
            let names = self.claimed.iter().map(|span| span.of(&self.names.text).into()).collect();
            taken = Some(Arc::new(Taken { names, outer: taken }));
        }
        self.claimed.clear();
        let start = Start { counters: self.next, taken };
        for &op in ops {
            pending.extend(self.body.regions(op).iter().map(|&region| (Pending::Region(region), start.clone())));
            if self.body.inner(op).is_some() {
                pending.push((Pending::Function(op), start.clone()));
            }
        }
    }

    fn labels(&mut self, region: Region) {
        let (body, blocks, text) = (self.body, self.body.blocks(region), &mut self.names.text);
        let mut taken = NameSet::default();
        let mut claim = |text: &[u8], start: usize| !self.options.keep_names || taken.insert(text[start..].into());
        for &block in blocks.iter().take_while(|_| self.options.keep_names) {
            let Some(name) = body.block_name(block).filter(|name| !name.is_empty()) else { continue };
            let start = text.len();
            text.push(b'^');
            push_sanitized(text, name.as_bytes());
            if claim(text, start) {
                self.names.blocks[block] = span_from(text, start);
            }
        }
        let mut number = 0;
        for &block in blocks {
            while self.names.blocks[block].len == 0 {
                let start = text.len();
                push_number(text, b"^bb", number);
                number += 1;
                if claim(text, start) {
                    self.names.blocks[block] = span_from(text, start);
                }
            }
        }
    }

    #[inline]
    fn kept(&self, value: Value) -> Option<&'a str> {
        if self.options.keep_names { self.body.value_name(value) } else { None }
    }

    #[inline(always)]
    fn results(&mut self, op: Op) {
        let (body, results) = (self.body, self.body.results(op));
        let Some(&first) = results.first() else { return };
        if self.options.keep_names && results.iter().any(|&result| self.kept(result).is_some()) {
            let name = |value: &Value| body.value_name(*value).unwrap_or_default();
            return results
                .chunk_by(|a, b| name(a) == name(b))
                .for_each(|group| self.group(group, name(&group[0]).as_bytes()));
        }
        let Some(suggest) = body.def(op).result_names.filter(|_| !self.options.generic) else {
            return self.group(results, b"");
        };
        let mut suggestions = std::mem::take(&mut self.names.suggestions);
        suggestions.clear();
        suggest(op, body, &mut suggestions);
        let position = |index: usize| {
            suggestions.starts.get(index).map_or(results.len(), |&(named, _)| {
                if named == first {
                    0
                } else {
                    results.iter().position(|&result| result == named).expect("an op names its own results")
                }
            })
        };
        if position(0) > 0 {
            self.group(&results[..position(0)], b"");
        }
        for index in 0..suggestions.starts.len() {
            self.group(&results[position(index)..position(index + 1)], suggestions.get(index));
        }
        self.names.suggestions = suggestions;
    }

    /// Names results that are defined together: `%x` for one, `%x#0` and so on for more.
    #[inline(always)]
    fn group(&mut self, values: &[Value], name: &[u8]) {
        let stem = self.choose(values[0], name, false);
        if let [only] = values {
            self.names.values[*only] = stem;
            return;
        }
        for (index, &value) in values.iter().enumerate() {
            let (start, text) = (self.names.text.len(), &mut self.names.text);
            text.extend_from_within(stem.start as usize..(stem.start + stem.len) as usize);
            push_number(text, b"#", index);
            self.names.values[value] = span_from(text, start);
        }
    }

    /// `%name` made unique or, without a name, the next `%argN` or `%N`.
    #[inline(always)]
    fn choose(&mut self, value: Value, name: &[u8], entry_argument: bool) -> Span {
        let start = self.names.text.len();
        if !name.is_empty() && self.word(value, name, start) {
            return span_from(&self.names.text, start);
        }
        loop {
            self.names.text.truncate(start);
            if entry_argument {
                push_number(&mut self.names.text, b"%arg", self.next.argument);
                self.next.argument += 1;
            } else {
                push_number(&mut self.names.text, b"%", self.next.value);
                self.next.value += 1;
            }
            if !self.options.keep_names || self.claim(value, start, false) {
                return span_from(&self.names.text, start);
            }
        }
    }

    /// Appends `%name`, with a suffix if it is taken. Fails for a number that is taken: it cannot have a suffix.
    fn word(&mut self, value: Value, name: &[u8], start: usize) -> bool {
        let (kept, text) = (self.kept(value).is_some(), &mut self.names.text);
        text.push(b'%');
        let numeric = name.iter().all(u8::is_ascii_digit);
        // Only a kept name may look like a generated one: all generated names are then checked for clashes.
        if !kept
            && (numeric || name.strip_prefix(b"arg").is_some_and(|rest| rest.first().is_some_and(u8::is_ascii_digit)))
        {
            text.push(b'_');
        }
        push_sanitized(text, name);
        let (stem_end, mut own) = (text.len(), kept);
        while !self.claim(value, start, std::mem::take(&mut own)) {
            if numeric && kept {
                return false;
            }
            self.names.text.truncate(stem_end);
            push_number(&mut self.names.text, b"_", self.next.conflict);
            self.next.conflict += 1;
        }
        true
    }

    /// Takes the name at the end of the text for `value`, if it is free. `own` says that it is the value's kept name.
    fn claim(&mut self, value: Value, start: usize, own: bool) -> bool {
        let (body, Names { text, words, .. }) = (self.body, &mut *self.names);
        let name = &text[start..];
        let reserved = !own && !self.reserved.is_empty() && self.reserved.contains(&name[1..]);
        if reserved || self.outside.as_ref().is_some_and(|taken| taken.contains(name)) {
            return false;
        }
        let hash = |name: &[u8]| FxBuildHasher.hash_one(name);
        let entry = words.entry(hash(name), |(span, _)| span.of(text) == name, |(span, _)| hash(span.of(text)));
        let (_, holders) = entry.or_insert_with(|| (span_from(text, start), SmallVec::new())).into_mut();
        let here = body.value_region(value);
        holders.retain(|&mut (_, home)| home.is_none_or(|home| here.is_some_and(|it| body.region_contains(home, it))));
        if !holders.iter().all(|&(holder, _)| own && comes_after(body, holder, value)) {
            return false;
        }
        holders.push((value, here));
        if body.is_top() {
            self.claimed.push(span_from(text, start));
        }
        true
    }
}

#[inline]
fn span_from(text: &[u8], start: usize) -> Span {
    Span { start: start as u32, len: (text.len() - start) as u32 }
}

/// Whether `outer` is defined only after the region of `inner` has closed, so that both can have one name.
fn comes_after(body: &Body, outer: Value, inner: Value) -> bool {
    let check = || {
        let (definition, home) = (body.defining_op(outer)?, body.value_region(outer)?);
        let around = body.ancestor_in(body.region_owner(body.value_region(inner)?)?, home)?;
        let in_one_block = body.parent_block(around) == body.parent_block(definition);
        // Where order does not matter, the later value may be in use within the earlier op.
        let used_within = || body.users(outer).any(|user| body.is_ancestor(around, user));
        Some(in_one_block && !body.is_before(definition, around) && !used_within())
    };
    check().unwrap_or(false)
}
