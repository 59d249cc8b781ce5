//! Copying ops, within a body or into another.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Block, Body, InsertPoint, NewOp, Op, Region, Value};
use crate::Traits;
use crate::with_stack;

/// What stands for each original value and block in a copy. Cloning reads it and adds all that it creates.
#[derive(Clone, Debug, Default)]
pub struct Mapping {
    values: FxHashMap<Value, Value>,
    blocks: FxHashMap<Block, Block>,
}

impl Mapping {
    /// Makes copies use `to` where the original uses `from`.
    pub fn map_value(&mut self, from: Value, to: Value) {
        self.values.insert(from, to);
    }

    /// Makes copies branch to `to` where the original branches to `from`.
    pub fn map_block(&mut self, from: Block, to: Block) {
        self.blocks.insert(from, to);
    }

    /// What stands for `value`: itself, unless it is mapped.
    pub fn value(&self, value: Value) -> Value {
        self.values.get(&value).copied().unwrap_or(value)
    }

    /// What stands for `block`: itself, unless it is mapped.
    pub fn block(&self, block: Block) -> Block {
        self.blocks.get(&block).copied().unwrap_or(block)
    }
}

impl Body {
    /// Copies `op` and all within it to `point` in this body.
    pub fn clone_op(&mut self, op: Op, point: InsertPoint, mapping: &mut Mapping) -> Op {
        Cloner::new(None, self, mapping).finish(|cloner| cloner.op(op, point))
    }

    /// Copies `op` and all within it to `point` in another body of the same context. `mapping` must cover the values
    /// that it uses from outside.
    pub fn clone_into(&self, op: Op, target: &mut Body, point: InsertPoint, mapping: &mut Mapping) -> Op {
        assert!(self.cx().is_same(target.cx()), "ops cannot be cloned into another context");
        Cloner::new(Some(self), target, mapping).finish(|cloner| cloner.op(op, point))
    }
}

struct Cloner<'a> {
    /// `None` when it is the target itself.
    source: Option<&'a Body>,
    target: &'a mut Body,
    mapping: &'a mut Mapping,
    /// Originals and their copies. Operands are set last, because a use may come before its definition.
    copies: Vec<(Op, Op)>,
}

impl<'a> Cloner<'a> {
    fn new(source: Option<&'a Body>, target: &'a mut Body, mapping: &'a mut Mapping) -> Self {
        Self { source, target, mapping, copies: Vec::new() }
    }

    fn source(&self) -> &Body {
        self.source.unwrap_or(self.target)
    }

    fn finish<R>(mut self, copy: impl FnOnce(&mut Self) -> R) -> R {
        let copied = copy(&mut self);
        for &(original, copy) in &self.copies {
            let source = self.source.unwrap_or(self.target);
            let operands: SmallVec<[_; 4]> = source.operands(original).iter().map(|&v| self.mapping.value(v)).collect();
            let successors: Vec<_> = source.successors(original).iter().map(|&b| self.mapping.block(b)).collect();
            self.target.set_operands(copy, &operands);
            if !successors.is_empty() {
                self.target.set_successors(copy, &successors);
            }
        }
        copied
    }

    fn op(&mut self, original: Op, point: InsertPoint) -> Op {
        let source = self.source();
        let mut new = NewOp {
            location: source.location(original),
            results: source.types(source.results(original)).collect(),
            properties: SmallVec::from_slice(source.properties(original)),
            attributes: source.attribute_dictionary(original),
            ..NewOp::blank(source.def(original))
        };
        let (holder, regions) = source.at(original).regions();
        let mut inner = None;
        if self.target.is_top && new.def.traits.contains(Traits::FUNCTION) {
            let mut body = Box::new(Body::new(source.cx()));
            for &region in regions {
                let copy =
                    Cloner::new(Some(holder), &mut body, &mut Mapping::default()).finish(|c| c.region(region, None));
                body.append_root(copy);
            }
            inner = Some(body);
        } else {
            let within = self.target.block_region(self.target.block_at(point));
            for region in SmallVec::<[Region; 4]>::from_slice(regions) {
                // A function that is copied into another function loses its own body.
                new.regions.push(match self.source.and_then(|source| source.inner(original)) {
                    Some(holder) => Cloner::new(Some(holder), self.target, &mut Mapping::default())
                        .finish(|cloner| cloner.region(region, within)),
                    None => with_stack(|| self.region(region, within)),
                });
            }
        }
        let copy = self.target.insert(&new, point);
        if let Some(inner) = inner {
            self.target.set_inner(copy, inner);
        }
        for index in 0..new.results.len() {
            self.value(self.source().results(original)[index], self.target.results(copy)[index]);
        }
        self.copies.push((original, copy));
        copy
    }

    fn region(&mut self, original: Region, within: Option<Region>) -> Region {
        let copy = self.target.create_region(within);
        for block in self.source().blocks(original).to_vec() {
            let new = self.target.create_block();
            self.target.insert_block(new, copy, self.target.blocks(copy).len());
            self.mapping.map_block(block, new);
            if let Some(name) = self.source().block_name(block).map(str::to_owned) {
                self.target.set_block_name(new, &name);
            }
            for argument in self.source().arguments(block).to_vec() {
                let (ty, location) = (self.source().ty(argument), self.source().value_location(argument));
                let new_argument = self.target.append_argument(new, ty, location);
                self.value(argument, new_argument);
            }
            for op in self.source().ops(block).collect::<Vec<_>>() {
                self.op(op, InsertPoint::End(new));
            }
        }
        copy
    }

    fn value(&mut self, original: Value, copy: Value) {
        self.mapping.map_value(original, copy);
        if let Some(name) = self.source().value_name(original).map(str::to_owned) {
            self.target.set_value_name(copy, &name);
        }
    }
}
