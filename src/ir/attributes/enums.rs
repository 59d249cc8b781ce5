//! What `#[keywords]` and `#[flag_set]` declarations mean.

use std::cmp::Reverse;
use std::fmt;

use crate::text::{Reader, Writer};
use crate::{AttrKind, Attribute, Context, ParamDef, Result, Type};

/// The declaration of a set of keywords or flags.
pub struct EnumDef {
    /// Each keyword and its value.
    pub cases: &'static [(&'static str, u64)],
    /// What stands between the flags of a set. `None` means that a value is exactly one case.
    pub separator: Option<&'static str>,
    /// The type of the integer attribute that holds the value.
    pub int_type: Type,
    /// The dialect attribute around that integer, if there is one.
    pub wrapper: Option<&'static ParamDef>,
}

impl EnumDef {
    /// The value of `attr`, if it is one of this declaration.
    #[inline]
    pub fn value(&self, cx: &Context, attr: Attribute) -> Option<u64> {
        let int = match self.wrapper {
            Some(def) => (*attr.params_of(cx, def)?.first()?)?,
            None => attr,
        };
        let AttrKind::Int { ty, value } = int.kind(cx) else { return None };
        let value = value.to_i64().filter(|_| *ty == self.int_type)?;
        Some(if self.int_type == Type::I32 { (value as u32).into() } else { value as u64 })
    }

    /// Whether `attr` holds a case, or for flags, no bit outside the cases.
    pub fn accepts(&self, cx: &Context, attr: Attribute) -> bool {
        self.value(cx, attr).is_some_and(|value| match self.separator {
            Some(_) => self.cases.iter().fold(value, |rest, (_, bits)| rest & !bits) == 0,
            None => self.cases.iter().any(|&(_, case)| case == value),
        })
    }

    /// The attribute for `value`.
    pub fn make(&self, cx: &Context, value: u64) -> Attribute {
        let int = Attribute::int(cx, self.int_type, value as i64);
        self.wrapper.map_or(int, |def| Attribute::dialect(cx, def, &[Some(int)]))
    }

    fn case(&self, keyword: &[u8]) -> Option<u64> {
        self.cases.iter().find(|(name, _)| name.as_bytes() == keyword).map(|&(_, value)| value)
    }

    /// Whether the short syntax starts at the next token.
    pub fn starts(&self, reader: &Reader<'_>) -> bool {
        match self.wrapper {
            Some(_) => matches!(reader.peek(), b'<' | b'#'),
            None => reader.peek() == b'"' || self.case(reader.peek_word()).is_some(),
        }
    }

    /// Consumes the short syntax: keywords, in angle brackets if they are a dialect attribute.
    pub fn parse(&self, reader: &mut Reader<'_>) -> Result<Attribute> {
        let Some(def) = self.wrapper else { return self.parse_keywords(reader) };
        if reader.peek() == b'#' {
            return reader.short_attr(def);
        }
        reader.expect(b'<')?;
        let int = self.parse_keywords(reader)?;
        reader.expect(b'>')?;
        Ok(reader.wrapper_attr(def, int))
    }

    fn parse_keywords(&self, reader: &mut Reader<'_>) -> Result<Attribute> {
        let mut value = 0;
        loop {
            let start = reader.offset();
            let keyword = reader.keyword_or_string("valid keyword or string")?;
            value |= self.case(&keyword).ok_or_else(|| {
                let names: Vec<_> = self.cases.iter().map(|&(name, _)| name).collect();
                let (names, keyword) = (names.join(", "), keyword.escape_ascii());
                reader.error_at(start, format_args!("expected one of [{names}], got: {keyword}"))
            })?;
            if !self.separator.is_some_and(|separator| reader.eat_str(separator.trim())) {
                return Ok(reader.int_attr(self.int_type, value as i64));
            }
        }
    }

    /// Appends the short syntax.
    pub fn print(&self, writer: &mut Writer<'_>, attr: Attribute) {
        let Some(value) = self.value(writer.cx(), attr) else { return writer.attr(attr) };
        writer.out.extend(self.wrapper.map(|_| b'<'));
        for (separator, keyword) in self.keywords(value) {
            writer.str(separator);
            writer.keyword_or_string(keyword.as_bytes());
        }
        writer.out.extend(self.wrapper.map(|_| b'>'));
    }

    /// Formats the keywords of `value`.
    pub fn format(&self, value: u64, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.keywords(value).try_for_each(|(separator, keyword)| write!(f, "{separator}{keyword}"))
    }

    /// The keywords of `value`, each with the text before it. A group of flags comes before its members.
    fn keywords(&self, value: u64) -> impl Iterator<Item = (&'static str, &'static str)> {
        let mut rest = Some(value);
        std::iter::from_fn(move || {
            let left = rest?;
            let is_part = |bits: u64| self.separator.is_some() && bits != 0 && bits & left == bits;
            let cases = self.cases.iter().filter(|&&(_, bits)| bits == left || is_part(bits));
            let &(keyword, bits) = cases.min_by_key(|(_, bits)| Reverse(bits.count_ones()))?;
            rest = Some(left & !bits).filter(|&rest| rest != 0);
            Some((self.separator.filter(|_| left != value).unwrap_or(""), keyword))
        })
    }
}
