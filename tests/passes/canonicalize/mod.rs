//! Each case is a function's body before and after.

mod affine;
mod control;
mod extension;
mod memory;
mod scalars;

use std::fmt::Write;

use oxlir::testing::{expect, run};

/// A function around `body`. It defines `%3_i8`, `%-1_index`, `%true` and the like where `body` names them, and reads
/// `use %a : t` as an op that needs `%a`.
pub fn function(body: &str) -> String {
    let mut text = String::from(
        "func.func @f(%x: i8, %y: i8, %w: i32, %c: i1, %d: i1, %i: index, %n: index, %f: f32, %v: vector<2xi8>,
                      %m: memref<?xi8>, %p: !llvm.ptr) {
           %true = arith.constant true  %false = arith.constant false\n",
    );
    let words = body.split(|c: char| !c.is_alphanumeric() && !"%-_".contains(c));
    let names: std::collections::BTreeSet<_> =
        words.filter_map(|word| word.strip_prefix('%')?.split_once('_')).collect();
    for (number, ty) in names {
        writeln!(text, "%k{number}_{ty} = arith.constant {number} : {ty}").unwrap();
    }
    for statement in body.split(';') {
        let named = |part: &str| part.split([' ', ',', ']', ')']).next().is_some_and(|name| name.contains('_'));
        let parts = statement.split('%').enumerate();
        let statement: String = parts
            .map(|(n, part)| format!("{}{part}", ["", "%", "%k"][usize::from(n > 0) * (1 + usize::from(named(part)))]))
            .collect();
        match statement.trim().strip_prefix("use ").and_then(|rest| rest.split_once(':')) {
            Some((values, types)) => writeln!(text, "\"test.op\"({values}) : ({types}) -> ()").unwrap(),
            None => writeln!(text, "{statement}").unwrap(),
        }
    }
    text + "return }"
}

/// Asserts that `passes` make `after` of `before`, and then change nothing. The place of integer constants is ignored.
#[track_caller]
pub fn assert_becomes(passes: &str, before: &str, after: &str) {
    let is_constant = |line: &&str| {
        ["%c", "%true", "%false"].iter().any(|name| line.trim().starts_with(name))
            && line.contains("arith.constant")
            && !line.contains("%cst")
    };
    let shown = |text: String| text.lines().filter(|line| !is_constant(line)).collect::<Vec<_>>().join("\n");
    let (found, wanted) =
        (run(passes, function(before)).text(), run(|_: &mut oxlir::Module| (), function(after)).text());
    let (shown_found, shown_wanted) = (shown(found.clone()), shown(wanted));
    assert!(shown_found == shown_wanted, "found\n{shown_found}\nwanted\n{shown_wanted}");
    run(passes, found).unchanged();
}

/// An empty `after` means that nothing is left, and `same` that nothing changes.
#[track_caller]
fn becomes(before: &str, after: &str) {
    assert_becomes("canonicalize", before, if after == "same" { before } else { after });
}

#[test]
fn constants_are_uniqued_at_the_entry_of_what_holds_them() {
    let text = r#"func.func @f(%c: i1) {
      "test.op"() : () -> ()
      scf.if %c {
        %a = arith.constant 2 : i32
        %b = index.constant 2
        "test.op"(%a, %b) : (i32, index) -> ()
      }
      %d = arith.constant 2 : i32
      "other.kernel"(%d) ({
        "test.op"() : () -> ()
        %e = arith.constant 2 : i32
        "test.op"(%e) : (i32) -> ()
      }) : (i32) -> ()
      return
    }"#;
    run("canonicalize", text).expect(expect![[r#"
        module {
          func.func @f(%arg0: i1) {
            %c2_i32 = arith.constant 2 : i32
            %idx2 = index.constant 2
            "test.op"() : () -> ()
            scf.if %arg0 {
              "test.op"(%c2_i32, %idx2) : (i32, index) -> ()
            }
            "other.kernel"(%c2_i32) ({
              %c2_i32_0 = arith.constant 2 : i32
              "test.op"() : () -> ()
              "test.op"(%c2_i32_0) : (i32) -> ()
            }) : (i32) -> ()
            return
          }
        }
    "#]]);
}

#[test]
fn a_graph_with_a_cycle_is_left_alone() {
    let text = r#"%one = arith.constant 1 : i32
      %a = arith.addi %b, %one : i32
      %b = arith.addi %a, %one : i32
      "test.op"(%b) : (i32) -> ()"#;
    run("canonicalize", text).unchanged();
}

#[test]
fn long_chains_and_deep_nests_settle() {
    let chain: String = (0..5000).map(|n| format!("%a{} = arith.addi %a{n}, %1_i32 : i32;", n + 1)).collect();
    becomes(
        &format!("%a0 = arith.addi %w, %0_i32 : i32; {chain} use %a5000 : i32"),
        "%a = arith.addi %w, %5000_i32 : i32; use %a : i32",
    );
    becomes(&format!("{}; use %x : i8; {}", "scf.if %true {".repeat(500), "}".repeat(500)), "use %x : i8");
    let branch = |n| format!("^b{n}(%t{n}: i1): cf.cond_br %t{n}, ^b{}(%true : i1), ^b{0}(%d : i1);", n + 1);
    let branches: String = (0..200).map(branch).collect();
    becomes(&format!("cf.br ^b0(%true : i1); {branches} ^b200(%t: i1): ; use %t : i1"), "use %true : i1");
}
