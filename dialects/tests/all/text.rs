//! Reading and writing ops.

use std::fmt::Write;

use expect_test::expect;
use oxlir_ir::text::{ParseOptions, PrintOptions};
use oxlir_ir::{MAX_REGION_DEPTH, Module, Source};
use rstest::rstest;

use crate::{context, error, parse};

const GENERIC: PrintOptions = PrintOptions { generic: true, debug_info: false, local_scope: false, keep_names: false };

const TWO_FUNCTIONS: &str = r#"%k = arith.constant 1 : i32
func.func @first(%n: index) {
  %one = arith.constant 1 : i32
  %pair:2 = "t.pair"() ({
    %inner = arith.constant 1 : i32
    "t.br"()[^next, ^next] : () -> ()
  ^next:
    "t.end"() : () -> ()
  ^orphan(%v: f32):
    "t.br"()[^next] : () -> ()
  }) : () -> (i32, f32)
  "t.use"(%pair#1) : (f32) -> ()
  return
}
func.func @second(%n: index) -> index {
  %0 = arith.addi %n, %n : index
  return %0 : index
}"#;

#[test]
fn custom_names_restart_in_each_function() {
    expect![[r#"
        module {
          %c1_i32 = arith.constant 1 : i32
          func.func @first(%arg0: index) {
            %c1_i32_0 = arith.constant 1 : i32
            %0:2 = "t.pair"() ({
              %c1_i32_1 = arith.constant 1 : i32
              "t.br"()[^bb1, ^bb1] : () -> ()
            ^bb1:  // 3 preds: ^bb0, ^bb0, ^bb2
              "t.end"() : () -> ()
            ^bb2(%1: f32):  // no predecessors
              "t.br"()[^bb1] : () -> ()
            }) : () -> (i32, f32)
            "t.use"(%0#1) : (f32) -> ()
            return
          }
          func.func @second(%arg0: index) -> index {
            %0 = arith.addi %arg0, %arg0 : index
            return %0 : index
          }
        }
    "#]]
    .assert_eq(&parse(TWO_FUNCTIONS).to_string());
}

#[test]
fn generic_numbers_run_through_the_file_from_its_last_region() {
    expect![[r#"
        "builtin.module"() ({
          %0 = "arith.constant"() <{value = 1 : i32}> : () -> i32
          "func.func"() <{function_type = (index) -> (), sym_name = "first"}> ({
          ^bb0(%arg1: index):
            %2 = "arith.constant"() <{value = 1 : i32}> : () -> i32
            %3:2 = "t.pair"() ({
              %4 = "arith.constant"() <{value = 1 : i32}> : () -> i32
              "t.br"()[^bb1, ^bb1] : () -> ()
            ^bb1:  // 3 preds: ^bb0, ^bb0, ^bb2
              "t.end"() : () -> ()
            ^bb2(%5: f32):  // no predecessors
              "t.br"()[^bb1] : () -> ()
            }) : () -> (i32, f32)
            "t.use"(%3#1) : (f32) -> ()
            "func.return"() : () -> ()
          }) : () -> ()
          "func.func"() <{function_type = (index) -> index, sym_name = "second"}> ({
          ^bb0(%arg0: index):
            %1 = "arith.addi"(%arg0, %arg0) <{overflowFlags = #arith.overflow<none>}> : (index, index) -> index
            "func.return"(%1) : (index) -> ()
          }) : () -> ()
        }) : () -> ()
    "#]]
    .assert_eq(&parse(TWO_FUNCTIONS).to_text(GENERIC));
}

#[test]
fn unknown_ops_survive_whole() {
    let text = r#"#inner = affine_map<(d0) -> (d0 + 1)>
        %0 = "odd.name \22x\22"() <[1, 2]> ({}, {^bb0:}) {a = #odd.wrap<#inner>, "b c" = !odd<"}">} : () -> !odd.type<3 x ?>"#;
    expect![[r##"
        #inner = affine_map<(d0) -> (d0 + 1)>
        module {
          %0 = "odd.name \22x\22"() <[1, 2]> ({
          }, {
          ^bb0:
          }) {a = #odd.wrap<#inner>, "b c" = !odd<"}">} : () -> !odd.type<3 x ?>
        }
    "##]]
    .assert_eq(&parse(text).to_string());
}

#[test]
fn properties_of_unknown_ops_ask_for_no_alias_and_local_scope_loses_none() {
    let module = parse(
        "#kept = 1 : i8\n\"t.a\"() <{m = affine_map<() -> (1)>}> {n = affine_map<() -> (2)>, o = #t.o<#kept>} : () -> ()",
    );
    expect![[r##"
        #kept = 1 : i8
        #map = affine_map<() -> (2)>
        module {
          "t.a"() <{m = affine_map<() -> (1)>}> {n = #map, o = #t.o<#kept>} : () -> ()
        }
    "##]]
    .assert_eq(&module.to_string());
    expect![[r##"
        #kept = 1 : i8
        module {
          "t.a"() <{m = affine_map<() -> (1)>}> {n = affine_map<() -> (2)>, o = #t.o<#kept>} : () -> ()
        }
    "##]]
    .assert_eq(&module.to_text(PrintOptions { local_scope: true, ..PrintOptions::default() }));
}

#[test]
fn locations_are_kept_even_when_their_aliases_come_last() {
    let text = "func.func @f(%x: i32 loc(#late)) {\n  return loc(fused[#early, \"name\"])\n}\n#late = loc(\"b.c\":3:4)";
    let module = parse(&format!("#early = loc(\"a.c\":1:2)\n{text}"));
    expect![[r##"
        #loc2 = loc("b.c":3:4)
        module {
          func.func @f(%arg0: i32 loc("b.c":3:4)) {
            return loc(#loc5)
          } loc(#loc1)
        } loc(#loc)
        #loc = loc("<string>":0:0)
        #loc1 = loc("<string>":2:1)
        #loc3 = loc("a.c":1:2)
        #loc4 = loc("name")
        #loc5 = loc(fused[#loc3, #loc4])
    "##]]
    .assert_eq(&module.to_text(PrintOptions { debug_info: true, ..PrintOptions::default() }));
}

#[rstest]
#[case("#complex.number<:f16 3.0, -4.5>", "#complex.number<:f16 3.000000e+00, -4.500000e+00> : complex<f16>")]
#[case("#dlti.dl_spec<#dlti.dl_entry<i8, 1>,\n\"k\" = 2.5>", "#dlti.dl_spec<i8 = 1 : i64, \"k\" = 2.500000e+00 : f64>")]
#[case(
    "#dlti.function_pointer_alignment<32, function_dependent = true>",
    "#dlti.function_pointer_alignment<32, function_dependent = true>"
)]
#[case("#acc.declare<implicit = true, dataClause = acc_copy>", "#acc.declare<dataClause =  acc_copy, implicit = true>")]
#[case("#acc.declare<dataClause = acc_no_create, implicit = false>", "#acc.declare<dataClause =  acc_no_create>")]
#[case("-0.0 : f8E8M0FNU", "5.877470e-39 : f8E8M0FNU")]
fn attributes_print_in_their_canonical_form(#[case] text: &str, #[case] expected: &str) {
    let module = parse(&format!("module attributes {{t.a = {text}}} {{}}"));
    assert_eq!(module.root().attribute("t.a").unwrap().display(module.cx()).to_string(), expected);
}

#[rstest]
#[case("affine.load %m[symbol(%r#0), symbol(%r#1)] : memref<4x4xi8>", true)]
#[case("affine.load %m[%r#1, %r#1 + 1] : memref<4x4xi8>", true)]
#[case("affine.load %m[%r#1, %i + %i * 2] : memref<4x4xi8>", false)]
#[case("affine.prefetch %m[%r#0 + %r#1, 0], read, locality<3>, data : memref<4x4xi8>", true)]
#[case("affine.dma_wait %m[%r#0, %r#1], %i : memref<4x4xi8>", true)]
#[case("affine.parallel (%a) = (0) to (min(%r#0, %r#1)) {}", true)]
#[case("affine.parallel (%a, %b) = (%r#0, 0) to (%r#0, %r#1) {}", false)]
#[case(
    "memref.dma_start %m[%i, %i], %m[%i, %i], %i, %m[%i, %i] {a} : memref<4x4xi8>, memref<4x4xi8>, memref<4x4xi8>",
    true
)]
#[case(
    r#""scf.parallel"(%i, %i, %i, %i, %i) <{operandSegmentSizes = array<i32: 2, 2, 1, 0>}> ({
    ^bb0(%a: index):
      scf.reduce
    }) : (index, index, index, index, index) -> ()"#,
    true
)]
#[case(
    r#""affine.parallel"() <{lowerBoundsGroups = dense<1> : tensor<1xi32>, lowerBoundsMap = affine_map<() -> (0)>,
      upperBoundsGroups = dense<1> : tensor<1xi32>, upperBoundsMap = affine_map<() -> (0)>, reductions = [],
      steps = [-9223372036854775808]}> ({
    ^bb0(%a: index):
      affine.yield
    }) : () -> ()"#,
    true
)]
fn custom_syntax_that_mlir_cannot_read_is_not_written(#[case] op: &str, #[case] is_generic: bool) {
    let module = parse(&format!(
        "func.func @f(%m: memref<4x4xi8>, %i: index) {{\n%r:2 = \"t.pair\"() : () -> (index, index)\n{op}\nreturn\n}}"
    ));
    let name = op.trim_start_matches('"').split([' ', '"']).next().unwrap();
    assert_eq!(module.to_string().contains(&format!("\"{name}\"")), is_generic, "{module}");
    module.verify_round_trip().unwrap();
}

#[test]
fn no_alias_captures_a_name_that_opaque_text_left_undefined() {
    let module =
        parse("#a = #t.x<#b, #map>\n#b = 1\n\"t.op\"() {a = #t.y<#b, #a>, m = affine_map<(d0) -> (d0)>} : () -> ()");
    expect![[r##"
        #a = #t.x<#b, #map>
        #map1 = affine_map<(d0) -> (d0)>
        #renamed = 1 : i64
        module {
          "t.op"() {a = #t.y<#renamed, #a>, m = #map1} : () -> ()
        }
    "##]]
    .assert_eq(&module.to_string());
    module.verify_round_trip().unwrap();
}

#[rstest]
fn a_name_is_the_same_at_the_very_end_of_a_file(#[values("0", "1234", "arg7", "x")] name: &str) {
    let module = parse(&format!("%{name} = arith.constant 1 : index\naffine.apply affine_map<(d0) -> (d0)>(%{name})"));
    assert!(module.to_string().contains("affine.apply #map(%c1)"), "{module}");
}

fn with_names(text: &str) -> Module {
    Module::parse_source(&context(), Source::new("names.mlir", text.into()), ParseOptions { keep_names: true }).unwrap()
}

const KEEP: PrintOptions = PrintOptions { generic: false, keep_names: true, ..GENERIC };

#[test]
fn kept_names_print_as_they_were_written() {
    let text = r#"module {
  func.func @f(%size: index, %7: index) -> index {
    %sum = scf.for %i = %7 to %size step %7 iter_args(%acc = %7) -> (index) {
      %sum = arith.addi %acc, %i : index
      scf.yield %sum : index
    }
    %lo, %rest:2 = "t.split"()[^exit] : () -> (i1, i1, i1)
  ^exit:  // pred: ^bb0
    return %sum : index
  }
}
"#;
    assert_eq!(with_names(text).to_text(KEEP), text);
}

#[test]
fn kept_names_that_clash_or_are_illegal_are_mended() {
    let mut module = with_names("func.func @f(%arg1: i1, %b: i1, %c: i1, %d: i1, %e: i1, %0: i1, %g: i1) { return }");
    let body = module.function_mut("f").unwrap();
    let arguments = body.arguments(body.blocks(body.roots()[0])[0]).to_vec();
    for (index, name) in [(1, "arg1"), (2, "two words\"\n"), (3, ""), (4, "9lives"), (6, "0")] {
        body.set_value_name(arguments[index], name);
    }
    let text = module.to_text(KEEP);
    expect![[r#"
        module {
          func.func @f(%arg1: i1, %arg1_0: i1, %two_words22A: i1, %arg0: i1, %_9lives: i1, %0: i1, %arg2: i1) {
            return
          }
        }
    "#]]
    .assert_eq(&text);
    assert!(Module::parse(module.cx(), text).unwrap().root().structurally_equals(module.root()));
}

#[rstest]
#[case("\"t.a\"(%x) : (i32) -> ()", "1: use of undeclared SSA value name '%x'")]
#[case("%x = \"t.a\"() : () -> i32\n%x = \"t.a\"() : () -> i32", "2: redefinition of SSA value '%x'")]
#[case("%x:2 = \"t.a\"() : () -> i32", "1: operation defines 1 results but was provided 2 to bind")]
#[case("%x = \"t.a\"() : () -> i32\n\"t.b\"(%x#1) : (i32) -> ()", "2: reference to invalid result number")]
#[case("\"t.b\"(%x) : (i8) -> ()\n%x = \"t.a\"() : () -> i32", "2: definition of SSA value '%x#0' has type 'i32'")]
#[case("\"t.a\"() ({\n\"t.br\"()[^gone] : () -> ()\n}) : () -> ()", "2: reference to an undefined block")]
#[case("\"t.a\"() : (i32) -> ()", "1: number of operands and types do not match: got 0 operands and 1 types")]
#[case("%0 = arith.adi %a, %a : i32", "1: custom op 'arith.adi' is unknown; did you mean 'arith.addi'?")]
#[case("func.func @f() { retrun }", "1: custom op 'retrun' is unknown; did you mean 'return'?")]
#[case("\"scf.fr\"() : () -> ()", "1: unregistered operation 'scf.fr' found in dialect 'scf'; did you mean 'scf.for'?")]
#[case("\"t.a\"() : () -> () loc(#nowhere)", "1: location alias '#nowhere' was never defined")]
#[case("func.func @f() {\n  return\n", "2: expected operation name in quotes")]
#[case("\n\u{a0}module {}", "2: expected operation name in quotes, but found the character U+00A0")]
fn syntax_errors_are_located(#[case] text: &str, #[case] expected: &str) {
    assert_eq!(error(text), expected);
}

#[test]
fn custom_syntax_of_an_unknown_dialect_says_how_to_get_generic_form() {
    let error = Module::parse(&context(), "%0 = tensor.empty() : tensor<4xf32>").unwrap_err();
    expect![[r#"
        <string>:1:6: error: custom op 'tensor.empty' is unknown
        %0 = tensor.empty() : tensor<4xf32>
             ^
        <string>:1:6: note: this op of the 'tensor' dialect can be read only in generic form: convert the file with `mlir-opt --mlir-print-op-generic`, and pass --allow-unregistered-dialect; or, if the dialect is your own, add it to the context
        %0 = tensor.empty() : tensor<4xf32>
             ^"#]].assert_eq(&error.to_string());
}

#[test]
fn files_as_people_save_them_read_like_clean_ones() {
    let saved = format!("\u{feff}{}", TWO_FUNCTIONS.replace('\n', " // note\r\n").replace("  ", "\t"));
    assert_eq!(parse(&saved).to_string(), parse(TWO_FUNCTIONS).to_string());
}

#[test]
fn no_prefix_of_a_file_makes_the_parser_panic() {
    let text = parse(TWO_FUNCTIONS).to_text(GENERIC) + TWO_FUNCTIONS;
    let cx = context();
    let refused = (0..text.len()).filter(|&end| Module::parse(&cx, &text[..end]).is_err()).count();
    assert!(refused > text.len() * 9 / 10);
}

#[test]
fn nesting_works_up_to_the_limit_and_is_refused_beyond() {
    let nest = |depth: usize| format!("{}{}", "\"t.n\"() ({\n".repeat(depth), "}) : () -> ()\n".repeat(depth));
    let module = parse(&nest(MAX_REGION_DEPTH));
    assert!(Module::parse(module.cx(), module.to_string()).unwrap().root().structurally_equals(module.root()));
    assert!(error(&nest(100_000)).ends_with("regions are nested more than 2000 deep"));
}

/// Many small functions and one large one, with `extra` in the middle.
fn large_module(extra: &str) -> String {
    let mut text = String::new();
    for index in 0..1200 {
        let map = format!("affine_map<(d0) -> (d0 + {})>", index * 7 % 50);
        let ops = format!("  %0 = arith.addi %x, %x {{map = {map}}} : i32 loc(#end)\n");
        let repeated = "  \"t.op\"(%0) : (i32) -> ()\n".repeat(if index == 600 { 17_000 } else { 2 });
        write!(
            text,
            "func.func @f{index}(%x: i32) {{\n{ops}{repeated}{}  return\n}}\n",
            if index == 700 { extra } else { "" }
        )
        .unwrap();
    }
    text + "#end = loc(\"end\")\n"
}

fn on_threads<R: Send>(threads: usize, work: impl FnOnce() -> R + Send) -> R {
    rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(work)
}

#[rstest]
#[case::plain("")]
#[case::misleading_braces("  \"t.op\"() {text = \"} // }\"} : () -> () // {\n")]
fn any_thread_count_gives_the_same_bytes(#[case] extra: &str) {
    let text = large_module(extra);
    let print = || {
        let module = parse(&text);
        [module.to_text(GENERIC), module.to_text(PrintOptions { debug_info: true, ..PrintOptions::default() })]
    };
    let serial = on_threads(1, print);
    assert_eq!(serial[0].matches("\"func.return\"").count(), 1200);
    assert!(serial == on_threads(4, print));
}

#[rstest]
#[case("  %1 = arith.addi %x : i32\n", "expected ','")]
#[case("  %1 = arith.addi %2, %x : i32\n  %2 = arith.addi %x, %x : i32\n", "operand #0 does not dominate this use")]
fn any_thread_count_gives_the_same_error(#[case] extra: &str, #[case] message: &str) {
    let text = large_module(extra);
    let line = text[..text.find(extra).unwrap()].lines().count() + 1;
    for threads in [1, 4] {
        assert_eq!(on_threads(threads, || error(&text)), format!("{line}: {message}"));
    }
}

#[test]
fn an_op_may_have_the_name_of_a_dialect() {
    for op in [r#""func"() : () -> ()"#, r#""index."() : () -> ()"#] {
        assert!(parse(op).to_string().contains(op));
    }
}

#[test]
fn an_op_without_operands_needs_no_segment_sizes() {
    let module = parse(r#"%0 = "memref.alloc"() : () -> memref<2xf32>"#);
    assert!(module.to_text(GENERIC).contains("<{operandSegmentSizes = array<i32: 0, 0>}>"));
}

#[test]
fn a_function_avoids_the_names_around_it_but_not_those_of_other_modules() {
    let constants = |numbers: &[i32]| -> String {
        numbers
            .iter()
            .map(|number| format!("%n{number}_{} = arith.constant {number} : index\n", numbers.len()))
            .collect()
    };
    let (function, top) = (format!("func.func @f() {{ {} return }}", constants(&[1, 2, 3])), constants(&[1]));
    let text = format!("{top} module {{ {} {function} }} module {{ {} {function} }}", constants(&[2]), constants(&[3]));
    let printed = parse(&text).to_string();
    let names: Vec<_> = printed.split_whitespace().filter(|word| word.starts_with('%')).collect();
    assert_eq!(names, ["%c1", "%c2", "%c1_0", "%c2_1", "%c3", "%c3", "%c1_0", "%c2", "%c3_1"]);
}
