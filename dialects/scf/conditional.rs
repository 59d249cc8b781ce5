//! Ops that run one of their regions once.

use oxlir_ir::classes::{AnyType, I1, Index};
use oxlir_ir::text::{ParsedOp, Parser, Printer, RegionStyle};
use oxlir_ir::{
    Attribute, Body, Conditional, I64ArrayAttr, Op, Result, Speculatable, Speculation, TypedOp, Value, Verifier, op,
};

use super::{Yield, entry_arguments, print_body, print_result_list, verify_yields};

/// Runs one region if its condition is true, and the other, if there is one, if not. Build it with
/// [`if_`](super::if_) or [`when`](super::when).
///
/// ```mlir
/// func.func @choose(%c: i1, %a: f32, %b: f32) -> f32 {
///   %0 = scf.if %c -> (f32) {
///     scf.yield %a : f32
///   } else {
///     scf.yield %b : f32
///   }
///   return %0 : f32
/// }
/// ```
#[op(
    "scf.if",
    parse = parse_if,
    print = print_if,
    verify = verify_if,
    verify_regions = verify_yields,
    terminator = Yield,
    builder = false,
    traits(RecursiveMemoryEffects, NoRegionArguments),
    implements(Conditional = BranchOnOperands, Speculatable = BranchOnOperands)
)]
pub struct If {
    condition: Operand<I1>,
    results: Outputs<AnyType>,
    then_region: SingleBlock,
    else_region: OptionalBlock,
}

/// The [`Speculatable`] model of an op that picks a region by its operands, which is undefined if one is poison.
pub struct BranchOnOperands;

impl Conditional for BranchOnOperands {
    fn condition(&self, body: &Body, op: Op) -> Option<Value> {
        body.operands(op).first().copied()
    }
}

impl Speculatable for BranchOnOperands {
    fn speculation(&self, body: &Body, op: Op) -> Speculation {
        let poison = body.operands(op).iter().any(|&operand| body.may_be_poison(operand));
        if poison { Speculation::Unsafe } else { Speculation::IfRegionsAre }
    }
}

/// Reads `{...}` and an optional `else {...}`, then the attribute dictionary.
pub fn parse_branches<'a>(p: &mut Parser<'a>, op: &mut ParsedOp<'a>) -> Result<()> {
    p.region(op, &[])?;
    if p.eat_keyword("else") {
        p.region(op, &[])?;
    }
    p.attr_dict(op)
}

/// Writes the op's first region, and ` else` with its second unless that is empty.
pub fn print_branches(p: &mut Printer<'_>, body: &Body, op: Op) {
    let regions = body.regions(op);
    print_body(p, body, op, regions[0]);
    if body.entry(regions[1]).is_some() {
        p.str(" else");
        print_body(p, body, op, regions[1]);
    }
}

fn parse_if<'a>(p: &mut Parser<'a>, op: &mut ParsedOp<'a>) -> Result<()> {
    op.operands(If::CONDITION).push(p.operand()?);
    p.arrow_types(op.types(If::RESULTS))?;
    parse_branches(p, op)
}

fn print_if(op: If, body: &Body, p: &mut Printer<'_>) {
    p.byte(b' ');
    p.value(op.condition(body));
    print_result_list(p, op.results(body));
    print_branches(p, body, op.op());
    p.attr_dict(body, op, &[]);
}

fn verify_if(op: If, v: &Verifier<'_>) -> Result<()> {
    v.require(
        op,
        op.results(v).is_empty() || v.entry(op.else_region(v)).is_some(),
        "must have an else block if defining values",
    )
}

/// Runs the region of the case that equals its operand, or else the default region.
///
/// ```mlir
/// func.func @pick(%which: index, %a: i32, %b: i32) -> i32 {
///   %0 = scf.index_switch %which -> i32
///   case 2 {
///     scf.yield %a : i32
///   }
///   default {
///     scf.yield %b : i32
///   }
///   return %0 : i32
/// }
/// ```
#[op(
    "scf.index_switch",
    parse = parse_switch,
    print = print_switch,
    verify = verify_switch,
    verify_regions = verify_yields,
    terminator = Yield,
    traits(RecursiveMemoryEffects, NoRegionArguments),
    implements(Conditional = ())
)]
pub struct IndexSwitch {
    selector: Operand<Index>,
    cases: Prop<I64ArrayAttr>,
    results: Outputs<AnyType>,
    default_region: SingleBlock,
    case_regions: SingleBlocks,
}

fn parse_switch<'a>(p: &mut Parser<'a>, op: &mut ParsedOp<'a>) -> Result<()> {
    op.operands(IndexSwitch::SELECTOR).push(p.operand()?);
    p.attr_dict(op)?;
    if p.eat_str("->") {
        p.type_list(op.types(IndexSwitch::RESULTS))?;
    }
    let mut cases = Vec::new();
    while p.eat_keyword("case") {
        cases.push(p.integer()?);
        p.region(op, &[])?;
    }
    op.set(IndexSwitch::CASES, Attribute::i64_array(p.cx(), &cases));
    p.expect_keyword("default")?;
    p.region(op, &[])?;
    op.regions().rotate_right(1);
    Ok(())
}

fn print_switch(op: IndexSwitch, body: &Body, p: &mut Printer<'_>) {
    p.byte(b' ');
    p.value(op.selector(body));
    p.attr_dict(body, op, &[IndexSwitch::CASES]);
    if !op.results(body).is_empty() {
        p.str(" -> ");
        p.types_of(op.results(body));
    }
    p.byte(b' ');
    for (&case, &region) in op.cases(body).iter().zip(op.case_regions(body)) {
        p.newline();
        p.str("case ");
        p.int(case);
        p.byte(b' ');
        p.region(region, RegionStyle::bare(true));
    }
    p.newline();
    p.str("default");
    print_body(p, body, op, op.default_region(body));
}

fn verify_switch(op: IndexSwitch, v: &Verifier<'_>) -> Result<()> {
    let (mut cases, regions) = (op.cases(v).to_vec(), op.case_regions(v).len());
    v.require(op, cases.len() == regions, format_args!("has {regions} case regions but {} case values", cases.len()))?;
    cases.sort_unstable();
    let repeated = cases.windows(2).find(|pair| pair[0] == pair[1]);
    repeated.map_or(Ok(()), |pair| Err(v.error(op, format_args!("has duplicate case value: {}", pair[0]))))
}

/// Runs its region, which may have several blocks, once.
///
/// ```mlir
/// scf.execute_region no_inline {
///   scf.yield
/// }
/// ```
#[op(
    "scf.execute_region",
    parse = parse_execute,
    print = print_execute,
    verify = verify_execute,
    verify_regions = verify_yields,
    traits(RecursiveMemoryEffects)
)]
pub struct ExecuteRegion {
    no_inline: Flag,
    results: Outputs<AnyType>,
    body: AnyRegion,
}

fn parse_execute<'a>(p: &mut Parser<'a>, op: &mut ParsedOp<'a>) -> Result<()> {
    p.arrow_types(op.types(ExecuteRegion::RESULTS))?;
    if p.eat_keyword("no_inline") {
        op.set(ExecuteRegion::NO_INLINE, Attribute::UNIT);
    }
    p.region(op, &[])?;
    p.attr_dict(op)
}

fn print_execute(op: ExecuteRegion, body: &Body, p: &mut Printer<'_>) {
    p.arrow_types(body.types(op.results(body)));
    p.str(if op.no_inline(body) { " no_inline " } else { " " });
    p.region(op.body(body), RegionStyle::bare(true));
    p.attr_dict(body, op, &[ExecuteRegion::NO_INLINE]);
}

fn verify_execute(op: ExecuteRegion, v: &Verifier<'_>) -> Result<()> {
    v.require(op, v.entry(op.body(v)).is_some(), "region needs to have at least one block")?;
    v.require(op, entry_arguments(v, op.body(v)).is_empty(), "region cannot have any arguments")
}
