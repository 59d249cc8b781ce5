//! What the manual says stays true. `UPDATE_EXPECT=1` rewrites the generated pages.

use std::fs;
use std::path::{Path, PathBuf};

use expect_test::expect_file;
use oxlir::reference;

const README: &str = include_str!("../../README.md");

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// The Markdown files directly in `folder`.
fn pages(folder: &str) -> Vec<PathBuf> {
    let paths = fs::read_dir(root().join(folder)).unwrap().map(|entry| entry.unwrap().path());
    paths.filter(|path| path.extension().is_some_and(|extension| extension == "md")).collect()
}

#[test]
fn the_reference_follows_the_declarations() {
    let check = |name: &str, text: &str| expect_file![root().join(format!("docs/reference/{name}.md"))].assert_eq(text);
    let registry = oxlir::dialects::registry();
    let mut index = String::from(
        "# Reference\n\nThese pages are generated from the declarations: `UPDATE_EXPECT=1 cargo test --test driver manual`.\n\n\
         [Passes and their options](passes.md)\n\n| Dialect | Ops | Types | Attributes |\n|---|---|---|---|\n",
    );
    for dialect in registry.dialects() {
        check(dialect.name, &reference::dialect(&registry, dialect));
        let (name, ops, types, attributes) =
            (dialect.name, dialect.ops.len(), dialect.types.len(), dialect.attributes.len());
        index += &format!("| [`{name}`]({name}.md) | {ops} | {types} | {attributes} |\n");
    }
    check("passes", &reference::passes(&oxlir::passes::registry()));
    check("README", &index);
    assert_eq!(pages("docs/reference").len(), registry.dialects().count() + 2, "a page has outlived its dialect");
}

/// The README's code blocks in `language`.
#[cfg(feature = "cli")]
fn blocks(language: &str) -> Vec<&'static str> {
    README
        .split("```")
        .skip(1)
        .step_by(2)
        .filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n'))
        .collect()
}

#[test]
#[cfg(feature = "cli")]
fn the_readmes_first_command_does_what_it_shows() {
    let command = blocks("sh")[0].lines().next().unwrap();
    let arguments: Vec<_> = command.strip_prefix("cargo run --release -- ").unwrap().split(' ').collect();
    let mut tool = std::process::Command::new(env!("CARGO_BIN_EXE_oxlir-opt"));
    let output = String::from_utf8(tool.current_dir(root()).args(&arguments).output().unwrap().stdout).unwrap();
    let input = fs::read_to_string(root().join(arguments[0])).unwrap();
    let unindented = |text: &str| text.lines().map(str::trim).collect::<Vec<_>>().join("\n");
    let [before, after] = blocks("mlir")[..] else { panic!("the README shows a before and an after") };
    for (whole, excerpt) in [(input, before), (output, after)] {
        assert!(unindented(&whole).contains(&unindented(excerpt)), "the README's\n{excerpt}\nis not in\n{whole}");
    }
    assert!(before.contains("muli") && !after.contains("muli"));
}

/// `cargo fmt --check` holds the file to rustfmt's defaults, through the empty settings beside it.
#[test]
fn a_first_dialect_takes_at_most_sixty_lines() {
    assert!(include_str!("../../examples/dialect/rustfmt.toml").lines().all(|line| line.starts_with('#')));
    assert!(include_str!("../../examples/dialect/main.rs").lines().count() <= 60);
}

#[test]
fn every_page_is_listed_and_its_rust_is_compiled() {
    for page in pages("docs") {
        let name = format!("docs/{}", page.file_name().unwrap().display());
        assert!(README.contains(&format!("]({name})")), "the README does not list {name}");
        let has_rust = fs::read_to_string(&page).unwrap().contains("```rust");
        assert!(
            !has_rust || include_str!("../../src/oxlir/lib.rs").contains(&name),
            "{name} is not among the doc tests"
        );
    }
}

/// The fragment that links to a heading.
fn anchor(heading: &str) -> String {
    let kept = heading.trim_start_matches('#').trim().chars().filter(|&c| c.is_alphanumeric() || " -_".contains(c));
    kept.collect::<String>().replace(' ', "-").to_lowercase()
}

#[test]
fn links_lead_somewhere() {
    for page in [".", "docs", "docs/reference"].into_iter().flat_map(pages) {
        let text = fs::read_to_string(&page).unwrap();
        let prose: String = text.split('`').step_by(2).collect();
        let links = prose.split("](").skip(1).filter_map(|rest| Some(rest.split_once(')')?.0));
        for link in links.filter(|link| !link.contains("://")) {
            let (file, fragment) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let has_heading = |text: String| text.lines().any(|line| line.starts_with('#') && anchor(line) == fragment);
            let found =
                if fragment.is_empty() { target.exists() } else { fs::read_to_string(target).is_ok_and(has_heading) };
            assert!(found, "{} links to {link}", page.display());
        }
    }
}
