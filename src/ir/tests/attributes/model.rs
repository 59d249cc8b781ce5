//! Interning, queries, locations and diagnostics.

use expect_test::expect;
use oxlir_ir::text::Reader;
use oxlir_ir::*;

use crate::{context, read, reader};

#[test]
fn handles_are_small() {
    assert_eq!([size_of::<Option<Type>>(), size_of::<Option<Attribute>>(), size_of::<Location>()], [4, 4, 8]);
    assert_eq!(size_of::<Result<()>>(), size_of::<usize>());
}

#[test]
fn threads_agree_on_ids() {
    let cx = &context();
    let make =
        || (0..2000).map(|size| Attribute::of_type(cx, Type::memref(cx, &[size], Type::F32))).collect::<Vec<_>>();
    let (first, second) = std::thread::scope(|scope| {
        let other = scope.spawn(make);
        (make(), other.join().unwrap())
    });
    assert_eq!(first, second);
}

#[test]
fn integers_wrap_to_their_type() {
    let cx = &context();
    let unsigned = |width| Type::int_with(cx, width, Signedness::Unsigned);
    assert_eq!(Attribute::int(cx, Type::int(cx, 1), 3), Attribute::TRUE);
    assert_eq!(Attribute::int(cx, Type::I8, 200).as_int(cx), Some(-56));
    assert_eq!(Attribute::int(cx, unsigned(8), -1).as_int(cx), Some(255));
    assert_eq!(Attribute::int(cx, unsigned(64), -1).as_int(cx), None);
    assert_eq!(Attribute::int(cx, unsigned(65), -1), read(cx, "36893488147419103231 : ui65").unwrap());
}

#[test]
fn dense_elements_are_read_one_by_one() {
    let cx = &context();
    let [half, two] = [0.5, 2.0].map(|value| Attribute::float(cx, Type::BF16, value));
    let ty = Type::vector(cx, &[2], Type::BF16);
    let table = Attribute::dense(cx, ty, &[half, two]);
    assert_eq!([0, 1, 2].map(|index| table.as_dense(cx).unwrap().get(cx, index)), [Some(half), Some(two), None]);
    assert_eq!(table.splat_value(cx), None);
    let splat = Attribute::dense(cx, ty, &[two, two]);
    assert_eq!(splat.splat_value(cx).unwrap().as_f64(cx), Some(2.0));
    assert_eq!(splat.as_dense(cx).unwrap().numbers(cx).count(), 2);
}

#[test]
fn the_last_entry_of_a_name_counts() {
    let cx = &context();
    let entries = [("b", Attribute::TRUE), ("a", Attribute::UNIT), ("b", Attribute::FALSE)];
    let dictionary = Attribute::dictionary(cx, entries.map(|(name, value)| NamedAttr::new(cx, name, value)));
    assert_eq!(dictionary.display(cx).to_string(), "{a, b = false}");
    assert_eq!([dictionary.get(cx, "b"), dictionary.get(cx, "c")], [Some(Attribute::FALSE), None]);
}

#[test]
fn a_dry_run_is_needed_once_something_has_an_alias() {
    let cx = &context();
    read(cx, "[memref<4xf32, strided<[2]>>, #other.a]").unwrap();
    assert!(!cx.may_need_aliases());
    Attribute::affine_map(cx, AffineMap::identity(1));
    assert!(cx.may_need_aliases());
}

#[test]
fn diagnostics_show_the_line_and_notes() {
    let cx = &context();
    let source = cx.add_source(Source::new("a.mlir", "\u{feff}\t[1 // one\r\n\r\n 2]".into()).starting_at_line(10));
    let named = Location::from_attr(read(cx, r#"loc(fused["x", "y"("b.c":3:4)])"#).unwrap());
    let error = Reader::new(cx, source).unwrap().attribute().unwrap_err();
    let error = error.with_note(cx, named, "from here").with_note(cx, Location::UNKNOWN, "from nowhere");
    expect![[r#"
        a.mlir:10:4: error: expected ']'
        	[1 // one
        	  ^
        b.c:3:4: note: from here
        note: from nowhere"#]]
    .assert_eq(&error.to_string());
}

#[test]
fn a_long_line_is_cut_around_the_caret() {
    let cx = &context();
    let error = reader(cx, &format!("[{0}?{0}]", "1, ".repeat(10_000))).attribute().unwrap_err();
    assert_eq!(error.position().unwrap().column, 30_001);
    assert!(error.to_string().len() < 600, "{error}");
}

#[test]
fn rust_call_sites_are_locations() {
    let cx = &context();
    let site = std::panic::Location::caller();
    let expected = Attribute::file_location(cx, site.file(), site.line(), site.column());
    assert_eq!(cx.caller_location(site).to_attr(cx), expected);
}

#[test]
fn utf16_is_named_as_the_cause() {
    let cx = &context();
    let source = cx.add_source(Source::new("a.mlir", b"\xff\xfei\x001\x00".into()));
    assert!(Reader::new(cx, source).err().unwrap().message().contains("UTF-16"));
}

fn sparse_bytes(cx: &Context, coordinates: &[i64], values: &[u8]) -> Attribute {
    let list = Type::tensor(cx, &[values.len() as i64], Type::I8);
    let values = Attribute::dense_from_bytes(cx, list, values.into()).unwrap();
    Attribute::sparse(cx, Type::tensor(cx, &[2, 3], Type::I8), coordinates, values)
}

#[test]
fn built_sparse_attributes_equal_those_that_are_read() {
    let cx = &context();
    let read = |text| reader(cx, text).attribute().unwrap();
    assert_eq!(sparse_bytes(cx, &[0, 1, 1, 2], &[5, 6]), read("sparse<[[0, 1], [1, 2]], [5, 6]> : tensor<2x3xi8>"));
    assert_eq!(sparse_bytes(cx, &[], &[]), read("sparse<> : tensor<2x3xi8>"));
}

#[test]
#[should_panic = "must lie within the shape"]
fn sparse_coordinates_are_checked() {
    sparse_bytes(&context(), &[2, 0], &[5]);
}

#[test]
fn a_built_resource_is_written_with_its_blob() {
    let cx = &context();
    let mut module = Module::new(cx);
    let (root, weights) = (module.root().id, Attribute::dense_resource(cx, Type::tensor(cx, &[2], Type::I8), "w"));
    module.top_mut().set_attribute(root, "t.weights", Some(weights));
    module.metadata_mut().set_blob("w", 1, [7, 8]);
    let copy = Module::parse(cx, module.to_string()).unwrap();
    assert_eq!(copy.root().attribute("t.weights"), Some(weights));
    assert_eq!(copy.metadata().blob(b"w"), Some(&[7, 8][..]));
}

#[test]
#[should_panic = "whole elements"]
fn a_dense_array_drops_no_bytes() {
    Attribute::dense_array(&context(), Type::I32, vec![1, 0, 0, 0, 5]);
}
