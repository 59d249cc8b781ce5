//! Each reader's memory of what it has read, which spares it the parsing and the context's locks.

use std::borrow::Cow;

use rustc_hash::FxHashMap;

use super::Reader;
use crate::{Attribute, Number, ParamDef, Result, Type, TypeOrAttr};

/// Longer text is seldom repeated, since printers give it an alias.
const LONGEST_KEY: usize = 256;

#[derive(Default)]
pub(super) struct Memo<'a> {
    /// What the text stands for, and the offset where it was read. Before that, its aliases may be undefined.
    bracketed: FxHashMap<&'a [u8], (TypeOrAttr, u32)>,
    names: FxHashMap<&'a [u8], Attribute>,
    numbers: FxHashMap<(Type, u64), Attribute>,
    /// By the address of the declaration.
    wrappers: FxHashMap<(usize, Attribute), Attribute>,
    /// Where the long `<...>` within the body of a dialect's symbol end, by where they start.
    pub long_bodies: FxHashMap<usize, usize>,
    /// See [`Reader::copies`].
    pub copies: usize,
    /// Counts the names in opaque text that were no alias, but may be one further on.
    pub undefined_names: usize,
}

impl<'a> Reader<'a> {
    /// Reads a name that ends at `name_end` and the `<...>` after it, unless the same text was read before.
    ///
    /// The search for the closing bracket only proposes a key: nothing is stored unless `read` stops there too.
    #[inline]
    pub(super) fn memoized(
        &mut self,
        name_end: usize,
        read: fn(&mut Self) -> Result<TypeOrAttr>,
    ) -> Result<TypeOrAttr> {
        let key = self.likely_end(name_end).map(|end| &self.text[self.offset..end]);
        if let Some(key) = key
            && let Some(&(value, first_read)) = self.memo.bracketed.get(key)
            && first_read as usize <= self.offset
        {
            self.skip(key);
            return Ok(value);
        }
        self.read_and_remember(key, read)
    }

    fn read_and_remember(
        &mut self,
        key: Option<&'a [u8]>,
        read: fn(&mut Self) -> Result<TypeOrAttr>,
    ) -> Result<TypeOrAttr> {
        let (start, undefined_names, copies) = (self.offset, self.memo.undefined_names, self.copies());
        let value = self.composite(read)?;
        if let Some(key) = key.filter(|_| self.copies() == copies) {
            let end = self.offset;
            self.seek(start + key.len());
            if self.offset == end && self.memo.undefined_names == undefined_names {
                self.memo.bracketed.insert(key, (value, start as u32));
            }
            self.offset = end;
        }
        Ok(value)
    }

    #[inline]
    fn likely_end(&self, name_end: usize) -> Option<usize> {
        if self.byte_at(name_end) != b'<' {
            return matches!(self.peek(), b'#' | b'!').then_some(name_end);
        }
        let body = &self.text[name_end + 1..self.text.len().min(name_end + LONGEST_KEY)];
        let mut depth = 1;
        for index in memchr::memchr3_iter(b'<', b'>', b'/', body) {
            let offset = name_end + 1 + index;
            match body[index] {
                b'<' => depth += 1,
                b'>' if self.byte_at(offset - 1) == b'-' => {}
                b'>' if depth == 1 => return Some(offset + 1),
                b'>' => depth -= 1,
                // A bracket in a comment would pass for the end, since only trivia follows it.
                _ => break,
            }
        }
        None
    }

    /// The string attribute of a name that is likely to be read again.
    pub fn name_attr(&mut self, name: Cow<'a, [u8]>) -> Attribute {
        match name {
            Cow::Borrowed(name) => *self.memo.names.entry(name).or_insert_with(|| Attribute::string(self.cx, name)),
            Cow::Owned(name) => Attribute::string(self.cx, name),
        }
    }

    /// As [`Attribute::int`], but faster for a value that this reader has met.
    pub fn int_attr(&mut self, ty: Type, value: i64) -> Attribute {
        *self.memo.numbers.entry((ty, value as u64)).or_insert_with(|| Attribute::int(self.cx, ty, value))
    }

    #[inline]
    pub(super) fn number_attr(&mut self, ty: Type, number: Number) -> Attribute {
        let cx = self.cx;
        match number {
            Number::Int(value) => match value.to_i64() {
                Some(value) => self.int_attr(ty, value),
                None => Attribute::wide_int(cx, ty, value),
            },
            Number::Float(_, bits) => match u64::try_from(bits) {
                Ok(key) => *self.memo.numbers.entry((ty, key)).or_insert_with(|| Attribute::float_bits(cx, ty, bits)),
                Err(_) => Attribute::float_bits(cx, ty, bits),
            },
        }
    }

    /// The attribute of `def` whose only parameter is `param`.
    pub(crate) fn wrapper_attr(&mut self, def: &'static ParamDef, param: Attribute) -> Attribute {
        let key = (std::ptr::from_ref(def).addr(), param);
        *self.memo.wrappers.entry(key).or_insert_with(|| Attribute::dialect(self.cx, def, &[Some(param)]))
    }
}
