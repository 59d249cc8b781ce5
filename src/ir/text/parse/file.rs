//! The top level of a file.

use rustc_hash::FxHashMap;

use super::{ParseOptions, Parser};
use crate::builtin::ModuleOp;
use crate::text::Reader;
use crate::{Block, Context, Location, Module, Result, SourceId};

/// Smaller files are read faster than threads start.
const PARALLEL_BYTES: usize = 256 << 10;

/// Reads a source without verifying it. Ops that are not in one `builtin.module` are put in one.
pub fn parse(cx: &Context, source: SourceId, options: ParseOptions) -> Result<Module> {
    if cx.source(source).bytes().len() >= PARALLEL_BYTES
        && let Ok(module) = read_file(cx, source, options, true)
    {
        return Ok(module);
    }
    read_file(cx, source, options, false)
}

fn read_file(cx: &Context, source: SourceId, options: ParseOptions, parallel: bool) -> Result<Module> {
    let module = Module::new(cx);
    let (block, mut root) = (module.block(), module.root);
    let mut p = Parser::new(Reader::new(cx, source)?, options, module.top);
    p.body.set_location(root, Location::whole_source(source));
    p.region = p.body.block_region(block);
    if parallel { p.with_parallel_functions(|p| p.top_level(block)) } else { p.top_level(block) }?;
    p.resolve_late_locations()?;
    let only = p.body.first_op(block).filter(|&op| p.body.next_op(op).is_none() && p.body.is::<ModuleOp>(op));
    if let Some(only) = only.filter(|&op| p.body.operands(op).is_empty() && p.body.successors(op).is_empty()) {
        p.body.detach(only);
        p.body.erase(std::mem::replace(&mut root, only));
    }
    Ok(Module { metadata: p.reader.finish()?, top: *p.body, root })
}

impl Parser<'_> {
    fn top_level(&mut self, block: Block) -> Result<()> {
        self.scope.open_region();
        while !self.at_end() {
            match self.peek() {
                b'#' | b'!' => self.alias_definition()?,
                b'{' if self.at("{-#") => self.file_metadata()?,
                _ => self.operation(block)?,
            }
        }
        self.close_region()?;
        self.require_all_declared()
    }

    fn resolve_late_locations(&mut self) -> Result<()> {
        if self.late_locations.is_empty() {
            return Ok(());
        }
        let mut resolved = FxHashMap::default();
        for &(stand_in, offset, name) in &self.late_locations {
            let wrong =
                |problem| self.error_at(offset, format_args!("location alias '#{}' {problem}", name.escape_ascii()));
            let attr = self.attr_alias(name).ok_or_else(|| wrong("was never defined"))?;
            if attr.as_location(self.cx()).is_none() {
                return Err(wrong("is not a location"));
            }
            resolved.insert(stand_in, Location::from_attr(attr));
        }
        self.body.map_locations(&|location| resolved.get(&location).copied().unwrap_or(location));
        Ok(())
    }
}
