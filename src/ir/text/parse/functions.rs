//! Function bodies, which are read into arenas of their own: in place, or skipped and then read in parallel.
//!
//! Skipping only guesses where a body ends. The guess is right if the real parser, started at the body's first byte,
//! ends there too; otherwise, as on any error, the whole file is read again in order.

use rayon::prelude::*;

use super::{Argument, Parser};
use crate::parallel::Pool;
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

pub(super) type Deferred<'a> = (Op, SkippedText<'a>);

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

    /// Reads the skipped bodies. `None` means that the file must be read again in order.
    pub(super) fn read_deferred(&mut self) -> Option<()> {
        let deferred = self.deferred.take().unwrap_or_default();
        let jobs: Vec<_> = deferred.chunk_by(|a, b| a.1.start / JOB_BYTES == b.1.start / JOB_BYTES).collect();
        let (reader, options) = (&self.reader, self.options);
        let worker = || Parser::new(reader.fork(), options, Body::new(reader.cx()));
        let idle = Pool::default();
        let read = |job: &&[Deferred<'a>]| {
            let mut parser = idle.take().unwrap_or_else(worker);
            let bodies = job.iter().map(|(_, text)| parser.read_skipped(text)).collect::<Option<Vec<_>>>()?;
            let late_locations = std::mem::take(&mut parser.late_locations);
            idle.give(parser);
            Some((bodies, late_locations))
        };
        let done: Vec<_> = jobs.par_iter().map(read).collect::<Option<_>>()?;
        for (job, (bodies, late_locations)) in jobs.into_iter().zip(done) {
            job.iter().zip(bodies).for_each(|(&(header, _), body)| self.body.set_inner(header, body));
            self.late_locations.extend(late_locations);
        }
        Some(())
    }

    fn read_skipped(&mut self, text: &SkippedText<'a>) -> Option<Box<Body>> {
        self.seek(text.start);
        (self.default_dialect, self.depth) = (text.default_dialect, text.depth);
        let lines = memchr::memchr_iter(b'\n', &self.text()[text.start..text.end]).count();
        let body = self.read_function(&text.arguments, text.implicit, lines.min((text.end - text.start) / 16)).ok()?;
        (self.offset() == text.end).then_some(body)
    }
}
