//! The verifier: one walk that checks structure, declarations, hooks, symbols, isolation and dominance.
//!
//! Of several errors it reports the first in the text, at any thread count, except that a dominance error waits until
//! all else is found right: it is often only a symptom.

mod declared;
mod memo;
mod signatures;

use std::fmt::Display;
use std::ops::Deref;
use std::sync::{Arc, OnceLock};

use rayon::prelude::*;

pub use self::declared::compatible_shapes;
use self::memo::Memos;
use self::signatures::{Passed, Signature};
use crate::{
    Attribute, Block, Body, Diagnostic, DominatorTree, MAX_REGION_DEPTH, Op, OpRef, Region, Result, SymbolTable,
    Traits, Type, parallel, with_stack,
};

impl Body {
    /// An error at `op`, worded `'name' op message`.
    #[cold]
    pub fn error(&self, op: impl Into<Op>, message: impl Display) -> Diagnostic {
        self.error_at_op(op.into(), &message)
    }

    /// Not generic, so that it is compiled once and not for each kind of op.
    fn error_at_op(&self, op: Op, message: &dyn Display) -> Diagnostic {
        Diagnostic::error(self.cx(), self.location(op), format_args!("'{}' op {message}", self.name(op)))
    }

    /// [`Body::error`] unless `holds`.
    #[inline]
    pub fn require(&self, op: impl Into<Op>, holds: bool, message: impl Display) -> Result<()> {
        if holds { Ok(()) } else { Err(self.error(op, message)) }
    }

    /// An error at `op` unless `found` and `wanted` are the same types. `what` names the former and `whose` the latter.
    pub fn require_types(
        &self,
        op: impl Into<Op>,
        (what, found): (&str, impl ExactSizeIterator<Item = Type>),
        (whose, wanted): (&str, impl ExactSizeIterator<Item = Type>),
    ) -> Result<()> {
        if found.len() != wanted.len() {
            return Err(
                self.error(op, format_args!("has {} {what}s, but there are {} {whose}s", found.len(), wanted.len()))
            );
        }
        let Some((index, (found, wanted))) = found.zip(wanted).enumerate().find(|(_, (a, b))| a != b) else {
            return Ok(());
        };
        let (found, wanted) = (found.display(self.cx()), wanted.display(self.cx()));
        Err(self
            .error(op, format_args!("type mismatch: {what} #{index} is '{found}', but {whose} #{index} is '{wanted}'")))
    }
}

/// Checks `op` and all within it. Values that it takes from outside are taken on trust.
pub fn verify(op: OpRef<'_>) -> Result<()> {
    Reverifier::default().verify(op)
}

/// Like [`verify`], but it passes over the functions that are [settled](Body::settle).
pub(crate) fn verify_changes(op: OpRef<'_>) -> Result<()> {
    Reverifier { cached: None, trusts_settled: true }.verify(op)
}

/// A symbol table that is indexed on the first look-up. Checking a nested module seldom needs the one around it.
type LazyTable = Arc<OnceLock<SymbolTable>>;

/// Verifies many functions in turn without indexing their module's symbols for each.
#[derive(Default)]
pub(crate) struct Reverifier {
    /// The last symbol table of the top level that was needed.
    cached: Option<(Op, LazyTable)>,
    trusts_settled: bool,
}

impl Reverifier {
    /// Must be called when the top level has changed.
    pub fn forget_symbols(&mut self) {
        self.cached = None;
    }

    pub fn verify(&mut self, op: OpRef<'_>) -> Result<()> {
        let owner = op.parent().and_then(OpRef::nearest_symbol_table);
        let symbols = owner.map(|owner| (owner, self.symbols(owner)));
        let mut verifier = Verifier {
            at: op,
            symbols,
            path: Vec::new(),
            base: 0,
            base_depth: 0,
            isolation: None,
            level: 0,
            postponed: None,
            memos: Memos::default(),
            passed: Passed::default(),
            trusts_settled: self.trusts_settled,
        };
        verifier.op(op.id)?;
        verifier.postponed.map_or(Ok(()), Err)
    }

    fn symbols(&mut self, owner: OpRef<'_>) -> LazyTable {
        if !owner.body.is_top() {
            return LazyTable::default();
        }
        self.cached.take_if(|(cached, _)| *cached != owner.id);
        self.cached.get_or_insert_with(|| (owner.id, LazyTable::default())).1.clone()
    }
}

/// What a verifier hook sees: it derefs to the [`Body`] of the op, and looks beyond it for parents and symbols.
#[derive(Clone)]
pub struct Verifier<'a> {
    /// Some op of the body that is being checked.
    at: OpRef<'a>,
    /// `None` within an unknown op that may be a symbol table itself.
    symbols: Option<(OpRef<'a>, LazyTable)>,
    /// The regions around the current op, outermost first.
    path: Vec<Step>,
    /// The index in `path` of the first region of this body, and that region's depth.
    base: usize,
    base_depth: usize,
    /// The innermost op of this body that is isolated from above, and the index in `path` of its region.
    isolation: Option<(Op, usize)>,
    level: usize,
    postponed: Option<Diagnostic>,
    memos: Memos,
    passed: Passed,
    trusts_settled: bool,
}

/// Where the walk stands in one region.
#[derive(Clone)]
struct Step {
    region: Region,
    block: Block,
    /// The order number of the op that is being checked, or that holds it.
    order: u64,
    /// Whether it is a graph region, where order within the block does not matter.
    graph: bool,
    dominators: Option<Arc<DominatorTree>>,
}

impl Deref for Verifier<'_> {
    type Target = Body;

    #[inline]
    fn deref(&self) -> &Body {
        self.at.body
    }
}

impl<'a> Verifier<'a> {
    /// An op of this body, ready to step out to its parents, across the function's edge too.
    #[inline]
    pub fn op_ref(&self, op: impl Into<Op>) -> OpRef<'a> {
        self.at.to(op.into())
    }

    /// Runs `consult` on a `T` that the hooks of this body share, so that they need not find the same facts again. It
    /// may start empty at any time.
    pub fn memo<T: Default + Send + 'static, R>(&self, consult: impl FnOnce(&mut T) -> R) -> R {
        self.memos.with(consult)
    }

    /// The op that `reference` names, or an error at `user` if there is none. `None` means that it cannot be known,
    /// because an unknown op lies between `user` and the nearest symbol table.
    pub fn symbol(&self, user: impl Into<Op>, reference: Attribute) -> Result<Option<OpRef<'a>>> {
        let Some((owner, table)) = &self.symbols else { return Ok(None) };
        let missing =
            || self.error(user, format_args!("'{}' does not reference a valid symbol", reference.display(self.cx())));
        table.get_or_init(|| SymbolTable::new(*owner)).resolve(*owner, reference).map(Some).ok_or_else(missing)
    }

    #[inline(always)]
    fn op(&mut self, op: Op) -> Result<()> {
        let (at, parts) = (self.op_ref(op), self.at.body.parts(op));
        if !parts.is_leaf
            && self.trusts_settled
            && at.body.is_settled(op)
            && parts.operands.is_empty()
            && parts.results.is_empty()
        {
            return Ok(());
        }
        let signature = Signature::of(at.body, &parts);
        if !signature.is_some_and(|signature| self.passed.contains(&signature))
            && !parts.def.traits.contains(Traits::UNCONSTRAINED)
        {
            declared::signature(at)?;
            signature.into_iter().for_each(|signature| self.passed.insert(signature));
        }
        if declared::has_structure(&parts) {
            declared::structure(at)?;
        }
        if let Some(step) = self.path.last_mut() {
            step.order = parts.order;
            let here = Some(step.block);
            for (index, &operand) in parts.operands.iter().enumerate() {
                let (block, order) = at.body.definition_place(operand);
                if block != here || order >= parts.order {
                    self.distant_operand(op, index, block, order)?;
                }
            }
        }
        if let Some(hook) = parts.def.verify {
            hook(op, self)?;
        }
        if !parts.is_leaf && !at.regions().1.is_empty() {
            with_stack(|| self.regions(at))?;
        }
        parts.def.verify_regions.map_or(Ok(()), |hook| hook(op, self))
    }

    fn regions(&mut self, owner: OpRef<'a>) -> Result<()> {
        let too_deep = format_args!("is nested in more than {MAX_REGION_DEPTH} regions");
        self.require(owner.id, self.level <= MAX_REGION_DEPTH, too_deep)?;
        owner.def().terminator.map_or(Ok(()), |terminator| declared::terminators(owner, terminator()))?;
        let (body, regions) = owner.regions();
        let traits = owner.def().traits;
        let outer_symbols = if traits.contains(Traits::SYMBOL_TABLE) {
            Some(self.symbols.replace((owner, Arc::new(unique_symbols(owner)?.into()))))
        } else {
            (traits.contains(Traits::UNCONSTRAINED) && regions.len() == 1).then(|| self.symbols.take())
        };
        let (outer_base, outer_memos) =
            ((self.base, self.base_depth), (!std::ptr::eq(body, owner.body)).then(|| std::mem::take(&mut self.memos)));
        if outer_memos.is_some() {
            body.prefetch();
        }
        if outer_memos.is_some() || self.path.is_empty() {
            (self.base, self.base_depth) = (self.path.len(), body.depth(regions[0]));
        }
        let outer_isolation = self.isolation;
        if traits.contains(Traits::ISOLATED_FROM_ABOVE) {
            self.isolation = outer_memos.is_none().then_some((owner.id, self.path.len()));
        }
        (self.at, self.level) = (owner.child(owner.id), self.level + 1);
        regions.iter().try_for_each(|&region| self.region(owner, region))?;
        (self.at, self.level, self.isolation) = (owner, self.level - 1, outer_isolation);
        (self.base, self.base_depth) = outer_base;
        if let Some(memos) = outer_memos {
            self.memos = memos;
        }
        if let Some(symbols) = outer_symbols {
            self.symbols = symbols;
        }
        Ok(())
    }

    fn region(&mut self, owner: OpRef<'a>, region: Region) -> Result<()> {
        let body = self.at.body;
        let blocks = body.blocks(region);
        let traits = owner.def().traits;
        if blocks.len() > 1 && traits.contains(Traits::GRAPH_REGIONS) {
            return Err(owner.error("expects a graph region to have 0 or 1 blocks"));
        }
        if blocks.iter().any(|&block| body.block_successors(block).contains(&blocks[0])) {
            return Err(owner.error("entry block of region may not have predecessors"));
        }
        let (needs_terminator, graph) = (traits.needs_terminators(blocks.len()), traits.has_graph_region(blocks.len()));
        let dominators = (blocks.len() > 1).then(|| Arc::new(DominatorTree::new(body, region)));
        for &block in blocks {
            let Some(last) = body.last_op(block) else {
                if needs_terminator {
                    return Err(owner.error("has an empty block: expect at least a terminator"));
                }
                continue;
            };
            self.path.push(Step { region, block, order: 0, graph, dominators: dominators.clone() });
            self.block(block)?;
            self.path.pop();
            let stays = body.successors(last).iter().all(|&successor| body.block_region(successor) == Some(region));
            body.require(last, stays, "branches to a block of a different region")?;
            let may_terminate = body.def(last).traits.intersects(Traits::TERMINATOR.with(Traits::UNCONSTRAINED));
            body.require(last, may_terminate || !needs_terminator, "ends a block with no terminator")?;
        }
        Ok(())
    }

    fn block(&mut self, block: Block) -> Result<()> {
        let body = self.at.body;
        let Some(runs) = parallel::cut(body, block) else { return self.ops(body.ops(block)) };
        let caches = parallel::Pool::default();
        let check = |run: &parallel::Run| {
            let mut verifier = Self { passed: caches.take().unwrap_or_default(), ..self.clone() };
            let outcome = verifier.ops(run.ops(body));
            caches.give(verifier.passed);
            outcome.map(|()| verifier.postponed)
        };
        for outcome in runs.par_iter().map(check).collect::<Vec<_>>() {
            self.postponed = self.postponed.take().or(outcome?);
        }
        Ok(())
    }

    fn ops(&mut self, ops: impl Iterator<Item = Op>) -> Result<()> {
        for op in ops {
            self.op(op)?;
        }
        Ok(())
    }

    /// Checks an operand that is not defined earlier in its user's block, but at `order` in `block`.
    #[inline(always)]
    fn distant_operand(&mut self, user: Op, index: usize, block: Option<Block>, order: u64) -> Result<()> {
        let body = self.at.body;
        let Some((block, region)) = block.zip(block.and_then(|block| body.block_region(block))) else {
            return Err(body.error(user, format_args!("operand #{index} is defined by something that is in no region")));
        };
        let level = body.depth(region).checked_sub(self.base_depth).map(|level| level + self.base);
        if let Some((isolated, floor)) = self.isolation
            && level.is_none_or(|level| level < floor)
        {
            let error = body.error(user, "using value defined outside the region");
            return Err(error.with_note(
                body.cx(),
                body.location(isolated),
                "required by region isolation constraints",
            ));
        }
        let Some(level) = level else { return Ok(()) };
        let dominates = self.path.get(level).filter(|step| step.region == region).is_some_and(|step| {
            if step.block == block {
                step.graph || order < step.order
            } else {
                step.dominators.as_ref().is_some_and(|tree| tree.dominates(block, step.block))
            }
        });
        if !dominates {
            self.postpone_dominance_error(user, index);
        }
        Ok(())
    }

    #[cold]
    fn postpone_dominance_error(&mut self, user: Op, index: usize) {
        let value = self.operands(user)[index];
        // As in MLIR, this excuses the ops of an unreachable block, but not the ops within them.
        let is_unreachable = |step: &Step| step.dominators.as_ref().is_some_and(|tree| !tree.is_reachable(step.block));
        let unreachable = self.path.last().is_some_and(is_unreachable);
        let in_scope = self.path[self.base..].iter().any(|step| Some(step.region) == self.value_region(value));
        if self.postponed.is_none() && !(unreachable && in_scope) {
            let cx = self.at.cx();
            let error =
                Diagnostic::error(cx, self.location(user), format_args!("operand #{index} does not dominate this use"));
            self.postponed = Some(error.with_note(cx, self.value_location(value), "operand defined here"));
        }
    }
}

fn unique_symbols(owner: OpRef<'_>) -> Result<SymbolTable> {
    let table = SymbolTable::new(owner);
    let Some((first, second)) = table.duplicate() else { return Ok(table) };
    let (cx, body) = (owner.cx(), owner.regions().0);
    let name = body.at(first).symbol_name().and_then(|name| name.as_bytes(cx)).unwrap_or_default();
    let error = Diagnostic::error(
        cx,
        body.location(second),
        format_args!("redefinition of symbol named '{}'", name.escape_ascii()),
    );
    Err(error.with_note(cx, body.location(first), "see existing symbol definition here"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Context, Module, Registry};

    #[test]
    fn a_nested_module_is_checked_without_indexing_its_siblings() {
        let module = Module::parse(&Context::new(Registry::default()), "module @a {}\nmodule @b {}").unwrap();
        let mut verifier = Reverifier::default();
        verifier.verify(module.lookup("a").unwrap()).unwrap();
        assert!(verifier.cached.is_some_and(|(_, table)| table.get().is_none()));
    }
}
