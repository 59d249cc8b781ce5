//! Emitting the typed view: accessors, setters and builders.

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote};
use syn::Ident;

use super::declaration::{Arity, Declaration, Field, Kind};

pub fn expand(declaration: &Declaration) -> TokenStream {
    let syn::ItemStruct { attrs, vis, ident, .. } = &declaration.item;
    let members = declaration.fields.iter().map(|field| members(declaration, field));
    let builders = builders(declaration);
    quote! {
        #(#attrs)*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #vis struct #ident(oxlir::Op);

        impl From<#ident> for oxlir::Op {
            #[inline]
            fn from(view: #ident) -> Self {
                view.0
            }
        }

        #[allow(dead_code, clippy::wrong_self_convention)]
        impl #ident {
            #(#members)*
        }

        #builders
    }
}

fn members(declaration: &Declaration, field: &Field) -> TokenStream {
    let (ident, label, docs) = (&field.ident, field.label(), &field.docs);
    let summary = format!("The op's `{label}`.");
    let docs = if docs.is_empty() { quote!(#[doc = #summary]) } else { quote!(#(#docs)*) };
    let (output, read) = accessor(declaration, field);
    let constant = (!matches!(field.kind, Kind::Region | Kind::Successor)).then(|| {
        let (name, reference) = (format_ident!("{}", label.to_uppercase()), field.reference());
        let doc = format!("Names the field `{label}` to parsers, printers and editors.");
        quote!(#[doc = #doc] pub const #name: oxlir::Field = #reference;)
    });
    let setters = match field.kind {
        Kind::Property => Some(setters(field)),
        Kind::Region if field.arity == Arity::One && !declaration.has_trait("Function") => Some(filler(field)),
        _ => None,
    };
    quote! {
        #constant
        #docs
        #[inline]
        pub fn #ident(self, body: &oxlir::Body) -> #output { #read }
        #setters
    }
}

/// The accessor's type and code.
fn accessor(declaration: &Declaration, field: &Field) -> (TokenStream, TokenStream) {
    let index = field.index;
    let pick = |item: TokenStream, all: TokenStream| match field.arity {
        Arity::One => (item, quote!(#all[0])),
        Arity::Optional => (quote!(Option<#item>), quote!(#all.first().copied())),
        Arity::Variadic => (quote!(&[#item]), all),
    };
    let from = |all: TokenStream| quote!((&#all[#index..]));
    let fixed_place = || declaration.place(field) == "Fixed";
    match field.kind {
        Kind::Operand if fixed_place() => (quote!(oxlir::Value), quote!(body.operands(self.0)[#index])),
        Kind::Result if fixed_place() => (quote!(oxlir::Value), quote!(body.results(self.0)[#index])),
        Kind::Operand => pick(quote!(oxlir::Value), quote!(body.operand_group(self.0, #index))),
        Kind::Result => pick(quote!(oxlir::Value), quote!(body.result_group(self.0, #index))),
        Kind::Successor => pick(quote!(oxlir::Block), from(quote!(body.successors(self.0)))),
        Kind::Region if declaration.has_trait("Function") => {
            let (item, read) = pick(quote!(oxlir::Region), from(quote!(regions)));
            (quote!((&oxlir::Body, #item)), quote!(let (holder, regions) = body.at(self.0).regions(); (holder, #read)))
        }
        Kind::Region => pick(quote!(oxlir::Region), from(quote!(body.regions(self.0)))),
        Kind::Property if field.is_flag => (quote!(bool), quote!(body.properties(self.0)[#index].is_some())),
        Kind::Property => {
            let class = class(field);
            let (value, read) = (
                quote!(#class::Value<'_>),
                quote!(body.properties(self.0)[#index].map(|attr| #class::get(body.cx(), attr))),
            );
            match (&field.default, field.arity) {
                (Some(default), _) => (value, quote!(#read.unwrap_or(#default))),
                (None, Arity::One) => (value, quote!(#read.expect("the op lacks a required property"))),
                (None, _) => (quote!(Option<#value>), read),
            }
        }
    }
}

fn class(field: &Field) -> TokenStream {
    let class = &field.class;
    quote!(<#class as oxlir::AttrClass>)
}

fn setters(field: &Field) -> TokenStream {
    let (label, slot, class) = (field.label(), field.index, class(field));
    let (set, with) = (format_ident!("set_{label}"), format_ident!("with_{label}"));
    let (set_doc, with_doc) = (format!("Sets `{label}`."), format!("Sets `{label}` on an op that is being built."));
    let (value, attr) = match field.is_flag {
        true => (quote!(bool), quote!(value.then_some(oxlir::Attribute::UNIT))),
        false => (quote!(#class::Value<'_>), quote!(Some(#class::make(body.cx(), value)))),
    };
    quote! {
        #[doc = #set_doc]
        #[inline]
        pub fn #set(self, body: &mut oxlir::Body, value: #value) {
            let attr = #attr;
            body.set_property(self.0, #slot, attr);
        }

        #[doc = #with_doc]
        #[inline]
        pub fn #with(self, b: &oxlir::Builder<'_>, value: #value) -> Self {
            b.edit(|body| self.#set(body, value));
            self
        }
    }
}

fn filler(field: &Field) -> TokenStream {
    let (with, index) = (format_ident!("with_{}", field.label()), field.index);
    let doc =
        format!("Gives `{}` a block with these arguments, which `scope` fills: see `Builder::fill`.", field.label());
    quote! {
        #[doc = #doc]
        #[track_caller]
        pub fn #with<Yielded: oxlir::IntoValues>(
            self,
            b: &oxlir::Builder<'_>,
            arguments: &[oxlir::Type],
            scope: impl FnOnce(&[oxlir::Value]) -> Yielded,
        ) -> Self {
            b.fill(self.0, #index, arguments, scope);
            self
        }
    }
}

/// Whether a builder can tell the result's type by itself.
fn is_inferred(declaration: &Declaration, position: usize) -> bool {
    let field = &declaration.fields[position];
    let given = |source: &Field| source.arity == Arity::One && source.kind != Kind::Result;
    let by_rule = declaration
        .rules
        .iter()
        .find(|rule| rule.target == position)
        .is_some_and(|rule| given(&declaration.fields[rule.source]));
    field.arity == Arity::One && (by_rule || field.has_fixed_class())
}

/// `Op::build`, and the free function that is named after the op.
fn builders(declaration: &Declaration) -> TokenStream {
    let (mut names, mut types) = (Vec::new(), Vec::new());
    let (mut operands, mut properties, mut results, mut successors) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    let mut variadic_regions = quote!(0);
    // Hygienic, so that a field may have the same name.
    let builder = Ident::new("builder", Span::mixed_site());
    for (position, field) in declaration.fields.iter().enumerate() {
        let name = &field.ident;
        let list = |item: TokenStream| match field.arity {
            Arity::One => (item, quote!(&[#name])),
            Arity::Optional => (quote!(Option<#item>), quote!(#name.as_slice())),
            Arity::Variadic => (quote!(&[#item]), quote!(#name)),
        };
        let mut pass = |(ty, slice): (TokenStream, TokenStream)| {
            names.push(name);
            types.push(ty);
            slice
        };
        match field.kind {
            Kind::Operand => operands.push(pass(list(quote!(oxlir::Value)))),
            Kind::Successor => successors.push(pass(list(quote!(oxlir::Block)))),
            Kind::Result if is_inferred(declaration, position) => results.push(quote!(None)),
            Kind::Result => {
                let slice = pass(list(quote!(oxlir::Type)));
                results.push(quote!(Some(#slice)));
            }
            Kind::Property if field.arity == Arity::One && field.default.is_none() => {
                let (class, slot) = (class(field), field.index);
                properties.push(pass((quote!(#class::Value<'_>), quote!((#slot, #class::make(#builder.cx(), #name))))));
            }
            Kind::Region if field.arity == Arity::Variadic => variadic_regions = pass((quote!(usize), quote!(#name))),
            Kind::Property | Kind::Region => {}
        }
    }
    let syn::ItemStruct { vis, ident, .. } = &declaration.item;
    let attributes = quote!(#[track_caller] #[inline] #[allow(dead_code, clippy::too_many_arguments)]);
    let parameters = quote!(#builder: &oxlir::Builder<'_>, #(#names: #types),*);
    let function = function_name(declaration).map(|function| {
        let doc = format!("Builds [`{}`]({ident}).", declaration.name.value());
        let built = quote!(#ident::build(#builder, #(#names),*));
        let arities: Vec<_> = declaration.of_kind(Kind::Result).map(|field| field.arity).collect();
        let (output, code) = match arities.as_slice() {
            [Arity::One] if declaration.of_kind(Kind::Region).next().is_none() => {
                (quote!(oxlir::Value), quote!(#builder.result(#built)))
            }
            _ => (quote!(#ident), built),
        };
        quote!(#[doc = #doc] #attributes #vis fn #function(#parameters) -> #output { #code })
    });
    quote! {
        impl #ident {
            /// Builds the op, with empty regions and default properties. Result fields take their types.
            #attributes
            pub fn build(#parameters) -> Self {
                let def = <Self as oxlir::TypedOp>::DEF;
                Self(#builder.declared(def, &[#(#operands),*], &[#(#properties),*], &[#(#results),*], &[#(#successors),*], #variadic_regions))
            }
        }

        #function
    }
}

/// By default the op's name without its dialect, with `_` for dots and after a Rust keyword.
fn function_name(declaration: &Declaration) -> Option<TokenStream> {
    if let Some(chosen) = &declaration.options.builder {
        return Some(quote!(#chosen)).filter(|name| name.to_string() != "false");
    }
    let name = declaration.name.value().split_once('.')?.1.replace(|c: char| !c.is_alphanumeric(), "_");
    let ident = syn::parse_str::<Ident>(&name).unwrap_or_else(|_| format_ident!("{name}_"));
    Some(quote!(#ident))
}
