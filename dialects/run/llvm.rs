//! The meaning of our part of `llvm`.

use oxlir_ir::Registry;
use oxlir_ir::interpret::{Compiler, Datum, Evaluator, Fault, IntType, Lifetime, Machine, Memory, Pointer, Slot};

use super::arith::always;
use super::float::{Floats, fused_multiply_add};
use super::{Result, Site, encoding};
use crate::llvm::*;

pub(crate) fn attach(registry: &mut Registry) {
    evaluate! { registry;
        FMulAdd => multiply_add,
        PtrToInt => |site| site.int(site.output).map(|ty| Evaluator::strict(move |[address]| ty.wrap(address))),
        Undef => |_| always(Datum::POISON),
    }
    execute! { registry;
        Gep => gep,
        IntToPtr => int_to_ptr,
        Alloca => alloca,
        Load => |c, op| {
            let (address, encoding) = (c.slot(op.address(c)), encoding(c.cx(), c.ty(op.result(c)))?);
            c.assign(op.result(c), move |m| m.memory.load(pointer(m, address)?, encoding));
            Ok(())
        },
        Store => |c, op| {
            let (address, value) = (c.slot(op.address(c)), c.slot(op.value(c)));
            let encoding = encoding(c.cx(), c.ty(op.value(c)))?;
            c.step(move |m| m.memory.store(pointer(m, address)?, encoding, m[value]));
            Ok(())
        },
    }
}

#[inline]
fn pointer(m: &Machine, address: Slot) -> Result<Pointer> {
    m[address].pointer().ok_or_else(|| Fault::undefined("the address is poison"))
}

fn multiply_add(site: Site<'_>) -> Result<Evaluator> {
    let flags = site.typed::<FMulAdd>().fastmath(site.body);
    let (no_nans, no_infinities) = (flags.contains(FastMath::NNAN), flags.contains(FastMath::NINF));
    Ok(fused_multiply_add(Floats { ty: site.float(site.input)?, no_nans, no_infinities }))
}

fn int_to_ptr(c: &mut Compiler<'_, '_>, op: IntToPtr) -> Result {
    IntType::of(c.cx(), c.ty(op.input(c)))?;
    let input = c.slot(op.input(c));
    c.assign(op.result(c), move |m| Ok(m[input].bits().map(|address| m.memory.pointer_at(address as u64))));
    Ok(())
}

fn alloca(c: &mut Compiler<'_, '_>, op: Alloca) -> Result {
    let (cx, element) = (c.cx(), op.elem_type(c));
    let layout = Layout::of(cx, element).ok_or_else(|| Fault::unsupported_type(cx, element))?;
    let alignment = layout.alignment.max(op.alignment(c).unwrap_or(0).unsigned_abs());
    let count = c.slot(op.count(c));
    c.assign(op.result(c), move |m| {
        let size = u64::try_from(m.defined(count, "the count")?).ok().and_then(|count| count.checked_mul(layout.size));
        m.allocate(size, alignment, Lifetime::Stack)
    });
    Ok(())
}

/// What one index adds to an address: its value times `stride`.
struct Term {
    index: Slot,
    ty: IntType,
    stride: i64,
}

fn gep(c: &mut Compiler<'_, '_>, op: Gep) -> Result {
    let body = c.body();
    let steps = op.steps(body).ok_or_else(|| Fault::unsupported("it has no offset of 64 bits"))?;
    let mut terms = Vec::new();
    for (index, stride) in steps {
        terms.push(match index {
            GepIndex::Constant(index) => Term { index: c.preset(i64::from(index)), ty: IntType::INDEX, stride },
            GepIndex::Dynamic(index) => Term { index: c.slot(index), ty: IntType::of(c.cx(), c.ty(index))?, stride },
        });
    }
    let (base, flags) = (c.slot(op.base(body)), op.no_wrap(body));
    c.assign(op.result(body), move |m| Ok(address(m, base, &terms, flags)));
    Ok(())
}

/// Adds the terms one after another. Each step must keep the promises, or the result is poison.
#[inline]
fn address(m: &Machine, base: Slot, terms: &[Term], flags: NoWrap) -> Option<Pointer> {
    let (mut pointer, mut total) = (m[base].pointer()?, 0i64);
    for term in terms {
        let wide = term.ty.signed(m[term.index].bits()?);
        let (index, bytes) = (wide as i64, (wide as i64).wrapping_mul(term.stride));
        if flags.contains(NoWrap::NUSW) {
            total = total.checked_add(i64::try_from(wide).ok()?.checked_mul(term.stride)?)?;
            pointer.address.checked_add_signed(bytes)?;
        }
        if flags.contains(NoWrap::NUW) {
            u64::try_from(m[term.index].bits()?).ok()?;
            pointer.address.checked_add((index as u64).checked_mul(term.stride as u64)?)?;
        }
        if flags.contains(NoWrap::INBOUNDS) && bytes != 0 && !stays_within(&m.memory, pointer, bytes) {
            return None;
        }
        pointer = pointer.offset(bytes);
    }
    Some(pointer)
}

#[inline]
fn stays_within(memory: &Memory, pointer: Pointer, bytes: i64) -> bool {
    memory.is_in_bounds(pointer) && memory.is_in_bounds(pointer.offset(bytes))
}
