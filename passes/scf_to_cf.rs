//! Lowering of `scf` to branches.
//!
//! The ops of a block are moved one by one to the end of the block that is being filled, and each new block goes to
//! the end of its region. So an op moves once, however many loops stand before it or around it.

use oxlir_dialects::arith::{self, AddI, IntPredicate, Overflow};
use oxlir_dialects::cf;
use oxlir_dialects::scf::{ExecuteRegion, For, Forall, If, IndexSwitch, Parallel, While, Yield, entry_terminator};
use oxlir_ir::pass::{Pass, PassContext};
use oxlir_ir::text::Mixed;
use oxlir_ir::{
    Block, BlockCount, Body, Builder, InsertPoint, Op, OpDef, Region, Result, Traits, Type, TypedOp, Value, Values,
    WalkOrder, with_stack,
};
use rustc_hash::FxHashMap;

use crate::lowering::{copy_attributes, replace};

/// The pass `convert-scf-to-cf`. Its statistic is `converted`.
pub fn pass() -> Pass {
    Pass::function("convert-scf-to-cf", run)
        .with_title("SCFToControlFlow")
        .with_summary("Turn scf loops and conditionals into branches")
}

fn run(body: &mut Body, cx: &mut PassContext<'_>) -> Result<()> {
    let converted = convert_scf_to_cf(body, cx.regions(), cx.function(body).map(|function| function.def()));
    cx.count("converted", converted);
    cx.set_changed(converted > 0);
    Ok(())
}

/// Turns the `scf` ops within `regions` into branches, and returns how many. An op stays if it stands in a region that
/// must keep one block. `function` is the kind of op that owns the body's roots; with `None` they may have any number.
pub fn convert_scf_to_cf(body: &mut Body, regions: &[Region], function: Option<&OpDef>) -> usize {
    let mut run = Run { function, has_affine_ops: None, roots: regions, converted: 0 };
    regions.iter().for_each(|&region| run.region(body, region));
    run.converted
}

struct Run<'a> {
    roots: &'a [Region],
    function: Option<&'a OpDef>,
    has_affine_ops: Option<bool>,
    converted: usize,
}

fn is_convertible(body: &Body, op: Op) -> bool {
    let only_ends = |op: Forall| {
        let exit = entry_terminator(body, op.body(body));
        op.outputs(body).is_empty() && exit.is_some_and(|exit| body.at(exit).children().next().is_none())
    };
    let def = body.def(op);
    [For::DEF, If::DEF, While::DEF, ExecuteRegion::DEF, IndexSwitch::DEF, Parallel::DEF]
        .iter()
        .any(|&other| std::ptr::eq(def, other))
        || body.cast(op).is_some_and(only_ends)
}

impl Run<'_> {
    fn takes_branches(&mut self, body: &Body, region: Region) -> bool {
        let (def, siblings) = match (body.region_owner(region), self.function) {
            (Some(owner), _) => (body.def(owner), body.regions(owner)),
            (None, Some(def)) => (def, body.roots()),
            (None, None) => return true,
        };
        let may_need_one = Traits::GRAPH_REGIONS.with(Traits::NO_TERMINATOR).with(Traits::UNCONSTRAINED);
        let position = siblings.iter().take(def.regions.len()).position(|&other| other == region);
        let field = position.map_or(def.regions.last(), |position| def.regions.get(position));
        let allowed = body.blocks(region).len() > 1
            || !def.traits.intersects(may_need_one) && field.is_some_and(|field| field.blocks == BlockCount::Any);
        // The result of a pure op can be an affine symbol anywhere, but a block argument only at the top of a scope.
        let is_affine = |op| body.name(op).starts_with("affine.");
        let search = || body.walk_regions(self.roots, WalkOrder::Pre).any(is_affine);
        allowed && (def.traits.contains(Traits::AFFINE_SCOPE) || !*self.has_affine_ops.get_or_insert_with(search))
    }

    fn region(&mut self, body: &mut Body, region: Region) {
        if body.region_ops(region).any(|op| is_convertible(body, op)) && self.takes_branches(body, region) {
            for block in body.blocks(region).to_vec() {
                let ops = body.ops(block).collect();
                Branches { run: self, b: &Builder::new(body, InsertPoint::End(block)), region }.emit(ops);
            }
        } else {
            let nests: Vec<_> = body.region_ops(region).filter(|&op| !body.regions(op).is_empty()).collect();
            nests.into_iter().for_each(|op| self.within(body, op));
        }
    }

    fn within(&mut self, body: &mut Body, op: Op) {
        for index in 0..body.regions(op).len() {
            with_stack(|| self.region(body, body.regions(op)[index]));
        }
    }
}

/// Fills the blocks of one region. The builder stands at the end of the current one.
struct Branches<'a, 'r, 'b> {
    run: &'a mut Run<'r>,
    b: &'a Builder<'b>,
    region: Region,
}

/// A counted loop whose body is being emitted.
struct OpenLoop {
    header: Block,
    exit: Block,
    /// The counter, and then the carried values.
    arguments: Values,
    step: Value,
    unsigned: bool,
}

impl Branches<'_, '_, '_> {
    /// A block that is in no region yet, with an argument like each of `models`.
    fn block(&self, models: &[Value]) -> (Block, Values) {
        self.b.edit(|body| {
            let block = body.create_block();
            let like = |&model| body.append_argument(block, body.ty(model), body.value_location(model));
            (block, models.iter().map(like).collect())
        })
    }

    /// Goes on in `block`, at the end of the region.
    fn enter(&self, block: Block) {
        self.b.edit(|body| body.insert_block(block, self.region, body.blocks(self.region).len()));
        self.b.set_point(InsertPoint::End(block));
    }

    fn emit(&mut self, ops: Vec<Op>) {
        for op in ops {
            let b = self.b;
            if is_convertible(&b.body(), op) {
                let location = b.body().location(op);
                b.located(location, || replace(b, op, &with_stack(|| self.convert(op))));
                self.run.converted += 1;
            } else {
                b.edit(|body| {
                    body.move_op(op, b.point());
                    self.run.within(body, op);
                });
            }
        }
    }

    /// Emits the ops of `block` with `arguments` in place of its own, and returns its terminator, which stays behind.
    fn inline(&mut self, block: Block, arguments: &[Value]) -> Op {
        let mut ops: Vec<Op> = self.b.edit(|body| {
            for (index, &new) in arguments.iter().enumerate() {
                let old = body.arguments(block)[index];
                body.replace_uses(old, new);
                if let Some(name) = body.value_name(old).filter(|_| body.value_name(new).is_none()).map(str::to_owned) {
                    body.set_value_name(new, &name);
                }
            }
            body.ops(block).collect()
        });
        let exit = ops.pop().expect("the block has a terminator");
        self.emit(ops);
        exit
    }

    /// Inlines the only block of a region of `op`, and returns its terminator.
    fn inline_region(&mut self, op: Op, index: usize, arguments: &[Value]) -> Op {
        self.inline(self.b.edit(|body| body.blocks(body.regions(op)[index])[0]), arguments)
    }

    /// Like [`Self::inline_region`], and returns the terminator's operands.
    fn yielded(&mut self, op: Op, index: usize, arguments: &[Value]) -> Values {
        let exit = self.inline_region(op, index, arguments);
        self.operands(exit)
    }

    fn operands(&self, op: Op) -> Values {
        self.b.body().operands(op).into()
    }

    /// Emits the op as branches, and returns the values for its results.
    fn convert(&mut self, op: Op) -> Values {
        let b = self.b;
        let is = |def: &OpDef| std::ptr::eq(b.body().def(op), def);
        match () {
            () if is(For::DEF) => self.for_(op),
            () if is(While::DEF) => self.while_(op),
            () if is(ExecuteRegion::DEF) => self.execute_region(op),
            () if is(If::DEF) || is(IndexSwitch::DEF) => self.choice(op),
            () => self.grid(op),
        }
    }

    fn open_loop(&self, [lower, upper, step]: [Value; 3], inits: &[Value], unsigned: bool) -> OpenLoop {
        let (b, first) = (self.b, [&[lower], inits].concat());
        let ((header, arguments), (trip, _), (exit, _)) = (self.block(&first), self.block(&[]), self.block(&[]));
        cf::br(b, header, &first);
        self.enter(header);
        let goes_on = arith::cmpi(b, if unsigned { IntPredicate::Ult } else { IntPredicate::Slt }, arguments[0], upper);
        cf::cond_br(b, goes_on, trip, &[], exit, &[]);
        self.enter(trip);
        OpenLoop { header, exit, arguments, step, unsigned }
    }

    /// Returns what the loop carries after its last trip.
    fn close_loop(&self, op: Op, open: OpenLoop, carried: &[Value]) -> Values {
        // A counter that overflows is undefined behaviour.
        let (b, flags) = (self.b, if open.unsigned { Overflow::NUW } else { Overflow::NSW });
        let next = b.result(AddI::build(b, open.arguments[0], open.step).with_overflow(b, flags));
        self.branch_back(op, open.header, &[&[next], carried].concat());
        self.enter(open.exit);
        open.arguments[1..].into()
    }

    fn branch_back(&self, op: Op, header: Block, values: &[Value]) {
        let branch = cf::Br::build(self.b, header, values).op();
        self.b.edit(|body| copy_attributes(body, op, branch, |name| name.ends_with("loop_annotation")));
    }

    fn for_(&mut self, op: Op) -> Values {
        let (operands, unsigned) = (self.operands(op), For::from_op_unchecked(op).unsigned(&self.b.body()));
        let open = self.open_loop([operands[0], operands[1], operands[2]], &operands[3..], unsigned);
        let carried = self.yielded(op, 0, &open.arguments);
        self.close_loop(op, open, &carried)
    }

    fn while_(&mut self, op: Op) -> Values {
        let (b, inits) = (self.b, self.operands(op));
        let ((header, arguments), (trip, _), (exit, _)) = (self.block(&inits), self.block(&[]), self.block(&[]));
        cf::br(b, header, &inits);
        self.enter(header);
        let test = self.yielded(op, 0, &arguments);
        cf::cond_br(b, test[0], trip, &[], exit, &[]);
        self.enter(trip);
        let next = self.yielded(op, 1, &test[1..]);
        self.branch_back(op, header, &next);
        self.enter(exit);
        test[1..].into()
    }

    /// Converts `scf.if` and `scf.index_switch`.
    fn choice(&mut self, op: Op) -> Values {
        let (b, selector) = (self.b, self.operands(op)[0]);
        let (exit, results) = self.block(&b.results(op));
        let entries: Vec<_> = b.edit(|body| body.regions(op).iter().map(|&region| body.entry(region)).collect());
        let ways: Vec<_> = entries.iter().map(|entry| entry.map_or(exit, |_| self.block(&[]).0)).collect();
        match b.edit(|body| body.cast::<IndexSwitch>(op).map(|op| op.cases(body).to_vec())) {
            Some(numbers) => {
                let cases: Vec<_> =
                    numbers.into_iter().zip(&ways[1..]).map(|(case, &way)| (case, way, &[][..])).collect();
                cf::switch(b, arith::index_cast(b, selector, Type::I64), ways[0], &[], &cases);
            }
            None => _ = cf::cond_br(b, selector, ways[0], &[], ways[1], &[]),
        }
        for (index, way) in ways.into_iter().enumerate().filter(|&(_, way)| way != exit) {
            self.enter(way);
            cf::br(b, exit, &self.yielded(op, index, &[]));
        }
        self.enter(exit);
        results
    }

    fn execute_region(&mut self, op: Op) -> Values {
        let (b, old) = (self.b, self.b.edit(|body| body.blocks(body.regions(op)[0]).to_vec()));
        if old.len() == 1 && b.edit(|body| body.last_op(old[0]).is_some_and(|last| body.is::<Yield>(last))) {
            return self.yielded(op, 0, &[]);
        }
        let copy = |&block| (block, self.block(&b.edit(|body| Values::from(body.arguments(block)))));
        let new: FxHashMap<Block, (Block, Values)> = old.iter().map(copy).collect();
        let (exit, results) = self.block(&b.results(op));
        cf::br(b, new[&old[0]].0, &[]);
        for block in old {
            self.enter(new[&block].0);
            let last = self.inline(block, &new[&block].1);
            if b.body().is::<Yield>(last) {
                cf::br(b, exit, &self.operands(last));
                continue;
            }
            b.edit(|body| {
                let successors: Vec<_> = body.successors(last).iter().map(|successor| new[successor].0).collect();
                body.set_successors(last, &successors);
                body.move_op(last, b.point());
                self.run.within(body, last);
            });
        }
        self.enter(exit);
        results
    }

    /// Converts `scf.parallel` and `scf.forall`, as a nest of loops.
    fn grid(&mut self, op: Op) -> Values {
        let b = self.b;
        let (lists, mut carried): ([Vec<Mixed>; 3], Values) = b.edit(|body| match body.cast::<Parallel>(op) {
            Some(op) => {
                let lists = [op.lower(body), op.upper(body), op.steps(body)];
                (lists.map(|list| list.iter().map(|&value| value.into()).collect()), op.inits(body).into())
            }
            None => {
                let fields = [
                    (Forall::LOWER, Forall::STATIC_LOWER),
                    (Forall::UPPER, Forall::STATIC_UPPER),
                    (Forall::STEPS, Forall::STATIC_STEPS),
                ];
                (fields.map(|(values, numbers)| body.index_list(op, values, numbers).collect()), Values::new())
            }
        });
        let value = |entry| match entry {
            Mixed::Static(number) => arith::index(b, number),
            Mixed::Dynamic(value) => value,
        };
        let ranges: Vec<_> = (0..lists[2].len()).map(|dim| lists.each_ref().map(|list| value(list[dim]))).collect();
        let mut nest = Vec::new();
        for range in ranges {
            let open = self.open_loop(range, &carried, false);
            carried = open.arguments[1..].into();
            nest.push(open);
        }
        let exit = self.inline_region(op, 0, &nest.iter().map(|open| open.arguments[0]).collect::<Values>());
        for (index, part) in self.operands(exit).into_iter().enumerate() {
            carried[index] = self.yielded(exit, index, &[carried[index], part])[0];
        }
        nest.into_iter().rev().fold(carried, |carried, open| self.close_loop(op, open, &carried))
    }
}
