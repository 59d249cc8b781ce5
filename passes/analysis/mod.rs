//! Analyses that transforms share.

pub mod scev;
