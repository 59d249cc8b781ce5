//! Constants.

use std::io::Write;

use oxlir_ir::classes::AnyType;
use oxlir_ir::text::ResultNames;
use oxlir_ir::{Attribute, Body, Builder, Result, Type, TypedAttr, Value, Verifier, op};

/// The attribute that every element of `value` is, if it is a constant.
pub(crate) fn uniform(body: &Body, value: Value) -> Option<Attribute> {
    let constant = body.constant(value)?;
    Some(constant.splat_value(body.cx()).unwrap_or(constant))
}

/// An integer, a float, or a vector or tensor of them.
///
/// ```mlir
/// %answer = arith.constant 42 : i32
/// %half = arith.constant 0.5 : f64
/// %ones = arith.constant dense<1> : vector<4xi8>
/// ```
#[op(
    "arith.constant",
    format = "attr-dict $value",
    verify = verify_constant,
    result_names = name_constant,
    traits(Pure, Constant)
)]
pub struct Constant {
    value: Prop<TypedAttr>,
    #[same_type(value)]
    result: Output<AnyType>,
}

fn verify_constant(op: Constant, v: &Verifier<'_>) -> Result<()> {
    let (cx, value, ty) = (v.cx(), op.value(v), v.ty(op.result(v)));
    let element = ty.element_or_self(cx);
    v.require(
        op,
        element.int_width(cx).is_none() || element.is_signless_int(cx) || element != ty,
        "integer return type must be signless",
    )?;
    v.require(op, value.as_bytes(cx).is_none(), "value must be an integer, float, or elements attribute")?;
    let scalable = ty.as_vector(cx).is_some_and(|vector| vector.scalable.contains(&true));
    v.require(
        op,
        !scalable || value.splat_value(cx).is_some(),
        "initializing scalable vectors with elements attribute is not supported unless it's a vector splat",
    )
}

fn name_constant(op: Constant, body: &Body, names: &mut ResultNames) {
    let (cx, value, result) = (body.cx(), op.value(body), op.result(body));
    let ty = body.ty(result);
    match (value, ty.int_width(cx)) {
        (Attribute::TRUE, _) => _ = names.name(result, "true"),
        (Attribute::FALSE, _) => _ = names.name(result, "false"),
        (_, None) if ty != Type::INDEX => _ = names.name(result, "cst"),
        (_, width) => {
            let name = names.name(result, "c");
            match value.as_int(cx) {
                Some(number) => name.extend_from_slice(itoa::Buffer::new().format(number).as_bytes()),
                None => _ = write!(name, "{}", value.display(cx).to_string().split(' ').next().unwrap_or_default()),
            }
            if let Some(width) = width {
                name.extend_from_slice(b"_i");
                name.extend_from_slice(itoa::Buffer::new().format(width).as_bytes());
            }
        }
    }
}

/// Builds a constant of an integer type or `index`, wrapping `value` to its width.
#[track_caller]
pub fn int(b: &Builder<'_>, ty: Type, value: impl Into<i64>) -> Value {
    constant(b, Attribute::int(b.cx(), ty, value.into()))
}

/// Builds a constant of type `index`.
#[track_caller]
pub fn index(b: &Builder<'_>, value: impl Into<i64>) -> Value {
    int(b, Type::INDEX, value)
}

/// Builds an integer constant of the same type as `model`.
#[track_caller]
pub fn int_like(b: &Builder<'_>, model: Value, value: impl Into<i64>) -> Value {
    int(b, b.ty(model), value)
}

/// Builds `true` or `false`.
#[track_caller]
pub fn boolean(b: &Builder<'_>, value: bool) -> Value {
    int(b, Type::I1, value)
}

/// Builds a constant of a float type, rounding `value` to it.
#[track_caller]
pub fn float(b: &Builder<'_>, ty: Type, value: f64) -> Value {
    constant(b, Attribute::float(b.cx(), ty, value))
}
