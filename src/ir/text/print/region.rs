//! Regions and blocks.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Printer;
use crate::{Block, Region, with_stack};

/// What to write of a region's entry block.
#[derive(Clone, Copy, Debug)]
pub struct RegionStyle {
    /// Its label and arguments, if it has arguments. Off when the op's syntax has already declared them.
    pub arguments: bool,
    /// Its terminator.
    pub terminator: bool,
    /// Its label, if it has no ops: that tells it from a region without blocks.
    pub empty_block: bool,
}

impl RegionStyle {
    /// Arguments and terminator.
    pub const FULL: Self = Self { arguments: true, terminator: true, empty_block: false };
    pub(super) const GENERIC: Self = Self { empty_block: true, ..Self::FULL };

    /// No arguments, and the terminator if asked for.
    pub const fn bare(terminator: bool) -> Self {
        Self { arguments: false, terminator, empty_block: false }
    }
}

impl Printer<'_> {
    /// `{...}`.
    pub fn region(&mut self, region: Region, style: RegionStyle) {
        self.str("{\n");
        with_stack(|| self.blocks(self.body.blocks(region), style));
        self.indentation();
        self.byte(b'}');
    }

    fn blocks(&mut self, blocks: &[Block], style: RegionStyle) {
        let body = self.body;
        let mut predecessors = FxHashMap::<Block, SmallVec<[Block; 2]>>::default();
        for &block in blocks {
            body.block_successors(block)
                .iter()
                .for_each(|&successor| predecessors.entry(successor).or_default().push(block));
        }
        for (index, &block) in blocks.iter().enumerate() {
            let entry = index == 0;
            if !entry
                || style.empty_block && body.first_op(block).is_none()
                || style.arguments && !body.arguments(block).is_empty()
            {
                self.block_header(block, predecessors.get(&block).map_or(&[], |blocks| blocks), entry);
            }
            self.indent += 2;
            let elided = body.terminator(block).filter(|_| entry && !style.terminator);
            self.block_ops(block, elided);
            self.indent -= 2;
        }
    }

    fn block_header(&mut self, block: Block, predecessors: &[Block], entry: bool) {
        self.indentation();
        self.successor(block);
        if let arguments @ [_, ..] = self.body.arguments(block) {
            self.byte(b'(');
            self.separated(arguments, |p, &argument| p.typed_argument(argument, None));
            self.byte(b')');
        }
        self.byte(b':');
        match predecessors.len() {
            0 if entry => {}
            0 => self.str("  // no predecessors"),
            1 => self.str("  // pred: "),
            count => {
                self.str("  // ");
                self.int(count as i64);
                self.str(" preds: ");
            }
        }
        self.separated(predecessors, |p, &block| p.successor(block));
        self.byte(b'\n');
    }
}
