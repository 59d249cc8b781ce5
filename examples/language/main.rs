//! A small language, from source text through its own dialect and loop optimisation to a run.

mod dialect;
mod parse;

use oxlir::prelude::*;

const SOURCE: &str = "
def product(a: table, b: table, n) = table i, j < n: sum k < n: a[i, k] * b[k, j]
def square(a: table, n) = product(a, a, n)
def trace(a: table, n) = sum i < n: a[i, i]
def main(n) = trace(square(table i, j < n: 2 * i - j, n), n)
";

/// What `main(n)` returns, and how many multiplies that takes.
fn run(module: &Module, n: i128) -> Result<(Val, u64), Diagnostic> {
    let mut interpreter = Interpreter::new(module);
    let results = interpreter.call("main", &[Val::Int(n)])?;
    Ok((results[0], interpreter.counts()["arith.muli"]))
}

fn main() -> Result<(), Diagnostic> {
    let cx = oxlir::context_with(&[&dialect::TINY]);
    let mut module = parse::compile(&cx, "trace.tiny", SOURCE)?;
    println!("{module}");

    module.run(Pass::conversion("lower-tiny", dialect::lowering))?;
    // This shows the multiplies in subscripts, so that both runs count them.
    module.run(passes::flatten_memref::pass())?;
    let (plain, multiplies_before) = run(&module, 20)?;
    module.run(passes::optimize_loops::pass())?;
    let (optimised, multiplies) = run(&module, 20)?;
    println!("{module}\nmain(20) = {optimised:?}, with {multiplies} multiplies in place of {multiplies_before}");

    let expected = (0..20).flat_map(|i| (0..20).map(move |k| (2 * i - k) * (2 * k - i))).sum();
    assert_eq!([plain, optimised], [Val::Int(expected); 2]);
    // Little is left beyond the 20 * 20 * 20 products of elements.
    assert!(multiplies < 8_100 && multiplies_before > 24_000);

    // The parser reports the first two, and the verifier the third.
    for (source, expected) in [
        ("def main(n) = n + m", "bad.tiny:1:19: error: 'm' is not defined"),
        ("def main(n) = sum i < n i", "bad.tiny:1:25: error: expected ':'"),
        ("def main(n) = n[0, 0]", "bad.tiny:1:15: error: 'tiny.at' op"),
    ] {
        let error = parse::compile(&cx, "bad.tiny", source).unwrap_err().to_string();
        assert!(error.starts_with(expected), "{error}");
        println!("{error}");
    }
    Ok(())
}
