//! The `scf` dialect: loops and conditionals made of regions.

mod build;
mod conditional;
mod for_loop;
mod forall;
mod parallel;
mod while_loop;

use oxlir_ir::classes::AnyType;
use oxlir_ir::text::{Argument, OperandName, Parser, Printer, RegionStyle};
use oxlir_ir::{Body, Dialect, Op, Region, Result, Type, TypedOp, Value, Values, Verifier, op};

pub use self::build::*;
pub use self::conditional::*;
pub use self::for_loop::*;
pub use self::forall::*;
pub use self::parallel::*;
pub use self::while_loop::*;

/// The dialect.
#[rustfmt::skip]
pub static DIALECT: Dialect = Dialect {
    name: "scf",
    ops: &[
        For::DEF, While::DEF, Condition::DEF, If::DEF, IndexSwitch::DEF, ExecuteRegion::DEF, Yield::DEF,
        Parallel::DEF, Reduce::DEF, ReduceReturn::DEF, Forall::DEF, InParallel::DEF,
    ],
    extensions: &[crate::run::scf::attach, crate::canonical::scf::attach],
    ..Dialect::EMPTY
};

/// Ends a region, handing values to the op around it.
///
/// ```mlir
/// %one = scf.execute_region -> i32 {
///   %0 = arith.constant 1 : i32
///   scf.yield %0 : i32
/// }
/// ```
#[op(
    "scf.yield",
    format = "attr-dict ($values^ `:` type($values))?",
    parents("scf.for", "scf.if", "scf.while", "scf.execute_region", "scf.index_switch"),
    traits(Pure, Terminator)
)]
pub struct Yield {
    values: Operands<AnyType>,
}

/// The arguments of the region's entry block; none if it has no block.
#[inline]
pub fn entry_arguments(body: &Body, region: Region) -> &[Value] {
    body.entry(region).map_or(&[], |block| body.arguments(block))
}

/// The last op of the region's entry block.
#[inline]
pub fn entry_terminator(body: &Body, region: Region) -> Option<Op> {
    body.last_op(body.entry(region)?)
}

/// The operands of the last op of the region's entry block.
#[inline]
pub fn yielded(body: &Body, region: Region) -> &[Value] {
    entry_terminator(body, region).map_or(&[], |op| body.operands(op))
}

/// The entries of `values` at `indices`.
fn picked(values: &[Value], indices: &[usize]) -> Values {
    indices.iter().map(|&index| values[index]).collect()
}

/// Drops the operands with these rising `indices` within the last field of `op`.
fn remove_last_operands(body: &mut Body, op: Op, indices: &[usize]) {
    body.remove_from_operand_group(op, body.def(op).operands.len() - 1, indices);
}

/// Checks that every `scf.yield` that ends a block of the op's regions gives the op's result types.
fn verify_yields(op: Op, v: &Verifier<'_>) -> Result<()> {
    let blocks = v.regions(op).iter().flat_map(|&region| v.blocks(region));
    blocks.filter_map(|&block| v.cast::<Yield>(v.last_op(block)?)).try_for_each(|exit| {
        v.require_types(op, ("yielded value", v.types(exit.values(v))), ("result", v.types(v.results(op))))
            .map_err(|error| error.with_note(v.cx(), v.location(exit.op()), "yielded here"))
    })
}

/// Reads `(%argument = %init, ...) -> (types)` onto the end of the lists.
pub fn parse_carried<'a>(
    p: &mut Parser<'a>,
    arguments: &mut Vec<Argument<'a>>,
    inits: &mut Vec<OperandName<'a>>,
) -> Result<Vec<Type>> {
    let offset = arguments.first().map_or(p.offset(), |variable| variable.name.offset as usize);
    let (first, mut types) = (arguments.len(), Vec::new());
    p.assignments(arguments, inits)?;
    p.expect_str("->")?;
    p.result_types(&mut types)?;
    if types.len() != arguments.len() - first {
        return Err(p.error_at(offset, "mismatch in number of loop-carried values and defined values"));
    }
    arguments[first..].iter_mut().zip(&types).for_each(|(argument, &ty)| argument.ty = ty);
    Ok(types)
}

/// Writes ` keyword(%argument = %init, ...) -> (types)`, unless nothing is carried.
pub fn print_carried(p: &mut Printer<'_>, keyword: &str, arguments: &[Value], inits: &[Value]) {
    if !inits.is_empty() {
        p.byte(b' ');
        p.str(keyword);
        p.assignments(arguments, inits);
        print_result_list(p, inits);
    }
}

/// Writes ` -> (types)`, unless there are no values.
pub fn print_result_list(p: &mut Printer<'_>, values: &[Value]) {
    if !values.is_empty() {
        p.str(" -> (");
        p.types_of(values);
        p.byte(b')');
    }
}

/// Writes a space and a region whose arguments the op has declared. Its terminator is left out if the op has no
/// results and nothing would be lost.
pub fn print_body(p: &mut Printer<'_>, body: &Body, op: impl Into<Op>, region: Region) {
    let annotated = entry_terminator(body, region).is_some_and(|terminator| !body.attributes(terminator).is_empty());
    p.byte(b' ');
    p.region(region, RegionStyle::bare(annotated || !body.results(op.into()).is_empty()));
}

/// Reads `(%i, %j)` as arguments of type `index`.
pub fn parse_induction_variables<'a>(p: &mut Parser<'a>) -> Result<Vec<Argument<'a>>> {
    let mut variables = Vec::new();
    p.delimited(*b"()", |p| p.argument(Type::INDEX).map(|variable| variables.push(variable)))?;
    Ok(variables)
}

/// Writes `before`, then `(values)`.
pub fn print_tuple(p: &mut Printer<'_>, before: &str, values: &[Value]) {
    p.str(before);
    p.byte(b'(');
    p.values(values);
    p.byte(b')');
}
