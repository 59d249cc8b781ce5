//! An op whose text is being read.

use smallvec::SmallVec;

use super::{OperandName, Parser};
use crate::body::Draft;
use crate::{
    Arity, Attribute, Block, Body, Field, Location, NamedAttr, Op, OpDef, Region, Result, Type, TypeRule, Value,
};

/// What the text has said about an op so far, field by field and in any order.
///
/// When the syntax is done, the parser looks the operands up, and fills in `operandSegmentSizes`, empty regions, and
/// the types of fields whose class has only one.
pub struct ParsedOp<'a> {
    pub(super) def: &'static OpDef,
    pub(super) offset: usize,
    pub(super) location: Location,
    pub(super) custom: bool,
    /// Entry 0 is for all operands and results together, and entry `n + 1` for the fields number `n`. They are emptied
    /// as the op is completed.
    lists: Vec<Lists<'a>>,
    pub(super) properties: Vec<Option<Attribute>>,
    pub(super) attributes: Vec<NamedAttr>,
    pub(super) regions: Vec<Region>,
    successors: Vec<Block>,
    /// The operands, once they are looked up.
    values: Vec<Value>,
    /// The names before `=`, with `number` holding how many results each stands for.
    pub(super) result_names: Vec<OperandName<'a>>,
    pub(super) function: Option<Box<Body>>,
}

#[derive(Default)]
struct Lists<'a> {
    operands: Vec<OperandName<'a>>,
    operand_types: Vec<Type>,
    result_types: Vec<Type>,
}

impl<'a> ParsedOp<'a> {
    pub(super) fn new() -> Self {
        Self {
            def: OpDef::UNREGISTERED,
            offset: 0,
            location: Location::UNKNOWN,
            custom: false,
            lists: Vec::new(),
            properties: Vec::new(),
            attributes: Vec::new(),
            regions: Vec::new(),
            successors: Vec::new(),
            values: Vec::new(),
            result_names: Vec::new(),
            function: None,
        }
    }

    /// Starts over, for an op with these initial properties.
    #[inline(always)]
    pub(super) fn reset(&mut self, def: &'static OpDef, properties: &[Option<Attribute>], custom: bool) {
        (self.def, self.custom) = (def, custom);
        self.regions.clear();
        self.successors.clear();
        self.values.clear();
        self.properties.clear();
        properties.iter().for_each(|&property| self.properties.push(property));
        let fields = def.operands.len().max(def.results.len());
        if self.lists.len() <= fields {
            self.lists.resize_with(fields + 1, Lists::default);
        }
    }

    /// The op's descriptor.
    pub fn def(&self) -> &'static OpDef {
        self.def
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
            Field::Operands => &mut self.lists[0].operands,
            Field::Operand(group) => &mut self.lists[group + 1].operands,
            _ => panic!("{field:?} is not an operand field"),
        }
    }

    /// The types of an operand or result field.
    #[inline]
    pub fn types(&mut self, field: Field) -> &mut Vec<Type> {
        match field {
            Field::Operands => &mut self.lists[0].operand_types,
            Field::Operand(group) => &mut self.lists[group + 1].operand_types,
            Field::Results => &mut self.lists[0].result_types,
            Field::Result(group) => &mut self.lists[group + 1].result_types,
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
        self.properties[field.slot()]
    }

    /// Sets a property field.
    pub fn set(&mut self, field: Field, value: Attribute) {
        self.properties[field.slot()] = Some(value);
    }

    /// The entries of the attribute dictionary so far.
    pub fn attributes(&mut self) -> &mut Vec<NamedAttr> {
        &mut self.attributes
    }

    /// The regions that were read, for a syntax that has them in another order than the declaration.
    pub fn regions(&mut self) -> &mut [Region] {
        &mut self.regions
    }

    /// Adds a successor.
    pub fn add_successor(&mut self, block: Block) {
        self.successors.push(block);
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
        let (all, fields) = op.lists.split_first_mut().expect("entry 0 is always there");
        for (field, lists) in def.operands.iter().zip(&mut *fields) {
            if let Some(only) =
                field.class.only.filter(|_| lists.operand_types.is_empty() && all.operand_types.is_empty())
            {
                lists.operand_types.resize(lists.operands.len(), only(cx));
            }
        }
        for (field, lists) in def.results.iter().zip(fields) {
            if let Some(only) = field
                .class
                .only
                .filter(|_| field.arity == Arity::One && lists.result_types.is_empty() && all.result_types.is_empty())
            {
                lists.result_types.push(only(cx));
            }
        }
        for rule in rules {
            let source = match rule.source {
                Field::Property(slot) => op.properties[slot].and_then(|value| value.ty(cx)),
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
            let types = op.types(rule.target);
            // A class of one type has filled the field already.
            types.clear();
            (0..count).for_each(|_| types.push(ty));
        }
        Ok(())
    }

    /// Creates the op from what was read.
    #[inline(always)]
    pub(super) fn complete(&mut self, op: &mut ParsedOp<'a>) -> Result<Op> {
        let def = op.def;
        let attributes = if op.attributes.is_empty() { None } else { self.sort_out_attributes(op) };
        if op.custom && !def.regions.is_empty() && op.function.is_none() {
            self.pad_regions(op, def.regions.iter().filter(|region| region.arity == Arity::One).count());
        }
        let (all, fields) = op.lists.split_first_mut().expect("entry 0 is always there");
        if op.custom {
            let operand_fields = &mut fields[..def.operands.len()];
            if let Some(slot) = def.segment_slot {
                let sizes: SmallVec<[i32; 8]> =
                    operand_fields.iter().map(|field| field.operands.len() as i32).collect();
                op.properties[slot] = Some(Attribute::i32_array(self.cx(), &sizes));
            }
            for field in operand_fields {
                // Types that were given for all operands at once pair up with the operands in a row.
                match all.operand_types.is_empty() {
                    true => self.resolve_all(field, &mut op.values, op.offset)?,
                    false => all.operands.append(&mut field.operands),
                }
                field.operand_types.clear();
            }
            for field in &mut fields[..def.results.len()] {
                field.result_types.iter().for_each(|&ty| all.result_types.push(ty));
                field.result_types.clear();
            }
        } else if let Some(slot) = def.segment_slot.filter(|_| all.operands.is_empty()) {
            // Sizes that are left out are zero, as in MLIR.
            op.properties[slot].get_or_insert_with(|| Attribute::i32_array(self.cx(), &vec![0; def.operands.len()]));
        }
        self.resolve_all(all, &mut op.values, op.offset)?;
        all.operand_types.clear();
        let location = self.trailing_location()?.unwrap_or(op.location);
        let (operands, results) = (&op.values, &all.result_types);
        let (properties, regions, successors) = (&op.properties, &op.regions, &op.successors);
        let id = self.body.create_draft(&Draft {
            def,
            location,
            operands,
            results,
            properties,
            attributes,
            regions,
            successors,
        });
        all.result_types.clear();
        Ok(id)
    }

    #[inline(always)]
    fn resolve_all(&mut self, lists: &mut Lists<'a>, values: &mut Vec<Value>, op_offset: usize) -> Result<()> {
        let (names, types) = (&lists.operands, &lists.operand_types);
        if names.len() != types.len() {
            let offset = names.first().map_or(op_offset, |name| name.offset as usize);
            let (names, types) = (names.len(), types.len());
            let message =
                format_args!("number of operands and types do not match: got {names} operands and {types} types");
            return Err(self.error_at(offset, message));
        }
        for (name, &ty) in names.iter().zip(types) {
            values.push(self.resolve(name, ty)?);
        }
        lists.operands.clear();
        Ok(())
    }

    /// Moves the entries that name a property into its slot, and interns the rest.
    fn sort_out_attributes(&self, op: &mut ParsedOp<'a>) -> Option<Attribute> {
        let cx = self.cx();
        op.attributes.retain(|entry| {
            let slot = entry.name.as_str(cx).and_then(|name| super::generic::property_slot(op.def, name));
            slot.map(|slot| op.properties[slot] = Some(entry.value)).is_none()
        });
        (!op.attributes.is_empty()).then(|| Attribute::dictionary(cx, op.attributes.drain(..)))
    }
}
