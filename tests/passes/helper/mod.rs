//! `oxlir::testing` accepts what is right, and says what is wrong.

mod filecheck;
mod fuzzing;
mod running;

use std::panic::{AssertUnwindSafe, catch_unwind};

use oxlir::prelude::*;

/// The message with which `test` panics.
#[track_caller]
fn failure<R>(test: impl FnOnce() -> R) -> String {
    let panic = catch_unwind(AssertUnwindSafe(test)).err().expect("the test should fail");
    panic.downcast_ref::<String>().cloned().unwrap_or_default()
}

/// A pass that puts what `replacement` builds in the place of each product.
fn replace_products(replacement: fn(&Builder<'_>, Value, Value) -> Value) -> Pass {
    Pass::function("replace-products", move |body, cx| {
        let pattern = |op: arith::MulI, m: Match| {
            let (lhs, rhs) = (op.lhs(&m), op.rhs(&m));
            Some(m.replace(|b| replacement(b, lhs, rhs)))
        };
        Patterns::new().with(pattern).apply_once(body, cx.regions(), &mut (), WalkOrder::Pre);
        Ok(())
    })
}

/// A pass that erases each op called `name`, and claims to have changed nothing.
fn erase_all(name: &'static str) -> Pass {
    Pass::function("erase-all", move |body, cx| {
        let ops: Vec<Op> =
            body.walk_regions(cx.regions(), WalkOrder::Post).filter(|&op| body.name(op) == name).collect();
        ops.into_iter().for_each(|op| body.erase(op));
        cx.set_changed(false);
        Ok(())
    })
}
