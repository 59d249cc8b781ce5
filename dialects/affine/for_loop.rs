//! The sequential loop.

use oxlir_ir::classes::{AnyType, Index};
use oxlir_ir::text::{ParsedOp, Parser, Printer};
use oxlir_ir::{
    AffineExpr, AffineMap, AffineMapAttr, AttrClass, Attribute, Body, Field, IndexAttr, LoopLike, Result, Speculatable,
    TripGrouping, Type, TypedOp, Value, Verifier, op,
};

use super::counter::AffineLoop;
use super::grouping::AffineGroups;
use super::roles::require_roles;
use super::syntax::{applied_fields, custom_error, parse_body, parse_inputs, print_with_inputs};
use super::{Applied, Counter, Yield};
use crate::scf::{entry_arguments, parse_carried, print_body, print_carried};

/// Runs its body for each value from the greatest result of one map, by a constant step, while it is below the least
/// result of another. Build it with [`for_`](super::for_).
///
/// A step of zero, or an increment that overflows, is undefined behaviour.
///
/// ```mlir
/// func.func @sum(%m: memref<?xf32>, %n: index, %zero: f32) -> f32 {
///   %total = affine.for %i = 0 to min affine_map<()[s0] -> (s0, 64)>()[%n] step 2 iter_args(%so_far = %zero) -> (f32) {
///     %x = affine.load %m[%i] : memref<?xf32>
///     %next = arith.addf %so_far, %x : f32
///     affine.yield %next : f32
///   }
///   return %total : f32
/// }
/// ```
#[op(
    "affine.for",
    parse = parse_for,
    print = print_for,
    verify_regions = verify_for,
    terminator = Yield,
    builder = false,
    traits(RecursiveMemoryEffects, AllocationScope),
    implements(LoopLike = AffineLoop::Sequential, Speculatable = AffineLoop::Sequential, TripGrouping = AffineGroups)
)]
pub struct For {
    lower_operands: Operands<Index>,
    #[name("lowerBoundMap")]
    lower_map: Prop<AffineMapAttr>,
    upper_operands: Operands<Index>,
    #[name("upperBoundMap")]
    upper_map: Prop<AffineMapAttr>,
    step: Prop<IndexAttr>,
    /// What the carried values are on the first trip.
    inits: Operands<AnyType>,
    /// What the carried values are after the last trip.
    results: Outputs<AnyType>,
    body: SingleBlock,
}

impl For {
    /// The induction variable.
    pub fn variable(self, body: &Body) -> Value {
        entry_arguments(body, self.body(body))[0]
    }

    /// The carried values as the body sees them.
    pub fn iter_args(self, body: &Body) -> &[Value] {
        &entry_arguments(body, self.body(body))[1..]
    }

    /// The induction variable with its bounds and step.
    pub fn counter(self, body: &Body) -> Counter<'_> {
        let [lower, upper] = [LOWER, UPPER].map(|side| applied_fields(body, self.op(), side.operands, side.map));
        Counter { variable: self.variable(body), lower, upper, step: self.step(body) }
    }
}

/// One of the two bounds.
struct Side {
    name: &'static str,
    /// What stands before a map of several results.
    keyword: &'static str,
    operands: Field,
    map: Field,
}

const LOWER: Side = Side { name: "lower", keyword: "max", operands: For::LOWER_OPERANDS, map: For::LOWER_MAP };
const UPPER: Side = Side { name: "upper", keyword: "min", operands: For::UPPER_OPERANDS, map: For::UPPER_MAP };

impl Side {
    fn parse<'a>(&self, p: &mut Parser<'a>, op: &mut ParsedOp<'a>) -> Result<Attribute> {
        let (cx, has_keyword) = (p.cx(), p.eat_keyword(self.keyword));
        if p.peek() == b'%' {
            op.operands(self.operands).push(p.operand()?);
            return Ok(Attribute::affine_map(cx, AffineMap::new(0, 1, [AffineExpr::Symbol(0)])));
        }
        let (offset, bound) = (p.offset(), p.attribute_of_type(Type::INDEX)?);
        if let Some(number) = bound.as_int(cx) {
            return Ok(Attribute::affine_map(cx, AffineMap::constant(number)));
        }
        let Some(map) = bound.as_affine_map(cx) else {
            return Err(custom_error(p, op, op.offset(), "expected valid affine map representation for loop bounds"));
        };
        parse_inputs(p, op, self.operands, Some(map.dims))?;
        if op.operands(self.operands).len() != map.inputs() {
            return Err(custom_error(
                p,
                op,
                op.offset(),
                "symbol operand count and affine map symbol count must match",
            ));
        }
        if map.results.len() > 1 && !has_keyword {
            let Self { name, keyword, .. } = self;
            let message =
                format_args!("{name} loop bound affine map with multiple results requires '{keyword}' prefix");
            return Err(custom_error(p, op, offset, message));
        }
        Ok(bound)
    }

    fn print(&self, op: For, body: &Body, p: &mut Printer<'_>) {
        let Applied { results, dims, symbols } = applied_fields(body, op.op(), self.operands, self.map);
        match (results, dims, symbols) {
            (&[AffineExpr::Constant(number)], [], []) => return p.int(number),
            ([AffineExpr::Symbol(_)], [], &[symbol]) => return p.value(symbol),
            ([_], ..) => {}
            _ => [self.keyword, " "].into_iter().for_each(|text| p.str(text)),
        }
        print_with_inputs(p, body.property(op, self.map), dims, symbols);
    }

    fn verify(&self, op: For, map: &AffineMap, v: &Verifier<'_>) -> Result<()> {
        require_roles(v, op.op(), v.field(op.op(), self.operands), map.dims, map.symbols)?;
        v.require(
            op,
            !map.results.is_empty(),
            format_args!("expected {} bound map to have at least one result", self.name),
        )
    }
}

const NEGATIVE_STEP: &str = "expected step to be representable as a positive signed integer";

fn parse_for<'a>(p: &mut Parser<'a>, op: &mut ParsedOp<'a>) -> Result<()> {
    let mut arguments = vec![p.argument(Type::INDEX)?];
    p.expect(b'=')?;
    LOWER.parse(p, op).map(|map| op.set(LOWER.map, map))?;
    if !p.eat_keyword("to") {
        return Err(custom_error(p, op, p.offset(), "expected 'to' between bounds"));
    }
    UPPER.parse(p, op).map(|map| op.set(UPPER.map, map))?;
    let step = if p.eat_keyword("step") { (IndexAttr::DEF.parse)(p)? } else { IndexAttr::make(p.cx(), 1) };
    op.set(For::STEP, step);
    if p.eat_keyword("iter_args") {
        let types = parse_carried(p, &mut arguments, op.operands(For::INITS))?;
        op.types(For::INITS).extend(&types);
        *op.types(For::RESULTS) = types;
    }
    if IndexAttr::get(p.cx(), step) < 0 {
        return Err(custom_error(p, op, op.offset(), NEGATIVE_STEP));
    }
    parse_body(p, op, &arguments)
}

fn print_for(op: For, body: &Body, p: &mut Printer<'_>) {
    p.byte(b' ');
    p.value(op.variable(body));
    p.argument_location(op.variable(body));
    p.str(" = ");
    LOWER.print(op, body, p);
    p.str(" to ");
    UPPER.print(op, body, p);
    if op.step(body) != 1 {
        p.str(" step ");
        p.int(op.step(body));
    }
    print_carried(p, "iter_args", op.iter_args(body), op.inits(body));
    print_body(p, body, op, op.body(body));
    p.attr_dict(body, op, &[For::LOWER_MAP, For::UPPER_MAP, For::STEP]);
}

fn verify_for(op: For, v: &Verifier<'_>) -> Result<()> {
    let counts = v.types(entry_arguments(v, op.body(v))).next() == Some(Type::INDEX);
    v.require(op, counts, "expected body to have a single index argument for the induction variable")?;
    v.require(op, op.step(v) >= 0, NEGATIVE_STEP)?;
    LOWER.verify(op, op.lower_map(v), v)?;
    UPPER.verify(op, op.upper_map(v), v)?;
    [("iter operand", op.inits(v)), ("iter region argument", op.iter_args(v))]
        .into_iter()
        .try_for_each(|(what, values)| v.require_types(op, (what, v.types(values)), ("result", v.types(op.results(v)))))
}
