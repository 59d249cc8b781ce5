//! The ops of our dialects that hand values on, for [`Conversion::with_signatures`](oxlir_ir::convert::Conversion).
//!
//! The ops of one list depend on each other's types, so a conversion takes a list whole.

use oxlir_ir::convert::Signature;

use crate::{affine, arith, cf, func, scf, ub};

/// Functions, returns, calls and references to functions.
pub const FUNC: [Signature; 5] = [
    Signature::of::<func::Func>(),
    Signature::of::<func::Return>(),
    Signature::of::<func::Call>(),
    Signature::of::<func::CallIndirect>(),
    Signature::of::<func::Constant>(),
];

/// Branches, and with them the arguments of blocks.
pub const CF: [Signature; 3] = [
    Signature::of::<cf::Br>(),
    Signature::of::<cf::CondBr>().keeping_operand_fields(1),
    Signature::of::<cf::Switch>().keeping_operand_fields(1),
];

/// What `scf` ops carry and yield. Bounds, counters and conditions keep their types.
pub const SCF: [Signature; 10] = [
    Signature::of::<scf::For>().keeping_operand_fields(3).keeping_arguments(1),
    Signature::of::<scf::While>(),
    Signature::of::<scf::Condition>().keeping_operand_fields(1),
    Signature::of::<scf::If>().keeping_operand_fields(1),
    Signature::of::<scf::IndexSwitch>().keeping_operand_fields(1),
    Signature::of::<scf::ExecuteRegion>(),
    Signature::of::<scf::Yield>(),
    Signature::of::<scf::Parallel>().keeping_operand_fields(3).keeping_arguments(usize::MAX),
    Signature::of::<scf::Reduce>(),
    Signature::of::<scf::ReduceReturn>(),
];

/// What `affine` ops carry and yield.
pub const AFFINE: [Signature; 4] = [
    Signature::of::<affine::For>().keeping_operand_fields(2).keeping_arguments(1),
    Signature::of::<affine::If>().keeping_operand_fields(1),
    Signature::of::<affine::Parallel>().keeping_operand_fields(1).keeping_arguments(usize::MAX),
    Signature::of::<affine::Yield>(),
];

/// `arith.select` and `ub.poison`, which take any type.
pub const VALUES: [Signature; 2] =
    [Signature::of::<arith::Select>().keeping_operand_fields(1), Signature::of::<ub::Poison>()];

/// All of the lists.
pub fn all() -> impl Iterator<Item = Signature> {
    [&FUNC[..], &CF, &SCF, &AFFINE, &VALUES].concat().into_iter()
}
