//! Arithmetic on expressions. Each operation gives `None` if its result would be past a limit, and panics if the types
//! of its operands differ.

use oxlir_ir::Type;
use smallvec::smallvec;

use super::expr::{Expr, ExprKind, Expressions, LoopId};
use super::polynomial::{Polynomial, Term, multiply};

impl Expressions {
    /// `lhs + rhs`.
    pub fn add(&mut self, lhs: Expr, rhs: Expr) -> Option<Expr> {
        self.add_multiple(lhs, rhs, 1)
    }

    /// `lhs - rhs`.
    pub fn sub(&mut self, lhs: Expr, rhs: Expr) -> Option<Expr> {
        self.add_multiple(lhs, rhs, -1)
    }

    /// `expr * factor`.
    pub fn scale(&mut self, expr: Expr, factor: i64) -> Option<Expr> {
        let zero = self.constant(self.ty(expr), 0);
        self.add_multiple(zero, expr, factor)
    }

    /// `lhs * rhs`.
    pub fn mul(&mut self, lhs: Expr, rhs: Expr) -> Option<Expr> {
        self.simplify(self.common_type(lhs, rhs), multiply(&self.terms(lhs), &self.terms(rhs))?)
    }

    /// `{operands[0],+,operands[1],...}<id>`. Panics if there is no operand, or if the loop changes one.
    pub fn recurrence(&mut self, id: LoopId, operands: &[Expr]) -> Option<Expr> {
        let mut terms = Polynomial::new();
        for (&operand, degree) in operands.iter().zip(0..) {
            assert!(self.is_invariant(operand, id), "a recurrence's operands must be invariant in its loop");
            self.common_type(operands[0], operand);
            let counters = if degree == 0 { smallvec![] } else { smallvec![(id, degree)] };
            terms.extend(multiply(&self.terms(operand), &[Term { counters, ..Term::constant(1) }])?);
        }
        self.simplify(self.ty(operands[0]), terms)
    }

    /// `expr` as `ty`: truncated, or widened by its sign if `signed` and with zeros if not. Truncation distributes over
    /// sums, products and recurrences. Extension does not, since they may wrap.
    pub fn cast(&mut self, expr: Expr, ty: Type, signed: bool) -> Option<Expr> {
        let old_width = self.width(self.ty(expr));
        if self.width(ty) <= old_width {
            return self.truncate(expr, ty);
        }
        let extended = match self.kind(expr) {
            ExprKind::Constant(number) if signed => self.constant(ty, number),
            ExprKind::Constant(number) => self.constant(ty, number & (u64::MAX >> (64 - old_width)) as i64),
            kind @ ExprKind::ZeroExtend => self.intern(kind, ty, self.operands(expr).into()),
            kind @ ExprKind::SignExtend if signed => self.intern(kind, ty, self.operands(expr).into()),
            _ => self.intern(if signed { ExprKind::SignExtend } else { ExprKind::ZeroExtend }, ty, smallvec![expr]),
        };
        (self.size(extended) <= super::MAX_SIZE).then_some(extended)
    }

    fn truncate(&mut self, expr: Expr, ty: Type) -> Option<Expr> {
        if self.ty(expr) == ty {
            return Some(expr);
        }
        let mut terms = Polynomial::new();
        for mut term in self.terms(expr) {
            let atoms = std::mem::take(&mut term.atoms);
            let mut product: Polynomial = smallvec![term];
            for atom in atoms {
                let narrow = match self.kind(atom) {
                    ExprKind::Unknown(_) => self.intern(ExprKind::Truncate, ty, smallvec![atom]),
                    kind => self.cast(self.operands(atom)[0], ty, kind == ExprKind::SignExtend)?,
                };
                product = multiply(&product, &self.terms(narrow))?;
            }
            terms.extend(product);
        }
        self.simplify(ty, terms)
    }

    fn add_multiple(&mut self, lhs: Expr, rhs: Expr, factor: i64) -> Option<Expr> {
        let mut terms = self.terms(rhs);
        terms.iter_mut().for_each(|term| term.coefficient = term.coefficient.wrapping_mul(factor));
        self.append_terms(lhs, &mut terms);
        self.simplify(self.common_type(lhs, rhs), terms)
    }

    #[track_caller]
    fn common_type(&self, lhs: Expr, rhs: Expr) -> Type {
        assert!(self.ty(lhs) == self.ty(rhs), "the operands of an expression must have one type");
        self.ty(lhs)
    }
}
