//! The builtin types.

use super::{Elide, Writer};
use crate::{Attribute, DYNAMIC, Signedness, Type, TypeKind};

impl Writer<'_> {
    pub(super) fn spell_type(&mut self, ty: Type) {
        match ty.kind(self.cx) {
            TypeKind::Index => self.str("index"),
            TypeKind::None => self.str("none"),
            TypeKind::Int { width, signedness } => {
                self.str(match signedness {
                    Signedness::Signless => "i",
                    Signedness::Signed => "si",
                    Signedness::Unsigned => "ui",
                });
                self.int((*width).into());
            }
            TypeKind::Float(format) => self.str(format.name()),
            TypeKind::Complex(element) => self.container("complex<", &[], *element, []),
            TypeKind::Tuple(types) => {
                self.str("tuple");
                self.list(*b"<>", types.iter().copied(), Self::ty);
            }
            TypeKind::Function(function) => {
                self.list(*b"()", function.inputs.iter().copied(), Self::ty);
                self.str(" -> ");
                self.result_types(function.results.iter().copied());
            }
            TypeKind::Vector(vector) => {
                self.str("vector<");
                for (&size, &scalable) in vector.shape.iter().zip(&vector.scalable) {
                    self.str(if scalable { "[" } else { "" });
                    self.int(size);
                    self.str(if scalable { "]x" } else { "x" });
                }
                self.container("", &[], vector.element, []);
            }
            TypeKind::Tensor(tensor) => {
                self.container("tensor<", &tensor.shape, tensor.element, [(tensor.encoding, Elide::Never)]);
            }
            TypeKind::UnrankedTensor(element) => self.container("tensor<*x", &[], *element, []),
            TypeKind::MemRef(memref) => {
                let extras = [memref.layout, memref.memory_space].map(|extra| (extra, Elide::Default));
                self.container("memref<", &memref.shape, memref.element, extras);
            }
            TypeKind::UnrankedMemRef { element, memory_space } => {
                self.container("memref<*x", &[], *element, [(*memory_space, Elide::Default)]);
            }
            TypeKind::Dialect { def, .. } => self.declared_symbol(def, ty.into()),
            TypeKind::Opaque(opaque) => self.opaque_symbol(b'!', opaque),
        }
    }

    fn container<const N: usize>(
        &mut self,
        opening: &str,
        shape: &[i64],
        element: Type,
        extras: [(Option<Attribute>, Elide); N],
    ) {
        self.str(opening);
        for &size in shape {
            self.size(size);
            self.byte(b'x');
        }
        self.ty(element);
        for (extra, elide) in extras {
            if let Some(attr) = extra {
                self.str(", ");
                self.value(attr.into(), elide);
            }
        }
        self.byte(b'>');
    }

    /// Appends a number, or `?` for [`DYNAMIC`].
    pub fn size(&mut self, size: i64) {
        if size == DYNAMIC { self.byte(b'?') } else { self.int(size) }
    }
}
