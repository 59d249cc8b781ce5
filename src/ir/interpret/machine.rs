//! The state that a running op sees.

use std::ops::{Index, IndexMut};

use super::{Datum, Fault, Memory, StopKind};
use crate::Context;

/// The place of one value in the frame of a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Slot(pub(super) u32);

/// The memory, and the frame of the running function, which a [`Slot`] indexes.
pub struct Machine {
    /// All allocations.
    pub memory: Memory,
    pub(super) frame: Vec<Datum>,
    /// What is left.
    pub(super) fuel: u64,
    pub(super) cx: Context,
}

impl Machine {
    /// The context.
    pub fn cx(&self) -> &Context {
        &self.cx
    }

    /// Uses up fuel. Each op costs one unit already; an op calls this if its work grows with its operands.
    #[inline]
    pub fn burn(&mut self, fuel: u64) -> Result<(), Fault> {
        let left = self.fuel.checked_sub(fuel);
        self.fuel = left.ok_or_else(|| Fault::new(StopKind::Fuel, "is where the fuel ran out"))?;
        Ok(())
    }

    /// The bits in `slot`, where poison is undefined behaviour. `role` names the value, as in "the condition".
    #[inline]
    pub fn defined(&self, slot: Slot, role: &'static str) -> Result<u128, Fault> {
        self[slot].bits().ok_or_else(|| poison(role))
    }
}

#[cold]
pub(super) fn poison(role: &str) -> Fault {
    Fault::undefined(format_args!("{role} is poison"))
}

impl Index<Slot> for Machine {
    type Output = Datum;

    #[inline]
    fn index(&self, slot: Slot) -> &Datum {
        &self.frame[slot.0 as usize]
    }
}

impl IndexMut<Slot> for Machine {
    #[inline]
    fn index_mut(&mut self, slot: Slot) -> &mut Datum {
        &mut self.frame[slot.0 as usize]
    }
}
