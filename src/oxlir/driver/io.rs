//! The input and the output of a tool. The path `-` is standard input or output.

use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use filebuffer::FileBuffer;
use oxlir_ir::text::PrintOptions;
use oxlir_ir::{Diagnostic, Module, Result, Source};
use tempfile::NamedTempFile;

use super::Error;

/// A file of this size is worth mapping, and worth threads.
const LARGE_BYTES: u64 = 1 << 20;
/// The longest chain of symbolic links that is followed, as in Linux.
const MAX_LINKS: usize = 40;

fn is_standard(path: &Path) -> bool {
    path.as_os_str() == "-"
}

pub(super) fn is_large(path: &Path) -> bool {
    path.metadata().is_ok_and(|file| file.is_file() && file.len() >= LARGE_BYTES)
}

fn file_error(action: &str, path: &Path, error: &io::Error) -> Diagnostic {
    Diagnostic::unlocated(format_args!("cannot {action} '{}': {error}", path.to_string_lossy().escape_debug()))
}

/// Reads a whole input.
pub fn read_input(path: &Path) -> Result<Source> {
    let source = if is_standard(path) {
        let mut bytes = Vec::new();
        io::stdin().read_to_end(&mut bytes).map(|_| Source::new("<stdin>", bytes))
    } else if is_large(path) {
        FileBuffer::open(path).map(|mapped| Source::stored_in(path.to_string_lossy(), mapped))
    } else {
        fs::read(path).map(|bytes| Source::new(path.to_string_lossy(), bytes))
    };
    source.map_err(|error| file_error("open input file", path, &error))
}

/// Writes a line to standard error, if that is still open.
pub fn report(message: impl Display) {
    let _ = io::stderr().write_all(format!("{message}\n").as_bytes());
}

/// An output that is opened by the first write. A regular file changes only at [`Output::commit`], and all at once.
pub struct Output {
    path: PathBuf,
    sink: Option<Sink>,
}

enum Sink {
    /// Standard output, a device or a pipe.
    Stream(Box<dyn Write>),
    /// A new file beside the path that it will take.
    Replacement(NamedTempFile, PathBuf),
}

impl Output {
    /// The output at `path`.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), sink: None }
    }

    /// Standard output.
    pub fn stdout() -> Self {
        Self::new("-")
    }

    /// Lets `produce` write. Files are not buffered, so write in large pieces.
    pub fn write(&mut self, produce: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), Error> {
        let sink = match &mut self.sink {
            Some(sink) => sink,
            empty => {
                empty.insert(open(&self.path).map_err(|error| file_error("open output file", &self.path, &error))?)
            }
        };
        let out: &mut dyn Write = match sink {
            Sink::Stream(stream) => stream,
            Sink::Replacement(file, _) => file.as_file_mut(),
        };
        produce(out).map_err(|error| write_error(&self.path, &error))
    }

    /// Writes `module` as `mlir-opt` does, which ends with an empty line unless the scope is local.
    pub fn write_module(&mut self, module: &Module, options: PrintOptions) -> Result<(), Error> {
        self.write(|out| {
            module.write(out, options)?;
            if options.local_scope { Ok(()) } else { out.write_all(b"\n") }
        })
    }

    /// Completes the output. Without this, an old file stays as it was.
    pub fn commit(mut self) -> Result<(), Error> {
        self.write(|out| out.flush())?;
        if let Some(Sink::Replacement(file, target)) = self.sink {
            file.persist(target).map_err(|failure| write_error(&self.path, &failure.error))?;
        }
        Ok(())
    }
}

fn write_error(path: &Path, error: &io::Error) -> Error {
    match error.kind() {
        io::ErrorKind::BrokenPipe => Error::OutputClosed,
        _ => file_error("write output file", path, error).into(),
    }
}

fn open(path: &Path) -> io::Result<Sink> {
    if is_standard(path) {
        return Ok(Sink::Stream(Box::new(io::stdout().lock())));
    }
    // Opening what is there, without truncating it, also proves the right to write it.
    let old = match File::options().append(true).open(path) {
        Ok(file) => Some((file.metadata()?, file)),
        Err(error) if error.kind() == io::ErrorKind::NotFound => None,
        Err(error) => return Err(error),
    };
    let links =
        std::iter::successors(Some(path.to_owned()), |link| Some(link.parent()?.join(fs::read_link(link).ok()?)));
    let mut links: Vec<PathBuf> = links.take(MAX_LINKS + 1).collect();
    // `/dev/stdout` may lead to a regular file, but means the descriptor that is open on it.
    let is_descriptor = links.iter().any(|link| link.starts_with("/proc") || link.starts_with("/dev/fd"));
    let permissions = match old {
        Some((metadata, file)) if is_descriptor || !metadata.is_file() => return Ok(Sink::Stream(Box::new(file))),
        old => old.map(|(metadata, _)| metadata.permissions()),
    };
    let target = links.pop().unwrap_or_default();
    let folder = target.parent().unwrap_or(Path::new(""));
    let file = tempfile::Builder::new().prefix(".oxlir").make_in(folder, |path| File::create_new(path))?;
    if let Some(permissions) = permissions {
        file.as_file().set_permissions(permissions)?;
    }
    Ok(Sink::Replacement(file, target))
}
