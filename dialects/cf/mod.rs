//! The `cf` dialect: branches between the blocks of a region.
//!
//! No branch is speculatable: branches may form a cycle that never ends, and choosing by poison is undefined.

mod switch;

use oxlir_ir::classes::{AnyType, I1};
use oxlir_ir::{
    Body, Branch, Dialect, EffectKind, I32ArrayAttr, MemoryEffects, Op, Result, StrAttr, TypedOp, Value, Verifier, op,
};

pub use self::switch::*;

/// The dialect.
pub static DIALECT: Dialect = Dialect {
    name: "cf",
    ops: &[Assert::DEF, Br::DEF, CondBr::DEF, Switch::DEF],
    extensions: &[crate::run::cf::attach, crate::canonical::cf::attach],
    ..Dialect::EMPTY
};

/// Stops the program with a message unless the condition holds. It counts as a write, which keeps it in its place.
///
/// ```mlir
/// func.func @example(%in_bounds: i1) {
///   cf.assert %in_bounds, "the index is out of bounds"
///   return
/// }
/// ```
#[op("cf.assert", format = "$condition `,` $message attr-dict", implements(MemoryEffects = EffectKind::Write))]
pub struct Assert {
    condition: Operand<I1>,
    #[name("msg")]
    message: Prop<StrAttr>,
}

/// Goes to a block, passing values to its arguments.
///
/// ```mlir
/// func.func @example(%a: i32) -> i32 {
///   cf.br ^exit(%a : i32)
/// ^exit(%result: i32):
///   return %result : i32
/// }
/// ```
#[op(
    "cf.br",
    format = "$dest (`(` $dest_operands^ `:` type($dest_operands) `)`)? attr-dict",
    traits(NoMemoryEffect, Terminator),
    implements(Branch = GroupPerSuccessor { first: 0 })
)]
pub struct Br {
    dest: Successor,
    dest_operands: Operands<AnyType>,
}

/// Goes to one of two blocks, by a condition.
///
/// ```mlir
/// func.func @example(%c: i1, %a: i32, %b: i32) -> i32 {
///   cf.cond_br %c weights([90, 10]), ^exit(%a : i32), ^exit(%b : i32)
/// ^exit(%result: i32):
///   return %result : i32
/// }
/// ```
#[op(
    "cf.cond_br",
    format = "$condition (`weights` `(` $weights^ `)`)? `,`
              $true_dest (`(` $true_operands^ `:` type($true_operands) `)`)? `,`
              $false_dest (`(` $false_operands^ `:` type($false_operands) `)`)? attr-dict",
    verify = verify_weights,
    traits(NoMemoryEffect, Terminator),
    implements(Branch = GroupPerSuccessor { first: 1 })
)]
pub struct CondBr {
    condition: Operand<I1>,
    true_dest: Successor,
    true_operands: Operands<AnyType>,
    false_dest: Successor,
    false_operands: Operands<AnyType>,
    /// How often each way is taken, relative to the other.
    #[name("branch_weights")]
    weights: OptionalProp<I32ArrayAttr>,
}

fn verify_weights(op: CondBr, v: &Verifier<'_>) -> Result<()> {
    match op.weights(v).unwrap_or_default() {
        [0, 0] => Err(v.error(op, "branch weights cannot all be zero")),
        [] | [_, _] => Ok(()),
        weights => {
            let count = weights.len();
            Err(v.error(
                op,
                format_args!("expects number of branch weights to match number of successors: {count} vs 2"),
            ))
        }
    }
}

/// The model of a branch that has one operand field for each successor, from the field `first` on.
struct GroupPerSuccessor {
    first: usize,
}

impl Branch for GroupPerSuccessor {
    fn forwarded<'a>(&self, body: &'a Body, op: Op, successor: usize) -> &'a [Value] {
        body.operand_group(op, self.first + successor)
    }

    fn can_set_forwarded(&self) -> bool {
        true
    }

    fn set_forwarded(&self, body: &mut Body, op: Op, successor: usize, values: &[Value]) {
        body.set_operand_group(op, self.first + successor, values);
    }
}
