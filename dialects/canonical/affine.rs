//! The simple forms of `affine`. No pattern lowers the [`Role`] of a value.

use std::cmp::Ordering;

use oxlir_ir::rewrite::{Folded, Match, Rewriter, Rewritten};
use oxlir_ir::text::Mixed;
use oxlir_ir::{
    AffineConstraint, AffineExpr, Attribute, Body, Field, InsertPoint, IntegerSet, Op, Registry, Type, TypedOp, Value,
    Values,
};

use super::affine_terms::{Terms, constant_difference, is_affine, range};
use super::memref::look_through_cast;
use super::{drop_empty_else, take_region};
use crate::affine::*;
use crate::arith;

/// The most results of one map that are compared with each other.
const MAX_COMPARED: usize = 32;

pub(crate) fn attach(registry: &mut Registry) {
    folds! { registry;
        Apply => |op, body| only_input(op.applied(body), body),
        Min => |op, body| only_input(op.applied(body), body),
        Max => |op, body| only_input(op.applied(body), body),
        LinearizeIndex => |op, body| linearize_constants(op, body).or_else(|| undo_delinearize(op, body)),
    }
    patterns! { registry;
        Apply => [respect_dimensions, simplify_apply],
        Min | Max => [simplify_choice, apply_only_choice],
        Load | Store | VectorLoad | VectorStore | Prefetch => [look_through_cast, simplify_subscripts],
        For => [simplify_bounds, inline_only_trip],
        Parallel => [simplify_grid],
        If => [drop_empty_else, simplify_condition],
        DelinearizeIndex => [delinearize_constant],
    }
}

fn only_input(applied: Applied<'_>, body: &Body) -> Option<Folded> {
    match *applied.results {
        [AffineExpr::Constant(number)] => Some(Attribute::int(body.cx(), Type::INDEX, number).into()),
        [AffineExpr::Dim(place)] => Some(applied.dims[place as usize].into()),
        [AffineExpr::Symbol(place)] => Some(applied.symbols[place as usize].into()),
        _ => None,
    }
}

/// Where an op keeps a map, and the operands of that map.
#[derive(Clone, Copy)]
struct MapField {
    slot: usize,
    group: usize,
}

impl MapField {
    fn new(map: Field, operands: Field) -> Self {
        let (Field::Property(slot), Field::Operand(group)) = (map, operands) else {
            unreachable!("the fields are ours")
        };
        Self { slot, group }
    }

    /// The only map of an op, whose operands come last.
    fn only(body: &Body, op: Op) -> Self {
        let def = body.def(op);
        Self { slot: def.property_slot("map").expect("the op has a map"), group: def.operands.len() - 1 }
    }

    fn get(self, body: &Body, op: Op) -> Applied<'_> {
        let map = body.properties(op)[self.slot].and_then(|map| map.as_affine_map(body.cx()));
        Applied::new(map.expect("the op has a map"), body.operand_group(op, self.group))
    }

    fn set(self, rewriter: &mut Rewriter<'_>, op: Op, terms: &Terms) {
        rewriter.modify(op, |body| {
            body.set_property(op, self.slot, Some(Attribute::affine_map(body.cx(), terms.map())));
            body.set_operand_group(op, self.group, &terms.inputs());
        });
    }

    /// Simplifies the map. Of its results, the op takes the one that is on the side `wanted` of all others, if given.
    fn simplify(self, m: &Body, op: Op, wanted: Option<Ordering>) -> Option<Terms> {
        let applied = self.get(m, op);
        Terms::simplified(m, op, applied).or_else(|| without_losers(m, applied, wanted?))
    }

    fn rewrite(self, m: Match<'_>, wanted: Option<Ordering>) -> Option<Rewritten> {
        let op = m.root();
        self.simplify(&m, op, wanted).map(|terms| m.rewrite(|rewriter| self.set(rewriter, op, &terms)))
    }
}

/// Drops one result that another always matches or beats.
fn without_losers(body: &Body, applied: Applied<'_>, wanted: Ordering) -> Option<Terms> {
    let results = Some(applied.results).filter(|results| (2..=MAX_COMPARED).contains(&results.len()))?;
    let ranges: Vec<_> = results.iter().map(|result| range(body, applied, result)).collect();
    let is_at_most = |a: usize, b: usize| {
        ranges[a].1 <= ranges[b].0
            || constant_difference(body, applied, &results[a], &results[b]).is_some_and(|excess| excess <= 0)
    };
    let beats = |a, b| a != b && if wanted.is_lt() { is_at_most(a, b) } else { is_at_most(b, a) };
    let loser = (0..results.len()).rfind(|&loser| (0..results.len()).any(|other| beats(other, loser)))?;
    let mut terms = Terms::from(applied);
    terms.results.remove(loser);
    Some(terms)
}

fn simplify_subscripts(op: Op, m: Match<'_>) -> Option<Rewritten> {
    MapField::only(&m, op).rewrite(m, None)
}

fn simplify_apply(op: Apply, m: Match<'_>) -> Option<Rewritten> {
    simplify_subscripts(op.op(), m)
}

fn simplify_choice(op: Op, m: Match<'_>) -> Option<Rewritten> {
    let wanted = if m.is::<Min>(op) { Ordering::Less } else { Ordering::Greater };
    MapField::only(&m, op).rewrite(m, Some(wanted))
}

/// The terms with the symbols that are only dimensions turned into dimensions, unless that is no affine map or
/// another function.
fn with_true_symbols(body: &Body, op: Op, applied: Applied<'_>) -> Option<Terms> {
    let terms = Terms::rebuilt(applied, |new, value, is_symbol| {
        new.input(value, is_symbol && !may_be_only_dimension(body, op, value))
    });
    (terms.results.iter().all(is_affine) && terms.can_replace(body, applied, &[])).then_some(terms)
}

/// `affine.apply` takes any value as a symbol, except a dimension, and folding `%i + 0` can put one there. Where it
/// must stay a symbol, `affine.min` computes the same and has no such rule.
fn respect_dimensions(op: Apply, m: Match<'_>) -> Option<Rewritten> {
    let (applied, field) = (op.applied(&m), MapField::only(&m, op.op()));
    applied.symbols.iter().find(|&&symbol| may_be_only_dimension(&m, op.op(), symbol))?;
    let old = Terms::from(applied);
    Some(match with_true_symbols(&m, op.op(), applied) {
        Some(terms) => m.rewrite(|rewriter| field.set(rewriter, op.op(), &terms)),
        None => m.replace(|b| b.result(Min::build(b, &old.map(), &old.inputs()))),
    })
}

fn apply_only_choice(op: Op, m: Match<'_>) -> Option<Rewritten> {
    let applied = Some(MapField::only(&m, op).get(&m, op)).filter(|applied| applied.results.len() == 1)?;
    let terms = with_true_symbols(&m, op, applied)?;
    Some(m.replace(|b| b.result(Apply::build(b, &terms.map(), &terms.inputs()))))
}

fn simplify_bounds(op: For, m: Match<'_>) -> Option<Rewritten> {
    let sides = [
        (MapField::new(For::LOWER_MAP, For::LOWER_OPERANDS), Ordering::Greater),
        (MapField::new(For::UPPER_MAP, For::UPPER_OPERANDS), Ordering::Less),
    ];
    let (field, terms) =
        sides.iter().find_map(|&(field, wanted)| Some((field, field.simplify(&m, op.op(), Some(wanted))?)))?;
    Some(m.rewrite(|rewriter| field.set(rewriter, op.op(), &terms)))
}

fn simplify_grid(op: Parallel, m: Match<'_>) -> Option<Rewritten> {
    let (lower, upper) = op.inputs(&m).split_at_checked(op.lower_map(&m).inputs())?;
    let upper = upper.get(..op.upper_map(&m).inputs())?;
    let sides = [Applied::new(op.lower_map(&m), lower), Applied::new(op.upper_map(&m), upper)];
    let simpler = sides.map(|side| Terms::simplified(&m, op.op(), side));
    simpler.iter().flatten().next()?;
    let [lower, upper] = [0, 1].map(|side| simpler[side].clone().unwrap_or_else(|| sides[side].into()));
    Some(m.rewrite(|rewriter| {
        rewriter.modify(op, |body| {
            op.set_lower_map(body, &lower.map());
            op.set_upper_map(body, &upper.map());
            body.set_operands(op.op(), &[lower.inputs(), upper.inputs()].concat());
        });
    }))
}

/// A loop whose bounds are expressions that lie at most one step apart.
fn inline_only_trip(op: For, m: Match<'_>) -> Option<Rewritten> {
    let Counter { lower, upper, step, .. } = op.counter(&m);
    let ([AffineExpr::Binary(_), ..], [_]) = (upper.results, lower.results) else { return None };
    let mut both = Terms::rebuilt(lower, Terms::input);
    let start = both.clone();
    let end = Terms::rebuilt(upper, |_, value, is_symbol| both.input(value, is_symbol));
    let ([last], true) = (&end.results[..], start.can_replace(&m, lower, &[])) else { return None };
    let span = constant_difference(&m, both.applied(), last, &start.results[0])?;
    Terms { results: vec![last.clone()], ..both }.can_replace(&m, upper, &[]).then_some(())?;
    let (inits, block) = (Values::from_slice(op.inits(&m)), m.entry(op.body(&m))?);
    if span <= 0 {
        return Some(m.replace(|_| inits));
    }
    (span <= step).then(|| {
        m.rewrite(|rewriter| {
            let first = rewriter
                .build(InsertPoint::Before(op.op()), |b| b.result(Apply::build(b, &start.map(), &start.inputs())));
            rewriter.replace_with_block(op, block, &[&[first], &inits[..]].concat());
        })
    })
}

fn simplify_condition(op: Op, m: Match<'_>) -> Option<Rewritten> {
    let view = If::from_op_unchecked(op);
    let (constraints, (dims, symbols)) = (&view.condition(&m).constraints, view.dims_and_symbols(&m));
    let exprs: Vec<_> = constraints.iter().map(|constraint| constraint.expr.clone()).collect();
    let old = Applied { results: &exprs, dims, symbols };
    let simpler = Terms::simplified(&m, op, old);
    let new = simpler.as_ref().map_or(old, Terms::applied);
    let mut open = Vec::new();
    for (expr, &AffineConstraint { is_equality, .. }) in new.results.iter().zip(constraints) {
        let ((least, most), constraint) = (range(&m, new, expr), AffineConstraint { expr: expr.clone(), is_equality });
        if most < 0 || is_equality && least > 0 {
            let otherwise = view.else_region(&m);
            return Some(take_region(m, otherwise));
        }
        if least < 0 || is_equality && most > 0 {
            open.push(constraint);
        }
    }
    if open.is_empty() {
        let then = view.then_region(&m);
        return Some(take_region(m, then));
    }
    if simpler.is_none() && open.len() == constraints.len() {
        return None;
    }
    let (set, inputs) =
        (IntegerSet::new(new.dims.len() as u32, new.symbols.len() as u32, open), Terms::from(new).inputs());
    Some(m.rewrite(|rewriter| {
        rewriter.modify(op, |body| {
            view.set_condition(body, &set);
            body.set_operands(op, &inputs);
        });
    }))
}

/// The sizes of all but the outermost of `count` indices, if they are positive constants.
fn inner_sizes(body: &Body, basis: impl Iterator<Item = Mixed>, count: usize) -> Option<Vec<i64>> {
    let sizes = basis.map(|size| oxlir_ir::Bound::from(size).as_constant(body).filter(|&size| size > 0));
    let mut sizes: Vec<_> = sizes.collect::<Option<_>>()?;
    Some(sizes.split_off(sizes.len().checked_sub(count.checked_sub(1)?)?))
}

fn linearize_constants(op: LinearizeIndex, body: &Body) -> Option<Folded> {
    let (&first, rest): (&Value, _) = op.indices(body).split_first()?;
    if rest.is_empty() {
        return Some(first.into());
    }
    let (first, sizes) = (body.const_int(first)?, inner_sizes(body, op.basis(body), rest.len() + 1)?);
    let step = |linear: i64, (&index, size)| linear.checked_mul(size)?.checked_add(body.const_int(index)?);
    Some(Attribute::int(body.cx(), Type::INDEX, rest.iter().zip(sizes).try_fold(first, step)?).into())
}

fn undo_delinearize(op: LinearizeIndex, body: &Body) -> Option<Folded> {
    let (indices, split) = (op.indices(body), body.defined_by::<DelinearizeIndex>(*op.indices(body).first()?)?);
    let inner = |basis: Vec<Mixed>| basis[basis.len() + 1 - indices.len()..].to_vec();
    let is_inverse =
        indices == split.indices(body) && inner(op.basis(body).collect()) == inner(split.basis(body).collect());
    is_inverse.then(|| split.linear(body).into())
}

fn delinearize_constant(op: DelinearizeIndex, m: Match<'_>) -> Option<Rewritten> {
    let (linear, count) = (op.linear(&m), op.indices(&m).len());
    if count == 1 {
        return Some(m.replace(|_| linear));
    }
    let mut rest = m.const_int(linear).filter(|_| m.cx().registry().knows_dialect("arith"))?;
    let mut indices = Vec::new();
    for size in inner_sizes(&m, op.basis(&m), count)?.into_iter().rev() {
        indices.push(rest.rem_euclid(size));
        rest = rest.div_euclid(size);
    }
    indices.push(rest);
    Some(m.replace(|b| indices.iter().rev().map(|&index| arith::index(b, index)).collect::<Values>()))
}
