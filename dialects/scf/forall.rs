//! The loop over threads that share tensors.

use oxlir_ir::classes::{AnyType, Index};
use oxlir_ir::text::{ParsedOp, Parser, Printer};
use oxlir_ir::{
    ArrayAttr, Attribute, Body, Bound, Field, I64ArrayAttr, Induction, LoopLike, Op, Result, Traits, Type, TypedOp,
    Verifier, op, type_classes,
};
use smallvec::SmallVec;

use super::{entry_arguments, parse_carried, parse_induction_variables, print_body, print_carried, print_tuple};

type_classes! {
    pub RankedTensor = "ranked tensor of any type values", |ty, cx| ty.is_tensor(cx) && ty.shape(cx).is_some();
}

/// Runs its body for each point of a grid, each as its own thread. The threads write slices of shared tensors.
///
/// ```mlir
/// func.func @grid(%n: index, %t: tensor<8xf32>) {
///   scf.forall (%i, %j) in (%n, 4) {
///   }
///   %0 = scf.forall (%i) = (2) to (%n) step (3) shared_outs(%o = %t) -> (tensor<8xf32>) {
///   }
///   return
/// }
/// ```
#[op(
    "scf.forall",
    parse = parse_forall,
    print = print_forall,
    verify = verify_forall,
    terminator = InParallel,
    traits(RecursiveMemoryEffects, AllocationScope),
    implements(LoopLike = ForallLoop)
)]
pub struct Forall {
    lower: Operands<Index>,
    upper: Operands<Index>,
    steps: Operands<Index>,
    #[name("staticLowerBound")]
    static_lower: Prop<I64ArrayAttr>,
    #[name("staticUpperBound")]
    static_upper: Prop<I64ArrayAttr>,
    #[name("staticStep")]
    static_steps: Prop<I64ArrayAttr>,
    /// The shared tensors.
    outputs: Operands<RankedTensor>,
    /// Which processing unit each dimension goes to.
    mapping: OptionalProp<ArrayAttr>,
    results: Outputs<AnyType>,
    body: SingleBlock,
}

/// Each mixed list: its name, what stands before it, and its two fields.
const LISTS: [(&str, &str, Field, Field); 3] = [
    ("lower bound", " = ", Forall::LOWER, Forall::STATIC_LOWER),
    ("upper bound", " to ", Forall::UPPER, Forall::STATIC_UPPER),
    ("step", " step ", Forall::STEPS, Forall::STATIC_STEPS),
];

fn parse_forall<'a>(p: &mut Parser<'a>, op: &mut ParsedOp<'a>) -> Result<()> {
    let mut arguments = parse_induction_variables(p)?;
    if p.eat_keyword("in") {
        p.index_list(op, *b"()", Forall::UPPER, Forall::STATIC_UPPER)?;
        op.set(Forall::STATIC_LOWER, Attribute::i64_array(p.cx(), &vec![0; arguments.len()]));
        op.set(Forall::STATIC_STEPS, Attribute::i64_array(p.cx(), &vec![1; arguments.len()]));
    } else {
        for (_, before, values, numbers) in LISTS {
            if before == " = " { p.expect(b'=') } else { p.expect_keyword(before.trim()) }?;
            p.index_list(op, *b"()", values, numbers)?;
        }
    }
    if p.eat_keyword("shared_outs") {
        let types = parse_carried(p, &mut arguments, op.operands(Forall::OUTPUTS))?;
        [Forall::OUTPUTS, Forall::RESULTS].into_iter().for_each(|field| op.types(field).extend(&types));
    }
    p.region(op, &arguments)?;
    p.attr_dict(op)
}

fn print_forall(op: Forall, body: &Body, p: &mut Printer<'_>) {
    let (variables, shared) = entry_arguments(body, op.body(body)).split_at(op.static_lower(body).len());
    print_tuple(p, " ", variables);
    let all_are = |(_, _, values, numbers), wanted| {
        body.index_list(op, values, numbers).all(|entry| Bound::from(entry).as_constant(body) == Some(wanted))
    };
    let normal = all_are(LISTS[0], 0) && all_are(LISTS[2], 1);
    for &(_, before, values, numbers) in if normal { &LISTS[1..2] } else { &LISTS[..] } {
        p.str(if normal { " in " } else { before });
        p.index_list(*b"()", body.index_list(op, values, numbers));
    }
    print_carried(p, "shared_outs", shared, op.outputs(body));
    print_body(p, body, op, op.body(body));
    p.attr_dict(body, op, &LISTS.map(|(.., numbers)| numbers));
}

fn verify_forall(op: Forall, v: &Verifier<'_>) -> Result<()> {
    let rank = op.static_lower(v).len();
    LISTS.iter().try_for_each(|&(what, _, values, numbers)| v.require_index_list(op, what, values, numbers, rank))?;
    v.require_types(op, ("output", v.types(op.outputs(v))), ("result", v.types(op.results(v))))?;
    let wanted: Vec<_> = std::iter::repeat_n(Type::INDEX, rank).chain(v.types(op.outputs(v))).collect();
    v.require_types(
        op,
        ("block argument", v.types(entry_arguments(v, op.body(v)))),
        ("index or output", wanted.into_iter()),
    )?;
    // One more entry than dimensions is a mask.
    let mapping = op.mapping(v).and_then(|mapping| mapping.as_array(v.cx())).unwrap_or_default();
    v.require(op, [0, rank, rank + 1].contains(&mapping.len()), "mapping attribute size must match op rank")
}

struct ForallLoop;

impl LoopLike for ForallLoop {
    fn inductions(&self, body: &Body, op: Op) -> SmallVec<[Induction; 1]> {
        let [lower, upper, steps] =
            LISTS.map(|(.., values, numbers)| body.index_list(op, values, numbers).map(Bound::from));
        let dimensions =
            entry_arguments(body, Forall::from_op_unchecked(op).body(body)).iter().zip(lower).zip(upper).zip(steps);
        dimensions
            .map(|(((&variable, lower), upper), step)| Induction { variable, lower, upper, step, unsigned: false })
            .collect()
    }

    fn is_sequential(&self) -> bool {
        false
    }
}

/// Ends the body of `scf.forall`. It holds the ops, of other dialects, that write this thread's slices.
///
/// ```mlir
/// func.func @share(%t: tensor<8xf32>) {
///   %0 = scf.forall (%i) in (8) shared_outs(%o = %t) -> (tensor<8xf32>) {
///     scf.forall.in_parallel {
///     }
///   }
///   return
/// }
/// ```
#[op(
    "scf.forall.in_parallel",
    parse = parse_in_parallel,
    print = print_in_parallel,
    verify = verify_in_parallel,
    parents("scf.forall"),
    traits(Terminator, RecursiveMemoryEffects, RecursivelySpeculatable, NoTerminator, GraphRegions, NoRegionArguments)
)]
pub struct InParallel {
    body: SingleBlock,
}

fn parse_in_parallel<'a>(p: &mut Parser<'a>, op: &mut ParsedOp<'a>) -> Result<()> {
    p.nonempty_region(op, &[])?;
    p.attr_dict(op)
}

fn print_in_parallel(op: InParallel, body: &Body, p: &mut Printer<'_>) {
    p.byte(b' ');
    p.region(op.body(body), oxlir_ir::text::RegionStyle::FULL);
    p.attr_dict(body, op, &[]);
}

fn verify_in_parallel(op: InParallel, v: &Verifier<'_>) -> Result<()> {
    let combining = v.region_ops(op.body(v)).all(|inner| v.has_trait(inner, Traits::UNCONSTRAINED));
    v.require(op, combining, "expected only ops that combine in parallel, such as tensor.parallel_insert_slice")
}
