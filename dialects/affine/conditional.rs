//! The conditional.

use oxlir_ir::classes::{AnyType, Index};
use oxlir_ir::text::{ParsedOp, Parser, Printer};
use oxlir_ir::{
    AttrClass, Body, Conditional, IntegerSetAttr, Op, Result, Speculatable, Speculation, TypedOp, Value, Verifier, op,
};

use super::roles::require_roles;
use super::safety::Evaluation;
use super::syntax::{custom_error, parse_inputs, print_with_inputs};
use super::{Applied, Yield};
use crate::scf::{parse_branches, print_branches};

/// Runs one region if its operands are a point of an integer set, and the other, if there is one, if not. Build it
/// with [`if_`](super::if_) or [`when`](super::when).
///
/// ```mlir
/// func.func @padded(%m: memref<?xf32>, %i: index, %n: index, %zero: f32) -> f32 {
///   %0 = affine.if affine_set<(d0)[s0] : (d0 >= 0, s0 - d0 - 1 >= 0)>(%i)[%n] -> f32 {
///     %x = affine.load %m[%i] : memref<?xf32>
///     affine.yield %x : f32
///   } else {
///     affine.yield %zero : f32
///   }
///   return %0 : f32
/// }
/// ```
#[op(
    "affine.if",
    parse = parse_if,
    print = print_if,
    verify = verify_if,
    terminator = Yield,
    builder = false,
    traits(RecursiveMemoryEffects, NoRegionArguments),
    implements(Conditional = (), Speculatable = BranchOnSet)
)]
pub struct If {
    condition: Prop<IntegerSetAttr>,
    /// The set's dimensions, then its symbols.
    inputs: Operands<Index>,
    results: Outputs<AnyType>,
    then_region: SingleBlock,
    else_region: OptionalBlock,
}

impl If {
    /// The values of the set's dimensions, and of its symbols.
    pub fn dims_and_symbols(self, body: &Body) -> (&[Value], &[Value]) {
        self.inputs(body).split_at(self.condition(body).dims as usize)
    }
}

fn parse_if<'a>(p: &mut Parser<'a>, op: &mut ParsedOp<'a>) -> Result<()> {
    let condition = (IntegerSetAttr::DEF.parse)(p)?;
    let set = IntegerSetAttr::get(p.cx(), condition);
    op.set(If::CONDITION, condition);
    parse_inputs(p, op, If::INPUTS, Some(set.dims))?;
    if op.operands(If::INPUTS).len() != set.inputs() {
        return Err(custom_error(p, op, op.offset(), "symbol operand count and integer set symbol count must match"));
    }
    p.arrow_types(op.types(If::RESULTS))?;
    parse_branches(p, op)
}

fn print_if(op: If, body: &Body, p: &mut Printer<'_>) {
    let (dims, symbols) = op.dims_and_symbols(body);
    p.byte(b' ');
    print_with_inputs(p, body.property(op, If::CONDITION), dims, symbols);
    p.arrow_types(body.types(op.results(body)));
    print_branches(p, body, op.op());
    p.attr_dict(body, op, &[If::CONDITION]);
}

fn verify_if(op: If, v: &Verifier<'_>) -> Result<()> {
    require_roles(v, op.op(), op.inputs(v), op.condition(v).dims, op.condition(v).symbols)?;
    let has_else = v.entry(op.else_region(v)).is_some();
    v.require(op, has_else || op.results(v).is_empty(), "must have an else block if defining values")
}

struct BranchOnSet;

impl Speculatable for BranchOnSet {
    fn speculation(&self, body: &Body, op: Op) -> Speculation {
        let op = If::from_op_unchecked(op);
        let (dims, symbols) = op.dims_and_symbols(body);
        let results: Vec<_> = op.condition(body).constraints.iter().map(|constraint| constraint.expr.clone()).collect();
        Evaluation::if_defined(body, Applied { results: &results, dims, symbols })
            .map_or(Speculation::Unsafe, |_| Speculation::IfRegionsAre)
    }
}
