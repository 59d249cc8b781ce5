//! Punctuation, keywords, names and strings.

use std::borrow::Cow;

use super::Reader;
use crate::text::chars::{self, DIGIT, HEX_DIGIT, IDENTIFIER, IDENTIFIER_START, SUFFIX};
use crate::{Attribute, Diagnostic, Result};

impl<'a> Reader<'a> {
    #[inline]
    pub(super) fn byte_at(&self, offset: usize) -> u8 {
        self.text.get(offset).copied().unwrap_or(0)
    }

    /// Moves to the first token at or after `offset`.
    #[inline]
    pub fn seek(&mut self, offset: usize) {
        self.offset = offset + usize::from(self.byte_at(offset) == b' ');
        if matches!(self.peek(), 0..=b' ' | b'/') {
            self.skip_trivia();
        }
    }

    fn skip_trivia(&mut self) {
        let mut rest = self.text.get(self.offset..).unwrap_or_default();
        loop {
            rest = match rest {
                [b' ' | b'\n' | b'\t' | b'\r' | 0, after @ ..] => {
                    // Indentation goes eight bytes at a time.
                    let differences =
                        after.first_chunk().map(|&chunk| u64::from_le_bytes(chunk) ^ 0x2020_2020_2020_2020);
                    &after[differences.map_or(0, |differences| differences.trailing_zeros() as usize / 8)..]
                }
                [b'/', b'/', comment @ ..] => {
                    &comment[memchr::memchr2(b'\n', b'\r', comment).unwrap_or(comment.len())..]
                }
                _ => break,
            };
        }
        self.offset = self.text.len() - rest.len();
    }

    /// The first byte of the next token, or 0 at the end.
    #[inline]
    pub fn peek(&self) -> u8 {
        self.byte_at(self.offset)
    }

    /// Whether no token is left.
    #[inline]
    pub fn at_end(&self) -> bool {
        self.offset >= self.text.len()
    }

    /// Whether the text goes on with `prefix`.
    #[inline]
    pub fn at(&self, prefix: &str) -> bool {
        // Most tries fail at the first byte, which spares a call to `memcmp`.
        let (rest, prefix) = (&self.text[self.offset..], prefix.as_bytes());
        rest.len() >= prefix.len() && rest.iter().zip(prefix).all(|(own, wanted)| own == wanted)
    }

    /// Consumes `punctuation` if it is next.
    #[inline]
    pub fn eat(&mut self, punctuation: u8) -> bool {
        self.advance_if(self.peek() == punctuation, 1)
    }

    #[inline]
    fn advance_if(&mut self, found: bool, length: usize) -> bool {
        if found {
            self.seek(self.offset + length);
        }
        found
    }

    /// Consumes `punctuation`, or fails.
    #[inline]
    pub fn expect(&mut self, punctuation: u8) -> Result<()> {
        self.expect_in(punctuation, "")
    }

    /// As [`Self::expect`]. The error goes on with `place`, such as " in tuple type".
    #[inline]
    pub fn expect_in(&mut self, punctuation: u8, place: &str) -> Result<()> {
        if self.eat(punctuation) { Ok(()) } else { Err(self.missing_punctuation(punctuation, place)) }
    }

    #[cold]
    fn missing_punctuation(&self, punctuation: u8, place: &str) -> Diagnostic {
        self.expected(format_args!("'{}'{place}", char::from(punctuation)))
    }

    #[cold]
    fn missing_text(&self, text: &str) -> Diagnostic {
        self.expected(format_args!("'{text}'"))
    }

    /// Consumes punctuation of several bytes, such as `->`, if it is next.
    #[inline]
    pub fn eat_str(&mut self, punctuation: &str) -> bool {
        self.advance_if(self.at(punctuation), punctuation.len())
    }

    /// Consumes punctuation of several bytes, or fails.
    #[inline]
    pub fn expect_str(&mut self, punctuation: &str) -> Result<()> {
        if self.eat_str(punctuation) { Ok(()) } else { Err(self.missing_text(punctuation)) }
    }

    /// Whether the next token is the whole word `keyword`.
    #[inline]
    pub fn at_keyword(&self, keyword: &str) -> bool {
        self.at(keyword) && !chars::is(IDENTIFIER, self.byte_at(self.offset + keyword.len()))
    }

    /// Consumes `keyword` if it is next.
    #[inline]
    pub fn eat_keyword(&mut self, keyword: &str) -> bool {
        self.advance_if(self.at_keyword(keyword), keyword.len())
    }

    /// Consumes `keyword`, or fails.
    #[inline]
    pub fn expect_keyword(&mut self, keyword: &str) -> Result<()> {
        if self.eat_keyword(keyword) { Ok(()) } else { Err(self.error(format_args!("expected '{keyword}'"))) }
    }

    /// The bytes of the bare identifier that is next. They are empty if there is none.
    #[inline]
    pub fn peek_word(&self) -> &'a [u8] {
        self.word_at(self.offset)
    }

    #[inline]
    pub(super) fn word_at(&self, start: usize) -> &'a [u8] {
        if !chars::is(IDENTIFIER_START, self.byte_at(start)) {
            return &[];
        }
        &self.text[start..chars::run_end(IDENTIFIER, self.text, start + 1)]
    }

    /// Consumes `token`, which is known to be next.
    #[inline]
    pub(super) fn skip(&mut self, token: &[u8]) {
        self.seek(self.offset + token.len());
    }

    /// The bare identifier that is next, if any.
    #[inline]
    pub fn peek_identifier(&self) -> Option<&'a str> {
        str::from_utf8(self.peek_word()).ok().filter(|word| !word.is_empty())
    }

    /// Consumes a bare identifier if one is next.
    #[inline]
    pub fn identifier(&mut self) -> Option<&'a str> {
        self.peek_identifier().inspect(|word| self.skip(word.as_bytes()))
    }

    /// The name that starts at `start`, after a sigil. It is empty if there is none.
    #[inline]
    pub(super) fn suffix_at(&self, start: usize) -> &'a [u8] {
        let class = if self.byte_at(start).is_ascii_digit() { DIGIT } else { SUFFIX };
        &self.text[start..chars::run_end(class, self.text, start)]
    }

    /// Consumes a name such as `%x` or `^bb0`, and gives it without the sigil.
    #[inline]
    pub fn sigil_name(&mut self, sigil: u8) -> Result<&'a [u8]> {
        let name = if self.peek() == sigil { self.suffix_at(self.offset + 1) } else { &[] };
        if name.is_empty() {
            return Err(self.missing_name(sigil));
        }
        self.seek(self.offset + 1 + name.len());
        Ok(name)
    }

    #[cold]
    pub(super) fn missing_name(&self, sigil: u8) -> Diagnostic {
        let (malformed, missing) = match sigil {
            b'%' => ("SSA name", "SSA operand"),
            b'^' => ("block name", "block name"),
            b'!' => ("type identifier", "type identifier"),
            _ => ("attribute name", "attribute name"),
        };
        if self.peek() == sigil { self.error(format_args!("invalid {malformed}")) } else { self.expected(missing) }
    }

    /// Consumes a string literal, and gives its bytes with the escapes resolved.
    #[inline]
    pub fn string(&mut self) -> Result<Cow<'a, [u8]>> {
        if self.peek() != b'"' {
            return Err(self.expected("string"));
        }
        let (bytes, end) = self.string_at(self.offset)?;
        self.seek(end);
        Ok(bytes)
    }

    /// The bytes of the string whose opening quote is at `quote`, and the offset after its closing quote.
    pub(super) fn string_at(&self, quote: usize) -> Result<(Cow<'a, [u8]>, usize)> {
        let mut unescaped = Vec::new();
        let mut start = quote + 1;
        loop {
            let rest = &self.text[start..];
            let plain = &rest[..memchr::memchr3(b'"', b'\\', b'\n', rest).unwrap_or(rest.len())];
            let stop = start + plain.len();
            if self.byte_at(stop) == b'"' && unescaped.is_empty() {
                return Ok((Cow::Borrowed(plain), stop + 1));
            }
            unescaped.extend_from_slice(plain);
            let (byte, length) = match self.text[stop..] {
                [b'"', ..] => return Ok((Cow::Owned(unescaped), stop + 1)),
                [b'\\', byte @ (b'"' | b'\\'), ..] => (byte, 2),
                [b'\\', b'n', ..] => (b'\n', 2),
                [b'\\', b't', ..] => (b'\t', 2),
                [b'\\', high, low, ..] if chars::is(HEX_DIGIT, high) && chars::is(HEX_DIGIT, low) => {
                    (chars::digit_value(high) << 4 | chars::digit_value(low), 3)
                }
                [b'\\', ..] => return Err(self.error_at(stop, "unknown escape in string literal")),
                _ => return Err(self.error_at(stop, "expected '\"' in string literal")),
            };
            unescaped.push(byte);
            start = stop + length;
        }
    }

    /// Consumes a bare identifier or a string, or fails with "expected `what`".
    pub fn keyword_or_string(&mut self, what: &str) -> Result<Cow<'a, [u8]>> {
        match self.peek_word() {
            [] if self.peek() == b'"' => self.string(),
            [] => Err(self.expected(what)),
            word => {
                self.skip(word);
                Ok(Cow::Borrowed(word))
            }
        }
    }

    /// Consumes `@name` or `@"name"`, and gives the name as a string attribute.
    pub fn symbol_name(&mut self) -> Result<Attribute> {
        if self.peek() != b'@' {
            return Err(self.error("expected valid '@'-identifier for symbol name"));
        }
        if !matches!(self.byte_at(self.offset + 1), b'"' | b'_' | b'a'..=b'z' | b'A'..=b'Z') {
            return Err(self.error("@ identifier expected to start with letter or '_'"));
        }
        self.offset += 1;
        Ok(Attribute::string(self.cx, self.keyword_or_string("symbol name")?))
    }

    /// Reads `open`, any number of items with commas between them, and `close`.
    ///
    /// An error about a bracket goes on with `place`, as in [`Self::expect_in`].
    #[inline]
    pub fn delimited(
        &mut self,
        [open, close]: [u8; 2],
        place: &str,
        mut item: impl FnMut(&mut Self) -> Result<()>,
    ) -> Result<()> {
        self.expect_in(open, place)?;
        if self.eat(close) {
            return Ok(());
        }
        loop {
            item(self)?;
            if !self.eat(b',') {
                return self.expect_in(close, place);
            }
        }
    }

    /// As [`Self::delimited`], and collects the items.
    pub fn list<T>(
        &mut self,
        brackets: [u8; 2],
        place: &str,
        mut item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut items = Vec::new();
        self.delimited(brackets, place, |reader| item(reader).map(|item| items.push(item)))?;
        Ok(items)
    }
}
