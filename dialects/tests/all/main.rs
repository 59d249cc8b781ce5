//! Tests of the dialects, and of the core through them. They are one binary, to link once.

mod builder;
mod declaration;
mod examples;
mod memref;
mod storage;
mod text;
mod verifier;

use oxlir_ir::{Context, Module};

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
