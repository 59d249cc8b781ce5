//! The parallel loop with reductions.

use oxlir_ir::classes::{AnyType, Index};
use oxlir_ir::text::{ParsedOp, Parser, Printer, RegionStyle};
use oxlir_ir::{Body, Bound, Induction, LoopLike, Op, Result, Type, TypedOp, Verifier, op};
use smallvec::SmallVec;

use super::{entry_arguments, entry_terminator, parse_induction_variables, print_tuple};

/// Runs its body for each point of a grid, in any order, and combines what the trips give.
///
/// ```mlir
/// func.func @total(%from: index, %to: index, %by: index, %x: f32) -> f32 {
///   %sum = scf.parallel (%i) = (%from) to (%to) step (%by) init (%x) -> f32 {
///     scf.reduce(%x : f32) {
///     ^bb0(%a: f32, %b: f32):
///       %c = arith.addf %a, %b : f32
///       scf.reduce.return %c : f32
///     }
///   }
///   return %sum : f32
/// }
/// ```
#[op(
    "scf.parallel",
    parse = parse_parallel,
    print = print_parallel,
    custom_if = has_a_step_for_each_bound,
    verify = verify_parallel,
    terminator = Reduce,
    traits(RecursiveMemoryEffects, AllocationScope),
    implements(LoopLike = ParallelLoop)
)]
pub struct Parallel {
    lower: Operands<Index>,
    upper: Operands<Index>,
    steps: Operands<Index>,
    /// The first value of each reduction.
    inits: Operands<AnyType>,
    results: Outputs<AnyType>,
    body: SingleBlock,
}

fn parse_parallel<'a>(p: &mut Parser<'a>, op: &mut ParsedOp<'a>) -> Result<()> {
    let variables = parse_induction_variables(p)?;
    p.expect(b'=')?;
    for (keyword, field) in [(None, Parallel::LOWER), (Some("to"), Parallel::UPPER), (Some("step"), Parallel::STEPS)] {
        keyword.map_or(Ok(()), |keyword| p.expect_keyword(keyword))?;
        let offset = p.offset();
        p.delimited(*b"()", |p| p.operand().map(|bound| op.operands(field).push(bound)))?;
        if op.operands(field).len() != variables.len() {
            return Err(p.error_at(offset, format_args!("expected {} operands", variables.len())));
        }
    }
    if p.eat_keyword("init") {
        p.delimited(*b"()", |p| p.operand().map(|init| op.operands(Parallel::INITS).push(init)))?;
    }
    p.arrow_types(op.types(Parallel::RESULTS))?;
    *op.types(Parallel::INITS) = op.types(Parallel::RESULTS).clone();
    p.region(op, &variables)?;
    p.attr_dict(op)
}

/// Generic syntax may have bounds beyond the last step, which the custom syntax has no place for.
fn has_a_step_for_each_bound(op: Parallel, body: &Body) -> bool {
    op.lower(body).len().max(op.upper(body).len()) == op.steps(body).len()
}

fn print_parallel(op: Parallel, body: &Body, p: &mut Printer<'_>) {
    print_tuple(p, " ", entry_arguments(body, op.body(body)));
    print_tuple(p, " = ", op.lower(body));
    print_tuple(p, " to ", op.upper(body));
    print_tuple(p, " step ", op.steps(body));
    if !op.inits(body).is_empty() {
        print_tuple(p, " init ", op.inits(body));
    }
    p.arrow_types(body.types(op.results(body)));
    p.byte(b' ');
    p.region(op.body(body), RegionStyle::bare(true));
    p.attr_dict(body, op, &[]);
}

fn verify_parallel(op: Parallel, v: &Verifier<'_>) -> Result<()> {
    let (steps, variables) = (op.steps(v), entry_arguments(v, op.body(v)));
    v.require(op, !steps.is_empty(), "needs at least one tuple element for lowerBound, upperBound and step")?;
    v.require(
        op,
        steps.iter().all(|&step| v.const_int(step).is_none_or(|step| step > 0)),
        "constant step operand must be positive",
    )?;
    // MLIR ignores bounds beyond the last step.
    let one_each = variables.len() == steps.len() && op.lower(v).len().min(op.upper(v).len()) >= steps.len();
    v.require(op, one_each, "expects one induction variable, lower bound and upper bound for each step")?;
    v.require(
        op,
        v.types(variables).all(|ty| ty == Type::INDEX),
        "expects arguments for the induction variable to be of index type",
    )?;
    v.require_types(op, ("initial value", v.types(op.inits(v))), ("result", v.types(op.results(v))))?;
    let reduce = entry_terminator(v, op.body(v)).filter(|&last| v.is::<Reduce>(last));
    let reduce = reduce.ok_or_else(|| v.error(op, "expects body to terminate with 'scf.reduce'"))?;
    let blamed = if v.operands(reduce).len() == op.results(v).len() { reduce } else { op.op() };
    v.require_types(blamed, ("reduction", v.types(v.operands(reduce))), ("result", v.types(op.results(v))))
}

struct ParallelLoop;

impl LoopLike for ParallelLoop {
    fn inductions(&self, body: &Body, op: Op) -> SmallVec<[Induction; 1]> {
        let op = Parallel::from_op_unchecked(op);
        let induction = |(index, &variable): (usize, _)| {
            let [lower, upper, step] =
                [op.lower(body), op.upper(body), op.steps(body)].map(|list: &[_]| Bound::Value(list[index]));
            Induction { variable, lower, upper, step, unsigned: false }
        };
        entry_arguments(body, op.body(body)).iter().enumerate().map(induction).collect()
    }

    fn is_sequential(&self) -> bool {
        false
    }
}

/// Ends the body of `scf.parallel`. It has one region for each value, which combines two of them.
///
/// ```mlir
/// func.func @nothing(%n: index) {
///   scf.parallel (%i) = (%n) to (%n) step (%n) {
///     scf.reduce
///   }
///   return
/// }
/// ```
#[op(
    "scf.reduce",
    format = "(`(` $values^ `:` type($values) `)`)? $reductions attr-dict",
    verify_regions = verify_reduce,
    parents("scf.parallel"),
    traits(Terminator, RecursiveMemoryEffects)
)]
pub struct Reduce {
    values: Operands<AnyType>,
    reductions: SingleBlocks,
}

fn verify_reduce(op: Reduce, v: &Verifier<'_>) -> Result<()> {
    v.require(op, op.reductions(v).len() == op.values(v).len(), "expects one reduction region for each operand")?;
    for (ty, &region) in v.types(op.values(v)).zip(op.reductions(v)) {
        let binary = v.types(entry_arguments(v, region)).eq([ty, ty]);
        v.require(
            op,
            binary,
            format_args!("expected two block arguments with type '{}' in its reduction", ty.display(v.cx())),
        )?;
        let exit = entry_terminator(v, region).and_then(|last| v.cast::<ReduceReturn>(last));
        let exit =
            exit.ok_or_else(|| v.error(op, "reduction bodies must be terminated with an 'scf.reduce.return' op"))?;
        v.require(
            exit,
            v.ty(exit.value(v)) == ty,
            format_args!("must have type '{}' (the type of the reduction inputs)", ty.display(v.cx())),
        )?;
    }
    Ok(())
}

/// Ends a region of `scf.reduce` with the combined value.
///
/// ```mlir
/// func.func @any(%n: index, %x: i1) -> i1 {
///   %0 = scf.parallel (%i) = (%n) to (%n) step (%n) init (%x) -> i1 {
///     scf.reduce(%x : i1) {
///     ^bb0(%a: i1, %b: i1):
///       scf.reduce.return %a : i1
///     }
///   }
///   return %0 : i1
/// }
/// ```
#[op(
    "scf.reduce.return",
    format = "$value attr-dict `:` type($value)",
    parents("scf.reduce"),
    traits(Pure, Terminator)
)]
pub struct ReduceReturn {
    value: Operand<AnyType>,
}
