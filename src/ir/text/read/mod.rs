//! Reads tokens, types and attributes straight from bytes.
//!
//! The position always rests on the first byte of the next token: white space and comments are skipped after
//! everything that is consumed.

mod affine;
mod aliases;
mod attributes;
mod dense;
mod dialect;
mod file;
mod limits;
mod location;
mod memo;
mod number;
mod tokens;
mod types;

use std::fmt::Display;
use std::sync::{Arc, Mutex};

use aliases::AliasTable;
pub use dense::MAX_ELEMENT_WIDTH;
use file::FileState;
pub use limits::{MAX_AFFINE_DEPTH, MAX_NESTING};
use memo::Memo;

use crate::{Context, Diagnostic, Location, Result, SourceId};

/// A position in a source, with methods that read what stands there.
///
/// ```
/// use oxlir_ir::{Context, Registry, Source, Type, text::Reader};
///
/// let cx = Context::new(Registry::default());
/// let mut reader = Reader::new(&cx, cx.add_source(Source::new("input", b"to memref<4xf32>".into())))?;
/// reader.expect_keyword("to")?;
/// assert_eq!(reader.ty()?, Type::memref(&cx, &[4], Type::F32));
/// # Ok::<(), oxlir_ir::Diagnostic>(())
/// ```
pub struct Reader<'a> {
    text: &'a [u8],
    offset: usize,
    cx: &'a Context,
    source: SourceId,
    depth: usize,
    aliases: Arc<AliasTable<'a>>,
    file: Arc<Mutex<FileState>>,
    memo: Memo<'a>,
}

impl<'a> Reader<'a> {
    /// A reader at the first token of `source`.
    pub fn new(cx: &'a Context, source: SourceId) -> Result<Self> {
        let text = cx.source(source).bytes();
        let refuse = |why| Err(Diagnostic::unlocated(format_args!("{}: {why}", cx.source(source).name())));
        if u32::try_from(text.len()).is_err() {
            return refuse("the input must be smaller than 4 GiB");
        }
        if let [0xff, 0xfe, ..] | [0xfe, 0xff, ..] | [_, 0, _, 0, ..] | [0, _, 0, _, ..] = text {
            return refuse("the input is encoded as UTF-16; save it as UTF-8");
        }
        let (aliases, file, memo) = Default::default();
        let mut reader = Self { text, offset: 0, cx, source, depth: 0, aliases, file, memo };
        reader.seek(cx.source(source).start());
        Ok(reader)
    }

    /// A second reader at the same position, for another thread. It knows the aliases that are defined so far.
    pub fn fork(&self) -> Reader<'a> {
        Self { aliases: self.aliases.clone(), file: self.file.clone(), memo: Memo::default(), ..*self }
    }

    pub(crate) fn allows_unregistered(&self) -> bool {
        self.cx.registry().allows_unregistered() || self.cx.source(self.source).allows_unregistered()
    }

    /// The context that types and attributes are made in.
    #[inline]
    pub fn cx(&self) -> &'a Context {
        self.cx
    }

    /// The source that is being read.
    pub fn source(&self) -> SourceId {
        self.source
    }

    /// The text of the source.
    #[inline]
    pub fn text(&self) -> &'a [u8] {
        self.text
    }

    /// The offset of the next token.
    #[inline]
    pub fn offset(&self) -> usize {
        self.offset
    }

    /// The location of the next token.
    #[inline]
    pub fn location(&self) -> Location {
        self.location_at(self.offset)
    }

    /// The location of an offset.
    #[inline]
    pub fn location_at(&self, offset: usize) -> Location {
        Location::in_source(self.source, offset as u32)
    }

    /// An error at the next token.
    #[cold]
    pub fn error(&self, message: impl Display) -> Diagnostic {
        self.error_at(self.offset, message)
    }

    /// An error at an offset.
    #[cold]
    pub fn error_at(&self, offset: usize, message: impl Display) -> Diagnostic {
        Diagnostic::error(self.cx, self.location_at(offset), message)
    }

    /// The error "expected `what`", placed after the previous token, where the missing text belongs.
    #[cold]
    pub fn expected(&self, what: impl Display) -> Diagnostic {
        // A no-break space or a colour code looks like nothing in an editor, so name it.
        let next = self.text[self.offset..].utf8_chunks().next().and_then(|chunk| chunk.valid().chars().next());
        if let Some(stray) = next.filter(|next| !next.is_ascii_graphic()) {
            return self.error(format_args!("expected {what}, but found the character U+{:04X}", u32::from(stray)));
        }
        self.error_at(self.previous_token_end(), format_args!("expected {what}"))
    }

    fn previous_token_end(&self) -> usize {
        let mut end = self.offset;
        for (index, line) in self.text[..self.offset].rsplit(|&byte| byte == b'\n').enumerate() {
            let start = end - line.len();
            let comment = memchr::memmem::find(line, b"//").filter(|_| index > 0 || self.at_end());
            let code = line[..comment.unwrap_or(line.len())].trim_ascii_end();
            if !code.is_empty() {
                return start + code.len();
            }
            end = start.saturating_sub(1);
        }
        self.offset
    }
}
