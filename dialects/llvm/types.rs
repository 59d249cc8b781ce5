//! LLVM's types. Within one another they may leave out `!llvm.`, and are written so.

use std::fmt::Write;

use oxlir_ir::text::{Reader, Writer};
use oxlir_ir::{
    AnyAttr, ArrayAttr, Attribute, BoolAttr, Context, I64ArrayAttr, I64Attr, ParamDef, Result, Type, TypeAttr,
    TypeOrAttr, dialect_type,
};

use super::classes::is_builtin_of_llvm;

/// `!llvm.void`: the result of a function that returns nothing.
#[dialect_type("llvm.void")]
pub struct VoidType {}

/// `!llvm.token`: a value whose origin must stay visible.
#[dialect_type("llvm.token")]
pub struct TokenType {}

/// `!llvm.label`: a block.
#[dialect_type("llvm.label")]
pub struct LabelType {}

/// `!llvm.metadata`: metadata as the argument of an intrinsic.
#[dialect_type("llvm.metadata")]
pub struct MetadataType {}

/// `!llvm.x86_amx`: a tile register.
#[dialect_type("llvm.x86_amx")]
pub struct AmxType {}

/// `!llvm.ppc_fp128`: a float that is the sum of two `f64`.
#[dialect_type("llvm.ppc_fp128")]
pub struct PpcFp128Type {}

/// What has no values that an aggregate could hold.
const NOT_ELEMENTS: &[&ParamDef] = &[VoidType::DEF, TokenType::DEF, LabelType::DEF, MetadataType::DEF, FuncType::DEF];

/// Reads a type within another, in full or in short, and refuses those of `excluded` as its `role`.
fn parse_inner(r: &mut Reader<'_>, role: &str, excluded: &[&ParamDef]) -> Result<Type> {
    let (cx, start) = (r.cx(), r.offset());
    let ty = match super::DIALECT.types.iter().find(|def| r.eat_keyword(def.mnemonic())) {
        Some(def) => r.params(def)?.expect("no type of this dialect stays opaque").unwrap_type(),
        None => r.ty()?,
    };
    if excluded.iter().any(|def| ty.params_of(cx, def).is_some()) {
        return Err(r.error_at(start, format_args!("invalid {role} type: '{}'", ty.display(cx))));
    }
    Ok(ty)
}

/// Whether LLVM has `value`, or `None` if that depends on its parts. MLIR writes only such types in short.
fn is_translatable(cx: &Context, value: TypeOrAttr) -> Option<bool> {
    match value {
        TypeOrAttr::Type(ty) => {
            let is_own = value.declared(cx).is_some_and(|(def, _)| def.dialect() == "llvm");
            (!is_own && !is_builtin_of_llvm(ty, cx)).then_some(false)
        }
        // Of the parameters, only types and arrays of them matter.
        TypeOrAttr::Attr(attr) => (attr.as_type(cx).is_none() && attr.as_array(cx).is_none()).then_some(true),
    }
}

fn print_inner(w: &mut Writer<'_>, ty: Type) {
    match TypeOrAttr::from(ty).declared(w.cx()) {
        Some((def, _)) if def != PpcFp128Type::DEF && w.holds_throughout(ty.into(), is_translatable) => {
            w.str(def.mnemonic());
            w.params(ty);
        }
        _ => w.ty(ty),
    }
}

fn type_array(cx: &Context, types: &[Type]) -> Attribute {
    Attribute::array(cx, &types.iter().map(|&ty| Attribute::of_type(cx, ty)).collect::<Vec<_>>())
}

fn types_in(cx: &Context, array: Attribute) -> impl ExactSizeIterator<Item = Type> {
    array.as_array(cx).unwrap_or_default().iter().map(|ty| ty.as_type(cx).expect("the array holds types"))
}

/// `!llvm.ptr` or `!llvm.ptr<3>`: an address, which says nothing of what is there.
#[dialect_type("llvm.ptr", parse = parse_pointer, print = print_pointer)]
pub struct PointerType {
    /// Zero is ordinary memory.
    address_space: I64Attr,
}

/// `!llvm.ptr`.
pub fn ptr_type(cx: &Context) -> Type {
    PointerType::new(cx, 0)
}

fn parse_pointer(r: &mut Reader<'_>) -> Result<Option<Type>> {
    let mut space = 0u32;
    if r.eat(b'<') {
        space = r.unsigned("an address space")?;
        r.expect(b'>')?;
    }
    Ok(Some(PointerType::new(r.cx(), space.into())))
}

fn print_pointer(w: &mut Writer<'_>, ty: PointerType) {
    let space = ty.address_space(w.cx());
    if space != 0 {
        w.list(*b"<>", [space], Writer::int);
    }
}

/// `!llvm.array<4 x i32>`: elements of one type in a row.
#[dialect_type("llvm.array", parse = parse_array, print = print_array)]
pub struct ArrayType {
    /// The number of elements, as an unsigned number.
    length: I64Attr,
    /// Their type.
    element: TypeAttr,
}

fn parse_array(r: &mut Reader<'_>) -> Result<Option<Type>> {
    r.expect(b'<')?;
    let length: u64 = r.unsigned("a number of elements")?;
    r.expect_keyword("x")?;
    let element = parse_inner(r, "array element", NOT_ELEMENTS)?;
    r.expect(b'>')?;
    Ok(Some(ArrayType::new(r.cx(), length as i64, element)))
}

fn print_array(w: &mut Writer<'_>, ty: ArrayType) {
    let cx = w.cx();
    _ = write!(w, "<{} x ", ty.length(cx) as u64);
    print_inner(w, ty.element(cx));
    w.byte(b'>');
}

/// `!llvm.struct<(i8, i32)>` or `!llvm.struct<"name", packed (i8, i32)>`: fields in a row.
///
/// A named struct has no body if it is `<"name", opaque>`, or if it is `<"name">`, which refers to a struct around it.
#[dialect_type("llvm.struct", parse = parse_struct, print = print_struct)]
pub struct StructType {
    /// The string that identifies it.
    name: Option<AnyAttr>,
    /// An array of the fields' types. [`StructType::fields`] unwraps them.
    body: Option<ArrayAttr>,
    /// Whether the fields have no padding between them.
    is_packed: BoolAttr,
    /// Whether it is declared to have unknown fields.
    is_opaque: BoolAttr,
}

impl StructType {
    /// The struct of these fields that has no name.
    pub fn literal(cx: &Context, fields: &[Type], packed: bool) -> Type {
        Self::new(cx, None, Some(type_array(cx, fields)), packed, false)
    }

    /// The struct of these fields that is called `name`. A module must not use one name for two structs.
    pub fn named(cx: &Context, name: &str, fields: &[Type], packed: bool) -> Type {
        Self::new(cx, Some(Attribute::string(cx, name)), Some(type_array(cx, fields)), packed, false)
    }

    /// The types of the fields, if it has a body.
    pub fn fields(self, cx: &Context) -> Option<impl ExactSizeIterator<Item = Type>> {
        self.body(cx).map(|body| types_in(cx, body))
    }

    /// The type of one field, if it has that field.
    pub fn field(self, cx: &Context, index: usize) -> Option<Type> {
        self.body(cx)?.as_array(cx)?.get(index)?.as_type(cx)
    }
}

fn parse_struct(r: &mut Reader<'_>) -> Result<Option<Type>> {
    let cx = r.cx();
    r.expect(b'<')?;
    let name = if r.peek() == b'"' { Some(Attribute::string(cx, r.string()?)) } else { None };
    let is_reference = name.is_some() && !r.eat(b',');
    let is_opaque = name.is_some() && !is_reference && r.eat_keyword("opaque");
    let (mut body, mut is_packed) = (None, false);
    if !is_reference && !is_opaque {
        is_packed = r.eat_keyword("packed");
        let fields = r.list(*b"()", "", |r| parse_inner(r, "LLVM structure element", NOT_ELEMENTS))?;
        body = Some(type_array(cx, &fields));
    }
    r.expect(b'>')?;
    Ok(Some(StructType::new(cx, name, body, is_packed, is_opaque)))
}

fn print_struct(w: &mut Writer<'_>, ty: StructType) {
    let cx = w.cx();
    w.byte(b'<');
    if let Some(name) = ty.name(cx) {
        w.attr(name);
    }
    if let Some(fields) = ty.fields(cx) {
        w.str(if ty.name(cx).is_some() { ", " } else { "" });
        w.str(if ty.is_packed(cx) { "packed " } else { "" });
        w.list(*b"()", fields, print_inner);
    }
    w.str(if ty.is_opaque(cx) { ", opaque>" } else { ">" });
}

/// `!llvm.func<i32 (ptr, ...)>`: the signature of a function.
#[dialect_type("llvm.func", parse = parse_func, print = print_func)]
pub struct FuncType {
    /// What it returns, which may be [`VoidType`].
    result: TypeAttr,
    /// An array of the parameters' types.
    parameters: ArrayAttr,
    /// Whether more arguments may follow.
    is_variadic: BoolAttr,
}

fn parse_func(r: &mut Reader<'_>) -> Result<Option<Type>> {
    r.expect(b'<')?;
    let result = parse_inner(r, "function result", &[FuncType::DEF, LabelType::DEF, MetadataType::DEF])?;
    let (mut parameters, mut is_variadic) = (Vec::new(), false);
    r.delimited(*b"()", "", |r| {
        if is_variadic {
            return Err(r.error("expected ')' after '...'"));
        }
        is_variadic = r.eat_str("...");
        if !is_variadic {
            parameters.push(parse_inner(r, "function argument", &[FuncType::DEF, VoidType::DEF])?);
        }
        Ok(())
    })?;
    r.expect(b'>')?;
    Ok(Some(FuncType::new(r.cx(), result, type_array(r.cx(), &parameters), is_variadic)))
}

fn print_func(w: &mut Writer<'_>, ty: FuncType) {
    let cx = w.cx();
    w.byte(b'<');
    print_inner(w, ty.result(cx));
    w.byte(b' ');
    let parameters = types_in(cx, ty.parameters(cx)).map(Some).chain(ty.is_variadic(cx).then_some(None));
    w.list(*b"()", parameters, |w, parameter| match parameter {
        Some(ty) => print_inner(w, ty),
        None => w.str("..."),
    });
    w.byte(b'>');
}

/// `!llvm.target<"spirv.Image", i32, 0>`: a type that only one back end understands.
#[dialect_type("llvm.target", parse = parse_target, print = print_target)]
pub struct TargetType {
    /// The string that identifies it.
    name: AnyAttr,
    /// An array of its type parameters.
    types: ArrayAttr,
    /// Its integer parameters.
    numbers: I64ArrayAttr,
}

impl TargetType {
    /// Whether its values may be kept in memory.
    pub fn is_storable(self, cx: &Context) -> bool {
        self.name(cx).as_str(cx).is_some_and(|name| name.starts_with("spirv.") || name == "aarch64.svcount")
    }
}

fn parse_target(r: &mut Reader<'_>) -> Result<Option<Type>> {
    let (cx, mut types, mut numbers) = (r.cx(), Vec::new(), Vec::new());
    r.expect(b'<')?;
    let name = Attribute::string(cx, r.string()?);
    while r.eat(b',') {
        if numbers.is_empty() && !r.at_number() {
            types.push(parse_inner(r, "parameter", &[])?);
        } else {
            numbers.push(r.unsigned::<u32>("an integer parameter")?.into());
        }
    }
    r.expect(b'>')?;
    Ok(Some(TargetType::new(cx, name, type_array(cx, &types), &numbers)))
}

fn print_target(w: &mut Writer<'_>, ty: TargetType) {
    let cx = w.cx();
    w.byte(b'<');
    w.attr(ty.name(cx));
    for parameter in types_in(cx, ty.types(cx)) {
        w.str(", ");
        w.ty(parameter);
    }
    ty.numbers(cx).iter().for_each(|number| _ = write!(w, ", {number}"));
    w.byte(b'>');
}
