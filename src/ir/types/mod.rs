//! Types: small ids for values that a [`Context`] holds once.

mod float;
mod kind;
mod memref;

use std::num::NonZeroU32;

pub use float::FloatFormat;
pub(crate) use float::Magnitude;
pub use kind::{FunctionType, Signedness, TensorType, TypeKind, VectorType};
pub use memref::{MemRefType, StridedLayout, Strides};

use crate::{Attribute, Context, ParamDef};

/// A size, stride or offset that is known only at run time, written `?`.
pub const DYNAMIC: i64 = i64::MIN;

/// The type of a value. Two types of one context are equal exactly if their ids are.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Type(NonZeroU32);

const CONSTANT_WIDTHS: [u32; 5] = [1, 8, 16, 32, 64];
const FIRST_INT: usize = 2;
const FIRST_FLOAT: usize = FIRST_INT + CONSTANT_WIDTHS.len();
const CONSTANT_COUNT: usize = FIRST_FLOAT + FloatFormat::ALL.len();

/// The types that have the same id in every context, and no entry in its table.
static CONSTANTS: [TypeKind; CONSTANT_COUNT] = {
    let mut kinds = [const { TypeKind::Index }; CONSTANT_COUNT];
    let mut index = 1;
    while index < CONSTANT_COUNT {
        let kind = match index {
            ..FIRST_INT => TypeKind::None,
            FIRST_INT..FIRST_FLOAT => {
                TypeKind::Int { width: CONSTANT_WIDTHS[index - FIRST_INT], signedness: Signedness::Signless }
            }
            _ => TypeKind::Float(FloatFormat::ALL[index - FIRST_FLOAT]),
        };
        // Constants cannot run destructors.
        std::mem::forget(std::mem::replace(&mut kinds[index], kind));
        index += 1;
    }
    kinds
};

/// Construction.
impl Type {
    /// `index`
    pub const INDEX: Type = Type::at(0);
    /// `none`
    pub const NONE: Type = Type::at(1);
    /// `i1`
    pub const I1: Type = Type::at(FIRST_INT);
    /// `i8`
    pub const I8: Type = Type::at(FIRST_INT + 1);
    /// `i16`
    pub const I16: Type = Type::at(FIRST_INT + 2);
    /// `i32`
    pub const I32: Type = Type::at(FIRST_INT + 3);
    /// `i64`
    pub const I64: Type = Type::at(FIRST_INT + 4);
    /// `f16`
    pub const F16: Type = Type::float(FloatFormat::F16);
    /// `bf16`
    pub const BF16: Type = Type::float(FloatFormat::BF16);
    /// `f32`
    pub const F32: Type = Type::float(FloatFormat::F32);
    /// `f64`
    pub const F64: Type = Type::float(FloatFormat::F64);

    /// The largest width of an integer type.
    pub const MAX_INT_WIDTH: u32 = (1 << 24) - 1;

    const fn at(index: usize) -> Type {
        Type(NonZeroU32::new(index as u32 + 1).expect("too many types"))
    }

    /// A small number that is unique within the context. It depends on the timing of threads.
    #[inline]
    pub(crate) fn index(self) -> usize {
        self.0.get() as usize - 1
    }

    #[inline]
    pub(crate) fn id(self) -> u32 {
        self.0.get()
    }

    #[inline]
    pub(crate) fn table_index(self) -> Option<u32> {
        self.index().checked_sub(CONSTANT_COUNT).map(|index| index as u32)
    }

    /// The type of this structure. An identity layout and memory space 0 are dropped; nothing is checked.
    pub fn new(cx: &Context, mut kind: TypeKind) -> Type {
        let is_default_space = |space: &mut Attribute| space.as_int(cx) == Some(0);
        match &mut kind {
            TypeKind::Index => return Type::INDEX,
            TypeKind::None => return Type::NONE,
            TypeKind::Float(format) => return Type::float(*format),
            TypeKind::Int { width, signedness: Signedness::Signless } => {
                if let Some(index) = CONSTANT_WIDTHS.iter().position(|constant| constant == width) {
                    return Type::at(FIRST_INT + index);
                }
            }
            TypeKind::MemRef(memref) => {
                memref.layout.take_if(|layout| layout.as_affine_map(cx).is_some_and(|map| map.is_identity()));
                memref.memory_space.take_if(is_default_space);
            }
            TypeKind::UnrankedMemRef { memory_space, .. } => drop(memory_space.take_if(is_default_space)),
            _ => {}
        }
        Type::at(CONSTANT_COUNT + cx.types().intern(kind, |kind| cx.noted(kind.summarize(cx))) as usize)
    }

    /// The signless integer type of `width` bits.
    pub fn int(cx: &Context, width: u32) -> Type {
        Type::int_with(cx, width, Signedness::Signless)
    }

    /// An integer type of any signedness.
    pub fn int_with(cx: &Context, width: u32, signedness: Signedness) -> Type {
        Type::new(cx, TypeKind::Int { width, signedness })
    }

    /// The type of a floating-point format.
    pub const fn float(format: FloatFormat) -> Type {
        Type::at(FIRST_FLOAT + format as usize)
    }

    /// `complex<element>`
    pub fn complex(cx: &Context, element: Type) -> Type {
        Type::new(cx, TypeKind::Complex(element))
    }

    /// `tuple<types>`
    pub fn tuple(cx: &Context, types: &[Type]) -> Type {
        Type::new(cx, TypeKind::Tuple(types.into()))
    }

    /// `(inputs) -> results`
    pub fn function(cx: &Context, inputs: &[Type], results: &[Type]) -> Type {
        Type::new(cx, TypeKind::Function(FunctionType { inputs: inputs.into(), results: results.into() }))
    }

    /// A row-major memref in the default memory space.
    pub fn memref(cx: &Context, shape: &[i64], element: Type) -> Type {
        Type::memref_with(cx, shape, element, None, None)
    }

    /// A memref with a layout and a memory space.
    pub fn memref_with(
        cx: &Context,
        shape: &[i64],
        element: Type,
        layout: Option<Attribute>,
        memory_space: Option<Attribute>,
    ) -> Type {
        Type::new(cx, TypeKind::MemRef(MemRefType { shape: shape.into(), element, layout, memory_space }))
    }

    /// `memref<*xelement, memory_space>`
    pub fn unranked_memref(cx: &Context, element: Type, memory_space: Option<Attribute>) -> Type {
        Type::new(cx, TypeKind::UnrankedMemRef { element, memory_space })
    }

    /// A ranked tensor without an encoding.
    pub fn tensor(cx: &Context, shape: &[i64], element: Type) -> Type {
        Type::tensor_with(cx, shape, element, None)
    }

    /// A ranked tensor with an encoding.
    pub fn tensor_with(cx: &Context, shape: &[i64], element: Type, encoding: Option<Attribute>) -> Type {
        Type::new(cx, TypeKind::Tensor(TensorType { shape: shape.into(), element, encoding }))
    }

    /// `tensor<*xelement>`
    pub fn unranked_tensor(cx: &Context, element: Type) -> Type {
        Type::new(cx, TypeKind::UnrankedTensor(element))
    }

    /// A vector of fixed size.
    pub fn vector(cx: &Context, shape: &[i64], element: Type) -> Type {
        Type::vector_with(cx, shape, &vec![false; shape.len()], element)
    }

    /// A vector whose dimensions may be scalable.
    ///
    /// # Panics
    /// If `shape` and `scalable` differ in length.
    pub fn vector_with(cx: &Context, shape: &[i64], scalable: &[bool], element: Type) -> Type {
        assert_eq!(shape.len(), scalable.len(), "a vector needs one scalable flag for each dimension");
        Type::new(cx, TypeKind::Vector(VectorType { shape: shape.into(), scalable: scalable.into(), element }))
    }

    /// A type of a dialect, from one entry for each declared parameter.
    pub fn dialect(cx: &Context, def: &'static ParamDef, params: &[Option<Attribute>]) -> Type {
        Type::new(cx, TypeKind::Dialect { def, params: params.into() })
    }
}

/// Queries.
impl Type {
    /// The structure of this type.
    #[inline]
    pub fn kind(self, cx: &Context) -> &TypeKind {
        match self.table_index() {
            None => &CONSTANTS[self.index()],
            Some(index) => &cx.types().get(index).value,
        }
    }

    /// The width of an integer type of any signedness. `index` has none.
    #[inline]
    pub fn int_width(self, cx: &Context) -> Option<u32> {
        match self.kind(cx) {
            TypeKind::Int { width, .. } => Some(*width),
            _ => None,
        }
    }

    /// The width of an integer or floating-point type, and 64 for `index`.
    #[inline]
    pub fn bit_width(self, cx: &Context) -> Option<u32> {
        match self.kind(cx) {
            TypeKind::Index => Some(64),
            TypeKind::Int { width, .. } => Some(*width),
            TypeKind::Float(format) => Some(format.width()),
            _ => None,
        }
    }

    /// The signedness of an integer type.
    #[inline]
    pub fn signedness(self, cx: &Context) -> Option<Signedness> {
        match self.kind(cx) {
            TypeKind::Int { signedness, .. } => Some(*signedness),
            _ => None,
        }
    }

    /// Whether this is an integer type such as `i32`, and not `si32`, `ui32` or `index`.
    #[inline]
    pub fn is_signless_int(self, cx: &Context) -> bool {
        self.signedness(cx) == Some(Signedness::Signless)
    }

    /// Whether this is an integer type such as `ui32`.
    #[inline]
    pub fn is_unsigned_int(self, cx: &Context) -> bool {
        self.signedness(cx) == Some(Signedness::Unsigned)
    }

    /// Whether this is `index`, or an integer type of any signedness.
    #[inline]
    pub fn is_int_or_index(self, cx: &Context) -> bool {
        matches!(self.kind(cx), TypeKind::Index | TypeKind::Int { .. })
    }

    /// Whether this is a floating-point type.
    #[inline]
    pub fn is_float(self, cx: &Context) -> bool {
        self.float_format(cx).is_some()
    }

    /// The format of a floating-point type.
    #[inline]
    pub fn float_format(self, _cx: &Context) -> Option<FloatFormat> {
        FloatFormat::ALL.get(self.index().wrapping_sub(FIRST_FLOAT)).copied()
    }

    /// The signature, if this is a function type.
    #[inline]
    pub fn as_function(self, cx: &Context) -> Option<&FunctionType> {
        if let TypeKind::Function(function) = self.kind(cx) { Some(function) } else { None }
    }

    /// The parts of a ranked memref type.
    #[inline]
    pub fn as_memref(self, cx: &Context) -> Option<&MemRefType> {
        if let TypeKind::MemRef(memref) = self.kind(cx) { Some(memref) } else { None }
    }

    /// The parts of a vector type.
    #[inline]
    pub fn as_vector(self, cx: &Context) -> Option<&VectorType> {
        if let TypeKind::Vector(vector) = self.kind(cx) { Some(vector) } else { None }
    }

    /// The parts of a ranked tensor type.
    #[inline]
    pub fn as_tensor(self, cx: &Context) -> Option<&TensorType> {
        if let TypeKind::Tensor(tensor) = self.kind(cx) { Some(tensor) } else { None }
    }

    /// The parameters, if this type is an instance of `def`.
    #[inline]
    pub fn params_of<'a>(self, cx: &'a Context, def: &ParamDef) -> Option<&'a [Option<Attribute>]> {
        match self.kind(cx) {
            TypeKind::Dialect { def: own, params } if *own == def => Some(params),
            _ => None,
        }
    }

    /// Whether this is `memref<*x...>`.
    #[inline]
    pub fn is_unranked_memref(self, cx: &Context) -> bool {
        matches!(self.kind(cx), TypeKind::UnrankedMemRef { .. })
    }

    /// Whether this is a vector type.
    #[inline]
    pub fn is_vector(self, cx: &Context) -> bool {
        self.as_vector(cx).is_some()
    }

    /// Whether this is a tensor type, ranked or not.
    #[inline]
    pub fn is_tensor(self, cx: &Context) -> bool {
        matches!(self.kind(cx), TypeKind::Tensor(_) | TypeKind::UnrankedTensor(_))
    }

    /// The sizes of a vector, or of a ranked tensor or memref.
    #[inline]
    pub fn shape(self, cx: &Context) -> Option<&[i64]> {
        self.kind(cx).shape()
    }

    /// The number of elements, if the shape is static and its product fits.
    pub fn element_count(self, cx: &Context) -> Option<u64> {
        self.shape(cx)?.iter().try_fold(1u64, |count, &size| count.checked_mul(u64::try_from(size).ok()?))
    }

    /// The memory space of a memref, ranked or not, unless it is the default.
    pub fn memory_space(self, cx: &Context) -> Option<Attribute> {
        match self.kind(cx) {
            TypeKind::MemRef(MemRefType { memory_space, .. }) | TypeKind::UnrankedMemRef { memory_space, .. } => {
                *memory_space
            }
            _ => None,
        }
    }

    /// The type of the elements of a vector, tensor or memref.
    #[inline]
    pub fn element_type(self, cx: &Context) -> Option<Type> {
        match self.kind(cx) {
            TypeKind::Vector(VectorType { element, .. })
            | TypeKind::Tensor(TensorType { element, .. })
            | TypeKind::UnrankedTensor(element)
            | TypeKind::MemRef(MemRefType { element, .. })
            | TypeKind::UnrankedMemRef { element, .. } => Some(*element),
            _ => None,
        }
    }

    /// The type of the elements of a shaped type, and any other type itself.
    #[inline]
    pub fn element_or_self(self, cx: &Context) -> Type {
        self.element_type(cx).unwrap_or(self)
    }

    /// The same container around `element`, or `element` itself if this is no shaped type.
    pub fn with_element(self, cx: &Context, element: Type) -> Type {
        let kind = match self.kind(cx) {
            TypeKind::Vector(vector) => TypeKind::Vector(VectorType { element, ..vector.clone() }),
            TypeKind::Tensor(tensor) => TypeKind::Tensor(TensorType { element, ..tensor.clone() }),
            TypeKind::UnrankedTensor(_) => TypeKind::UnrankedTensor(element),
            TypeKind::MemRef(memref) => TypeKind::MemRef(MemRefType { element, ..memref.clone() }),
            &TypeKind::UnrankedMemRef { memory_space, .. } => TypeKind::UnrankedMemRef { element, memory_space },
            _ => return element,
        };
        Type::new(cx, kind)
    }
}
