//! The algebra of integers, for every op with a model of [`IntegerArithmetic`].
//!
//! A rule may turn poison into a number, and never the reverse. A new op promises no wrap only if the old ones imply it.

mod binary;
mod choices;
mod reassociate;

use oxlir_ir::interpret::{Datum, IntType};
use oxlir_ir::rewrite::Folded;
use oxlir_ir::{
    Attribute, Body, Builder, InsertPoint, IntegerArithmetic, IntegerBuilder, IntegerFunction, IntegerOp, NoWrap, Op,
    Type, Value, Values,
};
use smallvec::SmallVec;

use super::{Editor, replace};

/// An operand of a new op.
#[derive(Clone, Copy)]
enum Term {
    Value(Value),
    /// The bits of a constant of the type of the other operands.
    Number(u128),
}

/// What an op is to become.
enum Simpler {
    Same(Value),
    /// The bits of a constant of the result's type.
    Number(u128),
    Apply(IntegerFunction, SmallVec<[Term; 3]>, NoWrap),
}

impl Simpler {
    fn of_values(function: IntegerFunction, values: &[Value]) -> Self {
        Self::Apply(function, values.iter().copied().map(Term::Value).collect(), NoWrap::default())
    }

    fn of_terms(function: IntegerFunction, lhs: Term, rhs: Term, no_wrap: NoWrap) -> Self {
        Self::Apply(function, SmallVec::from_slice(&[lhs, rhs]), no_wrap)
    }
}

/// Reads values as the results of integer functions.
#[derive(Clone, Copy)]
struct Algebra<'a>(&'a Body);

impl Algebra<'_> {
    /// The type of an integer, or of the elements of a vector or tensor of them.
    fn int_type(self, value: Value) -> Option<IntType> {
        let (cx, ty) = (self.0.cx(), self.0.ty(value));
        if ty == Type::INDEX {
            return Some(IntType::INDEX);
        }
        let element = if ty.is_vector(cx) || ty.is_tensor(cx) { ty.element_or_self(cx) } else { ty };
        element.is_int_or_index(cx).then(|| IntType::of(cx, element).ok()).flatten().filter(|ty| ty.width() > 0)
    }

    /// The bits of a constant, or of each of its elements.
    fn number(self, value: Value) -> Option<u128> {
        let (cx, constant) = (self.0.cx(), self.0.constant(value)?);
        let ty = self.int_type(value)?;
        let small = constant.as_int(cx).map(|number| ty.wrap(number as u128));
        small.or_else(|| Datum::from_attribute(cx, constant.splat_value(cx).unwrap_or(constant)).ok()?.bits())
    }

    fn source(self, value: Value) -> Option<IntegerOp> {
        self.0.integer_op(self.0.defining_op(value).filter(|&op| !self.0.operands(op).is_empty())?)
    }
}

pub(super) fn simplify(rewriter: &mut Editor<'_>, op: Op) -> bool {
    use IntegerFunction::{Compare, Select, SignedCast, UnsignedCast};
    let Some(model) = rewriter.interface::<dyn IntegerArithmetic>(op) else { return false };
    let Some(described) = model.describe(rewriter, op) else { return false };
    let (algebra, result) = (Algebra(rewriter), rewriter.result(op));
    let simpler = match described.function {
        Select => algebra.select(&described, result),
        Compare(comparison) => algebra.compare(comparison, &described),
        SignedCast | UnsignedCast => algebra.cast(&described, result),
        _ => algebra.binary(&described),
    };
    let (cx, ty) = (rewriter.cx(), rewriter.ty(result));
    match simpler {
        None => false,
        Some(Simpler::Same(value)) => rewriter.ty(value) == ty && replace(rewriter, op, value.into()),
        Some(Simpler::Number(bits)) => {
            let element = Datum::from(bits).to_attribute(cx, ty.element_or_self(cx));
            let constant = match ty.shape(cx) {
                None if ty.element_or_self(cx) == ty => element,
                _ => {
                    element.filter(|_| ty.element_count(cx).is_some()).map(|element| Attribute::splat(cx, ty, element))
                }
            };
            constant.is_some_and(|constant| replace(rewriter, op, Folded::Constant(constant)))
        }
        Some(Simpler::Apply(function, terms, no_wrap)) => {
            let Some(new) = NewInteger::plan(rewriter, model.builder(), function, &terms, ty) else { return false };
            let value = rewriter.build(InsertPoint::Before(op), |b| new.build(b, no_wrap));
            replace(rewriter, op, value.into())
        }
    }
}

/// An op that its builder is able to make.
struct NewInteger<'a> {
    builder: &'static dyn IntegerBuilder,
    function: IntegerFunction,
    terms: &'a [Term],
    /// The type of the last value among the terms, which the numbers take.
    input: Type,
    output: Type,
}

impl<'a> NewInteger<'a> {
    fn plan(
        body: &Body,
        builder: &'static dyn IntegerBuilder,
        function: IntegerFunction,
        terms: &'a [Term],
        output: Type,
    ) -> Option<Self> {
        let cx = body.cx();
        let input = terms
            .iter()
            .rev()
            .find_map(|term| if let Term::Value(value) = *term { Some(body.ty(value)) } else { None })?;
        let is_plain = |ty: Type| ty == Type::INDEX || ty.is_signless_int(cx) && ty.int_width(cx) <= Some(64);
        let can_build = || {
            let is_cast = matches!(function, IntegerFunction::SignedCast | IntegerFunction::UnsignedCast);
            builder.can_create(cx, function, input, output)
                && (is_cast || builder.supports(cx, input))
                && (function != IntegerFunction::Sub || builder.has_sub())
        };
        (is_plain(input) && is_plain(output) && can_build()).then_some(Self { builder, function, terms, input, output })
    }

    fn build(self, b: &Builder<'_>, no_wrap: NoWrap) -> Value {
        let Self { builder, function, terms, input, output } = self;
        let ty = IntType::of(b.cx(), input).expect("the plan checked the type");
        let value = |&term: &Term| match term {
            Term::Value(value) => value,
            Term::Number(bits) => builder.constant(b, input, ty.signed(bits) as i64),
        };
        let operands: Values = terms.iter().map(value).collect();
        let result = builder.create(b, function, &operands, output);
        if no_wrap != NoWrap::default() {
            builder.promise(b, result, no_wrap);
        }
        result
    }
}
