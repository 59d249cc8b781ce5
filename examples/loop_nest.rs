//! Builds a loop nest with scopes, and hoists each op as far as it can go.

use oxlir::prelude::*;

/// How many loops stand around each multiplication.
fn depths(module: &Module) -> Vec<usize> {
    let products = module.walk(WalkOrder::Pre).filter(|op| op.is::<arith::MulI>());
    products.map(|op| op.ancestors().filter(|outer| outer.is::<scf::For>()).count()).collect()
}

fn main() -> Result<(), Diagnostic> {
    let cx = oxlir::context();
    let grid = Type::memref(&cx, &[oxlir::DYNAMIC], Type::INDEX);
    // grid[i * n + j] = n * n
    let mut module = Module::build(&cx, |m| {
        func::define(m, "fill", [grid, Type::INDEX], |b, [grid, n]| {
            let (zero, one) = (arith::index(b, 0), arith::index(b, 1));
            scf::for_each(b, zero, n, one, |i| {
                scf::for_each(b, zero, n, one, |j| {
                    let position = arith::addi(b, arith::muli(b, i, n), j);
                    memref::store(b, arith::muli(b, n, n), grid, &[position]);
                });
            });
        })
    })?;
    assert_eq!(depths(&module), [2, 2]);

    module.run(passes::licm::pass())?;
    assert_eq!(depths(&module), [0, 1]);
    print!("{module}");
    Ok(())
}
