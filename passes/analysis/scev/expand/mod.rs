//! From expressions back to ops: first a [`Plan`], which changes nothing and may fail, and then its code.

mod defined;
mod emit;
mod recurrences;

use oxlir_ir::rewrite::Rewriter;
use oxlir_ir::{Body, IntegerBuilder, IntegerFunction, Op, PointerArithmetic, Type, Value, Values, with_stack};
use rustc_hash::{FxHashMap, FxHashSet};

use self::defined::{Defined, Later, Verdict, also};
pub use self::emit::Plan;
use self::emit::{Slot, Step};
use self::recurrences::Variable;
use super::expr::Operands;
use super::{Expr, ExprKind, Expressions, Number, ScalarEvolution};

/// How much code an [`Expander`] may add.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Budget {
    /// The most ops in one [`Plan`], not counting constants and increments.
    pub ops: usize,
    /// A loop that carries this many values gets no more.
    pub carried: usize,
}

impl Default for Budget {
    fn default() -> Self {
        Self { ops: 128, carried: 32 }
    }
}

/// Why an expression cannot be expanded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Obstacle {
    /// It takes more ops than the [`Budget`] allows.
    TooManyOps,
    /// A loop would carry more values than the [`Budget`] allows.
    TooManyCarried,
    /// It needs a variable in a loop that cannot carry one, or that is not around the site.
    CannotCarry,
    /// It would be made from a value that may be poison where the [given](Site::given) ones are not.
    MayBePoison,
    /// The builder lacks an op or a type.
    Unsupported,
}

/// Where a value is wanted, and what it may be made of.
#[derive(Clone)]
pub struct Site {
    op: Op,
    integers: &'static dyn IntegerBuilder,
    pointers: Option<&'static dyn PointerArithmetic>,
    given: Option<Values>,
}

impl Site {
    /// For a value that `op` can use. New ops come from `integers`, and get the location of `op`.
    pub fn before(op: Op, integers: &'static dyn IntegerBuilder) -> Self {
        Self { op, integers, pointers: None, given: None }
    }

    /// For a value that takes the place of the only result of `op`.
    pub fn replacing(body: &Body, op: Op, integers: &'static dyn IntegerBuilder) -> Self {
        Self::before(op, integers).with_pointers(body.interface(op)).given(&[body.result(op)])
    }

    /// Lets it step pointers.
    #[must_use]
    pub fn with_pointers(self, pointers: Option<&'static dyn PointerArithmetic>) -> Self {
        Self { pointers, ..self }
    }

    /// The value may be poison only where one of `values` is. By default, that is where one of its unknowns is.
    #[must_use]
    pub fn given(self, values: &[Value]) -> Self {
        Self { given: Some(values.into()), ..self }
    }
}

/// Emits the code for expressions.
///
/// Each part goes before the outermost loop that does not change it, and values that the analysis has seen are reused.
/// A recurrence is a variable of its loop with the same step plus an offset, or else a new carried value. New code
/// cannot trap, has no flags, and stays within the nearest op that is not [transparent](super::is_transparent).
pub struct Expander {
    budget: Budget,
    avoided: FxHashSet<Op>,
    defined: Defined,
    carried: usize,
}

impl Expander {
    /// An expander that stays within `budget`. Keep it only while no value turns from defined into poison.
    pub fn new(budget: Budget) -> Self {
        Self { budget, avoided: FxHashSet::default(), defined: Defined::default(), carried: 0 }
    }

    /// From now on, does not reuse the results of just these ops, which the caller means to erase.
    pub fn avoid(&mut self, ops: impl IntoIterator<Item = Op>) {
        self.avoided = ops.into_iter().collect();
    }

    /// How many carried values it has added.
    pub fn carried(&self) -> usize {
        self.carried
    }

    /// Whether `value` is poison only where `original` is, so that it may take its place if they are equal.
    pub fn is_as_defined(&mut self, body: &Body, value: Value, original: Value) -> bool {
        self.defined.reset(&[original]);
        self.defined.judge(body, value, &Later::new()) != Verdict::MayBePoison
    }

    /// How to compute `exprs`. The site must be in the scope of their unknowns.
    pub fn plan(
        &mut self,
        body: &Body,
        scev: &mut ScalarEvolution,
        site: Site,
        exprs: &[Expr],
    ) -> Result<Plan, Obstacle> {
        let mut planner = self.planner(body, scev, site, exprs);
        for &expr in exprs {
            let slot = planner.value(expr, &Need::default())?;
            planner.plan.results.push(slot);
        }
        Ok(planner.plan)
    }

    /// How to carry `{a,+,b} << amount`, which is no expression, as `{a << amount,+,b << amount}`. The loop must not
    /// change `amount`. If that is too great, the new value is poison, as the shift is.
    pub fn plan_shifted(
        &mut self,
        body: &Body,
        scev: &mut ScalarEvolution,
        site: Site,
        recurrence: Expr,
        amount: Expr,
    ) -> Result<Plan, Obstacle> {
        let mut planner = self.planner(body, scev, site, &[recurrence, amount]);
        let slot = planner.shifted(recurrence, amount)?;
        planner.plan.results.push(slot);
        Ok(planner.plan)
    }

    fn planner<'a>(
        &'a mut self,
        body: &'a Body,
        scev: &'a mut ScalarEvolution,
        site: Site,
        exprs: &[Expr],
    ) -> Planner<'a> {
        scev.refresh(body);
        scev.scopes.set_site(body, site.op);
        self.defined.reset(site.given.as_deref().unwrap_or_default());
        if site.given.is_none() {
            exprs.iter().for_each(|&expr| give_unknowns(&mut self.defined, scev, expr, &Later::new()));
        }
        let floor = body.parent_region(site.op).map_or(0, |region| scev.scopes.floor(body, region));
        let (plan, planned, variables) = (Plan::new(site), FxHashMap::default(), Vec::new());
        Planner { body, scev, expander: self, plan, floor, planned, variables, assumptions: 0 }
    }

    /// Carries out a plan that was made since the last change, and returns a value for each of its expressions.
    pub fn emit(&mut self, rewriter: &mut Rewriter<'_, ScalarEvolution>, plan: Plan) -> Values {
        self.carried += plan.carried();
        plan.emit(rewriter)
    }

    /// Plans and emits one expression. If that fails, nothing has changed.
    pub fn expand(
        &mut self,
        rewriter: &mut Rewriter<'_, ScalarEvolution>,
        site: Site,
        expr: Expr,
    ) -> Result<Value, Obstacle> {
        let (body, scev) = rewriter.state();
        let plan = self.plan(body, scev, site, &[expr])?;
        Ok(self.emit(rewriter, plan)[0])
    }
}

fn give_unknowns(defined: &mut Defined, scev: &ScalarEvolution, expr: Expr, later: &Later) {
    for (index, &operand) in scev.exprs.operands(expr).iter().enumerate() {
        match scev.exprs.kind(expr) {
            ExprKind::Recurrence(id) if index > 0 => {
                give_unknowns(defined, scev, operand, &also(later, scev.loop_op(id)));
            }
            _ => give_unknowns(defined, scev, operand, later),
        }
    }
    if let ExprKind::Unknown(value) = scev.exprs.kind(expr) {
        defined.give(value, later);
    }
}

/// When a part must not be poison.
#[derive(Clone, Default, PartialEq, Eq)]
struct Need {
    /// It matters only once these loops are past their first trip.
    later: Later,
    /// It is a divisor, so it must never be poison, whatever is given.
    is_divisor: bool,
}

struct Planner<'a> {
    body: &'a Body,
    scev: &'a mut ScalarEvolution,
    expander: &'a mut Expander,
    plan: Plan,
    floor: usize,
    /// The slot of each expression, with the need that it meets if it rests on what is given.
    planned: FxHashMap<Expr, (Slot, Option<Need>)>,
    /// The carried values that the plan adds.
    variables: Vec<Variable>,
    /// Counts the values that were accepted because of what is given.
    assumptions: usize,
}

impl Planner<'_> {
    fn value(&mut self, expr: Expr, need: &Need) -> Result<Slot, Obstacle> {
        match self.planned.get(&expr) {
            Some(&(slot, None)) => return Ok(slot),
            Some(&(slot, Some(ref met))) if met == need || !need.is_divisor && met.later.is_empty() => {
                self.assumptions += 1;
                return Ok(slot);
            }
            _ => {}
        }
        let assumptions = self.assumptions;
        let slot = with_stack(|| self.compute(expr, need))?;
        self.planned.insert(expr, (slot, (self.assumptions > assumptions).then(|| need.clone())));
        Ok(slot)
    }

    /// Runs `attempt`, and takes back its steps if it fails.
    fn attempt(&mut self, attempt: impl FnOnce(&mut Self) -> Result<Slot, Obstacle>) -> Result<Slot, Obstacle> {
        let mark = self.plan.steps.len();
        attempt(self).inspect_err(|_| {
            self.plan.truncate(mark);
            self.planned.retain(|_, &mut (slot, _)| slot < mark);
            self.variables.retain(|variable| variable.is_from_before(mark));
        })
    }

    fn is_defined(&mut self, value: Value, need: &Need) -> bool {
        match self.expander.defined.judge(self.body, value, &need.later) {
            Verdict::NeverPoison => true,
            Verdict::AsGiven if !need.is_divisor => {
                self.assumptions += 1;
                true
            }
            _ => false,
        }
    }

    fn is_avoided(&self, value: Value) -> bool {
        self.body.defining_op(value).is_some_and(|op| self.expander.avoided.contains(&op))
    }

    /// The op before which `expr` is computed.
    fn place(&self, expr: Expr) -> Op {
        self.scev.scopes.place(self.scev.exprs.depth(expr).max(self.floor))
    }

    fn push(&mut self, step: Step, place: Op) -> Result<Slot, Obstacle> {
        let slot = self.plan.push(step, place);
        if self.plan.ops() > self.expander.budget.ops { Err(Obstacle::TooManyOps) } else { Ok(slot) }
    }

    fn existing(&mut self, value: Value) -> Slot {
        self.plan.push(Step::Existing(value), self.plan.site.op)
    }

    fn compute(&mut self, expr: Expr, need: &Need) -> Result<Slot, Obstacle> {
        let (body, kind, ty) = (self.body, self.scev.exprs.kind(expr), self.scev.exprs.ty(expr));
        if let ExprKind::Unknown(value) = kind {
            return if self.is_defined(value, need) { Ok(self.existing(value)) } else { Err(Obstacle::MayBePoison) };
        }
        let (place, holders) = (self.place(expr), self.scev.cache.holders(expr).collect::<Values>());
        // A constant may guard a division, so nothing that could be poison stands in for one.
        let is_constant = self.scev.exprs.operands(expr).is_empty();
        let mut is_usable = |&value: &Value| {
            self.scev.scopes.dominates(body, value, place)
                && super::depth_of(body, value) >= self.floor
                && !self.is_avoided(value)
                && (!is_constant || body.constant(value).is_some())
                && self.is_defined(value, need)
        };
        if let Some(holder) = holders.into_iter().find(&mut is_usable) {
            return Ok(self.existing(holder));
        }
        let mut operands = Operands::from_slice(self.scev.exprs.operands(expr));
        match kind {
            ExprKind::Unknown(_) => unreachable!("an unknown is its value"),
            ExprKind::Constant(_) | ExprKind::WideConstant(_) => {
                let number = self.scev.exprs.number(expr, true).expect("it is a constant");
                self.constant(ty, &number, place)
            }
            ExprKind::Truncate | ExprKind::ZeroExtend | ExprKind::SignExtend => {
                if !self.plan.site.integers.can_cast(body.cx(), self.scev.exprs.ty(operands[0]), ty) {
                    return Err(Obstacle::Unsupported);
                }
                let input = self.value(operands[0], need)?;
                self.push(Step::Cast { input, ty, signed: kind != ExprKind::ZeroExtend }, place)
            }
            ExprKind::Add => {
                // Adding the innermost operand last lets the rest leave more loops.
                let exprs = &self.scev.exprs;
                let key = |&index: &usize| {
                    let part = operands[index];
                    (
                        exprs.depth(part),
                        exprs.is_pointer(part),
                        exprs.as_constant(part).is_some(),
                        is_negated(exprs, part),
                    )
                };
                let last = operands.remove((0..operands.len()).max_by_key(key).expect("a sum has operands"));
                let rest = self.scev.exprs.join(kind, operands);
                let (lhs, addend) = if self.scev.exprs.is_pointer(last) { (last, rest) } else { (rest, last) };
                let lhs = self.value(lhs, need)?;
                self.add(ty, lhs, addend, need, place)
            }
            ExprKind::Mul
                if self.scev.exprs.as_constant(operands[0]) == Some(-1) && self.plan.site.integers.has_sub() =>
            {
                let zero = self.scev.exprs.constant(ty, 0);
                let zero = self.value(zero, need)?;
                self.add(ty, zero, expr, need, place)
            }
            ExprKind::Mul | ExprKind::Min { .. } | ExprKind::Max { .. } => {
                // Where nothing more could leave a loop, the constant comes last: multiples then share the rest.
                let exprs = &self.scev.exprs;
                let is_level =
                    exprs.as_constant(operands[0]).is_some() && exprs.depth(operands[1]) == exprs.depth(expr);
                let last = operands.remove(if is_level { 0 } else { operands.len() - 1 });
                let rest = self.scev.exprs.join(kind, operands);
                let [lhs, rhs] = if is_level { [rest, last] } else { [last, rest] };
                let inputs = [self.value(lhs, need)?, self.value(rhs, need)?];
                self.apply(function_of(kind), ty, inputs, place)
            }
            ExprKind::UnsignedDiv => self.quotient(operands[0], operands[1], need, place),
            ExprKind::Recurrence(id) => self.recurrence(expr, id, need),
        }
    }

    /// Builders make constants of up to 64 bits; wider ones are put together from those.
    fn constant(&mut self, ty: Type, number: &Number, place: Op) -> Result<Slot, Obstacle> {
        if !self.plan.site.integers.supports(self.body.cx(), ty) {
            return Err(Obstacle::Unsupported);
        }
        if let Some(number) = number.to_i64() {
            return self.push(Step::Constant { ty, number }, place);
        }
        let radix = Number::power_of_two(62);
        let high = [self.constant(ty, &number.div_floor(&radix), place)?, self.constant(ty, &radix, place)?];
        let parts =
            [self.apply(IntegerFunction::Mul, ty, high, place)?, self.constant(ty, &number.modulo(&radix), place)?];
        self.apply(IntegerFunction::Add, ty, parts, place)
    }

    /// `lhs + addend`, of type `ty`, which may be a pointer.
    fn add(&mut self, ty: Type, lhs: Slot, addend: Expr, need: &Need, place: Op) -> Result<Slot, Obstacle> {
        let exprs = &mut self.scev.exprs;
        let subtracts = exprs.ty(addend) == ty && is_negated(exprs, addend) && self.plan.site.integers.has_sub();
        let subtrahend = subtracts.then(|| exprs.scale(addend, -1)).flatten();
        let subtrahend = subtrahend.filter(|&subtrahend| !is_negated(exprs, subtrahend));
        let rhs = self.value(subtrahend.unwrap_or(addend), need)?;
        self.apply(
            if subtrahend.is_some() { IntegerFunction::Sub } else { IntegerFunction::Add },
            ty,
            [lhs, rhs],
            place,
        )
    }

    fn supports(&self, function: IntegerFunction, ty: Type) -> bool {
        let (cx, Site { integers, pointers, .. }) = (self.body.cx(), &self.plan.site);
        if super::width_of(cx, ty).is_some() { integers.can_create(cx, function, ty, ty) } else { pointers.is_some() }
    }

    fn apply(&mut self, function: IntegerFunction, ty: Type, inputs: [Slot; 2], place: Op) -> Result<Slot, Obstacle> {
        if !self.supports(function, ty) {
            return Err(Obstacle::Unsupported);
        }
        self.push(Step::Apply { function, inputs }, place)
    }

    /// The division may run where the program's did not, so its divisor is kept from being zero.
    fn quotient(&mut self, dividend: Expr, divisor: Expr, need: &Need, place: Op) -> Result<Slot, Obstacle> {
        let (exprs, strict) = (&mut self.scev.exprs, Need { later: Later::new(), is_divisor: true });
        let ty = exprs.ty(dividend);
        if let Some(number) = exprs.number(divisor, false).filter(|number| *number != Number::ZERO) {
            let shift = number.trailing_zeros();
            let (function, operand) = match number == Number::power_of_two(shift) {
                true => (IntegerFunction::ShiftRightUnsigned, exprs.constant(ty, i64::from(shift))),
                false => (IntegerFunction::DivUnsigned, divisor),
            };
            let inputs = [self.value(dividend, need)?, self.value(operand, need)?];
            return self.apply(function, ty, inputs, place);
        }
        // Facts that hold at the site need not hold where the division goes, so this asks for none.
        let one = exprs.constant(ty, 1);
        let bounds = [self.value(divisor, &strict)?, self.value(one, need)?];
        let at = self.place(divisor);
        let inputs = [self.value(dividend, need)?, self.apply(IntegerFunction::MaxUnsigned, ty, bounds, at)?];
        let quotient = self.apply(IntegerFunction::DivUnsigned, ty, inputs, place)?;
        // The expression says that dividing by zero gives zero.
        let inputs = [quotient, self.apply(IntegerFunction::MinUnsigned, ty, bounds, at)?];
        self.apply(IntegerFunction::Mul, ty, inputs, place)
    }
}

fn function_of(kind: ExprKind) -> IntegerFunction {
    match kind {
        ExprKind::Min { signed: true } => IntegerFunction::MinSigned,
        ExprKind::Min { signed: false } => IntegerFunction::MinUnsigned,
        ExprKind::Max { signed: true } => IntegerFunction::MaxSigned,
        ExprKind::Max { signed: false } => IntegerFunction::MaxUnsigned,
        _ => IntegerFunction::Mul,
    }
}

/// Whether `expr` is a product with a negative coefficient.
fn is_negated(exprs: &Expressions, expr: Expr) -> bool {
    exprs.kind(expr) == ExprKind::Mul && exprs.as_constant(exprs.operands(expr)[0]).is_some_and(|number| number < 0)
}
