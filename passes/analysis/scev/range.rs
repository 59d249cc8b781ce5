//! What numbers an expression can be, and what follows: that it does not wrap, so that an extension distributes.
//!
//! A range holds wherever the expression's loops are running. It rests on no flag and on no condition within them.

use oxlir_ir::{Body, IntegerFunction, NoWrap, Type, Value, with_stack};

use super::cache::{Extension, Key};
use super::derive::constant_of;
use super::expr::Operands;
use super::trips::Pilot;
use super::{Expr, ExprKind, Number, Range, ScalarEvolution};

/// The unsigned and the signed range of one expression.
pub(super) type Ranges = [Range; 2];

/// How the operands of a sum, product or recurrence are read as numbers.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Reading {
    Signed,
    Unsigned,
    /// As unsigned, except those that are always negative, so that `x + -1` is one less than `x`.
    Natural,
}

impl Reading {
    fn for_result(signed: bool) -> Self {
        if signed { Self::Signed } else { Self::Natural }
    }
}

impl ScalarEvolution {
    /// What `expr` can be, read as signed or unsigned, on any trip of its loops.
    pub fn range(&mut self, body: &Body, expr: Expr, signed: bool) -> Range {
        self.refresh(body);
        self.range_of(body, expr, signed)
    }

    /// In which readings a sum, a product or a recurrence is proved not to wrap, on any trip of its loops. An op's
    /// flags prove nothing here, since other ops have the same expression.
    pub fn no_wrap(&mut self, body: &Body, expr: Expr) -> NoWrap {
        self.refresh(body);
        NoWrap { signed: self.never_wraps(body, expr, true), unsigned: self.never_wraps(body, expr, false) }
    }

    /// Like [`Expressions::cast`](super::Expressions::cast), but an extension distributes over what is proved not to
    /// wrap. One that is left has the kind [`ExprKind::SignExtend`] or [`ExprKind::ZeroExtend`].
    pub fn cast(&mut self, body: &Body, expr: Expr, ty: Type, signed: bool) -> Option<Expr> {
        self.refresh(body);
        self.extend(body, expr, ty, signed)
    }

    pub(super) fn range_of(&mut self, body: &Body, expr: Expr, signed: bool) -> Range {
        let range = self.operand_range(body, expr, signed);
        if !self.exprs.operands(expr).is_empty() || matches!(self.exprs.kind(expr), ExprKind::Unknown(_)) {
            // The map of users tells a range of its operands' changes.
            let is_user =
                matches!(self.cache.reader, Some(Key::Range(user)) if self.exprs.operands(user).contains(&expr));
            if !is_user {
                self.cache.depend_on(Key::Range(expr));
            }
        }
        range
    }

    fn operand_range(&mut self, body: &Body, expr: Expr, signed: bool) -> Range {
        if let Some(number) = self.exprs.number(expr, signed) {
            return Range::exactly(number);
        }
        if let Some(ranges) = self.cache.ranges.get(&expr) {
            return ranges[usize::from(signed)].clone();
        }
        let (outer, width) = (self.cache.reader.replace(Key::Range(expr)), self.exprs.bits(expr));
        let [as_unsigned, as_signed] = with_stack(|| [false, true].map(|signed| self.find_range(body, expr, signed)));
        let ranges = [
            as_unsigned.clone().meet(&as_signed.wrapped(width, false)),
            as_signed.meet(&as_unsigned.wrapped(width, true)),
        ];
        self.cache.reader = outer;
        self.cache.ranges.entry(expr).insert_entry(ranges).get()[usize::from(signed)].clone()
    }

    /// Whether `expr` is never negative.
    pub(super) fn is_natural(&mut self, body: &Body, expr: Expr) -> bool {
        !self.range_of(body, expr, true).min.is_negative()
    }

    fn find_range(&mut self, body: &Body, expr: Expr, signed: bool) -> Range {
        let (width, operands) = (self.exprs.bits(expr), Operands::from_slice(self.exprs.operands(expr)));
        let exact = match self.exprs.kind(expr) {
            ExprKind::Unknown(value) => self.range_by_definition(body, value, width),
            ExprKind::Truncate => Some(self.range_of(body, operands[0], signed)),
            ExprKind::ZeroExtend => Some(self.range_of(body, operands[0], false)),
            ExprKind::SignExtend => Some(self.range_of(body, operands[0], true)),
            ExprKind::UnsignedDiv => {
                let [dividend, divisor] = [0, 1].map(|index| self.range_of(body, operands[index], false));
                let min = if divisor.min == Number::ZERO { Number::ZERO } else { dividend.min.div_floor(&divisor.max) };
                Some(Range { min, max: dividend.max.div_floor(&divisor.min.max(Number::ONE)) })
            }
            kind @ (ExprKind::Min { signed } | ExprKind::Max { signed }) => {
                let pick = if matches!(kind, ExprKind::Min { .. }) { Number::min } else { Number::max };
                let ranges = operands.iter().map(|&operand| self.range_of(body, operand, signed));
                ranges.reduce(|a, b| Range { min: pick(a.min, b.min), max: pick(a.max, b.max) })
            }
            _ => self.spread(body, expr, Reading::for_result(signed)),
        };
        let range = exact.map_or_else(|| Range::full(width, signed), |exact| exact.wrapped(width, signed));
        match self.beside_pilot(body, expr) {
            Some((_, _, exact)) => range.meet(&exact.wrapped(width, signed)),
            None => range,
        }
    }

    /// What an op that has no expression allows, given a constant second operand.
    fn range_by_definition(&mut self, body: &Body, value: Value, width: u32) -> Option<Range> {
        self.cache.depend_on(Key::Value(value, None));
        let computed = body.integer_op(body.defining_op(value)?)?;
        let second = *computed.operands.get(1)?;
        self.cache.depend_on(Key::Value(second, None));
        let number = constant_of(body, second).filter(|number| !number.is_negative())?;
        let below = &number - Number::ONE;
        match computed.function {
            IntegerFunction::And => Some(Range { min: Number::ZERO, max: number }),
            IntegerFunction::RemUnsigned if !below.is_negative() => Some(Range { min: Number::ZERO, max: below }),
            IntegerFunction::RemSigned if !below.is_negative() => Some(Range { min: -&below, max: below }),
            IntegerFunction::ShiftRightSigned => {
                let amount = u32::try_from(number.to_i64()?).ok().filter(|&amount| amount < width)?;
                Some(Range::full(width - amount, true))
            }
            _ => None,
        }
    }

    fn is_read_signed(&mut self, body: &Body, operand: Expr, reading: Reading) -> bool {
        reading == Reading::Signed
            || reading == Reading::Natural && self.range_of(body, operand, true).max.is_negative()
    }

    /// What a sum, a product or a recurrence would be if it did not wrap.
    fn spread(&mut self, body: &Body, expr: Expr, reading: Reading) -> Option<Range> {
        let (kind, operands) = (self.exprs.kind(expr), Operands::from_slice(self.exprs.operands(expr)));
        let last_trip = match kind {
            ExprKind::Add | ExprKind::Mul => Number::ZERO,
            ExprKind::Recurrence(id) => self.trips(body, id).last_trip?,
            _ => return None,
        };
        let mut ranges = operands.iter().enumerate().map(|(index, &operand)| {
            let signed = self.is_read_signed(body, operand, reading);
            (index, self.range_of(body, operand, signed))
        });
        let first = ranges.next()?.1;
        Some(ranges.fold(first, |all, (index, range)| match kind {
            ExprKind::Add => all.plus(&range),
            ExprKind::Mul => all.times(&range),
            _ => all.plus(&range.times(&Range { min: Number::ZERO, max: last_trip.choose(index) })),
        }))
    }

    /// If `expr` keeps its distance from the pilot of its loop, or from its remainder: that one, the distance, and their sum unwrapped.
    fn beside_pilot(&mut self, body: &Body, expr: Expr) -> Option<(Pilot, Expr, Range)> {
        let (id, start, step) = self.exprs.as_affine(expr)?;
        let pilot = self.trips(body, id).pilot.filter(|_| !self.exprs.is_pointer(start))?;
        let pilot = if pilot.step == step { pilot } else { self.remainder(body, &pilot, step)? };
        let distance = self.exprs.sub(start, pilot.start)?;
        let range = pilot.range.plus(&self.range_of(body, distance, true));
        Some((pilot, distance, range))
    }

    /// What `pilot` lacks of its end, if that changes by `step` and does not wrap. A counted loop runs backwards so.
    fn remainder(&mut self, body: &Body, pilot: &Pilot, step: Expr) -> Option<Pilot> {
        let (end, signed) = (pilot.end.filter(|&end| self.exprs.ty(end) == self.exprs.ty(step))?, pilot.signed);
        self.exprs.as_constant(pilot.step).filter(|&up| up > 0 && self.exprs.as_constant(step) == Some(-up))?;
        let most = self.range_of(body, end, signed).max - &pilot.range.min;
        let range = Range { min: Number::ONE, max: most.max(Number::ONE) };
        range.fits(self.exprs.bits(step), signed).then_some(())?;
        Some(Pilot { start: self.exprs.sub(end, pilot.start)?, step, signed, is_step_signed: true, range, end: None })
    }

    pub(super) fn never_wraps(&mut self, body: &Body, expr: Expr, signed: bool) -> bool {
        let (width, reading) = (self.exprs.bits(expr), if signed { Reading::Signed } else { Reading::Unsigned });
        self.spread(body, expr, reading).is_some_and(|exact| exact.fits(width, signed))
            || self.beside_pilot(body, expr).is_some_and(|(pilot, _, exact)| {
                exact.wrap_offset(width, signed).is_some()
                    && (pilot.is_step_signed == signed || self.is_natural(body, pilot.step))
            })
    }

    /// A view of `value`, whose expression is `plain`, where its own definition promises nothing.
    pub(super) fn extend_value(&mut self, body: &Body, value: Value, plain: Expr, view: Extension) -> Option<Expr> {
        let is_compound = !self.exprs.operands(plain).is_empty();
        if is_compound && !view.signed && self.is_natural(body, plain) {
            return Some(self.read(body, value, Some(Extension { signed: true, ..view }), 0));
        }
        self.extend(body, plain, view.ty, view.signed)
    }

    pub(super) fn extend(&mut self, body: &Body, expr: Expr, ty: Type, signed: bool) -> Option<Expr> {
        let is_widened = !self.exprs.is_pointer(expr) && self.exprs.bits(expr) < self.exprs.width(ty);
        let distributed = is_widened.then(|| self.distribute(body, expr, ty, signed)).flatten();
        distributed.or_else(|| self.exprs.cast(expr, ty, signed))
    }

    fn distribute(&mut self, body: &Body, expr: Expr, ty: Type, signed: bool) -> Option<Expr> {
        let (width, mut operands) = (self.exprs.bits(expr), Operands::from_slice(self.exprs.operands(expr)));
        let (reading, offset) = match self.exprs.kind(expr) {
            ExprKind::Truncate => {
                self.range_of(body, operands[0], signed).fits(width, signed).then_some(())?;
                return self.extend(body, operands[0], ty, signed);
            }
            kind @ (ExprKind::UnsignedDiv | ExprKind::Min { .. } | ExprKind::Max { .. }) => {
                let own = matches!(kind, ExprKind::Min { signed: true } | ExprKind::Max { signed: true });
                (own == signed || self.is_natural(body, expr)).then_some(())?;
                (if own { Reading::Signed } else { Reading::Unsigned }, Number::ZERO)
            }
            ExprKind::Add | ExprKind::Mul | ExprKind::Recurrence(_) => {
                let reading = Reading::for_result(signed);
                match self.spread(body, expr, reading).and_then(|exact| exact.wrap_offset(width, signed)) {
                    Some(offset) => (reading, offset),
                    None => return self.extend_beside_pilot(body, expr, ty, signed),
                }
            }
            _ => return None,
        };
        for operand in &mut operands {
            let signed = self.is_read_signed(body, *operand, reading);
            *operand = self.extend(body, *operand, ty, signed)?;
        }
        let unwrapped = self.exprs.with_operands(expr, &operands)?;
        self.exprs.add_constant(unwrapped, offset)
    }

    fn extend_beside_pilot(&mut self, body: &Body, expr: Expr, ty: Type, signed: bool) -> Option<Expr> {
        let (pilot, distance, exact) = self.beside_pilot(body, expr)?;
        let offset = exact.wrap_offset(self.exprs.bits(expr), signed)?;
        let start = [
            self.extend(body, pilot.start, ty, pilot.signed)?,
            self.extend(body, distance, ty, true)?,
            self.exprs.constant(ty, offset),
        ];
        let operands = [self.exprs.sum(&start)?, self.extend(body, pilot.step, ty, pilot.is_step_signed)?];
        self.exprs.with_operands(expr, &operands)
    }
}
