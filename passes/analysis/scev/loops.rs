//! The loops that recurrences refer to.

use indexmap::IndexMap;
use oxlir_ir::{AffineExpr, Applied, Body, Bound, Carried, Induction, LoopLike, Op, Value, Values};
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use super::cache::Key;
use super::{Expressions, LoopId, is_transparent};

/// A loop's header as it was last read, to tell which of its values a change affects.
pub(super) struct Header {
    pub op: Op,
    /// Its counter, if it has exactly one.
    pub induction: Option<Induction>,
    /// By block argument.
    pub carried: IndexMap<Value, Carried, FxBuildHasher>,
    /// What its test asks, if it has one.
    pub condition: Option<Value>,
    /// Where its results, and the arguments of the region after its test, come from: what the test passes on, or else
    /// the argument of a carried value.
    pub origins: FxHashMap<Value, Value>,
    /// The maps behind opaque bounds, with their dimensions and symbols.
    maps: Vec<(Vec<AffineExpr>, Values, Values)>,
}

impl Header {
    fn read(body: &Body, op: Op) -> Self {
        let model = body.interface::<dyn LoopLike>(op).expect("only loops get an id");
        let induction = if let [only] = *model.inductions(body, op) { Some(only) } else { None };
        let (carried, test) = (model.carried(body, op), model.test(body, op));
        let origins = match test {
            Some(test) => {
                let after = model.regions(body, op).get(1).and_then(|&region| body.entry(region));
                let receivers = [after.map_or(&[][..], |block| body.arguments(block)), body.results(op)];
                receivers.iter().flat_map(|values| values.iter().copied().zip(test.forwarded.iter().copied())).collect()
            }
            None => carried.iter().filter_map(|carried| Some((carried.result?, carried.argument))).collect(),
        };
        let is_opaque = induction.is_some_and(|i| i.lower == Bound::Opaque || i.upper == Bound::Opaque);
        let maps = is_opaque.then(|| model.affine_bounds(body, op)).flatten().into_iter().flatten();
        Self {
            op,
            induction,
            carried: carried.into_iter().map(|carried| (carried.argument, carried)).collect(),
            condition: test.map(|test| test.condition),
            origins,
            maps: maps
                .map(|Applied { results, dims, symbols }| (results.into(), dims.into(), symbols.into()))
                .collect(),
        }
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

/// The depth of what `op` repeats, if it is a loop whose trips come one after another.
fn repeated_depth(body: &Body, op: Op) -> Option<u32> {
    let model = body.interface::<dyn LoopLike>(op).filter(|model| model.is_sequential() && is_transparent(body, op))?;
    Some(body.depth(*model.regions(body, op).first()?) as u32)
}

impl Loops {
    /// The id of `op`, if it is a loop whose trips come one after another. The loops around it get theirs first.
    pub fn id(&mut self, body: &Body, op: Op, exprs: &mut Expressions) -> Option<LoopId> {
        if let Some(&id) = self.ids.get(&op) {
            return Some(id);
        }
        let (mut new, mut parent) = (SmallVec::<[_; 8]>::from_slice(&[(op, repeated_depth(body, op)?)]), None);
        for outer in body.ancestors(op) {
            parent = self.ids.get(&outer).copied();
            if parent.is_some() {
                break;
            }
            new.extend(repeated_depth(body, outer).map(|depth| (outer, depth)));
        }
        for (op, depth) in new.into_iter().rev() {
            let id = LoopId { depth, index: self.headers.len() as u32 };
            self.headers.push(Header::read(body, op));
            self.ids.insert(op, id);
            exprs.parents.push(parent.replace(id));
        }
        parent
    }

    pub fn header(&self, id: LoopId) -> &Header {
        &self.headers[id.index as usize]
    }

    /// Whether the loop has been neither moved nor erased.
    pub fn is_current(&self, id: LoopId) -> bool {
        self.ids.get(&self.header(id).op) == Some(&id)
    }

    /// Notes that the header of `op` may have changed, and says whether it is a known loop.
    pub fn touch(&mut self, op: Op) -> bool {
        let is_known = self.ids.contains_key(&op);
        if is_known && self.stale.last() != Some(&op) {
            self.stale.push(op);
        }
        is_known
    }

    /// Retires the id of `op`, and gives the values that its header had when it was last read.
    pub fn remove(&mut self, op: Op) -> impl Iterator<Item = Value> + '_ {
        let header = self.ids.remove(&op).map(|id| self.header(id));
        header.into_iter().flat_map(|header| header.values().chain(header.origins.keys().copied()))
    }

    /// Reads the touched headers again, and returns what has changed. So adding a carried value does not cost what is
    /// known about the whole nest.
    pub fn refresh(&mut self, body: &Body) -> Vec<Key> {
        let mut changed = Vec::new();
        for id in self.stale.drain(..).filter_map(|op| self.ids.get(&op)) {
            let new = &mut self.headers[id.index as usize];
            let old = std::mem::replace(new, Header::read(body, new.op));
            if (old.induction, old.condition, &old.maps) != (new.induction, new.condition, &new.maps) {
                changed.push(Key::Control(new.op));
            }
            let carried = old.carried.iter().filter(|&(value, old)| new.carried.get(value) != Some(old));
            let origins = old.origins.iter().filter(|&(value, old)| new.origins.get(value) != Some(old));
            let values = carried.map(|(value, _)| value).chain(origins.map(|(value, _)| value));
            changed.extend(values.map(|&value| Key::Value(value, None)));
        }
        changed
    }
}
