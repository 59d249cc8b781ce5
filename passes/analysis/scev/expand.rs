//! From an expression back to ops.

use oxlir_ir::rewrite::Rewriter;
use oxlir_ir::{Body, Builder, InsertPoint, IntegerBuilder, LoopLike, Op, Value, Values};
use rustc_hash::FxHashSet;

use super::cache::{Facts, Poison};
use super::expr::Operands;
use super::{Expr, ExprKind, Expressions, LoopId, MAX_CARRIED, ScalarEvolution};

impl ScalarEvolution {
    /// Whether an [`Expander`] can compute `expr` with `builder`: that has the types and casts, each recurrence is
    /// affine, and each loop can carry more values and has fewer than [`MAX_CARRIED`].
    pub fn can_expand(&mut self, body: &Body, expr: Expr, builder: &dyn IntegerBuilder) -> bool {
        self.refresh(body);
        let (cx, exprs) = (body.cx(), &self.exprs);
        exprs.all(expr, &mut |part| match exprs.kind(part) {
            ExprKind::Unknown(_) => !exprs.is_pointer(part),
            ExprKind::WideConstant(_) | ExprKind::UnsignedDiv | ExprKind::Min { .. } | ExprKind::Max { .. } => false,
            ExprKind::Truncate | ExprKind::ZeroExtend | ExprKind::SignExtend => {
                builder.can_cast(cx, exprs.ty(exprs.operands(part)[0]), exprs.ty(part))
            }
            ExprKind::Constant(_) | ExprKind::Add | ExprKind::Mul => builder.supports(cx, exprs.ty(part)),
            ExprKind::Recurrence(id) => {
                let header = self.loops.header(id);
                exprs.as_affine(part).is_some()
                    && builder.supports(cx, exprs.ty(part))
                    && header.carried.len() < MAX_CARRIED
                    && latch(body, header.op).is_some()
            }
        })
    }
}

/// The model of a loop of one block that can carry more values, and the op that ends a trip.
fn latch(body: &Body, op: Op) -> Option<(&'static dyn LoopLike, Op)> {
    let model = body.interface::<dyn LoopLike>(op).filter(|model| model.can_carry(body, op))?;
    let &[region] = model.regions(body, op) else { return None };
    let &[block] = body.blocks(region) else { return None };
    Some((model, body.terminator(block)?))
}

/// Emits the code for expressions.
///
/// Each part goes before the outermost loop that does not change it, and a recurrence becomes a carried value of its
/// loop. Values that the analysis has seen are reused, unless they might be poison where new code would not be. New
/// code cannot trap, has no flags, and stays within the nearest op that is not [transparent](super::is_transparent).
pub struct Expander<'r, 'a> {
    rewriter: &'r mut Rewriter<'a, ScalarEvolution>,
    builder: &'r dyn IntegerBuilder,
    site: Op,
    floor: usize,
    avoided: Option<&'r FxHashSet<Op>>,
    carried: usize,
}

impl<'r, 'a> Expander<'r, 'a> {
    /// An expander for values that `site` can use. New ops come from `builder`, and get the location of `site`.
    pub fn new(rewriter: &'r mut Rewriter<'a, ScalarEvolution>, builder: &'r dyn IntegerBuilder, site: Op) -> Self {
        let (body, scev) = rewriter.state();
        scev.scopes.set_site(body, site);
        let floor = body.parent_region(site).map_or(0, |region| scev.scopes.floor(body, region));
        Self { rewriter, builder, site, floor, avoided: None, carried: 0 }
    }

    /// Does not reuse the results of `ops`, which the caller means to erase.
    #[must_use]
    pub fn avoiding(self, ops: &'r FxHashSet<Op>) -> Self {
        Self { avoided: Some(ops), ..self }
    }

    /// How many carried values it has added.
    pub fn carried(&self) -> usize {
        self.carried
    }

    /// A value that equals `expr`, or `None`, with nothing changed, if it [cannot be
    /// expanded](ScalarEvolution::can_expand). The site must be within the expression's loops and in the scope of its
    /// unknowns, as the definition of a value with this expression is.
    pub fn expand(&mut self, expr: Expr) -> Option<Value> {
        let (body, scev) = self.rewriter.state();
        scev.can_expand(body, expr, self.builder).then(|| self.value(expr))
    }

    fn exprs(&mut self) -> &mut Expressions {
        &mut self.rewriter.state().1.exprs
    }

    fn value(&mut self, expr: Expr) -> Value {
        let (body, scev) = self.rewriter.state();
        let (kind, ty) = (scev.exprs.kind(expr), scev.exprs.ty(expr));
        if let ExprKind::Unknown(value) = kind {
            return value;
        }
        let place = scev.scopes.place(scev.exprs.depth(expr).max(self.floor));
        let is_usable = |&value: &Value| {
            scev.scopes.dominates(body, value, place)
                && body.value_region(value).is_some_and(|region| body.depth(region) >= self.floor)
                && !body.defining_op(value).zip(self.avoided).is_some_and(|(op, avoided)| avoided.contains(&op))
        };
        if let Some(existing) = scev.cache.holders(expr).find(is_usable) {
            return existing;
        }
        let (builder, mut operands) = (self.builder, Operands::from_slice(scev.exprs.operands(expr)));
        match kind {
            ExprKind::Unknown(value) => value,
            ExprKind::WideConstant(_) | ExprKind::UnsignedDiv | ExprKind::Min { .. } | ExprKind::Max { .. } => {
                unreachable!("`can_expand` refuses it")
            }
            ExprKind::Constant(number) => self.emit(expr, place, &[], |b| builder.constant(b, ty, number)),
            ExprKind::Truncate | ExprKind::ZeroExtend | ExprKind::SignExtend => {
                let input = self.value(operands[0]);
                self.emit(expr, place, &[input], |b| builder.cast(b, input, ty, kind != ExprKind::ZeroExtend))
            }
            ExprKind::Add => {
                // Adding the innermost operand last lets the rest leave more loops.
                let exprs = &scev.exprs;
                let key = |&index: &usize| {
                    let operand = operands[index];
                    (exprs.depth(operand), exprs.as_constant(operand).is_some(), is_negated(exprs, operand))
                };
                let last = operands.remove((0..operands.len()).max_by_key(key).expect("a sum has operands"));
                let rest = self.exprs().join(ExprKind::Add, operands);
                let rest = self.value(rest);
                self.add(expr, place, rest, last)
            }
            ExprKind::Mul => {
                let last = operands.pop().expect("a product has operands");
                let rest = self.exprs().join(ExprKind::Mul, operands);
                let (lhs, rhs) = (self.value(last), self.value(rest));
                self.emit(expr, place, &[lhs, rhs], |b| builder.mul(b, lhs, rhs))
            }
            ExprKind::Recurrence(id) => match self.nearest_variable(id, operands[0], operands[1]) {
                Some((variable, offset)) if self.exprs().as_constant(offset) == Some(0) => variable,
                Some((variable, offset)) => self.add(expr, place, variable, offset),
                None => self.carry(expr, id, operands[0], operands[1]),
            },
        }
    }

    /// Emits `sum`, which is `lhs + addend`.
    fn add(&mut self, sum: Expr, place: Op, lhs: Value, addend: Expr) -> Value {
        let (builder, exprs) = (self.builder, self.exprs());
        let subtracts = is_negated(exprs, addend) && builder.has_sub();
        let subtrahend = subtracts.then(|| exprs.scale(addend, -1)).flatten();
        let rhs = self.value(subtrahend.unwrap_or(addend));
        let build = if subtrahend.is_some() { IntegerBuilder::sub } else { IntegerBuilder::add };
        self.emit(sum, place, &[lhs, rhs], |b| build(builder, b, lhs, rhs))
    }

    /// A counter or carried value of the loop that has this step, and what it lacks of this start. Adding that takes
    /// one op a trip, as a new carried value would, so it is chosen if the offset is no more work than the start.
    fn nearest_variable(&mut self, id: LoopId, start: Expr, step: Expr) -> Option<(Value, Expr)> {
        let (body, scev) = self.rewriter.state();
        scev.refresh(body);
        let ty = scev.exprs.ty(start);
        let variables: Values = scev.loops.header(id).values().filter(|&value| body.ty(value) == ty).collect();
        let most_work = work(&scev.exprs, start).max(1);
        let offer = |variable: Value| {
            let Facts { expr, poison } = scev.facts(body, variable);
            let (_, own_start, _) = scev.exprs.as_affine(expr).filter(|own| (own.0, own.2) == (id, step))?;
            let offset = scev.exprs.sub(start, own_start)?;
            // `(p + x) - p` is poison if `p` is.
            let exprs = &scev.exprs;
            let mut is_sound =
                |part| !matches!(exprs.kind(part), ExprKind::Unknown(value) if body.may_be_poison(value));
            let is_safe = match poison {
                Poison::Never => true,
                Poison::AsExpanded => exprs.as_constant(offset).is_some(),
                Poison::Maybe => return None,
            } || exprs.all(own_start, &mut is_sound);
            let cost = (exprs.terms(offset).len(), exprs.size(offset));
            (is_safe && work(exprs, offset) <= most_work && scev.can_expand(body, offset, self.builder))
                .then_some((cost, variable, offset))
        };
        variables
            .into_iter()
            .filter_map(offer)
            .min_by_key(|&(cost, ..)| cost)
            .map(|(_, variable, offset)| (variable, offset))
    }

    /// Gives the loop a carried value for `expr`, which is `{start,+,step}<id>`.
    fn carry(&mut self, expr: Expr, id: LoopId, start: Expr, step: Expr) -> Value {
        let (init, step, builder) = (self.value(start), self.value(step), self.builder);
        let op = self.rewriter.state().1.loop_op(id);
        let (model, latch) = latch(self.rewriter, op).expect("`can_expand` has checked the loop");
        let appended = self.rewriter.modify(op, |body| model.append_carried(body, op, &[init]));
        assert!(appended, "'{}' says that it can carry a value, but does not", self.rewriter.name(op));
        let carried = model.carried(self.rewriter, op);
        let (index, argument) = (carried.len() - 1, carried[carried.len() - 1].argument);
        let next = self.build(latch, |b| builder.add(b, argument, step));
        self.rewriter.modify(op, |body| model.set_next(body, op, index, next));
        self.carried += 1;

        let (body, scev) = self.rewriter.state();
        scev.refresh(body);
        let counter = scev.loops.header(id).induction.map(|induction| induction.variable);
        let sources = [init, step, next].into_iter().chain(counter);
        scev.cache.insert(argument, Facts { expr, poison: Poison::AsExpanded }, sources);
        argument
    }

    fn emit(&mut self, expr: Expr, place: Op, operands: &[Value], make: impl FnOnce(&Builder<'_>) -> Value) -> Value {
        let value = self.build(place, make);
        let poison = if operands.is_empty() { Poison::Never } else { Poison::AsExpanded };
        self.rewriter.state().1.cache.insert(value, Facts { expr, poison }, operands.iter().copied());
        value
    }

    fn build(&mut self, place: Op, make: impl FnOnce(&Builder<'_>) -> Value) -> Value {
        let location = self.rewriter.location(self.site);
        self.rewriter.build(InsertPoint::Before(place), |b| b.located(location, || make(b)))
    }
}

/// How many of the terms of `expr` are not constants.
fn work(exprs: &Expressions, expr: Expr) -> usize {
    exprs.terms(expr).iter().filter(|term| term.degree() > 0).count()
}

/// Whether `expr` is a product with a negative coefficient.
fn is_negated(exprs: &Expressions, expr: Expr) -> bool {
    exprs.kind(expr) == ExprKind::Mul && exprs.as_constant(exprs.operands(expr)[0]).is_some_and(|number| number < 0)
}
