//! Recurrence descriptors: what each value that a loop carries is.
//!
//! [`Recurrences::of_loop`] calls it an [`Induction`], a [`Reduction`] or a [`FixedOrder`] recurrence, in that order of
//! preference. Ops are known only through interfaces, so a loop of any dialect gets the same answers.

mod chain;
mod cone;
mod fixed_order;
mod induction;
mod kind;
mod narrow;
mod reduction;
mod trip;

use oxlir_ir::{Body, Carried, LoopLike, Op};

use self::fixed_order::Delays;
pub use self::fixed_order::FixedOrder;
pub use self::induction::{Induction, InductionKind, Predicate, Step};
pub use self::kind::{Combiner, Identity, ReductionKind};
pub use self::narrow::Narrowed;
pub(crate) use self::narrow::{bit_width, constant_width};
pub use self::reduction::Reduction;
pub(crate) use self::reduction::Reductions;
pub(crate) use self::trip::Trip;
use super::scev::ScalarEvolution;

/// What a carried value is.
#[derive(Clone, Debug, PartialEq)]
pub enum Recurrence {
    /// It moves by the same step on each trip.
    Induction(Induction),
    /// It gathers inputs, and nothing else reads it.
    Reduction(Reduction),
    /// It is another value from some trips ago.
    FixedOrder(FixedOrder),
}

/// The analysis of one [`Body`]. It remembers its answers, so make a new one after changing the IR.
#[derive(Default)]
pub struct Recurrences {
    reductions: Reductions,
    is_predicated: bool,
}

impl Recurrences {
    /// An analysis whose answers hold unconditionally.
    pub fn new() -> Self {
        Self::default()
    }

    /// An analysis that also finds the inductions that hold if their [`Induction::predicates`] do.
    pub fn predicated() -> Self {
        Self { is_predicated: true, ..Self::default() }
    }

    /// Each value that `op` carries, with what it is. There are none unless `op` is a loop.
    pub fn of_loop(&mut self, body: &Body, scev: &mut ScalarEvolution, op: Op) -> Vec<(Carried, Option<Recurrence>)> {
        let carried = body.interface::<dyn LoopLike>(op).map(|model| model.carried(body, op)).unwrap_or_default();
        let Some(trip) = carried.first().and_then(|_| Trip::of(body, op)) else {
            return carried.into_iter().map(|carried| (carried, None)).collect();
        };
        let (reductions, mut delays) = (self.reductions.of(&trip), None);
        let mut describe = |number: usize| {
            let induction = Induction::of(&trip, scev, number, self.is_predicated).map(Recurrence::Induction);
            induction.or_else(|| reductions[number].clone().map(Recurrence::Reduction)).or_else(|| {
                delays.get_or_insert_with(|| Delays::new(&trip)).describe(number).map(Recurrence::FixedOrder)
            })
        };
        carried.into_iter().enumerate().map(|(number, carried)| (carried, describe(number))).collect()
    }
}
