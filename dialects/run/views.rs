//! The meaning of the ops of `memref` that make and inspect views. Poison in an operand gives a poison view.

use oxlir_ir::interpret::{Compiler, Datum, Dims, Fault, IntType, Machine, Slot, View};
use oxlir_ir::{AffineExpr, Op, Registry, TypedOp};

use super::Result;
use super::memref::{element_encoding, size_slots, view};
use crate::memref::{
    self, AssumeAlignment, Cast, CollapseShape, Dim, DistinctObjects, ExpandShape, ExtractAlignedPointerAsIndex,
    ExtractStridedMetadata, MemorySpaceCast, Rank, ReinterpretCast, Reshape, SubView, Transpose,
};

pub(super) fn attach(registry: &mut Registry) {
    execute! { registry;
        Dim => dim,
        Rank => |c, op| inspect(c, op.op(), |view| view.sizes.len() as i64),
        ExtractAlignedPointerAsIndex => |c, op| inspect(c, op.op(), |view| view.base.address as i64),
        ExtractStridedMetadata => metadata,
        Cast => cast,
        MemorySpaceCast => |c, op| pass_on(c, op.op()),
        DistinctObjects => |c, op| pass_on(c, op.op()),
        AssumeAlignment => |c, op| {
            let alignment = op.alignment(c) as u64;
            derive(c, op.op(), [], move |_, view, []| Ok(view.base.address.is_multiple_of(alignment).then_some(view)))
        },
        SubView => subview,
        ReinterpretCast => reinterpret,
        memref::View => byte_view,
        Transpose => transpose,
        Reshape => reshape,
        ExpandShape => expand,
        CollapseShape => collapse,
    }
}

/// An op whose results are its operands.
fn pass_on(c: &mut Compiler<'_, '_>, op: Op) -> Result {
    let (operands, results) = (c.slots(c.body().operands(op)), c.slots(c.body().results(op)));
    c.copy(&operands, &results);
    Ok(())
}

/// An op whose result is a number that describes its first operand.
fn inspect(c: &mut Compiler<'_, '_>, op: Op, read: fn(View) -> i64) -> Result {
    let source = c.slot(c.operands(op)[0]);
    c.assign(c.result(op), move |m| Ok(m.memory.view(m[source]).map(read)));
    Ok(())
}

/// An op whose result is a view that `make` derives from its first operand and from `lists` of indices.
fn derive<const N: usize>(
    c: &mut Compiler<'_, '_>,
    op: Op,
    lists: [Vec<Slot>; N],
    make: impl Fn(&mut Machine, View, [Dims; N]) -> Result<Option<View>> + 'static,
) -> Result {
    let source = c.slot(c.operands(op)[0]);
    c.assign(c.result(op), move |m| {
        let lists = lists.each_ref().map(|list| list.iter().map(|&slot| m[slot].index()).collect::<Option<Dims>>());
        let Some(view) = m.memory.view(m[source]).filter(|_| lists.iter().all(Option::is_some)) else {
            return Ok(None);
        };
        make(m, view, lists.map(Option::unwrap_or_default))?.map(|view| m.memory.memref(view)).transpose()
    });
    Ok(())
}

fn dim(c: &mut Compiler<'_, '_>, op: Dim) -> Result {
    let (source, index) = (c.slot(op.source(c)), c.slot(op.index(c)));
    c.assign(op.result(c), move |m| {
        let index = m.defined(index, "the dimension")? as i64;
        let missing = || Fault::undefined(format_args!("there is no dimension {index}"));
        m.memory.view(m[source]).map(|view| view.sizes.get(index as usize).copied().ok_or_else(missing)).transpose()
    });
    Ok(())
}

fn metadata(c: &mut Compiler<'_, '_>, op: ExtractStridedMetadata) -> Result {
    let (source, results) = (c.slot(op.source(c)), c.slots(c.body().results(op.op())));
    c.step(move |m| {
        results.iter().for_each(|&result| m[result] = Datum::POISON);
        let Some(view) = m.memory.view(m[source]) else { return Ok(()) };
        m[results[0]] = m.memory.memref(View::contiguous(view.base, Dims::new()))?;
        let numbers = [view.offset].into_iter().chain(view.sizes).chain(view.strides);
        results[1..].iter().zip(numbers).for_each(|(&result, number)| m[result] = number.into());
        Ok(())
    });
    Ok(())
}

fn cast(c: &mut Compiler<'_, '_>, op: Cast) -> Result {
    let ty = c.ty(op.result(c));
    derive(c, op.op(), [], move |m, view, []| {
        if view.conforms(m.cx(), ty) {
            return Ok(Some(view));
        }
        let (View { sizes, strides, offset, .. }, ty) = (view, ty.display(m.cx()));
        Err(Fault::undefined(format_args!(
            "sizes {sizes:?}, strides {strides:?} and offset {offset} do not fit '{ty}'"
        )))
    })
}

fn subview(c: &mut Compiler<'_, '_>, op: SubView) -> Result {
    let body = c.body();
    let (offsets, sizes) = (c.mixed_slots(op.mixed_offsets(body)), c.mixed_slots(op.mixed_sizes(body)));
    let (steps, dropped) = (c.mixed_slots(op.mixed_strides(body)), op.dropped_dims(body));
    derive(c, op.op(), [offsets, sizes, steps], move |_, source, [offsets, sizes, steps]| {
        let mut part = View { sizes: Dims::new(), strides: Dims::new(), ..source };
        for (dim, (&bound, &stride)) in source.sizes.iter().zip(&source.strides).enumerate() {
            let (first, size, step) = (offsets[dim], sizes[dim], steps[dim]);
            let ends = [first.into(), i128::from(first) + (i128::from(size) - 1) * i128::from(step)];
            if size < 0 || size > 0 && !ends.iter().all(|end| (0..bound.into()).contains(end)) {
                return Err(Fault::undefined(format_args!(
                    "offset {first}, size {size} and stride {step} are out of bounds of dimension {dim}, whose size is {bound}"
                )));
            }
            part.offset = part.offset.wrapping_add(first.wrapping_mul(stride));
            if !dropped.contains(&dim) {
                part.sizes.push(size);
                part.strides.push(step.wrapping_mul(stride));
            }
        }
        Ok(Some(part))
    })
}

fn reinterpret(c: &mut Compiler<'_, '_>, op: ReinterpretCast) -> Result {
    let body = c.body();
    let (offsets, sizes) = (c.mixed_slots(op.mixed_offsets(body)), c.mixed_slots(op.mixed_sizes(body)));
    let lists = [offsets, sizes, c.mixed_slots(op.mixed_strides(body))];
    derive(c, op.op(), lists, |_, source, [offsets, sizes, strides]| {
        Ok(Some(View { base: source.base, offset: offsets[0], sizes, strides }))
    })
}

fn byte_view(c: &mut Compiler<'_, '_>, op: memref::View) -> Result {
    let lists = [c.slots(&[op.byte_shift(c)]), size_slots(c, op.result(c), op.sizes(c.body()))?];
    derive(c, op.op(), lists, |_, source, [shift, sizes]| {
        Ok(Some(View::contiguous(source.base.offset(shift[0]), sizes)))
    })
}

fn transpose(c: &mut Compiler<'_, '_>, op: Transpose) -> Result {
    let position = |expr: &AffineExpr| if let AffineExpr::Dim(dim) = *expr { Some(dim as usize) } else { None };
    let order: Vec<_> = op.permutation(c).results.iter().filter_map(position).collect();
    derive(c, op.op(), [], move |_, source, []| {
        let permuted = |numbers: &Dims| order.iter().map(|&dim| numbers[dim]).collect();
        Ok(Some(View { sizes: permuted(&source.sizes), strides: permuted(&source.strides), ..source }))
    })
}

/// Checks that `sizes` hold `count` elements.
fn require_product(sizes: &[i64], count: i128) -> Result {
    let product = sizes.iter().fold(1i128, |product, &size| product.saturating_mul(size.into()));
    if product == count && sizes.iter().all(|&size| size >= 0) {
        return Ok(());
    }
    Err(Fault::undefined(format_args!("the sizes {sizes:?} do not make up {count} elements")))
}

fn reshape(c: &mut Compiler<'_, '_>, op: Reshape) -> Result {
    let (shape, encoding) = (c.slot(op.shape(c)), element_encoding(c, op.shape(c))?);
    let ty = IntType::of(c.cx(), c.ty(op.shape(c)).element_or_self(c.cx()))?;
    derive(c, op.op(), [], move |m, source, []| {
        let shape = view(m, shape)?;
        m.burn(shape.count())?;
        let size = |pointer| Ok(m.memory.load(pointer, encoding)?.bits().map(|bits| ty.signed(bits) as i64));
        let Some(sizes) = shape.elements(encoding).map(size).collect::<Result<Option<Dims>>>()? else {
            return Ok(None);
        };
        require_product(&sizes, source.count().into())?;
        Ok(Some(View { offset: source.offset, ..View::contiguous(source.base, sizes) }))
    })
}

fn expand(c: &mut Compiler<'_, '_>, op: ExpandShape) -> Result {
    let (groups, sizes) = (op.reassociation(c), c.mixed_slots(op.mixed_output_shape(c.body())));
    derive(c, op.op(), [sizes], move |_, source, [sizes]| {
        let (mut strides, mut rest) = (Dims::new(), &sizes[..]);
        for (group, (&size, &stride)) in groups.iter().zip(source.sizes.iter().zip(&source.strides)) {
            let parts = rest.split_off(..group.len()).unwrap_or_default();
            require_product(parts, size.into())?;
            strides.extend(View::row_major(parts).into_iter().map(|step| step.wrapping_mul(stride)));
        }
        // A memref of rank zero has no groups.
        strides.resize(sizes.len(), 1);
        Ok(Some(View { sizes, strides, ..source }))
    })
}

fn collapse(c: &mut Compiler<'_, '_>, op: CollapseShape) -> Result {
    let groups = op.reassociation(c);
    derive(c, op.op(), [], move |_, source, []| {
        let mut merged = View { sizes: Dims::new(), strides: Dims::new(), ..source };
        for group in &groups {
            let (mut size, mut stride) = (1i64, group.last().map_or(1, |&dim| source.strides[dim as usize]));
            // A dimension of size one may have any stride.
            for dim in group.iter().rev().map(|&dim| dim as usize).filter(|&dim| source.sizes[dim] != 1) {
                if size == 1 {
                    stride = source.strides[dim];
                } else if source.strides[dim] != stride.wrapping_mul(size) && source.count() > 0 {
                    return Err(Fault::undefined(format_args!("the dimensions {group:?} have gaps in memory")));
                }
                size = size.wrapping_mul(source.sizes[dim]);
            }
            merged.sizes.push(size);
            merged.strides.push(stride);
        }
        Ok(Some(merged))
    })
}
