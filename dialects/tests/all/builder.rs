//! The scoped builder.

use expect_test::expect;
use oxlir_dialects::arith::{IntPredicate, Overflow};
use oxlir_dialects::{arith, builtin, func, scf, test};
use oxlir_ir::text::PrintOptions;
use oxlir_ir::{Builder, Diagnostic, InsertPoint, Module, Type};

use crate::{context, parse};

#[test]
fn scopes_nest() {
    let module = Module::build(&context(), |m| {
        func::define(m, "triangle", [Type::INDEX], |b, [n]| {
            let (zero, one) = (arith::index(b, 0), arith::index(b, 1));
            scf::for_(b, zero, n, one, [zero], |i, [total]| {
                scf::for_(b, zero, i, one, [total], |j, [sum]| {
                    let small = arith::cmpi(b, IntPredicate::Ult, j, n);
                    scf::if_(
                        b,
                        small,
                        || [b.result(arith::AddI::build(b, sum, j).with_overflow(b, Overflow::NSW))],
                        || [sum],
                    )
                })
            })
        })
    });
    expect![[r#"
        module {
          func.func @triangle(%arg0: index) -> index {
            %c0 = arith.constant 0 : index
            %c1 = arith.constant 1 : index
            %0 = scf.for %arg1 = %c0 to %arg0 step %c1 iter_args(%arg2 = %c0) -> (index) {
              %1 = scf.for %arg3 = %c0 to %arg1 step %c1 iter_args(%arg4 = %arg2) -> (index) {
                %2 = arith.cmpi ult, %arg3, %arg0 : index
                %3 = scf.if %2 -> (index) {
                  %4 = arith.addi %arg4, %arg3 overflow<nsw> : index
                  scf.yield %4 : index
                } else {
                  scf.yield %arg4 : index
                }
                scf.yield %3 : index
              }
              scf.yield %1 : index
            }
            return %0 : index
          }
        }
    "#]]
    .assert_eq(&module.unwrap().to_string());
}

#[test]
fn loops_and_conditionals_without_results() {
    let module = Module::build(&context(), |m| {
        func::declare(m, "tick", &[Type::I32], &[]);
        builtin::module(m, Some("nested"), || _ = func::define(m, "empty", [], |_, []| {}));
        func::define(m, "run", [Type::I1, Type::I32], |b, [go, n]| {
            scf::for_each(b, n, n, n, |i| _ = scf::when(b, go, || _ = func::call(b, "tick", &[i], &[])));
            scf::while_(b, [n], |[x]| (go, [x, go]), |[x, _]| [x])
        });
    });
    expect![[r#"
        module {
          func.func private @tick(i32)
          module @nested {
            func.func @empty() {
              return
            }
          }
          func.func @run(%arg0: i1, %arg1: i32) -> (i32, i1) {
            scf.for %arg2 = %arg1 to %arg1 step %arg1  : i32 {
              scf.if %arg0 {
                func.call @tick(%arg2) : (i32) -> ()
              }
            }
            %0:2 = scf.while (%arg2 = %arg1) : (i32) -> (i32, i1) {
              scf.condition(%arg0) %arg2, %arg0 : i32, i1
            } do {
            ^bb0(%arg2: i32, %arg3: i1):
              scf.yield %arg2 : i32
            }
            return %0#0, %0#1 : i32, i1
          }
        }
    "#]]
    .assert_eq(&module.unwrap().to_string());
}

#[test]
fn errors_point_at_the_rust_line() {
    let mut line = 0;
    let built = Module::build(&context(), |m| {
        func::define(m, "f", [Type::I32, Type::I64], |b, [x, y]| {
            line = line!() + 1;
            arith::addi(b, x, y)
        })
    });
    let error = built.unwrap_err();
    let position = error.position().unwrap();
    assert!(position.file.ends_with("builder.rs"), "{error}");
    assert_eq!(position.line, line);
}

#[test]
fn a_failing_scope_gives_the_front_ends_error() {
    let built = Module::try_build(&context(), |m| {
        func::try_define(m, "f", &[Type::INDEX], |b, n| {
            scf::try_for(b, n[0], n[0], n[0], &[], |_, _| Err::<(), _>(Diagnostic::unlocated("unknown variable")))
                .map(drop)
        })
    });
    assert_eq!(built.unwrap_err().message(), "unknown variable");
}

#[test]
fn scopes_open_on_existing_ir() {
    let mut module = parse("func.func @f(%n: index) {\n scf.for %i = %n to %n step %n {\n }\n return\n}");
    let body = module.function_mut("f").unwrap();
    let entry = body.blocks(body.roots()[0])[0];
    let op = body.first_op(entry).unwrap();
    let region = body.regions(op)[0];
    let b = &Builder::new(body, InsertPoint::End(entry));
    let scale = b.before(op, || b.named("scale", arith::index(b, 8)));
    b.in_region(region, |arguments| test::op(b, &[b.named("offset", arith::muli(b, arguments[0], scale))], &[], 0));
    b.in_block(entry, |arguments| test::op(b, arguments, &[], 0));
    module.verify().unwrap();
    expect![[r#"
        module {
          func.func @f(%arg0: index) {
            %scale = arith.constant 8 : index
            scf.for %arg1 = %arg0 to %arg0 step %arg0 {
              %offset = arith.muli %arg1, %scale : index
              "test.op"(%offset) : (index) -> ()
            }
            "test.op"(%arg0) : (index) -> ()
            return
          }
        }
    "#]]
    .assert_eq(&module.to_text(PrintOptions { keep_names: true, ..PrintOptions::default() }));
}
