//! Where an op or a block argument came from.

use std::fmt;
use std::panic::Location as CallSite;
use std::sync::{PoisonError, RwLock};

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashSet};

use crate::intern::StaticMemo;
use crate::{Attribute, Context, LocationKind, SourceId};

/// A place in a source, a place in Rust code, or a location attribute. Making one interns nothing.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Location {
    /// A source id, or one of the tags below.
    tag: u32,
    payload: u32,
}

const UNKNOWN_TAG: u32 = u32::MAX;
const ATTR_TAG: u32 = u32::MAX - 1;
const CALL_SITE_TAG: u32 = u32::MAX - 2;
/// An offset that no source reaches.
const WHOLE_SOURCE: u32 = u32::MAX;

#[derive(Debug)]
pub(crate) enum Origin {
    Unknown,
    Source(SourceId, u32),
    Attr(Attribute),
    CallSite(u32),
}

impl Location {
    /// No location.
    pub const UNKNOWN: Self = Self { tag: UNKNOWN_TAG, payload: 0 };

    /// A byte offset in a source.
    #[inline]
    pub fn in_source(source: SourceId, offset: u32) -> Self {
        Self { tag: source.0, payload: offset }
    }

    /// A source as a whole, which shows as line 0, column 0.
    pub fn whole_source(source: SourceId) -> Self {
        Self::in_source(source, WHOLE_SOURCE)
    }

    /// The location that a location attribute describes.
    #[inline]
    pub fn from_attr(attr: Attribute) -> Self {
        if attr == Attribute::UNKNOWN_LOCATION { Self::UNKNOWN } else { Self { tag: ATTR_TAG, payload: attr.id() } }
    }

    /// The source and the offset, for a location made by [`Location::in_source`].
    pub fn source_offset(self) -> Option<(SourceId, u32)> {
        match self.origin() {
            Origin::Source(source, offset) => Some((source, offset)),
            _ => None,
        }
    }

    pub(crate) fn origin(self) -> Origin {
        match self.tag {
            UNKNOWN_TAG => Origin::Unknown,
            ATTR_TAG => Origin::Attr(Attribute::from_id(self.payload)),
            CALL_SITE_TAG => Origin::CallSite(self.payload),
            source => Origin::Source(SourceId(source), self.payload),
        }
    }

    /// This location as an attribute, which is how it is printed.
    pub fn to_attr(self, cx: &Context) -> Attribute {
        if let Origin::Attr(attr) = self.origin() {
            return attr;
        }
        match self.file_line_column(cx) {
            Some((file, line, column)) => Attribute::file_location(cx, file, line, column),
            None => Attribute::UNKNOWN_LOCATION,
        }
    }

    /// The first position in a file that this location holds.
    pub fn file_line_column(self, cx: &Context) -> Option<(&[u8], u32, u32)> {
        match self.origin() {
            Origin::Unknown => None,
            Origin::Source(id, offset) => {
                let source = cx.source(id);
                let (line, column) =
                    if offset == WHOLE_SOURCE { (0, 0) } else { source.line_and_column(offset as usize) };
                Some((source.name().as_bytes(), line, column))
            }
            Origin::CallSite(index) => {
                let site = cx.call_sites().get(index);
                Some((site.file().as_bytes(), site.line(), site.column()))
            }
            Origin::Attr(attr) => first_position(cx, attr),
        }
    }
}

/// Searches each part once, since aliases let a short text share one part many times.
fn first_position(cx: &Context, attr: Attribute) -> Option<(&[u8], u32, u32)> {
    let (mut pending, mut seen) = (vec![attr], FxHashSet::default());
    while let Some(attr) = pending.pop() {
        match attr.as_location(cx) {
            Some(LocationKind::File { file, start, .. }) => return Some((file.as_bytes(cx)?, start.0, start.1)),
            _ if !seen.insert(attr) => {}
            Some(LocationKind::Name { child: inner, .. } | LocationKind::CallSite { callee: inner, .. }) => {
                pending.push(*inner);
            }
            Some(LocationKind::Fused { parts, .. }) => pending.extend(parts.iter().rev()),
            Some(LocationKind::Unknown) | None => {}
        }
    }
    None
}

impl Default for Location {
    fn default() -> Self {
        Self::UNKNOWN
    }
}

impl fmt::Debug for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.origin().fmt(f)
    }
}

/// The places in Rust code that locations refer to, keyed by address so that no file name is hashed.
#[derive(Default)]
pub(crate) struct CallSites {
    all: RwLock<IndexMap<usize, &'static CallSite<'static>, FxBuildHasher>>,
    indices: StaticMemo<u32>,
}

impl CallSites {
    fn get(&self, index: u32) -> &'static CallSite<'static> {
        self.all.read().unwrap_or_else(PoisonError::into_inner)[index as usize]
    }

    fn index_of(&self, site: &'static CallSite<'static>) -> usize {
        let address = std::ptr::from_ref(site).addr();
        let known = self.all.read().unwrap_or_else(PoisonError::into_inner).get_index_of(&address);
        known.unwrap_or_else(|| self.all.write().unwrap_or_else(PoisonError::into_inner).insert_full(address, site).0)
    }
}

impl Context {
    /// The location of a place in Rust code, as [`std::panic::Location::caller`] gives it.
    #[inline]
    pub fn caller_location(&self, site: &'static CallSite<'static>) -> Location {
        let sites = self.call_sites();
        Location { tag: CALL_SITE_TAG, payload: sites.indices.get_or(site, || sites.index_of(site) as u32) }
    }
}
