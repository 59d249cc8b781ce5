//! Creating, moving and erasing.

use smallvec::{SmallVec, smallvec};

use super::{
    ARGUMENT, Block, BlockData, Body, ERASED, Extra, Id, List, NO_EXTRA, NO_USE, Op, OpData, Region, RegionData, Value,
    ValueData, ValueOwner, WalkOrder,
};
use crate::{Attribute, Context, Location, OpDef, Type};

/// The gap in order numbers that appending leaves.
const ORDER_STRIDE: u64 = 1 << 30;
/// The most of a gap that one insertion takes, so that long runs of insertions before one op fit.
const ORDER_STEP: u64 = 1 << 14;

/// A place for an op.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InsertPoint {
    /// Directly before this op.
    Before(Op),
    /// After everything in this block.
    End(Block),
}

/// The parts of an op that is yet to be created.
#[derive(Clone, Debug)]
pub struct NewOp {
    /// Its descriptor.
    pub def: &'static OpDef,
    /// Where it comes from.
    pub location: Location,
    /// Its operands, all groups in a row.
    pub operands: SmallVec<[Value; 4]>,
    /// The types of its results.
    pub results: SmallVec<[Type; 4]>,
    /// One slot for each of the descriptor's properties.
    pub properties: SmallVec<[Option<Attribute>; 4]>,
    /// The dictionary of its discardable attributes, if it has any.
    pub attributes: Option<Attribute>,
    /// Regions without an owner, which it takes.
    pub regions: SmallVec<[Region; 4]>,
    /// The blocks that it may branch to.
    pub successors: SmallVec<[Block; 4]>,
}

impl NewOp {
    /// An op with its default properties and nothing else.
    #[inline(always)]
    pub fn new(cx: &Context, def: &'static OpDef) -> Self {
        let mut new = Self::blank(def);
        new.properties.iter_mut().zip(def.properties).for_each(|(slot, field)| *slot = field.initial_value(cx));
        new
    }

    /// An op that no registered dialect declares. Panics if one does: its text would read back as that op.
    #[track_caller]
    pub fn unregistered(cx: &Context, name: &str) -> Self {
        assert!(cx.registry().op_def(name).is_none(), "'{name}' is registered: build it with `NewOp::new`");
        let mut op = Self::blank(OpDef::UNREGISTERED);
        op.properties[OpDef::NAME_SLOT] = Some(Attribute::string(cx, name));
        op
    }

    #[inline]
    pub(crate) fn blank(def: &'static OpDef) -> Self {
        Self {
            def,
            location: Location::UNKNOWN,
            operands: SmallVec::new(),
            results: SmallVec::new(),
            properties: match def.properties.len() {
                few @ ..=4 => SmallVec::from_buf_and_len([None; 4], few),
                many => smallvec![None; many],
            },
            attributes: None,
            regions: SmallVec::new(),
            successors: SmallVec::new(),
        }
    }

    /// Sets the operands from one slice for each declared field, and `operandSegmentSizes` if the op has it.
    #[inline]
    pub fn set_operand_groups(&mut self, cx: &Context, groups: &[&[Value]]) {
        self.operands.clear();
        groups.iter().for_each(|group| group.iter().for_each(|&value| self.operands.push(value)));
        if let Some(slot) = self.def.segment_slot {
            self.properties[slot] = Some(segment_sizes(cx, groups));
        }
    }
}

/// The `operandSegmentSizes` of an op with these groups.
pub(crate) fn segment_sizes(cx: &Context, groups: &[&[Value]]) -> Attribute {
    Attribute::i32_array(cx, &groups.iter().map(|group| group.len() as i32).collect::<SmallVec<[i32; 8]>>())
}

/// A [`NewOp`] whose lists are borrowed.
pub(crate) struct Draft<'a> {
    pub def: &'static OpDef,
    pub location: Location,
    pub operands: &'a [Value],
    pub results: &'a [Type],
    pub properties: &'a [Option<Attribute>],
    pub attributes: Option<Attribute>,
    pub regions: &'a [Region],
    pub successors: &'a [Block],
}

impl Body {
    /// Creates an op that is in no block yet.
    #[inline]
    #[track_caller]
    pub fn create(&mut self, new: &NewOp) -> Op {
        let NewOp { def, location, attributes, operands, results, properties, regions, successors } = new;
        assert!(properties.len() == def.properties.len(), "an op needs one slot for each property");
        self.create_draft(&Draft {
            def,
            location: *location,
            attributes: *attributes,
            operands,
            results,
            properties,
            regions,
            successors,
        })
    }

    #[inline(always)]
    #[track_caller]
    pub(crate) fn create_draft(&mut self, new: &Draft<'_>) -> Op {
        let op = self.create_leaf(new.def, new.location, &[new.operands], new.results, new.properties.iter().copied());
        self.op_mut(op).attributes = new.attributes;
        for &region in new.regions {
            self.append_region(op, region);
        }
        if !new.successors.is_empty() {
            self.set_successors(op, new.successors);
        }
        op
    }

    /// Creates an op without attributes, regions or successors. `properties` has one item for each slot.
    #[inline(always)]
    #[track_caller]
    pub(crate) fn create_leaf(
        &mut self,
        def: &'static OpDef,
        location: Location,
        operand_groups: &[&[Value]],
        results: &[Type],
        properties: impl Iterator<Item = Option<Attribute>>,
    ) -> Op {
        let op: Op = self.id(self.ops.len());
        let (first_result, first_operand, first_slot) =
            (self.definitions.len(), self.operands.len(), self.properties.len());
        for (&ty, index) in results.iter().zip(0..) {
            let value = self.create_value(ty, op.raw(), index);
            self.definitions.push(value);
        }
        // Lists are so short that a call to `memcpy` costs more.
        operand_groups.iter().for_each(|group| group.iter().for_each(|&value| self.operands.push(value)));
        properties.for_each(|property| self.properties.push(property));
        let operands = List::since(&self.operands, first_operand);
        self.ops.push(OpData {
            def,
            order: 0,
            location,
            block: None,
            prev: None,
            next: None,
            operands,
            results: List::since(&self.definitions, first_result),
            properties: first_slot as u32,
            attributes: None,
            extra: NO_EXTRA,
        });
        self.link_operands(op, operands);
        op
    }

    /// Creates a region without an owner. Saying which region its op will stand in saves renumbering its contents.
    pub fn create_region(&mut self, within: Option<Region>) -> Region {
        let depth = within.map_or(0, |outer| self.region(outer).depth + 1);
        self.regions.push(RegionData { depth, ..RegionData::default() });
        self.id(self.regions.len() - 1)
    }

    /// Gives `op` one more region.
    pub fn append_region(&mut self, op: Op, region: Region) {
        assert!(self.region_mut(region).owner.replace(op).is_none(), "the region already has an owner");
        self.extra_mut(op).regions.push(region);
        if self.parent_block(op).is_some() {
            self.restore_depths(op);
        }
    }

    /// Makes an ownerless region of this inner body one of the function's regions.
    pub fn append_root(&mut self, region: Region) {
        assert!(!self.is_top && self.region_owner(region).is_none(), "only an inner body has root regions");
        self.roots.push(region);
    }

    /// Hands a function header the body that holds its regions.
    pub fn set_inner(&mut self, op: Op, mut inner: Box<Body>) {
        assert!(self.is_top && !inner.is_top, "only an op of the top body owns an inner body");
        assert!(self.regions(op).is_empty(), "the op already has regions");
        inner.header = Some(op);
        let extra = self.extra_mut(op);
        (extra.inner, extra.settled) = (Some(inner), false);
    }

    /// Marks the function's body as unchanged, until it is next given out for changing.
    pub(crate) fn settle(&mut self, function: Op) {
        self.extra_mut(function).settled = true;
    }

    #[inline]
    pub(crate) fn is_settled(&self, function: Op) -> bool {
        self.extra(function).is_some_and(|extra| extra.settled)
    }

    fn unsettled_inner(&mut self, op: Op) -> Option<&mut Option<Box<Body>>> {
        let index = self.op(op).extra as usize;
        let extra = self.extras.get_mut(index)?;
        extra.settled = false;
        Some(&mut extra.inner)
    }

    /// Takes a function's body away, until [`Body::set_inner`] gives it back.
    pub fn take_inner(&mut self, op: Op) -> Option<Box<Body>> {
        self.unsettled_inner(op)?.take()
    }

    /// The body that holds the regions of a function header.
    pub fn inner_mut(&mut self, op: Op) -> Option<&mut Body> {
        self.unsettled_inner(op)?.as_deref_mut()
    }

    fn extra_mut(&mut self, op: Op) -> &mut Extra {
        if self.op(op).extra == NO_EXTRA {
            self.op_mut(op).extra = self.extras.len() as u32;
            self.extras.push(Extra::default());
        }
        let extra = self.op(op).extra as usize;
        &mut self.extras[extra]
    }

    /// Creates a block that is in no region yet.
    pub fn create_block(&mut self) -> Block {
        self.blocks.push(BlockData::default());
        self.id(self.blocks.len() - 1)
    }

    /// Creates a block with arguments at the end of `region`.
    pub fn append_block(&mut self, region: Region, arguments: &[Type], location: Location) -> Block {
        let block = self.create_block();
        self.insert_block(block, region, self.blocks(region).len());
        for &ty in arguments {
            self.append_argument(block, ty, location);
        }
        block
    }

    /// Moves `block`, from wherever it is, to position `index` of `region`.
    pub fn insert_block(&mut self, block: Block, region: Region, index: usize) {
        self.detach_block(block);
        self.block_mut(block).region = Some(region);
        self.region_mut(region).blocks.insert(index, block);
        let mut next = self.first_op(block);
        while let Some(op) = next {
            next = self.next_op(op);
            self.restore_depths(op);
        }
    }

    /// Moves all blocks of `from` to the end of `to`.
    pub fn move_blocks(&mut self, from: Region, to: Region) {
        for block in std::mem::take(&mut self.region_mut(from).blocks) {
            self.block_mut(block).region = None;
            self.insert_block(block, to, self.blocks(to).len());
        }
    }

    fn detach_block(&mut self, block: Block) {
        if let Some(region) = self.block_mut(block).region.take() {
            self.region_mut(region).blocks.retain(|other| *other != block);
        }
    }

    /// Moves `op` and all that follows it into a new block after its own, and returns that block.
    pub fn split_block(&mut self, op: Op) -> Block {
        let (old, new) = (self.parent_block(op).expect("the op is in no block"), self.create_block());
        if let Some(region) = self.block_region(old) {
            let index = self.blocks(region).iter().rposition(|&block| block == old).expect("a region lists its blocks");
            self.insert_block(new, region, index + 1);
        }
        let mut rest = Some(op);
        while let Some(op) = rest {
            rest = self.next_op(op);
            self.move_op(op, InsertPoint::End(new));
        }
        new
    }

    #[inline]
    fn create_value(&mut self, ty: Type, owner: u32, index: u32) -> Value {
        self.values.push(ValueData { ty, owner, index, first_use: NO_USE });
        self.id(self.values.len() - 1)
    }

    /// A stand-in for a value that is used before it is defined.
    pub(crate) fn create_placeholder(&mut self, ty: Type) -> Value {
        self.create_value(ty, 0, 0)
    }

    /// Gives `block` one more argument.
    pub fn append_argument(&mut self, block: Block, ty: Type, location: Location) -> Value {
        let value = self.create_value(ty, block.raw(), self.block(block).arguments.len() as u32 | ARGUMENT);
        let index = self.index(block);
        self.blocks[index].arguments.push(&mut self.definitions, value);
        self.blocks[index].argument_locations.push(&mut self.locations, location);
        value
    }

    /// Gives `op` one more result.
    #[inline]
    pub fn append_result(&mut self, op: Op, ty: Type) -> Value {
        let value = self.create_value(ty, op.raw(), self.op(op).results.len() as u32);
        let index = self.index(op);
        self.ops[index].results.push(&mut self.definitions, value);
        value
    }

    /// Removes an unused result or block argument; later ones move down.
    #[track_caller]
    pub fn erase_value(&mut self, value: Value) {
        self.erase_values(&[value]);
    }

    /// Removes some unused results of one op, or arguments of one block, in one sweep.
    #[track_caller]
    pub fn erase_values(&mut self, values: &[Value]) {
        let Some(&first) = values.first() else { return };
        let place = |body: &Self, value| (body.value(value).owner, body.value(value).index & ARGUMENT);
        let (owner, (own, tag)) = (self.owner(first), place(self, first));
        for &value in values {
            assert!(place(self, value) == (own, tag), "the values must be of one op or block");
            self.mark_value_erased(value);
        }
        let (list, locations) = match owner {
            ValueOwner::Result(op, _) => (self.op(op).results, None),
            ValueOwner::Argument(block, _) => (self.block(block).arguments, Some(self.block(block).argument_locations)),
        };
        let mut kept = 0;
        for (position, slot) in list.range().enumerate() {
            let index = self.index(self.definitions[slot]);
            if self.values[index].index != ERASED {
                self.values[index].index = kept as u32 | tag;
                list.shift_entry(&mut self.definitions, position, kept);
                locations.into_iter().for_each(|list| list.shift_entry(&mut self.locations, position, kept));
                kept += 1;
            }
        }
        match owner {
            ValueOwner::Result(op, _) => self.op_mut(op).results.truncate(kept),
            ValueOwner::Argument(block, _) => {
                let data = self.block_mut(block);
                [&mut data.arguments, &mut data.argument_locations].into_iter().for_each(|list| list.truncate(kept));
            }
        }
    }

    /// Changes a value's type.
    pub fn set_type(&mut self, value: Value, ty: Type) {
        self.value_mut(value).ty = ty;
    }

    /// Changes where an op is said to come from.
    pub fn set_location(&mut self, op: Op, location: Location) {
        self.op_mut(op).location = location;
    }

    /// Changes the location of a block argument, or of a result's op.
    pub fn set_value_location(&mut self, value: Value, location: Location) {
        match self.owner(value) {
            ValueOwner::Result(op, _) => self.set_location(op, location),
            ValueOwner::Argument(block, index) => {
                let range = self.block(block).argument_locations.range();
                self.locations[range][index] = location;
            }
        }
    }

    /// Rewrites the location of every op and block argument, in functions too.
    pub fn map_locations(&mut self, map: &impl Fn(Location) -> Location) {
        let of_ops = self.ops.iter_mut().map(|op| &mut op.location);
        of_ops.chain(&mut self.locations).for_each(|location| *location = map(*location));
        self.extras.iter_mut().filter_map(|extra| extra.inner.as_mut()).for_each(|inner| inner.map_locations(map));
    }

    /// Replaces the blocks that `op` may branch to.
    pub fn set_successors(&mut self, op: Op, successors: &[Block]) {
        self.extra_mut(op).successors = SmallVec::from_slice(successors);
    }

    /// The place directly after `op`.
    pub fn after(&self, op: Op) -> InsertPoint {
        let block = self.parent_block(op).expect("the op is in no block");
        self.next_op(op).map_or(InsertPoint::End(block), InsertPoint::Before)
    }

    /// The place before everything in `block`.
    pub fn start_of(&self, block: Block) -> InsertPoint {
        self.first_op(block).map_or(InsertPoint::End(block), InsertPoint::Before)
    }

    /// The last place in `block` that is before its terminator, if it has one.
    pub fn before_terminator(&self, block: Block) -> InsertPoint {
        self.terminator(block).map_or(InsertPoint::End(block), InsertPoint::Before)
    }

    /// The block that `point` lies in.
    #[inline]
    pub fn block_at(&self, point: InsertPoint) -> Block {
        match point {
            InsertPoint::Before(op) => self.parent_block(op).expect("the op is in no block"),
            InsertPoint::End(block) => block,
        }
    }

    /// Creates an op at `point`.
    #[inline]
    #[track_caller]
    pub fn insert(&mut self, new: &NewOp, point: InsertPoint) -> Op {
        let op = self.create(new);
        self.link_op(op, point);
        op
    }

    /// Moves `op`, from wherever it is, to `point`.
    pub fn move_op(&mut self, op: Op, point: InsertPoint) {
        if point == InsertPoint::Before(op) {
            return;
        }
        let target = self.block_region(self.block_at(point));
        let into_itself = |&own: &Region| target.is_some_and(|target| self.region_contains(own, target));
        assert!(!self.regions(op).iter().any(into_itself), "an op cannot move into its own region");
        self.detach(op);
        self.link_op(op, point);
    }

    /// Takes `op` out of its block without erasing it.
    #[inline]
    pub fn detach(&mut self, op: Op) {
        let data = self.op_mut(op);
        let (Some(block), prev, next) = (data.block.take(), data.prev.take(), data.next.take()) else { return };
        self.join(block, prev, next);
    }

    /// Makes `left` and `right` neighbours; `None` is the block's edge.
    #[inline(always)]
    pub(super) fn join(&mut self, block: Block, left: Option<Op>, right: Option<Op>) {
        match left {
            Some(left) => self.op_mut(left).next = right,
            None => self.block_mut(block).first = right,
        }
        match right {
            Some(right) => self.op_mut(right).prev = left,
            None => self.block_mut(block).last = left,
        }
    }

    #[inline(always)]
    pub(crate) fn link_op(&mut self, op: Op, point: InsertPoint) {
        let block = self.block_at(point);
        let (prev, next) = match point {
            InsertPoint::Before(next) => (self.prev_op(next), Some(next)),
            InsertPoint::End(_) => (self.last_op(block), None),
        };
        self.join(block, prev, Some(op));
        self.join(block, Some(op), next);
        let floor = prev.map_or(0, |prev| self.op(prev).order);
        let step = next.map_or(ORDER_STRIDE, |next| ((self.op(next).order - floor) / 2).min(ORDER_STEP));
        let data = self.op_mut(op);
        (data.block, data.order) = (Some(block), floor + step);
        if data.extra != NO_EXTRA {
            self.restore_depths(op);
        }
        if step == 0 {
            self.spread_order(op, floor);
        }
    }

    /// Renumbers the shortest run from `first` whose span exceeds its length squared: amortised O(log n).
    #[cold]
    fn spread_order(&mut self, first: Op, floor: u64) {
        let mut run = vec![first];
        let gap = loop {
            let Some(next) = self.next_op(run[run.len() - 1]) else { break ORDER_STRIDE };
            let slots = run.len() as u64 + 1;
            let gap = (self.op(next).order - floor) / slots;
            if gap > slots {
                break gap;
            }
            run.push(next);
        };
        for (op, position) in run.into_iter().zip(1..) {
            self.op_mut(op).order = floor + gap * position;
        }
    }

    /// Brings the depths of the regions under `op` in line with where it now stands.
    fn restore_depths(&mut self, op: Op) {
        let mut pending: SmallVec<[Op; 8]> = smallvec![op];
        while let Some(op) = pending.pop() {
            let Some(outer) = self.parent_region(op) else { continue };
            let depth = self.region(outer).depth + 1;
            for index in 0..self.regions(op).len() {
                let region = self.regions(op)[index];
                if std::mem::replace(&mut self.region_mut(region).depth, depth) != depth {
                    pending.extend(self.region_ops(region).filter(|&op| !self.regions(op).is_empty()));
                }
            }
        }
    }

    /// Erases `op` and all within it. Panics if one of its values is still used outside it.
    #[inline]
    #[track_caller]
    pub fn erase(&mut self, op: Op) {
        self.detach(op);
        match self.regions(op) {
            [] => self.erase_all(&[op]),
            _ => self.erase_nested(op),
        }
    }

    #[track_caller]
    fn erase_nested(&mut self, op: Op) {
        self.erase_all(&self.walk(op, WalkOrder::Post).collect::<Vec<_>>());
    }

    /// Erases `block` and all within it. Panics if one of its values is still used outside it.
    #[track_caller]
    pub fn erase_block(&mut self, block: Block) {
        self.erase_blocks(&[block]);
    }

    /// Erases some blocks of one region, which may use each other's values.
    #[track_caller]
    pub fn erase_blocks(&mut self, blocks: &[Block]) {
        let region = blocks.first().and_then(|&block| self.block_region(block));
        assert!(blocks.iter().all(|&block| self.block_region(block) == region), "the blocks must be of one region");
        let ops = blocks.iter().flat_map(|&block| self.ops(block));
        let doomed: Vec<Op> = ops.flat_map(|op| self.walk(op, WalkOrder::Post)).collect();
        self.erase_all(&doomed);
        blocks.iter().for_each(|&block| self.mark_block_erased(block));
        if let Some(region) = region {
            let mut kept = std::mem::take(&mut self.region_mut(region).blocks);
            kept.retain(|block| !self.blocks[self.index(*block)].erased);
            self.region_mut(region).blocks = kept;
        }
    }

    /// Makes the users of the op's results use `values`, and erases it. A value without a name takes the result's.
    #[inline]
    #[track_caller]
    pub fn replace_op(&mut self, op: Op, values: &[Value]) {
        assert!(self.results(op).len() == values.len(), "'{}' needs one value for each result", self.name(op));
        for (index, &new) in values.iter().enumerate() {
            let old = self.results(op)[index];
            self.replace_uses(old, new);
            if let Some(names) = &mut self.names
                && let Some(name) = names.values.remove(&old)
            {
                names.values.entry(new).or_insert(name);
            }
        }
        self.erase(op);
    }

    #[inline(always)]
    #[track_caller]
    fn erase_all(&mut self, doomed: &[Op]) {
        for &op in doomed {
            self.drop_operands(op);
        }
        for &op in doomed {
            for slot in self.op(op).results.range() {
                self.mark_value_erased(self.definitions[slot]);
            }
            let extra = std::mem::replace(&mut self.op_mut(op).extra, ERASED);
            let Some(extra) = self.extras.get_mut(extra as usize) else { continue };
            for region in std::mem::take(extra).regions {
                for block in std::mem::take(&mut self.region_mut(region).blocks) {
                    self.mark_block_erased(block);
                }
                self.region_mut(region).erased = true;
            }
        }
    }

    #[track_caller]
    fn mark_block_erased(&mut self, block: Block) {
        for slot in self.block(block).arguments.range() {
            self.mark_value_erased(self.definitions[slot]);
        }
        self.block_mut(block).erased = true;
    }

    #[inline]
    #[track_caller]
    fn mark_value_erased(&mut self, value: Value) {
        if let Some(user) = self.users(value).next() {
            panic!("cannot erase a value that '{}' still uses", self.name(user));
        }
        self.value_mut(value).index = ERASED;
    }
}
