//! What a test starts from: dialects, passes and an input.

use std::path::{Path, PathBuf};

use oxlir_ir::interpret::Limits;
use oxlir_ir::pass::{Pass, PassContext, PassManager, PassRegistry, Pipeline, Verification};
use oxlir_ir::text::{ParseOptions, PrintOptions};
use oxlir_ir::{Attribute, Body, Context, Diagnostic, Module, NamedAttr, OpRef, Result, Source, WalkOrder};

use super::{Outcome, diff, or_fail};

/// Runs tests with dialects, passes or limits of your own.
#[derive(Clone, Debug)]
pub struct Harness {
    pub(super) cx: Context,
    passes: PassRegistry,
    pub(super) limits: Limits,
}

impl Default for Harness {
    fn default() -> Self {
        let limits = Limits { fuel: 10_000_000, ..Limits::default() };
        Self { cx: crate::context(), passes: oxlir_passes::registry(), limits }
    }
}

impl Harness {
    /// The dialects and passes of oxlir, and fuel for ten million ops a call.
    pub fn new() -> Self {
        Self::default()
    }

    /// Reads text in `cx`. A built module stays in its own context.
    #[must_use]
    pub fn with_context(self, cx: &Context) -> Self {
        Self { cx: cx.clone(), ..self }
    }

    /// Lets textual pipelines name `pass`.
    #[must_use]
    #[track_caller]
    pub fn with_pass(self, pass: Pass) -> Self {
        Self { passes: self.passes.with(pass), ..self }
    }

    /// Sets what each call in the interpreter may use.
    #[must_use]
    pub fn with_limits(self, limits: Limits) -> Self {
        Self { limits, ..self }
    }

    /// Runs `passes` on `input`.
    ///
    /// Panics if a pass fails or leaves a module that does not verify, or if the module, before or after, does not read
    /// back unchanged from its custom and its generic text.
    #[track_caller]
    pub fn run<Kind>(&self, passes: impl Passes<Kind>, input: impl Input) -> Outcome {
        let (pipeline, (before, source)) = (or_fail(passes.pipeline(self)), or_fail(input.read(&self.cx)));
        or_fail(self.transform(pipeline, before, source))
    }

    fn transform(&self, pipeline: Pipeline, before: Module, source: String) -> Result<Outcome, String> {
        round_trip(&before, "the input")?;
        let (mut after, mut manager) = (before.clone(), PassManager::new(pipeline));
        manager = manager.with_verification(Verification::EachPass);
        apply(&mut manager, &mut after).map_err(|error| format!("{error}\n\nafter the passes:\n{after}"))?;
        round_trip(&after, "the output")?;
        let (report, limits, options) = (manager.into_report(), self.limits, PrintOptions::default());
        Ok(Outcome { before, after, source, report, limits, options })
    }
}

/// Runs the passes, and verifies even if they claim to have changed nothing.
pub(super) fn apply(manager: &mut PassManager<'_>, module: &mut Module) -> Result<()> {
    manager.run(module).and_then(|()| module.verify())
}

/// The text that shows all that a module holds.
pub(super) fn generic_text(module: &Module) -> String {
    module.to_text(PrintOptions { generic: true, ..PrintOptions::default() })
}

/// MLIR's own syntax drops some redundant detail, but that of a dialect under test must lose nothing.
fn round_trip(module: &Module, subject: &str) -> Result<(), String> {
    let unreadable = |error| format!("{subject} does not read back:\n{error}");
    module.verify_round_trip().map_err(unreadable)?;
    let (again, ours) =
        (Module::parse(module.cx(), module.to_string()).map_err(unreadable)?, crate::dialects::registry());
    let same = |(a, b): (OpRef<'_>, OpRef<'_>)| ours.op_def(a.name()).is_some() || details(a) == details(b);
    if module.walk(WalkOrder::Pre).zip(again.walk(WalkOrder::Pre)).all(same) {
        return Ok(());
    }
    let changes = diff(&generic_text(module), &generic_text(&again));
    Err(format!("{subject} changes when read back from custom syntax:\n{changes}"))
}

/// What a syntax may lose without its text changing on a second trip.
fn details(op: OpRef<'_>) -> (Vec<Option<Attribute>>, &[NamedAttr], usize) {
    let slots = op.def().properties.iter().zip(op.body.properties(op.id));
    let declared = slots.filter(|(slot, _)| !slot.name.is_empty());
    let notable = declared.map(|(slot, &value)| value.filter(|_| slot.is_notable(op.cx(), value)));
    (notable.collect(), if op.def().is_registered() { op.body.attributes(op.id) } else { &[] }, op.operands().len())
}

/// What a test runs: text such as `"licm,func.func(cse)"`, a [`Pass`], a [`Pipeline`], a function of a `&mut Module`,
/// or a function that [`Pass::function`] accepts. `Kind` only tells these apart, and is inferred.
pub trait Passes<Kind> {
    /// The pipeline, with names looked up in `harness`.
    fn pipeline(self, harness: &Harness) -> Result<Pipeline>;
}

impl Passes<()> for &str {
    fn pipeline(self, Harness { cx, passes, .. }: &Harness) -> Result<Pipeline> {
        passes.parse_passes(cx, self)
    }
}

impl Passes<()> for Pipeline {
    fn pipeline(self, _: &Harness) -> Result<Pipeline> {
        Ok(self)
    }
}

impl Passes<()> for Pass {
    fn pipeline(self, _: &Harness) -> Result<Pipeline> {
        Ok(Pipeline::new().then(self))
    }
}

/// The name of the pass that a plain function becomes.
const UNNAMED: &str = "function";

impl<F: Fn(&mut Module) + Send + Sync + 'static> Passes<Module> for F {
    fn pipeline(self, harness: &Harness) -> Result<Pipeline> {
        let run = move |module: &mut Module, _: &mut PassContext<'_>| {
            self(module);
            Ok(())
        };
        Pass::module(UNNAMED, run).pipeline(harness)
    }
}

impl<F: Fn(&mut Body, &mut PassContext<'_>) -> Result<()> + Send + Sync + 'static> Passes<Body> for F {
    fn pipeline(self, harness: &Harness) -> Result<Pipeline> {
        Pass::function(UNNAMED, self).pipeline(harness)
    }
}

/// What a test runs on: text, the path of a file, or a [`Module`].
pub trait Input {
    /// The verified module, and the text that it came from, if any.
    fn read(self, cx: &Context) -> Result<(Module, String)>;
}

fn parse(cx: &Context, name: &str, bytes: Vec<u8>) -> Result<(Module, String)> {
    let text = String::from_utf8_lossy(&bytes).into_owned();
    Ok((Module::parse_source(cx, Source::new(name, bytes), ParseOptions { keep_names: true })?, text))
}

impl Input for &str {
    fn read(self, cx: &Context) -> Result<(Module, String)> {
        parse(cx, "<input>", self.into())
    }
}

impl Input for &Path {
    fn read(self, cx: &Context) -> Result<(Module, String)> {
        let unreadable = |error| Diagnostic::unlocated(format_args!("cannot read {self:?}: {error}"));
        parse(cx, &self.to_string_lossy(), std::fs::read(self).map_err(unreadable)?)
    }
}

macro_rules! inputs_through {
    ($($owned:ty => $borrow:ident),*) => {$(
        impl Input for $owned {
            fn read(self, cx: &Context) -> Result<(Module, String)> {
                self.$borrow().read(cx)
            }
        }
    )*};
}

inputs_through!(String => as_str, &String => as_str, PathBuf => as_path, &PathBuf => as_path);

impl Input for Module {
    fn read(self, _: &Context) -> Result<(Module, String)> {
        self.verify().map(|()| (self, String::new()))
    }
}
