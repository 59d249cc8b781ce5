//! The bridge to upstream MLIR 22, through [`melior`]. It needs the feature `mlir`; see `docs/mlir-bridge.md`.
//!
//! ```
//! use oxlir::bridge::{JitOptions, Upstream};
//! use oxlir::interpret::Val;
//!
//! let text = "func.func @square(%x: i32) -> i32 {
//!     %y = arith.muli %x, %x : i32
//!     return %y : i32
//! }";
//! let mut module = oxlir::Module::parse(&oxlir::context(), text)?;
//! let upstream = Upstream::new();
//! upstream.run_pipeline(&mut module, "canonicalize,cse")?;
//! let mut square = upstream.jit(&module, "square", &JitOptions::default())?;
//! assert_eq!(square.call(&mut [7.into()])?, [Val::Int(49)]);
//! # Ok::<(), oxlir::Diagnostic>(())
//! ```
//!
//! Invariant: MLIR aborts or faults on some inputs, so a safe function gives it an input only in a forked child process,
//! or after the same input went well in one. IR crosses the bridge as generic text with locations.

#![allow(unsafe_code, reason = "MLIR's C API and `fork` have no safe interface")]
#![deny(clippy::undocumented_unsafe_blocks)]

mod child;
mod jit;
mod messages;
mod native;
mod pass;
mod places;
mod upstream;

pub use melior;

pub use self::jit::{Argument, Array, Buffer, Element, Function, JitOptions, NativeFunction, OptLevel};
pub use self::pass::pipeline_pass;
pub use self::upstream::{Upstream, from_melior};
