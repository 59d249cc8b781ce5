//! Planning a recurrence: an existing variable of its loop if one will do, or a new one.

use oxlir_ir::{Block, IntegerFunction, LoopLike, Op, Type, Value};
use smallvec::SmallVec;

use super::super::{Expr, ExprKind, LoopId};
use super::defined::{Later, also};
use super::emit::{Slot, Step};
use super::{Need, Obstacle, Planner};

/// How many of a loop's arguments are considered for sharing: the first few, and the latest.
const MAX_SHARED: usize = 48;

/// A block argument of a loop that follows a recurrence.
#[derive(Clone, Copy)]
pub(super) struct Variable {
    expr: Expr,
    block: Block,
    source: Source,
}

#[derive(Clone, Copy)]
enum Source {
    Existing(Value),
    Planned(Slot),
}

impl Variable {
    pub fn is_from_before(&self, mark: Slot) -> bool {
        !matches!(self.source, Source::Planned(slot) if slot >= mark)
    }
}

/// The blocks of a loop that can carry more values.
struct Shape {
    op: Op,
    first: Block,
    /// The block that has the increments. In a loop that tests last, they come before the test.
    stepping: Block,
}

impl Planner<'_> {
    pub(super) fn recurrence(&mut self, expr: Expr, id: LoopId, need: &Need) -> Result<Slot, Obstacle> {
        let (block, inner) = self.way_to_site(id)?;
        if let Ok(shared) = self.attempt(|planner| planner.share(expr, id, (block, inner), need)) {
            return Ok(shared);
        }
        self.attempt(|planner| {
            let shape = planner.shape(id, block)?;
            planner.carry(expr, id, &shape, block, need)
        })
        // A product in an outer loop is better than one at the site.
        .or_else(|obstacle| {
            let is_outer = self.place(expr) != self.plan.site.op;
            let closed = is_outer.then(|| self.by_counter(expr, id)).flatten().ok_or(obstacle)?;
            self.value(closed, need).map_err(|_| obstacle)
        })
    }

    /// A new carried value for `expr << amount`.
    pub(super) fn shifted(&mut self, expr: Expr, amount: Expr) -> Result<Slot, Obstacle> {
        let affine = self.scev.exprs.as_affine(expr).filter(|&(id, ..)| self.scev.exprs.is_invariant(amount, id));
        let (id, start, step) = affine.ok_or(Obstacle::CannotCarry)?;
        let (block, _) = self.way_to_site(id)?;
        let (shape, ty) = (self.shape(id, block)?, self.scev.exprs.ty(expr));
        self.check_room(id, ty)?;
        let mut shift = |part: Expr, need: Need| {
            let unshifted = self.value(part, &need)?;
            if self.scev.exprs.as_constant(part) == Some(0) {
                return Ok(unshifted);
            }
            let inputs = [unshifted, self.value(amount, &Need::default())?];
            let deeper = std::cmp::max_by_key(part, amount, |&own| self.scev.exprs.depth(own));
            self.apply(IntegerFunction::ShiftLeft, ty, inputs, self.place(deeper))
        };
        let later = Need { later: also(&Later::new(), shape.op), is_divisor: false };
        let (init, step) = (shift(start, Need::default())?, shift(step, later)?);
        Ok(self.push_carry(&shape, block, init, step))
    }

    /// The block of the loop that the site lies in, and the op of its region that leads there.
    fn way_to_site(&mut self, id: LoopId) -> Result<(Block, Op), Obstacle> {
        let (body, op) = (self.body, self.scev.loop_op(id));
        let inner = self.scev.scopes.within(op, id.depth as usize).ok_or(Obstacle::CannotCarry)?;
        let block = body.parent_region(inner).and_then(|region| body.entry(region)).ok_or(Obstacle::CannotCarry)?;
        Ok((block, inner))
    }

    /// The arguments of `block` that grow as `expr` does.
    fn variables(&mut self, expr: Expr, block: Block) -> SmallVec<[Variable; 4]> {
        let (body, ty) = (self.body, self.scev.exprs.ty(expr));
        let arguments = body.arguments(block);
        let latest = arguments.len().saturating_sub(MAX_SHARED - 1).max(1).min(arguments.len());
        let mut found: SmallVec<[Variable; 4]> = SmallVec::new();
        for &argument in
            arguments[..latest.min(1)].iter().chain(&arguments[latest..]).filter(|&&own| body.ty(own) == ty)
        {
            let own = self.scev.of(body, argument).expect("it has the type of an expression");
            found.push(Variable { expr: own, block, source: Source::Existing(argument) });
        }
        found.extend(self.variables.iter().copied().filter(|variable| variable.block == block));
        let exprs = &self.scev.exprs;
        found.retain(|own| {
            exprs.kind(own.expr) == exprs.kind(expr) && exprs.operands(own.expr)[1..] == exprs.operands(expr)[1..]
        });
        found
    }

    fn slot_of(&mut self, variable: Variable, need: &Need) -> Result<Slot, Obstacle> {
        match variable.source {
            Source::Existing(value) if self.is_defined(value, need) => Ok(self.existing(value)),
            Source::Existing(_) => Err(Obstacle::MayBePoison),
            // It is as defined as another part needed it to be.
            Source::Planned(slot) if self.assumptions == 0 => Ok(slot),
            Source::Planned(_) => Err(Obstacle::MayBePoison),
        }
    }

    /// `expr` from a variable that is there. `inner` is the op of `block`'s region that leads to the site.
    fn share(&mut self, expr: Expr, id: LoopId, (block, inner): (Block, Op), need: &Need) -> Result<Slot, Obstacle> {
        if let Some(slot) = self.increment(expr, id, (block, inner), need) {
            return Ok(slot);
        }
        let (ty, place) = (self.scev.exprs.ty(expr), self.place(expr));
        let mut offers: SmallVec<[(Variable, Expr); 4]> = SmallVec::new();
        for variable in self.variables(expr, block) {
            offers.extend(self.scev.exprs.sub(expr, variable.expr).map(|offset| (variable, offset)));
        }
        let exprs = &self.scev.exprs;
        // An offset that only takes back an outer loop's part would need a variable of its own there.
        let start = exprs.operands(expr)[0];
        offers.retain(|&mut (_, offset)| !matches!(exprs.kind(offset), ExprKind::Recurrence(outer) if exprs.is_invariant(start, outer)));
        offers.sort_by_key(|&(_, offset)| {
            (exprs.as_constant(offset) != Some(0), exprs.depth(offset), exprs.size(offset))
        });
        let mut offers = offers.into_iter().take(2).map(|(variable, offset)| {
            self.attempt(|planner| {
                let base = planner.slot_of(variable, need)?;
                let is_exact = planner.scev.exprs.as_constant(offset) == Some(0);
                if is_exact { Ok(base) } else { planner.add(ty, base, offset, need, place) }
            })
        });
        offers.find(Result::is_ok).unwrap_or(Err(Obstacle::CannotCarry))
    }

    /// The increment of the variable whose post-increment form `expr` is, moved up if it comes too late.
    fn increment(&mut self, expr: Expr, id: LoopId, (block, inner): (Block, Op), need: &Need) -> Option<Slot> {
        let (body, terminator) = (self.body, self.body.terminator(block)?);
        let ty = self.scev.exprs.ty(expr);
        if !body.operands(terminator).iter().rev().take(MAX_SHARED).any(|&own| body.ty(own) == ty)
            || body.parent_block(inner) != Some(block)
        {
            return None;
        }
        let before = self.scev.exprs.normalize(expr, &[id])?;
        let is_before = |variable: &Variable| variable.expr == before;
        let Source::Existing(argument) = self.variables(before, block).into_iter().find(is_before)?.source else {
            return None;
        };
        let loop_op = self.scev.loop_op(id);
        let is_ready = |&value: &Value| body.defining_op(value).is_none() || !body.is_defined_within(value, loop_op);
        for &next in body.operands(terminator).iter().rev().take(MAX_SHARED) {
            let Some(op) = body.defining_op(next).filter(|&op| body.operands(op).contains(&argument)) else { continue };
            if self.scev.of(body, next) != Some(expr) || self.is_avoided(next) || !self.is_defined(next, need) {
                continue;
            }
            if body.is_before(op, inner) {
                return Some(self.existing(next));
            }
            if op != inner
                && body.operands(op).iter().all(is_ready)
                && body.is_speculatable(op)
                && body.regions(op).is_empty()
            {
                return Some(self.plan.push(Step::Raised(next), inner));
            }
        }
        None
    }

    fn shape(&mut self, id: LoopId, wanted: Block) -> Result<Shape, Obstacle> {
        let (body, op) = (self.body, self.scev.loop_op(id));
        let model = body.interface::<dyn LoopLike>(op).filter(|model| model.can_carry(body, op));
        let model = model.ok_or(Obstacle::CannotCarry)?;
        let only_block = |&region| match *body.blocks(region) {
            [block] if body.terminator(block).is_some() => Ok(block),
            _ => Err(Obstacle::CannotCarry),
        };
        let (first, stepping) = match model.regions(body, op) {
            [region] => (only_block(region)?, only_block(region)?),
            [before, after] if model.test(body, op).is_some() => {
                let (before, after) = (only_block(before)?, only_block(after)?);
                (before, if wanted == before && self.scev.tests_last(body, id) { before } else { after })
            }
            _ => return Err(Obstacle::CannotCarry),
        };
        Ok(Shape { op, first, stepping })
    }

    /// A new carried value for `expr`, as an argument of `wanted`.
    fn carry(&mut self, expr: Expr, id: LoopId, shape: &Shape, wanted: Block, need: &Need) -> Result<Slot, Obstacle> {
        let (&Shape { op, stepping, .. }, ty) = (shape, self.scev.exprs.ty(expr));
        let operands = SmallVec::<[Expr; 4]>::from_slice(self.scev.exprs.operands(expr));
        self.check_room(id, ty)?;
        let init = self.value(operands[0], need)?;
        let later = Need { later: also(&need.later, op), ..*need };
        let step = self.scev.exprs.recurrence(id, &operands[1..]).ok_or(Obstacle::TooManyOps)?;
        let step = if self.scev.exprs.kind(step) == ExprKind::Recurrence(id) {
            let mut same = self.variables(step, stepping).into_iter().filter(|variable| variable.expr == step);
            match same.find_map(|variable| self.slot_of(variable, &later).ok()) {
                Some(slot) => slot,
                None => self.carry(step, id, shape, stepping, &later)?,
            }
        } else {
            self.value(step, &later)?
        };
        self.check_room(id, ty)?;
        let slot = self.push_carry(shape, wanted, init, step);
        self.variables.push(Variable { expr, block: wanted, source: Source::Planned(slot) });
        Ok(slot)
    }

    /// Whether the loop can step one more value of type `ty`.
    fn check_room(&self, id: LoopId, ty: Type) -> Result<(), Obstacle> {
        let header = self.scev.loops.header(id);
        if header.carried.len() + self.plan.carried_by(header.op) >= self.expander.budget.carried {
            return Err(Obstacle::TooManyCarried);
        }
        if self.supports(IntegerFunction::Add, ty) { Ok(()) } else { Err(Obstacle::Unsupported) }
    }

    fn push_carry(&mut self, &Shape { op, first, stepping }: &Shape, wanted: Block, init: Slot, step: Slot) -> Slot {
        let slot = self.plan.push(Step::Carry { init, step, stepping }, op);
        if wanted == first { slot } else { self.plan.push(Step::Forwarded(slot), op) }
    }

    /// `expr` in terms of the loop's counter as an unknown.
    fn by_counter(&mut self, expr: Expr, id: LoopId) -> Option<Expr> {
        let counter = self.scev.loops.header(id).induction?.variable;
        let counted = self.scev.of(self.body, counter)?;
        let exprs = &mut self.scev.exprs;
        let (_, lower, step) = exprs.as_affine(counted).filter(|&(.., step)| exprs.as_constant(step).is_some())?;
        let counter = exprs.unknown(self.body, counter);
        let distance = exprs.sub(counter, lower)?;
        let trip = exprs.udiv(distance, step)?;
        exprs.value_at(expr, id, trip)
    }
}
