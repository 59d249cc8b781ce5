//! What the passes that print an analysis share: the walk over functions, the names of values, and the layout.

use std::io::{ErrorKind, Write};

use oxlir_ir::pass::{Options, Pass};
use oxlir_ir::text::{PrintOptions, ValueNames};
use oxlir_ir::{Attribute, Body, Diagnostic, Module, OpRef, Value, WalkOrder};
use pretty::RcDoc;

/// The column at which a long entry is broken into lines.
pub const WIDTH: usize = 120;

/// The report on one function, as it is being written.
pub struct Report<'a> {
    /// The function's op.
    pub header: OpRef<'a>,
    /// The function's symbol, such as `@f`.
    function: String,
    names: ValueNames,
    text: &'a mut String,
}

impl Report<'_> {
    /// The name that the printer gives to `value`.
    pub fn name(&self, value: Value) -> String {
        self.names.get(value)
    }

    /// Adds an entry: the function's symbol, a space and `entry`, which stays on one line if it fits.
    pub fn entry(&mut self, entry: RcDoc<'_>) {
        let line = RcDoc::text(self.function.clone()).append(" ").append(entry).nest(4).group();
        line.render_fmt(WIDTH, self.text).expect("writing to a string cannot fail");
        self.text.push('\n');
    }
}

/// The entries that `describe` makes for the body of each function, in order.
pub fn render(module: &Module, describe: impl Fn(&Body, &mut Report<'_>)) -> String {
    let (top, mut text) = (module.top(), String::new());
    let names = ValueNames::new(module.root(), PrintOptions { keep_names: true, ..PrintOptions::default() });
    for op in top.walk(module.root().id, WalkOrder::Pre) {
        let Some(body) = top.inner(op) else { continue };
        let (cx, symbol) = (top.cx(), top.at(op).symbol_name());
        let function = symbol.map_or("@?".into(), |name| Attribute::symbol_path(cx, name, &[]).display(cx).to_string());
        describe(body, &mut Report { header: top.at(op), function, names: names.of_function(body), text: &mut text });
    }
    text
}

/// A pass that changes nothing, and writes what `render` gives to standard error.
pub fn pass(name: &'static str, render: fn(&Module) -> String) -> Pass {
    pass_with(name, (), move |module, ()| render(module))
}

/// Like [`pass`], with options that start as `options`.
pub fn pass_with<O: Options>(
    name: &'static str,
    options: O,
    render: impl Fn(&Module, &O) -> String + Send + Sync + 'static,
) -> Pass {
    Pass::module_with(name, options, move |module, cx, options| {
        cx.set_changed(false);
        match std::io::stderr().write_all(render(module, options).as_bytes()) {
            // A reader that has seen enough, as `head` has, is no failure.
            Err(error) if error.kind() != ErrorKind::BrokenPipe => {
                Err(Diagnostic::unlocated(format_args!("cannot write the report: {error}")))
            }
            _ => Ok(()),
        }
    })
}
