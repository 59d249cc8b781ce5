//! The generic syntax: `"name"(operands)[successors] <properties> (regions) {attributes} : type`.

use super::{ParsedOp, Parser};
use crate::{Attribute, Field, OpDef, Result, Traits, Type};

/// The text of the last op of one kind, and what it meant: the next is very often the same.
#[derive(Default)]
pub(super) struct LastRead<'a> {
    properties_text: &'a [u8],
    properties: Vec<Option<Attribute>>,
    /// With all up to the end of its line, so that it cannot match the start of a longer type.
    type_text: &'a [u8],
    operand_types: Vec<Type>,
    result_types: Vec<Type>,
}

/// The slot that a name in the text sets. MLIR still reads the old spelling of the segment sizes.
pub(super) fn property_slot(def: &OpDef, name: &str) -> Option<usize> {
    if name == "operand_segment_sizes" { def.segment_slot } else { def.property_slot(name) }
}

impl<'a> Parser<'a> {
    /// Reads what follows the name.
    #[inline]
    pub(super) fn generic_op(&mut self, op: &mut ParsedOp<'a>, kind: usize) -> Result<()> {
        self.expect(b'(')?;
        self.operands(op.operands(Field::Operands))?;
        self.expect(b')')?;
        if self.eat(b'[') {
            self.separated(|p| p.successor().map(|block| op.add_successor(block)))?;
            self.expect(b']')?;
        }
        if self.peek() == b'<' {
            self.properties(op, kind)?;
        }
        if self.eat(b'(') {
            self.separated(|p| p.region(op, &[]))?;
            self.expect(b')')?;
        }
        self.attr_dict(op)?;
        self.expect(b':')?;
        self.signature(op, kind)
    }

    #[inline(always)]
    fn signature(&mut self, op: &mut ParsedOp<'a>, kind: usize) -> Result<()> {
        let (text, start, last) = (self.text(), self.offset(), &self.kinds[kind].last);
        if !last.type_text.is_empty() && text[start..].starts_with(last.type_text) {
            last.operand_types.iter().for_each(|&ty| op.types(Field::Operands).push(ty));
            last.result_types.iter().for_each(|&ty| op.types(Field::Results).push(ty));
            self.reader.seek(start + last.type_text.len());
            return Ok(());
        }
        let copies = self.copies();
        self.field_functional_type(op, Field::Operands, Field::Results)?;
        if self.copies() != copies {
            return Ok(());
        }
        let length = text[start..self.offset()].trim_ascii_end().len();
        let last = &mut self.kinds[kind].last;
        last.type_text = text.get(start..=start + length).filter(|line| line.ends_with(b"\n")).unwrap_or_default();
        last.operand_types.clone_from(op.types(Field::Operands));
        last.result_types.clone_from(op.types(Field::Results));
        Ok(())
    }

    #[inline]
    fn properties(&mut self, op: &mut ParsedOp<'a>, kind: usize) -> Result<()> {
        let start = self.offset();
        let LastRead { properties_text: text, properties, .. } = &self.kinds[kind].last;
        if !text.is_empty() && self.reader.text()[start..].starts_with(text) {
            op.properties.iter_mut().zip(properties).for_each(|(slot, &value)| *slot = value);
            self.reader.seek(start + text.len());
            return Ok(());
        }
        let copies = self.copies();
        self.expect(b'<')?;
        if op.def().traits.contains(Traits::UNCONSTRAINED) {
            op.properties[OpDef::FREE_SLOT] = Some(self.attribute()?);
        } else if self.peek() == b'{' {
            self.property_entries(op)?;
        } else {
            let (cx, def) = (self.cx(), op.def());
            let entries = self.attribute()?.as_dictionary(cx);
            for entry in entries.ok_or_else(|| self.error_at(op.offset, "invalid properties: expected a dictionary"))? {
                if let Some(slot) = entry.name.as_str(cx).and_then(|name| property_slot(def, name)) {
                    op.properties[slot] = Some(entry.value);
                }
            }
        }
        let end = self.offset() + 1;
        self.expect(b'>')?;
        if self.copies() != copies {
            return Ok(());
        }
        let last = &mut self.kinds[kind].last;
        last.properties_text = &self.reader.text()[start..end];
        last.properties.clone_from(&op.properties);
        Ok(())
    }

    /// Reads `{name = value, ...}` straight into the slots. Like MLIR, it passes over names that the op does not have.
    fn property_entries(&mut self, op: &mut ParsedOp<'a>) -> Result<()> {
        let mut seen = 0u64;
        self.delimited(*b"{}", |p| {
            let offset = p.offset();
            let slot = match p.identifier() {
                Some(name) => property_slot(op.def(), name),
                None if p.peek() == b'"' => property_slot(op.def(), &String::from_utf8_lossy(&p.string()?)),
                None => return Err(p.expected("attribute name")),
            };
            let value = if p.eat(b'=') { p.attribute()? } else { Attribute::UNIT };
            let Some(slot) = slot else { return Ok(()) };
            if seen >> slot & 1 == 1 {
                let name = op.def().properties[slot].name;
                return Err(p.error_at(offset, format_args!("duplicate key '{name}' in dictionary attribute")));
            }
            seen |= 1 << slot;
            op.properties[slot] = Some(value);
            Ok(())
        })
    }
}
