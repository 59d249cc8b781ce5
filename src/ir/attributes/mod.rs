//! Attributes: small ids for constant data that a [`Context`] holds once.

mod class;
mod declared;
mod dense;
mod either;
mod enums;
mod int;
mod kind;
mod opaque;

use std::num::NonZeroU32;

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

pub use class::*;
pub use declared::*;
pub(crate) use dense::NumberLayout;
pub use dense::{DenseArray, DenseElements, Number};
pub use either::TypeOrAttr;
pub use enums::EnumDef;
pub use int::WideInt;
pub use kind::{AttrKind, DistinctId, LocationKind, NamedAttr, SymbolRef};
pub use opaque::{Opaque, OpaqueReference};

use crate::{AffineMap, Context, IntegerSet, StridedLayout, Type};

/// Constant data on an op. Two attributes of one context are equal exactly if their ids are.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Attribute(NonZeroU32);

/// The attributes that have the same id in every context, and no entry in its table.
static CONSTANTS: [AttrKind; 3] = [
    AttrKind::Unit,
    AttrKind::Int { ty: Type::I1, value: WideInt::small(0) },
    AttrKind::Int { ty: Type::I1, value: WideInt::small(-1) },
];

/// Construction.
impl Attribute {
    /// `unit`
    pub const UNIT: Attribute = Attribute::from_id(1);
    /// `false`
    pub const FALSE: Attribute = Attribute::from_id(2);
    /// `true`
    pub const TRUE: Attribute = Attribute::from_id(3);
    /// `loc(unknown)`
    pub const UNKNOWN_LOCATION: Attribute = Attribute::from_id(FIRST_TABLE_ID);

    pub(crate) const fn from_id(id: u32) -> Attribute {
        Attribute(NonZeroU32::new(id).expect("too many attributes"))
    }

    /// A small number that is unique within the context. It depends on the timing of threads.
    #[inline]
    pub(crate) fn id(self) -> u32 {
        self.0.get()
    }

    #[inline]
    pub(crate) fn table_index(self) -> Option<u32> {
        self.id().checked_sub(FIRST_TABLE_ID)
    }

    /// Gives [`Self::UNKNOWN_LOCATION`] the first entry of a new context. Unlike the other constants, it has an alias.
    pub(crate) fn seed(cx: &Context) {
        cx.attributes().intern(AttrKind::Location(LocationKind::Unknown), |kind| kind.summarize(cx));
    }

    /// The attribute of a structure that is already in its normal form.
    pub(crate) fn new(cx: &Context, kind: AttrKind) -> Attribute {
        Attribute::from_id(FIRST_TABLE_ID + cx.attributes().intern(kind, |kind| cx.noted(kind.summarize(cx))))
    }

    /// `true` or `false`.
    #[inline]
    pub const fn bool(value: bool) -> Attribute {
        if value { Attribute::TRUE } else { Attribute::FALSE }
    }

    /// `value : ty`, wrapped to the width of the type.
    ///
    /// # Panics
    /// If `ty` is neither an integer type nor `index`.
    pub fn int(cx: &Context, ty: Type, value: i64) -> Attribute {
        Attribute::wide_int(cx, ty, value.into())
    }

    /// As [`Attribute::int`], for a value of any size.
    pub fn wide_int(cx: &Context, ty: Type, value: WideInt) -> Attribute {
        let layout = NumberLayout::of(cx, ty).filter(|layout| layout.format.is_none());
        let layout = layout.expect("an integer attribute needs an integer or index type");
        let value = value.wrapped(layout.width, !layout.unsigned);
        match ty {
            Type::I1 => Attribute::bool(value.is_negative()),
            _ => Attribute::new(cx, AttrKind::Int { ty, value }),
        }
    }

    /// `value : ty`, rounded to the nearest number of the type.
    ///
    /// # Panics
    /// If `ty` is no floating-point type.
    pub fn float(cx: &Context, ty: Type, value: f64) -> Attribute {
        Attribute::float_bits(cx, ty, ty.float_format(cx).map_or(0, |format| format.bits_from_f64(value)))
    }

    /// The number of type `ty` with these bits.
    ///
    /// # Panics
    /// If `ty` is no floating-point type.
    pub fn float_bits(cx: &Context, ty: Type, bits: u128) -> Attribute {
        let format = ty.float_format(cx).expect("a float attribute needs a floating-point type");
        Attribute::new(cx, AttrKind::Float { ty, bits: bits & u128::MAX >> (128 - format.width()) })
    }

    /// `"text"`
    pub fn string(cx: &Context, text: impl AsRef<[u8]>) -> Attribute {
        Attribute::typed_string(cx, text.as_ref(), Type::NONE)
    }

    /// `"text" : ty`
    pub fn typed_string(cx: &Context, text: &[u8], ty: Type) -> Attribute {
        Attribute::new(cx, AttrKind::String { bytes: SmallVec::from_slice(text), ty: (ty != Type::NONE).then_some(ty) })
    }

    /// A type as an attribute.
    pub fn of_type(cx: &Context, ty: Type) -> Attribute {
        Attribute::new(cx, AttrKind::Type(ty))
    }

    /// `[elements]`
    pub fn array(cx: &Context, elements: &[Attribute]) -> Attribute {
        Attribute::new(cx, AttrKind::Array(elements.into()))
    }

    /// `{entries}`, sorted by name. Of entries with the same name, the last one counts.
    pub fn dictionary(cx: &Context, entries: impl IntoIterator<Item = NamedAttr>) -> Attribute {
        let mut entries: Vec<NamedAttr> = entries.into_iter().collect();
        entries.sort_by_key(|entry| entry.name.as_bytes(cx));
        entries.dedup_by(|later, kept| {
            let repeats = later.name == kept.name;
            if repeats {
                kept.value = later.value;
            }
            repeats
        });
        Attribute::new(cx, AttrKind::Dictionary(entries.into()))
    }

    /// `@name`
    pub fn symbol_ref(cx: &Context, name: &str) -> Attribute {
        Attribute::symbol_path(cx, Attribute::string(cx, name), &[])
    }

    /// `@root::@nested`, from string attributes.
    pub fn symbol_path(cx: &Context, root: Attribute, nested: &[Attribute]) -> Attribute {
        Attribute::new(cx, AttrKind::SymbolRef(SymbolRef { root, nested: nested.into() }))
    }

    /// `affine_map<map>`
    pub fn affine_map(cx: &Context, map: AffineMap) -> Attribute {
        Attribute::new(cx, AttrKind::AffineMap(map))
    }

    /// `affine_set<set>`
    pub fn integer_set(cx: &Context, set: IntegerSet) -> Attribute {
        Attribute::new(cx, AttrKind::IntegerSet(set))
    }

    /// `strided<[strides], offset: offset>`
    pub fn strided(cx: &Context, strides: &[i64], offset: i64) -> Attribute {
        Attribute::new(cx, AttrKind::Strided(StridedLayout { strides: strides.into(), offset }))
    }

    /// `distinct[n]<referenced>`, unequal to every other attribute.
    pub fn distinct(cx: &Context, referenced: Attribute) -> Attribute {
        let id = DistinctId { source: None, number: cx.next_distinct_number() };
        Attribute::new(cx, AttrKind::Distinct { id, referenced })
    }

    /// An attribute of a dialect, from one entry for each declared parameter.
    pub fn dialect(cx: &Context, def: &'static ParamDef, params: &[Option<Attribute>]) -> Attribute {
        Attribute::new(cx, AttrKind::Dialect { def, params: params.into() })
    }

    /// `loc("file":line:column)`
    pub fn file_location(cx: &Context, file: impl AsRef<[u8]>, line: u32, column: u32) -> Attribute {
        let point = (line, column);
        Attribute::location(cx, LocationKind::File { file: Attribute::string(cx, file), start: point, end: point })
    }

    /// A location of any kind. A fused one loses its repeated and unknown parts, and absorbs others like it.
    pub fn location(cx: &Context, kind: LocationKind) -> Attribute {
        let kind = match kind {
            LocationKind::Fused { parts, metadata } => {
                let mut unique = IndexSet::<Attribute, FxBuildHasher>::default();
                for part in parts {
                    match part.as_location(cx) {
                        Some(LocationKind::Fused { parts, metadata: inner }) if *inner == metadata => {
                            unique.extend(parts)
                        }
                        Some(LocationKind::Unknown) => {}
                        _ => drop(unique.insert(part)),
                    }
                }
                if unique.is_empty() {
                    unique.insert(Attribute::UNKNOWN_LOCATION);
                }
                if unique.len() == 1 && metadata.is_none() {
                    return unique[0];
                }
                LocationKind::Fused { parts: unique.into_iter().collect(), metadata }
            }
            _ => kind,
        };
        Attribute::new(cx, AttrKind::Location(kind))
    }
}

const FIRST_TABLE_ID: u32 = 4;

/// Queries.
impl Attribute {
    /// The structure of this attribute.
    #[inline]
    pub fn kind(self, cx: &Context) -> &AttrKind {
        match self.table_index() {
            None => &CONSTANTS[self.id() as usize - 1],
            Some(index) => &cx.attributes().get(index).value,
        }
    }

    /// The type of a number, of elements, of a string or of an opaque attribute. The last two default to `none`.
    #[inline]
    pub fn ty(self, cx: &Context) -> Option<Type> {
        match self.kind(cx) {
            AttrKind::Dialect { def, params } => params[def.self_type?]?.as_type(cx),
            kind => kind.ty(),
        }
    }

    /// The value of `true` or `false`.
    #[inline]
    pub fn as_bool(self) -> Option<bool> {
        matches!(self, Attribute::TRUE | Attribute::FALSE).then_some(self == Attribute::TRUE)
    }

    /// The value of an integer, if it fits. It is sign-extended unless the type is unsigned, so `true` is -1.
    #[inline]
    pub fn as_int(self, cx: &Context) -> Option<i64> {
        self.as_wide_int(cx)?.to_i64()
    }

    /// The value of an integer of any width.
    #[inline]
    pub fn as_wide_int(self, cx: &Context) -> Option<&WideInt> {
        if let AttrKind::Int { value, .. } = self.kind(cx) { Some(value) } else { None }
    }

    /// The value of a float, rounded if its format is wider than `f64`.
    pub fn as_f64(self, cx: &Context) -> Option<f64> {
        Some(self.ty(cx)?.float_format(cx)?.bits_to_f64(self.as_float_bits(cx)?))
    }

    /// The bits of a float.
    #[inline]
    pub fn as_float_bits(self, cx: &Context) -> Option<u128> {
        if let AttrKind::Float { bits, .. } = self.kind(cx) { Some(*bits) } else { None }
    }

    /// The value of an integer or a float.
    pub fn as_number(self, cx: &Context) -> Option<Number> {
        match self.kind(cx) {
            AttrKind::Int { value, .. } => Some(Number::Int(value.clone())),
            AttrKind::Float { ty, bits } => Some(Number::Float(ty.float_format(cx)?, *bits)),
            _ => None,
        }
    }

    /// The bytes of a string.
    #[inline]
    pub fn as_bytes(self, cx: &Context) -> Option<&[u8]> {
        if let AttrKind::String { bytes, .. } = self.kind(cx) { Some(bytes) } else { None }
    }

    /// The text of a string that is valid UTF-8.
    #[inline]
    pub fn as_str(self, cx: &Context) -> Option<&str> {
        str::from_utf8(self.as_bytes(cx)?).ok()
    }

    /// The type that a type attribute holds.
    #[inline]
    pub fn as_type(self, cx: &Context) -> Option<Type> {
        if let AttrKind::Type(ty) = self.kind(cx) { Some(*ty) } else { None }
    }

    /// The elements of `[...]`.
    #[inline]
    pub fn as_array(self, cx: &Context) -> Option<&[Attribute]> {
        if let AttrKind::Array(elements) = self.kind(cx) { Some(elements) } else { None }
    }

    /// The entries of a dictionary, sorted by name.
    #[inline]
    pub fn as_dictionary(self, cx: &Context) -> Option<&[NamedAttr]> {
        if let AttrKind::Dictionary(entries) = self.kind(cx) { Some(entries) } else { None }
    }

    /// The value called `name` in a dictionary.
    pub fn get(self, cx: &Context, name: &str) -> Option<Attribute> {
        let entries = self.as_dictionary(cx)?;
        let index = entries.binary_search_by_key(&Some(name.as_bytes()), |entry| entry.name.as_bytes(cx)).ok()?;
        Some(entries[index].value)
    }

    /// The path of a symbol reference.
    #[inline]
    pub fn as_symbol_ref(self, cx: &Context) -> Option<&SymbolRef> {
        if let AttrKind::SymbolRef(symbol) = self.kind(cx) { Some(symbol) } else { None }
    }

    /// The contents of `array<...>`.
    #[inline]
    pub fn as_dense_array(self, cx: &Context) -> Option<&DenseArray> {
        if let AttrKind::DenseArray(array) = self.kind(cx) { Some(array) } else { None }
    }

    /// The elements of `array<i32: ...>`.
    #[inline]
    pub fn as_i32_array(self, cx: &Context) -> Option<&[i32]> {
        if let DenseArray::I32(values) = self.as_dense_array(cx)? { Some(values) } else { None }
    }

    /// The elements of `array<i64: ...>`.
    #[inline]
    pub fn as_i64_array(self, cx: &Context) -> Option<&[i64]> {
        if let DenseArray::I64(values) = self.as_dense_array(cx)? { Some(values) } else { None }
    }

    /// The map of `affine_map<...>`.
    #[inline]
    pub fn as_affine_map(self, cx: &Context) -> Option<&AffineMap> {
        if let AttrKind::AffineMap(map) = self.kind(cx) { Some(map) } else { None }
    }

    /// The set of `affine_set<...>`.
    #[inline]
    pub fn as_integer_set(self, cx: &Context) -> Option<&IntegerSet> {
        if let AttrKind::IntegerSet(set) = self.kind(cx) { Some(set) } else { None }
    }

    /// The layout of `strided<...>`.
    pub fn as_strided(self, cx: &Context) -> Option<&StridedLayout> {
        if let AttrKind::Strided(layout) = self.kind(cx) { Some(layout) } else { None }
    }

    /// The numbers of `dense<...>`.
    pub fn as_dense(self, cx: &Context) -> Option<&DenseElements> {
        if let AttrKind::Dense(dense) = self.kind(cx) { Some(dense) } else { None }
    }

    /// The structure of a location.
    pub fn as_location(self, cx: &Context) -> Option<&LocationKind> {
        if let AttrKind::Location(location) = self.kind(cx) { Some(location) } else { None }
    }

    /// Whether this is a dense, sparse or resource attribute of a shaped type.
    pub fn is_elements(self, cx: &Context) -> bool {
        use AttrKind::{Dense, DenseResource, DenseStrings, Sparse};
        matches!(self.kind(cx), Dense(_) | DenseStrings { .. } | DenseResource { .. } | Sparse { .. })
    }

    /// The element of a dense attribute whose elements are all equal.
    pub fn splat_value(self, cx: &Context) -> Option<Attribute> {
        match self.kind(cx) {
            AttrKind::Dense(dense) if dense.is_splat() => dense.get(cx, 0),
            AttrKind::DenseStrings { strings, .. } if strings.len() == 1 => Some(strings[0]),
            _ => None,
        }
    }

    /// The parameters, if this attribute is an instance of `def`.
    #[inline]
    pub fn params_of<'a>(self, cx: &'a Context, def: &ParamDef) -> Option<&'a [Option<Attribute>]> {
        match self.kind(cx) {
            AttrKind::Dialect { def: own, params } if *own == def => Some(params),
            _ => None,
        }
    }
}
