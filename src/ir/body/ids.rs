//! The four kinds of id, and side tables keyed by them.

use std::fmt;
use std::hash::Hash;
use std::marker::PhantomData;
use std::num::NonZeroU32;
use std::ops::{Index, IndexMut};

use super::Body;

/// An id that belongs to one [`Body`]. Ids have no `Ord` and their numbers differ between runs, so never let a hash
/// table of them decide an order; [`Body::index`] gives a stable number.
pub trait Id: Copy + Eq + Hash + fmt::Debug {
    /// The slot's index plus its body's offset.
    #[doc(hidden)]
    fn raw(self) -> u32;
    #[doc(hidden)]
    fn from_raw(raw: u32) -> Self;
}

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, Hash)]
        pub struct $name(NonZeroU32);

        impl Id for $name {
            #[inline]
            fn raw(self) -> u32 {
                self.0.get()
            }

            #[inline]
            fn from_raw(raw: u32) -> Self {
                Self(NonZeroU32::new(raw).expect("a body's offset is never zero"))
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, "{}({:#x})", stringify!($name), self.0)
            }
        }
    )*};
}

ids! {
    /// An operation.
    Op;
    /// A list of ops with arguments.
    Block;
    /// A list of blocks, owned by an op.
    Region;
    /// An op's result or a block's argument.
    Value;
}

/// A dense side table over one body's ids. Entries that were never written read as the fill value.
#[derive(Clone, Debug)]
pub struct Table<I, T> {
    offset: u32,
    entries: Vec<T>,
    fill: T,
    key: PhantomData<I>,
}

impl<I: Id, T: Clone> Table<I, T> {
    /// An empty table for the ids of `body`.
    pub fn new(body: &Body, fill: T) -> Self {
        Self { offset: body.offset, entries: Vec::new(), fill, key: PhantomData }
    }

    /// Empties the table and binds it to `body`, keeping its memory.
    pub fn reset(&mut self, body: &Body) {
        self.offset = body.offset;
        self.entries.clear();
    }

    /// Makes room for `len` entries at once.
    pub(crate) fn grow(&mut self, len: usize) {
        self.entries.resize(len.max(self.entries.len()), self.fill.clone());
    }

    #[cold]
    fn grow_to(&mut self, id: I, index: usize) {
        // A foreign id would otherwise ask for gigabytes.
        assert!(index < super::MAX_SLOTS, "{id:?} belongs to another body than this table");
        self.grow((index + 1).max(self.entries.len() * 2).max(16));
    }
}

impl<I: Id, T> Index<I> for Table<I, T> {
    type Output = T;

    #[inline]
    fn index(&self, id: I) -> &T {
        self.entries.get(id.raw().wrapping_sub(self.offset) as usize).unwrap_or(&self.fill)
    }
}

impl<I: Id, T: Clone> IndexMut<I> for Table<I, T> {
    #[inline]
    fn index_mut(&mut self, id: I) -> &mut T {
        let index = id.raw().wrapping_sub(self.offset) as usize;
        if index >= self.entries.len() {
            self.grow_to(id, index);
        }
        &mut self.entries[index]
    }
}
