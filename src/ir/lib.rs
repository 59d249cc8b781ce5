//! Storage, text, verifier, rewriter, pass manager and interpreter of oxlir.

// The name that the declaration macros expand to.
extern crate self as oxlir;

mod affine;
mod attributes;
mod body;
mod builder;
pub mod builtin;
mod context;
pub mod convert;
mod diagnostic;
mod dominance;
mod interfaces;
mod intern;
pub mod interpret;
mod location;
mod module;
mod ops;
mod parallel;
pub mod pass;
mod registry;
pub mod rewrite;
mod source;
mod stack;
pub mod suggest;
mod symbols;
pub mod text;
mod types;
mod verify;

pub use affine::*;
pub use attributes::*;
pub use body::*;
pub use builder::{Builder, IntoValues, Values};
pub use context::Context;
pub use diagnostic::{Diagnostic, Position, Result, Severity};
pub use dominance::DominatorTree;
pub use interfaces::*;
pub use location::Location;
pub use module::Module;
pub use num_bigint::BigInt;
pub use ops::*;
pub use oxlir_macros::*;
pub use registry::{Dialect, Registry};
pub use smallvec::{SmallVec, smallvec};
pub use source::{Source, SourceId};
pub use stack::with_stack;
pub use symbols::SymbolTable;
pub use types::*;
pub use verify::{Verifier, compatible_shapes, verify};
