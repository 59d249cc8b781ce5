//! Flags, orderings and promises.

use std::fmt::Write;

use oxlir_ir::text::{Reader, Writer};
use oxlir_ir::{AttrClass, Attribute, BoolAttr, I64Attr, Result, Type, dialect_attr, flag_set, keywords};

/// The liberties of [`arith::FastMath`](crate::arith::FastMath), with LLVM's numbers and order.
#[flag_set(attr = "llvm.fastmath", separator = ", ")]
pub enum FastMath {
    None = 0,
    Nnan = 1,
    Ninf = 2,
    Nsz = 4,
    Arcp = 8,
    Contract = 16,
    Afn = 32,
    Reassoc = 64,
    Fast = 127,
}

/// Promises about the address arithmetic of a [`Gep`](super::Gep). A broken promise gives poison.
#[flag_set(i32, separator = "|")]
pub enum NoWrap {
    /// No promise.
    None = 0,
    /// What `INBOUNDS` adds to `NUSW`. It is invalid alone.
    InboundsFlag = 1,
    /// Offsets do not wrap as signed numbers, nor does the unsigned address when they are added to it.
    Nusw = 2,
    /// Neither offsets nor the address wrap as unsigned numbers.
    Nuw = 4,
    /// `NUSW`, and each step stays within the base's allocation or just past its end.
    Inbounds = 3,
}

/// How an access is ordered with those of other threads.
#[keywords(i64)]
pub enum AtomicOrdering {
    /// An ordinary access.
    NotAtomic = 0,
    /// Never torn, and otherwise in any order.
    Unordered = 1,
    /// In one order with the other atomic accesses to its address.
    Monotonic = 2,
    /// Later accesses stay after it.
    Acquire = 4,
    /// Earlier accesses stay before it.
    Release = 5,
    /// Both `Acquire` and `Release`.
    AcqRel = 6,
    /// `AcqRel`, and in one order with all other such accesses.
    SeqCst = 7,
}

/// `#llvm.dereferenceable<bytes = 8, mayBeNull = true>`: a promise that memory at a pointer can be read.
#[dialect_attr("llvm.dereferenceable", parse = parse_dereferenceable, print = print_dereferenceable)]
pub struct Dereferenceable {
    /// How many bytes, as an unsigned number.
    bytes: I64Attr,
    /// Whether the pointer may be null instead.
    may_be_null: BoolAttr,
}

fn parse_dereferenceable(r: &mut Reader<'_>) -> Result<Option<Attribute>> {
    let start = r.offset();
    let count = |r: &mut Reader<'_>| r.unsigned::<u64>("a number of bytes").map(|n| r.int_attr(Type::I64, n as i64));
    let [bytes, may_be_null] = r.named_params([("bytes", count), ("mayBeNull", BoolAttr::DEF.parse)])?;
    let bytes = bytes.ok_or_else(|| r.error_at(start, "expected the parameter 'bytes'"))?;
    Ok(Some(Dereferenceable::new(r.cx(), I64Attr::get(r.cx(), bytes), may_be_null == Some(Attribute::TRUE))))
}

fn print_dereferenceable(w: &mut Writer<'_>, attr: Dereferenceable) {
    let (bytes, may_be_null) = (attr.bytes(w.cx()) as u64, attr.may_be_null(w.cx()));
    _ = write!(w, "<bytes = {bytes}{}>", if may_be_null { ", mayBeNull = true" } else { "" });
}
