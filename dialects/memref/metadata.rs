//! Asking a memref for its rank, sizes, strides and address.

use oxlir_ir::classes::{AnyMemRef, Index};
use oxlir_ir::{
    Body, Builder, Context, MemRefType, Op, Poisonous, Result, Speculatable, Speculation, Type, TypedOp, Value,
    Verifier, ViewLike, op,
};

use super::layout::{memref_of, safe_if, view_type};
use super::{DimensionedMemRef, StridedMemRef, ViewOfOperand};

/// The size of one dimension. An index that is not below the rank is undefined behaviour.
///
/// ```mlir
/// func.func @columns(%a: memref<4x?xf32>) -> index {
///   %c1 = arith.constant 1 : index
///   %0 = memref.dim %a, %c1 : memref<4x?xf32>
///   return %0 : index
/// }
/// ```
#[op(
    "memref.dim",
    format = "attr-dict $source `,` $index `:` type($source)",
    traits(NoMemoryEffect),
    implements(oxlir_ir::Borrows = (), Speculatable = IfBelowRank, Poisonous = false)
)]
pub struct Dim {
    source: Operand<DimensionedMemRef>,
    index: Operand<Index>,
    #[name("dim")]
    result: Output<Index>,
}

impl Dim {
    /// The dimension that is asked for, if it is a constant and the source is known to have it.
    pub fn dimension(self, body: &Body) -> Option<usize> {
        let rank = body.ty(self.source(body)).as_memref(body.cx())?.rank();
        usize::try_from(body.const_int(self.index(body))?).ok().filter(|&dim| dim < rank)
    }
}

struct IfBelowRank;

impl Speculatable for IfBelowRank {
    fn speculation(&self, body: &Body, op: Op) -> Speculation {
        safe_if(Dim::from_op_unchecked(op).dimension(body).is_some())
    }
}

/// The number of dimensions.
///
/// ```mlir
/// func.func @rank(%a: memref<*xf32>) -> index {
///   %0 = memref.rank %a : memref<*xf32>
///   return %0 : index
/// }
/// ```
#[op(
    "memref.rank",
    format = "$memref attr-dict `:` type($memref)",
    traits(Pure),
    implements(oxlir_ir::Borrows = (), Poisonous = false)
)]
pub struct Rank {
    memref: Operand<AnyMemRef>,
    result: Output<Index>,
}

/// The address of the underlying buffer, without the memref's offset.
///
/// ```mlir
/// func.func @address(%a: memref<4xf32>) -> index {
///   %0 = memref.extract_aligned_pointer_as_index %a : memref<4xf32> -> index
///   return %0 : index
/// }
/// ```
#[op(
    "memref.extract_aligned_pointer_as_index",
    format = "$source `:` type($source) `->` type($result) attr-dict",
    traits(Pure),
    implements(Poisonous = false)
)]
pub struct ExtractAlignedPointerAsIndex {
    source: Operand<AnyMemRef>,
    #[name("intptr")]
    result: Output<Index>,
}

/// Takes a memref apart into what [`ReinterpretCast`](super::ReinterpretCast) would make it from.
///
/// ```mlir
/// func.func @parts(%a: memref<?x8xf32>) {
///   %base, %offset, %sizes:2, %strides:2 = memref.extract_strided_metadata %a
///     : memref<?x8xf32> -> memref<f32>, index, index, index, index, index
///   return
/// }
/// ```
#[op(
    "memref.extract_strided_metadata",
    format = "$source `:` type($source) `->` type(results) attr-dict",
    verify = verify_metadata,
    builder = false,
    traits(Pure, SameVariadicSize),
    implements(ViewLike = ViewOfOperand::RELAID, Poisonous = false)
)]
pub struct ExtractStridedMetadata {
    source: Operand<StridedMemRef>,
    /// The start of the underlying buffer, as a memref of rank 0.
    #[name("base_buffer")]
    base_buffer: Output<StridedMemRef>,
    #[name("offset")]
    offset: Output<Index>,
    #[name("sizes")]
    sizes: Outputs<Index>,
    #[name("strides")]
    strides: Outputs<Index>,
}

fn base_type(source: &MemRefType, cx: &Context) -> Type {
    Type::memref_with(cx, &[], source.element, None, source.memory_space)
}

fn verify_metadata(op: ExtractStridedMetadata, v: &Verifier<'_>) -> Result<()> {
    let (cx, source) = (v.cx(), memref_of(v, op.source(v)));
    let (base, rank) = (base_type(source, cx), source.rank());
    v.require(
        op,
        v.ty(op.base_buffer(v)) == base,
        format_args!("expected the base buffer to be '{}'", base.display(cx)),
    )?;
    v.require(
        op,
        op.sizes(v).len() == rank,
        format_args!("expected a size and a stride for each of the {rank} dimensions"),
    )
}

/// Builds [`memref.extract_strided_metadata`](ExtractStridedMetadata).
#[track_caller]
pub fn extract_strided_metadata(b: &Builder<'_>, source: Value) -> ExtractStridedMetadata {
    let base = view_type(b, source, |source| Some(base_type(source, b.cx())));
    let indices = vec![Type::INDEX; b.ty(source).shape(b.cx()).map_or(0, <[i64]>::len)];
    ExtractStridedMetadata::build(b, source, base, &indices, &indices)
}
