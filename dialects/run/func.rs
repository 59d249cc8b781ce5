//! The meaning of `func`.

use oxlir_ir::interpret::{Compiler, Fault, Slot};
use oxlir_ir::{Field, Op, Registry, Value};

use super::Result;
use crate::func::{Call, CallIndirect, Constant, Return};

pub(crate) fn attach(registry: &mut Registry) {
    execute! { registry;
        Call => |c, op| {
            let callee = function(c, op.into(), Call::CALLEE)?;
            let callee = c.preset(callee);
            call(c, callee, op.arguments(c.body()), op.results(c.body()))
        },
        CallIndirect => |c, op| {
            let callee = c.slot(op.callee(c.body()));
            call(c, callee, op.arguments(c.body()), op.results(c.body()))
        },
        Constant => |c, op| function(c, op.into(), Constant::VALUE).map(|number| c.define(op.result(c.body()), number)),
        Return => |c, op| {
            let values = c.slots(op.operands(c.body()));
            c.return_(&values);
            Ok(())
        },
    }
}

/// The number of the function that a property names.
fn function(c: &mut Compiler<'_, '_>, op: Op, field: Field) -> Result<u128> {
    let reference = c.property(op, field).ok_or_else(|| Fault::unsupported("it names no function"))?;
    Ok(c.symbol(reference)?.0)
}

fn call(c: &mut Compiler<'_, '_>, callee: Slot, arguments: &[Value], results: &[Value]) -> Result {
    let (arguments, results) = (c.slots(arguments), c.slots(results));
    c.call(callee, &arguments, &results);
    Ok(())
}
