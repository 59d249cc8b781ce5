//! The bridge to upstream MLIR. It is one file because each test binary links all of MLIR.

use std::io::Write;
use std::process::{Command, Stdio};
use std::time::Duration;

use expect_test::expect;
use oxlir::bridge::melior::ir::BlockLike;
use oxlir::bridge::melior::ir::operation::{OperationLike, OperationMutLike};
use oxlir::bridge::{self, Argument, Array, Buffer, JitOptions, OptLevel, Upstream};
use oxlir::interpret::{Interpreter, Val};
use oxlir::prelude::*;
use oxlir::{Result, Source};
use rstest::rstest;

const DOUBLE: &str = "func.func @f(%x: i32) -> i32 {
  %zero = arith.constant 0 : i32
  %same = arith.addi %x, %zero : i32
  %twice = arith.addi %same, %same : i32
  return %twice : i32
}";

/// In a dialect that only upstream knows.
const SPLAT: &str = "func.func @f(%x: f32) -> vector<4xf32> {
  %v = vector.broadcast %x : f32 to vector<4xf32>
  return %v : vector<4xf32>
}";

/// Reads `text` through upstream, as the file `in.mlir`.
fn read(text: impl Into<Vec<u8>>) -> Result<Module> {
    let cx = oxlir::context();
    Upstream::new().read(&cx, cx.add_source(Source::new("in.mlir", text.into())))
}

fn parse(text: &str) -> Module {
    Module::parse_source(&oxlir::context(), Source::new("in.mlir", text.into()), ParseOptions::default()).unwrap()
}

fn with_locations(module: &Module) -> String {
    module.to_text(PrintOptions { debug_info: true, ..PrintOptions::default() })
}

#[track_caller]
fn assert_fails<T>(result: Result<T>, line: Option<u32>, part: &str) {
    let Err(error) = result else { panic!("expected an error with '{part}'") };
    assert!(error.to_string().contains(part), "{error}");
    assert!(line.is_none() || error.position().map(|position| position.line) == line, "{error}");
}

/// The interpreter and the JIT share no arithmetic, so each checks the other.
mod generated {
    use oxlir::interpret::Limits;
    use oxlir::testing::{self, Arg, Effects, Observed, Program};

    use super::*;

    fn run_natively(upstream: &Upstream, module: &Module, given: &[Arg]) -> Result<Effects> {
        let (cx, parameters) = (module.cx(), &Interpreter::new(module).signature(Program::FUNCTION)?.inputs);
        // A scalar is held as an array without dimensions.
        let hold = |(argument, parameter): (&Arg, &Type)| match argument {
            Arg::Scalar(value) => Array::new(cx, *parameter, &[], [*value]),
            Arg::Buffer { elements, element, .. } => Array::new(
                cx,
                parameter.element_type(cx).unwrap_or(*element),
                &[elements.len() as i64],
                elements.clone(),
            ),
            Arg::Alias(_) => unreachable!("each alias was given a copy"),
        };
        let mut arrays = given.iter().zip(parameters).map(hold).collect::<Result<Vec<_>>>()?;
        let mut arguments: Vec<Argument> = (given.iter().zip(&mut arrays))
            .map(
                |(argument, array)| {
                    if let Arg::Scalar(value) = argument { (*value).into() } else { array.buffer().into() }
                },
            )
            .collect();
        let options = JitOptions { time_limit: Some(Duration::from_secs(60)), ..JitOptions::default() };
        let results = upstream.jit(module, Program::FUNCTION, &options)?.call(&mut arguments)?;
        let observe = |(argument, elements): (&Arg, Vec<Val>)| match argument {
            Arg::Scalar(_) => Observed::Scalar(elements[0]),
            _ => Observed::Buffer { shape: vec![elements.len() as i64], elements },
        };
        let arguments = given.iter().zip(arrays.iter().map(Array::values)).map(observe).collect();
        Ok(Effects { results: results.into_iter().map(Observed::Scalar).collect(), arguments, globals: [].into() })
    }

    /// Where the JIT, after `passes`, differs from the interpreter before them. `None` for undefined behaviour.
    fn differences(upstream: &Upstream, passes: &str, program: &Program) -> Option<Vec<String>> {
        // A call borrows each buffer mutably, so it cannot be given one twice.
        let unaliased = |argument: &Arg| match *argument {
            Arg::Alias(earlier) => program.arguments()[earlier].clone(),
            _ => argument.clone(),
        };
        let arguments: Vec<Arg> = program.arguments().iter().map(unaliased).collect();
        let expected =
            testing::execute(&parse(program.text()), Program::FUNCTION, &arguments, Limits::default()).ok()?;
        let native = run_natively(upstream, testing::run(passes, program.text()).module(), &arguments);
        Some(native.map_or_else(|error| vec![error.to_string()], |native| expected.differences(&native)))
    }

    #[rstest]
    #[case::as_generated("")]
    #[case::optimised("optimize-loops")]
    fn the_jit_agrees_with_the_interpreter(#[case] passes: &str) {
        let (upstream, seeds, mut compared) = (Upstream::new(), testing::seeds(40), 0);
        let problems = |program: &Program| differences(&upstream, passes, program);
        for seed in seeds.clone() {
            let program = Program::generate(seed);
            let Some(found) = problems(&program) else { continue };
            if !found.is_empty() {
                let program = program.shrink(|smaller| problems(smaller).is_some_and(|found| !found.is_empty()));
                panic!("seed {seed} fails:\n\n{program}\n{}", problems(&program).unwrap_or(found).join("\n"));
            }
            compared += 1;
        }
        println!("{compared} programs compared");
        assert!(compared * 2 > seeds.count(), "most programs should be free of undefined behaviour");
    }
}

/// Compiles `@f` of `text` and calls it once.
fn call(text: &str, arguments: &mut [Argument<'_>]) -> Result<Vec<Val>> {
    Upstream::new().jit(&read(text)?, "f", &JitOptions::default())?.call(arguments)
}

mod exchange {
    use super::*;

    #[test]
    fn melior_keeps_ops_and_locations() {
        let (upstream, module) = (Upstream::new(), parse(DOUBLE));
        let copy = upstream.to_melior(&module).unwrap();
        assert_eq!(copy.body().first_operation().unwrap().location().to_string(), r#"loc("in.mlir":1:1)"#);
        assert_eq!(with_locations(&bridge::from_melior(module.cx(), &copy).unwrap()), with_locations(&module));
    }

    #[test]
    fn a_module_from_melior_outlives_the_melior_context() {
        let cx = oxlir::context();
        let module = bridge::from_melior(&cx, &Upstream::new().to_melior(&parse(DOUBLE)).unwrap()).unwrap();
        assert_eq!(module.to_string(), parse(DOUBLE).to_string());
    }

    #[test]
    fn a_melior_module_that_lost_an_op_with_uses_is_an_error() {
        let (upstream, module) = (Upstream::new(), parse(DOUBLE));
        let copy = upstream.to_melior(&module).unwrap();
        let function = copy.body().first_operation().unwrap();
        let body = bridge::melior::ir::RegionLike::first_block(&function.region(0).unwrap()).unwrap();
        body.first_operation_mut().unwrap().remove_from_parent();
        assert_fails(bridge::from_melior(module.cx(), &copy), None, "UNKNOWN SSA VALUE");
    }

    #[test]
    fn threads_of_the_melior_context_do_not_hang_a_job() {
        let upstream = Upstream::new();
        upstream.context().enable_multi_threading(true);
        let mut module = parse(&[DOUBLE, &DOUBLE.replace("@f", "@g")].concat());
        upstream.to_melior(&module).unwrap();
        upstream.run_pipeline(&mut module, "func.func(canonicalize)").unwrap();
        assert!(!module.to_string().contains("arith.constant"));
    }

    #[test]
    fn upstream_verifies_ops_that_we_only_carry() {
        let module = parse("func.func @f(%x: f32) {\n  %v = \"vector.broadcast\"(%x) : (f32) -> f32\n  return\n}");
        expect![[r#"
            in.mlir:2:8: error: 'vector.broadcast' op result #0 must be vector of any type values, but got 'f32'
              %v = "vector.broadcast"(%x) : (f32) -> f32
                   ^"#]]
        .assert_eq(&Upstream::new().verify(&module).unwrap_err().to_string());
        Upstream::new().verify(&parse(r#""toy.unknown"() : () -> ()"#)).unwrap();
    }

    #[rstest]
    #[case::own_line("\"toy.a\"() : () -> ()\n\n\"toy.b\"() {x = #gpu.nonsense} : () -> ()", 3)]
    #[case::after_regions("\n\"toy.a\"() ({\n\"toy.b\"() : () -> ()\n}) {x = #gpu.nonsense} : () -> ()", 2)]
    fn what_upstream_cannot_read_is_located_at_its_op(#[case] text: &str, #[case] line: u32) {
        assert_fails(Upstream::new().verify(&parse(text)), Some(line), "nonsense");
    }

    #[test]
    fn custom_syntax_of_any_dialect_is_read_with_its_positions() {
        let module = read(format!("\u{feff}{}", SPLAT.replace('\n', "\r\n"))).unwrap();
        let broadcast = module.walk(WalkOrder::Pre).find(|op| op.name() == "vector.broadcast").unwrap();
        let shown = broadcast.error("is here").to_string();
        assert!(shown.starts_with("in.mlir:2:8: ") && shown.contains("%v = vector.broadcast %x"), "{shown}");
        assert_fails(read(SPLAT.replace(" to ", " into ")), Some(2), "expected 'to'");
    }

    #[rstest]
    #[case::nul(b"\0 ?")]
    #[case::not_utf8(b"\"\\FF.x\"() {a = #gpu<\xff>} : () -> ()")]
    #[case::empty_file_name(b"func.return loc(\"\":1:1)")]
    fn bytes_that_melior_panics_on_are_errors(#[case] text: &[u8]) {
        let error = read(text).unwrap_err();
        assert!(!error.message().contains("crashed"), "{error}");
    }

    #[test]
    fn the_deepest_nesting_fits_the_stack() {
        let depth = oxlir::MAX_REGION_DEPTH - 2;
        let module = parse(&("\"toy.a\"() ({".repeat(depth) + &"}) : () -> ()".repeat(depth)));
        Upstream::new().verify(&module).unwrap();
    }

    #[test]
    fn bytecode_keeps_locations_and_resources() {
        let resources = r#"{-# dialect_resources: {builtin: {blob: "0x400000000100000002000000"}} #-}"#;
        let module = parse(&format!(
            "{DOUBLE}\n\"toy.a\"() {{x = dense_resource<blob> : tensor<2xi32>}} : () -> ()\n{resources}"
        ));
        let bytes = Upstream::new().write_bytecode(&module).unwrap();
        assert!(bytes.starts_with(b"ML\xefR"));
        assert_eq!(with_locations(&read(bytes).unwrap()), with_locations(&module));
    }

    #[test]
    fn cut_bytecode_is_an_error() {
        let (upstream, cx) = (Upstream::new(), oxlir::context());
        let bytes = upstream.write_bytecode(&parse(DOUBLE)).unwrap();
        for length in (4..bytes.len()).step_by(7) {
            let source = cx.add_source(Source::new("in.mlirbc", bytes[..length].into()));
            assert_fails(upstream.read(&cx, source), None, "in.mlirbc");
        }
    }
}

mod pipelines {
    use super::*;

    #[rstest]
    fn a_pipeline_runs_with_or_without_its_anchor(
        #[values("canonicalize", "func.func(canonicalize{max-iterations=2})", " builtin.module(canonicalize)")]
        text: &str,
    ) {
        let mut module = parse(&format!("module @m attributes {{toy.kept}} {{\n{DOUBLE}\n}}"));
        Upstream::new().run_pipeline(&mut module, text).unwrap();
        expect![[r#"
            module @m attributes {toy.kept} {
              func.func @f(%arg0: i32) -> i32 {
                %0 = arith.addi %arg0, %arg0 : i32
                return %0 : i32
              }
            }
        "#]]
        .assert_eq(&module.to_string());
        let sum = module.walk(WalkOrder::Pre).find(|op| op.name() == "arith.addi").unwrap();
        assert!(sum.error("is here").to_string().contains("%twice = "));
    }

    #[rstest]
    #[case("no-such-pass", "'no-such-pass' does not refer to a registered pass")]
    #[case("canonicalize{max-iterations=many}", "many")]
    #[case("canonicalize,func.func(cse", "unbalanced")]
    #[case("canonicalize,transform-interpreter", "__transform_main")]
    fn a_failed_pipeline_leaves_the_module_alone(#[case] text: &str, #[case] part: &str) {
        let mut module = parse(DOUBLE);
        assert_fails(Upstream::new().run_pipeline(&mut module, text), None, part);
        assert_eq!(module.to_string(), parse(DOUBLE).to_string());
    }

    #[test]
    fn what_a_pass_writes_to_standard_error_is_a_remark() {
        let remarks = Upstream::new().run_pipeline(&mut parse(DOUBLE), "print-op-stats").unwrap();
        assert_eq!(remarks[0].severity(), oxlir::Severity::Remark);
        assert!(remarks[0].message().contains("arith.addi"), "{remarks:?}");
    }

    #[test]
    fn the_pass_changes_only_its_anchor_and_ours_run_after_it() {
        let mut module = parse(&format!("{DOUBLE}\nmodule @inner {{\n{DOUBLE}\n}}"));
        let nested = Pipeline::new().then(bridge::pipeline_pass("canonicalize")).then(passes::cse::pass());
        Pipeline::new().then(nested).then(passes::cse::pass()).run(&mut module).unwrap();
        let has_constant =
            |name| module.lookup(name).unwrap().walk(WalkOrder::Pre).any(|op| op.name() == "arith.constant");
        assert_eq!((has_constant("f"), has_constant("inner")), (true, false));
    }
}

mod jit {
    use super::*;

    const SCALE: &str = "func.func @f(%m: memref<2x?xf32>, %k: f32) -> index {
      %zero = arith.constant 0 : index
      %one = arith.constant 1 : index
      %n = memref.dim %m, %one : memref<2x?xf32>
      scf.for %j = %zero to %n step %one {
        %x = memref.load %m[%one, %j] : memref<2x?xf32>
        %y = arith.mulf %x, %k : f32
        memref.store %y, %m[%one, %j] : memref<2x?xf32>
      }
      return %n : index
    }";

    const DIVIDE: &str = "func.func @f(%a: i64, %b: i64, %out: memref<1xi64>) {
      %zero = arith.constant 0 : index
      memref.store %a, %out[%zero] : memref<1xi64>
      %nonzero = arith.cmpi ne, %b, %a : i64
      cf.assert %nonzero, \"\"
      %q = arith.divsi %a, %b : i64
      memref.store %q, %out[%zero] : memref<1xi64>
      return
    }";

    #[rstest]
    fn scalars_of_every_width_go_in_and_come_out(#[values(OptLevel::O0, OptLevel::O3)] level: OptLevel) {
        let types = "i1, i64, i7, f32, i16, i24, i8, f64, i33, index";
        let names: Vec<_> = (0..10).map(|index| format!("%v{index}")).collect();
        let parameters: Vec<_> =
            names.iter().zip(types.split(", ")).map(|(name, ty)| format!("{name}: {ty}")).collect();
        let text = format!(
            "func.func private @f({}) -> ({types}) {{ return {} : {types} }}",
            parameters.join(", "),
            names.join(", ")
        );
        let (upstream, options) = (Upstream::new(), JitOptions { level, ..JitOptions::default() });
        let int = Val::Int;
        let (single, double) = (Val::Float(1.5), Val::Float(-2.25));
        let given =
            [int(1), int(-1 << 63), int(-64), single, int(65535), int(-5), int(127), double, int(1 << 32), int(9)];
        let wanted =
            [int(-1), int(-1 << 63), int(-64), single, int(-1), int(-5), int(127), double, int(-1 << 32), int(9)];
        assert_eq!(
            upstream.jit(&parse(&text), "f", &options).unwrap().call(&mut given.map(Into::into)).unwrap(),
            wanted
        );
    }

    #[rstest]
    fn the_interpreter_agrees_on_results_and_memory(#[values(1, 7, 16, 24, 64)] width: u32) {
        let module = parse(&format!(
            "func.func @f(%m: memref<?xi{width}>, %i: index, %x: i{width}) -> i{width} {{
              %old = memref.load %m[%i] : memref<?xi{width}>
              %new = arith.subi %old, %x : i{width}
              memref.store %new, %m[%i] : memref<?xi{width}>
              return %new : i{width}
            }}"
        ));
        let (element, values, one) = (Type::int(module.cx(), width), [-1, 0, 1].map(Val::Int), Val::Int(1));
        let mut interpreter = Interpreter::new(&module);
        let buffer = interpreter.buffer(element, &[3], values).unwrap();
        let wanted = interpreter.call("f", &[Val::Buffer(buffer), one, one]).unwrap();
        let (upstream, mut array) = (Upstream::new(), Array::new(module.cx(), element, &[3], values).unwrap());
        let mut function = upstream.jit(&module, "f", &JitOptions::default()).unwrap();
        let results = function.call(&mut [array.buffer().into(), one.into(), one.into()]).unwrap();
        assert_eq!((results, array.values()), (wanted, interpreter.read(buffer).unwrap()));
    }

    #[test]
    fn a_buffer_is_read_and_written() {
        let mut data = [1.0f32, 2.0, 3.0, 4.0, 5.0, 6.0];
        let results = call(SCALE, &mut [Buffer::new(&mut data).with_shape([2, 3]).into(), 2.0f32.into()]);
        assert_eq!((results.unwrap(), data), (vec![Val::Int(3)], [1.0, 2.0, 3.0, 8.0, 10.0, 12.0]));
    }

    #[test]
    #[allow(unsafe_code, reason = "it tests the unsafe calls")]
    fn a_native_function_works_in_place_and_outlives_its_context() {
        let mut data = [1.0f32, 2.0];
        // SAFETY: the module has no constructors.
        let function = unsafe { Upstream::new().jit_in_process(&read(SCALE).unwrap(), "f", &JitOptions::default()) };
        // SAFETY: the function stays within the buffer's shape.
        let results =
            unsafe { function.unwrap().call(&mut [Buffer::new(&mut data).with_shape([2, 1]).into(), 4.0f32.into()]) };
        assert_eq!((results.unwrap(), data), (vec![Val::Int(1)], [1.0, 8.0]));
    }

    #[rstest]
    fn a_pointer_takes_a_buffer(#[values(("func.func", "func"), ("llvm.func internal", "llvm"))] kind: (&str, &str)) {
        let (function, dialect) = kind;
        let text = format!(
            "{function} @f(%p: !llvm.ptr, %x: i16) {{
              %second = llvm.getelementptr %p[1] : (!llvm.ptr) -> !llvm.ptr, i16
              llvm.store %x, %second : i16, !llvm.ptr
              {dialect}.return
            }}"
        );
        let mut data = [1i16, 2, 3];
        assert_eq!(call(&text, &mut [Buffer::new(&mut data).into(), (-7).into()]).unwrap(), []);
        assert_eq!(data, [1, -7, 3]);
    }

    #[test]
    fn strided_copies_and_the_math_library_need_no_setup() {
        let text = "func.func @f(%from: memref<2x4xi32>, %to: memref<2x2xi32>, %x: f64) -> f64 {
          %view = memref.subview %from[0, 1] [2, 2] [1, 2] : memref<2x4xi32> to memref<2x2xi32, strided<[4, 2], offset: 1>>
          memref.copy %view, %to : memref<2x2xi32, strided<[4, 2], offset: 1>> to memref<2x2xi32>
          %root = math.cbrt %x : f64
          return %root : f64
        }";
        let (mut from, mut to) = ([0, 1, 2, 3, 4, 5, 6, 7], [0; 4]);
        let buffers = (Buffer::new(&mut from).with_shape([2, 4]), Buffer::new(&mut to).with_shape([2, 2]));
        let results = call(text, &mut [buffers.0.into(), buffers.1.into(), 8.0.into()]);
        assert_eq!((results.unwrap(), to), (vec![Val::Float(2.0)], [1, 3, 5, 7]));
    }

    #[rstest]
    #[case("i8", None, "takes 1 arguments, but was given 0")]
    #[case("i8", Some(256.into()), "takes i8 as argument #0: cannot be Int(256)")]
    #[case("i8", Some((-129).into()), "cannot be Int(-129)")]
    #[case("f32", Some(1.into()), "cannot be Int(1)")]
    #[case("i8", Some(buffer(vec![0i8], &[1])), "cannot be a buffer")]
    #[case("memref<?xi8>", Some(0.into()), "must be a buffer")]
    #[case("memref<?xi32>", Some(buffer(vec![0f32], &[1])), "holds 32-bit floats")]
    #[case("memref<?xi32>", Some(buffer(vec![0i16; 2], &[2])), "holds 16-bit integers")]
    #[case("memref<?xi1>", Some(buffer(vec![2u8], &[1])), "more than 1 bits")]
    #[case("memref<4xi8>", Some(buffer(vec![0i8; 3], &[3])), "has the shape [3]")]
    #[case("memref<?x?xi8>", Some(buffer(vec![0i8; 3], &[3])), "has the shape [3]")]
    #[case("memref<?x?xi8>", Some(buffer(vec![0i8; 3], &[2, 2])), "3 elements for the shape [2, 2]")]
    #[case("memref<?x?xi8>", Some(buffer(vec![0i8; 0], &[1 << 32, 1 << 32])), "0 elements")]
    #[case("memref<2xi8, strided<[2]>>", Some(buffer(vec![0i8; 2], &[2])), "has the strides [1]")]
    #[case("memref<2xi8, strided<[1], offset: 1>>", None, "which the JIT cannot pass")]
    #[case("i128", None, "takes i128, which the JIT cannot pass")]
    fn arguments_are_checked(#[case] ty: &str, #[case] mut argument: Option<Argument<'_>>, #[case] part: &str) {
        assert_fails(call(&format!("\nfunc.func @f(%x: {ty}) {{ return }}"), argument.as_mut_slice()), Some(2), part);
    }

    fn buffer<T: bridge::Element>(elements: Vec<T>, shape: &[usize]) -> Argument<'static> {
        Buffer::new(elements.leak()).with_shape(shape).into()
    }

    #[rstest]
    #[case::missing("func.func @g() { return }", None, "no function 'f'")]
    #[case::declaration("func.func private @f()", Some(1), "is not a function with a body")]
    #[case::not_lowered("func.func @f() {\n\"toy.a\"() : () -> ()\nreturn }", Some(2), "'toy.a' op is not lowered")]
    #[case::left_over_cast(
        "func.func @f(%x: i32) -> f32 {\n%y = builtin.unrealized_conversion_cast %x : i32 to f32\nreturn %y : f32 }",
        Some(2),
        "unrealized_conversion_cast"
    )]
    #[case::unresolved_function(
        "func.func private @unused()\nfunc.func private @nowhere()\nfunc.func @f() { call @nowhere() : () -> ()\nreturn }",
        Some(2),
        "symbol 'nowhere' is not defined"
    )]
    #[case::unresolved_global(
        "\nllvm.mlir.global external @nowhere() : i8
        func.func @f() -> i8 { %p = llvm.mlir.addressof @nowhere : !llvm.ptr
          %x = llvm.load %p : !llvm.ptr -> i8
          return %x : i8 }",
        Some(2),
        "symbol 'nowhere' is not defined"
    )]
    #[case::other_convention(
        "func.func @f(%m: memref<1xi8>) attributes {llvm.bareptr} { return }",
        Some(1),
        "lowering gave"
    )]
    #[case::fatal_error_in_llvm(
        "llvm.func @f() -> i32 { %x = llvm.call_intrinsic \"llvm.nvvm.read.ptx.sreg.tid.x\"() : () -> i32\nllvm.return %x : i32 }",
        None,
        "Cannot select"
    )]
    fn what_cannot_be_compiled_is_an_error(#[case] text: &str, #[case] line: Option<u32>, #[case] part: &str) {
        assert_fails(Upstream::new().jit(&read(text).unwrap(), "f", &JitOptions::default()), line, part);
    }

    #[test]
    fn a_missing_library_is_an_error() {
        let options = JitOptions { libraries: vec!["no-such-library.so".into()], ..JitOptions::default() };
        assert_fails(Upstream::new().jit(&parse(DOUBLE), "f", &options), None, "no-such-library.so");
    }

    #[test]
    fn a_crash_is_an_error_that_harms_nothing() {
        let (upstream, mut out) = (Upstream::new(), [0i64]);
        let mut divide = upstream.jit(&read(DIVIDE).unwrap(), "f", &JitOptions::default()).unwrap();
        assert_fails(divide.call(&mut [6.into(), 6.into(), Buffer::new(&mut out).into()]), Some(1), "SIGABRT");
        assert_eq!(out, [0]);
        divide.call(&mut [6.into(), 3.into(), Buffer::new(&mut out).into()]).unwrap();
        assert_eq!(out, [2]);
    }

    #[test]
    fn a_wild_store_is_an_error() {
        let text = "func.func @f(%x: i64) {
          %p = llvm.inttoptr %x : i64 to !llvm.ptr
          llvm.store %x, %p : i64, !llvm.ptr
          return
        }";
        assert_fails(call(text, &mut [8.into()]), Some(1), "SIGSEGV");
    }

    #[test]
    fn an_endless_loop_meets_the_time_limit() {
        let module = read("func.func @f() { cf.br ^again\n^again: cf.br ^again }").unwrap();
        let options = JitOptions { time_limit: Some(Duration::from_millis(1)), ..JitOptions::default() };
        assert_fails(Upstream::new().jit(&module, "f", &options).unwrap().call(&mut []), Some(1), "time limit");
    }

    #[test]
    fn one_context_serves_many_live_functions() {
        let upstream = Upstream::new();
        let constant =
            |value| parse(&format!("func.func @f() -> i64 {{ %c = arith.constant {value} : i64\nreturn %c : i64 }}"));
        let compile = |value| (value, upstream.jit(&constant(value), "f", &JitOptions::default()).unwrap());
        for (value, mut function) in (0..8).map(compile).collect::<Vec<_>>() {
            assert_eq!(function.call(&mut []).unwrap(), [Val::Int(value)]);
        }
    }
}

mod tools {
    use super::*;

    const OPT: &str = env!("CARGO_BIN_EXE_oxlir-opt");
    const RUN: &str = env!("CARGO_BIN_EXE_oxlir-run");

    /// The exit code, standard output and standard error.
    fn run(tool: &str, flags: &[&str], input: impl AsRef<[u8]>) -> (i32, Vec<u8>, String) {
        let mut command = Command::new(tool);
        let mut child =
            command.args(flags).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(input.as_ref()).unwrap();
        let output = child.wait_with_output().unwrap();
        (output.status.code().unwrap(), output.stdout, String::from_utf8(output.stderr).unwrap())
    }

    #[track_caller]
    fn output(tool: &str, flags: &[&str], input: impl AsRef<[u8]>) -> String {
        let (code, out, err) = run(tool, flags, input);
        assert_eq!((code, err.as_str()), (0, ""));
        String::from_utf8(out).unwrap()
    }

    #[test]
    fn bytecode_is_written_and_recognised() {
        let (_, bytes, _) = run(OPT, &["--upstream-syntax", "--emit-bytecode"], SPLAT);
        assert!(bytes.starts_with(b"ML\xefR"));
        assert!(output(OPT, &["--verify-roundtrip"], bytes).contains(r#"%0 = "vector.broadcast"(%arg0)"#));
    }

    #[test]
    fn upstream_pipelines_run_in_order_with_our_passes() {
        let flags =
            ["--upstream-pipeline=sccp", "--licm", "--upstream-pipeline=canonicalize,cse", "--dump-pass-pipeline"];
        let (code, out, pipeline) = run(OPT, &flags, DOUBLE);
        expect![[r#"
            builtin.module(upstream{passes=sccp},loop-invariant-code-motion,upstream{passes=canonicalize,cse})
        "#]]
        .assert_eq(&pipeline);
        let again = output(OPT, &["--pass-pipeline", &pipeline], DOUBLE);
        assert_eq!((code, out.as_slice()), (0, again.as_bytes()));
        assert!(again.contains("arith.addi %arg0, %arg0"), "{again}");
    }

    #[test]
    fn upstream_errors_are_ours_on_the_line_of_the_whole_file() {
        let input = format!(
            "{SPLAT}\n// -----\n// expected-error @below {{{{expected 'to'}}}}\n{}",
            SPLAT.replace('\n', " ").replace(" to ", " ")
        );
        assert!(
            output(OPT, &["--upstream-syntax", "--split-input-file", "--verify-diagnostics"], input)
                .contains("broadcast")
        );
    }

    #[rstest]
    fn the_jit_reads_and_prints_as_the_interpreter_does(#[values("--jit", "--jit=2")] jit: &str) {
        let text = "func.func @f(%m: memref<?x2xi8>, %i: index, %x: f32, %b: i1) -> (i8, f32, i1) {
          %e = memref.load %m[%i, %i] : memref<?x2xi8>
          return %e, %x, %b : i8, f32, i1
        }";
        let flags = [jit, "-", "-e", "f", "[[1, 2], [3, 200]]", "1", "-0.1", "true"];
        let (_, bytecode, _) = run(OPT, &["--emit-bytecode"], text);
        let printed = output(RUN, &flags, text);
        assert!(printed.starts_with("-56\n"), "{printed}");
        assert_eq!(printed, output(RUN, &flags[1..], bytecode));
    }

    #[test]
    fn the_jit_runs_ops_that_only_upstream_knows() {
        let text = "func.func @main(%x: i32) -> i32 {
          %v = vector.broadcast %x : i32 to vector<4xi32>
          %sum = vector.reduction <add>, %v : vector<4xi32> into i32
          return %sum : i32
        }";
        assert_eq!(output(RUN, &["--jit", "--upstream-syntax", "-", "5"], text), "20\n");
    }

    #[test]
    fn a_crash_of_the_jit_is_reported_with_what_it_printed() {
        let text = "func.func @main(%c: i1) {\n  cf.assert %c, \"broken\"\n  return\n}";
        let (code, out, err) = run(RUN, &["--jit", "-", "false"], text);
        assert_eq!((code, out.as_slice()), (1, &b"broken\n"[..]));
        assert!(err.starts_with("<stdin>:1:1: error: function 'main' crashed with signal: 6 (SIGABRT)"), "{err}");
    }
}
