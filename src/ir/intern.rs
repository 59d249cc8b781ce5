//! Append-only storage that holds each distinct value once. Reads take no lock.

use std::hash::{BuildHasher, Hash};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, OnceLock, PoisonError};

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

const SHARDS: usize = 16;
const REPEATED: usize = 512;

/// Facts about all that a type or attribute holds, computed once so that nobody has to walk it.
#[derive(Clone, Copy)]
pub(crate) struct Summary {
    /// The number of types, attributes, elements and string bytes in the text without aliases. Saturates.
    pub size: u32,
    /// Zero if the text uses no alias. Otherwise larger than that of everything inside, which orders definitions.
    pub alias_rank: u32,
    /// Levels of nesting. Saturates.
    pub depth: u16,
    /// Whether the text depends on the rest of the file: on aliases, distinct numbers or resources.
    pub file_dependent: bool,
}

impl Summary {
    pub const LEAF: Self = Self { size: 1, alias_rank: 0, depth: 0, file_dependent: false };

    pub fn add_size(&mut self, size: usize) {
        self.size = self.size.saturating_add(u32::try_from(size).unwrap_or(u32::MAX));
    }

    pub fn add_child(&mut self, child: Summary) {
        self.add_size(child.size as usize);
        self.depth = self.depth.max(child.depth.saturating_add(1));
        self.file_dependent |= child.file_dependent;
        if child.alias_rank > 0 {
            self.rank_at_least(child.alias_rank.saturating_add(1));
        }
    }

    pub fn rank_at_least(&mut self, rank: u32) {
        self.alias_rank = self.alias_rank.max(rank);
        self.file_dependent = true;
    }
}

pub(crate) struct Entry<T> {
    pub value: T,
    pub summary: Summary,
}

/// Keeps part of the hash, so that growing a table reads no value.
struct Slot {
    index: u32,
    hash: u32,
}

fn spread(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

/// Aligned so that two threads on different shards do not share a cache line.
#[derive(Default)]
#[repr(align(64))]
struct Shard(Mutex<HashTable<Slot>>);

pub(crate) struct Interner<T> {
    entries: boxcar::Vec<Entry<T>>,
    shards: [Shard; SHARDS],
    /// The hash and the index of values that were asked for again. Finding one here takes no lock and writes nothing.
    repeated: [AtomicU64; REPEATED],
}

impl<T> Default for Interner<T> {
    fn default() -> Self {
        Self {
            entries: boxcar::Vec::new(),
            shards: Default::default(),
            repeated: [const { AtomicU64::new(0) }; REPEATED],
        }
    }
}

impl<T: Hash + Eq> Interner<T> {
    #[inline]
    pub fn get(&self, index: u32) -> &Entry<T> {
        self.entries.get(index as usize).expect("the type or attribute belongs to another context")
    }

    /// The index of `value`. `summarize` runs only for a new value, under a lock, so it must not intern.
    pub fn intern(&self, value: T, summarize: impl FnOnce(&T) -> Summary) -> u32 {
        // The table wants good bits at both ends, which lines and columns do not give without one more round.
        let full_hash = FxBuildHasher.hash_one(&value).wrapping_mul(0x9E37_79B9_7F4A_7C15).rotate_left(32);
        let hash = full_hash as u32;
        let repeated = &self.repeated[hash as usize % REPEATED];
        let known = repeated.load(Ordering::Acquire);
        let holds_value = |entry: &Entry<T>| entry.value == value;
        if (known >> 32) as u32 == hash && self.entries.get(known as u32 as usize).is_some_and(holds_value) {
            return known as u32;
        }
        let shard = &self.shards[(full_hash >> (u64::BITS - SHARDS.ilog2())) as usize];
        let mut table = shard.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(slot) = table.find(spread(hash), |slot| slot.hash == hash && self.get(slot.index).value == value) {
            repeated.store(u64::from(hash) << 32 | u64::from(slot.index), Ordering::Release);
            return slot.index;
        }
        let summary = summarize(&value);
        let index = u32::try_from(self.entries.push(Entry { value, summary })).expect("too many types or attributes");
        table.insert_unique(spread(hash), Slot { index, hash }, |slot| spread(slot.hash));
        index
    }
}

const MEMO_SLOTS: usize = 128;
const MEMO_PROBES: usize = 4;

/// Remembers a result for each of a few statics, by address and without a lock. Once it is crowded, results are
/// computed each time.
pub(crate) struct StaticMemo<T>([OnceLock<(usize, T)>; MEMO_SLOTS]);

impl<T> Default for StaticMemo<T> {
    fn default() -> Self {
        Self([const { OnceLock::new() }; MEMO_SLOTS])
    }
}

impl<T: Copy> StaticMemo<T> {
    #[inline(always)]
    pub fn get_or<K>(&self, key: &'static K, compute: impl FnOnce() -> T) -> T {
        let address = std::ptr::from_ref(key).addr();
        let first = FxBuildHasher.hash_one(address) as usize % MEMO_SLOTS;
        match self.0[first].get() {
            Some(&(holder, result)) if holder == address => result,
            _ => self.probe(first, address, compute),
        }
    }

    #[inline(never)]
    fn probe(&self, first: usize, address: usize, compute: impl FnOnce() -> T) -> T {
        let mut slots = (first..first + MEMO_PROBES).map(|index| &self.0[index % MEMO_SLOTS]);
        let found = slots.find(|slot| slot.get().is_none_or(|&(holder, _)| holder == address));
        if let Some(&(_, result)) = found.and_then(OnceLock::get).filter(|&&(holder, _)| holder == address) {
            return result;
        }
        let result = compute();
        found.into_iter().for_each(|slot| _ = slot.set((address, result)));
        result
    }
}
