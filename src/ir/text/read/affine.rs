//! Affine expressions, maps and sets.

use rustc_hash::FxHashMap;

use super::{MAX_AFFINE_DEPTH, Reader};
use crate::{AffineConstraint, AffineExpr, AffineMap, AffineOp, IntegerSet, Result};

/// Consumes an SSA name, given whether it stands in `symbol(...)`.
type OperandReader<'r, 'a> = &'r mut dyn FnMut(&mut Reader<'a>, bool) -> Result<AffineExpr>;

/// What the variables of an expression are.
enum Variables<'r, 'a> {
    Declared(FxHashMap<&'a [u8], AffineExpr>),
    Operands(OperandReader<'r, 'a>),
}

impl<'a> Reader<'a> {
    /// Consumes an expression over SSA values, such as `%i + symbol(%n)`.
    ///
    /// At each `%`, `operand` must consume the name. Its flag tells whether the name stands in `symbol(...)`.
    pub fn affine_expr(&mut self, operand: OperandReader<'_, 'a>) -> Result<AffineExpr> {
        self.affine_sum(&mut Variables::Operands(operand))
    }

    /// Consumes `(d0)[s0] -> (d0 + s0)`.
    pub fn affine_map(&mut self) -> Result<AffineMap> {
        let (dims, symbols, mut variables) = self.affine_variables()?;
        if self.peek() == b':' {
            return Err(self.error("expected AffineMap, but got IntegerSet"));
        }
        self.expect_str("->")?;
        let results = self.list(*b"()", " in affine map range", |reader| reader.affine_sum(&mut variables))?;
        Ok(AffineMap { dims, symbols, results })
    }

    /// Consumes `(d0)[s0] : (d0 - s0 >= 0)`.
    pub fn integer_set(&mut self) -> Result<IntegerSet> {
        let (dims, symbols, mut variables) = self.affine_variables()?;
        if self.at("->") {
            return Err(self.error("expected IntegerSet, but got AffineMap"));
        }
        self.expect(b':')?;
        let place = " in integer set constraint list";
        let constraints = self.list(*b"()", place, |reader| reader.affine_constraint(&mut variables))?;
        Ok(IntegerSet::new(dims, symbols, constraints))
    }

    /// Consumes `(d0, d1)[s0]`, and gives the numbers of dimensions and symbols with their names.
    fn affine_variables<'r>(&mut self) -> Result<(u32, u32, Variables<'r, 'a>)> {
        let mut names = FxHashMap::default();
        let dims = self.declare_variables(*b"()", AffineExpr::Dim, &mut names)?;
        let has_symbols = self.peek() == b'[';
        let symbols = if has_symbols { self.declare_variables(*b"[]", AffineExpr::Symbol, &mut names)? } else { 0 };
        Ok((dims, symbols, Variables::Declared(names)))
    }

    fn declare_variables(
        &mut self,
        brackets: [u8; 2],
        variable: fn(u32) -> AffineExpr,
        names: &mut FxHashMap<&'a [u8], AffineExpr>,
    ) -> Result<u32> {
        let mut count = 0;
        self.delimited(brackets, " in identifier list", |reader| {
            let name = reader.peek_word();
            if name.is_empty() {
                return Err(reader.expected("bare identifier"));
            }
            if names.insert(name, variable(count)).is_some() {
                return Err(reader.error(format_args!("redefinition of identifier '{}'", name.escape_ascii())));
            }
            reader.skip(name);
            count += 1;
            Ok(())
        })?;
        Ok(count)
    }

    fn affine_constraint(&mut self, variables: &mut Variables<'_, 'a>) -> Result<AffineConstraint> {
        let lhs = self.affine_sum(variables)?;
        let relation = self.peek();
        if !(matches!(relation, b'>' | b'<' | b'=') && self.eat(relation) && self.eat(b'=')) {
            return Err(self.error("expected '== affine-expr' or '>= affine-expr' at end of affine constraint"));
        }
        let rhs = self.affine_sum(variables)?;
        let expr = if relation == b'<' { rhs - lhs } else { lhs - rhs };
        Ok(AffineConstraint { expr, is_equality: relation == b'=' })
    }

    fn within_affine_depth(&self, expr: AffineExpr) -> Result<AffineExpr> {
        if expr.depth() <= MAX_AFFINE_DEPTH {
            return Ok(expr);
        }
        Err(self.error(format_args!("an affine expression may chain at most {MAX_AFFINE_DEPTH} operations")))
    }

    fn affine_sum(&mut self, variables: &mut Variables<'_, 'a>) -> Result<AffineExpr> {
        let mut sum = self.affine_product(variables, false)?;
        while let sign @ (b'+' | b'-') = self.peek()
            && !self.at("->")
        {
            self.eat(sign);
            let term = self.affine_product(variables, true)?;
            sum = self.within_affine_depth(if sign == b'+' { sum + term } else { sum - term })?;
        }
        Ok(sum)
    }

    fn affine_product(&mut self, variables: &mut Variables<'_, 'a>, after_operator: bool) -> Result<AffineExpr> {
        let mut product = self.affine_factor(variables, after_operator)?;
        loop {
            let start = self.offset;
            let (op, name) = match self.peek_word() {
                b"floordiv" => (AffineOp::FloorDiv, "floordiv"),
                b"ceildiv" => (AffineOp::CeilDiv, "ceildiv"),
                b"mod" => (AffineOp::Mod, "mod"),
                _ if self.peek() == b'*' => (AffineOp::Mul, "*"),
                _ => return Ok(product),
            };
            self.skip(name.as_bytes());
            let factor = self.affine_factor(variables, true)?;
            if !(factor.is_symbolic() || op == AffineOp::Mul && product.is_symbolic()) {
                return Err(self.not_affine(start, name));
            }
            product = self.within_affine_depth(AffineExpr::binary(op, product, factor))?;
        }
    }

    fn not_affine(&self, offset: usize, operator: &str) -> crate::Diagnostic {
        let operand = match operator {
            "*" => "at least one of the multiply operands".to_owned(),
            _ => format!("right operand of {operator}"),
        };
        self.error_at(offset, format_args!("non-affine expression: {operand} has to be either a constant or symbolic"))
    }

    fn affine_factor(&mut self, variables: &mut Variables<'_, 'a>, after_operator: bool) -> Result<AffineExpr> {
        if self.eat(b'-') {
            return self.nested(|reader| reader.affine_factor(variables, true)).map(|factor| -factor);
        }
        if !self.eat(b'(') {
            return self.affine_leaf(variables, after_operator);
        }
        if self.peek() == b')' {
            return Err(self.error("no expression inside parentheses"));
        }
        let inner = self.nested(|reader| reader.affine_sum(variables))?;
        self.expect(b')').map(|()| inner)
    }

    fn affine_leaf(&mut self, variables: &mut Variables<'_, 'a>, after_operator: bool) -> Result<AffineExpr> {
        let (start, word) = (self.offset, self.peek_word());
        match (self.peek(), variables) {
            (b'0'..=b'9', _) => {
                let value = i64::try_from(self.unsigned::<u64>("integer constant")?);
                value.map(AffineExpr::Constant).map_err(|_| self.error_at(start, "constant too large for index"))
            }
            (b'%', Variables::Operands(operand)) => operand(self, false),
            (b'%', Variables::Declared(_)) => Err(self.error("unexpected ssa identifier")),
            (_, Variables::Operands(operand)) if word == b"symbol" => {
                self.skip(word);
                self.expect_in(b'(', " at start of SSA symbol")?;
                if self.peek() != b'%' {
                    return Err(self.expected("ssa identifier"));
                }
                let symbol = operand(self, true)?;
                self.expect_in(b')', " at end of SSA symbol").map(|()| symbol)
            }
            (_, Variables::Declared(names)) if let Some(variable) = names.get(word) => {
                self.skip(word);
                Ok(variable.clone())
            }
            _ if !word.is_empty() => Err(self.error("use of undeclared identifier")),
            _ if after_operator => Err(self.error("missing right operand of binary operator")),
            (b'+' | b'*', _) => Err(self.error("missing left operand of binary operator")),
            _ => Err(self.error("expected affine expression")),
        }
    }
}
