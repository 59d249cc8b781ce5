//! Checks the format of a type or attribute against its fields, and turns it into `ParamElement`s.

use proc_macro2::TokenStream;
use quote::quote;

use super::Field;
use crate::format_tokens::{PUNCTUATION, Token, tokenize};

struct Compiler<'a> {
    fields: &'a [Field],
    tokens: std::vec::IntoIter<Token>,
    shown: Vec<bool>,
}

pub fn compile(format: &str, fields: &[Field]) -> Result<TokenStream, String> {
    let mut compiler = Compiler { fields, tokens: tokenize(format)?.into_iter(), shown: vec![false; fields.len()] };
    let mut elements = Vec::new();
    while let Some(token) = compiler.tokens.next() {
        elements.push(if token == Token::Sign('(') { compiler.group()? } else { compiler.element(token, false)? });
    }
    match compiler.shown.iter().position(|shown| !shown) {
        Some(index) => Err(format!("the format lacks `${}`", fields[index].label())),
        None => Ok(quote!(&[#(#elements),*])),
    }
}

impl Compiler<'_> {
    fn index_of(&self, name: &str) -> Result<usize, String> {
        self.fields.iter().position(|field| field.label() == name).ok_or_else(|| format!("there is no field `{name}`"))
    }

    fn element(&mut self, token: Token, in_group: bool) -> Result<TokenStream, String> {
        match token {
            Token::Literal(text) => {
                let is_keyword = text.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
                    && text.chars().all(|c| c.is_ascii_alphanumeric() || "_$.".contains(c));
                if !(is_keyword || matches!(&*text, "" | " ") || PUNCTUATION.contains(&&*text)) {
                    return Err(format!("`{text}` is neither a keyword nor punctuation"));
                }
                Ok(quote!(oxlir::ParamElement::Literal(#text)))
            }
            Token::Variable(name) => {
                let index = self.index_of(&name)?;
                if std::mem::replace(&mut self.shown[index], true) {
                    return Err(format!("`${name}` stands twice in the format"));
                }
                if self.fields[index].optional != in_group {
                    return Err(format!("`${name}` must be an `Option` exactly if it stands in an optional group"));
                }
                Ok(quote!(oxlir::ParamElement::Param(#index)))
            }
            Token::Word(word) => Err(format!("unexpected `{word}`: a literal needs backquotes, and a field a `$`")),
            Token::Sign(sign) => Err(format!("unexpected `{sign}`")),
        }
    }

    /// Compiles the rest of `( ... $anchor^ ... )?`.
    fn group(&mut self) -> Result<TokenStream, String> {
        if matches!(self.tokens.as_slice(), [Token::Literal(text), ..] if text.trim().is_empty()) {
            return Err("an optional group cannot start with a blank literal".into());
        }
        let (mut elements, mut anchor) = (Vec::new(), None);
        loop {
            let token = self.tokens.next().ok_or("an optional group lacks its `)?`")?;
            match (&token, self.tokens.as_slice().first()) {
                (Token::Sign(')'), Some(Token::Sign('?'))) => break,
                (Token::Variable(name), Some(Token::Sign('^'))) if anchor.is_none() => {
                    anchor = Some(self.index_of(name)?);
                    self.tokens.next();
                }
                _ => {}
            }
            elements.push(self.element(token, true)?);
        }
        self.tokens.next();
        let anchor = anchor.ok_or("an optional group needs one field that is marked with `^`")?;
        Ok(quote!(oxlir::ParamElement::Optional { anchor: #anchor, elements: &[#(#elements),*] }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn faulty_formats_are_explained() {
        let item: syn::ItemStruct = syn::parse_quote!(
            struct Pointer {
                pointee: TypeAttr,
                space: Option<I32Attr>,
            }
        );
        let fields: Vec<_> = item.fields.iter().map(|field| Field::new(field).unwrap()).collect();
        assert!(compile("`<` $pointee (`,` $space^)? `>`", &fields).is_ok());
        for (format, message) in [
            ("`<` $pointe `>`", "there is no field `pointe`"),
            ("`<` $pointee `>`", "the format lacks `$space`"),
            ("$pointee $pointee", "`$pointee` stands twice"),
            ("$pointee $space", "`$space` must be an `Option` exactly if"),
            ("$pointee (`,` $space)?", "marked with `^`"),
            ("$pointee (`,` $space^", "lacks its `)?`"),
            ("`<<` $pointee", "neither a keyword nor punctuation"),
            ("pointee", "needs backquotes"),
        ] {
            let error = compile(format, &fields).unwrap_err();
            assert!(error.contains(message), "{format}: {error}");
        }
    }
}
