//! Emitting the static `OpDef`.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::{Error, Expr, Result};

use super::declaration::{Arity, Declaration, Field, Kind, Rule, SEGMENT_SIZES};
use super::format;

/// Written among the traits, but settled here and not kept as bits.
const COMPILE_TIME_TRAITS: [&str; 2] = ["SameType", "SameVariadicSize"];

fn arity(field: &Field) -> TokenStream {
    match field.arity {
        Arity::One => quote!(oxlir_ir::Arity::One),
        Arity::Optional => quote!(oxlir_ir::Arity::Optional),
        Arity::Variadic => quote!(oxlir_ir::Arity::Variadic),
    }
}

fn optional(tokens: Option<TokenStream>) -> TokenStream {
    tokens.map_or(quote!(None), |tokens| quote!(Some(#tokens)))
}

fn value(declaration: &Declaration, field: &Field) -> TokenStream {
    let place = format_ident!("{}", declaration.place(field));
    let (name, arity, class, effects) = (field.label(), arity(field), &field.class, &field.effects);
    quote!(oxlir_ir::ValueDef {
        name: #name,
        arity: #arity,
        place: oxlir_ir::Place::#place,
        class: <#class as oxlir_ir::TypeClass>::DEF,
        effects: &[#(oxlir_ir::EffectKind::#effects),*],
    })
}

fn property(declaration: &Declaration, slot: usize) -> TokenStream {
    let name = &declaration.slots[slot];
    let Some(field) = declaration.of_kind(Kind::Property).find(|field| field.index == slot) else {
        let class = quote!(<oxlir_ir::I32ArrayAttr as oxlir_ir::AttrClass>::DEF);
        let segments = quote!(oxlir_ir::PropDef { name: #name, class: #class, optional: false, default: None });
        return if name == SEGMENT_SIZES { segments } else { quote!(oxlir_ir::PropDef::HIDDEN) };
    };
    let (class, is_optional) = (&field.class, field.arity == Arity::Optional);
    let class = quote!(<#class as oxlir_ir::AttrClass>);
    let default = optional(field.default.as_ref().map(|default| {
        quote!(oxlir_ir::DefaultValue {
            make: |cx| #class::make(cx, #default),
            matches: |cx, attr| PartialEq::eq(&#class::get(cx, attr), &#default),
        })
    }));
    quote!(oxlir_ir::PropDef { name: #name, class: #class::DEF, optional: #is_optional, default: #default })
}

pub fn rule(declaration: &Declaration, rule: &Rule) -> TokenStream {
    let (target, source) = (declaration.fields[rule.target].reference(), declaration.fields[rule.source].reference());
    let derive = optional(rule.derive.as_ref().map(|derive| quote!(#derive)));
    quote!(oxlir_ir::TypeRule { target: #target, source: #source, derive: #derive })
}

fn syntax(declaration: &Declaration) -> Result<TokenStream> {
    let (options, ident) = (&declaration.options, &declaration.item.ident);
    match (&options.format, &options.parse, &options.print) {
        (None, None, None) => Ok(quote!(oxlir_ir::Syntax::Generic)),
        (Some(text), None, None) => {
            format::compile(declaration, text).map(|format| quote!(oxlir_ir::Syntax::Format(#format)))
        }
        (None, Some(parse), Some(print)) => Ok(
            quote!(oxlir_ir::Syntax::Hooks { parse: #parse, print: |op, body, p| #print(#ident(op).into(), body, p) }),
        ),
        _ => Err(Error::new(declaration.name.span(), "give either `format`, or both `parse` and `print`")),
    }
}

fn result_names(declaration: &Declaration) -> Option<TokenStream> {
    let ident = &declaration.item.ident;
    if let Some(hook) = &declaration.options.result_names {
        return Some(quote!(|op, body, names| #hook(#ident(op).into(), body, names)));
    }
    let name = |field: &Field| {
        let (index, name) = (field.index, field.name.as_ref()?);
        Some(quote!(if let Some(&first) = body.result_group(op, #index).first() { names.name(first, #name); }))
    };
    let named: Vec<_> = declaration.of_kind(Kind::Result).filter_map(name).collect();
    (!named.is_empty()).then(|| quote!(|op, body, names| { #(#named)* }))
}

pub fn expand(declaration: &Declaration) -> Result<TokenStream> {
    let Declaration { name, item, options, .. } = declaration;
    let ident = &item.ident;
    let docs = item
        .attrs
        .iter()
        .filter(|attr| attr.path().is_ident("doc"))
        .filter_map(|attr| Some(&attr.meta.require_name_value().ok()?.value));
    let traits = options.traits.iter().filter(|name| !COMPILE_TIME_TRAITS.iter().any(|settled| *name == settled));
    let traits =
        traits.map(|name| format_ident!("{}", crate::snake_case(&name.to_string()).to_uppercase(), span = name.span()));
    let [operands, results] =
        [Kind::Operand, Kind::Result].map(|kind| declaration.of_kind(kind).map(|field| value(declaration, field)));
    let properties = (0..declaration.slots.len()).map(|slot| property(declaration, slot));
    let regions = declaration.of_kind(Kind::Region).map(|field| {
        let (name, arity, blocks) = (field.label(), arity(field), &field.class);
        quote!(oxlir_ir::RegionDef { name: #name, arity: #arity, blocks: oxlir_ir::BlockCount::#blocks })
    });
    let successors = declaration.of_kind(Kind::Successor).map(arity);
    let segment_slot = optional(declaration.segment_slot().map(|slot| quote!(#slot)));
    let rules = declaration.rules.iter().map(|each| rule(declaration, each));
    let parents = &options.parents;
    let terminator = optional(options.terminator.as_ref().map(|op| quote!(|| <#op as oxlir_ir::TypedOp>::DEF)));
    let default_dialect = options.default_dialect.as_ref().map_or(quote!(""), |dialect| quote!(#dialect));
    let syntax = syntax(declaration)?;
    let hook = |hook: &Option<Expr>| optional(hook.as_ref().map(|hook| quote!(|op, v| #hook(#ident(op).into(), v))));
    let [custom_if, verify, verify_regions] = [&options.custom_if, &options.verify, &options.verify_regions].map(hook);
    let result_names = optional(result_names(declaration));
    let interfaces = options.interfaces.iter().map(|(interface, model)| quote!(oxlir_ir::model!(#interface = #model)));
    Ok(quote! {
        // A hook takes either the typed view or a plain `Op`.
        #[allow(clippy::useless_conversion)]
        const _: () = {
            static DEF: oxlir_ir::OpDef = oxlir_ir::OpDef {
                name: #name,
                doc: concat!(#(#docs, "\n"),*),
                traits: oxlir_ir::Traits::NONE #(.with(oxlir_ir::Traits::#traits))*,
                operands: &[#(#operands),*],
                results: &[#(#results),*],
                properties: &[#(#properties),*],
                regions: &[#(#regions),*],
                successors: &[#(#successors),*],
                segment_slot: #segment_slot,
                type_rules: &[#(#rules),*],
                parents: &[#(#parents),*],
                terminator: #terminator,
                default_dialect: #default_dialect,
                syntax: #syntax,
                custom_if: #custom_if,
                verify: #verify,
                verify_regions: #verify_regions,
                result_names: #result_names,
                interfaces: &[#(#interfaces),*],
            };

            impl oxlir_ir::TypedOp for #ident {
                const DEF: &'static oxlir_ir::OpDef = &DEF;

                #[inline]
                fn from_op_unchecked(op: oxlir_ir::Op) -> Self {
                    Self(op)
                }

                #[inline]
                fn op(self) -> oxlir_ir::Op {
                    self.0
                }
            }
        };
    })
}
