//! Passes against generated programs: what ran to its end before must do the same after.

use std::collections::BTreeSet;
use std::fmt;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};

use oxlir_ir::interpret::StopKind;
use oxlir_ir::pass::{Instrumentation, Pass, PassManager, Pipeline};
use oxlir_ir::text::{self, PrintOptions};
use oxlir_ir::{Context, OpRef};

use super::harness::apply;
use super::{Harness, Input, Passes, Program, execute, or_fail};

/// The seeds `0..count`, unless the environment asks for others: `OXLIR_PROGRAMS` says how many, and `OXLIR_SEED` is the
/// first. Panics if one of these is no number.
#[track_caller]
pub fn seeds(count: u64) -> Range<u64> {
    let read = |name: &str, default: u64| match std::env::var_os(name) {
        Some(text) => text.to_string_lossy().parse().map_err(|_| format!("{name} must be a number, not {text:?}")),
        None => Ok(default),
    };
    let first = or_fail(read("OXLIR_SEED", 0));
    first..first.saturating_add(or_fail(read("OXLIR_PROGRAMS", count)))
}

/// What a run without a failure covered.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Summary {
    /// The programs that were run before and after the passes.
    pub compared: u64,
    /// The programs that have undefined behaviour. They only had to verify after the passes.
    pub discarded: u64,
    /// For each pass, in how many of the compared programs it changed the text.
    pub changed: Vec<(&'static str, u64)>,
}

impl Summary {
    /// How many of the compared programs the pass with this full name changed.
    pub fn changed_by(&self, pass: &str) -> u64 {
        self.changed.iter().find(|(name, _)| *name == pass).map_or(0, |&(_, count)| count)
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} programs compared, {} discarded for undefined behaviour", self.compared, self.discarded)?;
        self.changed.iter().try_for_each(|(pass, count)| write!(f, "\n  {pass} changed {count}"))
    }
}

/// A program that the passes get wrong.
#[derive(Clone)]
pub struct Counterexample {
    /// The seed of the program before it was shrunk.
    pub seed: u64,
    /// The smallest program that was found to fail in the same way.
    pub program: Program,
    /// What goes wrong with it.
    pub problem: String,
}

impl fmt::Display for Counterexample {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { seed, program, problem } = self;
        let (from, to) = (Program::generate(*seed).size(), program.size());
        write!(f, "seed {seed} fails; shrunk from {from} ops to {to}:\n\n{program}\n{problem}")
    }
}

impl fmt::Debug for Counterexample {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Counterexample {}

/// Where a trial failed. Shrinking keeps it, so as not to slip to another fault.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    Original,
    Panic,
    Passes,
    Comparison,
}

/// The passes that changed a program, or `None` if it has undefined behaviour.
type Trial = Result<Option<BTreeSet<&'static str>>, (Stage, String)>;

/// Notes which passes change the text, whatever they claim.
struct Changes<'a> {
    before: String,
    passes: &'a mut BTreeSet<&'static str>,
}

fn text_of(op: OpRef<'_>) -> String {
    text::to_string(op, None, PrintOptions { generic: true, local_scope: true, ..PrintOptions::default() })
}

impl Instrumentation for Changes<'_> {
    fn before(&mut self, _: &Pass, op: OpRef<'_>) {
        self.before = text_of(op);
    }

    fn after(&mut self, pass: &Pass, op: OpRef<'_>, failed: bool) {
        self.passes.extend((!failed && text_of(op) != self.before).then_some(pass.name()));
    }
}

impl Harness {
    /// Runs `passes` on the [`Program`] of each seed, and prints what that covered.
    ///
    /// Panics with a shrunk program if a pass fails, panics or leaves a module that does not verify, or if a program
    /// without undefined behaviour gets other results or memory.
    #[track_caller]
    pub fn fuzz<Kind>(&self, passes: impl Passes<Kind>, seeds: Range<u64>) -> Summary {
        let summary = or_fail(self.try_fuzz(passes, seeds));
        println!("{summary}");
        summary
    }

    /// Like [`Harness::fuzz`], but it prints nothing and returns the failure.
    #[track_caller]
    pub fn try_fuzz<Kind>(&self, passes: impl Passes<Kind>, seeds: Range<u64>) -> Result<Summary, Box<Counterexample>> {
        self.search(&or_fail(passes.pipeline(self)), seeds)
    }

    fn search(&self, pipeline: &Pipeline, seeds: Range<u64>) -> Result<Summary, Box<Counterexample>> {
        let mut summary = Summary::default();
        for record in &PassManager::new(pipeline.clone()).report().passes {
            if !summary.changed.contains(&(record.name, 0)) {
                summary.changed.push((record.name, 0));
            }
        }
        for seed in seeds {
            let program = Program::generate(seed);
            match self.trial(pipeline, &program) {
                Ok(None) => summary.discarded += 1,
                Ok(Some(changed)) => {
                    summary.compared += 1;
                    summary.changed.iter_mut().for_each(|(pass, count)| *count += u64::from(changed.contains(pass)));
                }
                Err((stage, mut problem)) => {
                    let program = program.shrink(|smaller| {
                        let failure = self.trial(pipeline, smaller).err().filter(|failure| failure.0 == stage);
                        failure.map(|failure| problem = failure.1).is_some()
                    });
                    return Err(Box::new(Counterexample { seed, program, problem }));
                }
            }
        }
        Ok(summary)
    }

    fn trial(&self, pipeline: &Pipeline, program: &Program) -> Trial {
        // A context keeps every source, so one for all programs would grow without bound.
        let cx = Context::new(self.cx.registry().clone());
        let unusable = |error| (Stage::Original, format!("it cannot be run even before the passes:\n{error}"));
        let (mut module, _) = program.text().read(&cx).map_err(unusable)?;
        let expected = match execute(&module, Program::FUNCTION, program.arguments(), self.limits) {
            Err(stop) if stop.kind != StopKind::Undefined => return Err(unusable(stop.diagnostic)),
            run => run.ok(),
        };

        let mut passes = BTreeSet::new();
        let changes = Changes { before: String::new(), passes: &mut passes };
        let run = || apply(&mut PassManager::new(pipeline.clone()).with_instrumentation(changes), &mut module);
        let applied = catch_unwind(AssertUnwindSafe(run)).map_err(|panic| {
            let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
            (Stage::Panic, format!("a pass panics: {}", message.unwrap_or_default()))
        })?;
        applied.map_err(|error| (Stage::Passes, format!("{error}\n\nafter the passes:\n{module}")))?;

        let Some(expected) = expected else { return Ok(None) };
        expected.check(execute(&module, Program::FUNCTION, program.arguments(), self.limits)).map_err(|problem| {
            let after = module.to_text(PrintOptions { keep_names: true, ..PrintOptions::default() });
            (Stage::Comparison, format!("the call {problem}\n\nafter the passes:\n{after}"))
        })?;
        Ok(Some(passes))
    }
}
