//! Aliases, distinct numbers and resources.

use expect_test::{Expect, expect};
use oxlir_ir::text::{Aliases, Writer};

use crate::{context, reader, reprint};

fn check(text: &str, expected: Expect) {
    expected.assert_eq(&reprint(&context(), text).unwrap());
}

#[test]
fn aliases_are_ordered_by_depth_then_name_then_use() {
    check(
        r#"#mine = affine_map<(i) -> (i + 1)>
        use affine_set<(i) : (i >= 0)>
        at "call"("a.c":1:2)
        use [distinct[7]<>, distinct[3]<#mine>, memref<2xf32, affine_map<(i) -> (i * 2)>>]
        use loc("a.c":1:2)"#,
        expect![[r##"
            #loc = loc("a.c":1:2)
            #map = affine_map<(d0) -> (d0 + 1)>
            #map1 = affine_map<(d0) -> (d0 * 2)>
            #set = affine_set<(d0) : (d0 >= 0)>
            #distinct = distinct[0]<#map>
            use #set
            at loc(#loc1)
            use [distinct[1]<>, #distinct, memref<2xf32, #map1>]
            use #loc
            #loc1 = loc("call"(#loc))
        "##]],
    );
}

#[test]
fn opaque_text_keeps_its_aliases_and_numbers() {
    check(
        r##"#map = affine_map<(i) -> (i + 1)>
        #unused = 1
        !cell = !other.cell<#map, distinct[0]<>>
        #inner = [affine_map<(i) -> (i + 2)>]
        use [affine_map<(i) -> (i + 3)>, distinct[9]<>, #map]
        use #other.outer<!cell, #inner, "#unused", #undefined, dense_resource<blob>>
        {-# dialect_resources: {builtin: {unused: "0x0100000000", blob: "0x04000000ab"}},
            external_resources: {tool: {on: true, "the name": "x"}} #-}"##,
        expect![[r##"
            #map = affine_map<(d0) -> (d0 + 1)>
            #map1 = affine_map<(d0) -> (d0 + 3)>
            #map2 = affine_map<(d0) -> (d0 + 2)>
            !cell = !other.cell<#map, distinct[0]<>>
            #inner = [#map2]
            use [#map1, distinct[1]<>, #map]
            use #other.outer<!cell, #inner, "#unused", #undefined, dense_resource<blob>>

            {-#
              dialect_resources: {
                builtin: {
                  blob: "0x04000000AB"
                }
              },
              external_resources: {
                tool: {
                  on: true,
                  "the name": "x"
                }
              }
            #-}
        "##]],
    );
}

#[test]
fn names_that_clash_between_sources_are_changed() {
    let cx = &context();
    let attrs = [1, 2].map(|value| {
        let mut reader = reader(cx, &format!("#a = {value} : i8 #other.of<#a, distinct[0]<>>"));
        reader.alias_definition().unwrap();
        reader.attribute().unwrap()
    });
    let mut dry_run = Writer::collecting(cx);
    dry_run.comma_separated(attrs, Writer::attr);
    let aliases = Aliases::assign(cx, [dry_run.into_mentions()], false);
    let mut writer = Writer::new(cx, &aliases);
    writer.leading_definitions();
    writer.comma_separated(attrs, Writer::attr);
    expect![[r#"
        #a = 1 : i8
        #renamed = 2 : i8
        #other.of<#a, distinct[0]<>>, #other.of<#renamed, distinct[1]<>>"#]]
    .assert_eq(str::from_utf8(&writer.out).unwrap());
}

#[test]
fn an_alias_counts_only_after_its_definition() {
    let cx = context();
    let mut reader = reader(&cx, "tuple<!a> !a = i8 tuple<!a>");
    reader.seek("tuple<!a>".len());
    reader.alias_definition().unwrap();
    let mut fork = reader.fork();
    assert_eq!(fork.ty().unwrap().display(&cx).to_string(), "tuple<i8>");
    fork.seek(0);
    assert_eq!(fork.ty().unwrap_err().message(), "undefined symbol alias id 'a'");
}

/// Defines `#a0` to `#a{length}`, each by `link` with `@` for the one before, and uses the last.
fn chain(length: usize, link: &str) -> String {
    let links = (0..length).map(|index| format!("#a{} = {}\n", index + 1, link.replace('@', &format!("#a{index}"))));
    format!("#a0 = unit\n{}use #a{length}", links.collect::<String>())
}

#[test]
fn chains_of_aliases_are_limited_only_if_they_are_printed_in_place() {
    let cx = context();
    assert!(reprint(&cx, &chain(60, "[@, @]")).unwrap_err().message().contains("expands to more than"));
    assert!(reprint(&cx, &chain(5000, "[@]")).unwrap_err().message().contains("may nest at most"));
    assert_eq!(reprint(&cx, &chain(5000, "#other.pair<@, @>")).unwrap().lines().count(), 5001);
}

#[test]
fn invalid_definitions_are_refused() {
    for (text, message) in [
        ("#a = 1 #a = 2", "redefinition of attribute alias id 'a'"),
        ("!a.b = i1", "reserved for dialect-defined names"),
        ("#a = 1 at #a", "expected location attribute"),
        ("{-# other: {} #-}", "unknown key 'other'"),
        ("{-# dialect_resources: {builtin: {a: \"0x03000000\"}} #-}", "non-power-of-2"),
    ] {
        let error = reprint(&context(), text).unwrap_err();
        assert!(error.message().contains(message), "{error}");
    }
}
