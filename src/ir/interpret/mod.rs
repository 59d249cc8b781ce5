//! An interpreter that tracks poison and stops on undefined behaviour.
//!
//! [`Interpreter`] runs the functions of a module. It knows no dialect: an op joins with a model of [`Evaluate`], if
//! its results follow from its operands alone, or of [`Executable`], if it touches memory or steers control.
//!
//! When a function is first called, the models turn it into blocks of closures over numbered slots, so that the run
//! itself never looks at the IR.

mod code;
mod compile;
mod control;
mod datum;
mod evaluate;
mod fault;
mod interpreter;
mod machine;
mod memory;
mod number;
mod run;
mod val;
mod view;

pub use self::code::Label;
pub use self::compile::{Compiler, Executable};
pub use self::control::Range;
pub use self::datum::{Datum, Pointer};
pub use self::evaluate::{Evaluate, Evaluator};
pub use self::fault::{Fault, Stop, StopKind};
pub use self::interpreter::{Interpreter, Limits};
pub use self::machine::{Machine, Slot};
pub use self::memory::{Encoding, Lifetime, Memory};
pub use self::number::{FloatType, IntType};
pub use self::val::{Buffer, Val};
pub use self::view::{Dims, View};
