//! One op: its result names, its name, and the choice between its syntaxes.

use super::functions::FunctionBody;
use super::{OperandName, ParsedOp, Parser};
use crate::{Attribute, Block, Diagnostic, InsertPoint, NewOp, OpDef, Result, Syntax, suggest};

/// What one spelling of an op's name means.
pub(super) struct OpKind<'a> {
    pub def: &'static OpDef,
    pub initial: Box<[Option<Attribute>]>,
    /// The text of the last `<{...}>` of this kind, and the slots that it gave: the next is very often the same.
    pub last_properties: (&'a [u8], Vec<Option<Attribute>>),
}

impl<'a> Parser<'a> {
    /// Reads one op onto the end of `block`.
    pub(super) fn operation(&mut self, block: Block) -> Result<()> {
        let mut op = self.spare_ops.pop().unwrap_or_else(|| Box::new(ParsedOp::new()));
        op.result_names.clear();
        if self.peek() == b'%' {
            self.separated(|p| p.result_name().map(|name| op.result_names.push(name)))?;
            self.expect(b'=')?;
        }
        (op.offset, op.new.location) = (self.offset(), self.location());
        let custom = self.peek() != b'"';
        let kind = if custom { self.custom_name()? } else { self.generic_name()? };
        op.reset(self.kinds[kind].def, &self.kinds[kind].initial, custom);
        if custom { self.custom_op(&mut op) } else { self.generic_op(&mut op, kind) }?;
        self.complete(&mut op)?;
        if let Some(location) = self.trailing_location()? {
            op.new.location = location;
        }
        let id = self.body.insert(&op.new, InsertPoint::End(block));
        match op.function.take() {
            Some(FunctionBody::Read(inner)) => self.body.set_inner(id, inner),
            Some(FunctionBody::Skipped(text)) => self.deferred.get_or_insert_default().push((id, text)),
            None => {}
        }
        if let Some(first) = op.result_names.first().filter(|_| op.named_results() != op.new.results.len()) {
            let (defined, named) = (op.new.results.len(), op.named_results());
            let message = format_args!("operation defines {defined} results but was provided {named} to bind");
            return Err(self.error_at(first.offset as usize, message));
        }
        let mut position = 0;
        for name in &op.result_names {
            self.define(name, self.body.results(id)[position], name.number)?;
            position += name.number as usize;
        }
        self.spare_ops.push(op);
        Ok(())
    }

    /// `%name` or `%name:count`.
    #[inline]
    fn result_name(&mut self) -> Result<OperandName<'a>> {
        let name = self.definition_name()?;
        let count = if self.eat(b':') { self.integer()? } else { 1 };
        let count = u32::try_from(count).ok().filter(|&count| count > 0);
        let number = count
            .ok_or_else(|| self.error_at(name.offset as usize, "expected named operation to have at least 1 result"))?;
        Ok(OperandName { number, ..name })
    }

    #[inline]
    fn custom_op(&mut self, op: &mut ParsedOp<'a>) -> Result<()> {
        let def = op.def();
        let outer = std::mem::replace(&mut self.default_dialect, def.default_dialect);
        let rules = match &def.syntax {
            Syntax::Format(format) => self.elements(op, format.elements).map(|()| format.inference)?,
            Syntax::Hooks { parse, .. } => parse(self, op).map(|()| &[][..])?,
            Syntax::Generic => {
                let message =
                    format_args!("custom op '{0}' has no custom syntax; write \"{0}\"(...) : (...) -> (...)", def.name);
                return Err(self.error_at(op.offset, message));
            }
        };
        self.default_dialect = outer;
        self.infer_types(op, rules)
    }

    #[inline]
    fn custom_name(&mut self) -> Result<usize> {
        let offset = self.offset();
        let word = self.identifier().ok_or_else(|| self.expected("operation name in quotes"))?;
        if let Some(&kind) = self.kind_indices.get(&(word.as_bytes(), None)) {
            return Ok(kind);
        }
        let key = (word.as_bytes(), Some(self.default_dialect).filter(|_| !word.contains('.')));
        if let Some(&kind) = self.kind_indices.get(&key) {
            return Ok(kind);
        }
        let name = key.1.map_or_else(|| word.to_owned(), |dialect| format!("{dialect}.{word}"));
        let def = self.cx().registry().op_def(&name).ok_or_else(|| self.unknown_custom_op(word, offset))?;
        Ok(self.add_kind(key, NewOp::new(self.cx(), def)))
    }

    #[inline]
    fn generic_name(&mut self) -> Result<usize> {
        let offset = self.offset();
        let name = self.string()?;
        let key = (&self.text()[offset..offset + name.len() + 2], None);
        // Escapes make the text longer than the name, and the key would be only its start.
        let key = if let std::borrow::Cow::Owned(_) = name { (&self.text()[offset..self.offset()], None) } else { key };
        if let Some(&kind) = self.kind_indices.get(&key) {
            return Ok(kind);
        }
        let name = str::from_utf8(&name).ok().filter(|name| !name.is_empty() && !name.contains('\0'));
        let name =
            name.ok_or_else(|| self.error_at(offset, "an operation's name must be UTF-8 text, and not empty"))?;
        let (cx, registry) = (self.cx(), self.cx().registry());
        if let Some(def) = registry.op_def(name) {
            return Ok(self.add_kind(key, NewOp::new(cx, def)));
        }
        // A name with nothing after a dot belongs to no dialect, even if one is called so.
        let dialect = name.split_once('.').filter(|(_, rest)| !rest.is_empty()).map_or("", |(dialect, _)| dialect);
        let (shown, hint) = (name.escape_debug(), self.suggestion(name));
        if registry.is_open_dialect(dialect) || !registry.knows_dialect(dialect) && registry.allows_unregistered() {
            Ok(self.add_kind(key, NewOp::unregistered(cx, name)))
        } else if registry.knows_dialect(dialect) {
            Err(self
                .error_at(offset, format_args!("unregistered operation '{shown}' found in dialect '{dialect}'{hint}")))
        } else {
            let advice = "if this is intended, use --allow-unregistered-dialect";
            Err(self.error_at(
                offset,
                format_args!("operation '{shown}' being parsed with an unregistered dialect; {advice}{hint}"),
            ))
        }
    }

    fn add_kind(&mut self, key: (&'a [u8], Option<&'static str>), new: NewOp) -> usize {
        self.kinds.push(OpKind {
            def: new.def,
            initial: new.properties[..].into(),
            last_properties: Default::default(),
        });
        self.kind_indices.insert(key, self.kinds.len() - 1);
        self.kinds.len() - 1
    }

    fn suggestion(&self, word: &str) -> String {
        let names = || self.cx().registry().dialects().flat_map(|dialect| dialect.ops).map(|def| def.name);
        let unprefixed = || names().find(|name| name.split_once('.').is_some_and(|(_, rest)| rest == word));
        let found = unprefixed().or_else(|| suggest::nearest(word, names()));
        suggest::offer(found)
    }

    #[cold]
    fn unknown_custom_op(&self, word: &str, offset: usize) -> Diagnostic {
        let error = self.error_at(offset, format_args!("custom op '{word}' is unknown{}", self.suggestion(word)));
        let registry = self.cx().registry();
        match word.split_once('.') {
            Some((dialect, _)) if !registry.knows_dialect(dialect) || registry.is_open_dialect(dialect) => {
                let note = format_args!(
                    "this op of the '{dialect}' dialect can be read only in generic form: convert the file with \
                     `mlir-opt --mlir-print-op-generic`, and pass --allow-unregistered-dialect"
                );
                error.with_note(self.cx(), self.location_at(offset), note)
            }
            _ => error,
        }
    }
}
