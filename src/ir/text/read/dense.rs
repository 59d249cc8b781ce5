//! `dense<...>`, `sparse<...>`, `dense_resource<...>` and `array<...>`.
//!
//! The type of a literal stands after it. So the literal is skipped, the type is read, and then each element
//! goes straight into its final bytes.

use smallvec::SmallVec;

use super::Reader;
use crate::text::chars;
use crate::{AttrKind, Attribute, DYNAMIC, Number, NumberLayout, Result, Type};

/// The widest element of a dense attribute that is read. Each takes its full width in memory, however short its text is.
pub const MAX_ELEMENT_WIDTH: u32 = 4096;

type Shape = SmallVec<[i64; 4]>;

impl<'a> Reader<'a> {
    pub(super) fn dense_elements(&mut self, ty: Option<Type>) -> Result<Attribute> {
        let start = self.offset;
        self.skip(b"dense");
        self.expect_in(b'<', " after 'dense'")?;
        let literal = self.offset;
        self.skip_to_closing_angle();
        let ty = self.elements_type(start, ty);
        let end = std::mem::replace(&mut self.offset, literal);
        let attr = match ty {
            Ok(ty) => self.elements_of(start, ty)?,
            Err(error) => {
                // A fault in the literal comes first, and may be why no type was found.
                self.literal_shape()?;
                return self.expect(b'>').and(Err(error));
            }
        };
        self.expect(b'>')?;
        self.offset = end;
        Ok(attr)
    }

    /// Moves to the next `>` outside strings and comments.
    fn skip_to_closing_angle(&mut self) {
        loop {
            let rest = &self.text[self.offset..];
            let found = self.offset + memchr::memchr3(b'>', b'"', b'/', rest).unwrap_or(rest.len());
            self.seek(found);
            if self.offset == found && (self.peek() != b'"' || self.string().is_err()) {
                return;
            }
        }
    }

    /// Consumes `>`, and the type after it unless that is known.
    fn closing_type(&mut self, known: Option<Type>) -> Result<Type> {
        self.expect(b'>')?;
        known.map_or_else(|| self.expect(b':').and_then(|()| self.ty()), Ok)
    }

    fn elements_type(&mut self, start: usize, known: Option<Type>) -> Result<Type> {
        let ty = self.closing_type(known)?;
        if ty.element_type(self.cx).is_none() {
            return Err(self.error_at(start, "elements literal must be a shaped type"));
        }
        if ty.shape(self.cx).is_none_or(|shape| shape.contains(&DYNAMIC)) {
            return Err(self.error_at(start, "elements literal type must have static shape"));
        }
        Ok(ty)
    }

    /// Consumes one element or nested lists of them, and gives the shape of the lists.
    fn nested_lists(&mut self, element: &mut impl FnMut(&mut Self) -> Result<()>) -> Result<Shape> {
        if self.peek() != b'[' {
            return element(self).map(|()| Shape::new());
        }
        let (mut length, mut shape) = (0, Shape::new());
        self.delimited(*b"[]", "", |reader| {
            let consistent = if reader.peek() == b'[' {
                let inner = reader.nested(|reader| reader.nested_lists(element))?;
                std::mem::replace(&mut shape, inner) == shape
            } else {
                element(reader)?;
                shape.is_empty()
            };
            length += 1;
            if consistent || length == 1 {
                return Ok(());
            }
            Err(reader.error("tensor literal is invalid; ranks are not consistent between elements"))
        })?;
        shape.insert(0, length);
        Ok(shape)
    }

    /// Consumes a literal for its syntax and its shape alone.
    fn literal_shape(&mut self) -> Result<Shape> {
        if self.peek() == b'>' { Ok(Shape::new()) } else { self.nested_lists(&mut Self::skip_element) }
    }

    fn skip_element(&mut self) -> Result<()> {
        match self.peek() {
            b'(' => self.nested(|reader| reader.delimited(*b"()", " after complex elements", Self::skip_element)),
            b'"' => self.string().map(drop),
            _ if self.eat_keyword("true") || self.eat_keyword("false") => Ok(()),
            _ => self.literal("element literal of primitive type").map(drop),
        }
    }

    /// Consumes nested lists, which must have the shape of `ty`, or a single element.
    fn lists_of(&mut self, start: usize, ty: Type, mut element: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        if self.peek() == b'>' {
            if ty.element_count(self.cx) == Some(0) {
                return Ok(());
            }
            let ty = ty.display(self.cx);
            return Err(
                self.error_at(start, format_args!("parsed zero elements, but type ('{ty}') expected at least 1"))
            );
        }
        let (found, wanted) = (self.nested_lists(&mut element)?, ty.shape(self.cx).unwrap_or_default());
        if found.is_empty() || found[..] == *wanted {
            return Ok(());
        }
        let message = format_args!("inferred shape of elements literal ({found:?}) does not match type ({wanted:?})");
        Err(self.error_at(start, message))
    }

    /// Consumes a literal of the shaped type `ty`.
    fn elements_of(&mut self, start: usize, ty: Type) -> Result<Attribute> {
        let Some((layout, parts)) = NumberLayout::of_elements(self.cx, ty) else {
            let mut strings = Vec::new();
            self.lists_of(start, ty, |reader| {
                reader.string().map(|text| strings.push(Attribute::string(reader.cx, text)))
            })?;
            return Ok(Attribute::dense_strings(self.cx, ty, &strings));
        };
        self.check_element_width(start, layout)?;
        let data = if self.peek() == b'"' {
            self.hex_elements(ty, layout, parts)?
        } else {
            self.listed_elements(start, ty, layout, parts)?
        };
        data.and_then(|data| Attribute::dense_from_bytes(self.cx, ty, data)).ok_or_else(|| {
            let ty = ty.display(self.cx);
            self.error_at(start, format_args!("elements hex data size is invalid for provided type: '{ty}'"))
        })
    }

    fn check_element_width(&self, start: usize, layout: NumberLayout) -> Result<()> {
        if layout.width <= MAX_ELEMENT_WIDTH {
            return Ok(());
        }
        Err(self.error_at(start, format_args!("dense elements may be at most {MAX_ELEMENT_WIDTH} bits wide")))
    }

    fn listed_elements(
        &mut self,
        start: usize,
        ty: Type,
        layout: NumberLayout,
        parts: usize,
    ) -> Result<Option<Vec<u8>>> {
        const MOST_RESERVED: u64 = 4096;
        let expected = if self.peek() == b'[' { ty.element_count(self.cx).unwrap_or(0).min(MOST_RESERVED) } else { 1 };
        let mut data = Vec::with_capacity(expected as usize * parts * layout.size() + size_of::<u128>());
        self.lists_of(start, ty, |reader| {
            if parts == 1 {
                return reader.element(layout, &mut data);
            }
            reader.expect_in(b'(', " before complex elements")?;
            reader.element(layout, &mut data)?;
            reader.expect_in(b',', " between complex elements")?;
            reader.element(layout, &mut data)?;
            reader.expect_in(b')', " after complex elements")
        })?;
        Ok(Some(data))
    }

    #[inline]
    fn element(&mut self, layout: NumberLayout, data: &mut Vec<u8>) -> Result<()> {
        let number = if self.at_number() {
            let literal = self.literal("integer or floating point literal")?;
            self.number_of(literal, layout)?
        } else {
            self.bool_element(layout)?
        };
        layout.append(&number, data);
        Ok(())
    }

    fn bool_element(&mut self, layout: NumberLayout) -> Result<Number> {
        let word = self.peek_word();
        if !matches!(word, b"true" | b"false") {
            return Err(self.error("expected element literal of primitive type"));
        }
        if layout.width != 1 {
            return Err(self.error("expected i1 type for 'true' or 'false' values"));
        }
        self.skip(word);
        Ok(Number::Int(i64::from(word == b"true").into()))
    }

    /// Consumes a string of hexadecimal digits. Gives `None` for packed booleans of the wrong size.
    fn hex_elements(&mut self, ty: Type, layout: NumberLayout, parts: usize) -> Result<Option<Vec<u8>>> {
        let quote = self.offset;
        let mut data = chars::decode_hex(&self.string()?)
            .ok_or_else(|| self.error_at(quote, "expected string containing hex digits starting with `0x`"))?;
        if layout.width == 1 && parts == 1 {
            return Ok(unpack_bits(&data, ty.element_count(self.cx).unwrap_or(u64::MAX)));
        }
        let spare_bits = layout.size() as u32 * 8 - layout.width;
        if spare_bits > 0 {
            data.chunks_exact_mut(layout.size())
                .for_each(|bytes| bytes[layout.size() - 1] &= (0xff_u16 >> spare_bits) as u8);
        }
        Ok(Some(data))
    }

    pub(super) fn sparse_elements(&mut self, ty: Option<Type>) -> Result<Attribute> {
        let start = self.offset;
        self.skip(b"sparse");
        self.expect_in(b'<', " after 'sparse'")?;
        let (indices_at, is_empty) = (self.offset, self.peek() == b'>');
        let mut index_shape = self.literal_shape()?;
        if !is_empty {
            self.expect(b',')?;
        }
        let values_at = self.offset;
        let mut value_shape = self.literal_shape()?;
        let ty = self.elements_type(start, ty)?;
        let (end, cx) = (self.offset, self.cx);

        // A single number stands for one index with all coordinates equal, or for all values.
        let shape = ty.shape(cx).unwrap_or_default();
        if index_shape.is_empty() {
            index_shape.extend([i64::from(!is_empty), shape.len() as i64]);
        }
        if value_shape.is_empty() {
            value_shape.push(index_shape[0]);
        }
        let coordinates = if let [_] = index_shape[..] { &[1] } else { &index_shape[1..] };
        if coordinates != [shape.len() as i64] || value_shape[..] != index_shape[..1] {
            return Err(self.error_at(
                start,
                format_args!(
                    "expected shape ({shape:?}); inferred shape of indices literal ({index_shape:?}); \
                 inferred shape of values literal ({value_shape:?})"
                ),
            ));
        }
        self.offset = indices_at;
        let indices = self.elements_of(start, Type::tensor(cx, &index_shape, Type::I64))?;
        self.offset = values_at;
        let values = self.elements_of(start, Type::tensor(cx, &value_shape, ty.element_or_self(cx)))?;
        self.offset = end;
        // One index is written as a bare number, so `[0]` and `[[0]]` must be the same attribute.
        let indices = match indices.splat_value(cx).filter(|_| index_shape[..] == [1]) {
            Some(index) => Attribute::splat(cx, Type::tensor(cx, &[1, 1], Type::I64), index),
            None => indices,
        };
        if let Some(index) = indices.as_dense(cx).and_then(|indices| indices.first_outside(cx, shape)) {
            let message = format_args!("sparse index #{index} is not contained within the value shape {shape:?}");
            return Err(self.error_at(start, message));
        }
        Ok(Attribute::new(cx, AttrKind::Sparse { ty, indices, values }))
    }

    pub(super) fn dense_resource(&mut self, ty: Option<Type>) -> Result<Attribute> {
        let start = self.offset;
        self.skip(b"dense_resource");
        self.expect_in(b'<', " after 'dense_resource'")?;
        let key = self.keyword_or_string("identifier key for 'resource' entry")?;
        let ty = self.closing_type(ty)?;
        if ty.element_type(self.cx).is_none() {
            return Err(self.error_at(start, "`dense_resource` expected a shaped type"));
        }
        Ok(Attribute::dense_resource(self.cx, ty, key))
    }

    /// Consumes what stands inside `array<...>`.
    pub(super) fn dense_array(&mut self) -> Result<Attribute> {
        let start = self.offset;
        let element = self.ty()?;
        let Some(layout) = NumberLayout::of(self.cx, element).filter(|_| element != Type::INDEX) else {
            let element = element.display(self.cx);
            return Err(self.error_at(start, format_args!("expected integer or float type, got: '{element}'")));
        };
        if layout.width != 1 && !layout.width.is_multiple_of(8) {
            return Err(self.error_at(start, "element type bitwidth must be a multiple of 8"));
        }
        self.check_element_width(start, layout)?;
        let mut data = Vec::new();
        let mut more = self.peek() != b'>';
        if more {
            self.expect_in(b':', " after dense array type")?;
        }
        while more {
            if layout.width == 1 && self.at_number() {
                return Err(self.error("expected 'true' or 'false' values for i1 type"));
            }
            self.element(layout, &mut data)?;
            more = self.eat(b',');
        }
        Ok(Attribute::dense_array(self.cx, element, data))
    }
}

/// One byte for each of `count` bits, lowest first. A single byte of equal bits is a splat.
fn unpack_bits(packed: &[u8], count: u64) -> Option<Vec<u8>> {
    match packed {
        [byte @ (0 | 0xff)] => Some(vec![byte & 1]),
        _ if packed.len() as u64 != count.div_ceil(8) => None,
        _ => Some((0..count as usize).map(|index| packed[index / 8] >> (index % 8) & 1).collect()),
    }
}
