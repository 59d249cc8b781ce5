//! Creating and releasing buffers.

use oxlir_ir::classes::{AnyMemRef, AnyType, Index, MemRef};
use oxlir_ir::text::{ParsedOp, Parser, Printer};
use oxlir_ir::{
    AttrKind, Body, Builder, DYNAMIC, IntoValues, Op, OpRef, Result, Traits, Type, Value, Values, Verifier, op,
};

use super::layout::{
    memref_of, require_dynamic_sizes, require_identity_layouts, require_same_element, require_same_space,
};
use super::{AlignmentAttr, LinearMemRef};
use crate::scf;

macro_rules! allocations {
    ($($(#[$doc:meta])* $op:ident = $name:literal, $function:ident, $result:literal, $verify:ident;)*) => {$(
        $(#[$doc])*
        #[op(
            $name,
            format = "`(` $dynamic_sizes `)` (`` `[` $symbols^ `]`)? attr-dict `:` type($memref)",
            verify = $verify,
            builder = false,
            implements(oxlir_ir::Poisonous = false)
        )]
        pub struct $op {
            /// One size for each dynamic dimension.
            dynamic_sizes: Operands<Index>,
            /// One value for each symbol of the layout: the dynamic offset of a strided one, then its dynamic strides.
            symbols: Operands<Index>,
            alignment: OptionalProp<AlignmentAttr>,
            #[name($result)]
            #[effects(Allocate)]
            memref: Output<MemRef>,
        }

        #[doc = concat!("Builds [`", $name, "`](", stringify!($op), "), with one size for each dynamic dimension of `ty`.")]
        #[track_caller]
        pub fn $function(b: &Builder<'_>, ty: Type, dynamic_sizes: &[Value]) -> Value {
            b.result($op::build(b, dynamic_sizes, &[], ty))
        }
    )*};
}

allocations! {
    /// Allocates an uninitialised buffer on the heap, which lives until [`Dealloc`] frees it.
    ///
    /// ```mlir
    /// func.func @buffers(%n: index) {
    ///   %0 = memref.alloc(%n) {alignment = 64 : i64} : memref<?x8xf32>
    ///   %1 = memref.alloc()[%n] : memref<8xf32, strided<[1], offset: ?>>
    ///   return
    /// }
    /// ```
    Alloc = "memref.alloc", alloc, "alloc", verify_allocation;

    /// Allocates an uninitialised buffer on the stack, which lives until the nearest allocation scope around it ends.
    ///
    /// ```mlir
    /// func.func @scratch() {
    ///   %0 = memref.alloca() : memref<16xi32>
    ///   return
    /// }
    /// ```
    Alloca = "memref.alloca", alloca, "alloca", verify_alloca;
}

fn verify_allocation(op: Op, v: &Verifier<'_>) -> Result<()> {
    let memref = v.result(op);
    require_dynamic_sizes(v, op, memref, v.field(op, Alloc::DYNAMIC_SIZES))?;
    let wanted = match memref_of(v, memref).layout.map(|layout| layout.kind(v.cx())) {
        None => 0,
        Some(AttrKind::AffineMap(map)) => map.symbols as usize,
        Some(AttrKind::Strided(layout)) => {
            layout.strides.iter().chain([&layout.offset]).filter(|&&n| n == DYNAMIC).count()
        }
        Some(_) => return Ok(()),
    };
    let found = v.field(op, Alloc::SYMBOLS).len();
    let message =
        format_args!("symbol operand count does not equal memref symbol count: expected {wanted}, got {found}");
    v.require(op, wanted == found, message)
}

fn verify_alloca(op: Op, v: &Verifier<'_>) -> Result<()> {
    let may_be_scope = |op: OpRef<'_>| op.def().traits.intersects(Traits::ALLOCATION_SCOPE.with(Traits::UNCONSTRAINED));
    let message = "requires an ancestor op with AutomaticAllocationScope trait";
    v.require(op, v.op_ref(op).ancestors().any(may_be_scope), message)?;
    verify_allocation(op, v)
}

/// Resizes a heap buffer, keeping the elements that both sizes have. The old memref must not be used afterwards.
///
/// ```mlir
/// func.func @grow(%old: memref<4xf32>, %n: index) -> memref<?xf32> {
///   %new = memref.realloc %old(%n) : memref<4xf32> to memref<?xf32>
///   return %new : memref<?xf32>
/// }
/// ```
#[op(
    "memref.realloc",
    format = "$source (`(` $dynamic_size^ `)`)? attr-dict `:` type($source) `to` type($result)",
    verify = verify_realloc,
    implements(oxlir_ir::Poisonous = false)
)]
pub struct Realloc {
    #[effects(Read, Free)]
    source: Operand<LinearMemRef>,
    /// The new size, if the result's type does not tell it.
    dynamic_size: OptionalOperand<Index>,
    alignment: OptionalProp<AlignmentAttr>,
    #[effects(Allocate, Write)]
    result: Output<LinearMemRef>,
}

fn verify_realloc(op: Realloc, v: &Verifier<'_>) -> Result<()> {
    let memrefs = [op.source(v), op.result(v)];
    require_identity_layouts(v, op, memrefs)?;
    require_same_space(v, op, memrefs)?;
    require_same_element(v, op, memrefs)?;
    require_dynamic_sizes(v, op, op.result(v), op.dynamic_size(v).as_slice())
}

/// Frees a buffer that [`Alloc`] or [`Realloc`] made.
///
/// ```mlir
/// %0 = memref.alloc() : memref<8xf32>
/// memref.dealloc %0 : memref<8xf32>
/// ```
#[op("memref.dealloc", format = "$memref attr-dict `:` type($memref)", implements(oxlir_ir::Borrows = ()))]
pub struct Dealloc {
    #[effects(Free)]
    memref: Operand<AnyMemRef>,
}

/// Runs its region once, and then frees what [`Alloca`] allocated within it.
///
/// ```mlir
/// func.func @through_memory(%x: f32) -> f32 {
///   %0 = memref.alloca_scope -> (f32) {
///     %cell = memref.alloca() : memref<f32>
///     memref.store %x, %cell[] : memref<f32>
///     %1 = memref.load %cell[] : memref<f32>
///     memref.alloca_scope.return %1 : f32
///   }
///   memref.alloca_scope {
///   }
///   return %0 : f32
/// }
/// ```
#[op(
    "memref.alloca_scope",
    parse = parse_scope,
    print = print_scope,
    verify_regions = verify_scope,
    terminator = AllocaScopeReturn,
    builder = false,
    traits(AllocationScope, RecursiveMemoryEffects, NoRegionArguments)
)]
pub struct AllocaScope {
    results: Outputs<AnyType>,
    body: SingleBlock,
}

fn parse_scope<'a>(p: &mut Parser<'a>, op: &mut ParsedOp<'a>) -> Result<()> {
    p.arrow_types(op.types(AllocaScope::RESULTS))?;
    p.region(op, &[])?;
    p.attr_dict(op)
}

fn print_scope(op: AllocaScope, body: &Body, p: &mut Printer<'_>) {
    p.byte(b' ');
    scf::print_result_list(p, op.results(body));
    scf::print_body(p, body, op, op.body(body));
    p.attr_dict(body, op, &[]);
}

fn verify_scope(op: AllocaScope, v: &Verifier<'_>) -> Result<()> {
    v.require_types(op, ("returned value", v.types(scf::yielded(v, op.body(v)))), ("result", v.types(op.results(v))))
}

/// Builds [`memref.alloca_scope`](AllocaScope) around what `scope` builds. Its results are what `scope` returns.
#[track_caller]
pub fn alloca_scope<R: IntoValues>(b: &Builder<'_>, scope: impl FnOnce() -> R) -> Values {
    let (op, location) = (AllocaScope::build(b, &[]), b.location());
    let region = op.body(&b.body());
    let values = b.in_region(region, |_| {
        let values = scope().into_values();
        b.located(location, || alloca_scope_return(b, &values));
        values
    });
    b.edit(|body| values.iter().map(|&value| body.append_result(op.into(), body.ty(value))).collect())
}

/// Ends an [`AllocaScope`], giving its results.
///
/// ```mlir
/// %0 = memref.alloca_scope -> (i32) {
///   %one = arith.constant 1 : i32
///   memref.alloca_scope.return %one : i32
/// }
/// ```
#[op(
    "memref.alloca_scope.return",
    format = "attr-dict ($values^ `:` type($values))?",
    parents("memref.alloca_scope"),
    traits(Pure, Terminator)
)]
pub struct AllocaScopeReturn {
    values: Operands<AnyType>,
}
