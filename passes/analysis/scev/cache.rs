//! What is known, and what must be forgotten with it.
//!
//! While something is computed it is the *reader*, and becomes a dependent of all that it looks at. The range of an
//! expression also depends on those of its operands, which the map of users tells.
//!
//! A carried value and the trip count of a `while` loop can depend on themselves. Such a key is *open* while it is
//! computed: readers get a true but useless answer, and are forgotten when a better one is known.

use oxlir_ir::{Body, Op, Table, Type, Value};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::range::Ranges;
use super::trips::Trips;
use super::users::Users;
use super::{Expr, ExprKind, Expressions, LoopId};

/// How many of the values that have one expression are remembered, the latest ones.
const MAX_HOLDERS: usize = 8;
/// How many keys may be open at once. Each may walk again the ops that the others wait for.
const MAX_OPEN: usize = 24;
/// How many keys closing may forget for each op and each query, on average. Values that all depend on one another
/// would otherwise be worked out exponentially often.
const CREDIT: i64 = 8;

/// A widening to a type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Extension {
    pub ty: Type,
    pub signed: bool,
}

/// A value as it is, or widened.
pub(super) type View = Option<Extension>;

/// Something that can be known, and depended on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Key {
    Value(Value, View),
    /// The bounds or the condition of an op with regions.
    Control(Op),
    Trips(LoopId),
    Range(Expr),
}

type Keys = SmallVec<[Key; 2]>;

#[derive(Clone, Default)]
struct Entry {
    expr: Option<Expr>,
    dependents: Keys,
    /// Keys that were computed from what this one was while they were open. Only a change to the IR affects them.
    watchers: Option<Box<Keys>>,
    is_open: bool,
}

pub(super) struct Cache {
    /// The first is empty, and stands for every key that has none.
    entries: Vec<Entry>,
    /// The places in `entries` of values as they are: the common case.
    values: Table<Value, u32>,
    others: FxHashMap<Key, u32>,
    holders: FxHashMap<Expr, SmallVec<[Value; 4]>>,
    pub ranges: FxHashMap<Expr, Ranges>,
    pub trips: FxHashMap<LoopId, Trips>,
    pub users: Users,
    pub reader: Option<Key>,
    /// The open keys, innermost last.
    open: Keys,
    /// How many more keys closing may forget.
    credit: i64,
}

impl Cache {
    pub fn new(body: &Body) -> Self {
        let (others, holders, ranges, trips, users, reader, open) = Default::default();
        let credit = CREDIT * (body.ops_created() as i64 + 512);
        let (entries, values) = (vec![Entry::default()], Table::new(body, 0));
        Self { entries, values, others, holders, ranges, trips, users, reader, open, credit }
    }

    fn entry(&self, key: Key) -> Option<&Entry> {
        let place = if let Key::Value(value, None) = key { self.values[value] } else { *self.others.get(&key)? };
        Some(&self.entries[place as usize])
    }

    fn entry_mut(&mut self, key: Key) -> &mut Entry {
        let place = if let Key::Value(value, None) = key {
            &mut self.values[value]
        } else {
            self.others.entry(key).or_default()
        };
        if *place == 0 {
            *place = self.entries.len() as u32;
            self.entries.push(Entry::default());
        }
        &mut self.entries[*place as usize]
    }

    pub fn get(&self, value: Value, view: View) -> Option<Expr> {
        self.entry(Key::Value(value, view))?.expr
    }

    /// Notes that the reader has looked at `key`.
    pub fn depend_on(&mut self, key: Key) {
        if let Some(reader) = self.reader {
            self.add_dependent(key, reader);
        }
    }

    fn add_dependent(&mut self, key: Key, dependent: Key) {
        let dependents = &mut self.entry_mut(key).dependents;
        if dependents.last() != Some(&dependent) {
            dependents.push(dependent);
        }
    }

    /// Records the expression of a view of `value`, until that is forgotten.
    pub fn set(&mut self, exprs: &Expressions, value: Value, view: View, expr: Expr) {
        self.entry_mut(Key::Value(value, view)).expr = Some(expr);
        if view.is_none() && !matches!(exprs.kind(expr), ExprKind::Unknown(_)) {
            let holders = self.holders.entry(expr).or_default();
            if holders.len() == MAX_HOLDERS {
                holders.remove(0);
            }
            holders.push(value);
        }
    }

    /// Values that have the expression `expr`. They may be poison where an expansion of it would not be.
    pub fn holders(&self, expr: Expr) -> impl Iterator<Item = Value> + '_ {
        let all = self.holders.get(&expr).into_iter().flatten().copied();
        all.filter(move |&value| self.get(value, None) == Some(expr))
    }

    /// Starts a query from outside the analysis.
    pub fn start_query(&mut self) {
        self.credit += CREDIT;
    }

    pub fn is_open(&self, key: Key) -> bool {
        !self.open.is_empty() && self.entry(key).is_some_and(|entry| entry.is_open)
    }

    /// Whether there is room to open a key. If not, its readers get the useless answer, but that is not remembered.
    pub fn can_open(&self) -> bool {
        self.open.len() < MAX_OPEN
    }

    pub fn open(&mut self, key: Key) {
        self.entry_mut(key).is_open = true;
        self.open.push(key);
    }

    /// Closes the innermost open key. If its answer has `improved`, all that rests on the old one is forgotten.
    pub fn close(&mut self, exprs: &Expressions, improved: bool) {
        let key = self.open.pop().expect("a key is open");
        self.entry_mut(key).is_open = false;
        if improved && self.credit > 0 {
            let dependents = std::mem::take(&mut self.entry_mut(key).dependents);
            self.forget_all(exprs, dependents.into_iter().collect(), Some(key));
        }
        // The way from the outer key to this one may have been forgotten just now.
        if let Some(&outer) = self.open.last() {
            self.add_dependent(outer, key);
        }
    }

    /// Forgets `key` and all that was derived from it, since the IR has changed.
    pub fn forget(&mut self, exprs: &Expressions, key: Key) {
        let is_used = |entry: &Entry| entry.expr.is_some() || !entry.dependents.is_empty() || entry.watchers.is_some();
        if self.entry(key).is_some_and(is_used) {
            self.forget_all(exprs, smallvec![key], None);
        }
    }

    fn forget_all(&mut self, exprs: &Expressions, mut pending: SmallVec<[Key; 16]>, closed: Option<Key>) {
        while let Some(key) = pending.pop() {
            match key {
                _ if Some(key) == closed => continue,
                Key::Trips(id) => drop(self.trips.remove(&id)),
                Key::Range(expr) if self.ranges.remove(&expr).is_some() => {
                    let users = self.users.of(exprs, expr).iter().filter(|user| self.ranges.contains_key(user));
                    pending.extend(users.map(|&user| Key::Range(user)));
                }
                _ => {}
            }
            self.credit -= i64::from(closed.is_some());
            let entry = self.entry_mut(key);
            entry.expr = None;
            pending.extend(entry.dependents.drain(..));
            match closed {
                Some(closed) => {
                    let watchers = entry.watchers.get_or_insert_default();
                    if watchers.last() != Some(&closed) {
                        watchers.push(closed);
                    }
                }
                None => pending.extend(entry.watchers.take().into_iter().flat_map(|watchers| *watchers)),
            }
        }
    }
}
