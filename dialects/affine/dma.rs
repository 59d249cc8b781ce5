//! Asynchronous transfers between memrefs.
//!
//! As in MLIR, their maps are attributes rather than properties, and only the maps tell the operands apart.

use oxlir_ir::classes::AnyType;
use oxlir_ir::text::{ParsedOp, Parser, Printer};
use oxlir_ir::{
    AffineMap, Attribute, Body, Builder, Effect, EffectKind, Field, MemoryEffects, NamedAttr, Op, Result, Type,
    TypedOp, Value, Values, Verifier, op,
};
use smallvec::SmallVec;

use super::Applied;
use super::memory::require_dimensions;
use super::syntax::{custom_error, is_readable, parse_subscripts, print_subscripts};

const START_MAPS: &[&str] = &["src_map", "dst_map", "tag_map"];
const WAIT_MAPS: &[&str] = &["tag_map"];

/// An element of a memref.
#[derive(Clone, Copy, Debug)]
pub struct Place<'a> {
    /// The memref.
    pub memref: Value,
    /// The map's dimensions, then its symbols.
    pub indices: &'a [Value],
    /// What turns the indices into subscripts.
    pub map: &'a AffineMap,
}

/// The operands of a [`DmaStart`] or a [`DmaWait`].
#[derive(Clone, Debug)]
pub struct Transfer<'a> {
    /// The source and the target if the op has them, then the tag.
    pub places: SmallVec<[Place<'a>; 3]>,
    /// The number of elements; for a strided transfer, then the stride and the number of elements in each.
    pub counts: &'a [Value],
}

impl<'a> Transfer<'a> {
    /// The parts of either op, or `None` if it lacks a map or an operand.
    pub fn of(body: &'a Body, op: impl Into<Op>) -> Option<Self> {
        let op = op.into();
        let mut rest = body.operands(op);
        let place = |name: &&str| {
            let (memref, map) = (*rest.split_off_first()?, body.attribute(op, name)?.as_affine_map(body.cx())?);
            Some(Place { memref, indices: rest.split_off(..map.inputs())?, map })
        };
        let places = map_names(body.is::<DmaStart>(op)).iter().map(place).collect::<Option<_>>()?;
        Some(Self { places, counts: rest })
    }
}

fn map_names(starts: bool) -> &'static [&'static str] {
    if starts { START_MAPS } else { WAIT_MAPS }
}

/// Starts to copy elements from one memref to another. A tag names the transfer for [`DmaWait`]. Build it with
/// [`dma_start`], and read it with [`Transfer::of`].
///
/// ```mlir
/// func.func @fetch(%far: memref<256xf32>, %near: memref<32xf32, 1>, %tag: memref<1xi32>, %i: index, %n: index) {
///   affine.dma_start %far[%i * 32], %near[0], %tag[0], %n : memref<256xf32>, memref<32xf32, 1>, memref<1xi32>
///   return
/// }
/// ```
#[op(
    "affine.dma_start",
    parse = parse_transfer,
    print = print_transfer,
    custom_if = fits_custom_syntax,
    verify = verify_transfer,
    builder = false,
    implements(MemoryEffects = Copies)
)]
pub struct DmaStart {
    operands: Operands<AnyType>,
}

/// Waits until the transfer with this tag is complete. Build it with [`dma_wait`], and read it with [`Transfer::of`].
///
/// ```mlir
/// func.func @finish(%tag: memref<1xi32>, %n: index) {
///   affine.dma_wait %tag[0], %n : memref<1xi32>
///   return
/// }
/// ```
#[op(
    "affine.dma_wait",
    parse = parse_transfer,
    print = print_transfer,
    custom_if = fits_custom_syntax,
    verify = verify_transfer,
    builder = false
)]
pub struct DmaWait {
    operands: Operands<AnyType>,
}

/// Builds [`affine.dma_start`](DmaStart). `stride` is the distance between runs of elements, and their length.
#[track_caller]
pub fn dma_start(
    b: &Builder<'_>,
    source: Place<'_>,
    target: Place<'_>,
    tag: Place<'_>,
    count: Value,
    stride: Option<[Value; 2]>,
) -> DmaStart {
    let places = [source, target, tag];
    let operands: Values = operands_of(&places).chain([count]).chain(stride.into_iter().flatten()).collect();
    with_maps(b, DmaStart::build(b, &operands), START_MAPS, &places)
}

/// Builds [`affine.dma_wait`](DmaWait).
#[track_caller]
pub fn dma_wait(b: &Builder<'_>, tag: Place<'_>, count: Value) -> DmaWait {
    let operands: Values = operands_of(&[tag]).chain([count]).collect();
    with_maps(b, DmaWait::build(b, &operands), WAIT_MAPS, &[tag])
}

fn operands_of(places: &[Place<'_>]) -> impl Iterator<Item = Value> {
    places.iter().flat_map(|place| [place.memref].into_iter().chain(place.indices.iter().copied()))
}

fn with_maps<T: Copy + Into<Op>>(b: &Builder<'_>, op: T, names: &[&str], places: &[Place<'_>]) -> T {
    for (name, place) in names.iter().zip(places) {
        b.edit(|body| body.set_attribute(op.into(), name, Some(Attribute::affine_map(b.cx(), place.map.clone()))));
    }
    op
}

/// The custom syntax has no place for other attributes.
fn fits_custom_syntax(op: Op, body: &Body) -> bool {
    let places = Transfer::of(body, op).expect("a verified transfer has all its parts").places;
    body.attributes(op).len() == places.len()
        && places.iter().all(|place| is_readable(body, Applied::new(place.map, place.indices)))
}

fn parse_transfer<'a>(p: &mut Parser<'a>, op: &mut ParsedOp<'a>) -> Result<()> {
    const ALL: Field = Field::Operand(0);
    let mut memref_positions = Vec::new();
    for name in map_names(std::ptr::eq(op.def(), DmaStart::DEF)) {
        memref_positions.push(op.operands(ALL).len());
        op.add_operand(ALL, p.operand()?, Type::NONE);
        let value = parse_subscripts(p, op, ALL)?;
        op.attributes().push(NamedAttr { name: Attribute::string(p.cx(), name), value });
        p.expect(b',')?;
    }
    op.add_operand(ALL, p.operand()?, Type::INDEX);
    if p.eat(b',') && p.peek() == b'%' {
        p.separated(|p| p.operand().map(|stride| op.add_operand(ALL, stride, Type::INDEX)))?;
    }
    p.expect(b':')?;
    let mut types = Vec::new();
    p.type_list(&mut types)?;
    if types.len() != memref_positions.len() {
        return Err(custom_error(p, op, op.offset(), "expected one type for each memref"));
    }
    memref_positions.into_iter().zip(types).for_each(|(position, ty)| op.types(ALL)[position] = ty);
    Ok(())
}

fn print_transfer(op: Op, body: &Body, p: &mut Printer<'_>) {
    let Transfer { places, counts } = Transfer::of(body, op).expect("a verified transfer has all its parts");
    p.byte(b' ');
    for place in &places {
        p.value(place.memref);
        print_subscripts(p, Applied::new(place.map, place.indices));
        p.str(", ");
    }
    p.values(counts);
    p.str(" : ");
    p.types(places.iter().map(|place| body.ty(place.memref)));
}

fn verify_transfer(op: Op, v: &Verifier<'_>) -> Result<()> {
    let starts = v.is::<DmaStart>(op);
    let Some(Transfer { places, counts }) = Transfer::of(v, op) else {
        let maps = map_names(starts).join(", ");
        return Err(v.error(op, format_args!("requires a memref, indices and an affine map for each of: {maps}")));
    };
    v.require(op, counts.len() == 1 || starts && counts.len() == 3, "incorrect number of operands")?;
    v.require(op, v.types(counts).all(|ty| ty == Type::INDEX), "expected counts and strides to have 'index' type")?;
    places.iter().try_for_each(|place| {
        let is_memref = v.ty(place.memref).as_memref(v.cx()).is_some();
        v.require(op, is_memref, "expected DMA source, destination and tag to be of memref type")?;
        require_dimensions(v, op, place.indices, place.map)
    })
}

struct Copies;

impl MemoryEffects for Copies {
    /// The tag is read, and written when the transfer ends.
    fn effects(&self, body: &Body, op: Op, report: &mut dyn FnMut(Effect)) {
        let transfer = Transfer::of(body, op);
        for (kind, place) in
            [(EffectKind::Read, 0), (EffectKind::Write, 1), (EffectKind::Read, 2), (EffectKind::Write, 2)]
        {
            report(Effect { kind, on: transfer.as_ref().map(|transfer| transfer.places[place].memref) });
        }
    }
}
