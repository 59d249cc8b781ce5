//! Calls, and functions as values.

use oxlir_ir::classes::{AnyFunction, AnyType};
use oxlir_ir::text::{ParsedOp, Parser};
use oxlir_ir::{
    DictArrayAttr, Directive, Field, FlatSymbolRefAttr, FunctionType, Op, OpRef, Result, TypedOp, Value, Verifier, op,
};

use super::Func;

/// The function that the symbol in `field` names, unless that cannot be known.
fn referenced<'a>(op: Op, v: &Verifier<'a>, field: Field) -> Result<Option<(Func, OpRef<'a>)>> {
    let Some(reference) = v.property(op, field) else { return Ok(None) };
    let not_a_function =
        || v.error(op, format_args!("'{}' does not reference a valid function", reference.display(v.cx())));
    let target = v.symbol(op, reference).map_err(|_| not_a_function())?;
    let Some(target) = target else { return Ok(None) };
    let function: Func = target.cast().ok_or_else(not_a_function)?;
    // One further down is not verified yet. If it has no signature, that is its own error.
    let signature =
        target.body.property(function, Func::FUNCTION_TYPE).and_then(|ty| ty.as_type(v.cx())?.as_function(v.cx()));
    Ok(signature.map(|_| (function, target)))
}

fn verify_signature(op: Op, v: &Verifier<'_>, arguments: &[Value], signature: &FunctionType) -> Result<()> {
    v.require_types(op, ("operand", v.types(arguments)), ("callee argument", signature.inputs.iter().copied()))?;
    v.require_types(op, ("result", v.types(v.results(op))), ("callee result", signature.results.iter().copied()))
}

/// Calls a function by its name.
///
/// ```mlir
/// func.func @forever(%x: i32) -> i32 {
///   %0 = call @forever(%x) : (i32) -> i32
///   return %0 : i32
/// }
/// ```
#[op("func.call", format = "$callee `(` $arguments `)` attr-dict `:` functional-type($arguments, $results)", verify = verify_call)]
pub struct Call {
    callee: Prop<FlatSymbolRefAttr>,
    arguments: Operands<AnyType>,
    arg_attrs: OptionalProp<DictArrayAttr>,
    res_attrs: OptionalProp<DictArrayAttr>,
    no_inline: Flag,
    results: Outputs<AnyType>,
}

fn verify_call(op: Call, v: &Verifier<'_>) -> Result<()> {
    let Some((callee, at)) = referenced(op.op(), v, Call::CALLEE)? else { return Ok(()) };
    verify_signature(op.op(), v, op.arguments(v), callee.signature(at.body))
}

/// Calls a value of function type.
///
/// ```mlir
/// func.func @apply(%f: (i32) -> f32, %x: i32) -> f32 {
///   %0 = call_indirect %f(%x) : (i32) -> f32
///   return %0 : f32
/// }
/// ```
#[op(
    "func.call_indirect",
    format = "$callee `(` $arguments `)` attr-dict `:` custom<CALLEE_TYPE>(type($callee), type($arguments), type($results))",
    verify = verify_indirect_call
)]
pub struct CallIndirect {
    callee: Operand<AnyFunction>,
    arguments: Operands<AnyType>,
    arg_attrs: OptionalProp<DictArrayAttr>,
    res_attrs: OptionalProp<DictArrayAttr>,
    results: Outputs<AnyType>,
}

/// The callee's type, from which the others follow.
const CALLEE_TYPE: Directive =
    Directive { parse: parse_callee_type, print: |op, body, p, _| p.types_of(&body.operands(op)[..1]) };

fn parse_callee_type<'a>(p: &mut Parser<'a>, op: &mut ParsedOp<'a>, _: &[Field]) -> Result<()> {
    let (offset, ty) = (p.offset(), p.ty()?);
    let signature = ty.as_function(p.cx()).ok_or_else(|| p.error_at(offset, "'callee' must be function type"))?;
    op.types(CallIndirect::CALLEE).push(ty);
    op.types(CallIndirect::ARGUMENTS).extend_from_slice(&signature.inputs);
    op.types(CallIndirect::RESULTS).extend_from_slice(&signature.results);
    Ok(())
}

fn verify_indirect_call(op: CallIndirect, v: &Verifier<'_>) -> Result<()> {
    v.ty(op.callee(v))
        .as_function(v.cx())
        .map_or(Ok(()), |signature| verify_signature(op.op(), v, op.arguments(v), signature))
}

/// A function as a value.
///
/// ```mlir
/// func.func private @callback(i32)
/// %f = func.constant @callback : (i32) -> ()
/// ```
#[op("func.constant", format = "attr-dict $value `:` type($result)", verify = verify_constant, traits(Pure, Constant))]
pub struct Constant {
    value: Prop<FlatSymbolRefAttr>,
    #[name("f")]
    result: Output<AnyType>,
}

fn verify_constant(op: Constant, v: &Verifier<'_>) -> Result<()> {
    let Some((function, at)) = referenced(op.op(), v, Constant::VALUE)? else { return Ok(()) };
    v.require(op, function.function_type(at.body) == v.ty(op.result(v)), "reference to function with mismatched type")
}
