//! The classes of types and attributes that the dialect's ops are declared with.

use oxlir_ir::{ArrayAttr, AttrClass, AttrClassDef, Attribute, Context, I64Attr, MemRefType, Type, type_classes};

#[inline]
fn is_memref_where(ty: Type, cx: &Context, test: impl FnOnce(&MemRefType) -> bool) -> bool {
    ty.as_memref(cx).is_some_and(test)
}

fn is_atomic_scalar(ty: Type, cx: &Context) -> bool {
    ty.is_signless_int(cx) || ty.is_float(cx)
}

type_classes! {
    pub StridedMemRef = "strided memref of any type values",
        |ty, cx| is_memref_where(ty, cx, |memref| memref.layout.is_none() || memref.strides_and_offset(cx).is_some());
    pub StaticMemRef = "statically shaped memref of any type values",
        |ty, cx| is_memref_where(ty, cx, |memref| memref.dynamic_dims() == 0);
    pub LinearMemRef = "1D memref of any type values", |ty, cx| is_memref_where(ty, cx, |memref| memref.rank() == 1);
    pub ByteMemRef = "1D memref of 8-bit signless integer values",
        |ty, cx| is_memref_where(ty, cx, |memref| memref.rank() == 1 && memref.element == Type::I8);
    pub ShapeMemRef = "1D memref of signless integer or index values", |ty, cx| is_memref_where(ty, cx, |memref| {
        memref.rank() == 1 && oxlir_ir::classes::is_int_or_index(memref.element, cx)
    });
    pub DimensionedMemRef = "unranked memref, or memref of rank 1 or more",
        |ty, cx| ty.is_unranked_memref(cx) || is_memref_where(ty, cx, |memref| memref.rank() > 0);
    pub AtomicScalar = "signless integer or floating-point", |ty, cx| is_atomic_scalar(ty, cx);
    pub AtomicMemRef = "memref of signless integer or floating-point values",
        |ty, cx| is_memref_where(ty, cx, |memref| is_atomic_scalar(memref.element, cx));
}

/// The type of the elements of a ranked memref: the rule `#[type_from(memref, element_of)]` of loads and stores.
#[inline]
pub fn element_of(ty: Type, cx: &Context) -> Option<Type> {
    ty.as_memref(cx).map(|memref| memref.element)
}

pub(super) fn is_alignment(bytes: i64) -> bool {
    u64::try_from(bytes).is_ok_and(u64::is_power_of_two)
}

/// A number of bytes that is a power of two, as an `i64`.
#[derive(Clone, Copy, Debug)]
pub struct AlignmentAttr;

impl AttrClass for AlignmentAttr {
    type Value<'a> = i64;

    const DEF: AttrClassDef = AttrClassDef {
        description: "64-bit signless integer attribute whose value is positive and whose value is a power of two > 0",
        accepts: |cx, attr| (I64Attr::DEF.accepts)(cx, attr) && is_alignment(I64Attr::get(cx, attr)),
        ..I64Attr::DEF
    };

    fn get(cx: &Context, attr: Attribute) -> i64 {
        I64Attr::get(cx, attr)
    }

    fn make(cx: &Context, bytes: i64) -> Attribute {
        I64Attr::make(cx, bytes)
    }
}

/// `[[0, 1], [2]]`: for each dimension of a collapsed shape, the dimensions of the expanded shape that it stands for.
#[derive(Clone, Copy, Debug)]
pub struct ReassociationAttr;

impl AttrClass for ReassociationAttr {
    type Value<'a> = Vec<Vec<i64>>;

    const DEF: AttrClassDef = AttrClassDef {
        description: "Array of 64-bit integer array attributes",
        accepts: |cx, attr| {
            let is_dim = |&dim: &Attribute| (I64Attr::DEF.accepts)(cx, dim);
            let is_group = |group: &Attribute| group.as_array(cx).is_some_and(|dims| dims.iter().all(is_dim));
            attr.as_array(cx).is_some_and(|groups| groups.iter().all(is_group))
        },
        ..ArrayAttr::DEF
    };

    fn get(cx: &Context, attr: Attribute) -> Vec<Vec<i64>> {
        let entries = |array: Attribute| array.as_array(cx).unwrap_or_default().iter().copied();
        entries(attr).map(|group| entries(group).map(|dim| I64Attr::get(cx, dim)).collect()).collect()
    }

    fn make(cx: &Context, groups: Vec<Vec<i64>>) -> Attribute {
        let array = |entries: Vec<Attribute>| Attribute::array(cx, &entries);
        array(groups.iter().map(|dims| array(dims.iter().map(|&dim| I64Attr::make(cx, dim)).collect())).collect())
    }
}
