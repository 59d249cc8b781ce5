//! Regions and blocks.

use super::{Argument, ParsedOp, Parser};
use crate::{Block, InsertPoint, Location, MAX_REGION_DEPTH, NewOp, OpDef, Region, Result, Traits, with_stack};

impl<'a> Parser<'a> {
    /// `{...}`, as the op's next region. `arguments` are those of the entry block, if the op's syntax declares them.
    /// The op's implicit terminator is added if it is missing.
    pub fn region(&mut self, op: &mut ParsedOp<'a>, arguments: &[Argument<'a>]) -> Result<()> {
        let def = op.def();
        if op.function.is_some() {
            return Err(self.error_at(op.offset, format_args!("'{}' op requires one region", def.name)));
        }
        let implicit = def.terminator.filter(|_| op.custom).map(|terminator| (terminator(), op.location));
        if def.traits.contains(Traits::FUNCTION)
            && self.body.is_top()
            && def.regions.len() == 1
            && op.regions.is_empty()
        {
            op.function = Some(self.function_body(arguments, implicit)?);
        } else {
            op.regions.push(self.read_region(arguments, implicit)?);
        }
        Ok(())
    }

    /// Like [`Parser::region`], but `{}` gives one empty block instead of none.
    pub fn nonempty_region(&mut self, op: &mut ParsedOp<'a>, arguments: &[Argument<'a>]) -> Result<()> {
        self.region(op, arguments)?;
        if let Some(&region) = op.regions.last().filter(|&&region| self.body.blocks(region).is_empty()) {
            self.body.append_block(region, &[], op.location);
        }
        Ok(())
    }

    /// Gives the op empty regions until it has `count`.
    pub fn pad_regions(&mut self, op: &mut ParsedOp<'a>, count: usize) {
        while op.regions.len() < count {
            op.regions.push(self.body.create_region(self.region));
        }
    }

    pub(super) fn read_region(
        &mut self,
        arguments: &[Argument<'a>],
        implicit: Option<(&'static OpDef, Location)>,
    ) -> Result<Region> {
        if self.depth > MAX_REGION_DEPTH {
            return Err(self.error(format_args!("regions are nested more than {MAX_REGION_DEPTH} deep")));
        }
        let brace = self.offset();
        self.expect(b'{')?;
        let region = self.body.create_region(self.region);
        if !arguments.is_empty() || self.peek() != b'}' {
            let outer = self.region.replace(region);
            self.depth += 1;
            self.scope.open_region();
            with_stack(|| self.blocks(brace, region, arguments))?;
            self.close_region()?;
            (self.region, self.depth) = (outer, self.depth - 1);
        }
        self.expect(b'}')?;
        if let Some((terminator, location)) = implicit {
            self.ensure_terminator(region, terminator, location);
        }
        Ok(region)
    }

    pub(super) fn close_region(&mut self) -> Result<()> {
        self.scope.close_region().map_or(Ok(()), |offset| Err(self.error_at(offset, "reference to an undefined block")))
    }

    fn blocks(&mut self, brace: usize, region: Region, arguments: &[Argument<'a>]) -> Result<()> {
        let block = match self.peek() {
            b'^' if !arguments.is_empty() => {
                return Err(self.error("invalid block name in region with named arguments"));
            }
            b'^' => self.block_header(region)?,
            _ => self.body.append_block(region, &[], Location::UNKNOWN),
        };
        for argument @ Argument { name, .. } in arguments {
            if self.scope.is_awaited(name.name) {
                let message = format_args!("region entry argument '%{}' is already in use", name.name.escape_ascii());
                return Err(self.error_at(name.offset as usize, message));
            }
            self.define_argument(block, argument)?;
        }
        self.contents(Some(brace), block)
    }

    /// Reads the rest of the region that opens at `brace`, or of the file, starting in `block`.
    pub(super) fn contents(&mut self, brace: Option<usize>, mut block: Block) -> Result<()> {
        self.planned_runs(brace, &mut block)?;
        while self.item(&mut block)? {}
        Ok(())
    }

    /// Reads an op into `block`, or whatever else stands between ops. Returns false at the end of the region or the file.
    #[inline]
    pub(super) fn item(&mut self, block: &mut Block) -> Result<bool> {
        match (self.peek(), self.region.filter(|_| self.depth > 0)) {
            (b'}', Some(_)) => return Ok(false),
            (b'^', Some(region)) => *block = self.block_header(region)?,
            (_, None) if self.at_end() => return Ok(false),
            (b'#' | b'!', None) => self.aliases()?,
            (b'{', None) if self.at("{-#") => self.file_metadata()?,
            _ => self.operation(*block)?,
        }
        Ok(true)
    }

    /// `^name(arguments):`
    fn block_header(&mut self, region: Region) -> Result<Block> {
        let (offset, name) = (self.offset(), self.sigil_name(b'^')?);
        let label = self.scope.label(&mut self.body, name, offset);
        let block = label.block;
        if std::mem::replace(&mut label.defined, true) {
            return Err(self.error_at(offset, format_args!("redefinition of block '^{}'", name.escape_ascii())));
        }
        self.body.insert_block(block, region, self.body.blocks(region).len());
        if self.options.keep_names {
            self.body.set_block_name(block, &String::from_utf8_lossy(name));
        }
        if self.peek() == b'(' {
            self.delimited(*b"()", |p| p.typed_argument().and_then(|argument| p.define_argument(block, &argument)))?;
        }
        self.expect(b':').map(|()| block)
    }

    fn define_argument(&mut self, block: Block, argument: &Argument<'a>) -> Result<()> {
        let value = self.body.append_argument(block, argument.ty, argument.location);
        self.define(&argument.name, value, 1)
    }

    fn ensure_terminator(&mut self, region: Region, terminator: &'static OpDef, location: Location) {
        let last = self.body.blocks(region).last().copied();
        let block = last.unwrap_or_else(|| self.body.append_block(region, &[], location));
        if self.body.terminator(block).is_some_and(|op| !self.body.has_trait(op, Traits::UNCONSTRAINED)) {
            return;
        }
        let mut new = NewOp { location, ..NewOp::new(self.cx(), terminator) };
        for _ in terminator.regions.iter().filter(|field| field.arity == crate::Arity::One) {
            let own = self.body.create_region(Some(region));
            self.body.append_block(own, &[], location);
            new.regions.push(own);
        }
        self.body.insert(&new, InsertPoint::End(block));
    }
}
