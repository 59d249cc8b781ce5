//! Arguments and results as text.

use std::fmt;

use oxlir_ir::interpret::{Interpreter, Stop, Val};
use oxlir_ir::{Context, DYNAMIC, Type, with_stack};

/// A value that belongs to no interpreter.
pub(super) enum Literal {
    Scalar(Val),
    /// A memref, written as nested lists. `elements` are in row-major order.
    Array {
        element: Type,
        sizes: Vec<i64>,
        elements: Vec<Val>,
    },
}

impl Literal {
    pub fn parse(cx: &Context, ty: Type, text: &str) -> Option<Self> {
        let Some(memref) = ty.as_memref(cx) else { return Val::parse(cx, ty, text).map(Self::Scalar) };
        let (element, mut sizes, mut elements) = (memref.element, memref.shape.to_vec(), Vec::new());
        let rest =
            read_lists(text, &mut sizes, &mut |word| Val::parse(cx, element, word).map(|value| elements.push(value)))?;
        // Nothing tells the sizes within an empty list.
        sizes.iter_mut().filter(|size| **size == DYNAMIC).for_each(|size| *size = 0);
        rest.is_empty().then_some(Self::Array { element, sizes, elements })
    }

    pub fn to_val(&self, interpreter: &mut Interpreter<'_>) -> Result<Val, Stop> {
        match self {
            Self::Scalar(value) => Ok(*value),
            Self::Array { element, sizes, elements } => {
                interpreter.buffer(*element, sizes, elements.iter().copied()).map(Val::Buffer)
            }
        }
    }

    pub fn from_val(interpreter: &Interpreter<'_>, value: Val) -> Result<Self, Stop> {
        let Val::Buffer(buffer) = value else { return Ok(Self::Scalar(value)) };
        let (sizes, elements) = (interpreter.sizes(buffer)?.to_vec(), interpreter.read(buffer)?);
        Ok(Self::Array { element: buffer.element_type(), sizes, elements })
    }
}

/// Reads lists that nest once for each of `sizes`, settles the dynamic sizes, and returns the rest of `text`.
fn read_lists<'a>(text: &'a str, sizes: &mut [i64], element: &mut dyn FnMut(&str) -> Option<()>) -> Option<&'a str> {
    let Some((size, inner)) = sizes.split_first_mut() else {
        let (word, rest) = text.split_at(text.find([',', ']']).unwrap_or(text.len()));
        return element(word.trim()).map(|()| rest);
    };
    let (mut rest, mut count) = (text.trim_start().strip_prefix('[')?.trim_start(), 0);
    while !rest.starts_with(']') {
        let item = if count == 0 { rest } else { rest.strip_prefix(',')? };
        rest = with_stack(|| read_lists(item, inner, element))?;
        count += 1;
    }
    let stated = std::mem::replace(size, count);
    (stated == DYNAMIC || stated == count).then(|| rest[1..].trim_start())
}

fn write_lists(f: &mut fmt::Formatter<'_>, sizes: &[i64], elements: &[Val]) -> fmt::Result {
    let Some((&size, inner)) = sizes.split_first() else { return write!(f, "{}", elements[0]) };
    f.write_str("[")?;
    for (position, part) in elements.chunks((elements.len() / size.max(1) as usize).max(1)).enumerate() {
        f.write_str(if position == 0 { "" } else { ", " })?;
        with_stack(|| write_lists(f, inner, part))?;
    }
    f.write_str("]")
}

impl fmt::Display for Literal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Scalar(value) => value.fmt(f),
            Self::Array { sizes, elements, .. } => write_lists(f, sizes, elements),
        }
    }
}
