//! What the tools do through upstream MLIR. Without the feature `mlir`, each function says how to get it.

#[cfg(feature = "mlir")]
pub(super) use self::present::*;

#[cfg(not(feature = "mlir"))]
pub(super) use self::absent::*;

#[cfg(feature = "mlir")]
mod present {
    use oxlir_ir::pass::Pass;
    use oxlir_ir::{Context, Module, Result, SourceId};

    use crate::bridge::{self, Upstream};

    pub fn read(cx: &Context, source: SourceId) -> Result<Module> {
        Upstream::new().read(cx, source)
    }

    pub fn write_bytecode(module: &Module) -> Result<Vec<u8>> {
        Upstream::new().write_bytecode(module)
    }

    pub fn pipeline_pass(passes: &str) -> Result<Pass> {
        Ok(bridge::pipeline_pass(passes))
    }
}

#[cfg(not(feature = "mlir"))]
mod absent {
    use oxlir_ir::pass::Pass;
    use oxlir_ir::{Context, Diagnostic, Module, Result, SourceId};

    pub fn missing<T>(what: &str) -> Result<T> {
        Err(Diagnostic::unlocated(format_args!(
            "{what} needs upstream MLIR, which this build lacks: install MLIR 22 and build oxlir with \
             `--features mlir`, as docs/mlir-bridge.md describes"
        )))
    }

    pub fn read(cx: &Context, source: SourceId) -> Result<Module> {
        missing(if cx.source(source).is_bytecode() {
            "the input is bytecode, and reading it"
        } else {
            "--upstream-syntax"
        })
    }

    pub fn write_bytecode(_: &Module) -> Result<Vec<u8>> {
        missing("--emit-bytecode")
    }

    pub fn pipeline_pass(_: &str) -> Result<Pass> {
        missing("--upstream-pipeline")
    }
}
