//! `oxlir-run --jit`.

use oxlir_ir::{Module, Result};

use super::Literal;
use crate::bridge::{Argument, Array, JitOptions, OptLevel, Upstream};

pub(super) fn run(module: &Module, entry: &str, level: u8, literals: &[Literal]) -> Result<Vec<Literal>> {
    let level = [OptLevel::O0, OptLevel::O1, OptLevel::O2, OptLevel::O3][usize::from(level)];
    let upstream = Upstream::new();
    let mut function = upstream.jit(module, entry, &JitOptions { level, ..JitOptions::default() })?;
    let mut arrays = Vec::new();
    for literal in literals {
        if let Literal::Array { element, sizes, elements } = literal {
            arrays.push(Array::new(module.cx(), *element, sizes, elements.iter().copied())?);
        }
    }
    let mut arrays = arrays.iter_mut();
    let argument = |literal: &Literal| match *literal {
        Literal::Scalar(value) => value.into(),
        Literal::Array { .. } => arrays.next().expect("each list has its array").buffer().into(),
    };
    let mut arguments: Vec<Argument<'_>> = literals.iter().map(argument).collect();
    Ok(function.call(&mut arguments)?.into_iter().map(Literal::Scalar).collect())
}
