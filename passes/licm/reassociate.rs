//! Regrouping a sum, product or bitwise expression so that its invariant terms meet outside the loop.

use oxlir_ir::{
    Body, Builder, Conditional, InsertPoint, IntegerArithmetic, IntegerBuilder, IntegerFunction, IntegerOp, LoopLike,
    Op, Region, Value, with_stack,
};
use smallvec::{SmallVec, smallvec};

use super::Changes;
use crate::analysis::regions::is_open;

/// How many users are looked at before a value is taken to reach an extension.
const SEARCH_LIMIT: usize = 64;

/// Rewrites each expression of one associative and commutative integer function that has several invariant terms and
/// whose parts have no other use: `(i + a) + b` becomes `i + (a + b)`, with `a + b` before the loop. Each one saves at
/// least one op a trip. Run [`hoist_invariants`](super::hoist_invariants) first: a value from the loop counts as changing.
///
/// The new ops promise nothing about wrapping. So an expression that does, and may reach an extension, stays as it is.
pub fn reassociate(body: &mut Body, regions: &[Region]) -> Changes {
    let mut regrouper = Regrouper { body, loops: SmallVec::new(), count: 0 };
    regions.iter().for_each(|&region| regrouper.region(region));
    Changes { reassociated: regrouper.count, ..Changes::default() }
}

/// The function whose expressions `function` can be a part of.
fn family(function: IntegerFunction) -> Option<IntegerFunction> {
    use IntegerFunction::*;
    match function {
        Add | Sub => Some(Add),
        Mul | And | Or | Xor | MinSigned | MaxSigned | MinUnsigned | MaxUnsigned => Some(function),
        _ => None,
    }
}

#[derive(Clone, Copy)]
struct Term {
    value: Value,
    is_negated: bool,
    /// How many of the loops around the expression, from the outermost, it is defined in.
    rank: usize,
}

struct Expression {
    function: IntegerFunction,
    /// Each before those that give its operands.
    ops: SmallVec<[Op; 4]>,
    terms: SmallVec<[Term; 4]>,
    has_promise: bool,
}

struct Regrouper<'a> {
    body: &'a mut Body,
    /// The loops that an op could leave, outermost first, each with the depth of its region.
    loops: SmallVec<[(Op, usize); 8]>,
    count: usize,
}

impl Regrouper<'_> {
    /// Goes backwards, so that it comes to what an inner loop has put before itself.
    fn region(&mut self, region: Region) {
        let is_ordered = !self.body.is_graph_region(region);
        for index in 0..self.body.blocks(region).len() {
            let mut next = self.body.last_op(self.body.blocks(region)[index]);
            while let Some(mut op) = next {
                if !self.body.regions(op).is_empty() {
                    with_stack(|| self.regions_of(op));
                } else if is_ordered && !self.loops.is_empty() && self.may_be_root(op) {
                    op = self.regroup(op).unwrap_or(op);
                }
                next = self.body.prev_op(op);
            }
        }
    }

    fn regions_of(&mut self, op: Op) {
        let is_open = is_open(self.body, op);
        for index in 0..self.body.regions(op).len() {
            let (body, region) = (&*self.body, self.body.regions(op)[index]);
            let model = body.interface::<dyn LoopLike>(op);
            if is_open && model.is_some_and(|model| model.regions(body, op).contains(&region)) {
                self.loops.push((op, body.depth(region)));
                self.region(region);
                self.loops.pop();
            } else if is_open && body.interface::<dyn Conditional>(op).is_some() {
                self.region(region);
            } else {
                let outer = std::mem::take(&mut self.loops);
                self.region(region);
                self.loops = outer;
            }
        }
    }

    /// A quick test that most ops fail.
    fn may_be_root(&self, op: Op) -> bool {
        let body = &*self.body;
        let (&[lhs, rhs], &[result]) = (body.operands(op), body.results(op)) else { return false };
        let is_part = |value| {
            let is_near = |part| body.parent_block(part) == body.parent_block(op) && body.operands(part).len() == 2;
            body.defining_op(value).is_some_and(is_near) && body.has_one_use(value)
        };
        body.ty(result).is_int_or_index(body.cx()) && (is_part(lhs) || is_part(rhs))
    }

    /// The op that gives `value` and what it computes, if that is a part of an expression of `function` at `user`.
    fn part(&self, value: Value, user: Op, function: IntegerFunction) -> Option<(Op, IntegerOp)> {
        let body = &*self.body;
        let op = body
            .defining_op(value)
            .filter(|&op| body.has_one_use(value) && body.parent_block(op) == body.parent_block(user))?;
        body.integer_op(op).filter(|it| family(it.function) == Some(function)).map(|described| (op, described))
    }

    fn expression(&self, root: Op) -> Option<Expression> {
        let body = &*self.body;
        let described = body.integer_op(root)?;
        let (function, result) = (family(described.function)?, body.result(root));
        let is_same = |&user: &Op| body.integer_op(user).is_some_and(|it| family(it.function) == Some(function));
        if body
            .users(result)
            .next()
            .filter(|&user| self.part(result, user, function).is_some())
            .is_some_and(|it| is_same(&it))
        {
            return None;
        }
        let mut expression = Expression { function, ops: SmallVec::new(), terms: SmallVec::new(), has_promise: false };
        let mut pending: SmallVec<[_; 4]> = smallvec![(result, false, Some((root, described)))];
        while let Some((value, is_negated, part)) = pending.pop() {
            let Some((op, IntegerOp { function: own, operands, no_wrap })) = part else {
                let depth = body.depth(body.value_region(value)?);
                let rank = self.loops.partition_point(|&(_, own)| own <= depth);
                expression.terms.push(Term { value, is_negated, rank });
                continue;
            };
            let &[lhs, rhs] = &operands[..] else { return None };
            expression.ops.push(op);
            expression.has_promise |= no_wrap.signed || no_wrap.unsigned;
            let signs = [(rhs, is_negated != (own == IntegerFunction::Sub)), (lhs, is_negated)];
            pending.extend(signs.map(|(operand, is_negated)| (operand, is_negated, self.part(operand, op, function))));
        }
        Some(expression)
    }

    /// Regroups the expression that ends in `root` if that saves work, and returns the first new op in its place.
    fn regroup(&mut self, root: Op) -> Option<Op> {
        let Expression { function, ops, mut terms, has_promise } = self.expression(root)?;
        let (body, innermost) = (&mut *self.body, self.loops.len());
        let invariant = terms.iter().filter(|term| term.rank < innermost).count();
        let (builder, ty) = (body.interface::<dyn IntegerArithmetic>(root)?.builder(), body.ty(body.result(root)));
        let can_build = || {
            builder.can_create(body.cx(), function, ty, ty)
                && (builder.has_sub() || !terms.iter().any(|term| term.is_negated))
        };
        if invariant < 2
            || invariant == terms.len()
            || !(builder.supports(body.cx(), ty) && can_build())
            || has_promise && may_be_extended(body, body.result(root))
        {
            return None;
        }
        terms.sort_by_key(|term| term.rank);
        let (location, mark) = (body.location(root), body.ops_created());
        let b = &Builder::new(body, InsertPoint::Before(root));
        let join = |lhs: Term, rhs: Term| {
            let rank = lhs.rank.max(rhs.rank);
            let before = self.loops.get(rank).map_or(root, |&(op, _)| op);
            let value = b.before(before, || b.located(location, || combine(b, builder, function, lhs, rhs)));
            Term { value, is_negated: lhs.is_negated && rhs.is_negated, rank }
        };
        let fixed = terms[..invariant].iter().copied().reduce(join);
        let total = terms[invariant..].iter().copied().chain(fixed).reduce(join)?;
        self.count += 1;
        b.edit(|body| {
            body.replace_op(root, &[total.value]);
            ops[1..].iter().for_each(|&op| body.erase(op));
            body.ops_since(mark).find(|&op| body.parent_block(op) == body.value_block(total.value))
        })
    }
}

/// `lhs` and `rhs` as one value, which is to be negated if both are. Only the terms of a sum can be negated.
fn combine(b: &Builder<'_>, builder: &dyn IntegerBuilder, function: IntegerFunction, lhs: Term, rhs: Term) -> Value {
    match (lhs.is_negated, rhs.is_negated) {
        (false, true) => builder.sub(b, lhs.value, rhs.value),
        (true, false) => builder.sub(b, rhs.value, lhs.value),
        _ => builder.create(b, function, &[lhs.value, rhs.value], b.ty(lhs.value)),
    }
}

/// Whether `value` may go into an extension or a cast to `index`, where an analysis needs to know that it did not wrap.
/// What a loop is given, or what leaves a region within one, is not followed and so may.
fn may_be_extended(body: &Body, value: Value) -> bool {
    let width = |value| body.ty(value).bit_width(body.cx());
    let (mut pending, mut budget): (SmallVec<[Value; 4]>, _) = (smallvec![value], SEARCH_LIMIT);
    while let Some(value) = pending.pop() {
        for user in body.users(value) {
            budget -= 1;
            let is_extended = match body.integer_op(user).map(|it| it.function) {
                Some(IntegerFunction::SignedCast | IntegerFunction::UnsignedCast) => {
                    width(body.result(user)) >= width(value)
                }
                Some(_) => false,
                None => {
                    let flows_on = body.acts_as_terminator(user) || !body.regions(user).is_empty();
                    width(value) < Some(64) && (flows_on || body.pointer_offset(user).is_some())
                }
            };
            if is_extended || budget == 0 {
                return true;
            }
            pending.extend(body.integer_op(user).map(|_| body.result(user)));
        }
    }
    false
}
