//! The top level of a file.

use rustc_hash::FxHashMap;

use super::outline::LARGE_BYTES;
use super::{ParseOptions, Parser};
use crate::builtin::ModuleOp;
use crate::text::Reader;
use crate::{Block, Context, Location, Module, Result, SourceId};

/// Reads a source without verifying it. Ops that are not in one `builtin.module` are put in one.
pub fn parse(cx: &Context, source: SourceId, options: ParseOptions) -> Result<Module> {
    if cx.source(source).bytes().len() >= LARGE_BYTES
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
    if parallel { p.with_plan(|p| p.top_level(block)) } else { p.top_level(block) }?;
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
        self.contents(None, block)?;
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text::PrintOptions;
    use crate::{Registry, Source};

    /// `piece` many times, with `$` replaced by its number and `&` by the next.
    fn repeated(piece: &str) -> String {
        let numbered = |index: usize| piece.replace('$', &index.to_string()).replace('&', &(index + 1).to_string());
        (0..COUNT).map(|index| format!("{:300}\n", numbered(index))).collect()
    }

    const COUNT: usize = 1200;
    const PIECE: &str = "%v$:2 = \"t.pair\"(%first, %v&#1) ({\n^entry(%arg$: i32):\n  \"t.br\"(%v$#0)[^next] {text = \"{\"} : (i32) -> () // {\n^next:\n  %0 = \"t.use\"(%arg$,\n    %first) : (i32, i32) -> i32\n}) : (i32, i32) -> (i32, i32) loc(#end)\n";

    fn around(ops: &str) -> String {
        let last = format!("%v{COUNT}:2 = \"t.last\"() : () -> (i32, i32)");
        format!(
            "\"t.holder\"() ({{\n%first = \"t.first\"() : () -> i32\n{ops}{last}\n}}) : () -> ()\n#end = loc(\"end\")\n"
        )
    }

    /// The text that comes of reading in parallel and in order.
    fn both_ways(text: &str) -> [Option<String>; 2] {
        assert!(text.len() > LARGE_BYTES);
        [true, false].map(|parallel| {
            let cx = Context::new(Registry::default());
            let source = cx.add_source(Source::new("large", text.into()));
            let module = read_file(&cx, source, ParseOptions { keep_names: true }, parallel).ok()?;
            module.verify().unwrap();
            let (top, ops) = (module.top(), || module.walk(crate::WalkOrder::Pre));
            let operands: rustc_hash::FxHashSet<_> = ops().flat_map(|op| op.operands()).collect();
            let uses = operands
                .iter()
                .flat_map(|&&value| top.uses(value).filter(move |at| top.operands(at.op)[at.index] == value));
            assert_eq!(uses.count(), ops().map(|op| op.operands().len()).sum());
            Some(module.to_text(PrintOptions { debug_info: true, keep_names: true, ..PrintOptions::default() }))
        })
    }

    #[test]
    fn runs_join_into_what_reading_in_order_gives() {
        let aliases = repeated("#a$ = $ : i32\n!t$ = tuple<i$>\n\"t.op\"() {a = #t.x<#a$, #a&>, t = !t$} : () -> ()\n");
        let blocks = repeated(
            "^b$:\n  \"t.filler\"() {a = \"some text to make it large\"} : () -> ()\n  \"t.br\"()[^b$] : () -> ()\n",
        );
        let blocks = format!("\"t.holder\"() ({{\n\"t.br\"()[^b0] : () -> ()\n{blocks}}}) : () -> ()");
        for text in [around(&repeated(PIECE)), aliases, blocks] {
            let [parallel, in_order] = both_ways(&text);
            assert!(parallel.is_some() && parallel == in_order);
        }
    }

    #[test]
    fn faults_across_runs_are_found() {
        let ops = repeated(PIECE);
        for fault in [
            "%v0 = \"t.again\"() : () -> i32\n",
            "\"t.holder\"() ({\n%v0 = \"t.shadow\"() : () -> i32\n}) : () -> ()\n",
            "\"t.use\"(%v0#2) : (i32) -> ()\n",
            "\"t.use\"(%v0) : (i64) -> ()\n",
            "\"t.use\"(%arg0) : (i32) -> ()\n",
            "\"t.br\"()[^nowhere] : () -> ()\n",
            "\"t.op\"() {a = #end} : () -> ()\n",
        ] {
            assert_eq!(both_ways(&around(&format!("{ops}{fault}"))), [None, None], "{fault}");
        }
    }

    #[test]
    fn text_within_an_op_is_not_taken_for_an_alias() {
        let ops = repeated("\"t.filler\"() {a = \"enough text to make this file a large one\"} : () -> ()\n");
        let text = format!("\"t.op\"() : () -> !t.x<\n#a = 1\n>\n{ops}\"t.op\"() {{a = #a}} : () -> ()\n");
        assert_eq!(both_ways(&text), [None, None]);
    }
}
