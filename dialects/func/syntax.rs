//! The custom syntax of `func.func`.

use oxlir_ir::text::{ParsedOp, Parser, Printer, RegionStyle};
use oxlir_ir::{Attribute, Body, Field, Result, Type};
use smallvec::SmallVec;

use super::Func;

/// The arguments or the results of a signature.
#[derive(Default)]
struct Side {
    types: SmallVec<[Type; 8]>,
    dictionaries: SmallVec<[Option<Attribute>; 8]>,
}

impl Side {
    /// A type and its optional dictionary.
    fn entry(&mut self, p: &mut Parser<'_>) -> Result<Type> {
        let ty = p.ty()?;
        self.types.push(ty);
        self.dictionaries.push(p.optional_dictionary()?);
        Ok(ty)
    }

    fn store_dictionaries(&self, p: &Parser<'_>, op: &mut ParsedOp<'_>, field: Field) {
        if self.dictionaries.iter().any(Option::is_some) {
            let empty = Attribute::dictionary(p.cx(), []);
            let all: Vec<_> = self.dictionaries.iter().map(|dictionary| dictionary.unwrap_or(empty)).collect();
            op.set(field, Attribute::array(p.cx(), &all));
        }
    }
}

pub(super) fn parse_function<'a>(p: &mut Parser<'a>, op: &mut ParsedOp<'a>) -> Result<()> {
    let cx = p.cx();
    if let Some(word) = ["private", "public", "nested"].into_iter().find(|word| p.peek() != b'@' && p.eat_keyword(word))
    {
        op.set(Func::SYM_VISIBILITY, Attribute::string(cx, word));
    }
    op.set(Func::SYM_NAME, p.symbol_name()?);
    let (mut inputs, mut results, mut arguments) = (Side::default(), Side::default(), SmallVec::<[_; 8]>::new());
    p.delimited(*b"()", |p| {
        if !inputs.types.is_empty() && arguments.is_empty() == (p.peek() == b'%') {
            return Err(p.error(if arguments.is_empty() {
                "expected type instead of SSA identifier"
            } else {
                "expected SSA identifier"
            }));
        }
        if p.peek() != b'%' {
            return inputs.entry(p).and_then(|_| p.trailing_location()).map(drop);
        }
        let name = p.definition_name()?;
        p.expect(b':')?;
        let ty = inputs.entry(p)?;
        p.finish_argument(name, ty).map(|argument| arguments.push(argument))
    })?;
    if p.eat_str("->") {
        match p.peek() {
            b'(' => p.delimited(*b"()", |p| results.entry(p).map(drop))?,
            _ => results.types.push(p.ty()?),
        }
    }
    op.set(Func::FUNCTION_TYPE, Attribute::of_type(cx, Type::function(cx, &inputs.types, &results.types)));
    inputs.store_dictionaries(p, op, Func::ARG_ATTRS);
    results.store_dictionaries(p, op, Func::RES_ATTRS);
    let offset = p.offset();
    p.attr_dict_with_keyword(op)?;
    let mut names = op.attributes().iter().filter_map(|entry| entry.name.as_str(cx));
    if let Some(name) = names.find(|name| matches!(*name, "sym_name" | "sym_visibility" | "function_type")) {
        return Err(p.error_at(
            offset,
            format_args!(
                "'{name}' is an inferred attribute and should not be specified in the explicit attribute dictionary"
            ),
        ));
    }
    let start = p.offset();
    if !p.eat(b'{') {
        return Ok(());
    }
    if p.peek() == b'}' && arguments.is_empty() {
        return Err(p.error_at(start, "expected non-empty function body"));
    }
    p.seek(start);
    p.region(op, &arguments)
}

pub(super) fn print_function(op: Func, top: &Body, p: &mut Printer<'_>) {
    let (cx, signature) = (top.cx(), op.signature(top));
    p.byte(b' ');
    if let Some(visibility) = op.sym_visibility(top) {
        p.str(visibility);
        p.byte(b' ');
    }
    p.symbol_name(top.property(op, Func::SYM_NAME).and_then(|name| name.as_bytes(cx)).unwrap_or_default());
    let (of_arguments, of_results) = (op.dictionaries(top, Func::ARG_ATTRS), op.dictionaries(top, Func::RES_ATTRS));
    let types_only = |p: &mut Printer<'_>, types: &[Type], dictionaries: &[Attribute]| {
        p.separated(types.iter().enumerate(), |p, (index, &ty)| {
            p.ty(ty);
            p.optional_dictionary(dictionaries.get(index).copied());
        });
    };
    p.within(op, |p, body, regions| {
        let entry = body.entry(regions[0]);
        p.byte(b'(');
        match entry {
            Some(entry) => p.separated(body.arguments(entry).iter().enumerate(), |p, (index, &argument)| {
                p.typed_argument(argument, of_arguments.get(index).copied());
            }),
            None => types_only(p, &signature.inputs, of_arguments),
        }
        p.byte(b')');
        if of_results.iter().any(|dictionary| dictionary.as_dictionary(cx).is_some_and(|entries| !entries.is_empty())) {
            p.str(" -> (");
            types_only(p, &signature.results, of_results);
            p.byte(b')');
        } else {
            p.arrow_types(signature.results.iter().copied());
        }
        let shown = [Func::SYM_NAME, Func::SYM_VISIBILITY, Func::FUNCTION_TYPE, Func::ARG_ATTRS, Func::RES_ATTRS];
        p.attr_dict_with_keyword(top, op, &shown);
        if entry.is_some() {
            p.byte(b' ');
            p.region(regions[0], RegionStyle::bare(true));
        }
    });
}
