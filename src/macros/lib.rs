//! Op, type and attribute declarations for oxlir.
