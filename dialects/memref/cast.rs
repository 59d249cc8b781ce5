//! Ops that give the same elements back under another type, or with a promise attached.

use oxlir_ir::classes::{AnyMemRef, MemRef};
use oxlir_ir::{
    Body, Builder, Context, DYNAMIC, Directive, I32Attr, MemRefType, Op, Poisonous, Result, Speculatable, Speculation,
    Type, TypedOp, Value, Values, Verifier, ViewLike, compatible_shapes, op,
};

use super::layout::{Geometry, safe_if};
use super::{ViewOfOperand, classes::is_alignment};
use crate::arith::require_compatible;

/// Changes what a type tells about a memref's rank, sizes, strides and offset. Whatever the new type states must be
/// true at run time.
///
/// ```mlir
/// func.func @forget(%a: memref<4x8xf32>) -> memref<*xf32> {
///   %0 = memref.cast %a : memref<4x8xf32> to memref<?x8xf32, strided<[?, 1], offset: ?>>
///   %1 = memref.cast %0 : memref<?x8xf32, strided<[?, 1], offset: ?>> to memref<*xf32>
///   return %1 : memref<*xf32>
/// }
/// ```
#[op(
    "memref.cast",
    format = "$source attr-dict `:` type($source) `to` type($result)",
    verify = verify_cast,
    traits(NoMemoryEffect),
    implements(ViewLike = ViewOfOperand::WINDOW, Speculatable = IfNothingIsAsserted, Poisonous = false)
)]
pub struct Cast {
    source: Operand<AnyMemRef>,
    #[name("cast")]
    result: Output<AnyMemRef>,
}

fn require_castable(op: Op, v: &Verifier<'_>, castable: fn(Type, Type, &Context) -> bool) -> Result<()> {
    let (cx, from, to) = (v.cx(), v.ty(v.operands(op)[0]), v.ty(v.result(op)));
    require_compatible(op, v, from.element_type(cx) == to.element_type(cx) && castable(from, to, cx))
}

/// Whether two memrefs of one rank pass `test` on each pair of offsets, sizes and strides. Equal layouts need not be
/// strided.
fn relate(from: &MemRefType, to: &MemRefType, cx: &Context, test: fn(i64, i64) -> bool) -> bool {
    if from.layout == to.layout {
        return from.shape.iter().zip(&to.shape).all(|(&from, &to)| test(from, to));
    }
    let geometries = Geometry::of(from, cx).zip(Geometry::of(to, cx));
    geometries.is_some_and(|(from, to)| from.numbers().zip(to.numbers()).all(|(from, to)| test(from, to)))
}

fn verify_cast(op: Op, v: &Verifier<'_>) -> Result<()> {
    require_castable(op, v, |from, to, cx| {
        from.memory_space(cx) == to.memory_space(cx)
            && match (from.as_memref(cx), to.as_memref(cx)) {
                (Some(from), Some(to)) => {
                    from.rank() == to.rank() && relate(from, to, cx, |a, b| compatible_shapes(&[a], &[b]))
                }
                (from, to) => from.is_some() || to.is_some(),
            }
    })
}

struct IfNothingIsAsserted;

impl Speculatable for IfNothingIsAsserted {
    fn speculation(&self, body: &Body, op: Op) -> Speculation {
        let (cx, op) = (body.cx(), Cast::from_op_unchecked(op));
        let [from, to] = [op.source(body), op.result(body)].map(|memref| body.ty(memref).as_memref(cx));
        let only_forgets = |from: &MemRefType, to: &MemRefType| {
            // The identity layout states that rows have no gaps, even where its strides are dynamic.
            let asserts_density =
                from.layout.is_some() && to.layout.is_none() && to.shape.iter().skip(1).any(|&size| size == DYNAMIC);
            !asserts_density && relate(from, to, cx, |from, to| from == to || to == DYNAMIC)
        };
        safe_if(to.is_none_or(|to| from.is_some_and(|from| only_forgets(from, to))))
    }
}

/// Refers to the same buffer through another memory space.
///
/// ```mlir
/// func.func @generic(%a: memref<?xf32, 3>) -> memref<?xf32> {
///   %0 = memref.memory_space_cast %a : memref<?xf32, 3> to memref<?xf32>
///   return %0 : memref<?xf32>
/// }
/// ```
#[op(
    "memref.memory_space_cast",
    format = "$source attr-dict `:` type($source) `to` type($result)",
    verify = verify_space_cast,
    traits(Pure),
    implements(ViewLike = ViewOfOperand::WINDOW, Poisonous = false)
)]
pub struct MemorySpaceCast {
    source: Operand<AnyMemRef>,
    #[name("memspacecast")]
    result: Output<AnyMemRef>,
}

fn verify_space_cast(op: Op, v: &Verifier<'_>) -> Result<()> {
    require_castable(op, v, |from, to, cx| {
        let [from, to] = [from, to].map(|ty| ty.as_memref(cx).map(|memref| (&memref.shape, memref.layout)));
        from == to
    })
}

/// Promises that a buffer's address is a multiple of a power of two. The result is poison if it is not.
///
/// ```mlir
/// func.func @aligned(%a: memref<?xf32>) -> memref<?xf32> {
///   %0 = memref.assume_alignment %a, 64 : memref<?xf32>
///   return %0 : memref<?xf32>
/// }
/// ```
#[op(
    "memref.assume_alignment",
    format = "$memref `,` $alignment attr-dict `:` type($memref)",
    verify = verify_alignment,
    traits(Pure, SameType),
    implements(ViewLike = ViewOfOperand::WINDOW)
)]
pub struct AssumeAlignment {
    memref: Operand<MemRef>,
    alignment: Prop<I32Attr>,
    #[name("assume_align")]
    result: Output<MemRef>,
}

fn verify_alignment(op: AssumeAlignment, v: &Verifier<'_>) -> Result<()> {
    v.require(op, is_alignment(op.alignment(v)), "alignment must be power of 2")
}

/// Gives its operands back with the promise that no two of them overlap. If they do, loads and stores through the
/// results are undefined behaviour.
///
/// ```mlir
/// func.func @restrict(%a: memref<?xf32>, %b: memref<8xi32>) {
///   %0:2 = memref.distinct_objects %a, %b : memref<?xf32>, memref<8xi32>
///   return
/// }
/// ```
#[op(
    "memref.distinct_objects",
    format = "$memrefs attr-dict `:` custom<SHARED_TYPES>(type($memrefs), type($results))",
    verify = verify_distinct,
    builder = false,
    traits(Pure),
    implements(ViewLike = ViewOfOperand::DISTINCT, Poisonous = false)
)]
pub struct DistinctObjects {
    memrefs: Operands<MemRef>,
    results: Outputs<MemRef>,
}

/// One list of types for two fields.
const SHARED_TYPES: Directive = Directive {
    parse: |p, op, fields| {
        let mut types = Vec::new();
        p.type_list(&mut types)?;
        fields.iter().for_each(|&field| op.types(field).extend_from_slice(&types));
        Ok(())
    },
    print: |op, body, p, fields| p.types_of(body.field(op, fields[0])),
};

fn verify_distinct(op: DistinctObjects, v: &Verifier<'_>) -> Result<()> {
    v.require_types(op, ("result", v.types(op.results(v))), ("operand", v.types(op.memrefs(v))))?;
    v.require(op, !op.memrefs(v).is_empty(), "expected at least one operand")
}

/// Builds [`memref.distinct_objects`](DistinctObjects), and returns one result for each of `memrefs`.
#[track_caller]
pub fn distinct_objects(b: &Builder<'_>, memrefs: &[Value]) -> Values {
    let types: Vec<_> = b.body().types(memrefs).collect();
    b.results(DistinctObjects::build(b, memrefs, &types))
}
