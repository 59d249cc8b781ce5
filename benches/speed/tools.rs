//! The rows whose peers are `mlir-opt` and `opt`.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};

use oxlir::prelude::*;

use crate::measure::{self, Cost, Threads, is_installed, report_of};
use crate::table::{Ratios, Side, Table};
use crate::{Result, corpus, workloads};

pub const OURS: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/../release/oxlir-opt");
pub const MLIR_OPT: &str = "mlir-opt-22";
pub const UNREGISTERED: &str = "--allow-unregistered-dialect";
const TRANSLATE: &str = "mlir-translate-22";
const LLVM_OPT: &str = "opt-22";
/// The line of our timing report that has the wall time of all passes.
const PIPELINE: &str = "Pipeline";
const LICM: &str = "--loop-invariant-code-motion";

/// Builds `oxlir-opt` with the default features, whatever ours are: `mlir` would link all of MLIR into it.
fn build_ours() -> Result<()> {
    static IS_BUILT: AtomicBool = AtomicBool::new(false);
    if IS_BUILT.swap(true, Ordering::Relaxed) {
        return Ok(());
    }
    let mut cargo = Command::new(env!("CARGO"));
    cargo
        .args(["build", "--release", "--bin", "oxlir-opt", "--target-dir"])
        .arg(Path::new(env!("CARGO_TARGET_TMPDIR")).join(".."));
    report_of(cargo.current_dir(env!("CARGO_MANIFEST_DIR"))).map(drop)
}

fn if_installed<'a>(tools: &[&'static str], peer: Side<'a>) -> std::result::Result<Side<'a>, &'static str> {
    tools.iter().find(|tool| !is_installed(tool)).map_or(Ok(peer), |&missing| Err(missing))
}

fn write_input(folder: &Path, module: &Module, options: PrintOptions) -> Result<String> {
    let path = folder.join("input.mlir");
    module.write(&mut std::fs::File::create(&path)?, options)?;
    Ok(path.to_string_lossy().into_owned())
}

/// Both tools, as whole processes from file to file, with our flags and then the peer's.
fn end_to_end(table: &Table, name: &str, input: &str, [ours, peer]: [&[&str]; 2]) -> Result<Option<[Ratios; 2]>> {
    let output = format!("{input}.out");
    let run = |tool, flags: &[&str], threads: Threads| {
        measure::process(&[&[tool, input, UNREGISTERED, "-o", &output], flags, threads.flag().as_slice()].concat())
    };
    table.row(
        name,
        &|threads| run(OURS, ours, threads),
        if_installed(&[MLIR_OPT], &|threads| run(MLIR_OPT, peer, threads)),
    )
}

/// LICM on a module in each of `forms`. The module is made only if one of those rows is wanted.
fn licm_rows(
    table: &Table,
    folder: &Path,
    name: &str,
    forms: &[&str],
    make: &dyn Fn() -> Result<Module>,
) -> Result<Vec<[Ratios; 2]>> {
    let wanted: Vec<_> =
        forms.iter().map(|&form| (form, format!("{name}/{form}"))).filter(|row| table.wants(&row.1)).collect();
    if wanted.is_empty() {
        return Ok(Vec::new());
    }
    build_ours()?;
    let (module, mut ratios) = (make()?, Vec::new());
    for (form, name) in wanted {
        let options =
            PrintOptions { generic: form == "generic", debug_info: form == "locations", ..Default::default() };
        let flags = if options.generic { &[LICM, "--mlir-print-op-generic"][..] } else { &[LICM] };
        ratios.extend(end_to_end(table, &name, &write_input(folder, &module, options)?, [flags; 2])?);
    }
    Ok(ratios)
}

pub fn shapes(table: &mut Table, folder: &Path) -> Result<()> {
    type Shape = (&'static str, fn() -> Module);
    let shapes: [Shape; _] = [
        ("small", || workloads::mixed(2, 100, 3)),
        ("typical", || workloads::mixed(1000, 200, 3)),
        ("one-function", || workloads::mixed(1, 200_000, 4)),
        ("tiny-functions", || workloads::mixed(25_000, 5, 0)),
        ("deep-nests", || workloads::mixed(100, 2000, 12)),
        ("tables", || workloads::tables(5000)),
    ];
    let mut ratios = Vec::new();
    for (name, make) in shapes {
        ratios.extend(licm_rows(table, folder, &format!("shapes/{name}"), &["custom", "generic"], &|| Ok(make()))?);
    }
    table.summary("Read, verify, LICM, write: six shapes", 12.0, &ratios);
    Ok(())
}

pub fn corpora(table: &mut Table, folder: &Path, corpora: &[&PathBuf]) -> Result<()> {
    if corpora.is_empty() && table.wants("corpus") {
        table.note("corpus", "skipped: no --corpus");
    }
    let mut ratios = Vec::new();
    for files in corpora {
        let name = format!("corpus/{}", files.file_name().unwrap_or_default().display());
        ratios.extend(licm_rows(table, folder, &name, &["custom", "generic", "locations"], &|| {
            corpus::join(files, folder)
        })?);
    }
    table.summary("The same on joined test suites", 12.0, &ratios);
    Ok(())
}

/// Adds up the wall time of the lines of a timing report that name one of `passes`. It is in their last column.
fn reported_time(command: &mut Command, passes: &[&str]) -> Result<Cost> {
    let report = report_of(command)?;
    let wall_time = |line: &str| {
        let (times, name) = line.rsplit_once("%)")?;
        let seconds = times.rsplit_once('(')?.0.split_whitespace().last()?.parse::<f64>().ok();
        seconds.filter(|_| passes.iter().any(|pass| name.trim().starts_with(pass)))
    };
    let total = report.lines().filter_map(wall_time).reduce(|sum, seconds| sum + seconds);
    Ok(Cost::time(total.ok_or_else(|| format!("no time for {passes:?} in:\n{report}"))?))
}

/// The time that `tool` reports for the lines that start with `lines`, when it runs `passes` without verifying.
fn pass_time(tool: &str, input: &str, passes: &[&str], lines: &[&str], threads: Threads) -> Result<Cost> {
    let flags = [input, "--verify-each=false", "--mlir-timing"];
    reported_time(Command::new(tool).args(flags).args(passes).args(threads.flag()), lines)
}

fn clean_up(table: &Table, name: &str, folder: &Path) -> Result<Option<[Ratios; 2]>> {
    let input = write_input(folder, &workloads::mixed(1000, 200, 3), PrintOptions::default())?;
    let time = |tool, lines, threads| pass_time(tool, &input, &["--canonicalize", "--cse"], lines, threads);
    let peer = |threads| time(MLIR_OPT, &["Canonicalizer", "CSE"], threads);
    table.row(name, &|threads| time(OURS, &[PIPELINE], threads), if_installed(&[MLIR_OPT], &peer))
}

fn optimize_loops(table: &Table, name: &str, folder: &Path) -> Result<Option<[Ratios; 2]>> {
    let input = write_input(folder, &workloads::mixed(1000, 200, 3), PrintOptions::default())?;
    end_to_end(table, name, &input, [&["--optimize-loops"], &["--canonicalize", "--cse", LICM]])
}

fn strength_reduction(table: &Table, name: &str, folder: &Path) -> Result<Option<[Ratios; 2]>> {
    let input = write_input(folder, &workloads::nests(2000, 3), PrintOptions::default())?;
    let (lowered, translated) = (format!("{input}.lowered"), format!("{input}.ll"));
    // Without a target LLVM knows no legal integer types, and reduces nothing.
    let target = format!("-mtriple={}", std::env::consts::ARCH);
    let peer = |_| {
        let flags = [&translated, &target, "-passes=loop-reduce", "-time-passes", "-disable-output"];
        reported_time(Command::new(LLVM_OPT).args(flags), &["LoopStrengthReduce", "IVUsers", "ScalarEvolution"])
    };
    let peer = if_installed(&[MLIR_OPT, TRANSLATE, LLVM_OPT], &peer);
    if peer.is_ok() {
        let lowering = ["--convert-scf-to-cf", "--convert-to-llvm", "--reconcile-unrealized-casts", "--canonicalize"];
        report_of(Command::new(MLIR_OPT).args([&input, "-o", &lowered]).args(lowering))?;
        report_of(Command::new(TRANSLATE).args([&lowered, "--mlir-to-llvmir", "-o", &translated]))?;
    }
    table.row(name, &|threads| pass_time(OURS, &input, &["--strength-reduce"], &[PIPELINE], threads), peer)
}

pub fn passes(table: &mut Table, folder: &Path) -> Result<()> {
    type Row = fn(&Table, &str, &Path) -> Result<Option<[Ratios; 2]>>;
    let rows: [(&str, &str, f64, Row); _] = [
        ("canonicalize", "Canonicalize and CSE, pass time", 8.0, clean_up),
        ("optimize-loops", "Optimise loops, whole process", 5.0, optimize_loops),
        ("strength-reduce", "Strength reduction, pass time", 10.0, strength_reduction),
    ];
    for (pass, label, goal, row) in rows {
        let name = format!("passes/{pass}");
        if table.wants(&name) {
            build_ours()?;
            let ratios = row(table, &name, folder)?;
            table.summary(label, goal, ratios.as_slice());
        }
    }
    Ok(())
}
