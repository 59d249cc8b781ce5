//! Why a transform left an op alone.

use std::fmt::{self, Display};

use rustc_hash::FxHashSet;

use crate::{Body, Context, Diagnostic, Location, Op, Severity};

/// What a transform would have liked to do to an op.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Goal {
    /// Move it out of its loop.
    Hoist,
    /// Keep the memory cell that it touches in a carried value.
    Promote,
    /// Replace it with additions to a carried value.
    Reduce,
    /// A goal of your own pass, as the words that follow the op's name: `"was not fused"`.
    Other(&'static str),
}

impl Display for Goal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Hoist => "stays in its loop",
            Self::Promote => "was not promoted to a carried value",
            Self::Reduce => "was not reduced",
            Self::Other(words) => words,
        })
    }
}

/// What stood in the way of a [`Goal`]. It displays as a general sentence.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Reason {
    /// Another access in the loop may touch the same memory.
    MayAlias,
    /// The op, or another in the loop, has effects that are not known.
    UnknownEffects,
    /// The op writes, allocates or frees memory, or is volatile or atomic.
    HasEffects,
    /// The op may fault, and the loop may run no trips.
    LoopMayNotRun,
    /// The op may fault, and a trip may not reach it.
    MayNotBeReached,
    /// The op may fault or never end.
    NotSpeculatable,
    /// A narrow integer may wrap before it is extended.
    ExtensionMayWrap,
    /// The value follows no recurrence that scalar evolution knows.
    NoRecurrence,
    /// The loop would carry more values than the budget allows.
    OverBudget,
    /// The change would save no work.
    NotProfitable,
    /// The result would not be a valid affine dimension or symbol.
    IllegalAffineSubscript,
    /// The loop cannot carry values.
    CannotCarry,
    /// A reason of your own pass, as a sentence.
    Other(&'static str),
}

impl Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::MayAlias => "it may alias another access in the loop",
            Self::UnknownEffects => "its effects are unknown",
            Self::HasEffects => "it has side effects",
            Self::LoopMayNotRun => "it may fault, and the loop may not run",
            Self::MayNotBeReached => "it may fault, and a trip may not reach it",
            Self::NotSpeculatable => "it may fault or never end",
            Self::ExtensionMayWrap => "the extension may wrap",
            Self::NoRecurrence => "it has no known recurrence",
            Self::OverBudget => "the loop would be over its budget of carried values",
            Self::NotProfitable => "that would save no work",
            Self::IllegalAffineSubscript => "that would make an illegal affine subscript",
            Self::CannotCarry => "the loop cannot carry values",
            Self::Other(sentence) => sentence,
        })
    }
}

/// One missed optimisation. It displays as `'memref.load' stays in its loop: it may alias the store at 14:7`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Remark {
    /// Where the op comes from.
    pub location: Location,
    /// The op's full name.
    pub op_name: String,
    /// What was not done.
    pub goal: Goal,
    /// Why not.
    pub reason: Reason,
    /// The reason in words.
    pub message: String,
    /// The places that the message mentions, each with what it calls them.
    pub related: Vec<(Location, String)>,
}

impl Remark {
    /// The remark at its source line, with a note at each related place.
    pub fn to_diagnostic(&self, cx: &Context) -> Diagnostic {
        let remark = Diagnostic::new(Severity::Remark, cx, self.location, self);
        let note = |remark: Diagnostic, (location, what): &(Location, String)| {
            remark.with_note(cx, *location, format_args!("{what} is here"))
        };
        self.related.iter().fold(remark, note)
    }
}

impl Display for Remark {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "'{}' {}: {}", self.op_name.escape_debug(), self.goal, self.message)
    }
}

/// Collects the remarks about the ops of one body. The default one is off: it records nothing and costs nothing.
#[derive(Clone, Debug, Default)]
pub struct Remarks {
    is_on: bool,
    entries: Vec<(Op, Remark)>,
}

impl Remarks {
    /// A collector that records, if `is_on`.
    pub fn new(is_on: bool) -> Self {
        Self { is_on, entries: Vec::new() }
    }

    /// Whether it records. Ask before doing work that only finds a reason.
    #[inline]
    pub fn is_on(&self) -> bool {
        self.is_on
    }

    /// Records that `goal` was missed for `op`, in the reason's own words.
    #[inline]
    pub fn missed(&mut self, body: &Body, op: Op, goal: Goal, reason: Reason) {
        self.missed_with(body, op, goal, reason, reason, &[]);
    }

    /// Records that `goal` was missed for `op`, in the words of `message`. Each of the `related` ops is added to it as
    /// `the store at 14:7`, where `the store` is given with the op.
    pub fn missed_with(
        &mut self,
        body: &Body,
        op: Op,
        goal: Goal,
        reason: Reason,
        message: impl Display,
        related: &[(Op, &str)],
    ) {
        if !self.is_on {
            return;
        }
        let related: Vec<_> = related.iter().map(|&(other, what)| (body.location(other), what.to_owned())).collect();
        let mut message = message.to_string();
        for (index, (location, what)) in related.iter().enumerate() {
            message += &format!("{} {what}", if index > 0 { " and" } else { "" });
            if let Some((_, line, column)) = location.file_line_column(body.cx()) {
                message += &format!(" at {line}:{column}");
            }
        }
        let (location, op_name) = (body.location(op), body.name(op).to_owned());
        self.entries.push((op, Remark { location, op_name, goal, reason, message, related }));
    }

    /// Drops all remarks about `goal`. A transform that looks at every op again starts with this.
    pub fn forget(&mut self, goal: Goal) {
        self.entries.retain(|(_, remark)| remark.goal != goal);
    }

    /// Keeps only the last remark for each op and goal, and none about ops that were erased.
    pub fn keep_last_word(&mut self, body: &Body) {
        let mut seen = FxHashSet::default();
        self.entries.reverse();
        self.entries.retain(|(op, remark)| body.is_live(*op) && seen.insert((*op, remark.goal)));
        self.entries.reverse();
    }

    /// The remarks, by position where their ops come from a source, and otherwise as they were recorded.
    pub fn into_vec(self) -> Vec<Remark> {
        let mut remarks: Vec<Remark> = self.entries.into_iter().map(|(_, remark)| remark).collect();
        remarks.sort_by_key(|remark| remark.location.source_offset().map(|(_, offset)| offset));
        remarks
    }
}
