//! On whatever verifies, every pass ends with a module that verifies, reads back, and computes what it did before.
#![no_main]

use std::sync::LazyLock;

use fastrand::Rng;
use libfuzzer_sys::{Corpus, fuzz_mutator, fuzz_target, fuzzer_mutate};
use oxlir::interpret::{Interpreter, Limits, StopKind};
use oxlir::pass::{Pass, PassManager, Pipeline, Verification};
use oxlir::testing::{Arg, Effects, Program, execute};
use oxlir::text::PrintOptions;
use oxlir::{Context, DYNAMIC, Module, Type};
use oxlir_fuzz::{check_round_trip, mutate, read};

static PASSES: LazyLock<Vec<Pass>> = LazyLock::new(|| oxlir::passes::registry().passes().to_vec());

/// How many changes are tried in search of one that verifies.
const ATTEMPTS: usize = 20;
/// The size of a dimension that a parameter leaves open.
const EXTENT: i64 = 16;
const MOST_ELEMENTS: i64 = 4096;

/// A call that succeeds before the passes.
struct Call {
    function: String,
    parameters: Vec<Type>,
    arguments: Vec<Arg>,
    effects: Effects,
}

fn limits(scale: u64) -> Limits {
    Limits { fuel: 2000 * scale, memory: (1 << 16) * scale, ..Limits::default() }
}

fn argument(cx: &Context, ty: Type, rng: &mut Rng) -> Option<Arg> {
    let shape: Vec<i64> = match ty.shape(cx) {
        Some(shape) => shape.iter().map(|&size| if size == DYNAMIC { EXTENT } else { size }).collect(),
        None if ty == Type::I1 => return Some(rng.bool().into()),
        None if ty == Type::F32 || ty == Type::F64 => return Some(f64::from(rng.i8(-4..9)).into()),
        None if ty == Type::INDEX || ty.int_width(cx).is_some() => return Some(rng.i64(-1..9).into()),
        None => vec![EXTENT],
    };
    let count = shape.iter().try_fold(1i64, |count, &size| count.checked_mul(size)).filter(|&n| n <= MOST_ELEMENTS)?;
    Some(match ty.element_type(cx).is_some_and(|element| element.is_float(cx)) {
        true => Arg::shaped(&shape, (0..count).map(|_| f64::from(rng.i8(-4..9)))),
        false => Arg::shaped(&shape, (0..count).map(|_| rng.i64(0..9))),
    })
}

fn parameters(module: &Module, function: &str) -> Option<Vec<Type>> {
    Some(Interpreter::new(module).signature(function).ok()?.inputs.to_vec())
}

fn calls(module: &Module, rng: &mut Rng) -> Vec<Call> {
    let call = |function: &str| {
        let parameters = parameters(module, function)?;
        let arguments: Vec<Arg> = parameters.iter().map(|&ty| argument(module.cx(), ty, rng)).collect::<Option<_>>()?;
        let effects = execute(module, function, &arguments, limits(1)).ok()?;
        Some(Call { function: function.into(), parameters, arguments, effects })
    };
    module.root().children().filter_map(|op| op.symbol_name()?.as_str(module.cx())).filter_map(call).collect()
}

/// Runs `pass` and checks the result. A pass may refuse a module, and then gives `false`.
fn apply(pass: &Pass, module: &mut Module, calls: &[Call], trail: &str) -> bool {
    let pipeline = Pipeline::new().then(pass.clone());
    let mut manager = PassManager::new(pipeline).with_verification(Verification::Never).with_remarks(true);
    if manager.run(module).is_err() {
        return false;
    }
    module.verify().unwrap_or_else(|error| panic!("after {trail}: {error}\n{module}"));
    let comparable = |call: &&Call| parameters(module, &call.function).is_some_and(|now| now == call.parameters);
    for Call { function, arguments, effects, .. } in calls.iter().filter(comparable) {
        let differences = match execute(module, function, arguments, limits(100)) {
            Ok(now) => effects.differences(&now),
            Err(stop) if stop.kind == StopKind::Undefined => vec![stop.to_string()],
            Err(_) => continue,
        };
        assert!(differences.is_empty(), "after {trail}, @{function}{arguments:?}: {differences:?}\n{module}");
    }
    true
}

fuzz_target!(|text: &[u8]| -> Corpus {
    let Ok(mut module) = read(text) else { return Corpus::Reject };
    let mut rng = Rng::with_seed(text.len() as u64);
    let mut calls = calls(&module, &mut rng);
    // These flags allow a pass to change results.
    calls.retain(|_| !String::from_utf8_lossy(text).contains("fastmath"));
    for pass in PASSES.iter() {
        apply(pass, &mut module.clone(), &calls, pass.name());
    }
    let (mut order, mut trail) = (PASSES.clone(), String::new());
    rng.shuffle(&mut order);
    let all_succeed = order.iter().all(|pass| {
        trail += &format!(" --{}", pass.name());
        apply(pass, &mut module, &calls, &trail)
    });
    if all_succeed {
        check_round_trip(module, text.len());
    }
    Corpus::Keep
});

/// A variant of `text` that verifies, or now and then a fresh program.
fn variant(text: &[u8], rng: &mut Rng) -> Option<String> {
    if rng.u8(..64) == 0 {
        return Some(Program::generate(rng.u64(..)).text().into());
    }
    // Printing puts each op on a line of its own, and drops comments.
    let text = read(text).ok()?.to_text(PrintOptions { local_scope: true, ..PrintOptions::default() });
    (0..ATTEMPTS).filter_map(|_| mutate::edit(&text, rng)).find(|new| *new != text && read(new.as_bytes()).is_ok())
}

fuzz_mutator!(|buffer: &mut [u8], size: usize, max_size: usize, seed: u32| {
    let mut rng = Rng::with_seed(seed.into());
    let edited = (rng.u8(..8) > 0).then(|| variant(&buffer[..size], &mut rng)).flatten();
    edited
        .and_then(|text| mutate::store(&text, buffer, max_size))
        .unwrap_or_else(|| fuzzer_mutate(buffer, size, max_size))
});
