//! Whether a value is needed: a search along uses for something with an effect.
//!
//! It is the path-based search for strongly connected components. A component that is finished without finding an
//! effect is dead. On finding one, every open component leads to it, and is needed. So each value is visited once.

use oxlir_ir::{Body, Op, Use, Value, Values};
use rustc_hash::FxHashMap;

use super::blocks::{Edge, Incoming};
use super::junctions::{carrying_loop, is_editable_conditional, loop_junctions};

/// How far into one loop a search of that loop goes. One for each loop of a nest then takes linear time.
const MAX_SCOPED_DEPTH: usize = 6;

/// How many values the searches in a function of ordinary size visit.
const USUAL_VALUES: usize = 100;

/// An op with more operands than this is read once for all of them.
const FEW_OPERANDS: usize = 16;

/// What one op does with one of its operands.
#[derive(Default)]
struct Handed {
    /// The junctions that it feeds.
    receivers: Values,
    /// How many of its uses feed none.
    other_uses: isize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    /// At this place in `Needs::open`.
    Open(u32),
    Needed,
    Dead,
}

pub(super) struct Needs<'a> {
    body: &'a Body,
    /// The blocks whose arguments can go.
    editable: &'a Incoming,
    /// The op whose used results count as needed, so that the search stays within it.
    scope: Option<Op>,
    states: FxHashMap<Value, State>,
    /// The values of the unfinished components, and where each component starts among them.
    open: Vec<Value>,
    starts: Vec<u32>,
    /// For each value on the path: its place in `open`, and where its successors start in `pending`.
    path: Vec<(u32, usize)>,
    pending: Vec<Value>,
    /// For the users that have many operands.
    handed: FxHashMap<Op, FxHashMap<Value, Handed>>,
    /// The dead values, in the order found.
    pub dead: Vec<Value>,
    /// The ops without results or effects that were met. No dead value stands for them.
    pub idle_users: Vec<Op>,
}

impl<'a> Needs<'a> {
    pub fn new(body: &'a Body, editable: &'a Incoming, scope: Option<Op>) -> Self {
        let (states, open, starts, path, pending, handed, dead, idle_users) = Default::default();
        Self { body, editable, scope, states, open, starts, path, pending, handed, dead, idle_users }
    }

    pub fn is_needed(&mut self, value: Value) -> bool {
        if self.states.capacity() == 0 {
            self.states.reserve(self.body.ops_created().min(USUAL_VALUES));
        }
        self.pending.push(value);
        loop {
            let floor = self.path.last().map_or(0, |&(_, floor)| floor);
            if self.pending.len() == floor {
                let Some((place, _)) = self.path.pop() else { return false };
                if self.starts.pop_if(|start| *start == place).is_some() {
                    self.dead.extend_from_slice(&self.open[place as usize..]);
                    self.close(place, State::Dead);
                }
                continue;
            }
            let next = self.pending.pop().expect("there is more than the floor");
            match self.states.get(&next).copied() {
                Some(State::Dead) => {}
                Some(State::Open(place)) => while self.starts.pop_if(|start| *start > place).is_some() {},
                None if self.enter(next) => {}
                _ => break,
            }
        }
        self.close(0, State::Needed);
        self.starts.clear();
        self.path.clear();
        self.pending.clear();
        true
    }

    fn close(&mut self, place: u32, state: State) {
        self.states.extend(self.open.drain(place as usize..).map(|value| (value, state)));
    }

    /// Queues the values that `value` flows into. Returns `false` if it is needed whatever they are.
    fn enter(&mut self, value: Value) -> bool {
        let (body, place) = (self.body, self.open.len() as u32);
        self.open.push(value);
        self.starts.push(place);
        self.path.push((place, self.pending.len()));
        let leaves_scope = self.scope.is_some() && body.defining_op(value) == self.scope;
        let may_be_dead = body.uses(value).all(|found| !leaves_scope && self.follow(value, found));
        if may_be_dead {
            self.states.insert(value, State::Open(place));
        }
        may_be_dead
    }

    fn follow(&mut self, value: Value, Use { op, index }: Use) -> bool {
        let body = self.body;
        if body.acts_as_terminator(op) {
            return self.follow_terminator(value, op, index);
        }
        let depth = |op| body.parent_region(op).map_or(0, |region| body.depth(region));
        if self.scope.is_some_and(|scope| depth(op) > depth(scope) + MAX_SCOPED_DEPTH) {
            return false;
        }
        if !body.regions(op).is_empty() && self.follow_junctions(value, op, op) {
            return true;
        }
        let is_removable = body.is_removable(op);
        if is_removable {
            self.pending.extend_from_slice(body.results(op));
            self.idle_users.extend(body.results(op).is_empty().then_some(op));
        }
        is_removable
    }

    fn follow_terminator(&mut self, value: Value, op: Op, index: usize) -> bool {
        let body = self.body;
        if let Some(block) = body.parent_block(op).filter(|_| !body.successors(op).is_empty()) {
            let editable = self.editable;
            return self.hand_on(value, op, || {
                let edges = Edge::leaving(body, block).filter(|(_, target)| editable.contains_key(target));
                let passed = edges.flat_map(|(edge, target)| {
                    edge.forwarded(body).unwrap_or_default().iter().zip(body.arguments(target))
                });
                passed.map(|(&source, &argument)| (source, [argument]))
            });
        }
        let Some(parent) = body.parent_op(op) else { return false };
        if is_editable_conditional(body, parent) {
            return body.results(parent).get(index).map(|&result| self.pending.push(result)).is_some();
        }
        self.follow_junctions(value, op, parent)
    }

    /// Whether `user`, which is `owner` or one of its terminators, does nothing with `value` but feed its junctions.
    fn follow_junctions(&mut self, value: Value, user: Op, owner: Op) -> bool {
        let body = self.body;
        let Some(model) = carrying_loop(body, owner) else { return false };
        self.hand_on(value, user, || {
            loop_junctions(body, owner, model).filter_map(|junction| {
                let (_, source) = junction.sources.into_iter().flatten().find(|&(op, _)| op == user)?;
                Some((source, junction.values()))
            })
        })
    }

    /// Queues the receivers of `value` among the `ways` out of `user`, and returns whether those are all its uses there.
    fn hand_on<R: IntoIterator<Item = Value>, W: Iterator<Item = (Value, R)>>(
        &mut self,
        value: Value,
        user: Op,
        ways: impl FnOnce() -> W,
    ) -> bool {
        let operands = self.body.operands(user);
        if operands.len() <= FEW_OPERANDS {
            let own = ways().filter(|(source, _)| *source == value);
            let found = own.map(|(_, receivers)| self.pending.extend(receivers)).count();
            return found == operands.iter().filter(|&&operand| operand == value).count();
        }
        let table = self.handed.entry(user).or_insert_with(|| {
            let mut table = FxHashMap::<Value, Handed>::default();
            operands.iter().for_each(|&operand| table.entry(operand).or_default().other_uses += 1);
            for (source, receivers) in ways() {
                let handed = table.entry(source).or_default();
                handed.receivers.extend(receivers);
                handed.other_uses -= 1;
            }
            table
        });
        // A value is entered once, so its later uses by this op have nothing to add.
        let handed = table.get_mut(&value).expect("it is an operand");
        self.pending.extend(handed.receivers.drain(..));
        handed.other_uses == 0
    }
}
