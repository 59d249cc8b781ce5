//! Storage, text, verifier, rewriter, pass manager and interpreter of oxlir.

extern crate self as oxlir_ir;

mod affine;
mod attributes;
mod context;
mod diagnostic;
mod intern;
mod location;
mod registry;
mod source;
pub mod text;
mod types;

pub use affine::*;
pub use attributes::*;
pub use context::Context;
pub use diagnostic::{Diagnostic, Position, Result, Severity};
pub use location::Location;
pub use registry::Registry;
pub use source::{Source, SourceId};
pub use types::*;
