//! From the definition of a value to its expression.

use oxlir_ir::{
    Body, Bound, Carried, Induction, IntegerFunction, IntegerOp, NoWrap, Op, Poisonous, Type, Value, ValueOwner, Values,
};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::cache::{Facts, Poison};
use super::{Expr, LoopId, MAX_UPDATE_OPS, ScalarEvolution, width_of};

/// How a value comes about, as far as the analysis can follow.
enum Definition {
    Opaque,
    Constant(i64),
    Computed(Op, IntegerOp),
    Counter(LoopId, Induction),
    /// With the ops of the loop that compute the next value, operands first.
    Carried(LoopId, Carried, Vec<(Value, Definition)>),
}

/// A value that waits for the facts about its sources.
struct Pending {
    value: Value,
    definition: Definition,
    sources: Values,
    /// How many of the sources were looked at.
    visited: usize,
    /// Values from regions less deep than this lie beyond an op that is not transparent.
    floor: usize,
}

fn depth_of(body: &Body, value: Value) -> usize {
    body.value_region(value).map_or(0, |region| body.depth(region))
}

/// Whether `source` is there when the loop of `argument` starts. In a graph region or an unreachable block, a loop may
/// use what comes after it.
fn is_ready_for(body: &Body, source: Value, argument: Value) -> bool {
    let owner = body.value_region(argument).and_then(|region| body.region_owner(region));
    let neighbours = body.defining_op(source).zip(owner).filter(|&(a, b)| body.parent_block(a) == body.parent_block(b));
    neighbours.is_none_or(|(definition, owner)| body.is_before(definition, owner))
}

/// The number that `value` is, if it is an integer constant that says so at its own width.
fn constant_of(body: &Body, value: Value) -> Option<i64> {
    let (cx, attribute) = (body.cx(), body.constant(value)?);
    attribute.as_int(cx).filter(|_| attribute.ty(cx).and_then(|ty| width_of(cx, ty)) == width_of(cx, body.ty(value)))
}

impl ScalarEvolution {
    /// The facts about `value`, whose type has a width. The stack is explicit, since a chain of ops has any length.
    pub(super) fn facts(&mut self, body: &Body, value: Value) -> Facts {
        self.refresh(body);
        if let Some(facts) = self.cache.get(value) {
            return facts;
        }
        let mut stack = SmallVec::<[Pending; 2]>::new();
        // Valid IR has no cycle here, but a rewrite in progress may.
        let mut open = FxHashSet::default();
        stack.push(self.pending(body, value));
        loop {
            let top = stack.last_mut().expect("the last value returns");
            if let Some(&source) = top.sources.get(top.visited) {
                top.visited += 1;
                if self.cache.get(source).is_none() && depth_of(body, source) >= top.floor && open.insert(source) {
                    stack.push(self.pending(body, source));
                }
                continue;
            }
            let Pending { value, definition, sources, floor, .. } = stack.pop().expect("it has a top");
            let facts = self.evaluate(body, value, &definition, floor, &[]).unwrap_or_else(|| self.opaque(body, value));
            let inner = if let Definition::Carried(_, _, update) = &definition { &update[..] } else { &[] };
            self.cache.insert(value, facts, sources.into_iter().chain(inner.iter().map(|(value, _)| *value)));
            if stack.is_empty() {
                return facts;
            }
        }
    }

    fn pending(&mut self, body: &Body, value: Value) -> Pending {
        let mut sources = Values::new();
        let definition = match body.owner(value) {
            ValueOwner::Result(op, _) => self.define_result(body, value, op),
            ValueOwner::Argument(..) => self
                .define_argument(body, value, &mut sources)
                .filter(|_| sources.iter().all(|&source| is_ready_for(body, source, value))),
        };
        if let Some(Definition::Computed(_, computed)) = &definition {
            sources.extend_from_slice(&computed.operands);
        }
        let floor = body.value_region(value).map_or(0, |region| self.scopes.floor(body, region));
        match definition {
            Some(definition) => Pending { value, definition, sources, visited: 0, floor },
            None => Pending { value, definition: Definition::Opaque, sources: Values::new(), visited: 0, floor },
        }
    }

    fn define_result(&mut self, body: &Body, value: Value, op: Op) -> Option<Definition> {
        if let Some(number) = constant_of(body, value) {
            return Some(Definition::Constant(number));
        }
        let computed = body.integer_op(op)?;
        let is_scalar = body.types(&computed.operands).all(|ty| width_of(body.cx(), ty).is_some());
        (is_scalar && self.scopes.is_ordered(body, body.parent_block(op)?))
            .then_some(Definition::Computed(op, computed))
    }

    fn define_argument(&mut self, body: &Body, value: Value, sources: &mut Values) -> Option<Definition> {
        let op = body.region_owner(body.value_region(value)?)?;
        let id = self.loops.id(body, op)?;
        let header = self.loops.header(id);
        if let Some(induction) = header.induction.filter(|induction| induction.variable == value) {
            for bound in [induction.lower, induction.step] {
                if let Bound::Value(bound) = bound {
                    sources.push(Some(bound).filter(|&bound| body.ty(bound) == body.ty(value))?);
                }
            }
            return Some(Definition::Counter(id, induction));
        }
        let carried =
            *header.carried.get(&value).filter(|c| body.types(&[c.init, c.next]).all(|ty| ty == body.ty(value)))?;
        sources.push(carried.init);
        // Extending any recurrence of this loop compares it with the counter.
        sources.extend(header.induction.map(|i| i.variable).filter(|&i| width_of(body.cx(), body.ty(i)).is_some()));
        let (mut update, mut budget) = (Vec::new(), MAX_UPDATE_OPS);
        self.trace_update(body, carried.next, value, &mut update, sources, &mut budget)?;
        Some(Definition::Carried(id, carried, update))
    }

    /// Collects the ops that compute `value` from `argument` and from `sources` outside the loop. Fails if it depends
    /// on anything else.
    fn trace_update(
        &mut self,
        body: &Body,
        value: Value,
        argument: Value,
        update: &mut Vec<(Value, Definition)>,
        sources: &mut Values,
        budget: &mut usize,
    ) -> Option<()> {
        if depth_of(body, value) < depth_of(body, argument) {
            sources.push(value);
        } else if value != argument && update.iter().all(|(seen, _)| *seen != value) {
            *budget = budget.checked_sub(1)?;
            let definition = self.define_result(body, value, body.defining_op(value)?)?;
            if let Definition::Computed(_, computed) = &definition {
                for &operand in &computed.operands {
                    self.trace_update(body, operand, argument, update, sources, budget)?;
                }
            }
            update.push((value, definition));
        }
        Some(())
    }

    fn opaque(&mut self, body: &Body, value: Value) -> Facts {
        // The answer for an op's result would rest on ops whose changes nothing here tracks.
        let is_sound = body.defining_op(value).is_none() && !body.may_be_poison(value);
        Facts { expr: self.exprs.unknown(body, value), poison: if is_sound { Poison::Never } else { Poison::Maybe } }
    }

    /// The facts about a source, as seen from within `floor`. `assumed` overrides what is known.
    fn source(&mut self, body: &Body, value: Value, floor: usize, assumed: &[(Value, Facts)]) -> Facts {
        let assumption = assumed.iter().find(|(own, _)| *own == value).map(|&(_, facts)| facts);
        let known = assumption.or_else(|| self.cache.get(value).filter(|_| depth_of(body, value) >= floor));
        known.unwrap_or_else(|| match constant_of(body, value) {
            Some(number) => self.constant(body.ty(value), number),
            None => self.opaque(body, value),
        })
    }

    fn constant(&mut self, ty: Type, number: i64) -> Facts {
        Facts { expr: self.exprs.constant(ty, number), poison: Poison::Never }
    }

    /// The facts that follow from those about the sources, or `None` if the value stays unknown.
    fn evaluate(
        &mut self,
        body: &Body,
        value: Value,
        definition: &Definition,
        floor: usize,
        assumed: &[(Value, Facts)],
    ) -> Option<Facts> {
        let ty = body.ty(value);
        let (expr, is_sound) = match *definition {
            Definition::Opaque => return None,
            Definition::Constant(number) => return Some(self.constant(ty, number)),
            Definition::Computed(op, ref computed) => {
                let operands: SmallVec<[Facts; 2]> =
                    computed.operands.iter().map(|&operand| self.source(body, operand, floor, assumed)).collect();
                let promises = computed.no_wrap != NoWrap::default()
                    || body.interface::<dyn Poisonous>(op).is_some_and(|model| model.creates_poison(body, op));
                let is_sound = !promises && operands.iter().all(|operand| operand.poison == Poison::Never);
                (self.apply(computed.function, &operands, ty)?, is_sound)
            }
            Definition::Counter(id, induction) => {
                let [start, step] = [induction.lower, induction.step].map(|bound| match bound {
                    Bound::Value(bound) => Some(self.source(body, bound, floor, &[]).expr),
                    Bound::Constant(number) => Some(self.exprs.constant(ty, number)),
                    Bound::Opaque => None,
                });
                (self.affine(id, start?, step?)?, true)
            }
            Definition::Carried(id, carried, ref update) => {
                let current = self.exprs.unknown(body, value);
                let mut assumed = vec![(value, Facts { expr: current, poison: Poison::Never })];
                for (result, definition) in update {
                    assumed.push((*result, self.evaluate(body, *result, definition, floor, &assumed)?));
                }
                let [init, next] = [carried.init, carried.next].map(|value| self.source(body, value, floor, &assumed));
                let step = self.exprs.sub(next.expr, current)?;
                (self.affine(id, init.expr, step)?, init.poison == Poison::Never && next.poison == Poison::Never)
            }
        };
        Some(Facts { expr, poison: if is_sound { Poison::Never } else { Poison::Maybe } })
    }

    fn affine(&mut self, id: LoopId, start: Expr, step: Expr) -> Option<Expr> {
        let is_invariant = self.exprs.is_invariant(start, id) && self.exprs.is_invariant(step, id);
        is_invariant.then(|| self.exprs.recurrence(id, &[start, step]))?
    }

    fn apply(&mut self, function: IntegerFunction, operands: &[Facts], ty: Type) -> Option<Expr> {
        match (function, operands) {
            (IntegerFunction::SignedCast, [input]) => self.cast(input.expr, ty, true),
            (IntegerFunction::UnsignedCast, [input]) => self.cast(input.expr, ty, false),
            _ if operands.iter().any(|operand| self.exprs.ty(operand.expr) != ty) => None,
            (IntegerFunction::Add, [lhs, rhs]) => self.exprs.add(lhs.expr, rhs.expr),
            (IntegerFunction::Sub, [lhs, rhs]) => self.exprs.sub(lhs.expr, rhs.expr),
            (IntegerFunction::Mul, [lhs, rhs]) => self.exprs.mul(lhs.expr, rhs.expr),
            (IntegerFunction::ShiftLeft, [lhs, rhs]) => {
                let in_range = 0..i64::from(self.exprs.width(ty));
                let amount = self.exprs.as_constant(rhs.expr).filter(|amount| in_range.contains(amount))?;
                self.exprs.scale(lhs.expr, 1 << amount)
            }
            _ => None,
        }
    }

    /// A cast that also knows that a loop's counter does not wrap, read as the loop compares it.
    fn cast(&mut self, expr: Expr, ty: Type, signed: bool) -> Option<Expr> {
        if let Some((id, start, step)) = self.exprs.as_affine(expr)
            && self.exprs.width(ty) > self.exprs.width(self.exprs.ty(expr))
            && let Some(induction) = self.loops.header(id).induction.filter(|induction| induction.unsigned != signed)
            && self.cache.get(induction.variable).is_some_and(|counter| counter.expr == expr)
        {
            let (start, step) = (self.cast(start, ty, signed)?, self.cast(step, ty, signed)?);
            return self.affine(id, start, step);
        }
        self.exprs.cast(expr, ty, signed)
    }
}
