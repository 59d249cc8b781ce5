//! Operations on expressions: operands, users, scopes, other trips.

use fastrand::Rng;
use oxlir::passes::analysis::scev::{Expr, Expressions, LoopId, MAX_SCOPE_SEARCH, Point, ScalarEvolution, ScopeBound};
use oxlir::prelude::*;
use rstest::rstest;

use super::property::Numbers;
use super::{loop_of, named, parse};

const SIBLINGS: &str = "scf.for %i = %a to %b step %c : i32 {}
    scf.for %j = %a to %b step %c : i32 {}
    scf.for %k = %a to %b step %c : i32 {}";
const NEST: &str = "scf.for %i = %a to %b step %c : i32 {
      scf.for %j = %a to %b step %c : i32 { scf.for %k = %a to %b step %c : i32 {} }
    }";

/// Runs `test` with the loops `%i`, `%j` and `%k` of `ops`, and five unknowns.
fn with_loops(ops: &str, test: impl FnOnce(&Body, &mut ScalarEvolution, [LoopId; 3], [Expr; 5])) {
    let mut module = parse(&format!("func.func @f(%a: i32, %b: i32, %c: i32, %d: i32, %e: i32) {{ {ops}\nreturn }}"));
    let body = &*module.function_mut("f").unwrap();
    let mut scev = ScalarEvolution::new(body);
    let loops = ["i", "j", "k"].map(|name| loop_of(body, &mut scev, name));
    let unknowns = ["a", "b", "c", "d", "e"].map(|name| scev.of(body, named(body, name)).unwrap());
    test(body, &mut scev, loops, unknowns);
    scev.check_integrity(body).unwrap();
}

/// Checks, for each subset of `loops`, that the two directions are inverses and move one trip.
fn check_shifts(exprs: &mut Expressions, expr: Expr, loops: [LoopId; 3]) {
    for subset in 0..8 {
        let chosen: Vec<LoopId> = (0..3).filter(|bit| subset >> bit & 1 == 1).map(|bit| loops[bit]).collect();
        let (later, earlier) = (exprs.denormalize(expr, &chosen).unwrap(), exprs.normalize(expr, &chosen).unwrap());
        assert_eq!([exprs.normalize(later, &chosen), exprs.denormalize(earlier, &chosen)], [Some(expr); 2]);
        let at = |expr, shift: i64| {
            let trips = loops.iter().zip([3, 5, 8]).map(|(&id, k)| (id, k + shift * i64::from(chosen.contains(&id))));
            Numbers { trips: trips.collect(), ..Numbers::default() }.evaluate(exprs, expr)
        };
        assert_eq!([at(later, 0), at(earlier, 0)], [at(expr, 1), at(expr, -1)]);
    }
}

#[rstest]
fn post_increment_forms_are_inverses(#[values(SIBLINGS, NEST)] ops: &str) {
    with_loops(ops, |_, scev, loops @ [i, j, k], unknowns| {
        let exprs = scev.exprs_mut();
        let mut of_degrees = |id| [1, 2, 3, 4, 5].map(|length| exprs.recurrence(id, &unknowns[..length]).unwrap());
        let [first, second, third] = loops.map(&mut of_degrees);
        let mut all = [first, second, third].concat();
        for degree in 0..5 {
            let sum = exprs.add(first[degree], second[4 - degree]).unwrap();
            let operands = [sum, first[1], second[2], first[degree], unknowns[0]];
            all.extend([sum, exprs.recurrence(k, &operands[..=degree]).unwrap()]);
            all.push(exprs.recurrence(j, &first[..=degree]).unwrap());
        }
        let [least, one, hundred] = [i32::MIN.into(), 1, 100].map(|number| exprs.constant(Type::I32, number));
        let counter = exprs.recurrence(i, &[one, one]).unwrap();
        let quotient = exprs.udiv(hundred, counter).unwrap();
        all.extend(
            [[least, one], [quotient, one], [one, quotient], [quotient; 2]]
                .map(|both| exprs.recurrence(j, &both).unwrap()),
        );
        all.into_iter().for_each(|expr| check_shifts(exprs, expr, loops));
    });
}

#[test]
fn each_operand_takes_in_the_next() {
    with_loops(SIBLINGS, |body, scev, [i, j, _], [a, b, c, ..]| {
        let exprs = scev.exprs_mut();
        let [least, one, hundred] = [i32::MIN.into(), 1, 100].map(|number| exprs.constant(Type::I32, number));
        let [quadratic, lowest, counter] =
            [&[a, b, c][..], &[least, one], &[one, one]].map(|ops| exprs.recurrence(i, ops).unwrap());
        let quotient = exprs.udiv(hundred, counter).unwrap();
        let inner = exprs.recurrence(j, &[quotient; 2]).unwrap();
        let shifted = [
            (exprs.denormalize(quadratic, &[i]), "{(%a + %b),+,(%b + %c),+,%c}<%i>"),
            (exprs.normalize(quadratic, &[i]), "{(%a + (-1 * %b) + %c),+,(%b + (-1 * %c)),+,%c}<%i>"),
            (exprs.normalize(quadratic, &[j]), "{%a,+,%b,+,%c}<%i>"),
            (exprs.normalize(lowest, &[i]), "{2147483647,+,1}<%i>"),
            (exprs.normalize(inner, &[i, j]), "{0,+,(100 /u {0,+,1}<%i>)}<%j>"),
        ];
        shifted.into_iter().for_each(|(expr, text)| assert_eq!(scev.display(body, expr.unwrap()).to_string(), text));
    });
}

#[rstest]
fn random_expressions_shift_both_ways(#[values(SIBLINGS, NEST)] ops: &str) {
    with_loops(ops, |_, scev, loops, unknowns| {
        let (exprs, mut rng) = (scev.exprs_mut(), Rng::with_seed(1));
        for _ in 0..25 {
            let mut pool = unknowns[..2].to_vec();
            pool.push(exprs.constant(Type::I32, rng.i64(..)));
            for _ in 0..8 {
                let ([x, y, z], id) = ([(); 3].map(|()| pool[rng.usize(..pool.len())]), loops[rng.usize(..3)]);
                let expr = match rng.u8(..7) {
                    0 => exprs.add(x, y),
                    1 => exprs.mul(x, y),
                    2 => exprs.udiv(x, y),
                    3 => exprs.max(&[x, y], rng.bool()),
                    _ if [x, y, z].iter().all(|&part| exprs.is_invariant(part, id)) => {
                        exprs.recurrence(id, &[x, y, z][..rng.usize(2..=3)])
                    }
                    _ => None,
                };
                pool.extend(expr.filter(|&expr| exprs.size(expr) < 20));
            }
            check_shifts(exprs, *pool.last().unwrap(), loops);
        }
    });
}

#[rstest]
fn the_value_at_a_trip_is_right_at_any_width(#[values(1, 3, 8, 32, 64, 130)] width: u32) {
    with_loops(SIBLINGS, |body, scev, [id, ..], unknowns| {
        let (exprs, ty) = (scev.exprs_mut(), Type::int(body.cx(), width));
        let operands = unknowns.map(|unknown| exprs.cast(unknown, ty, true).unwrap());
        for (length, trip) in
            (1..=5).flat_map(|length| [0, 1, 2, 7, 255, 256, 70_001, 4_000_000_000].map(|k| (length, k)))
        {
            let recurrence = exprs.recurrence(id, &operands[..length]).unwrap();
            let numbers =
                Numbers { trips: [(id, trip)].into(), values: [(named(body, "e"), Some(trip.into()))].into() };
            for trip in [exprs.constant(Type::I32, trip), unknowns[4]] {
                let closed = exprs.value_at(recurrence, id, trip).unwrap();
                assert!(exprs.is_invariant(closed, id));
                assert_eq!(numbers.evaluate(exprs, closed), numbers.evaluate(exprs, recurrence));
            }
        }
    });
}

#[test]
fn a_loop_changes_only_what_lies_within_it() {
    for (ops, expected) in [(SIBLINGS, [true, false, true]), (NEST, [false, false, true])] {
        with_loops(ops, |_, scev, loops, [a, b, ..]| {
            let middle = scev.exprs_mut().recurrence(loops[1], &[a, b]).unwrap();
            assert_eq!(loops.map(|id| scev.exprs().is_invariant(middle, id)), expected);
        });
    }
}

#[test]
fn operands_and_users_come_once_and_in_order() {
    with_loops(NEST, |_, scev, [id, ..], [a, b, c, ..]| {
        let recurrence = scev.exprs_mut().recurrence(id, &[c, a, c, b, a]).unwrap();
        let square = scev.exprs_mut().mul(a, a).unwrap();
        assert_eq!(scev.exprs().operands(recurrence), [c, a, c, b, a]);
        assert!(scev.exprs().unique_operands(recurrence).iter().eq(&[c, a, b]));
        assert_eq!(scev.users(a), [recurrence, square]);
    });
}

#[test]
fn two_addresses_differ_by_an_integer() {
    let mut module = super::function(
        "%x = llvm.getelementptr %p[%a] : (!llvm.ptr, i8) -> !llvm.ptr, i32
         %y = llvm.getelementptr %x[3] : (!llvm.ptr) -> !llvm.ptr, i16",
    );
    let body = &*module.function_mut("f").unwrap();
    let mut scev = ScalarEvolution::new(body);
    let [p, x, y] = ["p", "x", "y"].map(|name| scev.of(body, named(body, name)).unwrap());
    let exprs = scev.exprs_mut();
    assert_eq!(exprs.sub(y, x), Some(exprs.constant(Type::I64, 6)));
    assert_eq!([exprs.pointer_base(y), exprs.add(x, y), exprs.scale(x, 2)], [Some(p), None, None]);
    let offset = exprs.pointer_offset(y).unwrap();
    assert_eq!(scev.display(body, offset).to_string(), "(6 + (4 * (sext i8 %a to i64)))");
}

#[test]
fn the_scope_bound_is_the_latest_definition() {
    let ops = format!("%x = arith.xori %a, %b : i32\n%y = arith.xori %x, %b : i32\n{NEST}");
    with_loops(&ops, |body, scev, _, [a, ..]| {
        let [x, y, j] = ["x", "y", "j"].map(|name| scev.of(body, named(body, name)).unwrap());
        let [after_x, after_y] = ["x", "y"].map(|name| Point::After(body.defining_op(named(body, name)).unwrap()));
        let [entry, in_j] = ["a", "j"].map(|name| Point::Start(body.value_block(named(body, name)).unwrap()));
        let (one, product) = (scev.exprs_mut().constant(Type::I32, 1), scev.exprs_mut().product(&[y, a, x]).unwrap());
        for (roots, point) in
            [(vec![one], Point::Entry), (vec![a], entry), (vec![x, product], after_y), (vec![j, y], in_j)]
        {
            assert_eq!(scev.defining_scope_bound(body, roots), ScopeBound { point, is_precise: true });
        }
        let endless = std::iter::once(x).chain(std::iter::repeat(a));
        assert_eq!(scev.defining_scope_bound(body, endless), ScopeBound { point: after_x, is_precise: false });
        let quotients: Vec<Expr> = (2..2 + MAX_SCOPE_SEARCH as i64)
            .filter_map(|divisor| {
                let divisor = scev.exprs_mut().constant(Type::I32, divisor);
                scev.exprs_mut().udiv(a, divisor)
            })
            .collect();
        let wide = scev.exprs_mut().sum(&quotients).unwrap();
        assert!(!scev.defining_scope_bound(body, [wide]).is_precise);
    });
}
