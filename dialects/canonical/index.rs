//! The simple forms of `index`.

use oxlir_ir::rewrite::Materialize;
use oxlir_ir::{Attribute, Builder, Registry, Type, Value, model};

use super::if_right_is_one;
use crate::index::*;

pub(crate) fn attach(registry: &mut Registry) {
    for &op in DIALECT.ops {
        registry.attach(op, model!(Materialize = materialize));
    }
    folds! { registry;
        CeilDivS | CeilDivU | FloorDivS => if_right_is_one,
    }
}

fn materialize(b: &Builder<'_>, value: Attribute, ty: Type) -> Option<Value> {
    match ty {
        Type::INDEX => Some(constant(b, value.as_int(b.cx())?)),
        Type::I1 => Some(bool_constant(b, value.as_bool()?)),
        _ => None,
    }
}
