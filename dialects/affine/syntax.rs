//! The two ways to write a map with its operands: `#map(%i)[%n]`, and `[%i + symbol(%n)]`.

use oxlir_ir::text::{Argument, OperandName, ParsedOp, Parser, Printer};
use oxlir_ir::{AffineExpr, AffineMap, Attribute, Body, Directive, Field, Op, Result, Type, Value};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::Applied;

/// The names that expressions use, in order of first use.
#[derive(Default)]
pub(super) struct Inputs<'a> {
    dims: SmallVec<[OperandName<'a>; 4]>,
    symbols: SmallVec<[OperandName<'a>; 4]>,
}

impl<'a> Inputs<'a> {
    fn find(&self, name: OperandName<'a>, is_symbol: bool) -> Option<AffineExpr> {
        let names = if is_symbol { &self.symbols } else { &self.dims };
        let index = names.iter().position(|known| known.name == name.name && known.number == name.number)? as u32;
        Some(if is_symbol { AffineExpr::Symbol(index) } else { AffineExpr::Dim(index) })
    }

    /// The dimension or symbol for `name`, which is added if it is new.
    fn variable(&mut self, name: OperandName<'a>, is_symbol: bool) -> AffineExpr {
        self.find(name, is_symbol).unwrap_or_else(|| {
            if is_symbol { &mut self.symbols } else { &mut self.dims }.push(name);
            self.variable(name, is_symbol)
        })
    }

    /// Reads one expression. A name keeps the role that it had first, as in MLIR.
    pub fn expression(&mut self, p: &mut Parser<'a>) -> Result<AffineExpr> {
        p.affine_expr(&mut |reader, is_symbol| {
            let name = reader.operand()?;
            Ok(self.find(name, !is_symbol).unwrap_or_else(|| self.variable(name, is_symbol)))
        })
    }

    /// Reads any number of expressions between `brackets`.
    pub fn expressions(&mut self, p: &mut Parser<'a>, brackets: [u8; 2]) -> Result<Vec<AffineExpr>> {
        let mut results = Vec::new();
        p.delimited(brackets, |p| self.expression(p).map(|result| results.push(result)))?;
        Ok(results)
    }

    /// Takes over the names of `other`, and renumbers its `results` to match.
    pub fn merge(&mut self, other: &Self, results: &[AffineExpr]) -> Vec<AffineExpr> {
        let dims: Vec<_> = other.dims.iter().map(|&name| self.variable(name, false)).collect();
        let symbols: Vec<_> = other.symbols.iter().map(|&name| self.variable(name, true)).collect();
        let mut renumbered = |index: u32, is_symbol| if is_symbol { &symbols } else { &dims }[index as usize].clone();
        results.iter().map(|result| result.substitute(&mut renumbered)).collect()
    }

    /// Adds the names to an operand field, and gives the map from them to `results`.
    pub fn into_map(
        self,
        p: &Parser<'a>,
        op: &mut ParsedOp<'a>,
        operands: Field,
        results: Vec<AffineExpr>,
    ) -> Attribute {
        self.dims.iter().chain(&self.symbols).for_each(|&name| op.add_operand(operands, name, Type::INDEX));
        let (dims, symbols) = (self.dims.len() as u32, self.symbols.len() as u32);
        Attribute::affine_map(p.cx(), AffineMap { dims, symbols, results })
    }
}

/// Reads `[%i + 1, symbol(%n)]` onto the end of an operand field, and gives the map.
pub(super) fn parse_subscripts<'a>(p: &mut Parser<'a>, op: &mut ParsedOp<'a>, operands: Field) -> Result<Attribute> {
    let mut inputs = Inputs::default();
    let results = inputs.expressions(p, *b"[]")?;
    Ok(inputs.into_map(p, op, operands, results))
}

/// Writes `%i + 1, symbol(%n)`.
pub(super) fn print_expressions(p: &mut Printer<'_>, applied: Applied<'_>) {
    p.separated(applied.results, |p, result| {
        p.affine_expr_of(result, applied.dims, applied.symbols);
    });
}

/// Whether MLIR can read what [`print_expressions`] writes. It takes `%r#1` for the `%r` that came before it in the
/// list, and then stops at the `#`.
pub(super) fn is_readable(body: &Body, Applied { results, dims, symbols }: Applied<'_>) -> bool {
    let group = |value: Value| body.defining_op(value).filter(|&op| body.results(op).len() > 1);
    if dims.iter().chain(symbols).all(|&value| group(value).is_none()) {
        return true;
    }
    let (mut met, mut is_repeated) = (FxHashSet::default(), false);
    for result in results {
        _ = result.substitute(&mut |index, is_symbol| {
            is_repeated |=
                group(if is_symbol { symbols } else { dims }[index as usize]).is_some_and(|op| !met.insert(op));
            AffineExpr::Dim(0)
        });
    }
    !is_repeated
}

/// [`is_readable`] for an op whose last operands are the inputs of its `map`.
pub(super) fn has_readable_subscripts(op: Op, body: &Body) -> bool {
    let map = body.attribute(op, "map").and_then(|map| map.as_affine_map(body.cx()));
    let (map, operands) = (map.expect("a verified op has its map"), body.operands(op));
    is_readable(body, Applied::new(map, &operands[operands.len() - map.inputs()..]))
}

pub(super) fn print_subscripts(p: &mut Printer<'_>, applied: Applied<'_>) {
    p.byte(b'[');
    print_expressions(p, applied);
    p.byte(b']');
}

/// The map in a property field, at the values of an operand field.
pub(super) fn applied_fields(body: &Body, op: Op, operands: Field, map: Field) -> Applied<'_> {
    let map = body.property(op, map).and_then(|map| map.as_affine_map(body.cx()));
    Applied::new(map.expect("a verified op has its map"), body.field(op, operands))
}

/// `custom<SUBSCRIPTS>($indices, $map)`
pub(super) const SUBSCRIPTS: Directive = Directive {
    parse: |p, op, fields| parse_subscripts(p, op, fields[0]).map(|map| op.set(fields[1], map)),
    print: |op, body, p, fields| print_subscripts(p, applied_fields(body, op, fields[0], fields[1])),
};

/// Reads `(%i)[%n]` into an empty operand field. `dims` is how many must stand in the parentheses, if that matters.
pub(super) fn parse_inputs<'a>(
    p: &mut Parser<'a>,
    op: &mut ParsedOp<'a>,
    operands: Field,
    dims: Option<u32>,
) -> Result<()> {
    let list = |p: &mut Parser<'a>, op: &mut ParsedOp<'a>, brackets| {
        p.delimited(brackets, |p| p.operand().map(|name| op.add_operand(operands, name, Type::INDEX)))
    };
    list(p, op, *b"()")?;
    if dims.is_some_and(|dims| dims as usize != op.operands(operands).len()) {
        return Err(custom_error(p, op, op.offset(), "dim operand count and affine map dim count must match"));
    }
    if p.peek() == b'[' { list(p, op, *b"[]") } else { Ok(()) }
}

/// Writes a map or set, then `(%i)[%n]`.
pub(super) fn print_with_inputs(p: &mut Printer<'_>, attribute: Option<Attribute>, dims: &[Value], symbols: &[Value]) {
    p.attr(attribute.expect("a verified op has its map or set"));
    crate::scf::print_tuple(p, "", dims);
    if !symbols.is_empty() {
        p.byte(b'[');
        p.values(symbols);
        p.byte(b']');
    }
}

/// An error in the syntax of `op`.
#[cold]
pub(super) fn custom_error(
    p: &Parser<'_>,
    op: &ParsedOp<'_>,
    offset: usize,
    message: impl std::fmt::Display,
) -> oxlir_ir::Diagnostic {
    p.error_at(offset, format_args!("custom op '{}' {message}", op.def().name))
}

/// Reads a region that declares `arguments`, then the attribute dictionary.
pub(super) fn parse_body<'a>(p: &mut Parser<'a>, op: &mut ParsedOp<'a>, arguments: &[Argument<'a>]) -> Result<()> {
    p.region(op, arguments)?;
    p.attr_dict(op)
}
