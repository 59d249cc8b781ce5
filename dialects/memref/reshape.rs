//! Views of the same elements, in the same order, in another shape.

use std::ops::Range;

use oxlir_ir::classes::{AnyMemRef, Index};
use oxlir_ir::text::{INDEX_LIST, Mixed};
use oxlir_ir::{
    Body, Builder, Context, DYNAMIC, I64ArrayAttr, MemRefType, Op, Poisonous, Result, Speculatable, Speculation,
    Strides, Type, Value, Verifier, ViewLike, op,
};

use super::layout::{
    Extent, Geometry, has_identity_layout, memref_of, multiply, require_identity_layouts, require_same_element,
    safe_if, view_type,
};
use super::{ReassociationAttr, ShapeMemRef, StridedMemRef, ViewOfOperand};

/// Views a dense memref in the shape that a second memref holds. The number of elements must stay the same.
///
/// ```mlir
/// func.func @fold(%a: memref<32xf32>, %shape: memref<2xindex>) {
///   %0 = memref.reshape %a(%shape) : (memref<32xf32>, memref<2xindex>) -> memref<?x?xf32>
///   return
/// }
/// ```
#[op(
    "memref.reshape",
    format = "$source `(` $shape `)` attr-dict `:` functional-type(operands, results)",
    verify = verify_reshape,
    implements(ViewLike = ViewOfOperand::RELAID)
)]
pub struct Reshape {
    source: Operand<AnyMemRef>,
    #[effects(Read)]
    shape: Operand<ShapeMemRef>,
    #[name("reshape")]
    result: Output<AnyMemRef>,
}

fn verify_reshape(op: Reshape, v: &Verifier<'_>) -> Result<()> {
    let memrefs = [op.source(v), op.result(v)];
    require_same_element(v, op, memrefs)?;
    require_identity_layouts(v, op, memrefs)?;
    let Some(result) = v.ty(op.result(v)).as_memref(v.cx()) else { return Ok(()) };
    let (length, rank) = (memref_of(v, op.shape(v)).shape[0], result.rank());
    let message = format_args!("the length of the shape operand is {}, but the result has rank {rank}", Extent(length));
    v.require(op, usize::try_from(length) == Ok(rank), message)
}

/// Splits each dimension into a group of dimensions. It is undefined behaviour if the sizes of a group do not multiply
/// to the size that was split.
///
/// ```mlir
/// func.func @rows(%a: memref<?x32xf32>, %n: index) {
///   %0 = memref.expand_shape %a [[0, 1], [2]] output_shape [%n, 4, 32] : memref<?x32xf32> into memref<?x4x32xf32>
///   return
/// }
/// ```
#[op(
    "memref.expand_shape",
    format = "$source $reassociation `output_shape` custom<INDEX_LIST>($output_shape, $static_output_shape) attr-dict \
              `:` type($source) `into` type($result)",
    verify = verify_expand,
    builder = false,
    traits(NoMemoryEffect),
    implements(ViewLike = ViewOfOperand::WINDOW, Speculatable = IfSizesAreStatic, Poisonous = false)
)]
pub struct ExpandShape {
    source: Operand<StridedMemRef>,
    reassociation: Prop<ReassociationAttr>,
    /// The result's sizes that are values; [`Self::mixed_output_shape`] has all.
    output_shape: Operands<Index>,
    static_output_shape: Prop<I64ArrayAttr>,
    #[name("expand_shape")]
    result: Output<StridedMemRef>,
}

impl ExpandShape {
    /// Every size of the result, as a number or a value.
    pub fn mixed_output_shape(self, body: &Body) -> impl Iterator<Item = Mixed> + '_ {
        Mixed::join(self.output_shape(body), self.static_output_shape(body))
    }
}

/// Merges each group of neighbouring dimensions into one. A group with gaps in memory is undefined behaviour.
///
/// ```mlir
/// func.func @flatten(%a: memref<?x4x32xf32>) {
///   %0 = memref.collapse_shape %a [[0], [1, 2]] : memref<?x4x32xf32> into memref<?x128xf32>
///   return
/// }
/// ```
#[op(
    "memref.collapse_shape",
    format = "$source $reassociation attr-dict `:` type($source) `into` type($result)",
    verify = verify_collapse,
    builder = false,
    traits(NoMemoryEffect),
    implements(ViewLike = ViewOfOperand::WINDOW, Speculatable = IfContiguous, Poisonous = false)
)]
pub struct CollapseShape {
    source: Operand<StridedMemRef>,
    reassociation: Prop<ReassociationAttr>,
    #[name("collapse_shape")]
    result: Output<StridedMemRef>,
}

/// The groups as ranges, if they name each of `rank` dimensions once and in order. No groups at all fit any rank.
fn ranges(groups: &[Vec<i64>], rank: usize) -> Option<Vec<Range<usize>>> {
    let mut end = 0;
    let next = |group: &Vec<i64>| {
        end += group.len();
        end - group.len()..end
    };
    (groups.is_empty() || groups.iter().flatten().copied().eq(0..rank as i64))
        .then(|| groups.iter().map(next).collect())
}

fn merged_size(sizes: &[i64]) -> i64 {
    if sizes.contains(&DYNAMIC) { DYNAMIC } else { sizes.iter().copied().fold(1, multiply) }
}

/// Checks that `groups` lead from the one shape to the other, and returns them as ranges.
fn verify_groups(
    op: Op,
    body: &Body,
    groups: &[Vec<i64>],
    collapsed: &[i64],
    expanded: &[i64],
) -> Result<Vec<Range<usize>>> {
    let (found, wanted, rank) = (groups.len(), collapsed.len(), expanded.len());
    body.require(op, wanted <= rank, format_args!("the collapsed rank {wanted} is above the expanded rank {rank}"))?;
    body.require(
        op,
        found == wanted,
        format_args!("invalid number of reassociation groups: found {found}, expected {wanted}"),
    )?;
    let disordered = || {
        body.error(op, format_args!("reassociation must name each of the {rank} expanded dimensions once, in order"))
    };
    let groups = ranges(groups, rank).ok_or_else(disordered)?;
    body.require(
        op,
        wanted > 0 || merged_size(expanded) == 1,
        "rank 0 memrefs can only be extended/collapsed with/from ones",
    )?;
    for (dim, (group, &size)) in groups.iter().zip(collapsed).enumerate() {
        let merged = merged_size(&expanded[group.clone()]);
        let message =
            format_args!("collapsed dim {dim} is {}, but the size of its group is {}", Extent(size), Extent(merged));
        body.require(op, size == merged, message)?;
    }
    Ok(groups)
}

/// The type of `source` in a new shape. `strides` finds the new strides, if the source is not dense.
fn reshaped(
    source: &MemRefType,
    cx: &Context,
    sizes: &[i64],
    strides: impl FnOnce(&Geometry) -> Option<Strides>,
) -> Option<Type> {
    if has_identity_layout(source, cx) {
        return Some(Type::memref_with(cx, sizes, source.element, None, source.memory_space));
    }
    let from = Geometry::of(source, cx)?;
    Some(
        Geometry { sizes: Strides::from_slice(sizes), strides: strides(&from)?, offset: from.offset }
            .view_of(source, cx),
    )
}

fn expanded_type(source: &MemRefType, cx: &Context, groups: &[Range<usize>], sizes: &[i64]) -> Option<Type> {
    reshaped(source, cx, sizes, |from| {
        let mut strides = Strides::from_elem(1, sizes.len());
        for (group, &innermost) in groups.iter().zip(&from.strides) {
            let mut stride = innermost;
            for dim in group.clone().rev() {
                strides[dim] = stride;
                stride = multiply(stride, sizes[dim]);
            }
        }
        Some(strides)
    })
}

/// The stride of a group of dimensions once merged, or `None` if the group is known to have gaps.
fn merged_stride(sizes: &[i64], strides: &[i64]) -> Option<i64> {
    let innermost = sizes.iter().rposition(|&size| size != 1).unwrap_or(0);
    // A dynamic size may turn out to be 1, and then its stride says nothing.
    let merged = if innermost > 0 && sizes[innermost] == DYNAMIC { DYNAMIC } else { *strides.get(innermost)? };
    let mut wanted = merged;
    for dim in (0..innermost).rev() {
        wanted = multiply(wanted, sizes[dim + 1]);
        if sizes[dim] != 1 && wanted != DYNAMIC && strides[dim] != DYNAMIC && wanted != strides[dim] {
            return None;
        }
    }
    Some(merged)
}

fn collapsed_shape(source: &MemRefType, groups: &[Range<usize>]) -> Strides {
    groups.iter().map(|group| merged_size(&source.shape[group.clone()])).collect()
}

fn collapsed_type(source: &MemRefType, cx: &Context, groups: &[Range<usize>]) -> Option<Type> {
    reshaped(source, cx, &collapsed_shape(source, groups), |from| {
        groups.iter().map(|group| merged_stride(&from.sizes[group.clone()], &from.strides[group.clone()])).collect()
    })
}

fn require_result_type(op: Op, body: &Body, wanted: Option<Type>) -> Result<()> {
    let wanted = wanted.ok_or_else(|| body.error(op, "invalid source layout map or collapsing non-contiguous dims"))?;
    let (cx, found) = (body.cx(), body.ty(body.result(op)));
    body.require(
        op,
        found == wanted,
        format_args!("expected result type to be '{}' but found '{}'", wanted.display(cx), found.display(cx)),
    )
}

fn verify_expand(op: ExpandShape, v: &Verifier<'_>) -> Result<()> {
    let (source, result) = (memref_of(v, op.source(v)), memref_of(v, op.result(v)));
    let groups = verify_groups(op.into(), v, &op.reassociation(v), &source.shape, &result.shape)?;
    require_result_type(op.into(), v, expanded_type(source, v.cx(), &groups, &result.shape))?;
    v.require_index_list(
        op,
        "output shape",
        ExpandShape::OUTPUT_SHAPE,
        ExpandShape::STATIC_OUTPUT_SHAPE,
        result.rank(),
    )?;
    let wrong = result
        .shape
        .iter()
        .zip(op.static_output_shape(v))
        .position(|(&stated, &given)| stated != DYNAMIC && stated != given);
    wrong.map_or(Ok(()), |dim| Err(v.error(op, format_args!("invalid output shape provided at pos {dim}"))))
}

fn verify_collapse(op: CollapseShape, v: &Verifier<'_>) -> Result<()> {
    let (source, result) = (memref_of(v, op.source(v)), memref_of(v, op.result(v)));
    let groups = verify_groups(op.into(), v, &op.reassociation(v), &result.shape, &source.shape)?;
    require_result_type(op.into(), v, collapsed_type(source, v.cx(), &groups))
}

struct IfSizesAreStatic;

impl Speculatable for IfSizesAreStatic {
    fn speculation(&self, body: &Body, op: Op) -> Speculation {
        safe_if(memref_of(body, ExpandShape(op).source(body)).dynamic_dims() == 0)
    }
}

struct IfContiguous;

impl Speculatable for IfContiguous {
    fn speculation(&self, body: &Body, op: Op) -> Speculation {
        let (cx, source) = (body.cx(), memref_of(body, CollapseShape(op).source(body)));
        // The verifier finds every gap between static strides.
        let is_static = |from: Geometry| source.dynamic_dims() == 0 && !from.strides.contains(&DYNAMIC);
        safe_if(has_identity_layout(source, cx) || Geometry::of(source, cx).is_some_and(is_static))
    }
}

fn owned(groups: &[&[i64]]) -> Vec<Vec<i64>> {
    groups.iter().map(|group| group.to_vec()).collect()
}

/// Builds [`memref.expand_shape`](ExpandShape), and infers its type. `groups` has the result's dimensions for each of
/// the source's.
#[track_caller]
pub fn expand_shape(b: &Builder<'_>, source: Value, groups: &[&[i64]], shape: &[Mixed]) -> Value {
    let (groups, (values, sizes)) = (owned(groups), Mixed::split(shape));
    let ty = view_type(b, source, |memref| {
        expanded_type(memref, b.cx(), &ranges(&groups, sizes.len()).unwrap_or_default(), &sizes)
    });
    b.result(ExpandShape::build(b, source, groups, &values, &sizes, ty))
}

/// Builds [`memref.collapse_shape`](CollapseShape), and infers its type. `groups` has the source's dimensions for each
/// of the result's.
#[track_caller]
pub fn collapse_shape(b: &Builder<'_>, source: Value, groups: &[&[i64]]) -> Value {
    let (cx, groups) = (b.cx(), owned(groups));
    let ty = view_type(b, source, |memref| {
        // Groups that are wrong still get a type of their rank, so that the verifier names the real fault.
        let dense = |shape: &[i64]| Some(Type::memref(cx, shape, memref.element));
        let Some(ranges) = ranges(&groups, memref.rank()) else { return dense(&vec![DYNAMIC; groups.len()]) };
        collapsed_type(memref, cx, &ranges).or_else(|| dense(&collapsed_shape(memref, &ranges)))
    });
    b.result(CollapseShape::build(b, source, groups, ty))
}
