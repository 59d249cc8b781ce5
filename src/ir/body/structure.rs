//! Questions about nesting and order.

use std::iter::successors;

use super::{Block, Body, Op, Region, Value, ValueOwner};
use crate::Traits;

impl Body {
    /// Whether this is a module's top level, and not the inside of a function.
    pub fn is_top(&self) -> bool {
        self.is_top
    }

    /// For an inner body, the function's op in the top body.
    pub fn header(&self) -> Option<Op> {
        self.header
    }

    /// For an inner body, the function's regions.
    pub fn roots(&self) -> &[Region] {
        &self.roots
    }

    /// The body that holds the regions of a function header.
    #[inline]
    pub fn inner(&self, op: Op) -> Option<&Body> {
        self.extra(op)?.inner.as_deref()
    }

    /// The region's blocks; the first is its entry.
    #[inline]
    pub fn blocks(&self, region: Region) -> &[Block] {
        &self.region(region).blocks
    }

    /// The region's first block.
    #[inline]
    pub fn entry(&self, region: Region) -> Option<Block> {
        self.blocks(region).first().copied()
    }

    /// The block's ops, in order.
    #[inline]
    pub fn ops(&self, block: Block) -> impl Iterator<Item = Op> + Clone + '_ {
        successors(self.first_op(block), |&op| self.next_op(op))
    }

    /// The block's ops, last first.
    pub fn ops_reversed(&self, block: Block) -> impl Iterator<Item = Op> + Clone + '_ {
        successors(self.last_op(block), |&op| self.prev_op(op))
    }

    /// The ops that stand directly in the region's blocks.
    pub fn region_ops(&self, region: Region) -> impl Iterator<Item = Op> + Clone + '_ {
        self.blocks(region).iter().flat_map(|&block| self.ops(block))
    }

    /// The block's first op.
    #[inline]
    pub fn first_op(&self, block: Block) -> Option<Op> {
        self.block(block).first
    }

    /// The block's last op.
    #[inline]
    pub fn last_op(&self, block: Block) -> Option<Op> {
        self.block(block).last
    }

    /// The block's last op, if it is known to be a terminator.
    pub fn terminator(&self, block: Block) -> Option<Op> {
        self.last_op(block).filter(|&op| self.has_trait(op, Traits::TERMINATOR))
    }

    /// Whether `op` is a terminator, or an op of any shape that stands where one is needed.
    #[inline]
    pub fn acts_as_terminator(&self, op: Op) -> bool {
        let is_needed = || self.parent_region(op).is_some_and(|region| self.needs_terminators(region));
        self.has_trait(op, Traits::TERMINATOR) || self.next_op(op).is_none() && is_needed()
    }

    fn needs_terminators(&self, region: Region) -> bool {
        self.region_owner(region).is_none_or(|op| self.def(op).traits.needs_terminators(self.blocks(region).len()))
    }

    /// The blocks that control may go to from `block`.
    pub fn block_successors(&self, block: Block) -> &[Block] {
        self.last_op(block).map_or(&[], |op| self.successors(op))
    }

    /// The op after `op` in its block.
    #[inline]
    pub fn next_op(&self, op: Op) -> Option<Op> {
        self.op(op).next
    }

    /// The op before `op` in its block.
    #[inline]
    pub fn prev_op(&self, op: Op) -> Option<Op> {
        self.op(op).prev
    }

    /// The block that holds `op`.
    #[inline]
    pub fn parent_block(&self, op: Op) -> Option<Block> {
        self.op(op).block
    }

    /// The region that holds `op`.
    #[inline]
    pub fn parent_region(&self, op: Op) -> Option<Region> {
        self.block_region(self.parent_block(op)?)
    }

    /// The op around `op` in this body. [`OpRef::parent`](crate::OpRef::parent) also steps out of a function.
    #[inline]
    pub fn parent_op(&self, op: Op) -> Option<Op> {
        self.region_owner(self.parent_region(op)?)
    }

    /// The ops around `op` in this body, innermost first.
    pub fn ancestors(&self, op: Op) -> impl Iterator<Item = Op> + '_ {
        successors(self.parent_op(op), |&op| self.parent_op(op))
    }

    /// The region that holds `block`.
    #[inline]
    pub fn block_region(&self, block: Block) -> Option<Region> {
        self.block(block).region
    }

    /// The op of this body that owns `region`.
    #[inline]
    pub fn region_owner(&self, region: Region) -> Option<Op> {
        self.region(region).owner
    }

    /// How many regions of this body lie around `region`.
    #[inline]
    pub fn depth(&self, region: Region) -> usize {
        self.region(region).depth as usize
    }

    /// The block that defines `value`, as an argument or through one of its ops.
    #[inline]
    pub fn value_block(&self, value: Value) -> Option<Block> {
        match self.owner(value) {
            ValueOwner::Result(op, _) => self.parent_block(op),
            ValueOwner::Argument(block, _) => Some(block),
        }
    }

    /// The region that defines `value`.
    #[inline(always)]
    pub fn value_region(&self, value: Value) -> Option<Region> {
        self.block_region(self.value_block(value)?)
    }

    /// Whether `a` comes before `b`, in O(1). Both must be in one block.
    #[inline]
    pub fn is_before(&self, a: Op, b: Op) -> bool {
        let (a, b) = (self.op(a), self.op(b));
        assert!(a.block == b.block, "only ops of one block have an order");
        a.order < b.order
    }

    /// Whether `inner` is `outer` or lies within it. O(1) unless `inner` is the deeper one.
    #[inline]
    pub fn region_contains(&self, outer: Region, mut inner: Region) -> bool {
        for _ in self.depth(outer)..self.depth(inner) {
            match self.region_owner(inner).and_then(|op| self.parent_region(op)) {
                Some(parent) => inner = parent,
                None => return false,
            }
        }
        inner == outer
    }

    /// Whether `value` is defined in `region` or deeper within it.
    #[inline]
    pub fn is_defined_in(&self, value: Value, region: Region) -> bool {
        self.value_region(value).is_some_and(|home| self.region_contains(region, home))
    }

    /// Whether `value` is defined in one of the regions of `op`, at any depth.
    #[inline]
    pub fn is_defined_within(&self, value: Value, op: Op) -> bool {
        self.regions(op).iter().any(|&region| self.is_defined_in(value, region))
    }

    /// Whether `inner` lies in one of the regions of `outer`, at any depth.
    pub fn is_ancestor(&self, outer: Op, inner: Op) -> bool {
        let Some(home) = self.parent_region(inner) else { return false };
        self.regions(outer).iter().any(|&region| self.region_contains(region, home))
    }

    /// `op`, or the op around it, that stands directly in `region`.
    pub fn ancestor_in(&self, op: Op, region: Region) -> Option<Op> {
        successors(Some(op), |&op| self.parent_op(op)).find(|&op| self.parent_region(op) == Some(region))
    }
}
