//! Passes in order, and the ops that they run on.

use std::fmt;

use super::{Pass, PassManager, Report};
use crate::builtin::ModuleOp;
use crate::{Body, Module, Op, Result, Traits, TypedOp};

/// Steps that run in order on each op with the anchor's name.
#[derive(Clone, Debug)]
pub struct Pipeline {
    anchor: String,
    steps: Vec<Step>,
}

/// One element of a [`Pipeline`].
#[derive(Clone, Debug)]
pub enum Step {
    /// Runs on the anchor.
    Pass(Pass),
    /// Runs on the ops that stand directly within the anchor.
    Nested(Pipeline),
}

impl From<Pass> for Step {
    fn from(pass: Pass) -> Self {
        Self::Pass(pass)
    }
}

impl From<Pipeline> for Step {
    fn from(pipeline: Pipeline) -> Self {
        Self::Nested(pipeline)
    }
}

impl Step {
    pub(super) fn pass_count(&self) -> usize {
        match self {
            Self::Pass(_) => 1,
            Self::Nested(pipeline) => pipeline.steps.iter().map(Self::pass_count).sum(),
        }
    }

    pub(super) fn as_pass(&self) -> Option<&Pass> {
        match self {
            Self::Pass(pass) => Some(pass),
            Self::Nested(_) => None,
        }
    }
}

impl Default for Pipeline {
    fn default() -> Self {
        Self::on(ModuleOp::DEF.name)
    }
}

impl Pipeline {
    /// The anchor that stands for every op that is isolated from above and that the passes can run on.
    pub const ANY: &'static str = "any";

    /// An empty pipeline for a module.
    pub fn new() -> Self {
        Self::default()
    }

    /// An empty pipeline for the ops called `anchor`.
    pub fn on(anchor: impl Into<String>) -> Self {
        Self { anchor: anchor.into(), steps: Vec::new() }
    }

    /// Appends a pass or a nested pipeline. Neighbouring pipelines with one anchor merge, and so run as one batch.
    pub fn push(&mut self, step: impl Into<Step>) {
        match (self.steps.last_mut(), step.into()) {
            (Some(Step::Nested(last)), Step::Nested(next))
                if last.anchor == next.anchor && next.anchor != Self::ANY =>
            {
                next.steps.into_iter().for_each(|step| last.push(step));
            }
            (_, step) => self.steps.push(step),
        }
    }

    /// [`Pipeline::push`], for chaining.
    #[must_use]
    pub fn then(mut self, step: impl Into<Step>) -> Self {
        self.push(step);
        self
    }

    /// The name of the ops that it runs on.
    pub fn anchor(&self) -> &str {
        &self.anchor
    }

    /// Its steps.
    pub fn steps(&self) -> &[Step] {
        &self.steps
    }

    /// Runs on `module` and verifies the result. A [`PassManager`] offers more control.
    pub fn run(&self, module: &mut Module) -> Result<Report> {
        let mut manager = PassManager::new(self.clone());
        manager.run(module)?;
        Ok(manager.into_report())
    }

    /// Whether the anchor stands for `op`.
    pub(super) fn selects(&self, body: &Body, op: Op) -> bool {
        if self.anchor != Self::ANY {
            return body.name(op) == self.anchor;
        }
        let needs_module = self.steps.iter().filter_map(Step::as_pass).any(Pass::is_module_pass);
        if needs_module { body.is::<ModuleOp>(op) } else { body.has_trait(op, Traits::ISOLATED_FROM_ABOVE) }
    }
}

/// The text that [`PassRegistry::parse_pipeline`](super::PassRegistry::parse_pipeline) reads.
impl Module {
    /// Runs one pass and verifies the result. A [`Pipeline`] runs several.
    pub fn run(&mut self, pass: Pass) -> Result<Report> {
        Pipeline::new().then(pass).run(self)
    }
}

impl fmt::Display for Pipeline {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let spell = |step: &Step| match step {
            Step::Pass(pass) => pass.to_string(),
            Step::Nested(pipeline) => pipeline.to_string(),
        };
        write!(f, "{}({})", self.anchor, self.steps.iter().map(spell).collect::<Vec<_>>().join(","))
    }
}
