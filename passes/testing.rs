//! What the tests of passes share.

use oxlir_ir::pass::Report;
use oxlir_ir::text::{ParseOptions, PrintOptions};
use oxlir_ir::{Context, Module, Source};

pub fn context() -> Context {
    Context::new(oxlir_dialects::registry())
}

/// Reads `text`, keeping its names.
pub fn parse(text: &str) -> Module {
    Module::parse_source(&context(), Source::new("test", text.into()), ParseOptions { keep_names: true }).unwrap()
}

/// Runs `passes` on `text`, and returns the verified result with its names kept.
pub fn run(passes: &str, text: &str) -> (String, Report) {
    let mut module = parse(text);
    let report = crate::registry().parse_passes(module.cx(), passes).unwrap().run(&mut module).unwrap();
    (module.to_text(PrintOptions { keep_names: true, ..PrintOptions::default() }), report)
}
