//! Valid loop programs from seeds.
//!
//! The generator knows the value of each argument, so it can make loops that end, and loops that do not run although no
//! pass can tell. Within those it takes risks, since there only a wrong pass can reach undefined behaviour.

/// Appends a line of text to a [`Generator`].
macro_rules! emit {
    ($generator:expr, $($format:tt)*) => {{
        let line = format!($($format)*);
        $generator.line(&line)
    }};
}

/// Appends an op with one result, and gives its name.
macro_rules! define {
    ($generator:expr, $($format:tt)*) => {{
        let (op, name) = (format!($($format)*), $generator.fresh("v"));
        emit!($generator, "{name} = {op}");
        name
    }};
}

mod affine;
mod buffers;
mod choices;
mod control;
mod loops;
mod memory;
mod recurrences;
mod scalars;
mod scope;
mod shrink;

use std::cell::RefCell;
use std::fmt;

use fastrand::Rng;

use self::choices::{Choices, Record, Tape};
use self::scope::Generator;
use self::shrink::Shrinker;
use super::Arg;
use super::execution::describe_call;

/// A module with one function to call, and the arguments to call it with.
///
/// It has nested `scf.for`, `scf.while` and `affine.for` loops and conditionals over integers of 1 to 64 bits and
/// `index`, has reductions of integers and floats, and reaches memory through overlapping views, globals, allocations,
/// pointers and calls. It always ends, and seldom has undefined behaviour.
///
/// It displays as a file, with the call in a comment.
#[derive(Clone)]
pub struct Program {
    text: String,
    arguments: Vec<Arg>,
    record: Record,
}

impl Program {
    /// The name of the function to call.
    pub const FUNCTION: &'static str = "main";

    /// The program of `seed`.
    pub fn generate(seed: u64) -> Self {
        Self::from_tape(vec![Default::default()], Some(Rng::with_seed(seed)))
    }

    fn replay(record: Record) -> Self {
        Self::from_tape(record, None)
    }

    fn from_tape(record: Record, rng: Option<Rng>) -> Self {
        let tape = Tape { record: RefCell::new(record), rng: rng.map(RefCell::new) };
        let (text, arguments) = Generator::module(&Choices::new(&tape, 0));
        Self { text, arguments, record: tape.record.into_inner() }
    }

    /// The module.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The arguments, which are integers, one-dimensional buffers of integers, and aliases of those. Buffers for
    /// pointers hold `i64`.
    pub fn arguments(&self) -> &[Arg] {
        &self.arguments
    }

    /// How many ops are written within its functions.
    pub fn size(&self) -> usize {
        self.text.lines().filter(|line| line.starts_with(' ') && !line.trim_start().starts_with(['}', '^'])).count()
    }

    /// The smallest variant that is found for which `fails` holds. That is the last one that it held for, or `self`.
    #[must_use]
    pub fn shrink(self, mut fails: impl FnMut(&Self) -> bool) -> Self {
        Shrinker::run(self, &mut fails)
    }
}

impl fmt::Display for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}// {}", self.text, describe_call(Self::FUNCTION, &self.arguments))
    }
}

impl fmt::Debug for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
