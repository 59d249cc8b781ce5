//! The printer of ops, regions and files. [`Writer`] lies below it, for tokens, types and attributes.

mod file;
mod format;
mod names;
mod operation;
mod region;
mod value_names;

use std::ops::{Deref, DerefMut};
use std::sync::Arc;

pub use self::file::{to_string, write};
use self::names::Names;
pub use self::names::ResultNames;
pub use self::region::RegionStyle;
pub use self::value_names::ValueNames;
use crate::body::Parts;
use crate::text::{Mentions, Writer};
use crate::{AffineExpr, Attribute, Block, Body, Field, Location, NamedAttr, Op, Region, Type, Value};

/// How to write text.
#[derive(Clone, Copy, Debug, Default)]
pub struct PrintOptions {
    /// Use the generic syntax for every op.
    pub generic: bool,
    /// Write locations.
    pub debug_info: bool,
    /// Write attributes in place, without aliases.
    pub local_scope: bool,
    /// Use the names that the source or the builder gave to values and blocks.
    pub keep_names: bool,
}

/// What syntax hooks write with. It derefs to [`Writer`], for tokens, types and attributes.
///
/// A hook runs twice when the module needs aliases, and must write the same both times.
pub struct Printer<'a> {
    writer: Writer<'a>,
    aliases: &'a crate::text::Aliases,
    options: PrintOptions,
    /// The body of the op that is being written, and its names.
    body: &'a Body,
    names: Arc<Names>,
    /// The names of the last function, kept for their memory.
    spare_names: Arc<Names>,
    indent: usize,
    default_dialect: &'static str,
    /// Where full buffers go. Only the printer of the whole file has one, and only that one starts jobs.
    sink: Option<file::Sink<'a>>,
    /// In the dry run, what earlier jobs mentioned.
    mentions: Vec<Mentions>,
}

impl<'a> Deref for Printer<'a> {
    type Target = Writer<'a>;

    #[inline]
    fn deref(&self) -> &Writer<'a> {
        &self.writer
    }
}

impl DerefMut for Printer<'_> {
    #[inline]
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.writer
    }
}

impl<'a> Printer<'a> {
    /// The options in force.
    pub fn options(&self) -> PrintOptions {
        self.options
    }

    /// `%name`.
    #[inline(always)]
    pub fn value(&mut self, value: Value) {
        self.names.write_value(value, &mut self.writer.out);
    }

    /// Values, separated by commas.
    #[inline]
    pub fn values(&mut self, values: &[Value]) {
        self.separated(values, |p, &value| p.value(value));
    }

    /// An affine expression over values, such as `%i + symbol(%n)`.
    pub fn affine_expr_of(&mut self, expr: &AffineExpr, dims: &[Value], symbols: &[Value]) {
        self.writer.affine_expr(expr, &mut |writer, index, is_symbol| {
            let (open, values, close) = if is_symbol { ("symbol(", symbols, ")") } else { ("", dims, "") };
            writer.str(open);
            self.names.write_value(values[index as usize], &mut writer.out);
            writer.str(close);
        });
    }

    /// The types of values, separated by commas.
    #[inline]
    pub fn types_of(&mut self, values: &[Value]) {
        self.writer.types(self.body.types(values));
    }

    /// Items, separated by commas.
    #[inline]
    pub fn separated<T>(&mut self, items: impl IntoIterator<Item = T>, mut each: impl FnMut(&mut Self, T)) {
        for (index, item) in items.into_iter().enumerate() {
            if index > 0 {
                self.str(", ");
            }
            each(self, item);
        }
    }

    /// `(inputs) -> outputs`, from the types of values.
    #[inline]
    pub fn functional_type(&mut self, inputs: &[Value], outputs: &[Value]) {
        self.byte(b'(');
        self.types_of(inputs);
        self.str(") -> ");
        self.writer.result_types(self.body.types(outputs));
    }

    /// ` -> type` or ` -> (types)`, unless there are none.
    pub fn arrow_types(&mut self, types: impl ExactSizeIterator<Item = Type> + Clone) {
        if types.len() > 0 {
            self.str(" -> ");
            self.result_types(types);
        }
    }

    /// `(%argument = %operand, ...)`.
    pub fn assignments(&mut self, arguments: &[Value], operands: &[Value]) {
        self.byte(b'(');
        self.separated(arguments.iter().zip(operands), |p, (&argument, &operand)| {
            p.value(argument);
            p.str(" = ");
            p.value(operand);
        });
        self.byte(b')');
    }

    /// `%name: type`, then the dictionary if it has entries, then the location if locations are on.
    pub fn typed_argument(&mut self, argument: Value, attributes: Option<Attribute>) {
        self.value(argument);
        self.str(": ");
        self.writer.ty(self.body.ty(argument));
        self.optional_dictionary(attributes);
        self.argument_location(argument);
    }

    /// A space and the location of a block argument, if locations are on.
    pub fn argument_location(&mut self, argument: Value) {
        if self.options.debug_info {
            self.byte(b' ');
            self.writer.location_inline(self.body.value_location(argument).to_attr(self.body.cx()));
        }
    }

    /// ` {...}`, if the dictionary is there and has entries.
    pub fn optional_dictionary(&mut self, dictionary: Option<Attribute>) {
        let entries = dictionary.and_then(|dictionary| dictionary.as_dictionary(self.body.cx()));
        self.entries(" {", entries.unwrap_or_default());
    }

    fn entries(&mut self, opening: &str, entries: &[NamedAttr]) {
        if !entries.is_empty() {
            self.str(opening);
            self.separated(entries, |p, &entry| p.named_attr(entry));
            self.byte(b'}');
        }
    }

    /// ` {...}` with the op's attributes and its properties other than `shown`, if there are any.
    #[inline]
    pub fn attr_dict(&mut self, body: &Body, op: impl Into<Op>, shown: &[Field]) {
        self.remaining_attributes(body, op.into(), slot_mask(shown), " {");
    }

    /// Like [`Printer::attr_dict`], as ` attributes {...}`.
    pub fn attr_dict_with_keyword(&mut self, body: &Body, op: impl Into<Op>, shown: &[Field]) {
        self.remaining_attributes(body, op.into(), slot_mask(shown), " attributes {");
    }

    #[inline]
    fn remaining_attributes(&mut self, body: &Body, op: Op, shown: u64, opening: &str) {
        let Parts { def, properties, attributes, .. } = body.parts(op);
        let hidden = shown | def.segment_slot.map_or(0, |slot| 1 << slot);
        let notable =
            |slot: usize, value| hidden >> slot & 1 == 0 && def.properties[slot].must_be_written(body.cx(), value);
        if properties.iter().enumerate().any(|(slot, &value)| notable(slot, value)) {
            self.entries(opening, &merged_attributes(body, op, notable));
        } else if attributes.is_some() {
            self.entries(opening, body.attributes(op));
        }
    }

    /// `^name`.
    pub fn successor(&mut self, block: Block) {
        self.names.write_block(block, &mut self.writer.out);
    }

    /// A line break and the current indentation.
    pub fn newline(&mut self) {
        self.byte(b'\n');
        self.indentation();
    }

    #[inline]
    fn indentation(&mut self) {
        let end = self.out.len() + self.indent;
        // A copy of fixed size needs no call, and covers most depths.
        self.out.extend_from_slice(&[b' '; 32]);
        self.out.resize(end, b' ');
    }

    /// Runs `print` on the body and regions of `op`. A function's arguments and regions can be written only in here.
    pub fn within(&mut self, op: impl Into<Op>, print: impl FnOnce(&mut Self, &'a Body, &'a [Region])) {
        let (op, outer) = (op.into(), self.body);
        let Some(inner) = outer.inner(op) else { return print(self, outer, outer.regions(op)) };
        inner.prefetch();
        if !self.is_collecting() {
            Arc::make_mut(&mut self.spare_names).assign_function(inner, &self.names, op, self.options);
        }
        std::mem::swap(&mut self.names, &mut self.spare_names);
        self.body = inner;
        print(self, inner, inner.roots());
        self.body = outer;
        std::mem::swap(&mut self.names, &mut self.spare_names);
    }

    fn trailing_location(&mut self, location: Location) {
        self.byte(b' ');
        self.writer.location(location.to_attr(self.body.cx()));
    }
}

fn slot_mask(fields: &[Field]) -> u64 {
    fields.iter().fold(0, |mask, field| mask | 1 << field.slot())
}

/// The op's attributes and the properties that are `wanted`, sorted by name.
fn merged_attributes(body: &Body, op: Op, wanted: impl Fn(usize, Option<Attribute>) -> bool) -> Vec<NamedAttr> {
    let (cx, mut entries) = (body.cx(), body.attributes(op).to_vec());
    for (slot, (field, &value)) in body.def(op).properties.iter().zip(body.properties(op)).enumerate() {
        if let Some(value) = value.filter(|_| !field.name.is_empty() && wanted(slot, value)) {
            entries.push(NamedAttr { name: Attribute::string(cx, field.name), value });
        }
    }
    entries.sort_by_key(|entry| entry.name.as_bytes(cx));
    entries
}
