//! An `-opt` tool with all the flags of `oxlir-opt`, one more dialect and one more pass.

#[path = "loop_dialect/toy.rs"]
pub mod toy;

use oxlir::prelude::*;

fn main() -> std::process::ExitCode {
    let times_one = |op: toy::Times, m: Match| {
        let x = op.lhs(&m);
        (m.const_int(op.rhs(&m))? == 1).then(|| m.replace(|_| x))
    };
    let simplify = Pass::patterns("toy-simplify", move || Patterns::new().with(times_one));
    oxlir::driver::Opt::new("my-opt").with_dialect(&toy::TOY).with_pass(simplify).main()
}
