//! The simple forms of `llvm`. Address computations are never merged: strength reduction splits them on purpose.

use oxlir_ir::rewrite::{Folded, Match, Rewritten};
use oxlir_ir::{Body, Registry, TypedOp, Values};

use super::if_same_type;
use crate::llvm::{Gep, GepIndex};

/// The indices that MLIR can hold as numbers, which have 29 bits there.
const STATIC_INDICES: std::ops::Range<i32> = -(1 << 28)..1 << 28;

pub(crate) fn attach(registry: &mut Registry) {
    folds! { registry;
        Gep => zero_offset,
    }
    patterns! { registry;
        Gep => [hold_constant_indices],
    }
}

fn zero_offset(op: Gep, body: &Body) -> Option<Folded> {
    if_same_type(op, body, op.base(body)).filter(|_| op.indices(body).all(|index| index == GepIndex::Constant(0)))
}

fn hold_constant_indices(op: Gep, m: Match<'_>) -> Option<Rewritten> {
    let number = |value| i32::try_from(m.const_int(value)?).ok().filter(|number| STATIC_INDICES.contains(number));
    op.dynamic_indices(&m).iter().find_map(|&index| number(index))?;
    let (mut raw, mut operands) = (op.raw_indices(&m).to_vec(), Values::from_slice(&[op.base(&m)]));
    for (raw, index) in raw.iter_mut().zip(op.indices(&m)) {
        let GepIndex::Dynamic(value) = index else { continue };
        match number(value) {
            Some(number) => *raw = number,
            None => operands.push(value),
        }
    }
    Some(m.rewrite(|rewriter| {
        rewriter.modify(op, |body| {
            op.set_raw_indices(body, &raw);
            body.set_operands(op.op(), &operands);
        });
    }))
}
