use oxlir::{Body, Op, dialect, op};

#[op("toy.a")]
struct RustTypeAsClass {
    input: Operand<i32>,
}

fn check(_: Op, _: &Body) -> bool {
    true
}

#[op("toy.b", verify = check)]
struct WrongHook;

#[op("other.c")]
struct Stranger;

dialect!(TOY = "toy", ops(Stranger));

fn main() {}
