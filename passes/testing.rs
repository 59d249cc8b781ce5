//! What the tests of passes share.

use oxlir_ir::pass::Report;
use oxlir_ir::text::{ParseOptions, PrintOptions};
use oxlir_ir::{Context, Module, Source};

pub fn context() -> Context {
    Context::new(oxlir_dialects::registry())
}

/// Runs `passes` on `text`, and returns the verified result with its names kept.
pub fn run(passes: &str, text: &str) -> (String, Report) {
    let cx = context();
    let mut module =
        Module::parse_source(&cx, Source::new("test", text.into()), ParseOptions { keep_names: true }).unwrap();
    let report = crate::registry().parse_passes(&cx, passes).unwrap().run(&mut module).unwrap();
    (module.to_text(PrintOptions { keep_names: true, ..PrintOptions::default() }), report)
}
