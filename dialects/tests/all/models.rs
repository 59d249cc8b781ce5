//! The ready-made models, on ops of another dialect.

use oxlir_dialects::models::{AsDescribed, CountedLoop};
use oxlir_dialects::{arith, func};
use oxlir_ir::classes::{AnyInt, AnyType};
use oxlir_ir::interpret::{Evaluate, Executable, Interpreter, Stop, StopKind, Val};
use oxlir_ir::{
    Body, Bound, Context, IntegerArithmetic, IntegerBuilder, IntegerOp, LoopLike, Module, NoWrap, Op, Type, TypedOp,
    dialect, op,
};
use rstest::rstest;

/// Counts from -2 by 3.
#[op("own.loop", builder = false, verify_regions = CountedLoop::verify, implements(LoopLike = LOOP, Executable = LOOP))]
struct Loop {
    limit: Operand<AnyInt>,
    inits: Operands<AnyType>,
    results: Outputs<AnyType>,
    body: SingleBlock,
}

const LOOP: CountedLoop = CountedLoop {
    bounds: |body, op| [Bound::Constant(-2), Bound::Value(body.operands(op)[0]), Bound::Constant(3)],
    builder: &arith::Integers,
};

#[op("own.end", traits(Terminator))]
struct End {
    values: Operands<AnyType>,
}

/// A sum that promises not to overflow.
#[op("own.add", traits(SameType), implements(IntegerArithmetic = Checked, Evaluate = AsDescribed))]
struct Add {
    lhs: Operand<AnyInt>,
    rhs: Operand<AnyInt>,
    result: Output<AnyInt>,
}

struct Checked;

impl IntegerArithmetic for Checked {
    fn describe(&self, body: &Body, op: Op) -> Option<IntegerOp> {
        let no_wrap = NoWrap { signed: true, unsigned: false };
        Some(IntegerOp { no_wrap, ..IntegerOp::new(oxlir_ir::IntegerFunction::Add, body, op) })
    }

    fn builder(&self) -> &'static dyn IntegerBuilder {
        &arith::Integers
    }
}

dialect!(OWN = "own", ops(Loop, End, Add));

fn context() -> Context {
    Context::new(oxlir_dialects::registry().with(&OWN))
}

#[test]
fn a_counted_loop_runs_and_a_described_promise_gives_poison() {
    let module = Module::build(&context(), |m| {
        func::define(m, "f", [Type::I8, Type::I8], |b, [limit, start]| {
            CountedLoop::build::<Loop, End, 1>(b, &[limit], [start], |i, [sum]| [add(b, sum, i)])
        })
    });
    let module = module.unwrap();
    let call = |arguments: [i64; 2]| Interpreter::new(&module).call("f", &arguments.map(Val::from));
    assert_eq!(call([8, 0]), Ok(vec![(-2 + 1 + 4 + 7).into()]));
    assert_eq!(call([-2, 5]), Ok(vec![5.into()]));
    assert!(matches!(call([8, 120]), Err(Stop { kind: StopKind::Undefined, .. })));
}

#[rstest]
#[case("", "", "", "integer counter")]
#[case("%i: f32, %x: i8", "%n", "i8", "integer counter")]
#[case("%i: i16, %x: i8", "%n", "i8", "type of its counter")]
#[case("%i: i8", "%n", "i8", "carried argument")]
#[case("%i: i8, %x: i8", "", "", "yielded value")]
fn a_malformed_counted_loop_is_refused(
    #[case] arguments: &str,
    #[case] values: &str,
    #[case] types: &str,
    #[case] message: &str,
) {
    let text = format!(
        r#"func.func @f(%n: i8) {{
          %r = "own.loop"(%n, %n) ({{ ^bb0({arguments}): "own.end"({values}) : ({types}) -> () }}) : (i8, i8) -> i8
          return
        }}"#
    );
    let error = Module::parse(&context(), text).unwrap_err();
    assert!(error.message().contains(message), "{error}");
}

/// Each of our integer ops describes itself, so its own model and its description must agree.
#[test]
fn a_description_means_what_the_op_does() {
    let cx = context();
    let mut compared = 0;
    for def in arith::DIALECT.ops.iter().filter(|def| def.name != arith::Constant::DEF.name) {
        for module in def.examples().map(|text| Module::parse(&cx, text).unwrap()) {
            for op in module.walk(oxlir_ir::WalkOrder::Pre).filter(|op| op.name() == def.name) {
                let Ok(described) = AsDescribed.evaluator(op.body, op.id) else { continue };
                let own = op.body.interface::<dyn Evaluate>(op.id).unwrap().evaluator(op.body, op.id).unwrap();
                let data = |(value, number)| {
                    let ty = oxlir_ir::interpret::IntType::of(&cx, op.body.ty(value));
                    ty.map_or(0, |ty| ty.wrap(number as u128)).into()
                };
                for numbers in [[-93i128, 5, 2], [6, -7, 3], [4, 4, 1]] {
                    let operands: Vec<_> = op.operands().iter().copied().zip(numbers).map(data).collect();
                    assert_eq!(described.evaluate(&operands), own.evaluate(&operands), "{}", def.name);
                }
                compared += 1;
            }
        }
    }
    assert!(compared >= 20, "only {compared} ops were compared");
}
