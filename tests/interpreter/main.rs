//! The interpreter, as its users see it. All programs and expected values are model-written.

mod api;
mod control;
mod extension;
mod memory;
mod scalars;

use oxlir::Module;
use oxlir::interpret::{Interpreter, Limits, Stop, StopKind, Val};

#[track_caller]
fn parse(text: &str) -> Module {
    Module::parse(&oxlir::context(), text).unwrap()
}

/// A `@main` that runs `ops` and returns `%r`. It has `%c0` to `%c9` of type `index`, and `%poison` too.
fn program(ty: &str, ops: &str) -> String {
    let constants: String = (0..10).map(|n| format!("%c{n} = arith.constant {n} : index ")).collect();
    format!("func.func @main() -> {ty} {{ {constants} %poison = ub.poison : index\n{ops}\nreturn %r : {ty} }}\n")
}

/// Runs `@main` with enough fuel for any test, and writes its result. A memref is its sizes and then its elements.
#[track_caller]
fn run(text: &str) -> Result<String, Stop> {
    let module = parse(text);
    let mut interpreter = Interpreter::with_limits(&module, Limits { fuel: 1_000_000, ..Limits::default() });
    Ok(match interpreter.call("main", &[])?[0] {
        Val::Buffer(buffer) => {
            let elements: Vec<_> = interpreter.read(buffer)?.iter().map(Val::to_string).collect();
            format!("{:?} {}", interpreter.sizes(buffer)?, elements.join(" "))
        }
        scalar => scalar.to_string(),
    })
}

/// Checks that `text` stops for `kind`, on `line`, with a message that holds `words`.
#[track_caller]
fn assert_stops(text: &str, kind: StopKind, line: u32, words: &str) {
    let stop = run(text).unwrap_err();
    assert_eq!((stop.kind, stop.diagnostic.position().unwrap().line), (kind, line), "{stop}");
    assert!(stop.diagnostic.message().contains(words), "{stop}");
}
