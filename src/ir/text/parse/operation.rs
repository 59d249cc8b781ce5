//! One op: its result names, its name, and the choice between its syntaxes.

use super::generic::LastRead;
use super::{OperandName, ParsedOp, Parser};
use crate::text::chars;
use crate::{Attribute, Block, Diagnostic, InsertPoint, NewOp, OpDef, Result, Syntax, suggest};

/// What one spelling of an op's name means.
pub(super) struct OpKind<'a> {
    pub def: &'static OpDef,
    pub initial: Box<[Option<Attribute>]>,
    pub last: LastRead<'a>,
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
        (op.offset, op.location) = (self.offset(), self.location());
        let custom = self.peek() != b'"';
        let kind = self.name(!custom)?;
        op.reset(self.kinds[kind].def, &self.kinds[kind].initial, custom);
        if custom { self.custom_op(&mut op) } else { self.generic_op(&mut op, kind) }?;
        let id = self.complete(&mut op)?;
        self.body.link_op(id, InsertPoint::End(block));
        if let Some(inner) = op.function.take() {
            self.body.set_inner(id, inner);
        }
        if let Some(first) = op.result_names.first().filter(|_| op.named_results() != self.body.results(id).len()) {
            let (defined, named) = (self.body.results(id).len(), op.named_results());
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

    /// Reads an op's name, with its quotes if it is `generic`, and gives the index of its kind.
    #[inline(always)]
    fn name(&mut self, generic: bool) -> Result<usize> {
        let (text, offset) = (self.text(), self.offset());
        let quote = usize::from(generic);
        let end = chars::run_end(chars::IDENTIFIER, text, offset + quote) + quote;
        let spelling = text.get(offset..end).unwrap_or_default();
        let mut known = self.kinds_by_name.get(spelling).into_iter().flatten();
        match known.find(|(dialect, _)| dialect.is_none_or(|dialect| dialect == self.default_dialect)) {
            Some(&(_, kind)) => {
                self.seek(end);
                Ok(kind)
            }
            None if generic => self.new_generic_name(),
            None => self.new_custom_name(),
        }
    }

    #[cold]
    fn new_custom_name(&mut self) -> Result<usize> {
        let offset = self.offset();
        let word = self.identifier().ok_or_else(|| self.expected("operation name in quotes"))?;
        let key = (word.as_bytes(), Some(self.default_dialect).filter(|_| !word.contains('.')));
        let name = key.1.map_or_else(|| word.to_owned(), |dialect| format!("{dialect}.{word}"));
        let def = self.cx().registry().op_def(&name).ok_or_else(|| self.unknown_custom_op(word, offset))?;
        Ok(self.add_kind(key, NewOp::new(self.cx(), def)))
    }

    /// Also reads every name that is not an identifier.
    #[cold]
    fn new_generic_name(&mut self) -> Result<usize> {
        let (offset, name) = (self.offset(), self.string()?);
        let key = (self.text()[offset..self.offset()].trim_ascii_end(), None);
        if let Some(&[(_, kind)]) = self.kinds_by_name.get(key.0).map(|known| &known[..]) {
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
        if registry.is_open_dialect(dialect) || !registry.knows_dialect(dialect) && self.allows_unregistered() {
            return Ok(self.add_kind(key, NewOp::unregistered(cx, name)));
        }
        let (shown, hint) = (name.escape_debug(), self.suggestion(name));
        if registry.knows_dialect(dialect) {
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
        self.kinds.push(OpKind { def: new.def, initial: new.properties[..].into(), last: LastRead::default() });
        self.kinds_by_name.entry(key.0).or_default().push((key.1, self.kinds.len() - 1));
        self.kinds.len() - 1
    }

    fn suggestion(&self, word: &str) -> String {
        let names = || self.cx().registry().dialects().flat_map(|dialect| dialect.ops).map(|def| def.name);
        let unprefixed = || names().find(|name| name.split_once('.').is_some_and(|(_, rest)| rest == word));
        let in_default_dialect = || {
            let own = names().filter_map(|name| name.strip_prefix(self.default_dialect)?.strip_prefix('.'));
            suggest::nearest(word, own)
        };
        let found = unprefixed().or_else(|| suggest::nearest(word, names())).or_else(in_default_dialect);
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
                     `mlir-opt --mlir-print-op-generic`, and pass --allow-unregistered-dialect; or, if the dialect \
                     is your own, add it to the context"
                );
                error.with_note(self.cx(), self.location_at(offset), note)
            }
            _ => error,
        }
    }
}
