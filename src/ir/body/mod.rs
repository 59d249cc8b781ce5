//! Storage: flat arenas of ops, blocks, regions and values.
//!
//! A module has two levels. The *top* body holds modules, globals and function headers; the regions of each function
//! live in an *inner* body that its header owns. Ids are only meaningful in the body that made them.
//!
//! Invariants:
//! - An erased slot is never reused, and reading it panics.
//! - Order numbers rise strictly along a block.
//! - A region's depth is one more than that of the region around its op.

mod bulk;
mod clone;
mod edit;
mod equality;
mod ids;
mod list;
mod navigate;
mod prefetch;
mod properties;
mod structure;
mod uses;

use std::sync::atomic::{AtomicU32, Ordering};

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub(crate) use self::bulk::Shift;
pub use self::clone::Mapping;
pub(crate) use self::edit::{Draft, segment_sizes};
pub use self::edit::{InsertPoint, NewOp};
pub use self::ids::{Block, Id, Op, Region, Table, Value};
use self::list::List;
pub use self::navigate::{OpRef, Walk, WalkOrder};
pub use self::uses::Use;
use self::uses::{Link, NO_USE};
use crate::{Attribute, Context, Location, OpDef, Traits, Type, TypeOrAttr, TypedOp};

/// The deepest nesting of regions that the reader and the verifier accept.
pub const MAX_REGION_DEPTH: usize = 2000;

/// The most ops or values that one body holds.
const MAX_SLOTS: usize = 1 << 28;

/// Marks an erased slot, in a field that would otherwise hold an index.
const ERASED: u32 = u32::MAX;
/// In `OpData::extra`: the op has no regions, successors or inner body.
const NO_EXTRA: u32 = u32::MAX - 1;
/// In `ValueData::index`: the owner is a block.
const ARGUMENT: u32 = 1 << 31;

#[derive(Clone)]
struct OpData {
    def: &'static OpDef,
    order: u64,
    location: Location,
    block: Option<Block>,
    prev: Option<Op>,
    next: Option<Op>,
    operands: List,
    results: List,
    /// The first of this op's slots in `Body::properties`; the descriptor gives their number.
    properties: u32,
    attributes: Option<Attribute>,
    extra: u32,
}

/// What few ops have, kept apart so that an op fills one cache line.
#[derive(Clone, Default)]
struct Extra {
    regions: SmallVec<[Region; 4]>,
    successors: SmallVec<[Block; 4]>,
    inner: Option<Box<Body>>,
    /// Whether `inner` is unchanged since [`Body::settle`].
    settled: bool,
}

#[derive(Clone)]
struct ValueData {
    ty: Type,
    /// The raw id of an op or block, or zero for the reader's stand-in for a value that is defined later.
    owner: u32,
    index: u32,
    first_use: u32,
}

#[derive(Clone, Default)]
struct BlockData {
    region: Option<Region>,
    first: Option<Op>,
    last: Option<Op>,
    arguments: List,
    argument_locations: List,
    erased: bool,
}

#[derive(Clone, Default)]
struct RegionData {
    owner: Option<Op>,
    depth: u32,
    blocks: SmallVec<[Block; 4]>,
    erased: bool,
}

/// Names from the source or the builder. Allocated only once a name is set.
#[derive(Clone, Default)]
struct Names {
    values: FxHashMap<Value, Box<str>>,
    blocks: FxHashMap<Block, Box<str>>,
}

/// What the hot loops need of one op, fetched at once.
pub(crate) struct Parts<'a> {
    pub def: &'static OpDef,
    pub operands: &'a [Value],
    pub results: &'a [Value],
    pub properties: &'a [Option<Attribute>],
    pub attributes: Option<Attribute>,
    pub order: u64,
    /// Whether it has no regions, successors or inner body.
    pub is_leaf: bool,
}

/// What defines a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ValueOwner {
    /// The op's result with this index.
    Result(Op, usize),
    /// The block's argument with this index.
    Argument(Block, usize),
}

/// An arena of IR: the top level of a module, or the regions of one function. A clone keeps the same ids.
///
/// Every method panics when given an id that was erased or that comes from another body.
#[derive(Clone)]
pub struct Body {
    cx: Context,
    /// Added to every index to make an id, so that the bounds check catches ids of other bodies.
    offset: u32,
    is_top: bool,
    /// For an inner body: the op of the top body that owns it.
    header: Option<Op>,
    roots: SmallVec<[Region; 4]>,
    ops: Vec<OpData>,
    extras: Vec<Extra>,
    values: Vec<ValueData>,
    blocks: Vec<BlockData>,
    regions: Vec<RegionData>,
    operands: Vec<Value>,
    /// The use-list links of the entry of `operands` with the same index.
    links: Vec<Link>,
    definitions: Vec<Value>,
    locations: Vec<Location>,
    properties: Vec<Option<Attribute>>,
    names: Option<Box<Names>>,
}

#[cold]
#[track_caller]
fn bad_id(id: impl Id, erased: bool) -> ! {
    panic!("{id:?} {}", if erased { "was erased" } else { "belongs to another function or module" })
}

macro_rules! slots {
    ($($arena:ident: $id:ty => $data:ty, $get:ident, $get_mut:ident, |$slot:ident| $erased:expr;)*) => {$(
        #[inline]
        #[track_caller]
        fn $get(&self, id: $id) -> &$data {
            match self.$arena.get(self.index(id)) {
                Some($slot) if !$erased => $slot,
                found => bad_id(id, found.is_some()),
            }
        }

        #[inline]
        #[track_caller]
        fn $get_mut(&mut self, id: $id) -> &mut $data {
            let index = self.index(id);
            match self.$arena.get_mut(index) {
                Some($slot) => if $erased { bad_id(id, true) } else { $slot },
                None => bad_id(id, false),
            }
        }
    )*};
}

impl Body {
    slots! {
        ops: Op => OpData, op, op_mut, |slot| slot.extra == ERASED;
        values: Value => ValueData, value, value_mut, |slot| slot.index == ERASED;
        blocks: Block => BlockData, block, block_mut, |slot| slot.erased;
        regions: Region => RegionData, region, region_mut, |slot| slot.erased;
    }

    /// An empty inner body, to be handed to a function header with [`Body::set_inner`].
    pub fn new(cx: &Context) -> Self {
        static BODIES: AtomicU32 = AtomicU32::new(0);
        // Multiples of the golden ratio lie far apart, and the shift leaves room above each.
        let offset = 1 + (BODIES.fetch_add(1, Ordering::Relaxed).wrapping_mul(0x9E37_79B9) >> 1);
        Self {
            cx: cx.clone(),
            offset,
            is_top: false,
            header: None,
            roots: SmallVec::new(),
            ops: Vec::new(),
            extras: Vec::new(),
            values: Vec::new(),
            blocks: Vec::new(),
            regions: Vec::new(),
            operands: Vec::new(),
            links: Vec::new(),
            definitions: Vec::new(),
            locations: Vec::new(),
            properties: Vec::new(),
            names: None,
        }
    }

    pub(crate) fn new_top(cx: &Context) -> Self {
        Self { is_top: true, ..Self::new(cx) }
    }

    /// Makes room for about `ops` more ops of the usual shape.
    pub fn reserve(&mut self, ops: usize) {
        self.ops.reserve_exact(ops);
        self.values.reserve_exact(ops + ops / 8 + 6);
        self.definitions.reserve_exact(ops + ops / 8 + 6);
        self.properties.reserve_exact(ops + ops / 4);
        self.operands.reserve_exact(ops * 2);
        self.links.reserve_exact(ops * 2);
        self.extras.reserve_exact(ops / 16);
        self.blocks.reserve_exact(1 + ops / 16);
        self.regions.reserve_exact(1 + ops / 16);
    }

    /// The context of this body's types and attributes.
    #[inline]
    pub fn cx(&self) -> &Context {
        &self.cx
    }

    /// The id's number in order of creation, which is the same in every run.
    #[inline]
    pub fn index(&self, id: impl Id) -> usize {
        id.raw().wrapping_sub(self.offset) as usize
    }

    #[inline]
    fn id<I: Id>(&self, index: usize) -> I {
        Self::check_size(index);
        I::from_raw(self.offset + index as u32)
    }

    #[inline]
    fn check_size(slots: usize) {
        assert!(slots < MAX_SLOTS, "one function holds at most {MAX_SLOTS} ops or values");
    }

    /// How many ops were ever created here, erased ones included.
    pub fn ops_created(&self) -> usize {
        self.ops.len()
    }

    pub(crate) fn values_created(&self) -> usize {
        self.values.len()
    }

    /// The live ops created since [`Body::ops_created`] was `mark`, oldest first.
    pub fn ops_since(&self, mark: usize) -> impl DoubleEndedIterator<Item = Op> + '_ {
        (mark..self.ops.len()).filter(|&index| self.ops[index].extra != ERASED).map(|index| self.id(index))
    }

    /// The oldest live op whose [index](Body::index) is in `indices`.
    pub(crate) fn live_op_among(&self, mut indices: std::ops::Range<usize>) -> Option<Op> {
        indices.find(|&index| self.ops.get(index).is_some_and(|op| op.extra != ERASED)).map(|index| self.id(index))
    }

    /// How many entry blocks' arguments there are, and how many other arguments and ops with results. It reads no op, so
    /// it counts detached ones too.
    pub(crate) fn count_definitions(&self) -> (usize, usize) {
        let entries = self.regions.iter().filter_map(|region| region.blocks.first());
        let of_entries: usize = entries.map(|&entry| self.arguments(entry).len()).sum();
        let counts = |value: &&ValueData| {
            value.index != ERASED && value.owner != 0 && (value.index == 0 || value.index >= ARGUMENT)
        };
        (of_entries, self.values.iter().filter(counts).count() - of_entries)
    }

    /// Whether `op` is of this body and not erased.
    #[inline]
    pub fn is_live(&self, op: Op) -> bool {
        self.ops.get(self.index(op)).is_some_and(|data| data.extra != ERASED)
    }

    /// The op's descriptor; [`OpDef::UNREGISTERED`] for an op of an unknown dialect.
    #[inline]
    #[track_caller]
    pub fn def(&self, op: Op) -> &'static OpDef {
        self.op(op).def
    }

    /// Whether the op has all of `traits`.
    #[inline]
    pub fn has_trait(&self, op: Op, traits: Traits) -> bool {
        self.def(op).traits.contains(traits)
    }

    /// The typed view of `op`, if it is a `T`.
    #[inline]
    pub fn cast<T: TypedOp>(&self, op: Op) -> Option<T> {
        self.is::<T>(op).then(|| T::from_op_unchecked(op))
    }

    /// Whether `op` is a `T`.
    #[inline]
    pub fn is<T: TypedOp>(&self, op: Op) -> bool {
        std::ptr::eq(self.def(op), T::DEF)
    }

    /// Where the op comes from.
    #[inline]
    pub fn location(&self, op: Op) -> Location {
        self.op(op).location
    }

    /// The op's operands.
    #[inline]
    #[track_caller]
    pub fn operands(&self, op: Op) -> &[Value] {
        &self.operands[self.op(op).operands.range()]
    }

    /// The op's results.
    #[inline]
    #[track_caller]
    pub fn results(&self, op: Op) -> &[Value] {
        &self.definitions[self.op(op).results.range()]
    }

    /// The op's one result. Panics if it has another number of them.
    #[inline]
    #[track_caller]
    pub fn result(&self, op: Op) -> Value {
        match self.results(op) {
            [only] => *only,
            all => panic!("'{}' has {} results, not one", self.name(op), all.len()),
        }
    }

    #[inline(always)]
    pub(crate) fn parts(&self, op: Op) -> Parts<'_> {
        let data = self.op(op);
        Parts {
            def: data.def,
            operands: &self.operands[data.operands.range()],
            results: &self.definitions[data.results.range()],
            properties: &self.properties[data.properties as usize..][..data.def.properties.len()],
            attributes: data.attributes,
            order: data.order,
            is_leaf: data.extra == NO_EXTRA,
        }
    }

    /// Whether the op has no regions, successors or inner body.
    #[inline]
    pub(crate) fn is_leaf(&self, op: Op) -> bool {
        self.op(op).extra == NO_EXTRA
    }

    /// The block that defines `value`, and the order number of its op: zero, before every op, for an argument.
    #[inline(always)]
    pub(crate) fn definition_place(&self, value: Value) -> (Option<Block>, u64) {
        match self.owner(value) {
            ValueOwner::Result(op, _) => (self.op(op).block, self.op(op).order),
            ValueOwner::Argument(block, _) => (Some(block), 0),
        }
    }

    #[inline]
    fn extra(&self, op: Op) -> Option<&Extra> {
        self.extras.get(self.op(op).extra as usize)
    }

    /// The op's regions in this body. A function header has none: see [`Body::inner`] and [`OpRef::regions`].
    #[inline]
    pub fn regions(&self, op: Op) -> &[Region] {
        self.extra(op).map_or(&[], |extra| &extra.regions)
    }

    /// The blocks that the op may branch to.
    #[inline]
    pub fn successors(&self, op: Op) -> &[Block] {
        self.extra(op).map_or(&[], |extra| &extra.successors)
    }

    /// The value's type.
    #[inline]
    #[track_caller]
    pub fn ty(&self, value: Value) -> Type {
        self.value(value).ty
    }

    /// The types of `values`.
    #[inline]
    pub fn types<'a>(&'a self, values: &'a [Value]) -> impl ExactSizeIterator<Item = Type> + Clone + 'a {
        values.iter().map(|&value| self.ty(value))
    }

    /// What defines the value.
    #[inline]
    #[track_caller]
    pub fn owner(&self, value: Value) -> ValueOwner {
        let &ValueData { owner, index, .. } = self.value(value);
        if index & ARGUMENT == 0 {
            ValueOwner::Result(Op::from_raw(owner), index as usize)
        } else {
            ValueOwner::Argument(Block::from_raw(owner), (index & !ARGUMENT) as usize)
        }
    }

    /// The op that has `value` as a result.
    #[inline]
    pub fn defining_op(&self, value: Value) -> Option<Op> {
        match self.owner(value) {
            ValueOwner::Result(op, _) => Some(op),
            ValueOwner::Argument(..) => None,
        }
    }

    /// The op that has `value` as a result, if it is a `T`.
    pub fn defined_by<T: TypedOp>(&self, value: Value) -> Option<T> {
        self.cast(self.defining_op(value)?)
    }

    /// The location of the value's op, or its own if it is a block argument.
    pub fn value_location(&self, value: Value) -> Location {
        match self.owner(value) {
            ValueOwner::Result(op, _) => self.location(op),
            ValueOwner::Argument(block, index) => self.locations[self.block(block).argument_locations.range()][index],
        }
    }

    /// The block's arguments.
    #[inline]
    pub fn arguments(&self, block: Block) -> &[Value] {
        &self.definitions[self.block(block).arguments.range()]
    }

    /// The name that the source or the builder gave the value, without `%`.
    #[inline]
    pub fn value_name(&self, value: Value) -> Option<&str> {
        self.names.as_ref()?.values.get(&value).map(|name| &**name)
    }

    /// The name that the source or the builder gave the block, without `^`.
    pub fn block_name(&self, block: Block) -> Option<&str> {
        self.names.as_ref()?.blocks.get(&block).map(|name| &**name)
    }

    /// Whether `test` holds for the type of a value, or for a property or the attributes of an op. Erased ones may count.
    pub(crate) fn holds_any(&self, test: impl Fn(TypeOrAttr) -> bool) -> bool {
        let attributes = self.ops.iter().map(|op| &op.attributes).chain(&self.properties);
        self.values.iter().any(|value| test(value.ty.into())) || attributes.flatten().any(|&attr| test(attr.into()))
    }

    /// Every name that a value of this body was given.
    pub(crate) fn value_names(&self) -> impl Iterator<Item = &str> {
        self.names.iter().flat_map(|names| names.values.values()).map(|name| &**name)
    }

    /// Names a value, for printing with names kept. The printer makes names unique and legal.
    pub fn set_value_name(&mut self, value: Value, name: &str) {
        self.names.get_or_insert_default().values.insert(value, name.into());
    }

    /// Names a block, for printing with names kept.
    pub fn set_block_name(&mut self, block: Block, name: &str) {
        self.names.get_or_insert_default().blocks.insert(block, name.into());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hot_records_stay_small() {
        assert_eq!(size_of::<OpData>(), 64);
        assert_eq!(size_of::<ValueData>(), 16);
        assert_eq!(size_of::<Option<Op>>(), 4);
    }
}
