//! Atomic updates of one element.

use oxlir_ir::classes::{AnyType, Index};
use oxlir_ir::{Body, Builder, Effect, EffectKind, MemoryEffects, Op, Result, Traits, Value, Verifier, WalkOrder, op};

use super::layout::require_subscripts;
use super::{AtomicMemRef, AtomicScalar, element_of};
use crate::arith::AtomicKind;

/// MLIR lowers an atomic with the ordering `acq_rel`, so it may take a lock, and then any shared memory may change.
struct Synchronizes {
    /// The position of that operand.
    memref: usize,
}

impl MemoryEffects for Synchronizes {
    fn effects(&self, body: &Body, op: Op, report: &mut dyn FnMut(Effect)) {
        for on in [Some(body.operands(op)[self.memref]), None] {
            [EffectKind::Read, EffectKind::Write].into_iter().for_each(|kind| report(Effect { kind, on }));
        }
    }
}

/// Combines an element with a value in one indivisible step, and gives what the element was before.
///
/// ```mlir
/// func.func @count(%bins: memref<16xi32>, %i: index, %one: i32) -> i32 {
///   %old = memref.atomic_rmw addi %one, %bins[%i] : (i32, memref<16xi32>) -> i32
///   return %old : i32
/// }
/// ```
#[op(
    "memref.atomic_rmw",
    format = "$kind $value `,` $memref `[` $indices `]` attr-dict `:` `(` type($value) `,` type($memref) `)` `->` type($result)",
    verify = verify_atomic,
    implements(oxlir_ir::Borrows = (), MemoryEffects = Synchronizes { memref: 1 })
)]
pub struct AtomicRmw {
    kind: Prop<AtomicKind>,
    #[type_from(memref, element_of)]
    value: Operand<AtomicScalar>,
    memref: Operand<AtomicMemRef>,
    indices: Operands<Index>,
    #[same_type(value)]
    result: Output<AtomicScalar>,
}

fn verify_atomic(op: AtomicRmw, v: &Verifier<'_>) -> Result<()> {
    use AtomicKind::*;
    require_subscripts(v, op, op.memref(v), op.indices(v))?;
    let (kind, is_float) = (op.kind(v), v.ty(op.value(v)).is_float(v.cx()));
    match kind {
        Addf | Mulf | Maximumf | Minimumf => {
            v.require(op, is_float, format_args!("with kind '{kind}' expects a floating-point type"))
        }
        Addi | Muli | Andi | Ori | Xori | Maxs | Maxu | Mins | Minu => {
            v.require(op, !is_float, format_args!("with kind '{kind}' expects an integer type"))
        }
        // MLIR does not restrict the last two to floats.
        Assign | Maxnumf | Minnumf => Ok(()),
    }
}

/// Replaces an element, in one indivisible step, with what its region computes from it. The region may run several
/// times, so it must have no effects.
///
/// ```mlir
/// func.func @square(%a: memref<16xf32>, %i: index) -> f32 {
///   %0 = memref.generic_atomic_rmw %a[%i] : memref<16xf32> {
///   ^bb0(%current: f32):
///     %next = arith.mulf %current, %current : f32
///     memref.atomic_yield %next : f32
///   }
///   return %0 : f32
/// }
/// ```
#[op(
    "memref.generic_atomic_rmw",
    format = "$memref `[` $indices `]` `:` type($memref) $body attr-dict",
    verify = verify_generic_atomic,
    verify_regions = verify_no_effects,
    terminator = AtomicYield,
    builder = false,
    implements(MemoryEffects = Synchronizes { memref: 0 })
)]
pub struct GenericAtomicRmw {
    memref: Operand<AtomicMemRef>,
    indices: Operands<Index>,
    #[type_from(memref, element_of)]
    result: Output<AtomicScalar>,
    body: SingleBlock,
}

fn verify_generic_atomic(op: GenericAtomicRmw, v: &Verifier<'_>) -> Result<()> {
    let arguments = v.entry(op.body(v)).map_or(&[][..], |entry| v.arguments(entry));
    v.require_types(op, ("entry block argument", v.types(arguments)), ("result", v.types(&[op.result(v)])))
}

fn verify_no_effects(op: Op, v: &Verifier<'_>) -> Result<()> {
    // Ops within a recursive op are visited themselves, and an unknown op may be one that MLIR knows to be pure.
    let excused = Traits::RECURSIVE_MEMORY_EFFECTS.with(Traits::UNCONSTRAINED);
    let message = "has side effects, which the body of 'memref.generic_atomic_rmw' must not have";
    v.walk_regions(v.regions(op), WalkOrder::Post).try_for_each(|inner| {
        v.require(inner, v.def(inner).traits.intersects(excused) || v.has_no_effects(inner), message)
    })
}

/// Builds [`memref.generic_atomic_rmw`](GenericAtomicRmw). `scope` gets the element and returns its new value.
#[track_caller]
pub fn generic_atomic_rmw(
    b: &Builder<'_>,
    memref: Value,
    indices: &[Value],
    scope: impl FnOnce(Value) -> Value,
) -> Value {
    let (op, location) = (GenericAtomicRmw::build(b, memref, indices), b.location());
    let (region, result) = (op.body(&b.body()), b.result(op));
    b.in_block(b.block_in(region, &[b.ty(result)]), |current| {
        let next = scope(current[0]);
        b.located(location, || atomic_yield(b, next));
    });
    result
}

/// Ends the region of a [`GenericAtomicRmw`], giving the element's new value.
///
/// ```mlir
/// func.func @exchange(%cell: memref<i32>, %x: i32) {
///   %0 = memref.generic_atomic_rmw %cell[] : memref<i32> {
///   ^bb0(%current: i32):
///     memref.atomic_yield %x : i32
///   }
///   return
/// }
/// ```
#[op(
    "memref.atomic_yield",
    format = "$value attr-dict `:` type($value)",
    verify = verify_yield,
    parents("memref.generic_atomic_rmw"),
    traits(Pure, Terminator)
)]
pub struct AtomicYield {
    value: Operand<AnyType>,
}

fn verify_yield(op: AtomicYield, v: &Verifier<'_>) -> Result<()> {
    let results = v.op_ref(op).parent().map_or(&[][..], |parent| parent.results());
    v.require_types(op, ("yielded value", v.types(&[op.value(v)])), ("parent result", v.types(results)))
}
