//! The text of input files.

use std::sync::OnceLock;

/// Names a [`Source`] within its context.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct SourceId(pub(crate) u32);

/// A named piece of text, usually a file.
pub struct Source {
    name: String,
    bytes: Box<dyn AsRef<[u8]> + Send + Sync>,
    first_line: u32,
    allows_unregistered: bool,
    line_starts: OnceLock<Vec<usize>>,
}

impl Source {
    /// A source whose first line is line 1.
    pub fn new(name: impl Into<String>, bytes: Vec<u8>) -> Self {
        Self::stored_in(name, bytes)
    }

    /// Like [`Source::new`], for text that something else holds, such as a mapped file.
    pub fn stored_in(name: impl Into<String>, storage: impl AsRef<[u8]> + Send + Sync + 'static) -> Self {
        let (name, bytes) = (name.into(), Box::new(storage));
        Self { name, bytes, first_line: 1, allows_unregistered: false, line_starts: OnceLock::new() }
    }

    /// Numbers the lines from `line`, for a piece of a larger file.
    #[must_use]
    pub fn starting_at_line(self, line: u32) -> Self {
        Self { first_line: line, ..self }
    }

    /// Lets it use unregistered dialects whatever the registry says, as for the output of a tool that knows them.
    #[must_use]
    pub fn allowing_unregistered(self) -> Self {
        Self { allows_unregistered: true, ..self }
    }

    pub(crate) fn allows_unregistered(&self) -> bool {
        self.allows_unregistered
    }

    /// The name that diagnostics and locations show.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The whole text.
    pub fn bytes(&self) -> &[u8] {
        (*self.bytes).as_ref()
    }

    /// Whether it starts as MLIR bytecode does.
    pub fn is_bytecode(&self) -> bool {
        self.bytes().starts_with(b"ML\xefR")
    }

    /// The offset of the first byte after the byte order mark, if there is one.
    pub fn start(&self) -> usize {
        const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();
        if self.bytes().starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 }
    }

    fn line_starts(&self) -> &[usize] {
        self.line_starts.get_or_init(|| {
            std::iter::once(self.start()).chain(memchr::memchr_iter(b'\n', self.bytes()).map(|end| end + 1)).collect()
        })
    }

    /// The line and the column of a byte offset. Columns count bytes from 1.
    pub fn line_and_column(&self, offset: usize) -> (u32, u32) {
        let starts = self.line_starts();
        let index = starts.partition_point(|&start| start <= offset).saturating_sub(1);
        (self.first_line.saturating_add(index as u32), offset.saturating_sub(starts[index]) as u32 + 1)
    }

    /// The byte offset of a line and a column, if the source has that place.
    pub fn offset_of(&self, line: u32, column: u32) -> Option<usize> {
        let start = self.line_starts().get(line.checked_sub(self.first_line)? as usize)?;
        let offset = start + column.checked_sub(1)? as usize;
        (offset <= self.bytes().len() && self.line_and_column(offset) == (line, column)).then_some(offset)
    }

    /// The text of a line without its ending, if the source has that line.
    pub fn line(&self, line: u32) -> Option<&[u8]> {
        let start = *self.line_starts().get(line.checked_sub(self.first_line)? as usize)?;
        let rest = &self.bytes()[start..];
        let text = &rest[..memchr::memchr(b'\n', rest).unwrap_or(rest.len())];
        Some(text.strip_suffix(b"\r").unwrap_or(text))
    }
}
