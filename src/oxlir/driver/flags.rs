//! The command line, in the spelling of `mlir-opt`.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::builder::BoolishValueParser;
use clap::error::{ContextKind, ContextValue, ErrorKind};
use clap::{Arg, ArgAction, ArgMatches, Command, value_parser};
use oxlir_ir::pass::{Pass, PassManager, PassRegistry, Pipeline, PrintIr, Selection, Verification};
use oxlir_ir::text::PrintOptions;
use oxlir_ir::{Context, Diagnostic, Result, suggest};

use super::expectations::Strictness;
use super::{Opt, upstream};

const SPLIT_MARKER: &str = "// -----";

const SWITCHES: [(&str, &str); 17] = [
    ("allow-unregistered-dialect", "Accept ops, types and attributes of unknown dialects, in generic syntax"),
    ("upstream-syntax", "Read with upstream MLIR, which knows the custom syntax of all its dialects (feature mlir)"),
    ("keep-names", "Keep the names of values and blocks"),
    ("mlir-print-op-generic", "Write every op in generic syntax"),
    ("mlir-print-debuginfo", "Write locations"),
    ("mlir-print-local-scope", "Write attributes and locations in place, without aliases"),
    ("mlir-disable-threading", "Use one thread"),
    ("verify-each", "Verify after each pass, not only after the last; =false verifies after none"),
    ("verify-roundtrip", "Check that the input reads back the same from both syntaxes"),
    ("mlir-print-ir-before-all", "Write the IR to standard error before each pass"),
    ("mlir-print-ir-after-all", "Write the IR to standard error after each pass"),
    ("mlir-timing", "Report the time of each phase and pass"),
    ("mlir-pass-statistics", "Report what each pass counted"),
    ("remarks", "Say why an op stayed in its loop or a multiply was not reduced"),
    ("dump-pass-pipeline", "Write the pipeline to standard error"),
    ("show-dialects", "List the dialects and exit"),
    ("list-passes", "List the passes with their options and exit"),
];

/// What the command line asks for.
pub(super) struct Flags {
    pub input: PathBuf,
    pub output: PathBuf,
    pub allow_unregistered: bool,
    pub upstream_syntax: bool,
    pub emit_bytecode: bool,
    pub single_threaded: bool,
    pub print: PrintOptions,
    pub split_marker: Option<String>,
    pub output_split_marker: String,
    pub verify_diagnostics: Option<Strictness>,
    pub verify_roundtrip: bool,
    pub timing: bool,
    pub statistics: bool,
    pub dump_pipeline: bool,
    pub show_dialects: bool,
    pub list_passes: bool,
    matches: ArgMatches,
}

/// A flag whose value, if it has one, follows `=`.
fn optional_value(name: &'static str, help: &'static str, implied: &'static str) -> Arg {
    Arg::new(name).long(name).help(help).num_args(0..=1).require_equals(true).default_missing_value(implied)
}

fn command(opt: &Opt) -> Command {
    let valued = |name: &'static str, value: &'static str, help: &'static str| {
        Arg::new(name).long(name).value_name(value).help(help)
    };
    let path = |arg: Arg| arg.value_parser(value_parser!(PathBuf)).default_value("-");
    let pass_list = |name, help| valued(name, "PASSES", help).action(ArgAction::Append).value_delimiter(',');
    let switch = |(name, help)| {
        optional_value(name, help, "true")
            .value_name("BOOL")
            .value_parser(BoolishValueParser::new())
            .hide_possible_values(true)
    };
    let pass_flag = |pass: &Pass| {
        let flag = optional_value(pass.name(), pass.summary(), "").visible_aliases(pass.names().skip(1));
        flag.value_name("OPTIONS").action(ArgAction::Append).help_heading("Passes").conflicts_with("pass-pipeline")
    };
    Command::new(opt.name)
        .version(opt.version)
        .about("Reads MLIR text, runs passes on it and writes it back. Flags take one dash or two.")
        .args_override_self(true)
        .args([
            path(Arg::new("input").value_name("FILE").help("The input; - is standard input")),
            path(Arg::new("output").short('o').value_name("FILE").help("The output; - is standard output")),
            valued("pass-pipeline", "PIPELINE", "The passes to run, as in 'builtin.module(func.func(cse,licm))'")
                .short('p'),
            valued("upstream-pipeline", "PASSES", "Run passes of upstream MLIR, as in 'sccp,cse' (feature mlir)")
                .action(ArgAction::Append)
                .conflicts_with("pass-pipeline"),
            switch(("emit-bytecode", "Write MLIR bytecode (feature mlir)")).conflicts_with("split-input-file"),
            optional_value("split-input-file", "Treat each part between markers as an input of its own", SPLIT_MARKER)
                .value_name("MARKER"),
            valued("output-split-marker", "MARKER", "The line between the outputs of the parts")
                .default_value(SPLIT_MARKER),
            optional_value("verify-diagnostics", "Check diagnostics against the input's expected-* comments", "all")
                .value_name("WHICH")
                .value_parser(["all", "only-expected"]),
            pass_list("mlir-print-ir-before", "Write the IR to standard error before these passes"),
            pass_list("mlir-print-ir-after", "Write the IR to standard error after these passes"),
        ])
        .args(SWITCHES.map(switch))
        .args(opt.passes.passes().iter().map(pass_flag))
}

/// Gives each long flag two dashes and each one-letter flag one, as `clap` wants them.
fn normalize_dashes(arguments: impl Iterator<Item = OsString>) -> impl Iterator<Item = OsString> {
    let mut past_flags = false;
    arguments.map(move |argument| {
        past_flags |= argument == "--";
        let flag =
            argument.to_str().filter(|text| !past_flags && text.len() > 1).and_then(|text| text.strip_prefix('-'));
        let Some(flag) = flag.map(|flag| flag.strip_prefix('-').unwrap_or(flag)) else { return argument };
        let is_letter = flag.find('=').unwrap_or(flag.len()) == 1;
        format!("{}{flag}", if is_letter { "-" } else { "--" }).into()
    })
}

/// Replaces `clap`'s advice to pass an unknown flag as a file name: it is more likely a pass that only MLIR has.
fn advise(mut error: clap::Error) -> clap::Error {
    if error.kind() == ErrorKind::UnknownArgument && error.remove(ContextKind::Suggested).is_some() {
        let tip = "--list-passes shows the passes; --upstream-pipeline runs those of MLIR (feature mlir)";
        error.insert(ContextKind::Suggested, ContextValue::StyledStrs(vec![tip.into()]));
    }
    error
}

impl Flags {
    pub fn from_process(opt: &Opt) -> Result<Self, clap::Error> {
        let matches = command(opt).try_get_matches_from(normalize_dashes(std::env::args_os())).map_err(advise)?;
        let on = |name| matches.get_one(name) == Some(&true);
        let text = |name| matches.get_one::<String>(name).cloned();
        let path = |name| matches.get_one::<PathBuf>(name).cloned().unwrap_or_default();
        let strictness = |which: String| if which == "all" { Strictness::All } else { Strictness::OnlyExpected };
        Ok(Self {
            input: path("input"),
            output: path("output"),
            allow_unregistered: on("allow-unregistered-dialect"),
            upstream_syntax: on("upstream-syntax"),
            emit_bytecode: on("emit-bytecode"),
            single_threaded: on("mlir-disable-threading"),
            print: PrintOptions {
                generic: on("mlir-print-op-generic"),
                debug_info: on("mlir-print-debuginfo"),
                local_scope: on("mlir-print-local-scope"),
                keep_names: on("keep-names"),
            },
            split_marker: text("split-input-file")
                .map(|marker| if marker.is_empty() { SPLIT_MARKER.into() } else { marker }),
            output_split_marker: text("output-split-marker").unwrap_or_default(),
            verify_diagnostics: text("verify-diagnostics").map(strictness),
            verify_roundtrip: on("verify-roundtrip"),
            timing: on("mlir-timing"),
            statistics: on("mlir-pass-statistics"),
            dump_pipeline: on("dump-pass-pipeline"),
            show_dialects: on("show-dialects"),
            list_passes: on("list-passes"),
            matches,
        })
    }

    /// The passes that the flags name, set up as they ask.
    pub fn pass_manager(&self, cx: &Context, registry: &PassRegistry) -> Result<PassManager<'static>> {
        let verification = match self.matches.get_one("verify-each") {
            None => Verification::AtEnd,
            Some(true) => Verification::EachPass,
            Some(false) => Verification::Never,
        };
        let manager = PassManager::new(self.pipeline(cx, registry)?)
            .with_verification(verification)
            .with_timing(self.timing)
            .with_remarks(self.matches.get_one("remarks") == Some(&true));
        let before = self.selection(registry, "mlir-print-ir-before", "mlir-print-ir-before-all")?;
        let after = self.selection(registry, "mlir-print-ir-after", "mlir-print-ir-after-all")?;
        Ok(match (before, after) {
            (Selection::None, Selection::None) => manager,
            (before, after) => {
                manager.with_instrumentation(PrintIr { out: std::io::stderr(), before, after, options: self.print })
            }
        })
    }

    fn pipeline(&self, cx: &Context, registry: &PassRegistry) -> Result<Pipeline> {
        if let Some(text) = self.matches.get_one::<String>("pass-pipeline") {
            return registry.parse_pipeline(cx, text);
        }
        let uses = |flag| {
            let positions = self.matches.indices_of(flag).into_iter().flatten();
            positions.zip(self.matches.get_many::<String>(flag).into_iter().flatten())
        };
        let mut given: Vec<_> =
            uses("upstream-pipeline").map(|(position, passes)| (position, upstream::pipeline_pass(passes))).collect();
        for pass in registry.passes() {
            given.extend(uses(pass.name()).map(|(position, text)| (position, pass.clone().with_options(cx, text))));
        }
        given.sort_by_key(|&(position, _)| position);
        given.into_iter().try_fold(Pipeline::new(), |pipeline, (_, pass)| Ok(pipeline.then(pass?)))
    }

    fn selection(&self, registry: &PassRegistry, list: &str, all: &str) -> Result<Selection> {
        if self.matches.get_one(all) == Some(&true) {
            return Ok(Selection::All);
        }
        let Some(names) = self.matches.get_many::<String>(list) else { return Ok(Selection::None) };
        if let Some(name) = names.clone().find(|name| registry.get(name).is_none()) {
            let (name, hint) = (name.escape_debug(), suggest::hint(name, registry.names()));
            return Err(Diagnostic::unlocated(format_args!("--{list}: '{name}' is not a registered pass{hint}")));
        }
        Ok(Selection::Named(names.cloned().collect()))
    }
}
