//! Calling into the interpreter: values, buffers, limits and counts.

use oxlir::Type;
use oxlir::interpret::{Interpreter, Limits, StopKind, Val};
use rstest::rstest;

use crate::parse;

const LIBRARY: &str = "
    memref.global @calls : memref<i8> = dense<0>
    func.func @divide(%m: memref<?xi8>, %by: i8) -> i8 {
      %zero = index.constant 0
      %size = memref.dim %m, %zero : memref<?xi8>
      affine.for %i = 0 to %size {
        %x = affine.load %m[%i] : memref<?xi8>
        %y = arith.divsi %x, %by exact : i8
        affine.store %y, %m[%i] : memref<?xi8>
      }
      return %by : i8
    }
    func.func @tick() -> i8 {
      %one = arith.constant 1 : i8
      %calls = memref.get_global @calls : memref<i8>
      %old = memref.atomic_rmw addi %one, %calls[] : (i8, memref<i8>) -> i8
      return %old : i8
    }
    func.func @churn(%n: index) {
      affine.for %i = 0 to %n {
        %m = memref.alloc() : memref<1000xi8>
        memref.dealloc %m : memref<1000xi8>
      }
      return
    }
    module @inner {
      func.func @first(%p: !llvm.ptr) -> f32 {
        %x = llvm.load %p : !llvm.ptr -> f32
        return %x : f32
      }
    }";

#[test]
fn a_buffer_shows_what_was_stored_and_what_is_poison() {
    let module = parse(LIBRARY);
    let mut interpreter = Interpreter::new(&module);
    let buffer = interpreter.buffer(Type::I8, &[4], [6, 7, 254]).unwrap();
    assert_eq!(interpreter.call("divide", &[buffer.into(), 2.into()]), Ok(vec![2.into()]));
    assert_eq!(interpreter.read(buffer), Ok(vec![3.into(), Val::Poison, Val::Int(-1), Val::Poison]));
}

#[test]
fn a_nested_function_takes_a_pointer() {
    let module = parse(LIBRARY);
    let mut interpreter = Interpreter::new(&module);
    let buffer = interpreter.buffer(Type::F32, &[], [0.1]).unwrap();
    assert_eq!(interpreter.call("inner::first", &[buffer.pointer()]), Ok(vec![0.1f32.into()]));
}

#[test]
fn globals_last_from_call_to_call() {
    let module = parse(LIBRARY);
    let mut interpreter = Interpreter::new(&module);
    assert_eq!(interpreter.global("calls"), None);
    assert_eq!([(); 2].map(|()| interpreter.call("tick", &[]).unwrap()[0]), [0.into(), 1.into()]);
    let calls = interpreter.global("calls").unwrap().as_buffer().unwrap();
    assert_eq!(interpreter.read(calls), Ok(vec![2.into()]));
}

#[test]
fn misuse_is_refused() {
    let module = parse(LIBRARY);
    let mut interpreter = Interpreter::new(&module);
    let shapes: [(_, &[i64]); 3] = [(Type::I8, &[1]), (Type::I16, &[1]), (Type::I8, &[1, 1])];
    let [good, wide, square] = shapes.map(|(ty, sizes)| Val::from(interpreter.buffer(ty, sizes, [1]).unwrap()));
    let one = Val::Int(1);
    for arguments in [&[good][..], &[good, 256.into()], &[good, 1.0.into()], &[one, one], &[wide, one], &[square, one]]
    {
        assert_eq!(interpreter.call("divide", arguments).unwrap_err().kind, StopKind::Usage, "{arguments:?}");
    }
    assert_eq!(interpreter.call("divide", &[good, Val::Poison]).unwrap_err().kind, StopKind::Undefined);
    assert_eq!(interpreter.call("calls", &[]).unwrap_err().to_string(), "error: there is no function 'calls'");
    assert_eq!(interpreter.buffer(Type::I8, &[1], [1, 2]).unwrap_err().kind, StopKind::Usage);
}

#[rstest]
#[case::exact_fuel(Limits { fuel: 302, ..Limits::default() }, Ok(()))]
#[case::too_little_fuel(Limits { fuel: 301, ..Limits::default() }, Err(StopKind::Fuel))]
#[case::freed_memory_is_given_back(Limits { memory: 2000, ..Limits::default() }, Ok(()))]
#[case::too_little_memory(Limits { memory: 1000, ..Limits::default() }, Err(StopKind::Memory))]
#[case::no_depth(Limits { depth: 0, ..Limits::default() }, Err(StopKind::Depth))]
fn limits_hold_for_each_call(#[case] limits: Limits, #[case] expected: Result<(), StopKind>) {
    let module = parse(LIBRARY);
    let mut interpreter = Interpreter::with_limits(&module, limits);
    for _ in 0..10 {
        assert_eq!(interpreter.call("churn", &[100.into()]).map(drop).map_err(|stop| stop.kind), expected);
    }
}

#[test]
fn counts_end_at_the_op_that_stopped() {
    let module = parse(LIBRARY);
    let mut interpreter = Interpreter::new(&module);
    let buffer = Val::from(interpreter.buffer(Type::I8, &[3], [1, 2, 3]).unwrap());
    interpreter.call("divide", &[buffer, 1.into()]).unwrap();
    interpreter.call("divide", &[buffer, 0.into()]).unwrap_err();
    let expected = [
        ("affine.for", 2),
        ("affine.load", 4),
        ("affine.store", 3),
        ("affine.yield", 3),
        ("arith.divsi", 4),
        ("func.return", 1),
        ("index.constant", 2),
        ("memref.dim", 2),
    ];
    assert_eq!(interpreter.counts(), expected.into());
}
