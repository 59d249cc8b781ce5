//! The ops of the `builtin` dialect.

use crate::classes::AnyType;
use crate::rewrite::{Canonical, Canonicalize, Match, Rewritten};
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
    traits(Pure),
    implements(Canonicalize = Canonical(&[cancel_casts]))
)]
pub struct UnrealizedConversionCast {
    inputs: Operands<AnyType>,
    outputs: Outputs<AnyType>,
}

fn verify_cast(op: UnrealizedConversionCast, v: &Verifier<'_>) -> Result<()> {
    v.require(op, !op.outputs(v).is_empty(), "expected at least one result for cast operation")
}

/// A cast to the types that its inputs have, or had before the cast that made them.
fn cancel_casts(op: UnrealizedConversionCast, m: Match<'_>) -> Option<Rewritten> {
    let inputs = op.inputs(&m);
    let earlier = inputs.first().and_then(|&first| m.defined_by::<UnrealizedConversionCast>(first));
    let originals = earlier.filter(|earlier| earlier.outputs(&m) == inputs).map(|earlier| earlier.inputs(&m));
    let same =
        [Some(inputs), originals].into_iter().flatten().find(|values| m.types(values).eq(m.types(op.outputs(&m))));
    let same = crate::Values::from_slice(same?);
    Some(m.replace(|_| same))
}
