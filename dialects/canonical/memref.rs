//! The simple forms of `memref`.

use oxlir_ir::rewrite::{Folded, Match, Rewritten};
use oxlir_ir::text::Mixed;
use oxlir_ir::{Attribute, Body, DYNAMIC, InsertPoint, Op, Registry, Type, TypedOp, Use, Value, Values};

use super::{if_same_type, round_trip, source_of};
use crate::memref::*;
use crate::{affine, arith};

pub(crate) fn attach(registry: &mut Registry) {
    folds! { registry;
        Dim => known_size,
        Rank => |op, body| Some(index(body, body.ty(op.memref(body)).shape(body.cx())?.len() as i64)),
        Cast => round_trip::<Cast>,
        MemorySpaceCast => round_trip::<MemorySpaceCast>,
        CollapseShape => reshaped_back::<ExpandShape>,
        ExpandShape => reshaped_back::<CollapseShape>,
        SubView => whole_subview,
        Transpose => |op, body| if_same_type(op, body, op.source(body)).filter(|_| op.permutation(body).is_identity()),
    }
    patterns! { registry;
        Load | Store | Dealloc | Prefetch | Dim | Rank | ReinterpretCast => [look_through_cast],
        SubView => [make_subview_static],
        MemCopy => [drop_idle_copy],
        Alloc | Alloca => [drop_unread_allocation, hold_constant_sizes],
        ExtractStridedMetadata => [known_metadata],
    }
}

fn index(body: &Body, number: i64) -> Folded {
    Attribute::int(body.cx(), Type::INDEX, number).into()
}

fn known_size(op: Dim, body: &Body) -> Option<Folded> {
    let (memref, axis) = (op.source(body), usize::try_from(body.const_int(op.index(body))?).ok()?);
    let shape = body.ty(memref).shape(body.cx())?;
    if *shape.get(axis)? != DYNAMIC {
        return Some(index(body, shape[axis]));
    }
    let source = body.defining_op(memref)?;
    let sizes = match (body.cast::<View>(source), body.cast::<SubView>(source)) {
        (Some(view), _) => view.sizes(body),
        (_, Some(subview)) => subview.sizes(body),
        _ => (body.is::<Alloc>(source) || body.is::<Alloca>(source)).then(|| body.operand_group(source, 0))?,
    };
    let dynamic = |shape: &[i64]| shape.iter().filter(|&&size| size == DYNAMIC).count();
    (sizes.len() == dynamic(shape)).then(|| sizes[dynamic(&shape[..axis])].into())
}

/// With at most one dynamic size, equal types leave no freedom in how the elements are grouped, unless there
/// are none: beside a size of zero, a dynamic one may be anything.
fn reshaped_back<Earlier: TypedOp>(op: impl TypedOp, body: &Body) -> Option<Folded> {
    let ty = body.ty(body.result(op.op())).as_memref(body.cx())?;
    round_trip::<Earlier>(op, body).filter(|_| ty.dynamic_dims() <= usize::from(!ty.shape.contains(&0)))
}

fn whole_subview(op: SubView, body: &Body) -> Option<Folded> {
    let source = op.source(body);
    let whole = if_same_type(op, body, source)?;
    let number = |entry| oxlir_ir::Bound::from(entry).as_constant(body);
    let is_full = |(axis, (size, &full)): (usize, (Mixed, &i64))| match size {
        Mixed::Dynamic(size) if let Some(dim) = body.defined_by::<Dim>(size) => {
            dim.source(body) == source && dim.dimension(body) == Some(axis)
        }
        _ => full != DYNAMIC && number(size) == Some(full),
    };
    let covers = op.mixed_offsets(body).all(|offset| number(offset) == Some(0))
        && op.mixed_strides(body).all(|stride| number(stride) == Some(1))
        && op.mixed_sizes(body).zip(body.ty(source).shape(body.cx())?).enumerate().all(is_full);
    covers.then_some(whole)
}

/// Constant operands, and what a cast of the source hides, go into the type. A cast gives the old one back.
fn make_subview_static(op: SubView, m: Match<'_>) -> Option<Rewritten> {
    let (cx, old_type) = (m.cx(), m.ty(op.result(&m)));
    let knows_as_much = |&hidden: &Value| {
        let (Some(hidden), Some(shown)) = (m.ty(hidden).as_memref(cx), m.ty(op.source(&m)).shape(cx)) else {
            return false;
        };
        hidden.strides_and_offset(cx).is_some()
            && hidden.shape.iter().zip(shown).all(|(&a, &b)| a != DYNAMIC || b == DYNAMIC)
    };
    let source = source_of::<Cast>(&m, op.source(&m)).filter(knows_as_much).unwrap_or(op.source(&m));
    let number = |value| m.const_int(value).filter(|&number| number >= 0);
    if source == op.source(&m) && m.operands(op.op())[1..].iter().all(|&operand| number(operand).is_none()) {
        return None;
    }
    let held =
        |entry| if let Mixed::Dynamic(value) = entry { number(value).map_or(entry, Mixed::Static) } else { entry };
    let lists: [Vec<_>; 3] = [
        op.mixed_offsets(&m).map(held).collect(),
        op.mixed_sizes(&m).map(held).collect(),
        op.mixed_strides(&m).map(held).collect(),
    ];
    let [offsets, sizes, strides] = lists.each_ref().map(|list| Mixed::split(list).1);
    // A part that is out of bounds is fine in code that never runs, but the verifier refuses one that shows it.
    let is_within = |(dim, &bound): (usize, &i64)| {
        bound == DYNAMIC || furthest_index(offsets[dim], sizes[dim], strides[dim]) < bound.into()
    };
    let (fits, dropped) = (m.ty(source).shape(cx)?.iter().enumerate().all(is_within), op.dropped_dims(&m));
    (fits && !strides.contains(&0)).then(|| {
        m.replace(|b| cast(b, subview_dropping(b, source, &lists[0], &lists[1], &lists[2], &dropped), old_type))
    })
}

/// The place of the memref that an access works on, among its operands.
fn accessed(body: &Body, op: Op) -> usize {
    usize::from(body.is::<Store>(op) || body.is::<affine::Store>(op) || body.is::<affine::VectorStore>(op))
}

/// An op that works on any ranked memref needs no cast of one.
pub(super) fn look_through_cast(op: Op, m: Match<'_>) -> Option<Rewritten> {
    let place = accessed(&m, op);
    let source = source_of::<Cast>(&m, m.operands(op)[place])?;
    // `memref.dim` refuses rank zero, and the source of an unranked cast may have it.
    let rank = m.ty(source).as_memref(m.cx())?.rank();
    (rank > 0 || !m.is::<Dim>(op)).then(|| m.rewrite(|rewriter| rewriter.set_operand(op, place, source)))
}

fn drop_idle_copy(op: MemCopy, m: Match<'_>) -> Option<Rewritten> {
    let is_empty = |memref: Value| m.ty(memref).shape(m.cx()).is_some_and(|shape| shape.contains(&0));
    (op.source(&m) == op.target(&m) || is_empty(op.source(&m)) || is_empty(op.target(&m))).then(|| m.erase())
}

/// A buffer that is only written and freed goes, with those ops.
fn drop_unread_allocation(op: Op, m: Match<'_>) -> Option<Rewritten> {
    let is_blind = |Use { op, index }| match index {
        0 => m.is::<Dealloc>(op),
        1 => accessed(&m, op) == 1 || m.is::<MemCopy>(op),
        _ => false,
    };
    let buffer = m.result(op);
    let is_unread = m.uses(buffer).all(is_blind);
    is_unread.then(|| {
        m.rewrite(|rewriter| {
            rewriter.users(buffer).collect::<Vec<_>>().into_iter().for_each(|user| rewriter.erase(user));
            rewriter.erase(op);
        })
    })
}

/// Constant sizes go into the type, and a cast gives the old one back.
fn hold_constant_sizes(op: Op, m: Match<'_>) -> Option<Rewritten> {
    let number = |size| m.const_int(size).filter(|&size| size >= 0);
    let (cx, sizes, old) = (m.cx(), m.operand_group(op, 0), m.result(op));
    sizes.iter().find_map(|&size| number(size))?;
    let (old_type, memref) = (m.ty(old), m.ty(old).as_memref(cx).filter(|memref| memref.layout.is_none())?);
    let (mut shape, mut kept) = (memref.shape.to_vec(), Values::new());
    for (entry, &size) in shape.iter_mut().filter(|entry| **entry == DYNAMIC).zip(sizes) {
        match number(size) {
            Some(number) => *entry = number,
            None => kept.push(size),
        }
    }
    shape.iter().filter(|&&size| size > 0).try_fold(1_i64, |count, &size| count.checked_mul(size))?;
    let new_type = Type::memref_with(cx, &shape, memref.element, None, memref.memory_space);
    Some(m.rewrite(|rewriter| {
        rewriter.modify(op, |body| {
            body.set_operand_group(op, 0, &kept);
            body.set_type(old, new_type);
        });
        let restored = rewriter.build(rewriter.after(op), |b| cast(b, old, old_type));
        rewriter.replace_uses_if(old, restored, |body, user| Some(user) != body.defining_op(restored));
    }))
}

fn known_metadata(op: ExtractStridedMetadata, m: Match<'_>) -> Option<Rewritten> {
    let memref = m.ty(op.source(&m)).as_memref(m.cx()).filter(|_| m.cx().registry().knows_dialect("arith"))?;
    let (strides, offset) = memref.strides_and_offset(m.cx())?;
    let numbers = [offset].into_iter().chain(memref.shape.iter().copied()).chain(strides);
    let results = m.results(op.op())[1..].iter().copied().zip(numbers);
    let known: Vec<_> = results.filter(|&(result, number)| number != DYNAMIC && m.is_used(result)).collect();
    (!known.is_empty()).then(|| {
        m.rewrite(|rewriter| {
            for (result, number) in known {
                let constant = rewriter.build(InsertPoint::Before(op.op()), |b| arith::index(b, number));
                rewriter.replace_uses(result, constant);
            }
        })
    })
}
