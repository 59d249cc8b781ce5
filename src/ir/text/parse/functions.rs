//! Function bodies, which are read into arenas of their own: in place, or skipped and then read in parallel.
//!
//! Skipping only guesses where a body ends. The guess is right if the real parser, started at the body's first byte,
//! ends there too; otherwise, as on any error, the whole file is read again in order.

use std::sync::{Arc, Weak, mpsc};

use rayon::prelude::*;

use super::{Argument, Parser};
use crate::parallel::Pool;
use crate::text::Reader;
use crate::{Body, Location, Op, OpDef, Result};

/// About how much text one job reads.
const JOB_BYTES: usize = 128 << 10;

pub(super) enum FunctionBody<'a> {
    Read(Box<Body>),
    Skipped(SkippedText<'a>),
}

/// What is needed to read a body later.
pub(super) struct SkippedText<'a> {
    start: usize,
    /// The offset of the token after the closing brace.
    end: usize,
    arguments: Box<[Argument<'a>]>,
    implicit: Option<(&'static OpDef, Location)>,
    default_dialect: &'static str,
    depth: usize,
}

struct Job<'a> {
    /// Knows the aliases that are defined before these functions.
    reader: Reader<'a>,
    functions: Vec<(Op, SkippedText<'a>)>,
}

/// Skipped bodies on their way to the workers.
pub(super) struct Deferred<'a> {
    queue: Vec<(Op, SkippedText<'a>)>,
    jobs: Weak<mpsc::Sender<Job<'a>>>,
}

impl<'a> Deferred<'a> {
    fn send(&mut self, reader: &Reader<'a>) {
        let job = Job { reader: reader.fork(), functions: std::mem::take(&mut self.queue) };
        // The workers hang up after an error, which is then found again in order.
        if let Some(jobs) = self.jobs.upgrade() {
            let _ = jobs.send(job);
        }
    }
}

/// The length of the region that `text` starts with, if the braces in its strings are balanced.
fn guess_region_length(text: &[u8]) -> Option<usize> {
    let (mut depth, mut comment_end) = (0usize, 0);
    for at in memchr::memchr3_iter(b'{', b'}', b'/', text) {
        match text[at] {
            _ if at < comment_end => {}
            b'{' => depth += 1,
            b'}' if depth <= 1 => return Some(at + 1),
            b'}' => depth -= 1,
            _ if text.get(at + 1) == Some(&b'/') && text[at - 1] != b':' => {
                comment_end = at + memchr::memchr(b'\n', &text[at..])?
            }
            _ => {}
        }
    }
    None
}

impl<'a> Parser<'a> {
    pub(super) fn function_body(
        &mut self,
        arguments: &[Argument<'a>],
        implicit: Option<(&'static OpDef, Location)>,
    ) -> Result<FunctionBody<'a>> {
        if self.deferred.is_none() || self.peek() != b'{' {
            return self.read_function(arguments, implicit, 0).map(FunctionBody::Read);
        }
        let start = self.offset();
        let length = guess_region_length(&self.text()[start..]).ok_or_else(|| self.error("unclosed region"))?;
        self.seek(start + length);
        let (end, default_dialect, depth) = (self.offset(), self.default_dialect, self.depth);
        Ok(FunctionBody::Skipped(SkippedText {
            start,
            end,
            arguments: arguments.into(),
            implicit,
            default_dialect,
            depth,
        }))
    }

    fn read_function(
        &mut self,
        arguments: &[Argument<'a>],
        implicit: Option<(&'static OpDef, Location)>,
        expected_ops: usize,
    ) -> Result<Box<Body>> {
        let mut body = Box::new(Body::new(self.cx()));
        body.reserve(expected_ops);
        let (outer_body, outer_region) = (std::mem::replace(&mut self.body, body), self.region.take());
        std::mem::swap(&mut self.scope, &mut self.spare_scope);
        let region = self.read_region(arguments, implicit)?;
        self.body.append_root(region);
        self.require_all_declared()?;
        std::mem::swap(&mut self.scope, &mut self.spare_scope);
        self.region = outer_region;
        Ok(std::mem::replace(&mut self.body, outer_body))
    }

    pub(super) fn require_all_declared(&mut self) -> Result<()> {
        let Some(used) = self.scope.first_undeclared() else { return Ok(()) };
        let (outside, name, offset) =
            (self.spare_scope.is_defined(&used), used.name.escape_ascii(), used.offset as usize);
        Err(match outside {
            true => self.error_at(
                offset,
                format_args!("using value defined outside the region: a function cannot see '%{name}'"),
            ),
            false => self.error_at(offset, format_args!("use of undeclared SSA value name '%{name}'")),
        })
    }

    /// Queues the body of `header`, and sends the queue off once it is a job's worth.
    pub(super) fn defer(&mut self, header: Op, text: SkippedText<'a>) {
        let Some(deferred) = &mut self.deferred else { return };
        let full = text.end - deferred.queue.first().map_or(text.start, |(_, first)| first.start) >= JOB_BYTES;
        deferred.queue.push((header, text));
        if full {
            deferred.send(&self.reader);
        }
    }

    /// Runs `read_top`, while other threads read the bodies that it skips. An error means only that the file must be
    /// read again in order.
    pub(super) fn with_parallel_functions(&mut self, read_top: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let ((jobs, received), options, idle) = (mpsc::channel(), self.options, Pool::default());
        let read = |Job { reader, functions }: Job<'a>| {
            let mut parser = idle.take().unwrap_or_else(|| Parser::new(reader.fork(), options, Body::new(reader.cx())));
            parser.catch_up_with(reader);
            let bodies = functions.iter().map(|(header, text)| Some((*header, parser.read_skipped(text)?)));
            let outcome = (bodies.collect::<Option<Vec<_>>>()?, std::mem::take(&mut parser.late_locations));
            idle.give(parser);
            Some(outcome)
        };
        let mut done: Option<Vec<_>> = None;
        rayon::in_place_scope(|scope| {
            scope.spawn(|_| done = received.into_iter().par_bridge().map(read).collect());

            // The workers stop when this is dropped, so it must not outlive a panic in the parser.
            let jobs = Arc::new(jobs);
            self.deferred = Some(Deferred { queue: Vec::new(), jobs: Arc::downgrade(&jobs) });
            read_top(self).map(|()| self.deferred.take().into_iter().for_each(|mut rest| rest.send(&self.reader)))
        })?;
        for (bodies, late_locations) in done.ok_or_else(|| self.error("a function could not be read on its own"))? {
            bodies.into_iter().for_each(|(header, body)| self.body.set_inner(header, body));
            self.late_locations.extend(late_locations);
        }
        Ok(())
    }

    fn read_skipped(&mut self, text: &SkippedText<'a>) -> Option<Box<Body>> {
        self.seek(text.start);
        (self.default_dialect, self.depth) = (text.default_dialect, text.depth);
        // The opening and the closing line hold no op.
        let lines = memchr::memchr_iter(b'\n', &self.text()[text.start..text.end]).count().saturating_sub(2);
        let body = self.read_function(&text.arguments, text.implicit, lines.min((text.end - text.start) / 16)).ok()?;
        (self.offset() == text.end).then_some(body)
    }
}
