//! Files that are cut short, or saved in other ways.

use rstest::rstest;

use super::parse;

const FILE: &str = r#"#map = affine_map<(d0)[s0] -> (d0 floordiv 2 + s0)>
#other = #t.config<layout = #map,
  name = "caf@">
module attributes {t.config = #other, t.text = "caf@\n"} {
  memref.global constant @g : memref<2xf32> = dense<[1.5, -2.0e3]>
  // caf@
  func.func @f(%n: index, %m: memref<?xf32, strided<[2], offset: ?>>) -> !llvm.struct<(i8, ptr)> {
    affine.for %i = 0 to #map(%n)[%n] {
      %x = affine.load %m[%i + 1] : memref<?xf32, strided<[2], offset: ?>> loc(fused["a":1:2, "b"])
    }
    %r:2 = "t.op"(%n) <{sizes = array<i32: 1, 2>}> ({
    ^entry(%k: i1):
      cf.cond_br %k, ^end, ^end
    ^end:
      "t.end"() : () -> ()
    }) : (index) -> (i1, !llvm.struct<(i8, ptr)>)
    return %r#1 : !llvm.struct<(i8, ptr)>
  }
}
"#;

/// The file with `letter` in a comment, a string and the text of an unknown attribute.
fn spelled(letter: &[u8]) -> Vec<u8> {
    FILE.split("caf@").map(str::as_bytes).collect::<Vec<_>>().join(&[b"caf", letter].concat()[..])
}

#[test]
fn a_cut_at_any_byte_of_the_module_gives_a_located_error() {
    let (text, start) = (spelled("é".as_bytes()), FILE.find("module").unwrap() + 2);
    for end in 0..text.len() - 1 {
        match parse(&text[..end]) {
            Ok(_) => assert!(end <= start, "accepted up to byte {end}"),
            Err(error) => assert!(error.position().is_some_and(|place| place.line > 0), "{error}"),
        }
    }
}

#[test]
fn the_quote_of_a_long_line_is_clipped() {
    let error = parse(format!("{0}?{0}", "module {} ".repeat(1000))).unwrap_err().to_string();
    let quote = error.lines().nth(1).unwrap();
    assert!(quote.len() < 400 && quote.starts_with("...") && quote.contains('?') && quote.ends_with("..."), "{error}");
}

#[rstest]
#[case::crlf(|text: &str| text.replace('\n', "\r\n"))]
#[case::byte_order_mark(|text: &str| format!("\u{feff}{text}"))]
#[case::tabs(|text: &str| text.replace("    ", "\t"))]
#[case::no_last_line_break(|text: &str| text.trim_end().into())]
#[case::a_comment_without_a_line_break(|text: &str| format!("{text}// end"))]
fn other_ways_to_save_a_file_read_the_same(#[case] save: fn(&str) -> String) {
    assert_eq!(parse(save(FILE)).unwrap().to_string(), parse(FILE).unwrap().to_string());
}

#[test]
fn bytes_that_are_not_utf8_are_kept_as_escapes() {
    let text = parse(spelled(b"\xe9")).unwrap().to_string();
    assert_eq!(text, parse(spelled(br"\E9")).unwrap().to_string());
    assert_eq!(text.matches(r"caf\E9").count(), 2);
}
