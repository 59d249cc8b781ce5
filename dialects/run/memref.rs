//! The meaning of the ops of `memref` that allocate, read and write. Those that make views are in `views`.

use oxlir_ir::interpret::{Compiler, Datum, Dims, Encoding, Fault, Lifetime, Machine, Pointer, Slot, View};
use oxlir_ir::text::Mixed;
use oxlir_ir::{Attribute, Context, MemRefType, Registry, Type, TypedOp, Value};

use super::{Result, encoding, reduction, views};
use crate::memref::{
    Alloc, Alloca, AllocaScope, AllocaScopeReturn, AtomicRmw, AtomicYield, Dealloc, DmaStart, DmaWait,
    GenericAtomicRmw, GetGlobal, Global, Load, MemCopy, Prefetch, Realloc, Store,
};

pub(crate) fn attach(registry: &mut Registry) {
    views::attach(registry);
    execute! { registry;
        Alloc => |c, op| allocate(c, op.memref(c), op.dynamic_sizes(c.body()), op.alignment(c), Lifetime::Heap),
        Alloca => |c, op| allocate(c, op.memref(c), op.dynamic_sizes(c.body()), op.alignment(c), Lifetime::Stack),
        Realloc => reallocate,
        Dealloc => |c, op| {
            let memref = c.slot(op.memref(c));
            c.step(move |m| m.memory.free(view(m, memref)?.base));
            Ok(())
        },
        AllocaScope => scope,
        GetGlobal => get_global,
        Load => |c, op| Element::of(c, op.memref(c), op.indices(c.body()))?.load(c, op.result(c)),
        Store => |c, op| Element::of(c, op.memref(c), op.indices(c.body()))?.store(c, op.value(c)),
        MemCopy => copy,
        Prefetch => |_, _| Ok(()),
        DmaStart => |c, op| {
            let parts = op.transfer(c.body()).map_err(|error| Fault::unsupported(error.message()))?;
            let [source, target] = [parts.source, parts.target].map(|at| Element::of(c, at.memref, at.indices));
            transfer(c, source?, target?, parts.count, parts.stride.is_some())
        },
        DmaWait => |_, _| Ok(()),
        AtomicRmw => atomic,
        GenericAtomicRmw => generic_atomic,
    }
}

/// The encoding of the elements of `memref`.
pub(super) fn element_encoding(c: &Compiler<'_, '_>, memref: Value) -> Result<Encoding> {
    encoding(c.cx(), c.ty(memref).element_or_self(c.cx()))
}

/// A memref that is about to be used, and so must not be poison.
pub(super) fn view(m: &Machine, memref: Slot) -> Result<View> {
    m.memory.view(m[memref]).ok_or_else(|| Fault::undefined("the memref is poison"))
}

/// One element of a memref.
#[derive(Clone)]
pub(super) struct Element {
    memref: Slot,
    indices: Box<[Slot]>,
    encoding: Encoding,
}

impl Element {
    fn of(c: &mut Compiler<'_, '_>, memref: Value, indices: &[Value]) -> Result<Self> {
        let indices = c.slots(indices);
        Self::at(c, memref, &indices)
    }

    pub fn at(c: &mut Compiler<'_, '_>, memref: Value, indices: &[Slot]) -> Result<Self> {
        Ok(Self { memref: c.slot(memref), indices: indices.into(), encoding: element_encoding(c, memref)? })
    }

    #[inline(always)]
    fn address(&self, m: &Machine) -> Result<Pointer> {
        m.element(self.memref, &self.indices, self.encoding)
    }

    pub fn load(self, c: &mut Compiler<'_, '_>, result: Value) -> Result {
        c.assign(result, move |m| m.memory.load(self.address(m)?, self.encoding));
        let (ty, slot) = (c.ty(result), c.slot(result));
        if ty.as_memref(c.cx()).is_some() {
            // Through a view of bytes, a memref can be read as another type than it was stored as.
            c.assign(result, move |m| {
                Ok(m.memory.view(m[slot]).filter(|view| view.conforms(m.cx(), ty)).map(|_| m[slot]))
            });
        }
        Ok(())
    }

    pub fn store(self, c: &mut Compiler<'_, '_>, value: Value) -> Result {
        let value = c.slot(value);
        self.store_slot(c, value)
    }

    fn store_slot(self, c: &mut Compiler<'_, '_>, value: Slot) -> Result {
        c.step(move |m| m.memory.store(self.address(m)?, self.encoding, m[value]));
        Ok(())
    }
}

/// How to allocate a memref of one type.
struct Plan {
    encoding: Encoding,
    alignment: u64,
    /// The strides and the offset, unless the layout is row-major.
    layout: Option<(Dims, i64)>,
}

fn ranked(cx: &Context, ty: Type) -> Result<&MemRefType> {
    ty.as_memref(cx).ok_or_else(|| Fault::unsupported_type(cx, ty))
}

/// A slot for each size of the memref `result`, given its dynamic ones.
pub(super) fn size_slots(c: &mut Compiler<'_, '_>, result: Value, dynamic: &[Value]) -> Result<Vec<Slot>> {
    Ok(c.mixed_slots(Mixed::join(dynamic, &ranked(c.body().cx(), c.ty(result))?.shape)))
}

impl Plan {
    fn new(cx: &Context, ty: Type, alignment: Option<i64>) -> Result<Self> {
        let memref = ranked(cx, ty)?;
        let is_plain = |(strides, offset): &(Dims, i64)| *offset >= 0 && strides.iter().all(|&stride| stride >= 0);
        let layout = memref
            .layout
            .map(|_| memref.strides_and_offset(cx).filter(is_plain).ok_or_else(|| Fault::unsupported_type(cx, ty)));
        let alignment = alignment.unwrap_or(1).unsigned_abs();
        Ok(Self { encoding: encoding(cx, memref.element)?, alignment, layout: layout.transpose()? })
    }

    fn allocate(&self, m: &mut Machine, sizes: Dims, lifetime: Lifetime) -> Result<View> {
        match &self.layout {
            Some((strides, offset)) if sizes.iter().all(|&size| size > 0) => {
                let reach = |(&size, &stride): (&i64, &i64)| (size - 1).saturating_mul(stride);
                let span = sizes.iter().zip(strides).map(reach).fold(offset.saturating_add(1), i64::saturating_add);
                let base = m.allocate_array([span][..].into(), self.encoding, self.alignment, lifetime)?.base;
                Ok(View { base, offset: *offset, sizes, strides: strides.clone() })
            }
            _ => m.allocate_array(sizes, self.encoding, self.alignment, lifetime),
        }
    }
}

fn defined_sizes(m: &Machine, sizes: &[Slot]) -> Result<Dims> {
    sizes.iter().map(|&size| m.defined(size, "a size").map(|size| size as i64)).collect()
}

fn allocate(
    c: &mut Compiler<'_, '_>,
    result: Value,
    dynamic: &[Value],
    alignment: Option<i64>,
    lifetime: Lifetime,
) -> Result {
    let (plan, sizes) = (Plan::new(c.cx(), c.ty(result), alignment)?, size_slots(c, result, dynamic)?);
    c.assign(result, move |m| {
        let view = plan.allocate(m, defined_sizes(m, &sizes)?, lifetime)?;
        m.memory.memref(view)
    });
    Ok(())
}

/// Copies the first `count` elements.
fn copy_elements(m: &mut Machine, source: &View, target: &View, count: u64, encoding: Encoding) -> Result {
    m.burn(count)?;
    let mut pairs = source.elements(encoding).zip(target.elements(encoding)).take(count as usize);
    pairs.try_for_each(|(from, to)| m.memory.store(to, encoding, m.memory.load(from, encoding)?))
}

fn reallocate(c: &mut Compiler<'_, '_>, op: Realloc) -> Result {
    let (source, result) = (c.slot(op.source(c)), op.result(c));
    let plan = Plan::new(c.cx(), c.ty(result), op.alignment(c))?;
    let sizes = size_slots(c, result, op.dynamic_size(c).as_slice())?;
    c.assign(result, move |m| {
        let (old, new) = (view(m, source)?, plan.allocate(m, defined_sizes(m, &sizes)?, Lifetime::Heap)?);
        copy_elements(m, &old, &new, old.count().min(new.count()), plan.encoding)?;
        m.memory.free(old.base)?;
        m.memory.memref(new)
    });
    Ok(())
}

fn copy(c: &mut Compiler<'_, '_>, op: MemCopy) -> Result {
    let (source, target, encoding) = (c.slot(op.source(c)), c.slot(op.target(c)), element_encoding(c, op.source(c))?);
    c.step(move |m| {
        let (source, target) = (view(m, source)?, view(m, target)?);
        if source.sizes != target.sizes {
            return Err(Fault::undefined(format_args!("the sizes {:?} and {:?} differ", source.sizes, target.sizes)));
        }
        copy_elements(m, &source, &target, source.count(), encoding)
    });
    Ok(())
}

/// A DMA transfer, which is complete at once.
pub(super) fn transfer(
    c: &mut Compiler<'_, '_>,
    source: Element,
    target: Element,
    count: Value,
    strided: bool,
) -> Result {
    if strided || source.encoding != target.encoding {
        return Err(Fault::unsupported("it has a stride, or changes the element type"));
    }
    let count = c.slot(count);
    c.step(move |m| {
        let run = |start| defined_sizes(m, &[count]).map(|sizes| View::contiguous(start, sizes));
        let (from, to) = (run(source.address(m)?)?, run(target.address(m)?)?);
        copy_elements(m, &from, &to, from.count(), source.encoding)
    });
    Ok(())
}

fn scope(c: &mut Compiler<'_, '_>, op: AllocaScope) -> Result {
    let (height, results) = (c.temporary(), c.slots(op.results(c.body())));
    c.step(move |m| {
        m[height] = (m.memory.stack_height() as u128).into();
        Ok(())
    });
    c.region(op.body(c), AllocaScopeReturn::DEF, &results);
    c.step(move |m| m.defined(height, "the stack").map(|height| m.memory.unwind(height as usize)));
    Ok(())
}

/// A global is allocated when it is first used.
fn get_global(c: &mut Compiler<'_, '_>, op: GetGlobal) -> Result {
    let (cx, ty) = (c.body().cx(), c.ty(op.result(c)));
    let (symbol, at) = c.symbol(c.property(op, GetGlobal::NAME).unwrap_or(Attribute::UNIT))?;
    let global = at.cast::<Global>().ok_or_else(|| Fault::unsupported("it names no 'memref.global'"))?;
    let initial = global.initial_value(at.body).ok_or_else(|| Fault::unsupported("the global is external"))?;
    if initial != Attribute::UNIT && initial.as_dense(cx).is_none() {
        return Err(Fault::unsupported("the global's value is not 'dense'"));
    }
    let (plan, constant) = (Plan::new(cx, ty, global.alignment(at.body))?, global.constant(at.body));
    let (sizes, element) = (Dims::from_slice(&ranked(cx, ty)?.shape), ty.element_or_self(cx));
    c.assign(op.result(c), move |m| {
        if let Some(memref) = m.memory.global(symbol) {
            return Ok(memref);
        }
        let (cx, view) = (m.cx().clone(), plan.allocate(m, sizes.clone(), Lifetime::Global)?);
        let numbers = initial.as_dense(&cx).into_iter().flat_map(|dense| dense.numbers(&cx));
        for (pointer, number) in view.elements(plan.encoding).zip(numbers) {
            m.burn(1)?;
            m.memory.store(pointer, plan.encoding, Datum::from_number(&cx, element, &number)?)?;
        }
        if constant {
            m.memory.make_read_only(view.base)?;
        }
        m.memory.memref(view).inspect(|&memref| m.memory.set_global(symbol, memref))
    });
    Ok(())
}

fn atomic(c: &mut Compiler<'_, '_>, op: AtomicRmw) -> Result {
    let body = c.body();
    let combiner = reduction::combiner(body, op.op(), op.kind(body), body.ty(op.value(body)))?;
    let element = Element::of(c, op.memref(body), op.indices(body))?;
    let (operands, new) = (c.slots(&[op.result(body), op.value(body)]), c.temporary());
    element.clone().load(c, op.result(body))?;
    c.apply(combiner, &operands, &[new]);
    element.store_slot(c, new)
}

/// Its result is the old value, as in MLIR's lowering.
fn generic_atomic(c: &mut Compiler<'_, '_>, op: GenericAtomicRmw) -> Result {
    let body = c.body();
    let (element, new) = (Element::of(c, op.memref(body), op.indices(body))?, c.temporary());
    let (old, parameters) = (c.slot(op.result(body)), c.parameters(op.body(body)));
    element.clone().load(c, op.result(body))?;
    c.copy(&[old], &parameters);
    c.region(op.body(body), AtomicYield::DEF, &[new]);
    element.store_slot(c, new)
}
