//! The lowerings, and dialect conversion.

mod affine;
mod branches;
mod conversion;
mod flatten;

use oxlir::testing::{fuzz, seeds};
use rstest::rstest;

#[rstest]
#[case::affine("lower-affine")]
#[case::all("lower-affine,flatten-memref,convert-scf-to-cf")]
#[case::branches_among_affine_ops("convert-scf-to-cf")]
#[case::branches_simplified("convert-scf-to-cf,canonicalize")]
fn generated_programs_keep_their_meaning(#[case] passes: &str) {
    let summary = fuzz(passes, seeds(60));
    assert!(summary.changed_by(passes.split(',').next().unwrap()) * 4 > summary.compared, "{summary}");
}
