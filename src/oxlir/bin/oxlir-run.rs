//! Runs a function of an MLIR file, and stops on undefined behaviour.

use std::process::ExitCode;

#[cfg(feature = "mimalloc")]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    oxlir::driver::Run::new("oxlir-run").main()
}
