//! Which ops may stay.

use super::TypeConverter;
use crate::rewrite::Root;
use crate::{Body, Op, TypedOp};

type Rule<'p> = Box<dyn Fn(&Body, Op, &TypeConverter) -> Option<bool> + 'p>;

/// Says which ops are legal and which are illegal. Where rules disagree, the later one holds.
#[derive(Default)]
pub struct Target<'p> {
    rules: Vec<Rule<'p>>,
}

impl<'p> Target<'p> {
    /// A target that says nothing of any op.
    pub fn new() -> Self {
        Self::default()
    }

    fn with(mut self, rule: impl Fn(&Body, Op, &TypeConverter) -> Option<bool> + 'p) -> Self {
        self.rules.push(Box::new(rule));
        self
    }

    fn with_dialects(self, names: &[&'p str], is_legal: fn(&Body, Op, &TypeConverter) -> bool) -> Self {
        let names = names.to_vec();
        self.with(move |body, op, types| {
            names.contains(&body.name(op).split_once('.')?.0).then(|| is_legal(body, op, types))
        })
    }

    /// The ops of these dialects are legal.
    #[must_use]
    pub fn legal_dialects(self, names: &[&'p str]) -> Self {
        self.with_dialects(names, |_, _, _| true)
    }

    /// The ops of these dialects are illegal.
    #[must_use]
    pub fn illegal_dialects(self, names: &[&'p str]) -> Self {
        self.with_dialects(names, |_, _, _| false)
    }

    /// An op of these dialects is illegal while an operand, result or block argument has a type to convert, and legal
    /// otherwise.
    #[must_use]
    pub fn legal_once_converted(self, names: &[&'p str]) -> Self {
        self.with_dialects(names, |body, op, types| {
            let blocks = body.regions(op).iter().flat_map(|&region| body.blocks(region));
            let lists =
                [body.operands(op), body.results(op)].into_iter().chain(blocks.map(|&block| body.arguments(block)));
            lists.flat_map(|values| body.types(values)).all(|ty| types.convert(body.cx(), ty) == ty)
        })
    }

    /// Each `T` is legal.
    #[must_use]
    pub fn legal<T: TypedOp>(self) -> Self {
        self.legal_if(|_: T, _| true)
    }

    /// Each `T` is illegal.
    #[must_use]
    pub fn illegal<T: TypedOp>(self) -> Self {
        self.legal_if(|_: T, _| false)
    }

    /// An op that can be an `R` is legal if `is_legal` holds, and illegal if not. `R` is what a pattern's root may be.
    #[must_use]
    pub fn legal_if<R: Root>(self, is_legal: impl Fn(R, &Body) -> bool + 'p) -> Self {
        self.with(move |body, op, _| Some(is_legal(R::select(body, op)?, body)))
    }

    /// Whether `op` is legal, if a rule says.
    pub(super) fn judge(&self, body: &Body, op: Op, types: &TypeConverter) -> Option<bool> {
        self.rules.iter().rev().find_map(|rule| rule(body, op, types))
    }
}
