//! Optimises here, and runs as machine code through upstream MLIR. It needs the feature `mlir`.

use oxlir::bridge::{Buffer, JitOptions, Upstream};
use oxlir::prelude::*;

fn main() -> Result<(), Diagnostic> {
    let mut module = Module::parse(&oxlir::context(), include_str!("gemm.mlir"))?;
    module.run(passes::optimize_loops::pass())?;

    let upstream = Upstream::new();
    let mut gemm = upstream.jit(&module, "gemm", &JitOptions::default())?;
    let (mut a, mut b, mut c) = ([1.0, 2.0, 3.0, 4.0], [5.0, 6.0, 7.0, 8.0], [0.0f64; 4]);
    let [x, y, product] = [&mut a, &mut b, &mut c].map(|matrix| Buffer::new(matrix).into());
    gemm.call(&mut [2.into(), x, y, product])?;
    assert_eq!(c, [19.0, 22.0, 43.0, 50.0]);
    println!("{c:?}");
    Ok(())
}
