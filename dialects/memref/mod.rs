//! The `memref` dialect: allocating buffers, reading and writing them, and viewing them in other shapes.
//!
//! ```
//! use oxlir_dialects::{arith, func, memref};
//! use oxlir_ir::{Context, Module, Type};
//!
//! let cx = Context::new(oxlir_dialects::registry());
//! let matrix = Type::memref(&cx, &[4, 8], Type::F32);
//! let module = Module::build(&cx, |m| {
//!     func::define(m, "first_of_column", [matrix, Type::INDEX], |b, [a, j]| {
//!         let (offsets, sizes, strides) = ([0.into(), j.into()], [4.into(), 1.into()], [1.into(); 2]);
//!         let column = memref::subview_dropping(b, a, &offsets, &sizes, &strides, &[1]);
//!         memref::load(b, column, &[arith::index(b, 0)])
//!     });
//! })?;
//! assert!(module.to_string().contains("to memref<4xf32, strided<[8], offset: ?>>"));
//! # Ok::<(), oxlir_ir::Diagnostic>(())
//! ```

mod access;
mod allocation;
mod atomic;
mod cast;
mod classes;
mod dma;
mod global;
mod layout;
mod metadata;
mod reshape;
mod slice;
mod view;

use oxlir_ir::{Body, Dialect, Op, TypedOp, Value, ValueOwner, ViewKind, ViewLike};

pub use self::access::*;
pub use self::allocation::*;
pub use self::atomic::*;
pub use self::cast::*;
pub use self::classes::*;
pub use self::dma::*;
pub use self::global::*;
pub use self::metadata::*;
pub use self::reshape::*;
pub use self::slice::*;
pub use self::view::*;

/// The dialect.
#[rustfmt::skip]
pub static DIALECT: Dialect = Dialect {
    name: "memref",
    ops: &[
        Alloc::DEF, Alloca::DEF, Realloc::DEF, Dealloc::DEF, AllocaScope::DEF, AllocaScopeReturn::DEF,
        Global::DEF, GetGlobal::DEF,
        Load::DEF, Store::DEF, MemCopy::DEF, Prefetch::DEF, DmaStart::DEF, DmaWait::DEF,
        AtomicRmw::DEF, GenericAtomicRmw::DEF, AtomicYield::DEF,
        Dim::DEF, Rank::DEF, ExtractAlignedPointerAsIndex::DEF, ExtractStridedMetadata::DEF,
        Cast::DEF, MemorySpaceCast::DEF, AssumeAlignment::DEF, DistinctObjects::DEF,
        SubView::DEF, ReinterpretCast::DEF, View::DEF, Transpose::DEF,
        Reshape::DEF, ExpandShape::DEF, CollapseShape::DEF,
    ],
    extensions: &[crate::run::memref::attach, crate::canonical::memref::attach],
    ..Dialect::EMPTY
};

/// The [`ViewLike`] model of an op whose results view the operands at their own positions.
struct ViewOfOperand {
    kind: ViewKind,
    is_distinct: bool,
}

impl ViewOfOperand {
    const WINDOW: Self = Self { kind: ViewKind::Window, is_distinct: false };
    const RELAID: Self = Self { kind: ViewKind::Relaid, is_distinct: false };
    const SHIFTED: Self = Self { kind: ViewKind::Shifted, is_distinct: false };
    const DISTINCT: Self = Self { kind: ViewKind::Window, is_distinct: true };
}

impl ViewLike for ViewOfOperand {
    fn source(&self, body: &Body, op: Op, result: Value) -> Option<Value> {
        let ValueOwner::Result(_, position) = body.owner(result) else { return None };
        body.operands(op).get(position).copied()
    }

    fn kind(&self) -> ViewKind {
        self.kind
    }

    fn results_are_distinct(&self) -> bool {
        self.is_distinct
    }
}
