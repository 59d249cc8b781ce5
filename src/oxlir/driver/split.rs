//! Cutting an input into parts that are read on their own.

use memchr::memmem;
use oxlir_ir::{Context, Diagnostic, Location, Severity, Source, SourceId};

/// A marker that lacks this many of its last bytes is a likely typo.
const NEAR_MISS: usize = 2;

/// One part of an input.
pub(super) struct Part {
    /// Its text, at the lines and columns that it has in the whole.
    pub source: Source,
    /// The offset of its first byte in `source`, unless it is the first part.
    pub start: Option<u32>,
}

/// The parts between the markers, and a warning for each near miss.
pub(super) fn split(cx: &Context, id: SourceId, marker: &str) -> (Vec<Part>, Vec<Diagnostic>) {
    let (whole, marker) = (cx.source(id), marker.as_bytes());
    let part = |start: usize, end: usize| {
        let (line, column) = whole.line_and_column(start);
        let mut bytes = vec![b' '; column as usize - 1];
        bytes.extend_from_slice(&whole.bytes()[start..end]);
        Part {
            source: Source::new(whole.name(), bytes).starting_at_line(line),
            start: (start > 0).then_some(column - 1),
        }
    };
    let stem = if marker.len() > 2 * NEAR_MISS { &marker[..marker.len() - NEAR_MISS] } else { marker };
    let (mut parts, mut warnings, mut start) = (Vec::new(), Vec::new(), 0);
    for found in memmem::find_iter(whole.bytes(), stem) {
        if found < start {
            continue;
        }
        // As in MLIR, a marker with nothing at all after it starts no part.
        if whole.bytes()[found..].strip_prefix(marker).is_some_and(|rest| !rest.is_empty()) {
            parts.push(part(start, found));
            start = found + marker.len();
        } else {
            let location = Location::in_source(id, (found + stem.len()) as u32);
            warnings.push(Diagnostic::new(Severity::Warning, cx, location, "near miss with file split marker"));
        }
    }
    parts.push(part(start, whole.bytes().len()));
    (parts, warnings)
}
