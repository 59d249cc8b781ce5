//! The loops that recurrences refer to. Only this file knows that they are ops with [`LoopLike`].

use indexmap::IndexMap;
use oxlir_ir::{Body, Carried, Induction, LoopLike, Op, Value};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::{LoopId, is_transparent};

/// A loop's header as it was last read, to tell which of its values a change affects.
pub(super) struct Header {
    pub op: Op,
    /// Its counter, if it has exactly one.
    pub induction: Option<Induction>,
    /// By block argument.
    pub carried: IndexMap<Value, Carried, FxBuildHasher>,
}

impl Header {
    fn read(body: &Body, op: Op) -> Self {
        let model = body.interface::<dyn LoopLike>(op).expect("only loops get an id");
        let induction = if let [only] = *model.inductions(body, op) { Some(only) } else { None };
        Self { op, induction, carried: model.carried(body, op).into_iter().map(|c| (c.argument, c)).collect() }
    }

    /// The counter and the carried values.
    pub fn values(&self) -> impl Iterator<Item = Value> + '_ {
        self.induction.iter().map(|induction| induction.variable).chain(self.carried.keys().copied())
    }
}

#[derive(Default)]
pub(super) struct Loops {
    ids: FxHashMap<Op, LoopId>,
    headers: Vec<Header>,
    /// The loops that were changed since their headers were read.
    stale: Vec<Op>,
}

impl Loops {
    /// The id of `op`, if it is a loop whose trips come one after another.
    pub fn id(&mut self, body: &Body, op: Op) -> Option<LoopId> {
        if let Some(&id) = self.ids.get(&op) {
            return Some(id);
        }
        let model =
            body.interface::<dyn LoopLike>(op).filter(|model| model.is_sequential() && is_transparent(body, op))?;
        let id =
            LoopId { depth: body.depth(*model.regions(body, op).first()?) as u32, index: self.headers.len() as u32 };
        self.headers.push(Header::read(body, op));
        self.ids.insert(op, id);
        Some(id)
    }

    pub fn header(&self, id: LoopId) -> &Header {
        &self.headers[id.index as usize]
    }

    /// Notes that the header of `op`, if it is a known loop, may have changed.
    pub fn touch(&mut self, op: Op) {
        if self.ids.contains_key(&op) && self.stale.last() != Some(&op) {
            self.stale.push(op);
        }
    }

    /// Retires the id of `op`.
    pub fn remove(&mut self, op: Op) {
        self.ids.remove(&op);
    }

    /// Reads the touched headers again, and returns the values whose definitions have changed. So adding a carried
    /// value does not cost what is known about the whole nest.
    pub fn refresh(&mut self, body: &Body) -> Vec<Value> {
        let mut changed = Vec::new();
        for id in self.stale.drain(..).filter_map(|op| self.ids.get(&op)) {
            let header = &mut self.headers[id.index as usize];
            let old = std::mem::replace(header, Header::read(body, header.op));
            changed.extend(old.induction.filter(|_| old.induction != header.induction).map(|old| old.variable));
            let differs = |old: &&Carried| header.carried.get(&old.argument) != Some(old);
            changed.extend(old.carried.values().filter(differs).map(|old| old.argument));
        }
        changed
    }
}
