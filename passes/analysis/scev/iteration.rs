//! Expressions on other trips: a given one, the next one and the previous one.

use oxlir_ir::Type;

use super::Number;
use super::expr::{Expr, ExprKind, Expressions, LoopId, Operands};

impl Expressions {
    /// What `expr` is on trip number `trip` of the loop, counted from zero. `trip` is read as unsigned, and may have
    /// any integer type. `None` if the loop changes anything in `expr` but its own recurrences.
    pub fn value_at(&mut self, expr: Expr, id: LoopId, trip: Expr) -> Option<Expr> {
        match self.kind(expr) {
            _ if self.is_invariant(expr, id) => Some(expr),
            ExprKind::Recurrence(own) if own == id => {
                let (ty, mut terms) = (self.integer_type(expr), Operands::from_slice(self.operands(expr)));
                for (count, term) in terms.iter_mut().enumerate().skip(1) {
                    let binomial = self.binomial(trip, count, ty)?;
                    *term = self.mul(*term, binomial)?;
                }
                self.sum(&terms)
            }
            ExprKind::Recurrence(own) if self.loop_contains(id, own) => None,
            ExprKind::Unknown(_) => None,
            _ => self.map_operands(expr, |exprs, operand| exprs.value_at(operand, id, trip)),
        }
    }

    /// `C(trip, count)` as `ty`.
    fn binomial(&mut self, trip: Expr, count: usize, ty: Type) -> Option<Expr> {
        if let Some(trip) = self.number(trip, false) {
            return Some(self.constant(ty, trip.choose(count)));
        }
        if count == 1 {
            return self.cast(trip, ty, false);
        }
        // Wrapped numbers can be divided by the odd part of `count!`. Its twos take as many more bits in the product.
        let factorial = (1..=count as i64).fold(Number::ONE, |product, factor| product * Number::from(factor));
        let (twos, width) = (factorial.trailing_zeros(), self.width(ty));
        let wide = self.type_of_at_least(width + twos)?;
        let trip = self.cast(trip, wide, false)?;
        let factors: Option<Operands> = (0..count as i64).map(|less| self.add_constant(trip, -less)).collect();
        let (product, divisor) = (self.product(&factors?)?, self.constant(wide, Number::power_of_two(twos)));
        let quotient = self.udiv(product, divisor)?;
        let narrow = self.cast(quotient, ty, false)?;
        self.scale(narrow, factorial.div_floor(&Number::power_of_two(twos)).inverse(width))
    }

    /// The post-increment form: the expression that is, on each trip of `loops`, what `expr` is on the next. Unknowns
    /// stay as they are. It is the inverse of [`Expressions::normalize`].
    pub fn denormalize(&mut self, expr: Expr, loops: &[LoopId]) -> Option<Expr> {
        self.shift(expr, loops, |exprs, operands| {
            for index in 1..operands.len() {
                operands[index - 1] = exprs.add(operands[index - 1], operands[index])?;
            }
            Some(())
        })
    }

    /// The expression whose [post-increment form](Expressions::denormalize) for `loops` is `expr`.
    pub fn normalize(&mut self, expr: Expr, loops: &[LoopId]) -> Option<Expr> {
        self.shift(expr, loops, |exprs, operands| {
            for index in (1..operands.len()).rev() {
                operands[index - 1] = exprs.sub(operands[index - 1], operands[index])?;
            }
            Some(())
        })
    }

    /// Applies `step` to the operands of each recurrence of `loops`, after doing so within those operands.
    fn shift(&mut self, expr: Expr, loops: &[LoopId], step: fn(&mut Self, &mut [Expr]) -> Option<()>) -> Option<Expr> {
        if loops.iter().all(|&id| self.is_invariant(expr, id)) {
            return Some(expr);
        }
        let mut operands = Operands::from_slice(self.operands(expr));
        for operand in &mut operands {
            *operand = self.shift(*operand, loops, step)?;
        }
        if matches!(self.kind(expr), ExprKind::Recurrence(id) if loops.contains(&id)) {
            step(self, &mut operands)?;
        }
        self.with_operands(expr, &operands)
    }
}
