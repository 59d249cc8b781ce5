//! Analyses that transforms share.

pub mod alias;
pub mod recurrences;
pub mod scev;
pub(crate) mod trips;
