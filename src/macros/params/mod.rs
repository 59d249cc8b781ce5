//! `#[dialect_type]` and `#[dialect_attr]`: a static declaration, and a typed view of its instances.

mod format;

use proc_macro2::TokenStream;
use quote::quote;
use syn::ext::IdentExt;
use syn::parse::{Parse, ParseStream};
use syn::{Error, Expr, Ident, ItemStruct, LitStr, Result, Token};

use crate::mistakes;

struct Options {
    name: LitStr,
    format: Option<LitStr>,
    parse: Option<Expr>,
    print: Option<Expr>,
    verify: Option<Expr>,
}

/// Refuses a name that lacks its dialect.
pub fn full_name(name: LitStr) -> Result<LitStr> {
    match name.value().split_once('.') {
        Some((dialect, mnemonic)) if !dialect.is_empty() && !mnemonic.is_empty() => Ok(name),
        _ => Err(Error::new(name.span(), "expected a name of the form \"dialect.name\"")),
    }
}

impl Parse for Options {
    fn parse(input: ParseStream<'_>) -> Result<Self> {
        let mut options =
            Self { name: full_name(input.parse()?)?, format: None, parse: None, print: None, verify: None };
        let mut seen = Vec::new();
        while input.parse::<Option<Token![,]>>()?.is_some() && !input.is_empty() {
            let key = mistakes::new_option(input, &mut seen)?;
            input.parse::<Token![=]>()?;
            match &*key.to_string() {
                "format" => options.format = Some(input.parse()?),
                "parse" => options.parse = Some(input.parse()?),
                "print" => options.print = Some(input.parse()?),
                "verify" => options.verify = Some(input.parse()?),
                _ => return Err(Error::new(key.span(), "expected `format`, `parse`, `print` or `verify`")),
            }
        }
        Ok(options)
    }
}

struct Field {
    ident: Ident,
    docs: Vec<syn::Attribute>,
    class: syn::Type,
    optional: bool,
}

impl Field {
    fn new(field: &syn::Field) -> Result<Self> {
        let ident = field.ident.clone().ok_or_else(|| Error::new_spanned(field, "a parameter needs a name"))?;
        let inner = option_argument(&field.ty);
        Ok(Self {
            ident,
            docs: field.attrs.clone(),
            class: inner.unwrap_or(&field.ty).clone(),
            optional: inner.is_some(),
        })
    }

    fn label(&self) -> String {
        self.ident.unraw().to_string()
    }

    fn class(&self) -> TokenStream {
        let class = &self.class;
        quote!(<#class as oxlir::AttrClass>)
    }

    fn value_type(&self) -> TokenStream {
        let class = self.class();
        if self.optional { quote!(Option<#class::Value<'_>>) } else { quote!(#class::Value<'_>) }
    }

    /// The `Option<Attribute>` for an argument with the name of this field.
    fn stored(&self) -> TokenStream {
        let (ident, class) = (&self.ident, self.class());
        if self.optional {
            quote!(#ident.map(|value| #class::make(cx, value)))
        } else {
            quote!(Some(#class::make(cx, #ident)))
        }
    }

    fn accessor(&self, index: usize) -> TokenStream {
        let Self { ident, docs, .. } = self;
        let (class, value_type) = (self.class(), self.value_type());
        let summary = docs.is_empty().then(|| format!("The parameter `{}`.", self.label())).into_iter();
        let required = (!self.optional).then(|| quote!(.expect("a required parameter is missing")));
        quote! {
            #(#[doc = #summary])*
            #(#docs)*
            pub fn #ident(self, cx: &oxlir::Context) -> #value_type {
                let param = self.0.params_of(cx, Self::DEF).and_then(|params| params[#index]);
                param.map(|param| #class::get(cx, param)) #required
            }
        }
    }
}

fn option_argument(ty: &syn::Type) -> Option<&syn::Type> {
    let syn::Type::Path(path) = ty else { return None };
    let segment = path.path.segments.last().filter(|segment| segment.ident == "Option")?;
    let syn::PathArguments::AngleBracketed(arguments) = &segment.arguments else { return None };
    if let syn::GenericArgument::Type(inner) = arguments.args.first()? { Some(inner) } else { None }
}

/// `view` makes the typed view of a `TypeOrAttr` called `value`.
fn syntax(options: &Options, fields: &[Field], handle: &TokenStream, view: &TokenStream) -> Result<TokenStream> {
    match (&options.format, &options.parse, &options.print) {
        (format, None, None) => {
            let text = format.as_ref().map(LitStr::value).unwrap_or_default();
            let span = format.as_ref().unwrap_or(&options.name).span();
            let elements = format::compile(&text, fields).map_err(|message| Error::new(span, message))?;
            Ok(quote!(oxlir::ParamSyntax::Format(#elements)))
        }
        (None, Some(parse), Some(print)) => Ok(quote!(oxlir::ParamSyntax::Hooks {
            parse: |reader| (#parse)(reader).map(|value: Option<#handle>| value.map(Into::into)),
            print: |writer, value| (#print)(writer, #view),
        })),
        _ => Err(Error::new(options.name.span(), "give either `format`, or both `parse` and `print`")),
    }
}

fn type_class(ident: &Ident, name: &LitStr, fields: &[Field]) -> TokenStream {
    let only = if fields.is_empty() { quote!(Some(Self::new)) } else { quote!(None) };
    quote! {
        impl oxlir::TypeClass for #ident {
            const DEF: oxlir::TypeClassDef = oxlir::TypeClassDef {
                description: concat!("!", #name, " type"),
                accepts: |cx, ty| Self::cast(cx, ty).is_some(),
                only: #only,
            };
        }
    }
}

fn attr_class(ident: &Ident, name: &LitStr) -> TokenStream {
    quote! {
        impl #ident {
            /// The declaration, under the name that an enumeration has it too.
            #[doc(hidden)]
            #[allow(dead_code)]
            pub const ATTR: &'static oxlir::ParamDef = Self::DEF;
        }

        impl oxlir::AttrClass for #ident {
            type Value<'a> = Self;

            const DEF: oxlir::AttrClassDef = oxlir::AttrClassDef {
                description: concat!("#", #name, " attribute"),
                accepts: |cx, attr| Self::cast(cx, attr).is_some(),
                starts: |reader| matches!(reader.peek(), b'<' | b'#'),
                parse: |reader| reader.short_attr(#ident::DEF),
                print: |writer, attr| writer.short_attr(attr),
            };

            fn get(_: &oxlir::Context, attr: oxlir::Attribute) -> Self {
                Self(attr)
            }

            fn make(_: &oxlir::Context, value: Self) -> oxlir::Attribute {
                value.0
            }
        }
    }
}

pub fn expand(arguments: TokenStream, item: TokenStream, is_type: bool) -> Result<TokenStream> {
    let options: Options = syn::parse2(arguments)?;
    let item = syn::parse2(item)?;
    mistakes::check_struct(&item, &["new", "view", "cast", "cx"])?;
    let ItemStruct { attrs, vis, ident, fields, .. } = item;
    let fields = fields.iter().map(Field::new).collect::<Result<Vec<_>>>()?;
    let name = &options.name;
    let (handle, view, class) = if is_type {
        (quote!(oxlir::Type), quote!(#ident(value.unwrap_type())), type_class(&ident, name, &fields))
    } else {
        (quote!(oxlir::Attribute), quote!(#ident(value.unwrap_attr())), attr_class(&ident, name))
    };
    let syntax = syntax(&options, &fields, &handle, &view)?;
    let verify = options.verify.as_ref().map_or(quote!(None), |verify| quote!(Some(|cx, value| #verify(cx, #view))));
    let (classes, stored) = (fields.iter().map(Field::class), fields.iter().map(Field::stored));
    let names: Vec<_> = fields.iter().map(|field| &field.ident).collect();
    let value_types = fields.iter().map(Field::value_type);
    let parameters = quote!(cx: &oxlir::Context, #(#names: #value_types),*);
    let self_type =
        fields.iter().position(|field| field.ident == "self_type").map_or(quote!(None), |index| quote!(Some(#index)));
    let accessors = fields.iter().enumerate().map(|(index, field)| field.accessor(index));
    Ok(quote! {
        #(#attrs)*
        #[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
        #vis struct #ident(#handle);

        #[allow(dead_code, clippy::new_ret_no_self, clippy::too_many_arguments)]
        impl #ident {
            /// The declaration, for a registry.
            pub const DEF: &'static oxlir::ParamDef = {
                static DEF: oxlir::ParamDef = oxlir::ParamDef {
                    name: #name,
                    is_type: #is_type,
                    params: &[#(#classes::DEF),*],
                    self_type: #self_type,
                    syntax: #syntax,
                    verify: #verify,
                };
                &DEF
            };

            /// The instance with these parameters.
            pub fn new(#parameters) -> #handle {
                #handle::dialect(cx, Self::DEF, &[#(#stored),*])
            }

            /// Like `new`, as the typed view, which is what builders take for an attribute.
            #[inline]
            pub fn view(#parameters) -> Self {
                Self(Self::new(cx, #(#names),*))
            }

            /// The typed view of `value`, if it is an instance.
            pub fn cast(cx: &oxlir::Context, value: #handle) -> Option<Self> {
                value.params_of(cx, Self::DEF).map(|_| Self(value))
            }

            #(#accessors)*
        }

        impl From<#ident> for #handle {
            fn from(view: #ident) -> Self {
                view.0
            }
        }

        #class
    })
}
