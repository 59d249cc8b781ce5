//! Editing the IR.

use expect_test::expect;
use oxlir_dialects::test;
use oxlir_ir::{Block, Body, Builder, InsertPoint, Mapping, Module, NewOp, Op, SymbolTable, Type, Use, WalkOrder};
use rstest::rstest;

use crate::{context, parse};

const NEST: &str = r#"func.func @f(%x: i32) -> i32 {
  %a = "t.a"(%x) : (i32) -> i32
  %b = "t.b"(%a) ({
  ^bb0(%y: i32):
    %c = "t.c"(%y, %d) : (i32, i32) -> i32
    %d = "t.d"(%a, %c) : (i32, i32) -> i32
  }) : (i32) -> i32
  return %b : i32
}"#;

fn entry(body: &Body) -> Block {
    body.blocks(body.roots()[0])[0]
}

fn find(body: &Body, name: &str) -> Op {
    body.walk_regions(body.roots(), WalkOrder::Pre).find(|&op| body.name(op) == name).unwrap()
}

#[rstest]
#[case(WalkOrder::Pre, "builtin.module func.func t.a t.b t.c t.d func.return")]
#[case(WalkOrder::Post, "t.a t.c t.d t.b func.return func.func builtin.module")]
fn walks_enter_functions(#[case] order: WalkOrder, #[case] expected: &str) {
    assert_eq!(parse(NEST).walk(order).map(|op| op.name()).collect::<Vec<_>>().join(" "), expected);
}

#[test]
fn parents_lead_out_of_functions() {
    let module = parse(NEST);
    let inner = module.walk(WalkOrder::Pre).find(|op| op.name() == "t.c").unwrap();
    assert_eq!(inner.ancestors().map(|op| op.name()).collect::<Vec<_>>(), ["t.b", "func.func", "builtin.module"]);
}

#[test]
fn use_lists_follow_edits() {
    let mut module = parse(NEST);
    let body = module.function_mut("f").unwrap();
    let (a, b, d) = (find(body, "t.a"), find(body, "t.b"), find(body, "t.d"));
    let (x, old) = (body.arguments(entry(body))[0], body.result(a));
    assert_eq!(body.users(old).count(), 2);
    body.append_operands(d, &[old, x, old]);
    assert_eq!(body.uses(old).filter(|used| used.op == d).count(), 3);
    body.replace_op(a, &[x]);
    assert!(body.uses(x).any(|used| used == Use { op: b, index: 0 }));
    assert_eq!(body.uses(x).count(), 5);
    body.set_operands(d, &[]);
    assert!(body.has_one_use(x) && !body.is_live(a));
    module.verify().unwrap();
}

#[test]
fn results_and_arguments_grow_and_shrink_in_place() {
    let mut module = parse(NEST);
    let body = module.function_mut("f").unwrap();
    let op = find(body, "t.b");
    let block = body.blocks(body.regions(op)[0])[0];
    let results = [Type::I1, Type::I8, Type::I16].map(|ty| body.append_result(op, ty));
    let arguments = [Type::F32, Type::F64].map(|ty| body.append_argument(block, ty, body.location(op)));
    body.erase_value(results[1]);
    body.erase_value(arguments[0]);
    assert_eq!(body.owner(results[2]), oxlir_ir::ValueOwner::Result(op, 2));
    assert_eq!(body.types(body.results(op)).collect::<Vec<_>>(), [Type::I32, Type::I1, Type::I16]);
    assert_eq!(body.types(body.arguments(block)).collect::<Vec<_>>(), [Type::I32, Type::F64]);
}

#[test]
fn clones_map_values_that_are_used_before_their_definition() {
    let mut module = parse(NEST);
    let body = module.function_mut("f").unwrap();
    let (op, mut mapping) = (find(body, "t.b"), Mapping::default());
    let same = body.clone_op(op, body.after(op), &mut Mapping::default());
    assert!(body.at(op).structurally_equals(body.at(same)));
    body.erase(same);
    mapping.map_value(body.operands(op)[0], body.arguments(entry(body))[0]);
    let other = body.clone_op(op, body.after(op), &mut mapping);
    assert!(!body.at(op).structurally_equals(body.at(other)));
    expect![[r#"
        module {
          func.func @f(%arg0: i32) -> i32 {
            %0 = "t.a"(%arg0) : (i32) -> i32
            %1 = "t.b"(%0) ({
            ^bb0(%arg1: i32):
              %3 = "t.c"(%arg1, %4) : (i32, i32) -> i32
              %4 = "t.d"(%0, %3) : (i32, i32) -> i32
            }) : (i32) -> i32
            %2 = "t.b"(%arg0) ({
            ^bb0(%arg1: i32):
              %3 = "t.c"(%arg1, %4) : (i32, i32) -> i32
              %4 = "t.d"(%arg0, %3) : (i32, i32) -> i32
            }) : (i32) -> i32
            return %1 : i32
          }
        }
    "#]]
    .assert_eq(&module.to_string());
}

#[test]
fn a_function_clones_into_another_module() {
    let source = parse(NEST);
    let mut target = Module::new(source.cx());
    let end = InsertPoint::End(target.block());
    source.top().clone_into(source.lookup("f").unwrap().id, target.top_mut(), end, &mut Mapping::default());
    assert!(target.function_mut("f").is_some());
    assert!(target.root().structurally_equals(source.root()));
}

#[rstest]
#[case("(%y, %d)", "(%d, %y)")]
#[case("\"t.d\"", "\"t.e\"")]
#[case("(%x) :", "(%x) {extra} :")]
#[case("(%x) :", "(%x) <{extra}> :")]
fn equality_sees_each_difference(#[case] from: &str, #[case] to: &str) {
    let module = parse(NEST);
    let equals = |text: String| Module::parse(module.cx(), text).unwrap().root().structurally_equals(module.root());
    assert!(equals(NEST.replace("%a", "%renamed")));
    assert!(!equals(NEST.replace(from, to)));
}

#[test]
fn a_block_splits() {
    let mut module = parse(NEST);
    let body = module.function_mut("f").unwrap();
    let (first, second) = (entry(body), body.split_block(find(body, "t.b")));
    let mut jump = NewOp::unregistered(body.cx(), "t.jump");
    jump.successors.push(second);
    body.insert(&jump, InsertPoint::End(first));
    module.verify().unwrap();
    expect![[r#"
        module {
          func.func @f(%arg0: i32) -> i32 {
            %0 = "t.a"(%arg0) : (i32) -> i32
            "t.jump"()[^bb1] : () -> ()
          ^bb1:  // pred: ^bb0
            %1 = "t.b"(%0) ({
            ^bb0(%arg1: i32):
              %2 = "t.c"(%arg1, %3) : (i32, i32) -> i32
              %3 = "t.d"(%0, %2) : (i32, i32) -> i32
            }) : (i32) -> i32
            return %1 : i32
          }
        }
    "#]]
    .assert_eq(&module.to_string());
}

#[test]
fn containment_follows_moves() {
    let mut module = parse(NEST);
    let body = module.function_mut("f").unwrap();
    let (nest, value) = (find(body, "t.b"), body.result(find(body, "t.c")));
    let b = Builder::new(body, InsertPoint::Before(nest));
    let wrapper = test::op(&b, &[], &[], 1);
    let region = wrapper.regions(&b.body())[0];
    let block = b.block_in(region, &[]);
    assert!(!body.is_defined_in(value, region));
    body.move_op(nest, InsertPoint::End(block));
    assert!(body.is_defined_in(value, region) && body.is_ancestor(wrapper.into(), nest));
    assert!(!body.is_defined_within(body.result(nest), nest));
}

#[test]
fn order_survives_insertions_anywhere() {
    let mut module = Module::new(&context());
    let (block, new) = (module.block(), NewOp::unregistered(module.cx(), "t.op"));
    let body = module.top_mut();
    let mut ops = vec![body.insert(&new, InsertPoint::End(block))];
    for step in 1..20_000usize {
        // Long runs before the newest op exhaust any gap; the rest land all over the block.
        let before = if step % 1000 < 900 { ops[step - 1] } else { ops[step * 7919 % ops.len().max(2) / 2] };
        ops.push(body.insert(&new, InsertPoint::Before(before)));
    }
    assert_eq!(body.ops(block).count(), ops.len());
    assert!(body.ops(block).zip(body.ops(block).skip(1)).all(|(a, b)| body.is_before(a, b) && !body.is_before(b, a)));
}

#[rstest]
#[case("func.func @f() {\n\"test.pureop\"() : () -> ()\n}", false)]
#[case("func.func @f() {\n\"test.pureop\"() : () -> ()\nreturn\n}", true)]
#[case("\"test.pureop\"() : () -> ()", true)]
fn an_op_that_stands_for_a_terminator_is_not_dead(#[case] text: &str, #[case] dead: bool) {
    let module = parse(text);
    let op = module.walk(WalkOrder::Pre).find(|op| op.is::<test::PureOp>()).unwrap();
    assert_eq!(op.body.is_trivially_dead(op.id), dead);
}

#[test]
fn symbols_resolve_through_nested_tables() {
    let module = parse("module @a { func.func private @f() }\n\"t.use\"() {good = @a::@f, bad = @f} : () -> ()");
    let (table, user) = (SymbolTable::new(module.root()), module.root().children().last().unwrap());
    let resolve = |name| table.resolve(module.root(), user.attribute(name).unwrap()).map(|op| op.name());
    assert_eq!((resolve("good"), resolve("bad")), (Some("func.func"), None));
}

#[test]
#[should_panic(expected = "still uses")]
fn erasing_a_used_op_panics() {
    let mut module = parse(NEST);
    let body = module.function_mut("f").unwrap();
    body.erase(find(body, "t.a"));
}

#[test]
#[should_panic(expected = "was erased")]
fn reading_an_erased_op_panics() {
    let mut module = parse(NEST);
    let body = module.function_mut("f").unwrap();
    let op = find(body, "func.return");
    body.erase(op);
    body.operands(op);
}

#[test]
#[should_panic(expected = "belongs to another")]
fn reading_a_foreign_op_panics() {
    let mut module = parse(NEST);
    let op = find(module.function_mut("f").unwrap(), "t.a");
    module.top().operands(op);
}

#[test]
#[should_panic = "'arith.addi' is registered"]
fn a_registered_op_cannot_be_built_as_an_unknown_one() {
    NewOp::unregistered(&crate::context(), "arith.addi");
}
