//! The casts that stand between converted ops and the others, and their removal.

use std::iter::successors;

use rustc_hash::FxHashMap;

use super::TypeConverter;
use super::types::Direction;
use crate::builtin::UnrealizedConversionCast as Cast;
use crate::{Body, Builder, InsertPoint, Op, Region, Type, TypedOp, Use, Value, ValueOwner};

/// How many casts in a row may cancel.
const LONGEST_ROUND_TRIP: usize = 8;

/// The casts of one run.
pub(super) struct Casts<'a> {
    regions: &'a [Region],
    /// Those that all users of a value share.
    shared: FxHashMap<(Value, Type), Op>,
    /// Each with its direction, or with `None` if it was there before.
    all: Vec<(Op, Option<Direction>)>,
}

/// The operand of a cast from one value to one value.
fn input(body: &Body, op: Op) -> Option<Value> {
    (body.is::<Cast>(op) && body.operands(op).len() == 1 && body.results(op).len() == 1).then(|| body.operands(op)[0])
}

/// `value`, or what it was before some casts, if that has the type `ty`.
fn uncast(body: &Body, value: Value, ty: Type) -> Option<Value> {
    let earlier = successors(Some(value), |&value| input(body, body.defining_op(value)?));
    earlier.take(LONGEST_ROUND_TRIP).find(|&value| body.ty(value) == ty)
}

impl<'a> Casts<'a> {
    pub fn new(regions: &'a [Region]) -> Self {
        Self { regions, shared: FxHashMap::default(), all: Vec::new() }
    }

    /// Lets `op` cancel with the others, if it is a cast such as an earlier conversion leaves.
    pub fn adopt(&mut self, body: &Body, op: Op) {
        self.all.extend(input(body, op).map(|_| (op, None)));
    }

    /// Makes an operand have the type `ty`.
    pub fn adapt(&mut self, body: &mut Body, Use { op, index }: Use, ty: Type, direction: Direction) {
        let value = body.operands(op)[index];
        if body.ty(value) != ty {
            let adapted = uncast(body, value, ty).unwrap_or_else(|| self.cast(body, value, ty, op, direction));
            body.set_operand(op, index, adapted);
        }
    }

    fn cast(&mut self, body: &mut Body, value: Value, ty: Type, user: Op, direction: Direction) -> Value {
        if let Some(&cast) = self.shared.get(&(value, ty)).filter(|&&cast| body.is_live(cast)) {
            return body.result(cast);
        }
        let at_definition = match body.owner(value) {
            _ if !self.regions.iter().any(|&region| body.is_defined_in(value, region)) => None,
            ValueOwner::Result(op, _) => (!body.acts_as_terminator(op)).then(|| body.after(op)),
            ValueOwner::Argument(block, _) => Some(body.start_of(block)),
        };
        let location = body.value_location(value);
        let b = Builder::new(body, at_definition.unwrap_or(InsertPoint::Before(user)));
        let cast = b.located(location, || Cast::build(&b, &[value], &[ty]).op());
        self.shared.extend(at_definition.map(|_| ((value, ty), cast)));
        self.all.push((cast, Some(direction)));
        b.result(cast)
    }

    /// Removes the casts that cancel or are unused, and materialises the new ones among the rest. Returns the new ones
    /// that stay, and how many of the old ones went.
    pub fn resolve(self, body: &mut Body, types: &TypeConverter) -> (Vec<Op>, usize) {
        for &(cast, _) in &self.all {
            let Some(value) = body.is_live(cast).then(|| body.result(cast)) else { continue };
            if let Some(same) = uncast(body, body.operands(cast)[0], body.ty(value)) {
                body.replace_uses(value, same);
            }
        }
        let mut unused: Vec<Op> = self.all.iter().map(|&(cast, _)| cast).collect();
        while let Some(cast) = unused.pop() {
            if body.is_live(cast) && !body.is_used(body.result(cast)) {
                let source = body.defining_op(body.operands(cast)[0]);
                let is_in_reach = |op| self.regions.iter().any(|&region| body.is_defined_in(body.result(op), region));
                unused.extend(source.filter(|&op| input(body, op).is_some() && is_in_reach(op)));
                body.erase(cast);
            }
        }
        let (mut staying, mut removed) = (Vec::new(), 0);
        for (cast, direction) in self.all {
            match direction {
                None => removed += usize::from(!body.is_live(cast)),
                Some(direction) if body.is_live(cast) => {
                    let (value, ty, location) =
                        (body.operands(cast)[0], body.ty(body.result(cast)), body.location(cast));
                    let b = Builder::new(body, InsertPoint::Before(cast));
                    match b.located(location, || types.materialise(&b, direction, value, ty)) {
                        Some(built) => b.edit(|body| body.replace_op(cast, &[built])),
                        None => staying.push(cast),
                    }
                }
                Some(_) => {}
            }
        }
        (staying, removed)
    }
}
