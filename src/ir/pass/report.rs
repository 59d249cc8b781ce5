//! What the passes counted, and how long they took.

use std::time::Duration;

use super::{Pipeline, Remark, Step};
use crate::{Diagnostic, Location};

/// What one pass of a pipeline did, over all the ops that it ran on.
#[derive(Clone, Debug, Default)]
pub struct PassRecord {
    /// The pass's name.
    pub name: &'static str,
    /// Its statistics, sorted by name.
    pub statistics: Vec<(&'static str, u64)>,
    /// Its statistics about single places, such as loops, function by function.
    pub places: Vec<(&'static str, Location, u64)>,
    /// Its time, added up over all threads. Zero unless the manager was asked for timing.
    pub time: Duration,
}

impl PassRecord {
    pub(super) fn add(&mut self, name: &'static str, amount: u64) {
        match self.statistics.binary_search_by_key(&name, |&(name, _)| name) {
            Ok(index) => self.statistics[index].1 += amount,
            Err(index) => self.statistics.insert(index, (name, amount)),
        }
    }
}

/// What a pipeline did.
#[derive(Clone, Debug, Default)]
pub struct Report {
    /// One record for each pass, in the order of the pipeline's text.
    pub passes: Vec<PassRecord>,
    /// The warnings and remarks of the passes.
    pub diagnostics: Vec<Diagnostic>,
    /// Why ops were left alone, function by function. Empty unless the manager was asked for remarks.
    pub remarks: Vec<Remark>,
    /// Whether any pass may have changed the IR.
    pub changed: bool,
}

impl Report {
    pub(super) fn new(pipeline: &Pipeline) -> Self {
        let records = |step: &Step| match step {
            Step::Pass(pass) => vec![PassRecord { name: pass.name(), ..PassRecord::default() }],
            Step::Nested(nested) => Self::new(nested).passes,
        };
        Self { passes: pipeline.steps().iter().flat_map(records).collect(), ..Self::default() }
    }

    /// Adds a later report on the same pipeline.
    pub(super) fn absorb(&mut self, other: Self) {
        for (own, other) in self.passes.iter_mut().zip(other.passes) {
            own.time += other.time;
            own.places.extend(other.places);
            other.statistics.into_iter().for_each(|(name, amount)| own.add(name, amount));
        }
        self.diagnostics.extend(other.diagnostics);
        self.remarks.extend(other.remarks);
        self.changed |= other.changed;
    }

    /// The statistic called `name`, added up over every use of the pass called `pass`.
    pub fn statistic(&self, pass: &str, name: &str) -> u64 {
        let statistics = self.passes.iter().filter(|record| record.name == pass).flat_map(|record| &record.statistics);
        statistics.filter(|(own, _)| *own == name).map(|(_, amount)| amount).sum()
    }
}
