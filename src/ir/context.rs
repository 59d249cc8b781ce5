//! The owner of everything that modules share: dialects, types, attributes and source text.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use crate::intern::{Interner, StaticMemo, Summary};
use crate::location::CallSites;
use crate::{AttrKind, Attribute, Registry, Source, SourceId, TypeKind};

/// Holds the registered dialects, and every type, attribute and source made with it.
///
/// Clones are cheap and refer to the same storage. Any thread may add to it through a shared reference.
#[derive(Clone)]
pub struct Context(Arc<Storage>);

struct Storage {
    registry: Registry,
    types: Interner<TypeKind>,
    attributes: Interner<AttrKind>,
    sources: boxcar::Vec<Source>,
    call_sites: CallSites,
    /// The default of each property that has one.
    defaults: StaticMemo<Attribute>,
    distinct_count: AtomicU64,
    may_need_aliases: AtomicBool,
}

impl Context {
    /// A context that knows the dialects of `registry`.
    pub fn new(registry: Registry) -> Self {
        let cx = Self(Arc::new(Storage {
            registry,
            types: Interner::default(),
            attributes: Interner::default(),
            sources: boxcar::Vec::new(),
            call_sites: CallSites::default(),
            defaults: StaticMemo::default(),
            distinct_count: AtomicU64::new(0),
            may_need_aliases: AtomicBool::new(false),
        }));
        Attribute::seed(&cx);
        cx
    }

    /// The dialects that this context knows.
    #[inline]
    pub fn registry(&self) -> &Registry {
        &self.0.registry
    }

    /// Keeps `source` for reading, and for the locations that point into it.
    pub fn add_source(&self, source: Source) -> SourceId {
        SourceId(self.0.sources.push(source) as u32)
    }

    /// A source that was added earlier.
    pub fn source(&self, id: SourceId) -> &Source {
        self.0.sources.get(id.0 as usize).expect("the source belongs to another context")
    }

    /// Whether anything was made so far that prints with an alias, a distinct number or a resource.
    pub fn may_need_aliases(&self) -> bool {
        self.0.may_need_aliases.load(Ordering::Relaxed)
    }

    /// Whether both refer to the same storage.
    pub fn is_same(&self, other: &Context) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    /// Records the summary of a new type or attribute.
    pub(crate) fn noted(&self, summary: Summary) -> Summary {
        if summary.file_dependent && !self.may_need_aliases() {
            self.0.may_need_aliases.store(true, Ordering::Relaxed);
        }
        summary
    }

    #[inline]
    pub(crate) fn types(&self) -> &Interner<TypeKind> {
        &self.0.types
    }

    #[inline]
    pub(crate) fn attributes(&self) -> &Interner<AttrKind> {
        &self.0.attributes
    }

    #[inline]
    pub(crate) fn defaults(&self) -> &StaticMemo<Attribute> {
        &self.0.defaults
    }

    #[inline]
    pub(crate) fn call_sites(&self) -> &CallSites {
        &self.0.call_sites
    }

    pub(crate) fn next_distinct_number(&self) -> u64 {
        self.0.distinct_count.fetch_add(1, Ordering::Relaxed)
    }
}

impl fmt::Debug for Context {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Context").finish_non_exhaustive()
    }
}
