//! How many ops a second the interpreter executes: `cargo bench --bench interpreter`.

use std::time::Instant;

use oxlir::interpret::Interpreter;
use oxlir::{Module, Result};

const RUNS: usize = 5;

fn main() -> Result<()> {
    let module = Module::parse(&oxlir::context(), include_str!("interpreter.mlir"))?;
    // `cargo test --all-targets` runs this too, unoptimised and without the flag.
    let size = if std::env::args().any(|word| word == "--bench") { 200 } else { 4 };
    let mut rates = Vec::new();
    for _ in 0..RUNS {
        let (start, mut interpreter) = (Instant::now(), Interpreter::new(&module));
        interpreter.call("main", &[size.into()])?;
        let seconds = start.elapsed().as_secs_f64();
        rates.push(interpreter.counts().values().sum::<u64>() as f64 / seconds / 1e6);
    }
    rates.sort_by(f64::total_cmp);
    let (least, median, most) = (rates[0], rates[RUNS / 2], rates[RUNS - 1]);
    println!("matrix product, n = {size}: {median:.0} million ops a second ({least:.0} to {most:.0} in {RUNS} runs)");
    Ok(())
}
