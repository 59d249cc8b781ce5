//! Reading and writing memory.

use oxlir_ir::classes::{AnyMemRef, AnyType, Index, MemRef};
use oxlir_ir::text::{ParsedOp, Parser};
use oxlir_ir::{
    Access, Addressing, Attribute, Body, BoolAttr, Directive, Field, I32Attr, Op, Result, TypedOp, Verifier,
    compatible_shapes, op,
};

use super::layout::{require_same_element, require_subscripts};
use super::{AlignmentAttr, element_of};

/// Reads one element. An index that is out of bounds is undefined behaviour.
///
/// ```mlir
/// func.func @get(%a: memref<4x?xf32>, %i: index, %j: index) -> f32 {
///   %0 = memref.load %a[%i, %j] : memref<4x?xf32>
///   %1 = memref.load %a[%j, %i] {alignment = 16 : i64, nontemporal = true} : memref<4x?xf32>
///   return %0 : f32
/// }
/// ```
#[op(
    "memref.load",
    format = "$memref `[` $indices `]` attr-dict `:` type($memref)",
    verify = verify_load,
    implements(Addressing = LoadAddress)
)]
pub struct Load {
    #[effects(Read)]
    memref: Operand<MemRef>,
    indices: Operands<Index>,
    /// A hint that the element need not stay in the cache.
    #[default(false)]
    nontemporal: OptionalProp<BoolAttr>,
    alignment: OptionalProp<AlignmentAttr>,
    #[type_from(memref, element_of)]
    result: Output<AnyType>,
}

fn verify_load(op: Load, v: &Verifier<'_>) -> Result<()> {
    require_subscripts(v, op, op.memref(v), op.indices(v))
}

struct LoadAddress;

impl Addressing for LoadAddress {
    fn access<'a>(&self, body: &'a Body, op: Op) -> Access<'a> {
        let op = Load::from_op_unchecked(op);
        Access { base: op.memref(body), indices: op.indices(body), map: None, value: op.result(body) }
    }

    fn may_promise(&self, body: &Body, op: Op) -> bool {
        body.property(op, Load::ALIGNMENT).is_some()
    }
}

/// Writes one element. An index that is out of bounds is undefined behaviour.
///
/// ```mlir
/// func.func @set(%a: memref<8xi32>, %i: index, %x: i32) {
///   memref.store %x, %a[%i] : memref<8xi32>
///   return
/// }
/// ```
#[op(
    "memref.store",
    format = "$value `,` $memref `[` $indices `]` attr-dict `:` type($memref)",
    verify = verify_store,
    implements(Addressing = StoreAddress)
)]
pub struct Store {
    #[type_from(memref, element_of)]
    value: Operand<AnyType>,
    #[effects(Write)]
    memref: Operand<MemRef>,
    indices: Operands<Index>,
    /// A hint that the element need not stay in the cache.
    #[default(false)]
    nontemporal: OptionalProp<BoolAttr>,
    alignment: OptionalProp<AlignmentAttr>,
}

fn verify_store(op: Store, v: &Verifier<'_>) -> Result<()> {
    require_subscripts(v, op, op.memref(v), op.indices(v))
}

struct StoreAddress;

impl Addressing for StoreAddress {
    fn access<'a>(&self, body: &'a Body, op: Op) -> Access<'a> {
        let op = Store::from_op_unchecked(op);
        Access { base: op.memref(body), indices: op.indices(body), map: None, value: op.value(body) }
    }

    fn may_promise(&self, body: &Body, op: Op) -> bool {
        body.property(op, Store::ALIGNMENT).is_some()
    }
}

/// Copies every element to a memref of the same shape. The layouts may differ.
///
/// ```mlir
/// func.func @gather(%from: memref<?xf32, strided<[2]>>, %to: memref<?xf32>) {
///   memref.copy %from, %to : memref<?xf32, strided<[2]>> to memref<?xf32>
///   return
/// }
/// ```
#[op(
    "memref.copy",
    format = "$source `,` $target attr-dict `:` type($source) `to` type($target)",
    verify = verify_copy,
    implements(oxlir_ir::Borrows = ())
)]
pub struct MemCopy {
    #[effects(Read)]
    source: Operand<AnyMemRef>,
    #[effects(Write)]
    target: Operand<AnyMemRef>,
}

fn verify_copy(op: MemCopy, v: &Verifier<'_>) -> Result<()> {
    let memrefs = [op.source(v), op.target(v)];
    require_same_element(v, op, memrefs)?;
    let [from, to] = memrefs.map(|memref| v.ty(memref).shape(v.cx()));
    let agree = from.zip(to).is_none_or(|(from, to)| compatible_shapes(from, to));
    v.require(op, agree, "requires the same shape for all operands")
}

/// Asks for an element to be brought into a cache. It counts as a write, so that it stays where it was put.
///
/// ```mlir
/// func.func @warm(%a: memref<400xi32>, %i: index) {
///   memref.prefetch %a[%i], read, locality<3>, data : memref<400xi32>
///   memref.prefetch %a[%i], write, locality<0>, instr : memref<400xi32>
///   return
/// }
/// ```
#[op(
    "memref.prefetch",
    format = "$memref `[` $indices `]` `,` custom<PREFETCH_ACCESS>($is_write) `,` `locality` `<` $locality_hint `>` `,` \
              custom<PREFETCH_CACHE>($is_data_cache) attr-dict `:` type($memref)",
    verify = verify_prefetch,
    implements(oxlir_ir::Borrows = ())
)]
pub struct Prefetch {
    #[effects(Write)]
    memref: Operand<MemRef>,
    indices: Operands<Index>,
    #[name("isWrite")]
    is_write: Prop<BoolAttr>,
    /// From 0, for an element that is used once, to 3, for one that should stay close.
    #[name("localityHint")]
    locality_hint: Prop<I32Attr>,
    #[name("isDataCache")]
    is_data_cache: Prop<BoolAttr>,
}

/// A directive that spells a bool property as one of two keywords.
macro_rules! keyword_choice {
    ($what:literal, $no:literal, $yes:literal) => {
        Directive {
            parse: |p, op, fields| parse_choice(p, op, fields[0], $what, [$no, $yes]),
            print: |op, body, p, fields| {
                p.str(if body.property(op, fields[0]) == Some(Attribute::TRUE) { $yes } else { $no })
            },
        }
    };
}

/// `custom<PREFETCH_ACCESS>($is_write)`: `read` or `write`.
pub const PREFETCH_ACCESS: Directive = keyword_choice!("rw specifier", "read", "write");
/// `custom<PREFETCH_CACHE>($is_data_cache)`: `instr` or `data`.
pub const PREFETCH_CACHE: Directive = keyword_choice!("cache type", "instr", "data");

fn parse_choice<'a>(
    p: &mut Parser<'a>,
    op: &mut ParsedOp<'a>,
    field: Field,
    what: &str,
    [no, yes]: [&str; 2],
) -> Result<()> {
    let word = p.identifier().ok_or_else(|| p.expected(format_args!("'{no}' or '{yes}'")))?;
    if word != no && word != yes {
        let name = op.def().name;
        return Err(p.error_at(op.offset(), format_args!("custom op '{name}' {what} has to be '{no}' or '{yes}'")));
    }
    op.set(field, Attribute::bool(word == yes));
    Ok(())
}

fn verify_prefetch(op: Prefetch, v: &Verifier<'_>) -> Result<()> {
    let hint = op.locality_hint(v);
    v.require(op, (0..=3).contains(&hint), format_args!("locality must be from 0 to 3, but got {hint}"))?;
    require_subscripts(v, op, op.memref(v), op.indices(v))
}
