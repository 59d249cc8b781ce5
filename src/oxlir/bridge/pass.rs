//! An upstream pipeline as one of our passes.

use oxlir_ir::pass::{OptionField, Options, Pass};

use super::Upstream;

#[derive(Clone)]
struct PipelineOptions {
    passes: String,
}

impl Options for PipelineOptions {
    fn fields(&mut self) -> Vec<OptionField<'_>> {
        vec![OptionField::new("passes", "Upstream's passes, as in 'canonicalize,func.func(cse)'", &mut self.passes)]
    }
}

/// The module pass `upstream`, which does [`Upstream::run_pipeline`] with its option `passes`.
pub fn pipeline_pass(passes: impl Into<String>) -> Pass {
    let options = PipelineOptions { passes: passes.into() };
    let pass = Pass::module_with("upstream", options, |module, cx, options| {
        let anchor = cx.anchor().expect("a module pass has an anchor");
        Upstream::new().run_pipeline_on(module, anchor, &options.passes)?.into_iter().for_each(|said| cx.emit(said));
        Ok(())
    });
    pass.with_title("Upstream").with_summary("Run passes of upstream MLIR")
}
