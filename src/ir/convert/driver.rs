//! One conversion of the ops of one body. Outer ops come first, and what a pattern creates is converted at once.

use super::casts::Casts;
use super::types::Direction;
use super::{Conversion, Signature};
use crate::{Attribute, Body, Diagnostic, Op, OpDef, Region, Result, Use, Values, WalkOrder};

/// How many patterns in a row may each rewrite what the one before gave.
const LONGEST_CHAIN: usize = 100;

/// An op to convert.
#[derive(Clone, Copy)]
struct Task {
    op: Op,
    /// How many patterns led to it.
    generation: usize,
    /// The kind of op that the first of those was applied to.
    origin: &'static OpDef,
}

struct Run<'a, 'p> {
    conversion: &'a mut Conversion<'p>,
    body: &'a mut Body,
    casts: Casts<'a>,
    converted: usize,
    /// The ops that no pattern took.
    left: Vec<Task>,
    /// Set once patterns are found to go round in circles.
    endless: Option<Diagnostic>,
}

impl Conversion<'_> {
    /// Converts the ops within `regions` that are in `body`. `function` is the kind of op that owns them, if they are
    /// the body's roots.
    pub(super) fn apply_in(&mut self, body: &mut Body, regions: &[Region], function: Option<&OpDef>) -> Result<usize> {
        let signature = function.and_then(|def| self.signature(def));
        let task = |op| Task { op, generation: 0, origin: body.def(op) };
        let mut tasks: Vec<_> = body.walk_regions(regions, WalkOrder::Pre).map(task).collect();
        tasks.reverse();
        let mut run =
            Run { conversion: self, body, casts: Casts::new(regions), converted: 0, left: Vec::new(), endless: None };
        if let Some(signature) = signature {
            run.converted +=
                usize::from(regions.iter().filter(|&&region| run.retype_blocks(region, signature)).count() > 0);
            run.bridge();
        }
        while let Some(task) = tasks.pop() {
            run.convert(task, &mut tasks);
        }
        run.finish()
    }

    fn signature(&self, def: &OpDef) -> Option<Signature> {
        self.signatures.iter().copied().find(|signature| std::ptr::eq(signature.def, def))
    }

    fn judge(&self, body: &Body, op: Op) -> Option<bool> {
        self.target.judge(body, op, &self.state.types)
    }

    fn may_stay(&self, body: &Body, op: Op) -> bool {
        self.judge(body, op).unwrap_or(!self.is_full)
    }
}

impl Run<'_, '_> {
    fn convert(&mut self, task @ Task { op, generation, .. }: Task, tasks: &mut Vec<Task>) {
        if !self.body.is_live(op) || self.body.parent_block(op).is_none() {
            return;
        }
        if let Some(signature) = self.conversion.signature(self.body.def(op)) {
            self.converted += usize::from(self.retype(op, signature));
            self.bridge();
        }
        let is_legal = self.conversion.judge(self.body, op) == Some(true);
        if !is_legal && generation == LONGEST_CHAIN && self.endless.is_none() {
            let message =
                format_args!("is still not legal after {LONGEST_CHAIN} rewrites: do the patterns undo each other?");
            self.endless = Some(self.body.error(op, message));
        }
        let created = if is_legal || self.endless.is_some() { None } else { self.try_patterns(op) };
        let Some(mark) = created else {
            self.casts.adopt(self.body, op);
            return self.left.extend((!is_legal).then_some(task));
        };
        self.converted += 1;
        let again = self.body.ops_since(mark).rev().chain([op]);
        tasks.extend(again.map(|op| Task { op, generation: generation + 1, ..task }));
        self.bridge();
    }

    /// If a pattern applies, returns how many ops had been created before it.
    fn try_patterns(&mut self, op: Op) -> Option<usize> {
        let def = self.body.def(op);
        self.conversion.roots.iter().find(|root| root.is_none_or(|root| std::ptr::eq(root, def)))?;
        self.conversion.state.old_operands = self.body.operands(op).into();
        let is_adapted = self.adapt_operands(op, 0);
        let (mark, Conversion { patterns, state, .. }) = (self.body.ops_created(), &mut *self.conversion);
        let applied = patterns.try_on(self.body, op, state, &mut ());
        if is_adapted && !applied {
            self.body.set_operands(op, &state.old_operands);
        }
        applied.then_some(mark)
    }

    /// Gives the operands from number `first` on their new types, and returns whether one changed.
    fn adapt_operands(&mut self, op: Op, first: usize) -> bool {
        (first..self.body.operands(op).len()).fold(false, |changed, index| {
            let old = self.body.ty(self.body.operands(op)[index]);
            let new = self.conversion.state.types.convert(self.body.cx(), old);
            self.casts.adapt(self.body, Use { op, index }, new, Direction::ToTarget);
            changed || new != old
        })
    }

    /// Gives each use that has lost its type a cast back to it.
    fn bridge(&mut self) {
        for (place, ty) in self.conversion.state.stranded.drain(..) {
            if self.body.is_live(place.op) && place.index < self.body.operands(place.op).len() {
                self.casts.adapt(self.body, place, ty, Direction::ToSource);
            }
        }
    }

    fn retype(&mut self, op: Op, signature: Signature) -> bool {
        let mut changed = self.adapt_operands(op, signature.kept_operands(self.body, op));
        for index in 0..self.body.regions(op).len() {
            changed |= self.retype_blocks(self.body.regions(op)[index], signature);
        }
        let (body, state) = (&mut *self.body, &mut self.conversion.state);
        let passed = body.successors(op).iter().flat_map(|&block| body.arguments(block));
        let values = body.results(op).iter().chain(passed).copied().collect();
        changed |= state.retype(body, values);
        for slot in 0..body.properties(op).len() {
            let cx = body.cx();
            let old =
                body.properties(op)[slot].and_then(|attr| attr.as_type(cx)).filter(|ty| ty.as_function(cx).is_some());
            if let Some(new) = old.map(|ty| state.types.convert(cx, ty)).filter(|&new| Some(new) != old) {
                body.set_property(op, slot, Some(Attribute::of_type(cx, new)));
                changed = true;
            }
        }
        changed
    }

    /// Blocks after the entry change only if branches do.
    fn retype_blocks(&mut self, region: Region, signature: Signature) -> bool {
        let body = &*self.body;
        let Some((&entry, others)) = body.blocks(region).split_first() else { return false };
        let mut values: Values = body.arguments(entry).iter().skip(signature.kept_arguments).copied().collect();
        if !others.is_empty() && self.conversion.signatures.iter().any(|signature| !signature.def.successors.is_empty())
        {
            values.extend(others.iter().flat_map(|&block| body.arguments(block)).copied());
        }
        self.conversion.state.retype(self.body, values)
    }

    fn finish(self) -> Result<usize> {
        let Self { conversion, body, casts, converted, left, endless } = self;
        let (casts, removed) = casts.resolve(body, &conversion.state.types);
        if let Some(error) = endless {
            return Err(error);
        }
        if let Some(task) = left.into_iter().find(|task| body.is_live(task.op) && !conversion.may_stay(body, task.op)) {
            return Err(stayed_illegal(body, task));
        }
        let cast = casts.into_iter().find(|&cast| !conversion.may_stay(body, cast));
        cast.map_or(Ok(converted + removed), |cast| Err(unbridged(body, cast)))
    }
}

fn stayed_illegal(body: &Body, Task { op, generation, origin }: Task) -> Diagnostic {
    let error = body.error(op, "is not legal after the conversion, and no pattern converts it");
    if generation == 0 || origin.name.is_empty() {
        return error;
    }
    error.with_note(body.cx(), body.location(op), format_args!("it comes from converting '{}'", origin.name))
}

fn unbridged(body: &Body, cast: Op) -> Diagnostic {
    let (cx, value) = (body.cx(), body.result(cast));
    let [has, needs] = [body.operands(cast)[0], value].map(|value| body.ty(value).display(cx));
    let message = format_args!("needs an operand of type '{needs}', and no materialisation makes that from '{has}'");
    body.error(body.users(value).next().unwrap_or(cast), message).with_note(
        cx,
        body.location(cast),
        "the value is defined here",
    )
}
