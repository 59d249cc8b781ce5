//! Growable lists that share one vector.

use std::ops::Range;

/// Set on a list that has moved: it then has room up to the next power of two, so appending is amortised O(1).
const ROOMY: u32 = 1 << 31;

/// A run of entries in a pool.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct List {
    start: u32,
    len_and_room: u32,
}

impl List {
    /// The entries of `pool` from `start` on.
    #[inline]
    pub fn since<T>(pool: &[T], start: usize) -> Self {
        Self { start: start as u32, len_and_room: (pool.len() - start) as u32 }
    }

    #[inline]
    pub fn len(self) -> usize {
        (self.len_and_room & !ROOMY) as usize
    }

    #[inline]
    pub fn range(self) -> Range<usize> {
        self.start as usize..self.start as usize + self.len()
    }

    /// Follows its pool, which is put after `entries` others.
    #[inline]
    pub fn shift(&mut self, entries: usize) {
        self.start += entries as u32;
    }

    fn capacity(self) -> usize {
        if self.len_and_room & ROOMY == 0 { self.len() } else { self.len().next_power_of_two() }
    }

    /// Appends an entry. The list may move to the end of the pool.
    #[inline]
    pub fn push<T: Copy>(&mut self, pool: &mut Vec<T>, entry: T) {
        let len = self.len();
        if self.len_and_room & ROOMY == 0 && self.range().end == pool.len() {
            pool.push(entry);
        } else if len == 0 {
            *self = Self { start: pool.len() as u32, len_and_room: 0 };
            pool.push(entry);
        } else if len == self.capacity() {
            let start = pool.len();
            pool.extend_from_within(self.range());
            pool.resize(start + (len + 1).next_power_of_two(), entry);
            *self = Self { start: start as u32, len_and_room: len as u32 | ROOMY };
        }
        pool[self.start as usize + len] = entry;
        self.len_and_room += 1;
    }

    /// Copies the entry at `from` to `to`.
    pub fn shift_entry<T: Copy>(self, pool: &mut [T], from: usize, to: usize) {
        let entries = &mut pool[self.range()];
        entries[to] = entries[from];
    }

    /// Keeps the first `len` entries.
    pub fn truncate(&mut self, len: usize) {
        self.len_and_room -= self.len().saturating_sub(len) as u32;
    }
}
