//! The lists and tables that flags ask for.

use oxlir_ir::Context;
use std::time::Duration;

use oxlir_ir::Registry;
use oxlir_ir::pass::{OptionInfo, PassManager, PassRecord, PassRegistry, Pipeline, Step};

/// The wall time of each phase.
#[derive(Default)]
pub(super) struct Times {
    pub parser: Duration,
    pub verifier: Duration,
    pub passes: Duration,
    pub output: Duration,
}

pub(super) fn dialects(registry: &Registry) -> String {
    let mut names: Vec<&str> = registry.dialects().map(|dialect| dialect.name).collect();
    names.sort_unstable();
    format!("Available Dialects: {}\n", names.join(","))
}

pub(super) fn passes(registry: &PassRegistry) -> String {
    let mut text = String::from("Passes:\n");
    for pass in registry.passes() {
        let flags: Vec<String> = pass.names().map(|name| format!("--{name}")).collect();
        text += &format!("  {:44} -   {}\n", flags.join(", "), pass.summary());
        for OptionInfo { name, help, value } in pass.options() {
            text += &format!("    {:42} - {help}\n", format!("{name}={value}"));
        }
    }
    text
}

fn heading(title: &str) -> Vec<String> {
    let rule = format!("==={}===", "-".repeat(73));
    vec![rule.clone(), format!("{:25}... {title} ...", ""), rule]
}

/// A line of a pipeline's tree: its indented label, and its record if it is a pass.
type Row<'a> = (String, Option<&'a PassRecord>);

fn rows<'a>(manager: &'a PassManager<'_>) -> Vec<Row<'a>> {
    fn visit<'a>(
        pipeline: &Pipeline,
        indent: usize,
        records: &mut std::slice::Iter<'a, PassRecord>,
        rows: &mut Vec<Row<'a>>,
    ) {
        for step in pipeline.steps() {
            match step {
                Step::Pass(pass) => rows.push((format!("{:indent$}{}", "", pass.title()), records.next())),
                Step::Nested(nested) => {
                    rows.push((format!("{:indent$}'{}' Pipeline", "", nested.anchor().escape_debug()), None));
                    visit(nested, indent + 2, records, rows);
                }
            }
        }
    }
    let mut rows = Vec::new();
    visit(manager.pipeline(), 0, &mut manager.report().passes.iter(), &mut rows);
    rows
}

pub(super) fn statistics(cx: &Context, manager: &PassManager<'_>) -> String {
    let mut lines = heading("Pass statistics report");
    for (label, record) in rows(manager) {
        let indent = label.len() - label.trim_start().len();
        lines.push(label);
        let statistics = record.iter().flat_map(|record| &record.statistics);
        lines.extend(statistics.map(|(name, amount)| format!("{:indent$}  (S) {amount} {name}", "")));
        for &(name, location, amount) in record.iter().flat_map(|record| &record.places) {
            let place = location.file_line_column(cx).map(|(_, line, column)| format!(" at {line}:{column}"));
            lines.push(format!("{:indent$}  (S) {amount} {name}{}", "", place.unwrap_or_default()));
        }
    }
    lines.join("\n") + "\n"
}

pub(super) fn timing(manager: &PassManager<'_>, times: &Times, total: Duration) -> String {
    let line = |time: Option<Duration>, label: &str| match time {
        Some(time) => format!("  {:8.4} ({:5.1}%)  {label}", time.as_secs_f64(), 100.0 * time.div_duration_f64(total)),
        None => format!("{:21}{label}", ""),
    };
    let mut lines = heading("Execution time report");
    lines.push(format!("  Total Execution Time: {:.4} seconds\n", total.as_secs_f64()));
    lines.push("  ----Wall Time----  ----Name----".into());
    lines.push(line(Some(times.parser), "Parser"));
    lines.push(line(Some(times.verifier), "Verifier"));
    lines.push(line(Some(times.passes), "Pipeline and verifier (each pass: the sum over threads)"));
    lines.extend(
        rows(manager).iter().map(|(label, record)| line(record.map(|record| record.time), &format!("  {label}"))),
    );
    lines.push(line(Some(times.output), "Output"));
    lines.push(line(Some(total.saturating_sub(times.parser + times.verifier + times.passes + times.output)), "Rest"));
    lines.push(line(Some(total), "Total"));
    lines.join("\n")
}
