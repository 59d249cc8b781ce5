//! Watching passes run.

use std::io::Write;

use super::Pass;
use crate::OpRef;
use crate::text::{self, PrintOptions};

/// Is called around each run of a pass on an anchor. A manager that has one verifies as with
/// [`Verification::EachPass`](super::Verification::EachPass), so the op is valid unless the pass failed.
pub trait Instrumentation {
    /// `pass` is about to run on `op`.
    fn before(&mut self, _pass: &Pass, _op: OpRef<'_>) {}

    /// `pass` has run on `op`.
    fn after(&mut self, _pass: &Pass, _op: OpRef<'_>, _failed: bool) {}
}

/// Some passes.
#[derive(Clone, Debug, Default)]
pub enum Selection {
    /// No pass.
    #[default]
    None,
    /// The passes with these names or aliases.
    Named(Vec<String>),
    /// Every pass.
    All,
}

impl Selection {
    fn holds(&self, pass: &Pass) -> bool {
        match self {
            Self::None => false,
            Self::Named(names) => pass.names().any(|own| names.iter().any(|name| name == own)),
            Self::All => true,
        }
    }
}

/// Writes the IR before and after passes, under MLIR's banners. An error in writing is ignored.
pub struct PrintIr<W> {
    /// Where the text goes.
    pub out: W,
    /// The passes to print before.
    pub before: Selection,
    /// The passes to print after.
    pub after: Selection,
    /// How to print.
    pub options: PrintOptions,
}

impl<W: Write> PrintIr<W> {
    fn dump(&mut self, when: &str, pass: &Pass, op: OpRef<'_>, failed: bool) {
        let nested = op.parent().is_some();
        let options = PrintOptions {
            // A failed pass may have broken what custom syntax relies on.
            generic: self.options.generic || failed,
            local_scope: self.options.local_scope || nested,
            ..self.options
        };
        let (title, name, fate) = (pass.title(), pass.name(), if failed { " Failed" } else { "" });
        let ir = text::to_string(op, None, options);
        let end = if options.local_scope { "\n" } else { "\n\n" };
        let dump = format!("// -----// IR Dump {when} {title}{fate} ({name}) //----- //\n{ir}{end}");
        let _ = self.out.write_all(dump.as_bytes());
    }
}

impl<W: Write> Instrumentation for PrintIr<W> {
    fn before(&mut self, pass: &Pass, op: OpRef<'_>) {
        if self.before.holds(pass) {
            self.dump("Before", pass, op, false);
        }
    }

    fn after(&mut self, pass: &Pass, op: OpRef<'_>, failed: bool) {
        if self.after.holds(pass) {
            self.dump("After", pass, op, failed);
        }
    }
}
