//! Ops that compute a value and touch no memory.

use oxlir_ir::{Body, Op, Poisonous, Result, Speculatable, Speculation, TypedOp, Verifier, op};

use super::classes::{Compatible, FloatLanes, IntLanes, PointerLanes, is_pointer};
use super::{Dereferenceable, FastMath};
use crate::arith::PoisonByFlags;

/// The pointer with a given address, which is first truncated or filled with zeros.
///
/// ```mlir
/// func.func @example(%address: i64) {
///   %0 = llvm.inttoptr %address : i64 to !llvm.ptr
///   %1 = llvm.inttoptr %address dereferenceable<bytes = 4> : i64 to !llvm.ptr
///   return
/// }
/// ```
#[op(
    "llvm.inttoptr",
    format = "$input (`dereferenceable` `` $dereferenceable^)? attr-dict `:` type($input) `to` type($result)",
    verify = verify_int_to_ptr,
    traits(NoMemoryEffect),
    implements(Speculatable = WithoutPromise, Poisonous = PoisonByFlags)
)]
pub struct IntToPtr {
    input: Operand<IntLanes>,
    /// A promise about the result. Breaking it is undefined behaviour.
    dereferenceable: OptionalProp<Dereferenceable>,
    result: Output<PointerLanes>,
}

fn verify_int_to_ptr(op: IntToPtr, v: &Verifier<'_>) -> Result<()> {
    verify_dereferenceable(op.op(), v, op.dereferenceable(v))
}

pub(super) fn verify_dereferenceable(op: Op, v: &Verifier<'_>, promise: Option<Dereferenceable>) -> Result<()> {
    let holds = promise.is_none() || is_pointer(v.ty(v.result(op)), v.cx());
    v.require(op, holds, "expected op to return a single LLVM pointer type")
}

/// A promise may hold only where the op stands.
struct WithoutPromise;

impl Speculatable for WithoutPromise {
    fn speculation(&self, body: &Body, op: Op) -> Speculation {
        IntToPtr::from_op_unchecked(op).dereferenceable(body).map_or(Speculation::Safe, |_| Speculation::Unsafe)
    }
}

/// The address in a pointer, truncated or filled with zeros.
///
/// ```mlir
/// func.func @example(%p: vector<2x!llvm.ptr>) {
///   %0 = llvm.ptrtoint %p : vector<2x!llvm.ptr> to vector<2xi64>
///   return
/// }
/// ```
#[op(
    "llvm.ptrtoint",
    format = "$input attr-dict `:` type($input) `to` type($result)",
    traits(Pure),
    implements(Poisonous = false)
)]
pub struct PtrToInt {
    input: Operand<PointerLanes>,
    result: Output<IntLanes>,
}

/// `a * b + c`, rounded once or twice, as suits the target.
///
/// ```mlir
/// func.func @example(%a: f64, %b: f64, %c: f64) {
///   %0 = llvm.intr.fmuladd(%a, %b, %c) {fastmathFlags = #llvm.fastmath<nnan, reassoc>} : (f64, f64, f64) -> f64
///   return
/// }
/// ```
#[op(
    "llvm.intr.fmuladd",
    format = "`(` operands `)` attr-dict `:` functional-type(operands, results)",
    builder = fmuladd,
    traits(Pure, SameType),
    implements(Poisonous = PoisonByFlags)
)]
pub struct FMulAdd {
    a: Operand<FloatLanes>,
    b: Operand<FloatLanes>,
    c: Operand<FloatLanes>,
    #[name("fastmathFlags")]
    #[default(FastMath::NONE)]
    fastmath: Prop<FastMath>,
    result: Output<FloatLanes>,
}

/// A value that may be different at each use. No branch may depend on it, so analyses take it for poison.
///
/// ```mlir
/// %0 = llvm.mlir.undef : !llvm.struct<"pair", (i32, ptr<1>)>
/// ```
#[op("llvm.mlir.undef", format = "attr-dict `:` type($result)", builder = undef, traits(Pure))]
pub struct Undef {
    result: Output<Compatible>,
}
