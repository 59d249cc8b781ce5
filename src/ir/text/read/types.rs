//! The builtin types.

use smallvec::SmallVec;

use super::Reader;
use super::number::parse_u64;
use crate::text::chars::{self, DIGIT};
use crate::{AttrKind, Attribute, DYNAMIC, FloatFormat, Result, Signedness, Type, TypeKind, TypeOrAttr};

type Shape = SmallVec<[i64; 6]>;
type Types = SmallVec<[Type; 8]>;

/// The signedness and the digits of a word such as `ui8`.
fn int_type_parts(word: &[u8]) -> Option<(Signedness, &[u8])> {
    let (signedness, digits) = match word {
        [b'i', digits @ ..] => (Signedness::Signless, digits),
        [b's', b'i', digits @ ..] => (Signedness::Signed, digits),
        [b'u', b'i', digits @ ..] => (Signedness::Unsigned, digits),
        _ => return None,
    };
    (!digits.is_empty() && digits.iter().all(u8::is_ascii_digit)).then_some((signedness, digits))
}

fn named_type(word: &[u8]) -> Option<Type> {
    match word {
        b"index" => Some(Type::INDEX),
        b"none" => Some(Type::NONE),
        [b'f' | b'b' | b't', ..] => FloatFormat::from_name(word).map(Type::float),
        _ => None,
    }
}

#[inline]
fn is_container(word: &[u8]) -> bool {
    matches!(word, b"memref" | b"tensor" | b"vector" | b"complex" | b"tuple")
}

impl<'a> Reader<'a> {
    /// Whether a type is next.
    pub fn at_type(&self) -> bool {
        let word = self.peek_word();
        matches!(self.peek(), b'(' | b'!')
            || named_type(word).is_some()
            || is_container(word)
            || int_type_parts(word).is_some()
    }

    /// Consumes a type.
    #[inline]
    pub fn ty(&mut self) -> Result<Type> {
        match self.peek() {
            b'i' if self.eat_keyword("index") => Ok(Type::INDEX),
            b'i' if self.eat_keyword("i32") => Ok(Type::I32),
            b'i' if self.eat_keyword("i64") => Ok(Type::I64),
            b'f' if self.eat_keyword("f32") => Ok(Type::F32),
            b'f' if self.eat_keyword("f64") => Ok(Type::F64),
            _ => self.rarer_type(),
        }
    }

    #[inline(never)]
    fn rarer_type(&mut self) -> Result<Type> {
        let word = self.peek_word();
        match self.peek() {
            _ if is_container(word) => {
                self.memoized(self.offset + word.len(), Self::container).map(TypeOrAttr::unwrap_type)
            }
            b'!' => self.alias_or_dialect_symbol().map(TypeOrAttr::unwrap_type),
            b'(' => self.composite(Self::function_type),
            _ => match named_type(word) {
                Some(ty) => {
                    self.skip(word);
                    Ok(ty)
                }
                None => self.int_type(word),
            },
        }
    }

    /// Consumes one type or more, with commas between them.
    #[inline]
    pub fn type_list(&mut self, types: &mut impl Extend<Type>) -> Result<()> {
        loop {
            types.extend([self.ty()?]);
            if !self.eat(b',') {
                return Ok(());
            }
        }
    }

    /// Consumes `(a, b)` or `()`.
    #[inline]
    pub fn paren_types(&mut self, types: &mut impl Extend<Type>) -> Result<()> {
        self.delimited(*b"()", "", |reader| reader.ty().map(|ty| types.extend([ty])))
    }

    /// Consumes what follows the arrow of a function type: one type, or a list in parentheses.
    #[inline]
    pub fn result_types(&mut self, types: &mut impl Extend<Type>) -> Result<()> {
        if self.peek() == b'(' { self.paren_types(types) } else { self.ty().map(|ty| types.extend([ty])) }
    }

    fn function_type(&mut self) -> Result<Type> {
        let (mut inputs, mut results) = (Types::new(), Types::new());
        self.paren_types(&mut inputs)?;
        if !self.eat_str("->") {
            return Err(self.expected("'->' in function type"));
        }
        self.result_types(&mut results)?;
        Ok(Type::function(self.cx, &inputs, &results))
    }

    fn int_type(&mut self, word: &[u8]) -> Result<Type> {
        let (signedness, digits) = int_type_parts(word).ok_or_else(|| self.expected("non-function type"))?;
        let Some(width) = parse_u64(digits, 10).filter(|&width| width <= Type::MAX_INT_WIDTH.into()) else {
            return Err(self.error(format_args!("integer bitwidth is limited to {} bits", Type::MAX_INT_WIDTH)));
        };
        self.skip(word);
        Ok(Type::int_with(self.cx, width as u32, signedness))
    }

    fn container(&mut self) -> Result<TypeOrAttr> {
        let (start, word) = (self.offset, self.peek_word());
        self.skip(word);
        let ty = match word {
            b"memref" => self.memref_type(start),
            b"tensor" => self.tensor_type(),
            b"vector" => self.vector_type(start),
            b"complex" => self.complex_type(),
            _ => self.list(*b"<>", " in tuple type", Self::ty).map(|types| Type::tuple(self.cx, &types)),
        };
        ty.map(TypeOrAttr::Type)
    }

    /// Consumes a type, and fails with `message` unless it is `allowed`.
    fn element_type(&mut self, message: &str, allowed: fn(&TypeKind) -> bool) -> Result<Type> {
        let start = self.offset;
        let element = self.ty()?;
        if allowed(element.kind(self.cx)) { Ok(element) } else { Err(self.error_at(start, message)) }
    }

    fn complex_type(&mut self) -> Result<Type> {
        self.expect_in(b'<', " in complex type")?;
        let is_number = |kind: &TypeKind| matches!(kind, TypeKind::Int { .. } | TypeKind::Float(_));
        let element = self.element_type("invalid element type for complex", is_number)?;
        self.expect_in(b'>', " in complex type")?;
        Ok(Type::complex(self.cx, element))
    }

    /// Consumes the decimal size of a dimension. In `0x4xf32`, that is `0`.
    pub fn dimension(&mut self) -> Result<i64> {
        let digits = &self.text[self.offset..chars::run_end(DIGIT, self.text, self.offset)];
        let size = parse_u64(digits, 10).and_then(|size| i64::try_from(size).ok()).filter(|_| !digits.is_empty());
        size.inspect(|_| self.skip(digits)).ok_or_else(|| self.error("invalid dimension"))
    }

    fn dimension_separator(&mut self) -> Result<()> {
        self.expect_in(b'x', " in dimension list")
    }

    /// Consumes `4x?x`, or gives `None` for `*x`.
    fn shape(&mut self) -> Result<Option<Shape>> {
        if self.eat(b'*') {
            return self.dimension_separator().map(|()| None);
        }
        let mut shape = Shape::new();
        while matches!(self.peek(), b'?' | b'0'..=b'9') {
            shape.push(if self.eat(b'?') { DYNAMIC } else { self.dimension()? });
            self.dimension_separator()?;
        }
        Ok(Some(shape))
    }

    fn vector_type(&mut self, start: usize) -> Result<Type> {
        self.expect_in(b'<', " in vector type")?;
        let (mut shape, mut scalable) = (Shape::new(), SmallVec::<[bool; 8]>::new());
        while matches!(self.peek(), b'[' | b'0'..=b'9') {
            let bracketed = self.eat(b'[');
            shape.push(self.dimension()?);
            scalable.push(bracketed);
            if bracketed && !self.eat(b']') {
                return Err(self.error("missing ']' closing scalable dimension"));
            }
            self.dimension_separator()?;
        }
        let message = "failed to verify 'elementType': VectorElementTypeInterface instance";
        let element = self.element_type(message, is_scalar_or_foreign)?;
        self.expect_in(b'>', " in vector type")?;
        if shape.contains(&0) {
            return Err(self.error_at(start, "vector types must have positive constant sizes but got 0"));
        }
        Ok(Type::vector_with(self.cx, &shape, &scalable, element))
    }

    fn tensor_type(&mut self) -> Result<Type> {
        self.expect_in(b'<', " in tensor type")?;
        let shape = self.shape()?;
        let element = self.element_type("invalid tensor element type", is_tensor_element)?;
        let encoding = if self.eat(b',') && self.peek() != b'>' { Some(self.attribute()?) } else { None };
        if shape.is_none() && encoding.is_some() {
            return Err(self.error("cannot apply encoding to unranked tensor"));
        }
        self.expect_in(b'>', " in tensor type")?;
        Ok(match shape {
            Some(shape) => Type::tensor_with(self.cx, &shape, element, encoding),
            None => Type::unranked_tensor(self.cx, element),
        })
    }

    fn memref_type(&mut self, start: usize) -> Result<Type> {
        self.expect_in(b'<', " in memref type")?;
        let shape = self.shape()?;
        let element = self.element_type("invalid memref element type", |kind| {
            is_tensor_element(kind) || matches!(kind, TypeKind::MemRef(_) | TypeKind::UnrankedMemRef { .. })
        })?;
        let (layout, memory_space) = self.layout_and_memory_space(shape.is_some())?;
        let Some(shape) = shape else {
            return self
                .check_memory_space(start, memory_space)
                .map(|()| Type::unranked_memref(self.cx, element, memory_space));
        };
        self.check_layout(start, layout, shape.len())?;
        self.check_memory_space(start, memory_space)?;
        Ok(Type::memref_with(self.cx, &shape, element, layout, memory_space))
    }

    /// Consumes the rest of a memref type.
    fn layout_and_memory_space(&mut self, ranked: bool) -> Result<(Option<Attribute>, Option<Attribute>)> {
        let (mut layout, mut memory_space) = (None, None);
        while self.eat(b',') {
            let attr = self.attribute()?;
            let is_layout = match attr.kind(self.cx) {
                AttrKind::AffineMap(_) | AttrKind::Strided(_) => true,
                // Only its place tells what an attribute of another dialect is.
                AttrKind::Opaque { .. } | AttrKind::Dialect { .. } => layout.is_none() && self.peek() == b',',
                _ => false,
            };
            match (is_layout, memory_space) {
                (true, _) if !ranked => return Err(self.error("cannot have affine map for unranked memref type")),
                (true, Some(_)) => return Err(self.error("expected memory space to be last in memref type")),
                (false, Some(_)) => return Err(self.error("multiple memory spaces specified in memref type")),
                (true, None) => layout = Some(attr),
                (false, None) => memory_space = Some(attr),
            }
        }
        if self.eat(b'>') { Ok((layout, memory_space)) } else { Err(self.expected("',' or '>' in memref type")) }
    }

    fn check_layout(&self, start: usize, layout: Option<Attribute>, rank: usize) -> Result<()> {
        match layout.map(|layout| layout.kind(self.cx)) {
            Some(AttrKind::AffineMap(map)) if map.dims as usize != rank => Err(self.error_at(
                start,
                format_args!("memref layout mismatch between rank and affine map: {rank} != {}", map.dims),
            )),
            Some(AttrKind::Strided(layout)) if layout.strides.len() != rank => {
                Err(self.error_at(start, "expected the number of strides to match the rank"))
            }
            _ => Ok(()),
        }
    }

    fn check_memory_space(&self, start: usize, memory_space: Option<Attribute>) -> Result<()> {
        use AttrKind::{Dialect, Dictionary, Int, Opaque, String};
        match memory_space.map(|space| space.kind(self.cx)) {
            None | Some(Int { .. } | String { .. } | Dictionary(_) | Dialect { .. } | Opaque { .. }) => Ok(()),
            _ => Err(self.error_at(start, "unsupported memory space Attribute")),
        }
    }
}

/// A type of another dialect gets the benefit of the doubt.
fn is_scalar_or_foreign(kind: &TypeKind) -> bool {
    matches!(
        kind,
        TypeKind::Index | TypeKind::Int { .. } | TypeKind::Float(_) | TypeKind::Dialect { .. } | TypeKind::Opaque(_)
    )
}

fn is_tensor_element(kind: &TypeKind) -> bool {
    is_scalar_or_foreign(kind) || matches!(kind, TypeKind::Complex(_) | TypeKind::Vector(_))
}
