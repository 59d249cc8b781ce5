//! A pipeline with the settings for running it.

use super::run::{Place, Recording, Runner};
use super::{Instrumentation, Pipeline, Remark, Report};
use crate::{Diagnostic, Module, Result};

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
        let mut runner = Runner::new(&self.pipeline, &mut self.instruments, verify_each, self.recording);
        let result = runner.steps(&mut Place::Top(module), Some(root), self.pipeline.steps(), 0);
        let must_verify = runner.report.changed && self.verification != Verification::Never;
        self.report.absorb(runner.report);
        result?;
        if must_verify { module.verify() } else { Ok(()) }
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
