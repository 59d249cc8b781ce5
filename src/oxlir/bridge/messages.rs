//! MLIR's diagnostics, in a form that can leave the process.

use std::cell::RefCell;
use std::fmt::Display;
use std::rc::Rc;

use borsh::{BorshDeserialize, BorshSerialize};
use melior::diagnostic::{Diagnostic, DiagnosticSeverity};
use melior::ir::Location;

use super::native;

/// A file's name, a line and a column.
pub(super) type FilePosition = (Vec<u8>, u32, u32);

#[derive(Clone, Copy, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub(super) enum Level {
    Error,
    Warning,
    Remark,
}

#[derive(BorshSerialize, BorshDeserialize)]
pub(super) struct Message {
    pub level: Level,
    pub position: Option<FilePosition>,
    pub text: String,
    pub notes: Vec<(Option<FilePosition>, String)>,
}

/// What a piece of work in MLIR made, unless it failed, and all that it reported.
pub(super) type Outcome<T> = (Option<T>, Vec<Message>);

/// Where a piece of work reports errors of its own, in order with MLIR's.
#[derive(Clone, Default)]
pub(super) struct Log(Rc<RefCell<Vec<Message>>>);

impl Log {
    /// Runs `work`, and keeps the diagnostics of `context` from standard error meanwhile.
    pub fn capture<T>(context: &melior::Context, work: impl FnOnce(&Log) -> Option<T>) -> Outcome<T> {
        let log = Self::default();
        let sink = log.clone();
        let handler = context.attach_diagnostic_handler(move |diagnostic| {
            sink.0.borrow_mut().push(message(&diagnostic));
            true
        });
        let value = work(&log);
        context.detach_diagnostic_handler(handler);
        (value, log.0.take())
    }

    /// Reports an error, and returns the `None` that stands for failure.
    pub fn fail<T>(&self, location: Option<Location<'_>>, text: impl Display) -> Option<T> {
        let (position, text) = (location.and_then(first_position), text.to_string());
        self.0.borrow_mut().push(Message { level: Level::Error, position, text, notes: Vec::new() });
        None
    }
}

fn message(diagnostic: &Diagnostic<'_>) -> Message {
    let level = match diagnostic.severity() {
        DiagnosticSeverity::Error => Level::Error,
        DiagnosticSeverity::Warning => Level::Warning,
        DiagnosticSeverity::Note | DiagnosticSeverity::Remark => Level::Remark,
    };
    let notes = (0..diagnostic.note_count()).filter_map(|index| diagnostic.note(index).ok());
    // The excerpt shows the op, and MLIR's copy of it may be a whole function.
    let notes = notes.map(|note| parts(&note)).filter(|(_, text)| !text.starts_with("see current operation"));
    let (position, text) = parts(diagnostic);
    Message { level, position, text, notes: notes.collect() }
}

fn parts(diagnostic: &Diagnostic<'_>) -> (Option<FilePosition>, String) {
    // Not `to_string`, which panics when melior meets a message that is not UTF-8.
    let mut text = String::new();
    if std::fmt::write(&mut text, format_args!("{diagnostic}")).is_err() {
        text.push_str("(text that is not UTF-8)");
    }
    (first_position(diagnostic.location()), text)
}

fn first_position(location: Location<'_>) -> Option<FilePosition> {
    if location.is_file_line_col_range() {
        let (line, column) = (location.file_line_col_range_start_line(), location.file_line_col_range_start_column());
        Some((native::identifier_bytes(location.file_line_col_range_filename()).into(), line as u32, column as u32))
    } else if location.is_name() {
        first_position(location.name_child_location())
    } else if location.is_call_site() {
        first_position(location.call_site_callee())
    } else if location.is_fused() {
        (0..location.fused_num_locations()).find_map(|index| first_position(location.fused_location(index)))
    } else {
        None
    }
}
