//! Location attributes.

use super::Reader;
use crate::{AttrKind, Attribute, LocationKind, Result};

/// Copying this many parts of a fused location is not worth counting.
const FEW_PARTS: usize = 256;

impl Reader<'_> {
    pub(super) fn location_attribute(&mut self) -> Result<Attribute> {
        self.skip(b"loc");
        self.expect_in(b'(', " in inline location")?;
        let location = self.location_body()?;
        self.expect_in(b')', " in inline location")?;
        Ok(location)
    }

    /// Consumes what stands inside `loc(...)`.
    pub fn location_body(&mut self) -> Result<Attribute> {
        match (self.peek(), self.peek_word()) {
            (b'#', _) => self.location_alias(),
            (b'"', _) => self.composite(Self::file_or_name_location),
            (_, b"callsite") => self.composite(Self::call_site_location),
            (_, b"fused") => self.composite(Self::fused_location),
            _ if self.eat_keyword("unknown") => Ok(Attribute::UNKNOWN_LOCATION),
            _ => Err(self.expected("location instance")),
        }
    }

    fn location_alias(&mut self) -> Result<Attribute> {
        let start = self.offset;
        let attr = self.alias_or_dialect_symbol()?.unwrap_attr();
        // A dialect that we do not know may have locations of its own.
        if matches!(attr.kind(self.cx), AttrKind::Location(_) | AttrKind::Opaque { .. }) {
            return Ok(attr);
        }
        Err(self.error_at(start, format_args!("expected location attribute, but got {}", attr.display(self.cx))))
    }

    fn file_or_name_location(&mut self) -> Result<Attribute> {
        let text = self.string()?;
        let name = self.name_attr(text);
        if self.eat(b':') {
            return self.file_range(name);
        }
        let mut child = Attribute::UNKNOWN_LOCATION;
        if self.eat(b'(') {
            child = self.location_body()?;
            self.expect_in(b')', " after child location of NameLoc")?;
        }
        Ok(Attribute::location(self.cx, LocationKind::Name { name, child }))
    }

    /// Consumes `1`, `1:2`, `1:2 to :4` or `1:2 to 3:4`.
    fn file_range(&mut self, file: Attribute) -> Result<Attribute> {
        const LINE: &str = "integer line number in FileLineColRange";
        const COLUMN: &str = "integer column number in FileLineColRange";
        let line = self.unsigned(LINE)?;
        let has_column = self.eat(b':');
        let start = (line, if has_column { self.unsigned(COLUMN)? } else { 0 });
        let mut end = start;
        if has_column && self.eat_keyword("to") {
            let line = if self.peek() == b':' { line } else { self.unsigned(LINE)? };
            self.expect_in(b':', " in FileLineColRange")?;
            end = (line, self.unsigned(COLUMN)?);
        }
        Ok(Attribute::location(self.cx, LocationKind::File { file, start, end }))
    }

    fn call_site_location(&mut self) -> Result<Attribute> {
        self.skip(b"callsite");
        self.expect_in(b'(', " in callsite location")?;
        let callee = self.location_body()?;
        if !self.eat_keyword("at") {
            return Err(self.expected("'at' in callsite location"));
        }
        let caller = self.location_body()?;
        self.expect_in(b')', " in callsite location")?;
        Ok(Attribute::location(self.cx, LocationKind::CallSite { callee, caller }))
    }

    fn fused_location(&mut self) -> Result<Attribute> {
        self.skip(b"fused");
        let mut metadata = None;
        if self.eat(b'<') {
            metadata = Some(self.attribute()?);
            self.expect_in(b'>', " after fused location metadata")?;
        }
        let parts = self.list(*b"[]", " in fused location", Self::fused_part)?.into();
        Ok(Attribute::location(self.cx, LocationKind::Fused { parts, metadata }))
    }

    /// A fused location within another is copied into it.
    fn fused_part(&mut self) -> Result<Attribute> {
        let (start, part) = (self.offset, self.location_body()?);
        if matches!(part.as_location(self.cx), Some(LocationKind::Fused { parts, .. }) if parts.len() > FEW_PARTS) {
            self.count_copy(start, part.into())?;
        }
        Ok(part)
    }
}
