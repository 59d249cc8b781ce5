//! Reading and walking across both levels of a module.

use std::iter::successors;

use smallvec::SmallVec;

use super::{Block, Body, NO_EXTRA, Op, Region, Value};
use crate::{Attribute, Context, Diagnostic, OpDef, Traits, TypedOp};

/// An op together with its body, so that reads chain and step into and out of functions.
#[derive(Clone, Copy)]
pub struct OpRef<'a> {
    /// The body that holds the op.
    pub body: &'a Body,
    /// The op.
    pub id: Op,
    /// The top body, if `body` is an inner one and the top is at hand.
    top: Option<&'a Body>,
}

impl PartialEq for OpRef<'_> {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.body, other.body) && self.id == other.id
    }
}

impl Body {
    /// `op` paired with this body.
    #[inline]
    pub fn at(&self, op: Op) -> OpRef<'_> {
        OpRef { body: self, id: op, top: None }
    }

    /// `op` and all the ops within it that are in this body.
    pub fn walk(&self, op: Op, order: WalkOrder) -> impl Iterator<Item = Op> + '_ {
        Walk { enters_functions: false, ..self.at(op).walk(order) }.map(|op| op.id)
    }

    /// All the ops within `regions` that are in this body.
    pub fn walk_regions<'a>(&'a self, regions: &'a [Region], order: WalkOrder) -> impl Iterator<Item = Op> + 'a {
        let mut stack = SmallVec::new();
        stack.push(Level { owner: None, body: self, top: None, regions, blocks: &[], next: None });
        Walk { root: None, stack, order, enters_functions: false }.map(|op| op.id)
    }
}

impl<'a> OpRef<'a> {
    /// This op of an inner body, able to step out into `top`.
    #[inline]
    pub fn within(self, top: Option<&'a Body>) -> Self {
        Self { top, ..self }
    }

    /// Another op of the same body.
    #[inline]
    pub fn to(self, op: Op) -> Self {
        Self { id: op, ..self }
    }

    /// The context.
    pub fn cx(self) -> &'a Context {
        self.body.cx()
    }

    /// The op's descriptor.
    #[inline]
    pub fn def(self) -> &'static OpDef {
        self.body.def(self.id)
    }

    /// The op's full name.
    pub fn name(self) -> &'a str {
        self.body.name(self.id)
    }

    /// Whether the op has all of `traits`.
    #[inline]
    pub fn has_trait(self, traits: Traits) -> bool {
        self.body.has_trait(self.id, traits)
    }

    /// The typed view, if the op is a `T`. Its accessors take `self.body`.
    pub fn cast<T: TypedOp>(self) -> Option<T> {
        self.body.cast(self.id)
    }

    /// Whether the op is a `T`.
    pub fn is<T: TypedOp>(self) -> bool {
        self.body.is::<T>(self.id)
    }

    /// The op's operands.
    pub fn operands(self) -> &'a [Value] {
        self.body.operands(self.id)
    }

    /// The op's results.
    pub fn results(self) -> &'a [Value] {
        self.body.results(self.id)
    }

    /// The property or discardable attribute called `name`.
    pub fn attribute(self, name: &str) -> Option<Attribute> {
        self.body.attribute(self.id, name)
    }

    /// An error at this op, worded `'name' op message`.
    pub fn error(self, message: impl std::fmt::Display) -> Diagnostic {
        self.body.error(self.id, message)
    }

    /// The op's regions and the body that holds them, which for a function is its inner body.
    #[inline]
    pub fn regions(self) -> (&'a Body, &'a [Region]) {
        match self.body.inner(self.id) {
            Some(inner) => (inner, inner.roots()),
            None => (self.body, self.body.regions(self.id)),
        }
    }

    /// An op that stands within this op's regions, at any depth.
    #[inline]
    pub fn child(self, op: Op) -> Self {
        self.body.inner(self.id).map_or(self.to(op), |body| Self { body, id: op, top: Some(self.body) })
    }

    /// The ops that stand directly in this op's regions.
    pub fn children(self) -> impl Iterator<Item = OpRef<'a>> {
        let (body, regions) = self.regions();
        regions.iter().flat_map(|&region| body.region_ops(region)).map(move |op| self.child(op))
    }

    /// The op around this one.
    #[inline]
    pub fn parent(self) -> Option<Self> {
        match self.body.region_owner(self.body.parent_region(self.id)?) {
            Some(owner) => Some(self.to(owner)),
            None => Some(self.top?.at(self.body.header()?)),
        }
    }

    /// The ops around this one, innermost first.
    pub fn ancestors(self) -> impl Iterator<Item = OpRef<'a>> {
        successors(self.parent(), |op| op.parent())
    }

    /// This op and all within it, functions' bodies included.
    pub fn walk(self, order: WalkOrder) -> Walk<'a> {
        Walk { root: Some(self), stack: SmallVec::new(), order, enters_functions: true }
    }
}

/// When a walk visits an op.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WalkOrder {
    /// Before the ops within it.
    Pre,
    /// After the ops within it.
    Post,
}

/// An iterator over nested ops. It does not recurse, so any depth is safe.
pub struct Walk<'a> {
    root: Option<OpRef<'a>>,
    stack: SmallVec<[Level<'a>; 4]>,
    order: WalkOrder,
    enters_functions: bool,
}

/// What is left of one op's regions.
struct Level<'a> {
    owner: Option<OpRef<'a>>,
    body: &'a Body,
    top: Option<&'a Body>,
    regions: &'a [Region],
    blocks: &'a [Block],
    next: Option<Op>,
}

impl<'a> Level<'a> {
    #[inline(always)]
    fn advance(&mut self) -> Option<OpRef<'a>> {
        loop {
            if let Some(id) = self.next {
                self.next = self.body.next_op(id);
                return Some(OpRef { body: self.body, id, top: self.top });
            }
            match self.blocks.split_off_first() {
                Some(&block) => self.next = self.body.first_op(block),
                None => self.blocks = self.body.blocks(*self.regions.split_off_first()?),
            }
        }
    }
}

impl<'a> Iterator for Walk<'a> {
    type Item = OpRef<'a>;

    #[inline(always)]
    fn next(&mut self) -> Option<OpRef<'a>> {
        if let Some(level) = self.stack.last_mut()
            && let Some(id) = level.next
            && level.body.op(id).extra == NO_EXTRA
        {
            return level.advance();
        }
        self.cross_edge()
    }
}

impl<'a> Walk<'a> {
    /// Finds the next op where a block or a region may begin or end.
    fn cross_edge(&mut self) -> Option<OpRef<'a>> {
        loop {
            let next = match self.root.take() {
                Some(root) => Some(root),
                None => self.stack.last_mut()?.advance(),
            };
            let Some(op) = next else {
                match self.stack.pop()?.owner {
                    Some(owner) if self.order == WalkOrder::Post => return Some(owner),
                    _ => continue,
                }
            };
            let (body, regions) = if self.enters_functions { op.regions() } else { (op.body, op.body.regions(op.id)) };
            if !regions.is_empty() {
                let top = if std::ptr::eq(body, op.body) { op.top } else { Some(op.body) };
                self.stack.push(Level { owner: Some(op), body, top, regions, blocks: &[], next: None });
            }
            if regions.is_empty() || self.order == WalkOrder::Pre {
                return Some(op);
            }
        }
    }
}
