//! The dialects that a context knows.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::ParamDef;

/// The declarations that a [`Context`](crate::Context) reads text with.
#[derive(Clone, Default)]
pub struct Registry {
    types: FxHashMap<&'static str, &'static ParamDef>,
    attributes: FxHashMap<&'static str, &'static ParamDef>,
    dialects: FxHashSet<&'static str>,
    open_dialects: FxHashSet<&'static str>,
    refuses_unregistered: bool,
}

impl Registry {
    /// Registers a type, and with it its dialect.
    pub fn add_type(&mut self, def: &'static ParamDef) {
        self.dialects.insert(def.dialect());
        self.types.insert(def.name, def);
    }

    /// Registers an attribute, and with it its dialect.
    pub fn add_attr(&mut self, def: &'static ParamDef) {
        self.dialects.insert(def.dialect());
        self.attributes.insert(def.name, def);
    }

    /// Marks a dialect as only partly declared: the rest of it passes through as if unregistered.
    pub fn open_dialect(&mut self, dialect: &'static str) {
        self.dialects.insert(dialect);
        self.open_dialects.insert(dialect);
    }

    /// The type with a full name such as `llvm.ptr`.
    pub fn type_def(&self, name: &str) -> Option<&'static ParamDef> {
        self.types.get(name).copied()
    }

    /// The attribute with a full name such as `arith.overflow`.
    pub fn attr_def(&self, name: &str) -> Option<&'static ParamDef> {
        self.attributes.get(name).copied()
    }

    /// Whether anything of `dialect` is registered.
    pub fn knows_dialect(&self, dialect: &str) -> bool {
        dialect == "builtin" || self.dialects.contains(dialect)
    }

    /// Whether unknown names of `dialect` pass through, even where unregistered dialects do not.
    pub fn is_open_dialect(&self, dialect: &str) -> bool {
        self.open_dialects.contains(dialect)
    }

    /// Whether text may use dialects that are not registered. True by default.
    pub fn allows_unregistered(&self) -> bool {
        !self.refuses_unregistered
    }

    /// Sets whether text may use dialects that are not registered.
    pub fn allow_unregistered(&mut self, allow: bool) {
        self.refuses_unregistered = !allow;
    }
}
