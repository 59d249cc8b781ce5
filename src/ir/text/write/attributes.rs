//! The builtin attributes, but for dense data and affine structures.

use super::Writer;
use crate::{AttrKind, Attribute, LocationKind, StridedLayout, Type, WideInt, with_stack};

/// When the `: type` of an attribute is left out.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Elide {
    Never,
    /// If a literal without a type would get that type.
    Default,
    Always,
}

impl Writer<'_> {
    pub(super) fn spell_attr(&mut self, attr: Attribute, elide: Elide) {
        if let Some(value) = attr.as_bool() {
            return self.bool(value);
        }
        let kind = attr.kind(self.cx);
        let mut implied_type = Type::NONE;
        match kind {
            AttrKind::Unit => self.str("unit"),
            AttrKind::Int { value, .. } => {
                self.wide_int(value);
                implied_type = Type::I64;
            }
            AttrKind::Float { ty, bits } => {
                if ty.float_format(self.cx).is_some_and(|format| self.float(format, *bits)) {
                    implied_type = Type::F64;
                }
            }
            AttrKind::String { bytes, .. } => self.string_literal(bytes),
            AttrKind::Type(ty) => self.ty(*ty),
            AttrKind::Array(elements) => {
                self.list(*b"[]", elements, |writer, &element| writer.value(element.into(), Elide::Default));
            }
            AttrKind::Dictionary(entries) => self.list(*b"{}", entries.iter().copied(), Self::named_attr),
            AttrKind::SymbolRef(symbol) => {
                self.symbol_name(self.bytes_of(symbol.root));
                for &nested in &symbol.nested {
                    self.str("::");
                    self.symbol_name(self.bytes_of(nested));
                }
            }
            AttrKind::AffineMap(map) => self.enclosed("affine_map<", |writer| writer.affine_map(map)),
            AttrKind::IntegerSet(set) => self.enclosed("affine_set<", |writer| writer.integer_set(set)),
            AttrKind::Strided(layout) => self.enclosed("strided<", |writer| writer.strided_layout(layout)),
            AttrKind::DenseArray(array) => self.enclosed("array<", |writer| writer.dense_array(array)),
            AttrKind::Dense(_) | AttrKind::DenseStrings { .. } => {
                self.enclosed("dense<", |writer| writer.elements(attr, true))
            }
            AttrKind::DenseResource { key, .. } => {
                self.enclosed("dense_resource<", |writer| writer.keyword_or_string(writer.bytes_of(*key)));
            }
            AttrKind::Sparse { indices, values, .. } => {
                self.enclosed("sparse<", |writer| writer.sparse_elements(*indices, *values))
            }
            AttrKind::Distinct { id, referenced } => {
                self.str("distinct[");
                self.formatted(self.aliases.distinct_number(*id));
                self.byte(b']');
                self.list(*b"<>", (*referenced != Attribute::UNIT).then_some(*referenced), Self::attr);
            }
            AttrKind::Location(location) => {
                self.str("loc(");
                self.spell_location(location);
                self.byte(b')');
            }
            AttrKind::Dialect { def, .. } => self.declared_symbol(def, attr.into()),
            AttrKind::Opaque { opaque, .. } => self.opaque_symbol(b'#', opaque),
        }
        let is_elided =
            |ty| ty == Type::NONE || elide == Elide::Always || elide == Elide::Default && ty == implied_type;
        if let Some(ty) = attr.ty(self.cx).filter(|&ty| !is_elided(ty)) {
            self.str(" : ");
            self.ty(ty);
        }
    }

    fn enclosed(&mut self, opening: &str, inside: impl FnOnce(&mut Self)) {
        self.str(opening);
        inside(self);
        self.byte(b'>');
    }

    pub(super) fn bool(&mut self, value: bool) {
        self.str(if value { "true" } else { "false" });
    }

    #[inline]
    pub(super) fn wide_int(&mut self, value: &WideInt) {
        match value.to_i64() {
            Some(value) => self.int(value),
            None => self.formatted(value),
        }
    }

    fn strided_layout(&mut self, layout: &StridedLayout) {
        self.list(*b"[]", layout.strides.iter().copied(), Self::size);
        if layout.offset != 0 {
            self.str(", offset: ");
            self.size(layout.offset);
        }
    }

    /// Appends a location by its alias, or else without `loc(...)` around it.
    pub(super) fn nested_location(&mut self, location: Attribute) {
        if !self.alias(location.into()) {
            self.location_body(location);
        }
    }

    /// Appends what stands inside `loc(...)`, which may be an attribute of a dialect.
    pub(super) fn location_body(&mut self, location: Attribute) {
        match location.as_location(self.cx) {
            Some(builtin) => with_stack(|| self.spell_location(builtin)),
            None => self.attr_without_type(location),
        }
    }

    fn spell_location(&mut self, location: &LocationKind) {
        match *location {
            LocationKind::Unknown => self.str("unknown"),
            LocationKind::File { file, start, end } => {
                self.string_literal(self.bytes_of(file));
                self.byte(b':');
                self.line_and_column(Some(start.0), start.1);
                if end != start {
                    self.str(" to ");
                    self.line_and_column((end.0 != start.0).then_some(end.0), end.1);
                }
            }
            LocationKind::Name { name, child } => {
                self.string_literal(self.bytes_of(name));
                if child != Attribute::UNKNOWN_LOCATION {
                    self.list(*b"()", [child], Self::nested_location);
                }
            }
            LocationKind::CallSite { callee, caller } => {
                self.str("callsite(");
                self.nested_location(callee);
                self.str(" at ");
                self.nested_location(caller);
                self.byte(b')');
            }
            LocationKind::Fused { ref parts, metadata } => {
                self.str("fused");
                if let Some(metadata) = metadata {
                    self.enclosed("<", |writer| writer.attr(metadata));
                }
                self.list(*b"[]", parts.iter().copied(), Self::nested_location);
            }
        }
    }

    fn line_and_column(&mut self, line: Option<u32>, column: u32) {
        if let Some(line) = line {
            self.int(line.into());
        }
        self.byte(b':');
        self.int(column.into());
    }
}
