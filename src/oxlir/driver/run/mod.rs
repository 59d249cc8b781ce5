//! `oxlir-run` as a library.

mod flags;
#[cfg(feature = "mlir")]
mod jit;
mod literal;

use std::process::ExitCode;

use oxlir_ir::interpret::{Interpreter, StopKind, Val};
use oxlir_ir::text::ParseOptions;
use oxlir_ir::{Context, Diagnostic, Dialect, Module, Registry, Result};

use self::flags::Flags;
use self::literal::Literal;
use super::io::{self, Output};
use super::{Error, exit_code, upstream};

/// A command-line tool that reads IR and runs one of its functions.
pub struct Run {
    /// The name in help and in errors.
    pub name: &'static str,
    /// What `--version` prints after the name.
    pub version: &'static str,
    /// The dialects that it reads and runs.
    pub dialects: Registry,
}

impl Run {
    /// A tool with all the dialects of oxlir.
    pub fn new(name: &'static str) -> Self {
        Self { name, version: env!("CARGO_PKG_VERSION"), dialects: oxlir_dialects::registry() }
    }

    /// Adds a dialect.
    #[must_use]
    pub fn with_dialect(mut self, dialect: &'static Dialect) -> Self {
        self.dialects.add(dialect);
        self
    }

    /// Does what the process's arguments ask.
    pub fn main(self) -> ExitCode {
        exit_code(Flags::from_process(&self).map(|flags| self.run(&flags).map(|()| true)))
    }

    fn run(self, flags: &Flags) -> Result<(), Error> {
        let cx = Context::new(self.dialects);
        let source = io::read_input(&flags.input)?;
        let module = if flags.upstream_syntax || source.is_bytecode() {
            upstream::read(&cx, cx.add_source(source))?
        } else {
            Module::parse_source(&cx, source, ParseOptions::default())?
        };
        let arguments = arguments(&module, flags)?;
        let results = match flags.jit {
            None => interpret(&module, flags, &arguments)?,
            #[cfg(feature = "mlir")]
            Some(level) => jit::run(&module, &flags.entry, level, &arguments)?,
            #[cfg(not(feature = "mlir"))]
            Some(_) => upstream::missing("--jit")?,
        };
        let mut output = Output::stdout();
        output.write(|out| results.iter().try_for_each(|result| writeln!(out, "{result}")))?;
        output.commit()
    }
}

/// Reads each argument by the type of its parameter.
fn arguments(module: &Module, flags: &Flags) -> Result<Vec<Literal>> {
    let (cx, name) = (module.cx(), flags.entry.escape_debug());
    let signature = Interpreter::new(module).signature(&flags.entry)?;
    let (expected, given) = (signature.inputs.len(), flags.arguments.len());
    if expected != given {
        let types: Vec<_> = signature.inputs.iter().map(|ty| ty.display(cx).to_string()).collect();
        let types = types.join(", ");
        return Err(Diagnostic::unlocated(format_args!("'{name}' takes the arguments ({types}), but got {given}")));
    }
    let read = |(text, &ty): (&String, _)| {
        Literal::parse(cx, ty, text).ok_or_else(|| {
            let (text, ty) = (text.escape_debug(), ty.display(cx));
            Diagnostic::unlocated(format_args!("cannot read the argument '{text}' as a value of type '{ty}'"))
        })
    };
    flags.arguments.iter().zip(&signature.inputs).map(read).collect()
}

fn interpret(module: &Module, flags: &Flags, arguments: &[Literal]) -> Result<Vec<Literal>> {
    let mut interpreter = Interpreter::with_limits(module, flags.limits);
    let values = arguments.iter().map(|argument| argument.to_val(&mut interpreter));
    let values = values.collect::<Result<Vec<Val>, _>>()?;
    let outcome = interpreter.call(&flags.entry, &values);
    if flags.count_ops {
        let counts = interpreter.counts();
        counts.iter().for_each(|(name, count)| io::report(format_args!("{count:>12}  {}", name.escape_debug())));
        io::report(format_args!("{:>12}  total", counts.values().sum::<u64>()));
    }
    let results = outcome.map_err(|stop| {
        let flag = match stop.kind {
            StopKind::Fuel => "--fuel",
            StopKind::Memory => "--memory-limit",
            StopKind::Depth => "--max-depth",
            _ => return stop.diagnostic,
        };
        stop.diagnostic.with_note(module.cx(), oxlir_ir::Location::UNKNOWN, format_args!("{flag} sets this limit"))
    })?;
    results.into_iter().map(|result| Ok(Literal::from_val(&interpreter, result)?)).collect()
}
