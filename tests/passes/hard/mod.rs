//! Deep, large and damaged inputs, through the library and every pass.

mod deep;
mod files;
mod large;
mod properties;

use oxlir::pass::Pipeline;
use oxlir::{Diagnostic, Module};

fn parse(text: impl AsRef<[u8]>) -> Result<Module, Diagnostic> {
    Module::parse(&oxlir::context(), text)
}

/// The message that refuses `text`, which must be located and short.
#[track_caller]
fn refusal(text: &str) -> String {
    let Err(error) = parse(text) else { panic!("the input was accepted") };
    assert!(error.position().is_some() && error.to_string().len() < 8000, "{error}");
    error.message().into()
}

fn joined(count: usize, separator: &str, item: impl FnMut(usize) -> String) -> String {
    (0..count).map(item).collect::<Vec<_>>().join(separator)
}

fn nest(depth: usize, open: &str, inner: &str, close: &str) -> String {
    format!("{}{inner}{}", open.repeat(depth), close.repeat(depth))
}

/// `@main`, where `body` has the arguments `%a` and `%m` and the constants `%c0`, `%c1` and `%true`.
fn function(body: &str) -> String {
    format!(
        "func.func @main(%a: index, %m: memref<?xindex>) {{
           %c0 = arith.constant 0 : index
           %c1 = arith.constant 1 : index
           %true = arith.constant true
           {body}
           return
         }}"
    )
}

fn in_loop(body: &str) -> String {
    function(&format!("scf.for %i = %c0 to %a step %c1 {{\n{body}\n}}"))
}

fn store(value: &str) -> String {
    format!("memref.store {value}, %m[%c0] : memref<?xindex>\n")
}

/// Runs each pass that transforms on a copy of `module`, and gives the verified results that differ from it.
fn after_each_pass(module: &Module) -> Vec<(&'static str, Module)> {
    let registry = oxlir::passes::registry();
    let transforms = registry.passes().iter().filter(|pass| !pass.name().starts_with("print-"));
    let results = transforms.filter_map(|pass| {
        let mut copy = module.clone();
        let report = Pipeline::new().then(pass.clone()).run(&mut copy);
        report.unwrap_or_else(|error| panic!("{}: {error}", pass.name())).changed.then_some((pass.name(), copy))
    });
    results.collect()
}

#[test]
fn integers_of_no_bits_go_through_every_pass() {
    let ops = "%none = arith.index_cast %a : index to i0
      %out:2 = scf.for %i = %c0 to %a step %c1 iter_args(%sum = %none, %least = %none) -> (i0, i0) {
        %x = arith.index_cast %i : index to i0
        %product = arith.muli %x, %none overflow<nsw> : i0
        %next = arith.addi %sum, %product : i0
        %lower = arith.minsi %least, %x : i0
        scf.yield %next, %lower : i0, i0
      }
      %both = arith.xori %out#0, %out#1 : i0
      %wide = arith.index_castui %both : i0 to index";
    let module = parse(function(&format!("{ops}\n{}", store("%wide")))).unwrap();
    assert!(after_each_pass(&module).iter().any(|&(pass, _)| pass == "unroll-loops"));
}
