//! Loop-invariant code motion, and the transforms that let more leave a loop.
//!
//! | Function | Does | Changes control flow |
//! |---|---|---|
//! | [`hoist_invariants`] | Moves invariant ops, loads among them, out of loops | No |
//! | [`reassociate`] | Turns `(i + a) + b` into `i + (a + b)`, with `a + b` outside the loop | No |
//! | [`guard_and_hoist`] | Hoists, and puts a loop under a test that it runs if more can leave it then | Yes |
//! | [`promote_cells`] | Keeps an element that a loop reads and writes in a carried value | Yes |
//!
//! Those that look at memory take the body's `function`, from [`PassContext::function`], for its promises about its
//! arguments. A second run of any of them changes nothing.

mod carry;
mod certainty;
mod guard;
mod hoist;
mod obstacles;
mod order;
mod promote;
mod reassociate;
mod safety;
mod unchanged;

use std::ops::Add;

use oxlir_ir::Result;
use oxlir_ir::pass::{Pass, PassContext};

pub use self::guard::guard_and_hoist;
pub use self::hoist::{can_be_hoisted, hoist_invariants};
pub use self::promote::promote_cells;
pub use self::reassociate::reassociate;

/// What the transforms of this module did. Each field is also a statistic of their passes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Changes {
    /// Ops that left a loop.
    pub hoisted: usize,
    /// Carried values that never change, and whose users now use the first value.
    pub forwarded: usize,
    /// Expressions that were regrouped.
    pub reassociated: usize,
    /// Loops that were put under a test that they run.
    pub guarded: usize,
    /// Memory cells that became carried values.
    pub promoted: usize,
}

impl Changes {
    /// Whether anything changed.
    pub fn any(self) -> bool {
        self != Self::default()
    }

    /// Adds to the statistics of a pass. All but `hoisted` are left out while they are zero.
    pub fn count(self, cx: &mut PassContext<'_>) {
        let Self { hoisted, forwarded, reassociated, guarded, promoted } = self;
        let rest =
            [("forwarded", forwarded), ("reassociated", reassociated), ("guarded", guarded), ("promoted", promoted)];
        cx.count("hoisted", hoisted);
        rest.into_iter().filter(|&(_, amount)| amount > 0).for_each(|(name, amount)| cx.count(name, amount));
    }

    fn end_pass(self, cx: &mut PassContext<'_>) -> Result<()> {
        self.count(cx);
        cx.set_changed(self.any());
        Ok(())
    }
}

impl Add for Changes {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            hoisted: self.hoisted + other.hoisted,
            forwarded: self.forwarded + other.forwarded,
            reassociated: self.reassociated + other.reassociated,
            guarded: self.guarded + other.guarded,
            promoted: self.promoted + other.promoted,
        }
    }
}

/// The pass `loop-invariant-code-motion`, also called `licm`: [`hoist_invariants`], then [`reassociate`].
pub fn pass() -> Pass {
    Pass::function("loop-invariant-code-motion", |body, cx| {
        let hoisted = hoist_invariants(body, cx.regions(), cx.function(body), cx.remarks());
        (hoisted + reassociate(body, cx.regions())).end_pass(cx)
    })
    .with_alias("licm")
    .with_title("LoopInvariantCodeMotion")
    .with_summary("Move ops that give the same result on every trip out of their loops")
}

/// The pass `guard-loops`: [`guard_and_hoist`].
pub fn guard_pass() -> Pass {
    Pass::function("guard-loops", |body, cx| {
        guard_and_hoist(body, cx.regions(), cx.function(body), cx.remarks()).end_pass(cx)
    })
    .with_title("GuardLoops")
    .with_summary("Hoist, testing first that a loop runs where that lets its loads and divisions leave it")
}

/// The pass `promote-cells`: [`promote_cells`].
pub fn promote_pass() -> Pass {
    Pass::function("promote-cells", |body, cx| {
        promote_cells(body, cx.regions(), cx.function(body), cx.remarks()).end_pass(cx)
    })
    .with_title("PromoteCells")
    .with_summary("Keep an element that a loop reads and writes at an invariant address in a carried value")
}
