use oxlir::classes::*;
use oxlir::op;

#[op("toy.a")]
struct UnknownKind {
    result: Result<I32>,
}

#[op("toy.b")]
struct Repeated {
    input: Operand<I32>,
    input: Operand<I64>,
}

#[op("toy.c")]
struct Reserved {
    def: Operand<I32>,
}

#[op("toy.d")]
struct UnknownSource {
    input: Operand<AnyInt>,
    #[same_type(inptu)]
    result: Output<AnyInt>,
}

#[op("toy.e")]
struct DefaultOperand {
    #[default(0)]
    input: Operand<I32>,
}

#[op("toy.f")]
struct NotInferable {
    #[inferred]
    result: Output<AnyInt>,
}

#[op("toy.g")]
struct Generic<T> {
    input: Operand<T>,
}

fn main() {}
