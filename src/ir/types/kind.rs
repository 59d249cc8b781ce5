//! What a type is made of.

use crate::intern::Summary;
use crate::{Attribute, Context, FloatFormat, MemRefType, Opaque, ParamDef, Type, TypeOrAttr};

/// Tuples with more elements than this print through an alias.
const LONGEST_INLINE_TUPLE: usize = 16;

/// Whether an integer type says how its top bit is read.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Signedness {
    /// `i32`: the op decides.
    Signless,
    /// `si32`
    Signed,
    /// `ui32`
    Unsigned,
}

/// The structure of a [`Type`].
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub enum TypeKind {
    /// `index`
    Index,
    /// `none`
    None,
    /// `i32`, `si8`, `ui1`
    Int {
        /// The number of bits.
        width: u32,
        /// The prefix.
        signedness: Signedness,
    },
    /// `f32`, `bf16`
    Float(FloatFormat),
    /// `complex<f32>`
    Complex(Type),
    /// `tuple<i32, f32>`
    Tuple(Box<[Type]>),
    /// `(i32) -> f32`
    Function(FunctionType),
    /// `vector<4x[8]xf32>`
    Vector(VectorType),
    /// `tensor<4x?xf32>`
    Tensor(TensorType),
    /// `tensor<*xf32>`
    UnrankedTensor(Type),
    /// `memref<4x?xf32>`
    MemRef(MemRefType),
    /// `memref<*xf32>`
    UnrankedMemRef {
        /// The type of the elements.
        element: Type,
        /// `None` is the default space.
        memory_space: Option<Attribute>,
    },
    /// A type that a registered dialect declares.
    Dialect {
        /// The declaration.
        def: &'static ParamDef,
        /// One entry for each declared parameter.
        params: Box<[Option<Attribute>]>,
    },
    /// A type that no registered dialect declares, kept as text.
    Opaque(Box<Opaque>),
}

/// The signature of a function.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct FunctionType {
    /// The types of the arguments.
    pub inputs: Box<[Type]>,
    /// The types of the results.
    pub results: Box<[Type]>,
}

/// A vector of fixed rank.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct VectorType {
    /// The size of each dimension.
    pub shape: Box<[i64]>,
    /// For each dimension, whether its size is multiplied by a factor of the machine.
    pub scalable: Box<[bool]>,
    /// The type of the elements.
    pub element: Type,
}

/// A tensor of known rank.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct TensorType {
    /// The size of each dimension, or [`DYNAMIC`](crate::DYNAMIC).
    pub shape: Box<[i64]>,
    /// The type of the elements.
    pub element: Type,
    /// Extra information, such as a sparse format.
    pub encoding: Option<Attribute>,
}

impl TypeKind {
    pub(crate) fn for_each_child(&self, visit: &mut dyn FnMut(TypeOrAttr)) {
        let mut children = |types: &[Type], attrs: &[Option<Attribute>]| {
            types.iter().for_each(|&ty| visit(TypeOrAttr::Type(ty)));
            attrs.iter().flatten().for_each(|&attr| visit(TypeOrAttr::Attr(attr)));
        };
        match self {
            Self::Index | Self::None | Self::Int { .. } | Self::Float(_) | Self::Opaque(_) => {}
            Self::Complex(element) | Self::UnrankedTensor(element) => children(&[*element], &[]),
            Self::Tuple(types) => children(types, &[]),
            Self::Function(function) => {
                children(&function.inputs, &[]);
                children(&function.results, &[]);
            }
            Self::Vector(vector) => children(&[vector.element], &[]),
            Self::Tensor(tensor) => children(&[tensor.element], &[tensor.encoding]),
            Self::MemRef(memref) => children(&[memref.element], &[memref.layout, memref.memory_space]),
            Self::UnrankedMemRef { element, memory_space } => children(&[*element], &[*memory_space]),
            Self::Dialect { params, .. } => children(&[], params),
        }
    }

    /// The stem of the alias that this type prints through, if it does.
    pub(crate) fn alias_stem(&self) -> Option<&'static str> {
        matches!(self, Self::Tuple(types) if types.len() > LONGEST_INLINE_TUPLE).then_some("tuple")
    }

    pub(crate) fn shape(&self) -> Option<&[i64]> {
        match self {
            Self::Vector(VectorType { shape, .. })
            | Self::Tensor(TensorType { shape, .. })
            | Self::MemRef(MemRefType { shape, .. }) => Some(shape),
            _ => None,
        }
    }

    pub(crate) fn summarize(&self, cx: &Context) -> Summary {
        let mut summary = Summary::LEAF;
        self.for_each_child(&mut |child| summary.add_child(child.summary(cx)));
        summary.add_size(self.shape().map_or(0, <[i64]>::len));
        if self.alias_stem().is_some() {
            summary.rank_at_least(1);
        }
        if let Self::Opaque(opaque) = self {
            opaque.summarize(cx, &mut summary);
        }
        summary
    }
}
