//! The `llvm` dialect.

use expect_test::expect;
use oxlir_dialects::func;
use oxlir_dialects::llvm::{self, ArrayType, Gep, GepIndex, Layout, NoWrap, StructType};
use oxlir_ir::{Context, EffectKind, Module, OpRef, Type, ViewLike};
use rstest::rstest;

use crate::{context, error, parse, with_op};

const ARGUMENTS: &str = "%p: !llvm.ptr, %i: i64, %j: i32, %lanes: vector<2xi64>, %narrow: !llvm.ptr<270>";

fn with_type<R>(text: &str, inspect: impl FnOnce(&Context, Type) -> R) -> R {
    let op = format!("%0 = \"make.it\"() : () -> {text}");
    with_op("", &op, |op| inspect(op.cx(), op.body.ty(op.results()[0])))
}

#[rstest]
#[case("!llvm.ptr<0>", "!llvm.ptr")]
#[case("!llvm.array<2 x !llvm.struct<packed (!llvm.ptr<3>, i8)>>", "!llvm.array<2 x struct<packed (ptr<3>, i8)>>")]
#[case("!llvm.struct<(ppc_fp128, vector<2x!llvm.ptr>)>", "!llvm.struct<(!llvm.ppc_fp128, vector<2x!llvm.ptr>)>")]
#[case("!llvm.array<2 x struct<(ptr, index)>>", "!llvm.array<2 x !llvm.struct<(ptr, index)>>")]
#[case("!llvm.func<!llvm.void(token,...)>", "!llvm.func<void (token, ...)>")]
#[case(r#"!llvm.struct<"a\FF",(struct<"a\FF">)>"#, r#"!llvm.struct<"a\FF", (struct<"a\FF">)>"#)]
#[case(r#"!llvm.struct<"a",opaque>"#, r#"!llvm.struct<"a", opaque>"#)]
#[case(r#"!llvm.array<1 x target<"t",i8,1,2>>"#, r#"!llvm.array<1 x target<"t", i8, 1, 2>>"#)]
#[case("!llvm.array<1 x !llvm.future<1,2>>", "!llvm.array<1 x !llvm.future<1,2>>")]
fn types_have_one_spelling(#[case] text: &str, #[case] printed: &str) {
    assert_eq!(with_type(text, |cx, ty| ty.display(cx).to_string()), printed);
}

#[rstest]
#[case("i1", Some((1, 1)))]
#[case("i24", Some((4, 4)))]
#[case("i128", Some((16, 16)))]
#[case("i300", Some((48, 16)))]
#[case("f80", Some((16, 16)))]
#[case("!llvm.ptr<1>", Some((8, 8)))]
#[case("!llvm.ptr<270>", Some((4, 4)))]
#[case("vector<3xf32>", Some((16, 16)))]
#[case("vector<8xf64>", Some((64, 64)))]
#[case("vector<9xi1>", Some((2, 2)))]
#[case("!llvm.array<3 x i24>", Some((12, 4)))]
#[case("!llvm.struct<()>", Some((0, 1)))]
#[case("!llvm.struct<(i64, i8)>", Some((16, 8)))]
#[case("!llvm.struct<(i8, array<0 x i32>)>", Some((4, 4)))]
#[case("!llvm.struct<packed (i8, i24, i64)>", Some((13, 1)))]
#[case("vector<[4]xi8>", None)]
#[case("!llvm.void", None)]
#[case(r#"!llvm.struct<"a", opaque>"#, None)]
#[case(r#"!llvm.struct<"a", (struct<"a">)>"#, None)]
#[case("!llvm.array<9223372036854775808 x i16>", None)]
fn layouts_are_those_of_x86_64(#[case] text: &str, #[case] expected: Option<(u64, u64)>) {
    assert_eq!(with_type(text, Layout::of), expected.map(|(size, alignment)| Layout { size, alignment }));
}

#[rstest]
#[case(false, [Some(0), Some(4), Some(8), Some(16), None])]
#[case(true, [Some(0), Some(1), Some(5), Some(11), None])]
fn fields_are_aligned_unless_packed(#[case] packed: bool, #[case] offsets: [Option<u64>; 5]) {
    let cx = context();
    let ty = StructType::literal(&cx, &[Type::I8, Type::I32, ArrayType::new(&cx, 3, Type::I16), Type::F64], packed);
    assert_eq!([0, 1, 2, 3, 4].map(|index| StructType::cast(&cx, ty).unwrap().field_offset(&cx, index)), offsets);
}

#[rstest]
#[case("%p[-3] : (!llvm.ptr) -> !llvm.ptr, f64", Some((-24, vec![])))]
#[case("%p[%i, 1, %j] : (!llvm.ptr, i64, i32) -> !llvm.ptr, !llvm.struct<(i8, array<5 x i16>)>", Some((2, vec![12, 2])))]
#[case("%p[2, %i, 1] : (!llvm.ptr, i64) -> !llvm.ptr, !llvm.array<4 x vector<3xf32>>", Some((132, vec![16])))]
#[case("%p[0, 1] : (!llvm.ptr) -> !llvm.ptr, vector<8xi1>", None)]
#[case("%p[%lanes] : (!llvm.ptr, vector<2xi64>) -> vector<2x!llvm.ptr>, i8", None)]
#[case("%narrow[%i] : (!llvm.ptr<270>, i64) -> !llvm.ptr<270>, i8", None)]
#[case("%p[4] : (!llvm.ptr) -> !llvm.ptr, !llvm.array<4611686018427387904 x i8>", None)]
fn an_address_is_a_constant_and_strides(#[case] text: &str, #[case] expected: Option<(i64, Vec<i64>)>) {
    with_op(ARGUMENTS, &format!("%0 = llvm.getelementptr {text}"), |op| {
        let found = op.cast::<Gep>().unwrap().offset(op.body).map(|offset| {
            let (indices, strides): (Vec<_>, Vec<_>) = offset.strides.into_iter().unzip();
            assert_eq!(indices, op.operands()[1..]);
            (offset.constant, strides)
        });
        assert_eq!(found, expected);
        let view = op.body.interface::<dyn ViewLike>(op.id).unwrap();
        assert_eq!(view.source(op.body, op.id, op.results()[0]), Some(op.operands()[0]));
    });
}

#[rstest]
#[case("%0 = llvm.load %p : !llvm.ptr -> i32", EffectKind::Read, false)]
#[case("%0 = llvm.load volatile %p : !llvm.ptr -> i32", EffectKind::Read, true)]
#[case("%0 = llvm.load %p atomic monotonic {alignment = 4} : !llvm.ptr -> i32", EffectKind::Read, true)]
#[case("llvm.store %j, %p : i32, !llvm.ptr", EffectKind::Write, false)]
#[case("llvm.store %j, %p atomic release {alignment = 4} : i32, !llvm.ptr", EffectKind::Write, true)]
fn volatile_and_atomic_accesses_touch_all_memory(#[case] text: &str, #[case] kind: EffectKind, #[case] all: bool) {
    with_op(ARGUMENTS, text, |op| {
        let (mut found, mut expected) = (Vec::new(), vec![(kind, op.operands().last().copied())]);
        if all {
            expected.extend([(EffectKind::Read, None), (EffectKind::Write, None)]);
        }
        assert!(op.body.effects(op.id, &mut |effect| found.push((effect.kind, effect.on))));
        assert_eq!(found, expected);
    });
}

#[rstest]
#[case("llvm.getelementptr %p[%i] : (!llvm.ptr, i64) -> !llvm.ptr, i8", true, false)]
#[case("llvm.getelementptr inbounds %p[%i] : (!llvm.ptr, i64) -> !llvm.ptr, i8", true, true)]
#[case("llvm.inttoptr %i : i64 to !llvm.ptr", true, false)]
#[case("llvm.inttoptr %i dereferenceable<bytes = 1> : i64 to !llvm.ptr", false, true)]
#[case("llvm.mlir.undef : i1", true, true)]
#[case("llvm.load %p : !llvm.ptr -> i1", false, true)]
fn promises_decide_speculation_and_poison(#[case] text: &str, #[case] speculatable: bool, #[case] poison: bool) {
    let answers = |op: OpRef<'_>| (op.body.is_speculatable(op.id), op.body.may_be_poison(op.results()[0]));
    assert_eq!(with_op(ARGUMENTS, &format!("%0 = {text}"), answers), (speculatable, poison));
}

#[rstest]
#[case("llvm.getelementptr %p[0, 1] : (!llvm.ptr) -> !llvm.ptr, i8", "type 'i8' cannot be indexed (index #1)")]
#[case("llvm.getelementptr %p[0, -1] : (!llvm.ptr) -> !llvm.ptr, !llvm.struct<(i8)>", "is out of bounds")]
#[case("llvm.getelementptr %p[0, %i] : (!llvm.ptr, i64) -> !llvm.ptr, !llvm.struct<(i8)>", "to be constant")]
#[case("llvm.getelementptr %p[-2147483648] : (!llvm.ptr) -> !llvm.ptr, i8", "expected as many dynamic indices")]
#[case("llvm.getelementptr %p[2147483648] : (!llvm.ptr) -> !llvm.ptr, i8", "integer value too large")]
#[case("llvm.getelementptr inbounds_flag %p[0] : (!llvm.ptr) -> !llvm.ptr, i8", "cannot be used directly")]
#[case("llvm.load %p : !llvm.ptr -> index", "must be LLVM type with size")]
#[case("llvm.load %p atomic release {alignment = 4} : !llvm.ptr -> i32", "unsupported ordering 'release'")]
#[case("llvm.load %p atomic acquire {alignment = 4} : !llvm.ptr -> i24", "unsupported type 'i24'")]
#[case("llvm.load %p atomic acquire : !llvm.ptr -> i32", "expected alignment")]
#[case("llvm.load %p {syncscope = \"a\"} : !llvm.ptr -> i32", "expected syncscope to be null")]
#[case("llvm.load %p {tbaa = [1]} : !llvm.ptr -> i32", "expected an array of #llvm.tbaa_tag")]
#[case("llvm.load %p dereferenceable<bytes = 4> : !llvm.ptr -> i32", "a single LLVM pointer type")]
#[case("llvm.load %p dereferenceable<mayBeNull = true> : !llvm.ptr -> !llvm.ptr", "expected the parameter 'bytes'")]
#[case("llvm.alloca %i x !llvm.target<\"t\"> : (i64) -> !llvm.ptr", "cannot be used in alloca")]
#[case("llvm.mlir.undef : !llvm.array<2 x void>", "invalid array element type: '!llvm.void'")]
#[case("llvm.mlir.undef : !llvm.func<i8 (..., i8)>", "expected ')' after '...'")]
fn invalid_ops_are_refused(#[case] text: &str, #[case] message: &str) {
    let error = error(&crate::in_function(ARGUMENTS, &format!("%0 = {text}")));
    assert!(error.starts_with("2: ") && error.contains(message), "{error}");
}

#[test]
fn types_nested_too_deeply_are_refused() {
    let ty = format!("!llvm.{}i8{}", "array<1 x ".repeat(5000), ">".repeat(5000));
    assert!(error(&format!("%0 = llvm.mlir.undef : {ty}")).contains("may nest at most"));
}

#[test]
fn the_rest_of_the_dialect_passes_through() {
    let op = r#""llvm.mlir.global"() <{global_type = !llvm.array<2 x ptr>, linkage = #llvm.linkage<private>}>"#;
    assert!(parse(&format!("{op} : () -> ()")).to_string().contains(op));
}

#[test]
fn builders_make_a_pointer_walk() {
    let cx = context();
    let pair = StructType::named(&cx, "pair", &[Type::I8, Type::F32], false);
    let module = Module::build(&cx, |m| {
        func::define(m, "square", [llvm::ptr_type(&cx), Type::I64], |b, [base, i]| {
            let field = llvm::gep(b, NoWrap::INBOUNDS, pair, base, [GepIndex::Dynamic(i), GepIndex::Constant(1)]);
            let x = llvm::load(b, field, Type::F32);
            let next = llvm::gep(b, NoWrap::NONE, pair, field, [1]);
            llvm::store(b, llvm::fmuladd(b, x, x, x), next).with_volatile(b, true);
        })
    });
    expect![[r#"
        module {
          func.func @square(%arg0: !llvm.ptr, %arg1: i64) {
            %0 = llvm.getelementptr inbounds %arg0[%arg1, 1] : (!llvm.ptr, i64) -> !llvm.ptr, !llvm.struct<"pair", (i8, f32)>
            %1 = llvm.load %0 : !llvm.ptr -> f32
            %2 = llvm.getelementptr %0[1] : (!llvm.ptr) -> !llvm.ptr, !llvm.struct<"pair", (i8, f32)>
            %3 = llvm.intr.fmuladd(%1, %1, %1) : (f32, f32, f32) -> f32
            llvm.store volatile %3, %2 : f32, !llvm.ptr
            return
          }
        }
    "#]].assert_eq(&module.unwrap().to_string());
}
