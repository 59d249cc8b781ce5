//! Checks and messages that every kind of declaration shares.

use syn::ext::IdentExt;
use syn::parse::ParseStream;
use syn::{Error, Ident, ItemStruct, Result, Token};

/// Says that `name` is unknown, and lists the `known` names.
pub fn unknown_name(problem: &str, name: &str, known: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let known: Vec<_> = known.into_iter().map(|known| format!("`{}`", known.as_ref())).collect();
    let hint = if known.is_empty() { String::new() } else { format!("; expected one of {}", known.join(", ")) };
    format!("{problem} `{name}`{hint}")
}

/// Reads the name of an option, which must not be among those `seen` if it takes one value. Lists add up.
pub fn new_option(input: ParseStream<'_>, seen: &mut Vec<Ident>) -> Result<Ident> {
    let key: Ident = input.parse()?;
    if seen.contains(&key) && input.peek(Token![=]) {
        return Err(Error::new(key.span(), format!("`{key}` is given twice")));
    }
    seen.push(key.clone());
    Ok(key)
}

/// Refuses generics, and fields whose accessors would clash with each other or with the `reserved` names.
pub fn check_struct(item: &ItemStruct, reserved: &[&str]) -> Result<()> {
    if !item.generics.params.is_empty() {
        return Err(Error::new_spanned(&item.generics, "a declaration cannot be generic"));
    }
    let mut seen = Vec::new();
    for ident in item.fields.iter().filter_map(|field| field.ident.as_ref()) {
        let label = ident.unraw().to_string();
        if reserved.contains(&label.as_str()) {
            return Err(Error::new(ident.span(), format!("`{label}` is taken by generated code; rename the field")));
        }
        if seen.contains(&label) {
            return Err(Error::new(ident.span(), format!("the field `{label}` is declared twice")));
        }
        seen.push(label);
    }
    Ok(())
}
