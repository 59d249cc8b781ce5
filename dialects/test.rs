//! The `test` dialect, as in xDSL: ops of any shape, for writing tests of passes.
//!
//! Each takes any operands, results, regions, successors, properties and attributes. They differ in what passes may
//! assume about them.

use oxlir_ir::classes::AnyType;
use oxlir_ir::{Builder, Dialect, EffectKind, MemoryEffects, StrAttr, Type, TypedOp, Value, dialect_type, op};

/// The dialect. Its other names pass through as unknown ops.
pub static DIALECT: Dialect = Dialect {
    name: "test",
    ops: &[TestOp::DEF, PureOp::DEF, TermOp::DEF, OpWithMemRead::DEF, OpWithMemWrite::DEF],
    types: &[TestType::DEF],
    open: true,
    ..Dialect::EMPTY
};

/// `!test.type<"text">`: a type that differs from others only by its text.
#[dialect_type("test.type", format = "`<` $text `>`")]
pub struct TestType {
    text: StrAttr,
}

macro_rules! test_ops {
    ($($(#[$doc:meta])* $view:ident = $name:literal -> $results:literal, $($option:ident $arguments:tt),*;)*) => {$(
        $(#[$doc])*
        ///
        /// ```mlir
        #[doc = concat!("\"", $name, "\"() {note} : () -> ", $results)]
        /// ```
        #[op($name, traits(Unconstrained), $($option $arguments),*)]
        pub struct $view {
            operands: Operands<AnyType>,
            results: Outputs<AnyType>,
            regions: AnyRegions,
        }
    )*};
}

test_ops! {
    /// An op about which nothing is known.
    TestOp = "test.op" -> "i32",;
    /// An op without effects, which may be speculated whatever its regions hold.
    PureOp = "test.pureop" -> "i32", traits(Pure);
    /// An op that ends a block.
    TermOp = "test.termop" -> "()", traits(Terminator);
    /// An op that may read any memory.
    OpWithMemRead = "test.op_with_memread" -> "i32", implements(MemoryEffects = EffectKind::Read);
    /// An op that may write any memory.
    OpWithMemWrite = "test.op_with_memwrite" -> "()", implements(MemoryEffects = EffectKind::Write);
}

/// A value of type `ty` about which nothing is known.
#[track_caller]
pub fn value(b: &Builder<'_>, ty: Type) -> Value {
    b.result(op(b, &[], &[ty], 0))
}
