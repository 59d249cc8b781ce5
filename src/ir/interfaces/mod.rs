//! Interfaces: the questions that analyses and passes ask of ops that they do not know by name.
//!
//! An interface is any object-safe trait. A *model* is a static value that implements it for some kinds of op. An op
//! names its models in its declaration, `implements(LoopLike = ForLoop)`; another crate adds more with
//! [`Registry::attach`](crate::Registry::attach). [`Body::interface`] finds either.

mod affine;
mod arithmetic;
mod control;
mod effects;
mod floats;
mod grouping;
mod loops;
mod memory;
mod pointers;
mod poison;

use std::any::{Any, TypeId};

pub use self::affine::{AffineArithmetic, Applied};
pub use self::arithmetic::{
    Comparison, Computes, IntegerArithmetic, IntegerBuilder, IntegerFunction, IntegerOp, NoWrap,
};
pub use self::control::{Branch, Conditional};
pub use self::effects::{Effect, EffectKind, MemoryEffects, Speculatable, Speculation};
pub use self::floats::{FloatArithmetic, FloatBuilder, FloatComparison, FloatFlags, FloatFunction, FloatOp};
pub use self::grouping::TripGrouping;
pub use self::loops::{Bound, Bounds, Carried, Induction, LoopLike, LoopTest};
pub use self::memory::{Access, Addressing, ArgumentPromises, Borrows, GlobalAddress, ViewKind, ViewLike};
pub use self::pointers::{PointerArithmetic, PointerOffset};
pub use self::poison::{PoisonSource, Poisonous};
use crate::{Attribute, Body, Op, Traits, Value};

/// One model of one interface, with its type erased.
#[derive(Clone, Copy)]
pub struct Implementation {
    pub(crate) interface: TypeId,
    /// The path of the interface, as it was written.
    path: &'static str,
    model: &'static (dyn Any + Sync),
}

impl Implementation {
    /// Erases `model`, where `I` is `dyn SomeInterface` .
    pub const fn new<I: ?Sized + Sync + 'static>(model: &'static &'static I) -> Self {
        Self { interface: TypeId::of::<I>(), path: "", model }
    }

    /// Says what the interface is called, for reference pages. [`model!`](crate::model) does this.
    #[must_use]
    pub const fn named(self, path: &'static str) -> Self {
        Self { path, ..self }
    }

    /// The name of the interface.
    pub fn name(&self) -> &'static str {
        self.path.rsplit(':').next().unwrap_or_default().trim()
    }

    #[inline]
    pub(crate) fn get<I: ?Sized + 'static>(&self) -> Option<&'static I> {
        let model: &'static dyn Any = (self.interface == TypeId::of::<I>()).then_some(self.model)?;
        model.downcast_ref::<&'static I>().copied()
    }
}

/// Erases a model: `model!(LoopLike = ForLoop)` is an [`Implementation`].
#[macro_export]
macro_rules! model {
    ($interface:path = $model:expr) => {{
        static MODEL: &dyn $interface = &$model;
        $crate::Implementation::new(&MODEL).named(stringify!($interface))
    }};
}

impl Body {
    /// The op's model of an interface: `body.interface::<dyn LoopLike>(op)`.
    #[inline]
    pub fn interface<I: ?Sized + 'static>(&self, op: Op) -> Option<&'static I> {
        let def = self.def(op);
        let find = |models: &[Implementation]| models.iter().find_map(Implementation::get);
        find(def.interfaces).or_else(|| self.cx().registry().attached::<I>(def))
    }

    /// The attribute that `value` always equals, if a constant op defines it.
    #[inline]
    pub fn constant(&self, value: Value) -> Option<Attribute> {
        let op = self.defining_op(value).filter(|&op| self.has_trait(op, Traits::CONSTANT))?;
        *self.properties(op).first()?
    }

    /// The value of an integer constant that fits, sign-extended: `true` is -1.
    #[inline]
    pub fn const_int(&self, value: Value) -> Option<i64> {
        self.constant(value)?.as_int(self.cx())
    }
}
