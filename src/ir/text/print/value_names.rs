//! The printer's names of values, for reports about the IR.

use super::PrintOptions;
use super::names::Names;
use crate::{Body, OpRef, Value};

/// The names that printing gives to the values of one [`Body`].
pub struct ValueNames {
    names: Names,
    options: PrintOptions,
}

impl ValueNames {
    /// The names in the body that holds `root`, when `root` is printed.
    pub fn new(root: OpRef<'_>, options: PrintOptions) -> Self {
        Self { names: Names::for_root(root, options), options }
    }

    /// The names in `body`, which belongs to a function within the root.
    #[must_use]
    pub fn of_function(&self, body: &Body) -> Self {
        let mut names = Names::new(body);
        let header = body.header().expect("a function's body has a header");
        names.assign_function(body, &self.names, header, self.options);
        Self { names, options: self.options }
    }

    /// The name of `value`, such as `%arg1` or `%3#0`.
    pub fn get(&self, value: Value) -> String {
        let mut name = Vec::new();
        self.names.write_value(value, &mut name);
        String::from_utf8_lossy(&name).into_owned()
    }
}
