//! The loop that tests a condition.

use oxlir_ir::classes::{AnyType, I1};
use oxlir_ir::text::{ParsedOp, Parser, Printer, RegionStyle};
use oxlir_ir::{
    Body, Carried, IntegerBuilder, LoopLike, LoopTest, Op, Result, TypedOp, Value, ValueOwner, Verifier, op,
};
use smallvec::SmallVec;

use super::{Yield, entry_arguments, entry_terminator, picked, remove_last_operands, yielded};

/// Runs `before`, which decides whether to leave or to run `after` and start again. Build it with
/// [`while_`](super::while_).
///
/// ```mlir
/// func.func @halve(%start: i32, %one: i32) -> i32 {
///   %last = scf.while (%x = %start) : (i32) -> i32 {
///     %more = arith.cmpi ugt, %x, %one : i32
///     scf.condition(%more) %x : i32
///   } do {
///   ^bb0(%x: i32):
///     %half = arith.shrui %x, %one : i32
///     scf.yield %half : i32
///   }
///   return %last : i32
/// }
/// ```
#[op(
    "scf.while",
    parse = parse_while,
    print = print_while,
    verify_regions = verify_while,
    builder = false,
    traits(RecursiveMemoryEffects),
    implements(LoopLike = WhileLoop)
)]
pub struct While {
    /// The arguments of `before` on the first trip.
    inits: Operands<AnyType>,
    /// What the condition passed on when it was false.
    results: Outputs<AnyType>,
    before: SingleBlock,
    after: SingleBlock,
}

/// Ends the first region of `scf.while`. Its values go to the second region if the condition is true, and otherwise
/// become the loop's results.
///
/// ```mlir
/// func.func @spin(%again: i1) {
///   scf.while : () -> () {
///     scf.condition(%again)
///   } do {
///     scf.yield
///   }
///   return
/// }
/// ```
#[op(
    "scf.condition",
    format = "`(` $condition `)` attr-dict ($values^ `:` type($values))?",
    parents("scf.while"),
    traits(Pure, Terminator)
)]
pub struct Condition {
    condition: Operand<I1>,
    values: Operands<AnyType>,
}

fn parse_while<'a>(p: &mut Parser<'a>, op: &mut ParsedOp<'a>) -> Result<()> {
    let mut arguments = Vec::new();
    if p.peek() == b'(' {
        p.assignments(&mut arguments, op.operands(While::INITS))?;
    }
    p.expect(b':')?;
    let offset = p.offset();
    p.field_functional_type(op, While::INITS, While::RESULTS)?;
    if op.types(While::INITS).len() != arguments.len() {
        return Err(p.error_at(offset, format_args!("expected as many input types as operands ({})", arguments.len())));
    }
    arguments.iter_mut().zip(op.types(While::INITS)).for_each(|(argument, ty)| argument.ty = *ty);
    p.region(op, &arguments)?;
    p.expect_keyword("do")?;
    p.region(op, &[])?;
    p.attr_dict_with_keyword(op)
}

fn print_while(op: While, body: &Body, p: &mut Printer<'_>) {
    if !op.inits(body).is_empty() {
        p.byte(b' ');
        p.assignments(entry_arguments(body, op.before(body)), op.inits(body));
    }
    p.str(" : ");
    p.functional_type(op.inits(body), op.results(body));
    p.byte(b' ');
    p.region(op.before(body), RegionStyle::bare(true));
    p.str(" do ");
    p.region(op.after(body), RegionStyle::FULL);
    p.attr_dict_with_keyword(body, op, &[]);
}

fn verify_while(op: While, v: &Verifier<'_>) -> Result<()> {
    let (before, after) = (op.before(v), op.after(v));
    let condition = entry_terminator(v, before).and_then(|last| v.cast::<Condition>(last));
    let condition =
        condition.ok_or_else(|| v.error(op, "expects the 'before' region to terminate with 'scf.condition'"))?;
    let yields = entry_terminator(v, after).is_some_and(|last| v.is::<Yield>(last));
    v.require(op, yields, "expects the 'after' region to terminate with 'scf.yield'")?;
    let (tested, passed) =
        (("'before' argument", entry_arguments(v, before)), ("condition value", condition.values(v)));
    let edges = [
        (("operand", op.inits(v)), tested),
        (("yielded value", yielded(v, after)), tested),
        (passed, ("'after' argument", entry_arguments(v, after))),
        (passed, ("result", op.results(v))),
    ];
    edges
        .into_iter()
        .try_for_each(|((what, from), (whose, to))| v.require_types(op, (what, v.types(from)), (whose, v.types(to))))
}

/// Gives the carried value of `op` at an index.
fn carried_at(body: &Body, op: Op) -> impl Fn(usize) -> Option<Carried> {
    let op = While::from_op_unchecked(op);
    let lists = [op.inits(body), entry_arguments(body, op.before(body)), yielded(body, op.after(body))];
    move |index| {
        let [init, argument, next] = lists.map(|list| list.get(index).copied());
        Some(Carried { init: init?, argument: argument?, next: next?, result: None })
    }
}

struct WhileLoop;

impl LoopLike for WhileLoop {
    fn test<'a>(&self, body: &'a Body, op: Op) -> Option<LoopTest<'a>> {
        let test = body.cast::<Condition>(entry_terminator(body, While::from_op_unchecked(op).before(body))?)?;
        Some(LoopTest { condition: test.condition(body), forwarded: test.values(body) })
    }

    fn builder(&self) -> Option<&'static dyn IntegerBuilder> {
        Some(&crate::arith::Integers)
    }

    /// The arguments of `before`. They reach `after` and the results only if the condition passes them on.
    fn carried(&self, body: &Body, op: Op) -> SmallVec<[Carried; 4]> {
        (0..).map_while(carried_at(body, op)).collect()
    }

    fn find_carried(&self, body: &Body, op: Op, value: Value) -> Option<Carried> {
        let ValueOwner::Argument(_, index) = body.owner(value) else { return None };
        carried_at(body, op)(index).filter(|carried| carried.argument == value)
    }

    fn can_carry(&self, _: &Body, _: Op) -> bool {
        true
    }

    fn can_remove_carried(&self, _: &Body, _: Op) -> bool {
        true
    }

    /// Where the condition passes a value on, that goes too.
    fn remove_carried(&self, body: &mut Body, op: Op, indices: &[usize]) -> bool {
        let view = While::from_op_unchecked(op);
        let Some(latch) = entry_terminator(body, view.after(body)) else { return false };
        let arguments = picked(entry_arguments(body, view.before(body)), indices);
        [op, latch].into_iter().for_each(|user| remove_last_operands(body, user, indices));
        // Only the condition may still use them, after its first operand.
        let uses = arguments.iter().flat_map(|&argument| body.uses(argument));
        let mut passed: SmallVec<[usize; 4]> = uses.map(|found| found.index - 1).collect();
        passed.sort_unstable();
        self.remove_forwarded(body, op, &passed);
        body.erase_values(&arguments);
        true
    }

    fn remove_forwarded(&self, body: &mut Body, op: Op, indices: &[usize]) -> bool {
        let view = While::from_op_unchecked(op);
        let Some(test) = entry_terminator(body, view.before(body)) else { return false };
        remove_last_operands(body, test, indices);
        let receivers = [entry_arguments(body, view.after(body)), body.results(op)];
        receivers.map(|values| picked(values, indices)).iter().for_each(|values| body.erase_values(values));
        true
    }

    /// Each new value is also passed on by the condition, as the last argument of `after` and the last result.
    fn append_carried(&self, body: &mut Body, op: Op, inits: &[Value]) -> bool {
        body.append_operands(op, inits);
        for region in [0, 1].map(|index| body.regions(op)[index]) {
            let (block, location) = (body.blocks(region)[0], body.location(op));
            let arguments: Vec<_> =
                inits.iter().map(|&init| body.append_argument(block, body.ty(init), location)).collect();
            body.append_operands(body.last_op(block).expect("a loop's region has a terminator"), &arguments);
        }
        for &init in inits {
            body.append_result(op, body.ty(init));
        }
        true
    }
}
