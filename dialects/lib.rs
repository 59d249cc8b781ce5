//! MLIR's core dialects. They use only the public API of `oxlir-ir`, so yours can do all that these do.
//!
//! Each op is a typed view such as [`arith::AddI`], with a builder function named after it such as [`arith::addi`].

// The name that the declaration macros expand to.
extern crate oxlir_ir as oxlir;

pub mod acc;
pub mod affine;
pub mod arith;
mod canonical;
pub mod cf;
pub mod complex;
pub mod dlti;
pub mod func;
pub mod index;
pub mod llvm;
pub mod math;
pub mod memref;
pub mod models;
mod run;
pub mod scf;
pub mod signatures;
pub mod test;
pub mod ub;

use oxlir_ir::Registry;
pub use oxlir_ir::builtin;

/// A registry of all the dialects of this crate.
pub fn registry() -> Registry {
    static ALL: std::sync::LazyLock<Registry> = std::sync::LazyLock::new(register_all);
    ALL.clone()
}

fn register_all() -> Registry {
    let mut registry = Registry::default();
    registry.add(&acc::DIALECT);
    registry.add(&affine::DIALECT);
    registry.add(&arith::DIALECT);
    registry.add(&cf::DIALECT);
    registry.add(&complex::DIALECT);
    registry.add(&dlti::DIALECT);
    registry.add(&func::DIALECT);
    registry.add(&index::DIALECT);
    registry.add(&llvm::DIALECT);
    registry.add(&math::DIALECT);
    registry.add(&memref::DIALECT);
    registry.add(&scf::DIALECT);
    registry.add(&test::DIALECT);
    registry.add(&ub::DIALECT);
    registry
}
