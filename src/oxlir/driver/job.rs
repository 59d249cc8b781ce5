//! One input, from reading to writing.

use std::time::{Duration, Instant};

use oxlir_ir::pass::PassManager;
use oxlir_ir::text::{self, ParseOptions};
use oxlir_ir::{Context, Diagnostic, Location, Module, Result, SourceId};

use super::flags::Flags;
use super::io::{self, Output};
use super::reports::{self, Times};
use super::{Error, expectations, split, upstream};

pub(super) struct Job<'a> {
    flags: &'a Flags,
    manager: PassManager<'static>,
    output: Output,
    /// What was reported, if that is to be checked and not shown.
    withheld: Vec<Diagnostic>,
    failed: bool,
    times: Times,
}

fn timed<R>(total: &mut Duration, work: impl FnOnce() -> R) -> R {
    let (start, result) = (Instant::now(), work());
    *total += start.elapsed();
    result
}

impl<'a> Job<'a> {
    pub fn new(flags: &'a Flags, manager: PassManager<'static>) -> Self {
        Self {
            flags,
            manager,
            output: Output::new(&flags.output),
            withheld: Vec::new(),
            failed: false,
            times: Times::default(),
        }
    }

    /// Returns whether all went well; what did not has been reported.
    pub fn run(mut self, cx: &Context) -> Result<bool, Error> {
        let (flags, start) = (self.flags, Instant::now());

        if flags.dump_pipeline {
            io::report(self.manager.pipeline());
        }
        let source = cx.add_source(timed(&mut self.times.parser, || io::read_input(&flags.input))?);
        match &flags.split_marker {
            Some(marker) => self.each_part(cx, source, marker)?,
            // The end of the process frees it faster.
            None => std::mem::forget(self.process(cx, source, None)?),
        }
        if let Some(strictness) = flags.verify_diagnostics {
            let mismatches = expectations::check(cx, source, &self.withheld, strictness)?;
            self.failed = !mismatches.is_empty();
            mismatches.into_iter().for_each(io::report);
        }
        if !self.failed {
            timed(&mut self.times.output, || self.output.commit())?;
        }
        if flags.statistics {
            io::report(reports::statistics(cx, &self.manager));
        }
        if flags.timing {
            io::report(reports::timing(&self.manager, &self.times, start.elapsed()));
        }
        Ok(!self.failed)
    }

    fn each_part(&mut self, cx: &Context, source: SourceId, marker: &str) -> Result<(), Error> {
        let (parts, warnings) = split::split(cx, source, marker);
        warnings.into_iter().for_each(io::report);
        for part in parts {
            let separator = &self.flags.output_split_marker;
            if part.start.is_some() {
                self.output.write(|out| writeln!(out, "{separator}"))?;
            }
            let cx = Context::new(cx.registry().clone());
            self.process(&cx, cx.add_source(part.source), part.start)?;
        }
        Ok(())
    }

    /// Reads, transforms and writes one module. `start` is where it begins, if it is a later part of a file.
    fn process(&mut self, cx: &Context, source: SourceId, start: Option<u32>) -> Result<Option<Module>, Error> {
        let result = self.read(cx, source, start).and_then(|mut module| {
            timed(&mut self.times.passes, || self.manager.run(&mut module))?;
            Ok(module)
        });
        let mut diagnostics = self.manager.take_diagnostics();
        diagnostics.extend(self.manager.take_remarks().iter().map(|remark| remark.to_diagnostic(cx)));
        let module = result.map_err(|error| diagnostics.push(error)).ok();
        match self.flags.verify_diagnostics {
            Some(_) => self.withheld.append(&mut diagnostics),
            None => diagnostics.into_iter().for_each(io::report),
        }
        match &module {
            Some(module) if self.flags.emit_bytecode => {
                let bytes = timed(&mut self.times.output, || upstream::write_bytecode(module))?;
                self.output.write(|out| out.write_all(&bytes))?;
            }
            Some(module) => timed(&mut self.times.output, || self.output.write_module(module, self.flags.print))?,
            None => self.failed = true,
        }
        Ok(module)
    }

    fn read(&mut self, cx: &Context, source: SourceId, start: Option<u32>) -> Result<Module> {
        let options = ParseOptions { keep_names: self.flags.print.keep_names };
        let by_upstream = self.flags.upstream_syntax || cx.source(source).is_bytecode();
        let parse = || if by_upstream { upstream::read(cx, source) } else { text::parse(cx, source, options) };
        let mut module = timed(&mut self.times.parser, parse)?;
        let root = module.root().id;
        if let Some(start) = start.filter(|_| module.top().location(root) == Location::whole_source(source)) {
            module.top_mut().set_location(root, Location::in_source(source, start));
        }
        timed(&mut self.times.verifier, || module.verify())?;
        if self.flags.verify_roundtrip {
            module.verify_round_trip()?;
        }
        Ok(module)
    }
}
