//! Remembers which signatures have passed their declared checks: most ops repeat one of a few.

use crate::body::Parts;
use crate::{Attribute, Body, OpDef};

const FEWEST_SLOTS: usize = 32;
const MOST_SLOTS: usize = 8192;

/// All that the declared checks of types and properties look at. It is built in registers, since comparing what was
/// just stored piece by piece stalls the processor.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Signature {
    def: usize,
    /// In 32 bits each: the slot and the id of the properties that are set.
    properties: u128,
    /// In 16 bits each: the operands' types, a zero, and the results' types.
    types: u128,
}

impl Signature {
    /// `None` for an op whose parts do not fit.
    #[inline(always)]
    pub fn of(body: &Body, parts: &Parts<'_>) -> Option<Self> {
        let mut properties = 0u128;
        let mut excess = (parts.operands.len() + parts.results.len()) as u32 >> 3;
        for (property, slot) in parts.properties.iter().zip(0..) {
            let Some(id) = property.map(Attribute::id) else { continue };
            excess |= (properties >> 96) as u32 | id >> 26 | slot >> 6;
            properties = properties << 32 | u128::from(id << 6 | slot);
        }
        let mut add = |types: u128, &value| {
            let id = body.ty(value).id();
            excess |= id >> 16;
            types << 16 | u128::from(id)
        };
        let of_operands = parts.operands.iter().fold(0, &mut add);
        let types = parts.results.iter().fold(of_operands << 16, add);
        (excess == 0).then_some(Self { def: std::ptr::from_ref::<OpDef>(parts.def).addr(), properties, types })
    }

    #[inline(always)]
    fn hash(&self) -> usize {
        let mixed = self.def as u64 ^ self.types as u64 ^ (self.properties as u64).rotate_left(20);
        (mixed.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (u64::BITS - MOST_SLOTS.ilog2())) as usize
    }
}

/// A direct-mapped cache, which grows while it keeps missing. A clone is empty.
#[derive(Default)]
pub(super) struct Passed {
    slots: Vec<Signature>,
    misses: usize,
}

impl Clone for Passed {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl Passed {
    #[inline(always)]
    pub fn contains(&self, signature: &Signature) -> bool {
        self.slots.get(signature.hash() & self.slots.len().wrapping_sub(1)) == Some(signature)
    }

    #[inline(never)]
    pub fn insert(&mut self, signature: Signature) {
        self.misses += 1;
        if self.misses > self.slots.len() && self.slots.len() < MOST_SLOTS {
            self.slots = vec![Signature::default(); (self.slots.len() * 4).max(FEWEST_SLOTS)];
        }
        let slot = signature.hash() & (self.slots.len() - 1);
        self.slots[slot] = signature;
    }
}
