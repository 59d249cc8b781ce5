//! What the fuzz targets share. docs/limits.md says how to run them.

pub mod mutate;

use std::sync::LazyLock;

use oxlir::text::{ParseOptions, PrintOptions};
use oxlir::{Context, Module, Registry, Result, Source};

static REGISTRY: LazyLock<Registry> = LazyLock::new(oxlir::dialects::registry);

/// Reads and verifies `text` in a context of its own, so that memory does not grow from run to run.
pub fn read(text: &[u8]) -> Result<Module> {
    read_in(&Context::new(REGISTRY.clone()), text)
}

fn read_in(cx: &Context, text: &[u8]) -> Result<Module> {
    Module::parse_source(cx, Source::new("input", text.to_vec()), ParseOptions { keep_names: true })
}

/// As in MLIR, a sum within an affine sum is written without parentheses, so it reads back regrouped and may then
/// simplify. This gives the module where that has come to rest.
fn settled(mut module: Module) -> Module {
    const MOST_TRIPS: usize = 8;
    let options = PrintOptions { generic: true, debug_info: true, ..PrintOptions::default() };
    for _ in 0..MOST_TRIPS {
        let text = module.to_text(options);
        if !text.contains("affine_") {
            break;
        }
        let copy = read_in(module.cx(), text.as_bytes()).unwrap_or_else(|error| panic!("{error}\n{text}"));
        if copy.root().structurally_equals(module.root()) {
            break;
        }
        module = copy;
    }
    module
}

/// Panics unless `module` reads back the same in both syntaxes, and with the print options that `flags` picks.
pub fn check_round_trip(module: Module, flags: usize) {
    let module = settled(module);
    module.verify_round_trip().unwrap_or_else(|error| panic!("{error}"));
    let [generic, debug_info, local_scope, keep_names] = [1, 2, 4, 8].map(|bit| flags & bit != 0);
    let text = module.to_text(PrintOptions { generic, debug_info, local_scope, keep_names });
    let copy = read_in(module.cx(), text.as_bytes()).unwrap_or_else(|error| panic!("{error}\n{text}"));
    // Each source has distinct attributes of its own, and an alias that has to be renamed changes opaque text.
    if generic && !["distinct[", "#renamed", "!renamed"].iter().any(|mark| text.contains(mark)) {
        assert!(module.root().structurally_equals(copy.root()), "this reads back as another module:\n{text}");
    }
}
