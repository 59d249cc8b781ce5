//! Compiling a declarative format: checking it against the fields, spacing it, and planning type inference.

use std::iter::Peekable;
use std::vec::IntoIter;

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Error, LitStr, Result};

use super::declaration::{Arity, Declaration, Field, Kind, Rule};
use super::descriptor;
use crate::format_tokens::{PUNCTUATION, Token, tokenize};

struct Compiler<'a> {
    declaration: &'a Declaration,
    text: &'a LitStr,
    tokens: Peekable<IntoIter<Token>>,
    /// For each field: whether the format has its value, and its type.
    shown: Vec<bool>,
    typed: Vec<bool>,
    has_attr_dict: bool,
    /// The state of MLIR's spacing rules.
    wants_space: bool,
    after_punctuation: bool,
}

/// The pieces of a format or group, and its anchor if it has one.
#[derive(Default)]
struct Sequence {
    elements: Vec<TokenStream>,
    anchor: Option<TokenStream>,
}

pub fn compile(declaration: &Declaration, text: &LitStr) -> Result<TokenStream> {
    let tokens = tokenize(&text.value()).map_err(|message| Error::new(text.span(), message))?.into_iter().peekable();
    let unseen = vec![false; declaration.fields.len()];
    let mut compiler = Compiler {
        declaration,
        text,
        tokens,
        shown: unseen.clone(),
        typed: unseen,
        has_attr_dict: false,
        wants_space: true,
        after_punctuation: false,
    };
    let Sequence { elements, anchor } = compiler.sequence()?;
    if anchor.is_some() || compiler.tokens.peek().is_some() {
        return compiler.fail("`^` and `)` belong in an optional group");
    }
    if !compiler.has_attr_dict {
        return compiler.fail("a format needs `attr-dict`");
    }
    let fields = || declaration.fields.iter().zip(&compiler.shown);
    if let Some((field, _)) =
        fields().find(|(field, shown)| !**shown && !matches!(field.kind, Kind::Result | Kind::Property))
    {
        return compiler.fail(format!("the format lacks `${}`", field.label()));
    }
    let shown = fields()
        .filter(|(field, shown)| **shown && field.kind == Kind::Property)
        .fold(0u64, |mask, (field, _)| mask | 1 << field.index);
    let (inference, checks) = compiler.plan_inference();
    Ok(quote!({
        #(#checks)*
        oxlir::Format { elements: &[#(#elements),*], inference: &[#(#inference),*], shown: #shown }
    }))
}

impl<'a> Compiler<'a> {
    fn fail<T>(&self, message: impl std::fmt::Display) -> Result<T> {
        Err(Error::new(self.text.span(), message))
    }

    fn eat(&mut self, sign: char) -> bool {
        self.tokens.next_if_eq(&Token::Sign(sign)).is_some()
    }

    fn expect(&mut self, sign: char) -> Result<()> {
        if self.eat(sign) { Ok(()) } else { self.fail(format!("expected `{sign}` in the format")) }
    }

    fn field(&self, label: &str) -> Result<(usize, &'a Field)> {
        match self.declaration.position(label) {
            Some(position) => Ok((position, &self.declaration.fields[position])),
            None => self.fail(self.declaration.no_field(label)),
        }
    }

    /// A field whose value the format shows here.
    fn show(&mut self, label: &str) -> Result<&'a Field> {
        let (position, field) = self.field(label)?;
        if field.kind == Kind::Result {
            return self.fail(format!("a result appears only as `type(${label})`"));
        }
        if std::mem::replace(&mut self.shown[position], true) {
            return self.fail(format!("`${label}` appears twice"));
        }
        Ok(field)
    }

    fn sequence(&mut self) -> Result<Sequence> {
        let mut sequence = Sequence::default();
        while let Some(token) = self.tokens.next_if(|token| *token != Token::Sign(')')) {
            let anchor = self.element(token, &mut sequence.elements)?;
            if self.eat('^') {
                if anchor.is_none() || sequence.anchor.is_some() {
                    return self.fail("a group has one anchor, which is a field that may be absent");
                }
                sequence.anchor = anchor;
            }
        }
        Ok(sequence)
    }

    /// Compiles one piece, and returns what it would be as an anchor.
    fn element(&mut self, token: Token, out: &mut Vec<TokenStream>) -> Result<Option<TokenStream>> {
        let (element, anchor) = match token {
            Token::Literal(text) => return self.literal(&text, out).map(|()| None),
            Token::Sign('(') => return self.group(out).map(|()| None),
            Token::Word(word) if word == "attr-dict" || word == "attr-dict-with-keyword" => {
                let keyword = word != "attr-dict";
                (self.has_attr_dict, self.after_punctuation) = (true, false);
                out.push(quote!(oxlir::Element::Attributes { keyword: #keyword }));
                return Ok(None);
            }
            Token::Variable(label) => {
                let field = self.show(&label)?;
                let (index, reference) = (field.index, field.reference());
                let anchor = (field.arity != Arity::One || field.default.is_some())
                    .then(|| quote!(oxlir::Anchor::Field(#reference)));
                match field.kind {
                    Kind::Property if field.is_flag => {
                        out.push(quote!(oxlir::Element::Flag(#index)));
                        return Ok(anchor);
                    }
                    Kind::Region => (quote!(Region(#index)), Some(quote!(oxlir::Anchor::Region(#index)))),
                    Kind::Successor => (quote!(Successor(#index)), None),
                    _ => (quote!(Field(#reference)), anchor),
                }
            }
            Token::Word(word) => self.directive(&word)?,
            Token::Sign(sign) => {
                return self.fail(format!("unexpected `{sign}` in the format; a literal goes in backticks"));
            }
        };
        if self.wants_space || !self.after_punctuation {
            out.push(quote!(oxlir::Element::Space(" ")));
        }
        (self.wants_space, self.after_punctuation) = (true, false);
        out.push(quote!(oxlir::Element::#element));
        Ok(anchor)
    }

    fn literal(&mut self, text: &str, out: &mut Vec<TokenStream>) -> Result<()> {
        if text.is_empty() || text == " " {
            out.extend((text == " ").then(|| quote!(oxlir::Element::Space(" "))));
            (self.wants_space, self.after_punctuation) = (false, text.is_empty());
            return Ok(());
        }
        let is_keyword = text.starts_with(|c: char| c.is_alphabetic() || c == '_')
            && text.chars().all(|c| c.is_alphanumeric() || "_$.".contains(c));
        if !is_keyword && !PUNCTUATION.contains(&text) {
            return self.fail(format!("`{text}` is neither a keyword nor punctuation"));
        }
        let clings = if self.after_punctuation { ">)}]," } else { "<>(){}[]," };
        if self.wants_space && (text.len() > 1 || !clings.contains(text)) {
            out.push(quote!(oxlir::Element::Space(" ")));
        }
        (self.wants_space, self.after_punctuation) = (text.len() > 1 || !"<({[".contains(text), !is_keyword);
        out.push(if is_keyword {
            quote!(oxlir::Element::Keyword(#text))
        } else {
            quote!(oxlir::Element::Punctuation(#text))
        });
        Ok(())
    }

    /// `(...)?` or `(...) : (...)?`, after the opening parenthesis.
    fn group(&mut self, out: &mut Vec<TokenStream>) -> Result<()> {
        if matches!(self.tokens.peek(), Some(Token::Word(word)) if word == "custom" || word.starts_with("attr-dict")) {
            return self.fail("an optional group must start with a literal, a field or a type");
        }
        let Sequence { elements: present, anchor } = self.sequence()?;
        self.expect(')')?;
        let mut absent = Vec::new();
        if self.eat(':') {
            self.expect('(')?;
            absent = self.sequence()?.elements;
            self.expect(')')?;
        }
        self.expect('?')?;
        let Some(anchor) = anchor else { return self.fail("an optional group needs an anchor, marked `^`") };
        out.push(
            quote!(oxlir::Element::Optional { anchor: #anchor, present: &[#(#present),*], absent: &[#(#absent),*] }),
        );
        Ok(())
    }

    fn parenthesized<T>(&mut self, inside: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.expect('(')?;
        let parsed = inside(self)?;
        self.expect(')').map(|()| parsed)
    }

    /// The element of a directive, and its anchor.
    fn directive(&mut self, word: &str) -> Result<(TokenStream, Option<TokenStream>)> {
        let anchored = |element, field: &TokenStream| (element, Some(quote!(oxlir::Anchor::Field(#field))));
        match word {
            "operands" => {
                mark(&mut self.shown, self.declaration, Kind::Operand);
                Ok(anchored(quote!(Field(oxlir::Field::Operands)), &quote!(oxlir::Field::Operands)))
            }
            "type" => self.parenthesized(Self::typed_field).map(|field| anchored(quote!(Types(#field)), &field)),
            "functional-type" => self.parenthesized(|this| {
                let inputs = this.typed_field()?;
                this.expect(',')?;
                this.typed_field().map(|outputs| (quote!(FunctionalType(#inputs, #outputs)), None))
            }),
            "qualified" => self.parenthesized(|this| match this.tokens.next() {
                Some(Token::Word(word)) if word == "type" => this.directive("type"),
                Some(Token::Variable(label)) if this.field(&label)?.1.kind == Kind::Property => {
                    let field = this.show(&label)?;
                    let slot = field.index;
                    Ok(anchored(quote!(Qualified(#slot)), &field.reference()))
                }
                _ => this.fail("`qualified` takes a property or `type(...)`"),
            }),
            "custom" => {
                self.expect('<')?;
                let Some(Token::Word(name)) = self.tokens.next() else {
                    return self.fail("expected the name of a `Directive` constant");
                };
                let name: syn::Ident = LitStr::new(&name, self.text.span()).parse()?;
                self.expect('>')?;
                let fields = self.parenthesized(Self::custom_arguments)?;
                let anchor = fields.first().map(|first| quote!(oxlir::Anchor::Field(#first)));
                Ok((quote!(Custom(#name, &[#(#fields),*])), anchor))
            }
            _ => self.fail(format!("`{word}` is no directive; a keyword goes in backticks")),
        }
    }

    /// What stands in `type(...)`.
    fn typed_field(&mut self) -> Result<TokenStream> {
        match self.tokens.next() {
            Some(Token::Word(word)) if word == "operands" || word == "results" => {
                let (kind, field) = if word == "operands" {
                    (Kind::Operand, quote!(Operands))
                } else {
                    (Kind::Result, quote!(Results))
                };
                mark(&mut self.typed, self.declaration, kind);
                Ok(quote!(oxlir::Field::#field))
            }
            Some(Token::Variable(label)) if matches!(self.field(&label)?.1.kind, Kind::Operand | Kind::Result) => {
                let (position, field) = self.field(&label)?;
                if std::mem::replace(&mut self.typed[position], true) {
                    return self.fail(format!("the type of `${label}` appears twice"));
                }
                Ok(field.reference())
            }
            _ => self.fail("only operands and results have a `type`"),
        }
    }

    /// A directive gets its operands, results and properties. It reaches regions and successors through the op.
    fn custom_arguments(&mut self) -> Result<Vec<TokenStream>> {
        let mut fields = Vec::new();
        loop {
            match self.tokens.next() {
                Some(Token::Variable(label)) => {
                    let field = self.show(&label)?;
                    fields.extend((!matches!(field.kind, Kind::Region | Kind::Successor)).then(|| field.reference()));
                }
                Some(Token::Word(word)) if word == "type" => fields.push(self.parenthesized(Self::typed_field)?),
                _ => return self.fail("a custom directive takes `$field` and `type($field)`"),
            }
            if !self.eat(',') {
                return Ok(fields);
            }
        }
    }

    /// The rules that give the types the text lacks, and a compile-time check for each type that only its class can give.
    fn plan_inference(&self) -> (Vec<TokenStream>, Vec<TokenStream>) {
        let (declaration, fields) = (self.declaration, &self.declaration.fields);
        let known = |(field, &typed): (&Field, &bool)| typed || field.kind == Kind::Property || field.has_fixed_class();
        let mut known: Vec<bool> = fields.iter().zip(&self.typed).map(known).collect();
        let reversed = declaration.rules.iter().filter(|rule| rule.derive.is_none());
        let reversed = reversed.map(|rule| Rule { target: rule.source, source: rule.target, derive: None });
        let candidates: Vec<_> = declaration.rules.iter().cloned().chain(reversed).collect();
        let mut plan = Vec::new();
        while let Some(rule) = candidates
            .iter()
            .find(|rule| known[rule.source] && !known[rule.target] && fields[rule.source].arity == Arity::One)
        {
            known[rule.target] = true;
            plan.push(descriptor::rule(declaration, rule));
        }
        let unknown = fields
            .iter()
            .zip(known)
            .filter(|(field, known)| !known && matches!(field.kind, Kind::Operand | Kind::Result));
        let check = |(field, _): (&Field, bool)| {
            let label = field.label();
            let message = format!("the format does not tell the type of `{label}`; add `type(${label})` to it");
            descriptor::require_one_type(field, &message)
        };
        (plan, unknown.map(check).collect())
    }
}

fn mark(flags: &mut [bool], declaration: &Declaration, kind: Kind) {
    flags.iter_mut().zip(&declaration.fields).for_each(|(flag, field)| *flag |= field.kind == kind);
}
