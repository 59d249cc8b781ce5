//! `--verify-diagnostics`: comments such as `// expected-error @+1 {{text}}`, checked against what was reported.

use std::collections::HashMap;

use oxlir_ir::{Context, Diagnostic, Location, Result, Severity, SourceId};
use regex_lite::Regex;

const COMMENT: &str =
    r"expected-(error|warning|note|remark)(-re)? *(?:@([+-][0-9]+|above|below|unknown))? *\{\{(.*)\}\}\s*$";

/// Which diagnostics need a comment.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Strictness {
    All,
    OnlyExpected,
}

struct Expectation {
    severity: Severity,
    /// The line that it is about; `None` for a diagnostic without a position.
    line: Option<i64>,
    text: String,
    /// For the `-re` form. Otherwise the message must contain `text`.
    pattern: Option<Regex>,
    comment: Location,
    met: bool,
}

impl Expectation {
    fn describes(&self, message: &str) -> bool {
        self.pattern.as_ref().map_or_else(|| message.contains(&self.text), |pattern| pattern.is_match(message))
    }
}

/// One error for each diagnostic or note that no comment in `source` expects, and for each comment that none meets.
pub(super) fn check(
    cx: &Context,
    source: SourceId,
    reported: &[Diagnostic],
    strictness: Strictness,
) -> Result<Vec<Diagnostic>> {
    let mut expectations = read(cx, source)?;
    let mut by_line: HashMap<Option<i64>, Vec<usize>> = HashMap::new();
    for (index, expectation) in expectations.iter().enumerate() {
        by_line.entry(expectation.line).or_default().push(index);
    }
    let mut errors = Vec::new();
    for diagnostic in reported.iter().flat_map(|diagnostic| std::iter::once(diagnostic).chain(diagnostic.notes())) {
        let (severity, message, position) = (diagnostic.severity(), diagnostic.message(), diagnostic.position());
        let in_this_file = position.is_none_or(|position| position.file == cx.source(source).name());
        let on_line = by_line.get(&position.map(|position| position.line.into())).filter(|_| in_this_file);
        let candidates = on_line.into_iter().flatten().copied().filter(|&index| expectations[index].describes(message));
        let best = candidates.min_by_key(|&index| (expectations[index].severity != severity, expectations[index].met));
        match best.map(|index| &mut expectations[index]) {
            Some(expectation) if expectation.severity == severity => expectation.met = true,
            _ if strictness == Strictness::OnlyExpected => {}
            Some(Expectation { severity: expected, comment, .. }) => {
                errors.push(Diagnostic::error(
                    cx,
                    *comment,
                    format_args!("'{severity}' diagnostic emitted when expecting a '{expected}'"),
                ));
            }
            None => errors.push(diagnostic.error_here(format_args!("unexpected {severity}: {message}"))),
        }
    }
    errors.extend(expectations.iter().filter(|expectation| !expectation.met).map(
        |Expectation { severity, text, comment, .. }| {
            let text = text.replace(char::is_control, "\u{fffd}");
            Diagnostic::error(cx, *comment, format_args!("expected {severity} \"{text}\" was not produced"))
        },
    ));
    Ok(errors)
}

fn read(cx: &Context, source: SourceId) -> Result<Vec<Expectation>> {
    let syntax = Regex::new(COMMENT).expect("the expression is valid");
    let mut expectations: Vec<Expectation> = Vec::new();
    // `@above` and `@below` mean the nearest line that is no expectation itself.
    let (mut above, mut waiting_for_below, mut offset) = (0, Vec::<usize>::new(), 0);
    for (bytes, number) in cx.source(source).bytes().split_inclusive(|&byte| byte == b'\n').zip(1i64..) {
        let start = memchr::memmem::find(bytes, b"expected-").unwrap_or(bytes.len());
        let (comment, rest) =
            (Location::in_source(source, (offset + start) as u32), String::from_utf8_lossy(&bytes[start..]));
        offset += bytes.len();
        let Some(parts) = syntax.captures(&rest) else {
            above = number;
            waiting_for_below.drain(..).for_each(|index| expectations[index].line = Some(number));
            continue;
        };
        let line = match parts.get(3).map(|place| place.as_str()) {
            None => Some(number),
            Some("unknown") => None,
            Some("above") => Some(above),
            Some("below") => {
                waiting_for_below.push(expectations.len());
                Some(number + 1)
            }
            Some(distance) => Some(distance.parse().map_or(-1, |distance| number.saturating_add(distance))),
        };
        let severity = match &parts[1] {
            "error" => Severity::Error,
            "warning" => Severity::Warning,
            "note" => Severity::Note,
            _ => Severity::Remark,
        };
        let text = parts[4].to_owned();
        let pattern = parts
            .get(2)
            .map(|_| pattern(&text))
            .transpose()
            .map_err(|problem| Diagnostic::error(cx, comment, problem))?;
        expectations.push(Expectation { severity, line, text, pattern, comment, met: false });
    }
    Ok(expectations)
}

/// Literal text with regular expressions in `{{ }}`.
fn pattern(mut text: &str) -> Result<Regex, String> {
    let mut expression = String::new();
    while let Some((literal, rest)) = text.split_once("{{") {
        let (inner, rest) = rest.split_once("}}").ok_or("found the start of a regular expression with no end '}}'")?;
        expression += &format!("{}(?:{inner})", regex_lite::escape(literal));
        text = rest;
    }
    Regex::new(&(expression + &regex_lite::escape(text)))
        .map_err(|error| format!("invalid regular expression: {error}"))
}
