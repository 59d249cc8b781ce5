//! Declarative formats, in the compiled form that the parser and printer interpret.

use crate::text::{ParsedOp, Parser, Printer};
use crate::{Body, Op, Result, TypeRule};

/// Something of an op that has a type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Field {
    /// The operand field with this index.
    Operand(usize),
    /// The result field with this index.
    Result(usize),
    /// The property in this slot.
    Property(usize),
    /// All operands.
    Operands,
    /// All results.
    Results,
}

impl Field {
    /// The slot of a property field. Panics for any other.
    #[inline]
    pub const fn slot(self) -> usize {
        match self {
            Self::Property(slot) => slot,
            _ => panic!("the field is not a property"),
        }
    }
}

/// What decides whether an optional group is printed.
#[derive(Clone, Copy, Debug)]
pub enum Anchor {
    /// The field has values, or the property is present and not its default.
    Field(Field),
    /// The region field with this index has a block.
    Region(usize),
}

/// A hand-written piece of a format: `custom<NAME>($a, type($b))` names a constant of this type.
#[derive(Clone, Copy)]
pub struct Directive {
    /// Reads the piece into the given fields.
    pub parse: for<'a> fn(&mut Parser<'a>, &mut ParsedOp<'a>, &[Field]) -> Result<()>,
    /// Writes the piece from the given fields.
    pub print: fn(Op, &Body, &mut Printer<'_>, &[Field]),
}

/// One piece of a format.
pub enum Element {
    /// Text that is printed and not read: the macro works out all spacing.
    Space(&'static str),
    /// Punctuation.
    Punctuation(&'static str),
    /// A keyword.
    Keyword(&'static str),
    /// The values of an operand field, or a property in its short syntax.
    Field(Field),
    /// A property in the full syntax of an attribute.
    Qualified(usize),
    /// A unit property that is set by its group being there.
    Flag(usize),
    /// The types of an operand or result field.
    Types(Field),
    /// `(inputs) -> outputs`.
    FunctionalType(Field, Field),
    /// The region field with this index.
    Region(usize),
    /// The successor field with this index.
    Successor(usize),
    /// The attributes, and the properties that no other piece shows.
    Attributes {
        /// Whether `attributes` goes before them.
        keyword: bool,
    },
    /// Pieces that are there only if the anchor is.
    Optional {
        /// What decides.
        anchor: Anchor,
        /// The pieces; the first that is not space tells the parser whether the group is there.
        present: &'static [Element],
        /// The pieces that stand in its place otherwise.
        absent: &'static [Element],
    },
    /// A hand-written piece.
    Custom(Directive, &'static [Field]),
}

/// An op's declarative syntax.
pub struct Format {
    /// The pieces after the op's name.
    pub elements: &'static [Element],
    /// How to find the types that the text does not give, in order.
    pub inference: &'static [TypeRule],
    /// One bit for each property slot that some piece shows, and that `attr-dict` therefore leaves out.
    pub shown: u64,
}
