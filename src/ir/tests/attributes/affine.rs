//! Affine expressions and the simplifications of their construction.

use oxlir_ir::AffineExpr::{self, Constant, Dim, Symbol};
use oxlir_ir::text::Writer;
use oxlir_ir::{AffineOp, DYNAMIC};

use crate::{check_error_in, check_in, context, reader};

#[test]
fn expressions_are_simplified_as_they_are_read() {
    let cx = context();
    for (text, printed) in [
        ("2 + j + n + i", "d1 + s0 + d0 + 2"),
        ("j + i", "d0 + d1"),
        ("i * 3 - i", "d0 * 2"),
        ("i - i", "0"),
        ("2 * i * n", "(d0 * s0) * 2"),
        ("i - (j + 1) - n * 4 - 7", "d0 - (d1 + 1) - s0 * 4 - 7"),
        ("-i floordiv 2", "(-d0) floordiv 2"),
        ("(i * 8 + j) floordiv 4", "d0 * 2 + d1 floordiv 4"),
        ("(i * 8 + j) ceildiv 4", "(d0 * 8 + d1) ceildiv 4"),
        ("(i * 8 + j) mod 4", "d1 mod 4"),
        ("i mod 8 mod 2", "d0 mod 2"),
        ("i - i floordiv 4 * 4", "d0 mod 4"),
        ("i - i floordiv n * n", "d0 mod s0"),
        ("-7 floordiv 2, -7 ceildiv 2, -7 mod 2, 1 floordiv 0", "-4, -3, 1, 1 floordiv 0"),
        ("9223372036854775807 * 2", "9223372036854775807 * 2"),
    ] {
        let map = |inputs, results| format!("affine_map<{inputs} -> ({results})>");
        check_in(&cx, &map("(i, j)[n]", text), &map("(d0, d1)[s0]", printed));
    }
    check_in(&cx, "affine_set<(i) : (i <= 3, i == 1)>", "affine_set<(d0) : (-d0 + 3 >= 0, d0 - 1 == 0)>");
    check_in(&cx, "affine_set<() : ()>", "affine_set<() : (0 == 0)>");
}

#[test]
fn invalid_expressions_are_refused() {
    for (text, message) in [
        ("(i, j) -> (i * j)", "at least one of the multiply operands"),
        ("(i, j) -> (i mod j)", "right operand of mod"),
        ("(i)[i] -> (i)", "redefinition of identifier 'i'"),
        ("(i) -> (j)", "use of undeclared identifier"),
        ("(i) -> (i +)", "missing right operand"),
        ("() -> (9223372036854775808)", "constant too large"),
    ] {
        check_error_in(&context(), &format!("affine_map<{text}>"), message);
    }
}

/// A random expression, and its value at `d0 = 5`, `d1 = -7`, `s0 = 3` with no simplification.
fn random_expr(next: &mut impl FnMut(usize) -> usize, depth: u32) -> (AffineExpr, Option<i64>) {
    const CONSTANTS: [i64; 10] = [0, 1, -1, 2, -2, 4, -4, 12, i64::MAX, i64::MIN];
    if depth == 0 || next(4) == 0 {
        let constant = CONSTANTS[next(CONSTANTS.len())];
        let leaves = [(Dim(0), 5), (Dim(1), -7), (Symbol(0), 3)];
        let (expr, value) = leaves.into_iter().nth(next(6)).unwrap_or((Constant(constant), constant));
        return (expr, Some(value));
    }
    let op = [AffineOp::Add, AffineOp::Mul, AffineOp::Mod, AffineOp::FloorDiv, AffineOp::CeilDiv][next(7) % 5];
    let ((lhs, left), (rhs, right)) = (random_expr(next, depth - 1), random_expr(next, depth - 1));
    (AffineExpr::binary(op, lhs, rhs), left.zip(right).and_then(|(left, right)| op.evaluate(left, right)))
}

#[test]
fn simplification_keeps_values() {
    let mut state = 7u64;
    let mut next = |bound: usize| {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1);
        (state >> 33) as usize % bound
    };
    let mut compared = 0;
    for _ in 0..20_000 {
        let (expr, expected) = random_expr(&mut next, 4);
        if let Some((value, expected)) = expr.evaluate(&[5, -7], &[3]).zip(expected) {
            assert_eq!(value, expected, "{expr}");
            compared += 1;
        }
    }
    assert!(compared > 5000);
}

#[test]
fn expressions_over_values_call_back_for_each_name() {
    let cx = context();
    let mut names = Vec::new();
    let expr = reader(&cx, "symbol(%n) + %i * 2").affine_expr(&mut |reader, is_symbol| {
        names.push(reader.sigil_name(b'%')?);
        Ok(if is_symbol { Symbol(0) } else { Dim(0) })
    });
    assert_eq!(names, [b"n", b"i"]);
    let mut writer = Writer::without_aliases(&cx);
    writer.affine_expr(&expr.unwrap(), &mut |writer, _, is_symbol| writer.str(if is_symbol { "N" } else { "I" }));
    assert_eq!(writer.out, b"I * 2 + N");
}

#[test]
fn layouts_give_strides() {
    let cx = context();
    for (ty, expected) in [
        ("memref<2x?x4x3xf32>", Some((vec![DYNAMIC, 12, 3, 1], 0))),
        ("memref<4xf32, strided<[2], offset: ?>>", Some((vec![2], DYNAMIC))),
        ("memref<4x4xf32, affine_map<(i, j)[n] -> ((i + 1) * 8 + j * n + 2)>>", Some((vec![8, DYNAMIC], 10))),
        ("memref<4x4xf32, affine_map<(i, j) -> (j, i)>>", None),
        ("memref<4xf32, affine_map<(i) -> (i floordiv 2)>>", None),
    ] {
        let found = reader(&cx, ty).ty().unwrap().as_memref(&cx).unwrap().strides_and_offset(&cx);
        assert_eq!(found.map(|(strides, offset)| (strides.to_vec(), offset)), expected, "{ty}");
    }
}
