//! Remembers which signatures have passed their declared checks: most ops repeat one of a few.

use crate::body::Parts;
use crate::{Attribute, Body, OpDef};

/// The most types and properties of an op that is remembered.
const MOST_IDS: usize = 7;
const SLOTS: usize = 128;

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

    #[inline]
    fn slot(&self) -> usize {
        let mixed = self.def as u32 ^ self.ids[0] ^ self.ids[1].rotate_left(11) ^ self.ids[2].rotate_left(22);
        (mixed.wrapping_mul(0x9E37_79B9) >> (u32::BITS - SLOTS.ilog2())) as usize
    }
}

/// A direct-mapped cache.
#[derive(Clone)]
pub(super) struct Passed(Box<[Signature; SLOTS]>);

impl Default for Passed {
    fn default() -> Self {
        Self(Box::new([Signature::default(); SLOTS]))
    }
}

impl Passed {
    #[inline]
    pub fn contains(&self, signature: &Signature) -> bool {
        self.0[signature.slot()] == *signature
    }

    pub fn insert(&mut self, signature: Signature) {
        self.0[signature.slot()] = signature;
    }
}
