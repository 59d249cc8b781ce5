//! Ops that evaluate a map.

use oxlir_ir::classes::Index;
use oxlir_ir::{
    AffineArithmetic, AffineMapAttr, AttrClass, Body, Directive, Op, Poisonous, Result, Speculatable, Speculation,
    TypedOp, Verifier, op,
};

use super::Applied;
use super::roles::{is_only_dimension, require_count};
use super::safety::Evaluation;
use super::syntax::{applied_fields, parse_inputs, print_with_inputs};

/// `#map(%i)[%n]`. Only `affine.apply` minds where the parentheses end.
const MAP_AND_INPUTS: Directive = Directive {
    parse: |p, op, fields| {
        let map = (AffineMapAttr::DEF.parse)(p)?;
        op.set(fields[0], map);
        let dims = std::ptr::eq(op.def(), Apply::DEF).then(|| AffineMapAttr::get(p.cx(), map).dims);
        parse_inputs(p, op, fields[1], dims)
    },
    print: |op, body, p, fields| {
        let Applied { dims, symbols, .. } = applied_fields(body, op, fields[1], fields[0]);
        print_with_inputs(p, body.property(op, fields[0]), dims, symbols);
    },
};

macro_rules! map_ops {
    ($($(#[$doc:meta])* $view:ident = $name:literal, $verify:expr;)*) => {$(
        $(#[$doc])*
        #[op(
            $name,
            format = "custom<MAP_AND_INPUTS>($map, $inputs) attr-dict",
            verify = $verify,
            traits(NoMemoryEffect),
            implements(AffineArithmetic = Evaluates, Speculatable = Evaluates, Poisonous = Evaluates)
        )]
        pub struct $view {
            map: Prop<AffineMapAttr>,
            /// The dimensions, then the symbols.
            inputs: Operands<Index>,
            result: Output<Index>,
        }

        impl $view {
            /// The map at the inputs.
            pub fn applied(self, body: &Body) -> Applied<'_> {
                Applied::new(self.map(body), self.inputs(body))
            }
        }
    )*};
}

map_ops! {
    /// The one result of a map. A divisor that is not positive is undefined behaviour, and a product that overflows
    /// is poison.
    ///
    /// ```mlir
    /// func.func @offset(%i: index, %n: index) -> index {
    ///   %0 = affine.apply affine_map<(d0)[s0] -> (d0 floordiv 8 + s0)>(%i)[%n]
    ///   return %0 : index
    /// }
    /// ```
    Apply = "affine.apply", verify_apply;

    /// The least result of a map.
    ///
    /// ```mlir
    /// func.func @tile_size(%i: index, %n: index) -> index {
    ///   %0 = affine.min affine_map<(d0)[s0] -> (32, s0 - d0)>(%i)[%n]
    ///   return %0 : index
    /// }
    /// ```
    Min = "affine.min", verify_choice;

    /// The greatest result of a map.
    ///
    /// ```mlir
    /// func.func @previous(%i: index) -> index {
    ///   %0 = affine.max affine_map<(d0) -> (0, d0 - 1)>(%i)
    ///   return %0 : index
    /// }
    /// ```
    Max = "affine.max", verify_choice;
}

/// The three ops have the same fields.
fn as_apply(op: Op) -> Apply {
    Apply::from_op_unchecked(op)
}

fn verify_apply(op: Apply, v: &Verifier<'_>) -> Result<()> {
    require_count(v, op.op(), op.inputs(v), op.map(v).inputs())?;
    let Applied { results, symbols, .. } = op.applied(v);
    v.require(op, results.len() == 1, "mapping must produce one value")?;
    let misplaced = symbols.iter().any(|&symbol| is_only_dimension(v, op.op(), symbol));
    v.require(op, !misplaced, "dimensional operand cannot be used as a symbol")
}

fn verify_choice(op: Op, v: &Verifier<'_>) -> Result<()> {
    let op = as_apply(op);
    require_count(v, op.op(), op.inputs(v), op.map(v).inputs())?;
    v.require(op, !op.map(v).results.is_empty(), "affine map expect at least one result")
}

struct Evaluates;

impl AffineArithmetic for Evaluates {
    fn applied<'a>(&self, body: &'a Body, op: Op) -> Applied<'a> {
        as_apply(op).applied(body)
    }

    fn takes_greatest(&self, body: &Body, op: Op) -> bool {
        body.is::<Max>(op)
    }
}

impl Speculatable for Evaluates {
    fn speculation(&self, body: &Body, op: Op) -> Speculation {
        if Evaluation::of(body, as_apply(op).applied(body)).may_trap { Speculation::Unsafe } else { Speculation::Safe }
    }
}

impl Poisonous for Evaluates {
    fn creates_poison(&self, body: &Body, op: Op) -> bool {
        Evaluation::of(body, as_apply(op).applied(body)).may_overflow
    }
}
