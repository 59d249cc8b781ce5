//! A pipeline with the settings for running it.

use super::run::{Place, Recording, Runner};
use super::{Instrumentation, Pipeline, Remark, Report};
use crate::{Attribute, Block, Diagnostic, Module, Op, Result, WalkOrder, verify};

/// When a [`PassManager`] verifies what its passes changed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Verification {
    /// Not at all.
    Never,
    /// After the last pass.
    #[default]
    AtEnd,
    /// After each pass, so that an error names the pass. Nested pipelines then run on one thread.
    EachPass,
}

/// What the rules for the inside of a function may look at outside it: the ops around functions, and the symbols. While
/// that stays the same, a function that no pass changed is still valid.
#[derive(Default, PartialEq)]
struct Surroundings {
    functions: Vec<Op>,
    places: Vec<(Op, Option<Block>, Option<Op>)>,
    attributes: Vec<Option<Attribute>>,
}

impl Surroundings {
    fn of(module: &Module) -> Self {
        let (top, mut found) = (module.top(), Self::default());
        // The ops around the current one that hold something with an entry, and so get one too.
        let mut holders = Vec::new();
        for op in top.walk(module.root().id, WalkOrder::Post) {
            let (is_function, is_holder) = (top.inner(op).is_some(), holders.pop_if(|holder| *holder == op).is_some());
            if is_function || is_holder || top.at(op).symbol_name().is_some() {
                let (parts, parent) = (top.parts(op), top.parent_op(op));
                holders.extend(parent.filter(|parent| holders.last() != Some(parent)));
                found.functions.extend(is_function.then_some(op));
                found.places.push((op, top.parent_block(op), parent));
                found.attributes.extend_from_slice(parts.properties);
                found.attributes.push(parts.attributes);
            }
        }
        found
    }
}

/// Runs a [`Pipeline`] on modules. Large modules use the current `rayon` pool.
pub struct PassManager<'a> {
    pipeline: Pipeline,
    instruments: Vec<Box<dyn Instrumentation + 'a>>,
    verification: Verification,
    recording: Recording,
    report: Report,
}

impl<'a> PassManager<'a> {
    /// A manager that verifies at the end, and neither times nor watches.
    pub fn new(pipeline: Pipeline) -> Self {
        let report = Report::new(&pipeline);
        Self {
            pipeline,
            instruments: Vec::new(),
            verification: Verification::default(),
            recording: Recording::default(),
            report,
        }
    }

    /// Sets when to verify.
    #[must_use]
    pub fn with_verification(self, verification: Verification) -> Self {
        Self { verification, ..self }
    }

    /// Sets whether the report holds each pass's time.
    #[must_use]
    pub fn with_timing(self, timing: bool) -> Self {
        Self { recording: Recording { timing, ..self.recording }, ..self }
    }

    /// Sets whether the report says why ops were left alone.
    #[must_use]
    pub fn with_remarks(self, remarks: bool) -> Self {
        Self { recording: Recording { remarks, ..self.recording }, ..self }
    }

    /// Adds something that is called around each pass.
    #[must_use]
    pub fn with_instrumentation(mut self, instrument: impl Instrumentation + 'a) -> Self {
        self.instruments.push(Box::new(instrument));
        self
    }

    /// Runs the pipeline on a module that verifies. If a pass fails on several functions, the error is that of the
    /// first. After an error or a panic every function has its body, but may be half transformed.
    pub fn run(&mut self, module: &mut Module) -> Result<()> {
        let root = module.root();
        if !self.pipeline.selects(root.body, root.id) {
            let message = format_args!(
                "cannot run a pipeline for '{}' on '{}'",
                self.pipeline.anchor().escape_debug(),
                root.name()
            );
            return Err(Diagnostic::error(root.cx(), root.body.location(root.id), message));
        }
        let (root, verify_each) =
            (root.id, self.verification == Verification::EachPass || !self.instruments.is_empty());
        let before = (self.verification != Verification::Never).then(|| Surroundings::of(module));
        before.iter().flat_map(|before| &before.functions).for_each(|&function| module.top_mut().settle(function));
        let mut runner = Runner::new(&self.pipeline, &mut self.instruments, verify_each, self.recording);
        let result = runner.steps(&mut Place::Top(module), Some(root), self.pipeline.steps(), 0);
        let before = before.filter(|_| runner.report.changed);
        self.report.absorb(runner.report);
        result?;
        match before {
            Some(before) if before == Surroundings::of(module) => verify::verify_changes(module.root()),
            Some(_) => module.verify(),
            None => Ok(()),
        }
    }

    /// The pipeline.
    pub fn pipeline(&self) -> &Pipeline {
        &self.pipeline
    }

    /// What all runs so far did, failed ones included.
    pub fn report(&self) -> &Report {
        &self.report
    }

    /// Takes the warnings and remarks out of the report.
    pub fn take_diagnostics(&mut self) -> Vec<Diagnostic> {
        std::mem::take(&mut self.report.diagnostics)
    }

    /// Takes the reasons why ops were left alone out of the report.
    pub fn take_remarks(&mut self) -> Vec<Remark> {
        std::mem::take(&mut self.report.remarks)
    }

    /// [`PassManager::report`], by value.
    pub fn into_report(self) -> Report {
        self.report
    }
}
