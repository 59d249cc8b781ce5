use std::fs;
use std::io::Write;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use expect_test::expect;
use rstest::rstest;

const LOOP: &str = r#"func.func @f(%n: index) {
  %a = arith.addi %n, %n : index
  scf.for %i = %n to %n step %n {
    %b = arith.addi %n, %n : index
    "test.op"(%a, %b) : (index, index) -> ()
  }
  return
}
"#;

const EMPTY_MODULE: &str = "module {\n}\n\n";

pub struct Run {
    pub code: i32,
    pub out: String,
    pub err: String,
}

pub fn spawn(command: &mut Command) -> Child {
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

fn start(folder: &Path, flags: &[&str]) -> Child {
    spawn(Command::new(env!("CARGO_BIN_EXE_oxlir-opt")).current_dir(folder).args(flags))
}

pub fn finish(mut child: Child, input: &str) -> Run {
    // A tool that refuses its flags does not read its input.
    let _ = child.stdin.take().unwrap().write_all(input.as_bytes());
    let output = child.wait_with_output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Run { code: output.status.code().unwrap(), out: text(output.stdout), err: text(output.stderr) }
}

fn opt(flags: &[&str], input: &str) -> Run {
    finish(start(Path::new("."), flags), input)
}

#[test]
fn passes_run_and_names_stay() {
    let run = opt(&["--licm", "-keep-names", "--verify-roundtrip", "--verify-each", "-"], LOOP);
    assert_eq!((run.code, run.err.as_str()), (0, ""));
    expect![[r#"
        module {
          func.func @f(%n: index) {
            %a = arith.addi %n, %n : index
            %b = arith.addi %n, %n : index
            scf.for %i = %n to %n step %n {
              "test.op"(%a, %b) : (index, index) -> ()
            }
            return
          }
        }

    "#]]
    .assert_eq(&run.out);
}

#[rstest]
#[case(&["--cse", "-licm", "-cse"], "cse,loop-invariant-code-motion,cse")]
#[case(&["-loop-invariant-code-motion", "--cse=", "--licm"], "loop-invariant-code-motion,cse,loop-invariant-code-motion")]
#[case(&["-pass-pipeline=builtin.module(func.func(cse))"], "func.func(cse)")]
#[case(&["--pass-pipeline", "builtin.module(cse)", "--mlir-disable-threading=true"], "cse")]
fn flags_spell_a_pipeline(#[case] flags: &[&str], #[case] steps: &str) {
    assert_eq!(opt(&[flags, &["--dump-pass-pipeline"]].concat(), LOOP).err, format!("builtin.module({steps})\n"));
}

#[rstest]
#[case(&["--lcim"], "", "--licm")]
#[case(&["-split-input-fle"], "", "--split-input-file")]
#[case(&["--cse=depth=1"], "", "has no option 'depth'")]
#[case(&["--cse", "--pass-pipeline=any()"], "", "cannot be used with")]
#[case(&["--pass-pipeline=func.func(cse)"], "", "cannot run a pipeline for 'func.func'")]
#[case(&["--mlir-print-ir-after=cs"], "", "did you mean 'cse'?")]
#[case(&["--inline"], "", "--upstream-pipeline runs those of MLIR")]
#[case(&["missing.mlir"], "", "cannot open input file 'missing.mlir'")]
#[case(&["-o", "missing/out.mlir"], "", "cannot open output file")]
#[case(&[], "\n \"other.op\"() : () -> ()", "<stdin>:2:")]
#[case(&["--allow-unregistered-dialect=false"], "\"other.op\"() : () -> ()", "unregistered")]
#[case(&[], "func.func @f() -> i32 {\n  return\n}", "<stdin>:2:3: error: ")]
fn mistakes_fail_with_a_message(#[case] flags: &[&str], #[case] input: &str, #[case] message: &str) {
    let run = opt(flags, input);
    assert_eq!((run.code, run.out.as_str()), (1, ""));
    assert!(run.err.contains(message), "{}", run.err);
}

#[rstest]
#[case(&["-version"], "oxlir-opt 0.")]
#[case(&["--help"], "--split-input-file")]
#[case(&["--show-dialects"], "builtin,")]
#[case(&["--list-passes"], "max-label-len=20")]
#[case(&["--mlir-print-op-generic"], "\"scf.for\"(")]
#[case(&["--mlir-print-debuginfo"], "#loc = loc(\"<stdin>\":0:0)")]
#[case(&["--mlir-print-debuginfo", "--mlir-print-local-scope"], "return loc(\"<stdin>\":7:3)")]
#[case(&["-o", "-"], "scf.for")]
fn standard_output_holds(#[case] flags: &[&str], #[case] text: &str) {
    let run = opt(flags, LOOP);
    assert!(run.code == 0 && run.out.contains(text), "{}{}", run.out, run.err);
}

#[rstest]
#[case(&["--mlir-pass-statistics"], "LoopInvariantCodeMotion\n  (S) 1 hoisted")]
#[case(&["--mlir-timing"], "%)    LoopInvariantCodeMotion")]
#[case(&["--mlir-print-ir-before-all"], "// -----// IR Dump Before CSE (cse) //----- //\nmodule {")]
#[case(&["--mlir-print-ir-after=cse,licm"], "}\n\n\n// -----// IR Dump After CSE (cse) //----- //")]
fn reports_go_to_standard_error(#[case] flags: &[&str], #[case] text: &str) {
    let run = opt(&[flags, &["--licm", "--cse"]].concat(), LOOP);
    assert!(run.err.contains(text), "{}", run.err);
    assert_eq!(run.out, opt(&["--licm", "--cse"], LOOP).out);
}

#[test]
fn the_graph_escapes_text() {
    let input = r#"%a = "odd.\22op\22\0A"() {"k\\" = "&<é"} : () -> i1 "test.op"(%a) : (i1) -> ()"#;
    expect![[r#"
        digraph G {
          subgraph cluster_0 {
          v0 [label = "builtin.module\l", shape = box];
          subgraph cluster_1 {
          v2 [label = "odd.\"op\"�\lk\\: \"&amp;<\\C3\\A9\"\l-> i1\l", shape = box];
          v3 [label = "test.op\l", shape = box];
          }
          }
          v2 -> v3 [style = dashed];
          v2 -> v3 [label = "0"];
        }
    "#]]
    .assert_eq(&opt(&["--view-op-graph=print-control-flow-edges", "--allow-unregistered-dialect"], input).err);
}

#[test]
fn parts_are_independent_and_keep_their_lines() {
    let run =
        opt(&["--split-input-file"], "module {}\r\n// -----\r\n%a = \r\n?\r\n// -----\r\nmodule {}\r\n// ---- \r\n");
    assert_eq!((run.code, run.out), (1, format!("{EMPTY_MODULE}// -----\n// -----\n{EMPTY_MODULE}")));
    assert!(
        run.err.contains("<stdin>:7:7: warning: near miss") && run.err.contains("<stdin>:3:5: error"),
        "{}",
        run.err
    );
    let run = opt(&["--split-input-file=//cut", "--output-split-marker=//next"], "//cut\n");
    assert_eq!(run.out, format!("{EMPTY_MODULE}//next\n{EMPTY_MODULE}"));
    assert_eq!(opt(&["--split-input-file"], "\n// -----").out, EMPTY_MODULE);
}

#[rstest]
#[case::same_line("@ // expected-error {{undeclared}}", "")]
#[case::ahead("// expected-error @+2 {{undeclared}}\n\n@", "")]
#[case::behind("@\n// expected-error@-1 {{undeclared}}\r\n", "")]
#[case::below("// expected-error @below {{undeclared}}\n@", "")]
#[case::above("@\n// expected-error @above {{undeclared}}", "")]
#[case::regex("// expected-error-re @below {{use {{o[a-f]}} undeclared}}\n@", "")]
#[case::later_part("// -----\n\n// expected-error @+1 {{undeclared}}\n@", "")]
#[case::note("// expected-note @+1 {{}}\nmodule @a {}\n// expected-error @+1 {{redefinition}}\nmodule @a {}", "")]
#[case::unexpected_note(
    "module @a {}\n// expected-error @+1 {{redefinition}}\nmodule @a {}",
    "1:1: error: unexpected note"
)]
#[case::unexpected("@", "error: unexpected error: use of undeclared")]
#[case::literal_is_no_regex("@ // expected-error-re {{use.*}}", "was not produced")]
#[case::wrong_line("// expected-error {{undeclared}}\n@", "1:4: error: expected error \"undeclared\" was not produced")]
#[case::wrong_kind("@ // expected-remark {{undeclared}}", "'error' diagnostic emitted when expecting a 'remark'")]
#[case::bad_regex("// expected-error-re {{a{{(}}}}", "invalid regular expression")]
fn diagnostics_are_checked(#[case] input: &str, #[case] complaint: &str) {
    let bad_op = "\"test.op\"(%missing) : (i1) -> ()";
    let lines: Vec<String> = input
        .split('\n')
        .map(|line| line.strip_prefix('@').map_or(line.into(), |rest| format!("{bad_op}{rest}")))
        .collect();
    let run = opt(&["-verify-diagnostics", "-split-input-file"], &lines.join("\n"));
    assert_eq!(
        (run.code, run.err.is_empty()),
        if complaint.is_empty() { (0, true) } else { (1, false) },
        "{}",
        run.err
    );
    assert!(run.err.contains(complaint), "{}", run.err);
}

#[test]
fn only_expected_diagnostics_can_be_checked() {
    assert_eq!(opt(&["--verify-diagnostics=only-expected"], "?").code, 0);
}

#[test]
fn an_output_file_changes_only_on_success() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("out.mlir");
    let run = |input| finish(start(folder.path(), &["--split-input-file", "-o", "out.mlir"]), input).code;
    assert_eq!((run("// -----\n?"), file.exists()), (1, false));
    assert_eq!((run(""), run("// -----\n?")), (0, 1));
    assert_eq!(fs::read_to_string(file).unwrap(), EMPTY_MODULE);
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
}

#[cfg(unix)]
#[test]
fn links_permissions_and_devices_survive() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let folder = tempfile::tempdir().unwrap();
    let (link, target) = (folder.path().join("link"), folder.path().join("target"));
    let run = |output| finish(start(folder.path(), &["-o", output]), "");
    symlink("target", &link).unwrap();
    assert_eq!(run("link").code, 0);
    fs::set_permissions(&target, fs::Permissions::from_mode(0o640)).unwrap();
    assert_eq!(run("link").code, 0);
    assert!(link.is_symlink());
    assert_eq!(fs::read_to_string(&target).unwrap(), EMPTY_MODULE);
    assert_eq!(fs::metadata(&target).unwrap().permissions().mode() & 0o777, 0o640);
    assert_eq!(run("/dev/null").code, 0);
    assert_eq!(run("/dev/stdout").out, EMPTY_MODULE);
}

#[test]
fn a_closed_pipe_is_quiet() {
    let mut child = start(Path::new("."), &[]);
    drop(child.stdout.take());
    let run = finish(child, LOOP);
    assert_eq!((run.code, run.err.as_str()), (0, ""));
}

#[rstest]
fn a_report_that_nobody_reads_stops_nothing(
    #[values("--print-scalar-evolution", "--view-op-graph", "--mlir-print-ir-after-all", "--mlir-timing")] flag: &str,
) {
    let mut child = start(Path::new("."), &[flag, "--licm"]);
    drop(child.stderr.take());
    let run = finish(child, LOOP);
    assert_eq!((run.code, run.out), (0, opt(&["--licm"], LOOP).out));
}

#[cfg(not(feature = "mlir"))]
#[rstest]
#[case("--emit-bytecode", b"module {}", "--emit-bytecode")]
#[case("--upstream-syntax", b"module {}", "--upstream-syntax")]
#[case("--upstream-pipeline=cse", b"module {}", "--upstream-pipeline")]
#[case("--cse", b"ML\xefR\x0d", "the input is bytecode")]
fn without_upstream_it_says_how_to_get_it(#[case] flag: &str, #[case] input: &[u8], #[case] subject: &str) {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("in"), input).unwrap();
    let run = finish(start(folder.path(), &[flag, "in"]), "");
    assert_eq!((run.code, run.out.as_str()), (1, ""));
    assert!(run.err.contains(subject) && run.err.contains("`--features mlir`"), "{}", run.err);
}

#[cfg(not(feature = "mlir"))]
#[test]
fn without_upstream_the_jit_says_how_to_get_it() {
    let mut command = Command::new(env!("CARGO_BIN_EXE_oxlir-run"));
    let child = command.args(["--jit", "-"]).stdin(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let run = finish(child, "func.func @main() { return }");
    assert_eq!(run.code, 1);
    assert!(run.err.contains("--jit") && run.err.contains("`--features mlir`"), "{}", run.err);
}

#[rstest]
#[case::stated_default(r#""memref.load"(%m, %i, %i) <{nontemporal = false}>"#)]
#[case::repeated_operand(r#""affine.load"(%m, %i, %i) <{map = affine_map<(d0, d1) -> (d0, d1)>}>"#)]
fn what_custom_syntax_normalises_survives_a_round_trip(#[case] load: &str) {
    let types = "(memref<2x2xi8>, index, index) -> i8";
    let input = format!("func.func @f(%m: memref<2x2xi8>, %i: index) {{\n{load} : {types}\nreturn\n}}");
    let run = opt(&["--verify-roundtrip"], &input);
    assert_eq!((run.code, run.err.as_str()), (0, ""));
}

#[rstest]
#[case::beside("out.mlir")]
#[case::in_place("in.mlir")]
fn a_large_file_gives_what_a_pipe_gives(#[case] output: &str) {
    let folder = tempfile::tempdir().unwrap();
    // Several megabytes, with code throughout and an output that is far shorter.
    let padded = |index| format!("// {}\n{}", "x".repeat(50_000), LOOP.replace("@f", &format!("@f{index}")));
    let text: String = (0..100).map(padded).collect();
    fs::write(folder.path().join("in.mlir"), &text).unwrap();
    assert_eq!(finish(start(folder.path(), &["in.mlir", "--licm", "-o", output]), "").code, 0);
    let written = fs::read_to_string(folder.path().join(output)).unwrap();
    assert_eq!(written.matches("func.func").count(), 100);
    assert_eq!(written, opt(&["--licm"], &text).out);
}

#[test]
fn remarks_point_at_the_source_only_on_request() {
    let text = "func.func @f(%a: memref<f32>, %b: memref<8xf32>) { affine.for %i = 0 to 8 {
%x = affine.load %a[] : memref<f32>
affine.store %x, %b[%i] : memref<8xf32>
} return }";
    let (quiet, run) = (opt(&["--licm"], text), opt(&["--licm", "--remarks"], text));
    assert_eq!((quiet.err.as_str(), &run.out), ("", &quiet.out));
    let remark = ":2:6: remark: 'affine.load' stays in its loop: it may alias the store at 3:1\n%x = affine.load";
    assert!(run.err.contains(remark) && run.err.contains(":3:1: note: the store is here"), "{}", run.err);
}

#[test]
fn deep_functions_are_read_optimised_and_written_on_workers() {
    let ty = format!("{}i1{}", "tuple<".repeat(1000), ">".repeat(1000));
    let (open, close) = ("scf.execute_region {\n".repeat(1000), "scf.yield }\n".repeat(1000));
    let function = |n| format!("func.func @f{n}() {{ {open} \"test.op\"() : () -> {ty}\n{close} return }}\n");
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("in.mlir"), (0..8).map(function).collect::<String>()).unwrap();
    let run = finish(start(folder.path(), &["in.mlir", "--cse", "--licm"]), "");
    assert_eq!((run.code, run.err.as_str(), run.out.matches(&ty).count()), (0, "", 8));
}
