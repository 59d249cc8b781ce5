use oxlir::prelude::*;
use oxlir::testing::{Harness, Outcome, args, expect};
use oxlir::{NewOp, Values};
use rstest::rstest;

#[dialect_type("toy.num")]
struct Num;

#[op("toy.add", format = "$lhs `,` $rhs attr-dict `:` type($result)", traits(Pure, SameType))]
struct Add {
    lhs: Operand<Num>,
    rhs: Operand<Num>,
    result: Output<Num>,
}

#[op("toy.double", format = "$value attr-dict `:` type($result)", traits(Pure, SameType))]
struct Double {
    value: Operand<Num>,
    result: Output<Num>,
}

/// Counts from its first operand to its second.
#[op("toy.count")]
struct Count {
    from: Operand<Num>,
    to: Operand<Num>,
    init: Operand<Num>,
    result: Output<Num>,
    body: SingleBlock,
}

#[op("toy.next", traits(Pure, Terminator))]
struct Next {
    value: Operand<Num>,
}

dialect!(TOY = "toy", ops(Add, Double, Count, Next), types(Num));

fn context() -> Context {
    oxlir::context_with(&[&TOY])
}

fn to_i64() -> TypeConverter {
    TypeConverter::new().with(|cx, ty| (ty == Num::new(cx)).then_some(Type::I64))
}

fn lower_add(op: Add, m: Converting) -> Option<Rewritten> {
    assert_eq!((m.old_operand_type(0), m.result_type()), (Num::new(m.cx()), Type::I64));
    let (lhs, rhs) = (op.lhs(&m), op.rhs(&m));
    Some(m.replace(|b| arith::addi(b, lhs, rhs)))
}

fn partial() -> Conversion<'static> {
    Conversion::partial(Target::new().illegal::<Add>()).with_types(to_i64()).with(lower_add)
}

fn full() -> Conversion<'static> {
    Conversion::full(Target::new().legal_dialects(&["arith", "func", "scf", "cf", "affine"]))
        .with_types(to_i64())
        .with_signatures(signatures::all())
        .with(lower_add)
        .with(|op: Next, m| {
            let value = op.value(&m);
            Some(m.replace(|b| _ = scf::yield_(b, &[value])))
        })
        .with(|op: Count, m| {
            let (from, to, init, types) = (op.from(&m), op.to(&m), op.init(&m), m.result_types());
            Some(
                m.replace_keeping_regions(|b| scf::For::build(b, from, to, arith::int_like(b, to, 1), &[init], &types)),
            )
        })
}

fn converted(conversion: fn() -> Conversion<'static>, input: &str) -> Outcome {
    Harness::new().with_context(&context()).run(Pass::conversion("convert", conversion), input)
}

fn failure(mut conversion: Conversion, input: &str) -> String {
    let mut module = Module::parse(&context(), input).unwrap();
    let error = conversion.apply(&mut module).unwrap_err().to_string();
    module.verify().unwrap();
    error
}

const CHAIN: &str = "func.func @f(%x: !toy.num) -> !toy.num {
  %0 = toy.add %x, %x : !toy.num
  %1 = toy.add %0, %x : !toy.num
  %2 = toy.double %1 : !toy.num
  return %2 : !toy.num
}";

#[test]
fn casts_stay_only_at_the_borders() {
    converted(partial, CHAIN).expect(expect![[r#"
        module {
          func.func @f(%arg0: !toy.num) -> !toy.num {
            %0 = builtin.unrealized_conversion_cast %arg0 : !toy.num to i64
            %1 = arith.addi %0, %0 : i64
            %2 = arith.addi %1, %0 : i64
            %3 = builtin.unrealized_conversion_cast %2 : i64 to !toy.num
            %4 = toy.double %3 : !toy.num
            return %4 : !toy.num
          }
        }
    "#]]);
}

#[test]
fn a_later_conversion_cancels_the_casts_of_an_earlier_one() {
    fn rest() -> Conversion<'static> {
        full().with(|op: Double, m| {
            let value = op.value(&m);
            Some(m.replace(|b| arith::addi(b, value, value)))
        })
    }
    converted(rest, &converted(partial, CHAIN).text()).check_against("CHECK-NOT: {{cast|toy}}");
}

#[test]
fn materialisations_take_the_place_of_casts() {
    fn named(name: &'static str) -> impl Fn(&Builder, Value, Type) -> Option<Value> {
        move |b, value, ty| {
            let (operands, results) = (Values::from_slice(&[value]), smallvec![ty]);
            Some(b.result(b.insert(NewOp { operands, results, ..NewOp::unregistered(b.cx(), name) })))
        }
    }
    let conversion = || {
        let types = to_i64().with_source_materialisation(named("my.wrap"));
        partial().with_types(types.with_target_materialisation(named("my.unwrap")))
    };
    let lines =
        "CHECK: my.unwrap\nCHECK-NEXT: arith.addi\nCHECK-NEXT: arith.addi\nCHECK-NEXT: my.wrap\nCHECK-NEXT: toy.double";
    converted(conversion, CHAIN).check_against(lines);
}

#[test]
fn signatures_of_all_kinds_change_without_casts() {
    let input = r#"
    func.func private @elsewhere(!toy.num, (!toy.num) -> i1)
    func.func @twice(%x: !toy.num) -> !toy.num {
      %0 = toy.add %x, %x : !toy.num
      return %0 : !toy.num
    }
    func.func @f(%x: !toy.num, %n: index, %c: i1) -> !toy.num {
      cf.br ^first(%x : !toy.num)
    ^last(%z: !toy.num):
      %sum = toy.add %z, %counted : !toy.num
      return %sum : !toy.num
    ^unreachable(%u: !toy.num):
      cf.br ^last(%u : !toy.num)
    ^first(%y: !toy.num):
      %twice = func.constant @twice : (!toy.num) -> !toy.num
      %looped = affine.for %i = 0 to %n iter_args(%a = %y) -> !toy.num {
        %b = scf.if %c -> !toy.num {
          %0 = func.call_indirect %twice(%a) : (!toy.num) -> !toy.num
          scf.yield %0 : !toy.num
        } else {
          %0 = func.call @twice(%x) : (!toy.num) -> !toy.num
          scf.yield %0 : !toy.num
        }
        affine.yield %b : !toy.num
      }
      %counted = "toy.count"(%x, %looped, %x) ({
      ^bb0(%i: !toy.num, %a: !toy.num):
        %0 = toy.add %a, %i : !toy.num
        "toy.next"(%0) : (!toy.num) -> ()
      }) : (!toy.num, !toy.num, !toy.num) -> !toy.num
      %chosen = arith.select %c, %looped, %x : !toy.num
      cf.cond_br %c, ^last(%chosen : !toy.num), ^first(%chosen : !toy.num)
    }"#;
    let outcome = converted(full, input);
    outcome.check_against("CHECK-NOT: {{cast|toy}}");
    let results = Interpreter::new(outcome.module()).call("f", &[Val::Int(1), Val::Int(2), true.into()]);
    assert_eq!(results.unwrap(), [Val::Int(4 + 1 + 1 + 2 + 3)]);
    converted(full, &outcome.text()).unchanged();
}

#[test]
fn bounds_and_counters_keep_their_types() {
    let conversion = || {
        let cast = |b: &Builder, value, ty| Some(arith::index_cast(b, value, ty));
        let types = TypeConverter::new().with(|_, ty| (ty == Type::INDEX).then_some(Type::I64));
        full().with_types(types.with_source_materialisation(cast).with_target_materialisation(cast))
    };
    let input = "func.func @f(%n: index, %step: index) -> index {
      // CHECK: scf.for {{.*}} -> (i64) {
      %last = scf.for %i = %step to %n step %step iter_args(%x = %n) -> index { scf.yield %i : index }
      return %last : index
    }";
    converted(conversion, input).check().returns("f", args![10, 3], [9]);
}

#[rstest]
#[case::by_dialect(Target::new().illegal_dialects(&["toy"]))]
#[case::by_op(Target::new().legal_dialects(&["toy"]).illegal::<Add>().illegal::<Double>())]
#[case::by_types(Target::new().legal_once_converted(&["toy"]))]
#[case::by_test(Target::new().legal_if(|op: Op, body| body.results(op).is_empty() || body.is::<arith::AddI>(op)))]
fn the_error_names_the_op_that_stays(#[case] target: Target<'static>) {
    let error = failure(Conversion::partial(target).with_types(to_i64()).with(lower_add), CHAIN);
    assert!(error.starts_with("<string>:4:8: error: 'toy.double' op is not legal after the conversion"), "{error}");
}

#[test]
fn a_full_conversion_refuses_unknown_ops_and_casts() {
    assert!(failure(full(), CHAIN).contains("'toy.double' op is not legal"));
    let target = Target::new().legal_dialects(&["arith", "func"]).legal::<Double>();
    let conversion = Conversion::full(target).with_types(to_i64()).with(lower_add);
    expect![[r#"
        <string>:3:8: error: 'arith.addi' op needs an operand of type 'i64', and no materialisation makes that from '!toy.num'
          %1 = toy.add %0, %x : !toy.num
               ^
        <string>:1:14: note: the value is defined here
        func.func @f(%x: !toy.num) -> !toy.num {
                     ^"#]].assert_eq(&failure(conversion, CHAIN));
}

#[test]
fn what_a_pattern_creates_is_converted_in_turn() {
    let widen = || {
        let target = Target::new().legal_dialects(&["func"]).legal::<arith::AddI>();
        Conversion::full(target).with(|op: arith::ShLI, m| {
            let x = op.lhs(&m);
            Some(m.replace(|b| arith::muli(b, x, x)))
        })
    };
    let input = "func.func @f(%x: i32) -> i32 { %0 = arith.shli %x, %x : i32  return %0 : i32 }";
    let error = failure(widen(), input);
    assert!(
        error.contains("'arith.muli' op is not legal") && error.contains("from converting 'arith.shli'"),
        "{error}"
    );

    let mut module = Module::parse(&context(), input).unwrap();
    let mut conversion = widen().with(|op: arith::MulI, m| {
        let x = op.lhs(&m);
        Some(m.replace(|b| arith::addi(b, x, x)))
    });
    assert_eq!(conversion.apply(&mut module).unwrap(), 2);

    let endless = widen().with(|op: arith::MulI, m| {
        let x = op.lhs(&m);
        Some(m.replace(|b| arith::shli(b, arith::shli(b, x, x), x)))
    });
    assert!(failure(endless, input).contains("do the patterns undo each other?"));
}

#[test]
fn a_function_hands_its_converted_body_to_a_new_header() {
    let conversion = || {
        let target = Target::new().legal_if(|op: func::Func, body| op.sym_name(body) != "old");
        let converting = Conversion::partial(target).with_types(to_i64()).with_signatures(signatures::FUNC);
        converting.with(|op: func::Func, m| {
            let signature = op.signature(&m).clone();
            Some(m.replace_keeping_regions(|b| func::declare(b, "new", &signature.inputs, &signature.results)))
        })
    };
    let input = "func.func @old(%x: !toy.num) -> !toy.num { return %x : !toy.num }";
    converted(conversion, input).check_against("CHECK: @new(%arg0: i64) -> i64 {\nCHECK-NEXT: return %arg0 : i64");
}

#[test]
fn a_pattern_that_declines_leaves_no_trace() {
    converted(|| Conversion::partial(Target::new()).with_types(to_i64()).with(|_: Op, _| None), CHAIN).unchanged();
}

#[test]
fn many_functions_convert_on_threads() {
    let function = |n| CHAIN.replace("@f", &format!("@f{n}")).replace("toy.double %1", "toy.add %1, %1");
    let mut module = Module::parse(&context(), (0..3000).map(function).collect::<String>()).unwrap();
    module.run(Pass::conversion("convert", full)).unwrap();
    module.verify().unwrap();
    assert_eq!(module.walk(WalkOrder::Pre).filter(|op| op.is::<arith::AddI>()).count(), 9000);
}
