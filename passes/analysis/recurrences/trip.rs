//! One trip of a loop as a flow of values, whether the loop counts or tests.

use oxlir_ir::{Block, Body, Carried, Conditional, LoopLike, LoopTest, Op, Value, with_stack};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::analysis::regions::is_transparent;

/// Where one use sends a value.
#[derive(Clone, Copy)]
pub(crate) enum Flow {
    /// Into an op, at any depth.
    Op(Op),
    /// To the next trip, as the carried value with this number.
    Next(usize),
    /// Past the test, in this position.
    Forwarded(usize),
}

/// A sequential loop of one block, or of two with a test between them.
pub(crate) struct Trip<'a> {
    pub body: &'a Body,
    pub op: Op,
    /// In the order in which they run.
    pub blocks: SmallVec<[Block; 2]>,
    pub carried: SmallVec<[Carried; 4]>,
    pub test: Option<LoopTest<'a>>,
    /// The number of each carried value, by its argument.
    numbers: FxHashMap<Value, usize>,
    /// What each argument of the second block stands for.
    origins: FxHashMap<Value, Value>,
    /// The uses by the terminators that only hand a value on.
    handed_on: FxHashMap<(Op, Value), SmallVec<[Flow; 1]>>,
    /// The values of the loop that are the same on every trip.
    invariant: FxHashSet<Value>,
    /// The ops in order, with those in conditionals but not those in other regions.
    pub ops: Vec<Op>,
}

impl<'a> Trip<'a> {
    pub fn of(body: &'a Body, op: Op) -> Option<Self> {
        let model = body.interface::<dyn LoopLike>(op).filter(|m| m.is_sequential() && is_transparent(body, op))?;
        let only_block = |&region| match *body.blocks(region) {
            [block] => body.terminator(block).map(|_| block),
            _ => None,
        };
        let blocks: SmallVec<[Block; 2]> = model.regions(body, op).iter().map(only_block).collect::<Option<_>>()?;
        let (carried, test) = (model.carried(body, op), model.test(body, op));
        let origins = match (&blocks[..], test) {
            ([_], _) => FxHashMap::default(),
            (&[_, second], Some(test)) => {
                body.arguments(second).iter().copied().zip(test.forwarded.iter().copied()).collect()
            }
            _ => return None,
        };
        let numbers = carried.iter().enumerate().map(|(number, carried)| (carried.argument, number)).collect();
        let (handed_on, invariant, ops) = Default::default();
        let mut trip = Self { body, op, blocks, carried, test, numbers, origins, handed_on, invariant, ops };
        trip.read_terminators();
        let unchanged = trip.carried.iter().filter(|carried| trip.origin(carried.next) == carried.argument);
        trip.invariant = unchanged.map(|carried| carried.argument).collect();
        trip.blocks.clone().into_iter().for_each(|block| trip.read_ops(block));
        Some(trip)
    }

    /// The terminator of the first block, and that of the last.
    pub fn terminators(&self) -> [Op; 2] {
        [0, self.blocks.len() - 1].map(|index| self.body.last_op(self.blocks[index]).expect("`of` has checked it"))
    }

    fn read_terminators(&mut self) {
        let [first, last] = self.terminators();
        let forwarded = self.test.map_or(&[][..], |test| test.forwarded).iter().enumerate();
        let forwarded = forwarded.map(|(position, &value)| (first, value, Flow::Forwarded(position)));
        let next = self.carried.iter().enumerate().map(|(number, carried)| (last, carried.next, Flow::Next(number)));
        for (terminator, value, flow) in forwarded.chain(next) {
            self.handed_on.entry((terminator, value)).or_default().push(flow);
        }
    }

    fn read_ops(&mut self, block: Block) {
        let body = self.body;
        for op in body.ops(block) {
            self.ops.push(op);
            if body.regions(op).is_empty() {
                if body.operands(op).iter().all(|&operand| self.is_invariant(operand)) && body.has_no_effects(op) {
                    self.invariant.extend(body.results(op));
                }
            } else if body.interface::<dyn Conditional>(op).is_some() {
                let blocks = body.regions(op).iter().flat_map(|&region| body.blocks(region));
                blocks.for_each(|&block| with_stack(|| self.read_ops(block)));
            }
        }
    }

    /// `value`, or what the test passed on as it.
    pub fn origin(&self, value: Value) -> Value {
        self.origins.get(&value).copied().unwrap_or(value)
    }

    /// The number of the carried value that `value` is the argument of.
    pub fn number(&self, value: Value) -> Option<usize> {
        self.numbers.get(&self.origin(value)).copied()
    }

    pub fn is_inside(&self, value: Value) -> bool {
        self.body.is_defined_within(value, self.op)
    }

    /// Whether `value` is the same on every trip.
    pub fn is_invariant(&self, value: Value) -> bool {
        let value = self.origin(value);
        !self.is_inside(value) || self.invariant.contains(&value)
    }

    /// Whether two values are evidently equal.
    pub fn is_same(&self, a: Value, b: Value) -> bool {
        let (a, b) = (self.origin(a), self.origin(b));
        a == b || self.body.constant(a).is_some_and(|constant| self.body.constant(b) == Some(constant))
    }

    /// What the value that the test passes on in `position` becomes if the loop goes on.
    pub fn resumed(&self, position: usize) -> Option<Value> {
        self.body.arguments(*self.blocks.get(1)?).get(position).copied()
    }

    /// Where `value` goes. The uses of what it becomes past the test count as its own.
    pub fn flows(&self, value: Value) -> SmallVec<[Flow; 4]> {
        let mut flows = SmallVec::new();
        self.add_flows(value, &mut flows);
        for index in 0..flows.len() {
            if let Flow::Forwarded(position) = flows[index] {
                self.resumed(position).into_iter().for_each(|resumed| self.add_flows(resumed, &mut flows));
            }
        }
        flows
    }

    fn add_flows(&self, value: Value, flows: &mut SmallVec<[Flow; 4]>) {
        let terminators = self.terminators();
        flows.extend(self.body.users(value).filter(|user| !terminators.contains(user)).map(Flow::Op));
        for &terminator in &terminators[..self.blocks.len()] {
            let handed_on = self.handed_on.get(&(terminator, value)).map_or(&[][..], |flows| flows);
            flows.extend_from_slice(handed_on);
            let is_tested = terminator == terminators[0] && self.test.is_some_and(|test| test.condition == value);
            if is_tested || self.body.users(value).filter(|&user| user == terminator).count() > handed_on.len() {
                flows.push(Flow::Op(terminator));
            }
        }
    }

    /// `op`, or the op around it, that stands directly in one of the blocks.
    pub fn outermost(&self, op: Op) -> Op {
        let mut outwards = std::iter::once(op).chain(self.body.ancestors(op));
        outwards.find(|&op| self.body.parent_op(op) == Some(self.op)).expect("the op is within the loop")
    }

    /// Whether `a` runs before `b` on each trip. Both stand directly in the blocks.
    pub fn is_before(&self, a: Op, b: Op) -> bool {
        let home = self.body.parent_block(a);
        if home == self.body.parent_block(b) { self.body.is_before(a, b) } else { home == Some(self.blocks[0]) }
    }
}
