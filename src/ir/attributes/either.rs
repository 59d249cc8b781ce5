//! One handle for both types and attributes, which may hold one another.

use crate::intern::Summary;
use crate::{AttrKind, Attribute, Context, OpaqueReference, ParamDef, Type, TypeKind};

/// A type or an attribute.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum TypeOrAttr {
    /// A type.
    Type(Type),
    /// An attribute.
    Attr(Attribute),
}

impl From<Type> for TypeOrAttr {
    #[inline]
    fn from(ty: Type) -> Self {
        Self::Type(ty)
    }
}

impl From<Attribute> for TypeOrAttr {
    #[inline]
    fn from(attr: Attribute) -> Self {
        Self::Attr(attr)
    }
}

impl TypeOrAttr {
    /// The type.
    ///
    /// # Panics
    /// If this is an attribute.
    #[inline]
    pub fn unwrap_type(self) -> Type {
        let Self::Type(ty) = self else { panic!("expected a type, found an attribute") };
        ty
    }

    /// The attribute.
    ///
    /// # Panics
    /// If this is a type.
    #[inline]
    pub fn unwrap_attr(self) -> Attribute {
        let Self::Attr(attr) = self else { panic!("expected an attribute, found a type") };
        attr
    }

    /// Visits the types and attributes that are printed directly inside this one, in the order of the text.
    pub fn for_each_child(self, cx: &Context, mut visit: impl FnMut(TypeOrAttr)) {
        match self {
            Self::Type(ty) => ty.kind(cx).for_each_child(&mut visit),
            Self::Attr(attr) => attr.kind(cx).for_each_child(&mut visit),
        }
    }

    /// The declaration and the parameters, if a registered dialect declares this.
    #[inline]
    pub fn declared(self, cx: &Context) -> Option<(&'static ParamDef, &[Option<Attribute>])> {
        match self {
            Self::Type(ty) if let TypeKind::Dialect { def, params } = ty.kind(cx) => Some((def, params)),
            Self::Attr(attr) if let AttrKind::Dialect { def, params } = attr.kind(cx) => Some((def, params)),
            _ => None,
        }
    }

    /// Each reference in the text of an opaque type or attribute, with its spelling.
    pub(crate) fn opaque_references(self, cx: &Context) -> impl Iterator<Item = (&[u8], OpaqueReference)> {
        let opaque = match self {
            Self::Type(ty) if let TypeKind::Opaque(opaque) = ty.kind(cx) => Some(opaque),
            Self::Attr(attr) if let AttrKind::Opaque { opaque, .. } = attr.kind(cx) => Some(opaque),
            _ => None,
        };
        opaque.into_iter().flat_map(|opaque| {
            opaque.references.iter().map(|(span, reference)| (&opaque.text[span.clone()], *reference))
        })
    }

    pub(crate) fn sigil(self) -> u8 {
        if matches!(self, Self::Type(_)) { b'!' } else { b'#' }
    }

    pub(crate) fn alias_stem(self, cx: &Context) -> Option<&'static str> {
        match self {
            Self::Type(ty) => ty.kind(cx).alias_stem(),
            Self::Attr(attr) => attr.kind(cx).alias_stem(),
        }
    }

    #[inline]
    pub(crate) fn summary(self, cx: &Context) -> Summary {
        let entry = match self {
            Self::Type(ty) => ty.table_index().map(|index| cx.types().get(index).summary),
            Self::Attr(attr) => attr.table_index().map(|index| cx.attributes().get(index).summary),
        };
        entry.unwrap_or(Summary::LEAF)
    }
}
