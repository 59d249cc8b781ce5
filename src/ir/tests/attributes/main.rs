//! Types, attributes, affine maps and diagnostics, through their text and their API.

extern crate oxlir_ir as oxlir;

mod affine;
mod builtin;
mod declared;
mod files;
mod model;

use std::fmt::Write;

use oxlir_ir::text::{Aliases, Reader, Writer};
use oxlir_ir::{Attribute, Context, Registry, Result, Source};

fn context() -> Context {
    Context::new(Registry::default())
}

fn reader<'a>(cx: &'a Context, text: &str) -> Reader<'a> {
    Reader::new(cx, cx.add_source(Source::new("in", text.into()))).unwrap()
}

fn read(cx: &Context, text: &str) -> Result<Attribute> {
    let mut reader = reader(cx, text);
    let attr = reader.attribute()?;
    if reader.at_end() { Ok(attr) } else { Err(reader.error("text is left over")) }
}

/// Checks that `text` prints as `printed`, which reads back as the same attribute.
#[track_caller]
fn check_in(cx: &Context, text: &str, printed: &str) {
    let attr = read(cx, text).unwrap();
    assert_eq!(attr.display(cx).to_string(), printed);
    assert_eq!(read(cx, printed).unwrap(), attr, "{printed}");
}

#[track_caller]
fn check_error_in(cx: &Context, text: &str, message: &str) {
    let error = read(cx, text).expect_err(text);
    assert!(error.message().contains(message), "{text}: {error}");
}

/// Reads and prints a file of definitions, metadata, `use attribute` and `at location`.
fn reprint(cx: &Context, text: &str) -> Result<String> {
    let (mut reader, mut uses) = (reader(cx, text), Vec::new());
    while !reader.at_end() {
        match reader.identifier() {
            Some("use") => uses.push(("use", reader.attribute()?)),
            Some(_) => uses.push(("at", reader.location_body()?)),
            None if reader.at("{-#") => reader.file_metadata()?,
            None => reader.alias_definition()?,
        }
    }
    let print_uses = |writer: &mut Writer| {
        for &(keyword, attr) in &uses {
            write!(writer, "{keyword} ").unwrap();
            if keyword == "use" {
                writer.attr(attr)
            } else {
                writer.location(attr)
            }
            writer.byte(b'\n');
        }
    };
    let mut dry_run = Writer::collecting(cx);
    print_uses(&mut dry_run);
    let aliases = Aliases::assign(cx, [dry_run.into_mentions()], false);
    let mut writer = Writer::new(cx, &aliases);
    writer.leading_definitions();
    print_uses(&mut writer);
    writer.trailing_definitions();
    writer.file_metadata(&reader.finish()?);
    Ok(String::from_utf8(writer.out).unwrap())
}
