//! Analyses and transforms for oxlir.
