//! What an attribute is made of.

use smallvec::SmallVec;

use crate::intern::Summary;
use crate::{
    AffineExpr, AffineMap, Attribute, Context, DenseArray, DenseElements, IntegerSet, Opaque, ParamDef, SourceId,
    StridedLayout, Type, TypeOrAttr, WideInt,
};

/// The structure of an [`Attribute`].
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub enum AttrKind {
    /// `unit`
    Unit,
    /// `42 : i32`, `true`
    Int {
        /// An integer type or `index`.
        ty: Type,
        /// Sign-extended unless the type is unsigned.
        value: WideInt,
    },
    /// `1.5 : f32`
    Float {
        /// A floating-point type.
        ty: Type,
        /// The number in the format of the type.
        bits: u128,
    },
    /// `"text"`
    String {
        /// Any bytes, not always UTF-8.
        bytes: SmallVec<[u8; 24]>,
        /// The type after a colon, which few strings have.
        ty: Option<Type>,
    },
    /// A type in the place of an attribute.
    Type(Type),
    /// `[1, "a"]`
    Array(Box<[Attribute]>),
    /// `{a = 1}`, sorted by name.
    Dictionary(Box<[NamedAttr]>),
    /// `@outer::@inner`
    SymbolRef(SymbolRef),
    /// `affine_map<(d0) -> (d0)>`
    AffineMap(AffineMap),
    /// `affine_set<(d0) : (d0 >= 0)>`
    IntegerSet(IntegerSet),
    /// `strided<[4, 1]>`
    Strided(StridedLayout),
    /// `array<i32: 1, 2>`
    DenseArray(DenseArray),
    /// `dense<[1, 2]> : tensor<2xi32>`
    Dense(DenseElements),
    /// `dense<["a", "b"]> : tensor<2x!my.string>`
    DenseStrings {
        /// The shaped type.
        ty: Type,
        /// String attributes: one for each element, or one for all.
        strings: Box<[Attribute]>,
    },
    /// `dense_resource<key> : tensor<2xi32>`
    DenseResource {
        /// The shaped type.
        ty: Type,
        /// A string attribute that names a blob in the file's metadata.
        key: Attribute,
    },
    /// `sparse<[[0, 1]], [5]> : tensor<2x2xi32>`
    Sparse {
        /// The shaped type.
        ty: Type,
        /// Dense `i64` coordinates, one row for each value.
        indices: Attribute,
        /// The dense values at those coordinates.
        values: Attribute,
    },
    /// `distinct[0]<...>`
    Distinct {
        /// What tells this attribute from others with the same content.
        id: DistinctId,
        /// The content.
        referenced: Attribute,
    },
    /// `loc(...)`
    Location(LocationKind),
    /// An attribute that a registered dialect declares.
    Dialect {
        /// The declaration.
        def: &'static ParamDef,
        /// One entry for each declared parameter.
        params: Box<[Option<Attribute>]>,
    },
    /// An attribute that no registered dialect declares, kept as text.
    Opaque {
        /// The text.
        opaque: Box<Opaque>,
        /// The type after a colon.
        ty: Option<Type>,
    },
}

/// An entry of a dictionary.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct NamedAttr {
    /// A string attribute.
    pub name: Attribute,
    /// Any attribute.
    pub value: Attribute,
}

impl NamedAttr {
    /// An entry called `name`.
    pub fn new(cx: &Context, name: &str, value: Attribute) -> Self {
        Self { name: Attribute::string(cx, name), value }
    }
}

/// The path to a symbol, as string attributes.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct SymbolRef {
    /// The name in the nearest symbol table.
    pub root: Attribute,
    /// The names within that symbol, outermost first.
    pub nested: Box<[Attribute]>,
}

/// The identity of a distinct attribute.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct DistinctId {
    /// The source whose numbering this follows, or `None` for the context's own.
    pub(crate) source: Option<SourceId>,
    pub(crate) number: u64,
}

/// The structure of a location attribute.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub enum LocationKind {
    /// `unknown`
    Unknown,
    /// `"file":1:2`, `"file":1:2 to 3:4`
    File {
        /// A string attribute.
        file: Attribute,
        /// The first line and column.
        start: (u32, u32),
        /// The last line and column, which for a point equal the first.
        end: (u32, u32),
    },
    /// `"name"`, `"name"(child)`
    Name {
        /// A string attribute.
        name: Attribute,
        /// A location, which may be unknown.
        child: Attribute,
    },
    /// `callsite(callee at caller)`
    CallSite {
        /// The location within the function that is called.
        callee: Attribute,
        /// The location of the call.
        caller: Attribute,
    },
    /// `fused<metadata>[parts]`
    Fused {
        /// Locations.
        parts: Box<[Attribute]>,
        /// Any attribute.
        metadata: Option<Attribute>,
    },
}

impl AttrKind {
    /// The type of an attribute that has one.
    #[inline]
    pub(crate) fn ty(&self) -> Option<Type> {
        match self {
            Self::Int { ty, .. }
            | Self::Float { ty, .. }
            | Self::DenseStrings { ty, .. }
            | Self::DenseResource { ty, .. }
            | Self::Sparse { ty, .. } => Some(*ty),
            Self::Dense(dense) => Some(dense.ty()),
            Self::String { ty, .. } | Self::Opaque { ty, .. } => Some(ty.unwrap_or(Type::NONE)),
            _ => None,
        }
    }

    pub(crate) fn for_each_child(&self, visit: &mut dyn FnMut(TypeOrAttr)) {
        let mut attrs = |attrs: &[Attribute]| attrs.iter().for_each(|&attr| visit(TypeOrAttr::Attr(attr)));
        match self {
            Self::Type(ty) => return visit(TypeOrAttr::Type(*ty)),
            Self::Array(elements) | Self::DenseStrings { strings: elements, .. } => attrs(elements),
            Self::Dictionary(entries) => entries.iter().for_each(|entry| attrs(&[entry.name, entry.value])),
            Self::SymbolRef(symbol) => {
                attrs(&[symbol.root]);
                attrs(&symbol.nested);
            }
            Self::DenseResource { key: child, .. }
            | Self::Distinct { referenced: child, .. }
            | Self::Location(LocationKind::File { file: child, .. })
            | Self::Location(LocationKind::Name { name: child, child: Attribute::UNKNOWN_LOCATION }) => {
                attrs(&[*child])
            }
            Self::Sparse { indices: first, values: second, .. }
            | Self::Location(LocationKind::Name { name: first, child: second })
            | Self::Location(LocationKind::CallSite { callee: first, caller: second }) => attrs(&[*first, *second]),
            Self::Location(LocationKind::Fused { parts, metadata }) => {
                attrs(metadata.as_slice());
                attrs(parts);
            }
            Self::Dialect { params, .. } => params.iter().for_each(|param| attrs(param.as_slice())),
            _ => {}
        }
        if let Some(ty) = self.ty().filter(|&ty| ty != Type::NONE) {
            visit(TypeOrAttr::Type(ty));
        }
    }

    /// The stem of the alias that this attribute prints through, if it does.
    pub(crate) fn alias_stem(&self) -> Option<&'static str> {
        match self {
            Self::AffineMap(_) => Some("map"),
            Self::IntegerSet(_) => Some("set"),
            Self::Location(_) => Some("loc"),
            Self::Distinct { referenced, .. } if *referenced != Attribute::UNIT => Some("distinct"),
            _ => None,
        }
    }

    pub(crate) fn summarize(&self, cx: &Context) -> Summary {
        let mut summary = Summary::LEAF;
        self.for_each_child(&mut |child| summary.add_child(child.summary(cx)));
        if self.alias_stem().is_some() {
            summary.rank_at_least(1);
        }
        match self {
            Self::Int { value, .. } => summary.add_size(value.significant_bits() as usize / 8),
            Self::String { bytes, .. } => summary.add_size(bytes.len()),
            Self::AffineMap(map) => {
                summary.add_size(map.inputs() + map.results.iter().map(AffineExpr::size).sum::<usize>())
            }
            Self::IntegerSet(set) => {
                summary.add_size(set.inputs() + set.constraints.iter().map(|c| c.expr.size()).sum::<usize>())
            }
            Self::Strided(layout) => summary.add_size(layout.strides.len()),
            Self::DenseArray(array) => summary.add_size(array.stored_len()),
            Self::Dense(dense) => summary.add_size(dense.bytes().len()),
            Self::DenseResource { .. } | Self::Distinct { .. } => summary.file_dependent = true,
            Self::Opaque { opaque, .. } => opaque.summarize(cx, &mut summary),
            _ => {}
        }
        summary
    }
}
