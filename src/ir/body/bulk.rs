//! Moving all that one body holds into another, as the parser does.

use super::{ARGUMENT, Block, Body, Id, NO_EXTRA, NO_USE, Op, Region, Value};

/// A larger arena is handed over instead of copied.
const MOST_COPIED_BYTES: usize = 256 << 10;

/// Calls `$each!(arena)` for every arena of a body.
macro_rules! for_arenas {
    ($each:ident) => {
        for_arenas!($each: ops extras values blocks regions operands links definitions locations properties)
    };
    ($each:ident: $($arena:ident)*) => {{ $($each!($arena);)* }};
}

fn take_tightly<T>(arena: &mut Vec<T>) -> Vec<T> {
    if size_of_val(arena.as_slice()) > MOST_COPIED_BYTES {
        return std::mem::take(arena);
    }
    let mut tight = Vec::with_capacity(arena.len() + arena.len() / 16);
    tight.append(arena);
    tight
}

/// Turns the ids of one kind from those of an absorbed body into those of the body that absorbed it.
#[derive(Clone, Copy)]
pub(crate) struct Shift(u32);

impl Shift {
    #[inline]
    pub fn of<I: Id>(self, id: I) -> I {
        I::from_raw(id.raw().wrapping_add(self.0))
    }
}

impl Body {
    /// Moves everything into a body with just enough room for a pass to add a few ops, under the same ids. This one is
    /// then new, but keeps its memory.
    pub(crate) fn take_contents(&mut self) -> Box<Body> {
        let mut taken = Box::new(Body::new(&self.cx));
        std::mem::swap(&mut taken.offset, &mut self.offset);
        (taken.roots, taken.names) = (std::mem::take(&mut self.roots), self.names.take());
        macro_rules! take {
            ($arena:ident) => {
                taken.$arena = take_tightly(&mut self.$arena)
            };
        }
        for_arenas!(take);
        taken
    }

    /// Makes room for `times` as much as `sample` holds, and an eighth more.
    pub(crate) fn reserve_like(&mut self, sample: &Body, times: usize) {
        macro_rules! reserve {
            ($arena:ident) => {
                self.$arena.reserve(sample.$arena.len() * times * 9 / 8)
            };
        }
        for_arenas!(reserve);
    }

    /// Empties `part`, in which nothing was erased, and puts the ops of its first block at the end of `block`. That
    /// first block has no arguments, and is all of the first region. Returns how the values' ids have changed.
    pub(crate) fn absorb(&mut self, part: &mut Body, block: Block) -> Shift {
        let shift = |len: usize| Shift(self.offset.wrapping_add(len as u32).wrapping_sub(part.offset));
        let (ops, values) = (shift(self.ops.len()), shift(self.values.len()));
        let (blocks, regions) = (shift(self.blocks.len() - 1), shift(self.regions.len() - 1));
        let (own_block, holder): (Block, _) = (part.id(0), part.blocks.remove(0));
        part.regions.remove(0);
        let shift_op = |op: &mut Option<Op>| *op = op.map(|op| ops.of(op));
        let shift_slot = |slot: &mut u32| *slot += if *slot == NO_USE { 0 } else { self.operands.len() as u32 };

        let last = self.last_op(block);
        let floor = last.map_or(0, |last| self.op(last).order);
        for (op, raw) in part.ops.iter_mut().zip(part.offset..) {
            op.order += if op.block == Some(own_block) { floor } else { 0 };
            op.block = op.block.map(|own| if own == own_block { block } else { blocks.of(own) });
            [&mut op.prev, &mut op.next].into_iter().for_each(shift_op);
            op.operands.shift(self.operands.len());
            op.results.shift(self.definitions.len());
            op.properties += self.properties.len() as u32;
            if op.extra != NO_EXTRA {
                let extra = &mut part.extras[op.extra as usize];
                extra.regions.iter_mut().for_each(|region| *region = regions.of(*region));
                extra.successors.iter_mut().for_each(|successor| *successor = blocks.of(*successor));
                extra.inner.iter_mut().for_each(|inner| inner.header = Some(ops.of(Op::from_raw(raw))));
                op.extra += self.extras.len() as u32;
            }
        }
        for value in &mut part.values {
            let owners = if value.index & ARGUMENT == 0 { ops } else { blocks };
            value.owner = if value.owner == 0 { 0 } else { value.owner.wrapping_add(owners.0) };
            shift_slot(&mut value.first_use);
        }
        for link in &mut part.links {
            link.user = ops.of(link.user);
            [&mut link.prev, &mut link.next].into_iter().for_each(shift_slot);
        }
        for list in [&mut part.operands, &mut part.definitions] {
            list.iter_mut().for_each(|value: &mut Value| *value = values.of(*value));
        }
        for block in &mut part.blocks {
            block.region = block.region.map(|region: Region| regions.of(region));
            [&mut block.first, &mut block.last].into_iter().for_each(shift_op);
            block.arguments.shift(self.definitions.len());
            block.argument_locations.shift(self.locations.len());
        }
        let depth = self.block_region(block).map_or(0, |region| self.region(region).depth);
        for region in &mut part.regions {
            region.depth += depth;
            shift_op(&mut region.owner);
            region.blocks.iter_mut().for_each(|block| *block = blocks.of(*block));
        }
        if let Some(given) = part.names.take() {
            let names = self.names.get_or_insert_default();
            names.values.extend(given.values.into_iter().map(|(value, name)| (values.of(value), name)));
            names.blocks.extend(given.blocks.into_iter().map(|(block, name)| (blocks.of(block), name)));
        }

        macro_rules! append {
            ($arena:ident) => {
                self.$arena.append(&mut part.$arena)
            };
        }
        for_arenas!(append);
        Self::check_size(self.ops.len().max(self.values.len()));
        if let Some((first, end)) = holder.first.zip(holder.last) {
            self.join(block, last, Some(ops.of(first)));
            self.join(block, Some(ops.of(end)), None);
        }
        values
    }
}
