//! Loops, branches and calls.

use oxlir::interpret::StopKind;
use rstest::rstest;

use crate::{assert_stops, program, run};

/// Appends the digit `%i` to `%s`, so that a result shows the order of a loop's trips.
const APPEND: &str = "%t = affine.apply affine_map<(s, i) -> (s * 10 + i)>(%s, %i)";

#[rstest]
#[case::counted(
    "%r = scf.for %i = %c1 to %c8 step %c3 iter_args(%s = %c9) -> index { APPEND scf.yield %t : index }",
    9147
)]
#[case::no_trip("%r = scf.for %i = %c8 to %c1 step %c3 iter_args(%s = %c9) -> index { scf.yield %poison : index }", 9)]
#[case::swapped(
    "%s, %i = scf.for %k = %c0 to %c3 step %c1 iter_args(%a = %c1, %b = %c2) -> (index, index) {
       scf.yield %b, %a : index, index
     }
     APPEND %r = index.add %t, %c0",
    21
)]
#[case::while_(
    "%n, %r = scf.while (%i = %c3, %s = %c0) : (index, index) -> (index, index) {
       APPEND %more = index.cmp ne(%i, %c0)
       scf.condition(%more) %i, %t : index, index
     } do { ^bb0(%i: index, %s: index): %j = index.sub %i, %c1 scf.yield %j, %s : index, index }",
    3210
)]
#[case::if_(
    "%no = arith.constant false
     %r = scf.if %no -> index { scf.yield %poison : index } else { scf.yield %c2 : index }",
    2
)]
#[case::index_switch(
    "%r = scf.for %k = %c0 to %c3 step %c1 iter_args(%s = %c0) -> index {
       %i = scf.index_switch %k -> index
         case 2 { scf.yield %c7 : index } case 0 { scf.yield %c5 : index } default { scf.yield %c6 : index }
       APPEND scf.yield %t : index
     }",
    567
)]
#[case::blocks(
    "%r = scf.execute_region -> index {
       cf.br ^loop(%c1, %c0 : index, index)
     ^loop(%i: index, %s: index):
       APPEND %j = index.add %i, %c1 %flag = index.casts %i : index to i8
       cf.switch %flag : i8, [default: ^loop(%j, %t : index, index), -1: ^never, 3: ^last]
     ^never: ub.unreachable
     ^last: %yes = arith.constant true cf.cond_br %yes, ^done(%t : index), ^done(%poison : index)
     ^done(%u: index): scf.yield %u : index
     }",
    123
)]
#[case::parallel(
    "%r = scf.parallel (%x, %y) = (%c0, %c1) to (%c4, %c3) step (%c3, %c1) init (%c9) -> index {
       %sum = index.add %x, %y
       scf.reduce(%sum : index) { ^bb0(%s: index, %i: index): APPEND scf.reduce.return %t : index }
     }",
    91245
)]
#[case::forall(
    "%m = memref.alloca() : memref<index> memref.store %c0, %m[] : memref<index>
     scf.forall (%x, %y) in (2, %c3) {
       %s = memref.load %m[] : memref<index> %i = index.add %x, %y APPEND memref.store %t, %m[] : memref<index>
     }
     %r = memref.load %m[] : memref<index>",
    12123
)]
#[case::affine_for(
    "%r = affine.for %i = max affine_map<()[n] -> (1, n)>()[%c2] to min affine_map<()[n] -> (n, 9)>()[%c7] step 2
       iter_args(%s = %c0) -> index { APPEND affine.yield %t : index }",
    246
)]
#[case::affine_parallel(
    "%sum, %product = affine.parallel (%x, %y) = (1, 0) to (3, 2) reduce (\"addi\", \"muli\") -> (i8, i8) {
       %n = index.casts %x : index to i8 affine.yield %n, %n : i8, i8
     }
     %i = index.casts %sum : i8 to index %s = index.casts %product : i8 to index
     APPEND %r = index.add %t, %c0",
    46
)]
#[case::affine_if(
    "%r = affine.for %k = 0 to 5 iter_args(%s = %c0) -> index {
       %i = affine.if affine_set<(k) : (k mod 2 == 0, k - 1 >= 0)>(%k) -> index {
         affine.yield %k : index
       } else { affine.yield %c1 : index }
       APPEND affine.yield %t : index
     }",
    11214
)]
#[case::affine_division("%r = affine.apply affine_map<(n) -> ((-n) floordiv 2 * 100 + (-n) ceildiv 2 * 10 + (-n) mod 4)>(%c7)", -429)]
#[case::affine_min("%r = affine.min affine_map<(n) -> (n, 5 - n, 0)>(%c7)", -2)]
#[case::affine_max("%r = affine.max affine_map<(n) -> (n, 5 - n, 0)>(%c7)", 7)]
#[case::digits(
    "%n = index.constant -7
     %d:3 = affine.delinearize_index %n into (%c2, 3) : index, index, index
     %r = affine.linearize_index disjoint [%d#0, %d#1, %d#2] by (10, 10) : index",
    -188
)]
fn gives(#[case] ops: &str, #[case] expected: i64) {
    assert_eq!(run(&program("index", &ops.replace("APPEND", APPEND))).unwrap(), expected.to_string());
}

#[rstest]
#[case::signed("", [-100, 100, 27], Ok(8))]
#[case::distance_overflows("", [-128, 126, 127], Ok(2))]
#[case::last_increment_overflows("", [120, 127, 5], Err("the induction variable overflows"))]
#[case::zero_step("", [5, 0, 0], Err("the step 0 is not positive"))]
#[case::negative_step("", [0, 5, -1], Err("the step -1 is not positive"))]
#[case::unsigned("unsigned", [100, -56, 10], Ok(10))]
#[case::unsigned_large_step("unsigned", [0, 5, -128], Ok(1))]
#[case::unsigned_overflow("unsigned", [0, -1, 100], Err("the induction variable overflows"))]
fn trips_of_a_loop_over_i8(#[case] flag: &str, #[case] numbers: [i8; 3], #[case] expected: Result<u32, &str>) {
    let [lower, upper, step] = numbers;
    let ops = format!(
        "%l = arith.constant {lower} : i8 %u = arith.constant {upper} : i8 %s = arith.constant {step} : i8
         %r = scf.for {flag} %i = %l to %u step %s iter_args(%n = %c0) -> index : i8 {{
           %m = index.add %n, %c1 scf.yield %m : index
         }}"
    );
    match expected {
        Ok(trips) => assert_eq!(run(&program("index", &ops)).unwrap(), trips.to_string()),
        Err(words) => assert_stops(&program("index", &ops), StopKind::Undefined, 3, words),
    }
}

#[rstest]
#[case("scf.if %bad {}", "the condition is poison")]
#[case("scf.while : () -> () { scf.condition(%bad) } do { scf.yield }", "the condition is poison")]
#[case("cf.cond_br %bad, ^next, ^next ^next:", "the condition is poison")]
#[case("cf.assert %bad, \"\"", "the condition is poison")]
#[case("cf.switch %bad : i1, [default: ^next] ^next:", "the selector is poison")]
#[case("scf.index_switch %poison default { scf.yield }", "the selector is poison")]
#[case("scf.for %i = %poison to %c0 step %c1 {}", "the lower bound is poison")]
#[case("scf.for %i = %c0 to %poison step %c1 {}", "the upper bound is poison")]
#[case("scf.for %i = %c0 to %c0 step %poison {}", "the step is poison")]
#[case(
    "scf.parallel (%i, %j) = (%c0, %c0) to (%c0, %poison) step (%c1, %c1) { scf.reduce }",
    "the upper bound is poison"
)]
#[case("affine.for %i = 0 to affine_map<()[n] -> (n * 4611686018427387904)>()[%c2] {}", "the upper bound is poison")]
#[case("affine.if affine_set<(n) : (1 == 0, n >= 0)>(%poison) {}", "the condition is poison")]
#[case("%x = affine.apply affine_map<()[n] -> (1 mod n)>()[%c0]", "a divisor is 0")]
#[case("%x:2 = affine.delinearize_index %c1 into (%c0) : index, index", "a size is 0")]
#[case("call @ignore(%poison) : (index) -> ()", "argument #0 is poison")]
#[case("%f = ub.poison : () -> () call_indirect %f() : () -> ()", "the callee is poison")]
#[case("return %poison : index ^next:", "returned value #0 is poison")]
#[case("ub.unreachable ^next:", "it was reached")]
fn undefined(#[case] ops: &str, #[case] words: &str) {
    let main = program("index", &format!("%bad = ub.poison : i1 %r = index.constant 0\n{ops}"));
    assert_stops(&(main + "func.func @ignore(%x: index) { return }"), StopKind::Undefined, 3, words);
}

#[rstest]
#[case("\"other.op\"() : () -> ()", "no model")]
#[case("%v = arith.constant dense<1> : vector<2xi8>", "type 'vector<2xi8>' is not supported")]
#[case("%v = arith.constant 1 : i129", "type 'i129' is not supported")]
#[case("%v = arith.constant 1.0 : f128", "type 'f128' is not supported")]
#[case("%v = memref.alloc() : memref<2xcomplex<f32>>", "type 'complex<f32>' is not supported")]
#[case("func.call @external() : () -> ()", "'@external' has no body")]
fn what_is_not_supported_stops_only_when_reached(#[case] op: &str, #[case] words: &str) {
    let text = |reached: bool| {
        let ops = format!("%go = arith.constant {reached} %r = index.constant 1\nscf.if %go {{ {op} }}");
        program("index", &ops) + "func.func private @external()"
    };
    assert_eq!(run(&text(false)).unwrap(), "1");
    assert_stops(&text(true), StopKind::Unsupported, 3, words);
}

#[test]
fn a_failed_assertion_shows_its_message() {
    let text = program("i1", "%r = arith.constant false cf.assert %r, \"too\\0Afew\"");
    assert_stops(&text, StopKind::Assertion, 2, "failed: too\\nfew");
}

#[test]
fn functions_recurse_and_are_values() {
    let main = program(
        "index",
        "%f = func.constant @factorial : (index) -> index %r = call_indirect %f(%c6) : (index) -> index",
    );
    let factorial = "func.func @factorial(%n: index) -> index {
        %one = index.constant 1
        %done = index.cmp sle(%n, %one)
        cf.cond_br %done, ^done, ^more
      ^done: return %one : index
      ^more:
        %m = index.sub %n, %one
        %rest = call @factorial(%m) : (index) -> index
        %product = index.mul %n, %rest
        return %product : index
      }";
    assert_eq!(run(&(main + factorial)).unwrap(), "720");
}

#[test]
fn endless_recursion_stops_without_overflowing_the_stack() {
    assert_stops("func.func @main() { call @main() : () -> () return }", StopKind::Depth, 1, "100000 nested calls");
}

#[test]
fn an_empty_dimension_ends_a_parallel_loop_at_once() {
    let ops = "%r = index.constant 0x7fffffffffffffff scf.forall (%i, %j) in (%r, 0) {}";
    assert_eq!(run(&program("index", ops)).unwrap(), i64::MAX.to_string());
}

#[test]
fn the_deepest_regions_run() {
    let loops: String = (0..1900).map(|n| format!("scf.for %i{n} = %c0 to %c1 step %c1 {{")).collect();
    let ops = loops + &"}".repeat(1900) + "%r = index.constant 1";
    assert_eq!(run(&program("index", &ops)).unwrap(), "1");
}
