//! Plans, and the code that they make.

use oxlir_ir::rewrite::Rewriter;
use oxlir_ir::{Block, Body, Builder, InsertPoint, IntegerFunction, LoopLike, Op, Type, Value, Values};
use smallvec::SmallVec;

use super::super::{ScalarEvolution, width_of};
use super::Site;

/// The value of a step, by its position in the plan.
pub(super) type Slot = usize;

#[derive(Clone, Copy)]
pub(super) enum Step {
    Existing(Value),
    /// A result whose op moves up.
    Raised(Value),
    Constant {
        ty: Type,
        number: i64,
    },
    Cast {
        input: Slot,
        ty: Type,
        signed: bool,
    },
    /// An addition to a pointer steps it by bytes.
    Apply {
        function: IntegerFunction,
        inputs: [Slot; 2],
    },
    /// A new carried value, as its loop's first block sees it. `step` is in scope in `stepping`.
    Carry {
        init: Slot,
        step: Slot,
        stepping: Block,
    },
    /// A new carried value, as the block after its loop's test sees it.
    Forwarded(Slot),
}

impl Step {
    fn is_op(self) -> bool {
        matches!(self, Self::Cast { .. } | Self::Apply { .. })
    }
}

/// The code that some expressions take. [`Expander::emit`](super::Expander::emit) adds it.
pub struct Plan {
    pub(super) site: Site,
    /// Each with the op that it goes before, or the loop that it is about.
    pub(super) steps: SmallVec<[(Step, Op); 8]>,
    pub(super) results: SmallVec<[Slot; 4]>,
    ops: usize,
}

impl Plan {
    pub(super) fn new(site: Site) -> Self {
        Self { site, steps: SmallVec::new(), results: SmallVec::new(), ops: 0 }
    }

    /// How many ops it adds, not counting constants and increments.
    pub fn ops(&self) -> usize {
        self.ops
    }

    /// How many carried values it adds.
    pub fn carried(&self) -> usize {
        self.steps.iter().filter(|(step, _)| matches!(step, Step::Carry { .. })).count()
    }

    pub(super) fn carried_by(&self, op: Op) -> usize {
        self.steps.iter().filter(|&&(step, place)| matches!(step, Step::Carry { .. }) && place == op).count()
    }

    pub(super) fn push(&mut self, step: Step, place: Op) -> Slot {
        self.ops += usize::from(step.is_op());
        self.steps.push((step, place));
        self.steps.len() - 1
    }

    pub(super) fn truncate(&mut self, length: usize) {
        self.ops -= self.steps.drain(length..).filter(|(step, _)| step.is_op()).count();
    }

    pub(super) fn emit(self, rewriter: &mut Rewriter<'_, ScalarEvolution>) -> Values {
        let mut values = SmallVec::<[Value; 16]>::new();
        for &(step, place) in &self.steps {
            let integers = self.site.integers;
            values.push(match step {
                Step::Existing(value) => value,
                Step::Raised(value) => {
                    rewriter.move_op(rewriter.defining_op(value).expect("it is a result"), InsertPoint::Before(place));
                    value
                }
                Step::Constant { ty, number } => self.build(rewriter, place, |b| integers.constant(b, ty, number)),
                Step::Cast { input, ty, signed } => {
                    self.build(rewriter, place, |b| integers.cast(b, values[input], ty, signed))
                }
                Step::Apply { function, inputs } => {
                    self.build(rewriter, place, |b| self.apply(b, function, inputs.map(|input| values[input])))
                }
                Step::Carry { init, step, stepping } => {
                    self.carry(rewriter, place, values[init], values[step], stepping)
                }
                Step::Forwarded(carried) => forwarded(rewriter, place, values[carried]),
            });
        }
        // Having seen them, the analysis offers them for reuse.
        let (body, scev) = rewriter.state();
        for (&value, (step, _)) in values.iter().zip(&self.steps) {
            if !matches!(step, Step::Existing(_) | Step::Carry { .. } | Step::Forwarded(_)) {
                scev.of(body, value);
            }
        }
        self.results.iter().map(|&slot| values[slot]).collect()
    }

    fn build(
        &self,
        rewriter: &mut Rewriter<'_, ScalarEvolution>,
        place: Op,
        make: impl FnOnce(&Builder<'_>) -> Value,
    ) -> Value {
        let location = rewriter.location(self.site.op);
        rewriter.build(InsertPoint::Before(place), |b| b.located(location, || make(b)))
    }

    fn apply(&self, b: &Builder<'_>, function: IntegerFunction, [lhs, rhs]: [Value; 2]) -> Value {
        let ty = b.ty(lhs);
        match width_of(b.cx(), ty) {
            Some(_) => self.site.integers.create(b, function, &[lhs, rhs], ty),
            None => self.site.pointers.expect("the plan has checked").advance(b, lhs, rhs),
        }
    }

    fn carry(
        &self,
        rewriter: &mut Rewriter<'_, ScalarEvolution>,
        op: Op,
        init: Value,
        step: Value,
        stepping: Block,
    ) -> Value {
        let model = model(rewriter, op);
        let appended = rewriter.modify(op, |body| model.append_carried(body, op, &[init]));
        assert!(appended, "'{}' says that it can carry a value, but does not", rewriter.name(op));
        let carried = model.carried(rewriter, op);
        let (index, argument) = (carried.len() - 1, carried[carried.len() - 1].argument);
        let (latch, is_first) = (rewriter.terminator(stepping), rewriter.value_block(argument) == Some(stepping));
        let latch = latch.expect("the plan has checked");
        let current = if is_first { argument } else { forwarded(rewriter, op, argument) };
        let next = self.build(rewriter, latch, |b| self.apply(b, IntegerFunction::Add, [current, step]));
        if is_first && model.test(rewriter, op).is_some() {
            rewriter.replace_uses_if(argument, next, |_, user| user == latch);
        } else {
            rewriter.modify(op, |body| model.set_next(body, op, index, next));
        }
        argument
    }
}

fn model(body: &Body, op: Op) -> &'static dyn LoopLike {
    body.interface(op).expect("only loops carry values")
}

/// The argument that the test of the loop `op` passes `value` to.
fn forwarded(body: &Body, op: Op, value: Value) -> Value {
    let model = model(body, op);
    let position = model.test(body, op).and_then(|test| test.forwarded.iter().rposition(|&own| own == value));
    let block = body.entry(model.regions(body, op)[1]).zip(position);
    block.map(|(block, position)| body.arguments(block)[position]).expect("a new carried value passes the test")
}
