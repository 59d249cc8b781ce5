//! The counted loop.

use oxlir_ir::classes::{AnyInt, AnyType};
use oxlir_ir::text::{ParsedOp, Parser, Printer};
use oxlir_ir::{
    Attribute, Body, Bound, Bounds, Carried, Induction, IntegerBuilder, LoopLike, Op, Region, Result, Speculatable,
    Speculation, Type, TypedOp, Value, ValueOwner, Verifier, op,
};
use smallvec::{SmallVec, smallvec};

use super::{
    Yield, entry_arguments, entry_terminator, parse_carried, picked, print_body, print_carried, remove_last_operands,
    verify_yields, yielded,
};

/// Runs its body for each value from `lower`, by `step`, while it is below `upper`. Build it with [`for_`](super::for_).
///
/// A step that is not positive, or an increment that overflows, is undefined behaviour.
///
/// ```mlir
/// func.func @sum(%from: i32, %to: i32, %by: i32) -> i32 {
///   %total = scf.for unsigned %i = %from to %to step %by iter_args(%so_far = %from) -> (i32) : i32 {
///     %next = arith.addi %so_far, %i : i32
///     scf.yield %next : i32
///   }
///   return %total : i32
/// }
/// ```
#[op(
    "scf.for",
    parse = parse_for,
    print = print_for,
    verify = verify_for,
    verify_regions = verify_yields,
    terminator = Yield,
    builder = false,
    traits(RecursiveMemoryEffects, AllocationScope),
    implements(LoopLike = ForLoop, Speculatable = ForLoop)
)]
pub struct For {
    lower: Operand<AnyInt>,
    #[same_type(lower)]
    upper: Operand<AnyInt>,
    #[same_type(lower)]
    step: Operand<AnyInt>,
    /// What the carried values are on the first trip.
    inits: Operands<AnyType>,
    /// Whether the comparison with `upper` is unsigned.
    #[name("unsignedCmp")]
    unsigned: Flag,
    /// What the carried values are after the last trip.
    results: Outputs<AnyType>,
    body: SingleBlock,
}

impl For {
    /// The induction variable.
    pub fn variable(self, body: &Body) -> Value {
        entry_arguments(body, self.body(body))[0]
    }

    /// The carried values as the body sees them.
    pub fn iter_args(self, body: &Body) -> &[Value] {
        &entry_arguments(body, self.body(body))[1..]
    }
}

fn parse_for<'a>(p: &mut Parser<'a>, op: &mut ParsedOp<'a>) -> Result<()> {
    if p.eat_keyword("unsigned") {
        op.set(For::UNSIGNED, Attribute::UNIT);
    }
    let mut arguments = vec![p.argument(Type::INDEX)?];
    p.expect(b'=')?;
    let lower = p.operand()?;
    let upper = p.expect_keyword("to").and_then(|()| p.operand())?;
    let step = p.expect_keyword("step").and_then(|()| p.operand())?;
    if p.eat_keyword("iter_args") {
        let types = parse_carried(p, &mut arguments, op.operands(For::INITS))?;
        [For::INITS, For::RESULTS].into_iter().for_each(|field| op.types(field).extend(&types));
    }
    if p.eat(b':') {
        arguments[0].ty = p.ty()?;
    }
    for (field, bound) in [(For::LOWER, lower), (For::UPPER, upper), (For::STEP, step)] {
        op.add_operand(field, bound, arguments[0].ty);
    }
    p.region(op, &arguments)?;
    p.attr_dict(op)
}

fn print_for(op: For, body: &Body, p: &mut Printer<'_>) {
    let opening = if op.unsigned(body) { " unsigned " } else { " " };
    for (before, value) in
        [(opening, op.variable(body)), (" = ", op.lower(body)), (" to ", op.upper(body)), (" step ", op.step(body))]
    {
        p.str(before);
        p.value(value);
    }
    print_carried(p, "iter_args", op.iter_args(body), op.inits(body));
    if body.ty(op.lower(body)) != Type::INDEX {
        p.str("  : ");
        p.ty(body.ty(op.lower(body)));
    }
    print_body(p, body, op, op.body(body));
    p.attr_dict(body, op, &[For::UNSIGNED]);
}

fn verify_for(op: For, v: &Verifier<'_>) -> Result<()> {
    let counts = entry_arguments(v, op.body(v)).first().is_some_and(|&variable| v.ty(variable) == v.ty(op.lower(v)));
    v.require(op, counts, "expected induction variable to be same type as bounds and step")?;
    v.require_types(op, ("iter operand", v.types(op.inits(v))), ("result", v.types(op.results(v))))?;
    v.require_types(op, ("iter region argument", v.types(op.iter_args(v))), ("result", v.types(op.results(v))))
}

/// The carried values of a loop whose last operands, last block arguments, yielded values and results correspond.
pub fn carried_by_results(body: &Body, op: Op, region: Region) -> SmallVec<[Carried; 4]> {
    (0..body.results(op).len()).map(carried_by_index(body, op, region)).collect()
}

fn carried_by_index(body: &Body, op: Op, region: Region) -> impl Fn(usize) -> Carried {
    let results = body.results(op);
    let last = |values: &[Value], index: usize| values[values.len() - results.len() + index];
    let (inits, arguments, yields) = (body.operands(op), entry_arguments(body, region), yielded(body, region));
    move |index| Carried {
        init: last(inits, index),
        argument: last(arguments, index),
        next: yields[index],
        result: Some(results[index]),
    }
}

/// The carried value of such a loop that has `value` as its argument or its result.
pub fn find_carried_by_results(body: &Body, op: Op, region: Region, value: Value) -> Option<Carried> {
    let count = body.results(op).len();
    let index = match body.owner(value) {
        ValueOwner::Result(_, index) => index,
        ValueOwner::Argument(_, index) => (index + count).checked_sub(entry_arguments(body, region).len())?,
    };
    (index < count).then(|| carried_by_index(body, op, region)(index)).filter(|carried| carried.is_seen_as(value))
}

/// Adds carried values to such a loop, whose last operand field holds their first values.
pub fn append_carried_by_results(body: &mut Body, op: Op, region: Region, inits: &[Value]) -> bool {
    let (Some(block), Some(terminator)) = (body.entry(region), entry_terminator(body, region)) else { return false };
    let group = body.def(op).operands.len() - 1;
    body.set_operand_group(op, group, &[body.operand_group(op, group), inits].concat());
    let mut carry = |&init: &Value| {
        body.append_result(op, body.ty(init));
        body.append_argument(block, body.ty(init), body.location(op))
    };
    let arguments: Vec<_> = inits.iter().map(&mut carry).collect();
    body.append_operands(terminator, &arguments);
    true
}

/// Drops the carried values of such a loop that have these rising `indices`.
pub fn remove_carried_by_results(body: &mut Body, op: Op, region: Region, indices: &[usize]) -> bool {
    let Some(terminator) = entry_terminator(body, region) else { return false };
    let (results, arguments) = (body.results(op), entry_arguments(body, region));
    let doomed = [results, &arguments[arguments.len() - results.len()..]].map(|values| picked(values, indices));
    [op, terminator].into_iter().for_each(|user| remove_last_operands(body, user, indices));
    doomed.iter().for_each(|values| body.erase_values(values));
    true
}

struct ForLoop;

impl LoopLike for ForLoop {
    fn inductions(&self, body: &Body, op: Op) -> SmallVec<[Induction; 1]> {
        let op = For::from_op_unchecked(op);
        let [lower, upper, step] = [op.lower(body), op.upper(body), op.step(body)].map(Bound::Value);
        smallvec![Induction { variable: op.variable(body), lower, upper, step, unsigned: op.unsigned(body) }]
    }

    fn builder(&self) -> Option<&'static dyn IntegerBuilder> {
        Some(&crate::arith::Integers)
    }

    fn can_set_induction(&self, _: &Body, _: Op) -> bool {
        true
    }

    fn set_induction(&self, body: &mut Body, op: Op, Bounds { lower, upper, step, unsigned }: Bounds) {
        [lower, upper, step].into_iter().enumerate().for_each(|(index, bound)| body.set_operand(op, index, bound));
        For::from_op_unchecked(op).set_unsigned(body, unsigned);
        body.set_type(For::from_op_unchecked(op).variable(body), body.ty(lower));
    }

    fn carried(&self, body: &Body, op: Op) -> SmallVec<[Carried; 4]> {
        carried_by_results(body, op, body.regions(op)[0])
    }

    fn find_carried(&self, body: &Body, op: Op, value: Value) -> Option<Carried> {
        find_carried_by_results(body, op, body.regions(op)[0], value)
    }

    fn can_carry(&self, _: &Body, _: Op) -> bool {
        true
    }

    fn append_carried(&self, body: &mut Body, op: Op, inits: &[Value]) -> bool {
        append_carried_by_results(body, op, body.regions(op)[0], inits)
    }

    fn can_remove_carried(&self, _: &Body, _: Op) -> bool {
        true
    }

    fn remove_carried(&self, body: &mut Body, op: Op, indices: &[usize]) -> bool {
        remove_carried_by_results(body, op, body.regions(op)[0], indices)
    }
}

impl Speculatable for ForLoop {
    /// Counting by one always reaches the bound without overflow.
    fn speculation(&self, body: &Body, op: Op) -> Speculation {
        let op = For::from_op_unchecked(op);
        let ends = body.const_int(op.step(body)) == Some(1)
            && !body.may_be_poison(op.lower(body))
            && !body.may_be_poison(op.upper(body));
        if ends { Speculation::IfRegionsAre } else { Speculation::Unsafe }
    }
}
