//! The `affine` dialect.

use std::fmt::Write;

use expect_test::expect;
use oxlir_dialects::affine::{self, Limit, Place, Role};
use oxlir_dialects::arith::{self, AtomicKind};
use oxlir_dialects::func;
use oxlir_ir::AffineExpr::{Dim, Symbol};
use oxlir_ir::text::PrintOptions;
use oxlir_ir::{
    Addressing, AffineConstraint, AffineMap, Body, Bound, EffectKind, IntegerSet, LoopLike, Module, Op, Type, WalkOrder,
};
use rstest::rstest;

use crate::{context, error, parse};

/// A function whose third line is `code`, within a loop over `%i`.
fn in_loop(code: &str) -> String {
    format!(
        "func.func @f(%n: index, %m: memref<?xindex>, %x: f32) {{
           affine.for %i = 0 to 8 {{ %c2 = arith.constant 2 : index %any = memref.load %m[%i] : memref<?xindex>
             {code}
           }}
           return
         }}"
    )
}

/// The last op before the terminator of the loop that [`in_loop`] makes.
fn last_op(module: &Module) -> (&Body, Op) {
    let outer = module.walk(WalkOrder::Pre).find(|op| op.is::<affine::For>()).unwrap();
    (outer.body, outer.body.prev_op(outer.children().last().unwrap().id).unwrap())
}

#[rstest]
#[case("%v = arith.addi %n, %c2 : index", Role::Symbol)]
#[case("%v = arith.divsi %n, %c2 : index", Role::Symbol)]
#[case("%v = arith.divsi %n, %n : index", Role::Neither)]
#[case("%v = arith.remsi %n, %n : index", Role::Symbol)]
#[case("%v = arith.addi %n, %i : index", Role::Neither)]
#[case("%v = affine.apply affine_map<(d0) -> (d0 + 1)>(%n)", Role::Symbol)]
#[case("%v = affine.apply affine_map<(d0) -> (d0 + 1)>(%i)", Role::Dimension)]
#[case("%v = affine.apply affine_map<(d0) -> (d0 + 1)>(%any)", Role::Neither)]
#[case("%v = affine.min affine_map<(d0) -> (d0, 1)>(%i)", Role::Neither)]
#[case("%v, %w = affine.delinearize_index %i into (%n) : index, index", Role::Dimension)]
#[case("%v = affine.linearize_index [%i, %i] by (%n) : index", Role::Dimension)]
#[case("%v = affine.load %m[0] : memref<?xindex>", Role::Neither)]
#[case("%v = memref.dim %m, %any : memref<?xindex>", Role::Symbol)]
#[case("%a = memref.alloc(%i, %n) : memref<?x4x?xf32> %v = memref.dim %a, %c2 : memref<?x4x?xf32>", Role::Symbol)]
#[case("%a = memref.alloc(%n, %i) : memref<?x4x?xf32> %v = memref.dim %a, %c2 : memref<?x4x?xf32>", Role::Neither)]
#[case(
    "%a = memref.alloc() : memref<1x1x4xf32> %b = memref.cast %a : memref<1x1x4xf32> to memref<1x1x?xf32> \
     %v = memref.dim %b, %c2 : memref<1x1x?xf32>",
    Role::Symbol
)]
#[case(r#"%v = "opaque"() : () -> index"#, Role::Neither)]
fn the_verifier_holds_a_value_to_its_role(#[case] definition: &str, #[case] role: Role) {
    let module = parse(&in_loop(definition));
    let (body, op) = last_op(&module);
    assert_eq!(Role::of(body, body.results(op)[0], body.parent_region(op).unwrap()), role);
    for (subscript, needed) in [("%v", Role::Dimension), ("symbol(%v)", Role::Symbol)] {
        let text = in_loop(&format!("{definition} affine.store %n, %m[{subscript}] : memref<?xindex>"));
        assert_eq!(Module::parse(&context(), text).is_ok(), role >= needed, "{subscript}");
    }
}

#[test]
fn an_op_of_an_unknown_dialect_may_be_pure_or_a_scope() {
    parse(&in_loop(r#"%v = "gpu.lane_id"() : () -> index affine.for %j = 0 to %v {}"#));
    parse(&in_loop(r#""other.scope"() ({ affine.for %j = 0 to %any {} }) : () -> ()"#));
}

#[test]
fn long_chains_with_shared_operands_are_checked_once() {
    let chain = |first: &str| {
        let mut code = format!("%0 = affine.apply affine_map<(d0) -> (d0)>({first})");
        for k in 0..20_000 {
            write!(code, " %{} = affine.apply #sum(%{k}, %{k})", k + 1).unwrap();
        }
        (0..20_000).rev().for_each(|k| write!(code, " affine.store %n, %m[%{k}] : memref<?xindex>").unwrap());
        format!("#sum = affine_map<(d0, d1) -> (d0 + d1)> {}", in_loop(&code))
    };
    parse(&chain("%i"));
    assert_eq!(error(&chain("%any")), "3: 'affine.store' op operand cannot be used as a dimension id");
}

#[test]
fn a_value_that_depends_on_itself_has_no_role() {
    let text = in_loop("affine.for %j = 0 to %a {} %a = arith.addi %b, %b : index %b = arith.addi %a, %a : index");
    assert_eq!(error(&text), "3: 'affine.for' op operand cannot be used as a symbol");
}

#[rstest]
#[case("%0 = affine.apply affine_map<()[s0] -> (s0)>()[%i]", "dimensional operand cannot be used as a symbol")]
#[case("%0 = affine.apply affine_map<(d0) -> (d0, d0)>(%i)", "mapping must produce one value")]
#[case("%0 = affine.apply affine_map<(d0) -> (d0)>()[%i]", "dim operand count and affine map dim count must match")]
#[case("%0 = affine.min affine_map<() -> ()>()", "at least one result")]
#[case("%0 = affine.load %m[%i, %i] : memref<?xindex>", "num results must equal memref rank")]
#[case("%0 = affine.load %m[%i] : index", "invalid type for 'memref'")]
#[case(r#"%0 = "affine.load"(%m) <{map = affine_map<(d0) -> (d0)>}> : (memref<?xindex>) -> index"#, "operand count")]
#[case("%0 = affine.vector_load %m[%i] : memref<?xindex>, vector<2xf32>", "same elemental type")]
#[case("affine.prefetch %m[%i], read, locality<4>, data : memref<?xindex>", "from 0 to 3")]
#[case("affine.prefetch %m[%i], reed, locality<0>, data : memref<?xindex>", "expected 'read' or 'write'")]
#[case("affine.dma_wait %m[%any], %n : memref<?xindex>", "cannot be used as a dimension")]
#[case("affine.dma_wait %m[0], %n, %n : memref<?xindex>", "incorrect number of operands")]
#[case("affine.dma_wait %x[0], %n : f32", "to be of memref type")]
#[case(r#""affine.dma_start"(%m, %n) : (memref<?xindex>, index) -> ()"#, "src_map, dst_map, tag_map")]
#[case("%0:2 = affine.delinearize_index %i into (4, 0) : index, index", "statically non-positive")]
#[case("%0 = affine.linearize_index [%i] by (4, 2) : index", "a basis element for each index")]
#[case("affine.for %j = 0 to 4 { func.return }", "expects parent op 'func.func'")]
#[case("affine.for %j = 0 to %k {} affine.for %k = 0 to 4 {}", "region entry argument '%k' is already in use")]
#[case("affine.for %j = 0 to 4 step -1 {}", "positive signed integer")]
#[case("affine.for %j = affine_map<() -> ()>() to 4 {}", "lower bound map to have at least one result")]
#[case("affine.for %j = 0 to affine_map<() -> (1, 2)>() {}", "requires 'min' prefix")]
#[case("%0 = affine.for %j = 0 to 4 iter_args(%a = %x) -> f32 { affine.yield %j : index }", "type mismatch")]
#[case("%0 = affine.if affine_set<() : (0 == 0)>() -> f32 { affine.yield %x : f32 }", "must have an else block")]
#[case("affine.parallel (%j) = (max()) to (4) {}", "at least one result")]
#[case("affine.parallel (%j) = (0) to (4) step (%n) {}", "steps must be constant integers")]
#[case("affine.parallel (%j) = (0) to (symbol(%i)) {}", "cannot be used as a symbol")]
#[case(
    r#"%0 = affine.parallel () = () to () reduce ("addi") -> f32 { affine.yield %x : f32 }"#,
    "cannot match reduction"
)]
#[case(
    r#""affine.parallel"() <{lowerBoundsGroups = dense<1> : tensor<9999999999xi32>, lowerBoundsMap = affine_map<() -> ()>,
       upperBoundsGroups = dense<> : tensor<0xi32>, upperBoundsMap = affine_map<() -> ()>, reductions = [], steps = []}>
       ({ affine.yield }) : () -> ()"#,
    "one lower bound, upper bound and step"
)]
fn refuses(#[case] code: &str, #[case] message: &str) {
    let found = error(&in_loop(code));
    assert!(found.starts_with("3: ") && found.contains(message), "{found}");
}

#[rstest]
#[case("%0 = affine.apply affine_map<(d0) -> (d0 * 8 floordiv 3)>(%any)", true)]
#[case("%0 = affine.apply affine_map<()[s0] -> (9 floordiv s0)>()[%n]", false)]
#[case("%0 = affine.apply affine_map<()[s0] -> (9 floordiv s0)>()[%c2]", true)]
#[case("%0 = affine.apply affine_map<(d0) -> (d0 mod 0)>(%n)", false)]
#[case("%0 = affine.max affine_map<(d0)[s0] -> (0, d0 ceildiv s0)>(%i)[%n]", false)]
#[case("%0:2 = affine.delinearize_index %i into (4, %c2) : index, index", true)]
#[case("%0:2 = affine.delinearize_index %i into (4, %n) : index, index", false)]
#[case("%0:3 = affine.delinearize_index %i into (4294967296, 4294967296) : index, index, index", false)]
#[case("affine.if affine_set<(d0)[s0] : (s0 - d0 * 4 >= 0)>(%i)[%n] {}", true)]
#[case("affine.if affine_set<(d0)[s0] : (s0 * 4 - d0 >= 0)>(%i)[%n] {}", false)]
#[case("affine.if affine_set<(d0)[s0] : (d0 mod s0 == 0)>(%i)[%n] {}", false)]
#[case("%0 = affine.apply affine_map<(d0) -> (d0 * 4)>(%i) affine.if affine_set<(d0) : (9 - d0 >= 0)>(%0) {}", true)]
#[case("%0 = affine.apply affine_map<(d0) -> (d0 * 4)>(%n) affine.if affine_set<(d0) : (d0 >= 0)>(%0) {}", false)]
#[case("affine.for %j = 0 to %n {}", true)]
#[case("affine.for %j = 0 to %n step 2 {}", false)]
#[case("affine.for %j = 0 to min affine_map<()[s0] -> (s0, 9)>()[%n] step 2 {}", true)]
#[case("affine.for %j = 0 to 9 step 0 {}", false)]
#[case("%0 = arith.addi %n, %n overflow<nsw> : index affine.for %j = %0 to 9 {}", false)]
#[case("affine.for %j = 0 to 9 { %0 = arith.divsi %n, %n : index }", false)]
#[case("affine.parallel (%j, %k) = (0, %i) to (%n, 9) step (1, 2) {}", true)]
#[case("affine.parallel (%j) = (0) to (9 floordiv symbol(%n)) {}", false)]
fn only_what_cannot_trap_or_branch_on_poison_is_speculatable(#[case] code: &str, #[case] safe: bool) {
    let module = parse(&in_loop(code));
    let (body, op) = last_op(&module);
    assert_eq!(body.is_speculatable(op), safe);
}

#[rstest]
#[case(
    "affine.dma_start %m[0], %m[0], %m[0], %n, : memref<?xindex>, memref<?xindex>, memref<?xindex>",
    "%arg0 : memref"
)]
#[case(
    "%0:2 = affine.delinearize_index %i into (4) : index, index affine.store %n, %m[%0#1 + %0#0 * 2] : memref<?xindex>",
    "%1#1, %1#0) <{map = #map}>"
)]
#[case("affine.parallel (%j, %k) = (0, 0) to (%n, min(%i + %n, 4)) {}", "to (%arg0, min(%arg0 + %arg3, 4))")]
fn reads_and_prints(#[case] code: &str, #[case] printed: &str) {
    let text = parse(&in_loop(code)).to_text(PrintOptions::default());
    assert!(text.contains(printed), "{text}");
}

#[test]
fn loops_describe_their_counters() {
    let module = parse(&in_loop("affine.parallel (%j, %k) = (3, max(0, %i)) to (symbol(%n), %i) step (1, 2) {}"));
    let (body, op) = last_op(&module);
    let (model, &[_, i, n]) = (body.interface::<dyn LoopLike>(op).unwrap(), body.operands(op)) else { panic!() };
    let found: Vec<_> = model.inductions(body, op).iter().map(|it| [it.lower, it.upper, it.step]).collect();
    let (constant, value) = (Bound::Constant, Bound::Value);
    assert_eq!(found, [[constant(3), value(n), constant(1)], [Bound::Opaque, value(i), constant(2)]]);
    assert!(!model.is_sequential());
}

#[test]
fn a_loop_takes_more_carried_values() {
    let text = |code| format!("func.func @f(%n: index) {{ {code} return }}");
    let mut module = parse(&text("affine.for %i = %n to %n {}"));
    let op = module.walk(WalkOrder::Pre).find(|op| op.is::<affine::For>()).unwrap().id;
    let body = module.function_mut("f").unwrap();
    let (model, n) = (body.interface::<dyn LoopLike>(op).unwrap(), body.operands(op)[0]);
    assert!(model.append_carried(body, op, &[n, n]));
    let i = model.inductions(body, op)[0].variable;
    model.set_next(body, op, 1, i);
    assert_eq!(model.carried(body, op)[1].next, i);
    module.verify().unwrap();
    let wanted = "%0:2 = affine.for %i = %n to %n iter_args(%a = %n, %b = %n) -> (index, index) { affine.yield %a, %i : index, index }";
    assert_eq!(module.to_text(PrintOptions::default()), parse(&text(wanted)).to_text(PrintOptions::default()));
}

#[test]
fn a_store_describes_its_access() {
    let module = parse(&in_loop("affine.store %n, %m[%i + 1] : memref<?xindex>"));
    let (body, op) = last_op(&module);
    let access = body.interface::<dyn Addressing>(op).unwrap().access(body, op);
    assert_eq!([&[access.value, access.base], access.indices].concat(), body.operands(op));
    assert_eq!(access.map.unwrap().as_affine_map(body.cx()), Some(&AffineMap::new(1, 0, [Dim(0) + 1])));
    let mut effects = Vec::new();
    assert!(body.effects(op, &mut |effect| effects.push((effect.kind, effect.on))));
    assert_eq!(effects, [(EffectKind::Write, Some(access.base))]);
}

#[test]
fn builders_nest() {
    let cx = context();
    let module = Module::build(&cx, |m| {
        func::define(m, "f", [Type::memref(&cx, &[64], Type::F32), Type::INDEX, Type::F32], |b, [memref, n, x]| {
            let set = IntegerSet::new(1, 0, [AffineConstraint { expr: Dim(0) - 2, is_equality: false }]);
            affine::for_(b, 0, n, 2, [x], |i, [total]| {
                affine::for_each(b, i, 64, 1, |j| {
                    let digits = affine::delinearize_index(b, j, &[8.into(), n.into()]);
                    let swapped = affine::linearize_index(b, &[digits[1], digits[0]], &[8.into()]);
                    affine::when(b, &set, &[j], || _ = affine::store(b, x, memref, &[swapped]));
                });
                let place = Place { memref, indices: &[i], map: &AffineMap::identity(1) };
                affine::dma_start(b, place, place, place, n, Some([n, i]));
                affine::dma_wait(b, place, n);
                let tile = Limit::Map(AffineMap::new(1, 1, [Dim(0) + 4, Symbol(0)]), vec![i, n]);
                let ranges = [(0.into(), n.into(), 1), (i.into(), tile, 2)];
                let [sum] = affine::parallel(b, ranges, [AtomicKind::Addf], |[j, k]| {
                    affine::if_(b, &set, &[j], || [affine::load(b, memref, &[k])], || [x])
                });
                [arith::addf(b, total, sum)]
            })
        })
    });
    expect![[r#"
        module {
          func.func @f(%arg0: memref<64xf32>, %arg1: index, %arg2: f32) -> f32 {
            %0 = affine.for %arg3 = 0 to %arg1 step 2 iter_args(%arg4 = %arg2) -> (f32) {
              affine.for %arg5 = affine_map<(d0) -> (d0)>(%arg3) to 64 {
                %3:2 = affine.delinearize_index %arg5 into (8, %arg1) : index, index
                %4 = affine.linearize_index [%3#1, %3#0] by (8) : index
                affine.if affine_set<(d0) : (d0 - 2 >= 0)>(%arg5) {
                  affine.store %arg2, %arg0[%4] : memref<64xf32>
                }
              }
              affine.dma_start %arg0[%arg3], %arg0[%arg3], %arg0[%arg3], %arg1, %arg1, %arg3 : memref<64xf32>, memref<64xf32>, memref<64xf32>
              affine.dma_wait %arg0[%arg3], %arg1 : memref<64xf32>
              %1 = affine.parallel (%arg5, %arg6) = (0, %arg3) to (symbol(%arg1), min(%arg3 + 4, symbol(%arg1))) step (1, 2) reduce ("addf") -> (f32) {
                %3 = affine.if affine_set<(d0) : (d0 - 2 >= 0)>(%arg5) -> f32 {
                  %4 = affine.load %arg0[%arg6] : memref<64xf32>
                  affine.yield %4 : f32
                } else {
                  affine.yield %arg2 : f32
                }
                affine.yield %3 : f32
              }
              %2 = arith.addf %arg4, %1 : f32
              affine.yield %2 : f32
            }
            return %0 : f32
          }
        }
    "#]].assert_eq(&module.unwrap().to_text(PrintOptions { local_scope: true, ..PrintOptions::default() }));
}
