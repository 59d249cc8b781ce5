//! Times each feature beside its peer and prints the ratios, then how time and memory grow with the input.
//!
//! `cargo bench --bench speed -- --help` lists the options, and docs/performance.md explains the rows.

mod chart;
mod corpus;
mod growth;
mod library;
mod measure;
#[cfg(feature = "mlir")]
mod melior;
mod table;
mod tools;
mod workloads;

use std::path::PathBuf;

use clap::{Arg, ArgAction, Command, value_parser};

use crate::table::Table;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

fn command() -> Command {
    let option = |name: &'static str, value, help| Arg::new(name).long(name).value_name(value).help(help);
    Command::new("speed")
        .arg(
            Arg::new("rows")
                .num_args(0..)
                .help("Run only the rows whose names contain one of these, such as 'growth/cse'"),
        )
        .arg(
            option("corpus", "FOLDER", "Join the .mlir files in it into a 10 MB module; may be repeated")
                .value_parser(value_parser!(PathBuf))
                .action(ArgAction::Append),
        )
        .arg(option("chart", "FILE", "Write the ratios as an SVG chart").value_parser(value_parser!(PathBuf)))
        .arg(
            option("runs", "N", "How many runs a median is taken of")
                .value_parser(value_parser!(u8).range(1..))
                .default_value("3"),
        )
        .arg(option("probe", "WORDS", "Take one measurement that needs a fresh process").num_args(1..).hide(true))
        .arg(Arg::new("bench").long("bench").action(ArgAction::SetTrue).hide(true))
}

fn main() -> Result<()> {
    let arguments = command().get_matches();
    let words = |name| arguments.get_many::<String>(name).into_iter().flatten().map(String::as_str).collect::<Vec<_>>();
    match words("probe")[..] {
        ["growth", pass, shape, scale] => return growth::probe(pass, shape, scale.parse()?),
        ["memory", side] => return library::memory_probe(side),
        // Without the flag, this is `cargo test --all-targets` and an unoptimised build.
        _ if !arguments.get_flag("bench") => return Ok(()),
        _ => {}
    }

    let mut table = Table::new(&words("rows"), arguments.get_one::<u8>("runs").map_or(1, |&runs| runs.into()));
    let folder = tempfile::tempdir()?;
    tools::shapes(&mut table, folder.path())?;
    let corpora: Vec<_> = arguments.get_many::<PathBuf>("corpus").into_iter().flatten().collect();
    tools::corpora(&mut table, folder.path(), &corpora)?;
    tools::passes(&mut table, folder.path())?;
    library::rows(&mut table)?;
    if let Some(path) = arguments.get_one::<PathBuf>("chart") {
        std::fs::write(path, chart::svg(table.bars()))?;
    }
    growth::table(&table)
}
