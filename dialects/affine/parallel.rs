//! The parallel loop with reductions.

use oxlir_ir::classes::{AnyType, Index};
use oxlir_ir::text::{ParsedOp, Parser, Printer};
use oxlir_ir::{
    AffineExpr, AffineMapAttr, ArrayAttr, AttrClass, AttrClassDef, Attribute, Body, Context, ElementsAttr, Field,
    I64Attr, LoopLike, Result, Signedness, Speculatable, Type, TypedOp, Value, Verifier, op,
};

use super::counter::AffineLoop;
use super::roles::{require_count, require_roles};
use super::syntax::{Inputs, custom_error, is_readable, parse_body, print_expressions};
use super::{Applied, Counter, Yield};
use crate::arith::AtomicKind;
use crate::scf::{entry_arguments, parse_induction_variables, print_body, print_tuple};

/// Runs its body for each point of a grid, in any order, and combines what the trips yield. After no trips, each
/// result is the identity of its reduction. Build it with [`parallel`](super::parallel).
///
/// ```mlir
/// func.func @total(%m: memref<?x8xf32>, %n: index) -> f32 {
///   %sum = affine.parallel (%i, %j) = (0, 0) to (min(symbol(%n), 100), 8) step (2, 1) reduce ("addf") -> (f32) {
///     %x = affine.load %m[%i, %j] : memref<?x8xf32>
///     affine.yield %x : f32
///   }
///   return %sum : f32
/// }
/// ```
#[op(
    "affine.parallel",
    parse = parse_parallel,
    print = print_parallel,
    custom_if = fits_custom_syntax,
    verify = verify_parallel,
    terminator = Yield,
    builder = false,
    traits(RecursiveMemoryEffects, AllocationScope),
    implements(LoopLike = AffineLoop::Parallel, Speculatable = AffineLoop::Parallel)
)]
pub struct Parallel {
    /// The lower bounds of all the variables, in a row.
    #[name("lowerBoundsMap")]
    lower_map: Prop<AffineMapAttr>,
    /// How many lower bounds each variable has.
    #[name("lowerBoundsGroups")]
    lower_groups: Prop<GroupsAttr>,
    /// The upper bounds of all the variables, in a row.
    #[name("upperBoundsMap")]
    upper_map: Prop<AffineMapAttr>,
    /// How many upper bounds each variable has.
    #[name("upperBoundsGroups")]
    upper_groups: Prop<GroupsAttr>,
    steps: Prop<ArrayOf<I64Attr>>,
    /// The inputs of the lower map, then those of the upper.
    inputs: Operands<Index>,
    /// How each result is combined.
    reductions: Prop<ArrayOf<AtomicKind>>,
    results: Outputs<AnyType>,
    body: SingleBlock,
}

impl Parallel {
    /// The induction variables.
    pub fn variables(self, body: &Body) -> &[Value] {
        entry_arguments(body, self.body(body))
    }

    /// Whether the bounds' maps have all their operands. MLIR verifies an op that lacks some, though it means nothing.
    pub fn has_all_inputs(self, body: &Body) -> bool {
        self.inputs(body).len() >= self.lower_map(body).inputs() + self.upper_map(body).inputs()
    }

    /// Each induction variable with its bounds and step; none unless it [has all inputs](Self::has_all_inputs).
    pub fn counters(self, body: &Body) -> impl Iterator<Item = Counter<'_>> {
        let sides = self.has_all_inputs(body).then(|| self.inputs(body).split_at(self.lower_map(body).inputs()));
        sides.into_iter().flat_map(move |(lower, upper)| {
            let lower = grouped(Applied::new(self.lower_map(body), lower), self.lower_groups(body));
            let upper = grouped(Applied::new(self.upper_map(body), upper), self.upper_groups(body));
            let parts = self.variables(body).iter().zip(lower.zip(upper)).zip(self.steps(body));
            parts.map(|((&variable, (lower, upper)), step)| Counter { variable, lower, upper, step })
        })
    }
}

fn grouped(mut all: Applied<'_>, sizes: Vec<usize>) -> impl Iterator<Item = Applied<'_>> {
    sizes.into_iter().map_while(move |size| Some(Applied { results: all.results.split_off(..size)?, ..all }))
}

/// An array of attributes of one class.
pub struct ArrayOf<C>(std::marker::PhantomData<C>);

impl<C: AttrClass> AttrClass for ArrayOf<C> {
    type Value<'a> = Vec<C::Value<'a>>;

    const DEF: AttrClassDef = AttrClassDef {
        description: "array with valid elements",
        accepts: |cx, attr| {
            attr.as_array(cx).is_some_and(|array| array.iter().all(|&element| (C::DEF.accepts)(cx, element)))
        },
        ..ArrayAttr::DEF
    };

    fn get(cx: &Context, attr: Attribute) -> Self::Value<'_> {
        attr.as_array(cx).unwrap_or_default().iter().map(|&element| C::get(cx, element)).collect()
    }

    fn make(cx: &Context, elements: Self::Value<'_>) -> Attribute {
        Attribute::array(cx, &elements.into_iter().map(|element| C::make(cx, element)).collect::<Vec<_>>())
    }
}

/// Sizes of groups, as dense `i32` elements.
pub struct GroupsAttr;

impl GroupsAttr {
    /// A splat can be far longer than its text, so the verifier asks this before it asks for the sizes.
    fn len(cx: &Context, attr: Attribute) -> Option<u64> {
        let ty = attr.as_dense(cx)?.ty();
        ty.element_count(cx).filter(|_| ty.element_type(cx) == Some(Type::I32))
    }
}

impl AttrClass for GroupsAttr {
    type Value<'a> = Vec<usize>;

    const DEF: AttrClassDef = AttrClassDef {
        description: "32-bit signless integer elements attribute",
        accepts: |cx, attr| Self::len(cx, attr).is_some(),
        ..ElementsAttr::DEF
    };

    fn get(cx: &Context, attr: Attribute) -> Vec<usize> {
        let size = |index| Some(attr.as_dense(cx)?.get(cx, index)?.as_int(cx)? as u32 as usize);
        (0..Self::len(cx, attr).unwrap_or(0) as usize).map_while(size).collect()
    }

    fn make(cx: &Context, sizes: Vec<usize>) -> Attribute {
        let sizes: Vec<_> = sizes.into_iter().map(|size| Attribute::int(cx, Type::I32, size as i64)).collect();
        Attribute::dense(cx, Type::tensor(cx, &[sizes.len() as i64], Type::I32), &sizes)
    }
}

/// Reads `(0, max(%i, 4))`.
fn parse_bounds<'a>(p: &mut Parser<'a>, op: &mut ParsedOp<'a>, keyword: &str, map: Field, groups: Field) -> Result<()> {
    let (mut inputs, mut results, mut sizes) = (Inputs::default(), Vec::new(), Vec::new());
    p.delimited(*b"()", |p| {
        let mut own = Inputs::default();
        let group = if p.eat_keyword(keyword) { own.expressions(p, *b"()")? } else { vec![own.expression(p)?] };
        sizes.push(group.len());
        results.extend(inputs.merge(&own, &group));
        Ok(())
    })?;
    op.set(groups, GroupsAttr::make(p.cx(), sizes));
    let attribute = inputs.into_map(p, op, Parallel::INPUTS, results);
    op.set(map, attribute);
    Ok(())
}

fn parse_parallel<'a>(p: &mut Parser<'a>, op: &mut ParsedOp<'a>) -> Result<()> {
    let variables = parse_induction_variables(p)?;
    p.expect(b'=')?;
    parse_bounds(p, op, "max", Parallel::LOWER_MAP, Parallel::LOWER_GROUPS)?;
    p.expect_keyword("to")?;
    parse_bounds(p, op, "min", Parallel::UPPER_MAP, Parallel::UPPER_GROUPS)?;
    let steps = match p.eat_keyword("step") {
        true => Inputs::default().expressions(p, *b"()")?.iter().map(AffineExpr::as_constant).collect(),
        false => Some(vec![1; variables.len()]),
    };
    let steps = steps.ok_or_else(|| custom_error(p, op, op.offset(), "steps must be constant integers"))?;
    op.set(Parallel::STEPS, ArrayOf::<I64Attr>::make(p.cx(), steps));
    let mut reductions = Vec::new();
    if p.eat_keyword("reduce") {
        p.delimited(*b"()", |p| (AtomicKind::DEF.parse)(p).map(|kind| reductions.push(kind)))?;
    }
    op.set(Parallel::REDUCTIONS, Attribute::array(p.cx(), &reductions));
    p.arrow_types(op.types(Parallel::RESULTS))?;
    parse_body(p, op, &variables)
}

fn print_bounds<'a>(p: &mut Printer<'_>, before: &str, keyword: &str, bounds: impl Iterator<Item = Applied<'a>>) {
    p.str(before);
    p.separated(bounds, |p, bound| {
        let (open, close) = if bound.results.len() == 1 { ("", "") } else { (keyword, ")") };
        p.str(open);
        print_expressions(p, bound);
        p.str(close);
    });
    p.byte(b')');
}

fn fits_custom_syntax(op: Parallel, body: &Body) -> bool {
    // A step is read as an affine expression, which has no literal for the least number.
    let fits = |own: Counter<'_>| own.step != i64::MIN && is_readable(body, own.lower) && is_readable(body, own.upper);
    op.has_all_inputs(body) && op.counters(body).all(fits)
}

fn print_parallel(op: Parallel, body: &Body, p: &mut Printer<'_>) {
    let counters: Vec<_> = op.counters(body).collect();
    print_tuple(p, " ", op.variables(body));
    print_bounds(p, " = (", "max(", counters.iter().map(|counter| counter.lower));
    print_bounds(p, " to (", "min(", counters.iter().map(|counter| counter.upper));
    if counters.iter().any(|counter| counter.step != 1) {
        p.str(" step ");
        p.list(*b"()", &counters, |writer, counter| writer.int(counter.step));
    }
    if !op.results(body).is_empty() {
        p.str(" reduce ");
        p.list(*b"()", op.reductions(body), |writer, kind| writer.string_literal(kind.keyword().as_bytes()));
        p.str(" -> (");
        p.types_of(op.results(body));
        p.byte(b')');
    }
    print_body(p, body, op, op.body(body));
    let bounds = [Parallel::LOWER_MAP, Parallel::LOWER_GROUPS, Parallel::UPPER_MAP, Parallel::UPPER_GROUPS];
    p.attr_dict(body, op, &[&bounds[..], &[Parallel::STEPS, Parallel::REDUCTIONS]].concat());
}

/// Whether MLIR lets `kind` reduce values of type `ty`.
fn reduces(kind: AtomicKind, ty: Type, cx: &Context) -> bool {
    use AtomicKind::*;
    let signedness = ty.signedness(cx).filter(|_| ty != Type::INDEX);
    match kind {
        Assign => true,
        Addf | Mulf | Maximumf | Minimumf => ty.is_float(cx),
        Addi | Muli | Andi | Ori => signedness.is_some(),
        Maxs | Mins => signedness == Some(Signedness::Signed),
        Maxu | Minu => signedness == Some(Signedness::Unsigned),
        Maxnumf | Minnumf | Xori => false,
    }
}

fn verify_parallel(op: Parallel, v: &Verifier<'_>) -> Result<()> {
    let (cx, variables) = (v.cx(), op.variables(v));
    let grouped =
        |field| v.property(op, field).and_then(|groups| GroupsAttr::len(cx, groups)) == Some(variables.len() as u64);
    let one_each =
        grouped(Parallel::LOWER_GROUPS) && grouped(Parallel::UPPER_GROUPS) && op.steps(v).len() == variables.len();
    v.require(op, one_each, "expects one lower bound, upper bound and step for each region argument")?;
    v.require(op, v.types(variables).all(|ty| ty == Type::INDEX), "expects induction variables of index type")?;

    let (reductions, results) = (op.reductions(v), op.results(v));
    v.require(op, reductions.len() == results.len(), "a reduction must be specified for each output")?;
    let suited = reductions.into_iter().zip(v.types(results)).all(|(kind, ty)| reduces(kind, ty, cx));
    v.require(op, suited, "result type cannot match reduction attribute")?;

    if !op.has_all_inputs(v) {
        return Ok(());
    }
    let (lower, upper) = (op.lower_map(v), op.upper_map(v));
    require_count(v, op.op(), op.inputs(v), lower.inputs() + upper.inputs())?;
    let (lower_inputs, upper_inputs) = op.inputs(v).split_at(lower.inputs());
    let sides =
        [("lower", lower, op.lower_groups(v), lower_inputs), ("upper", upper, op.upper_groups(v), upper_inputs)];
    sides.into_iter().try_for_each(|(side, map, sizes, inputs)| {
        v.require(op, !sizes.contains(&0), format_args!("expected {side} bound map to have at least one result"))?;
        let total: usize = sizes.iter().sum();
        v.require(op, total == map.results.len(), format_args!("expected {side} bounds map to have {total} results"))?;
        require_roles(v, op.op(), inputs, map.dims, map.symbols)
    })
}
