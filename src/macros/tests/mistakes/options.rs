use oxlir::{dialect_type, keywords, op};

#[op("nameless")]
struct NoDialect;

#[op("toy.a", fromat = "attr-dict")]
struct UnknownOption;

#[op("toy.b", format = "attr-dict", format = "`again` attr-dict")]
struct TwoFormats;

#[op("toy.c", parse = read)]
struct ParseAlone;

#[op("toy.d", traits(Pure, Comutative))]
struct UnknownTrait;

#[dialect_type("toy.e", traits = Pure)]
struct OptionOfAnOp;

#[keywords(i64)]
enum Mode {
    Wrap,
    #[keyword("wrap")]
    Saturate,
}

fn main() {}
