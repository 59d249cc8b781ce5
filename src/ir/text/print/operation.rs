//! One op, in either syntax.

use super::{Printer, RegionStyle, merged_attributes};
use crate::body::Parts;
use crate::{Attribute, Op, OpDef, Syntax, Traits, TypeOrAttr};

impl Printer<'_> {
    /// The op, from its indentation to its line break.
    pub(super) fn operation(&mut self, op: Op) {
        let (body, parts) = (self.body, self.body.parts(op));
        let def = parts.def;
        // MLIR numbers an op's location before anything within the op.
        if self.options.debug_info && self.is_collecting() {
            self.trailing_location(body.location(op));
        }
        if self.is_collecting() && !self.may_mention_anything(op, &parts) {
            return;
        }
        self.indentation();
        self.names.write_results(parts.results, &mut self.writer.out);
        let custom = !self.options.generic && def.custom_if.is_none_or(|expressible| expressible(op, body));
        match &def.syntax {
            Syntax::Format(format) if custom => self.custom(def, |p| p.elements(op, format.elements, format.shown)),
            Syntax::Hooks { print, .. } if custom => self.custom(def, |p| print(op, body, p)),
            _ => self.generic(op, &parts),
        }
        if self.options.debug_info {
            self.trailing_location(body.location(op));
        }
        self.byte(b'\n');
    }

    /// Whether the dry run might record a type or an attribute of the op, or of those within it.
    fn may_mention_anything(&self, op: Op, parts: &Parts<'_>) -> bool {
        let depends = |value: TypeOrAttr| value.summary(self.body.cx()).file_dependent;
        let types = self.body.types(parts.operands).chain(self.body.types(parts.results)).map(TypeOrAttr::from);
        let attributes = parts.properties.iter().chain([&parts.attributes]).flatten().map(|&attr| attr.into());
        let within = || match self.body.inner(op) {
            Some(inner) => self.options.debug_info || inner.holds_any(depends),
            None => true,
        };
        types.chain(attributes).any(depends) || !parts.is_leaf && within()
    }

    #[inline]
    fn custom(&mut self, def: &'static OpDef, rest: impl FnOnce(&mut Self)) {
        let dialect = self.default_dialect;
        let short = Some(def.name)
            .filter(|_| !dialect.is_empty())
            .and_then(|name| name.strip_prefix(dialect)?.strip_prefix('.'));
        self.str(short.filter(|short| !short.contains('.')).unwrap_or(def.name));
        self.default_dialect = def.default_dialect;
        rest(self);
        self.default_dialect = dialect;
    }

    #[inline]
    fn generic(&mut self, op: Op, parts: &Parts<'_>) {
        let (body, def) = (self.body, parts.def);
        if def.is_registered() {
            self.byte(b'"');
            self.str(def.name);
            self.byte(b'"');
        } else {
            self.string_literal(body.name(op).as_bytes());
        }
        self.byte(b'(');
        self.values(parts.operands);
        self.byte(b')');
        if !parts.is_leaf
            && let successors @ [_, ..] = body.successors(op)
        {
            self.byte(b'[');
            self.separated(successors, |p, &block| p.successor(block));
            self.byte(b']');
        }
        // MLIR numbers aliases as if properties were attributes, and came after the types.
        let collecting = self.is_collecting();
        if !collecting {
            self.properties(def, parts.properties);
        }
        if !parts.is_leaf && !body.at(op).regions().1.is_empty() {
            let outer = std::mem::replace(&mut self.default_dialect, def.default_dialect);
            self.str(" (");
            self.within(op, |p, _, regions| p.separated(regions, |p, &region| p.region(region, RegionStyle::GENERIC)));
            self.byte(b')');
            self.default_dialect = outer;
        }
        if !collecting && parts.attributes.is_some() {
            self.entries(" {", body.attributes(op));
        }
        self.str(" : ");
        self.functional_type(parts.operands, parts.results);
        if collecting {
            self.mention_attributes(op, def);
        }
    }

    fn mention_attributes(&mut self, op: Op, def: &OpDef) {
        let body = self.body;
        if def.traits.contains(Traits::UNCONSTRAINED) {
            self.entries("", body.attributes(op));
            body.properties(op)[OpDef::FREE_SLOT].into_iter().for_each(|properties| self.attr_in_place(properties));
        } else if body.attributes(op).is_empty() {
            body.properties(op).iter().flatten().for_each(|&value| self.attr(value));
        } else {
            self.entries("", &merged_attributes(body, op, |_, _| true));
        }
    }

    #[inline]
    fn properties(&mut self, def: &OpDef, slots: &[Option<Attribute>]) {
        if def.traits.contains(Traits::UNCONSTRAINED) {
            if let Some(properties) = slots[OpDef::FREE_SLOT] {
                self.str(" <");
                self.attr(properties);
                self.byte(b'>');
            }
            return;
        }
        let mut any = false;
        for (field, &value) in def.properties.iter().zip(slots) {
            let Some(value) = value else { continue };
            if std::mem::replace(&mut any, true) {
                self.str(", ")
            } else {
                self.str(" <{")
            }
            self.str(field.name);
            if value != Attribute::UNIT {
                self.str(" = ");
                self.attr(value);
            }
        }
        if any {
            self.str("}>");
        }
    }
}
