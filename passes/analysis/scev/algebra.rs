//! Arithmetic on expressions. Each operation gives `None` if its result would be past a limit or would make no sense
//! for a pointer, and panics if the types of its operands differ. A pointer goes with `i64`.

use oxlir_ir::Type;
use smallvec::smallvec;

use super::expr::{Expr, ExprKind, Expressions, LoopId, Operands};
use super::polynomial::{Polynomial, Term, multiply};
use super::{Number, Range};

impl Expressions {
    /// `lhs + rhs`.
    pub fn add(&mut self, lhs: Expr, rhs: Expr) -> Option<Expr> {
        self.add_multiple(lhs, rhs, 1)
    }

    /// `lhs - rhs`. For two pointers with the same base, that is an `i64`.
    pub fn sub(&mut self, lhs: Expr, rhs: Expr) -> Option<Expr> {
        self.add_multiple(lhs, rhs, -1)
    }

    /// `expr + addend`.
    pub fn add_constant(&mut self, expr: Expr, addend: impl Into<Number>) -> Option<Expr> {
        let addend = self.constant(self.integer_type(expr), addend);
        self.add(expr, addend)
    }

    /// `expr * factor`.
    pub fn scale(&mut self, expr: Expr, factor: impl Into<Number>) -> Option<Expr> {
        let zero = self.constant(self.integer_type(expr), 0);
        self.add_multiple(zero, expr, factor)
    }

    /// `lhs + rhs * factor`.
    pub fn add_multiple(&mut self, lhs: Expr, rhs: Expr, factor: impl Into<Number>) -> Option<Expr> {
        let (ty, factor) = (self.common_type(&[lhs, rhs]), factor.into());
        let mut terms = self.terms(rhs);
        if terms.is_empty() {
            return Some(lhs);
        }
        terms.iter_mut().for_each(|term| term.coefficient = &term.coefficient * &factor);
        self.append_terms(lhs, &mut terms);
        self.simplify(ty, &mut terms)
    }

    /// `lhs * rhs`.
    pub fn mul(&mut self, lhs: Expr, rhs: Expr) -> Option<Expr> {
        self.product(&[lhs, rhs])
    }

    /// The sum of one or more operands.
    pub fn sum(&mut self, operands: &[Expr]) -> Option<Expr> {
        let mut terms = Polynomial::new();
        operands.iter().for_each(|&operand| self.append_terms(operand, &mut terms));
        self.simplify(self.common_type(operands), &mut terms)
    }

    /// The product of one or more operands.
    pub fn product(&mut self, operands: &[Expr]) -> Option<Expr> {
        let ty = self.common_type(operands);
        operands[1..].iter().try_fold(operands[0], |product, &factor| {
            self.simplify(ty, &mut multiply(&self.terms(product), &self.terms(factor), self.width(ty))?)
        })
    }

    /// `lhs / rhs` as unsigned numbers, rounded down.
    pub fn udiv(&mut self, lhs: Expr, rhs: Expr) -> Option<Expr> {
        let ty = self.common_type(&[lhs, rhs]);
        match (self.number(lhs, false), self.number(rhs, false)) {
            _ if self.is_pointer(lhs) || self.is_pointer(rhs) => None,
            (_, Some(divisor)) if divisor == Number::ONE => Some(lhs),
            (Some(zero), _) | (_, Some(zero)) if zero == Number::ZERO => Some(self.constant(ty, 0)),
            (Some(dividend), Some(divisor)) => Some(self.constant(ty, dividend.div_floor(&divisor))),
            _ => {
                let quotient = self.intern(ExprKind::UnsignedDiv, ty, smallvec![lhs, rhs]);
                self.bounded(quotient)
            }
        }
    }

    /// The least of one or more operands.
    pub fn min(&mut self, operands: &[Expr], signed: bool) -> Option<Expr> {
        self.extreme(operands, false, signed)
    }

    /// The greatest of one or more operands.
    pub fn max(&mut self, operands: &[Expr], signed: bool) -> Option<Expr> {
        self.extreme(operands, true, signed)
    }

    pub(super) fn extreme(&mut self, operands: &[Expr], greatest: bool, signed: bool) -> Option<Expr> {
        let ty = self.common_type(operands);
        let Range { min, max } = Range::full(self.width(ty), signed);
        let (kind, neutral, winner) =
            if greatest { (ExprKind::Max { signed }, min, max) } else { (ExprKind::Min { signed }, max, min) };
        let (mut parts, mut constant) = (Operands::new(), neutral.clone());
        for operand in operands {
            let own = if self.kind(*operand) == kind { self.operands(*operand) } else { std::slice::from_ref(operand) };
            for &part in own {
                match self.number(part, signed) {
                    Some(number) => constant = if greatest { constant.max(number) } else { constant.min(number) },
                    None if self.is_pointer(part) => return None,
                    None => parts.push(part),
                }
            }
        }
        parts.sort_unstable();
        parts.dedup();
        if constant == winner {
            parts.clear();
        }
        if constant != neutral || parts.is_empty() {
            parts.push(self.constant(ty, constant));
        }
        let extreme = self.join(kind, parts);
        self.bounded(extreme)
    }

    /// `{operands[0],+,operands[1],...}<id>`. Panics if there is no operand, or if the loop changes one.
    pub fn recurrence(&mut self, id: LoopId, operands: &[Expr]) -> Option<Expr> {
        let is_invariant = operands.iter().all(|&operand| self.is_invariant(operand, id));
        assert!(is_invariant, "a recurrence's operands must be invariant in its loop");
        self.binomial_sum(id, operands)
    }

    /// The sum of each operand times `C(k,n)`, where `n` is its position and `k` the trip number of the loop.
    pub(super) fn binomial_sum(&mut self, id: LoopId, operands: &[Expr]) -> Option<Expr> {
        let (ty, mut terms) = (self.common_type(operands), self.terms(operands[0]));
        for (&operand, degree) in operands[1..].iter().zip(1..) {
            let binomial = Term { counters: smallvec![(id, degree)], ..Term::constant(1) };
            terms.extend(multiply(&self.terms(operand), &[binomial], self.width(ty))?);
        }
        self.simplify(ty, &mut terms)
    }

    /// `expr` as `ty`: truncated, or widened by its sign if `signed` and with zeros if not. Truncation distributes over
    /// sums, products and recurrences. Extension does not, since they may wrap: it takes
    /// [`ScalarEvolution::cast`](super::ScalarEvolution::cast) to prove that they do not.
    pub fn cast(&mut self, expr: Expr, ty: Type, signed: bool) -> Option<Expr> {
        if self.is_pointer(expr) {
            return None;
        }
        if self.width(ty) <= self.bits(expr) {
            return self.truncate(expr, ty);
        }
        if let Some(number) = self.number(expr, signed) {
            return Some(self.constant(ty, number));
        }
        let extended = match self.kind(expr) {
            kind @ ExprKind::ZeroExtend => self.intern(kind, ty, self.operands(expr).into()),
            kind @ ExprKind::SignExtend if signed => self.intern(kind, ty, self.operands(expr).into()),
            ExprKind::Truncate if self.bits(self.operands(expr)[0]) == self.bits(expr) => {
                return self.cast(self.operands(expr)[0], ty, signed);
            }
            // Zeros keep the unsigned order, and copies of the sign keep both.
            ExprKind::Min { signed: own } | ExprKind::Max { signed: own } if signed || !own => {
                return self.map_operands(expr, |exprs, operand| exprs.cast(operand, ty, signed));
            }
            ExprKind::UnsignedDiv if !signed => {
                return self.map_operands(expr, |exprs, operand| exprs.cast(operand, ty, signed));
            }
            _ => self.intern(if signed { ExprKind::SignExtend } else { ExprKind::ZeroExtend }, ty, smallvec![expr]),
        };
        self.bounded(extended)
    }

    fn truncate(&mut self, expr: Expr, ty: Type) -> Option<Expr> {
        let narrow = |exprs: &mut Self, operand| exprs.truncate(operand, ty);
        match self.kind(expr) {
            _ if self.ty(expr) == ty => Some(expr),
            ExprKind::Constant(_) | ExprKind::WideConstant(_) => Some(self.constant(ty, self.number(expr, true)?)),
            ExprKind::Add | ExprKind::Mul | ExprKind::Recurrence(_) => self.map_operands(expr, narrow),
            kind @ (ExprKind::Truncate | ExprKind::ZeroExtend | ExprKind::SignExtend) => {
                self.cast(self.operands(expr)[0], ty, kind == ExprKind::SignExtend)
            }
            ExprKind::UnsignedDiv | ExprKind::Min { .. } | ExprKind::Max { .. }
                if self.bits(expr) == self.width(ty) =>
            {
                self.map_operands(expr, narrow)
            }
            _ => {
                let truncated = self.intern(ExprKind::Truncate, ty, smallvec![expr]);
                self.bounded(truncated)
            }
        }
    }

    /// The same operation as `expr`, on what `map` makes of each of its operands.
    pub fn map_operands(&mut self, expr: Expr, mut map: impl FnMut(&mut Self, Expr) -> Option<Expr>) -> Option<Expr> {
        let mut operands = Operands::from_slice(self.operands(expr));
        for operand in &mut operands {
            *operand = map(self, *operand)?;
        }
        self.with_operands(expr, &operands)
    }

    /// The same operation as `expr`, on other operands.
    pub fn with_operands(&mut self, expr: Expr, operands: &[Expr]) -> Option<Expr> {
        match self.kind(expr) {
            _ if operands == self.operands(expr) => Some(expr),
            ExprKind::Constant(_) | ExprKind::WideConstant(_) | ExprKind::Unknown(_) => Some(expr),
            kind @ (ExprKind::Truncate | ExprKind::ZeroExtend | ExprKind::SignExtend) => {
                self.cast(operands[0], self.ty(expr), kind == ExprKind::SignExtend)
            }
            ExprKind::Add => self.sum(operands),
            ExprKind::Mul => self.product(operands),
            ExprKind::UnsignedDiv => self.udiv(operands[0], operands[1]),
            ExprKind::Min { signed } => self.min(operands, signed),
            ExprKind::Max { signed } => self.max(operands, signed),
            ExprKind::Recurrence(id) => self.binomial_sum(id, operands),
        }
    }

    /// The unknown that a pointer is a distance from; `None` for an integer.
    pub fn pointer_base(&self, expr: Expr) -> Option<Expr> {
        let inner = |&part: &Expr| self.operands(part).iter().copied().find(|&operand| self.is_pointer(operand));
        std::iter::successors(self.is_pointer(expr).then_some(expr), inner).last()
    }

    /// The bytes from its [base](Expressions::pointer_base) to a pointer, as an `i64`; `None` for an integer.
    pub fn pointer_offset(&mut self, expr: Expr) -> Option<Expr> {
        self.sub(expr, self.pointer_base(expr)?)
    }

    /// How many of its low bits are certainly zero.
    pub fn trailing_zeros(&self, expr: Expr) -> u32 {
        let each = self.operands(expr).iter().map(|&operand| self.trailing_zeros(operand));
        let zeros = match self.kind(expr) {
            ExprKind::Mul => each.sum(),
            ExprKind::Unknown(_) | ExprKind::UnsignedDiv => 0,
            _ => self.number(expr, true).map_or_else(|| each.min().unwrap_or(0), |number| number.trailing_zeros()),
        };
        zeros.min(self.bits(expr))
    }

    #[track_caller]
    fn common_type(&self, operands: &[Expr]) -> Type {
        let ty = self.integer_type(operands[0]);
        let agrees = |&operand: &Expr| self.ty(operand) == ty || self.integer_type(operand) == ty;
        assert!(operands[1..].iter().all(agrees), "the operands of an expression must have one type");
        ty
    }
}
