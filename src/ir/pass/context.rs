//! What a running pass can ask for and report.

use std::any::{Any, TypeId};
use std::rc::Rc;

use smallvec::SmallVec;

use super::{PassRecord, Remarks};
use crate::{Body, Diagnostic, Location, Op, OpRef, Region};

/// Facts about some regions that are worth keeping from one pass to the next.
pub trait Analysis: Any {
    /// Computes the facts about the ops within `regions`.
    fn compute(body: &Body, regions: &[Region]) -> Self;
}

/// The analyses of one op that are still valid.
#[derive(Default)]
pub(super) struct Analyses(Vec<Rc<dyn Any>>);

impl Analyses {
    pub fn keep_only(&mut self, kept: &[TypeId]) {
        self.0.retain(|analysis| kept.contains(&(**analysis).type_id()));
    }
}

/// One run of one pass on one op.
pub struct PassContext<'a> {
    pub(super) top: Option<&'a Body>,
    pub(super) anchor: Option<Op>,
    pub(super) regions: &'a [Region],
    pub(super) analyses: &'a mut Analyses,
    pub(super) preserved: SmallVec<[TypeId; 2]>,
    pub(super) changed: bool,
    pub(super) record: &'a mut PassRecord,
    pub(super) diagnostics: &'a mut Vec<Diagnostic>,
    pub(super) remarks: Remarks,
}

impl<'a> PassContext<'a> {
    /// The regions to work on. Nothing outside them may change.
    pub fn regions(&self) -> &'a [Region] {
        self.regions
    }

    /// The op that owns the regions, if it is in the same body as they are: so not for a function.
    pub fn anchor(&self) -> Option<Op> {
        self.anchor
    }

    /// The module's top level, given the body of this run. Read only the headers of other functions: their bodies may
    /// be away on other threads.
    pub fn top<'b>(&self, body: &'b Body) -> &'b Body
    where
        'a: 'b,
    {
        self.top.unwrap_or(body)
    }

    /// The header of the function whose body this run has, if it has one.
    pub fn function(&self, body: &Body) -> Option<OpRef<'a>> {
        Some(self.top?.at(body.header()?))
    }

    /// The analysis `A` of the regions: the one from earlier if all passes since have preserved it, or a new one.
    pub fn analysis<A: Analysis>(&mut self, body: &Body) -> Rc<A> {
        let cached = self.analyses.0.iter().find_map(|analysis| analysis.clone().downcast().ok());
        cached.unwrap_or_else(|| {
            let analysis = Rc::new(A::compute(body, self.regions));
            self.analyses.0.push(analysis.clone());
            analysis
        })
    }

    /// Promises that `A` is still right after this run.
    pub fn preserve<A: Analysis>(&mut self) {
        self.preserved.push(TypeId::of::<A>());
    }

    /// Says whether this run changed the IR; by default it did. If not, all analyses stay and nothing is verified.
    pub fn set_changed(&mut self, changed: bool) {
        self.changed = changed;
    }

    /// Adds to the pass's statistic called `name`.
    pub fn count(&mut self, name: &'static str, amount: usize) {
        self.record.add(name, amount as u64);
    }

    /// Records a statistic about one place, such as a loop.
    pub fn count_at(&mut self, name: &'static str, location: Location, amount: usize) {
        self.record.places.push((name, location, amount as u64));
    }

    /// Where to say why an op was left alone. It is off unless the manager was asked for remarks.
    pub fn remarks(&mut self) -> &mut Remarks {
        &mut self.remarks
    }

    /// Reports a warning or a remark. To fail, return the error.
    pub fn emit(&mut self, diagnostic: Diagnostic) {
        self.diagnostics.push(diagnostic);
    }
}
