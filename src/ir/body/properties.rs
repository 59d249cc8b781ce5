//! An op's name, properties and attributes, and its operand and result groups.

use std::ops::Range;

use smallvec::SmallVec;

use super::{Body, Op, Value};
use crate::{Arity, Attribute, Field, NamedAttr, OpDef, Place, Traits, ValueDef};

impl Body {
    /// The op's full name, such as `arith.addi`.
    #[inline]
    pub fn name(&self, op: Op) -> &str {
        let def = self.def(op);
        if def.is_registered() {
            return def.name;
        }
        self.properties(op)[OpDef::NAME_SLOT].and_then(|name| name.as_str(self.cx())).unwrap_or_default()
    }

    /// The op's property slots, in the order of [`OpDef::properties`].
    #[inline]
    pub fn properties(&self, op: Op) -> &[Option<Attribute>] {
        let data = self.op(op);
        &self.properties[data.properties as usize..][..data.def.properties.len()]
    }

    /// Sets or clears one property slot.
    pub fn set_property(&mut self, op: Op, slot: usize, value: Option<Attribute>) {
        let data = self.op(op);
        let (start, len) = (data.properties as usize, data.def.properties.len());
        self.properties[start..][..len][slot] = value;
    }

    /// The op's discardable attributes, sorted by name.
    #[inline]
    pub fn attributes(&self, op: Op) -> &[NamedAttr] {
        self.op(op).attributes.and_then(|dictionary| dictionary.as_dictionary(self.cx())).unwrap_or_default()
    }

    pub(super) fn attribute_dictionary(&self, op: Op) -> Option<Attribute> {
        self.op(op).attributes
    }

    /// The property or discardable attribute called `name`.
    #[inline]
    pub fn attribute(&self, op: Op, name: &str) -> Option<Attribute> {
        let (def, cx) = (self.def(op), self.cx());
        if let Some(slot) = def.property_slot(name) {
            return self.properties(op)[slot];
        }
        let free = def.traits.contains(Traits::UNCONSTRAINED).then(|| self.properties(op)[OpDef::FREE_SLOT]).flatten();
        [free, self.op(op).attributes].into_iter().flatten().find_map(|dictionary| dictionary.get(cx, name))
    }

    /// Sets or removes the property called `name` if the op declares one, and otherwise a discardable attribute.
    pub fn set_attribute(&mut self, op: Op, name: &str, value: Option<Attribute>) {
        if let Some(slot) = self.def(op).property_slot(name) {
            return self.set_property(op, slot, value);
        }
        let name = Attribute::string(self.cx(), name);
        let others = self.attributes(op).iter().copied().filter(|entry| entry.name != name);
        let entries: Vec<_> = others.chain(value.map(|value| NamedAttr { name, value })).collect();
        self.op_mut(op).attributes = (!entries.is_empty()).then(|| Attribute::dictionary(self.cx(), entries));
    }

    /// The values of an operand or result field; none for a property.
    #[inline(always)]
    pub fn field(&self, op: Op, field: Field) -> &[Value] {
        match field {
            Field::Operand(group) => self.operand_group(op, group),
            Field::Result(group) => self.result_group(op, group),
            Field::Operands => self.operands(op),
            Field::Results => self.results(op),
            Field::Property(_) => &[],
        }
    }

    /// The attribute in a property field.
    #[inline]
    pub fn property(&self, op: impl Into<Op>, field: Field) -> Option<Attribute> {
        self.properties(op.into())[field.slot()]
    }

    /// The operands of the op's declared operand field number `group`.
    #[inline(always)]
    pub fn operand_group(&self, op: Op, group: usize) -> &[Value] {
        &self.operands(op)[self.operand_range(op, group)]
    }

    /// The results of the op's declared result field number `group`.
    #[inline(always)]
    pub fn result_group(&self, op: Op, group: usize) -> &[Value] {
        let results = self.results(op);
        let fields = self.def(op).results;
        &results
            [declared_range(fields, results.len(), group).unwrap_or_else(|| even_range(fields, results.len(), group))]
    }

    /// Which operands belong to the declared operand field number `group`.
    #[inline(always)]
    pub fn operand_range(&self, op: Op, group: usize) -> Range<usize> {
        let data = self.op(op);
        declared_range(data.def.operands, data.operands.len(), group)
            .unwrap_or_else(|| self.floating_operand_range(op, group))
    }

    fn floating_operand_range(&self, op: Op, group: usize) -> Range<usize> {
        let data = self.op(op);
        if data.def.segment_slot.is_none() {
            return even_range(data.def.operands, data.operands.len(), group);
        }
        let sizes = self.segment_sizes(op).expect("the op has no operandSegmentSizes");
        let start = sizes[..group].iter().sum::<i32>() as usize;
        start..start + sizes[group] as usize
    }

    /// Replaces the operands of one declared field, and keeps `operandSegmentSizes` right.
    pub fn set_operand_group(&mut self, op: Op, group: usize, values: &[Value]) {
        let mut all = self.operands(op).to_vec();
        all.splice(self.operand_range(op, group), values.iter().copied());
        if let (Some(slot), Some(sizes)) = (self.def(op).segment_slot, self.segment_sizes(op)) {
            let mut sizes = SmallVec::<[i32; 8]>::from_slice(sizes);
            sizes[group] = values.len() as i32;
            self.set_property(op, slot, Some(Attribute::i32_array(self.cx(), &sizes)));
        }
        self.set_operands(op, &all);
    }

    pub(crate) fn segment_sizes(&self, op: Op) -> Option<&[i32]> {
        self.properties(op)[self.def(op).segment_slot?]?.as_i32_array(self.cx())
    }
}

#[inline]
fn declared_range(groups: &[ValueDef], total: usize, group: usize) -> Option<Range<usize>> {
    match groups[group].place {
        Place::Fixed => Some(group..group + 1),
        Place::Rest => Some(group..total),
        Place::Floating => None,
    }
}

/// The place of a group when the groups of variable length share evenly what the single ones leave.
fn even_range(groups: &[ValueDef], total: usize, group: usize) -> Range<usize> {
    let variable = |groups: &[ValueDef]| groups.iter().filter(|group| group.arity != Arity::One).count();
    let (all, before) = (variable(groups), variable(&groups[..group]));
    let spare = total.saturating_sub(groups.len() - all);
    let each = if all > 1 { spare / all } else { spare };
    let start = group - before + before * each;
    start..start + if groups[group].arity == Arity::One { 1 } else { each }
}
