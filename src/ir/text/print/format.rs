//! Writing by a declarative format.

use super::{Printer, RegionStyle};
use crate::{Anchor, Arity, Body, Element, Field, Op, Region};

impl Printer<'_> {
    pub(super) fn elements(&mut self, op: Op, elements: &[Element], shown: u64) {
        let (body, def) = (self.body, self.body.def(op));
        for element in elements {
            match *element {
                Element::Space(text) | Element::Punctuation(text) | Element::Keyword(text) => match text.as_bytes() {
                    &[byte] => self.byte(byte),
                    _ => self.str(text),
                },
                Element::Field(Field::Property(slot)) => {
                    body.properties(op)[slot]
                        .into_iter()
                        .for_each(|value| (def.properties[slot].class.print)(self, value));
                }
                Element::Qualified(slot) => body.properties(op)[slot].into_iter().for_each(|value| self.attr(value)),
                Element::Flag(_) => {}
                Element::Field(field) => self.values(body.field(op, field)),
                Element::Types(field) => self.types_of(body.field(op, field)),
                Element::FunctionalType(from, to) => self.functional_type(body.field(op, from), body.field(op, to)),
                Element::Region(index) => self.within(op, |p, body, regions| {
                    p.separated(field_entries(regions, index, def.regions[index].arity), |p, &region| {
                        let terminator = def.terminator.is_none() || !has_plain_terminator(body, region);
                        p.region(region, RegionStyle { terminator, ..RegionStyle::FULL });
                    });
                }),
                Element::Successor(index) => {
                    let blocks = field_entries(body.successors(op), index, def.successors[index]);
                    self.separated(blocks, |p, &block| p.successor(block));
                }
                Element::Attributes { keyword } => {
                    self.remaining_attributes(body, op, shown, if keyword { " attributes {" } else { " {" });
                }
                Element::Optional { anchor, present, absent } => {
                    let chosen = if is_present(body, op, anchor) { present } else { absent };
                    if !chosen.is_empty() {
                        self.elements(op, chosen, shown);
                    }
                }
                Element::Custom(directive, fields) => (directive.print)(op, body, self, fields),
            }
        }
    }
}

fn field_entries<T>(all: &[T], index: usize, arity: Arity) -> &[T] {
    if arity == Arity::One { &all[index..=index] } else { &all[index..] }
}

#[inline]
fn is_present(body: &Body, op: Op, anchor: Anchor) -> bool {
    match anchor {
        Anchor::Field(Field::Property(slot)) => {
            body.def(op).properties[slot].must_be_written(body.cx(), body.properties(op)[slot])
        }
        Anchor::Field(field) => !body.field(op, field).is_empty(),
        Anchor::Region(index) => {
            let (body, regions) = body.at(op).regions();
            regions.get(index).is_some_and(|&region| body.entry(region).is_some())
        }
    }
}

/// Whether the region's terminator says nothing, so that the parser can put it back.
fn has_plain_terminator(body: &Body, region: Region) -> bool {
    let terminator = body.entry(region).and_then(|block| body.terminator(block));
    terminator
        .is_some_and(|op| body.operands(op).is_empty() && body.results(op).is_empty() && body.attributes(op).is_empty())
}
