//! What the ops mean: their models for the [interpreter](oxlir_ir::interpret), a file for each dialect.
//!
//! `integer`, `float` and `reduction` hold the arithmetic that several dialects share.

/// Attaches a function of a [`Site`] to each op, as its model of [`Evaluate`].
macro_rules! evaluate {
    ($registry:ident; $($op:ty => $model:expr,)*) => {$(
        $registry.attach(
            <$op as oxlir_ir::TypedOp>::DEF,
            oxlir_ir::model!(oxlir_ir::interpret::Evaluate = crate::run::Scalar($model)),
        );
    )*};
}

/// Attaches a function of a compiler and the typed op to each op, as its model of [`Executable`].
macro_rules! execute {
    ($registry:ident; $($op:ty => $model:expr,)*) => {$(
        $registry.attach(
            <$op as oxlir_ir::TypedOp>::DEF,
            oxlir_ir::model!(oxlir_ir::interpret::Executable = crate::run::Typed::<$op>($model)),
        );
    )*};
}

pub(crate) mod affine;
pub(crate) mod arith;
pub(crate) mod cf;
pub(crate) mod described;
mod float;
pub(crate) mod func;
pub(crate) mod index;
mod integer;
pub(crate) mod llvm;
pub(crate) mod math;
pub(crate) mod memref;
mod reduction;
pub(crate) mod scf;
pub(crate) mod ub;
mod views;

use oxlir_ir::interpret::{Compiler, Encoding, Evaluate, Evaluator, Executable, Fault, FloatType, IntType};
use oxlir_ir::{AttrClass, Attribute, Body, Context, NoWrap, Op, Type, TypedOp};

type Result<T = ()> = std::result::Result<T, Fault>;

/// How a value of type `ty` lies in memory.
fn encoding(cx: &Context, ty: Type) -> Result<Encoding> {
    crate::llvm::PointerType::cast(cx, ty).map_or_else(|| Encoding::of(cx, ty), |_| Ok(Encoding::REFERENCE))
}

/// An op for which an evaluator is wanted.
#[derive(Clone, Copy)]
struct Site<'a> {
    body: &'a Body,
    op: Op,
    /// The type of the first operand.
    input: Type,
    /// The type of the first result.
    output: Type,
    /// What the op promises, if its properties are not what tells.
    no_wrap: Option<NoWrap>,
}

impl<'a> Site<'a> {
    fn new(body: &'a Body, op: Op) -> Self {
        let output = body.ty(body.results(op)[0]);
        let input = body.operands(op).first().map_or(output, |&first| body.ty(first));
        Self { body, op, input, output, no_wrap: None }
    }

    fn int(self, ty: Type) -> Result<IntType> {
        IntType::of(self.body.cx(), ty)
    }

    fn float(self, ty: Type) -> Result<FloatType> {
        FloatType::of(self.body.cx(), ty)
    }

    /// The op as a `T`, which its model was attached to.
    fn typed<T: TypedOp>(self) -> T {
        T::from_op_unchecked(self.op)
    }

    /// The property `name`, if the op declares it and has it.
    fn property(self, name: &str) -> Option<Attribute> {
        self.body.properties(self.op)[self.body.def(self.op).property_slot(name)?]
    }

    /// Whether the property `name` is present and passes `test`.
    fn has<C: AttrClass>(self, name: &str, test: impl Fn(C::Value<'_>) -> bool) -> bool {
        self.property(name).is_some_and(|value| test(C::get(self.body.cx(), value)))
    }
}

struct Scalar(fn(Site<'_>) -> Result<Evaluator>);

impl Evaluate for Scalar {
    fn evaluator(&self, body: &Body, op: Op) -> Result<Evaluator> {
        self.0(Site::new(body, op))
    }

    fn element_evaluator(&self, body: &Body, op: Op) -> Option<Evaluator> {
        let site = Site::new(body, op);
        let [input, output] = [site.input, site.output].map(|ty| ty.element_or_self(body.cx()));
        self.0(Site { input, output, ..site }).ok()
    }
}

struct Typed<T>(fn(&mut Compiler<'_, '_>, T) -> Result);

impl<T: TypedOp> Executable for Typed<T> {
    fn compile(&self, c: &mut Compiler<'_, '_>, op: Op) -> Result {
        self.0(c, T::from_op_unchecked(op))
    }
}
