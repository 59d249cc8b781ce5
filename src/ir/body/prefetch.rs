//! Bringing a function into the processor's cache before a walk over it.
//!
//! A walk would wait for one line after another, since each tells where the next is, and the processor's own fetching
//! stops at every page. The loads here do not depend on one another, so they overlap.

use super::Body;

const CACHE_LINE_BYTES: usize = 64;

#[inline]
fn touch<T, Part>(arena: &[T], part: impl Fn(&T) -> Part) {
    for entry in arena.iter().step_by(CACHE_LINE_BYTES.div_ceil(size_of::<T>())) {
        std::hint::black_box(part(entry));
    }
}

impl Body {
    pub(crate) fn prefetch(&self) {
        touch(&self.regions, |region| region.depth);
        touch(&self.blocks, |block| block.first);
        touch(&self.ops, |op| op.next);
        touch(&self.values, |value| value.ty);
        touch(&self.operands, |&value| value);
        touch(&self.definitions, |&value| value);
        touch(&self.properties, |&property| property);
        touch(&self.extras, |extra| extra.settled);
    }
}
