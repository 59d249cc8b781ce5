//! The values that loops define: counters, carried values and results.

use oxlir_ir::{Body, Bound, Carried, Induction, LoopLike, Value};

use super::cache::{Extension, Key, View};
use super::expr::Operands;
use super::{Expr, ExprKind, LoopId, Number, ScalarEvolution};

/// A part of an [`Induction`].
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Part {
    Lower,
    Upper,
    Step,
}

impl ScalarEvolution {
    /// A bound or the step of a loop's counter.
    pub(super) fn bound(&mut self, body: &Body, id: LoopId, part: Part, view: View) -> Option<Expr> {
        let (op, induction) = (self.loop_op(id), self.loops.header(id).induction?);
        self.cache.depend_on(Key::Control(op));
        let (ty, floor) = (body.ty(induction.variable), self.floor_of(body, induction.variable));
        super::width_of(body.cx(), ty)?;
        let plain = match [induction.lower, induction.upper, induction.step][part as usize] {
            Bound::Value(value) => return (body.ty(value) == ty).then(|| self.read(body, value, view, floor)),
            Bound::Constant(number) => self.exprs.constant(ty, number),
            Bound::Opaque => {
                let maps = body.interface::<dyn LoopLike>(op)?.affine_bounds(body, op)?;
                let extreme = self.affine_extreme(body, *maps.get(part as usize)?, part == Part::Lower, floor)?;
                self.exprs.cast(extreme, ty, true)?
            }
        };
        view.map_or(Some(plain), |Extension { ty, signed }| self.extend(body, plain, ty, signed))
    }

    /// A counter does not wrap, read as its loop compares it.
    pub(super) fn counter(&mut self, body: &Body, id: LoopId, induction: Induction, view: View) -> Option<Expr> {
        if view.is_some_and(|view| view.signed == induction.unsigned) {
            return None;
        }
        let operands = [self.bound(body, id, Part::Lower, view)?, self.bound(body, id, Part::Step, view)?];
        operands
            .iter()
            .all(|&operand| self.exprs.is_invariant(operand, id))
            .then(|| self.exprs.recurrence(id, &operands))?
    }

    /// The recurrence of a carried value. It is open, so its next value is known in terms of the value itself.
    pub(super) fn solve_carried(
        &mut self,
        body: &Body,
        id: LoopId,
        carried: Carried,
        view: View,
        floor: usize,
    ) -> Option<Expr> {
        let [init, mut next] = [carried.init, carried.next].map(|value| self.read(body, value, view, floor));
        if self.loops.header(id).condition.is_some() {
            next = self.before_the_test(body, id, next, floor)?;
        }
        let mut operands = Operands::from_slice(&[init]);
        let current = self.opaque(body, carried.argument, view);
        match self.exprs.sub(next, current).and_then(|step| self.as_polynomial(step, id)) {
            Some(step) => operands.extend(step),
            None => {
                // It may trail another recurrence by one trip, and start where that would have been.
                self.as_polynomial(next, id)?;
                let previous = self.exprs.normalize(next, &[id])?;
                operands = self.as_polynomial(previous, id).filter(|previous| previous[0] == init)?;
            }
        }
        self.exprs.is_invariant(init, id).then(|| self.exprs.recurrence(id, &operands))?
    }

    /// The operands of a recurrence of the loop, or an invariant alone.
    pub(super) fn as_polynomial(&self, expr: Expr, id: LoopId) -> Option<Operands> {
        if self.exprs.kind(expr) == ExprKind::Recurrence(id) {
            return Some(self.exprs.operands(expr).into());
        }
        self.exprs.is_invariant(expr, id).then(|| Operands::from_slice(&[expr]))
    }

    /// `expr` with what the loop's test passes on in place of the arguments that receive it.
    fn before_the_test(&mut self, body: &Body, id: LoopId, expr: Expr, floor: usize) -> Option<Expr> {
        let (kind, mut operands) = (self.exprs.kind(expr), Operands::from_slice(self.exprs.operands(expr)));
        let (inner, view) = match kind {
            _ if self.exprs.level(expr) < id => return Some(expr),
            ExprKind::SignExtend | ExprKind::ZeroExtend => {
                (operands[0], Some(Extension { ty: self.exprs.ty(expr), signed: kind == ExprKind::SignExtend }))
            }
            _ => (expr, None),
        };
        if let ExprKind::Unknown(value) = self.exprs.kind(inner)
            && let Some(&origin) = self.loops.header(id).origins.get(&value)
        {
            return (body.ty(origin) == body.ty(value)).then(|| self.read(body, origin, view, floor));
        }
        for operand in &mut operands {
            *operand = self.before_the_test(body, id, *operand, floor)?;
        }
        self.exprs.with_operands(expr, &operands)
    }

    /// What the test passes on to `argument`, unless that needs values from before the test, which are not in scope.
    pub(super) fn forwarded(
        &mut self,
        body: &Body,
        id: LoopId,
        [argument, origin]: [Value; 2],
        view: View,
        floor: usize,
    ) -> Option<Expr> {
        let expr = self.read(body, origin, view, floor);
        // A view keeps the argument in sight, so that `before_the_test` can see through it.
        self.is_closed_form(expr, id).then_some(expr).or_else(|| view.map(|_| self.opaque(body, argument, view)))
    }

    /// A result of the loop: its origin, on the trip that the loop does not complete.
    pub(super) fn result(&mut self, body: &Body, id: LoopId, origin: Value, view: View, floor: usize) -> Option<Expr> {
        let expr = self.read(body, origin, view, floor);
        let header = self.loops.header(id);
        if let Some(carried) = header.carried.get(&origin).filter(|_| view.is_some() && header.condition.is_none()) {
            // That it does not wrap on any trip says nothing of the last update, nor of a loop that makes no trip.
            let [init, next] = [carried.init, carried.next].map(|value| self.read(body, value, view, floor));
            (self.as_polynomial(expr, id)?[0] == init && self.exprs.denormalize(expr, &[id])? == next).then_some(())?;
        }
        self.at_exit(body, id, expr)
    }

    /// What `expr` is after the loop: its [value at](super::Expressions::value_at) the [trip
    /// count](ScalarEvolution::trip_count). That is what the argument of a carried value would be on one more trip, and
    /// what a value before a loop's test was last. An extension that was distributed because it does not wrap on any trip
    /// may be wrong where no trip runs, so cast the answer and not `expr`. `None` if that is not known, or if computing it might give poison
    /// where the loop would not, from a step that a loop without trips never takes.
    pub fn after_loop(&mut self, body: &Body, id: LoopId, expr: Expr) -> Option<Expr> {
        self.refresh(body);
        self.at_exit(body, id, expr)
    }

    fn at_exit(&mut self, body: &Body, id: LoopId, expr: Expr) -> Option<Expr> {
        if self.exprs.is_invariant(expr, id) {
            return Some(expr);
        }
        // Most results are not closed forms, and those need no trip count.
        self.is_closed_form(expr, id).then_some(())?;
        let count = self.trips(body, id).count.exact?;
        let least = self.range_of(body, count, false).min;
        let exprs = &self.exprs;
        let mut is_sound = |part| !matches!(exprs.kind(part), ExprKind::Unknown(value) if body.may_be_poison(value));
        let mut has_sound_steps = |part| {
            let mut steps = exprs.operands(part).iter().zip(0..);
            exprs.kind(part) != ExprKind::Recurrence(id)
                || steps.all(|(&step, trips)| least >= Number::from(trips) || exprs.all(step, &mut is_sound))
        };
        exprs.all(expr, &mut has_sound_steps).then_some(())?;
        let mut is_wider = |part| exprs.kind(part) != ExprKind::Recurrence(id) || exprs.bits(part) > exprs.bits(count);
        let ty = Some(exprs.integer_type(expr)).filter(|&ty| exprs.width(ty) > exprs.bits(count));
        let count = match ty.filter(|_| exprs.all(expr, &mut is_wider)) {
            Some(ty) => self.count_as(body, id, ty)?,
            None => count,
        };
        self.exprs.value_at(expr, id, count)
    }

    /// Whether the loop changes none of the unknowns of `expr`.
    fn is_closed_form(&self, expr: Expr, id: LoopId) -> bool {
        let exprs = &self.exprs;
        exprs.all(expr, &mut |part| !matches!(exprs.kind(part), ExprKind::Unknown(_)) || exprs.is_invariant(part, id))
    }
}
