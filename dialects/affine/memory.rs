//! Loads, stores and prefetches.

use oxlir_ir::classes::{AnyType, Index, MemRef};
use oxlir_ir::{
    Access, Addressing, AffineMap, AffineMapAttr, Attribute, Body, BoolAttr, Context, Directive, I32Attr, Op, Result,
    Type, TypedOp, Value, Verifier, op, type_classes,
};

use super::roles::require_roles;
use super::syntax::{SUBSCRIPTS, custom_error, has_readable_subscripts};

type_classes! {
    pub RankedVector = "vector of non-zero rank", |ty, cx| ty.as_vector(cx).is_some_and(|vector| !vector.shape.is_empty());
}

fn element(memref: Type, cx: &Context) -> Option<Type> {
    memref.as_memref(cx).and(memref.element_type(cx))
}

/// Reads the element that a map selects. Build it with [`load`](super::load) or [`load_mapped`].
///
/// ```mlir
/// func.func @get(%m: memref<?x8xf32>, %i: index, %n: index) -> f32 {
///   %0 = affine.load %m[%i * 2 + symbol(%n), 7] : memref<?x8xf32>
///   return %0 : f32
/// }
/// ```
#[op(
    "affine.load",
    format = "$memref `` custom<SUBSCRIPTS>($indices, $map) attr-dict `:` type($memref)",
    custom_if = has_readable_subscripts,
    verify = verify_load,
    builder = load_mapped,
    implements(Addressing = Element)
)]
pub struct Load {
    #[effects(Read)]
    memref: Operand<MemRef>,
    /// The map's dimensions, then its symbols.
    indices: Operands<Index>,
    map: Prop<AffineMapAttr>,
    #[type_from(memref, element)]
    result: Output<AnyType>,
}

/// Writes the element that a map selects. Build it with [`store`](super::store) or [`store_mapped`].
///
/// ```mlir
/// func.func @set(%m: memref<8xf32>, %i: index, %x: f32) {
///   affine.store %x, %m[%i mod 8] : memref<8xf32>
///   return
/// }
/// ```
#[op(
    "affine.store",
    format = "$value `,` $memref `` custom<SUBSCRIPTS>($indices, $map) attr-dict `:` type($memref)",
    custom_if = has_readable_subscripts,
    verify = verify_store,
    builder = store_mapped,
    implements(Addressing = Element)
)]
pub struct Store {
    #[type_from(memref, element)]
    value: Operand<AnyType>,
    #[effects(Write)]
    memref: Operand<MemRef>,
    /// The map's dimensions, then its symbols.
    indices: Operands<Index>,
    map: Prop<AffineMapAttr>,
}

/// Reads a vector of neighbouring elements, from the one that a map selects.
///
/// ```mlir
/// func.func @get(%m: memref<64xf32>, %i: index) -> vector<4xf32> {
///   %0 = affine.vector_load %m[%i * 4] : memref<64xf32>, vector<4xf32>
///   return %0 : vector<4xf32>
/// }
/// ```
#[op(
    "affine.vector_load",
    format = "$memref `` custom<SUBSCRIPTS>($indices, $map) attr-dict `:` type($memref) `,` type($result)",
    custom_if = has_readable_subscripts,
    verify = verify_vector_load,
    implements(oxlir_ir::Borrows = ())
)]
pub struct VectorLoad {
    #[effects(Read)]
    memref: Operand<MemRef>,
    /// The map's dimensions, then its symbols.
    indices: Operands<Index>,
    map: Prop<AffineMapAttr>,
    result: Output<RankedVector>,
}

/// Writes a vector to neighbouring elements, from the one that a map selects.
///
/// ```mlir
/// func.func @set(%m: memref<64xf32>, %i: index, %x: vector<4xf32>) {
///   affine.vector_store %x, %m[%i * 4] : memref<64xf32>, vector<4xf32>
///   return
/// }
/// ```
#[op(
    "affine.vector_store",
    format = "$value `,` $memref `` custom<SUBSCRIPTS>($indices, $map) attr-dict `:` type($memref) `,` type($value)",
    custom_if = has_readable_subscripts,
    verify = verify_vector_store,
    implements(oxlir_ir::Borrows = ())
)]
pub struct VectorStore {
    value: Operand<RankedVector>,
    #[effects(Write)]
    memref: Operand<MemRef>,
    /// The map's dimensions, then its symbols.
    indices: Operands<Index>,
    map: Prop<AffineMapAttr>,
}

fn require_rank(v: &Verifier<'_>, op: Op, memref: Value, map: &AffineMap) -> Result<()> {
    let rank = v.ty(memref).shape(v.cx()).map(<[i64]>::len);
    v.require(op, rank == Some(map.results.len()), "affine map num results must equal memref rank")
}

fn verify_access(v: &Verifier<'_>, op: Op, memref: Value, indices: &[Value], map: &AffineMap) -> Result<()> {
    require_rank(v, op, memref, map)?;
    require_roles(v, op, indices, map.dims, map.symbols)
}

fn verify_load(op: Load, v: &Verifier<'_>) -> Result<()> {
    verify_access(v, op.op(), op.memref(v), op.indices(v), op.map(v))
}

fn verify_store(op: Store, v: &Verifier<'_>) -> Result<()> {
    verify_access(v, op.op(), op.memref(v), op.indices(v), op.map(v))
}

fn require_same_element(v: &Verifier<'_>, op: Op, memref: Value, vector: Value) -> Result<()> {
    let same = v.ty(memref).element_type(v.cx()) == v.ty(vector).element_type(v.cx());
    v.require(op, same, "requires memref and vector types of the same elemental type")
}

fn verify_vector_load(op: VectorLoad, v: &Verifier<'_>) -> Result<()> {
    verify_access(v, op.op(), op.memref(v), op.indices(v), op.map(v))?;
    require_same_element(v, op.op(), op.memref(v), op.result(v))
}

fn verify_vector_store(op: VectorStore, v: &Verifier<'_>) -> Result<()> {
    verify_access(v, op.op(), op.memref(v), op.indices(v), op.map(v))?;
    require_same_element(v, op.op(), op.memref(v), op.value(v))
}

struct Element;

impl Addressing for Element {
    fn access<'a>(&self, body: &'a Body, op: Op) -> Access<'a> {
        if let Some(op) = body.cast::<Load>(op) {
            let map = body.property(op, Load::MAP);
            return Access { base: op.memref(body), indices: op.indices(body), map, value: op.result(body) };
        }
        let (op, map) = (Store::from_op_unchecked(op), body.property(op, Store::MAP));
        Access { base: op.memref(body), indices: op.indices(body), map, value: op.value(body) }
    }

    fn may_promise(&self, _: &Body, _: Op) -> bool {
        false
    }
}

/// A directive for a boolean property that is written as one of two keywords.
macro_rules! either_keyword {
    ($no:literal, $yes:literal) => {
        Directive {
            parse: |p, op, fields| {
                let chosen = p.eat_keyword($yes);
                if !chosen && !p.eat_keyword($no) {
                    return Err(custom_error(p, op, p.offset(), concat!("expected '", $no, "' or '", $yes, "'")));
                }
                op.set(fields[0], Attribute::bool(chosen));
                Ok(())
            },
            print: |op, body, p, fields| {
                p.str(if body.property(op, fields[0]) == Some(Attribute::TRUE) { $yes } else { $no })
            },
        }
    };
}

const READ_OR_WRITE: Directive = either_keyword!("read", "write");
const CACHE: Directive = either_keyword!("instr", "data");

/// Hints that the element that a map selects will soon be used.
///
/// ```mlir
/// func.func @ahead(%m: memref<400xi32>, %i: index) {
///   affine.prefetch %m[%i + 16], read, locality<3>, data : memref<400xi32>
///   return
/// }
/// ```
#[op(
    "affine.prefetch",
    format = "$memref `` custom<SUBSCRIPTS>($indices, $map) `,` custom<READ_OR_WRITE>($is_write) `,` \
              `locality` `<` $locality `>` `,` custom<CACHE>($is_data) attr-dict `:` type($memref)",
    custom_if = has_readable_subscripts,
    verify = verify_prefetch
)]
pub struct Prefetch {
    memref: Operand<MemRef>,
    /// The map's dimensions, then its symbols.
    indices: Operands<Index>,
    map: Prop<AffineMapAttr>,
    /// Whether the use will be a write.
    #[name("isWrite")]
    is_write: Prop<BoolAttr>,
    /// How long to keep it in the cache, from 0 to 3.
    #[name("localityHint")]
    locality: Prop<I32Attr>,
    /// Whether it is data rather than instructions.
    #[name("isDataCache")]
    is_data: Prop<BoolAttr>,
}

fn verify_prefetch(op: Prefetch, v: &Verifier<'_>) -> Result<()> {
    v.require(op, (0..=3).contains(&op.locality(v)), "attribute 'localityHint' must be from 0 to 3")?;
    require_rank(v, op.op(), op.memref(v), op.map(v))?;
    require_dimensions(v, op.op(), op.indices(v), op.map(v))
}

/// A prefetch or a transfer takes a dimension even where its map has a symbol.
pub(super) fn require_dimensions(v: &Verifier<'_>, op: Op, indices: &[Value], map: &AffineMap) -> Result<()> {
    require_roles(v, op, indices, map.dims.saturating_add(map.symbols), 0)
}
