//! `#[keywords]` and `#[flag_set]`: Rust values that are stored as integers and written as words.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::ext::IdentExt;
use syn::parse::Parser;
use syn::{Error, Ident, ItemEnum, LitInt, LitStr, Result};

use crate::params::full_name;

#[derive(Default)]
struct Options {
    is_i32: bool,
    /// The dialect attribute that holds the integer.
    attr: Option<LitStr>,
    separator: Option<LitStr>,
}

struct Case {
    ident: Ident,
    attrs: Vec<syn::Attribute>,
    keyword: String,
    value: u64,
}

struct Declaration {
    options: Options,
    item: ItemEnum,
    cases: Vec<Case>,
}

fn snake_case(ident: &Ident) -> String {
    crate::snake_case(&ident.unraw().to_string())
}

fn parse_options(arguments: TokenStream, is_flag_set: bool) -> Result<Options> {
    let mut options = Options::default();
    let parser = syn::meta::parser(|meta| {
        match meta.path.require_ident()?.to_string().as_str() {
            "i32" => options.is_i32 = true,
            "i64" => options.is_i32 = false,
            "attr" => options.attr = Some(full_name(meta.value()?.parse()?)?),
            "separator" if is_flag_set => options.separator = Some(meta.value()?.parse()?),
            _ => return Err(meta.error("expected `i32`, `i64`, `attr`, or for a flag set, `separator`")),
        }
        Ok(())
    });
    parser.parse2(arguments)?;
    match &options.separator {
        Some(separator) if !matches!(separator.value().trim(), "," | "|") => {
            Err(Error::new(separator.span(), "a separator is `,` or `|`, with any spaces"))
        }
        _ => Ok(options),
    }
}

impl Case {
    /// `next_value` is the value of a variant that states none.
    fn new(variant: &syn::Variant, next_value: u64) -> Result<Self> {
        if !variant.fields.is_empty() {
            return Err(Error::new_spanned(variant, "a case cannot have fields"));
        }
        let (renames, mut attrs): (Vec<_>, Vec<_>) =
            variant.attrs.iter().cloned().partition(|attr| attr.path().is_ident("keyword"));
        let keyword = match renames.first() {
            Some(rename) => rename.parse_args::<LitStr>()?.value(),
            None => snake_case(&variant.ident),
        };
        if !attrs.iter().any(|attr| attr.path().is_ident("doc")) {
            let summary = format!("`{keyword}`");
            attrs.push(syn::parse_quote!(#[doc = #summary]));
        }
        let value = match &variant.discriminant {
            Some((_, value)) => syn::parse2::<LitInt>(quote!(#value))?.base10_parse()?,
            None => next_value,
        };
        Ok(Self { ident: variant.ident.clone(), attrs, keyword, value })
    }
}

impl Declaration {
    fn parse(arguments: TokenStream, item: TokenStream, is_flag_set: bool) -> Result<Self> {
        let (options, item) = (parse_options(arguments, is_flag_set)?, syn::parse2::<ItemEnum>(item)?);
        let mut cases: Vec<Case> = Vec::new();
        for variant in &item.variants {
            if is_flag_set && variant.discriminant.is_none() {
                return Err(Error::new_spanned(variant, "a flag needs its bits, as in `Nuw = 2`"));
            }
            let case = Case::new(variant, cases.last().map_or(0, |last| last.value.wrapping_add(1)))?;
            if cases.iter().any(|earlier| earlier.keyword == case.keyword) {
                return Err(Error::new_spanned(variant, format!("the keyword `{}` is already taken", case.keyword)));
            }
            if options.is_i32 && u32::try_from(case.value).is_err() {
                return Err(Error::new_spanned(variant, "the value does not fit in 32 bits"));
            }
            cases.push(case);
        }
        Ok(Self { options, item, cases })
    }

    /// The descriptor and the traits. They turn `bits` into a value with `decode`, and `value` into bits with `encode`.
    fn shared_items(&self, separator: Option<String>, decode: TokenStream, encode: TokenStream) -> TokenStream {
        let ident = &self.item.ident;
        let (keywords, values) =
            (self.cases.iter().map(|case| &case.keyword), self.cases.iter().map(|case| case.value));
        let int_type = if self.options.is_i32 { quote!(I32) } else { quote!(I64) };
        let listed: Vec<_> = keywords.clone().map(String::as_str).collect();
        let description =
            format!("{} [{}]", if separator.is_some() { "flags from" } else { "one of" }, listed.join(", "));
        let separator = separator.map_or(quote!(None), |separator| quote!(Some(#separator)));
        let wrapper = if self.options.attr.is_some() { quote!(Some(&WRAPPER)) } else { quote!(None) };
        let wrapper_items = self.options.attr.as_ref().map(|name| wrapper_items(ident, name, &int_type));
        quote! {
            const _: () = {
                static ENUM: oxlir::EnumDef = oxlir::EnumDef {
                    cases: &[#((#keywords, #values)),*],
                    separator: #separator,
                    int_type: oxlir::Type::#int_type,
                    wrapper: #wrapper,
                };

                #wrapper_items

                impl oxlir::AttrClass for #ident {
                    type Value<'a> = Self;

                    const DEF: oxlir::AttrClassDef = oxlir::AttrClassDef {
                        description: #description,
                        accepts: |cx, attr| ENUM.accepts(cx, attr),
                        starts: |reader| ENUM.starts(reader),
                        parse: |reader| ENUM.parse(reader),
                        print: |writer, attr| ENUM.print(writer, attr),
                    };

                    #[inline]
                    fn get(cx: &oxlir::Context, attr: oxlir::Attribute) -> Self {
                        ENUM.value(cx, attr).and_then(|bits| #decode).expect(concat!("expected ", #description))
                    }

                    fn make(cx: &oxlir::Context, value: Self) -> oxlir::Attribute {
                        ENUM.make(cx, #encode)
                    }
                }

                impl std::fmt::Display for #ident {
                    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                        let value = *self;
                        ENUM.format(#encode, f)
                    }
                }
            };
        }
    }
}

fn wrapper_items(ident: &Ident, name: &LitStr, int_type: &TokenStream) -> TokenStream {
    let class = format_ident!("{int_type}Attr");
    quote! {
        static WRAPPER: oxlir::ParamDef = oxlir::ParamDef {
            name: #name,
            is_type: false,
            self_type: None,
            params: &[<oxlir::#class as oxlir::AttrClass>::DEF],
            syntax: oxlir::ParamSyntax::Hooks {
                parse: |reader| ENUM.parse(reader).map(|attr| Some(attr.into())),
                print: |writer, value| ENUM.print(writer, value.unwrap_attr()),
            },
            verify: None,
        };

        #[allow(dead_code)]
        impl #ident {
            /// The declaration of the dialect attribute, for a registry.
            pub const ATTR: &'static oxlir::ParamDef = &WRAPPER;
        }
    }
}

pub fn keywords(arguments: TokenStream, item: TokenStream) -> Result<TokenStream> {
    let declaration = Declaration::parse(arguments, item, false)?;
    let Declaration { item: ItemEnum { attrs, vis, ident, .. }, cases, .. } = &declaration;
    let case_attrs = cases.iter().map(|case| &case.attrs);
    let idents: Vec<_> = cases.iter().map(|case| &case.ident).collect();
    let keywords: Vec<_> = cases.iter().map(|case| &case.keyword).collect();
    let values: Vec<_> = cases.iter().map(|case| case.value).collect();
    let decode = quote!(match bits { #(#values => Some(Self::#idents),)* _ => None });
    let shared = declaration.shared_items(None, decode, quote!(value as u64));
    Ok(quote! {
        #(#attrs)*
        #[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
        #[repr(u64)]
        #vis enum #ident { #(#(#case_attrs)* #idents = #values,)* }

        #[allow(dead_code)]
        impl #ident {
            /// Every case, in the order of declaration.
            pub const ALL: &'static [Self] = &[#(Self::#idents),*];

            /// The word for this case in the text format.
            pub fn keyword(self) -> &'static str {
                match self { #(Self::#idents => #keywords,)* }
            }

            /// The case that is written `keyword`.
            pub fn from_keyword(keyword: &str) -> Option<Self> {
                Self::ALL.iter().copied().find(|case| case.keyword() == keyword)
            }
        }

        #shared
    })
}

pub fn flag_set(arguments: TokenStream, item: TokenStream) -> Result<TokenStream> {
    let declaration = Declaration::parse(arguments, item, true)?;
    let Declaration { item: ItemEnum { attrs, vis, ident, .. }, cases, options } = &declaration;
    let constants = cases.iter().map(|Case { ident, attrs, value, .. }| {
        let name = Ident::new(&snake_case(ident).to_uppercase(), ident.span());
        quote!(#(#attrs)* pub const #name: Self = Self(#value);)
    });
    let all_bits = cases.iter().fold(0, |bits, case| bits | case.value);
    let separator = options.separator.as_ref().map_or(", ".into(), LitStr::value);
    let shared = declaration.shared_items(Some(separator), quote!(Self::from_bits(bits)), quote!(value.0));
    Ok(quote! {
        #(#attrs)*
        #[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default)]
        #vis struct #ident(u64);

        #[allow(dead_code)]
        impl #ident {
            #(#constants)*

            /// The set as a number.
            pub const fn bits(self) -> u64 {
                self.0
            }

            /// The set with these bits, if each of them is a flag.
            pub const fn from_bits(bits: u64) -> Option<Self> {
                if bits & !#all_bits == 0 { Some(Self(bits)) } else { None }
            }

            /// Whether every flag of `other` is set.
            pub const fn contains(self, other: Self) -> bool {
                self.0 & other.0 == other.0
            }

            /// Whether no flag is set.
            pub const fn is_empty(self) -> bool {
                self.0 == 0
            }
        }

        impl std::ops::BitOr for #ident {
            type Output = Self;

            fn bitor(self, other: Self) -> Self {
                Self(self.0 | other.0)
            }
        }

        impl std::ops::BitAnd for #ident {
            type Output = Self;

            fn bitand(self, other: Self) -> Self {
                Self(self.0 & other.0)
            }
        }

        #shared
    })
}
