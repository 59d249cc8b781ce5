//! Making constants, and keeping one of each at the start of the function.

use std::collections::hash_map::Entry;

use oxlir_dialects::{arith, ub};
use oxlir_ir::rewrite::Materialize;
use oxlir_ir::{
    Attribute, Block, Body, InsertPoint, IntegerArithmetic, LoopLike, Op, OpDef, Region, Traits, Type, Value,
};
use rustc_hash::FxHashMap;

use super::Editor;
use crate::analysis::regions::outer_for_constants;

pub(super) fn is_constant_like(body: &Body, op: Op) -> bool {
    body.has_trait(op, Traits::CONSTANT) || body.is::<ub::Poison>(op)
}

pub(super) fn is_poison(body: &Body, value: Value) -> bool {
    body.defined_by::<ub::Poison>(value).is_some_and(|op| op.value(body).is_none())
}

/// Builds a constant before `op`: in the way that `op` asks for, or with its integer builder, or else in `arith`.
pub(super) fn materialize(rewriter: &mut Editor<'_>, op: Op, value: Attribute, ty: Type) -> Option<Value> {
    let cx = rewriter.cx();
    let own = rewriter.interface::<dyn Materialize>(op);
    let is_typed = value.ty(cx) == Some(ty);
    let is_plain_int = ty == Type::INDEX || ty.is_signless_int(cx);
    let integers = || match rewriter.interface::<dyn IntegerArithmetic>(op) {
        Some(model) => Some(model.builder()),
        None => rewriter.interface::<dyn LoopLike>(op)?.builder(),
    };
    let number = value.as_int(cx).filter(|_| is_typed && is_plain_int);
    let integer = number.and_then(|number| Some((integers().filter(|builder| builder.supports(cx, ty))?, number)));
    let fits_arith = is_typed && (is_plain_int || ty.is_float(cx) || value.is_elements(cx));
    rewriter.build(InsertPoint::Before(op), |b| {
        own.and_then(|model| model.constant(b, value, ty))
            .or_else(|| integer.map(|(builder, number)| builder.constant(b, ty, number)))
            .or_else(|| (fits_arith && b.cx().registry().knows_dialect("arith")).then(|| arith::constant(b, value)))
    })
}

/// The constants that stand at the start of their *home*: the entry block of the nearest op that they must not leave.
#[derive(Default)]
pub(super) struct Constants {
    only_home: Option<Block>,
    known: FxHashMap<(Block, *const OpDef, Option<Attribute>, Type), Op>,
    /// The last of each home's constants.
    last: FxHashMap<Block, Op>,
}

impl Constants {
    pub fn reset(&mut self, only_home: Option<Block>) {
        self.only_home = only_home;
        self.known.clear();
        self.last.clear();
    }

    /// Replaces `op` with an equal constant, or moves it after the others. Returns whether that changed anything.
    pub fn hoist(&mut self, rewriter: &mut Editor<'_>, regions: &[Region], op: Op) -> bool {
        let (&[result], &[value], []) = (rewriter.results(op), rewriter.properties(op), rewriter.attributes(op)) else {
            return false;
        };
        let Some(home) = self.only_home.or_else(|| home_of(rewriter, regions, op)) else { return false };
        match self.known.entry((home, rewriter.def(op), value, rewriter.ty(result))) {
            Entry::Occupied(known) if *known.get() == op => return false,
            Entry::Occupied(known) if rewriter.is_live(*known.get()) => {
                rewriter.replace_op(op, &[rewriter.result(*known.get())]);
                return true;
            }
            entry => _ = entry.insert_entry(op),
        }
        let last = self.last.insert(home, op).filter(|&last| rewriter.is_live(last));
        let point = last.map_or_else(|| rewriter.start_of(home), |last| rewriter.after(last));
        let moves = point != InsertPoint::Before(op);
        if moves {
            rewriter.move_op(op, point);
        }
        moves
    }
}

fn home_of(body: &Body, regions: &[Region], op: Op) -> Option<Block> {
    let outwards = std::iter::successors(body.parent_region(op), |&inner| outer_for_constants(body, regions, inner));
    body.entry(outwards.last()?)
}
