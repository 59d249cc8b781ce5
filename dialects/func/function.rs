//! Functions and returns.

use std::convert::Infallible;

use oxlir_ir::classes::AnyType;
use oxlir_ir::{
    ArgumentPromises, Attribute, Body, Builder, DictArrayAttr, Field, FunctionType, FunctionTypeAttr, InsertPoint,
    IntoValues, NewOp, Op, Result, StrAttr, SymbolNameAttr, Traits, Type, TypedOp, Value, Verifier, op,
};

use super::syntax::{parse_function, print_function};

/// A function, or without a body the declaration of one. Build it with [`define`] or [`declare`].
///
/// ```mlir
/// func.func private @external(i32 {toy.unused}) -> f32
/// func.func @identity(%x: i32) -> (i32 {toy.same}) attributes {no_inline} {
///   return %x : i32
/// }
/// ```
#[op(
    "func.func",
    parse = parse_function,
    print = print_function,
    verify = verify_function,
    default_dialect = "func",
    builder = false,
    traits(Function, Symbol, AffineScope, AllocationScope),
    implements(ArgumentPromises = ByAttributes)
)]
pub struct Func {
    sym_name: Prop<SymbolNameAttr>,
    function_type: Prop<FunctionTypeAttr>,
    /// `public`, `private` or `nested`. Without it the function is public.
    sym_visibility: OptionalProp<StrAttr>,
    /// A dictionary of attributes for each argument.
    arg_attrs: OptionalProp<DictArrayAttr>,
    /// A dictionary of attributes for each result.
    res_attrs: OptionalProp<DictArrayAttr>,
    no_inline: Flag,
    /// The function's region, and the body that holds it.
    body: AnyRegion,
}

impl Func {
    /// The types of its arguments and results.
    pub fn signature(self, body: &Body) -> &FunctionType {
        self.function_type(body).as_function(body.cx()).expect("a function has a function type")
    }

    /// The dictionaries in [`Func::ARG_ATTRS`] or [`Func::RES_ATTRS`]; none if the property is absent.
    pub fn dictionaries(self, body: &Body, field: Field) -> &[Attribute] {
        body.property(self, field).and_then(|array| array.as_array(body.cx())).unwrap_or_default()
    }
}

struct ByAttributes;

impl ArgumentPromises for ByAttributes {
    fn is_noalias(&self, body: &Body, op: Op, index: usize) -> bool {
        let (cx, dictionaries) = (body.cx(), Func::from_op_unchecked(op).dictionaries(body, Func::ARG_ATTRS));
        let entries = dictionaries.get(index).and_then(|dictionary| dictionary.as_dictionary(cx)).unwrap_or_default();
        entries.iter().any(|entry| entry.value == Attribute::UNIT && entry.name.as_str(cx) == Some("llvm.noalias"))
    }
}

fn verify_function(op: Func, v: &Verifier<'_>) -> Result<()> {
    let (cx, signature) = (v.cx(), op.signature(v));
    for (field, what, types) in
        [(Func::ARG_ATTRS, "argument", &signature.inputs), (Func::RES_ATTRS, "result", &signature.results)]
    {
        let dictionaries = op.dictionaries(v, field);
        let complete = v.property(op, field).is_none() || dictionaries.len() == types.len();
        v.require(
            op,
            complete,
            format_args!("expects one {what} attribute dictionary for each of its {} {what}s", types.len()),
        )?;
        let mut entries = dictionaries.iter().filter_map(|dictionary| dictionary.as_dictionary(cx)).flatten();
        let prefixed = entries.all(|entry| entry.name.as_bytes(cx).is_some_and(|name| name.contains(&b'.')));
        v.require(op, prefixed, format_args!("{what}s may only have dialect attributes"))?;
    }
    let (body, region) = op.body(v);
    match body.entry(region) {
        None => v.require(
            op,
            op.sym_visibility(v).is_some_and(|word| word != "public"),
            "symbol declaration cannot have public visibility",
        ),
        Some(entry) => {
            let arguments = body.types(body.arguments(entry));
            v.require_types(
                op,
                ("entry block argument", arguments),
                ("signature argument", signature.inputs.iter().copied()),
            )
        }
    }
}

/// Ends a function, giving its results.
///
/// ```mlir
/// func.func @swap(%a: i32, %b: f32) -> (f32, i32) {
///   return %b, %a : f32, i32
/// }
/// ```
#[op(
    "func.return",
    format = "attr-dict ($operands^ `:` type($operands))?",
    verify = verify_return,
    parents("func.func"),
    traits(Pure, Terminator)
)]
pub struct Return {
    operands: Operands<AnyType>,
}

fn verify_return(op: Return, v: &Verifier<'_>) -> Result<()> {
    let Some(parent) = v.op_ref(op).parent() else { return Ok(()) };
    let results = Func::from_op_unchecked(parent.id).signature(parent.body).results.iter().copied();
    v.require_types(op, ("return operand", v.types(op.operands(v))), ("function result", results))
}

fn header(m: &Builder<'_>, name: &str, inputs: &[Type], results: &[Type]) -> NewOp {
    let (cx, mut new) = (m.cx(), NewOp::new(m.cx(), Func::DEF));
    new.properties[Func::SYM_NAME.slot()] = Some(Attribute::string(cx, name));
    new.properties[Func::FUNCTION_TYPE.slot()] = Some(Attribute::of_type(cx, Type::function(cx, inputs, results)));
    new
}

/// Builds a function. `scope` gets a builder for its body and its arguments, and returns its results.
#[track_caller]
pub fn define<const N: usize, R: IntoValues>(
    m: &Builder<'_>,
    name: &str,
    inputs: [Type; N],
    scope: impl FnOnce(&Builder<'_>, [Value; N]) -> R,
) -> Func {
    let Ok(function) = try_define(m, name, &inputs, |b, arguments| {
        Ok::<_, Infallible>(scope(b, std::array::from_fn(|i| arguments[i])))
    });
    function
}

/// Like [`define`], with any number of arguments and a scope that may fail.
///
/// The return goes where the scope leaves the insertion point, so a scope that builds several blocks ends with
/// [`Builder::set_point`] in the one that returns. If that block already ends in a terminator, nothing is added, and
/// the result types are those of the function's first `func.return`.
#[track_caller]
pub fn try_define<R: IntoValues, E>(
    m: &Builder<'_>,
    name: &str,
    inputs: &[Type],
    scope: impl FnOnce(&Builder<'_>, &[Value]) -> Result<R, E>,
) -> Result<Func, E> {
    let location = m.location();
    let fill = |b: &Builder<'_>, arguments: &[Value]| {
        let values = scope(b, arguments)?.into_values();
        let block = b.body().block_at(b.point());
        if !b.edit(|body| body.last_op(block).is_some_and(|op| body.has_trait(op, Traits::TERMINATOR))) {
            b.at(InsertPoint::End(block), || b.located(location, || return_(b, &values)));
        }
        let body = b.body();
        let blocks = body.block_region(block).map_or(&[][..], |region| body.blocks(region));
        let exit = blocks.iter().find_map(|&block| body.cast::<Return>(body.last_op(block)?));
        let results: Vec<_> = body.types(exit.map_or(&[], |exit| exit.operands(&body))).collect();
        Ok(header(b, name, inputs, &results))
    };
    m.function(Some(inputs), fill).map(Func::from_op_unchecked)
}

/// Builds the private declaration of a function that is defined elsewhere.
#[track_caller]
pub fn declare(m: &Builder<'_>, name: &str, inputs: &[Type], results: &[Type]) -> Func {
    let Ok(op) = m.function(None, |b, _| Ok::<_, Infallible>(header(b, name, inputs, results)));
    Func::from_op_unchecked(op).with_sym_visibility(m, "private")
}
