//! Reductions: carried values that gather inputs with one associative function, and that nothing else reads.

use std::cell::OnceCell;

use oxlir_ir::{Addressing, Attribute, Body, Carried, EffectKind, FloatFlags, Op, Value, with_stack};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::chain::{Chain, Link};
use super::cone::{Cones, is_invariant_store, only_does};
use super::kind::{Combiner, Identity, ReductionKind};
use super::narrow::{Ends, Narrowed, bit_width, narrow};
use super::trip::{Flow, Trip};

/// A carried value that gathers inputs. Within the loop only its own chain reads it, and perhaps a store.
#[derive(Clone, Debug, PartialEq)]
pub struct Reduction {
    /// What it computes.
    pub kind: ReductionKind,
    /// Its value before the first trip.
    pub start: Value,
    /// The value within the loop that leaves it: the next value, or the one that the test passes on.
    pub exit: Value,
    /// The loop's result that holds the last exit value.
    pub result: Option<Value>,
    /// What a partial result may start from.
    pub identity: Identity,
    /// How two partial results make one.
    pub combiner: Combiner,
    /// The ops that lead from the argument to the next value, each after those that it depends on. A conditional or an
    /// inner loop that the running value passes through is one of them.
    pub chain: Vec<Op>,
    /// What they combine it with. For a `select` kind, the one invariant; for an inner loop, its result.
    pub inputs: Vec<Value>,
    /// Whether a condition decides which of the ops count.
    pub is_conditional: bool,
    /// The fast-math flags that all float ops of the chain have.
    pub flags: FloatFlags,
    /// The first op of the chain whose flags do not let it be reassociated.
    pub exact: Option<Op>,
    /// A narrower type that it can be computed in.
    pub narrowed: Option<Narrowed>,
    /// The last store of the running value to an invariant address. It stores the next value, on every trip. Whether
    /// other accesses may overlap that address is left to the user of the descriptor.
    pub store: Option<Op>,
    /// Whether the chain drops high bits of the running value.
    pub(super) discards_bits: bool,
}

impl Reduction {
    /// Whether the inputs must be combined one after another, in their order.
    pub fn is_ordered(&self) -> bool {
        self.exact.is_some()
    }
}

/// The reductions of the loops that were asked about, and of those within that they run through.
#[derive(Default)]
pub(crate) struct Reductions {
    by_loop: FxHashMap<Op, Vec<Option<Reduction>>>,
    /// The number of the carried value that ends in each result.
    numbers: FxHashMap<Value, usize>,
}

impl Reductions {
    /// For each carried value, the reduction that it is.
    pub fn of(&mut self, trip: &Trip<'_>) -> &[Option<Reduction>] {
        if !self.by_loop.contains_key(&trip.op) {
            let mut search = Search { trip, cones: Cones::default(), loaded: OnceCell::new() };
            let found: Vec<_> = (0..trip.carried.len()).map(|number| search.find(self, number)).collect();
            let results =
                found.iter().enumerate().filter_map(|(number, found)| Some((found.as_ref()?.result?, number)));
            self.numbers.extend(results);
            self.by_loop.insert(trip.op, found);
        }
        &self.by_loop[&trip.op]
    }

    /// The reduction of `op` that ends in `result`.
    pub(super) fn ending_in(&mut self, body: &Body, op: Op, result: Value) -> Option<&Reduction> {
        if !self.by_loop.contains_key(&op) {
            with_stack(|| Trip::of(body, op).map(|trip| _ = self.of(&trip)));
        }
        self.by_loop.entry(op).or_default().get(*self.numbers.get(&result)?)?.as_ref()
    }
}

/// A base and indices, of which constants count by their value, and the map of the indices.
type Address = (SmallVec<[Result<Attribute, Value>; 3]>, Option<Attribute>);

struct Search<'a> {
    trip: &'a Trip<'a>,
    cones: Cones,
    /// The addresses that the loop loads from.
    loaded: OnceCell<FxHashSet<Address>>,
}

impl Search<'_> {
    fn find(&mut self, inner: &mut Reductions, number: usize) -> Option<Reduction> {
        let (trip, body) = (self.trip, self.trip.body);
        let Carried { init: start, argument, next, result } = trip.carried[number];
        let cone = self.cones.of(trip, inner, number);
        let chain = Chain::follow(trip, inner, cone.contains(&argument).then_some(argument)?, &cone)?;
        let (next, combiner) = (trip.origin(next), chain.combiner?);
        let kind = chain.special.or(combiner.kind())?;

        let (mut stores, mut forwarded) = (Vec::new(), Vec::new());
        for &value in cone.iter().filter(|value| chain.links.contains_key(value)) {
            for flow in trip.flows(value) {
                match flow {
                    Flow::Op(op) if is_invariant_store(trip, op) => stores.push((op, value)),
                    Flow::Forwarded(position) => forwarded.push((position, value)),
                    _ => {}
                }
            }
        }
        let store = if stores.is_empty() { None } else { Some(self.last_store(&stores, next)?) };
        let (exit, result) = if trip.test.is_some() { self.only_exit(&forwarded, next)? } else { (next, result) };
        let link = chain.link(trip, if exit == argument { next } else { exit })?;
        let is_running = |link| matches!(link, Some(Link::Running(_)));
        (is_running(Some(link)) && is_running(chain.link(trip, next)) && body.ty(exit) == body.ty(start))
            .then_some(())?;

        let narrowed =
            narrow(trip, &chain, kind, &Ends { start, exit: link, only_result: result.filter(|_| store.is_none()) })?;
        let (width, flags) = (bit_width(body, start).unwrap_or(0), chain.flags.unwrap_or_default());
        Some(Reduction {
            kind,
            start,
            exit,
            result,
            identity: combiner.identity(width, !flags.contains(FloatFlags::NNAN)),
            combiner,
            discards_bits: chain.casts.iter().any(|&(_, bits)| bits < width),
            chain: chain.ops,
            inputs: chain.inputs,
            is_conditional: chain.is_conditional,
            flags,
            exact: chain.exact,
            narrowed,
            store,
        })
    }

    /// The one value of a chain that gets past the test, and its result. A second would show another stage.
    fn only_exit(&self, forwarded: &[(usize, Value)], next: Value) -> Option<(Value, Option<Value>)> {
        let (trip, body) = (self.trip, self.trip.body);
        let result = |position: usize| body.results(trip.op).get(position).copied();
        let is_live = |&&(position, _): &&(usize, Value)| {
            result(position).into_iter().chain(trip.resumed(position)).any(|value| body.is_used(value))
        };
        let mut live = forwarded.iter().filter(is_live);
        let first = live.next().map_or((next, None), |&(position, value)| (value, result(position)));
        live.next().is_none().then_some(first)
    }

    /// The last of `stores`, if it overwrites the others with `next` and the loop does not read them back.
    fn last_store(&self, stores: &[(Op, Value)], next: Value) -> Option<Op> {
        let trip = self.trip;
        let (last, stored) = stores.iter().copied().reduce(|a, b| if trip.is_before(a.0, b.0) { b } else { a })?;
        let address = self.address(last)?;
        let loaded = self.loaded.get_or_init(|| {
            let load = |&op| self.address(op).filter(|_| only_does(trip.body, op, EffectKind::Read));
            trip.ops.iter().filter_map(load).collect()
        });
        let is_overwritten = |&(store, _): &(Op, Value)| self.address(store).as_ref() == Some(&address);
        (stored == next && stores.iter().all(is_overwritten) && !loaded.contains(&address)).then_some(last)
    }

    fn address(&self, op: Op) -> Option<Address> {
        let body = self.trip.body;
        let access = body.interface::<dyn Addressing>(op)?.access(body, op);
        let parts = [&access.base].into_iter().chain(access.indices).map(|&part| self.trip.origin(part));
        Some((parts.map(|part| body.constant(part).ok_or(part)).collect(), access.map))
    }
}
