//! Alias analysis: whether two accesses can touch the same memory.
//!
//! An access is traced to an [`Object`], which tells most accesses apart, and to an address within it, which tells
//! apart those at constant distances. Every answer is about one moment: a value that both accesses depend on is taken
//! to be the same for both. That holds across the trips of a loop if one of the two has an invariant address.
//!
//! The analysis caches what it has seen. It outlasts moving ops out of loops; make a new one after any other change.

mod accesses;
mod address;
mod escapes;
mod linear;
mod objects;

use oxlir_dialects::llvm::KnownLayouts;
use oxlir_ir::{Access, Addressing, Body, EffectKind, Op, OpRef, Value};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

pub use self::accesses::LoopAccesses;
use self::address::Address;
use self::escapes::Escapes;
pub(crate) use self::linear::Linear;
pub use self::objects::{Object, Root};

/// How two accesses relate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Alias {
    /// They touch no common byte.
    No,
    /// Nothing is known.
    May,
    /// They touch the same element, as the same type.
    Must,
}

/// Some memory that one op reads, writes or frees.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Touch {
    /// The op.
    pub op: Op,
    /// What it does. An op whose effects are unknown counts as a write.
    pub kind: EffectKind,
    /// Where it does that.
    pub object: Object,
    /// Whether the op is a [plain access](plain_access). If not, it may touch any part of the object.
    pub is_plain: bool,
}

/// What `op` touches and whether it reads or writes that, if it is a load or store of one element with no other effect:
/// so neither volatile nor atomic.
pub fn plain_access(body: &Body, op: Op) -> Option<(Access<'_>, EffectKind)> {
    let access = body.interface::<dyn Addressing>(op)?.access(body, op);
    let (mut count, mut kind) = (0, None);
    body.own_effects(op, &mut |effect| {
        count += 1;
        kind = Some(effect.kind).filter(|_| effect.on == Some(access.base));
    });
    let is_plain = count == 1 && body.regions(op).is_empty();
    kind.filter(|kind| is_plain && matches!(kind, EffectKind::Read | EffectKind::Write)).map(|kind| (access, kind))
}

/// Objects that are alike to all others. Of the classes that may overlap one object, another is in at most one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Class {
    Only(Root),
    Global,
    Argument,
    Unknown,
    Anything,
    /// Allocations and `noalias` arguments whose address gets out.
    Escaping,
}

type Classes = SmallVec<[Class; 5]>;

/// Answers questions about the memory of one body. Making one costs nothing.
pub struct AliasAnalysis<'a> {
    function: Option<OpRef<'a>>,
    layouts: KnownLayouts,
    /// The object of each value that has been traced.
    views: FxHashMap<Value, Object>,
    escapes: Escapes,
}

impl<'a> AliasAnalysis<'a> {
    /// An analysis of the body of `function`, as [`PassContext::function`](oxlir_ir::pass::PassContext::function) gives
    /// it. Without the function, its promises about its arguments are not used, nor the data layout of its module.
    pub fn new(function: Option<OpRef<'a>>) -> Self {
        Self {
            function,
            layouts: KnownLayouts::around(function),
            views: FxHashMap::default(),
            escapes: Escapes::default(),
        }
    }

    /// How the memory that `a` itself touches relates to that of `b`. Ops within them do not count.
    pub fn alias(&mut self, body: &Body, a: Op, b: Op) -> Alias {
        let (ours, theirs) = (self.touches(body, a), self.touches(body, b));
        let mut meet = |ours: &Touch, theirs: &Touch| {
            let (ours, theirs) = if ours.object.root.is_local() { (ours, theirs) } else { (theirs, ours) };
            let rivals = self.rivals(body, ours.object.root, theirs.op);
            self.relation(body, ours, &rivals, theirs)
        };
        match (&ours[..], &theirs[..]) {
            ([ours], [theirs]) => meet(ours, theirs),
            _ if ours.iter().all(|ours| theirs.iter().all(|theirs| meet(ours, theirs) == Alias::No)) => Alias::No,
            _ => Alias::May,
        }
    }

    /// What `op` itself reads, writes and frees.
    pub fn touches(&mut self, body: &Body, op: Op) -> SmallVec<[Touch; 2]> {
        if let Some((access, kind)) = plain_access(body, op) {
            return smallvec![Touch { op, kind, object: self.object(body, access.base), is_plain: true }];
        }
        let mut touches = SmallVec::new();
        let mut touch = |kind, root: Root, distinct| {
            touches.push(Touch { op, kind, object: Object { root, distinct }, is_plain: false });
        };
        let is_declared = body.own_effects(op, &mut |effect| {
            let Object { root, distinct } = effect.on.map_or(Object::ANYTHING, |value| self.object(body, value));
            match effect.kind {
                EffectKind::Allocate => {}
                // Promises of distinctness are about elements, and freeing takes the whole buffer.
                EffectKind::Free => {
                    touch(effect.kind, root, None);
                    if !matches!(root, Root::Allocation(_)) {
                        touch(effect.kind, Root::Anything, None);
                    }
                }
                EffectKind::Read | EffectKind::Write => touch(effect.kind, root, distinct),
            }
        });
        if !is_declared && !body.has_trait(op, oxlir_ir::Traits::RECURSIVE_MEMORY_EFFECTS) {
            touch(EffectKind::Write, Root::Anything, None);
        }
        touches
    }

    /// Whether code that is not handed the object may know its address by the time that `op` ends.
    pub fn has_escaped(&mut self, body: &Body, root: Root, op: Op) -> bool {
        root.local().is_none_or(|value| self.escapes.has_escaped(body, value, op))
    }

    /// Whether the object is sure not to have been freed by the time that `op` ends.
    pub fn is_live(&mut self, body: &Body, root: Root, op: Op) -> bool {
        match root {
            Root::Allocation(value) => {
                !self.escapes.has_escaped(body, value, op) && !self.escapes.is_freed(body, value, op)
            }
            root => matches!(root, Root::Global(_)),
        }
    }

    fn classes(&mut self, body: &Body, root: Root) -> Classes {
        match root {
            Root::Allocation(value) | Root::NoAlias(value) if self.escapes.ever_escapes(body, value) => {
                smallvec![Class::Only(root), Class::Escaping]
            }
            Root::Allocation(_) | Root::NoAlias(_) => smallvec![Class::Only(root)],
            Root::Global(_) => smallvec![Class::Only(root), Class::Global],
            Root::Argument(_) => smallvec![Class::Argument],
            Root::Unknown(_) => smallvec![Class::Unknown],
            Root::Anything => smallvec![Class::Anything],
        }
    }

    /// The classes through which `root` can be reached until `op` ends.
    fn rivals(&mut self, body: &Body, root: Root, op: Op) -> Classes {
        use Class::{Anything, Argument, Escaping, Global, Only, Unknown};
        match root {
            Root::Allocation(_) | Root::NoAlias(_) if self.has_escaped(body, root, op) => {
                smallvec![Only(root), Unknown, Anything]
            }
            Root::Allocation(_) | Root::NoAlias(_) => smallvec![Only(root)],
            Root::Global(_) => smallvec![Only(root), Argument, Unknown, Anything],
            Root::Argument(_) => smallvec![Global, Argument, Unknown, Anything],
            Root::Unknown(_) | Root::Anything => smallvec![Global, Argument, Unknown, Anything, Escaping],
        }
    }

    fn relation(&mut self, body: &Body, ours: &Touch, rivals: &[Class], theirs: &Touch) -> Alias {
        let is_rival = self.classes(body, theirs.object.root).iter().any(|class| rivals.contains(class));
        if !is_rival || ours.object.is_distinct_from(theirs.object) {
            return Alias::No;
        }
        let address = |touch| Address::of(body, self.layouts, touch);
        let addresses = (ours.object == theirs.object).then(|| address(ours).zip(address(theirs)));
        match addresses.flatten() {
            Some((ours, theirs)) if ours.cell == theirs.cell => Alias::Must,
            Some((ours, theirs)) if ours.is_apart_from(&theirs) => Alias::No,
            _ => Alias::May,
        }
    }
}
