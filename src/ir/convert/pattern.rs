//! What a pattern of a conversion sees and can do, beyond what any pattern can.

use smallvec::SmallVec;

use super::TypeConverter;
use crate::rewrite::{Listener, Match, Rewritten};
use crate::{Body, Builder, InsertPoint, Op, Type, Use, Value, Values};

/// The [`Match`] that a pattern of a conversion gets. The root's operands have their new types, and its results and
/// blocks their old ones.
pub type Converting<'a> = Match<'a, State>;

/// What the patterns of a conversion share.
#[derive(Default)]
pub struct State {
    pub(super) types: TypeConverter,
    /// The root's operands before they were converted.
    pub(super) old_operands: Values,
    /// Uses whose value has changed its type, with the type that each still wants.
    pub(super) stranded: Vec<(Use, Type)>,
}

impl State {
    fn strand_uses(&mut self, body: &Body, value: Value) {
        let ty = body.ty(value);
        self.stranded.extend(body.uses(value).map(|place| (place, ty)));
    }

    /// Gives each of `values` its new type, and returns whether one changed.
    pub(super) fn retype(&mut self, body: &mut Body, values: Values) -> bool {
        values.into_iter().fold(false, |changed, value| {
            let (old, new) = (body.ty(value), self.types.convert(body.cx(), body.ty(value)));
            if new != old {
                self.strand_uses(body, value);
                body.set_type(value, new);
            }
            changed || new != old
        })
    }
}

impl Listener for State {
    fn replaced(&mut self, body: &Body, old: Value, new: Value) {
        if body.ty(old) != body.ty(new) {
            self.strand_uses(body, old);
        }
    }
}

impl Converting<'_> {
    /// The new type for `ty`.
    pub fn converted(&self, ty: Type) -> Type {
        self.shared().types.convert(self.cx(), ty)
    }

    /// The new type of the root's one result.
    #[track_caller]
    pub fn result_type(&self) -> Type {
        self.converted(self.ty(self.result(self.root())))
    }

    /// The new types of the root's results.
    pub fn result_types(&self) -> SmallVec<[Type; 4]> {
        self.types(self.results(self.root())).map(|ty| self.converted(ty)).collect()
    }

    /// The type that the root's operand number `index` had before it was converted.
    #[track_caller]
    pub fn old_operand_type(&self, index: usize) -> Type {
        self.ty(self.shared().old_operands[index])
    }

    /// Replaces the root by the op that `scope` builds with empty regions. That op takes over the root's blocks, and
    /// the arguments of its entry blocks get their new types. A function's header hands over its body likewise.
    #[track_caller]
    pub fn replace_keeping_regions<T: Into<Op>>(self, scope: impl FnOnce(&Builder<'_>) -> T) -> Rewritten {
        let old = self.root();
        self.rewrite(|rewriter| {
            let new = rewriter.build_with_state(InsertPoint::Before(old), |b, state| {
                let new = scope(b).into();
                b.edit(|body| hand_over_regions(body, state, old, new));
                new
            });
            rewriter.replace_op(old, &Values::from(rewriter.results(new)));
        })
    }
}

fn hand_over_regions(body: &mut Body, state: &mut State, old: Op, new: Op) {
    if let Some(inner) = body.take_inner(old) {
        return body.set_inner(new, inner);
    }
    assert!(body.regions(old).len() <= body.regions(new).len(), "'{}' has too few regions", body.name(new));
    for index in 0..body.regions(old).len() {
        let (from, to) = (body.regions(old)[index], body.regions(new)[index]);
        assert!(body.entry(to).is_none(), "the regions of '{}' must be empty", body.name(new));
        body.move_blocks(from, to);
        if let Some(entry) = body.entry(to) {
            state.retype(body, body.arguments(entry).into());
        }
    }
}
