//! Tests of the dialects, and of the core through them. They are one binary, to link once.

extern crate oxlir_ir as oxlir;

mod affine;
mod builder;
mod cf;
mod declaration;
mod examples;
mod llvm;
mod memref;
mod models;
mod scalars;
mod storage;
mod text;
mod verifier;

use oxlir_ir::{Context, Module, OpRef, WalkOrder};

/// A context with every dialect.
fn context() -> Context {
    Context::new(oxlir_dialects::registry())
}

/// Reads and verifies `text`.
#[track_caller]
fn parse(text: &str) -> Module {
    Module::parse(&context(), text).unwrap()
}

/// `line: message` of the error that `text` gives.
#[track_caller]
fn error(text: &str) -> String {
    let error = Module::parse(&context(), text).unwrap_err();
    format!("{}: {}", error.position().expect("the error has a location").line, error.message())
}

/// A function whose `ops` start on line 2.
fn in_function(arguments: &str, ops: &str) -> String {
    format!("func.func @f({arguments}) {{\n{ops}\nreturn\n}}")
}

/// Runs `inspect` on the last of `ops`, within a function.
#[track_caller]
fn with_op<R>(arguments: &str, ops: &str, inspect: impl FnOnce(OpRef<'_>) -> R) -> R {
    let module = parse(&in_function(arguments, ops));
    inspect(module.walk(WalkOrder::Pre).take_while(|op| op.name() != "func.return").last().unwrap())
}
