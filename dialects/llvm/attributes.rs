//! Flags, orderings and promises.

use std::fmt::Write;

use oxlir_ir::text::{Reader, Writer};
use oxlir_ir::{AttrClass, Attribute, BoolAttr, I64Attr, Result, dialect_attr, flag_set, keywords};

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
    let (start, mut bytes, mut may_be_null) = (r.offset(), None, None);
    r.delimited(*b"<>", "", |r| {
        let (start, key) = (r.offset(), r.identifier());
        r.expect(b'=')?;
        match key {
            Some("bytes") if bytes.is_none() => bytes = Some(r.unsigned::<u64>("a number of bytes")?),
            Some("mayBeNull") if may_be_null.is_none() => may_be_null = (BoolAttr::DEF.parse)(r)?.as_bool(),
            _ => return Err(r.error_at(start, "expected 'bytes' or 'mayBeNull', each at most once")),
        }
        Ok(())
    })?;
    let bytes = bytes.ok_or_else(|| r.error_at(start, "expected the parameter 'bytes'"))?;
    Ok(Some(Dereferenceable::new(r.cx(), bytes as i64, may_be_null.unwrap_or(false))))
}

fn print_dereferenceable(w: &mut Writer<'_>, attr: Dereferenceable) {
    let (bytes, may_be_null) = (attr.bytes(w.cx()) as u64, attr.may_be_null(w.cx()));
    _ = write!(w, "<bytes = {bytes}{}>", if may_be_null { ", mayBeNull = true" } else { "" });
}
