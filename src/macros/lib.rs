//! Op, type and attribute declarations for oxlir.

mod enums;
mod format_tokens;
mod mistakes;
mod op;
mod params;

use proc_macro::TokenStream;

fn snake_case(name: &str) -> String {
    name.chars()
        .enumerate()
        .flat_map(|(i, c)| (i > 0 && c.is_uppercase()).then_some('_').into_iter().chain(c.to_lowercase()))
        .collect()
}

/// Declares an op: its typed view, builder, verifier, syntax, effects and documentation.
///
/// `#[op("dialect.name", options...)]` goes on a struct whose fields are the op's operands, results, properties,
/// regions and successors. `docs/dialects.md` lists the kinds of field, the options and the format language. A mistake
/// in a format is a compile error.
#[proc_macro_attribute]
pub fn op(arguments: TokenStream, item: TokenStream) -> TokenStream {
    finish(op::expand(arguments.into(), item.into()))
}

fn finish(expansion: syn::Result<proc_macro2::TokenStream>) -> TokenStream {
    expansion.unwrap_or_else(syn::Error::into_compile_error).into()
}

/// Declares a type of a dialect. Each field is a parameter: an `AttrClass`, or an `Option` of one.
///
/// ```text
/// #[dialect_type("toy.ptr", format = "`<` $pointee (`,` $space^)? `>`")]
/// pub struct Pointer { pointee: TypeAttr, space: Option<I32Attr> }
/// ```
///
/// The struct becomes a `Copy` view with `DEF`, `new`, `view`, `cast` and an accessor for each field, and a `TypeClass`.
///
/// | Option | Meaning |
/// |---|---|
/// | `format = "..."` | The text after the name: literals, `$field`, and optional groups `( ... $field^ ... )?`. |
/// | `parse = f` | Instead of a format: `fn(&mut Reader) -> Result<Option<Type>>`. `None` keeps the text opaque. |
/// | `print = f` | With `parse`: `fn(&mut Writer, Pointer)`. |
/// | `verify = f` | Checks what is read: `fn(&Context, Pointer) -> Result<(), String>`. |
#[proc_macro_attribute]
pub fn dialect_type(arguments: TokenStream, item: TokenStream) -> TokenStream {
    finish(params::expand(arguments.into(), item.into(), true))
}

/// Declares an attribute of a dialect, as [`macro@dialect_type`] declares a type.
///
/// The view is itself an `AttrClass`, whose short syntax leaves out the name.
#[proc_macro_attribute]
pub fn dialect_attr(arguments: TokenStream, item: TokenStream) -> TokenStream {
    finish(params::expand(arguments.into(), item.into(), false))
}

/// Makes an enum an `AttrClass` that is written as one keyword.
///
/// ```text
/// #[keywords(i64)]
/// pub enum Rounding { ToNearest = 0, #[keyword("zero")] TowardZero = 1 }
/// ```
///
/// With `i32` or `i64`, a value is an integer attribute. With `attr = "toy.rounding"` it is `#toy.rounding<zero>`,
/// and `Rounding::ATTR` is the declaration to register. A keyword defaults to the name in snake case.
#[proc_macro_attribute]
pub fn keywords(arguments: TokenStream, item: TokenStream) -> TokenStream {
    finish(enums::keywords(arguments.into(), item.into()))
}

/// Turns an enum of bits into a `Copy` set with one constant for each case, and makes it an `AttrClass`.
///
/// ```text
/// #[flag_set(attr = "toy.access", separator = "|")]
/// pub enum Access { None = 0, Read = 1, Write = 2, All = 3 }
/// ```
///
/// The options are those of [`macro@keywords`], and `separator`, which defaults to `", "`.
/// A case with several bits is written in place of its members.
#[proc_macro_attribute]
pub fn flag_set(arguments: TokenStream, item: TokenStream) -> TokenStream {
    finish(enums::flag_set(arguments.into(), item.into()))
}
