//! Reads MLIR text, runs passes on it and writes it back.

use std::process::ExitCode;

#[cfg(feature = "mimalloc")]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    oxlir::driver::Opt::new("oxlir-opt").main()
}
