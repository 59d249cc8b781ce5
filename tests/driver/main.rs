//! The rewriter, the pass manager and `oxlir-opt`, as their users see them.

#[cfg(feature = "cli")]
mod cli;
mod pipelines;
mod rewriting;
