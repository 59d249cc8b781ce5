//! Types and attributes that no registered dialect declares.

use std::ops::Range;

use crate::intern::Summary;
use crate::{Context, DistinctId, TypeOrAttr};

/// The text of a type or attribute of an unknown dialect.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct Opaque {
    /// The name before the first dot or `<`.
    pub dialect: Box<str>,
    /// What follows the dot in `#dialect.text`, or stands inside `#dialect<text>`.
    pub text: Box<[u8]>,
    /// The places where `text` refers to the rest of its file, in order.
    pub references: Box<[(Range<usize>, OpaqueReference)]>,
}

/// Something outside an [`Opaque`] that its text names, and that must be printed along with it.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum OpaqueReference {
    /// The name in `#name` or `!name`, and what it stands for.
    Alias(TypeOrAttr),
    /// The name after this `#` or `!`, which was no alias there. No alias is written under it, which would capture it.
    Undefined(u8),
    /// The number in `distinct[0]`.
    Distinct(DistinctId),
    /// The key in `dense_resource<key>`, as a string attribute.
    Resource(crate::Attribute),
}

impl Opaque {
    /// An aliased value is never printed in place, so it adds to neither size nor depth.
    pub(crate) fn summarize(&self, cx: &Context, summary: &mut Summary) {
        summary.add_size(self.text.len());
        for (_, reference) in &self.references {
            summary.file_dependent = true;
            if let OpaqueReference::Alias(target) = reference {
                summary.rank_at_least(target.summary(cx).alias_rank.max(1).saturating_add(1));
            }
        }
    }
}
