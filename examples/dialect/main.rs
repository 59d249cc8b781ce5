//! A dialect of three ops and a type, with a pattern and a test.

use oxlir::prelude::*;

/// An abstract number.
#[dialect_type("toy.num")]
struct Num;

#[op("toy.const", format = "$value attr-dict", traits(Pure))]
struct Const {
    value: Prop<I64Attr>,
    #[inferred]
    result: Output<Num>,
}

#[op("toy.add", format = "$lhs `,` $rhs attr-dict", traits(Pure, SameType))]
struct Add {
    lhs: Operand<Num>,
    rhs: Operand<Num>,
    result: Output<Num>,
}

#[op("toy.mul", format = "$lhs `,` $rhs attr-dict", traits(Pure, SameType))]
struct Mul {
    lhs: Operand<Num>,
    rhs: Operand<Num>,
    result: Output<Num>,
}

dialect!(TOY = "toy", ops(Const, Add, Mul), types(Num));

/// `x * 2` becomes `x + x`.
fn double(op: Mul, m: Match) -> Option<Rewritten> {
    let (x, factor) = (op.lhs(&m), m.defined_by::<Const>(op.rhs(&m))?);
    (factor.value(&m) == 2).then(|| m.replace(|b| add(b, x, x)))
}

fn main() -> Result<(), Diagnostic> {
    let cx = oxlir::context_with(&[&TOY]);
    let mut module = Module::build(&cx, |m| {
        func::define(m, "grow", [Type::INDEX, Num::new(&cx)], |b, [n, start]| {
            let (zero, one) = (arith::index(b, 0), arith::index(b, 1));
            scf::for_(b, zero, n, one, [start], |_, [x]| {
                scf::for_(b, zero, n, one, [x], |_, [y]| [mul(b, y, const_(b, 2))])
            })
        })
    })?;
    module.run(Pass::patterns("double", || Patterns::new().with(double)))?;

    let text = module.to_string();
    assert!(text.contains("toy.add %arg5, %arg5") && !text.contains("toy.mul"));
    assert_eq!(Module::parse(&cx, &text)?.to_string(), text);
    print!("{text}");
    Ok(())
}
