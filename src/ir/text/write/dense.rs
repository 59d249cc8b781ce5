//! Dense and sparse elements, and dense arrays.

use smallvec::{SmallVec, smallvec};

use super::Writer;
use crate::text::{MAX_NESTING, chars};
use crate::{AttrKind, Attribute, DenseArray, DenseElements, Number, NumberLayout, Type};

/// With more elements than this, numbers are written as one hexadecimal string.
const MOST_LISTED: usize = 100;

impl Writer<'_> {
    /// Appends what stands inside `dense<...>`.
    pub(super) fn elements(&mut self, attr: Attribute, allow_hex: bool) {
        match attr.kind(self.cx) {
            AttrKind::Dense(dense) => self.numbers(dense, allow_hex),
            AttrKind::DenseStrings { ty, strings } => self.nested_lists(*ty, strings.iter().copied(), Self::attr),
            _ => unreachable!("sparse elements are made of dense ones"),
        }
    }

    pub(super) fn sparse_elements(&mut self, indices: Attribute, values: Attribute) {
        if indices.ty(self.cx).and_then(|ty| ty.element_count(self.cx)) != Some(0) {
            self.elements(indices, false);
            self.str(", ");
            self.elements(values, true);
        }
    }

    fn numbers(&mut self, dense: &DenseElements, allow_hex: bool) {
        let (layout, parts) = dense.layout(self.cx);
        let elements = dense.bytes().chunks_exact(layout.size() * parts);
        let lists_are_readable = || dense.ty().shape(self.cx).is_none_or(|shape| shape.len() <= MAX_NESTING);
        if !allow_hex || elements.len() <= 1 || elements.len() <= MOST_LISTED && lists_are_readable() {
            self.nested_lists(dense.ty(), elements, |writer, bytes| {
                if parts == 1 {
                    return writer.number(layout, &layout.read(bytes));
                }
                for (opening, part) in [b'(', b','].into_iter().zip(bytes.chunks_exact(layout.size())) {
                    writer.byte(opening);
                    writer.number(layout, &layout.read(part));
                }
                writer.byte(b')');
            });
        } else if layout.width == 1 && parts == 1 {
            let pack = |bits: &[u8]| bits.iter().rev().fold(0, |byte, bit| byte << 1 | bit & 1);
            self.hex_string(&[&dense.bytes().chunks(8).map(pack).collect::<Vec<_>>()]);
        } else {
            self.hex_string(&[dense.bytes()]);
        }
    }

    /// Appends one element bare, and more in lists of the shape of `ty`.
    fn nested_lists<T>(
        &mut self,
        ty: Type,
        elements: impl ExactSizeIterator<Item = T>,
        mut write: impl FnMut(&mut Self, T),
    ) {
        let shape = if elements.len() == 1 { &[] } else { ty.shape(self.cx).unwrap_or_default() };
        let mut position: SmallVec<[i64; 6]> = smallvec![0; shape.len()];
        let mut closed = shape.len();
        self.comma_separated(elements, |writer, element| {
            (0..closed).for_each(|_| writer.byte(b'['));
            write(writer, element);
            closed = 0;
            for (index, &size) in position.iter_mut().zip(shape).rev() {
                *index += 1;
                if *index < size {
                    break;
                }
                *index = 0;
                closed += 1;
                writer.byte(b']');
            }
        });
    }

    #[inline]
    fn number(&mut self, layout: NumberLayout, number: &Number) {
        match number {
            Number::Int(value) if layout.width == 1 => self.bool(value.to_i64() != Some(0)),
            Number::Int(value) => self.wide_int(value),
            Number::Float(format, bits) => drop(self.float(*format, *bits)),
        }
    }

    /// Appends `"0x..."` with the bytes of all `pieces`.
    pub(super) fn hex_string(&mut self, pieces: &[&[u8]]) {
        self.str("\"0x");
        for piece in pieces {
            let start = self.out.len();
            self.out.resize(start + 2 * piece.len(), 0);
            for (digits, &byte) in self.out[start..].as_chunks_mut().0.iter_mut().zip(*piece) {
                *digits = chars::encode_hex(byte);
            }
        }
        self.byte(b'"');
    }

    /// Appends what stands inside `array<...>`.
    pub(super) fn dense_array(&mut self, array: &DenseArray) {
        self.ty(array.element_type());
        if let Some(layout) = NumberLayout::of(self.cx, array.element_type()).filter(|_| array.stored_len() > 0) {
            self.str(": ");
            self.comma_separated(array.numbers(self.cx), |writer, number| writer.number(layout, &number));
        }
    }
}
