//! Emitting the static `OpDef`.

use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Error, Expr, Result};

use super::declaration::{Arity, Declaration, Field, Kind, Rule, SEGMENT_SIZES};
use super::format;

/// Written among the traits, but settled here and not kept as bits.
const COMPILE_TIME_TRAITS: [&str; 2] = ["SameType", "SameVariadicSize"];

fn arity(field: &Field) -> TokenStream {
    match field.arity {
        Arity::One => quote!(oxlir::Arity::One),
        Arity::Optional => quote!(oxlir::Arity::Optional),
        Arity::Variadic => quote!(oxlir::Arity::Variadic),
    }
}

/// The constant of `Traits` for a name in camel case. The constant's own name, which rustc suggests for a typo, works too.
fn trait_constant(name: &syn::Ident) -> syn::Ident {
    let text = name.to_string();
    let words = if text.contains(char::is_lowercase) { crate::snake_case(&text) } else { text };
    format_ident!("{}", words.to_uppercase(), span = name.span())
}

fn optional(tokens: Option<TokenStream>) -> TokenStream {
    tokens.map_or(quote!(None), |tokens| quote!(Some(#tokens)))
}

fn value(declaration: &Declaration, field: &Field) -> TokenStream {
    let place = format_ident!("{}", declaration.place(field));
    let (name, arity, class, effects) = (field.label(), arity(field), &field.class, &field.effects);
    quote!(oxlir::ValueDef {
        name: #name,
        arity: #arity,
        place: oxlir::Place::#place,
        class: <#class as oxlir::TypeClass>::DEF,
        effects: &[#(oxlir::EffectKind::#effects),*],
    })
}

/// A compile-time check, reported at the field, that its class has only one type.
pub fn require_one_type(field: &Field, message: &str) -> TokenStream {
    let class = &field.class;
    let only = quote!(<#class as oxlir::TypeClass>::DEF.only);
    quote_spanned!(field.ident.span()=> const _: () = assert!(#only.is_some(), #message);)
}

/// A call of a hook, spanned so that a wrong signature is reported at the hook's name.
fn call(hook: &Expr, ident: &syn::Ident, rest: TokenStream) -> TokenStream {
    let here = |tokens: TokenStream| -> TokenStream {
        let relocate = |mut token: proc_macro2::TokenTree| {
            token.set_span(hook.span());
            token
        };
        tokens.into_iter().map(relocate).collect()
    };
    let rest = here(rest);
    quote_spanned!(hook.span()=> |op, #rest| #hook(#ident(op).into(), #rest))
}

fn property(declaration: &Declaration, slot: usize) -> TokenStream {
    let name = &declaration.slots[slot];
    let Some(field) = declaration.of_kind(Kind::Property).find(|field| field.index == slot) else {
        let class = quote!(<oxlir::I32ArrayAttr as oxlir::AttrClass>::DEF);
        let segments = quote!(oxlir::PropDef { name: #name, class: #class, optional: false, default: None });
        return if name == SEGMENT_SIZES { segments } else { quote!(oxlir::PropDef::HIDDEN) };
    };
    let (class, is_optional) = (&field.class, field.arity == Arity::Optional);
    let class = quote!(<#class as oxlir::AttrClass>);
    let default = optional(field.default.as_ref().map(|default| {
        quote!(oxlir::DefaultValue {
            make: |cx| #class::make(cx, #default),
            matches: |cx, attr| PartialEq::eq(&#class::get(cx, attr), &#default),
        })
    }));
    quote!(oxlir::PropDef { name: #name, class: #class::DEF, optional: #is_optional, default: #default })
}

pub fn rule(declaration: &Declaration, rule: &Rule) -> TokenStream {
    let (target, source) = (declaration.fields[rule.target].reference(), declaration.fields[rule.source].reference());
    let derive = optional(rule.derive.as_ref().map(|derive| quote!(#derive)));
    quote!(oxlir::TypeRule { target: #target, source: #source, derive: #derive })
}

fn syntax(declaration: &Declaration) -> Result<TokenStream> {
    let (options, ident) = (&declaration.options, &declaration.item.ident);
    match (&options.format, &options.parse, &options.print) {
        (None, None, None) => Ok(quote!(oxlir::Syntax::Generic)),
        (Some(text), None, None) => {
            format::compile(declaration, text).map(|format| quote!(oxlir::Syntax::Format(#format)))
        }
        (None, Some(parse), Some(print)) => {
            let print = call(print, ident, quote!(body, p));
            Ok(quote!(oxlir::Syntax::Hooks { parse: #parse, print: #print }))
        }
        (_, Some(hook), _) | (_, _, Some(hook)) => {
            Err(Error::new_spanned(hook, "give either `format`, or both `parse` and `print`"))
        }
    }
}

fn result_names(declaration: &Declaration) -> Option<TokenStream> {
    let ident = &declaration.item.ident;
    if let Some(hook) = &declaration.options.result_names {
        return Some(call(hook, ident, quote!(body, names)));
    }
    let name = |field: &Field| {
        let (index, name) = (field.index, field.name.as_ref()?);
        Some(quote!(if let Some(&first) = body.result_group(op, #index).first() { names.name(first, #name); }))
    };
    let named: Vec<_> = declaration.of_kind(Kind::Result).filter_map(name).collect();
    (!named.is_empty()).then(|| quote!(|op, body, names| { #(#named)* }))
}

pub fn expand(declaration: &Declaration) -> TokenStream {
    let Declaration { name, item, options, .. } = declaration;
    let ident = &item.ident;
    let docs = item
        .attrs
        .iter()
        .filter(|attr| attr.path().is_ident("doc"))
        .filter_map(|attr| Some(&attr.meta.require_name_value().ok()?.value));
    let traits = options.traits.iter().filter(|name| !COMPILE_TIME_TRAITS.iter().any(|settled| *name == settled));
    let traits = traits.map(trait_constant);
    let [operands, results] =
        [Kind::Operand, Kind::Result].map(|kind| declaration.of_kind(kind).map(|field| value(declaration, field)));
    let properties = (0..declaration.slots.len()).map(|slot| property(declaration, slot));
    let regions = declaration.of_kind(Kind::Region).map(|field| {
        let (name, arity, blocks) = (field.label(), arity(field), &field.class);
        quote!(oxlir::RegionDef { name: #name, arity: #arity, blocks: oxlir::BlockCount::#blocks })
    });
    let successors = declaration.of_kind(Kind::Successor).map(arity);
    let segment_slot = optional(declaration.segment_slot().map(|slot| quote!(#slot)));
    let rules = declaration.rules.iter().map(|each| rule(declaration, each));
    let parents = &options.parents;
    let terminator = optional(options.terminator.as_ref().map(|op| quote!(|| <#op as oxlir::TypedOp>::DEF)));
    let default_dialect = options.default_dialect.as_ref().map_or(quote!(""), |dialect| quote!(#dialect));
    // The op stands even if its syntax is wrong, so that its uses add no errors of their own.
    let syntax = syntax(declaration).unwrap_or_else(|error| {
        let error = error.into_compile_error();
        quote!({ #error })
    });
    let inferred = declaration.fields.iter().filter(|field| field.is_inferred);
    let checks = inferred.map(|field| require_one_type(field, "`#[inferred]` needs a class that has only one type"));
    let hook = |hook: &Option<Expr>| optional(hook.as_ref().map(|hook| call(hook, ident, quote!(v))));
    let [custom_if, verify, verify_regions] = [&options.custom_if, &options.verify, &options.verify_regions].map(hook);
    let result_names = optional(result_names(declaration));
    let interfaces = options.interfaces.iter().map(|(interface, model)| quote!(oxlir::model!(#interface = #model)));
    quote! {
        #(#checks)*

        // A hook takes either the typed view or a plain `Op`.
        #[allow(clippy::useless_conversion)]
        const _: () = {
            static DEF: oxlir::OpDef = oxlir::OpDef {
                name: #name,
                doc: concat!(#(#docs, "\n"),*),
                traits: oxlir::Traits::NONE #(.with(oxlir::Traits::#traits))*,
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

            impl oxlir::TypedOp for #ident {
                const DEF: &'static oxlir::OpDef = &DEF;

                #[inline]
                fn from_op_unchecked(op: oxlir::Op) -> Self {
                    Self(op)
                }

                #[inline]
                fn op(self) -> oxlir::Op {
                    self.0
                }
            }
        };
    }
}
