//! Tests for passes, yours and ours. It needs the feature `testing`.
//!
//! [`run`] applies passes to a module, verifies it, and round-trips it through both syntaxes. What it returns runs the
//! module before and after, and compares its text with `// CHECK` lines, a snapshot or a file.
//!
//! ```
//! use oxlir::testing::{self, args};
//!
//! let input = "
//!   // CHECK: arith.muli
//!   // CHECK-NEXT: scf.for
//!   func.func @f(%n: i32, %step: i32) -> i32 {
//!     %total = scf.for %i = %step to %n step %step iter_args(%sum = %n) -> i32 : i32 {
//!       %square = arith.muli %n, %n : i32
//!       %next = arith.addi %sum, %square : i32
//!       scf.yield %next : i32
//!     }
//!     return %total : i32
//!   }";
//! testing::run("licm", input).returns("f", args![3, 1], [21]).check();
//! ```
//!
//! [`fuzz`] does the same with generated loop programs, and shrinks the first one that goes wrong.
//!
//! ```
//! let summary = oxlir::testing::fuzz("licm,cse", 0..20);
//! assert!(summary.changed_by("cse") > 0);
//! ```

mod differential;
mod execution;
mod filecheck;
mod generate;
mod harness;
mod outcome;

use std::fmt::Display;
use std::ops::Range;

pub use expect_test::{expect, expect_file};

pub use self::differential::{Counterexample, Summary, seeds};
pub use self::execution::{Arg, Effects, Element, Observed, execute};
pub use self::filecheck::FileCheck;
pub use self::generate::Program;
pub use self::harness::{Harness, Input, Passes};
pub use self::outcome::{Outcome, Snapshot};
#[doc(inline)]
pub use crate::__testing_args as args;

/// [`Harness::run`] with the dialects and passes of oxlir.
#[track_caller]
pub fn run<Kind>(passes: impl Passes<Kind>, input: impl Input) -> Outcome {
    Harness::new().run(passes, input)
}

/// [`Harness::fuzz`] with the dialects and passes of oxlir.
#[track_caller]
pub fn fuzz<Kind>(passes: impl Passes<Kind>, seeds: Range<u64>) -> Summary {
    Harness::new().fuzz(passes, seeds)
}

/// Fails the test with the error as it displays, at the user's line.
#[track_caller]
fn or_fail<T>(result: Result<T, impl Display>) -> T {
    match result {
        Ok(value) => value,
        Err(error) => panic!("{error}"),
    }
}

/// The lines that differ, with some context.
fn diff(old: &str, new: &str) -> String {
    similar::TextDiff::from_lines(old, new).unified_diff().to_string()
}
