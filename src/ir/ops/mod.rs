//! Op descriptors: the static data that [`op`](macro@crate::op) emits, and that the one parser, printer and verifier
//! interpret.

pub mod classes;
mod format;
mod traits;

use std::fmt;

pub use self::format::{Anchor, Directive, Element, Field, Format};
pub use self::traits::Traits;
use crate::text::{Parser, Printer, ResultNames};
use crate::{
    AnyAttr, AttrClass, AttrClassDef, Attribute, Body, Context, EffectKind, Implementation, Op, Result, Type,
    TypeClassDef, Verifier,
};

/// A view of an op whose kind is known. [`op`](macro@crate::op) implements it.
pub trait TypedOp: Copy + Send + Sync + 'static {
    /// The descriptor of this kind of op.
    const DEF: &'static OpDef;
    /// Wraps an op without checking its kind; [`Body::cast`] checks.
    fn from_op_unchecked(op: Op) -> Self;
    /// The untyped id.
    fn op(self) -> Op;
}

/// How many values, regions or blocks a field stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arity {
    /// Exactly one.
    One,
    /// None or one.
    Optional,
    /// Any number.
    Variadic,
}

/// Where a field's values stand, as far as the declaration tells.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// At the field's own index: it and all before it are single values.
    Fixed,
    /// From the field's own index to the end.
    Rest,
    /// It depends on the other fields.
    Floating,
}

/// An operand or result field.
pub struct ValueDef {
    /// The field's name.
    pub name: &'static str,
    /// How many values it holds.
    pub arity: Arity,
    /// Where they stand among the op's operands or results.
    pub place: Place,
    /// The types that they may have.
    pub class: TypeClassDef,
    /// What the op does to the memory behind them.
    pub effects: &'static [EffectKind],
}

/// The value that a property has when none is given.
#[derive(Clone, Copy)]
pub struct DefaultValue {
    /// Makes it.
    pub make: fn(&Context) -> Attribute,
    /// Whether an attribute is it.
    pub matches: fn(&Context, Attribute) -> bool,
}

/// A property field.
pub struct PropDef {
    /// Its name in text.
    pub name: &'static str,
    /// The attributes that it may hold, and their short syntax.
    pub class: AttrClassDef,
    /// Whether the slot may be empty. A new op fills each other slot with its default.
    pub optional: bool,
    /// Its default, which custom syntax leaves out.
    pub default: Option<DefaultValue>,
}

impl PropDef {
    /// A slot that holds anything, and that no name in text refers to.
    pub const HIDDEN: Self = Self { name: "", class: AnyAttr::DEF, optional: true, default: None };

    /// Whether `value` says something that an absent property would not.
    #[inline]
    pub fn is_notable(&self, cx: &Context, value: Option<Attribute>) -> bool {
        value.is_some_and(|value| !self.default.is_some_and(|default| (default.matches)(cx, value)))
    }

    /// The attribute that stands for the default.
    #[inline]
    pub(crate) fn default_value(&'static self, cx: &Context) -> Option<Attribute> {
        let make = self.default?.make;
        Some(cx.defaults().get_or(self, || make(cx)))
    }

    /// What a new op has in this slot.
    #[inline]
    pub(crate) fn initial_value(&'static self, cx: &Context) -> Option<Attribute> {
        if self.optional { None } else { self.default_value(cx) }
    }

    /// As [`PropDef::is_notable`], which it asks only about what is not the default's own attribute.
    #[inline]
    pub(crate) fn must_be_written(&'static self, cx: &Context, value: Option<Attribute>) -> bool {
        value.is_some() && value != self.default_value(cx) && self.is_notable(cx, value)
    }
}

/// How many blocks a region may have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BlockCount {
    /// Any number.
    Any,
    /// Exactly one.
    One,
    /// None or one.
    AtMostOne,
}

/// A region field.
pub struct RegionDef {
    /// The field's name.
    pub name: &'static str,
    /// How many regions it holds; only the last field may be variadic.
    pub arity: Arity,
    /// How many blocks each has.
    pub blocks: BlockCount,
}

/// Says that one field's type follows from another's. It both infers and verifies.
#[derive(Clone, Copy)]
pub struct TypeRule {
    /// The operand or result field whose type is fixed.
    pub target: Field,
    /// The operand, result or typed property that fixes it.
    pub source: Field,
    /// From the source's type to the target's; `None` means that they are equal.
    pub derive: Option<fn(Type, &Context) -> Option<Type>>,
}

impl TypeRule {
    /// The type that the target must have.
    #[inline]
    pub fn apply(&self, cx: &Context, source: Type) -> Option<Type> {
        self.derive.map_or(Some(source), |derive| derive(source, cx))
    }
}

/// An op's custom syntax.
pub enum Syntax {
    /// It has only the generic form.
    Generic,
    /// A declarative format.
    Format(Format),
    /// Hand-written functions.
    Hooks {
        /// Reads what follows the op's name.
        parse: for<'a> fn(&mut Parser<'a>, &mut crate::text::ParsedOp<'a>) -> Result<()>,
        /// Writes what follows the op's name.
        print: fn(Op, &Body, &mut Printer<'_>),
    },
}

/// A hand-written check of an op.
pub type VerifyHook = fn(Op, &Verifier<'_>) -> Result<()>;

/// Everything that is known about one kind of op.
pub struct OpDef {
    /// The full name, such as `arith.addi`.
    pub name: &'static str,
    /// The declaration's documentation.
    pub doc: &'static str,
    /// Yes-or-no facts.
    pub traits: Traits,
    /// Operand fields.
    pub operands: &'static [ValueDef],
    /// Result fields.
    pub results: &'static [ValueDef],
    /// Property fields, sorted by name.
    pub properties: &'static [PropDef],
    /// Region fields.
    pub regions: &'static [RegionDef],
    /// The arity of each successor field; only the last may be variadic.
    pub successors: &'static [Arity],
    /// The slot of `operandSegmentSizes`, if the op has it.
    pub segment_slot: Option<usize>,
    /// Relations between the fields' types.
    pub type_rules: &'static [TypeRule],
    /// The names of the ops that may hold this one directly; empty for any.
    pub parents: &'static [&'static str],
    /// The op that ends each of its blocks, and that custom syntax may leave out.
    pub terminator: Option<fn() -> &'static OpDef>,
    /// The dialect whose ops need no prefix directly within this op.
    pub default_dialect: &'static str,
    /// Its custom syntax.
    pub syntax: Syntax,
    /// Whether its custom syntax can express this instance. One that it cannot is written in generic form.
    pub custom_if: Option<fn(Op, &Body) -> bool>,
    /// Runs after the declared checks, before the ops within are checked.
    pub verify: Option<VerifyHook>,
    /// Runs after the ops within are checked.
    pub verify_regions: Option<VerifyHook>,
    /// Suggests names for its results.
    pub result_names: Option<fn(Op, &Body, &mut ResultNames)>,
    /// The interfaces that were declared with it.
    pub interfaces: &'static [Implementation],
}

static UNREGISTERED: OpDef =
    OpDef { traits: Traits::UNCONSTRAINED, properties: &[PropDef::HIDDEN, PropDef::HIDDEN], ..OpDef::EMPTY };

impl OpDef {
    /// The descriptor of every op that no registered dialect declares.
    pub const UNREGISTERED: &'static OpDef = &UNREGISTERED;
    /// Where an op with [`Traits::UNCONSTRAINED`] keeps the attribute that its `<...>` holds.
    pub const FREE_SLOT: usize = 0;
    /// Where an unregistered op keeps its name.
    pub(crate) const NAME_SLOT: usize = 1;

    /// A descriptor that says nothing, to complete others with.
    pub const EMPTY: Self = Self {
        name: "",
        doc: "",
        traits: Traits::NONE,
        operands: &[],
        results: &[],
        properties: &[],
        regions: &[],
        successors: &[],
        segment_slot: None,
        type_rules: &[],
        parents: &[],
        terminator: None,
        default_dialect: "",
        syntax: Syntax::Generic,
        custom_if: None,
        verify: None,
        verify_regions: None,
        result_names: None,
        interfaces: &[],
    };

    /// Whether a dialect declares this op.
    #[inline]
    pub fn is_registered(&self) -> bool {
        !std::ptr::eq(self, Self::UNREGISTERED)
    }

    /// The part of the name before the first dot.
    pub fn dialect(&self) -> &'static str {
        self.name.split_once('.').map_or(self.name, |(dialect, _)| dialect)
    }

    /// The slot of the property called `name`.
    #[inline]
    pub fn property_slot(&self, name: &str) -> Option<usize> {
        self.properties.iter().position(|property| property.name == name && !name.is_empty())
    }

    /// The contents of the `mlir` code blocks in the op's documentation.
    pub fn examples(&self) -> impl Iterator<Item = &'static str> {
        self.doc.split("```mlir").skip(1).filter_map(|rest| Some(rest.split_once("```")?.0))
    }

    /// The name of an operand, result or property field.
    pub fn field_name(&self, field: Field) -> &'static str {
        match field {
            Field::Operand(group) => self.operands[group].name,
            Field::Result(group) => self.results[group].name,
            Field::Property(slot) => self.properties[slot].name,
            Field::Operands => "operands",
            Field::Results => "results",
        }
    }
}

impl fmt::Debug for OpDef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "OpDef({:?})", self.name)
    }
}
