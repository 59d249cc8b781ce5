//! The front end, which builds IR as it reads. It leaves type errors to the verifier.
//!
//! ```text
//! definition = "def" name "(" name [":" "table"], ... ")" "=" expression
//! expression = factors, joined by "+", "-" and "*"
//! factor     = number | name | name "(" expression, ... ")" | name "[" expression "," expression "]"
//!            | "(" expression ")" | ("sum" name | "table" name "," name) "<" expression ":" expression
//! ```

use std::collections::HashMap;

use oxlir::prelude::*;
use oxlir::{Result, Source, SourceId};

use crate::dialect::{self, Sum, Table, Tabulate};

const DEEPEST_NESTING: usize = 100;

/// Compiles `text`. Errors, also those of later passes, point into it.
pub fn compile(cx: &Context, name: &str, text: &str) -> Result<Module> {
    let source = cx.add_source(Source::new(name, text.into()));
    let mut p =
        Parser { cx, source, text, rest: text.trim_start(), functions: HashMap::new(), scope: vec![], depth: 0 };
    Module::try_build(cx, |m| {
        while !p.rest.is_empty() {
            m.located(p.here(), || p.definition(m))?;
        }
        Ok(())
    })
}

struct Parser<'a> {
    cx: &'a Context,
    source: SourceId,
    text: &'a str,
    /// From the next token on.
    rest: &'a str,
    /// What each function so far returns.
    functions: HashMap<&'a str, Type>,
    scope: Vec<(&'a str, Value)>,
    depth: usize,
}

impl<'a> Parser<'a> {
    fn here(&self) -> Location {
        Location::in_source(self.source, (self.text.len() - self.rest.len()) as u32)
    }

    fn require(&self, holds: bool, message: &str) -> Result<()> {
        if holds { Ok(()) } else { Err(Diagnostic::error(self.cx, self.here(), message)) }
    }

    /// A word, or one other character.
    fn peek(&self) -> &'a str {
        let word = self.rest.find(|c: char| !c.is_alphanumeric()).unwrap_or(self.rest.len());
        &self.rest[..word.max(self.rest.ceil_char_boundary(1))]
    }

    fn eat(&mut self, token: &str) -> bool {
        (self.peek() == token).then(|| self.rest = self.rest[token.len()..].trim_start()).is_some()
    }

    fn expect(&mut self, token: &str) -> Result<()> {
        let found = self.eat(token);
        self.require(found, &format!("expected '{token}'"))
    }

    fn word(&mut self) -> Result<&'a str> {
        let word = self.peek();
        self.require(word.starts_with(char::is_alphanumeric), "expected a name or a number")?;
        self.expect(word).map(|()| word)
    }

    /// Items with commas between them, and then `end`.
    fn list<T>(&mut self, end: &str, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(",") {
            items.push(item(self)?);
        }
        self.expect(end).map(|()| items)
    }

    fn definition(&mut self, m: &Builder) -> Result<()> {
        self.expect("def")?;
        let name = self.word()?;
        self.expect("(")?;
        let parameter = |p: &mut Self| {
            Ok((p.word()?, if p.eat(":") { p.expect("table").map(|()| Table::new(p.cx))? } else { Type::INDEX }))
        };
        let (names, types): (Vec<_>, Vec<_>) = self.list(")", parameter)?.into_iter().unzip();
        self.expect("=")?;
        let function = func::try_define(m, name, &types, |b, values| self.with_names(b, &names, values))?;
        self.functions.insert(name, function.signature(&m.body()).results[0]);
        Ok(())
    }

    fn with_names(&mut self, b: &Builder, names: &[&'a str], values: &[Value]) -> Result<Value> {
        self.scope.extend(names.iter().copied().zip(values.iter().copied()));
        let value = self.expression(b);
        self.scope.truncate(self.scope.len() - names.len());
        value
    }

    fn expression(&mut self, b: &Builder) -> Result<Value> {
        self.depth += 1;
        self.require(self.depth <= DEEPEST_NESTING, "the expression is nested too deeply")?;
        let mut sum = self.product(b)?;
        while let (at, sign @ ("+" | "-")) = (self.here(), self.peek()) {
            let term = self.expect(sign).and_then(|()| self.product(b))?;
            sum = b.located(at, || if sign == "+" { arith::addi(b, sum, term) } else { arith::subi(b, sum, term) });
        }
        self.depth -= 1;
        Ok(sum)
    }

    fn product(&mut self, b: &Builder) -> Result<Value> {
        let mut product = b.located(self.here(), || self.factor(b))?;
        while let (at, true) = (self.here(), self.eat("*")) {
            let factor = b.located(self.here(), || self.factor(b))?;
            product = b.located(at, || arith::muli(b, product, factor));
        }
        Ok(product)
    }

    fn factor(&mut self, b: &Builder) -> Result<Value> {
        if self.eat("(") {
            let value = self.expression(b)?;
            return self.expect(")").map(|()| value);
        }
        let (word, error) = (self.word()?, |message: String| Diagnostic::error(b.cx(), b.location(), message));
        let undefined = || error(format!("'{word}' is not defined"));
        if word.starts_with(char::is_numeric) {
            return Ok(arith::index(b, word.parse::<i64>().map_err(|problem| error(problem.to_string()))?));
        } else if word == "sum" || word == "table" {
            let (names, counters) = (self.list("<", Self::word)?, if word == "sum" { 1 } else { 2 });
            if names.len() != counters {
                return Err(error("'sum' takes one counter, and 'table' two".into()));
            }
            let size = self.expression(b)?;
            self.expect(":")?;
            let op = if word == "sum" { Sum::build(b, size).op() } else { Tabulate::build(b, size).op() };
            let block = b.block_in(b.edit(|body| body.regions(op)[0]), &vec![Type::INDEX; counters]);
            b.in_block(block, |values| self.with_names(b, &names, values).map(|value| dialect::give(b, value)))?;
            return Ok(b.result(op));
        } else if self.eat("(") {
            let result = *self.functions.get(word).ok_or_else(undefined)?;
            return Ok(b.result(func::call(b, word, &self.list(")", |p| p.expression(b))?, &[result])));
        }
        let (_, value) = *self.scope.iter().rfind(|(name, _)| *name == word).ok_or_else(undefined)?;
        if !self.eat("[") {
            return Ok(value);
        }
        match self.list("]", |p| p.expression(b))?[..] {
            [row, column] => Ok(dialect::at(b, value, row, column)),
            _ => Err(error("a table takes a row and a column".into())),
        }
    }
}
