//! The types and attributes of dialects.

use super::{Role, Writer};
use crate::text::chars;
use crate::{Attribute, Context, Opaque, OpaqueReference, ParamDef, ParamElement, ParamSyntax, TypeOrAttr, with_stack};

/// Whether `text` can follow `#dialect.`: a name, and then nothing or one `<...>`.
fn is_pretty(text: &[u8]) -> bool {
    let name_length =
        text.iter().take_while(|&&byte| byte.is_ascii_alphanumeric() || matches!(byte, b'.' | b'_')).count();
    text.first().is_some_and(u8::is_ascii_alphabetic) && matches!(text[name_length..], [] | [b'<', .., b'>'])
}

impl Writer<'_> {
    /// Appends `#dialect.text` if it can, and `#dialect<text>` otherwise.
    fn dialect_symbol(&mut self, sigil: u8, dialect: &str, text: impl FnOnce(&mut Self)) {
        self.byte(sigil);
        self.str(dialect);
        let separator = self.out.len();
        self.byte(b'.');
        text(self);
        if !is_pretty(&self.out[separator + 1..]) {
            self.out[separator] = b'<';
            self.byte(b'>');
        }
    }

    pub(super) fn declared_symbol(&mut self, def: &ParamDef, value: TypeOrAttr) {
        self.dialect_symbol(value.sigil(), def.dialect(), |writer| {
            writer.str(def.mnemonic());
            writer.params(value);
        });
    }

    /// Appends what follows the name of a declared type or attribute.
    ///
    /// # Panics
    /// If no dialect declares `value`.
    pub fn params(&mut self, value: impl Into<TypeOrAttr>) {
        let value = value.into();
        let (def, params) = value.declared(self.cx).expect("only a declared type or attribute has parameters");
        match def.syntax {
            _ if self.record(value, Role::Leading) => {}
            ParamSyntax::Hooks { print, .. } => with_stack(|| print(self, value)),
            ParamSyntax::Format(format) => with_stack(|| self.param_elements(def, format, params, &mut "<")),
        }
    }

    /// Appends a declared attribute without its name, or in full if nothing else would be left.
    pub fn short_attr(&mut self, attr: Attribute) {
        let start = self.out.len();
        self.params(attr);
        if self.out.len() == start {
            self.attr(attr);
        }
    }

    /// Whether `test` holds for `value` and all within it. Where `test` gives `None`, the parts decide.
    ///
    /// Answers are remembered, so a syntax hook may ask at each level of a deep type.
    pub fn holds_throughout(&mut self, value: TypeOrAttr, test: fn(&Context, TypeOrAttr) -> Option<bool>) -> bool {
        let (cx, key) = (self.cx, (test as usize, value));
        if let Some(known) = test(cx, value).or_else(|| self.findings.get(&key).copied()) {
            return known;
        }
        let mut holds = true;
        with_stack(|| value.for_each_child(cx, |part| holds = holds && self.holds_throughout(part, test)));
        self.findings.insert(key, holds);
        holds
    }

    /// `previous` is the last literal, or empty after a parameter. It decides on spaces.
    fn param_elements(
        &mut self,
        def: &ParamDef,
        format: &[ParamElement],
        params: &[Option<Attribute>],
        previous: &mut &str,
    ) {
        for element in format {
            let after_opening = matches!(*previous, "<" | "(" | "[" | "{" | " ");
            match *element {
                ParamElement::Literal("") => *previous = "<",
                ParamElement::Literal(text) => {
                    let after_punctuation = !previous.is_empty() && !chars::is_identifier(previous.as_bytes());
                    let clings = match text {
                        ">" | ")" | "]" | "}" | "," | " " => true,
                        "<" | "(" | "[" | "{" => !after_punctuation,
                        _ => false,
                    };
                    self.separate(def, !after_opening && !clings, text);
                    self.str(text);
                    *previous = text;
                }
                ParamElement::Param(index) => {
                    if let Some(param) = params[index] {
                        self.separate(def, !after_opening, "");
                        (def.params[index].print)(self, param);
                        *previous = "";
                    }
                }
                ParamElement::Optional { anchor, elements } if params[anchor].is_some() => {
                    self.param_elements(def, elements, params, previous);
                }
                ParamElement::Optional { .. } => {}
            }
        }
    }

    /// Appends a space if one is `wanted`, or if the `next` literal or parameter would run into the name.
    fn separate(&mut self, def: &ParamDef, wanted: bool, next: &str) {
        let is_word = next.is_empty() || chars::is_identifier(next.as_bytes());
        if wanted || is_word && self.out.ends_with(def.mnemonic().as_bytes()) {
            self.byte(b' ');
        }
    }

    pub(super) fn opaque_symbol(&mut self, sigil: u8, opaque: &Opaque) {
        self.dialect_symbol(sigil, &opaque.dialect, |writer| {
            let mut copied = 0;
            for (span, reference) in &opaque.references {
                writer.out.extend_from_slice(&opaque.text[copied..span.start]);
                let original = &opaque.text[span.clone()];
                match *reference {
                    OpaqueReference::Alias(target) => {
                        writer.out.extend_from_slice(writer.aliases.kept_name(original, target))
                    }
                    OpaqueReference::Distinct(id) => writer.formatted(writer.aliases.distinct_number(id)),
                    OpaqueReference::Undefined(_) | OpaqueReference::Resource(_) => {
                        writer.out.extend_from_slice(original)
                    }
                }
                copied = span.end;
            }
            writer.out.extend_from_slice(&opaque.text[copied..]);
        });
    }
}
