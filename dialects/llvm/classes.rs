//! The classes of types that the ops of this dialect take.

use oxlir_ir::{Context, FloatFormat, Type, TypeKind, type_classes};

use super::{FuncType, PointerType, PpcFp128Type, StructType, TargetType, VoidType};

pub(super) fn is_pointer(ty: Type, cx: &Context) -> bool {
    PointerType::cast(cx, ty).is_some()
}

/// Whether LLVM has this floating-point type.
pub(super) fn is_float(ty: Type, cx: &Context) -> bool {
    use FloatFormat::{BF16, F16, F32, F64, F80, F128};
    matches!(ty.float_format(cx), Some(BF16 | F16 | F32 | F64 | F80 | F128)) || PpcFp128Type::cast(cx, ty).is_some()
}

/// The element of a vector of one dimension, which is all that LLVM has; or else `ty` itself.
fn lane(ty: Type, cx: &Context) -> Type {
    ty.as_vector(cx).filter(|vector| vector.shape.len() == 1).map_or(ty, |vector| vector.element)
}

/// Whether `ty` is an integer, float or vector of a form that LLVM has.
pub(super) fn is_builtin_of_llvm(ty: Type, cx: &Context) -> bool {
    ty.is_signless_int(cx) || is_float(ty, cx) || lane(ty, cx) != ty
}

/// A type of another dialect gets the benefit of the doubt.
fn is_compatible(ty: Type, cx: &Context) -> bool {
    is_builtin_of_llvm(ty, cx) || matches!(ty.kind(cx), TypeKind::Dialect { .. } | TypeKind::Opaque(_))
}

/// Whether `ty` is a target's type that may not be kept in memory.
pub(super) fn is_register_only(ty: Type, cx: &Context) -> bool {
    TargetType::cast(cx, ty).is_some_and(|target| !target.is_storable(cx))
}

fn is_sizeless(ty: Type, cx: &Context) -> bool {
    VoidType::cast(cx, ty).is_some()
        || FuncType::cast(cx, ty).is_some()
        || StructType::cast(cx, ty).is_some_and(|ty| ty.is_opaque(cx))
        || is_register_only(ty, cx)
}

type_classes! {
    pub Compatible = "LLVM dialect-compatible type", |ty, cx| is_compatible(ty, cx);
    pub Loadable = "LLVM type with size", |ty, cx| is_compatible(ty, cx) && !is_sizeless(ty, cx);
    pub Pointer = "LLVM pointer type", |ty, cx| is_pointer(ty, cx);
    pub PointerLanes = "LLVM pointer type or a vector of them", |ty, cx| is_pointer(lane(ty, cx), cx);
    pub IntLanes = "signless integer or a vector of them", |ty, cx| lane(ty, cx).is_signless_int(cx);
    pub FloatLanes = "floating point LLVM type or a vector of them", |ty, cx| is_float(lane(ty, cx), cx);
}
