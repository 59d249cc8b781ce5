//! Running the steps of a pipeline: which ops they reach, and on which threads.

use std::time::Instant;

use rayon::prelude::*;
use smallvec::SmallVec;

use super::context::Analyses;
use super::definition::Target;
use super::{Instrumentation, Pass, PassContext, Pipeline, Remarks, Report, Step};
use crate::builtin::ModuleOp;
use crate::verify::Reverifier;
use crate::{Body, Diagnostic, Module, Op, OpRef, Region, Result, Traits, WalkOrder, parallel};

/// The body that steps work in. An *anchor* is an op of that body, or `None` for the function that owns it.
pub(super) enum Place<'a> {
    /// The top level.
    Top(&'a mut Module),
    /// A function that is in its module between passes, where it can be printed and verified.
    Watched(&'a mut Module, Op),
    /// A function's body, away from its module, and the top level.
    Away(&'a mut Body, &'a Body),
}

impl Place<'_> {
    fn body(&self) -> &Body {
        match self {
            Self::Top(module) => module.top(),
            Self::Watched(module, function) => module.top().at(*function).regions().0,
            Self::Away(body, _) => body,
        }
    }

    fn regions(&self, anchor: Option<Op>) -> SmallVec<[Region; 4]> {
        anchor.map_or(self.body().roots(), |op| self.body().regions(op)).into()
    }

    /// The anchor with all around it, unless the body is away.
    fn op(&self, anchor: Option<Op>) -> Option<OpRef<'_>> {
        match self {
            Self::Top(module) => Some(module.top().at(anchor?)),
            Self::Watched(module, function) => {
                let function = module.top().at(*function);
                Some(anchor.map_or(function, |op| function.child(op)))
            }
            Self::Away(..) => None,
        }
    }
}

/// Bodies taken from their headers, which get them back however the passes end.
struct Loan<'a> {
    top: &'a mut Body,
    /// Each with whether it is [settled](Body::settle).
    bodies: Vec<(Op, Box<Body>, bool)>,
}

impl<'a> Loan<'a> {
    fn new(top: &'a mut Body, functions: &[Op]) -> Self {
        let take = |&op: &Op| {
            let settled = top.is_settled(op);
            Some((op, top.take_inner(op)?, settled))
        };
        let bodies = functions.iter().filter_map(take).collect();
        Self { top, bodies }
    }
}

impl Drop for Loan<'_> {
    fn drop(&mut self) {
        for (op, body, settled) in self.bodies.drain(..) {
            self.top.set_inner(op, body);
            if settled {
                self.top.settle(op);
            }
        }
    }
}

/// What a report holds only on request.
#[derive(Clone, Copy, Default)]
pub(super) struct Recording {
    pub timing: bool,
    pub remarks: bool,
}

/// One thread's share of one run. A parameter `index` is the number of the first pass concerned in the whole pipeline.
pub(super) struct Runner<'a, 'i> {
    pipeline: &'a Pipeline,
    instruments: &'a mut [Box<dyn Instrumentation + 'i>],
    verifier: Option<Reverifier>,
    recording: Recording,
    pub report: Report,
}

impl<'a, 'i> Runner<'a, 'i> {
    pub fn new(
        pipeline: &'a Pipeline,
        instruments: &'a mut [Box<dyn Instrumentation + 'i>],
        verify_each: bool,
        recording: Recording,
    ) -> Self {
        Self {
            pipeline,
            instruments,
            verifier: verify_each.then(Reverifier::default),
            recording,
            report: Report::new(pipeline),
        }
    }

    fn is_watched(&self) -> bool {
        self.verifier.is_some()
    }

    pub fn steps(&mut self, place: &mut Place<'_>, anchor: Option<Op>, steps: &[Step], mut index: usize) -> Result<()> {
        let mut analyses = Analyses::default();
        let may_batch = matches!(place, Place::Top(_)) && !self.is_watched();
        let is_function_pass = |step: &Step| step.as_pass().is_some_and(|pass| !pass.is_module_pass());
        for batch in steps.chunk_by(|a, b| may_batch && is_function_pass(a) && is_function_pass(b)) {
            match &batch[0] {
                Step::Nested(pipeline) => {
                    analyses.keep_only(&[]);
                    self.nested(place, anchor, pipeline, index)?;
                }
                Step::Pass(pass) => self.watching(pass, place, anchor, |runner, place| match place {
                    Place::Top(module) if !pass.is_module_pass() => {
                        runner.throughout(module, anchor, batch, index, &mut analyses)
                    }
                    _ => runner.pass(pass, place, anchor, index, &mut analyses),
                })?,
            }
            index += batch.iter().map(Step::pass_count).sum::<usize>();
        }
        Ok(())
    }

    /// Runs `pipeline` on the ops that it selects directly within the anchor.
    fn nested(&mut self, place: &mut Place<'_>, anchor: Option<Op>, pipeline: &Pipeline, index: usize) -> Result<()> {
        let (body, steps) = (place.body(), pipeline.steps());
        let children = place.regions(anchor).into_iter().flat_map(|region| body.region_ops(region));
        let selected = children.filter(|&op| pipeline.selects(body, op));
        let mut selected: Vec<(Op, bool)> = selected.map(|op| (op, body.inner(op).is_some())).collect();
        // An unknown op may well be isolated, as `llvm.func` is.
        let may_be_isolated = Traits::ISOLATED_FROM_ABOVE.with(Traits::UNCONSTRAINED);
        if let Some(&(op, _)) = selected.iter().find(|&&(op, _)| !body.def(op).traits.intersects(may_be_isolated)) {
            return Err(body.error(op, "cannot anchor a pipeline, because it is not isolated from above"));
        }
        let may_batch = !self.is_watched();
        if may_batch {
            // Declarations between the functions would otherwise cut the batch into pieces too small for threads.
            selected.sort_by_key(|&(_, has_body)| !has_body);
        }
        for group in selected.chunk_by(|a, b| may_batch && a.1 && b.1) {
            match (&mut *place, group[0]) {
                (Place::Top(module), (_, true)) if may_batch => {
                    let functions: Vec<Op> = group.iter().map(|&(op, _)| op).collect();
                    self.functions(module, &functions, steps, index)?;
                }
                (Place::Top(module), (op, true)) => self.steps(&mut Place::Watched(module, op), None, steps, index)?,
                (place, (op, _)) => self.steps(place, Some(op), steps, index)?,
            }
        }
        Ok(())
    }

    /// Runs function passes on all that an op of the top level holds: each function, and then the rest.
    fn throughout(
        &mut self,
        module: &mut Module,
        anchor: Option<Op>,
        batch: &[Step],
        index: usize,
        analyses: &mut Analyses,
    ) -> Result<()> {
        let (regions, top) = (Place::Top(module).regions(anchor), module.top());
        let functions: Vec<Op> =
            top.walk_regions(&regions, WalkOrder::Pre).filter(|&op| top.inner(op).is_some()).collect();
        analyses.keep_only(&[]);
        self.functions(module, &functions, batch, index)?;
        let passes = batch.iter().filter_map(Step::as_pass);
        passes
            .zip(index..)
            .try_for_each(|(pass, index)| self.pass(pass, &mut Place::Top(module), anchor, index, analyses))
    }

    /// Runs all of `steps` on one function before the next. A failure stops only its own function, so that what was
    /// done does not depend on the threads.
    fn functions(&mut self, module: &mut Module, functions: &[Op], steps: &[Step], index: usize) -> Result<()> {
        let mut loan = Loan::new(module.top_mut(), functions);
        let (top, pipeline, recording) = (&*loan.top, self.pipeline, self.recording);
        let work = |job: &mut [(Op, Box<Body>, bool)]| {
            let mut runner = Runner::new(pipeline, &mut [], false, recording);
            let results = job.iter_mut().map(|(_, body, settled)| {
                body.prefetch();
                let changed_earlier = std::mem::take(&mut runner.report.changed);
                let result = runner.steps(&mut Place::Away(body, top), None, steps, index);
                *settled &= !runner.report.changed;
                runner.report.changed |= changed_earlier;
                result
            });
            (results.reduce(Result::and).unwrap_or(Ok(())), runner.report)
        };
        let jobs = parallel::split(&mut loan.bodies, |(_, body, _)| body.ops_created() + 4);
        let outcomes: Vec<_> = if parallel::pays(jobs.len()) {
            jobs.into_par_iter().map(work).collect()
        } else {
            jobs.into_iter().map(work).collect()
        };
        let (results, reports): (Vec<_>, Vec<_>) = outcomes.into_iter().unzip();
        reports.into_iter().for_each(|report| self.report.absorb(report));
        results.into_iter().collect()
    }

    /// Calls the instruments and the verifier around `run`.
    fn watching(
        &mut self,
        pass: &Pass,
        place: &mut Place<'_>,
        anchor: Option<Op>,
        run: impl FnOnce(&mut Self, &mut Place<'_>) -> Result<()>,
    ) -> Result<()> {
        let Some(op) = place.op(anchor) else { return run(self, place) };
        self.instruments.iter_mut().for_each(|instrument| instrument.before(pass, op));
        let changed_earlier = std::mem::take(&mut self.report.changed);
        let mut result = run(self, place);
        let op = place.op(anchor).expect("a pass leaves its body in place");
        if let Some(verifier) = &mut self.verifier {
            if self.report.changed && matches!(place, Place::Top(_)) {
                verifier.forget_symbols();
            }
            if self.report.changed && result.is_ok() {
                let blame = format_args!("pass '{}' left this op invalid", pass.name());
                result = verifier.verify(op).map_err(|error| error.with_note(op.cx(), op.body.location(op.id), blame));
            }
        }
        self.report.changed |= changed_earlier;
        self.instruments.iter_mut().rev().for_each(|instrument| instrument.after(pass, op, result.is_err()));
        result
    }

    /// Calls the pass's function once.
    fn pass(
        &mut self,
        pass: &Pass,
        place: &mut Place<'_>,
        anchor: Option<Op>,
        index: usize,
        analyses: &mut Analyses,
    ) -> Result<()> {
        let regions = place.regions(anchor);
        let (target, top) = match place {
            Place::Watched(module, function) => {
                let mut loan = Loan::new(module.top_mut(), &[*function]);
                loan.bodies[0].2 = false;
                return self.pass(pass, &mut Place::Away(&mut loan.bodies[0].1, loan.top), anchor, index, analyses);
            }
            Place::Top(module) if !pass.is_module_pass() => (Target::Body(module.top_mut()), None),
            Place::Away(body, top) if !pass.is_module_pass() => (Target::Body(body), Some(*top)),
            Place::Top(module) if anchor.is_some_and(|op| module.top().is::<ModuleOp>(op)) => {
                (Target::Module(module), None)
            }
            _ => {
                return Err(Diagnostic::unlocated(format_args!(
                    "pass '{}' runs only on modules outside functions",
                    pass.name()
                )));
            }
        };
        let Report { passes, diagnostics, remarks: all_remarks, changed } = &mut self.report;
        let remarks = Remarks::new(self.recording.remarks);
        let (record, preserved) = (&mut passes[index], SmallVec::new());
        let mut cx = PassContext {
            top,
            anchor,
            regions: &regions,
            analyses,
            preserved,
            changed: true,
            record,
            diagnostics,
            remarks,
        };
        let start = self.recording.timing.then(Instant::now);
        let result = pass.run(target, &mut cx);
        cx.record.time += start.map(|start| start.elapsed()).unwrap_or_default();
        if cx.remarks.is_on() {
            all_remarks.extend(cx.remarks.into_vec());
        }
        if cx.changed {
            *changed = true;
            cx.analyses.keep_only(&cx.preserved);
        }
        result
    }
}
