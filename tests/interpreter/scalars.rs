//! Arithmetic, through the interface that gives each scalar op's meaning.

use oxlir::interpret::{Datum, Evaluate, Executable, Interpreter, StopKind, Val};
use oxlir::{Body, Op, Traits, WalkOrder};
use rstest::rstest;

use crate::parse;

/// What the op `text` gives for `%a`, `%b` and `%c`, which are written as in `1 : i8, poison : i8`.
fn evaluate(text: &str, operands: &str) -> String {
    let define = |(name, operand): (char, &str)| match operand.strip_prefix("poison") {
        Some(ty) => format!("%{name} = ub.poison {ty}\n"),
        None => format!("%{name} = arith.constant {operand}\n"),
    };
    let module = parse(&(('a'..).zip(operands.split(", ")).map(define).collect::<String>() + text));
    let (cx, body) = (module.cx(), module.top());
    let op = body.last_op(module.block()).unwrap();
    let Some(results) = results_of(body, op) else { return "undefined".into() };
    let types = body.types(body.results(op));
    types.zip(results).map(|(ty, datum)| Val::from_datum(cx, ty, datum).to_string()).collect::<Vec<_>>().join(" ")
}

/// Folds `op`, whose operands are constants.
fn results_of(body: &Body, op: Op) -> Option<Vec<Datum>> {
    let constant = |&operand| results_of(body, body.defining_op(operand).unwrap()).unwrap()[0];
    let operands: Vec<_> = body.operands(op).iter().map(constant).collect();
    let evaluator = body.interface::<dyn Evaluate>(op).unwrap().evaluator(body, op).unwrap();
    let results = evaluator.evaluate(&operands).inspect_err(|fault| assert_eq!(fault.kind(), StopKind::Undefined));
    results.ok().map(|results| results.to_vec())
}

/// Each line is an op, its operands and what it gives.
#[track_caller]
fn check(table: &str) {
    for line in table.trim().lines() {
        let [op, operands, expected] = line.split('|').map(str::trim).collect::<Vec<_>>()[..] else { panic!("{line}") };
        assert_eq!(evaluate(op, operands), expected, "{line}");
    }
}

/// The result of an op on `i4` by wide arithmetic, or `None` if it is poison or undefined.
type Reference = fn(i32, i32) -> Option<i32>;

fn unsigned(number: i32) -> i32 {
    number & 15
}

fn in_signed_range(number: i32) -> Option<i32> {
    (-8..8).contains(&number).then_some(number)
}

fn in_unsigned_range(number: i32) -> Option<i32> {
    (0..16).contains(&number).then_some(number)
}

fn quotient(a: i32, b: i32, round: fn(f64) -> f64) -> Option<i32> {
    (b != 0).then(|| round(f64::from(a) / f64::from(b)) as i32)
}

fn shift(amount: i32) -> Option<i32> {
    (0..4).contains(&amount).then_some(amount)
}

#[rstest]
#[case("addi", "", |a, b| Some(a + b))]
#[case("addi", "overflow<nsw>", |a, b| in_signed_range(a + b))]
#[case("addi", "overflow<nuw>", |a, b| in_unsigned_range(unsigned(a) + unsigned(b)))]
#[case("subi", "", |a, b| Some(a - b))]
#[case("subi", "overflow<nsw>", |a, b| in_signed_range(a - b))]
#[case("subi", "overflow<nuw>", |a, b| in_unsigned_range(unsigned(a) - unsigned(b)))]
#[case("muli", "", |a, b| Some(a * b))]
#[case("muli", "overflow<nsw>", |a, b| in_signed_range(a * b))]
#[case("muli", "overflow<nuw>", |a, b| in_unsigned_range(unsigned(a) * unsigned(b)))]
#[case("shli", "", |a, b| Some(a << shift(b)?))]
#[case("shli", "overflow<nsw>", |a, b| in_signed_range(a << shift(b)?))]
#[case("shli", "overflow<nuw>", |a, b| in_unsigned_range(unsigned(a) << shift(b)?))]
#[case("shrsi", "", |a, b| Some(a >> shift(b)?))]
#[case("shrui", "", |a, b| Some(unsigned(a) >> shift(b)?))]
#[case("shrui", "exact", |a, b| (a % (1 << shift(b)?) == 0).then(|| unsigned(a) >> b))]
#[case("divsi", "", |a, b| in_signed_range(quotient(a, b, f64::trunc)?))]
#[case("divsi", "exact", |a, b| in_signed_range(quotient(a, b, f64::trunc)?).filter(|q| q * b == a))]
#[case("ceildivsi", "", |a, b| in_signed_range(quotient(a, b, f64::ceil)?))]
#[case("floordivsi", "", |a, b| in_signed_range(quotient(a, b, f64::floor)?))]
#[case("remsi", "", |a, b| Some(a - b * in_signed_range(quotient(a, b, f64::trunc)?)?))]
#[case("divui", "", |a, b| quotient(unsigned(a), unsigned(b), f64::floor))]
#[case("ceildivui", "", |a, b| quotient(unsigned(a), unsigned(b), f64::ceil))]
#[case("remui", "", |a, b| unsigned(a).checked_rem(unsigned(b)))]
#[case("andi", "", |a, b| Some(a & b))]
#[case("ori", "", |a, b| Some(a | b))]
#[case("xori", "", |a, b| Some(a ^ b))]
#[case("maxsi", "", |a, b| Some(i32::max(a, b)))]
#[case("minsi", "", |a, b| Some(i32::min(a, b)))]
#[case("maxui", "", |a, b| Some(unsigned(a).max(unsigned(b))))]
#[case("minui", "", |a, b| Some(unsigned(a).min(unsigned(b))))]
fn every_pair_of_i4(#[case] name: &str, #[case] flags: &str, #[case] reference: Reference) {
    let module = parse(&format!(
        "func.func @f(%a: i4, %b: i4) -> i4 {{ %r = arith.{name} %a, %b {flags} : i4 return %r : i4 }}"
    ));
    let mut interpreter = Interpreter::new(&module);
    for (a, b) in (-8..8).flat_map(|a| (-8..8).map(move |b| (a, b))) {
        let expected = reference(a, b).map(|result| vec![Val::from(result << 28 >> 28)]).ok_or(StopKind::Undefined);
        assert_eq!(interpreter.call("f", &[a.into(), b.into()]).map_err(|stop| stop.kind), expected, "{a}, {b}");
    }
}

#[rstest]
fn comparisons_of_integers(#[values((-1, 1), (1, 1), (1, -1), (1, 2))] pair: (i8, i8)) {
    let ((a, b), (x, y)) = (pair, (pair.0 as u8, pair.1 as u8));
    let truths = [a == b, a != b, a < b, a <= b, a > b, a >= b, x < y, x <= y, x > y, x >= y];
    for (name, truth) in "eq ne slt sle sgt sge ult ule ugt uge".split(' ').zip(truths) {
        check(&format!("arith.cmpi {name}, %a, %b : i8 | {a} : i8, {b} : i8 | {}", -i8::from(truth)));
        check(&format!("index.cmp {name}(%a, %b) | {a} : index, {b} : index | {}", -i8::from(truth)));
    }
}

#[test]
fn poison_spreads_but_is_no_divisor() {
    check(
        "arith.andi %a, %b : i8           | 0 : i8, poison : i8            | poison
         arith.divsi %a, %b : i8          | poison : i8, 2 : i8            | poison
         arith.divsi %a, %b : i8          | poison : i8, -1 : i8           | undefined
         arith.divui %a, %b : i8          | poison : i8, 0 : i8            | undefined
         arith.remui %a, %b : i8          | 1 : i8, poison : i8            | undefined
         arith.remsi %a, %b : i8          | -128 : i8, -1 : i8             | undefined
         arith.divsi %a, %b exact : i8    | 3 : i8, 2 : i8                 | poison
         arith.select %a, %b, %c : i8     | true, 1 : i8, poison : i8      | 1
         arith.select %a, %b, %c : i8     | false, 1 : i8, poison : i8     | poison
         arith.select %a, %b, %c : i8     | poison : i1, 1 : i8, 1 : i8    | poison
         arith.mului_extended %a, %b : i8 | poison : i8, 0 : i8            | poison poison
         index.shl %a, %b                 | 1 : index, 64 : index          | poison
         index.floordivs %a, %b           | 1 : index, 0 : index           | undefined",
    );
}

#[test]
fn wide_results_and_casts() {
    check(
        "arith.mulsi_extended %a, %b : i8           | -128 : i8, 3 : i8       | -128 -2
         arith.mului_extended %a, %b : i8           | -128 : i8, 3 : i8       | -128 1
         arith.mului_extended %a, %b : i128         | -1 : i128, -1 : i128    | 1 -2
         arith.mulsi_extended %a, %b : i128         | -1 : i128, -1 : i128    | 1 0
         arith.addui_extended %a, %b : i64, i1      | -1 : i64, 2 : i64       | 1 -1
         arith.floordivsi %a, %b : i128             | -7 : i128, 2 : i128     | -4
         arith.shrui %a, %b : i128                  | -1 : i128, 63 : i128    | 36893488147419103231
         arith.extui %a : i1 to i8                  | true                    | 1
         arith.extsi %a : i1 to i8                  | true                    | -1
         arith.trunci %a : i16 to i8                | 200 : i16               | -56
         arith.trunci %a overflow<nuw> : i16 to i8  | 200 : i16               | -56
         arith.trunci %a overflow<nsw> : i16 to i8  | 200 : i16               | poison
         arith.trunci %a overflow<nuw> : i16 to i8  | -1 : i16                | poison
         arith.index_castui %a : i8 to index        | -1 : i8                 | 255
         index.casts %a : index to i8               | 511 : index             | -1
         index.sizeof                               | true                    | 64
         arith.bitcast %a : f32 to i32              | 1.0 : f32               | 1065353216",
    );
}

#[test]
fn floats_round_once() {
    check(
        "arith.addf %a, %b : f16                | 2048.0 : f16, 1.0 : f16                  | 2048.0
         arith.addf %a, %b : bf16               | 258.0 : bf16, 1.0 : bf16                 | 260.0
         arith.mulf %a, %b : f16                | 300.0 : f16, 300.0 : f16                 | inf
         arith.remf %a, %b : f32                | -5.5 : f32, 2.0 : f32                    | -1.5
         arith.sitofp %a : i64 to f32           | 1152921573326323713 : i64                | 1.1529216420458004e18
         arith.uitofp %a : i8 to f64            | -1 : i8                                  | 255.0
         math.fma %a, %b, %c : bf16             | 7.0 : bf16, 37.0 : bf16, -1.0e-30 : bf16 | 258.0
         math.fma %a, %b, %c : f64              | 0.1 : f64, 10.0 : f64, -1.0 : f64        | 5.551115123125783e-17
         arith.truncf %a : f32 to f16                 | 2049.0 : f32  | 2048.0
         arith.truncf %a upward : f32 to f16          | 2048.5 : f32  | 2050.0
         arith.truncf %a downward : f32 to f16        | -2048.5 : f32 | -2050.0
         arith.truncf %a toward_zero : f32 to f16     | 1.0e9 : f32   | 65504.0
         arith.truncf %a to_nearest_away : f32 to f16 | 2049.0 : f32  | 2050.0
         arith.scaling_extf %a, %b : f16, f32 to f32  | 1.5 : f16, 7.0 : f32 | 6.0
         arith.scaling_truncf %a, %b : f32, f8E8M0FNU to f16 | 3.0 : f32, 4.0 : f8E8M0FNU | 0.75",
    );
}

#[test]
fn special_floats() {
    check(
        "arith.maximumf %a, %b : f32                 | 0.0 : f32, -0.0 : f32       | 0.0
         arith.minimumf %a, %b : f32                 | 0.0 : f32, -0.0 : f32       | -0.0
         arith.maximumf %a, %b : f16                 | 1.0 : f16, 0x7E00 : f16     | NaN
         arith.minnumf %a, %b : f16                  | 0x7E00 : f16, 1.0 : f16     | 1.0
         arith.cmpf one, %a, %b : f16                | 0x7E00 : f16, 1.0 : f16     | 0
         arith.cmpf ult, %a, %b : f16                | 0x7E00 : f16, 1.0 : f16     | -1
         arith.cmpf ult, %a, %b fastmath<nnan> : f16 | 0x7E00 : f16, 1.0 : f16     | poison
         arith.divf %a, %b fastmath<nnan> : f32      | 0.0 : f32, 0.0 : f32        | poison
         arith.divf %a, %b fastmath<nnan> : f32      | 1.0 : f32, 0.0 : f32        | inf
         arith.mulf %a, %b fastmath<ninf> : f16      | 300.0 : f16, 300.0 : f16    | poison
         arith.fptosi %a : f32 to i8                 | -128.9 : f32                | -128
         arith.fptosi %a : f32 to i8                 | 128.0 : f32                 | poison
         arith.fptosi %a : f16 to i8                 | 0x7E00 : f16                | poison
         arith.fptoui %a : f32 to i8                 | -0.9 : f32                  | 0
         arith.fptoui %a : f32 to i8                 | -1.0 : f32                  | poison",
    );
}

#[test]
fn math() {
    check(
        "math.ctlz %a : i13                  | 5 : i13                         | 10
         math.cttz %a : i13                  | 0 : i13                         | 13
         math.ctpop %a : i13                 | -1 : i13                        | 13
         math.absi %a : i8                   | -128 : i8                       | -128
         math.ipowi %a, %b : i8              | 3 : i8, 5 : i8                  | -13
         math.ipowi %a, %b : i8              | -1 : i8, -3 : i8                | -1
         math.ipowi %a, %b : i8              | 2 : i8, -1 : i8                 | 0
         math.ipowi %a, %b : i8              | 0 : i8, -1 : i8                 | undefined
         math.fpowi %a, %b : f32, i8         | 2.0 : f32, -3 : i8              | 0.125
         math.round %a : f32                 | -2.5 : f32                      | -3.0
         math.roundeven %a : f32             | -2.5 : f32                      | -2.0
         math.rsqrt %a : f64                 | 16.0 : f64                      | 0.25
         math.sincos %a : f64                | 0.0 : f64                       | 0.0 1.0
         math.isnormal %a : f16              | 0x03FF : f16                    | 0
         math.isnormal %a : f16              | 0x0400 : f16                    | -1
         math.isinf %a : f16                 | 0xFC00 : f16                    | -1
         math.clampf %a to [%b, %c] : f32    | 5.0 : f32, 1.0 : f32, 2.0 : f32 | 2.0
         math.clampf %a to [%b, %c] : f32    | 5.0 : f32, 2.0 : f32, 1.0 : f32 | poison",
    );
}

/// A new op must get a model, or be named here.
#[test]
fn every_op_has_a_model() {
    let cx = oxlir::context();
    let runs = ["affine", "arith", "cf", "func", "index", "llvm", "math", "memref", "scf", "ub"];
    let mut missing = Vec::new();
    for def in cx.registry().dialects().filter(|dialect| runs.contains(&dialect.name)).flat_map(|dialect| dialect.ops) {
        let modules: Vec<_> = def.examples().map(parse).collect();
        let op =
            modules.iter().flat_map(|module| module.walk(WalkOrder::Pre)).find(|op| op.name() == def.name).unwrap();
        let has_model =
            op.body.interface::<dyn Evaluate>(op.id).is_some() || op.body.interface::<dyn Executable>(op.id).is_some();
        if !has_model && !def.traits.intersects(Traits::TERMINATOR.with(Traits::SYMBOL)) {
            missing.push(def.name);
        }
    }
    assert_eq!(missing, ["affine.vector_load", "affine.vector_store"]);
}
