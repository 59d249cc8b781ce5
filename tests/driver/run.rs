//! `oxlir-run`.

use std::process::Command;

use expect_test::expect;
use rstest::rstest;

use crate::cli::{Run, finish, spawn};

fn run(input: &str, words: &[&str]) -> Run {
    finish(spawn(Command::new(env!("CARGO_BIN_EXE_oxlir-run")).arg("-").args(words)), input)
}

fn echo(ty: &str, argument: &str) -> Run {
    run(&format!("func.func @main(%x: {ty}) -> {ty} {{ return %x : {ty} }}"), &[argument, "--fuel=1"])
}

const DIVIDE: &str = "func.func @divide(%a: i8, %b: i8) -> (i8, i8) {
  %q = arith.divsi %a, %b : i8
  %r = arith.remsi %a, %b : i8
  return %q, %r : i8, i8
}
func.func @outer(%b: i8) {
  %0:2 = call @divide(%b, %b) : (i8, i8) -> (i8, i8)
  return
}";

#[test]
fn results_go_to_the_output_and_counts_beside_it() {
    let run = run(DIVIDE, &["-e", "divide", "-7", "--count-ops", "2"]);
    assert_eq!((run.code, run.out.as_str()), (0, "-3\n-1\n"));
    let counts: Vec<_> = run.err.lines().map(str::trim).collect();
    assert_eq!(counts, ["1  arith.divsi", "1  arith.remsi", "1  func.return", "3  total"]);
}

#[test]
fn undefined_behaviour_is_located() {
    let run = run(DIVIDE, &["-e", "outer", "0"]);
    assert_eq!((run.code, run.out.as_str()), (1, ""));
    expect![[r#"
        <stdin>:2:8: error: 'arith.divsi' op has undefined behaviour: division by zero
          %q = arith.divsi %a, %b : i8
               ^
        <stdin>:7:10: note: called from here
          %0:2 = call @divide(%b, %b) : (i8, i8) -> (i8, i8)
                 ^
    "#]]
    .assert_eq(&run.err);
}

#[rstest]
#[case("i8", "255", "-1")]
#[case("i8", "0x80", "-128")]
#[case("i1", "true", "-1")]
#[case("i128", "-170141183460469231731687303715884105728", "-170141183460469231731687303715884105728")]
#[case("f64", "-1e-3", "-0.001")]
#[case("f32", "-inf", "-inf")]
#[case("f16", "0x3C00", "1.0")]
#[case("memref<?x2xi8>", "[[1,-2], [ 3, 4 ]]", "[[1, -2], [3, 4]]")]
#[case("memref<?xf32>", "[]", "[]")]
#[case("memref<index>", "-5", "-5")]
fn arguments_are_read_by_type(#[case] ty: &str, #[case] argument: &str, #[case] expected: &str) {
    let run = echo(ty, argument);
    assert_eq!((run.out.trim(), run.err.as_str()), (expected, ""));
}

#[rstest]
#[case("i8", "256")]
#[case("i8", "-129")]
#[case("i8", "true")]
#[case("index", "1.5")]
#[case("f16", "0x10000")]
#[case("memref<2xi8>", "[1]")]
#[case("memref<?x?xi8>", "[[1], [2, 3]]")]
#[case("memref<?xi8>", "[1,]")]
#[case("memref<?xi8>", "[1")]
#[case("memref<?xi8>", "[1] 2")]
#[case("!llvm.ptr", "0")]
fn bad_arguments_are_refused(#[case] ty: &str, #[case] argument: &str) {
    let run = echo(ty, argument);
    assert_eq!(
        (run.code, run.err),
        (1, format!("error: cannot read the argument '{argument}' as a value of type '{ty}'\n"))
    );
}

#[rstest]
#[case(&[], "there is no function 'main'")]
#[case(&["-e", "divide", "1"], "'divide' takes the arguments (i8, i8), but got 1")]
#[case(&["-e", "outer", "1", "--fuel", "2"], "--fuel sets this limit")]
#[case(&["-e", "outer", "1", "--max-depth", "1"], "--max-depth sets this limit")]
#[case(&["-e", "outer", "1", "--memory-limit", "10"], "--memory-limit sets this limit")]
#[case(&["--memory-limit", "lots"], "expected a size")]
fn failures_say_why(#[case] words: &[&str], #[case] message: &str) {
    let run = run(DIVIDE, words);
    assert_eq!(run.code, 1);
    assert!(run.err.contains(message), "{}", run.err);
}

#[test]
fn a_misspelt_entry_gets_a_suggestion() {
    let run = run(DIVIDE, &["-e", "divdie"]);
    assert_eq!((run.code, run.err.as_str()), (1, "error: there is no function 'divdie'; did you mean 'divide'?\n"));
}
