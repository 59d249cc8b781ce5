//! The ops of the `builtin` dialect.

use crate::classes::AnyType;
use crate::text::{ParsedOp, Parser, Printer, RegionStyle};
use crate::{Body, Dialect, Result, StrAttr, SymbolNameAttr, TypedOp, Verifier, op};

/// The `builtin` dialect, which every registry has.
pub static DIALECT: Dialect =
    Dialect { name: "builtin", ops: &[ModuleOp::DEF, UnrealizedConversionCast::DEF], ..Dialect::EMPTY };

/// A container of ops, in no particular order, and a scope for their symbols.
///
/// ```mlir
/// module @library attributes {toy.version = 2 : i32} {
/// }
/// ```
#[op(
    "builtin.module",
    parse = parse_module,
    print = print_module,
    verify = verify_module,
    default_dialect = "builtin",
    builder = false,
    traits(IsolatedFromAbove, Symbol, SymbolTable, NoTerminator, GraphRegions, NoRegionArguments, AffineScope)
)]
pub struct ModuleOp {
    sym_name: OptionalProp<SymbolNameAttr>,
    sym_visibility: OptionalProp<StrAttr>,
    body: SingleBlock,
}

/// Builds a nested module, whose contents `scope` builds.
#[track_caller]
pub fn module(b: &crate::Builder<'_>, name: Option<&str>, scope: impl FnOnce()) -> ModuleOp {
    let module = ModuleOp::build(b);
    let region = module.body(&b.body());
    b.in_region(region, |_| scope());
    name.map_or(module, |name| module.with_sym_name(b, name))
}

fn parse_module<'a>(p: &mut Parser<'a>, op: &mut ParsedOp<'a>) -> Result<()> {
    if p.peek() == b'@' {
        op.set(ModuleOp::SYM_NAME, p.symbol_name()?);
    }
    p.attr_dict_with_keyword(op)?;
    p.nonempty_region(op, &[])
}

fn print_module(op: ModuleOp, body: &Body, p: &mut Printer<'_>) {
    if let Some(name) = body.property(op, ModuleOp::SYM_NAME).and_then(|name| name.as_bytes(body.cx())) {
        p.byte(b' ');
        p.symbol_name(name);
    }
    p.attr_dict_with_keyword(body, op, &[ModuleOp::SYM_NAME]);
    p.byte(b' ');
    p.region(op.body(body), RegionStyle::FULL);
}

fn verify_module(op: ModuleOp, v: &Verifier<'_>) -> Result<()> {
    let mut names = v.attributes(op.op()).iter().filter_map(|entry| entry.name.as_bytes(v.cx()));
    let Some(plain) = names.find(|name| !name.contains(&b'.')) else { return Ok(()) };
    Err(v.error(
        op,
        format_args!("can only contain attributes with dialect-prefixed names, found: '{}'", plain.escape_ascii()),
    ))
}

/// Stands for a conversion between types that a lowering has yet to resolve.
///
/// ```mlir
/// %none = builtin.unrealized_conversion_cast to i64
/// %halves:2 = builtin.unrealized_conversion_cast %none : i64 to i32, i32
/// ```
#[op(
    "builtin.unrealized_conversion_cast",
    format = "($inputs^ `:` type($inputs))? `to` type($outputs) attr-dict",
    verify = verify_cast,
    traits(Pure)
)]
pub struct UnrealizedConversionCast {
    inputs: Operands<AnyType>,
    outputs: Outputs<AnyType>,
}

fn verify_cast(op: UnrealizedConversionCast, v: &Verifier<'_>) -> Result<()> {
    v.require(op, !op.outputs(v).is_empty(), "expected at least one result for cast operation")
}
