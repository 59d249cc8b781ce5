//! The attributes of the `dlti` dialect, with which modules describe their target.

use oxlir_ir::text::{Reader, Writer};
use oxlir_ir::{AnyAttr, ArrayAttr, Attribute, Dialect, Result, dialect_attr};

/// The dialect. Its other attributes pass through as text.
pub static DIALECT: Dialect = Dialect {
    name: "dlti",
    attributes: &[Entry::DEF, Map::DEF, DataLayoutSpec::DEF, TargetSystemSpec::DEF, TargetDeviceSpec::DEF],
    open: true,
    ..Dialect::EMPTY
};

/// `#dlti.dl_entry<key, value>`, whose key is a string or a type.
#[dialect_attr("dlti.dl_entry", format = "`<` $key `,` $value `>`")]
pub struct Entry {
    key: AnyAttr,
    value: AnyAttr,
}

/// `<key = value, ...>`, as an array of [`Entry`]. An entry may also be written in full.
fn parse_entries(reader: &mut Reader<'_>) -> Result<Attribute> {
    let cx = reader.cx();
    let entries = reader.list(*b"<>", "", |reader| {
        let key = reader.attribute()?;
        if Entry::cast(cx, key).is_some() {
            return Ok(key);
        }
        reader.expect(b'=')?;
        Ok(Entry::new(cx, key, reader.attribute()?))
    })?;
    Ok(Attribute::array(cx, &entries))
}

fn print_entries(writer: &mut Writer<'_>, entries: Attribute) {
    let cx = writer.cx();
    writer.list(*b"<>", entries.as_array(cx).unwrap_or_default(), |writer, &attr| match Entry::cast(cx, attr) {
        Some(entry) => {
            writer.attr(entry.key(cx));
            writer.str(" = ");
            writer.attr(entry.value(cx));
        }
        None => writer.attr(attr),
    });
}

macro_rules! tables {
    ($($(#[$doc:meta])* $view:ident = $name:literal;)*) => {$(
        $(#[$doc])*
        #[dialect_attr(
            $name,
            parse = |reader: &mut Reader<'_>| parse_entries(reader).map(|entries| Some($view::new(reader.cx(), entries))),
            print = |writer: &mut Writer<'_>, table: $view| print_entries(writer, table.entries(writer.cx()))
        )]
        pub struct $view {
            /// An array of [`Entry`].
            entries: ArrayAttr,
        }
    )*};
}

tables! {
    /// Any keys and values.
    Map = "dlti.map";
    /// The sizes and alignments of types.
    DataLayoutSpec = "dlti.dl_spec";
    /// A [`TargetDeviceSpec`] for each device's name.
    TargetSystemSpec = "dlti.target_system_spec";
    /// The properties of one device.
    TargetDeviceSpec = "dlti.target_device_spec";
}
