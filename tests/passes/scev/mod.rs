//! Scalar evolution, through its public API and its report.

mod algebra;
mod narrow;
mod property;
mod trips;
mod values;

use oxlir::Source;
use oxlir::passes::analysis::scev::{self, LoopId, ScalarEvolution};
use oxlir::prelude::*;

/// Reads `text`, keeping its names.
fn parse_in(cx: &Context, text: &str) -> Module {
    Module::parse_source(cx, Source::new("test", text.into()), ParseOptions { keep_names: true }).unwrap()
}

fn parse(text: &str) -> Module {
    parse_in(&oxlir::context(), text)
}

/// A function `f` of `ops`, with arguments and `i8` constants that they may use.
fn function(ops: &str) -> Module {
    parse(&format!(
        "func.func @f(%a: i8, %b: i8, %n: index, %m: index, %flag: i1, %p: !llvm.ptr) {{
          %c0 = arith.constant 0 : i8
          %c1 = arith.constant 1 : i8
          %c2 = arith.constant 2 : i8
          %c10 = arith.constant 10 : i8
          {ops}
          return
        }}"
    ))
}

/// What follows `@f ` and `start` in the report, on one line.
fn entry(module: &Module, start: &str) -> String {
    let report = scev::report(module);
    let found = report.split("@f ").find_map(|entry| entry.strip_prefix(start));
    let words: Vec<_> = found.unwrap_or_else(|| panic!("no `{start}` in:\n{report}")).split_whitespace().collect();
    words.join(" ").replace(",+, ", ",+,")
}

/// The values of `body`, in order.
fn values(body: &Body) -> Vec<Value> {
    let arguments = |regions: &[Region]| -> Vec<Value> {
        regions.iter().flat_map(|&region| body.blocks(region)).flat_map(|&b| body.arguments(b)).copied().collect()
    };
    let ops = body.walk_regions(body.roots(), WalkOrder::Pre);
    let defined = ops.flat_map(|op| [body.results(op), &arguments(body.regions(op))].concat());
    arguments(body.roots()).into_iter().chain(defined).collect()
}

fn named(body: &Body, name: &str) -> Value {
    values(body).into_iter().find(|&value| body.value_name(value) == Some(name)).unwrap()
}

/// The loop that has an argument called `name`.
fn loop_of(body: &Body, scev: &mut ScalarEvolution, name: &str) -> LoopId {
    scev.loop_id(body, body.region_owner(body.value_region(named(body, name)).unwrap()).unwrap()).unwrap()
}
