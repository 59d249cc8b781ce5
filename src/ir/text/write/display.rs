//! Types, attributes and affine structures in `format!`.

use std::fmt::{self, Display};

use super::Writer;
use crate::{AffineExpr, AffineMap, Attribute, Context, IntegerSet, Registry, Type};

fn show(cx: &Context, f: &mut fmt::Formatter<'_>, write: impl FnOnce(&mut Writer)) -> fmt::Result {
    let mut writer = Writer::without_aliases(cx);
    write(&mut writer);
    f.pad(&String::from_utf8_lossy(&writer.out))
}

impl Type {
    /// The text of this type, without aliases.
    pub fn display(self, cx: &Context) -> impl Display {
        fmt::from_fn(move |f| show(cx, f, |writer| writer.ty(self)))
    }
}

impl Attribute {
    /// The text of this attribute, without aliases.
    pub fn display(self, cx: &Context) -> impl Display {
        fmt::from_fn(move |f| show(cx, f, |writer| writer.attr(self)))
    }
}

impl Display for AffineExpr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        show(&Context::new(Registry::default()), f, |writer| writer.affine_expr(self, &mut Writer::affine_variable))
    }
}

impl Display for AffineMap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        show(&Context::new(Registry::default()), f, |writer| writer.affine_map(self))
    }
}

impl Display for IntegerSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        show(&Context::new(Registry::default()), f, |writer| writer.integer_set(self))
    }
}
