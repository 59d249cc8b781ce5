//! What can be asserted about a module that passes have run on.

use expect_test::{Expect, ExpectFile};
use oxlir_ir::Module;
use oxlir_ir::interpret::{Limits, Val};
use oxlir_ir::pass::Report;
use oxlir_ir::text::PrintOptions;

use super::execution::{Observed, describe_call};
use super::harness::generic_text;
use super::{Arg, Effects, FileCheck, diff, execute, or_fail};

/// A module before and after passes. Each assertion panics if it does not hold, and returns `self` for the next.
#[derive(Debug)]
pub struct Outcome {
    pub(super) before: Module,
    pub(super) after: Module,
    pub(super) source: String,
    pub(super) report: Report,
    pub(super) limits: Limits,
    pub(super) options: PrintOptions,
}

impl Outcome {
    /// Prints values under the names that the input gave them. Otherwise they are numbered, as by `oxlir-opt`.
    #[must_use]
    pub fn keep_names(self) -> Self {
        self.printed_with(PrintOptions { keep_names: true, ..PrintOptions::default() })
    }

    /// Sets how the output is printed.
    #[must_use]
    pub fn printed_with(self, options: PrintOptions) -> Self {
        Self { options, ..self }
    }

    /// Asserts that the output matches the `CHECK` lines of the input, of which there must be some.
    #[track_caller]
    pub fn check(&self) -> &Self {
        self.check_against(&self.source)
    }

    /// Asserts that the output matches the `CHECK` lines in `checks`.
    #[track_caller]
    pub fn check_against(&self, checks: &str) -> &Self {
        or_fail(or_fail(FileCheck::new(checks)).run(&self.text()));
        self
    }

    /// Asserts that the output equals an [`expect!`](super::expect) or [`expect_file!`](super::expect_file). If the
    /// environment has `UPDATE_EXPECT=1`, rewrites that instead.
    #[track_caller]
    pub fn expect(&self, snapshot: impl Snapshot) -> &Self {
        snapshot.assert_eq(&self.text());
        self
    }

    /// Asserts that the passes changed nothing.
    #[track_caller]
    pub fn unchanged(&self) -> &Self {
        let (before, after) = (&self.before, &self.after);
        let shown = || diff(&before.to_text(self.options), &self.text());
        assert!(generic_text(before) == generic_text(after), "the passes changed the module:\n{}", shown());
        self
    }

    /// Asserts that `function` runs to its end before the passes, and has the same results and effects on memory after
    /// them. What was poison may become anything.
    #[track_caller]
    pub fn call(&self, function: &str, arguments: impl AsRef<[Arg]>) -> &Self {
        self.effects(function, arguments);
        self
    }

    /// [`Outcome::call`], which also asserts the results. Integers are signed, so `true` is -1.
    #[track_caller]
    pub fn returns(
        &self,
        function: &str,
        arguments: impl AsRef<[Arg]>,
        expected: impl IntoIterator<Item = impl Into<Val>>,
    ) -> &Self {
        let expected: Vec<_> = expected.into_iter().map(|value| Observed::Scalar(value.into())).collect();
        let (call, results) = (describe_call(function, arguments.as_ref()), self.effects(function, arguments).results);
        assert!(results == expected, "{call} returns {results:?}, but {expected:?} was expected");
        self
    }

    /// [`Outcome::call`], which returns what the call does after the passes.
    #[track_caller]
    pub fn effects(&self, function: &str, arguments: impl AsRef<[Arg]>) -> Effects {
        or_fail(self.compare(function, arguments.as_ref()))
    }

    fn compare(&self, function: &str, arguments: &[Arg]) -> Result<Effects, String> {
        let call = describe_call(function, arguments);
        let [expected, mut actual] = [&self.before, &self.after].map(|m| execute(m, function, arguments, self.limits));
        let mut expected = expected.map_err(|stop| format!("{call} stops even before the passes:\n{stop}"))?;
        if let Ok(actual) = &mut actual {
            expected.add_unused_globals(&self.before, actual);
            actual.add_unused_globals(&self.after, &expected);
        }
        expected.check(actual).map_err(|problem| {
            format!(
                "{call} {problem}\n\nwhat the passes did:\n{}",
                diff(&self.before.to_text(self.options), &self.text())
            )
        })
    }

    /// The statistic called `name`, added up over all passes.
    pub fn statistic(&self, name: &str) -> u64 {
        let statistics = self.report.passes.iter().flat_map(|record| &record.statistics);
        statistics.filter(|(own, _)| *own == name).map(|(_, amount)| amount).sum()
    }

    /// What the passes counted and reported.
    pub fn report(&self) -> &Report {
        &self.report
    }

    /// The input.
    pub fn original(&self) -> &Module {
        &self.before
    }

    /// The output.
    pub fn module(&self) -> &Module {
        &self.after
    }

    /// The output as text.
    pub fn text(&self) -> String {
        self.after.to_text(self.options)
    }
}

/// Expected text that can rewrite itself.
pub trait Snapshot {
    /// Panics with a diff unless it equals `actual`.
    fn assert_eq(&self, actual: &str);
}

impl Snapshot for Expect {
    fn assert_eq(&self, actual: &str) {
        self.assert_eq(actual);
    }
}

impl Snapshot for ExpectFile {
    fn assert_eq(&self, actual: &str) {
        self.assert_eq(actual);
    }
}
