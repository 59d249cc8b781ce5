//! An MLIR-style dialect framework with rewrite passes.
