//! Ops of the `affine` dialect. Their operands must stay valid dimensions and symbols, wherever a pass moves them.

use super::buffers::LENGTH;
use super::choices::Choices;
use super::scope::{Generator, Growth, Ty, Var, Wish};

impl Generator {
    /// A valid symbol that is `number`: an argument, a constant, or a product of such.
    pub fn symbol(&mut self, c: &Choices<'_>, number: i128) -> Var {
        let symbol = self.known(Ty::INDEX, number, !c.chance(30));
        if !c.chance(30) {
            return symbol;
        }
        let one = self.known(Ty::INDEX, 1, true);
        self.binary("muli", &symbol, &one, "")
    }

    /// An expression in `d0` and `s0` that does not overflow, and the operands for those.
    fn affine_expression(&mut self, c: &Choices<'_>) -> (String, String) {
        let which = c.below(4) as usize % self.dimensions.len().max(1);
        let dimension = self.dimensions.get(which).cloned().unwrap_or_else(|| self.constant(Ty::INDEX, 0));
        let symbol = self.symbol(c, Ty(16).number(c));
        let sum = format!("d0 * {} + s0", Ty(16).number(c));
        let expression = match c.one_of(&["", "", "", "mod", "floordiv", "ceildiv"]) {
            "" => sum,
            division => format!("({sum}) {division} {}", 2 + c.below(4)),
        };
        (expression, format!("({dimension})[{symbol}]"))
    }

    fn apply(&mut self, expression: &str, operands: &str) -> Var {
        let result = define!(self, "affine.apply affine_map<(d0)[s0] -> ({expression})>{operands}");
        Var::new(result, Ty::INDEX, Growth::Linear)
    }

    pub fn affine_apply(&mut self, c: &Choices<'_>) -> Var {
        let (expression, operands) = self.affine_expression(c);
        self.apply(&expression, &operands)
    }

    /// The start of an `affine.if`.
    pub fn affine_if(&mut self, c: &Choices<'_>) -> String {
        let (expression, operands) = self.affine_expression(c);
        format!("affine.if affine_set<(d0)[s0] : ({expression} >= 0)>{operands}")
    }

    pub fn affine_access(&mut self, c: &Choices<'_>) -> Vec<Var> {
        let stored = c.chance(50).then(|| self.operand(c, None, Wish::Sound));
        let ty = stored.as_ref().map_or_else(|| self.ty(c), |value| value.ty);
        let ((data, spelled), (expression, operands)) = (self.data(ty), self.affine_expression(c));
        let place = format!("{data}[{} mod {LENGTH}] : {spelled}", self.apply(&expression, &operands));
        match stored {
            Some(value) => emit!(self, "affine.store {value}, {place}"),
            None => return vec![Var::new(define!(self, "affine.load {place}"), ty, Growth::Other)],
        }
        Vec::new()
    }
}
