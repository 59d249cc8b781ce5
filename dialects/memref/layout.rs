//! Arithmetic on sizes and strides that may be [`DYNAMIC`], and the checks on memref types that several ops share.

use std::fmt;

use oxlir_ir::{Attribute, Body, Builder, Context, DYNAMIC, MemRefType, Op, Result, Speculation, Strides, Type, Value};

/// A product, which is dynamic if it cannot be known or does not fit.
pub fn multiply(a: i64, b: i64) -> i64 {
    match (a, b) {
        (0, _) | (_, 0) => 0,
        (DYNAMIC, _) | (_, DYNAMIC) => DYNAMIC,
        _ => a.checked_mul(b).unwrap_or(DYNAMIC),
    }
}

/// A sum, which is dynamic if it cannot be known or does not fit.
pub fn add(a: i64, b: i64) -> i64 {
    if a == DYNAMIC || b == DYNAMIC { DYNAMIC } else { a.checked_add(b).unwrap_or(DYNAMIC) }
}

/// Shows a size, stride or offset in a message.
pub struct Extent(pub i64);

impl fmt::Display for Extent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0 == DYNAMIC { f.write_str("dynamic") } else { self.0.fmt(f) }
    }
}

/// Where the elements of a strided memref are.
#[derive(Clone, PartialEq, Eq)]
pub struct Geometry {
    pub sizes: Strides,
    pub strides: Strides,
    pub offset: i64,
}

impl Geometry {
    /// The geometry of `memref`, if it is strided.
    pub fn of(memref: &MemRefType, cx: &Context) -> Option<Self> {
        let (strides, offset) = memref.strides_and_offset(cx)?;
        Some(Self { sizes: Strides::from_slice(&memref.shape), strides, offset })
    }

    /// The offset, the sizes and the strides.
    pub fn numbers(&self) -> impl Iterator<Item = i64> {
        std::iter::once(self.offset).chain(self.sizes.iter().chain(&self.strides).copied())
    }

    /// The given dimensions, in the given order.
    pub fn select(&self, dims: impl IntoIterator<Item = usize>) -> Self {
        let (sizes, strides) = dims.into_iter().map(|dim| (self.sizes[dim], self.strides[dim])).unzip();
        Self { sizes, strides, offset: self.offset }
    }

    /// The type with this geometry, and with the elements and memory space of `source`.
    pub fn view_of(&self, source: &MemRefType, cx: &Context) -> Type {
        let layout = Attribute::strided(cx, &self.strides, self.offset);
        Type::memref_with(cx, &self.sizes, source.element, Some(layout), source.memory_space)
    }
}

/// Whether the layout maps each index to itself, as `strided<[1]>` does too.
pub fn has_identity_layout(memref: &MemRefType, cx: &Context) -> bool {
    let is_unit_stride =
        |layout: Attribute| layout.as_strided(cx).is_some_and(|it| *it.strides == [1] && it.offset == 0);
    memref.layout.is_none_or(is_unit_stride)
}

/// The type of a value in a field whose class has only ranked memrefs.
#[inline]
pub fn memref_of(body: &Body, value: Value) -> &MemRefType {
    body.ty(value).as_memref(body.cx()).expect("the field's class admits only ranked memrefs")
}

/// The geometry of a value in a field whose class has only strided memrefs.
pub fn geometry_of(body: &Body, value: Value) -> Geometry {
    Geometry::of(memref_of(body, value), body.cx()).expect("the field's class admits only strided memrefs")
}

/// The type that a builder gives to a view of `source`. Where `infer` has none it is the source's own, and the
/// verifier says what is wrong with the operands.
#[track_caller]
pub fn view_type(b: &Builder<'_>, source: Value, infer: impl FnOnce(&MemRefType) -> Option<Type>) -> Type {
    let ty = b.ty(source);
    ty.as_memref(b.cx()).and_then(infer).unwrap_or(ty)
}

/// The speculation of a view that is undefined when its sizes do not suit its source.
pub fn safe_if(proven: bool) -> Speculation {
    if proven { Speculation::Safe } else { Speculation::Unsafe }
}

/// An error unless `indices` has one entry for each dimension of `memref`.
#[inline]
pub fn require_subscripts(body: &Body, op: impl Into<Op>, memref: Value, indices: &[Value]) -> Result<()> {
    let (rank, found) = (memref_of(body, memref).rank(), indices.len());
    body.require(op, rank == found, format_args!("incorrect number of indices, expected {rank} but got {found}"))
}

/// An error unless `sizes` has one entry for each dynamic dimension of `memref`.
pub fn require_dynamic_sizes(body: &Body, op: impl Into<Op>, memref: Value, sizes: &[Value]) -> Result<()> {
    let (wanted, found) = (memref_of(body, memref).dynamic_dims(), sizes.len());
    let message = format_args!("needs one size operand for each dynamic dimension: expected {wanted}, got {found}");
    body.require(op, wanted == found, message)
}

/// An error if the op takes or gives a ranked memref whose layout is not the identity.
pub fn require_identity_layouts(body: &Body, op: impl Into<Op>, memrefs: [Value; 2]) -> Result<()> {
    let (cx, op) = (body.cx(), op.into());
    body.types(&memrefs).try_for_each(|ty| {
        let is_plain = ty.as_memref(cx).is_none_or(|memref| has_identity_layout(memref, cx));
        body.require(op, is_plain, format_args!("requires the identity layout, but got '{}'", ty.display(cx)))
    })
}

fn require_alike<T: PartialEq>(
    body: &Body,
    op: Op,
    memrefs: [Value; 2],
    what: &str,
    aspect: fn(Type, &Context) -> T,
) -> Result<()> {
    let (cx, [a, b]) = (body.cx(), memrefs.map(|memref| body.ty(memref)));
    let message = format_args!("requires the same {what} for '{}' and '{}'", a.display(cx), b.display(cx));
    body.require(op, aspect(a, cx) == aspect(b, cx), message)
}

/// An error unless two memrefs have the same type of elements.
pub fn require_same_element(body: &Body, op: impl Into<Op>, memrefs: [Value; 2]) -> Result<()> {
    require_alike(body, op.into(), memrefs, "element type", Type::element_type)
}

/// An error unless two memrefs are in the same memory space.
pub fn require_same_space(body: &Body, op: impl Into<Op>, memrefs: [Value; 2]) -> Result<()> {
    require_alike(body, op.into(), memrefs, "memory space", Type::memory_space)
}
