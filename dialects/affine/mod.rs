//! The `affine` dialect: loops, conditions and memory accesses whose arithmetic is given by affine maps.
//!
//! A map takes *dimensions* and then *symbols*. [`Role`] says which values may stand for each.

mod arithmetic;
mod basis;
mod build;
mod conditional;
mod counter;
mod dma;
mod for_loop;
mod grouping;
mod memory;
mod parallel;
mod roles;
mod safety;
mod syntax;

use oxlir_ir::classes::AnyType;
use oxlir_ir::{Dialect, Result, TypedOp, Verifier, op};

pub use oxlir_ir::Applied;

pub use self::arithmetic::*;
pub use self::basis::*;
pub use self::build::*;
pub use self::conditional::*;
pub use self::counter::{Counter, counters};
pub use self::dma::*;
pub use self::for_loop::*;
pub use self::memory::*;
pub use self::parallel::*;
pub(crate) use self::roles::may_be_only_dimension;
pub use self::roles::{FixedRoles, Role};
pub(crate) use self::safety::Evaluation;

/// The dialect.
#[rustfmt::skip]
pub static DIALECT: Dialect = Dialect {
    name: "affine",
    ops: &[
        Apply::DEF, Min::DEF, Max::DEF, DelinearizeIndex::DEF, LinearizeIndex::DEF,
        For::DEF, Parallel::DEF, If::DEF, Yield::DEF,
        Load::DEF, Store::DEF, VectorLoad::DEF, VectorStore::DEF, Prefetch::DEF, DmaStart::DEF, DmaWait::DEF,
    ],
    extensions: &[crate::run::affine::attach, crate::canonical::affine::attach],
    ..Dialect::EMPTY
};

/// Ends a region, handing values to the op around it.
///
/// ```mlir
/// func.func @same(%x: f32) -> f32 {
///   %0 = affine.for %i = 0 to 4 iter_args(%y = %x) -> (f32) {
///     affine.yield %y : f32
///   }
///   return %0 : f32
/// }
/// ```
#[op(
    "affine.yield",
    format = "attr-dict ($values^ `:` type($values))?",
    verify = verify_yield,
    parents("affine.for", "affine.if", "affine.parallel"),
    traits(Pure, Terminator)
)]
pub struct Yield {
    values: Operands<AnyType>,
}

fn verify_yield(op: Yield, v: &Verifier<'_>) -> Result<()> {
    let results = v.parent_op(op.op()).map_or(&[][..], |parent| v.results(parent));
    v.require_types(op, ("operand", v.types(op.values(v))), ("parent result", v.types(results)))
}
