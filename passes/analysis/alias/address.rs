//! Where in its object a load or store falls.

use std::hash::BuildHasher;

use oxlir_dialects::llvm::KnownLayouts;
use oxlir_ir::{Access, Addressing, Attribute, Body, DYNAMIC, Type, Value, ViewKind};
use rustc_hash::FxBuildHasher;
use smallvec::{SmallVec, smallvec};

use super::objects::view_source;
use super::{Linear, Object, Touch, plain_access};

/// How many views or pointer offsets an address is followed through.
const SEARCH_LIMIT: usize = 8;

/// The most bytes that an access may touch and still be told from its neighbours.
pub(super) const MAX_LENGTH: i64 = 64;

/// One element of one type. Equal cells are the same memory.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Cell {
    object: Object,
    base: Value,
    /// The map, if `subscripts` are only its inputs.
    map: Option<Attribute>,
    subscripts: SmallVec<[Linear; 2]>,
    ty: Type,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Axis {
    /// Bytes from a pointer, or elements from the start of a buffer.
    Flat,
    /// One subscript.
    Dimension(usize),
    /// All subscripts. A position is a hash of their constants, so a clash only loses an answer.
    All,
}

/// A way to count positions. It is shared by addresses that differ by a constant along it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Ruler {
    object: Object,
    origin: Value,
    axis: Axis,
    /// The part of the position that is not constant.
    terms: SmallVec<[Linear; 1]>,
}

/// The positions that an access covers. Two that do not overlap on one ruler are different memory.
pub(super) struct Extent {
    pub ruler: Ruler,
    pub start: i64,
    pub length: i64,
}

pub(super) struct Address {
    pub cell: Cell,
    pub extents: SmallVec<[Extent; 1]>,
}

impl Address {
    /// The address of a plain access.
    pub fn of(body: &Body, layouts: KnownLayouts, touch: &Touch) -> Option<Self> {
        let (access, _) = plain_access(body, touch.op)?;
        let ty = body.ty(access.value);
        let cell = Cell { object: touch.object, base: access.base, map: None, subscripts: SmallVec::new(), ty };
        let mut address = Self { cell, extents: SmallVec::new() };
        let bytes = body.interface::<dyn Addressing>(touch.op)?.bytes(body, touch.op);
        match (bytes, Linear::subscripts(body, access)) {
            (Some(bytes), _) if access.indices.is_empty() => address.follow_pointer(body, layouts, bytes),
            (_, Some(subscripts)) => address.follow_subscripts(body, subscripts),
            (_, None) => address.keep_as_written(access),
        }
        Some(address)
    }

    pub fn is_apart_from(&self, other: &Self) -> bool {
        let is_apart = |a: &Extent, b: &Extent| {
            (a.start + a.length <= b.start || b.start + b.length <= a.start) && a.ruler == b.ruler
        };
        self.extents.iter().any(|ours| other.extents.iter().any(|theirs| is_apart(ours, theirs)))
    }

    fn keep_as_written(&mut self, access: Access<'_>) {
        self.cell.map = access.map;
        let input = |&input: &Value| Linear { terms: smallvec![(input, 1)], constant: 0 };
        self.cell.subscripts = access.indices.iter().map(input).collect();
    }

    fn follow_pointer(&mut self, body: &Body, layouts: KnownLayouts, bytes: u64) {
        let mut distance = Linear::default();
        for _ in 0..SEARCH_LIMIT {
            let Some(offset) = body.defining_op(self.cell.base).and_then(|op| layouts.pointer_offset(body, op)) else {
                break;
            };
            distance = distance.plus(body, &Linear::constant(offset.constant), 1);
            distance =
                offset.strides.iter().fold(distance, |sum, &(index, stride)| sum.plus_value(body, index, stride));
            self.cell.base = offset.base;
        }
        self.cell.subscripts.push(distance.clone());
        if let Ok(length @ 1..=MAX_LENGTH) = i64::try_from(bytes)
            && layouts.includes(body.cx(), self.cell.ty)
        {
            self.measure(self.cell.base, Axis::Flat, &[distance], length);
        }
    }

    fn follow_subscripts(&mut self, body: &Body, subscripts: SmallVec<[Linear; 2]>) {
        let (cx, base) = (body.cx(), self.cell.base);
        if let Some(memref) = body.ty(base).as_memref(cx) {
            let is_static =
                |(strides, offset): &(oxlir_ir::Strides, i64)| *offset != DYNAMIC && !strides.contains(&DYNAMIC);
            // Under any other layout, different subscripts might select one element.
            let is_one_to_one = memref.layout.is_none();
            if let Some((strides, offset)) = memref.strides_and_offset(cx).filter(is_static) {
                let add = |sum: Linear, (subscript, stride)| sum.plus(body, subscript, stride);
                let position = subscripts.iter().zip(strides).fold(Linear::constant(offset), add);
                self.measure(buffer_of(body, base), Axis::Flat, &[position], 1);
            } else if is_one_to_one {
                self.measure(base, Axis::All, &subscripts, 1);
            }
            if is_one_to_one && subscripts.len() > 1 {
                for (dimension, subscript) in subscripts.chunks(1).enumerate() {
                    self.measure(base, Axis::Dimension(dimension), subscript, 1);
                }
            }
        }
        self.cell.subscripts = subscripts;
    }

    fn measure(&mut self, origin: Value, axis: Axis, parts: &[Linear], length: i64) {
        let start = match parts {
            [only] => only.constant,
            _ => (FxBuildHasher.hash_one(parts.iter().map(|part| part.constant).collect::<Vec<_>>()) >> 3) as i64,
        };
        let terms = parts.iter().map(|part| Linear { constant: 0, ..part.clone() }).collect();
        // Positions wrap, so those near the ends are not compared.
        if start.unsigned_abs() < 1 << 61 {
            self.extents.push(Extent { ruler: Ruler { object: self.cell.object, origin, axis, terms }, start, length });
        }
    }
}

/// The furthest memref whose layout counts from the same address as that of `view`.
fn buffer_of(body: &Body, view: Value) -> Value {
    let source = |&view: &Value| Some(view_source(body, view).filter(|(_, it)| it.kind() != ViewKind::Shifted)?.0);
    std::iter::successors(Some(view), source).take(SEARCH_LIMIT).last().unwrap_or(view)
}
