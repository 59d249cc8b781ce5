//! The rewriter, the pass manager, `oxlir-opt` and `oxlir-run`, as their users see them.

#[cfg(feature = "cli")]
mod cli;
mod manual;
mod pipelines;
mod rewriting;
#[cfg(feature = "cli")]
mod run;
