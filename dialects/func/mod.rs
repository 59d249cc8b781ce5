//! The `func` dialect: functions, calls and returns.

mod calls;
mod function;
mod syntax;

use oxlir_ir::{Dialect, TypedOp};

pub use self::calls::*;
pub use self::function::*;

/// The dialect.
pub static DIALECT: Dialect = Dialect {
    name: "func",
    ops: &[Func::DEF, Return::DEF, Call::DEF, CallIndirect::DEF, Constant::DEF],
    extensions: &[crate::run::func::attach],
    ..Dialect::EMPTY
};
