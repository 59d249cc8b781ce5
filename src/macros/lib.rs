//! Op, type and attribute declarations for oxlir.

mod op;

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
    op::expand(arguments.into(), item.into()).unwrap_or_else(syn::Error::into_compile_error).into()
}
