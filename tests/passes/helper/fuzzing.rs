use std::collections::BTreeSet;

use oxlir::prelude::*;
use oxlir::testing::{Harness, Program, fuzz, run};
use rstest::rstest;

use super::{erase_all, failure, replace_products};

/// Hoists any op without regions that the structure allows, even a division that its loop guards.
fn reckless_licm(body: &mut Body, cx: &mut PassContext<'_>) -> oxlir::Result<()> {
    for op in body.walk_regions(cx.regions(), WalkOrder::Pre).collect::<Vec<_>>() {
        if let Some(owner) = body.parent_op(op).filter(|&owner| body.is::<scf::For>(owner))
            && body.regions(op).is_empty()
            && body.has_no_effects(op)
            && passes::licm::can_be_hoisted(body, op, body.regions(owner)[0])
        {
            body.move_op(op, InsertPoint::Before(owner));
        }
    }
    Ok(())
}

#[test]
fn a_wrong_pass_is_found_and_shrunk() {
    let found = Harness::new().try_fuzz(reckless_licm, 0..200).unwrap_err();
    assert!(found.program.size() <= 6 && Program::generate(found.seed).size() > 20, "{found}");
    assert!(found.problem.contains("stops after the passes") && found.problem.contains("undefined"), "{found}");

    // The report is enough to make it a test.
    let (text, arguments) = (found.program.text(), found.program.arguments());
    run("licm", text).call(Program::FUNCTION, arguments);
    failure(|| _ = run(reckless_licm, text).call(Program::FUNCTION, arguments));
    assert_eq!(failure(|| fuzz(reckless_licm, found.seed..found.seed + 1)), found.to_string());
}

#[rstest]
#[case::wrong_value(replace_products(|b, x, y| arith::addi(b, x, y)), "the call differs")]
#[case::lost_store(erase_all("llvm.store"), "the call differs")]
#[case::invalid(erase_all("scf.condition"), "error")]
#[case::panics(erase_all("arith.muli"), "a pass panics")]
fn each_kind_of_failure_is_reported(#[case] pass: Pass, #[case] part: &str) {
    let found = Harness::new().try_fuzz(pass, 0..200).unwrap_err();
    // A generated recurrence is one statement, which shrinks to about a dozen ops.
    assert!(found.problem.contains(part) && found.program.size() <= 14, "{found}");
}

#[test]
fn changes_are_counted_whatever_a_pass_claims() {
    let idle = Pass::function("idle", |_, _| Ok(()));
    let summary = fuzz(Pipeline::new().then(idle).then(replace_products(|b, x, y| arith::muli(b, y, x))), 0..20);
    assert_eq!((summary.changed_by("idle"), summary.compared + summary.discarded), (0, 20));
    assert!(summary.changed_by("replace-products") > 10, "{summary}");
}

#[test]
fn a_seed_gives_one_program() {
    assert_eq!(Program::generate(7).to_string(), Program::generate(7).to_string());
    assert_eq!((0..50).map(|seed| Program::generate(seed).to_string()).collect::<BTreeSet<_>>().len(), 50);
}

#[test]
fn shrinking_makes_only_valid_programs() {
    for seed in 0..3 {
        let (cx, mut tried) = (oxlir::context(), 0);
        let smallest = Program::generate(seed).shrink(|smaller| {
            Module::parse(&cx, smaller.text()).unwrap();
            tried += 1;
            tried % 4 == 0
        });
        assert!(smallest.size() < Program::generate(seed).size());
    }
}

#[test]
fn the_generator_covers_what_it_promises() {
    let text: String = (0..150).map(|seed| Program::generate(seed).to_string()).collect();
    let parts = "scf.for unsigned,scf.while,affine.for,affine.if,affine.load,scf.index_switch,scf.if,iter_args,: i1 {,: i64 {,nsw,nuw,exact,arith.extsi,\
        arith.trunci,arith.index_castui,arith.floordivsi,arith.select,index.mul,memref.subview,\
        memref.reinterpret_cast,inbounds,llvm.inttoptr,llvm.load,func.call";
    assert_eq!(parts.split(',').filter(|part| !text.contains(part)).collect::<Vec<_>>(), [""; 0]);
}
