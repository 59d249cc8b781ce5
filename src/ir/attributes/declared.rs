//! The declarations of dialect types and attributes.

use std::fmt;
use std::hash::{Hash, Hasher};

use crate::text::{Reader, Writer};
use crate::{AttrClassDef, Attribute, Context, Result, Type, TypeOrAttr};

/// The declaration of a dialect's type or attribute. Two are equal if their names are.
///
/// `#[dialect_type]` and `#[dialect_attr]` write these.
pub struct ParamDef {
    /// The full name, such as `llvm.ptr`.
    pub name: &'static str,
    /// Whether this declares a type rather than an attribute.
    pub is_type: bool,
    /// The class of each parameter.
    pub params: &'static [AttrClassDef],
    /// For an attribute that has a type, the parameter that holds it: the field called `self_type`.
    pub self_type: Option<usize>,
    /// The text after the name.
    pub syntax: ParamSyntax,
    /// Checks what has been read.
    pub verify: Option<ParamVerifier>,
}

/// Checks a declared type or attribute, and gives the message of the error if it is invalid.
pub type ParamVerifier = fn(&Context, TypeOrAttr) -> Result<(), String>;

/// How the parameters of a type or attribute are written.
#[derive(Clone, Copy)]
pub enum ParamSyntax {
    /// By a declarative format.
    Format(&'static [ParamElement]),
    /// By hand.
    Hooks {
        /// Consumes the text after the name. `None` keeps the whole type or attribute as opaque text.
        parse: fn(&mut Reader<'_>) -> Result<Option<TypeOrAttr>>,
        /// Appends the text after the name.
        print: fn(&mut Writer<'_>, TypeOrAttr),
    },
}

/// One step of a declarative format.
#[derive(Clone, Copy)]
pub enum ParamElement {
    /// A keyword or punctuation. An empty one suppresses the next space, and a blank one forces it.
    Literal(&'static str),
    /// The parameter with this index, in the short syntax of its class.
    Param(usize),
    /// Steps that are read if the first of them is next, and written if a parameter is present.
    Optional {
        /// The index of that parameter.
        anchor: usize,
        /// The steps.
        elements: &'static [ParamElement],
    },
}

impl ParamDef {
    /// The part of the name before the first dot.
    pub fn dialect(&self) -> &'static str {
        self.name.split_once('.').map_or(self.name, |(dialect, _)| dialect)
    }

    /// The part of the name after the first dot.
    pub fn mnemonic(&self) -> &'static str {
        self.name.split_once('.').map_or("", |(_, mnemonic)| mnemonic)
    }

    /// The type or attribute with these parameters.
    pub fn instantiate(&'static self, cx: &Context, params: &[Option<Attribute>]) -> TypeOrAttr {
        if self.is_type { Type::dialect(cx, self, params).into() } else { Attribute::dialect(cx, self, params).into() }
    }
}

impl PartialEq for ParamDef {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other) || self.name == other.name
    }
}

impl Eq for ParamDef {}

impl Hash for ParamDef {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name.hash(state);
    }
}

impl fmt::Debug for ParamDef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}
