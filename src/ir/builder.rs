//! The scoped builder.

use std::cell::{Cell, Ref, RefCell, RefMut};

use smallvec::SmallVec;

use crate::body::segment_sizes;
use crate::{
    Arity, Attribute, Block, Body, Context, Field, InsertPoint, Location, NewOp, Op, OpDef, Region, Traits, Type, Value,
};

/// A short list of values.
pub type Values = SmallVec<[Value; 4]>;

/// What a scope may yield: nothing, a value, or an array or vector of values.
pub trait IntoValues {
    /// The values, in order.
    fn into_values(self) -> Values;
}

impl IntoValues for () {
    fn into_values(self) -> Values {
        Values::new()
    }
}

impl IntoValues for Value {
    fn into_values(self) -> Values {
        [self].into_values()
    }
}

impl<const N: usize> IntoValues for [Value; N] {
    fn into_values(self) -> Values {
        Values::from_slice(&self)
    }
}

impl IntoValues for Vec<Value> {
    fn into_values(self) -> Values {
        self.into()
    }
}

impl IntoValues for Values {
    fn into_values(self) -> Values {
        self
    }
}

/// Creates ops at an insertion point that scopes move and restore.
///
/// It is passed as `&Builder`, so calls nest. It checks nothing: each op records the Rust line that asked for it, and
/// the verifier's errors point there. A scope returns what its closure returns, so `?` works inside one.
pub struct Builder<'a> {
    cx: Context,
    body: RefCell<&'a mut Body>,
    point: Cell<InsertPoint>,
    /// Used instead of the Rust call site.
    location: Cell<Option<Location>>,
    /// Each function is built in this, which has grown for the last one, and then gets a body of about its size.
    spare_body: Cell<Option<Box<Body>>>,
}

/// Puts a cell's old value back, also when a scope unwinds.
struct Restore<'a, T: Copy>(&'a Cell<T>, T);

impl<T: Copy> Drop for Restore<'_, T> {
    fn drop(&mut self) {
        self.0.set(self.1);
    }
}

/// An empty region for an op that will stand at `point`.
fn region_at(body: &mut Body, point: InsertPoint) -> Region {
    body.create_region(body.block_region(body.block_at(point)))
}

/// The type that the declaration of `op` gives its result field number `index`.
#[inline]
#[track_caller]
fn inferred_type(body: &Body, op: Op, operands: &[&[Value]], index: usize) -> Option<Type> {
    let (cx, def) = (body.cx(), body.def(op));
    if let Some(only) = def.results[index].class.only {
        return Some(only(cx));
    }
    let rule = def.type_rules.iter().find(|rule| rule.target == Field::Result(index))?;
    let source = match rule.source {
        Field::Operand(group) => body.ty(*operands[group].first()?),
        field => body.property(op, field)?.ty(cx)?,
    };
    rule.apply(cx, source)
}

impl<'a> Builder<'a> {
    /// A builder that inserts at `point`.
    pub fn new(body: &'a mut Body, point: InsertPoint) -> Self {
        Self {
            cx: body.cx().clone(),
            body: RefCell::new(body),
            point: Cell::new(point),
            location: Cell::new(None),
            spare_body: Cell::new(None),
        }
    }

    /// The context.
    #[inline]
    pub fn cx(&self) -> &Context {
        &self.cx
    }

    /// The IR so far. Drop the guard before building more.
    #[track_caller]
    #[inline]
    pub fn body(&self) -> Ref<'_, Body> {
        Ref::map(self.body.borrow(), |body| &**body)
    }

    /// Changes the IR directly.
    #[track_caller]
    pub fn edit<R>(&self, change: impl FnOnce(&mut Body) -> R) -> R {
        change(&mut self.body_mut())
    }

    #[inline]
    #[track_caller]
    fn body_mut(&self) -> RefMut<'_, &'a mut Body> {
        self.body.try_borrow_mut().expect("drop the guard from `Builder::body` before building")
    }

    /// Where the next op goes.
    #[inline]
    pub fn point(&self) -> InsertPoint {
        self.point.get()
    }

    /// Moves the insertion point until the current scope ends.
    pub fn set_point(&self, point: InsertPoint) {
        self.point.set(point);
    }

    /// The location that an op built now would get.
    #[track_caller]
    #[inline]
    pub fn location(&self) -> Location {
        let caller = std::panic::Location::caller();
        self.location.get().unwrap_or_else(|| self.cx.caller_location(caller))
    }

    /// The value's type.
    #[track_caller]
    #[inline]
    pub fn ty(&self, value: Value) -> Type {
        self.body().ty(value)
    }

    /// The op's one result.
    #[inline]
    #[track_caller]
    pub fn result(&self, op: impl Into<Op>) -> Value {
        self.body().result(op.into())
    }

    /// The op's results.
    pub fn results(&self, op: impl Into<Op>) -> Values {
        Values::from_slice(self.body().results(op.into()))
    }

    /// Names `value`, for printing with names kept, and returns it.
    pub fn named(&self, name: &str, value: Value) -> Value {
        self.edit(|body| body.set_value_name(value, name));
        value
    }

    /// Creates an op at the insertion point. An op with an unknown location gets [`Builder::location`].
    #[track_caller]
    pub fn insert(&self, mut new: NewOp) -> Op {
        if new.location == Location::UNKNOWN {
            new.location = self.location();
        }
        self.body_mut().insert(&new, self.point())
    }

    /// What every generated builder calls. `results` has `None` for a field whose type is inferred, and
    /// `variadic_regions` is the length of the op's variadic region field. All regions start empty.
    #[doc(hidden)]
    #[track_caller]
    pub fn declared(
        &self,
        def: &'static OpDef,
        operands: &[&[Value]],
        properties: &[(usize, Attribute)],
        results: &[Option<&[Type]>],
        successors: &[&[Block]],
        variadic_regions: usize,
    ) -> Op {
        let (cx, location, point) = (self.cx(), self.location(), self.point());
        let body: &mut Body = &mut self.body_mut();
        let op =
            body.create_leaf(def, location, operands, &[], def.properties.iter().map(|field| field.initial_value(cx)));
        if let Some(slot) = def.segment_slot {
            body.set_property(op, slot, Some(segment_sizes(cx, operands)));
        }
        properties.iter().for_each(|&(slot, value)| body.set_property(op, slot, Some(value)));
        for (index, given) in results.iter().enumerate() {
            match given {
                Some(types) => types.iter().for_each(|&ty| _ = body.append_result(op, ty)),
                // An operand of the wrong type gives `none`, and the verifier names that operand.
                None => _ = body.append_result(op, inferred_type(body, op, operands, index).unwrap_or(Type::NONE)),
            }
        }
        if successors.iter().any(|blocks| !blocks.is_empty()) {
            body.set_successors(op, &successors.concat());
        }
        for _ in 0..def.regions.iter().filter(|region| region.arity == Arity::One).count() + variadic_regions {
            let region = region_at(body, point);
            body.append_region(op, region);
        }
        body.link_op(op, point);
        op
    }

    /// Runs `scope` with the insertion point at `point`.
    pub fn at<R>(&self, point: InsertPoint, scope: impl FnOnce() -> R) -> R {
        let _restore = Restore(&self.point, self.point.replace(point));
        scope()
    }

    /// Runs `scope`, building before `op`.
    pub fn before<R>(&self, op: impl Into<Op>, scope: impl FnOnce() -> R) -> R {
        self.at(InsertPoint::Before(op.into()), scope)
    }

    /// Runs `scope` on the block's arguments, building at its end, or before its terminator if it has one.
    pub fn in_block<R>(&self, block: Block, scope: impl FnOnce(&[Value]) -> R) -> R {
        let (point, arguments) = self.edit(|body| (body.before_terminator(block), Values::from(body.arguments(block))));
        self.at(point, || scope(&arguments))
    }

    /// Like [`Builder::in_block`], on the region's entry block, which is created if the region is empty.
    #[track_caller]
    pub fn in_region<R>(&self, region: Region, scope: impl FnOnce(&[Value]) -> R) -> R {
        let entry = self.body().entry(region);
        self.in_block(if let Some(entry) = entry { entry } else { self.block_in(region, &[]) }, scope)
    }

    /// Gives the op's empty region number `index` a block with these arguments, and runs `scope` in it. Unless `scope`
    /// ends the block itself, the terminator that the op declares follows, with the values that `scope` returns.
    /// The `with_` method of a region field calls this.
    #[track_caller]
    pub fn fill<R: IntoValues>(&self, op: Op, index: usize, arguments: &[Type], scope: impl FnOnce(&[Value]) -> R) {
        let (def, region) = self.edit(|body| (body.def(op), body.regions(op)[index]));
        assert!(self.body().entry(region).is_none(), "this region of '{}' is filled already", def.name);
        let (values, block) = self.in_block(self.block_in(region, arguments), |arguments| {
            (scope(arguments).into_values(), self.edit(|body| body.block_at(self.point())))
        });
        self.end_block(def, block, &values);
    }

    #[track_caller]
    fn end_block(&self, owner: &OpDef, block: Block, values: &[Value]) {
        let is_ended = self.edit(|body| body.last_op(block).is_some_and(|op| body.has_trait(op, Traits::TERMINATOR)));
        let Some(terminator) = owner.terminator.filter(|_| !is_ended) else {
            let name = owner.name;
            return assert!(
                values.is_empty(),
                "a scope of '{name}' returns values, but no terminator is added for them"
            );
        };
        let mut new = NewOp::new(self.cx(), terminator());
        new.operands.extend_from_slice(values);
        new.location = self.location();
        self.edit(|body| body.insert(&new, InsertPoint::End(block)));
    }

    /// Runs `scope`, giving `location` to all that it builds: a front end passes its own source position.
    pub fn located<R>(&self, location: Location, scope: impl FnOnce() -> R) -> R {
        let _restore = Restore(&self.location, self.location.replace(Some(location)));
        scope()
    }

    /// An empty region, for an op that will be built at the insertion point.
    pub fn empty_region(&self) -> Region {
        self.edit(|body| region_at(body, self.point()))
    }

    /// A region of one block with these arguments, filled by `scope`, for an op that will be built next.
    #[track_caller]
    pub fn region<R>(&self, arguments: &[Type], scope: impl FnOnce(&[Value]) -> R) -> (Region, R) {
        let region = self.empty_region();
        (region, self.in_block(self.block_in(region, arguments), scope))
    }

    /// Adds a block to the region that is being built.
    #[track_caller]
    pub fn block(&self, arguments: &[Type]) -> Block {
        let region = self.edit(|body| body.block_region(body.block_at(self.point())));
        self.block_in(region.expect("the insertion point is in no region"), arguments)
    }

    /// Adds a block to `region`.
    #[track_caller]
    pub fn block_in(&self, region: Region, arguments: &[Type]) -> Block {
        let location = self.location();
        self.edit(|body| body.append_block(region, arguments, location))
    }

    /// Creates an op with [`Traits::FUNCTION`] and one region. `scope` gets a builder for that region and its
    /// arguments, and returns the op's other parts, which may depend on what it built. With `arguments` of `None` the
    /// region stays empty, and `scope` must build nothing.
    #[track_caller]
    pub fn function<E>(
        &self,
        arguments: Option<&[Type]>,
        scope: impl FnOnce(&Builder<'_>, &[Value]) -> Result<NewOp, E>,
    ) -> Result<Op, E> {
        let location = self.location();
        let fill = |b: &Builder<'_>, region| match arguments {
            Some(types) => {
                let entry = b.edit(|body| body.append_block(region, types, location));
                b.in_block(entry, |arguments| scope(b, arguments))
            }
            None => scope(b, &[]),
        };
        if !self.body().is_top() {
            let region = self.empty_region();
            let mut new = fill(self, region)?;
            new.regions.push(region);
            return Ok(self.insert(new));
        }
        let mut inner = self.spare_body.take().unwrap_or_else(|| Box::new(Body::new(&self.cx)));
        let region = inner.create_region(None);
        inner.append_root(region);
        let builder = Builder { location: self.location.clone(), ..Builder::new(&mut inner, self.point()) };
        let new = fill(&builder, region)?;
        assert!(new.def.traits.contains(Traits::FUNCTION), "'{}' is not declared as a function", new.def.name);
        let op = self.insert(new);
        self.edit(|body| body.set_inner(op, inner.take_contents()));
        self.spare_body.set(Some(inner));
        Ok(op)
    }
}
