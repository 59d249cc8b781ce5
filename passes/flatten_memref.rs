//! Makes the address arithmetic of memref accesses explicit.
//!
//! Each memref gets one view of rank 1 and stride 1, which covers its elements from the lowest address to the highest.
//! Making that view is never undefined, so it may stand at the memref's definition whether or not an access runs.
//! A subview that a loop makes gets no view: its offsets join the subscripts, where strength reduction sees them.

use indexmap::IndexMap;
use oxlir_dialects::arith::Overflow;
use oxlir_dialects::memref::{self, AtomicRmw, GenericAtomicRmw, Load, ReinterpretCast, Store, SubView};
use oxlir_ir::pass::{OptionField, Options, Pass, PassContext};
use oxlir_ir::text::Mixed::{self, Dynamic, Static};
use oxlir_ir::{
    Attribute, Body, Builder, DYNAMIC, InsertPoint, Op, Region, Result, Strides, Type, TypedOp, Value, ValueOwner,
    Values, WalkOrder,
};
use rustc_hash::{FxBuildHasher, FxHashSet};
use smallvec::SmallVec;

use crate::lowering::{Constants, Indices, build_for};

/// How many subviews one access is followed through.
const MAX_SUBVIEWS: usize = 4;

/// Which accesses to flatten.
#[derive(Clone, Copy, Debug, Default)]
pub struct FlattenOptions {
    /// Leave those that are in no loop, and those whose innermost loop would have to compute the view on each trip.
    pub only_in_loops: bool,
}

impl Options for FlattenOptions {
    fn fields(&mut self) -> Vec<OptionField<'_>> {
        vec![OptionField::new("only-in-loops", "Leave the accesses that are in no loop", &mut self.only_in_loops)]
    }
}

/// The pass `flatten-memref`. Its statistic is `flattened`.
pub fn pass() -> Pass {
    Pass::function_with("flatten-memref", FlattenOptions::default(), run)
        .with_title("FlattenMemref")
        .with_summary("Give each memref access one linear subscript, on a view of rank 1")
}

fn run(body: &mut Body, cx: &mut PassContext<'_>, options: &FlattenOptions) -> Result<()> {
    let flattened = flatten_memrefs(body, cx.regions(), *options);
    cx.count("flattened", flattened);
    cx.set_changed(flattened > 0);
    Ok(())
}

/// Rewrites the `memref` loads, stores and atomics within `regions` whose subscripts hide a multiply, and returns how
/// many. It leaves memrefs that are not strided, or that are defined outside `regions`.
pub fn flatten_memrefs(body: &mut Body, regions: &[Region], options: FlattenOptions) -> usize {
    // All places are chosen first, so that each view comes after the constants that are put in front of it.
    let plans: Vec<_> = accesses(body, regions, options)
        .into_iter()
        .filter_map(|(memref, ops)| Some((Layout::of(body, memref)?, place_of_view(body, regions, memref)?, ops)))
        .collect();
    let mut constants = Constants::new(regions);
    let make_view = |(layout, point, _): &(Layout, InsertPoint, Vec<Access>)| {
        let location = body.value_location(layout.memref);
        let b = &Builder::new(body, *point);
        b.located(location, || layout.flatten(&mut Indices { b, constants: &mut constants }))
    };
    let views: Vec<_> = plans.iter().map(make_view).collect();
    for (flat, (.., accesses)) in views.iter().zip(&plans) {
        for &Access { op, position, ref subviews } in accesses {
            let mut operands = Values::from(body.operands(op));
            let subscript = build_for(body, op, InsertPoint::Before(op), |b| {
                let x = &mut Indices { b, constants: &mut constants };
                let own = operands[position + 1..].iter().map(|&subscript| x.known(subscript)).collect();
                let subscripts = subviews.iter().fold(own, |inner, &subview| in_source(x, subview, inner));
                flat.subscript(x, &subscripts)
            });
            operands.truncate(position);
            operands.extend([flat.view, subscript]);
            body.set_operands(op, &operands);
            for subview in subviews {
                if body.is_trivially_dead(subview.op()) {
                    body.erase(subview.op());
                }
            }
        }
    }
    plans.iter().map(|(.., accesses)| accesses.len()).sum()
}

struct Access {
    op: Op,
    /// Of the memref among the operands. The subscripts follow it.
    position: usize,
    /// What lies between that memref and the one that gets the view, nearest first.
    subviews: SmallVec<[SubView; 2]>,
}

type Subscripts = SmallVec<[Mixed; 4]>;

/// For each memref that is to get a view, the accesses to it.
fn accesses(body: &Body, regions: &[Region], options: FlattenOptions) -> IndexMap<Value, Vec<Access>, FxBuildHasher> {
    let (mut found, mut repeated) = (IndexMap::<Value, Vec<Access>, _>::default(), FxHashSet::default());
    // The loops around the current op, each with the depth of the region that it stands in.
    let mut loops = SmallVec::<[(Op, usize); 8]>::new();
    for op in body.walk_regions(regions, WalkOrder::Pre) {
        let depth = body.parent_region(op).map_or(0, |region| body.depth(region));
        while loops.last().is_some_and(|&(_, outside)| depth <= outside) {
            loops.pop();
        }
        let takes_value = body.is::<Store>(op) || body.is::<AtomicRmw>(op);
        if takes_value || body.is::<Load>(op) || body.is::<GenericAtomicRmw>(op) {
            let (position, mut subviews) = (usize::from(takes_value), SmallVec::new());
            let mut memref = body.operands(op)[position];
            let mut is_wanted = hides_product(body, memref);
            while subviews.len() < MAX_SUBVIEWS
                && let Some(subview) = body.defined_by::<SubView>(memref).filter(|it| repeated.contains(&it.op()))
            {
                subviews.push(subview);
                memref = subview.source(body);
                is_wanted |= hides_product(body, memref);
            }
            let gains =
                |&(innermost, _): &(Op, usize)| !body.is_defined_within(memref, innermost) || is_fixed(body, memref);
            if is_wanted && (!options.only_in_loops || loops.last().is_some_and(gains)) {
                found.entry(memref).or_default().push(Access { op, position, subviews });
            }
        } else if body.is_loop(op) {
            loops.push((op, depth));
        } else if !loops.is_empty() && body.is::<SubView>(op) {
            repeated.insert(op);
        }
    }
    found
}

fn hides_product(body: &Body, memref: Value) -> bool {
    body.ty(memref).as_memref(body.cx()).is_some_and(|ty| {
        let has_gaps = |(strides, _): (Strides, i64)| strides.iter().any(|&stride| stride != 1);
        ty.rank() > 1 || ty.layout.is_some() && ty.strides_and_offset(body.cx()).is_some_and(has_gaps)
    })
}

/// Whether the type of `memref` states its sizes and strides, so that a view of it takes no arithmetic.
fn is_fixed(body: &Body, memref: Value) -> bool {
    Layout::of(body, memref).is_some_and(|it| !it.sizes.contains(&DYNAMIC) && !it.strides.contains(&DYNAMIC))
}

/// The subscripts in the source of `subview` of its element at `subscripts`. Both are in bounds, so nothing overflows.
fn in_source(x: &mut Indices<'_, '_, '_>, subview: SubView, subscripts: Subscripts) -> Subscripts {
    let (steps, dropped): (Vec<_>, _) = {
        let body = x.b.body();
        (subview.mixed_offsets(&body).zip(subview.mixed_strides(&body)).collect(), subview.dropped_dims(&body))
    };
    let mut kept = subscripts.into_iter();
    let place = |(dimension, (offset, stride))| {
        let subscript = if dropped.contains(&dimension) { None } else { kept.next() };
        let distance = x.mul(subscript.unwrap_or(Static(0)), x.known(stride), Overflow::NSW);
        x.add(x.known(offset), distance, Overflow::NSW)
    };
    steps.into_iter().enumerate().map(place).collect()
}

fn place_of_view(body: &Body, regions: &[Region], memref: Value) -> Option<InsertPoint> {
    let point = match body.owner(memref) {
        ValueOwner::Result(op, _) => (!body.acts_as_terminator(op)).then(|| body.after(op))?,
        ValueOwner::Argument(block, _) => body.start_of(block),
    };
    regions.iter().any(|&region| body.is_defined_in(memref, region)).then_some(point)
}

/// What the type of a memref says of its elements' places. Any number may be [`DYNAMIC`].
struct Layout {
    memref: Value,
    sizes: Strides,
    strides: Strides,
    offset: i64,
    /// Whether a stride that is dynamic may be negative.
    may_run_backwards: bool,
}

/// A flat view, and how to find an element in it.
struct Flat {
    view: Value,
    /// The subscript of the element whose old subscripts are all zero.
    origin: Mixed,
    strides: SmallVec<[Mixed; 4]>,
}

impl Layout {
    /// `None` unless the memref is strided, may have elements, and spans no more than an `index` can count.
    fn of(body: &Body, memref: Value) -> Option<Self> {
        let ty = body.ty(memref).as_memref(body.cx()).filter(|ty| !ty.shape.contains(&0))?;
        let (strides, offset) = ty.strides_and_offset(body.cx())?;
        let mut known = ty.shape.iter().zip(&strides).filter(|&(&size, &stride)| size != DYNAMIC && stride != DYNAMIC);
        let span = known.try_fold(1i64, |span, (size, stride)| span.checked_add((size - 1).checked_mul(stride.abs())?));
        span.map(|_| Self {
            memref,
            sizes: ty.shape[..].into(),
            strides,
            offset,
            may_run_backwards: ty.layout.is_some(),
        })
    }

    /// The offset, the sizes and the strides.
    fn numbers(&self, x: &Indices<'_, '_, '_>) -> SmallVec<[Mixed; 8]> {
        let stated = || [self.offset].into_iter().chain(self.sizes.iter().chain(&self.strides).copied());
        if stated().all(|number| number != DYNAMIC) {
            return stated().map(Static).collect();
        }
        let actual = x.b.results(memref::extract_strided_metadata(x.b, self.memref));
        let either = |(number, &value)| if number == DYNAMIC { Dynamic(value) } else { Static(number) };
        stated().zip(&actual[1..]).map(either).collect()
    }

    /// Builds the view. Its arithmetic promises nothing: the numbers of an empty memref may be anything.
    fn flatten(&self, x: &mut Indices<'_, '_, '_>) -> Flat {
        let numbers = self.numbers(x);
        let (sizes, strides) = numbers[1..].split_at(self.sizes.len());
        // The span is `varying + fixed`. Kept apart, the numbers cancel where there are no gaps.
        let (mut origin, mut varying, mut fixed) = (Static(0), Static(0), 1i64);
        for (&size, &stride) in sizes.iter().zip(strides) {
            let extent = if let Static(step @ 0..) = stride {
                fixed = fixed.wrapping_sub(step);
                x.mul(size, stride, Overflow::NONE)
            } else {
                let last = x.sub(size, Static(1));
                let reach = x.mul(last, stride, Overflow::NONE);
                if self.may_run_backwards {
                    let opposite = x.sub(Static(0), reach);
                    let below = x.max(opposite, Static(0));
                    origin = x.add(origin, below, Overflow::NONE);
                    x.max(reach, opposite)
                } else {
                    reach
                }
            };
            match extent {
                Static(number) => fixed = fixed.wrapping_add(number),
                Dynamic(_) => varying = x.add(varying, extent, Overflow::NONE),
            }
        }
        let span = x.add(varying, Static(fixed), Overflow::NONE);
        let offset = match x.sub(numbers[0], origin) {
            // The op takes a negative offset only as a value.
            negative @ Static(..0) => Dynamic(x.value(negative)),
            offset => offset,
        };
        let (cx, source) = (x.b.cx(), x.b.ty(self.memref));
        let stated = |number| if let Static(number) = number { number } else { DYNAMIC };
        let layout = (offset != Static(0)).then(|| Attribute::strided(cx, &[1], stated(offset)));
        let ty = Type::memref_with(cx, &[stated(span)], source.element_or_self(cx), layout, source.memory_space(cx));
        let view = x.b.result(ReinterpretCast::build_mixed(x.b, self.memref, &[offset], &[span], &[Static(1)], ty));
        Flat { view, origin, strides: strides.into() }
    }
}

impl Flat {
    /// If `subscripts` are in bounds, each partial sum is the place of an element, so nothing overflows. If they are
    /// not, the access was undefined already.
    fn subscript(&self, x: &mut Indices<'_, '_, '_>, subscripts: &[Mixed]) -> Value {
        let sum = subscripts.iter().zip(&self.strides).fold(self.origin, |sum, (&subscript, &stride)| {
            let term = x.mul(subscript, stride, Overflow::NSW);
            x.add(sum, term, Overflow::NSW)
        });
        x.value(sum)
    }
}
