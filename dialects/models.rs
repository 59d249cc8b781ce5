//! Ready-made models, which give the ops of your own dialect the loop passes and the interpreter in a line each.

use std::convert::Infallible;

use oxlir_ir::interpret::{Compiler, Executable, Fault, IntType, Range};
use oxlir_ir::{
    Body, Bound, Builder, Carried, Induction, IntegerBuilder, LoopLike, NewOp, Op, Result, SmallVec, Traits, Type,
    TypedOp, Value, Verifier, smallvec,
};

pub use crate::run::described::AsDescribed;
use crate::scf::{
    self, append_carried_by_results, carried_by_results, entry_arguments, find_carried_by_results,
    remove_carried_by_results, yielded,
};

/// The model of [`LoopLike`] and [`Executable`] for a loop that is laid out like `scf.for`:
///
/// - its last operand field holds the first carried values, and its results are the last ones;
/// - its one block takes a signed counter and then the carried values, and its terminator hands them on.
///
/// Declare the op with `verify_regions = CountedLoop::verify`, which checks this.
#[derive(Clone, Copy)]
pub struct CountedLoop {
    /// The counter's first value, the first that it does not take, and its step. None may be [`Bound::Opaque`].
    pub bounds: fn(&Body, Op) -> [Bound; 3],
    /// Creates the integer ops that go with the loop.
    pub builder: &'static dyn IntegerBuilder,
}

impl CountedLoop {
    /// Builds the loop `L` and returns its results. `operands` fill the fields before the carried values, and the
    /// counter has the type of the first, or `index` if there is none. `scope` gets the counter and the carried values,
    /// and what it returns goes to the terminator `End`.
    #[track_caller]
    pub fn build<L: TypedOp, End: TypedOp, const N: usize>(
        b: &Builder<'_>,
        operands: &[Value],
        inits: [Value; N],
        scope: impl FnOnce(Value, [Value; N]) -> [Value; N],
    ) -> [Value; N] {
        let (mut new, region) = (NewOp::new(b.cx(), L::DEF), b.empty_region());
        new.set_operand_groups(b.cx(), &operands.chunks(1).chain([&inits[..]]).collect::<Vec<_>>());
        new.results.extend(scf::types(b, &inits));
        new.regions.push(region);
        let counter = operands.first().map_or(Type::INDEX, |&first| b.ty(first));
        let arguments = [&[counter], &new.results[..]].concat();
        let op = b.insert(new);
        let Ok(_) = scf::yielding::<End, _, Infallible>(b, region, &arguments, |arguments| {
            Ok(scope(arguments[0], scf::array(&arguments[1..])))
        });
        scf::array(&b.results(op))
    }

    /// Checks that the bounds, the block, the terminator and the results of `op` agree.
    pub fn verify(op: Op, v: &Verifier<'_>) -> Result<()> {
        let region = v.regions(op)[0];
        let counts = |counter: Value| oxlir_ir::classes::is_int_or_index(v.ty(counter), v.cx());
        let Some((&counter, carried)) = entry_arguments(v, region).split_first().filter(|(first, _)| counts(**first))
        else {
            return Err(v.error(op, "expects an integer counter as the first argument of its block"));
        };
        let fits = |bound: Bound| !matches!(bound, Bound::Value(value) if v.ty(value) != v.ty(counter));
        let inductions = v.interface::<dyn LoopLike>(op).map(|model| model.inductions(v, op)).unwrap_or_default();
        let agree = inductions.iter().all(|each| [each.lower, each.upper, each.step].into_iter().all(fits));
        v.require(op, agree, "expects its bounds to have the type of its counter")?;
        let returns = |end| v.has_trait(end, Traits::TERMINATOR) && v.successors(end).is_empty();
        v.require(
            op,
            scf::entry_terminator(v, region).is_some_and(returns),
            "expects a terminator that ends the trip",
        )?;
        [("initial value", inits(v, op)), ("carried argument", carried), ("yielded value", yielded(v, region))]
            .into_iter()
            .try_for_each(|(what, values)| {
                v.require_types(op, (what, v.types(values)), ("result", v.types(v.results(op))))
            })
    }
}

fn inits(body: &Body, op: Op) -> &[Value] {
    body.operand_group(op, body.def(op).operands.len() - 1)
}

impl LoopLike for CountedLoop {
    fn inductions(&self, body: &Body, op: Op) -> SmallVec<[Induction; 1]> {
        let (variable, [lower, upper, step]) = (entry_arguments(body, body.regions(op)[0])[0], (self.bounds)(body, op));
        smallvec![Induction { variable, lower, upper, step, unsigned: false }]
    }

    fn builder(&self) -> Option<&'static dyn IntegerBuilder> {
        Some(self.builder)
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

impl Executable for CountedLoop {
    fn compile(&self, c: &mut Compiler<'_, '_>, op: Op) -> Result<(), Fault> {
        let (body, region) = (c.body(), c.regions(op)[0]);
        let counter = entry_arguments(body, region)[0];
        let ty = IntType::of(body.cx(), body.ty(counter))?;
        let [lower, upper, step] = (self.bounds)(body, op).map(|bound| match bound {
            Bound::Value(value) => Ok(c.slot(value)),
            Bound::Constant(number) => Ok(c.preset(ty.wrap(number as u128))),
            Bound::Opaque => Err(Fault::unsupported("its bounds are not known")),
        });
        let range = Range { variable: c.slot(counter), lower: lower?, upper: upper?, step: step?, ty, signed: true };
        let end = scf::entry_terminator(body, region).ok_or_else(|| Fault::unsupported("it has no terminator"))?;
        crate::run::scf::carrying_loop(c, op, range, inits(body, op), body.def(end))
    }
}
