//! Analyses that transforms share.

pub mod alias;
pub mod recurrences;
pub(crate) mod regions;
pub mod scev;
pub(crate) mod trips;
