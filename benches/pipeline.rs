//! Times each stage through the library, then `oxlir-opt` beside `mlir-opt-22` if that is installed.
//!
//! `cargo bench --bench pipeline [-- SEED]`. The inputs are programs of the differential generator, which mix most
//! dialects, and loop nests from the builder.

use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use oxlir::prelude::*;
use oxlir::testing::Program;
use oxlir::{Source, text};

const RUNS: usize = 9;

/// The median time of `work` on a fresh input. Neither making the input nor dropping the output is timed.
fn median<I, O>(mut input: impl FnMut() -> I, mut work: impl FnMut(I) -> O) -> Duration {
    let mut run = |_| {
        let input = input();
        let start = Instant::now();
        let _output = std::hint::black_box(work(input));
        start.elapsed()
    };
    let mut times: Vec<_> = (0..RUNS).map(&mut run).collect();
    times.sort();
    times[RUNS / 2]
}

/// Functions that each add up a three-dimensional array with flat indices.
fn nests(cx: &Context, functions: usize) -> Module {
    let built = Module::build(cx, |m| {
        for number in 0..functions {
            let array = Type::memref(cx, &[oxlir::DYNAMIC], Type::F64);
            func::define(m, &format!("sum{number}"), [Type::INDEX, array, Type::F64], |b, [n, array, start]| {
                let count = |sum, body: &dyn Fn(Value, Value) -> Value| {
                    scf::for_(b, arith::index(b, 0), n, arith::index(b, 1), [sum], |i, [sum]| [body(i, sum)])[0]
                };
                let flat = |row, column| arith::addi(b, arith::muli(b, row, n), column);
                let add = |sum, at| arith::addf(b, sum, memref::load(b, array, &[at]));
                count(start, &|i, sum| count(sum, &|j, sum| count(sum, &|k, sum| add(sum, flat(flat(i, j), k)))))
            });
        }
    });
    built.expect("the nests are valid")
}

fn generated(seed: u64, programs: u64) -> String {
    (0..programs).map(|number| format!("module {{\n{}\n}}\n", Program::generate(seed + number).text())).collect()
}

fn library(name: &str, module: &Module) {
    let ops = module.walk(WalkOrder::Pre).count();
    print!("{name:16} {ops:>7} ops, ns an op:");
    let report = |stage: &str, time: Duration| print!(" {stage} {}", time.as_nanos() / ops as u128);
    for (syntax, generic) in [("custom", false), ("generic", true)] {
        let options = PrintOptions { generic, ..PrintOptions::default() };
        let text = module.to_text(options);
        let source = || {
            let cx = oxlir::context();
            (cx.add_source(Source::new(name, text.clone().into())), cx)
        };
        report(&format!("| read {syntax}"), median(source, |(id, cx)| text::parse(&cx, id, ParseOptions::default())));
        report("write", median(|| (), |()| module.write(&mut std::io::sink(), options)));
    }
    report("| verify", median(|| (), |()| module.verify()));
    for pass in ["licm", "strength-reduce", "cse"] {
        let pipeline = passes::registry().parse_passes(module.cx(), pass).expect("these passes exist");
        let run = |mut copy: Module| pipeline.clone().run(&mut copy).map(|_| copy).expect("the pass succeeds");
        report(&format!("| {pass}"), median(|| module.clone(), run));
    }
    println!();
}

fn command_line(module: &Module, folder: &Path) -> std::io::Result<()> {
    for (syntax, generic) in [("custom", false), ("generic", true)] {
        let input = folder.join("input.mlir");
        std::fs::write(&input, module.to_text(PrintOptions { generic, ..PrintOptions::default() }))?;
        let time = |tool: &str| {
            let mut command = Command::new(tool);
            command.arg(&input).arg("--loop-invariant-code-motion").arg("-o").arg(folder.join("output.mlir"));
            command.args(generic.then_some("--mlir-print-op-generic"));
            command.status().is_ok_and(|status| status.success()).then(|| median(|| (), |()| command.status()))
        };
        let ours = time(env!("CARGO_BIN_EXE_oxlir-opt")).expect("oxlir-opt reads its own output");
        let ratio = time("mlir-opt-22").map(|peer| format!(", {:.1}x mlir-opt", peer.div_duration_f64(ours)));
        println!("{:16} oxlir-opt --licm, {syntax}: {ours:.1?}{}", "", ratio.unwrap_or_default());
    }
    Ok(())
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let seed = std::env::args().find_map(|argument| argument.parse().ok()).unwrap_or(1);
    let folder = tempfile::tempdir()?;
    let inputs = [
        ("small programs", Module::parse(&oxlir::context(), generated(seed, 2))?),
        ("large programs", Module::parse(&oxlir::context(), generated(seed, 1500))?),
        ("small nests", nests(&oxlir::context(), 10)),
        ("large nests", nests(&oxlir::context(), 10_000)),
    ];
    for (name, module) in &inputs {
        library(name, module);
        command_line(module, folder.path())?;
    }
    let ops = inputs[3].1.walk(WalkOrder::Pre).count() as u128;
    println!(
        "building and verifying the large nests: {} ns an op",
        median(oxlir::context, |cx| nests(&cx, 10_000)).as_nanos() / ops
    );
    Ok(())
}
