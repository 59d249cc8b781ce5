//! Reading an op's declaration.

use proc_macro2::TokenStream;
use quote::quote;
use syn::parse::{ParseStream, Parser};
use syn::punctuated::Punctuated;
use syn::{Error, Expr, Ident, LitStr, Path, Result, Token, parenthesized, parse_quote};

use crate::mistakes::unknown_name;

#[rustfmt::skip]
const OPTIONS: [&str; 13] = [
    "format", "parse", "print", "custom_if", "verify", "verify_regions", "result_names", "terminator", "default_dialect",
    "builder", "traits", "parents", "implements",
];

/// Type classes with one type, which a builder therefore does not ask for.
const FIXED_CLASSES: [&str; 6] = ["Index", "I1", "I32", "I64", "F32", "F64"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Operand,
    Result,
    Property,
    Region,
    Successor,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Arity {
    One,
    Optional,
    Variadic,
}

pub struct Field {
    pub ident: Ident,
    pub docs: Vec<syn::Attribute>,
    pub kind: Kind,
    pub arity: Arity,
    /// Its position among the fields of its kind; for a property, its slot.
    pub index: usize,
    /// The type class or attribute class; for a region, the variant of `BlockCount`.
    pub class: syn::Type,
    /// A unit property, which is there or not.
    pub is_flag: bool,
    /// A result marked `#[inferred]`: its class has one type.
    pub is_inferred: bool,
    /// A property's name in text, or the printed name of a result.
    pub name: Option<String>,
    pub default: Option<Expr>,
    pub effects: Vec<Ident>,
    /// The field that this one's type follows from, and the function between them.
    rule: Option<(Ident, Option<Expr>)>,
}

/// A `TypeRule`, by positions in `Declaration::fields`.
#[derive(Clone)]
pub struct Rule {
    pub target: usize,
    pub source: usize,
    pub derive: Option<Expr>,
}

#[derive(Default)]
pub struct Options {
    pub format: Option<LitStr>,
    pub parse: Option<Expr>,
    pub print: Option<Expr>,
    pub custom_if: Option<Expr>,
    pub verify: Option<Expr>,
    pub verify_regions: Option<Expr>,
    pub result_names: Option<Expr>,
    pub terminator: Option<Expr>,
    pub default_dialect: Option<Expr>,
    /// The name of the free builder function, or `false`.
    pub builder: Option<Expr>,
    pub traits: Vec<Ident>,
    pub parents: Vec<Expr>,
    pub interfaces: Vec<(Path, Expr)>,
}

pub struct Declaration {
    pub name: LitStr,
    pub item: syn::ItemStruct,
    pub options: Options,
    pub fields: Vec<Field>,
    pub rules: Vec<Rule>,
    /// The name of each property slot, in order.
    pub slots: Vec<String>,
}

pub const SEGMENT_SIZES: &str = "operandSegmentSizes";

fn list<T>(input: ParseStream<'_>, item: fn(ParseStream<'_>) -> Result<T>) -> Result<impl Iterator<Item = T> + use<T>> {
    let content;
    parenthesized!(content in input);
    Ok(Punctuated::<T, Token![,]>::parse_terminated_with(&content, item)?.into_iter())
}

fn value<T: syn::parse::Parse>(input: ParseStream<'_>) -> Result<T> {
    input.parse::<Token![=]>()?;
    input.parse()
}

fn parse_options(input: ParseStream<'_>) -> Result<(LitStr, Options)> {
    let (name, mut options, mut seen) = (crate::params::full_name(input.parse()?)?, Options::default(), Vec::new());
    while input.parse::<Option<Token![,]>>()?.is_some() && !input.is_empty() {
        let key = crate::mistakes::new_option(input, &mut seen)?;
        match key.to_string().as_str() {
            "format" => options.format = Some(value(input)?),
            "parse" => options.parse = Some(value(input)?),
            "print" => options.print = Some(value(input)?),
            "custom_if" => options.custom_if = Some(value(input)?),
            "verify" => options.verify = Some(value(input)?),
            "verify_regions" => options.verify_regions = Some(value(input)?),
            "result_names" => options.result_names = Some(value(input)?),
            "terminator" => options.terminator = Some(value(input)?),
            "default_dialect" => options.default_dialect = Some(value(input)?),
            "builder" => options.builder = Some(value(input)?),
            "traits" => options.traits.extend(list(input, |item| item.parse::<Ident>())?),
            "parents" => options.parents.extend(list(input, |item| item.parse::<Expr>())?),
            "implements" => options.interfaces.extend(list(input, |item| Ok((item.parse()?, value(item)?)))?),
            other => return Err(Error::new(key.span(), unknown_name("an op has no option", other, OPTIONS))),
        }
    }
    Ok((name, options))
}

/// The last segment of a type's path, looking through the groups that `macro_rules!` adds.
fn last_segment(ty: &syn::Type) -> Option<&syn::PathSegment> {
    match ty {
        syn::Type::Group(group) => last_segment(&group.elem),
        syn::Type::Path(path) => path.path.segments.last(),
        _ => None,
    }
}

impl Field {
    fn parse(field: &syn::Field) -> Result<Self> {
        let unknown = || {
            let kinds = "Operand<_>, OptionalOperand<_>, Operands<_>, Output<_>, OptionalOutput<_>, Outputs<_>, Prop<_>, \
                         OptionalProp<_>, Flag, AnyRegion, AnyRegions, SingleBlock, SingleBlocks, OptionalBlock, Successor, Successors";
            Error::new_spanned(&field.ty, format!("expected one of {kinds}"))
        };
        let segment = last_segment(&field.ty).ok_or_else(unknown)?;
        let argument = || match &segment.arguments {
            syn::PathArguments::AngleBracketed(arguments) => {
                syn::parse2(quote::ToTokens::to_token_stream(&arguments.args))
            }
            _ => Err(unknown()),
        };
        let (kind, arity, class) = match segment.ident.to_string().as_str() {
            "Operand" => (Kind::Operand, Arity::One, argument()?),
            "OptionalOperand" => (Kind::Operand, Arity::Optional, argument()?),
            "Operands" => (Kind::Operand, Arity::Variadic, argument()?),
            "Output" => (Kind::Result, Arity::One, argument()?),
            "OptionalOutput" => (Kind::Result, Arity::Optional, argument()?),
            "Outputs" => (Kind::Result, Arity::Variadic, argument()?),
            "Prop" => (Kind::Property, Arity::One, argument()?),
            "OptionalProp" => (Kind::Property, Arity::Optional, argument()?),
            "Flag" => (Kind::Property, Arity::Optional, parse_quote!(oxlir::UnitAttr)),
            "AnyRegion" => (Kind::Region, Arity::One, parse_quote!(Any)),
            "AnyRegions" => (Kind::Region, Arity::Variadic, parse_quote!(Any)),
            "SingleBlock" => (Kind::Region, Arity::One, parse_quote!(One)),
            "SingleBlocks" => (Kind::Region, Arity::Variadic, parse_quote!(One)),
            "OptionalBlock" => (Kind::Region, Arity::One, parse_quote!(AtMostOne)),
            "Successor" => (Kind::Successor, Arity::One, parse_quote!(())),
            "Successors" => (Kind::Successor, Arity::Variadic, parse_quote!(())),
            _ => return Err(unknown()),
        };
        let ident = field.ident.clone().ok_or_else(|| Error::new_spanned(field, "an op's fields need names"))?;
        let (docs, effects, is_flag) = (Vec::new(), Vec::new(), segment.ident == "Flag");
        let mut parsed = Self {
            ident,
            docs,
            kind,
            arity,
            index: 0,
            class,
            is_flag,
            is_inferred: false,
            name: None,
            default: None,
            effects,
            rule: None,
        };
        field.attrs.iter().try_for_each(|attribute| parsed.apply(attribute))?;
        Ok(parsed)
    }

    fn apply(&mut self, attribute: &syn::Attribute) -> Result<()> {
        let is_value = matches!(self.kind, Kind::Operand | Kind::Result);
        match attribute.path().require_ident()?.to_string().as_str() {
            "doc" => self.docs.push(attribute.clone()),
            "name" if matches!(self.kind, Kind::Property | Kind::Result) => {
                self.name = Some(attribute.parse_args::<LitStr>()?.value())
            }
            "default" if self.kind == Kind::Property => self.default = Some(attribute.parse_args()?),
            "effects" if is_value => {
                self.effects.extend(attribute.parse_args_with(Punctuated::<Ident, Token![,]>::parse_terminated)?)
            }
            "inferred" if self.kind == Kind::Result && self.arity == Arity::One => {
                self.is_inferred = attribute.meta.require_path_only().map(|_| true)?
            }
            "same_type" if is_value => self.rule = Some((attribute.parse_args()?, None)),
            "type_from" if is_value => {
                let arguments = |input: ParseStream<'_>| {
                    Ok((input.parse()?, input.parse::<Token![,]>().and_then(|_| input.parse().map(Some))?))
                };
                self.rule = Some(attribute.parse_args_with(arguments)?);
            }
            _ => return Err(Error::new_spanned(attribute, "this kind of field takes no such attribute")),
        }
        Ok(())
    }

    /// The field's name in Rust, without `r#`.
    pub fn label(&self) -> String {
        syn::ext::IdentExt::unraw(&self.ident).to_string()
    }

    /// A property's name in text.
    pub fn text_name(&self) -> String {
        self.name.clone().unwrap_or_else(|| self.label())
    }

    /// The `oxlir::Field` of an operand, result or property.
    pub fn reference(&self) -> TokenStream {
        let index = self.index;
        match self.kind {
            Kind::Operand => quote!(oxlir::Field::Operand(#index)),
            Kind::Result => quote!(oxlir::Field::Result(#index)),
            _ => quote!(oxlir::Field::Property(#index)),
        }
    }

    pub fn has_fixed_class(&self) -> bool {
        self.is_inferred
            || last_segment(&self.class).is_some_and(|segment| FIXED_CLASSES.iter().any(|name| segment.ident == name))
    }
}

impl Declaration {
    pub fn parse(arguments: TokenStream, item: syn::ItemStruct) -> Result<Self> {
        let (name, options) = parse_options.parse2(arguments)?;
        crate::mistakes::check_struct(&item, &["build", "def"])?;
        let fields = item.fields.iter().map(Field::parse).collect::<Result<_>>()?;
        let mut declaration = Self { name, item, options, fields, rules: Vec::new(), slots: Vec::new() };
        declaration.number_fields()?;
        declaration.collect_rules()?;
        Ok(declaration)
    }

    pub fn has_trait(&self, name: &str) -> bool {
        self.options.traits.iter().any(|declared| declared == name)
    }

    pub fn of_kind(&self, kind: Kind) -> impl Iterator<Item = &Field> {
        self.fields.iter().filter(move |field| field.kind == kind)
    }

    /// The variant of `Place` for an operand or result.
    pub fn place(&self, field: &Field) -> &'static str {
        let after_singles = self.of_kind(field.kind).take(field.index).all(|field| field.arity == Arity::One);
        match field.arity {
            Arity::One if after_singles => "Fixed",
            _ if after_singles && self.of_kind(field.kind).count() == field.index + 1 => "Rest",
            _ => "Floating",
        }
    }

    pub fn position(&self, label: &str) -> Option<usize> {
        self.fields.iter().position(|field| field.label() == label)
    }

    /// The message for a name that is no field's.
    pub fn no_field(&self, label: &str) -> String {
        unknown_name("the op has no field", label, self.fields.iter().map(Field::label))
    }

    pub fn segment_slot(&self) -> Option<usize> {
        self.slots.iter().position(|name| name == SEGMENT_SIZES)
    }

    fn number_fields(&mut self) -> Result<()> {
        self.slots = self.of_kind(Kind::Property).map(Field::text_name).collect();
        if self.of_kind(Kind::Operand).filter(|field| field.arity != Arity::One).count() > 1
            && !self.has_trait("SameVariadicSize")
        {
            self.slots.push(SEGMENT_SIZES.to_owned());
        }
        if self.has_trait("Unconstrained") {
            self.slots.push(String::new());
        }
        self.slots.sort();
        if self.slots.len() > 64 || self.slots.windows(2).any(|pair| pair[0] == pair[1]) {
            return Err(Error::new(self.name.span(), "an op has at most 64 properties, each with its own name"));
        }
        for position in 0..self.fields.len() {
            let (earlier, field) = (&self.fields[..position], &self.fields[position]);
            let peers = earlier.iter().filter(|other| other.kind == field.kind);
            if matches!(field.kind, Kind::Region | Kind::Successor)
                && peers.clone().any(|other| other.arity == Arity::Variadic)
            {
                return Err(Error::new(field.ident.span(), "only the last region or successor field may be variadic"));
            }
            let slot = self.slots.binary_search(&field.text_name()).ok().filter(|_| field.kind == Kind::Property);
            self.fields[position].index = slot.unwrap_or_else(|| peers.count());
        }
        Ok(())
    }

    fn collect_rules(&mut self) -> Result<()> {
        for (target, field) in self.fields.iter().enumerate() {
            let Some((source, derive)) = &field.rule else { continue };
            let (label, span) = (syn::ext::IdentExt::unraw(source).to_string(), source.span());
            let source = self.position(&label).ok_or_else(|| Error::new(span, self.no_field(&label)))?;
            if source == target || matches!(self.fields[source].kind, Kind::Region | Kind::Successor) {
                return Err(Error::new(span, "a type comes from another operand, result or property"));
            }
            self.rules.push(Rule { target, source, derive: derive.clone() });
        }
        if self.has_trait("SameType") {
            let fields = &self.fields;
            let of = |kind| (0..fields.len()).filter(move |&position| fields[position].kind == kind);
            let mut values = of(Kind::Operand).chain(of(Kind::Result));
            let source =
                values.next().ok_or_else(|| Error::new(self.name.span(), "`SameType` needs operands or results"))?;
            let rules: Vec<_> = values.map(|target| Rule { target, source, derive: None }).collect();
            self.rules.extend(rules);
        }
        Ok(())
    }
}
