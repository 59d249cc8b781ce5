//! The classes of types that operands and results are declared with.

use crate::{Context, Type};

/// Declares type classes: `Name = "description", |ty, cx| test;`, or `Name = "description", only Type::X;`.
#[macro_export]
macro_rules! type_classes {
    () => {};
    ($(#[$doc:meta])* $vis:vis $name:ident = $text:literal, only $ty:expr; $($rest:tt)*) => {
        $crate::type_classes!(@one $(#[$doc])* $vis $name, $text, |_, ty| ty == $ty, Some(|_| $ty));
        $crate::type_classes!($($rest)*);
    };
    ($(#[$doc:meta])* $vis:vis $name:ident = $text:literal, |$ty:tt, $cx:tt| $test:expr; $($rest:tt)*) => {
        $crate::type_classes!(@one $(#[$doc])* $vis $name, $text, |$cx, $ty| $test, None);
        $crate::type_classes!($($rest)*);
    };
    (@one $(#[$doc:meta])* $vis:vis $name:ident, $text:literal, $accepts:expr, $only:expr) => {
        #[doc = concat!("A type class: ", $text, ".")]
        $(#[$doc])*
        $vis struct $name;

        impl $crate::TypeClass for $name {
            const DEF: $crate::TypeClassDef =
                $crate::TypeClassDef { description: $text, accepts: $accepts, only: $only };
        }
    };
}

/// Whether `ty` is a signless integer or `index`.
#[inline]
pub fn is_int_or_index(ty: Type, cx: &Context) -> bool {
    ty == Type::INDEX || ty.is_signless_int(cx)
}

/// Whether `ty`, or its element if it is a vector or tensor, passes `test`.
#[inline]
pub fn is_like(ty: Type, cx: &Context, test: impl Fn(Type) -> bool) -> bool {
    test(ty) || (ty.is_vector(cx) || ty.is_tensor(cx)) && test(ty.element_or_self(cx))
}

/// The type of a comparison of two `ty`: `i1`, in the same container.
#[inline]
pub fn bool_like(ty: Type, cx: &Context) -> Option<Type> {
    Some(if ty.is_vector(cx) || ty.is_tensor(cx) { ty.with_element(cx, Type::I1) } else { Type::I1 })
}

type_classes! {
    pub AnyType = "any type", |_, _| true;
    pub Index = "index", only Type::INDEX;
    pub I1 = "1-bit signless integer", only Type::I1;
    pub I32 = "32-bit signless integer", only Type::I32;
    pub I64 = "64-bit signless integer", only Type::I64;
    pub F32 = "32-bit float", only Type::F32;
    pub F64 = "64-bit float", only Type::F64;
    pub AnyInt = "signless integer or index", |ty, cx| is_int_or_index(ty, cx);
    pub SignlessInt = "signless integer", |ty, cx| ty.is_signless_int(cx);
    pub AnyFloat = "floating-point", |ty, cx| ty.is_float(cx);
    pub IntLike = "signless-integer-like", |ty, cx| is_like(ty, cx, |ty| is_int_or_index(ty, cx));
    pub FixedIntLike = "signless-fixed-width-integer-like", |ty, cx| is_like(ty, cx, |ty| ty.is_signless_int(cx));
    pub FloatLike = "floating-point-like", |ty, cx| is_like(ty, cx, |ty| ty.is_float(cx));
    pub BoolLike = "bool-like", |ty, cx| is_like(ty, cx, |ty| ty == Type::I1);
    pub MemRef = "memref of any type values", |ty, cx| ty.as_memref(cx).is_some();
    pub AnyMemRef = "ranked or unranked memref of any type values",
        |ty, cx| ty.as_memref(cx).is_some() || ty.is_unranked_memref(cx);
    pub AnyFunction = "function type", |ty, cx| ty.as_function(cx).is_some();
}
