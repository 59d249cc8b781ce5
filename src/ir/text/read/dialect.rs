//! What starts with `#` or `!`: aliases, and the types and attributes of dialects.

use std::ops::Range;

use smallvec::{SmallVec, smallvec};

use super::Reader;
use super::number::parse_u64;
use crate::text::chars::{self, DIGIT, IDENTIFIER};
use crate::{
    AttrKind, Attribute, Diagnostic, Opaque, OpaqueReference, ParamDef, ParamElement, ParamSyntax, Result, Type,
    TypeKind, TypeOrAttr,
};

/// The end of a longer body is remembered, so that nested symbols do not each search all that they hold.
const SHORT_BODY: usize = 1024;

type ReadParam = fn(&mut Reader<'_>) -> Result<Attribute>;

/// `#dialect.text` or `#dialect<text>`, or the same with `!`.
struct Symbol<'a> {
    start: usize,
    is_type: bool,
    dialect: &'a str,
    text: Range<usize>,
    end: usize,
}

impl Symbol<'_> {
    fn noun(&self) -> &'static str {
        if self.is_type { "type" } else { "attribute" }
    }
}

impl<'a> Reader<'a> {
    /// Whether the name whose sigil is at `start` has neither a dot nor a body.
    #[inline]
    pub(super) fn is_alias_at(&self, start: usize) -> bool {
        self.is_alias(start, self.suffix_at(start + 1))
    }

    #[inline]
    fn is_alias(&self, start: usize, name: &[u8]) -> bool {
        self.byte_at(start + 1 + name.len()) != b'<' && !name.contains(&b'.')
    }

    /// Gives a type after `!`, and an attribute after `#`.
    pub(super) fn alias_or_dialect_symbol(&mut self) -> Result<TypeOrAttr> {
        let (sigil, name) = (self.peek(), self.suffix_at(self.offset + 1));
        let name_end = self.offset + 1 + name.len();
        if name.is_empty() {
            return Err(self.missing_name(sigil));
        }
        if !self.is_alias(self.offset, name) {
            return self.memoized(name_end, Self::dialect_symbol);
        }
        let value = self.visible_alias(sigil, name).ok_or_else(|| self.undefined_alias(name))?;
        if self.is_large(value) && value.alias_stem(self.cx).is_none() {
            self.count_copy(self.offset, value)?;
        }
        self.seek(name_end);
        Ok(value)
    }

    fn undefined_alias(&self, name: &[u8]) -> Diagnostic {
        self.error(format_args!("undefined symbol alias id '{}'", name.escape_ascii()))
    }

    fn dialect_symbol(&mut self) -> Result<TypeOrAttr> {
        let symbol = self.delimit_symbol()?;
        // A syntax hook sees the symbol's own text and no more.
        let whole = self.text;
        self.text = &whole[..symbol.text.end];
        let declared = self.declared_symbol(&symbol);
        self.text = whole;
        let value = match declared? {
            Some(value) => value,
            None => self.opaque_symbol(&symbol)?,
        };
        self.seek(symbol.end);
        Ok(value)
    }

    fn delimit_symbol(&mut self) -> Result<Symbol<'a>> {
        let start = self.offset;
        let name = str::from_utf8(self.suffix_at(start + 1)).unwrap_or_default();
        let name_end = start + 1 + name.len();
        let end = if self.byte_at(name_end) == b'<' { self.body_end(name_end)? } else { name_end };
        let (dialect, text) = match name.split_once('.') {
            Some((dialect, rest)) => (dialect, name_end - rest.len()..end),
            None => (name, name_end + 1..end - 1),
        };
        if !chars::is_identifier(dialect.as_bytes()) {
            return Err(self.error(format_args!("invalid dialect namespace '{dialect}'")));
        }
        Ok(Symbol { start, is_type: self.peek() == b'!', dialect, text, end })
    }

    /// The offset after the `>` that closes the `<` at `open`.
    fn body_end(&mut self, open: usize) -> Result<usize> {
        if let Some(&end) = self.memo.long_bodies.get(&open) {
            return Ok(end);
        }
        let mut unclosed: SmallVec<[usize; 16]> = smallvec![open];
        let mut offset = open + 1;
        while let Some(&opened) = unclosed.last() {
            let innermost = self.text[opened];
            match (innermost, self.byte_at(offset)) {
                (_, b'<' | b'[' | b'(' | b'{') => unclosed.push(offset),
                (_, b'-') if self.byte_at(offset + 1) == b'>' => offset += 1,
                (_, b'"') => offset = self.string_at(offset)?.1 - 1,
                (b'<', b'>') if offset - opened > SHORT_BODY && opened != open => {
                    self.memo.long_bodies.insert(opened, offset + 1);
                    unclosed.pop();
                }
                (b'<', b'>') | (b'[', b']') | (b'(', b')') | (b'{', b'}') => drop(unclosed.pop()),
                (_, b'>' | b']' | b')' | b'}' | 0) => {
                    let bracket = char::from(innermost);
                    return Err(self.error(format_args!("unbalanced '{bracket}' character in pretty dialect name")));
                }
                _ => {}
            }
            offset += 1;
        }
        Ok(offset)
    }

    /// Reads the symbol by its declaration, or gives `None` if it is to stay text.
    fn declared_symbol(&mut self, symbol: &Symbol) -> Result<Option<TypeOrAttr>> {
        let Some(def) = self.declaration(symbol)? else { return Ok(None) };
        let value = self.params(def)?;
        if value.is_some() && !self.at_end() {
            return Err(self.error(format_args!("unexpected text in {} '{}'", symbol.noun(), def.name)));
        }
        Ok(value)
    }

    /// Consumes the name within the dialect, and looks it up.
    fn declaration(&mut self, symbol: &Symbol) -> Result<Option<&'static ParamDef>> {
        let (registry, dialect, noun) = (self.cx.registry(), symbol.dialect, symbol.noun());
        if !registry.knows_dialect(dialect) {
            return if self.allows_unregistered() { Ok(None) } else { Err(self.unregistered(symbol)) };
        }
        self.seek(symbol.text.start);
        let (start, mnemonic) = (self.offset, self.identifier().unwrap_or_default());
        let name = format!("{dialect}.{mnemonic}");
        let def = if symbol.is_type { registry.type_def(&name) } else { registry.attr_def(&name) };
        if def.is_none() && !registry.is_open_dialect(dialect) {
            return Err(self.error_at(start, format_args!("unknown {noun} `{mnemonic}` in dialect `{dialect}`")));
        }
        Ok(def)
    }

    fn unregistered(&self, symbol: &Symbol) -> Diagnostic {
        let (noun, dialect) = (symbol.noun(), symbol.dialect);
        let advice = "pass --allow-unregistered-dialect to keep it as text";
        self.error_at(symbol.start, format_args!("{noun} created with unregistered dialect '{dialect}'; {advice}"))
    }

    /// Consumes what follows the name of a declared type or attribute, and verifies the result.
    ///
    /// Gives `None`, at no defined position, if a syntax hook leaves the text opaque.
    pub fn params(&mut self, def: &'static ParamDef) -> Result<Option<TypeOrAttr>> {
        let start = self.offset;
        let value = match def.syntax {
            ParamSyntax::Hooks { parse, .. } => self.nested(parse)?,
            ParamSyntax::Format(format) => {
                let mut params: SmallVec<[_; 4]> = smallvec![None; def.params.len()];
                self.nested(|reader| reader.param_elements(def, format, &mut params))?;
                Some(def.instantiate(self.cx, &params))
            }
        };
        if let (Some(value), Some(verify)) = (value, def.verify) {
            verify(self.cx, value).map_err(|message| self.error_at(start, message))?;
        }
        Ok(value)
    }

    /// Consumes an attribute of `def`, in full, by alias, or in its short syntax without the name.
    pub fn short_attr(&mut self, def: &'static ParamDef) -> Result<Attribute> {
        let start = self.offset;
        let attr = if self.peek() == b'#' { Some(self.alias_or_dialect_symbol()?) } else { self.params(def)? };
        attr.map(TypeOrAttr::unwrap_attr).filter(|attr| attr.params_of(self.cx, def).is_some()).ok_or_else(|| {
            self.error_at(start, format_args!("invalid kind of attribute specified: expected #{}", def.name))
        })
    }

    /// Consumes `<name = value, ...>`, with the names in any order and each at most once. Gives their values.
    pub fn named_params<const N: usize>(&mut self, params: [(&str, ReadParam); N]) -> Result<[Option<Attribute>; N]> {
        let mut values = [None; N];
        self.delimited(*b"<>", "", |reader| {
            let (start, key) = (reader.offset, reader.identifier());
            let index = params.iter().position(|&(name, _)| Some(name) == key).filter(|&index| values[index].is_none());
            let Some(index) = index else {
                let names = params.map(|(name, _)| name).join("' or '");
                return Err(reader.error_at(start, format_args!("expected '{names}', each at most once")));
            };
            reader.expect(b'=')?;
            params[index].1(reader).map(|value| values[index] = Some(value))
        })?;
        Ok(values)
    }

    fn param_elements(
        &mut self,
        def: &ParamDef,
        format: &[ParamElement],
        params: &mut [Option<Attribute>],
    ) -> Result<()> {
        for element in format {
            match *element {
                ParamElement::Literal(text) if chars::is_identifier(text.as_bytes()) => self.expect_keyword(text)?,
                ParamElement::Literal(text) => self.expect_str(text.trim())?,
                ParamElement::Param(index) => params[index] = Some((def.params[index].parse)(self)?),
                ParamElement::Optional { elements, .. } => {
                    let present = match elements.first() {
                        Some(ParamElement::Literal(text)) if chars::is_identifier(text.as_bytes()) => {
                            self.at_keyword(text)
                        }
                        Some(ParamElement::Literal(text)) => self.at(text),
                        Some(ParamElement::Param(index)) => (def.params[*index].starts)(self),
                        _ => false,
                    };
                    if present {
                        self.param_elements(def, elements, params)?;
                    }
                }
            }
        }
        Ok(())
    }

    fn opaque_symbol(&mut self, symbol: &Symbol) -> Result<TypeOrAttr> {
        self.offset = symbol.start;
        let (written, mut text, mut copied) = (&self.text[symbol.text.clone()], Vec::new(), 0);
        let mut references = self.opaque_references(symbol.text.clone())?;
        for (span, _) in &mut references {
            append_clean(&mut text, &written[copied..span.start]);
            let start = text.len();
            append_clean(&mut text, &written[span.clone()]);
            copied = std::mem::replace(span, start..text.len()).end;
        }
        append_clean(&mut text, &written[copied..]);
        let opaque =
            Box::new(Opaque { dialect: symbol.dialect.into(), text: text.into(), references: references.into() });
        Ok(if symbol.is_type {
            Type::new(self.cx, TypeKind::Opaque(opaque)).into()
        } else {
            Attribute::new(self.cx, AttrKind::Opaque { opaque, ty: None }).into()
        })
    }

    /// Finds the aliases, distinct numbers and resource keys in opaque text.
    fn opaque_references(&mut self, text: Range<usize>) -> Result<Vec<(Range<usize>, OpaqueReference)>> {
        let mut references = Vec::new();
        let mut offset = text.start;
        while offset < text.end {
            let (span, reference) = self.opaque_token(offset)?;
            references.extend(reference.map(|reference| (span.start - text.start..span.end - text.start, reference)));
            offset = span.end;
        }
        Ok(references)
    }

    /// The token at `start`, or the part of it that is a reference.
    fn opaque_token(&mut self, start: usize) -> Result<(Range<usize>, Option<OpaqueReference>)> {
        let end = chars::run_end(IDENTIFIER, self.text, start);
        Ok(match (&self.text[start..end], self.byte_at(end)) {
            ([], b'"') => (start..self.string_at(start)?.1, None),
            ([], sigil @ (b'#' | b'!')) => {
                let name = self.suffix_at(start + 1);
                let reference = (!name.is_empty() && self.is_alias(start, name)).then(|| {
                    let target = self.visible_alias(sigil, name);
                    self.memo.undefined_names += usize::from(target.is_none());
                    target.map_or(OpaqueReference::Undefined(sigil), OpaqueReference::Alias)
                });
                (start + 1..start + 1 + name.len(), reference)
            }
            ([], _) => (start..start + 1, None),
            (b"distinct", b'[') => {
                let digits = end + 1..chars::run_end(DIGIT, self.text, end + 1);
                let number = parse_u64(&self.text[digits.clone()], 10).filter(|_| !digits.is_empty());
                (digits, number.map(|number| OpaqueReference::Distinct(self.distinct_id(number))))
            }
            (b"dense_resource", b'<') => {
                let word = self.word_at(end + 1);
                let quoted = self.byte_at(end + 1) == b'"';
                let (key, key_end) =
                    if quoted { self.string_at(end + 1)? } else { (word.into(), end + 1 + word.len()) };
                (end + 1..key_end, Some(OpaqueReference::Resource(Attribute::string(self.cx, key))))
            }
            _ => (start..end, None),
        })
    }
}

/// Appends opaque text with plain line breaks, and with escapes for the bytes that are not UTF-8.
fn append_clean(text: &mut Vec<u8>, written: &[u8]) {
    for chunk in written.utf8_chunks() {
        for line in chunk.valid().split_inclusive('\n') {
            match line.strip_suffix("\r\n") {
                Some(line) => text.extend(line.trim_end_matches('\r').bytes().chain([b'\n'])),
                None => text.extend_from_slice(line.as_bytes()),
            }
        }
        for &byte in chunk.invalid() {
            text.push(b'\\');
            text.extend(chars::encode_hex(byte));
        }
    }
}
