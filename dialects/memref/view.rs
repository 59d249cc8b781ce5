//! Views with other elements, or with the dimensions in another order.

use oxlir_ir::classes::{Index, MemRef};
use oxlir_ir::{
    AffineExpr, AffineMap, AffineMapAttr, Attribute, Builder, DYNAMIC, Directive, Poisonous, Result, Value, Verifier,
    ViewLike, op,
};

use super::layout::{
    Geometry, geometry_of, memref_of, require_dynamic_sizes, require_identity_layouts, require_same_element,
    require_same_space, view_type,
};
use super::{ByteMemRef, StridedMemRef, ViewOfOperand};

/// Views bytes, from some position on, as a dense memref of any shape and element type.
///
/// ```mlir
/// func.func @carve(%arena: memref<2048xi8>, %start: index, %rows: index) {
///   %0 = memref.view %arena[%start][%rows] : memref<2048xi8> to memref<?x4xf32>
///   return
/// }
/// ```
#[op(
    "memref.view",
    format = "$source `[` $byte_shift `]` `` `[` $sizes `]` attr-dict `:` type($source) `to` type($result)",
    verify = verify_view,
    traits(Pure),
    implements(ViewLike = ViewOfOperand::SHIFTED, Poisonous = false)
)]
pub struct View {
    source: Operand<ByteMemRef>,
    byte_shift: Operand<Index>,
    /// One size for each dynamic dimension of the result.
    sizes: Operands<Index>,
    #[name("view")]
    result: Output<MemRef>,
}

fn verify_view(op: View, v: &Verifier<'_>) -> Result<()> {
    let memrefs = [op.source(v), op.result(v)];
    require_identity_layouts(v, op, memrefs)?;
    require_same_space(v, op, memrefs)?;
    require_dynamic_sizes(v, op, op.result(v), op.sizes(v))
}

/// Reorders the dimensions without moving an element. The map's results name the source's dimensions in their new
/// order.
///
/// ```mlir
/// func.func @flip(%a: memref<4x8xf32>) {
///   %0 = memref.transpose %a (i, j) -> (j, i) : memref<4x8xf32> to memref<8x4xf32, strided<[1, 8]>>
///   return
/// }
/// ```
#[op(
    "memref.transpose",
    format = "$source custom<BARE_MAP>($permutation) attr-dict `:` type($source) `to` type($result)",
    verify = verify_transpose,
    builder = false,
    traits(Pure),
    implements(ViewLike = ViewOfOperand::WINDOW, Poisonous = false)
)]
pub struct Transpose {
    source: Operand<StridedMemRef>,
    permutation: Prop<AffineMapAttr>,
    #[name("transpose")]
    result: Output<StridedMemRef>,
}

/// An affine map without `affine_map<...>` around it.
const BARE_MAP: Directive = Directive {
    parse: |p, op, fields| p.affine_map().map(|map| op.set(fields[0], Attribute::affine_map(p.cx(), map))),
    print: |op, body, p, _| p.affine_map(Transpose(op).permutation(body)),
};

/// `None` unless `map` permutes the dimensions of `source`.
fn permuted(source: &Geometry, map: &AffineMap) -> Option<Geometry> {
    let dims = map
        .results
        .iter()
        .filter_map(|result| if let AffineExpr::Dim(dim) = *result { Some(dim as usize) } else { None });
    (map.is_permutation() && map.results.len() == source.sizes.len()).then(|| source.select(dims))
}

fn verify_transpose(op: Transpose, v: &Verifier<'_>) -> Result<()> {
    let (cx, memrefs @ [source, result]) = (v.cx(), [op.source(v), op.result(v)]);
    let wanted = permuted(&geometry_of(v, source), op.permutation(v));
    let wanted = wanted.ok_or_else(|| v.error(op, "expected a permutation map of the same rank as the input"))?;
    require_same_element(v, op, memrefs)?;
    require_same_space(v, op, memrefs)?;
    // The identity layout states that rows have no gaps, which a dynamic stride does not.
    let overstates = memref_of(v, result).layout.is_none() && wanted.strides.contains(&DYNAMIC);
    if !overstates && wanted == geometry_of(v, result) {
        return Ok(());
    }
    let (found, wanted) = (v.ty(result).display(cx), wanted.view_of(memref_of(v, source), cx).display(cx));
    Err(v.error(op, format_args!("result type '{found}' is not equivalent to the transposed input type '{wanted}'")))
}

/// Builds [`memref.transpose`](Transpose), and infers its type. `order` has the source's dimension for each of the
/// result's.
#[track_caller]
pub fn transpose(b: &Builder<'_>, source: Value, order: &[u32]) -> Value {
    let dims = order.iter().map(|dim| dim.saturating_add(1)).max().unwrap_or(0);
    let (cx, map) = (b.cx(), AffineMap::new(dims, 0, order.iter().copied().map(AffineExpr::Dim)));
    let ty = view_type(b, source, |memref| Some(permuted(&Geometry::of(memref, cx)?, &map)?.view_of(memref, cx)));
    b.result(Transpose::build(b, source, &map, ty))
}
