//! Passes by name.

use super::Pass;

/// The passes that flags and textual pipelines can name.
#[derive(Clone, Debug, Default)]
pub struct PassRegistry {
    /// Sorted by name.
    passes: Vec<Pass>,
}

impl PassRegistry {
    /// No passes.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a pass. Panics if one of its names is taken.
    #[track_caller]
    pub fn add(&mut self, pass: Pass) {
        if let Some(name) = pass.names().find(|name| self.get(name).is_some()) {
            panic!("a pass called '{name}' is already registered");
        }
        self.passes.insert(self.passes.partition_point(|other| other.name() < pass.name()), pass);
    }

    /// [`PassRegistry::add`], for chaining.
    #[must_use]
    #[track_caller]
    pub fn with(mut self, pass: Pass) -> Self {
        self.add(pass);
        self
    }

    /// The pass with this name or alias.
    pub fn get(&self, name: &str) -> Option<&Pass> {
        self.passes.iter().find(|pass| pass.names().any(|own| own == name))
    }

    /// Every pass, sorted by name.
    pub fn passes(&self) -> &[Pass] {
        &self.passes
    }

    /// Every name and alias.
    pub fn names(&self) -> impl Iterator<Item = &'static str> + '_ {
        self.passes.iter().flat_map(Pass::names)
    }
}
