//! Errors, warnings and notes that point at source text.

use std::fmt::{self, Display};

use crate::{Context, Location};

/// A result whose error is a [`Diagnostic`] unless stated.
pub type Result<T, E = Diagnostic> = std::result::Result<T, E>;

/// How many bytes of a long line are shown on each side of the caret.
const EXCERPT_RADIUS: usize = 160;

/// How many bytes of a long line of a message are kept at each end. Types and names can be of any length.
const MESSAGE_END: usize = 1000;

/// How serious a [`Diagnostic`] is.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Severity {
    /// The job cannot go on.
    Error,
    /// The job goes on, but the result may surprise.
    Warning,
    /// More about another diagnostic.
    Note,
    /// Information that was asked for.
    Remark,
}

impl Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Error => "error",
            Self::Warning => "warning",
            Self::Note => "note",
            Self::Remark => "remark",
        })
    }
}

/// A place in a file.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct Position {
    /// The name of the file.
    pub file: String,
    /// The line, from 1.
    pub line: u32,
    /// The byte within the line, from 1.
    pub column: u32,
}

impl Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.file, self.line, self.column)
    }
}

/// A message with its position, source line and notes. It needs no context to be shown.
#[derive(Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Diagnostic(Box<Report>);

#[derive(Clone, PartialEq, Eq)]
struct Report {
    severity: Severity,
    message: String,
    position: Option<Position>,
    /// The source line, and under it the caret.
    excerpt: Option<String>,
    notes: Vec<Diagnostic>,
}

impl Diagnostic {
    /// A diagnostic at `location`.
    #[cold]
    pub fn new(severity: Severity, cx: &Context, location: Location, message: impl Display) -> Self {
        Self::located(severity, cx, location, clipped(&message))
    }

    fn located(severity: Severity, cx: &Context, location: Location, message: String) -> Self {
        let position = location.file_line_column(cx).map(|(file, line, column)| Position {
            file: String::from_utf8_lossy(file).into_owned(),
            line,
            column,
        });
        let excerpt = location.source_offset().zip(position.as_ref()).and_then(|((source, _), position)| {
            Some(excerpt(cx.source(source).line(position.line)?, position.column as usize - 1))
        });
        Self(Box::new(Report { severity, message, position, excerpt, notes: Vec::new() }))
    }

    /// An error at `location`.
    #[cold]
    pub fn error(cx: &Context, location: Location, message: impl Display) -> Self {
        Self::new(Severity::Error, cx, location, message)
    }

    /// An error that belongs to no place.
    #[cold]
    pub fn unlocated(message: impl Display) -> Self {
        let message = clipped(&message);
        Self(Box::new(Report { severity: Severity::Error, message, position: None, excerpt: None, notes: Vec::new() }))
    }

    /// An error with another message at the same place, without the notes.
    pub fn error_here(&self, message: impl Display) -> Self {
        let (position, excerpt) = (self.0.position.clone(), self.0.excerpt.clone());
        Self(Box::new(Report { position, excerpt, ..*Self::unlocated(message).0 }))
    }

    /// Adds a note at `location`.
    #[must_use]
    pub fn with_note(mut self, cx: &Context, location: Location, message: impl Display) -> Self {
        self.0.notes.push(Self::new(Severity::Note, cx, location, message));
        self
    }

    /// How serious this is.
    pub fn severity(&self) -> Severity {
        self.0.severity
    }

    /// The message alone, without position or notes.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// Where this points, if anywhere.
    pub fn position(&self) -> Option<&Position> {
        self.0.position.as_ref()
    }

    /// The notes, in the order in which they were added.
    pub fn notes(&self) -> &[Diagnostic] {
        &self.0.notes
    }
}

/// The text of `message`, without the middle of any long line.
fn clipped(message: &dyn Display) -> String {
    let clip = |line: &str| {
        if line.len() <= 2 * MESSAGE_END {
            return line.to_owned();
        }
        let (head, tail) = (line.floor_char_boundary(MESSAGE_END), line.ceil_char_boundary(line.len() - MESSAGE_END));
        format!("{} ... {}", &line[..head], &line[tail..])
    };
    message.to_string().split_inclusive('\n').map(clip).collect()
}

/// The part of `line` around `caret`, and a second line that marks it.
fn excerpt(line: &[u8], caret: usize) -> String {
    let caret = caret.min(line.len());
    let (start, end) = (caret.saturating_sub(EXCERPT_RADIUS), line.len().min(caret + EXCERPT_RADIUS));
    let ellipsis = |cut: bool| if cut { "..." } else { "" };
    let before = format!("{}{}", ellipsis(start > 0), printable(&line[start..caret]));
    let after = printable(&line[caret..end]);
    let indent: String = before.chars().map(|c| if c == '\t' { c } else { ' ' }).collect();
    format!("{before}{after}{}\n{indent}^", ellipsis(end < line.len()))
}

/// Keeps control characters of the input away from the terminal.
fn printable(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).replace(|c: char| c.is_control() && c != '\t', "\u{fffd}")
}

impl Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(position) = &self.position {
            write!(f, "{}: ", printable(position.to_string().as_bytes()))?;
        }
        write!(f, "{}: {}", self.severity, self.message)?;
        if let Some(excerpt) = &self.excerpt {
            write!(f, "\n{excerpt}")?;
        }
        self.notes.iter().try_for_each(|note| write!(f, "\n{note}"))
    }
}

impl fmt::Debug for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Display::fmt(self, f)
    }
}
