//! Comparisons and selection.

use oxlir_ir::classes::{AnyType, BoolLike, FloatLike, IntLike, bool_like};
use oxlir_ir::text::{ParsedOp, Parser, Printer};
use oxlir_ir::{Body, Directive, Field, Op, Poisonous, Result, Type, Verifier, op};

use super::{FastMath, FloatPredicate, IntPredicate, PoisonByFlags};

/// Compares two integers.
///
/// ```mlir
/// func.func @example(%a: i32, %b: i32) {
///   %0 = arith.cmpi slt, %a, %b : i32
///   return
/// }
/// ```
#[op(
    "arith.cmpi",
    format = "$predicate `,` $lhs `,` $rhs attr-dict `:` type($lhs)",
    traits(Pure, Elementwise),
    implements(Poisonous = false)
)]
pub struct CmpI {
    predicate: Prop<IntPredicate>,
    lhs: Operand<IntLike>,
    #[same_type(lhs)]
    rhs: Operand<IntLike>,
    #[type_from(lhs, bool_like)]
    result: Output<BoolLike>,
}

/// Compares two floats.
///
/// ```mlir
/// func.func @example(%a: vector<4xf32>, %b: vector<4xf32>) {
///   %0 = arith.cmpf olt, %a, %b : vector<4xf32>
///   return
/// }
/// ```
#[op(
    "arith.cmpf",
    format = "$predicate `,` $lhs `,` $rhs (`fastmath` `` $fastmath^)? attr-dict `:` type($lhs)",
    traits(Pure, Elementwise),
    implements(Poisonous = PoisonByFlags)
)]
pub struct CmpF {
    predicate: Prop<FloatPredicate>,
    lhs: Operand<FloatLike>,
    #[same_type(lhs)]
    rhs: Operand<FloatLike>,
    #[default(FastMath::NONE)]
    fastmath: Prop<FastMath>,
    #[type_from(lhs, bool_like)]
    result: Output<BoolLike>,
}

/// One of two values, by a condition; or one of two elements each, by a vector or tensor of conditions.
///
/// ```mlir
/// func.func @example(%c: i1, %mask: vector<2xi1>, %a: vector<2xf32>, %b: vector<2xf32>) {
///   %0 = arith.select %c, %a, %b : vector<2xf32>
///   %1 = arith.select %mask, %a, %b : vector<2xi1>, vector<2xf32>
///   return
/// }
/// ```
#[op(
    "arith.select",
    format = "$condition `,` $true_value `,` $false_value attr-dict `:` custom<SELECT_TYPES>(type($condition), type($result))",
    verify = verify_select,
    traits(Pure),
    implements(Poisonous = false)
)]
pub struct Select {
    condition: Operand<BoolLike>,
    true_value: Operand<AnyType>,
    #[same_type(true_value)]
    false_value: Operand<AnyType>,
    #[same_type(true_value)]
    result: Output<AnyType>,
}

/// The result's type, after the condition's unless that is `i1`.
const SELECT_TYPES: Directive = Directive { parse: parse_select_types, print: print_select_types };

fn parse_select_types<'a>(p: &mut Parser<'a>, op: &mut ParsedOp<'a>, _: &[Field]) -> Result<()> {
    let first = p.ty()?;
    let (condition, result) = if p.eat(b',') { (first, p.ty()?) } else { (Type::I1, first) };
    op.types(Select::CONDITION).push(condition);
    op.types(Select::RESULT).push(result);
    Ok(())
}

fn print_select_types(op: Op, body: &Body, p: &mut Printer<'_>, _: &[Field]) {
    let condition = Some(body.ty(body.operands(op)[0])).filter(|&ty| ty != Type::I1);
    p.types(condition.into_iter().chain([body.ty(body.result(op))]));
}

fn verify_select(op: Select, v: &Verifier<'_>) -> Result<()> {
    let condition = v.ty(op.condition(v));
    let fits = condition == Type::I1 || Some(condition) == bool_like(v.ty(op.result(v)), v.cx());
    v.require(op, fits, "expected condition to be a signless i1, or to have the same shape as the result")
}
