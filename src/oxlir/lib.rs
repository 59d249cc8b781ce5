//! An MLIR-style dialect framework with rewrite passes.
//!
//! ```
//! use oxlir::prelude::*;
//!
//! let cx = oxlir::context();
//! let mut module = Module::build(&cx, |m| {
//!     func::define(m, "sum", [Type::INDEX], |b, [n]| {
//!         let (zero, one) = (arith::index(b, 0), arith::index(b, 1));
//!         scf::for_(b, zero, n, one, [zero], |_, [sum]| [arith::addi(b, sum, arith::muli(b, n, n))])
//!     })
//! })?;
//! let report = module.run(passes::licm::pass())?;
//! assert_eq!(report.statistic("loop-invariant-code-motion", "hoisted"), 1);
//! println!("{module}");
//! # Ok::<(), Diagnostic>(())
//! ```

#[cfg(feature = "mlir")]
pub mod bridge;
#[cfg(feature = "cli")]
pub mod driver;
#[cfg(feature = "testing")]
pub mod reference;
#[cfg(feature = "testing")]
pub mod testing;

pub use oxlir_dialects as dialects;
pub use oxlir_ir as ir;
pub use oxlir_ir::*;
pub use oxlir_passes as passes;

/// A context that knows every dialect of [`dialects`], and lets unknown ones pass in generic syntax.
pub fn context() -> Context {
    Context::new(dialects::registry())
}

/// Like [`context`], with dialects of your own as well.
pub fn context_with(more: &[&'static Dialect]) -> Context {
    Context::new(more.iter().copied().fold(dialects::registry(), Registry::with))
}

/// What building IR, declaring dialects and writing passes commonly need.
///
/// The declaration macros expand to paths that start with `oxlir`. The prelude holds that name, so they also work where
/// the dependency is renamed. It leaves out [`Result`], so as not to hide the standard one.
pub mod prelude {
    pub use oxlir_dialects::*;

    pub use oxlir_ir::classes::*;
    pub use oxlir_ir::convert::{Conversion, Converting, Target, TypeConverter};
    pub use oxlir_ir::interpret::{Evaluate, Executable, Interpreter, Val};
    pub use oxlir_ir::pass::{OptionField, Options, Pass, PassContext, PassManager, Pipeline};
    pub use oxlir_ir::rewrite::{Greedy, Implementor, Listener, Match, Patterns, Rewriter, Rewritten};
    pub use oxlir_ir::text::{ParseOptions, PrintOptions};
    pub use oxlir_ir::{
        AnyAttr, Attribute, Block, Body, BoolAttr, Builder, Context, Diagnostic, Dialect, I64ArrayAttr, I64Attr,
        InsertPoint, Location, LoopLike, Module, Op, OpRef, Region, Registry, SmallVec, StrAttr, Traits, Type,
        TypeAttr, TypedAttr, TypedOp, Value, Verifier, WalkOrder, dialect, dialect_attr, dialect_type, flag_set,
        keywords, model, op, smallvec, type_classes,
    };

    #[doc(hidden)]
    pub use crate as oxlir;
    pub use crate::passes;
}

/// Runs the examples in the manual.
#[cfg(all(doctest, feature = "cli", feature = "testing"))]
mod manual {
    macro_rules! pages {
        ($($(#[$only:meta])? $name:ident: $path:literal,)*) => {$(
            $(#[$only])?
            #[doc = include_str!(concat!("../../", $path))]
            mod $name {}
        )*};
    }

    pages! {
        readme: "README.md",
        #[cfg(feature = "mlir")]
        mlir_bridge: "docs/mlir-bridge.md",
        interpreter: "docs/interpreter.md",
        oxlir_opt: "docs/oxlir-opt.md",
        building_ir: "docs/building-ir.md",
        clean_up: "docs/clean-up.md",
        dialects: "docs/dialects.md",
        licm: "docs/licm.md",
        loop_optimisation: "docs/loop-optimisation.md",
        lowering: "docs/lowering.md",
        passes: "docs/passes.md",
        recurrences: "docs/recurrences.md",
        scalar_evolution: "docs/scalar-evolution.md",
        testing: "docs/testing.md",
    }
}
