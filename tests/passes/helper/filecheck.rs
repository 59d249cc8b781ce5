//! The verdicts are those of FileCheck 22, except where a test says otherwise.

use oxlir::testing::{FileCheck, expect};
use rstest::rstest;

/// In both texts `;` ends a line, and in `checks` each line lacks its leading `CHECK`.
fn verdict(checks: &str, output: &str) -> oxlir::Result<()> {
    let checks: String = checks.split(';').map(|line| format!("// CHECK{line}\n")).collect();
    FileCheck::new(&checks)?.run(&output.replace(';', "\n"))
}

#[rstest]
#[case::in_order(": a;: b", "a;x;b;", "b;a;")]
#[case::on_one_line(": a;: a", "a a;", "a;")]
#[case::whitespace(": a \t b", "a\t\tb;", "ab;")]
#[case::line_ends(": a{{$}}", "a\r;", "a b;")]
#[case::line_start(": {{^}}a", "b;a;", "ba;")]
#[case::next(": a;-NEXT: b", "a;x b;", "a;;b;")]
#[case::next_takes_the_first_match(": a;-NEXT: b", "a;b;", "a b;b;")]
#[case::same(": a;-SAME: b", "a b;", "a;b;")]
#[case::empty(": a;-EMPTY:;-NEXT: b", "a;;b;", "a; ;b;")]
#[case::two_empty(": a;-EMPTY:;-EMPTY:", "a;;;b;", "a;;b;;")]
#[case::not_between(": a;-NOT: x;: b", "x;a;b;x;", "a;x;b;")]
#[case::not_before("-NOT: x;: a", "a x;", "x a;")]
#[case::not_after(": a;-NOT: x;-NOT: y", "x a;", "a;y;")]
#[case::not_alone("-NOT: x", "a;", "x;")]
#[case::count("-COUNT-3: a;-NOT: a", "a a;a;", "a a;a;a;")]
#[case::count_too_few("-COUNT-2: a", "a;a;", "a;")]
#[case::label_confines("-LABEL: f;: a;-LABEL: g", "f;a;g;", "f;g;a;g;")]
#[case::label_confines_not("-LABEL: f;-NOT: a;-LABEL: g", "f;g;a;", "f;a;g;")]
#[case::dag("-DAG: a;-DAG: b;: c", "b;a;c;", "b;c;a;")]
#[case::dag_does_not_overlap("-DAG: a;-DAG: a", "a a;", "a;")]
#[case::not_orders_dags("-DAG: a;-NOT: x;-DAG: b", "a;b;x;", "b;a;")]
#[case::not_between_dags("-DAG: a;-NOT: x;-DAG: c;-DAG: b", "a;b;x;c;", "a;x;b;c;")]
#[case::next_after_dag(": s;-DAG: b;-DAG: a;-NEXT: c", "s;a;b;c;", "s;a;b;;c;")]
#[case::text_is_plain(": a.(b)*", "a.(b)*;", "ax(b);")]
#[case::regex(": a{{b|c}}d", "acd;", "ab;")]
#[case::dot_stays_on_its_line(": a{{.*}}b", "a x b;", "a;b;")]
#[case::negation_stays_on_its_line(": a{{[^x]*}}b", "a y b;", "a;b;")]
#[case::classes(": {{[][:digit:]\\]+}}!", "]1\\!;", "a!;")]
#[case::brackets_as_text(": {{\\[\\[}}a{{[[]}}", "[[a[;", "[a[;")]
#[case::brace_as_text(": {{{a}}", "{a;", "a;")]
#[case::variable(": [[V:%[0-9]+]] =;: use [[V]]", "%1 =;use %1;", "%1 =;use %2;")]
#[case::variable_on_one_line(": [[V:[a-z]]]0[[V]]0", "a0b0b0;", "a0b0;")]
#[case::variable_after_a_group(": {{(x|y)}} [[V:.]];: [[V]]!", "x a;a!;", "x a;x!;")]
#[case::variable_is_text(": [[V:a.]];: [[V]]", "a.;a.;", "a.;ab;")]
#[case::variable_again(": [[V:a]];: [[V:b]];: [[V]]", "a b b;", "a b a;")]
#[case::variable_in_brackets(": [[V:a]];: m[[[V]]]", "a m[a];", "a m[b];")]
#[case::literal("{LITERAL}: [[1]] {{x}}", "[[1]] {{x}};", "1 x;")]
#[case::other_prefixes(": a;-OTHER: b;S: c", "a;", "b;")]
fn matches_one_output_and_not_the_other(#[case] checks: &str, #[case] good: &str, #[case] bad: &str) {
    verdict(checks, good).unwrap();
    verdict(checks, bad).unwrap_err();
}

#[rstest]
#[case(" a", "there is no `CHECK:` line")]
#[case(":", "has no pattern")]
#[case("-DAG: a;-NEXT: b", "has no earlier match")]
#[case(": a;-EMPTY: b", "takes no pattern")]
#[case("-COUNT-0: a", "needs a positive count")]
#[case("-DAG-NOT: a", "combines -NOT")]
#[case("-LABEL: [[V:a]]", "cannot define or use")]
#[case(": {{a", "without `}}`")]
#[case(": [[V:a", "without `]]`")]
#[case(": {{(a}}", "invalid regular expression")]
#[case(": [[1, 2]]", "invalid variable name")]
#[case("-NOT: [[V]]", "V, which is not defined")]
fn a_wrong_directive_is_an_error(#[case] checks: &str, #[case] part: &str) {
    let error = verdict(checks, "a;b;").unwrap_err();
    assert!(error.message().contains(part), "{error}");
}

/// FileCheck has these.
#[rstest]
fn numeric_expressions_are_refused(#[values(": [[#N:]]", ": [[@LINE]]")] checks: &str) {
    assert!(verdict(checks, "1;").unwrap_err().message().contains("not supported"));
}

#[test]
fn comments_and_longer_words_hold_no_directive() {
    let checks = "COM: CHECK: x\nRUN: tool CHECK: x\nMY-CHECK: x\ncode // CHECK: a\nOWN: b";
    FileCheck::new(checks).unwrap().run("a").unwrap();
    FileCheck::with_prefix(checks, "OWN").unwrap().run("b").unwrap();
}

#[test]
fn an_error_shows_the_directive_its_variables_and_the_place() {
    let error = verdict(": [[V:%.]] = one;-NEXT: use [[V]]", "start;%a = one;other;use %a").unwrap_err();
    expect![[r#"
        `CHECK-NEXT: use [[V]]` on line 2 is not on the line after the previous match
          with V = "%a"
            1 | start
            2 | %a = one
            3 | other
            4 | use %a  <-- it matches here"#]]
    .assert_eq(error.message());
}
