//! Why an op cannot leave a loop, and the words for that.

use oxlir_ir::pass::{Goal, Reason, Remarks};
use oxlir_ir::{Body, EffectKind, Op};

use crate::analysis::alias::{Root, Touch};

#[derive(Clone, Copy)]
pub(super) enum Obstacle {
    Plain(Reason),
    /// Something else in the loop that may reach the same memory.
    Conflict(Touch),
    /// An earlier op that may end the program or never end.
    Stall(Op),
}

impl Obstacle {
    /// Why `op` is not sure to run, given the first op of its block that may stall.
    pub fn not_reached(body: &Body, op: Op, stall: Option<Op>) -> Self {
        let is_earlier = |&stall: &Op| body.parent_block(stall) == body.parent_block(op) && body.is_before(stall, op);
        stall.filter(is_earlier).map_or(Self::Plain(Reason::MayNotBeReached), Self::Stall)
    }

    pub fn report(self, body: &Body, op: Op, goal: Goal, remarks: &mut Remarks) {
        if !remarks.is_on() {
            return;
        }
        let (reason, message, other) = match self {
            Self::Plain(reason) => return remarks.missed(body, op, goal, reason),
            Self::Stall(stall) => (Reason::MayNotBeReached, "it may fault, and a trip may not get past", stall),
            Self::Conflict(Touch { op: other, kind, is_plain: true, .. }) => {
                let what = if kind == EffectKind::Read { "the load" } else { "the store" };
                return remarks.missed_with(body, op, goal, Reason::MayAlias, "it may alias", &[(other, what)]);
            }
            Self::Conflict(touch) if touch.kind == EffectKind::Free => {
                (Reason::MayAlias, "its memory may be freed by", touch.op)
            }
            Self::Conflict(touch) if touch.object.root == Root::Anything => {
                (Reason::UnknownEffects, "its memory may be touched by", touch.op)
            }
            Self::Conflict(touch) => (Reason::MayAlias, "it may alias", touch.op),
        };
        let what = format!("the '{}'", body.name(other).escape_debug());
        remarks.missed_with(body, op, goal, reason, message, &[(other, &what)]);
    }
}
