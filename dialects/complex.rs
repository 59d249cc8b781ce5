//! The one attribute of the `complex` dialect.

use oxlir_ir::text::{Reader, Writer};
use oxlir_ir::{Attribute, Dialect, Result, Type, TypeAttr, TypedAttr, dialect_attr};

/// The dialect. Its ops pass through in generic form.
pub static DIALECT: Dialect = Dialect { name: "complex", attributes: &[Number::DEF], open: true, ..Dialect::EMPTY };

/// `#complex.number<:f32 1.0, 0.5> : complex<f32>`.
#[dialect_attr("complex.number", parse = parse_number, print = print_number)]
pub struct Number {
    real: TypedAttr,
    imaginary: TypedAttr,
    self_type: TypeAttr,
}

fn parse_number(reader: &mut Reader<'_>) -> Result<Option<Attribute>> {
    reader.expect(b'<')?;
    reader.expect(b':')?;
    let (cx, start, element) = (reader.cx(), reader.offset(), reader.ty()?);
    let mut part = |end| {
        let value = reader.attribute_of_type(element)?;
        value.as_float_bits(cx).ok_or_else(|| reader.error_at(start, "expected a float type and two floats"))?;
        reader.expect(end).map(|()| value)
    };
    Ok(Some(Number::new(cx, part(b',')?, part(b'>')?, Type::complex(cx, element))))
}

fn print_number(writer: &mut Writer<'_>, number: Number) {
    let cx = writer.cx();
    writer.str("<:");
    writer.ty(number.real(cx).ty(cx).unwrap_or(Type::NONE));
    writer.byte(b' ');
    writer.comma_separated([number.real(cx), number.imaginary(cx)], Writer::attr_without_type);
    writer.byte(b'>');
}
