//! Transfers that run in the background.

use oxlir_ir::classes::{AnyType, Index, MemRef};
use oxlir_ir::text::{ParsedOp, Parser, Printer};
use oxlir_ir::{Body, Builder, Result, Type, TypedOp, Value, Verifier, op};

use super::layout::require_subscripts;

/// Starts to copy elements between two memrefs. A [`DmaWait`] on the same tag element waits for the copy to end.
///
/// ```mlir
/// func.func @fetch(%from: memref<64x64xf32>, %to: memref<256xf32, 1>, %tag: memref<1xi32>, %i: index, %n: index) {
///   memref.dma_start %from[%i, %i], %to[%i], %n, %tag[%i] : memref<64x64xf32>, memref<256xf32, 1>, memref<1xi32>
///   memref.dma_start %to[%i], %from[%i, %i], %n, %tag[%i], %n, %i : memref<256xf32, 1>, memref<64x64xf32>, memref<1xi32>
///   return
/// }
/// ```
#[op(
    "memref.dma_start",
    parse = parse_start,
    print = print_start,
    custom_if = has_no_attributes,
    verify = verify_start,
    builder = false
)]
pub struct DmaStart {
    /// All parts of the [`Transfer`] in a row. The memrefs' ranks tell where each ends.
    operands: Operands<AnyType>,
}

/// One element of a memref.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place<'a> {
    /// The memref.
    pub memref: Value,
    /// One index for each of its dimensions.
    pub indices: &'a [Value],
}

/// The operands of a [`DmaStart`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Transfer<'a> {
    /// The first element to read.
    pub source: Place<'a>,
    /// The first element to write.
    pub target: Place<'a>,
    /// How many elements to copy.
    pub count: Value,
    /// The element that stands for this transfer.
    pub tag: Place<'a>,
    /// For a copy in chunks: the distance between them, and the number of elements in each.
    pub stride: Option<[Value; 2]>,
}

impl DmaStart {
    /// The operands by their roles, or an error if they do not fit them.
    pub fn transfer(self, body: &Body) -> Result<Transfer<'_>> {
        let mut rest = self.operands(body);
        let source = self.take_place(body, &mut rest, "source")?;
        let target = self.take_place(body, &mut rest, "destination")?;
        let count = self.take_indices(body, &mut rest, 1, "the number of elements")?[0];
        let tag = self.take_place(body, &mut rest, "tag")?;
        let stride = (!rest.is_empty()).then(|| self.take_indices(body, &mut rest, 2, "the stride").ok());
        let stride = stride.flatten().map(|pair| [pair[0], pair[1]]);
        body.require(
            self,
            rest.is_empty(),
            "expected the tag to be followed by nothing, or by two stride operands of index type",
        )?;
        Ok(Transfer { source, target, count, tag, stride })
    }

    fn take_place<'a>(self, body: &Body, rest: &mut &'a [Value], role: &str) -> Result<Place<'a>> {
        let ranked =
            rest.split_off_first().and_then(|&memref| Some((memref, body.ty(memref).as_memref(body.cx())?.rank())));
        let (memref, rank) =
            ranked.ok_or_else(|| body.error(self, format_args!("expected {role} to be of memref type")))?;
        Ok(Place { memref, indices: self.take_indices(body, rest, rank, role)? })
    }

    fn take_indices<'a>(self, body: &Body, rest: &mut &'a [Value], count: usize, role: &str) -> Result<&'a [Value]> {
        let split = rest.split_at_checked(count).filter(|(indices, _)| body.types(indices).all(|ty| ty == Type::INDEX));
        let (indices, after) = split.ok_or_else(|| {
            body.error(self, format_args!("expected {count} of its operands, of index type, for {role}"))
        })?;
        *rest = after;
        Ok(indices)
    }
}

fn verify_start(op: DmaStart, v: &Verifier<'_>) -> Result<()> {
    op.transfer(v).map(drop)
}

fn parse_index<'a>(p: &mut Parser<'a>, op: &mut ParsedOp<'a>) -> Result<()> {
    p.operand().map(|index| op.add_operand(DmaStart::OPERANDS, index, Type::INDEX))
}

/// Reads `%memref[%indices]`, and returns the memref's position among the operands: its type comes later.
fn parse_place<'a>(p: &mut Parser<'a>, op: &mut ParsedOp<'a>) -> Result<usize> {
    let position = op.operands(DmaStart::OPERANDS).len();
    op.add_operand(DmaStart::OPERANDS, p.operand()?, Type::NONE);
    p.delimited(*b"[]", |p| parse_index(p, op)).map(|()| position)
}

fn parse_start<'a>(p: &mut Parser<'a>, op: &mut ParsedOp<'a>) -> Result<()> {
    let source = parse_place(p, op)?;
    p.expect(b',')?;
    let target = parse_place(p, op)?;
    p.expect(b',')?;
    parse_index(p, op)?;
    p.expect(b',')?;
    let tag = parse_place(p, op)?;
    let mut strides = 0;
    while p.eat(b',') {
        parse_index(p, op)?;
        strides += 1;
    }
    if strides != 0 && strides != 2 {
        return Err(p.error_at(op.offset(), "custom op 'memref.dma_start' expected two stride related operands"));
    }
    p.attr_dict(op)?;
    p.expect(b':')?;
    let mut types = Vec::new();
    p.type_list(&mut types)?;
    if types.len() != 3 {
        return Err(p.error_at(op.offset(), "custom op 'memref.dma_start' expected the types of its three memrefs"));
    }
    [source, target, tag].into_iter().zip(types).for_each(|(position, ty)| op.types(DmaStart::OPERANDS)[position] = ty);
    Ok(())
}

fn print_place(p: &mut Printer<'_>, before: &str, place: Place<'_>) {
    p.str(before);
    p.value(place.memref);
    p.byte(b'[');
    p.values(place.indices);
    p.byte(b']');
}

/// MLIR writes attributes in the custom syntax, but cannot read them there.
fn has_no_attributes(op: DmaStart, body: &Body) -> bool {
    body.attributes(op.op()).is_empty()
}

fn print_start(op: DmaStart, body: &Body, p: &mut Printer<'_>) {
    let Transfer { source, target, count, tag, stride } = op.transfer(body).expect("the op is verified");
    print_place(p, " ", source);
    print_place(p, ", ", target);
    p.str(", ");
    p.value(count);
    print_place(p, ", ", tag);
    if let Some(stride) = stride {
        p.str(", ");
        p.values(&stride);
    }
    p.str(" : ");
    p.types_of(&[source.memref, target.memref, tag.memref]);
}

/// Builds [`memref.dma_start`](DmaStart).
#[track_caller]
pub fn dma_start(b: &Builder<'_>, transfer: Transfer<'_>) -> DmaStart {
    let Transfer { source, target, count, tag, stride } = transfer;
    let stride = stride.as_slice().as_flattened();
    let parts =
        [&[source.memref], source.indices, &[target.memref], target.indices, &[count, tag.memref], tag.indices, stride];
    DmaStart::build(b, &parts.concat())
}

/// Waits for the end of the transfer that a [`DmaStart`] began with the same tag element and count.
///
/// ```mlir
/// func.func @wait(%tag: memref<1xi32>, %i: index, %n: index) {
///   memref.dma_wait %tag[%i], %n : memref<1xi32>
///   return
/// }
/// ```
#[op("memref.dma_wait", format = "$tag `[` $tag_indices `]` `,` $count attr-dict `:` type($tag)", verify = verify_wait)]
pub struct DmaWait {
    tag: Operand<MemRef>,
    tag_indices: Operands<Index>,
    count: Operand<Index>,
}

fn verify_wait(op: DmaWait, v: &Verifier<'_>) -> Result<()> {
    require_subscripts(v, op, op.tag(v), op.tag_indices(v))
}
