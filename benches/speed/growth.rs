//! How the time and the memory of each pass, for each op, change when the input is ten times as large.

use std::time::Duration;

use oxlir::pass::Verification;
use oxlir::prelude::*;

use crate::measure::{self, Threads, own_memory};
use crate::table::Table;
use crate::{Result, workloads};

const GOAL: f64 = 1.5;
/// A pass that takes longer than this is stopped.
const PATIENCE: Duration = Duration::from_secs(30);
/// A quicker pass is run again, and its best time counts.
const SHORT_SECONDS: f64 = 0.15;

/// Each shape at a scale of 1 or 10.
type Shape = (&'static str, fn(usize) -> Module);
const SHAPES: [Shape; 7] = [
    ("functions", |scale| workloads::mixed(1000 * scale, 200, 3)),
    ("one-function", |scale| workloads::mixed(1, 200_000 * scale, 4)),
    ("nesting", |scale| workloads::nests(32, 100 * scale)),
    ("loops", |scale| workloads::loops(8, 500 * scale)),
    ("affine-loops", |scale| workloads::affine_loops(8, 500 * scale)),
    ("candidates", |scale| workloads::candidates(8, 500 * scale)),
    ("accesses", |scale| workloads::accesses(8, 500 * scale)),
];

/// Reports the processor seconds of a pass on one thread and the peak bytes of the process, both for each op.
pub fn probe(pass: &str, shape: &str, scale: usize) -> Result<()> {
    let (_, make) = SHAPES.into_iter().find(|(name, _)| *name == shape).ok_or("there is no such shape")?;
    std::thread::spawn(|| {
        std::thread::sleep(PATIENCE);
        println!("over {} s", PATIENCE.as_secs());
        std::process::exit(1)
    });
    let time = |module: &mut Module| -> Result<f64> {
        let pipeline = passes::registry().parse_passes(module.cx(), pass)?;
        let mut manager = PassManager::new(pipeline).with_verification(Verification::Never);
        let start = measure::processor_seconds();
        manager.run(module)?;
        Ok(measure::processor_seconds() - start)
    };
    Threads::One.install(|| {
        let (idle, mut module) = (own_memory("RssAnon"), make(scale));
        let ops = module.walk(WalkOrder::Pre).count() as f64;
        let mut best = time(&mut module)?;
        let peak = own_memory("VmHWM") - own_memory("RssFile") - idle;
        for _ in 0..if best < SHORT_SECONDS && ops < 1e6 { 2 } else { 0 } {
            best = best.min(time(&mut make(scale))?);
        }
        println!("{} {}", best / ops, peak / ops);
        Ok(())
    })
}

pub fn table(table: &Table) -> Result<()> {
    let registry = passes::registry();
    let mut is_first = true;
    for pass in registry.passes().iter().map(Pass::name) {
        for (shape, _) in SHAPES {
            let name = format!("growth/{pass}/{shape}");
            if !table.wants(&name) {
                continue;
            }
            if std::mem::take(&mut is_first) {
                println!("\n{:50}{:>28}{:>28}", "for each op, at one and ten times the size", "ns", "bytes");
            }
            let at = |scale| {
                measure::probe(&["growth", pass, shape, scale]).map_err(|error| format!("at {scale} times: {error}"))
            };
            let text = match at("1").and_then(|small| Ok((small, at("10")?))) {
                Ok((small, large)) => {
                    let growth = |index: usize| large[index] / small[index];
                    let cell = |index: usize, unit: f64| {
                        format!("{:10.1}{:10.1}{:7.2}x", small[index] * unit, large[index] * unit, growth(index))
                    };
                    let verdict = if growth(0).max(growth(1)) > GOAL { "  over the goal" } else { "" };
                    format!("{}{}{verdict}", cell(0, 1e9), cell(1, 1.0))
                }
                Err(error) => format!("  failed {error}"),
            };
            println!("{name:50}{text}");
        }
    }
    Ok(())
}
