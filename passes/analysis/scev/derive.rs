//! From the definition of a value to its expression: the order of the work.

use oxlir_ir::{
    AffineArithmetic, Body, Bound, Carried, Induction, IntegerOp, Op, PointerOffset, Type, Value, ValueOwner,
    with_stack,
};
use smallvec::SmallVec;

use super::cache::{Extension, Key, View};
use super::expr::is_tracked;
use super::{Expr, ExprKind, LoopId, Number, ScalarEvolution, depth_of, width_of};

/// How a value comes about, as far as the analysis can follow.
enum Definition {
    Opaque,
    Constant(Number),
    Computed(IntegerOp),
    Affine(Op, &'static dyn AffineArithmetic),
    Address(PointerOffset),
    Counter(LoopId, Induction),
    Carried(LoopId, Carried),
    /// An argument of the region after a loop's test, with what the test passes to it.
    Forwarded(LoopId, Value),
    /// With its [origin](super::loops::Header::origins).
    Result(LoopId, Value),
}

type Sources = SmallVec<[(Value, View); 3]>;

/// A value that waits for the expressions of its sources.
struct Pending {
    value: Value,
    view: View,
    definition: Definition,
    /// What its evaluation is going to read. Having that ready keeps the evaluation from recursing.
    sources: Sources,
    /// How many of the sources were looked at.
    visited: usize,
    /// Values from regions less deep than this lie beyond an op that is not transparent.
    floor: usize,
}

/// Whether `source` is there when `user` starts. In a graph region, in an unreachable block and in the middle of a
/// rewrite, an op may use what comes after it.
fn is_ready_for(body: &Body, source: Value, user: Op) -> bool {
    let neighbour = body.defining_op(source).filter(|&op| body.parent_block(op) == body.parent_block(user));
    neighbour.is_none_or(|definition| body.is_before(definition, user))
}

/// The number that `value` is, sign-extended, if it is an integer constant that says so at its own width.
pub(super) fn constant_of(body: &Body, value: Value) -> Option<Number> {
    let (cx, attribute) = (body.cx(), body.constant(value)?);
    let width = width_of(cx, body.ty(value))
        .filter(|&width| attribute.ty(cx).and_then(|ty| width_of(cx, ty)) == Some(width))?;
    Some(Number::from(attribute.as_wide_int(cx)?).wrapped(width, true))
}

/// The view in which `value` is read to get it as `ty`.
pub(super) fn view_as(body: &Body, value: Value, ty: Type, signed: bool) -> View {
    (width_of(body.cx(), body.ty(value)) < width_of(body.cx(), ty)).then_some(Extension { ty, signed })
}

impl ScalarEvolution {
    /// The expression of `value`, whose type has expressions.
    pub(super) fn query(&mut self, body: &Body, value: Value) -> Expr {
        self.refresh(body);
        self.read(body, value, None, 0)
    }

    /// The expression of a view of `value`, as seen from within `floor`.
    pub(super) fn read(&mut self, body: &Body, value: Value, view: View, floor: usize) -> Expr {
        let key = Key::Value(value, view);
        if floor > 0 && depth_of(body, value) < floor {
            self.cache.depend_on(Key::Value(value, None));
            return self.opaque(body, value, view);
        }
        let expr = match self.cache.get(value, view) {
            Some(expr) => expr,
            None if self.cache.is_open(key) => self.opaque(body, value, view),
            None => with_stack(|| self.derive(body, value, view)),
        };
        self.cache.depend_on(key);
        expr
    }

    /// `value` cast to `ty`, as seen from within `floor`.
    pub(super) fn read_as(&mut self, body: &Body, value: Value, ty: Type, signed: bool, floor: usize) -> Option<Expr> {
        let expr = self.read(body, value, view_as(body, value, ty, signed), floor);
        self.exprs.cast(expr, ty, signed)
    }

    /// The least depth that `value` can see into.
    pub(super) fn floor_of(&mut self, body: &Body, value: Value) -> usize {
        body.value_region(value).map_or(0, |region| self.scopes.floor(body, region))
    }

    /// What can be said of `value` without looking at any other.
    pub(super) fn opaque(&mut self, body: &Body, value: Value, view: View) -> Expr {
        let expr = match constant_of(body, value) {
            Some(number) => self.exprs.constant(body.ty(value), number),
            None => self.exprs.unknown(body, value),
        };
        view.map_or(Some(expr), |Extension { ty, signed }| self.exprs.cast(expr, ty, signed)).expect("it has two nodes")
    }

    /// The stack is explicit, since a chain of ops has any length.
    fn derive(&mut self, body: &Body, value: Value, view: View) -> Expr {
        let outer = self.cache.reader;
        let mut stack = SmallVec::<[Pending; 4]>::new();
        stack.push(self.pending(body, value, view));
        loop {
            let top = stack.last_mut().expect("the last value returns");
            let (key, mut known) = (Key::Value(top.value, top.view), self.cache.get(top.value, top.view));
            // A carried value opens after its initial value is known: an outer loop's update may lead back from that.
            if known.is_none() && top.visited == 1 && matches!(top.definition, Definition::Carried(..)) {
                if self.cache.can_open() {
                    self.cache.open(key);
                } else {
                    known = Some(self.opaque(body, top.value, top.view));
                }
            }
            if let (None, Some(&(source, view))) = (known, top.sources.get(top.visited)) {
                top.visited += 1;
                if self.cache.get(source, view).is_none()
                    && !self.cache.is_open(Key::Value(source, view))
                    && (top.floor == 0 || depth_of(body, source) >= top.floor)
                {
                    stack.push(self.pending(body, source, view));
                }
                continue;
            }
            let pending = stack.pop().expect("it has a top");
            let expr = known.unwrap_or_else(|| self.finish(body, &pending));
            if stack.is_empty() {
                self.cache.reader = outer;
                return expr;
            }
        }
    }

    fn pending(&mut self, body: &Body, value: Value, view: View) -> Pending {
        self.cache.reader = Some(Key::Value(value, view));
        let (floor, mut sources) = (self.floor_of(body, value), Sources::new());
        let mut definition = self.define(body, value).unwrap_or(Definition::Opaque);
        if view.is_some() {
            let plain = self.read(body, value, None, 0);
            let is_recurrence = matches!(self.exprs.kind(plain), ExprKind::Recurrence(_));
            if !is_recurrence && matches!(definition, Definition::Carried(..)) {
                definition = Definition::Opaque;
            }
        }
        match definition {
            Definition::Opaque | Definition::Constant(_) => {}
            Definition::Computed(ref computed) => {
                sources.extend(super::functions::sources(body, computed, body.ty(value), view));
            }
            Definition::Affine(op, _) => sources.extend(body.operands(op).iter().map(|&operand| (operand, None))),
            Definition::Address(PointerOffset { base, ref strides, .. }) => {
                sources.push((base, None));
                sources.extend(strides.iter().map(|&(index, _)| (index, view_as(body, index, Type::I64, true))));
            }
            Definition::Counter(_, Induction { lower, .. }) => {
                sources.extend(if let Bound::Value(lower) = lower { Some((lower, None)) } else { None });
            }
            Definition::Carried(_, carried) => sources.extend([(carried.init, view), (carried.next, view)]),
            Definition::Forwarded(_, origin) => sources.push((origin, view)),
            Definition::Result(id, origin) => {
                sources.push((origin, view));
                if let Some(Induction { upper: Bound::Value(upper), .. }) = self.loops.header(id).induction {
                    sources.push((upper, None));
                }
            }
        }
        Pending { value, view, definition, sources, visited: 0, floor }
    }

    fn define(&mut self, body: &Body, value: Value) -> Option<Definition> {
        let (cx, ty) = (body.cx(), body.ty(value));
        let is_integer = |value: Value| width_of(cx, body.ty(value)).is_some();
        let op = match body.owner(value) {
            ValueOwner::Result(op, _) if body.regions(op).is_empty() => op,
            ValueOwner::Result(op, _) => return self.define_by_loop(body, value, op),
            ValueOwner::Argument(..) => {
                return self.define_by_loop(body, value, body.region_owner(body.value_region(value)?)?);
            }
        };
        let definition = if let Some(number) = constant_of(body, value) {
            return Some(Definition::Constant(number));
        } else if let Some(computed) = body.integer_op(op) {
            let is_scalar = is_integer(value) && computed.operands.iter().all(|&operand| is_integer(operand));
            is_scalar.then_some(Definition::Computed(computed))?
        } else if let Some(model) = body.interface::<dyn AffineArithmetic>(op) {
            Definition::Affine(op, model)
        } else {
            let offset = self.layouts.pointer_offset(body, op).filter(|_| is_tracked(cx, ty) && !is_integer(value))?;
            let is_scalar = body.ty(offset.base) == ty && offset.strides.iter().all(|&(index, _)| is_integer(index));
            is_scalar.then_some(Definition::Address(offset))?
        };
        let is_ready = body.operands(op).iter().all(|&operand| is_ready_for(body, operand, op));
        (is_ready && self.scopes.is_ordered(body, body.parent_block(op)?)).then_some(definition)
    }

    fn define_by_loop(&mut self, body: &Body, value: Value, op: Op) -> Option<Definition> {
        let id = self.loops.id(body, op, &mut self.exprs)?;
        let header = self.loops.header(id);
        let fits = |source: Value| body.ty(source) == body.ty(value);
        if let Some(induction) = header.induction.filter(|induction| induction.variable == value) {
            self.cache.depend_on(Key::Control(op));
            let is_usable =
                |bound| !matches!(bound, Bound::Value(bound) if !fits(bound) || !is_ready_for(body, bound, op));
            let is_usable = [induction.lower, induction.upper, induction.step].into_iter().all(is_usable);
            return (is_usable && width_of(body.cx(), body.ty(value)).is_some())
                .then_some(Definition::Counter(id, induction));
        }
        if let Some(&carried) = header.carried.get(&value) {
            let is_usable = fits(carried.init) && fits(carried.next) && is_ready_for(body, carried.init, op);
            return is_usable.then_some(Definition::Carried(id, carried));
        }
        let origin = header.origins.get(&value).copied().filter(|&origin| fits(origin))?;
        if body.defining_op(value).is_none() {
            return Some(Definition::Forwarded(id, origin));
        }
        self.scopes.is_ordered(body, body.parent_block(op)?).then_some(Definition::Result(id, origin))
    }

    /// Works out and records the expression, now that those of the sources are known.
    fn finish(&mut self, body: &Body, pending: &Pending) -> Expr {
        let &Pending { value, view, .. } = pending;
        self.cache.reader = Some(Key::Value(value, view));
        let mut expr = self.evaluate(body, pending);
        if let Some(extension) = view {
            let plain = self.read(body, value, None, 0);
            expr = expr.or_else(|| self.extend_value(body, value, plain, extension));
        }
        let found = expr.unwrap_or_else(|| self.opaque(body, value, view));
        if matches!(pending.definition, Definition::Carried(..)) {
            self.cache.close(&self.exprs, expr.is_some());
        }
        self.cache.set(&self.exprs, value, view, found);
        found
    }

    /// The expression that follows from the definition, or `None` if that says nothing in this view.
    fn evaluate(&mut self, body: &Body, pending: &Pending) -> Option<Expr> {
        let &Pending { value, view, floor, .. } = pending;
        match pending.definition {
            Definition::Opaque => None,
            Definition::Computed(ref computed) => self.apply(body, computed, body.ty(value), view, floor),
            Definition::Counter(id, induction) => self.counter(body, id, induction, view),
            Definition::Carried(id, carried) => self.solve_carried(body, id, carried, view, floor),
            Definition::Forwarded(id, origin) => self.forwarded(body, id, [value, origin], view, floor),
            Definition::Result(id, origin) => self.result(body, id, origin, view, floor),
            _ if view.is_some() => None,
            Definition::Constant(ref number) => Some(self.exprs.constant(body.ty(value), number.clone())),
            Definition::Affine(op, model) => {
                self.affine_extreme(body, model.applied(body, op), model.takes_greatest(body, op), floor)
            }
            Definition::Address(PointerOffset { base, constant, ref strides, .. }) => {
                let base = self.read(body, base, None, floor);
                strides.iter().try_fold(self.exprs.add_constant(base, constant)?, |address, &(index, stride)| {
                    let index = self.read_as(body, index, Type::I64, true, floor)?;
                    self.exprs.add_multiple(address, index, stride)
                })
            }
        }
    }
}
