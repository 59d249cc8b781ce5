//! Remembers which signatures have passed their declared checks: most ops repeat one of a few.

use crate::body::Parts;
use crate::{Attribute, Body, OpDef};

/// The most types and properties of an op that is remembered.
const MOST_IDS: usize = 7;
const FEWEST_SLOTS: usize = 32;
const MOST_SLOTS: usize = 8192;

/// All that the declared checks of types and properties look at.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Signature {
    def: usize,
    operands: u32,
    /// The properties, the operands' types and the results' types, then zeros.
    ids: [u32; MOST_IDS],
}

impl Signature {
    /// `None` for an op with too many parts.
    #[inline(always)]
    pub fn of(body: &Body, parts: &Parts<'_>) -> Option<Self> {
        let mut ids = [0; MOST_IDS];
        let mut free = ids.iter_mut();
        for property in parts.properties {
            *free.next()? = property.map_or(0, Attribute::id);
        }
        for values in [parts.operands, parts.results] {
            for &value in values {
                *free.next()? = body.ty(value).id();
            }
        }
        Some(Self { def: std::ptr::from_ref::<OpDef>(parts.def).addr(), operands: parts.operands.len() as u32, ids })
    }

    #[inline(always)]
    fn hash(&self) -> usize {
        let [a, b, c, d, ..] = self.ids.map(u64::from);
        let mixed = self.def as u64 ^ (a << 32 | b) ^ (c << 44 | d << 16);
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

    pub fn insert(&mut self, signature: Signature) {
        self.misses += 1;
        if self.misses > self.slots.len() && self.slots.len() < MOST_SLOTS {
            self.slots = vec![Signature::default(); (self.slots.len() * 4).max(FEWEST_SLOTS)];
        }
        let slot = signature.hash() & (self.slots.len() - 1);
        self.slots[slot] = signature;
    }
}
