//! Constant folding, by the function that the interpreter runs.
//!
//! An op stays if it would be undefined or make poison, and if it gives a NaN, whose bits depend on the machine.

use oxlir_dialects::ub;
use oxlir_ir::interpret::{Datum, Evaluate, Evaluator};
use oxlir_ir::{Attribute, Body, Context, InsertPoint, Op, Type, Value, Values};
use smallvec::SmallVec;

use super::Editor;
use super::constants::{is_poison, materialize};

/// The most elements of a vector or tensor that are folded, unless they are all the same.
const MAX_ELEMENTS: u64 = 1024;

/// A constant for each result; `None` is poison.
type Results = SmallVec<[Option<Attribute>; 2]>;

/// Replaces an op whose operands are all constants or poison.
pub(super) fn fold(rewriter: &mut Editor<'_>, op: Op) -> bool {
    let operands = rewriter.operands(op);
    let is_known = |&operand: &Value| rewriter.constant(operand).is_some() || is_poison(rewriter, operand);
    if operands.is_empty() || !operands.iter().all(is_known) {
        return false;
    }
    let Some(results) = rewriter.interface::<dyn Evaluate>(op).and_then(|model| evaluate(rewriter, op, model)) else {
        return false;
    };
    let mut values = Values::new();
    for (index, constant) in results.into_iter().enumerate() {
        let ty = rewriter.ty(rewriter.results(op)[index]);
        values.push(match constant.map(|constant| materialize(rewriter, op, constant, ty)) {
            None => rewriter.build(InsertPoint::Before(op), |b| ub::poison(b, ty)),
            Some(Some(value)) => value,
            Some(None) => {
                values.iter().for_each(|&unused| _ = rewriter.defining_op(unused).map(|op| rewriter.erase_if_dead(op)));
                return false;
            }
        });
    }
    rewriter.replace_op(op, &values);
    true
}

fn evaluate(body: &Body, op: Op, model: &dyn Evaluate) -> Option<Results> {
    let (cx, types) = (body.cx(), body.types(body.results(op)));
    if types.clone().any(|ty| ty.shape(cx).is_some()) {
        return evaluate_elements(body, op, &model.element_evaluator(body, op)?);
    }
    let datum = |&operand: &Value| match body.constant(operand) {
        Some(constant) => {
            Datum::from_attribute(cx, constant).ok().filter(|_| constant.ty(cx) == Some(body.ty(operand)))
        }
        None => Some(Datum::POISON),
    };
    let operands: SmallVec<[Datum; 3]> = body.operands(op).iter().map(datum).collect::<Option<_>>()?;
    let results = model.evaluator(body, op).ok()?.evaluate(&operands).ok()?;
    let has_poison = operands.iter().any(|operand| operand.is_poison());
    let constant = |(result, ty): (Datum, Type)| {
        if result.is_poison() { has_poison.then_some(None) } else { number(cx, result, ty).map(Some) }
    };
    results.into_iter().zip(types).map(constant).collect()
}

fn number(cx: &Context, datum: Datum, ty: Type) -> Option<Attribute> {
    datum.to_attribute(cx, ty).filter(|number| !number.as_f64(cx).is_some_and(f64::is_nan))
}

fn evaluate_elements(body: &Body, op: Op, evaluator: &Evaluator) -> Option<Results> {
    let (cx, types) = (body.cx(), body.types(body.results(op)));
    let dense = |&operand: &Value| body.constant(operand)?.as_dense(cx);
    let operands: SmallVec<[_; 3]> = body.operands(op).iter().map(dense).collect::<Option<_>>()?;
    let shape = operands[0].ty().shape(cx);
    let mut all_types = operands.iter().map(|operand| operand.ty()).chain(types.clone());
    let count =
        if operands.iter().all(|operand| operand.is_splat()) { 1 } else { operands[0].ty().element_count(cx)? };
    if !all_types.all(|ty| ty.shape(cx) == shape) || !(1..=MAX_ELEMENTS).contains(&count) {
        return None;
    }
    let mut elements = vec![Vec::new(); types.len()];
    for index in 0..count as usize {
        let inputs = operands.iter().map(|operand| Datum::from_attribute(cx, operand.get(cx, index)?).ok());
        let outputs = evaluator.evaluate(&inputs.collect::<Option<SmallVec<[_; 3]>>>()?).ok()?;
        for ((list, output), ty) in elements.iter_mut().zip(outputs).zip(types.clone()) {
            list.push(number(cx, output, ty.element_or_self(cx))?);
        }
    }
    Some(elements.iter().zip(types).map(|(list, ty)| Some(Attribute::dense(cx, ty, list))).collect())
}
