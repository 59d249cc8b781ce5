//! A whole file: the dry run for aliases, streaming, and jobs for large blocks.

use std::convert::Infallible;
use std::io;
use std::sync::Arc;

use super::{Names, PrintOptions, Printer};
use crate::parallel::{self, Pool, Run};
use crate::text::{Aliases, FileMetadata, Mentions, Writer};
use crate::{Block, Body, Op, OpRef};

/// The buffer goes to the sink when it is this full.
const FLUSH_BYTES: usize = 64 << 10;

pub(super) struct Sink<'a> {
    out: &'a mut dyn io::Write,
    /// The first error; nothing is written after it.
    status: io::Result<()>,
}

impl Sink<'_> {
    fn take(&mut self, buffer: &mut Vec<u8>) {
        if self.status.is_ok() {
            self.status = self.out.write_all(buffer);
        }
        buffer.clear();
    }
}

/// Writes `op` with the aliases that it needs, and a final line break. Custom syntax needs an op that verifies.
pub fn write(
    op: OpRef<'_>,
    metadata: Option<&FileMetadata>,
    out: &mut dyn io::Write,
    options: PrintOptions,
) -> io::Result<()> {
    let (choose_aliases, choose_names) = (|| aliases_for(op, options), || Names::for_root(op, options));
    let (aliases, names) = match parallel::is_large(op.body) {
        true => rayon::join(choose_aliases, choose_names),
        false => (choose_aliases(), choose_names()),
    };
    let mut p = Printer::new(op.body, &aliases, options, Arc::new(names), false);
    p.sink = Some(Sink { out, status: Ok(()) });
    p.leading_definitions();
    p.operation(op.id);
    p.trailing_definitions();
    p.file_metadata(metadata.unwrap_or(&FileMetadata::default()));
    p.flush();
    p.sink.map_or(Ok(()), |sink| sink.status)
}

fn aliases_for(op: OpRef<'_>, options: PrintOptions) -> Aliases {
    let none = Aliases::default();
    if !options.debug_info && !op.cx().may_need_aliases() {
        return none;
    }
    let mut nowhere = io::sink();
    let mut dry = Printer::new(op.body, &none, options, Arc::new(Names::new(op.body)), true);
    dry.sink = Some(Sink { out: &mut nowhere, status: Ok(()) });
    dry.operation(op.id);
    dry.mentions.push(dry.writer.into_mentions());
    Aliases::assign(op.cx(), dry.mentions, options.local_scope)
}

/// What [`write()`] writes, as a string.
pub fn to_string(op: OpRef<'_>, metadata: Option<&FileMetadata>, options: PrintOptions) -> String {
    let mut bytes = Vec::new();
    write(op, metadata, &mut bytes, options).expect("writing to memory cannot fail");
    String::from_utf8_lossy(&bytes).into_owned()
}

/// What a job leaves: text, and in the dry run what it mentioned.
type Output = (Vec<u8>, Option<Mentions>);

impl<'a> Printer<'a> {
    fn new(body: &'a Body, aliases: &'a Aliases, options: PrintOptions, names: Arc<Names>, dry: bool) -> Self {
        Self {
            writer: if dry { Writer::collecting(body.cx()) } else { Writer::new(body.cx(), aliases) },
            aliases,
            options,
            body,
            names,
            spare_names: Arc::new(Names::new(body)),
            indent: 0,
            default_dialect: "builtin",
            sink: None,
            mentions: Vec::new(),
        }
    }

    fn flush(&mut self) {
        if let Some(sink) = &mut self.sink {
            sink.take(&mut self.writer.out);
        }
    }

    /// The block's ops, without `elided`.
    pub(super) fn block_ops(&mut self, block: Block, elided: Option<Op>) {
        let body = self.body;
        let Some(runs) = self.sink.as_ref().and_then(|_| parallel::cut(body, block)) else {
            return self.ops(body.ops(block), elided);
        };
        for group in runs.chunk_by(|a, b| !a.heavy && !b.heavy) {
            match group {
                [only] => self.ops(only.ops(body), elided),
                _ => self.in_parallel(group, elided),
            }
        }
    }

    fn ops(&mut self, ops: impl Iterator<Item = Op>, elided: Option<Op>) {
        for op in ops.filter(|&op| Some(op) != elided) {
            self.operation(op);
            if self.out.len() >= FLUSH_BYTES {
                self.flush();
            }
        }
    }

    /// Jobs print the runs while this thread writes out the finished ones.
    fn in_parallel(&mut self, runs: &[Run], elided: Option<Op>) {
        let Self { body, aliases, options, indent, default_dialect, .. } = *self;
        let (names, dry) = (self.names.clone(), self.is_collecting());
        let (idle, buffers) = (Pool::default(), Pool::default());
        let job = |run: &Run| {
            let mut p = Printer { indent, default_dialect, ..Printer::new(body, aliases, options, names.clone(), dry) };
            if let Some(scratch) = idle.take() {
                (p.writer, p.spare_names) = scratch;
            }
            p.out = buffers.take().unwrap_or_else(|| Vec::with_capacity(4 * FLUSH_BYTES));
            p.ops(run.ops(body), elided);
            let output = p.take_output();
            idle.give((p.writer, p.spare_names));
            output
        };
        let before = self.take_output();
        let mut accept = |(mut text, mentions): Output| {
            self.sink.as_mut().expect("only a printer with a sink starts jobs").take(&mut text);
            self.mentions.extend(mentions);
            buffers.give(text);
            Ok::<_, Infallible>(())
        };
        let Ok(()) = accept(before).and_then(|()| parallel::in_order(runs, job, accept));
    }

    fn take_output(&mut self) -> Output {
        let text = std::mem::take(&mut self.out);
        let fresh = self.is_collecting().then(|| Writer::collecting(self.body.cx()));
        (text, fresh.map(|fresh| std::mem::replace(&mut self.writer, fresh).into_mentions()))
    }
}
