//! The `ub` dialect: poison, and code that is never reached.

use oxlir_ir::classes::AnyType;
use oxlir_ir::{AnyAttr, AttrClass, AttrClassDef, AttrKind, Attribute, Context, Dialect, TypedOp, dialect_attr, op};

/// The dialect.
pub static DIALECT: Dialect = Dialect {
    name: "ub",
    ops: &[Poison::DEF, Unreachable::DEF],
    attributes: &[PoisonAttr::DEF],
    extensions: &[crate::run::ub::attach],
    ..Dialect::EMPTY
};

/// `#ub.poison`: all of a value is poison.
#[dialect_attr("ub.poison")]
pub struct PoisonAttr {}

/// The class of attributes that describe poison. `None` is [`PoisonAttr`]; other dialects may bring finer kinds.
pub struct PoisonKind;

impl AttrClass for PoisonKind {
    type Value<'a> = Option<Attribute>;

    const DEF: AttrClassDef = AttrClassDef {
        description: "poison attribute",
        accepts: |cx, attr| matches!(attr.kind(cx), AttrKind::Dialect { .. } | AttrKind::Opaque { .. }),
        ..AnyAttr::DEF
    };

    fn get(cx: &Context, attr: Attribute) -> Option<Attribute> {
        PoisonAttr::cast(cx, attr).is_none().then_some(attr)
    }

    fn make(cx: &Context, kind: Option<Attribute>) -> Attribute {
        kind.unwrap_or_else(|| PoisonAttr::new(cx))
    }
}

/// A value that taints what is computed from it, and that no branch may depend on.
///
/// It lacks the trait `Constant`, which promises a value that is not poison.
///
/// ```mlir
/// %0 = ub.poison : vector<4xi32>
/// ```
#[op("ub.poison", format = "attr-dict (`<` $value^ `>`)? `:` type($result)", traits(Pure))]
pub struct Poison {
    #[default(None)]
    value: Prop<PoisonKind>,
    result: Output<AnyType>,
}

/// Ends a block that never runs. Reaching it is undefined behaviour.
///
/// ```mlir
/// func.func @example() -> i32 {
///   ub.unreachable
/// }
/// ```
#[op("ub.unreachable", format = "attr-dict", traits(Terminator))]
pub struct Unreachable {}
