//! MLIR's core dialects for oxlir.
