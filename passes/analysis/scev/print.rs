//! The pass `print-scalar-evolution`.

use oxlir_ir::pass::Pass;
use oxlir_ir::{Body, Module, Op, Value, WalkOrder};
use pretty::RcDoc;

use super::{ExprKind, LoopId, Number, ScalarEvolution};
use crate::report::{self, Report};

/// The pass `print-scalar-evolution`, which writes the [`report()`] to standard error.
pub fn pass() -> Pass {
    report::pass("print-scalar-evolution", report)
        .with_title("PrintScalarEvolution")
        .with_summary("Print the closed form of each integer and address, and each loop's trip count")
}

/// For each function, an entry for each loop, and for each integer or address that an op or a loop defines.
pub fn report(module: &Module) -> String {
    report::render(module, |body, report| {
        let mut scev = ScalarEvolution::within(body, Some(report.header));
        for op in body.walk_regions(body.roots(), WalkOrder::Pre) {
            if body.is_loop(op) {
                describe_loop(body, &mut scev, op, report);
            }
            body.results(op).iter().for_each(|&result| describe_value(body, &mut scev, result, report));
        }
    })
}

fn describe_value(body: &Body, scev: &mut ScalarEvolution, value: Value, report: &mut Report<'_>) {
    let Some(expr) = scev.of(body, value) else { return };
    // Only arithmetic shows that a dialect's type is a pointer.
    if !scev.exprs.is_pointer(expr) || scev.exprs.kind(expr) != ExprKind::Unknown(value) {
        let closed_form = scev.to_doc(body, expr, &|value| report.name(value));
        report.entry(RcDoc::text(report.name(value)).append(" = ").append(closed_form));
    }
}

fn describe_loop(body: &Body, scev: &mut ScalarEvolution, op: Op, report: &mut Report<'_>) {
    if let Some(id) = scev.loop_id(body, op) {
        let name = |value| report.name(value);
        let (label, count) = (scev.loop_label(id, &name), describe_count(body, scev, id, &name));
        report.entry(RcDoc::text(format!("loop {label}: trip count ")).append(count));
    }
    for entry in body.regions(op).iter().filter_map(|&region| body.entry(region)) {
        body.arguments(entry).iter().for_each(|&argument| describe_value(body, scev, argument, report));
    }
}

/// How often the loop's body runs.
fn describe_count(
    body: &Body,
    scev: &mut ScalarEvolution,
    id: LoopId,
    name: &dyn Fn(Value) -> String,
) -> RcDoc<'static> {
    let (count, extra) = (scev.trip_count(body, id), Number::from(i64::from(scev.tests_last(body, id))));
    let mut show = |expr| match scev.exprs.number(expr, false) {
        Some(number) => Some(RcDoc::as_string(number + &extra)),
        None => scev.exprs.add_constant(expr, extra.clone()).map(|expr| scev.to_doc(body, expr, name)),
    };
    if let Some(exact) = count.exact.and_then(&mut show) {
        return exact;
    }
    match count.maximum.and_then(show).or_else(|| count.constant_maximum.map(|most| RcDoc::as_string(most + extra))) {
        Some(maximum) => RcDoc::text("unknown, at most ").append(maximum),
        None => RcDoc::text(if count.is_endless { "infinite" } else { "unknown" }),
    }
}
