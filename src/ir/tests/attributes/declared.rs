//! Types and attributes that a dialect declares.

use oxlir_ir::text::{Reader, Writer};
use oxlir_ir::*;

use crate::{check_error_in, check_in, read, reader};

#[dialect_type("toy.ptr", format = "`<` $pointee (`,` `space` `=` $space^)? `>`", verify = verify_pointer)]
struct Pointer {
    pointee: TypeAttr,
    space: Option<I32Attr>,
}

fn verify_pointer(cx: &Context, pointer: Pointer) -> Result<(), String> {
    if pointer.pointee(cx) == Type::NONE { Err("cannot point to none".into()) } else { Ok(()) }
}

#[dialect_type("toy.handle", format = "(`<` $name^ `>`)?")]
struct Handle {
    name: Option<StrAttr>,
}

#[dialect_type("toy.token")]
struct Token;

#[dialect_type("toy.row", parse = parse_row, print = print_row)]
struct Row {
    length: I64Attr,
}

fn parse_row(reader: &mut Reader) -> Result<Option<Type>> {
    reader.expect(b'<')?;
    if !reader.at_number() {
        return Ok(None);
    }
    let length = reader.integer()?;
    reader.expect(b'>')?;
    Ok(Some(Row::new(reader.cx(), length)))
}

fn print_row(writer: &mut Writer, row: Row) {
    writer.list(*b"<>", [row.length(writer.cx())], Writer::int);
}

#[keywords(i32)]
enum Rounding {
    ToNearest,
    #[keyword("zero")]
    TowardZero = 6,
}

#[keywords(attr = "toy.side")]
enum Side {
    Left,
    Right,
}

#[flag_set(attr = "toy.access", separator = ",")]
enum Access {
    None = 0,
    Read = 1,
    Write = 2,
    Run = 4,
    Both = 3,
}

#[flag_set(i32, separator = "|")]
enum Hints {
    Hot = 1,
    NoInline = 0x8000_0000,
}

#[dialect_attr("toy.tile", format = "`<` $sizes `,` $rounding `,` $side (`,` $hints^)? `>`")]
struct Tile {
    sizes: I64ArrayAttr,
    rounding: Rounding,
    side: Side,
    hints: Option<Hints>,
}

#[dialect_attr("toy.plan", format = "$tile `to` $target")]
struct Plan {
    tile: Tile,
    target: FlatSymbolRefAttr,
}

static TOY: Dialect = Dialect {
    name: "toy",
    types: &[Pointer::DEF, Handle::DEF, Token::DEF, Row::DEF],
    attributes: &[Side::ATTR, Access::ATTR, Tile::DEF, Plan::DEF],
    ..Dialect::EMPTY
};

fn registry() -> Registry {
    Registry::default().with(&TOY)
}

#[test]
fn text_follows_the_declaration() {
    let cx = Context::new(registry());
    for text in [
        "!toy.ptr<f32>",
        "!toy.ptr<!toy.ptr<i8>, space = 3>",
        "[!toy.handle, !toy.handle<\"a>\">, !toy.token]",
        "[!toy.row<4>, !toy.row<any  thing>]",
        "#toy.access<both,run>",
        "#toy.access<none>",
        "#toy.tile<[2, -4], zero, <right>, hot|no_inline>",
        "#toy<plan <[], to_nearest, <left>> to @f>",
    ] {
        check_in(&cx, text, text);
    }
    check_in(&cx, "!toy< ptr < f32 > >", "!toy.ptr<f32>");
    check_in(&cx, "#toy.access<write, \"read\">", "#toy.access<both>");
    check_in(&cx, "#toy.tile<[1], \"zero\", #toy.side<left>>", "#toy.tile<[1], zero, <left>>");
}

#[test]
fn faults_are_reported() {
    let cx = Context::new(registry());
    for (text, message) in [
        ("!toy.ptr<none>", "cannot point to none"),
        ("!toy.ptr<1>", "invalid kind of attribute specified"),
        ("!toy.ptr <f32>", "expected '<'"),
        ("!toy.token<1>", "unexpected text in type 'toy.token'"),
        ("!toy.other", "unknown type `other` in dialect `toy`"),
        ("#toy.side<up>", "expected one of [left, right], got: up"),
        ("#toy.side<left, right>", "expected '>'"),
        ("#toy.tile<[1], zero, #toy.access<run>>", "expected #toy.side"),
    ] {
        check_error_in(&cx, text, message);
    }
}

#[test]
fn unregistered_dialects_can_be_refused() {
    let mut registry = registry();
    registry.allow_unregistered(false);
    let cx = Context::new(registry);
    check_error_in(&cx, "!other.thing", "unregistered dialect 'other'");
    check_in(&cx, "!toy.row<n>", "!toy.row<n>");
}

#[test]
fn views_give_typed_parameters() {
    let cx = &Context::new(registry());
    let ty = Pointer::new(cx, Type::F32, Some(2));
    assert_eq!(reader(cx, "!toy.ptr<f32, space = 2>").ty().unwrap(), ty);
    let pointer = Pointer::cast(cx, ty).unwrap();
    assert_eq!((pointer.pointee(cx), pointer.space(cx), Type::from(pointer)), (Type::F32, Some(2), ty));
    assert_eq!(Handle::cast(cx, ty), None);
    assert_eq!(<Token as TypeClass>::DEF.only.unwrap()(cx), Token::new(cx));

    let tile = Tile::cast(cx, read(cx, "#toy.tile<[8], zero, <right>, no_inline>").unwrap()).unwrap();
    assert_eq!((tile.sizes(cx), tile.rounding(cx), tile.side(cx)), (&[8][..], Rounding::TowardZero, Side::Right));
    assert_eq!(tile.hints(cx), Some(Hints::NO_INLINE));
}

#[test]
fn enums_are_stored_as_integers() {
    let cx = &Context::new(registry());
    assert_eq!(Rounding::make(cx, Rounding::TowardZero), Attribute::int(cx, Type::I32, 6));
    assert!(!(Rounding::DEF.accepts)(cx, Attribute::int(cx, Type::I32, 1)));
    assert!(!(Rounding::DEF.accepts)(cx, Attribute::int(cx, Type::I64, 6)));
    assert!(!(Hints::DEF.accepts)(cx, Attribute::int(cx, Type::I32, 2)));
    assert_eq!(Rounding::from_keyword("to_nearest"), Some(Rounding::ToNearest));

    let access = Access::READ | Access::RUN;
    assert_eq!(Access::get(cx, Access::make(cx, access)), access);
    assert!(access.contains(Access::RUN) && !access.contains(Access::BOTH));
    assert_eq!(access.to_string(), "read,run");
}

#[test]
fn a_string_that_is_not_utf8_is_cut_short() {
    let cx = &Context::new(registry());
    assert_eq!(FlatSymbolRefAttr::get(cx, read(cx, r#"@"ab\FFc""#).unwrap()), "ab");
}
