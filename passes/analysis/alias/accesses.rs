//! What each loop touches, arranged so that one access can be checked against thousands in logarithmic time.
//!
//! The touches of a body are numbered in order, so those of a loop are a range. A search halves that range, and passes
//! over each part in which the index counts no touch that could conflict.

use std::collections::BTreeMap;
use std::ops::Range;

use oxlir_ir::{Body, EffectKind, Op, Region, Traits, with_stack};
use rustc_hash::FxHashMap;

use super::address::{Address, Cell, MAX_LENGTH, Ruler};
use super::{Alias, AliasAnalysis, Class, Classes, Root, Touch};

/// How many touches are simply compared one by one.
const FEW: usize = 8;

/// How many ranges a search looks at before it assumes a conflict.
const SEARCH_LIMIT: usize = 256;

/// The touches of some loops.
#[derive(Default)]
pub struct LoopAccesses {
    touches: Vec<Touch>,
    ranges: FxHashMap<Op, Range<usize>>,
    has_reads: bool,
    index: Option<Index>,
}

/// The numbers of some touches, in rising order.
type Positions = Vec<usize>;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Group {
    All,
    /// Those through any result of an op with distinct results.
    Through(Op),
    ThroughResult(Op, usize),
}

#[derive(Default)]
struct Marks {
    all: Positions,
    /// By start and length.
    extents: BTreeMap<(i64, i64), Positions>,
}

#[derive(Default)]
struct Index {
    classes: FxHashMap<(Class, Group), Positions>,
    rulers: FxHashMap<Ruler, Marks>,
    cells: FxHashMap<Cell, Positions>,
}

/// A number of touches, as lists to add and to subtract.
#[derive(Default)]
struct Tally<'a>(Vec<(&'a [usize], isize)>);

impl<'a> Tally<'a> {
    fn add(&mut self, positions: Option<&'a Positions>, sign: isize) {
        self.0.extend(positions.map(|positions| (&positions[..], sign)));
    }

    fn within(&self, range: &Range<usize>) -> isize {
        self.0.iter().map(|&(positions, sign)| sign * part(positions, range).len() as isize).sum()
    }
}

fn ops_of<'a>(body: &'a Body, regions: &'a [Region]) -> impl Iterator<Item = Op> + 'a {
    regions.iter().flat_map(|&region| body.region_ops(region))
}

fn part<'a>(positions: &'a [usize], range: &Range<usize>) -> &'a [usize] {
    let [start, end] = [range.start, range.end].map(|bound| positions.partition_point(|&position| position < bound));
    &positions[start..end]
}

/// One access, and what counts as a conflict with it.
struct Query {
    touch: Touch,
    rivals: Classes,
    spares_own_cell: bool,
}

impl LoopAccesses {
    /// The writes, releases and unknown effects of the loop `nest`, and of each loop within it.
    pub fn writes(body: &Body, nest: Op, alias: &mut AliasAnalysis<'_>) -> Self {
        let mut accesses = Self::default();
        accesses.collect(body, &mut std::iter::once(nest), alias, false);
        accesses
    }

    /// All touches, reads included, of each loop within `regions`.
    pub fn all(body: &Body, regions: &[Region], alias: &mut AliasAnalysis<'_>) -> Self {
        let mut accesses = Self { has_reads: true, ..Self::default() };
        accesses.collect(body, &mut ops_of(body, regions), alias, false);
        accesses
    }

    /// Whether `op` is one of the loops that were looked at.
    pub fn covers(&self, op: Op) -> bool {
        self.ranges.contains_key(&op)
    }

    fn collect(
        &mut self,
        body: &Body,
        ops: &mut dyn Iterator<Item = Op>,
        alias: &mut AliasAnalysis<'_>,
        in_loop: bool,
    ) {
        for op in ops {
            let (start, inner) = (self.touches.len(), body.regions(op));
            let is_loop = body.is_loop(op);
            if (in_loop || is_loop) && !body.has_trait(op, Traits::NO_MEMORY_EFFECT) {
                let is_wanted = |touch: &Touch| self.has_reads || touch.kind != EffectKind::Read;
                self.touches.extend(alias.touches(body, op).into_iter().filter(is_wanted));
            }
            if !inner.is_empty() {
                with_stack(|| self.collect(body, &mut ops_of(body, inner), alias, in_loop || is_loop));
            }
            if is_loop {
                self.ranges.insert(op, start..self.touches.len());
            }
        }
    }

    /// A touch within the loop `within` that may reach the memory of `touch`, whose address is invariant there.
    pub fn conflict(&mut self, body: &Body, alias: &mut AliasAnalysis<'_>, touch: Touch, within: Op) -> Option<Touch> {
        let rivals = alias.rivals(body, touch.object.root, within);
        self.search(body, alias, &Query { touch, rivals, spares_own_cell: false }, within)
    }

    /// A touch within the loop `within` that could tell if the cell of `touch` were not kept up to date, other than the
    /// [accesses of that cell](Self::of_cell). A call can unless the cell is a private allocation: it may end the program.
    pub fn observer(&mut self, body: &Body, alias: &mut AliasAnalysis<'_>, touch: Touch, within: Op) -> Option<Touch> {
        let mut rivals = alias.rivals(body, touch.object.root, within);
        if !matches!(touch.object.root, Root::Allocation(_)) && !rivals.contains(&Class::Anything) {
            rivals.push(Class::Anything);
        }
        self.search(body, alias, &Query { touch, rivals, spares_own_cell: true }, within)
    }

    /// The plain accesses within the loop `within` that must alias `touch`, in order.
    pub fn of_cell(
        &mut self,
        body: &Body,
        alias: &mut AliasAnalysis<'_>,
        touch: Touch,
        within: Op,
    ) -> impl Iterator<Item = Touch> + Clone + use<'_> {
        let range = self.range(within);
        let index = self.index.get_or_insert_with(|| Index::new(body, alias, &self.touches));
        let positions = Address::of(body, alias.layouts, &touch).and_then(|address| index.cells.get(&address.cell));
        positions.map_or(&[][..], |positions| part(positions, &range)).iter().map(|&position| self.touches[position])
    }

    fn range(&self, within: Op) -> Range<usize> {
        self.ranges.get(&within).expect("the op is one of the loops that were looked at").clone()
    }

    fn search(&mut self, body: &Body, alias: &mut AliasAnalysis<'_>, query: &Query, within: Op) -> Option<Touch> {
        let (touches, range) = (&self.touches, self.range(within));
        let compare = |alias: &mut AliasAnalysis<'_>, range: Range<usize>| {
            touches[range].iter().copied().find(|other| {
                match alias.relation(body, &query.touch, &query.rivals, other) {
                    Alias::Must => !query.spares_own_cell,
                    relation => relation == Alias::May,
                }
            })
        };
        // Most searches end within the first few, and need no index.
        let rest = range.end.min(range.start + FEW)..range.end;
        let early = compare(alias, range.start..rest.start);
        if early.is_some() || rest.is_empty() {
            return early;
        }
        let (suspects, excuses) =
            self.index.get_or_insert_with(|| Index::new(body, alias, touches)).tallies(body, alias, query);
        let (mut pending, mut budget) = (vec![rest], SEARCH_LIMIT);
        while let Some(range) = pending.pop() {
            let excused = excuses.iter().map(|excuse| excuse.within(&range)).max().unwrap_or(0);
            if suspects.within(&range) == excused {
                continue;
            }
            budget -= 1;
            if budget == 0 {
                return Some(touches[range.start]);
            } else if range.len() > FEW {
                let middle = range.start.midpoint(range.end);
                pending.extend([middle..range.end, range.start..middle]);
            } else if let Some(conflict) = compare(alias, range) {
                return Some(conflict);
            }
        }
        None
    }
}

impl Index {
    fn new(body: &Body, alias: &mut AliasAnalysis<'_>, touches: &[Touch]) -> Self {
        let mut index = Self::default();
        for (position, touch) in touches.iter().enumerate() {
            for class in alias.classes(body, touch.object.root) {
                groups(touch).for_each(|(group, _)| index.classes.entry((class, group)).or_default().push(position));
            }
            let Some(Address { cell, extents }) = Address::of(body, alias.layouts, touch) else { continue };
            index.cells.entry(cell).or_default().push(position);
            for extent in extents {
                let marks = index.rulers.entry(extent.ruler).or_default();
                marks.all.push(position);
                marks.extents.entry((extent.start, extent.length)).or_default().push(position);
            }
        }
        index
    }

    /// The touches whose objects may overlap the query's, and for each of its rulers those of them that lie elsewhere.
    fn tallies(&self, body: &Body, alias: &AliasAnalysis<'_>, query: &Query) -> (Tally<'_>, Vec<Tally<'_>>) {
        let mut suspects = Tally::default();
        for &class in &query.rivals {
            groups(&query.touch).for_each(|(group, sign)| suspects.add(self.classes.get(&(class, group)), sign));
        }
        let Some(address) = Address::of(body, alias.layouts, &query.touch) else { return (suspects, Vec::new()) };
        suspects.add(self.cells.get(&address.cell).filter(|_| query.spares_own_cell), -1);
        let excuses = address.extents.iter().filter_map(|extent| {
            let (marks, mut elsewhere) = (self.rulers.get(&extent.ruler)?, Tally::default());
            elsewhere.add(Some(&marks.all), 1);
            let near = marks.extents.range((extent.start - MAX_LENGTH, 0)..(extent.start + extent.length, 0));
            let overlapping = near.filter(|((start, length), _)| start + length > extent.start);
            overlapping.for_each(|(_, positions)| elsewhere.add(Some(positions), -1));
            Some(elsewhere)
        });
        (suspects, excuses.collect())
    }
}

/// The groups that `touch` is in. With their signs, they count all touches but those that are distinct from it.
fn groups(touch: &Touch) -> impl Iterator<Item = (Group, isize)> {
    let distinct =
        touch.object.distinct.map(|(op, index)| [(Group::Through(op), -1), (Group::ThroughResult(op, index), 1)]);
    std::iter::once((Group::All, 1)).chain(distinct.into_iter().flatten())
}
