//! From the positions that MLIR reports back to places in our sources, so that diagnostics show their lines.

use std::fmt::Display;

use oxlir_ir::text::{self, FileMetadata, ParseOptions, PrintOptions};
use oxlir_ir::{
    Attribute, Context, Diagnostic, Location, LocationKind, Module, OpRef, Result, Severity, Source, SourceId,
    WalkOrder,
};

use super::child::{Child, Death};
use super::messages::{FilePosition, Level, Message, Outcome};

/// What MLIR calls the file that it reads from memory.
const INPUT_NAME: &[u8] = b"-";

/// The bytes that MLIR is given, and where they came from.
pub(super) struct Input<'a> {
    cx: &'a Context,
    origin: Origin<'a>,
}

enum Origin<'a> {
    /// A user's text or bytecode.
    Source(SourceId),
    /// An op, its generic text, and the sources that its locations point into.
    Op(OpRef<'a>, Vec<u8>, Vec<SourceId>),
    /// A module that MLIR already has.
    Upstream,
}

impl<'a> Input<'a> {
    pub fn source(cx: &'a Context, source: SourceId) -> Self {
        Self { cx, origin: Origin::Source(source) }
    }

    pub fn upstream(cx: &'a Context) -> Self {
        Self { cx, origin: Origin::Upstream }
    }

    pub fn module(module: &'a Module) -> Self {
        Self::op(module, module.root())
    }

    /// `op` is a `builtin.module` within `module`.
    pub fn op(module: &Module, op: OpRef<'a>) -> Self {
        let options = PrintOptions { generic: true, debug_info: true, ..PrintOptions::default() };
        // MLIR would drop the external resources, with a warning.
        let dialect_resources = module.metadata().dialect_resources.clone();
        let metadata = FileMetadata { dialect_resources, ..FileMetadata::default() };
        let text = text::to_string(op, Some(&metadata), options).into_bytes();
        let mut sources = Vec::new();
        for (source, _) in op.walk(WalkOrder::Pre).filter_map(|op| location_of(op).source_offset()) {
            if !sources.contains(&source) {
                sources.push(source);
            }
        }
        Self { cx: op.cx(), origin: Origin::Op(op, text, sources) }
    }

    pub fn bytes(&self) -> &[u8] {
        match &self.origin {
            &Origin::Source(id) => &self.cx.source(id).bytes()[self.cx.source(id).start()..],
            Origin::Op(_, text, _) => text,
            Origin::Upstream => &[],
        }
    }

    /// Reads and verifies what MLIR printed of this input.
    pub fn read_back(&self, text: Vec<u8>) -> Result<Module> {
        let source = self.cx.add_source(Source::new("<upstream output>", text).allowing_unregistered());
        let mut module = text::parse(self.cx, source, ParseOptions::default())?;
        module.top_mut().map_locations(&|location| self.restore(location).unwrap_or(location));
        module.verify().map(|()| module)
    }

    fn restore(&self, location: Location) -> Option<Location> {
        match *location.to_attr(self.cx).as_location(self.cx)? {
            LocationKind::File { file, start, end } if start == end => {
                self.in_source(file.as_bytes(self.cx)?, start.0, start.1)
            }
            _ => None,
        }
    }

    fn in_source(&self, file: &[u8], line: u32, column: u32) -> Option<Location> {
        let (id, lines_before) = match &self.origin {
            &Origin::Source(id) if file == INPUT_NAME => {
                (id, self.cx.source(id).line_and_column(0).0.saturating_sub(1))
            }
            Origin::Op(.., sources) => (*sources.iter().find(|&&id| self.cx.source(id).name().as_bytes() == file)?, 0),
            _ => return None,
        };
        if (line, column) == (0, 0) {
            return Some(Location::whole_source(id));
        }
        let source = Some(self.cx.source(id)).filter(|source| !source.is_bytecode())?;
        Some(Location::in_source(id, source.offset_of(line.checked_add(lines_before)?, column)?.try_into().ok()?))
    }

    fn locate(&self, position: Option<&FilePosition>) -> Location {
        let Some(&(ref file, line, column)) = position else { return Location::UNKNOWN };
        let known = self.in_source(file, line, column).or_else(|| match &self.origin {
            Origin::Op(op, text, _) if file == INPUT_NAME => Some(location_of(op_at_line(*op, text, line))),
            _ => None,
        });
        known.unwrap_or_else(|| Location::from_attr(Attribute::file_location(self.cx, file, line, column)))
    }

    fn diagnostic(&self, message: &Message) -> Diagnostic {
        let severity = match message.level {
            Level::Error => Severity::Error,
            Level::Warning => Severity::Warning,
            Level::Remark => Severity::Remark,
        };
        let main = Diagnostic::new(severity, self.cx, self.locate(message.position.as_ref()), printable(&message.text));
        message.notes.iter().fold(main, |diagnostic, (position, text)| {
            diagnostic.with_note(self.cx, self.locate(position.as_ref()), printable(text))
        })
    }

    /// An error about the input as a whole.
    pub fn error(&self, message: impl Display) -> Diagnostic {
        let location = match self.origin {
            Origin::Source(id) => Location::whole_source(id),
            Origin::Op(op, ..) => location_of(op),
            Origin::Upstream => Location::UNKNOWN,
        };
        Diagnostic::error(self.cx, location, message)
    }

    pub fn death(&self, death: Death) -> Diagnostic {
        self.error(format_args!("upstream MLIR {death}"))
    }

    /// The first error, or the value with the warnings and remarks.
    pub fn settle<T>(&self, (value, messages): Outcome<T>) -> Result<(T, Vec<Diagnostic>)> {
        if let Some(error) = messages.iter().find(|message| message.level == Level::Error) {
            return Err(self.diagnostic(error));
        }
        let value = value.ok_or_else(|| self.error("upstream MLIR failed"))?;
        Ok((value, messages.iter().map(|message| self.diagnostic(message)).collect()))
    }

    /// Waits for a child's outcome. What it wrote to standard error becomes a note on the error, or a last remark.
    pub fn wait<T: borsh::BorshDeserialize>(&self, child: &mut Child) -> Result<(T, Vec<Diagnostic>)> {
        let settled = child.receive().map_err(|death| self.death(death)).and_then(|outcome| self.settle(outcome));
        let written = child.take_standard_error();
        let (value, mut diagnostics) = settled.map_err(|error| with_output(self.cx, error, &written))?;
        if !written.is_empty() {
            diagnostics.push(Diagnostic::new(Severity::Remark, self.cx, Location::UNKNOWN, printable(&written)));
        }
        Ok((value, diagnostics))
    }
}

/// Adds what a child wrote to standard error, if anything.
pub(super) fn with_output(cx: &Context, error: Diagnostic, written: &str) -> Diagnostic {
    if written.is_empty() { error } else { error.with_note(cx, Location::UNKNOWN, printable(written)) }
}

pub(super) fn location_of(op: OpRef<'_>) -> Location {
    op.body.location(op.id)
}

/// MLIR quotes its input as it is.
fn printable(text: &str) -> String {
    text.trim_end().replace(|c: char| c.is_control() && !"\n\t".contains(c), "\u{fffd}")
}

/// The op that owns a line of the generic `text` of `root`. Ops start their lines, in pre-order, and the later lines of
/// an op with regions are indented as its first is.
fn op_at_line<'a>(root: OpRef<'a>, text: &[u8], line: u32) -> OpRef<'a> {
    let indent = |line: &[u8]| line.len() - line.trim_ascii_start().len();
    let lines = text.split(|&byte| byte == b'\n').take(line as usize);
    let depth = lines.clone().last().map_or(0, indent);
    let starts = lines.filter(|line| matches!(line.trim_ascii_start(), [b'%' | b'"', ..]));
    let outer = starts.zip(root.walk(WalkOrder::Pre)).filter(|&(line, _)| indent(line) <= depth);
    outer.last().map_or(root, |(_, op)| op)
}
