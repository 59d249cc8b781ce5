//! The text of pipelines: `builtin.module(func.func(cse, unroll{factor=4 full}))`.

use std::fmt::Display;

use super::{Pass, PassRegistry, Pipeline, Step};
use crate::builtin::ModuleOp;
use crate::{Context, Diagnostic, Location, Result, Source, TypedOp, suggest};

/// The deepest nesting of pipelines in text.
const MAX_DEPTH: usize = 100;

impl PassRegistry {
    /// Reads a pipeline with its anchor: `builtin.module(cse,func.func(licm))`.
    pub fn parse_pipeline(&self, cx: &Context, text: &str) -> Result<Pipeline> {
        let mut p = PipelineParser { cx, text, rest: text };
        let (start, anchor) = p.word();
        if anchor.is_empty() || !p.eat('(') {
            return Err(
                p.error(start, "expected the pipeline to be wrapped in its anchor, as in 'builtin.module(...)'")
            );
        }
        let pipeline = p.nested(self, anchor, 0)?;
        p.end("expected the end of the pipeline").map(|()| pipeline)
    }

    /// Reads the steps of a pipeline for a module, without the anchor: `cse,func.func(licm)`.
    pub fn parse_passes(&self, cx: &Context, text: &str) -> Result<Pipeline> {
        let mut p = PipelineParser { cx, text, rest: text };
        let pipeline = p.steps(self, ModuleOp::DEF.name, 0)?;
        p.end("expected ','").map(|()| pipeline)
    }
}

impl Pass {
    /// Sets options from text such as `factor=4 full`.
    pub fn with_options(self, cx: &Context, text: &str) -> Result<Self> {
        let mut p = PipelineParser { cx, text, rest: text };
        let pass = p.options(self)?;
        p.end("expected the name of an option").map(|()| pass)
    }
}

struct PipelineParser<'a> {
    cx: &'a Context,
    text: &'a str,
    rest: &'a str,
}

impl<'a> PipelineParser<'a> {
    /// Skips white space, and returns the offset of what follows.
    fn here(&mut self) -> usize {
        self.rest = self.rest.trim_start();
        self.text.len() - self.rest.len()
    }

    fn error(&self, offset: usize, message: impl Display) -> Diagnostic {
        let source = self.cx.add_source(Source::new("<pipeline>", self.text.into()));
        Diagnostic::error(self.cx, Location::in_source(source, offset as u32), message)
    }

    fn require(&mut self, holds: bool, message: &str) -> Result<()> {
        let offset = self.here();
        if holds { Ok(()) } else { Err(self.error(offset, message)) }
    }

    fn end(&mut self, message: &str) -> Result<()> {
        self.require(self.rest.trim().is_empty(), message)
    }

    fn eat(&mut self, token: char) -> bool {
        self.rest.trim_start().strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    fn expect(&mut self, token: char, message: &str) -> Result<()> {
        let found = self.eat(token);
        self.require(found, message)
    }

    fn take_until(&mut self, stop: impl FnMut(char) -> bool) -> &'a str {
        let (taken, rest) = self.rest.split_at(self.rest.find(stop).unwrap_or(self.rest.len()));
        self.rest = rest;
        taken
    }

    fn word(&mut self) -> (usize, &'a str) {
        (self.here(), self.take_until(|c| c.is_whitespace() || "(){},=".contains(c)))
    }

    /// What follows `anchor(`.
    fn nested(&mut self, registry: &PassRegistry, anchor: &str, depth: usize) -> Result<Pipeline> {
        self.require(depth <= MAX_DEPTH, &format!("pipelines nest more than {MAX_DEPTH} deep"))?;
        let pipeline = self.steps(registry, anchor, depth)?;
        self.expect(')', "expected ',' or ')'").map(|()| pipeline)
    }

    fn steps(&mut self, registry: &PassRegistry, anchor: &str, depth: usize) -> Result<Pipeline> {
        let mut pipeline = Pipeline::on(anchor);
        let mut more = !matches!(self.rest.trim_start().chars().next(), None | Some(')'));
        while more {
            pipeline.push(self.step(registry, anchor, depth)?);
            more = self.eat(',');
        }
        Ok(pipeline)
    }

    fn step(&mut self, registry: &PassRegistry, anchor: &str, depth: usize) -> Result<Step> {
        let (start, name) = self.word();
        self.require(!name.is_empty(), "expected the name of a pass or an op")?;
        if self.eat('(') {
            return self.nested(registry, name, depth + 1).map(Step::Nested);
        }
        let Some(mut pass) = registry.get(name).cloned() else {
            let hint = suggest::hint(name, registry.names());
            return Err(self.error(start, format_args!("'{}' is not a registered pass{hint}", name.escape_debug())));
        };
        if pass.is_module_pass() && ![ModuleOp::DEF.name, Pipeline::ANY].contains(&anchor) {
            return Err(
                self.error(start, format_args!("pass '{name}' runs on modules, not on '{}'", anchor.escape_debug()))
            );
        }
        if self.eat('{') {
            pass = self.options(pass)?;
            self.expect('}', "expected the name of an option or '}'")?;
        }
        Ok(Step::Pass(pass))
    }

    fn options(&mut self, mut pass: Pass) -> Result<Pass> {
        loop {
            let (start, name) = self.word();
            if name.is_empty() {
                return Ok(pass);
            }
            let value = if self.eat('=') { self.value()? } else { "" };
            pass = pass.with_option(name, value).map_err(|error| self.error(start, error.message()))?;
        }
    }

    /// An option's value: bare, in quotes, or in balanced braces.
    fn value(&mut self) -> Result<&'a str> {
        let start = self.text.len() - self.rest.len();
        let Some(open) = self.rest.chars().next().filter(|&c| "\"'{".contains(c)) else {
            return Ok(self.take_until(|c| c.is_whitespace() || c == '}'));
        };
        let (close, mut depth) = (if open == '{' { '}' } else { open }, 1);
        self.eat(open);
        let value = self.take_until(|c| {
            depth += if c == close { -1 } else { i32::from(c == open) };
            depth == 0
        });
        if self.eat(close) { Ok(value) } else { Err(self.error(start, format_args!("this {open} is never closed"))) }
    }
}
