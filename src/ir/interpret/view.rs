//! Memrefs at run time.
//!
//! A datum holds a memref's pointer and offset. Its sizes and strides, of which a program has few, are interned.

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use smallvec::{SmallVec, smallvec};

use super::machine::poison;
use super::memory::OVERHEAD;
use super::{Datum, Encoding, Fault, Lifetime, Machine, Memory, Pointer, Slot};
use crate::{Context, DYNAMIC, Type};

/// One number for each dimension.
pub type Dims = SmallVec<[i64; 4]>;

/// Lists of sizes, each with its strides.
pub(super) type Shapes = IndexSet<(Dims, Dims), FxBuildHasher>;

/// A memref taken apart. The offset and the strides count elements.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct View {
    /// The aligned pointer.
    pub base: Pointer,
    /// From there to the first element.
    pub offset: i64,
    /// The size of each dimension.
    pub sizes: Dims,
    /// The distance between neighbours in each dimension.
    pub strides: Dims,
}

impl View {
    /// The strides of a row-major array.
    pub fn row_major(sizes: &[i64]) -> Dims {
        let mut strides: Dims = smallvec![1; sizes.len()];
        (1..sizes.len()).rev().for_each(|i| strides[i - 1] = strides[i].wrapping_mul(sizes[i]));
        strides
    }

    /// A row-major array at `base`.
    pub fn contiguous(base: Pointer, sizes: Dims) -> Self {
        Self { base, offset: 0, strides: Self::row_major(&sizes), sizes }
    }

    /// The number of elements, or `u64::MAX` if there are more.
    pub fn count(&self) -> u64 {
        self.sizes.iter().fold(1, |count, &size| count.saturating_mul(size.max(0) as u64))
    }

    /// The address of each element, in row-major order.
    pub fn elements(&self, encoding: Encoding) -> impl Iterator<Item = Pointer> + '_ {
        (0..self.count()).map(move |mut position| {
            let mut offset = self.offset;
            for (&size, &stride) in self.sizes.iter().zip(&self.strides).rev() {
                offset = offset.wrapping_add(stride.wrapping_mul((position % size as u64) as i64));
                position /= size as u64;
            }
            self.base.offset(offset.wrapping_mul(encoding.stride()))
        })
    }

    /// Whether all that the memref type `ty` says of rank, sizes and layout holds. A stride that no element depends on
    /// may differ.
    pub fn conforms(&self, cx: &Context, ty: Type) -> bool {
        let Some(memref) = ty.as_memref(cx) else { return ty.is_unranked_memref(cx) };
        let agrees = |stated: i64, actual: i64| stated == DYNAMIC || stated == actual;
        let layout = memref.layout.map_or(Some((Self::row_major(&self.sizes), 0)), |_| memref.strides_and_offset(cx));
        let Some((strides, offset)) = layout.filter(|_| memref.rank() == self.sizes.len()) else { return false };
        let stride_agrees = |i: usize| self.sizes[i] == 1 || agrees(strides[i], self.strides[i]);
        memref.shape.iter().zip(&self.sizes).all(|(&stated, &actual)| agrees(stated, actual))
            && (self.count() == 0 || agrees(offset, self.offset) && (0..memref.rank()).all(stride_agrees))
    }
}

impl Machine {
    /// The address of one element. Poison, and an index outside its dimension, are undefined behaviour.
    #[inline(always)]
    pub fn element(&self, memref: Slot, indices: &[Slot], encoding: Encoding) -> Result<Pointer, Fault> {
        let memref = &self[memref];
        let (sizes, strides) = self.memory.shape(memref.tag).ok_or_else(|| poison("the memref"))?;
        let (sizes, strides, mut offset) = (sizes.as_slice(), strides.as_slice(), memref.high as i64);
        for dimension in 0..indices.len() {
            let index = self[indices[dimension]].index().ok_or_else(|| poison("an index"))?;
            if index < 0 || index >= sizes[dimension] {
                return Err(outside_dimension(index, dimension, sizes[dimension]));
            }
            offset = offset.wrapping_add(index.wrapping_mul(strides[dimension]));
        }
        Ok(Pointer { address: memref.low, object: memref.object }.offset(offset.wrapping_mul(encoding.stride())))
    }

    /// Allocates a row-major array of poison.
    pub fn allocate_array(
        &mut self,
        sizes: Dims,
        encoding: Encoding,
        alignment: u64,
        lifetime: Lifetime,
    ) -> Result<View, Fault> {
        if let Some(size) = sizes.iter().find(|&&size| size < 0) {
            return Err(Fault::undefined(format_args!("the size {size} is negative")));
        }
        let mut view = View::contiguous(Pointer { address: 0, object: 0 }, sizes);
        view.base = self.allocate(view.count().checked_mul(encoding.stride() as u64), alignment, lifetime)?;
        Ok(view)
    }
}

impl Memory {
    /// The memref that `view` describes.
    pub fn memref(&mut self, view: View) -> Result<Datum, Fault> {
        let shape = (view.sizes, view.strides);
        let number = match self.shapes.get_index_of(&shape) {
            Some(number) => number,
            None => {
                self.charge(OVERHEAD + 2 * size_of_val(&shape.0[..]) as u64)?;
                self.shapes.insert_full(shape).0
            }
        };
        Ok(Datum { low: view.base.address, high: view.offset as u64, object: view.base.object, tag: number as u64 + 2 })
    }

    #[inline]
    fn shape(&self, tag: u64) -> Option<&(Dims, Dims)> {
        self.shapes.get_index(tag.wrapping_sub(2) as usize)
    }

    /// The parts of a memref, unless it is poison.
    pub fn view(&self, memref: Datum) -> Option<View> {
        let (sizes, strides) = self.shape(memref.tag)?.clone();
        Some(View { base: memref.pointer()?, offset: memref.high as i64, sizes, strides })
    }
}

#[cold]
fn outside_dimension(index: i64, dimension: usize, size: i64) -> Fault {
    Fault::undefined(format_args!("index {index} is out of bounds of dimension {dimension}, whose size is {size}"))
}
