//! Our passes on generated programs. docs/testing.md says how to run these for long.

use oxlir::testing::{fuzz, seeds};
use rstest::rstest;

#[rstest]
#[case::licm("licm")]
#[case::canonicalize("canonicalize")]
#[case::clean_up("cse,canonicalize,cse")]
#[case::guard_loops("guard-loops")]
#[case::cse("cse")]
#[case::dce("dce")]
#[case::strength_reduce("strength-reduce")]
#[case::exit_values("strength-reduce,loop-exit-values,strength-reduce")]
#[case::unroll("unroll-loops")]
#[case::unroll_by_three("licm,unroll-loops{factor=3},canonicalize")]
#[case::optimize_loops("optimize-loops")]
#[case::all("licm,strength-reduce,cse,strength-reduce,licm")]
fn generated_programs_keep_their_meaning(#[case] passes: &str) {
    let summary = fuzz(passes, seeds(100));
    // A run that changes or compares little proves little. Too few programs give no reliable share.
    if summary.compared + summary.discarded >= 100 {
        assert!(summary.discarded * 5 < summary.compared, "{summary}");
        assert!(summary.changed.iter().all(|&(_, changed)| changed * 2 > summary.compared), "{summary}");
    }
}

#[test]
fn promoted_cells_keep_their_meaning() {
    let summary = fuzz("licm,cse,promote-cells,guard-loops", seeds(100));
    println!("{summary}");
    assert!(summary.compared < 80 || summary.changed_by("promote-cells") * 10 > summary.compared, "{summary}");
}
