//! The declarations of dialect types and attributes.

use std::fmt;
use std::hash::{Hash, Hasher};

/// The declaration of a dialect's type or attribute. Two are equal if their names are.
pub struct ParamDef {
    /// The full name, such as `llvm.ptr`.
    pub name: &'static str,
}

impl ParamDef {
    /// The part of the name before the first dot.
    pub fn dialect(&self) -> &'static str {
        self.name.split_once('.').map_or(self.name, |(dialect, _)| dialect)
    }
}

impl PartialEq for ParamDef {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other) || self.name == other.name
    }
}

impl Eq for ParamDef {}

impl Hash for ParamDef {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name.hash(state);
    }
}

impl fmt::Debug for ParamDef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}
