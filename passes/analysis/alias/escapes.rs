//! When the address of an allocation or a `noalias` argument gets out, and when it is freed.
//!
//! Every use counts as an escape unless an interface says otherwise, so a value that the analysis cannot trace is never
//! derived from an object that has not escaped. Order is known only within the block that defines the object.

use oxlir_ir::{Addressing, Body, Borrows, Conditional, EffectKind, LoopLike, Op, Region, Value, ViewLike};
use rustc_hash::{FxHashMap, FxHashSet};

/// When something first happens to an object.
#[derive(Clone, Copy, Default)]
struct Onset {
    happens: bool,
    /// The first op of the object's own block within which it does.
    first: Option<Op>,
}

#[derive(Clone, Copy, Default)]
struct Fate {
    escape: Onset,
    release: Onset,
}

/// The op of an outer region that something lies within.
#[derive(Clone, Copy)]
struct Holder {
    op: Op,
    /// Whether only sequential loops and conditionals lie between. Another op might run its region later, or on
    /// another thread.
    is_direct: bool,
}

#[derive(Default)]
pub(super) struct Escapes {
    fates: FxHashMap<Value, Fate>,
    /// By inner and outer region.
    holders: FxHashMap<(Region, Region), Option<Holder>>,
}

impl Escapes {
    pub fn ever_escapes(&mut self, body: &Body, object: Value) -> bool {
        self.fate(body, object).escape.happens
    }

    pub fn has_escaped(&mut self, body: &Body, object: Value, by: Op) -> bool {
        let onset = self.fate(body, object).escape;
        self.has_happened(body, object, onset, by)
    }

    pub fn is_freed(&mut self, body: &Body, object: Value, by: Op) -> bool {
        let onset = self.fate(body, object).release;
        self.has_happened(body, object, onset, by)
    }

    fn has_happened(&mut self, body: &Body, object: Value, onset: Onset, by: Op) -> bool {
        let home = body.value_block(object);
        let is_ordered = |holder: &Holder| {
            let is_graph = body.value_region(object).is_none_or(|region| body.is_graph_region(region));
            holder.is_direct && body.parent_block(holder.op) == home && !is_graph
        };
        let is_later = |by, first| body.parent_block(first) == home && body.is_before(by, first);
        onset.happens
            && (self.holder(body, by, object).filter(is_ordered))
                .is_none_or(|by| onset.first.is_some_and(|first| !is_later(by.op, first)))
    }

    fn fate(&mut self, body: &Body, object: Value) -> Fate {
        if let Some(&fate) = self.fates.get(&object) {
            return fate;
        }
        let (mut fate, mut pending, mut views) = (Fate::default(), vec![object], FxHashSet::default());
        // Another memory space may give one buffer to many threads, as that of a GPU's workgroup does.
        if let Some(allocation) = body.defining_op(object)
            && body.ty(object).memory_space(body.cx()).is_some()
        {
            fate.escape = Onset { happens: true, first: Some(allocation) };
        }
        while let Some(value) = pending.pop() {
            for user in body.users(value) {
                let holder = self.holder(body, user, object);
                let record = |onset: &mut Onset| {
                    let here = holder.map(|it| it.op).filter(|&op| body.parent_block(op) == body.value_block(object));
                    let first = onset.first.filter(|&first| here.is_none_or(|here| body.is_before(first, here)));
                    *onset = Onset { happens: true, first: first.or(here) };
                };
                let mut is_kept = body.interface::<dyn Borrows>(user).is_some();
                if let Some(model) = body.interface::<dyn Addressing>(user) {
                    let access = model.access(body, user);
                    is_kept = access.base == value && access.value != value;
                } else if let Some(model) = body.interface::<dyn ViewLike>(user) {
                    for &view in body.results(user).iter().filter(|&&it| model.source(body, user, it) == Some(value)) {
                        is_kept = true;
                        pending.extend(views.insert(view).then_some(view));
                    }
                }
                if !is_kept || !holder.is_some_and(|holder| holder.is_direct) {
                    record(&mut fate.escape);
                }
                body.own_effects(user, &mut |effect| {
                    if effect.kind == EffectKind::Free {
                        record(&mut fate.release);
                    }
                });
            }
        }
        self.fates.insert(object, fate);
        fate
    }

    /// `op`, or the op around it, in the region that defines `object`.
    fn holder(&mut self, body: &Body, op: Op, object: Value) -> Option<Holder> {
        let (home, inner) = (body.value_region(object)?, body.parent_region(op)?);
        if inner == home {
            return Some(Holder { op, is_direct: true });
        }
        if let Some(&known) = self.holders.get(&(inner, home)) {
            return known;
        }
        let owner = body.region_owner(inner)?;
        let is_sequential = body.interface::<dyn LoopLike>(owner).is_some_and(|model| model.is_sequential());
        let is_direct = is_sequential || body.interface::<dyn Conditional>(owner).is_some();
        let outer = oxlir_ir::with_stack(|| self.holder(body, owner, object));
        let holder = outer.map(|outer| Holder { is_direct: outer.is_direct && is_direct, ..outer });
        self.holders.insert((inner, home), holder);
        holder
    }
}
