//! An op whose text is being read.

use super::functions::FunctionBody;
use super::{OperandName, Parser};
use crate::{Arity, Attribute, Block, Field, NamedAttr, NewOp, OpDef, Result, Type, TypeRule, ValueDef};

/// What the text has said about an op so far, field by field and in any order.
///
/// When the syntax is done, the parser looks the operands up, and fills in `operandSegmentSizes`, empty regions, and
/// the types of fields whose class has only one.
pub struct ParsedOp<'a> {
    pub(super) new: NewOp,
    pub(super) offset: usize,
    pub(super) custom: bool,
    /// In these three, entry 0 is for all fields together and entry `n + 1` for field `n`.
    operands: Vec<Vec<OperandName<'a>>>,
    operand_types: Vec<Vec<Type>>,
    result_types: Vec<Vec<Type>>,
    pub(super) attributes: Vec<NamedAttr>,
    /// The names before `=`, with `number` holding how many results each stands for.
    pub(super) result_names: Vec<OperandName<'a>>,
    pub(super) function: Option<FunctionBody<'a>>,
}

#[inline]
fn empty_lists<T>(lists: &mut Vec<Vec<T>>, fields: usize) {
    if lists.len() <= fields {
        lists.resize_with(fields + 1, Vec::new);
    }
    lists[..=fields].iter_mut().for_each(Vec::clear);
}

impl<'a> ParsedOp<'a> {
    pub(super) fn new() -> Self {
        Self {
            new: NewOp::blank(OpDef::UNREGISTERED),
            offset: 0,
            custom: false,
            operands: Vec::new(),
            operand_types: Vec::new(),
            result_types: Vec::new(),
            attributes: Vec::new(),
            result_names: Vec::new(),
            function: None,
        }
    }

    /// Starts over, for an op with these initial properties.
    #[inline]
    pub(super) fn reset(&mut self, def: &'static OpDef, properties: &[Option<Attribute>], custom: bool) {
        let new = &mut self.new;
        (new.def, new.attributes, self.custom) = (def, None, custom);
        new.operands.clear();
        new.results.clear();
        new.regions.clear();
        new.successors.clear();
        new.properties.clear();
        properties.iter().for_each(|&property| new.properties.push(property));
        empty_lists(&mut self.operands, if custom { def.operands.len() } else { 0 });
        empty_lists(&mut self.operand_types, if custom { def.operands.len() } else { 0 });
        empty_lists(&mut self.result_types, if custom { def.results.len() } else { 0 });
    }

    /// The op's descriptor.
    pub fn def(&self) -> &'static OpDef {
        self.new.def
    }

    /// Where the op's name stands.
    pub fn offset(&self) -> usize {
        self.offset
    }

    /// How many results the text gives names to.
    pub fn named_results(&self) -> usize {
        self.result_names.iter().map(|name| name.number as usize).sum()
    }

    /// The values of an operand field.
    #[inline]
    pub fn operands(&mut self, field: Field) -> &mut Vec<OperandName<'a>> {
        match field {
            Field::Operands => &mut self.operands[0],
            Field::Operand(group) => &mut self.operands[group + 1],
            _ => panic!("{field:?} is not an operand field"),
        }
    }

    /// The types of an operand or result field.
    #[inline]
    pub fn types(&mut self, field: Field) -> &mut Vec<Type> {
        match field {
            Field::Operands => &mut self.operand_types[0],
            Field::Operand(group) => &mut self.operand_types[group + 1],
            Field::Results => &mut self.result_types[0],
            Field::Result(group) => &mut self.result_types[group + 1],
            Field::Property(_) => panic!("a property has no list of types"),
        }
    }

    /// Adds an operand and its type to a field.
    pub fn add_operand(&mut self, field: Field, operand: OperandName<'a>, ty: Type) {
        self.operands(field).push(operand);
        self.types(field).push(ty);
    }

    /// The attribute in a property field.
    pub fn get(&self, field: Field) -> Option<Attribute> {
        self.new.properties[field.slot()]
    }

    /// Sets a property field.
    pub fn set(&mut self, field: Field, value: Attribute) {
        self.new.properties[field.slot()] = Some(value);
    }

    /// The entries of the attribute dictionary so far.
    pub fn attributes(&mut self) -> &mut Vec<NamedAttr> {
        &mut self.attributes
    }

    /// The regions that were read, for a syntax that has them in another order than the declaration.
    pub fn regions(&mut self) -> &mut [crate::Region] {
        &mut self.new.regions
    }

    /// Adds a successor.
    pub fn add_successor(&mut self, block: Block) {
        self.new.successors.push(block);
    }
}

impl<'a> Parser<'a> {
    /// Reads `(inputs) -> outputs` into two fields.
    #[inline]
    pub fn field_functional_type(&mut self, op: &mut ParsedOp<'a>, inputs: Field, outputs: Field) -> Result<()> {
        let mut output_types = std::mem::take(op.types(outputs));
        self.functional_type(op.types(inputs), &mut output_types)?;
        *op.types(outputs) = output_types;
        Ok(())
    }

    /// Gives the fields of custom syntax the types that the text leaves out.
    #[inline]
    pub(super) fn infer_types(&self, op: &mut ParsedOp<'a>, rules: &[TypeRule]) -> Result<()> {
        let (cx, def) = (self.cx(), op.def());
        let only = |field: &ValueDef| field.class.only.map(|only| only(cx));
        for (index, field) in def.operands.iter().enumerate() {
            if let Some(ty) =
                only(field).filter(|_| op.operand_types[index + 1].is_empty() && op.operand_types[0].is_empty())
            {
                op.operand_types[index + 1].resize(op.operands[index + 1].len(), ty);
            }
        }
        for (index, field) in def.results.iter().enumerate() {
            if field.arity == Arity::One && op.result_types[index + 1].is_empty() && op.result_types[0].is_empty() {
                op.result_types[index + 1].extend(only(field));
            }
        }
        for rule in rules {
            let source = match rule.source {
                Field::Property(slot) => op.new.properties[slot].and_then(|value| value.ty(cx)),
                field => op.types(field).first().copied(),
            };
            let Some(ty) = source.and_then(|source| rule.apply(cx, source)) else {
                let (target, source) = (def.field_name(rule.target), def.field_name(rule.source));
                let message = format_args!(
                    "custom op '{}' has an invalid type for '{source}', which decides that of '{target}'",
                    def.name
                );
                return Err(self.error_at(op.offset, message));
            };
            let count = if let Field::Operand(_) = rule.target { op.operands(rule.target).len() } else { 1 };
            op.types(rule.target).extend(std::iter::repeat_n(ty, count));
        }
        Ok(())
    }

    /// Turns what was read into the parts of an op.
    #[inline]
    pub(super) fn complete(&mut self, op: &mut ParsedOp<'a>) -> Result<()> {
        let (cx, def) = (self.cx(), op.def());
        let (operand_fields, result_fields) = if op.custom { (def.operands.len(), def.results.len()) } else { (0, 0) };
        if !op.attributes.is_empty() {
            self.sort_out_attributes(op);
        }
        if op.custom {
            if let Some(slot) = def.segment_slot {
                let sizes = op.operands[1..=operand_fields].iter().map(|group| group.len() as i32);
                op.new.properties[slot] =
                    Some(Attribute::i32_array(cx, &sizes.collect::<smallvec::SmallVec<[i32; 8]>>()));
            }
            if op.function.is_none() {
                self.pad_regions(op, def.regions.iter().filter(|region| region.arity == Arity::One).count());
            }
        }
        // Types that were given for all operands at once pair up with the operands in a row.
        let in_a_row = !op.operand_types[0].is_empty();
        if in_a_row {
            let (all, fields) = op.operands.split_first_mut().expect("entry 0 is always there");
            fields[..operand_fields].iter_mut().for_each(|field| all.append(field));
        }
        for index in 0..=if in_a_row { 0 } else { operand_fields } {
            let (names, types) = (&op.operands[index], &op.operand_types[index]);
            if names.len() != types.len() {
                let offset = names.first().map_or(op.offset, |name| name.offset as usize);
                let message = format_args!(
                    "number of operands and types do not match: got {} operands and {} types",
                    names.len(),
                    types.len()
                );
                return Err(self.error_at(offset, message));
            }
            for (name, &ty) in names.iter().zip(types) {
                op.new.operands.push(self.resolve(name, ty)?);
            }
        }
        op.result_types[..=result_fields].iter().flatten().for_each(|&ty| op.new.results.push(ty));
        Ok(())
    }

    /// Moves the entries that name a property into its slot, and interns the rest.
    fn sort_out_attributes(&self, op: &mut ParsedOp<'a>) {
        let (cx, new) = (self.cx(), &mut op.new);
        op.attributes.retain(|entry| {
            let slot = entry.name.as_str(cx).and_then(|name| super::generic::property_slot(new.def, name));
            slot.map(|slot| new.properties[slot] = Some(entry.value)).is_none()
        });
        if !op.attributes.is_empty() {
            new.attributes = Some(Attribute::dictionary(cx, op.attributes.drain(..)));
        }
    }
}
