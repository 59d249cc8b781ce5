//! Dialect conversion: lowering ops and types until all that is left is legal.
//!
//! A [`Conversion`] has a [`Target`] that says which ops are legal, a [`TypeConverter`], and patterns. A pattern is an
//! ordinary [rewrite pattern](crate::rewrite), except that its root's operands have their new types already, and that
//! it may replace a result by a value of another type.
//!
//! Between patterns each op sees the types that it was built with: casts bridge the difference. At the end the casts
//! cancel, or become the converter's materialisations.

mod casts;
mod driver;
mod functions;
mod pattern;
mod signature;
mod target;
mod types;

pub use self::pattern::{Converting, State};
pub use self::signature::Signature;
pub use self::target::Target;
pub use self::types::TypeConverter;
use crate::OpDef;
use crate::rewrite::{Patterns, Rewritten, Root};

/// What to convert, and how. Run it with [`Pass::conversion`](crate::pass::Pass::conversion) or [`Conversion::apply`].
pub struct Conversion<'p> {
    target: Target<'p>,
    is_full: bool,
    signatures: Vec<Signature>,
    patterns: Patterns<'p, State>,
    /// [`Root::ONLY`] of each pattern.
    roots: Vec<Option<&'static OpDef>>,
    state: State,
}

impl<'p> Conversion<'p> {
    /// A conversion that fails if an illegal op stays. Ops that `target` says nothing of may stay, and so may casts.
    pub fn partial(target: Target<'p>) -> Self {
        let (signatures, roots) = (Vec::new(), Vec::new());
        Self { target, is_full: false, signatures, patterns: Patterns::new(), roots, state: State::default() }
    }

    /// A conversion that fails unless every op ends up legal.
    pub fn full(target: Target<'p>) -> Self {
        Self { is_full: true, ..Self::partial(target) }
    }

    /// Sets how types change. By default none does.
    #[must_use]
    pub fn with_types(mut self, types: TypeConverter) -> Self {
        self.state.types = types;
        self
    }

    /// Adds ops that only hand values on, and so take the new types in place, with no pattern.
    #[must_use]
    pub fn with_signatures(mut self, signatures: impl IntoIterator<Item = Signature>) -> Self {
        self.signatures.extend(signatures);
        self
    }

    /// Adds a function or closure such as `fn(MyAdd, Converting) -> Option<Rewritten>`. Patterns are tried in the
    /// order in which they were added, on each op that is not legal, and then on the ops that they create.
    #[must_use]
    pub fn with<R: Root>(mut self, pattern: impl FnMut(R, Converting<'_>) -> Option<Rewritten> + 'p) -> Self {
        self.roots.push(R::ONLY);
        self.patterns = self.patterns.with_stateful(pattern);
        self
    }
}
