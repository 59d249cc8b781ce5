//! `oxlir-opt` and `oxlir-run` as a library, so that a tool with more dialects and passes takes a few lines.
//!
//! ```no_run
//! use oxlir::prelude::*;
//!
//! fn count_ops(body: &mut Body, cx: &mut PassContext) -> oxlir::Result<()> {
//!     cx.count("ops", body.walk_regions(cx.regions(), WalkOrder::Pre).count());
//!     Ok(())
//! }
//!
//! fn main() -> std::process::ExitCode {
//!     oxlir::driver::Opt::new("my-opt").with_pass(Pass::function("count-ops", count_ops)).main()
//! }
//! ```

mod expectations;
mod flags;
mod graph;
pub mod io;
mod job;
mod reports;
mod run;
mod split;
mod upstream;

use std::process::ExitCode;

use oxlir_ir::pass::{Pass, PassRegistry};
use oxlir_ir::{Context, Diagnostic, Dialect, Registry};

use self::flags::Flags;
use self::io::Output;
use self::job::Job;
pub use self::run::Run;

/// A command-line tool that reads IR, runs passes and writes IR.
pub struct Opt {
    /// The name in help and in errors.
    pub name: &'static str,
    /// What `--version` prints after the name.
    pub version: &'static str,
    /// The dialects that it reads.
    pub dialects: Registry,
    /// The passes that it offers, each as a flag too.
    pub passes: PassRegistry,
}

/// Why a tool stops early.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// Bad input, a bad pipeline, or a file that cannot be read or written.
    #[error(transparent)]
    Diagnostic(#[from] Diagnostic),
    /// Whoever reads the output has gone, which is no reason to complain.
    #[error("the output was closed")]
    OutputClosed,
}

/// Reports what went wrong with the command line or the job, if anything did.
fn exit_code(outcome: Result<Result<bool, Error>, clap::Error>) -> ExitCode {
    let succeeded = match outcome {
        Ok(Ok(succeeded)) => succeeded,
        Ok(Err(Error::OutputClosed)) => true,
        Ok(Err(Error::Diagnostic(diagnostic))) => {
            io::report(diagnostic);
            false
        }
        Err(usage) => {
            let _ = usage.print();
            !usage.use_stderr()
        }
    };
    if succeeded { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

impl Opt {
    /// A tool with all the dialects and passes of oxlir.
    pub fn new(name: &'static str) -> Self {
        let passes = oxlir_passes::registry().with(graph::pass());
        #[cfg(feature = "mlir")]
        let passes = passes.with(crate::bridge::pipeline_pass(""));
        Self { name, version: env!("CARGO_PKG_VERSION"), dialects: oxlir_dialects::registry(), passes }
    }

    /// Adds a dialect.
    #[must_use]
    pub fn with_dialect(mut self, dialect: &'static Dialect) -> Self {
        self.dialects.add(dialect);
        self
    }

    /// Adds a pass. Panics if its name is taken.
    #[must_use]
    #[track_caller]
    pub fn with_pass(mut self, pass: Pass) -> Self {
        self.passes.add(pass);
        self
    }

    /// Does what the process's arguments ask. It leaves the IR's memory for the end of the process to release.
    pub fn main(self) -> ExitCode {
        exit_code(Flags::from_process(&self).map(|flags| self.run(&flags)))
    }

    fn run(mut self, flags: &Flags) -> Result<bool, Error> {
        if flags.show_dialects || flags.list_passes {
            let text =
                if flags.show_dialects { reports::dialects(&self.dialects) } else { reports::passes(&self.passes) };
            let mut output = Output::stdout();
            output.write(|out| out.write_all(text.as_bytes()))?;
            return output.commit().map(|()| true);
        }
        if flags.single_threaded || io::is_large(&flags.input) {
            // As one of the workers, this thread shares their heaps and caches. Zero means one thread for each core.
            let pool = rayon::ThreadPoolBuilder::new().num_threads(flags.single_threaded.into()).use_current_thread();
            // This fails only if the program has set up a pool of its own, which then stands.
            let _ = pool.build_global();
        }
        self.dialects.allow_unregistered(flags.allow_unregistered);
        let cx = Context::new(self.dialects);
        Job::new(flags, flags.pass_manager(&cx, &self.passes)?).run(&cx)
    }
}
