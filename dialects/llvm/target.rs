//! Whether the data layout that a module states is the one that [`Layout`] describes.

use oxlir_ir::{Body, Context, Op, OpRef, PointerOffset, Type};

use super::layout::{pointer_bits, scalar_bits};
use super::{ArrayType, Gep, Layout, PointerType};
use crate::dlti::{DataLayoutSpec, Entry};

/// The entries of `llvm.data_layout` without which LLVM aligns wide integers less strictly than [`Layout`] does.
const WIDE_INTEGERS: [&str; 2] = ["i64:64", "i128:128"];

/// The types whose [`Layout`] holds where a function stands.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum KnownLayouts {
    /// All: no module around it states another.
    #[default]
    All,
    /// Only those that targets agree on: numbers of 8, 16, 32 or 64 bits, and arrays of them.
    Portable,
}

impl KnownLayouts {
    /// What `dlti.dl_spec`, `llvm.data_layout` and `llvm.target_triple` on the ops around `function` allow.
    pub fn around(function: Option<OpRef<'_>>) -> Self {
        let mut owners = function.into_iter().flat_map(OpRef::ancestors);
        if owners.all(|owner| owner.body.attributes(owner.id).is_empty() || agrees(owner)) {
            Self::All
        } else {
            Self::Portable
        }
    }

    /// Whether `ty` is among them.
    pub fn includes(self, cx: &Context, ty: Type) -> bool {
        let elements = std::iter::successors(Some(ty), |&ty| Some(ArrayType::cast(cx, ty)?.element(cx)));
        let is_plain = |ty: Type| ty != Type::INDEX && matches!(ty.bit_width(cx), Some(8 | 16 | 32 | 64));
        self == Self::All || elements.last().is_some_and(is_plain)
    }

    /// [`Body::pointer_offset`], unless that rests on the layout of another type.
    pub fn pointer_offset(self, body: &Body, op: Op) -> Option<PointerOffset> {
        let is_known = |gep: Gep| self.includes(body.cx(), gep.elem_type(body));
        body.pointer_offset(op).filter(|_| self == Self::All || body.cast(op).is_none_or(is_known))
    }
}

fn agrees(owner: OpRef<'_>) -> bool {
    let cx = owner.cx();
    let text = |name| owner.attribute(name)?.as_str(cx);
    let tables = owner.body.attributes(owner.id).iter().filter_map(|named| DataLayoutSpec::cast(cx, named.value));
    let entries = tables.flat_map(|table| table.entries(cx).as_array(cx).unwrap_or_default());
    let by_name = match text("llvm.data_layout").filter(|layout| !layout.is_empty()) {
        Some(layout) => {
            WIDE_INTEGERS.iter().all(|wide| layout.split('-').any(|part| part.starts_with(wide)))
                && layout.split('-').all(|part| part_agrees(part).unwrap_or(false))
        }
        None => text("llvm.target_triple").is_none_or(|triple| triple.is_empty() || triple.starts_with("x86_64")),
    };
    by_name && entries.filter_map(|&entry| Entry::cast(cx, entry)).all(|entry| entry_agrees(cx, entry))
}

/// For a part of an LLVM layout string, such as `p1:32:32` or `f80:128`. `None` if it is malformed.
fn part_agrees(part: &str) -> Option<bool> {
    let (kind, rest) = part.split_at_checked(1)?;
    let mut numbers =
        rest.split(':').map(|number| if number.is_empty() { Some(0) } else { number.parse::<u64>().ok() });
    let mut next = || numbers.next().flatten();
    Some(match kind {
        "p" => {
            let bits = pointer_bits(next()?.try_into().ok()?);
            next()? == bits && next()? == bits
        }
        "i" | "f" => alignment_bits(next()?)? == next()?,
        "v" => next()?.checked_next_power_of_two()? == next()?,
        "a" => next().and(next())? <= 8,
        _ => true,
    })
}

/// An entry for a number starts with its alignment. One for a pointer has its size first, which is the same here.
fn entry_agrees(cx: &Context, entry: Entry) -> bool {
    let Some(ty) = entry.key(cx).as_type(cx) else { return true };
    let stated = |position| u64::try_from(entry.value(cx).as_dense(cx)?.get(cx, position)?.as_int(cx)?).ok();
    let numbers = 1 + usize::from(PointerType::cast(cx, ty).is_some());
    scalar_bits(cx, ty).and_then(alignment_bits).is_some_and(|bits| (0..numbers).all(|at| stated(at) == Some(bits)))
}

fn alignment_bits(width: u64) -> Option<u64> {
    Some(Layout::of_scalar(width)?.alignment * 8)
}
