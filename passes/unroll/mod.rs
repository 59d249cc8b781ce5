//! Unrolling: an innermost loop becomes one that makes several trips at a time, and a remainder loop after it.
//!
//! The remainder is the original loop, started from where the new one stops. So the new one needs no way out but its
//! own test, and may leave as many trips as it likes.

mod accumulators;
mod counted;
mod tested;

use oxlir_ir::pass::{OptionField, OptionValue, Options, Pass};
use oxlir_ir::{
    Attribute, Block, Body, Builder, Carried, InsertPoint, LoopLike, Mapping, Op, Region, Traits, TripGrouping, Value,
    WalkOrder,
};
use smallvec::SmallVec;

use self::accumulators::Accumulators;
use self::tested::Countdown;
use crate::analysis::recurrences::{Reductions, Trip};
use crate::analysis::trips::are_all_results;
use crate::lowering::build_for;

/// The unit attribute of the loops that unrolling leaves. A loop that has it is not unrolled.
pub const UNROLLED: &str = "oxlir.unrolled";
/// The most ops that one unrolled loop may have. A loop that would have more is left alone.
pub const MAX_UNROLLED_OPS: usize = 1 << 20;

/// How many trips become one: from 1, which changes nothing, to [`Factor::MAX`]. The default is 4.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Factor(u32);

impl Factor {
    /// The greatest factor.
    pub const MAX: u32 = 1024;

    /// `None` if `factor` is out of range.
    pub fn new(factor: u32) -> Option<Self> {
        (1..=Self::MAX).contains(&factor).then_some(Self(factor))
    }
}

impl Default for Factor {
    fn default() -> Self {
        Self(4)
    }
}

impl OptionValue for Factor {
    fn set(&mut self, text: &str) -> Result<(), String> {
        *self = text.parse().ok().and_then(Self::new).ok_or_else(|| format!("an integer from 1 to {}", Self::MAX))?;
        Ok(())
    }

    fn text(&self) -> String {
        self.0.to_string()
    }
}

impl Options for Factor {
    fn fields(&mut self) -> Vec<OptionField<'_>> {
        vec![OptionField::new("factor", "How many trips become one", self)]
    }
}

/// The pass `unroll-loops`, with the option `factor`. Its statistics are the fields of [`Statistics`].
pub fn pass() -> Pass {
    Pass::function_with("unroll-loops", Factor::default(), |body, cx, &factor| {
        let Statistics { loops, remainders, reductions } = unroll_loops(body, cx.regions(), factor);
        cx.count("loops", loops);
        cx.count("remainders", remainders);
        cx.count("reductions", reductions);
        cx.set_changed(loops > 0);
        Ok(())
    })
    .with_title("UnrollLoops")
    .with_summary("Unroll innermost loops, with independent accumulators for unordered reductions")
}

/// What unrolling did.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Statistics {
    /// Loops that it unrolled.
    pub loops: usize,
    /// Those of them that needed a remainder loop.
    pub remainders: usize,
    /// Reductions that got independent accumulators.
    pub reductions: usize,
}

/// Unrolls each loop within `regions` that has no loop within it.
pub fn unroll_loops(body: &mut Body, regions: &[Region], Factor(factor): Factor) -> Statistics {
    let mut statistics = Statistics::default();
    if factor == 1 {
        return statistics;
    }
    // A loop comes before those within it, so the next loop tells whether it has any.
    let loops: Vec<Op> = body.walk_regions(regions, WalkOrder::Pre).filter(|&op| body.is_loop(op)).collect();
    for (index, &op) in loops.iter().enumerate() {
        if loops.get(index + 1).is_none_or(|&next| !body.is_ancestor(op, next))
            && let Some(plan) = Plan::new(body, op, factor)
        {
            plan.apply(body, &mut statistics);
        }
    }
    statistics
}

/// How the new loop knows that a whole group of trips is left.
enum Control {
    /// By its bounds. The value is the original's counter.
    Counted(&'static dyn TripGrouping, Value),
    Tested(Countdown),
}

struct Plan {
    op: Op,
    model: &'static dyn LoopLike,
    factor: u32,
    control: Control,
    blocks: SmallVec<[Block; 2]>,
    accumulators: Vec<Accumulators>,
}

impl Plan {
    fn new(body: &Body, op: Op, factor: u32) -> Option<Self> {
        let model = body.interface::<dyn LoopLike>(op).filter(|_| body.attribute(op, UNROLLED).is_none())?;
        let trip = Trip::of(body, op).filter(|trip| has_plain_shape(trip) && can_copy(body, op, factor))?;
        let control = match *model.inductions(body, op) {
            [] => Control::Tested(Countdown::of(&trip, model, factor)?),
            [induction] if trip.test.is_none() => {
                let grouping = body.interface::<dyn TripGrouping>(op).unwrap_or(&counted::ByArithmetic);
                let is_all = body.arguments(trip.blocks[0]).len() == trip.carried.len() + 1
                    && are_all_results(body, op, &trip.carried);
                (is_all && grouping.can_group(body, op, factor))
                    .then_some(Control::Counted(grouping, induction.variable))?
            }
            _ => return None,
        };
        let mut reductions = Reductions::default();
        let reductions = reductions.of(&trip).iter().enumerate().filter(|_| model.can_carry(body, op));
        let accumulators = reductions.filter_map(|(number, found)| Accumulators::new(&trip, number, found.as_ref()?));
        Some(Self { op, model, factor, control, accumulators: accumulators.collect(), blocks: trip.blocks })
    }

    fn apply(self, body: &mut Body, statistics: &mut Statistics) {
        let Self { op, model, factor, .. } = self;
        self.accumulators.iter().for_each(|accumulators| accumulators.weaken(body));
        body.set_attribute(op, UNROLLED, Some(Attribute::UNIT));
        let carried = model.carried(body, op);
        let groups = body.clone_op(op, InsertPoint::Before(op), &mut Mapping::default());

        let seeds = build(body, groups, |b| Vec::from_iter(self.accumulators.iter().map(|own| own.seed(b, &carried))));
        let seeds: Vec<Value> = seeds.into_iter().flat_map(|seed| vec![seed; factor as usize - 1]).collect();
        assert!(seeds.is_empty() || model.append_carried(body, groups, &seeds), "`can_carry` said that it could");
        let has_remainder = match &self.control {
            Control::Counted(grouping, _) => {
                let arguments: Vec<Value> = model.carried(body, groups).iter().map(|c| c.argument).collect();
                empty(body, body.blocks(body.regions(groups)[0])[0], &arguments);
                grouping.group(body, groups, op, factor)
            }
            Control::Tested(countdown) => {
                countdown.install(body, model, groups);
                true
            }
        };
        self.fill(body, groups, &carried);

        let mut values = body.results(groups).to_vec();
        let extra = values.split_off(carried.len());
        for (accumulators, others) in self.accumulators.iter().zip(extra.chunks(factor as usize - 1)) {
            let (first, start) = (values[accumulators.number], carried[accumulators.number].init);
            values[accumulators.number] = build(body, op, |b| accumulators.combine(b, start, first, others));
        }
        if has_remainder {
            restart(body, model, op, &values)
        } else {
            body.replace_op(op, &values)
        }
        statistics.loops += 1;
        statistics.remainders += usize::from(has_remainder);
        statistics.reductions += self.accumulators.len();
    }

    /// Puts `factor` copies of a trip into the last block of `groups`, which so far hands each value on unchanged.
    fn fill(&self, body: &mut Body, groups: Op, carried: &[Carried]) {
        let model = self.model;
        let block = body.blocks(*model.regions(body, groups).last().expect("a loop has a region"))[0];
        let end = body.last_op(block).expect("`empty` leaves the terminator");
        let mut values: Vec<Value> = model.carried(body, groups).iter().map(|carried| carried.next).collect();
        for copy in 0..self.factor {
            // The first copy uses the original's carried values, and each other one its own accumulators instead.
            let mut slots: Vec<usize> = (0..carried.len()).collect();
            for (index, accumulators) in self.accumulators.iter().enumerate().filter(|_| copy > 0) {
                slots[accumulators.number] = carried.len() + index * (self.factor as usize - 1) + copy as usize - 1;
            }
            let mut mapping = Mapping::default();
            carried.iter().zip(&slots).for_each(|(carried, &slot)| mapping.map_value(carried.argument, values[slot]));
            if let Control::Counted(grouping, variable) = self.control {
                let mut counter = model.inductions(body, groups)[0].variable;
                if copy > 0 && body.is_used(variable) {
                    counter = build(body, end, |b| grouping.counter_after(b, groups, self.op, counter, copy));
                }
                mapping.map_value(variable, counter);
            }
            self.copy_trip(body, end, &mut mapping);
            carried.iter().zip(&slots).for_each(|(carried, &slot)| values[slot] = mapping.value(carried.next));
        }
        body.set_operands(end, &values);
    }

    /// Copies the ops of one trip to before `end`, without the test, which is known to pass.
    fn copy_trip(&self, body: &mut Body, end: Op, mapping: &mut Mapping) {
        let test = self.model.test(body, self.op).map(|test| (test.condition, test.forwarded.to_vec()));
        for (index, &block) in self.blocks.iter().enumerate() {
            let forwarded = test.iter().filter(|_| index > 0).flat_map(|(_, forwarded)| forwarded);
            for (&argument, &value) in body.arguments(block).iter().zip(forwarded) {
                mapping.map_value(argument, mapping.value(value));
            }
            let is_only_tested = |op| {
                test.as_ref()
                    .is_some_and(|&(condition, _)| body.results(op) == [condition] && body.has_one_use(condition))
            };
            let ops: Vec<Op> =
                body.ops(block).filter(|&op| body.next_op(op).is_some() && !is_only_tested(op)).collect();
            for op in ops {
                body.clone_op(op, InsertPoint::Before(end), mapping);
            }
        }
    }
}

/// Creates ops just before `op`, with its location.
fn build<R>(body: &mut Body, op: Op, create: impl FnOnce(&Builder<'_>) -> R) -> R {
    build_for(body, op, InsertPoint::Before(op), create)
}

/// Whether the last terminator only hands on the next values, and the first values are operands in a row.
fn has_plain_shape(trip: &Trip<'_>) -> bool {
    let (body, [_, last]) = (trip.body, trip.terminators());
    let inits: Vec<Value> = trip.carried.iter().map(|carried| carried.init).collect();
    body.regions(trip.op).len() == trip.blocks.len()
        && trip.carried.iter().map(|carried| &carried.next).eq(body.operands(last))
        && body.has_no_effects(last)
        && (inits.is_empty() || body.operands(trip.op).windows(inits.len()).any(|row| row == inits))
}

/// Whether `factor` copies of the ops within `op` are few enough, and would not define a symbol twice.
fn can_copy(body: &Body, op: Op, factor: u32) -> bool {
    !body.def(op).traits.intersects(Traits::SYMBOL.with(Traits::SYMBOL_TABLE))
        && body.walk(op, WalkOrder::Pre).nth(MAX_UNROLLED_OPS / factor as usize).is_none()
}

/// Erases the ops of `block` but for its terminator, which gets `operands`.
fn empty(body: &mut Body, block: Block, operands: &[Value]) {
    let ops: Vec<Op> = body.ops_reversed(block).collect();
    body.set_operands(ops[0], operands);
    ops[1..].iter().for_each(|&op| body.erase(op));
}

/// Makes `values`, which are all different, the first values that `op` carries.
fn restart(body: &mut Body, model: &dyn LoopLike, op: Op, values: &[Value]) {
    let old = body.operands(op).to_vec();
    // One value can be both a bound and a first value, so only the loop can confirm which operands were meant.
    let is_row = |first: usize| {
        body.set_operands(op, &[&old[..first], values, &old[first + values.len()..]].concat());
        model.carried(body, op).iter().map(|carried| &carried.init).eq(values)
    };
    assert!((0..=old.len() - values.len()).rev().any(is_row), "a loop's first values are among its operands");
}
