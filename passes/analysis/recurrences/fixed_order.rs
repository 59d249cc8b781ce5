//! Fixed-order recurrences: carried values that hold what another value was a fixed number of trips ago.

use oxlir_ir::{Op, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::trip::{Flow, Trip};

/// A carried value that is `previous` as it was `order` trips ago, where `previous` does not depend on it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FixedOrder {
    /// How many trips it lags by.
    pub order: usize,
    /// Its value on the first trip.
    pub start: Value,
    /// The value that it follows.
    pub previous: Value,
    /// The ops that depend on it and stand before `previous` is computed, in order. They have no effects, so they can
    /// move to just after it; running several trips at once needs that.
    pub sink: Vec<Op>,
}

/// A carried value by its number, or an op that stands directly in the loop.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Node {
    Carried(usize),
    Op(Op),
}

/// What depends directly on `node`, on this trip or the next.
fn successors(trip: &Trip<'_>, node: Node) -> Vec<Node> {
    let values = match node {
        Node::Carried(number) => std::slice::from_ref(&trip.carried[number].argument),
        Node::Op(op) => trip.body.results(op),
    };
    let successor = |flow| match flow {
        Flow::Op(op) => Some(Node::Op(trip.outermost(op))),
        Flow::Next(number) => Some(Node::Carried(number)),
        Flow::Forwarded(_) => None,
    };
    values.iter().flat_map(|&value| trip.flows(value)).filter_map(successor).collect()
}

/// For each carried value, whether it depends on itself. This is the path-based search for strong components.
fn find_cycles(trip: &Trip<'_>) -> Vec<bool> {
    let is_unchanged = |number: usize| trip.number(trip.carried[number].next) == Some(number);
    let mut is_cyclic: Vec<bool> = (0..trip.carried.len()).map(is_unchanged).collect();
    // The position of each node in `open`, or `None` once its component is complete.
    let mut positions = FxHashMap::<Node, Option<usize>>::default();
    let (mut open, mut roots) = (Vec::new(), Vec::<usize>::new());
    let mut path = vec![(None::<usize>, Vec::from_iter((0..trip.carried.len()).map(Node::Carried)))];
    while let Some((position, pending)) = path.last_mut() {
        let Some(node) = pending.pop() else {
            if let Some(root) = roots.pop_if(|root| Some(*root) == *position) {
                let is_cycle = open.len() - root > 1;
                for member in open.drain(root..) {
                    positions.insert(member, None);
                    if let Node::Carried(number) = member {
                        is_cyclic[number] |= is_cycle;
                    }
                }
            }
            path.pop();
            continue;
        };
        match positions.get(&node) {
            Some(None) => {}
            Some(&Some(earlier)) => roots.truncate(roots.partition_point(|&root| root <= earlier)),
            None => {
                positions.insert(node, Some(open.len()));
                roots.push(open.len());
                path.push((Some(open.len()), successors(trip, node)));
                open.push(node);
            }
        }
    }
    is_cyclic
}

/// Finds the fixed-order recurrences of one loop.
pub(super) struct Delays<'a> {
    trip: &'a Trip<'a>,
    is_cyclic: Vec<bool>,
    /// The order of each carried value, and what it follows, once known.
    lags: Vec<Option<(usize, Value)>>,
}

impl<'a> Delays<'a> {
    pub fn new(trip: &'a Trip<'a>) -> Self {
        Self { trip, is_cyclic: find_cycles(trip), lags: vec![None; trip.carried.len()] }
    }

    pub fn describe(&mut self, number: usize) -> Option<FixedOrder> {
        let (order, previous) = (!self.is_cyclic[number]).then(|| self.lag(number))?;
        let sink = match self.trip.body.defining_op(previous) {
            _ if self.trip.is_invariant(previous) => return None,
            Some(source) => self.sink(number, source)?,
            None => Vec::new(),
        };
        Some(FixedOrder { order, start: self.trip.carried[number].init, previous, sink })
    }

    /// Follows the carried values that hand one another on, up to one that is computed.
    fn lag(&mut self, number: usize) -> (usize, Value) {
        let (mut path, mut current) = (Vec::new(), number);
        let mut lag = loop {
            if let Some(lag) = self.lags[current] {
                break lag;
            }
            path.push(current);
            let next = self.trip.origin(self.trip.carried[current].next);
            match self.trip.number(next).filter(|&earlier| !self.is_cyclic[earlier]) {
                Some(earlier) => current = earlier,
                None => break (0, next),
            }
        };
        for number in path.into_iter().rev() {
            lag.0 += 1;
            self.lags[number] = Some(lag);
        }
        lag
    }

    /// The ops before `source` that depend on the carried value, if they can all move to after it.
    fn sink(&self, number: usize, source: Op) -> Option<Vec<Op>> {
        let (trip, body) = (self.trip, self.trip.body);
        let (mut sink, mut seen) = (Vec::new(), FxHashSet::default());
        let mut pending = successors(trip, Node::Carried(number));
        while let Some(node) = pending.pop() {
            if let Node::Op(op) = node
                && trip.is_before(op, source)
                && seen.insert(op)
            {
                // An op cannot cross the test, since the last trip ends there.
                (body.parent_block(op) == body.parent_block(source) && body.has_no_effects(op)).then_some(())?;
                sink.push(op);
                pending.extend(successors(trip, node));
            }
        }
        sink.sort_by(|&a, &b| body.is_before(b, a).cmp(&body.is_before(a, b)));
        Some(sink)
    }
}
