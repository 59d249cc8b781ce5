//! Reading by a declarative format.

use super::{ParsedOp, Parser};
use crate::{Arity, Attribute, Element, Field, OpDef, Result};

fn arity(def: &OpDef, field: Field) -> Arity {
    match field {
        Field::Operand(group) => def.operands[group].arity,
        Field::Result(group) => def.results[group].arity,
        Field::Property(_) => Arity::One,
        Field::Operands | Field::Results => Arity::Variadic,
    }
}

impl<'a> Parser<'a> {
    pub(super) fn elements(&mut self, op: &mut ParsedOp<'a>, elements: &[Element]) -> Result<()> {
        let def = op.def();
        for element in elements {
            match *element {
                Element::Space(_) => {}
                Element::Punctuation(text) => match text.as_bytes() {
                    &[byte] => self.expect(byte)?,
                    _ => self.expect_str(text)?,
                },
                Element::Keyword(word) => self.expect_keyword(word)?,
                Element::Field(Field::Property(slot)) => {
                    op.properties[slot] = Some((def.properties[slot].class.parse)(self)?);
                }
                Element::Qualified(slot) => op.properties[slot] = Some(self.attribute()?),
                Element::Flag(slot) => op.properties[slot] = Some(Attribute::UNIT),
                Element::Field(field) => match arity(def, field) {
                    Arity::Variadic => self.operands(op.operands(field))?,
                    Arity::Optional if self.peek() != b'%' => {}
                    _ => op.operands(field).push(self.operand()?),
                },
                Element::Types(field) => match arity(def, field) {
                    Arity::Variadic | Arity::Optional if !self.at_type() => {}
                    Arity::Variadic => self.type_list(op.types(field))?,
                    _ => op.types(field).push(self.ty()?),
                },
                Element::FunctionalType(inputs, outputs) => self.field_functional_type(op, inputs, outputs)?,
                Element::Region(index) => {
                    self.pad_regions(op, index);
                    match def.regions[index].arity {
                        Arity::One => self.region(op, &[])?,
                        _ if self.peek() == b'{' => self.separated(|p| p.region(op, &[]))?,
                        _ => {}
                    }
                }
                Element::Successor(index) => {
                    let mut one = |p: &mut Self| p.successor().map(|block| op.add_successor(block));
                    match def.successors[index] {
                        Arity::One => one(self)?,
                        _ if self.peek() == b'^' => self.separated(one)?,
                        _ => {}
                    }
                }
                Element::Attributes { keyword: false } => self.attr_dict(op)?,
                Element::Attributes { keyword: true } => self.attr_dict_with_keyword(op)?,
                Element::Optional { present, absent, .. } => {
                    let chosen = if self.starts(def, present) { present } else { absent };
                    if !chosen.is_empty() {
                        self.elements(op, chosen)?;
                    }
                }
                Element::Custom(directive, fields) => (directive.parse)(self, op, fields)?,
            }
        }
        Ok(())
    }

    /// Whether the text goes on with the first of `elements`.
    #[inline]
    fn starts(&self, def: &OpDef, elements: &[Element]) -> bool {
        match elements.iter().find(|element| !matches!(element, Element::Space(_))) {
            Some(Element::Punctuation(text)) => self.at(text),
            Some(Element::Keyword(word)) => self.peek() == word.as_bytes()[0] && self.peek_identifier() == Some(word),
            Some(Element::Field(Field::Property(slot))) => (def.properties[*slot].class.starts)(self),
            Some(Element::Qualified(_)) => self.peek() == b'#',
            Some(Element::Field(_)) => self.peek() == b'%',
            Some(Element::Types(_)) => self.at_type(),
            Some(Element::Region(_)) => self.peek() == b'{',
            Some(Element::Successor(_)) => self.peek() == b'^',
            _ => false,
        }
    }
}
