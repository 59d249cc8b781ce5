//! The builtin attributes, but for dense data, locations and affine structures.

use rustc_hash::FxHashSet;

use super::Reader;
use super::number::LiteralValue;
use crate::{AttrKind, Attribute, DYNAMIC, NamedAttr, NumberLayout, Result, Type, TypeOrAttr};

/// Up to this size, a dictionary is searched for a repeated name entry by entry.
const SMALL_DICTIONARY: usize = 16;

fn is_attribute_keyword(word: &[u8]) -> bool {
    matches!(
        word,
        b"true"
            | b"false"
            | b"unit"
            | b"affine_map"
            | b"affine_set"
            | b"array"
            | b"strided"
            | b"dense"
            | b"dense_resource"
            | b"sparse"
            | b"distinct"
            | b"loc"
    )
}

impl<'a> Reader<'a> {
    /// Whether an attribute is next. A dictionary does not count, since `{` more often opens something else.
    pub fn at_attribute(&self) -> bool {
        matches!(self.peek(), b'"' | b'#' | b'@' | b'[')
            || self.at_number()
            || is_attribute_keyword(self.peek_word())
            || self.at_type()
    }

    /// Consumes an attribute.
    #[inline]
    pub fn attribute(&mut self) -> Result<Attribute> {
        self.attribute_with(None)
    }

    /// Consumes an attribute whose type is known, and so is not written after it.
    ///
    /// An alias or a keyword such as `true` has a type of its own, which is not checked.
    #[inline]
    pub fn attribute_of_type(&mut self, ty: Type) -> Result<Attribute> {
        self.attribute_with(Some(ty))
    }

    fn attribute_with(&mut self, ty: Option<Type>) -> Result<Attribute> {
        match self.peek() {
            b'-' | b'0'..=b'9' => self.number(ty),
            b'"' => self.string_attribute(ty),
            b'#' => self.hash_attribute(ty),
            b'@' => self.symbol_ref(),
            b'[' => self.composite(Self::array),
            b'{' => self.composite(Self::dictionary),
            _ => self.keyword_attribute(ty),
        }
    }

    fn keyword_attribute(&mut self, ty: Option<Type>) -> Result<Attribute> {
        let word = self.peek_word();
        let constant = match word {
            b"true" => Attribute::TRUE,
            b"false" => Attribute::FALSE,
            b"unit" => Attribute::UNIT,
            b"affine_map" | b"affine_set" | b"array" | b"strided" => {
                return self.memoized(self.offset + word.len(), Self::bracketed_attribute).map(TypeOrAttr::unwrap_attr);
            }
            _ => return self.composite(|reader| reader.unrepeated_attribute(word, ty)),
        };
        self.skip(word);
        Ok(constant)
    }

    fn bracketed_attribute(&mut self) -> Result<TypeOrAttr> {
        let word = self.peek_word();
        self.skip(word);
        self.expect(b'<')?;
        let attr = match word {
            b"affine_map" => Attribute::affine_map(self.cx, self.affine_map()?),
            b"affine_set" => Attribute::integer_set(self.cx, self.integer_set()?),
            b"array" => self.dense_array()?,
            _ => self.strided_layout()?,
        };
        self.expect(b'>')?;
        Ok(attr.into())
    }

    fn unrepeated_attribute(&mut self, word: &[u8], ty: Option<Type>) -> Result<Attribute> {
        match word {
            b"dense" => self.dense_elements(ty),
            b"dense_resource" => self.dense_resource(ty),
            b"sparse" => self.sparse_elements(ty),
            b"distinct" => self.distinct(),
            b"loc" => self.location_attribute(),
            _ if self.at_type() => self.ty().map(|ty| Attribute::of_type(self.cx, ty)),
            _ => Err(self.expected("attribute value")),
        }
    }

    /// The known type, or else the one after a colon, or else `default`.
    #[inline]
    fn type_suffix(&mut self, known: Option<Type>, default: Type) -> Result<Type> {
        match known {
            Some(ty) => Ok(ty),
            None if self.eat(b':') => self.ty(),
            None => Ok(default),
        }
    }

    fn number(&mut self, ty: Option<Type>) -> Result<Attribute> {
        let literal = self.literal("constant integer or floating point value")?;
        let is_float = matches!(literal.value, LiteralValue::Float(_));
        let ty = self.type_suffix(ty, if is_float { Type::F64 } else { Type::I64 })?;
        if is_float && !ty.is_float(self.cx) {
            return Err(self.error("floating point value not valid for specified type"));
        }
        let Some(layout) = NumberLayout::of(self.cx, ty) else {
            return Err(self.error_at(literal.start, "integer literal not valid for specified type"));
        };
        let number = self.number_of(literal, layout)?;
        Ok(self.number_attr(ty, number))
    }

    fn string_attribute(&mut self, ty: Option<Type>) -> Result<Attribute> {
        let bytes = self.string()?;
        let ty = self.type_suffix(ty, Type::NONE)?;
        Ok(Attribute::typed_string(self.cx, &bytes, ty))
    }

    /// An alias, or an attribute of a dialect with its optional type.
    fn hash_attribute(&mut self, ty: Option<Type>) -> Result<Attribute> {
        let start = self.offset;
        let attr = self.alias_or_dialect_symbol()?.unwrap_attr();
        if ty.is_none() && self.peek() != b':' || self.is_alias_at(start) {
            return Ok(attr);
        }
        let ty = self.type_suffix(ty, Type::NONE)?;
        Ok(match attr.kind(self.cx) {
            AttrKind::Opaque { opaque, .. } if ty != Type::NONE => {
                Attribute::new(self.cx, AttrKind::Opaque { opaque: opaque.clone(), ty: Some(ty) })
            }
            _ => attr,
        })
    }

    /// Consumes `@root` or `@root::@nested`.
    pub fn symbol_ref(&mut self) -> Result<Attribute> {
        let root = self.symbol_name()?;
        let mut nested = Vec::new();
        loop {
            let end = self.offset;
            if !(self.eat(b':') && self.eat(b':')) {
                self.offset = end;
                return Ok(Attribute::symbol_path(self.cx, root, &nested));
            }
            if self.peek() != b'@' {
                return Err(self.error("expected nested symbol reference identifier"));
            }
            nested.push(self.symbol_name()?);
        }
    }

    fn array(&mut self) -> Result<Attribute> {
        self.list(*b"[]", "", Self::attribute).map(|elements| Attribute::array(self.cx, &elements))
    }

    fn dictionary(&mut self) -> Result<Attribute> {
        let mut entries = Vec::new();
        self.dictionary_entries(&mut entries)?;
        Ok(Attribute::dictionary(self.cx, entries))
    }

    /// Consumes `{name = value, flag}` and appends the entries as written. A name may stand only once in the braces.
    pub fn dictionary_entries(&mut self, entries: &mut Vec<NamedAttr>) -> Result<()> {
        let first = entries.len();
        let mut later_names = FxHashSet::default();
        self.delimited(*b"{}", " in attribute dictionary", |reader| {
            let name = reader.entry_name(&entries[first..], &mut later_names)?;
            let value = if reader.eat(b'=') { reader.attribute()? } else { Attribute::UNIT };
            entries.push(NamedAttr { name, value });
            Ok(())
        })
    }

    /// `later_names` holds the names of `earlier` that are past [`SMALL_DICTIONARY`].
    fn entry_name(&mut self, earlier: &[NamedAttr], later_names: &mut FxHashSet<Attribute>) -> Result<Attribute> {
        let start = self.offset;
        let text = self.keyword_or_string("attribute name")?;
        if text.is_empty() {
            return Err(self.error_at(start, "expected valid attribute name"));
        }
        let name = self.name_attr(text);
        if earlier.iter().take(SMALL_DICTIONARY).any(|entry| entry.name == name)
            || earlier.len() >= SMALL_DICTIONARY && !later_names.insert(name)
        {
            let name = name.as_bytes(self.cx).unwrap_or_default().escape_ascii();
            return Err(self.error_at(start, format_args!("duplicate key '{name}' in dictionary attribute")));
        }
        Ok(name)
    }

    fn strided_layout(&mut self) -> Result<Attribute> {
        let strides = self.list(*b"[]", "", Self::stride)?;
        let mut offset = 0;
        if self.eat(b',') {
            if !self.eat_keyword("offset") {
                return Err(self.expected("'offset' after comma"));
            }
            self.expect_in(b':', " after 'offset'")?;
            offset = self.stride()?;
        }
        Ok(Attribute::strided(self.cx, &strides, offset))
    }

    fn stride(&mut self) -> Result<i64> {
        if self.eat(b'?') {
            return Ok(DYNAMIC);
        }
        let sign = if self.eat(b'-') { -1 } else { 1 };
        Ok(sign * self.unsigned::<i64>("a 64-bit signed integer or '?'")?)
    }
}
