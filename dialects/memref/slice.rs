//! Views that are given by offsets, sizes and strides.

use oxlir_ir::classes::{AnyMemRef, Index};
use oxlir_ir::text::{INDEX_LIST, Mixed};
use oxlir_ir::{
    Attribute, Body, Builder, DYNAMIC, I64ArrayAttr, Op, Poisonous, Result, Speculatable, Speculation, Strides, Type,
    TypedOp, Value, Verifier, ViewLike, op,
};

use super::layout::{
    Extent, Geometry, add, geometry_of, memref_of, multiply, require_same_element, require_same_space, safe_if,
    view_type,
};
use super::{StridedMemRef, ViewOfOperand};

macro_rules! slices {
    ($($(#[$doc:meta])* $op:ident($source:ident) -> $result:literal, op($($options:tt)*);)*) => {$(
        $(#[$doc])*
        #[op($($options)*, builder = false, implements(Poisonous = false))]
        pub struct $op {
            source: Operand<$source>,
            /// The offsets that are values; [`Self::mixed_offsets`] has all.
            offsets: Operands<Index>,
            /// The sizes that are values; [`Self::mixed_sizes`] has all.
            sizes: Operands<Index>,
            /// The strides that are values; [`Self::mixed_strides`] has all.
            strides: Operands<Index>,
            static_offsets: Prop<I64ArrayAttr>,
            static_sizes: Prop<I64ArrayAttr>,
            static_strides: Prop<I64ArrayAttr>,
            #[name($result)]
            result: Output<StridedMemRef>,
        }

        impl $op {
            /// Builds the op from lists of numbers and values, with the given result type.
            #[track_caller]
            pub fn build_mixed(b: &Builder<'_>, source: Value, offsets: &[Mixed], sizes: &[Mixed], strides: &[Mixed], ty: Type) -> Self {
                let [offsets, sizes, strides] = [offsets, sizes, strides].map(Mixed::split);
                Self::build(b, source, &offsets.0, &sizes.0, &strides.0, &offsets.1, &sizes.1, &strides.1, ty)
            }

            /// Every offset, as a number or a value.
            pub fn mixed_offsets(self, body: &Body) -> impl Iterator<Item = Mixed> + '_ {
                Mixed::join(self.offsets(body), self.static_offsets(body))
            }

            /// Every size, as a number or a value.
            pub fn mixed_sizes(self, body: &Body) -> impl Iterator<Item = Mixed> + '_ {
                Mixed::join(self.sizes(body), self.static_sizes(body))
            }

            /// Every stride, as a number or a value.
            pub fn mixed_strides(self, body: &Body) -> impl Iterator<Item = Mixed> + '_ {
                Mixed::join(self.strides(body), self.static_strides(body))
            }

            fn verify_lists(self, body: &Body, offsets: usize, rank: usize) -> Result<()> {
                body.require_index_list(self, "offset", Self::OFFSETS, Self::STATIC_OFFSETS, offsets)?;
                body.require_index_list(self, "size", Self::SIZES, Self::STATIC_SIZES, rank)?;
                body.require_index_list(self, "stride", Self::STRIDES, Self::STATIC_STRIDES, rank)?;
                require_non_negative(body, self.op(), "offsets", self.static_offsets(body))?;
                require_non_negative(body, self.op(), "sizes", self.static_sizes(body))?;
                require_same_element(body, self, [self.source(body), self.result(body)])?;
                require_same_space(body, self, [self.source(body), self.result(body)])
            }
        }
    )*};
}

slices! {
    /// A rectangular part of a memref: in each dimension, `size` elements that start at `offset` and lie `stride`
    /// apart. The result may leave out dimensions of size 1. A part that is out of bounds is undefined behaviour.
    ///
    /// ```mlir
    /// func.func @parts(%a: memref<8x16xf32>, %i: index) {
    ///   %tile = memref.subview %a[2, 4] [3, 4] [1, 2] : memref<8x16xf32> to memref<3x4xf32, strided<[16, 2], offset: 36>>
    ///   %row = memref.subview %a[%i, 0] [1, 16] [1, 1] : memref<8x16xf32> to memref<16xf32, strided<[1], offset: ?>>
    ///   return
    /// }
    /// ```
    SubView(StridedMemRef) -> "subview", op(
        "memref.subview",
        format = "$source `` custom<INDEX_LIST>($offsets, $static_offsets) custom<INDEX_LIST>($sizes, $static_sizes) \
                  custom<INDEX_LIST>($strides, $static_strides) attr-dict `:` type($source) `to` type($result)",
        verify = verify_subview,
        traits(NoMemoryEffect),
        implements(ViewLike = ViewOfOperand::WINDOW, Speculatable = IfInBounds)
    );

    /// Views the source's underlying buffer with a new offset, sizes and strides. The source's own do not matter.
    ///
    /// ```mlir
    /// func.func @as_matrix(%a: memref<*xf32>, %n: index) {
    ///   %0 = memref.reinterpret_cast %a to offset: [2], sizes: [4, %n], strides: [%n, 1]
    ///     : memref<*xf32> to memref<4x?xf32, strided<[?, 1], offset: 2>>
    ///   return
    /// }
    /// ```
    ReinterpretCast(AnyMemRef) -> "reinterpret_cast", op(
        "memref.reinterpret_cast",
        format = "$source `to` `offset` `` `:` custom<INDEX_LIST>($offsets, $static_offsets) `` `,` \
                  `sizes` `` `:` custom<INDEX_LIST>($sizes, $static_sizes) `` `,` \
                  `strides` `` `:` custom<INDEX_LIST>($strides, $static_strides) \
                  attr-dict `:` type($source) `to` type($result)",
        verify = verify_reinterpret_cast,
        traits(Pure),
        implements(ViewLike = ViewOfOperand::RELAID)
    );
}

fn require_non_negative(body: &Body, op: Op, what: &str, numbers: &[i64]) -> Result<()> {
    let negative = numbers.iter().find(|&&number| number < 0 && number != DYNAMIC);
    negative.map_or(Ok(()), |number| {
        Err(body.error(op, format_args!("expected {what} to be non-negative, but got {number}")))
    })
}

/// The geometry of a part of `source`, with all its dimensions. Each list has one entry for each.
fn slice(source: &Geometry, [offsets, sizes, strides]: [&[i64]; 3]) -> Geometry {
    let scaled = |(&number, &stride): (&i64, &i64)| multiply(number, stride);
    Geometry {
        sizes: Strides::from_slice(sizes),
        strides: strides.iter().zip(&source.strides).map(scaled).collect(),
        offset: offsets.iter().zip(&source.strides).map(scaled).fold(source.offset, add),
    }
}

/// The last index of one dimension of a part, if it is static.
fn last_index(offset: i64, size: i64, stride: i64) -> Option<i128> {
    (![offset, size, stride].contains(&DYNAMIC))
        .then(|| i128::from(offset) + (i128::from(size) - 1) * i128::from(stride))
}

/// The greatest index that the static numbers show one dimension of a part to have.
pub(crate) fn furthest_index(offset: i64, size: i64, stride: i64) -> i128 {
    last_index(offset, size, stride).map_or(offset.into(), |last| last.max(offset.into()))
}

/// The dimensions of size 1 to leave out of `sizes` so that `rank` remain, where `matches(dim, position)` tells
/// whether a dimension may stand at a position of the result.
fn dims_to_drop(sizes: &[i64], rank: usize, matches: impl Fn(usize, usize) -> bool) -> Option<Vec<usize>> {
    let mut dropped = Vec::new();
    for (dim, &size) in sizes.iter().enumerate() {
        let position = dim - dropped.len();
        if position == rank || !matches(dim, position) {
            dropped.push((size == 1).then_some(dim)?);
        }
    }
    (sizes.len() - dropped.len() == rank).then_some(dropped)
}

/// Whether leaving out dimensions of size 1 can turn the strides of `full` into `reduced`. It counts the strides that
/// must go, because a dimension of size 1 may have the same stride as a later one that must stay.
fn strides_match(full: &Geometry, reduced: &[i64]) -> bool {
    let mut spare = full.strides.clone();
    for stride in reduced {
        let Some(position) = spare.iter().position(|other| other == stride) else { return false };
        spare.swap_remove(position);
    }
    let mut is_dropped = |dim: usize| {
        let position = spare.iter().position(|&stride| stride == full.strides[dim]).filter(|_| full.sizes[dim] == 1);
        position.map(|position| spare.swap_remove(position)).is_some()
    };
    (0..full.sizes.len()).filter(|&dim| !is_dropped(dim)).map(|dim| &full.strides[dim]).eq(reduced)
}

impl SubView {
    fn static_lists(self, body: &Body) -> [&[i64]; 3] {
        [self.static_offsets(body), self.static_sizes(body), self.static_strides(body)]
    }

    /// The geometry before any dimension is dropped, and the result's.
    fn geometries(self, body: &Body) -> (Geometry, Geometry) {
        (slice(&geometry_of(body, self.source(body)), self.static_lists(body)), geometry_of(body, self.result(body)))
    }

    /// The dimensions of the source that the result leaves out, in ascending order.
    pub fn dropped_dims(self, body: &Body) -> Vec<usize> {
        let (full, reduced) = self.geometries(body);
        let same_size = |dim: usize, position: usize| full.sizes[dim] == reduced.sizes[position];
        let same =
            |dim: usize, position: usize| same_size(dim, position) && full.strides[dim] == reduced.strides[position];
        let rank = reduced.sizes.len();
        dims_to_drop(&full.sizes, rank, same).or_else(|| dims_to_drop(&full.sizes, rank, same_size)).unwrap_or_default()
    }
}

fn verify_subview(op: SubView, v: &Verifier<'_>) -> Result<()> {
    let (cx, source) = (v.cx(), memref_of(v, op.source(v)));
    op.verify_lists(v, source.rank(), source.rank())?;
    let (full, reduced) = op.geometries(v);
    let mismatch = |what: &str| {
        let (wanted, found) = (full.view_of(source, cx).display(cx), v.ty(op.result(v)).display(cx));
        Err(v.error(op, format_args!("expected result type to be '{wanted}' or a rank-reduced version. (mismatch of result {what}), but got '{found}'")))
    };
    if dims_to_drop(&full.sizes, reduced.sizes.len(), |dim, position| full.sizes[dim] == reduced.sizes[position])
        .is_none()
    {
        return mismatch("sizes");
    }
    if full.offset != reduced.offset || !strides_match(&full, &reduced.strides) {
        return mismatch("layout");
    }
    let [offsets, sizes, strides] = op.static_lists(v);
    for (dim, &bound) in source.shape.iter().enumerate().filter(|(_, bound)| **bound != DYNAMIC) {
        let furthest = furthest_index(offsets[dim], sizes[dim], strides[dim]);
        v.require(
            op,
            furthest < bound.into(),
            format_args!("slice along dimension {dim} runs out-of-bounds: {furthest} >= {bound}"),
        )?;
    }
    Ok(())
}

struct IfInBounds;

impl Speculatable for IfInBounds {
    fn speculation(&self, body: &Body, op: Op) -> Speculation {
        let op = SubView::from_op_unchecked(op);
        let known = |entry| match entry {
            Mixed::Static(number) => number,
            Mixed::Dynamic(value) => body.const_int(value).unwrap_or(DYNAMIC),
        };
        let dims = op.mixed_offsets(body).zip(op.mixed_sizes(body)).zip(op.mixed_strides(body));
        safe_if(dims.zip(&memref_of(body, op.source(body)).shape).all(|(((offset, size), stride), &bound)| {
            let ([offset, size, stride], valid) = ([offset, size, stride].map(known), 0..i128::from(bound));
            size > 0
                && valid.contains(&offset.into())
                && last_index(offset, size, stride).is_some_and(|last| valid.contains(&last))
        }))
    }
}

/// Builds a [`memref.subview`](SubView) of the source's rank, and infers its type.
#[track_caller]
pub fn subview(b: &Builder<'_>, source: Value, offsets: &[Mixed], sizes: &[Mixed], strides: &[Mixed]) -> Value {
    subview_dropping(b, source, offsets, sizes, strides, &[])
}

/// Like [`subview`], but the result leaves out the dimensions `dropped`, whose sizes must be the number 1.
#[track_caller]
pub fn subview_dropping(
    b: &Builder<'_>,
    source: Value,
    offsets: &[Mixed],
    sizes: &[Mixed],
    strides: &[Mixed],
    dropped: &[usize],
) -> Value {
    assert!(dropped.iter().all(|&dim| dim < sizes.len()), "cannot drop {dropped:?} from {} dimensions", sizes.len());
    let ty = view_type(b, source, |memref| {
        let lists = [offsets, sizes, strides].map(|list| Mixed::split(list).1);
        let whole = Geometry::of(memref, b.cx()).filter(|_| lists.iter().all(|list| list.len() == memref.rank()))?;
        let kept = (0..memref.rank()).filter(|dim| !dropped.contains(dim));
        Some(slice(&whole, lists.each_ref().map(|list| &list[..])).select(kept).view_of(memref, b.cx()))
    });
    b.result(SubView::build_mixed(b, source, offsets, sizes, strides, ty))
}

fn verify_reinterpret_cast(op: ReinterpretCast, v: &Verifier<'_>) -> Result<()> {
    let result = geometry_of(v, op.result(v));
    op.verify_lists(v, 1, result.sizes.len())?;
    let lists = [
        ("size", op.static_sizes(v), &result.sizes[..]),
        ("offset", op.static_offsets(v), &[result.offset]),
        ("stride", op.static_strides(v), &result.strides),
    ];
    for (what, given, stated) in lists {
        for (&given, &stated) in given.iter().zip(stated) {
            let message = format_args!("expected result type with {what} = {} instead of {stated}", Extent(given));
            v.require(op, stated == DYNAMIC || stated == given, message)?;
        }
    }
    Ok(())
}

/// Builds [`memref.reinterpret_cast`](ReinterpretCast), and infers its type.
#[track_caller]
pub fn reinterpret_cast(b: &Builder<'_>, source: Value, offset: Mixed, sizes: &[Mixed], strides: &[Mixed]) -> Value {
    let (cx, from) = (b.cx(), b.ty(source));
    let [offsets, shape, steps] = [&[offset], sizes, strides].map(|list| Mixed::split(list).1);
    let layout = (shape.len() == steps.len()).then(|| Attribute::strided(cx, &steps, offsets[0]));
    let ty = Type::memref_with(cx, &shape, from.element_or_self(cx), layout, from.memory_space(cx));
    b.result(ReinterpretCast::build_mixed(b, source, &[offset], sizes, strides, ty))
}
