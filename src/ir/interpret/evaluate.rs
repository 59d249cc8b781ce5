//! The meaning of ops whose results follow from their operands alone.

use smallvec::SmallVec;

use super::code::Step;
use super::{Datum, Fault, Slot};
use crate::{Body, Op};

/// An op that computes its results from its operands, and touches nothing else. Whatever needs the op's arithmetic,
/// be it the interpreter or a folder, gets it here.
///
/// Any function with the signature of [`Evaluate::evaluator`] is a model.
pub trait Evaluate: Sync {
    /// The function that this instance computes, with its types and flags already looked up.
    fn evaluator(&self, body: &Body, op: Op) -> Result<Evaluator, Fault>;

    /// The function that an instance on vectors or tensors applies to each element, if it works that way.
    fn element_evaluator(&self, _body: &Body, _op: Op) -> Option<Evaluator> {
        None
    }
}

impl<F: Fn(&Body, Op) -> Result<Evaluator, Fault> + Sync> Evaluate for F {
    fn evaluator(&self, body: &Body, op: Op) -> Result<Evaluator, Fault> {
        self(body, op)
    }
}

/// A function from operands to results. It gives values, poison or undefined behaviour.
pub struct Evaluator(Box<dyn Function>);

impl Evaluator {
    /// The most general form: `function` sees poison, and may fail.
    pub fn new<const N: usize, const M: usize>(
        function: impl Fn([Datum; N]) -> Result<[Datum; M], Fault> + 'static,
    ) -> Self {
        Self(Box::new(Fixed(function)))
    }

    /// An op with one result, which is poison if an operand is or if `function` gives `None`.
    pub fn strict<const N: usize, R: Into<Datum>>(function: impl Fn([u128; N]) -> R + 'static) -> Self {
        Self::new(move |operands| Ok([all_bits(operands).map_or(Datum::POISON, |bits| function(bits).into())]))
    }

    /// Like [`Evaluator::strict`], with several results.
    pub fn strict_many<const N: usize, const M: usize, R: Into<Datum>>(
        function: impl Fn([u128; N]) -> [R; M] + 'static,
    ) -> Self {
        Self::new(move |operands: [Datum; N]| {
            let Some(operands) = all_bits(operands) else { return Ok([Datum::POISON; M]) };
            Ok(function(operands).map(Into::into))
        })
    }

    /// The results for `operands`. Panics if their number is not the op's.
    pub fn evaluate(&self, operands: &[Datum]) -> Result<SmallVec<[Datum; 2]>, Fault> {
        self.0.evaluate(operands)
    }

    pub(super) fn bind(self, operands: &[Slot], results: &[Slot]) -> Step {
        self.0.bind(operands, results)
    }
}

// Here and in `bind`, plain loops are inlined more reliably than `array::map`, which took a third of the run.
#[inline(always)]
fn all_bits<const N: usize>(operands: [Datum; N]) -> Option<[u128; N]> {
    let mut bits = [0; N];
    for i in 0..N {
        bits[i] = operands[i].bits()?;
    }
    Some(bits)
}

/// Erases the arity. Binding happens behind it, so that a step is one call with the arithmetic inlined.
trait Function {
    fn evaluate(&self, operands: &[Datum]) -> Result<SmallVec<[Datum; 2]>, Fault>;
    fn bind(self: Box<Self>, operands: &[Slot], results: &[Slot]) -> Step;
}

struct Fixed<F, const N: usize, const M: usize>(F);

fn fixed<T: Copy, const N: usize>(items: &[T]) -> [T; N] {
    items.try_into().expect("an evaluator has as many operands and results as its op")
}

impl<F: Fn([Datum; N]) -> Result<[Datum; M], Fault> + 'static, const N: usize, const M: usize> Function
    for Fixed<F, N, M>
{
    fn evaluate(&self, operands: &[Datum]) -> Result<SmallVec<[Datum; 2]>, Fault> {
        Ok(SmallVec::from_slice(&self.0(fixed(operands))?))
    }

    fn bind(self: Box<Self>, operands: &[Slot], results: &[Slot]) -> Step {
        let (function, operands, results) = (self.0, fixed::<_, N>(operands), fixed::<_, M>(results));
        Box::new(move |m| {
            let mut inputs = [Datum::POISON; N];
            for i in 0..N {
                inputs[i] = m[operands[i]];
            }
            let outputs = function(inputs)?;
            for i in 0..M {
                m[results[i]] = outputs[i];
            }
            Ok(())
        })
    }
}
