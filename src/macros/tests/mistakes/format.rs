use oxlir::classes::*;
use oxlir::{dialect, dialect_type, op};

#[op("toy.misspelt", format = "$inptu attr-dict")]
struct Misspelt {
    input: Operand<I32>,
}

#[op("toy.partial", format = "$lhs attr-dict")]
struct Partial {
    lhs: Operand<I32>,
    rhs: Operand<I32>,
}

#[op("toy.bare", format = "$lhs, $rhs attr-dict")]
struct BareComma {
    lhs: Operand<I32>,
    rhs: Operand<I32>,
}

#[op("toy.no_attributes", format = "$input")]
struct NoAttributes {
    input: Operand<I32>,
}

#[op("toy.no_anchor", format = "(`with` $input)? attr-dict")]
struct NoAnchor {
    input: OptionalOperand<I32>,
}

#[op("toy.untyped", format = "$input attr-dict")]
struct Untyped {
    input: Operand<AnyInt>,
}

#[dialect_type("toy.fixed", format = "`<` $bist `>`")]
struct Fixed {
    bits: oxlir::I64Attr,
}

// A wrong format does not take its op with it, so this adds no errors.
dialect!(TOY = "toy", ops(Misspelt, Partial, BareComma, NoAttributes, NoAnchor, Untyped));

fn main() {}
