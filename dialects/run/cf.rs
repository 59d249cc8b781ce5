//! The meaning of `cf`.

use oxlir_ir::interpret::{Compiler, Datum, Fault, Label, StopKind};
use oxlir_ir::{Block, Registry, Value};

use super::Result;
use crate::cf::{Assert, Br, CondBr, Switch};

pub(crate) fn attach(registry: &mut Registry) {
    execute! { registry;
        Assert => assert,
        Br => |c, op| {
            go_to(c, op.dest(c), op.dest_operands(c.body()));
            Ok(())
        },
        CondBr => conditional,
        Switch => switch,
    }
}

fn assert(c: &mut Compiler<'_, '_>, op: Assert) -> Result {
    let (condition, message) = (c.slot(op.condition(c)), op.message(c).escape_debug().to_string());
    c.step(move |m| match m.defined(condition, "the condition")? {
        0 => Err(Fault::new(StopKind::Assertion, format_args!("failed: {message}"))),
        _ => Ok(()),
    });
    Ok(())
}

fn go_to(c: &mut Compiler<'_, '_>, block: Block, values: &[Value]) {
    let (values, arguments, label) = (c.slots(values), c.slots(c.body().arguments(block)), c.block_label(block));
    c.copy(&values, &arguments);
    c.jump(label);
}

/// Lets `choose` branch to one label for each way, where the way's values are passed on.
fn ways(c: &mut Compiler<'_, '_>, ways: &[(Block, &[Value])], choose: impl FnOnce(&mut Compiler<'_, '_>, &[Label])) {
    let labels: Vec<_> = ways.iter().map(|_| c.label()).collect();
    choose(c, &labels);
    for (&(block, values), &label) in ways.iter().zip(&labels) {
        c.place(label);
        go_to(c, block, values);
    }
}

fn conditional(c: &mut Compiler<'_, '_>, op: CondBr) -> Result {
    let (body, condition) = (c.body(), c.slot(op.condition(c)));
    let both = [(op.true_dest(body), op.true_operands(body)), (op.false_dest(body), op.false_operands(body))];
    ways(c, &both, |c, labels| c.branch_if(condition, labels[0], labels[1]));
    Ok(())
}

fn switch(c: &mut Compiler<'_, '_>, op: Switch) -> Result {
    let (body, flag) = (c.body(), c.slot(op.flag(c)));
    let (mut all, mut values) = (vec![(op.default_dest(body), op.default_operands(body))], Vec::new());
    for case in op.cases(body) {
        all.push((case.dest, case.operands));
        values.extend(Datum::from_attribute(body.cx(), case.value)?.bits());
    }
    ways(c, &all, |c, labels| c.switch(flag, values.into_iter().zip(labels[1..].iter().copied()).collect(), labels[0]));
    Ok(())
}
