//! Analyses that transforms share.

pub mod recurrences;
pub mod scev;
