//! Structural equality.

use super::{Body, Mapping, OpRef, Region, Value};
use crate::with_stack;

impl OpRef<'_> {
    /// Whether the two ops are the same but for ids, names and locations. Values from outside them must be identical.
    ///
    /// Panics if they belong to different contexts.
    pub fn structurally_equals(self, other: OpRef<'_>) -> bool {
        assert!(self.cx().is_same(other.cx()), "only ops of one context can be compared");
        Comparison::default().conclude(|comparison| comparison.ops(self, other))
    }
}

/// Pairs up the definitions of one body with those of another.
#[derive(Default)]
struct Comparison<'a> {
    mapping: Mapping,
    /// Operands are compared last, because a use may come before its definition.
    pairs: Vec<(OpRef<'a>, OpRef<'a>)>,
}

fn all_pairs<T>(
    mut a: impl Iterator<Item = T>,
    mut b: impl Iterator<Item = T>,
    mut f: impl FnMut(T, T) -> bool,
) -> bool {
    a.all(|x| b.next().is_some_and(|y| f(x, y))) && b.next().is_none()
}

impl<'a> Comparison<'a> {
    fn conclude(mut self, compare_shapes: impl FnOnce(&mut Self) -> bool) -> bool {
        compare_shapes(&mut self)
            && self.pairs.iter().all(|(a, b)| {
                let successors = a.body.successors(a.id).iter().map(|&block| self.mapping.block(block));
                a.operands().iter().map(|&value| self.mapping.value(value)).eq(b.operands().iter().copied())
                    && successors.eq(b.body.successors(b.id).iter().copied())
            })
    }

    fn ops(&mut self, a: OpRef<'a>, b: OpRef<'a>) -> bool {
        self.pairs.push((a, b));
        let alike = std::ptr::eq(a.def(), b.def())
            && a.body.properties(a.id) == b.body.properties(b.id)
            && a.body.attributes(a.id) == b.body.attributes(b.id)
            && self.values((a.body, a.results()), (b.body, b.results()));
        // Each function gets its own mapping: ids of different bodies may coincide.
        if a.body.inner(a.id).is_some() || b.body.inner(b.id).is_some() {
            return alike && Comparison::default().conclude(|inner| inner.regions(a.regions(), b.regions()));
        }
        alike && with_stack(|| self.regions(a.regions(), b.regions()))
    }

    fn regions(&mut self, (a, left): (&'a Body, &[Region]), (b, right): (&'a Body, &[Region])) -> bool {
        all_pairs(left.iter(), right.iter(), |&left, &right| {
            all_pairs(a.blocks(left).iter(), b.blocks(right).iter(), |&left, &right| {
                self.mapping.map_block(left, right);
                self.values((a, a.arguments(left)), (b, b.arguments(right)))
                    && all_pairs(a.ops(left), b.ops(right), |left, right| self.ops(a.at(left), b.at(right)))
            })
        })
    }

    fn values(&mut self, (a, left): (&Body, &[Value]), (b, right): (&Body, &[Value])) -> bool {
        all_pairs(left.iter(), right.iter(), |&left, &right| {
            self.mapping.map_value(left, right);
            a.ty(left) == b.ty(right)
        })
    }
}
