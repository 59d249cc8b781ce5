//! The part of the `llvm` dialect that loops over pointers need: its types, address arithmetic and memory access.
//!
//! The dialect is open: its other ops and attributes pass through in generic form.

mod attributes;
pub mod classes;
mod float_arithmetic;
mod gep;
mod layout;
mod memory;
mod target;
mod types;
mod values;

use oxlir_ir::{Dialect, TypedOp};

pub use self::attributes::*;
pub use self::gep::*;
pub use self::layout::*;
pub use self::memory::*;
pub use self::target::*;
pub use self::types::*;
pub use self::values::*;

/// The dialect.
#[rustfmt::skip]
pub static DIALECT: Dialect = Dialect {
    name: "llvm",
    ops: &[Gep::DEF, Load::DEF, Store::DEF, Alloca::DEF, IntToPtr::DEF, PtrToInt::DEF, FMulAdd::DEF, Undef::DEF],
    types: &[
        PointerType::DEF, ArrayType::DEF, StructType::DEF, FuncType::DEF, TargetType::DEF,
        VoidType::DEF, TokenType::DEF, LabelType::DEF, MetadataType::DEF, AmxType::DEF, PpcFp128Type::DEF,
    ],
    attributes: &[FastMath::ATTR, Dereferenceable::DEF],
    open: true,
    extensions: &[float_arithmetic::attach, crate::run::llvm::attach, crate::canonical::llvm::attach],
};
