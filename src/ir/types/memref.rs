//! Memref types and their layouts.

use smallvec::{SmallVec, smallvec};

use crate::{AffineExpr, AffineOp, AttrKind, Attribute, Context, DYNAMIC, Type, with_stack};

/// One stride for each dimension of a memref, in elements. A stride may be [`DYNAMIC`].
pub type Strides = SmallVec<[i64; 4]>;

/// A reference to memory of known rank.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct MemRefType {
    /// The size of each dimension, or [`DYNAMIC`].
    pub shape: Box<[i64]>,
    /// The type of the elements.
    pub element: Type,
    /// A strided layout or an affine map. `None` is the row-major identity.
    pub layout: Option<Attribute>,
    /// `None` is the default space.
    pub memory_space: Option<Attribute>,
}

/// `strided<[4, 1], offset: ?>`
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct StridedLayout {
    /// The distance between neighbours in each dimension, or [`DYNAMIC`].
    pub strides: Box<[i64]>,
    /// The place of the first element, or [`DYNAMIC`].
    pub offset: i64,
}

impl MemRefType {
    /// The number of dimensions.
    pub fn rank(&self) -> usize {
        self.shape.len()
    }

    /// The number of dimensions whose size is [`DYNAMIC`].
    pub fn dynamic_dims(&self) -> usize {
        self.shape.iter().filter(|&&size| size == DYNAMIC).count()
    }

    /// The strides and the offset, if the layout is a sum of multiples of the indices. Either may be [`DYNAMIC`].
    pub fn strides_and_offset(&self, cx: &Context) -> Option<(Strides, i64)> {
        let Some(layout) = self.layout else { return Some((row_major_strides(&self.shape), 0)) };
        match layout.kind(cx) {
            AttrKind::Strided(layout) => Some((layout.strides.iter().copied().collect(), layout.offset)),
            AttrKind::AffineMap(map) => {
                let [address] = &map.results[..] else { return None };
                let mut terms = Terms { strides: smallvec![AffineExpr::from(0); self.rank()], offset: 0.into() };
                terms.add(address, 1.into())?;
                let known = |expr: &AffineExpr| expr.as_constant().unwrap_or(DYNAMIC);
                Some((terms.strides.iter().map(known).collect(), known(&terms.offset)))
            }
            _ => None,
        }
    }
}

fn row_major_strides(shape: &[i64]) -> Strides {
    let mut strides: Strides = smallvec![0; shape.len()];
    let mut running = 1i64;
    for (stride, &size) in strides.iter_mut().zip(shape).rev() {
        *stride = running;
        running = if size > 0 && running != DYNAMIC { running.checked_mul(size).unwrap_or(DYNAMIC) } else { DYNAMIC };
    }
    strides
}

/// An address split into the factor of each index and the rest.
struct Terms {
    strides: SmallVec<[AffineExpr; 4]>,
    offset: AffineExpr,
}

impl Terms {
    /// Adds `expr * factor`, or fails if an index is divided.
    fn add(&mut self, expr: &AffineExpr, factor: AffineExpr) -> Option<()> {
        match (expr, expr.as_binary()) {
            (AffineExpr::Dim(dim), _) => {
                let stride = self.strides.get_mut(*dim as usize)?;
                *stride = stride.clone() + factor;
            }
            (_, None) => self.offset = self.offset.clone() + expr.clone() * factor,
            (_, Some((AffineOp::Add, lhs, rhs))) => {
                with_stack(|| self.add(lhs, factor.clone()).and_then(|()| self.add(rhs, factor)))?;
            }
            (_, Some((AffineOp::Mul, lhs, rhs))) if rhs.is_symbolic() => {
                with_stack(|| self.add(lhs, factor * rhs.clone()))?
            }
            _ => return None,
        }
        Some(())
    }
}
