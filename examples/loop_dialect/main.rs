//! A dialect with its own loop and integer ops gets LICM, scalar evolution, strength reduction and the interpreter.

mod toy;

use oxlir::passes::analysis::scev::ScalarEvolution;
use oxlir::prelude::*;

/// The function's result, and how many products it took.
fn run(module: &Module) -> Result<(Vec<Val>, u64), Diagnostic> {
    let mut interpreter = Interpreter::new(module);
    let results = interpreter.call("series", &[100.into(), 3.into()])?;
    Ok((results, interpreter.counts().get("toy.times").copied().unwrap_or(0)))
}

fn main() -> Result<(), Diagnostic> {
    // `k`, plus the sum of `i * k * k` for each `i` below `n`.
    let mut module = Module::build(&oxlir::context_with(&[&toy::TOY]), |m| {
        func::define(m, "series", [Type::I64, Type::I64], |b, [n, k]| {
            let square = || toy::times(b, b.named("k", k), k);
            toy::repeat(b, n, k, |i, sum| toy::plus(b, sum, toy::times(b, b.named("i", i), square())))
        })
    })?;
    let expected = vec![Val::from(3 + (0..100).map(|i| i * 9).sum::<i64>())];
    assert_eq!(run(&module)?, (expected.clone(), 200));

    let product = module.walk(WalkOrder::Pre).filter(|op| op.is::<toy::Times>()).last().unwrap();
    let mut scev = ScalarEvolution::new(product.body);
    let form = scev.of(product.body, product.results()[0]).unwrap();
    assert_eq!(scev.display(product.body, form).to_string(), "{0,+,(%k * %k)}<%i>");

    module.run(passes::licm::pass())?;
    assert_eq!(run(&module)?, (expected.clone(), 101));

    module.run(passes::strength_reduce::pass())?;
    assert_eq!(run(&module)?, (expected, 1));
    print!("{module}");
    Ok(())
}
