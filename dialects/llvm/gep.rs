//! Address arithmetic.

use oxlir_ir::text::{ParsedOp, Parser, Printer};
use oxlir_ir::{
    Attribute, Body, Builder, Context, Directive, Field, I32ArrayAttr, Op, PointerArithmetic, PointerOffset, Poisonous,
    Result, Type, TypeAttr, TypeKind, TypedOp, Value, Verifier, ViewLike, op,
};
use smallvec::SmallVec;

use super::classes::{IntLanes, PointerLanes};
use super::layout::scalar_bits;
use super::{ArrayType, Layout, NoWrap, StructType};
use crate::arith::PoisonByFlags;

/// Stands among the constant indices for the next dynamic one.
const DYNAMIC_INDEX: i32 = i32::MIN;

/// The address of an element. The first index counts whole `elem_type`s from the base, and each further one selects a
/// part of what the one before it selected. Indices are signed.
///
/// ```mlir
/// func.func @example(%p: !llvm.ptr, %i: i64, %j: i32) {
///   %0 = llvm.getelementptr %p[%i] : (!llvm.ptr, i64) -> !llvm.ptr, f32
///   %1 = llvm.getelementptr inbounds|nuw %p[%i, 1, %j]
///     : (!llvm.ptr, i64, i32) -> !llvm.ptr, !llvm.struct<(ptr, array<4 x i16>)>
///   return
/// }
/// ```
#[op(
    "llvm.getelementptr",
    format = "($no_wrap^)? $base `[` custom<INDICES>($dynamic_indices, $raw_indices) `]` attr-dict
              `:` functional-type(operands, results) `,` $elem_type",
    verify = verify_gep,
    builder = false,
    traits(Pure),
    implements(PointerArithmetic = WithinBase, Poisonous = PoisonByFlags, ViewLike = WithinBase)
)]
pub struct Gep {
    base: Operand<PointerLanes>,
    dynamic_indices: Operands<IntLanes>,
    /// All indices, with `i32::MIN` for each dynamic one. [`Gep::indices`] merges the two lists.
    #[name("rawConstantIndices")]
    raw_indices: Prop<I32ArrayAttr>,
    elem_type: Prop<TypeAttr>,
    #[name("noWrapFlags")]
    #[default(NoWrap::NONE)]
    no_wrap: Prop<NoWrap>,
    result: Output<PointerLanes>,
}

/// One index of a [`Gep`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GepIndex {
    /// A number other than `i32::MIN`. Only this can select the field of a struct.
    Constant(i32),
    /// An operand.
    Dynamic(Value),
}

impl From<i32> for GepIndex {
    fn from(index: i32) -> Self {
        Self::Constant(index)
    }
}

impl From<Value> for GepIndex {
    fn from(index: Value) -> Self {
        Self::Dynamic(index)
    }
}

/// Builds [`llvm.getelementptr`](Gep), with a result of the type of `base`.
#[track_caller]
pub fn gep(
    b: &Builder<'_>,
    no_wrap: NoWrap,
    elem_type: Type,
    base: Value,
    indices: impl IntoIterator<Item = impl Into<GepIndex>>,
) -> Value {
    let (mut dynamic, mut raw) = (SmallVec::<[Value; 4]>::new(), SmallVec::<[i32; 4]>::new());
    for index in indices {
        raw.push(match index.into() {
            GepIndex::Constant(index) => index,
            GepIndex::Dynamic(index) => {
                dynamic.push(index);
                DYNAMIC_INDEX
            }
        });
    }
    b.result(Gep::build(b, base, &dynamic, &raw, elem_type, b.ty(base)).with_no_wrap(b, no_wrap))
}

impl Gep {
    /// All indices, in order.
    pub fn indices(self, body: &Body) -> impl Iterator<Item = GepIndex> {
        let mut dynamic = self.dynamic_indices(body).iter().copied();
        self.raw_indices(body).iter().map_while(move |&raw| match raw {
            DYNAMIC_INDEX => dynamic.next().map(GepIndex::Dynamic),
            _ => Some(GepIndex::Constant(raw)),
        })
    }

    /// The distance from the base to the result, by [`Layout`].
    ///
    /// `None` if the op works on vectors or on 32-bit pointers, a type has no layout, or a number does not fit.
    pub fn offset(self, body: &Body) -> Option<PointerOffset> {
        let in_bounds = self.no_wrap(body).contains(NoWrap::INBOUNDS);
        let mut offset = PointerOffset { base: self.base(body), constant: 0, strides: SmallVec::new(), in_bounds };
        for (index, stride) in self.steps(body)? {
            match index {
                GepIndex::Constant(index) => {
                    offset.constant = offset.constant.checked_add(stride.checked_mul(index.into())?)?;
                }
                GepIndex::Dynamic(index) => offset.strides.push((index, stride)),
            }
        }
        Some(offset)
    }

    /// The parts of [`Gep::offset`] in the order in which they are added: each index, and the bytes that it is
    /// multiplied by. A field of a struct is one times its offset.
    pub fn steps(self, body: &Body) -> Option<SmallVec<[(GepIndex, i64); 4]>> {
        let cx = body.cx();
        let mut types = body.types(body.operands(self.op())).chain([body.ty(self.result(body))]);
        if types.any(|ty| ty.is_vector(cx)) || scalar_bits(cx, body.ty(self.base(body))) != Some(64) {
            return None;
        }
        let (mut steps, mut ty) = (SmallVec::new(), self.elem_type(body));
        for (position, index) in self.indices(body).enumerate() {
            let outer = (position > 0).then_some(ty);
            if let Some(outer) = outer {
                ty = part(cx, outer, index)?;
            }
            steps.push(match (outer.and_then(|outer| StructType::cast(cx, outer)), index) {
                (Some(fields), GepIndex::Constant(field)) => {
                    (GepIndex::Constant(1), fields.field_offset(cx, field as usize)?.try_into().ok()?)
                }
                _ => (index, stride(cx, outer, ty)?),
            });
        }
        Some(steps)
    }
}

/// The type of the part of `outer` that `index` selects.
fn part(cx: &Context, outer: Type, index: GepIndex) -> Option<Type> {
    match (StructType::cast(cx, outer), index) {
        (Some(fields), GepIndex::Constant(field)) => fields.field(cx, field.try_into().ok()?),
        _ => ArrayType::cast(cx, outer).map(|array| array.element(cx)).or(outer.as_vector(cx).map(|ty| ty.element)),
    }
}

/// The distance between two of `element` in `outer`. A vector has no padding, so lanes that need some get `None`.
fn stride(cx: &Context, outer: Option<Type>, element: Type) -> Option<i64> {
    let size = Layout::of(cx, element)?.size;
    let is_squeezed = outer.is_some_and(|outer| outer.is_vector(cx)) && scalar_bits(cx, element)? != size * 8;
    size.try_into().ok().filter(|_| !is_squeezed)
}

fn verify_gep(op: Gep, v: &Verifier<'_>) -> Result<()> {
    let (cx, flags) = (v.cx(), op.no_wrap(v));
    let dynamic = op.raw_indices(v).iter().filter(|&&raw| raw == DYNAMIC_INDEX).count();
    let message = "expected as many dynamic indices as specified in 'rawConstantIndices'";
    v.require(op, dynamic == op.dynamic_indices(v).len(), message)?;
    v.require(op, flags & NoWrap::INBOUNDS != NoWrap::INBOUNDS_FLAG, "'inbounds_flag' cannot be used directly")?;
    let mut outer = op.elem_type(v);
    for (position, index) in op.indices(v).enumerate().skip(1) {
        if let Some(inner) = part(cx, outer, index) {
            outer = inner;
            continue;
        }
        let message = match (StructType::cast(cx, outer), index) {
            (Some(_), GepIndex::Dynamic(_)) => format!("expected index {position} indexing a struct to be constant"),
            // The fields of a reference to an enclosing struct, and the parts of an unknown type, are not at hand.
            (Some(fields), _) if fields.body(cx).is_none() && !fields.is_opaque(cx) => break,
            (None, _) if matches!(outer.kind(cx), TypeKind::Opaque(_)) => break,
            (Some(_), _) => format!("index {position} indexing a struct is out of bounds"),
            (None, _) => format!("type '{}' cannot be indexed (index #{position})", outer.display(cx)),
        };
        return Err(v.error(op, message));
    }
    Ok(())
}

struct WithinBase;

impl PointerArithmetic for WithinBase {
    fn describe(&self, body: &Body, op: Op) -> Option<PointerOffset> {
        Gep::from_op_unchecked(op).offset(body)
    }

    fn element_type(&self, body: &Body, op: Op) -> Option<Type> {
        Some(Gep::from_op_unchecked(op).elem_type(body))
    }

    fn advance(&self, b: &Builder<'_>, base: Value, bytes: Value) -> Value {
        gep(b, NoWrap::NONE, Type::I8, base, [bytes])
    }
}

impl ViewLike for WithinBase {
    fn source(&self, body: &Body, op: Op, _: Value) -> Option<Value> {
        Some(Gep::from_op_unchecked(op).base(body))
    }
}

/// Numbers and operands, separated by commas.
const INDICES: Directive = Directive { parse: parse_indices, print: print_indices };

fn parse_indices<'a>(p: &mut Parser<'a>, op: &mut ParsedOp<'a>, _: &[Field]) -> Result<()> {
    let mut raw = SmallVec::<[i32; 4]>::new();
    // MLIR refuses an empty list here, but writes one for the op that it accepts in generic form.
    if p.peek() != b']' {
        p.separated(|p| {
            let start = p.offset();
            if p.at_number() {
                raw.push(p.integer()?.try_into().map_err(|_| p.error_at(start, "integer value too large"))?);
            } else {
                op.operands(Gep::DYNAMIC_INDICES).push(p.operand()?);
                raw.push(DYNAMIC_INDEX);
            }
            Ok(())
        })?;
    }
    op.set(Gep::RAW_INDICES, Attribute::i32_array(p.cx(), &raw));
    Ok(())
}

fn print_indices(op: Op, body: &Body, p: &mut Printer<'_>, _: &[Field]) {
    p.separated(Gep::from_op_unchecked(op).indices(body), |p, index| match index {
        GepIndex::Constant(index) => p.int(index.into()),
        GepIndex::Dynamic(index) => p.value(index),
    });
}
