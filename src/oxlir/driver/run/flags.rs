//! The command line of `oxlir-run`.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Arg, ArgAction, Command, value_parser};
use oxlir_ir::interpret::Limits;

use super::Run;

/// What the command line asks for.
pub(super) struct Flags {
    pub input: PathBuf,
    pub entry: String,
    pub arguments: Vec<String>,
    pub limits: Limits,
    pub count_ops: bool,
    pub upstream_syntax: bool,
    /// The optimisation level, if the JIT is to run the function.
    pub jit: Option<u8>,
}

/// A number of bytes, with an optional `K`, `M` or `G`.
fn size(text: &str) -> Result<u64, &'static str> {
    let suffixed = |(suffix, unit)| Some((text.strip_suffix(suffix)?, unit));
    let (digits, unit) =
        [('K', 1 << 10), ('M', 1 << 20), ('G', 1 << 30)].into_iter().find_map(suffixed).unwrap_or((text, 1));
    digits
        .parse::<u64>()
        .ok()
        .and_then(|count| count.checked_mul(unit))
        .ok_or("expected a size such as 4096, 64M or 2G")
}

fn command(run: &Run) -> Command {
    let valued = |name: &'static str, value: &'static str| Arg::new(name).long(name).value_name(value);
    Command::new(run.name).version(run.version).about("Runs a function, and stops on undefined behaviour").args([
        Arg::new("input")
            .value_name("FILE")
            .required(true)
            .value_parser(value_parser!(PathBuf))
            .help("The input, or - for standard input"),
        Arg::new("arguments")
            .value_name("ARGS")
            .num_args(0..)
            .help("Numbers, and for memrefs lists such as [[1, 2], [3, 4]]"),
        valued("entry", "FUNCTION").short('e').default_value("main").help("The function to run"),
        valued("fuel", "OPS").value_parser(value_parser!(u64)).help("Stop after this many ops [default: no limit]"),
        valued("memory-limit", "BYTES")
            .value_parser(size)
            .help("Stop before more memory than this is in use [default: 1G]"),
        valued("max-depth", "CALLS")
            .value_parser(value_parser!(usize))
            .help("Stop before more calls than this are nested [default: 100000]"),
        Arg::new("count-ops")
            .long("count-ops")
            .action(ArgAction::SetTrue)
            .help("Report how often ops of each name ran"),
        valued("jit", "LEVEL")
            .num_args(0..=1)
            .require_equals(true)
            .default_missing_value("0")
            .value_parser(value_parser!(u8).range(0..=3))
            .conflicts_with_all(["fuel", "memory-limit", "max-depth", "count-ops"])
            .help("Run machine code, which does not check for undefined behaviour; LEVEL is 0 to 3 (feature mlir)"),
        Arg::new("upstream-syntax")
            .long("upstream-syntax")
            .action(ArgAction::SetTrue)
            .help("Read with upstream MLIR, which knows the custom syntax of all its dialects (feature mlir)"),
    ])
}

/// Keeps clap from taking a number such as `-1e-3` or `-inf` for flags. Arguments are trimmed again.
fn shield(word: OsString) -> OsString {
    match word.to_str() {
        Some(text) if text.starts_with('-') && text.parse::<f64>().is_ok() => format!(" {text}").into(),
        _ => word,
    }
}

impl Flags {
    pub fn from_process(run: &Run) -> Result<Self, clap::Error> {
        let mut matches = command(run).try_get_matches_from(std::env::args_os().map(shield))?;
        let default = Limits::default();
        Ok(Self {
            input: matches.remove_one("input").unwrap_or_default(),
            entry: matches.remove_one("entry").unwrap_or_default(),
            arguments: matches
                .remove_many("arguments")
                .into_iter()
                .flatten()
                .map(|word: String| word.trim().into())
                .collect(),
            limits: Limits {
                fuel: matches.remove_one("fuel").unwrap_or(default.fuel),
                memory: matches.remove_one("memory-limit").unwrap_or(default.memory),
                depth: matches.remove_one("max-depth").unwrap_or(default.depth),
            },
            count_ops: matches.get_flag("count-ops"),
            upstream_syntax: matches.get_flag("upstream-syntax"),
            jit: matches.remove_one("jit"),
        })
    }
}
