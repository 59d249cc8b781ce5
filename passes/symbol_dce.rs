//! Erasing the symbols that nothing can refer to.
//!
//! Public symbols are needed, and so is every op that is not known to be a symbol. Whatever a needed op refers to, in
//! any attribute or type within it, is needed too.

use indexmap::IndexSet;
use oxlir_ir::pass::{Pass, PassContext};
use oxlir_ir::text::Reader;
use oxlir_ir::{
    AttrKind, Attribute, Body, Module, Op, Opaque, OpaqueReference, Result, Source, SymbolRef, Traits, TypeKind,
    TypeOrAttr, WalkOrder,
};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

/// The pass `symbol-dce`. Its statistic is `erased`.
pub fn pass() -> Pass {
    Pass::module("symbol-dce", run)
        .with_title("SymbolDCE")
        .with_summary("Erase private functions, globals and modules that nothing refers to")
}

fn run(module: &mut Module, cx: &mut PassContext<'_>) -> Result<()> {
    let root = cx.anchor().unwrap_or(module.root().id);
    let erased = eliminate_dead_symbols(module.top_mut(), root);
    cx.count("erased", erased);
    cx.set_changed(erased > 0);
    Ok(())
}

/// Erases the dead symbols of the symbol table `root`, an op of the top level, and of the tables nested in it. Returns
/// how many went.
pub fn eliminate_dead_symbols(top: &mut Body, root: Op) -> usize {
    let (symbols, needed, pending, seen, candidates) = Default::default();
    let mut search = Search { top, root, symbols, needed, pending, seen, candidates };
    search.index();
    while let Some(op) = search.pending.pop() {
        search.scan(op);
    }
    let Search { needed, candidates, .. } = search;
    let dead = candidates.into_iter().filter(|op| !needed.contains(op));
    // A symbol within a dead table goes with it.
    dead.filter(|&op| top.is_live(op).then(|| top.erase(op)).is_some()).count()
}

struct Search<'a> {
    top: &'a Body,
    root: Op,
    /// By table and name.
    symbols: FxHashMap<(Op, Attribute), Op>,
    /// The symbols that go unless they are needed, each after the table that holds it.
    candidates: IndexSet<Op, FxBuildHasher>,
    needed: FxHashSet<Op>,
    /// Needed ops whose references are not yet followed.
    pending: Vec<Op>,
    /// What was already searched for references from within each table.
    seen: FxHashSet<(Op, TypeOrAttr)>,
}

impl<'a> Search<'a> {
    fn is_table(&self, op: Op) -> bool {
        self.top.has_trait(op, Traits::SYMBOL_TABLE) && self.top.inner(op).is_none()
    }

    fn name(&self, op: Op) -> Option<Attribute> {
        self.top.at(op).symbol_name()
    }

    fn visibility(&self, op: Op) -> &'a str {
        self.top.attribute(op, "sym_visibility").and_then(|name| name.as_str(self.top.cx())).unwrap_or("public")
    }

    fn children(&self, table: Op) -> impl Iterator<Item = Op> + use<'a> {
        let top = self.top;
        top.regions(table).iter().flat_map(|&region| top.region_ops(region))
    }

    fn index(&mut self) {
        // Ops outside the root, which the search does not see, can name the `nested` symbols of an exposed table.
        let is_exposed = |search: &Self, table| search.name(table).is_some() && search.visibility(table) != "private";
        let mut tables = vec![(self.root, self.top.parent_op(self.root).is_some() && is_exposed(self, self.root))];
        while let Some((table, exposed)) = tables.pop() {
            for op in self.children(table) {
                let name = self.name(op);
                self.symbols.extend(name.map(|name| ((table, name), op)));
                let is_hidden = matches!((self.visibility(op), exposed), ("private", _) | ("nested", false));
                let is_unused = self.top.results(op).iter().all(|&result| !self.top.is_used(result));
                if name.is_some() && is_hidden && is_unused && self.top.has_trait(op, Traits::SYMBOL) {
                    self.candidates.insert(op);
                }
                if self.is_table(op) {
                    tables.push((op, exposed && is_exposed(self, op)));
                }
            }
        }
        self.need(self.root);
    }

    fn need(&mut self, op: Op) {
        if self.needed.insert(op) {
            self.pending.push(op);
        }
    }

    fn scan(&mut self, op: Op) {
        let top = self.top;
        let table = top.parent_op(op).filter(|_| op != self.root).unwrap_or(op);
        if !self.is_table(op) && op != self.root {
            return top.at(op).walk(WalkOrder::Pre).for_each(|inner| self.scan_parts(table, inner.body, inner.id));
        }
        // The attributes of a table may mean a symbol beside it or within it.
        self.scan_parts(table, top, op);
        self.scan_parts(op, top, op);
        for child in self.children(op) {
            if !self.candidates.contains(&child) {
                self.need(child);
            }
        }
    }

    fn scan_parts(&mut self, table: Op, body: &'a Body, op: Op) {
        let attributes =
            body.properties(op).iter().flatten().copied().chain(body.attributes(op).iter().map(|entry| entry.value));
        let (holder, regions) = body.at(op).regions();
        let arguments = regions
            .iter()
            .flat_map(|&region| holder.blocks(region))
            .flat_map(|&block| holder.types(holder.arguments(block)));
        let types = body.types(body.results(op)).chain(arguments);
        let mut parts: smallvec::SmallVec<[_; 8]> =
            attributes.map(TypeOrAttr::Attr).chain(types.map(TypeOrAttr::Type)).collect();
        let cx = body.cx();
        while let Some(part) = parts.pop() {
            if !self.seen.insert((table, part)) {
                continue;
            }
            let opaque = match part {
                TypeOrAttr::Attr(attr) if let Some(reference) = attr.as_symbol_ref(cx) => {
                    self.follow(table, reference);
                    continue;
                }
                TypeOrAttr::Attr(attr) if let AttrKind::Opaque { opaque, .. } = attr.kind(cx) => Some(opaque),
                TypeOrAttr::Type(ty) if let TypeKind::Opaque(opaque) = ty.kind(cx) => Some(opaque),
                _ => None,
            };
            part.for_each_child(cx, |child| parts.push(child));
            if let Some(opaque) = opaque {
                self.scan_text(table, opaque);
                parts.extend(opaque.references.iter().filter_map(|(_, reference)| match *reference {
                    OpaqueReference::Alias(target) => Some(target),
                    _ => None,
                }));
            }
        }
    }

    /// Text of an unknown dialect may name symbols wherever it has an `@`.
    fn scan_text(&mut self, table: Op, opaque: &Opaque) {
        let (cx, mut signs) = (self.top.cx(), (0..opaque.text.len()).filter(|&at| opaque.text[at] == b'@').peekable());
        let Some(Ok(mut reader)) =
            signs.peek().map(|_| Reader::new(cx, cx.add_source(Source::new("", opaque.text.to_vec()))))
        else {
            return;
        };
        for at in signs.filter(|&at| !opaque.text[..at].ends_with(b"::")) {
            reader.seek(at);
            if let Some(reference) = reader.symbol_ref().ok().and_then(|reference| reference.as_symbol_ref(cx)) {
                self.follow(table, reference);
            }
        }
    }

    /// Marks each symbol along a path. Dialects differ in where they look for its first name, so the nearest table
    /// that has it counts.
    fn follow(&mut self, table: Op, &SymbolRef { root, ref nested }: &SymbolRef) {
        let mut outwards = std::iter::once(table).chain(self.top.ancestors(table));
        let Some(mut holder) = outwards.find(|&table| self.symbols.contains_key(&(table, root))) else { return };
        let mut path = [&root].into_iter().chain(nested);
        while let Some(&symbol) = path.next().and_then(|&name| self.symbols.get(&(holder, name))) {
            self.need(symbol);
            holder = symbol;
        }
    }
}
