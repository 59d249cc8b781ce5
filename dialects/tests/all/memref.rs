//! The `memref` dialect: what it refuses, the types that its builders infer, and its interfaces.

use oxlir_dialects::arith::{self, AtomicKind};
use oxlir_dialects::func;
use oxlir_dialects::memref::{self, DmaStart, Place, SubView, Transfer};
use oxlir_ir::text::Mixed;
use oxlir_ir::{Addressing, Attribute, Builder, EffectKind, Module, OpRef, Type, Value, ViewLike, WalkOrder};
use rstest::rstest;

use crate::{context, error, parse};

/// A function with `code` on line 2, where `%a` and each `$` have the type `memref<shape>`.
fn function(shape: &str, code: &str) -> String {
    format!("func.func @f(%a: $, %i: index) {{\n{code}\nreturn\n}}").replace('$', &format!("memref<{shape}>"))
}

fn first_memref_op(module: &Module) -> OpRef<'_> {
    module.walk(WalkOrder::Pre).find(|op| op.name().starts_with("memref.")).unwrap()
}

fn numbers<const N: usize>(list: [i64; N]) -> [Mixed; N] {
    list.map(Mixed::Static)
}

type Build = fn(&Builder<'_>, Value, Value) -> Value;

/// Builds a function of a `memref<shape>` and an index, and gives the type of what it returns.
fn built(shape: &str, build: Build) -> oxlir_ir::Result<String> {
    let cx = context();
    let source = Module::parse(&cx, format!("%0 = \"x.y\"() : () -> memref<{shape}>")).unwrap();
    let op = source.root().children().next().unwrap();
    let mut found = Type::NONE;
    Module::build(&cx, |m| {
        func::define(m, "f", [op.body.ty(op.results()[0]), Type::INDEX], |b, [a, i]| found = b.ty(build(b, a, i)));
    })?;
    Ok(found.display(&cx).to_string())
}

#[rstest]
#[case("4xf32", "memref.load %a[] : $", "expected 1 but got 0")]
#[case("4xf32", "memref.load %a[%i] {alignment = 3} : $", "power of two")]
#[case("4xindex", "memref.store %i, %a[%i, %i] : $", "expected 1 but got 2")]
#[case("4xf32", "memref.prefetch %a[%i], read, locality<4>, data : $", "from 0 to 3")]
#[case("4xf32", "memref.prefetch %a[%i], peek, locality<1>, data : $", "'read' or 'write'")]
#[case("?xf32", "memref.alloc() : $", "expected 1, got 0")]
#[case("4xf32, strided<[?], offset: ?>", "memref.alloca()[%i] : $", "expected 2, got 1")]
#[case("4xf32", "memref.realloc %a(%i) : $ to memref<8xf32>", "expected 0, got 1")]
#[case("4xf32", "memref.realloc %a : $ to memref<8xf32, 1>", "same memory space")]
#[case("4xf32", "memref.alloca_scope { memref.alloca_scope.return %i : index }", "1 returned values")]
#[case("4xf32", "memref.assume_alignment %a, 12 : $", "power of 2")]
#[case("*xf32", "memref.cast %a : $ to $", "cast incompatible")]
#[case("4xf32", "memref.cast %a : $ to memref<4xf32, strided<[1], offset: 1>>", "cast incompatible")]
#[case("4xf32", "memref.memory_space_cast %a : $ to memref<?xf32, 1>", "cast incompatible")]
#[case("f32", "memref.dim %a, %i : $", "rank 1 or more")]
#[case("4xf32", "memref.extract_strided_metadata %a : $ -> memref<f32>, index", "each of the 1 dimensions")]
#[case("4xf32", "memref.dma_start %a[%i], %a[], %i, %a[%i] : $, $, $", "the number of elements")]
#[case("4xf32", "memref.dma_start %a[%i], %a[%i], %i, %a[%i, %i] : $, $, $", "two stride operands")]
#[case("4xf32", "\"memref.dma_start\"() : () -> ()", "source to be of memref type")]
#[case("4xf32", "memref.generic_atomic_rmw %a[%i] : $ { ^bb0(%x: f32): memref.atomic_yield %i : index }", "mismatch")]
#[case(
    "f32",
    "memref.generic_atomic_rmw %a[] : $ { ^bb0(%x: f32): %y = memref.load %a[] : $ memref.atomic_yield %y : f32 }",
    "has side effects"
)]
#[case("8xf32", "memref.subview %a[0, 0] [1] [1] : $ to memref<1xf32>", "expected 1 offset values")]
#[case("8xf32", "memref.subview %a[0] [5] [2] : $ to memref<5xf32, strided<[2]>>", "8 >= 8")]
#[case("8xf32", "memref.subview %a[%i] [2] [1] : $ to memref<2xf32>", "result layout")]
#[case("4x8xf32", "memref.subview %a[0, 0] [2, 8] [1, 1] : $ to memref<8xf32>", "result sizes")]
#[case("4x8xf32", "memref.subview %a[0, 0] [4, 1] [1, 1] : $ to memref<4xf32>", "result layout")]
#[case("8xf32", "memref.reinterpret_cast %a to offset: [0], sizes: [%i], strides: [1] : $ to $", "size = dynamic")]
#[case("8xf32", "memref.reinterpret_cast %a to offset: [-1], sizes: [8], strides: [1] : $ to $", "non-negative")]
#[case("8xi8", "memref.view %a[%i][] : $ to memref<2xi8, strided<[2]>>", "identity layout")]
#[case("4x4xf32", "memref.transpose %a (i, j) -> (j, i) : $ to $", "not equivalent")]
#[case("?x?xf32, strided<[?, 1]>", "memref.transpose %a (i, j) -> (i, j) : $ to memref<?x?xf32>", "not equivalent")]
#[case("2xindex", "memref.reshape %a(%a) : ($, $) -> $", "has rank 1")]
#[case("4x8xf32", "memref.collapse_shape %a [[1, 0]] : $ into memref<32xf32>", "in order")]
#[case("4x8xf32", "memref.collapse_shape %a [] : $ into memref<f32>", "with/from ones")]
#[case("4x8xf32, strided<[9, 1]>", "memref.collapse_shape %a [[0, 1]] : $ into memref<32xf32>", "non-contiguous")]
#[case("8xf32", "memref.expand_shape %a [[0, 1]] output_shape [3, 3] : $ into memref<3x3xf32>", "its group is 9")]
#[case("8xf32", "memref.expand_shape %a [[0, 1]] output_shape [4, 2] : $ into memref<2x4xf32>", "at pos 0")]
fn refuses_invalid_ops(#[case] shape: &str, #[case] code: &str, #[case] message: &str) {
    let found = error(&function(shape, code));
    assert!(found.starts_with("2: ") && found.contains(message), "{found}");
}

#[rstest]
#[case("memref.global @g : memref<?xf32>", "static shaped")]
#[case("memref.global @g : memref<f32> = unit", "elements attribute")]
#[case("%0 = memref.get_global @g : memref<f32>", "valid global")]
#[case("%0 = memref.get_global @g : memref<f32> memref.global @g : memref<i32>", "does not match")]
#[case("%0 = memref.get_global @g : memref<f32> \"memref.global\"() <{sym_name = \"g\"}> : () -> ()", "'type'")]
#[case(
    "\"memref.global\"() <{sym_name = \"g\", type = memref<2xi8>, initial_value = dense<0> : tensor<3xi8>}> : () -> ()",
    "shape and element type"
)]
#[case("%0 = memref.alloca() : memref<f32>", "AutomaticAllocationScope")]
fn refuses_invalid_modules(#[case] text: &str, #[case] message: &str) {
    let found = error(text);
    assert!(found.starts_with("1: ") && found.contains(message), "{found}");
}

#[rstest]
#[case("8x16xf32, 3", "3x4xf32, strided<[16, 2], offset: 36>, 3",
    |b: &Builder<'_>, a, _| memref::subview(b, a, &numbers([2, 4]), &numbers([3, 4]), &numbers([1, 2])))]
#[case("?x?xf32", "?x4xf32, strided<[?, 1], offset: 5>",
    |b: &Builder<'_>, a, i| memref::subview(b, a, &numbers([0, 5]), &[Mixed::Dynamic(i), 4.into()], &numbers([1, 1])))]
#[case("4x8xf32", "1xf32, strided<[1], offset: 8>",
    |b: &Builder<'_>, a, _| memref::subview_dropping(b, a, &numbers([1, 0]), &numbers([1, 1]), &numbers([1, 1]), &[0]))]
#[case("*xi8, 1", "4x?xi8, strided<[?, 1], offset: 2>, 1", |b: &Builder<'_>, a, i| {
    memref::reinterpret_cast(b, a, 2.into(), &[4.into(), Mixed::Dynamic(i)], &[Mixed::Dynamic(i), 1.into()])
})]
#[case("2x3x4xf32", "4x2x3xf32, strided<[1, 12, 4]>", |b: &Builder<'_>, a, _| memref::transpose(b, a, &[2, 0, 1]))]
#[case("?x4x8xf32", "?x32xf32", |b: &Builder<'_>, a, _| memref::collapse_shape(b, a, &[&[0], &[1, 2]]))]
#[case("4x1xf32, strided<[8, 1], offset: ?>", "4xf32, strided<[8], offset: ?>",
    |b: &Builder<'_>, a, _| memref::collapse_shape(b, a, &[&[0, 1]]))]
#[case("?xf32, strided<[3]>", "?x4xf32, strided<[12, 3]>",
    |b: &Builder<'_>, a, i| memref::expand_shape(b, a, &[&[0, 1]], &[Mixed::Dynamic(i), 4.into()]))]
#[case("f32", "1x1xf32", |b: &Builder<'_>, a, _| memref::expand_shape(b, a, &[], &numbers([1, 1])))]
#[case("4x?xf32, 2", "f32, 2", |b: &Builder<'_>, a, _| b.results(memref::extract_strided_metadata(b, a))[0])]
#[case("4xf32", "4xf32", |b: &Builder<'_>, a, _| memref::assume_alignment(b, memref::distinct_objects(b, &[a])[0], 8))]
#[case("?xf32", "?xf32", |b: &Builder<'_>, a, i| memref::alloca_scope(b, || memref::alloc(b, b.ty(a), &[i]))[0])]
fn builders_infer_types(#[case] source: &str, #[case] result: &str, #[case] build: Build) {
    assert_eq!(built(source, build).unwrap(), format!("memref<{result}>"));
}

#[rstest]
#[case("expected 2 offset values", |b: &Builder<'_>, a, _| memref::subview(b, a, &[], &[], &[]))]
#[case("permutation", |b: &Builder<'_>, a, _| memref::transpose(b, a, &[0, 5]))]
#[case("in order", |b: &Builder<'_>, a, _| memref::collapse_shape(b, a, &[&[0, 7]]))]
#[case("non-contiguous", |b: &Builder<'_>, a, _| memref::collapse_shape(b, a, &[&[0, 1]]))]
#[case("in order", |b: &Builder<'_>, a, _| memref::expand_shape(b, a, &[&[0], &[9]], &numbers([4, 8])))]
#[case("stride values", |b: &Builder<'_>, a, _| memref::reinterpret_cast(b, a, 0.into(), &numbers([4]), &[]))]
fn builders_leave_mistakes_to_the_verifier(#[case] message: &str, #[case] build: Build) {
    let error = built("4x8xf32, strided<[9, 1]>", build).unwrap_err();
    assert!(error.message().contains(message), "{error}");
}

#[test]
fn builds_globals_atomics_and_transfers() {
    let cx = context();
    let (ty, tensor) = (Type::memref(&cx, &[2], Type::I32), Type::tensor(&cx, &[2], Type::I32));
    let module = Module::build(&cx, |m| {
        let sevens = Attribute::splat(&cx, tensor, Attribute::int(&cx, Type::I32, 7));
        memref::global_from(m, "table", sevens).with_constant(m, true);
        memref::global(m, "bins", ty);
        func::define(m, "f", [Type::INDEX], |b, [i]| {
            let (table, bins, indices) = (memref::get_global(b, "table", ty), memref::get_global(b, "bins", ty), &[i]);
            let old = memref::atomic_rmw(b, AtomicKind::Addi, memref::load(b, table, indices), bins, indices);
            memref::generic_atomic_rmw(b, bins, indices, |current| arith::muli(b, current, old));
            let [source, target] = [table, bins].map(|memref| Place { memref, indices });
            let transfer = Transfer { source, target, count: i, tag: target, stride: Some([i, i]) };
            let start: DmaStart = memref::dma_start(b, transfer);
            assert_eq!(start.transfer(&b.body()).unwrap(), transfer);
        });
    });
    expect_test::expect![[r#"
        module {
          memref.global constant @table : memref<2xi32> = dense<7>
          memref.global @bins : memref<2xi32> = uninitialized
          func.func @f(%arg0: index) {
            %0 = memref.get_global @table : memref<2xi32>
            %1 = memref.get_global @bins : memref<2xi32>
            %2 = memref.load %0[%arg0] : memref<2xi32>
            %3 = memref.atomic_rmw addi %2, %1[%arg0] : (i32, memref<2xi32>) -> i32
            %4 = memref.generic_atomic_rmw %1[%arg0] : memref<2xi32> {
            ^bb0(%arg1: i32):
              %5 = arith.muli %arg1, %3 : i32
              memref.atomic_yield %5 : i32
            }
            memref.dma_start %0[%arg0], %1[%arg0], %arg0, %1[%arg0], %arg0, %arg0 : memref<2xi32>, memref<2xi32>, memref<2xi32>
            return
          }
        }
    "#]].assert_eq(&module.unwrap().to_string());
}

#[rstest]
#[case("[1, 4, 1] [1, 1, 1] : $ to memref<4xf32, strided<[8]>>", &[0, 2])]
#[case("[1, 1, 4] [1, 1, 1] : $ to memref<1x4xf32, strided<[8, 1]>>", &[0])]
#[case("[1, 1, 4] [1, 1, 1] : $ to memref<1x4xf32, strided<[64, 1]>>", &[1])]
#[case("[1, 2, 4] [1, 1, 1] : $ to memref<1x2x4xf32, strided<[64, 8, 1]>>", &[])]
fn strides_tell_which_dimensions_a_subview_drops(#[case] rest: &str, #[case] dropped: &[usize]) {
    let module = parse(&function("8x8x8xf32", &format!("memref.subview %a[0, 0, 0] {rest}")));
    let op = first_memref_op(&module);
    assert_eq!(op.cast::<SubView>().unwrap().dropped_dims(op.body), dropped);
}

#[rstest]
#[case("4xf32", "%c = arith.constant 0 : index memref.dim %a, %c : $", true)]
#[case("4xf32", "%c = arith.constant 1 : index memref.dim %a, %c : $", false)]
#[case("*xf32", "%c = arith.constant 0 : index memref.dim %a, %c : $", false)]
#[case("4xf32", "memref.dim %a, %i : $", false)]
#[case("4xf32", "memref.load %a[%i] : $", false)]
#[case("4xf32", "memref.cast %a : $ to memref<?xf32, strided<[?], offset: ?>>", true)]
#[case("4xf32", "memref.cast %a : $ to memref<*xf32>", true)]
#[case("?xf32", "memref.cast %a : $ to memref<4xf32>", false)]
#[case("*xf32", "memref.cast %a : $ to memref<?xf32>", false)]
#[case("?x?xf32, strided<[?, 1]>", "memref.cast %a : $ to memref<?x?xf32>", false)]
#[case("8xf32", "memref.subview %a[0] [4] [2] : $ to memref<4xf32, strided<[2]>>", true)]
#[case("8xf32", "memref.subview %a[0] [4] [-1] : $ to memref<4xf32, strided<[-1]>>", false)]
#[case("8xf32", "memref.subview %a[0] [%i] [1] : $ to memref<?xf32>", false)]
#[case("?xf32", "memref.subview %a[0] [4] [1] : $ to memref<4xf32>", false)]
#[case("?x4xf32", "memref.collapse_shape %a [[0, 1]] : $ into memref<?xf32>", true)]
#[case("2x4xf32, strided<[?, 1]>", "memref.collapse_shape %a [[0, 1]] : $ into memref<8xf32, strided<[1]>>", false)]
#[case("8xf32", "memref.expand_shape %a [[0, 1]] output_shape [2, 4] : $ into memref<2x4xf32>", true)]
#[case("?xf32", "memref.expand_shape %a [[0, 1]] output_shape [%i, 4] : $ into memref<?x4xf32>", false)]
fn only_what_cannot_go_wrong_is_speculatable(#[case] shape: &str, #[case] code: &str, #[case] safe: bool) {
    let module = parse(&function(shape, code));
    let op = first_memref_op(&module);
    assert_eq!(op.body.is_speculatable(op.id), safe);
}

#[rstest]
#[case("memref.load %a[%i] : $", Some(&[EffectKind::Read][..]))]
#[case("memref.store %i, %a[%i] : $", Some(&[EffectKind::Write][..]))]
#[case("memref.copy %a, %a : $ to $", Some(&[EffectKind::Read, EffectKind::Write][..]))]
#[case("memref.reshape %a(%a) : ($, $) -> $", Some(&[EffectKind::Read][..]))]
#[case("memref.alloca_scope { memref.dealloc %a : $ }", Some(&[EffectKind::Free][..]))]
#[case("memref.dma_wait %a[%i], %i : $", None)]
fn declares_effects(#[case] code: &str, #[case] wanted: Option<&[EffectKind]>) {
    let (module, mut kinds) = (parse(&function("1xindex", code)), Vec::new());
    let op = first_memref_op(&module);
    let known = op.body.effects(op.id, &mut |effect| kinds.push(effect.kind));
    assert_eq!(known.then_some(&kinds[..]), wanted);
}

#[test]
fn only_the_base_buffer_of_the_metadata_is_a_view() {
    let module = parse(&function("f32", "memref.extract_strided_metadata %a : $ -> $, index"));
    let op = first_memref_op(&module);
    let model = op.body.interface::<dyn ViewLike>(op.id).unwrap();
    let sources: Vec<_> = op.results().iter().map(|&result| model.source(op.body, op.id, result)).collect();
    assert_eq!(sources, [Some(op.operands()[0]), None]);
}

#[test]
fn a_store_tells_its_address() {
    let module = parse(&function("4xindex", "memref.store %i, %a[%i] : $"));
    let op = first_memref_op(&module);
    let access = op.body.interface::<dyn Addressing>(op.id).unwrap().access(op.body, op.id);
    assert_eq!([&[access.value, access.base], access.indices].concat(), op.operands());
}
