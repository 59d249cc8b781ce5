//! Attributes that hold many numbers: `dense<...>` and `array<...>`.
//!
//! Each number takes a whole count of little-endian bytes, `i1` too. A complex number is two numbers.

use crate::{AttrKind, Attribute, Context, DYNAMIC, FloatFormat, Type, TypeKind, WideInt};

/// One integer, or the bits of one floating-point number.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub enum Number {
    /// An integer, sign-extended unless its type is unsigned.
    Int(WideInt),
    /// The format and the bits.
    Float(FloatFormat, u128),
}

/// How the numbers of one type are stored.
#[derive(Clone, Copy)]
pub(crate) struct NumberLayout {
    pub ty: Type,
    pub width: u32,
    pub unsigned: bool,
    pub format: Option<FloatFormat>,
}

impl NumberLayout {
    /// The layout of an integer, index or floating-point type.
    #[inline(always)]
    pub fn of(cx: &Context, ty: Type) -> Option<Self> {
        Some(Self { ty, width: ty.bit_width(cx)?, unsigned: ty.is_unsigned_int(cx), format: ty.float_format(cx) })
    }

    /// The layout of the numbers in the elements of a shaped type, and how many make one element.
    pub fn of_elements(cx: &Context, shaped: Type) -> Option<(Self, usize)> {
        let element = shaped.element_type(cx)?;
        match element.kind(cx) {
            TypeKind::Complex(part) => Some((Self::of(cx, *part)?, 2)),
            _ => Some((Self::of(cx, element)?, 1)),
        }
    }

    /// The number of bytes. `i0` takes one, so that its elements can be counted.
    #[inline]
    pub fn size(self) -> usize {
        self.width.div_ceil(8).max(1) as usize
    }

    #[inline(always)]
    pub fn read(self, bytes: &[u8]) -> Number {
        match self.format {
            Some(format) => Number::Float(format, bytes.iter().rev().fold(0, |bits, &b| bits << 8 | u128::from(b))),
            None => Number::Int(WideInt::from_bytes(bytes).wrapped(self.width, !self.unsigned)),
        }
    }

    #[inline(always)]
    pub fn append(self, number: &Number, out: &mut Vec<u8>) {
        let end = out.len() + self.size();
        match number {
            Number::Int(value) => value.append_bits(self.width, out),
            Number::Float(_, bits) => out.extend_from_slice(&bits.to_le_bytes()),
        }
        out.resize(end, 0);
    }

    pub fn attribute(self, cx: &Context, number: Number) -> Attribute {
        match number {
            Number::Int(value) => Attribute::wide_int(cx, self.ty, value),
            Number::Float(_, bits) => Attribute::float_bits(cx, self.ty, bits),
        }
    }
}

/// The numbers of a `dense<...>` attribute, in row-major order.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct DenseElements {
    ty: Type,
    splat: bool,
    data: Box<[u8]>,
}

impl DenseElements {
    /// The shaped type.
    pub fn ty(&self) -> Type {
        self.ty
    }

    /// Whether one stored element stands for all.
    pub fn is_splat(&self) -> bool {
        self.splat
    }

    /// The stored elements, each number in whole little-endian bytes.
    pub fn bytes(&self) -> &[u8] {
        &self.data
    }

    pub(crate) fn layout(&self, cx: &Context) -> (NumberLayout, usize) {
        NumberLayout::of_elements(cx, self.ty).expect("the element type was checked on construction")
    }

    /// Every number in turn, a splat repeated. A complex element gives its real and then its imaginary part.
    pub fn numbers<'a>(&'a self, cx: &Context) -> impl Iterator<Item = Number> + use<'a> {
        let (layout, parts) = self.layout(cx);
        let count = self.ty.element_count(cx).map_or(usize::MAX, |count| (count as usize).saturating_mul(parts));
        self.data.chunks_exact(layout.size()).cycle().take(count).map(move |bytes| layout.read(bytes))
    }

    /// Reads the numbers as rows of coordinates, and finds the first row that lies outside `shape`.
    pub(crate) fn first_outside(&self, cx: &Context, shape: &[i64]) -> Option<usize> {
        let outside = self.numbers(cx).zip(shape.iter().cycle()).position(|(coordinate, &size)| {
            !matches!(coordinate, Number::Int(value) if value.to_i64().is_some_and(|value| (0..size).contains(&value)))
        });
        outside.map(|position| position / shape.len())
    }

    /// The element at a row-major index: an integer, a float, or for a complex number an array of two.
    pub fn get(&self, cx: &Context, index: usize) -> Option<Attribute> {
        if self.ty.element_count(cx).is_some_and(|count| index as u64 >= count) {
            return None;
        }
        let (layout, parts) = self.layout(cx);
        let bytes = self.data.chunks_exact(layout.size() * parts).nth(if self.splat { 0 } else { index })?;
        let part = |bytes| layout.attribute(cx, layout.read(bytes));
        let (real, imaginary) = bytes.split_at(layout.size());
        Some(if parts == 1 { part(real) } else { Attribute::array(cx, &[part(real), part(imaginary)]) })
    }
}

/// The contents of an `array<...>` attribute.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub enum DenseArray {
    /// `array<i32: ...>`
    I32(Box<[i32]>),
    /// `array<i64: ...>`
    I64(Box<[i64]>),
    /// An array of any other integer or floating-point type.
    Other {
        /// The type of the elements.
        element: Type,
        /// Each element in whole little-endian bytes.
        data: Box<[u8]>,
    },
}

impl DenseArray {
    /// The type of the elements.
    pub fn element_type(&self) -> Type {
        match self {
            Self::I32(_) => Type::I32,
            Self::I64(_) => Type::I64,
            Self::Other { element, .. } => *element,
        }
    }

    /// The element at `index`.
    pub fn get(&self, cx: &Context, index: usize) -> Option<Number> {
        match self {
            Self::I32(values) => Some(Number::Int(i64::from(*values.get(index)?).into())),
            Self::I64(values) => Some(Number::Int((*values.get(index)?).into())),
            Self::Other { element, data } => {
                let layout = NumberLayout::of(cx, *element)?;
                Some(layout.read(data.chunks_exact(layout.size()).nth(index)?))
            }
        }
    }

    /// Every element in turn.
    pub fn numbers<'a>(&'a self, cx: &'a Context) -> impl Iterator<Item = Number> + 'a {
        (0..).map_while(|index| self.get(cx, index))
    }

    pub(crate) fn stored_len(&self) -> usize {
        match self {
            Self::I32(values) => values.len(),
            Self::I64(values) => values.len(),
            Self::Other { data, .. } => data.len(),
        }
    }
}

/// Construction of dense attributes.
impl Attribute {
    /// `array<i32: values>`
    pub fn i32_array(cx: &Context, values: &[i32]) -> Attribute {
        Attribute::new(cx, AttrKind::DenseArray(DenseArray::I32(values.into())))
    }

    /// `array<i64: values>`
    pub fn i64_array(cx: &Context, values: &[i64]) -> Attribute {
        Attribute::new(cx, AttrKind::DenseArray(DenseArray::I64(values.into())))
    }

    /// `array<element: ...>`, from each element in whole little-endian bytes.
    ///
    /// # Panics
    /// If `element` is no type of numbers, or `data` ends within an element.
    pub fn dense_array(cx: &Context, element: Type, data: Vec<u8>) -> Attribute {
        let layout = NumberLayout::of(cx, element).expect("a dense array needs an integer or floating-point type");
        assert!(data.len().is_multiple_of(layout.size()), "a dense array needs whole elements");
        let array = match element {
            Type::I32 => DenseArray::I32(data.as_chunks().0.iter().copied().map(i32::from_le_bytes).collect()),
            Type::I64 => DenseArray::I64(data.as_chunks().0.iter().copied().map(i64::from_le_bytes).collect()),
            _ => DenseArray::Other { element, data: data.into() },
        };
        Attribute::new(cx, AttrKind::DenseArray(array))
    }

    /// `dense<...> : ty`, from one element or from all, each number in whole little-endian bytes.
    ///
    /// Gives `None` unless `ty` is a shaped type of numbers and `data` has one of those two sizes.
    pub fn dense_from_bytes(cx: &Context, ty: Type, mut data: Vec<u8>) -> Option<Attribute> {
        let (layout, parts) = NumberLayout::of_elements(cx, ty)?;
        let size = layout.size() * parts;
        if data.len() != size && ty.element_count(cx)?.checked_mul(size as u64)? != data.len() as u64 {
            return None;
        }
        let splat = !data.is_empty() && data[size..] == data[..data.len() - size];
        if splat {
            data.truncate(size);
        }
        Some(Attribute::new(cx, AttrKind::Dense(DenseElements { ty, splat, data: data.into() })))
    }

    /// `dense<[elements]> : ty`, from integer or float attributes. One element makes a splat.
    ///
    /// # Panics
    /// If the elements do not suit `ty` in type or in number.
    pub fn dense(cx: &Context, ty: Type, elements: &[Attribute]) -> Attribute {
        let (layout, _) = NumberLayout::of_elements(cx, ty).expect("dense elements need a shaped type of numbers");
        let mut data = Vec::new();
        for element in elements {
            let number = element.as_number(cx).filter(|_| element.ty(cx) == Some(layout.ty));
            layout.append(&number.expect("a dense element must have the element type"), &mut data);
        }
        Attribute::dense_from_bytes(cx, ty, data).expect("the number of dense elements must suit the shape")
    }

    /// `dense<element> : ty`
    ///
    /// # Panics
    /// If `element` is no number of the element type of `ty`.
    pub fn splat(cx: &Context, ty: Type, element: Attribute) -> Attribute {
        Attribute::dense(cx, ty, &[element])
    }

    /// `sparse<coordinates, values> : ty`. `values` is a one-dimensional dense attribute, and `coordinates` holds, row
    /// after row, the place of each of its elements.
    ///
    /// # Panics
    /// If `ty` has no static shape, `values` has another element type, or the coordinates do not fit.
    pub fn sparse(cx: &Context, ty: Type, coordinates: &[i64], values: Attribute) -> Attribute {
        let shape = ty.shape(cx).filter(|shape| !shape.contains(&DYNAMIC));
        let shape = shape.expect("a sparse attribute needs a static shape");
        let is_dense = matches!(values.kind(cx), AttrKind::Dense(_) | AttrKind::DenseStrings { .. });
        let list = values.ty(cx).filter(|list| is_dense && list.element_type(cx) == ty.element_type(cx));
        let Some(&[count]) = list.and_then(|list| list.shape(cx)) else {
            panic!("sparse values must be a one-dimensional dense attribute of the element type");
        };
        assert!(coordinates.len() == count as usize * shape.len(), "each sparse value needs one row of coordinates");
        let rows = Type::tensor(cx, &[count, shape.len() as i64], Type::I64);
        let bytes = coordinates.iter().flat_map(|coordinate| coordinate.to_le_bytes()).collect();
        let indices = Attribute::dense_from_bytes(cx, rows, bytes).expect("the rows were counted");
        let outside = indices.as_dense(cx).and_then(|indices| indices.first_outside(cx, shape));
        assert!(outside.is_none(), "sparse coordinates must lie within the shape");
        Attribute::new(cx, AttrKind::Sparse { ty, indices, values })
    }

    /// `dense_resource<key> : ty`. [`FileMetadata::set_blob`](crate::text::FileMetadata::set_blob) gives the data.
    ///
    /// # Panics
    /// If `ty` is no shaped type.
    pub fn dense_resource(cx: &Context, ty: Type, key: impl AsRef<[u8]>) -> Attribute {
        assert!(ty.element_type(cx).is_some(), "a dense resource needs a shaped type");
        Attribute::new(cx, AttrKind::DenseResource { ty, key: Attribute::string(cx, key) })
    }

    /// `dense<["a", "b"]> : ty`, from string attributes. One string makes a splat.
    pub fn dense_strings(cx: &Context, ty: Type, strings: &[Attribute]) -> Attribute {
        let splat = !strings.is_empty() && strings.iter().all(|&string| string == strings[0]);
        Attribute::new(cx, AttrKind::DenseStrings { ty, strings: if splat { &strings[..1] } else { strings }.into() })
    }
}
