//! The text of builtin types and attributes.

use oxlir_ir::text::{MAX_AFFINE_DEPTH, MAX_NESTING};
use oxlir_ir::{Attribute, FloatFormat, Type};

use crate::{check_error_in, check_in, context, read};

#[test]
fn normal_text_is_kept() {
    let cx = context();
    for text in [
        "(i0, si7, ui64, index, none, bf16, tf32, f8E4M3B11FNUZ) -> (() -> ())",
        "tuple<tuple<>, complex<f80>, vector<f16>, vector<2x[4]xindex>>",
        "[tensor<0x4x?xi1, \"rows\">, tensor<*xcomplex<i8>>, memref<*xf32, 2>]",
        "memref<?x4xmemref<f32>, strided<[?, -1], offset: ?>, 3 : i32>",
        "memref<4x!other.cell, #other.layout<tiled>, #other.space>",
        "[1, 2 : index, true, unit, 1.500000e+00, 0x7FF8000000000000 : f64, \"a\" : i8, {a = 1 : i64, b}]",
        "[255 : ui8, 18446744073709551615 : ui64, -170141183460469231731687303715884105728 : i128]",
        "[@a, @\"a b\"::@c::@d]",
        "[array<i32>, array<i64: -1, 2>, array<i1: true>, array<ui8: 200>, array<f16: 5.000000e-01>]",
        "dense<[[[1], [2]], [[3], [-4]]]> : tensor<2x2x1xi4>",
        "dense<[(1.000000e+00,0x7F800000), (0.000000e+00,-0.000000e+00)]> : tensor<2xcomplex<f32>>",
        "dense<[\"a>\", \"b\"]> : tensor<2x!other.string>",
        "dense<> : tensor<3x0xf32>",
        "dense_resource<\"a b\"> : tensor<?xi8>",
        "sparse<[[0, 1], [2, 0]], [5, 6]> : tensor<3x2xi16>",
        "sparse<> : tensor<3xf32>",
        "loc(callsite(#other.place<3> at unknown))",
        "loc(callsite(\"f\"(\"a.c\":1:2 to :9) at fused<\"inlined\">[\"b.c\":3:4 to 5:6, \"g\"]))",
        "[#other<\"x\">, #other.a<(i32) -> [{\"}\"}]> : i32, !other<a b>]",
    ] {
        check_in(&cx, text, text);
    }
}

#[test]
fn other_text_is_normalised() {
    let cx = context();
    for (text, printed) in [
        ("memref < 2 x ? x // rows\r\n\tf32, affine_map<(i, j) -> (i, j)>, 0 >", "memref<2x?xf32>"),
        ("[255 : i8, 0x10, 1 : i1, - 3 : si3]", "[-1 : i8, 16, true, -3 : si3]"),
        ("{b = unit, \"a\" = 1, \"1\"}", "{\"1\", a = 1 : i64, b}"),
        (r#""\t\"\\\41é""#, r#""\09\22\\A\C3\A9""#),
        ("dense<[[7, 7], [7, 7]]> : vector<2x2xi8>", "dense<7> : vector<2x2xi8>"),
        ("dense<[1, // >\n 2]> : tensor<2xi8>", "dense<[1, 2]> : tensor<2xi8>"),
        ("dense<\"0x0100ffFF\"> : tensor<2xi16>", "dense<[1, -1]> : tensor<2xi16>"),
        ("dense<\"0x06\"> : tensor<3xi1>", "dense<[false, true, true]> : tensor<3xi1>"),
        ("dense<\"0xFF\"> : tensor<20xi1>", "dense<true> : tensor<20xi1>"),
        ("sparse<[[1, 1]], [2.0]> : tensor<2x2xf16>", "sparse<1, 2.000000e+00> : tensor<2x2xf16>"),
        ("strided<[1], offset: 0>", "strided<[1]>"),
        ("loc(fused[unknown, fused[\"a\", \"b\"], \"a\"])", "loc(fused[\"a\", \"b\"])"),
        ("loc(fused[\"a\":7])", "loc(\"a\":7:0)"),
        ("#other<name<1>>", "#other.name<1>"),
    ] {
        check_in(&cx, text, printed);
    }
}

#[test]
fn long_tables_are_hexadecimal() {
    let table = |count: usize, ty: &str| format!("dense<[1{}]> : tensor<{count}x{ty}>", ", 0".repeat(count - 1));
    let hex = |zeros: usize, ty: &str| format!("dense<\"0x01{}\"> : tensor<101x{ty}>", "00".repeat(zeros));
    let cx = context();
    check_in(&cx, &table(100, "i8"), &table(100, "i8"));
    check_in(&cx, &table(101, "i16"), &hex(201, "i16"));
    check_in(&cx, &table(101, "i1"), &hex(12, "i1"));
}

#[test]
fn floats_have_the_digits_of_mlir() {
    let cx = context();
    for (text, printed) in [
        ("0.1 : f32", "1.000000e-01 : f32"),
        ("3.14159265358979 : f32", "3.14159274 : f32"),
        ("0.00123456789 : f32", "0.00123456784 : f32"),
        ("1.23456789e-5 : f32", "1.23456794E-5 : f32"),
        ("3.4028235e38 : f32", "3.40282347E+38 : f32"),
        ("16777216. : f32", "0x4B800000 : f32"),
        ("0.7", "0.69999999999999996 : f64"),
        ("4.9e-324", "4.940660e-324 : f64"),
        ("1.0e999", "0x7FF0000000000000 : f64"),
        ("0.1 : f16", "9.997550e-02 : f16"),
        ("1.0e9 : f8E4M3FN", "0x7F : f8E4M3FN"),
        ("-1.0e9 : f4E2M1FN", "-6.000000e+00 : f4E2M1FN"),
        ("-0.0 : f8E5M2FNUZ", "0.000000e+00 : f8E5M2FNUZ"),
        ("3.0 : f8E8M0FNU", "4.000000e+00 : f8E8M0FNU"),
        ("0x3 : f80", "0x3 : f80"),
        ("0x3FFF0000000000000000000000000001 : f128", "0x3FFF0000000000000000000000000001 : f128"),
        ("0.1 : f80", "0.100000000000000005551 : f80"),
        ("0.1 : f128", "0.100000000000000005551115123125782702 : f128"),
    ] {
        check_in(&cx, text, printed);
    }
}

#[test]
fn every_float_reads_back_with_the_same_bits() {
    let cx = context();
    let mut state = 1u64;
    for &format in FloatFormat::ALL.iter().filter(|format| format.width() <= 64) {
        for _ in 0..600 {
            state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
            let attr = Attribute::float_bits(&cx, Type::float(format), (state >> (64 - format.width())).into());
            let text = attr.display(&cx).to_string();
            assert_eq!(read(&cx, &text).unwrap(), attr, "{text}");
        }
    }
}

#[test]
fn invalid_text_is_refused() {
    let cx = context();
    for (text, message) in [
        ("256 : i8", "out of range"),
        ("128 : si8", "out of range"),
        ("-129 : i8", "out of range"),
        ("-1 : ui8", "negative integer literal"),
        ("1 : f32", "unexpected decimal integer literal"),
        ("1.0 : i32", "floating point value not valid"),
        ("0x10000 : f16", "out of range"),
        ("i16777216", "bitwidth is limited"),
        ("\"a\nb\"", "expected '\"' in string literal"),
        ("\"\\q\"", "unknown escape"),
        ("{a, b, a}", "duplicate key 'a'"),
        ("vector<0xf32>", "positive constant sizes"),
        ("tensor<2xmemref<f32>>", "invalid tensor element type"),
        ("tensor<99999999999999999999xf32>", "invalid dimension"),
        ("memref<2xf32, strided<[1, 2]>>", "number of strides"),
        ("memref<2xf32, affine_map<() -> ()>>", "mismatch between rank and affine map: 1 != 0"),
        ("memref<2xf32, 1, 2>", "multiple memory spaces"),
        ("memref<2xf32, [1]>", "unsupported memory space"),
        ("array<i4: 1>", "multiple of 8"),
        ("dense<[1, 2]> : tensor<3xi8>", "inferred shape of elements literal ([2]) does not match type ([3])"),
        ("dense<[[1], 2]> : tensor<2x1xi8>", "ranks are not consistent"),
        ("dense<[1, 2> : i8", "expected ']'"),
        ("dense<1> : tensor<?xi8>", "static shape"),
        ("dense<\"0x010203\"> : tensor<2xi8>", "hex data size is invalid"),
        ("sparse<[[0, 2]], [1]> : tensor<2x2xi8>", "sparse index #0 is not contained"),
        ("[distinct[0]<1>, distinct[0]<2>]", "does not match previous definition"),
        ("#other.a<(>", "unbalanced '('"),
        ("#missing", "undefined symbol alias id 'missing'"),
    ] {
        check_error_in(&cx, text, message);
    }
}

#[test]
fn every_prefix_of_an_attribute_is_an_error() {
    let cx = context();
    let text = "[{a = dense<[(1.0,-2.5e3)]> : tensor<1xcomplex<f32>>}, #o.a<\"\\22\", distinct[1]<>>, @a::@b, \
        sparse<[[0]], [1]> : vector<[2]xi8>, loc(fused<unit>[\"f\":1:2 to :3]), array<i8: 0x1>, \
        memref<?xi1, affine_map<(d)[s] -> (-d mod s)>, 1>, affine_set<(d) : (d >= 0)>, strided<[?], offset: 1>]";
    read(&cx, text).unwrap();
    (0..text.len()).for_each(|end| assert!(read(&cx, &text[..end]).is_err(), "{}", &text[..end]));
}

#[test]
fn nesting_is_limited_before_the_stack_is() {
    let shapes = [
        ("", "[", "unit", "]", ""),
        ("", "{a = ", "unit", "}", ""),
        ("", "tuple<", "i1", ">", ""),
        ("", "memref<", "i1", ">", ""),
        ("", "tensor<i1, ", "unit", ">", ""),
        ("", "(", "i1", ") -> i1", ""),
        ("loc(", "\"a\"(", "unknown", ")", ")"),
        ("affine_map<(d) -> (", "(", "d", ")", ")>"),
        ("affine_map<(d) -> (", "-", "d", "", ")>"),
    ];
    let check = move || {
        let cx = context();
        for (before, open, inner, close, after) in shapes {
            let nest = |depth| format!("{before}{}{inner}{}{after}", open.repeat(depth), close.repeat(depth));
            let attr = read(&cx, &nest(MAX_NESTING / 2 - 2)).unwrap();
            assert_eq!(read(&cx, &attr.display(&cx).to_string()).unwrap(), attr);
            check_error_in(&cx, &nest(5 * MAX_NESTING), "may nest at most");
        }
        check_error_in(&cx, &format!("dense<{}", "[".repeat(5 * MAX_NESTING)), "may nest at most");
        let chain = |length| format!("affine_map<(d)[s] -> (d{})>", " mod s".repeat(length));
        assert!(read(&cx, &chain(MAX_AFFINE_DEPTH)).unwrap().display(&cx).to_string().ends_with("mod s0)>"));
        check_error_in(&cx, &chain(MAX_AFFINE_DEPTH + 1), "may chain at most");
    };
    std::thread::Builder::new().stack_size(1 << 20).spawn(check).unwrap().join().unwrap();
}

#[test]
fn one_sparse_index_is_the_same_however_it_is_written() {
    let cx = context();
    let [flat, nested, bare] =
        ["[0]", "[[0]]", "0"].map(|index| read(&cx, &format!("sparse<{index}, [-1]> : tensor<1xi64>")).unwrap());
    assert!(flat == nested && nested == bare);
}
