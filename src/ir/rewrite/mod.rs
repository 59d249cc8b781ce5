//! Rewrite patterns, and the drivers that apply them.
//!
//! A pattern is a function from its root op and a [`Match`] to an optional [`Rewritten`]. Matching only reads; to
//! change the IR a pattern gives up its match, and gets a [`Rewriter`]. The rewriter tells the driver of each change,
//! and also the *state*: a [`Listener`], such as the cache of an analysis, that the patterns of one run share.

mod canonical;
mod drivers;
mod pattern;
mod rewriter;

pub use self::canonical::{Canonical, CanonicalPattern, Canonicalize, Fold, Folded, Materialize};
pub use self::drivers::{Greedy, Outcome, Stop};
pub use self::pattern::{Implementor, Match, Patterns, Rewritten, Root};
pub use self::rewriter::{Listener, Rewriter};
