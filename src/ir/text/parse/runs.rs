//! Reading a large file on several threads.
//!
//! Jobs read the runs of ops that the [`Outline`] proposes, each into a body of its own and knowing no names from
//! outside. The file's parser joins each run to its block when it arrives there, and reads in order all that no run
//! covers. An error here means only that the whole file must be read again in order, which words it exactly.

use std::ops::Range;
use std::sync::Arc;

use super::Parser;
use super::outline::Outline;
use super::scope::RunNames;
use crate::parallel::{self, Pool};
use crate::{Block, Body, Location, Result};

pub(super) struct Plan {
    outline: Outline,
    /// The stretches of alias definitions, in order. They are read before all else, so that every job knows them.
    aliases: Vec<Range<usize>>,
}

/// What a job has read.
struct Run<'a> {
    text: Range<usize>,
    /// Its ops are in this body's first block.
    body: Box<Body>,
    names: RunNames<'a>,
    aliases_passed: usize,
}

impl<'a> Parser<'a> {
    /// Runs `read_top`, with the large regions that it meets read in parallel.
    pub(super) fn with_plan(&mut self, read_top: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let (mut outline, start) = (Outline::of(self.text()), self.offset());
        let aliases = self.read_aliases_ahead(&outline.top_level);
        let is_among_aliases = |offset| {
            let next = aliases.partition_point(|stretch| stretch.start < offset);
            next > 0 && offset < aliases[next - 1].end
        };
        outline.runs.entry(None).or_default().retain(|run| !is_among_aliases(run.start));
        let plan = Arc::new(Plan { outline, aliases });
        self.plan = Some(plan.clone());
        self.seek(start);
        read_top(self)?;
        if self.aliases_passed == plan.aliases.len() {
            Ok(())
        } else {
            Err(self.error("text within an op was taken for an alias definition"))
        }
    }

    /// An alias is visible only after its definition, however early that is read.
    fn read_aliases_ahead(&mut self, top_level: &[Range<usize>]) -> Vec<Range<usize>> {
        let mut stretches = Vec::new();
        for gap in top_level {
            self.reader.seek(self.reader.offset().max(gap.start));
            while self.offset() < gap.end {
                let (start, mut end) = (self.offset(), self.offset());
                while matches!(self.peek(), b'#' | b'!') && self.alias_definition().is_ok() {
                    end = self.offset();
                }
                stretches.extend((end > start).then_some(start..end));
                let line = self.text().get(self.offset()..gap.end).unwrap_or_default();
                self.reader.seek(self.reader.offset() + memchr::memchr(b'\n', line).unwrap_or(line.len()));
            }
        }
        stretches
    }

    /// Reads the alias definition that is next, or passes over those that were read ahead.
    pub(super) fn aliases(&mut self) -> Result<()> {
        let Some(plan) = &self.plan else { return self.alias_definition() };
        let found = plan.aliases.binary_search_by_key(&self.offset(), |stretch| stretch.start);
        let end = plan.aliases[found.map_err(|_| self.error("this alias was not read ahead"))?].end;
        self.aliases_passed += 1;
        self.seek(end);
        Ok(())
    }

    /// Reads up to the end of the last run of the region that opens at `brace`, or of the top level.
    pub(super) fn planned_runs(&mut self, brace: Option<usize>, block: &mut Block) -> Result<()> {
        let Some(plan) = self.plan.as_ref().filter(|_| !self.is_job) else { return Ok(()) };
        let Some([_, .., last]) = plan.outline.runs.get(&brace).map(Vec::as_slice) else { return Ok(()) };
        let (plan, end) = (plan.clone(), last.end);
        let runs = &plan.outline.runs[&brace];
        let (reader, options, is_top) = (self.reader.fork(), self.options, self.body.is_top());
        let (depth, default_dialect) = (self.depth, self.default_dialect);
        let (parsers, bodies) = (Pool::default(), Pool::default());
        let read = |text: &Range<usize>| {
            let fresh = || Box::new(if is_top { Body::new_top(reader.cx()) } else { Body::new(reader.cx()) });
            let mut p = parsers.take().unwrap_or_else(|| Parser::new(reader.fork(), options, *fresh()));
            (p.plan, p.is_job, p.depth, p.default_dialect) = (Some(plan.clone()), true, depth, default_dialect);
            // A parser that fails is left in the middle of something, and is not used again.
            let run = p.run(text, bodies.take().unwrap_or_else(fresh))?;
            parsers.give(p);
            Some(run)
        };
        let mut is_first = true;
        parallel::in_order(runs, read, |run| {
            let Some(mut run) = run else { return Ok(()) };
            while self.offset() < run.text.start && self.item(block)? {}
            if self.offset() == run.text.start && !run.text.is_empty() {
                if std::mem::take(&mut is_first) {
                    let rest = end.saturating_sub(run.text.start);
                    self.body.reserve_like(&run.body, rest.div_ceil(run.text.len()).min(2 * runs.len()));
                }
                let shift = self.body.absorb(&mut run.body, *block);
                self.adopt_names(run.names, shift)?;
                self.aliases_passed += run.aliases_passed;
                self.seek(run.text.end);
                bodies.give(run.body);
            }
            Ok(())
        })
    }

    /// Reads the ops that start within `text`. `next_body` takes the place of the body that it fills.
    fn run(&mut self, text: &Range<usize>, next_body: Box<Body>) -> Option<Run<'a>> {
        let region = self.body.create_region(None);
        let mut block = self.body.append_block(region, &[], Location::UNKNOWN);
        (self.region, self.aliases_passed) = (Some(region), 0);
        self.scope.open_run();
        if text.start < self.offset() {
            // What was read further on may use aliases that are not yet visible here.
            self.kinds.iter_mut().for_each(|kind| kind.last = Default::default());
        }
        self.seek(text.start);
        let start = self.offset();
        while self.offset() < text.end && !matches!(self.peek(), b'^' | b'{') && self.item(&mut block).ok()? {}
        let names = self.scope.close_run().filter(|_| self.late_locations.is_empty())?;
        let body = std::mem::replace(&mut self.body, next_body);
        Some(Run { text: start..self.offset(), body, names, aliases_passed: self.aliases_passed })
    }
}
