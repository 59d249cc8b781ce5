//! Buffers that live as long as the program.

use oxlir_ir::text::{ParsedOp, Parser, Printer};
use oxlir_ir::{
    AnyAttr, Attribute, Body, Builder, Context, Directive, Field, FlatSymbolRefAttr, GlobalAddress, MemRefType, Op,
    Poisonous, Result, StrAttr, SymbolNameAttr, Type, TypeAttr, Verifier, op,
};

use super::{AlignmentAttr, StaticMemRef};

/// Defines a buffer of static shape, or declares one that is defined elsewhere. Writing to a `constant` one is
/// undefined behaviour.
///
/// ```mlir
/// memref.global "private" constant @primes : memref<3xi32> = dense<[2, 3, 5]> {alignment = 64 : i64}
/// memref.global @scratch : memref<4x4xf32> = uninitialized
/// memref.global @external : memref<i64>
/// ```
#[op(
    "memref.global",
    format = "($sym_visibility^)? (`constant` $constant^)? $sym_name `:` custom<CONTENTS>($ty, $initial_value) attr-dict",
    verify = verify_global,
    builder = false,
    traits(Symbol)
)]
pub struct Global {
    sym_name: Prop<SymbolNameAttr>,
    sym_visibility: OptionalProp<StrAttr>,
    #[name("type")]
    ty: Prop<TypeAttr>,
    /// A tensor of elements, `unit` for an uninitialised buffer, or nothing for a declaration.
    initial_value: OptionalProp<AnyAttr>,
    constant: Flag,
    alignment: OptionalProp<AlignmentAttr>,
}

/// The type, then `= elements`, `= uninitialized` or nothing.
const CONTENTS: Directive = Directive { parse: parse_contents, print: print_contents };

fn static_memref(ty: Type, cx: &Context) -> Option<&MemRefType> {
    ty.as_memref(cx).filter(|memref| memref.dynamic_dims() == 0)
}

fn parse_contents<'a>(p: &mut Parser<'a>, op: &mut ParsedOp<'a>, _: &[Field]) -> Result<()> {
    let (cx, ty) = (p.cx(), p.ty()?);
    let Some(memref) = static_memref(ty, cx) else {
        let message =
            format_args!("custom op 'memref.global' type should be static shaped memref, but got '{}'", ty.display(cx));
        return Err(p.error_at(op.offset(), message));
    };
    op.set(Global::TY, Attribute::of_type(cx, ty));
    if !p.eat(b'=') {
        return Ok(());
    }
    if p.eat_keyword("uninitialized") {
        op.set(Global::INITIAL_VALUE, Attribute::UNIT);
        return Ok(());
    }
    let elements = p.attribute_of_type(Type::tensor(cx, &memref.shape, memref.element))?;
    if !elements.is_elements(cx) {
        return Err(p.error_at(
            op.offset(),
            "custom op 'memref.global' initial value should be 'uninitialized' or an elements attribute",
        ));
    }
    op.set(Global::INITIAL_VALUE, elements);
    Ok(())
}

fn print_contents(op: Op, body: &Body, p: &mut Printer<'_>, _: &[Field]) {
    let op = Global(op);
    p.ty(op.ty(body));
    match op.initial_value(body) {
        None => {}
        Some(Attribute::UNIT) => p.str(" = uninitialized"),
        Some(elements) => {
            p.str(" = ");
            p.attr_without_type(elements);
        }
    }
}

fn verify_global(op: Global, v: &Verifier<'_>) -> Result<()> {
    let (cx, ty) = (v.cx(), op.ty(v));
    let not_static = || v.error(op, format_args!("type should be static shaped memref, but got '{}'", ty.display(cx)));
    let memref = static_memref(ty, cx).ok_or_else(not_static)?;
    let Some(elements) = op.initial_value(v).filter(|&value| value != Attribute::UNIT) else { return Ok(()) };
    v.require(op, elements.is_elements(cx), "initial value should be a unit or elements attribute")?;
    let tensor = elements.ty(cx).and_then(|ty| ty.as_tensor(cx));
    let fits = tensor.is_some_and(|tensor| tensor.element == memref.element && tensor.shape == memref.shape);
    v.require(
        op,
        fits,
        format_args!("initial value should be a tensor with the shape and element type of '{}'", ty.display(cx)),
    )
}

/// Builds an uninitialised [`memref.global`](Global). [`Global::build`] only declares one.
#[track_caller]
pub fn global(m: &Builder<'_>, name: &str, ty: Type) -> Global {
    Global::build(m, name, ty).with_initial_value(m, Attribute::UNIT)
}

/// Builds a [`memref.global`](Global) that starts with `elements`, a tensor attribute whose shape it takes.
#[track_caller]
pub fn global_from(m: &Builder<'_>, name: &str, elements: Attribute) -> Global {
    let tensor = elements.ty(m.cx()).and_then(|ty| ty.as_tensor(m.cx()));
    let ty = Type::memref(m.cx(), tensor.map_or(&[], |it| &it.shape), tensor.map_or(Type::I8, |it| it.element));
    Global::build(m, name, ty).with_initial_value(m, elements)
}

/// The buffer of a [`Global`].
///
/// ```mlir
/// memref.global @counter : memref<i64> = dense<0>
/// %0 = memref.get_global @counter : memref<i64>
/// ```
#[op(
    "memref.get_global",
    format = "$name `:` type($result) attr-dict",
    verify = verify_get,
    traits(Pure),
    implements(GlobalAddress = Named, Poisonous = false)
)]
pub struct GetGlobal {
    name: Prop<FlatSymbolRefAttr>,
    result: Output<StaticMemRef>,
}

struct Named;

impl GlobalAddress for Named {
    fn global(&self, body: &Body, op: Op) -> Option<Attribute> {
        body.property(op, GetGlobal::NAME)
    }
}

fn verify_get(op: GetGlobal, v: &Verifier<'_>) -> Result<()> {
    let (cx, name) = (v.cx(), op.name(v));
    let Some(reference) = v.property(op, GetGlobal::NAME) else { return Ok(()) };
    let not_a_global =
        || v.error(op, format_args!("'{}' does not reference a valid global memref", name.escape_debug()));
    let Some(target) = v.symbol(op, reference).map_err(|_| not_a_global())? else { return Ok(()) };
    let global = target.cast::<Global>().ok_or_else(not_a_global)?;
    // A global without a type gets its own error.
    let Some(wanted) = target.body.property(global, Global::TY).and_then(|ty| ty.as_type(cx)) else { return Ok(()) };
    let found = v.ty(op.result(v));
    let (shown, declared, symbol) = (found.display(cx), wanted.display(cx), reference.display(cx));
    v.require(
        op,
        found == wanted,
        format_args!("result type '{shown}' does not match type '{declared}' of the global memref {symbol}"),
    )
}
