//! How deep and how large types and attributes may be.
//!
//! Aliases let a short text stand for a deep or huge value, so the limits are on values. That also keeps what is
//! written without aliases within them.

use super::Reader;
use crate::{Diagnostic, Result, TypeOrAttr, with_stack};

/// How deeply types, attributes and locations may nest, in the text or through aliases.
pub const MAX_NESTING: usize = 4096;

/// How many operations of an affine expression may stand above one another, as the terms of a sum do.
pub const MAX_AFFINE_DEPTH: usize = 4096;

/// Bounds the memory of a descent that has made no value yet. A level of a value takes at most two steps.
const MAX_DESCENT: usize = 2 * (MAX_NESTING + MAX_AFFINE_DEPTH);

/// How many parts aliases may expand one type or attribute to, beyond what the size of the source accounts for.
const MAX_EXPANSION: usize = 1 << 24;

/// How many values of the greatest size the large copies in one file may add up to.
const MAX_COPIES: usize = 4;

/// Copies of up to this many parts are not counted, which keeps ordinary files away from a lock.
const SMALL_COPY: u32 = 4096;

impl Reader<'_> {
    /// Runs `read` one level of nesting deeper, with room on the stack, or fails far past [`MAX_NESTING`]. A
    /// recursive syntax hook needs this.
    #[inline]
    pub fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth >= MAX_DESCENT {
            return Err(self.too_deep(self.offset));
        }
        self.depth += 1;
        let result = with_stack(|| read(self));
        self.depth -= 1;
        result
    }

    fn too_deep(&self, offset: usize) -> Diagnostic {
        self.error_at(offset, format_args!("types, attributes and expressions may nest at most {MAX_NESTING} deep"))
    }

    /// Reads a type or attribute that holds others, and refuses one that is too deep or too large.
    #[inline]
    pub(super) fn composite<T: Copy + Into<TypeOrAttr>>(
        &mut self,
        read: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let start = self.offset;
        let value = self.nested(read)?;
        self.check_limits(start, value.into())?;
        Ok(value)
    }

    fn largest_size(&self) -> usize {
        self.cx.source(self.source).bytes().len().saturating_mul(8).saturating_add(MAX_EXPANSION)
    }

    pub(super) fn check_limits(&self, start: usize, value: TypeOrAttr) -> Result<()> {
        let summary = value.summary(self.cx);
        if usize::from(summary.depth) > MAX_NESTING {
            return Err(self.too_deep(start));
        }
        if summary.size as usize > MAX_EXPANSION && summary.size as usize > self.largest_size() {
            return Err(self.error_at(start, format_args!("this expands to more than {MAX_EXPANSION} parts")));
        }
        Ok(())
    }

    #[inline]
    pub(super) fn is_large(&self, value: TypeOrAttr) -> bool {
        value.summary(self.cx).size > SMALL_COPY
    }

    /// How many copies this reader has counted. Text that adds to them must be read again each time, not remembered.
    #[inline]
    pub(crate) fn copies(&self) -> usize {
        self.memo.copies
    }

    /// Notes that a few bytes at `start` stand for all of a large `value`.
    #[cold]
    pub(super) fn count_copy(&mut self, start: usize, value: TypeOrAttr) -> Result<()> {
        self.memo.copies += 1;
        let mut file = self.file_state();
        file.copied = file.copied.saturating_add(value.summary(self.cx).size as usize);
        if file.copied / MAX_COPIES <= self.largest_size() {
            return Ok(());
        }
        let limit = MAX_COPIES * MAX_EXPANSION;
        Err(self.error_at(start, format_args!("aliases expand this file to more than {limit} parts")))
    }
}
