//! A user's loop gets descriptors and unrolling through the interfaces alone.

use oxlir::dialects::scf::{append_carried_by_results, carried_by_results};
use oxlir::prelude::*;
use oxlir::{Bound, Bounds, Carried, Induction, IntegerBuilder};
use smallvec::{SmallVec, smallvec};

use super::unrolling::unroll;

dialect!(TOY = "toy", ops(Span, Again));

/// Counts from `from` to `to` by `by`.
#[op("toy.span", builder = false, traits(RecursiveMemoryEffects), implements(LoopLike = Counts))]
struct Span {
    to: Operand<AnyInt>,
    from: Operand<AnyInt>,
    by: Operand<AnyInt>,
    inits: Operands<AnyType>,
    results: Outputs<AnyType>,
    body: SingleBlock,
}

/// Ends a trip.
#[op("toy.again", builder = false, traits(Pure, Terminator))]
struct Again {
    values: Operands<AnyType>,
}

struct Counts;

impl LoopLike for Counts {
    fn inductions(&self, body: &Body, op: Op) -> SmallVec<[Induction; 1]> {
        let variable = body.arguments(body.blocks(body.regions(op)[0])[0])[0];
        let [upper, lower, step] = [0, 1, 2].map(|index| Bound::Value(body.operands(op)[index]));
        smallvec![Induction { variable, lower, upper, step, unsigned: false }]
    }

    fn builder(&self) -> Option<&'static dyn IntegerBuilder> {
        Some(&arith::Integers)
    }

    fn can_set_induction(&self, _: &Body, _: Op) -> bool {
        true
    }

    fn set_induction(&self, body: &mut Body, op: Op, Bounds { lower, upper, step, .. }: Bounds) {
        [upper, lower, step].into_iter().enumerate().for_each(|(index, bound)| body.set_operand(op, index, bound));
    }

    fn carried(&self, body: &Body, op: Op) -> SmallVec<[Carried; 4]> {
        carried_by_results(body, op, body.regions(op)[0])
    }

    fn can_carry(&self, _: &Body, _: Op) -> bool {
        true
    }

    fn append_carried(&self, body: &mut Body, op: Op, inits: &[Value]) -> bool {
        append_carried_by_results(body, op, body.regions(op)[0], inits)
    }
}

pub fn module() -> Module {
    let text = r#"func.func @f(%n: i32) -> i32 {
      %one = arith.constant 1 : i32
      %r:3 = "toy.span"(%n, %one, %one, %one, %one, %one) ({
      ^bb0(%i: i32, %product: i32, %count: i32, %earlier: i32):
        %next = arith.muli %product, %earlier : i32
        %more = arith.addi %count, %n : i32
        "toy.again"(%next, %more, %i) : (i32, i32, i32) -> ()
      }) : (i32, i32, i32, i32, i32, i32) -> (i32, i32, i32)
      return %r#0 : i32
    }"#;
    Module::parse(&oxlir::context_with(&[&TOY]), text).unwrap()
}

#[test]
fn it_is_unrolled() {
    unroll(2, module()).expect(oxlir::testing::expect![[r#"
        module {
          func.func @f(%arg0: i32) -> i32 {
            %c1_i32 = arith.constant 1 : i32
            %c1_i32_0 = arith.constant 1 : i32
            %c2_i32 = arith.constant 2 : i32
            %0 = arith.maxsi %c1_i32, %arg0 : i32
            %1 = arith.subi %0, %c1_i32 : i32
            %2 = arith.remui %1, %c2_i32 : i32
            %3 = arith.subi %1, %2 : i32
            %4 = arith.addi %c1_i32, %3 : i32
            %5:4 = "toy.span"(%4, %c1_i32, %c2_i32, %c1_i32, %c1_i32, %c1_i32, %c1_i32_0) ({
            ^bb0(%arg1: i32, %arg2: i32, %arg3: i32, %arg4: i32, %arg5: i32):
              %8 = arith.muli %arg2, %arg4 : i32
              %9 = arith.addi %arg3, %arg0 : i32
              %10 = arith.addi %arg1, %c1_i32 : i32
              %11 = arith.muli %arg5, %arg1 : i32
              %12 = arith.addi %9, %arg0 : i32
              "toy.again"(%8, %12, %10, %11) : (i32, i32, i32, i32) -> ()
            }) {oxlir.unrolled} : (i32, i32, i32, i32, i32, i32, i32) -> (i32, i32, i32, i32)
            %6 = arith.muli %5#0, %5#3 : i32
            %7:3 = "toy.span"(%arg0, %4, %c1_i32, %6, %5#1, %5#2) ({
            ^bb0(%arg1: i32, %arg2: i32, %arg3: i32, %arg4: i32):
              %8 = arith.muli %arg2, %arg4 : i32
              %9 = arith.addi %arg3, %arg0 : i32
              "toy.again"(%8, %9, %arg1) : (i32, i32, i32) -> ()
            }) {oxlir.unrolled} : (i32, i32, i32, i32, i32, i32) -> (i32, i32, i32)
            return %7#0 : i32
          }
        }
    "#]]);
}
