//! Our passes, tested with `oxlir::testing`, and that helper itself.

mod canonicalize;
mod cse;
mod dce;
mod differential;
mod exit_values;
mod hard;
mod helper;
mod licm;
mod lowering;
mod optimize_loops;
mod recurrences;
mod scev;
mod strength_reduce;
