//! Emitting branches, calls and loops.

use smallvec::SmallVec;

use super::code::{Call, Exit};
use super::{Compiler, Fault, IntType, Label, Machine, Slot};

/// The values of one induction variable: from `lower`, by `step`, while below `upper`.
#[derive(Clone, Copy, Debug)]
pub struct Range {
    /// The induction variable.
    pub variable: Slot,
    /// Its first value.
    pub lower: Slot,
    /// The bound that it stays below.
    pub upper: Slot,
    /// What is added to it.
    pub step: Slot,
    /// The type of all four.
    pub ty: IntType,
    /// Whether they are read as signed numbers.
    pub signed: bool,
}

impl Range {
    /// Ranges of signed `index` values, one for each of `variables`.
    pub fn of_indices(variables: &[Slot], lower: &[Slot], upper: &[Slot], steps: &[Slot]) -> Vec<Self> {
        let (ty, signed) = (IntType::INDEX, true);
        let range = |i| Self { variable: variables[i], lower: lower[i], upper: upper[i], step: steps[i], ty, signed };
        (0..variables.len()).map(range).collect()
    }

    /// Sets the variable to its first value, and returns whether that is in range.
    fn start(&self, m: &mut Machine) -> Result<bool, Fault> {
        let rank = |bits| self.ty.rank(bits, self.signed);
        let (lower, upper) = (m.defined(self.lower, "the lower bound")?, m.defined(self.upper, "the upper bound")?);
        let step = m.defined(self.step, "the step")?;
        if rank(step) <= rank(0) {
            return Err(Fault::undefined(format_args!("the step {} is not positive", self.ty.signed(step))));
        }
        m[self.variable] = lower.into();
        Ok(rank(lower) < rank(upper))
    }

    /// Steps the variable, and returns whether it is still in range.
    #[inline]
    fn advance(&self, m: &mut Machine) -> Result<bool, Fault> {
        let rank = |bits| self.ty.rank(bits, self.signed);
        let bits = |slot: Slot| m[slot].bits().unwrap_or_default();
        let (old, upper) = (bits(self.variable), bits(self.upper));
        let new = self.ty.wrap(old.wrapping_add(bits(self.step)));
        if rank(new) < rank(old) {
            return Err(Fault::undefined("the induction variable overflows"));
        }
        m[self.variable] = new.into();
        Ok(rank(new) < rank(upper))
    }
}

impl Compiler<'_, '_> {
    /// Goes to the label that `choose` returns.
    pub fn branch(&mut self, choose: impl Fn(&mut Machine) -> Result<Label, Fault> + 'static) {
        self.end(Exit::Branch(Box::new(choose)));
    }

    /// Goes to one of two labels, by an `i1` that must not be poison.
    pub fn branch_if(&mut self, condition: Slot, then: Label, otherwise: Label) {
        self.branch(move |m| Ok(if m.defined(condition, "the condition")? != 0 { then } else { otherwise }));
    }

    /// Goes to the label of the case that equals `selector`, which must not be poison, or else to `default`.
    pub fn switch(&mut self, selector: Slot, mut cases: Vec<(u128, Label)>, default: Label) {
        cases.sort_by_key(|case| case.0);
        cases.dedup_by_key(|case| case.0);
        self.branch(move |m| {
            let found = cases.binary_search_by_key(&m.defined(selector, "the selector")?, |case| case.0);
            Ok(found.map_or(default, |position| cases[position].1))
        });
    }

    /// Calls the function whose [number](Compiler::symbol) is in `callee`. No argument may be poison.
    pub fn call(&mut self, callee: Slot, arguments: &[Slot], results: &[Slot]) {
        let next = self.label();
        self.end(Exit::Call(Box::new(Call { callee, arguments: arguments.into(), results: results.into(), next })));
        self.place(next);
    }

    /// Returns from the function, which frees its stack allocations. No value may be poison.
    pub fn return_(&mut self, values: &[Slot]) {
        self.end(Exit::Return(values.into()));
    }

    /// Runs what `body` emits at each point of `ranges`, the last of which varies fastest. A bound that is poison, a
    /// step that is not positive and an increment that overflows are undefined behaviour.
    pub fn loop_over(&mut self, ranges: &[Range], body: impl FnOnce(&mut Self)) {
        let (top, done) = (self.label(), self.label());
        let ranges = SmallVec::<[Range; 1]>::from_slice(ranges);
        let all = ranges.clone();
        self.branch(move |m| {
            let runs = all.iter().try_fold(true, |runs, range| range.start(m).map(|starts| runs && starts))?;
            Ok(if runs { top } else { done })
        });
        self.place(top);
        body(self);
        self.branch(move |m| {
            for range in ranges.iter().rev() {
                if range.advance(m)? {
                    return Ok(top);
                }
                m[range.variable] = m[range.lower];
            }
            Ok(done)
        });
        self.place(done);
    }
}
