//! Every op is tested from the example in its documentation.

use std::io::Write;
use std::process::{Command, Stdio};

use oxlir_ir::text::PrintOptions;
use oxlir_ir::{Module, OpDef, WalkOrder};

use crate::context;

fn all_ops() -> Vec<&'static OpDef> {
    context().registry().dialects().flat_map(|dialect| dialect.ops).copied().collect()
}

const SYNTAXES: [bool; 2] = [false, true];

fn print(module: &Module, generic: bool) -> String {
    module.to_text(PrintOptions { generic, ..PrintOptions::default() })
}

#[test]
fn every_op_has_an_example_that_round_trips_in_both_syntaxes() {
    let cx = context();
    for def in all_ops() {
        let read = |text: &str| Module::parse(&cx, text).unwrap_or_else(|error| panic!("{}: {error}", def.name));
        let modules: Vec<_> = def.examples().map(read).collect();
        let used = modules.iter().any(|module| module.walk(WalkOrder::Pre).any(|op| op.name() == def.name));
        assert!(used, "the documentation of {} has no example that uses it", def.name);
        for (module, generic) in modules.iter().flat_map(|module| SYNTAXES.map(|generic| (module, generic))) {
            let text = print(module, generic);
            assert!(
                read(&text).root().structurally_equals(module.root()),
                "{} changes when read back:\n{text}",
                def.name
            );
        }
    }
}

#[test]
#[ignore = "needs mlir-opt-22"]
fn every_example_prints_as_upstream_prints_it() {
    let examples: Vec<_> = all_ops().into_iter().flat_map(OpDef::examples).collect();
    for generic in SYNTAXES {
        let mut command = Command::new("mlir-opt-22");
        command
            .args(["--allow-unregistered-dialect", "--split-input-file"])
            .args(generic.then_some("--mlir-print-op-generic"));
        let mut upstream = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        upstream.stdin.take().unwrap().write_all(examples.join("\n// -----\n").as_bytes()).unwrap();
        let output = upstream.wait_with_output().unwrap();
        assert!(output.status.success(), "mlir-opt refuses an example");
        let printed = String::from_utf8(output.stdout).unwrap();
        assert_eq!(printed.split("// -----").count(), examples.len());
        for (example, expected) in examples.iter().zip(printed.split("// -----")) {
            assert_eq!(print(&crate::parse(example), generic).trim(), expected.trim());
        }
    }
}
