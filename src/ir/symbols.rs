//! Symbols and the tables that hold them.

use std::sync::OnceLock;

use rustc_hash::FxHashMap;

use crate::{Attribute, Op, OpRef, Traits};

impl<'a> OpRef<'a> {
    /// The string attribute that names the symbol that this op defines.
    pub fn symbol_name(self) -> Option<Attribute> {
        self.attribute("sym_name").filter(|name| name.as_bytes(self.cx()).is_some())
    }

    /// This op or the nearest one around it that is a symbol table. An unknown op with one region might be one whose
    /// rules we do not know, so the search stops there with `None`.
    pub fn nearest_symbol_table(self) -> Option<OpRef<'a>> {
        let may_be_table = |op: &OpRef<'_>| op.has_trait(Traits::UNCONSTRAINED) && op.regions().1.len() == 1;
        let mut outwards = std::iter::once(self).chain(self.ancestors()).take_while(|op| !may_be_table(op));
        outwards.find(|op| op.has_trait(Traits::SYMBOL_TABLE))
    }
}

/// An index of the symbols directly within one op. It is a snapshot. A table among them is indexed when a reference
/// first leads into it.
#[derive(Clone, Debug, Default)]
pub struct SymbolTable {
    symbols: FxHashMap<Attribute, Op>,
    nested: FxHashMap<Op, OnceLock<SymbolTable>>,
    duplicate: Option<(Op, Op)>,
}

impl SymbolTable {
    /// Indexes the children of `owner`.
    pub fn new(owner: OpRef<'_>) -> Self {
        let mut table = Self::default();
        for op in owner.children() {
            let Some(name) = op.symbol_name() else { continue };
            let first = *table.symbols.entry(name).or_insert(op.id);
            if first != op.id {
                table.duplicate.get_or_insert((first, op.id));
            } else if op.has_trait(Traits::SYMBOL_TABLE) {
                table.nested.insert(op.id, OnceLock::new());
            }
        }
        table
    }

    /// The op that defines the symbol with this string attribute as its name.
    pub fn get(&self, name: Attribute) -> Option<Op> {
        self.symbols.get(&name).copied()
    }

    /// The op that a reference such as `@outer::@inner` names. `owner` is the op that this table indexes.
    pub fn resolve<'a>(&self, owner: OpRef<'a>, reference: Attribute) -> Option<OpRef<'a>> {
        let reference = reference.as_symbol_ref(owner.cx())?;
        let (mut table, mut found) = (self, owner.child(self.get(reference.root)?));
        for &name in &reference.nested {
            table = table.nested.get(&found.id)?.get_or_init(|| Self::new(found));
            found = found.child(table.get(name)?);
        }
        Some(found)
    }

    /// The first two ops that define one name.
    pub fn duplicate(&self) -> Option<(Op, Op)> {
        self.duplicate
    }
}

impl Drop for SymbolTable {
    fn drop(&mut self) {
        if !self.nested.is_empty() {
            crate::with_stack(|| self.nested.clear());
        }
    }
}
