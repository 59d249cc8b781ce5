//! Why a product stays, and the pattern in a user's own set.

use oxlir::pass::{Reason, Remarks};
use oxlir::passes::analysis::scev::{Budget, ScalarEvolution};
use oxlir::passes::strength_reduce::{StrengthReducer, reduce_strength};
use oxlir::rewrite::{Greedy, Patterns, Stop};
use oxlir::{Context, Module};
use rstest::rstest;

use super::{GEMM, in_loop, products_in_loops, sink};

fn parse(text: &str) -> Module {
    Module::parse(&Context::new(oxlir::dialects::registry()), text).unwrap()
}

#[rstest]
#[case::extension(
    "%x = arith.index_cast %i : index to i8\n%y = arith.index_cast %x : i8 to index\n%r = arith.muli %y, %n : index",
    Reason::ExtensionMayWrap
)]
#[case::no_recurrence("%x = arith.xori %i, %n : index\n%r = arith.muli %x, %n : index", Reason::NoRecurrence)]
#[case::budget("%x = arith.muli %i, %i : index\n%r = arith.addi %x, %n : index", Reason::OverBudget)]
#[case::parallel(
    "scf.parallel (%p) = (%c0) to (%n) step (%c1) { %x = arith.muli %p, %n : index\n\"test.op\"(%x) : (index) -> () }
     %r = arith.addi %i, %n : index",
    Reason::CannotCarry
)]
#[case::affine_subscript(
    "%t = memref.alloca() : memref<9xindex>
     affine.for %j = 0 to 4 {
       %x = affine.apply affine_map<(d0) -> (d0 * 2)>(%j)
       affine.store %n, %t[%x] : memref<9xindex>
     }
     %r = arith.addi %i, %n : index",
    Reason::IllegalAffineSubscript
)]
fn one_remark_says_why(#[case] ops: &str, #[case] reason: Reason) {
    let (mut module, mut remarks) = (parse(&in_loop(&format!("{ops}{}", sink(&["%r"])))), Remarks::new(true));
    let body = module.function_mut("f").unwrap();
    let roots = body.roots().to_vec();
    let statistics = reduce_strength(
        body,
        &roots,
        &mut ScalarEvolution::new(body),
        Budget { carried: 1, ..Budget::default() },
        &mut remarks,
    );
    assert!(statistics.loops.is_empty());
    assert_eq!(remarks.into_vec().iter().map(|remark| remark.reason).collect::<Vec<_>>(), [reason]);
}

#[test]
fn the_pattern_converges_in_a_greedy_set() {
    let (mut module, mut remarks) = (parse(GEMM), Remarks::default());
    let body = module.function_mut("f").unwrap();
    let roots = body.roots().to_vec();
    let (mut scev, mut reducer) = (ScalarEvolution::new(body), StrengthReducer::new(Budget::default(), &mut remarks));
    let mut patterns = Patterns::new().with_stateful(|root, m| reducer.reduce(root, m));
    let outcome = patterns.apply_greedily(body, &roots, &mut scev, Greedy::default());
    assert_eq!(outcome.stop, Stop::Converged);
    scev.check_integrity(body).unwrap();
    module.verify().unwrap();
    assert_eq!(products_in_loops(&module), 0);
}
