//! Arithmetic on `index` that computes what it can at once, and makes each constant once.

use oxlir_dialects::arith::{self, AddI, IntPredicate, MulI, Overflow};
use oxlir_ir::text::Mixed::{self, Dynamic, Static};
use oxlir_ir::{AffineOp, Block, Body, Builder, Op, Region, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::analysis::regions::outer_for_constants;

/// The `index` constants that one run has made. They stand at the start of the outermost region that their users see.
pub(crate) struct Constants<'a> {
    roots: &'a [Region],
    /// For each region that was asked about, the block that holds its constants.
    homes: FxHashMap<Region, Block>,
    values: FxHashMap<(Block, i64), Value>,
    latest: FxHashMap<Block, Op>,
}

impl<'a> Constants<'a> {
    /// No constants yet. None will stand outside `roots`.
    pub fn new(roots: &'a [Region]) -> Self {
        Self { roots, homes: FxHashMap::default(), values: FxHashMap::default(), latest: FxHashMap::default() }
    }

    fn home(&mut self, body: &Body, mut region: Region) -> Block {
        let mut passed = SmallVec::<[Region; 8]>::new();
        let home = loop {
            if let Some(&home) = self.homes.get(&region) {
                break home;
            }
            passed.push(region);
            match outer_for_constants(body, self.roots, region) {
                Some(outer) => region = outer,
                None => break body.blocks(region)[0],
            }
        };
        self.homes.extend(passed.into_iter().map(|region| (region, home)));
        home
    }

    fn get(&mut self, b: &Builder<'_>, number: i64) -> Value {
        let home =
            b.edit(|body| self.home(body, body.block_region(body.block_at(b.point())).expect("a block in a region")));
        *self.values.entry((home, number)).or_insert_with(|| {
            let point = b.edit(|body| self.latest.get(&home).map_or(body.start_of(home), |&op| body.after(op)));
            let value = b.at(point, || arith::index(b, number));
            self.latest.extend(b.body().defining_op(value).map(|op| (home, op)));
            value
        })
    }
}

/// Builds `arith` ops on numbers and values.
pub(crate) struct Indices<'a, 'b, 'c> {
    pub b: &'a Builder<'b>,
    pub constants: &'a mut Constants<'c>,
}

impl Indices<'_, '_, '_> {
    /// `index` as a number, if it is a constant.
    pub fn known(&self, index: impl Into<Mixed>) -> Mixed {
        match index.into() {
            Dynamic(value) => self.b.body().const_int(value).map_or(Dynamic(value), Static),
            number => number,
        }
    }

    pub fn value(&mut self, index: Mixed) -> Value {
        match index {
            Static(number) => self.constants.get(self.b, number),
            Dynamic(value) => value,
        }
    }

    fn emit(&mut self, build: impl FnOnce(&Builder<'_>, Value, Value) -> Value, lhs: Mixed, rhs: Mixed) -> Mixed {
        Dynamic(build(self.b, self.value(lhs), self.value(rhs)))
    }

    pub fn add(&mut self, lhs: Mixed, rhs: Mixed, flags: Overflow) -> Mixed {
        match (lhs, rhs) {
            (Static(lhs), Static(rhs)) => Static(lhs.wrapping_add(rhs)),
            (Static(0), other) | (other, Static(0)) => other,
            (Static(_), _) => self.add(rhs, lhs, flags),
            _ => self.emit(|b, lhs, rhs| b.result(AddI::build(b, lhs, rhs).with_overflow(b, flags)), lhs, rhs),
        }
    }

    pub fn sub(&mut self, lhs: Mixed, rhs: Mixed) -> Mixed {
        match rhs {
            Static(number) => self.add(lhs, Static(number.wrapping_neg()), Overflow::NONE),
            Dynamic(_) => self.emit(arith::subi, lhs, rhs),
        }
    }

    pub fn mul(&mut self, lhs: Mixed, rhs: Mixed, flags: Overflow) -> Mixed {
        match (lhs, rhs) {
            (Static(lhs), Static(rhs)) => Static(lhs.wrapping_mul(rhs)),
            (Static(0), _) | (_, Static(0)) => Static(0),
            (Static(1), other) | (other, Static(1)) => other,
            (Static(_), _) => self.mul(rhs, lhs, flags),
            _ => self.emit(|b, lhs, rhs| b.result(MulI::build(b, lhs, rhs).with_overflow(b, flags)), lhs, rhs),
        }
    }

    pub fn min(&mut self, lhs: Mixed, rhs: Mixed) -> Mixed {
        match (lhs, rhs) {
            (Static(lhs), Static(rhs)) => Static(lhs.min(rhs)),
            _ => self.emit(arith::minsi, lhs, rhs),
        }
    }

    pub fn max(&mut self, lhs: Mixed, rhs: Mixed) -> Mixed {
        match (lhs, rhs) {
            (Static(lhs), Static(rhs)) => Static(lhs.max(rhs)),
            _ => self.emit(arith::maxsi, lhs, rhs),
        }
    }

    /// An operator of affine maps: a sum wraps, a product that overflows is poison, and a divisor must be positive.
    pub fn affine(&mut self, op: AffineOp, lhs: Mixed, rhs: Mixed) -> Mixed {
        let divisor = if let Static(number @ 1..) = rhs { Some(number) } else { None };
        if let Static(lhs) = lhs
            && let Some(number) = divisor.and_then(|rhs| op.evaluate(lhs, rhs))
        {
            return Static(number);
        }
        match (op, divisor.filter(|divisor| divisor.count_ones() == 1)) {
            (AffineOp::Add, _) => self.add(lhs, rhs, Overflow::NONE),
            (AffineOp::Mul, _) => self.mul(lhs, rhs, Overflow::NSW),
            (AffineOp::Mod, Some(1)) => Static(0),
            (_, Some(1)) => lhs,
            (AffineOp::Mod, Some(power)) => self.emit(arith::andi, lhs, Static(power - 1)),
            (AffineOp::FloorDiv, Some(power)) => self.emit(arith::shrsi, lhs, Static(power.ilog2().into())),
            (AffineOp::FloorDiv, None) => self.emit(arith::floordivsi, lhs, rhs),
            (AffineOp::CeilDiv, _) => self.emit(arith::ceildivsi, lhs, rhs),
            (AffineOp::Mod, None) => {
                let (b, [lhs, rhs, zero]) = (self.b, [lhs, rhs, Static(0)].map(|index| self.value(index)));
                let rest = arith::remsi(b, lhs, rhs);
                Dynamic(arith::select(
                    b,
                    arith::cmpi(b, IntPredicate::Slt, rest, zero),
                    arith::addi(b, rest, rhs),
                    rest,
                ))
            }
        }
    }
}
