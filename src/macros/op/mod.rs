//! `#[op]`: from one declaration to a descriptor, a typed view and builders.

mod declaration;
mod descriptor;
mod format;
mod view;

use proc_macro2::TokenStream;
use quote::quote;

use self::declaration::Declaration;

pub fn expand(arguments: TokenStream, item: TokenStream) -> syn::Result<TokenStream> {
    let declaration = Declaration::parse(arguments, syn::parse2(item)?)?;
    let (view, descriptor) = (view::expand(&declaration), descriptor::expand(&declaration));
    Ok(quote!(#view #descriptor))
}
