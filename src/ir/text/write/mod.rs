//! Writes types and attributes with the same bytes as MLIR 22.

mod affine;
mod aliases;
mod attributes;
mod decimal;
mod dense;
mod dialect;
mod display;
mod file;
mod types;

use std::fmt;
use std::sync::LazyLock;

use rustc_hash::FxHashMap;

pub use aliases::{Aliases, Mentions};
use aliases::{Mention, Role};
use attributes::Elide;

use crate::text::chars;
use crate::{Attribute, Context, NamedAttr, Type, TypeOrAttr, with_stack};

/// Longer text is not cached: it is seldom repeated, and copying it once more would not pay.
const LONGEST_CACHED: usize = 256;

/// The cache stops growing here, so that a module of unique attributes costs no memory.
const MOST_CACHED: usize = 1 << 14;

/// A buffer, with methods that append text to it.
///
/// Aliases, distinct numbers and resources are settled by a dry run with [`Writer::collecting`].
pub struct Writer<'a> {
    /// The text so far.
    pub out: Vec<u8>,
    cx: &'a Context,
    aliases: &'a Aliases,
    mentions: Option<Mentions>,
    /// Ranges of `cached_text`.
    cache: FxHashMap<(TypeOrAttr, Elide), (u32, u32)>,
    cached_text: Vec<u8>,
    /// The answers of [`Writer::holds_throughout`], by the address of the test.
    findings: FxHashMap<(usize, TypeOrAttr), bool>,
}

impl<'a> Writer<'a> {
    /// A writer that prints with `aliases`.
    pub fn new(cx: &'a Context, aliases: &'a Aliases) -> Self {
        let (out, cache, cached_text, findings) = Default::default();
        Self { out, cx, aliases, mentions: None, cache, cached_text, findings }
    }

    /// A writer that prints everything in place.
    pub fn without_aliases(cx: &'a Context) -> Self {
        static NONE: LazyLock<Aliases> = LazyLock::new(Aliases::default);
        Self::new(cx, &NONE)
    }

    /// A writer for a dry run: it records types, attributes and locations instead of printing them.
    pub fn collecting(cx: &'a Context) -> Self {
        Self { mentions: Some(Mentions::default()), ..Self::without_aliases(cx) }
    }

    /// Whether this is a dry run.
    #[inline]
    pub fn is_collecting(&self) -> bool {
        self.mentions.is_some()
    }

    /// What a dry run has recorded.
    pub fn into_mentions(self) -> Mentions {
        self.mentions.unwrap_or_default()
    }

    /// The context of the types and attributes.
    #[inline]
    pub fn cx(&self) -> &'a Context {
        self.cx
    }

    /// Appends `text` as it is.
    #[inline]
    pub fn str(&mut self, text: &str) {
        self.out.extend_from_slice(text.as_bytes());
    }

    /// Appends one byte.
    #[inline]
    pub fn byte(&mut self, byte: u8) {
        self.out.push(byte);
    }

    /// Appends a decimal integer.
    #[inline]
    pub fn int(&mut self, value: i64) {
        self.str(itoa::Buffer::new().format(value));
    }

    fn formatted(&mut self, text: impl fmt::Display) {
        self.str(&text.to_string());
    }

    /// Appends `bytes` in quotes, with escapes for all but printable ASCII.
    pub fn string_literal(&mut self, bytes: &[u8]) {
        let is_plain = |byte: &u8| matches!(byte, b' '..=b'~') && !matches!(byte, b'"' | b'\\');
        self.byte(b'"');
        let mut rest = bytes;
        while let Some(index) = rest.iter().position(|byte| !is_plain(byte)) {
            self.out.extend_from_slice(&rest[..index]);
            self.byte(b'\\');
            match rest[index] {
                b'\\' => self.byte(b'\\'),
                byte => self.out.extend(chars::encode_hex(byte)),
            }
            rest = &rest[index + 1..];
        }
        self.out.extend_from_slice(rest);
        self.byte(b'"');
    }

    /// Appends `bytes` bare if they are an identifier, and as a string otherwise.
    pub fn keyword_or_string(&mut self, bytes: &[u8]) {
        if chars::is_identifier(bytes) { self.out.extend_from_slice(bytes) } else { self.string_literal(bytes) }
    }

    /// Appends `@name` or `@"name"`.
    pub fn symbol_name(&mut self, name: &[u8]) {
        self.byte(b'@');
        self.keyword_or_string(name);
    }

    /// Appends each item with `write`, and commas between them.
    #[inline]
    pub fn comma_separated<T>(&mut self, items: impl IntoIterator<Item = T>, mut write: impl FnMut(&mut Self, T)) {
        for (index, item) in items.into_iter().enumerate() {
            if index > 0 {
                self.str(", ");
            }
            write(self, item);
        }
    }

    /// As [`Self::comma_separated`], between two brackets.
    #[inline]
    pub fn list<T>(
        &mut self,
        [open, close]: [u8; 2],
        items: impl IntoIterator<Item = T>,
        write: impl FnMut(&mut Self, T),
    ) {
        self.byte(open);
        self.comma_separated(items, write);
        self.byte(close);
    }

    /// Appends a type.
    #[inline]
    pub fn ty(&mut self, ty: Type) {
        match ty {
            Type::INDEX => self.str("index"),
            Type::I32 => self.str("i32"),
            Type::I64 => self.str("i64"),
            Type::F32 => self.str("f32"),
            Type::F64 => self.str("f64"),
            _ => self.value(ty.into(), Elide::Never),
        }
    }

    /// Appends types with commas between them.
    #[inline]
    pub fn types(&mut self, types: impl IntoIterator<Item = Type>) {
        self.comma_separated(types, Self::ty);
    }

    /// Appends what follows the arrow of a function type: in parentheses, unless it is one type and no function.
    #[inline]
    pub fn result_types(&mut self, types: impl ExactSizeIterator<Item = Type> + Clone) {
        match types.clone().next() {
            Some(only) if types.len() == 1 && only.as_function(self.cx).is_none() => self.ty(only),
            _ => self.list(*b"()", types, Self::ty),
        }
    }

    /// Appends an attribute.
    #[inline]
    pub fn attr(&mut self, attr: Attribute) {
        self.value(attr.into(), Elide::Never);
    }

    /// Appends an attribute whose parts get no aliases on its account, unless opaque text needs them.
    pub(crate) fn attr_in_place(&mut self, attr: Attribute) {
        if !self.record(attr.into(), Role::InPlace) {
            self.attr(attr);
        }
    }

    /// Appends an attribute without its `: type`.
    #[inline]
    pub fn attr_without_type(&mut self, attr: Attribute) {
        self.value(attr.into(), Elide::Always);
    }

    /// Appends `name = value`, or the name alone for a unit value.
    pub fn named_attr(&mut self, entry: NamedAttr) {
        self.keyword_or_string(self.bytes_of(entry.name));
        if entry.value != Attribute::UNIT {
            self.str(" = ");
            self.attr(entry.value);
        }
    }

    /// Appends the `loc(...)` of an op. Its alias may be defined after the module.
    pub fn location(&mut self, location: Attribute) {
        if !self.record(location.into(), Role::Deferrable) {
            self.str("loc(");
            self.nested_location(location);
            self.byte(b')');
        }
    }

    /// Appends the `loc(...)` of a block argument, whose outermost location is written out.
    pub fn location_inline(&mut self, location: Attribute) {
        if !self.record(location.into(), Role::Leading) {
            self.str("loc");
            self.list(*b"()", [location], Self::location_body);
        }
    }

    fn bytes_of(&self, string: Attribute) -> &'a [u8] {
        string.as_bytes(self.cx).expect("a name must be a string attribute")
    }

    /// Notes `value` if this is a dry run, and tells whether it is.
    #[inline]
    fn record(&mut self, value: TypeOrAttr, role: Role) -> bool {
        let Some(mentions) = &mut self.mentions else { return false };
        if value.summary(self.cx).file_dependent {
            mentions.add(Mention { value, role });
        }
        true
    }

    fn value(&mut self, value: TypeOrAttr, elide: Elide) {
        if self.record(value, Role::Leading) {
            return;
        }
        match self.cache.get(&(value, elide)) {
            Some(&(start, end)) => self.out.extend_from_slice(&self.cached_text[start as usize..end as usize]),
            None => self.uncached_value(value, elide),
        }
    }

    #[inline(never)]
    fn uncached_value(&mut self, value: TypeOrAttr, elide: Elide) {
        let start = self.out.len();
        if !self.alias(value) {
            self.spell(value, elide);
        }
        let text = &self.out[start..];
        if text.len() <= LONGEST_CACHED && self.cache.len() < MOST_CACHED {
            let cached_start = self.cached_text.len() as u32;
            self.cached_text.extend_from_slice(text);
            self.cache.insert((value, elide), (cached_start, self.cached_text.len() as u32));
        }
    }

    /// Appends the alias of `value`, and tells whether it has one.
    fn alias(&mut self, value: TypeOrAttr) -> bool {
        self.aliases.name_of(value).inspect(|name| self.alias_name(value, name)).is_some()
    }

    fn alias_name(&mut self, value: TypeOrAttr, name: &[u8]) {
        self.byte(value.sigil());
        self.out.extend_from_slice(name);
    }

    /// Appends `value` itself, even if it has an alias.
    fn spell(&mut self, value: TypeOrAttr, elide: Elide) {
        with_stack(|| match value {
            TypeOrAttr::Type(ty) => self.spell_type(ty),
            TypeOrAttr::Attr(attr) => self.spell_attr(attr, elide),
        });
    }
}

impl fmt::Write for Writer<'_> {
    #[inline]
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.str(text);
        Ok(())
    }
}
