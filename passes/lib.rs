//! Analyses and transforms for oxlir. They use only the public API of `oxlir-ir`, so yours can do all that these do.

pub mod analysis;
pub mod canonicalize;
pub mod cse;
pub mod dce;
pub mod exit_values;
pub mod flatten_memref;
pub mod licm;
pub mod lower_affine;
mod lowering;
pub mod optimize_loops;
pub mod print_recurrences;
pub mod report;
pub mod scf_to_cf;
pub mod strength_reduce;
pub mod symbol_dce;
pub mod unroll;

use oxlir_ir::pass::PassRegistry;

/// A registry of all the passes of this crate.
pub fn registry() -> PassRegistry {
    let mut registry = PassRegistry::new();
    registry.add(canonicalize::pass());
    registry.add(analysis::scev::pass());
    registry.add(cse::pass());
    registry.add(dce::pass());
    registry.add(exit_values::pass());
    registry.add(flatten_memref::pass());
    registry.add(licm::pass());
    registry.add(licm::guard_pass());
    registry.add(licm::promote_pass());
    registry.add(lower_affine::pass());
    registry.add(optimize_loops::pass());
    registry.add(scf_to_cf::pass());
    registry.add(print_recurrences::pass());
    registry.add(strength_reduce::pass());
    registry.add(unroll::pass());
    registry.add(symbol_dce::pass());
    registry
}
