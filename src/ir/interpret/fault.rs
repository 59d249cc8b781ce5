//! Why a run stops early.

use std::fmt::{self, Display};

use crate::{Context, Diagnostic, Type};

/// The reasons for which a run stops. Only the first two say anything about the program's meaning.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum StopKind {
    /// Undefined behaviour, which includes branching on, addressing with, passing and returning poison.
    Undefined,
    /// An assertion of the program does not hold.
    Assertion,
    /// The fuel ran out.
    Fuel,
    /// The memory limit was reached.
    Memory,
    /// Calls are nested too deeply.
    Depth,
    /// An op or type that the interpreter cannot run was reached.
    Unsupported,
    /// There is no such function, or the arguments do not fit it.
    Usage,
}

/// A run that stopped early, with the place where it did.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{diagnostic}")]
pub struct Stop {
    /// Why it stopped.
    pub kind: StopKind,
    /// The message, at the op that was running, with a note for each of the innermost calls.
    pub diagnostic: Diagnostic,
}

impl From<Stop> for Diagnostic {
    fn from(stop: Stop) -> Self {
        stop.diagnostic
    }
}

/// What a model returns to stop the run. The interpreter adds the op and its location.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct Fault(Box<(StopKind, String)>);

impl Fault {
    /// A fault whose message follows the op's name.
    #[cold]
    #[inline(never)]
    pub fn new(kind: StopKind, message: impl Display) -> Self {
        Self(Box::new((kind, message.to_string())))
    }

    /// Undefined behaviour.
    #[cold]
    pub fn undefined(what: impl Display) -> Self {
        Self::new(StopKind::Undefined, format_args!("has undefined behaviour: {what}"))
    }

    /// Something that the interpreter cannot do.
    #[cold]
    pub fn unsupported(why: impl Display) -> Self {
        Self::new(StopKind::Unsupported, format_args!("cannot be interpreted: {why}"))
    }

    /// A type that the interpreter cannot compute with.
    #[cold]
    pub fn unsupported_type(cx: &Context, ty: Type) -> Self {
        Self::unsupported(format_args!("type '{}' is not supported", ty.display(cx)))
    }

    /// Why the run stops.
    pub fn kind(&self) -> StopKind {
        self.0.0
    }

    /// A stop outside any op. `subject` starts the sentence.
    pub(super) fn of(self, subject: &str) -> Stop {
        Stop { kind: self.kind(), diagnostic: Diagnostic::unlocated(format_args!("{subject} {self}")) }
    }
}

impl Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.1)
    }
}
