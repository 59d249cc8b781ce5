//! Affine expressions, maps and sets.

use super::Writer;
use crate::{AffineBinary, AffineExpr, AffineMap, AffineOp, IntegerSet, with_stack};

/// Appends the dimension, or if the flag is set the symbol, with this index.
type VariableWriter<'r, 'a> = &'r mut dyn FnMut(&mut Writer<'a>, u32, bool);

impl<'a> Writer<'a> {
    /// Appends an expression. `operand(writer, index, is_symbol)` appends each dimension and symbol.
    pub fn affine_expr(&mut self, expr: &AffineExpr, operand: VariableWriter<'_, 'a>) {
        match expr {
            // The text has no negative literals, and this magnitude is no `i64`.
            AffineExpr::Constant(i64::MIN) => self.str("(-9223372036854775807 - 1)"),
            AffineExpr::Constant(value) => self.int(*value),
            AffineExpr::Dim(index) => operand(self, *index, false),
            AffineExpr::Symbol(index) => operand(self, *index, true),
            AffineExpr::Binary(binary) => with_stack(|| self.affine_operation(binary, operand)),
        }
    }

    fn affine_operation(&mut self, binary: &AffineBinary, operand: VariableWriter<'_, 'a>) {
        let operator = match binary.op {
            AffineOp::Add => {
                self.affine_expr(&binary.lhs, operand);
                return self.affine_addend(&binary.rhs, operand);
            }
            AffineOp::Mul if binary.rhs.as_constant() == Some(-1) => {
                self.byte(b'-');
                return self.affine_factor(&binary.lhs, operand);
            }
            AffineOp::Mul => " * ",
            AffineOp::Mod => " mod ",
            AffineOp::FloorDiv => " floordiv ",
            AffineOp::CeilDiv => " ceildiv ",
        };
        self.affine_factor(&binary.lhs, operand);
        self.str(operator);
        self.affine_factor(&binary.rhs, operand);
    }

    /// Appends ` + term`, or ` - ` and its negation.
    fn affine_addend(&mut self, term: &AffineExpr, operand: VariableWriter<'_, 'a>) {
        let multiple = term.with_constant(AffineOp::Mul);
        let coefficient = multiple.map(|(_, factor)| factor).or(term.as_constant());
        let coefficient = coefficient.filter(|&negatable| negatable != i64::MIN).unwrap_or(1);
        self.str(if coefficient < 0 { " - " } else { " + " });
        match multiple {
            _ if coefficient >= 0 => self.affine_expr(term, operand),
            Some((negated, -1)) if negated.operands_of(AffineOp::Add).is_some() => self.affine_factor(negated, operand),
            Some((negated, -1)) => self.affine_expr(negated, operand),
            Some((scaled, _)) => {
                self.affine_factor(scaled, operand);
                self.str(" * ");
                self.int(-coefficient);
            }
            None => self.int(-coefficient),
        }
    }

    /// Appends an expression, in parentheses if it is an operation.
    fn affine_factor(&mut self, expr: &AffineExpr, operand: VariableWriter<'_, 'a>) {
        let is_operation = matches!(expr, AffineExpr::Binary(_));
        self.out.extend(is_operation.then_some(b'('));
        self.affine_expr(expr, operand);
        self.out.extend(is_operation.then_some(b')'));
    }

    pub(super) fn affine_variable(&mut self, index: u32, is_symbol: bool) {
        self.byte(if is_symbol { b's' } else { b'd' });
        self.int(index.into());
    }

    fn affine_variables(&mut self, dims: u32, symbols: u32) {
        self.list(*b"()", 0..dims, |writer, index| writer.affine_variable(index, false));
        if symbols > 0 {
            self.list(*b"[]", 0..symbols, |writer, index| writer.affine_variable(index, true));
        }
    }

    /// Appends `(d0)[s0] -> (d0 + s0)`.
    pub fn affine_map(&mut self, map: &AffineMap) {
        self.affine_variables(map.dims, map.symbols);
        self.str(" -> ");
        self.list(*b"()", &map.results, |writer, result| writer.affine_expr(result, &mut Self::affine_variable));
    }

    /// Appends `(d0)[s0] : (d0 - s0 >= 0)`.
    pub fn integer_set(&mut self, set: &IntegerSet) {
        self.affine_variables(set.dims, set.symbols);
        self.str(" : ");
        self.list(*b"()", &set.constraints, |writer, constraint| {
            writer.affine_expr(&constraint.expr, &mut Self::affine_variable);
            writer.str(if constraint.is_equality { " == 0" } else { " >= 0" });
        });
    }
}
