//! Which ops of a loop are worth replacing.

use std::cmp::Reverse;

use indexmap::IndexMap;
use oxlir_dialects::affine::Role;
use oxlir_dialects::arith;
use oxlir_ir::pass::{Goal, Reason, Remarks};
use oxlir_ir::rewrite::Implementor;
use oxlir_ir::{
    AffineArithmetic, AffineExpr, AffineOp, Body, IntegerArithmetic, IntegerBuilder, IntegerFunction, LoopLike, Op,
    Region, Value, with_stack,
};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::Loop;
use crate::analysis::scev::{Expr, ExprKind, Expressions, ScalarEvolution, is_transparent, width_of};
use crate::analysis::trips::{before_test, carrier, update_ops};

/// What a multiplication costs, in additions.
const MULTIPLY_COST: u32 = 3;

/// How many ops the tables keep room for from loop to loop.
const USUAL_OPS: usize = 100;

/// What an op does, as far as its cost goes.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Work {
    /// An addition, a subtraction, or a cast that does not widen.
    Cheap,
    Multiply,
    Widen,
    Address,
}

impl Work {
    fn of(body: &Body, op: Op) -> Option<Self> {
        if let Some(computed) = body.integer_op(op) {
            let width = |value| width_of(body.cx(), body.ty(value));
            return match computed.function {
                IntegerFunction::Add | IntegerFunction::Sub => Some(Self::Cheap),
                IntegerFunction::Mul | IntegerFunction::ShiftLeft => Some(Self::Multiply),
                IntegerFunction::SignedCast | IntegerFunction::UnsignedCast => {
                    Some(if width(body.result(op)) > width(computed.operands[0]) { Self::Widen } else { Self::Cheap })
                }
                _ => None,
            };
        }
        if let Some(model) = body.interface::<dyn AffineArithmetic>(op) {
            return Some(if model.applied(body, op).results.iter().any(multiplies) {
                Self::Multiply
            } else {
                Self::Cheap
            });
        }
        body.pointer_offset(op).map(|_| Self::Address)
    }
}

fn multiplies(expr: &AffineExpr) -> bool {
    let is_dear = |(op, lhs, rhs)| op == AffineOp::Mul || with_stack(|| multiplies(lhs) || multiplies(rhs));
    expr.as_binary().is_some_and(is_dear)
}

/// An op whose result something other than a candidate needs, and which a recurrence can replace.
#[derive(Clone, Copy)]
pub(super) struct Candidate {
    pub op: Op,
    pub expr: Expr,
    pub builder: &'static dyn IntegerBuilder,
    pub is_pointer: bool,
    saves_work: bool,
}

/// Whether an affine op may need the result of `op` to stay a dimension or a symbol.
pub(super) fn must_keep_role(body: &Body, op: Op) -> bool {
    let value = body.result(op);
    let has_role = || body.parent_region(op).is_some_and(|home| Role::of(body, value, home) != Role::Neither);
    let may_need_role = |user| body.name(user).starts_with("affine.") && !body.acts_as_terminator(user);
    body.users(value).any(may_need_role) && has_role()
}

impl Candidate {
    /// Why it must stay although it has a recurrence.
    pub fn verdict(&self, body: &Body) -> Result<(), Reason> {
        if must_keep_role(body, self.op) {
            return Err(Reason::IllegalAffineSubscript);
        }
        if self.saves_work { Ok(()) } else { Err(Reason::NotProfitable) }
    }
}

/// An arithmetic op of the loop.
#[derive(Clone, Copy)]
struct Node {
    work: Work,
    /// Whether it is part of the update of a carried value, which must stay.
    is_update: bool,
    /// Its expression if that is of use, once it was asked for.
    expr: Option<Option<Expr>>,
    /// What would go with it, in additions; zero if that contains nothing dear.
    cost: u32,
    is_listed: bool,
}

/// The arithmetic of one loop, in order.
#[derive(Default)]
pub(super) struct Survey {
    nodes: IndexMap<Op, Node, FxBuildHasher>,
    /// Whether a value has a user that stays.
    needed: FxHashMap<Value, bool>,
    current: Option<Loop>,
}

/// Calls `visit` on the arithmetic in `regions` and in their conditionals.
fn own_arithmetic(body: &Body, regions: &[Region], visit: &mut impl FnMut(Op, Work)) {
    for op in regions.iter().flat_map(|&region| body.region_ops(region)) {
        if body.regions(op).is_empty() {
            Work::of(body, op).into_iter().for_each(|work| visit(op, work));
        } else if is_transparent(body, op) && !body.is_loop(op) {
            with_stack(|| own_arithmetic(body, body.regions(op), visit));
        }
    }
}

/// Says why the products of a loop without an order of trips stay.
pub(super) fn explain_unfollowed(body: &Body, root: Implementor<dyn LoopLike>, remarks: &mut Remarks) {
    if remarks.is_on() {
        own_arithmetic(body, root.model.regions(body, root.op), &mut |op, work| {
            if work == Work::Multiply && body.operands(op).iter().any(|&value| body.is_defined_within(value, root.op)) {
                remarks.missed(body, op, Goal::Reduce, Reason::CannotCarry);
            }
        });
    }
}

impl Survey {
    /// Starts again, with the arithmetic that the loop has now.
    pub fn read(&mut self, body: &Body, current: Loop) {
        self.current = Some(current);
        // Clearing takes as long as the largest loop so far did.
        self.nodes.clear();
        self.nodes.shrink_to(USUAL_OPS);
        self.needed.clear();
        self.needed.shrink_to(USUAL_OPS);
        own_arithmetic(body, current.model.regions(body, current.op), &mut |op, work| {
            self.nodes.insert(op, Node { work, is_update: false, expr: None, cost: 0, is_listed: false });
        });
    }

    /// The products and shifts that were read, in order.
    pub fn products(&self) -> impl Iterator<Item = Op> + '_ {
        self.nodes.iter().filter(|(_, node)| node.work == Work::Multiply).map(|(&op, _)| op)
    }

    /// The candidates among what was read, in the order in which to replace them.
    pub fn find(&mut self, body: &Body, scev: &mut ScalarEvolution, remarks: &mut Remarks) -> Vec<Candidate> {
        let current = self.current();
        if self.nodes.values().all(|node| node.work == Work::Cheap) {
            return Vec::new();
        }
        for op in current.model.carried(body, current.op).into_iter().flat_map(|carried| update_ops(body, carried)) {
            self.nodes.entry(op).and_modify(|node| node.is_update = true);
        }
        let mut candidates = Vec::new();
        for index in 0..self.nodes.len() {
            let (&op, &Node { work, .. }) = self.nodes.get_index(index).expect("the index is below the length");
            self.nodes[index].cost = self.cost(body, scev, op, work);
            if self.nodes[index].cost > 0 && self.is_needed(body, scev, body.result(op))
                || work == Work::Cheap && self.is_increment_of_candidate(body, scev, op)
            {
                candidates.extend(self.list(body, scev.exprs(), op));
            } else if work == Work::Multiply && remarks.is_on() && self.expr(body, scev, op).is_none() {
                explain(body, scev, current, op, remarks);
            }
        }
        if candidates.len() > 1 {
            order(scev, current, &mut candidates);
        }
        candidates
    }

    /// The ops that go if all candidates are replaced.
    pub fn doomed(&self) -> impl Iterator<Item = Op> + '_ {
        self.nodes.iter().filter(|(_, node)| node.cost > 0 || node.is_listed).map(|(&op, _)| op)
    }

    /// Notes that the candidate `op` stays, so that the parts that only it needed become candidates.
    pub fn keep(
        &mut self,
        body: &Body,
        exprs: &Expressions,
        (op, reason): (Op, Reason),
        candidates: &mut Vec<Candidate>,
        remarks: &mut Remarks,
    ) {
        if self.nodes[&op].work != Work::Cheap {
            remarks.missed(body, op, Goal::Reduce, reason);
        }
        for part in body.operands(op).iter().filter_map(|&operand| body.defining_op(operand)) {
            if self.nodes.get(&part).is_some_and(|node| node.cost > 0) {
                candidates.extend(self.list(body, exprs, part));
            }
        }
    }

    fn current(&self) -> Loop {
        self.current.expect("`read` sets the loop")
    }

    fn list(&mut self, body: &Body, exprs: &Expressions, op: Op) -> Option<Candidate> {
        let (current, node) = (self.current(), &mut self.nodes[&op]);
        let expr = node.expr.flatten().filter(|_| !std::mem::replace(&mut node.is_listed, true))?;
        let degree = if exprs.is_invariant(expr, current.id) { 0 } else { exprs.operands(expr).len() - 1 };
        // A pointer's step is computed in the dialect of its indices.
        let sources = [op].into_iter().chain(body.operands(op).iter().filter_map(|&value| body.defining_op(value)));
        let builder = sources.filter_map(|op| body.interface::<dyn IntegerArithmetic>(op)).map(|model| model.builder());
        let builder = builder.chain(current.model.builder()).next().unwrap_or(&arith::Integers);
        let saves_work = node.cost == 0 || node.cost as usize >= degree;
        Some(Candidate { op, expr, builder, is_pointer: node.work == Work::Address, saves_work })
    }

    /// The expression of an op that depends on an induction variable, and is a recurrence or does not change.
    fn expr(&mut self, body: &Body, scev: &mut ScalarEvolution, op: Op) -> Option<Expr> {
        let (id, node) = (self.current().id, self.nodes.get_mut(&op).filter(|node| !node.is_update)?);
        *node.expr.get_or_insert_with(|| {
            let expr = scev.of(body, body.result(op))?;
            let (kind, is_invariant) = (scev.exprs().kind(expr), scev.exprs().is_invariant(expr, id));
            let mut grows = |&value: &Value| {
                scev.of(body, value).is_some_and(|own| scev.exprs().kind(own) == ExprKind::Recurrence(id))
            };
            let is_followed = match kind {
                ExprKind::Recurrence(own) => own == id || is_invariant,
                _ => is_invariant && body.operands(op).iter().any(&mut grows),
            };
            is_followed.then_some(expr)
        })
    }

    fn is_needed(&mut self, body: &Body, scev: &mut ScalarEvolution, value: Value) -> bool {
        if let Some(&needed) = self.needed.get(&value) {
            return needed;
        }
        let needed = body.users(value).any(|user| self.expr(body, scev, user).is_none());
        self.needed.insert(value, needed);
        needed
    }

    fn cost(&mut self, body: &Body, scev: &mut ScalarEvolution, op: Op, work: Work) -> u32 {
        let mut inherited = 0u32;
        for &operand in body.operands(op) {
            let cost = body.defining_op(operand).and_then(|part| self.nodes.get(&part)).map_or(0, |node| node.cost);
            if cost > 0 && !self.is_needed(body, scev, operand) {
                inherited = inherited.saturating_add(cost);
            }
        }
        if work == Work::Cheap && inherited == 0 || self.expr(body, scev, op).is_none() {
            return 0;
        }
        let is_dear = match work {
            Work::Cheap => false,
            Work::Multiply => true,
            Work::Widen => self.goes_when_widened(body, scev, body.operands(op)[0]),
            Work::Address => self.scales(body, scev, op),
        };
        if is_dear { inherited.saturating_add(MULTIPLY_COST) } else { inherited.saturating_add((inherited > 0).into()) }
    }

    /// Whether a wide variable would make `narrow` needless. Otherwise it would only stand in for the cast.
    fn goes_when_widened(&mut self, body: &Body, scev: &mut ScalarEvolution, narrow: Value) -> bool {
        let Loop { op, model, .. } = self.current();
        if body.defining_op(narrow).is_some() {
            return !self.is_needed(body, scev, narrow);
        }
        match carrier(body, before_test(body, narrow)) {
            // It goes if its update and its result have no other use, which is likely.
            Some((_, carried)) => {
                let updates = update_ops(body, carried);
                carried.result.is_some_and(|result| !body.is_used(result))
                    && body.users(narrow).all(|user| updates.contains(&user) || self.expr(body, scev, user).is_some())
            }
            None => model.can_set_induction(body, op) && !self.is_needed(body, scev, narrow),
        }
    }

    /// Whether an address is more than a pointer that the loop steps, plus bytes.
    fn scales(&self, body: &Body, scev: &mut ScalarEvolution, op: Op) -> bool {
        let Some(offset) = body.pointer_offset(op) else { return false };
        let id = self.current().id;
        let mut varies = |value| scev.of(body, value).is_none_or(|expr| !scev.exprs().is_invariant(expr, id));
        let base_varies = varies(offset.base);
        offset.strides.iter().any(|&(index, stride)| (stride != 1 || !base_varies) && varies(index))
    }

    /// Whether `op` is what a candidate is on the next trip, which the new variable's increment computes anyway.
    fn is_increment_of_candidate(&mut self, body: &Body, scev: &mut ScalarEvolution, op: Op) -> bool {
        let listed = |value: &Value| self.nodes.get(&body.defining_op(*value)?).filter(|node| node.is_listed)?.expr?;
        let Some(before) = body.operands(op).iter().find_map(listed) else { return false };
        let id = self.current().id;
        self.expr(body, scev, op)
            .is_some_and(|expr| expr != before && scev.exprs_mut().normalize(expr, &[id]) == Some(before))
    }
}

/// Puts first the candidates that share a step with the most others, so that the budget goes to them. Among those, the
/// first gets the variable: one whose start varies in the fewest loops, and whose increment is another.
fn order(scev: &mut ScalarEvolution, current: Loop, candidates: &mut [Candidate]) {
    let exprs = scev.exprs_mut();
    let all: FxHashSet<Expr> = candidates.iter().map(|candidate| candidate.expr).collect();
    let mut sharers = FxHashMap::<_, usize>::default();
    candidates
        .iter()
        .for_each(|candidate| *sharers.entry(exprs.operands(candidate.expr).get(1).copied()).or_default() += 1);
    candidates.sort_by_cached_key(|candidate| {
        let sharers = sharers[&exprs.operands(candidate.expr).get(1).copied()];
        (
            Reverse(sharers),
            exprs.operands(candidate.expr).first().map(|&start| exprs.depth(start)),
            sharers > 1 && exprs.denormalize(candidate.expr, &[current.id]).is_none_or(|next| !all.contains(&next)),
        )
    });
}

/// Says why a product that changes in the loop is no candidate.
fn explain(body: &Body, scev: &mut ScalarEvolution, current: Loop, op: Op, remarks: &mut Remarks) {
    let Some(expr) = scev.of(body, body.result(op)) else { return };
    let exprs = scev.exprs();
    if !exprs.is_invariant(expr, current.id) {
        let is_extension = |part| matches!(exprs.kind(part), ExprKind::SignExtend | ExprKind::ZeroExtend);
        let may_wrap =
            |part| is_extension(part) && exprs.kind(exprs.operands(part)[0]) == ExprKind::Recurrence(current.id);
        let reason = match exprs.kind(expr) {
            ExprKind::Recurrence(_) => Reason::NotProfitable,
            _ if !exprs.all(expr, &mut |part| !may_wrap(part)) => Reason::ExtensionMayWrap,
            _ => Reason::NoRecurrence,
        };
        remarks.missed(body, op, Goal::Reduce, reason);
    }
}
