//! The text so far, the values in scope, and the choice of operands.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use fastrand::Rng;
use oxlir_ir::interpret::Val;

use super::choices::{Choices, Label};
use super::{Arg, Program};

/// An integer type by its width, or zero for `index`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Ty(pub u32);

impl Ty {
    pub const INDEX: Self = Self(0);
    pub const BOOL: Self = Self(1);

    pub fn width(self) -> u32 {
        if self == Self::INDEX { 64 } else { self.0 }
    }

    /// The signed number that has the low bits of `number`.
    pub fn wrap(self, number: i128) -> i128 {
        let unused = 128 - self.width();
        number << unused >> unused
    }

    /// The least and the greatest number.
    pub fn bounds(self, unsigned: bool) -> (i128, i128) {
        let half = 1 << (self.width() - 1);
        if unsigned { (0, 2 * half - 1) } else { (-half, half - 1) }
    }

    /// Mostly a small number, and otherwise one at which something wraps. Recorded as 0, -1, 1, -2 and so on.
    pub fn number(self, c: &Choices<'_>) -> i128 {
        let recorded = c.number(|rng| {
            let number = match rng.u32(..10) {
                0..5 => rng.i128(0..10),
                5 => rng.i128(-9..0),
                6 | 7 => self.bounds(false).1 + rng.i128(-4..5),
                8 => (1 << rng.u32(..self.width())) + rng.i128(-1..2),
                _ => rng.i64(..).into(),
            };
            let number = self.wrap(number) as i64;
            (number << 1 ^ number >> 63) as u64
        });
        self.wrap(i128::from(recorded >> 1) ^ -i128::from(recorded & 1))
    }
}

impl fmt::Display for Ty {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if *self == Self::INDEX { f.write_str("index") } else { write!(f, "i{}", self.0) }
    }
}

/// How a value changes from trip to trip, as far as the generator can tell.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Growth {
    Fixed,
    /// It is made from counters in ways that tempt strength reduction, rightly or not.
    Linear,
    Other,
}

/// An integer value. It displays as its name.
#[derive(Clone, Debug)]
pub(super) struct Var {
    pub name: String,
    pub ty: Ty,
    pub growth: Growth,
    pub may_be_poison: bool,
}

impl Var {
    pub fn new(name: String, ty: Ty, growth: Growth) -> Self {
        Self { name, ty, growth, may_be_poison: false }
    }

    /// A value that changes as `operands` do, and may be poison if they may.
    pub fn of(name: String, ty: Ty, operands: &[&Self]) -> Self {
        let growth = operands.iter().map(|operand| operand.growth).max().unwrap_or(Growth::Fixed);
        Self { name, ty, growth, may_be_poison: operands.iter().any(|operand| operand.may_be_poison) }
    }

    pub fn poisonous(self, makes_poison: bool) -> Self {
        Self { may_be_poison: self.may_be_poison || makes_poison, ..self }
    }
}

impl fmt::Display for Var {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

/// What an operand should be like. It steers the draw, and does not bind a replay.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Wish {
    Any,
    Linear,
    /// Defined outside the innermost loop, or never changing.
    Invariant,
    /// For a use at which poison is undefined behaviour.
    Sound,
}

/// What holds for the statements of a region and of those within it.
#[derive(Clone, Copy, Default)]
pub(super) struct Place {
    /// How many regions are around it.
    pub depth: usize,
    /// How many of the values in scope come from outside the innermost loop, if there is one.
    pub outside_loop: Option<usize>,
    /// It is never run.
    pub is_dead: bool,
    /// It should stay away from memory, so that passes can move it.
    pub is_pure: bool,
}

#[derive(Default)]
pub(super) struct Generator {
    pub place: Place,
    pub scope: Vec<(Label, Var)>,
    /// The counters of the `affine.for` loops around the place.
    pub dimensions: Vec<Var>,
    /// The lines that start the main function, and those that end it.
    pub prologue: Vec<String>,
    pub epilogue: Vec<String>,
    /// The functions that the main one calls, and the globals.
    pub callees: BTreeSet<String>,
    /// How many values of each type have been stored for the comparison.
    pub observed: BTreeMap<Ty, usize>,
    /// The name, type and value of each parameter.
    pub parameters: Vec<(String, String, Arg)>,
    /// Few types make values meet often.
    palette: Vec<Ty>,
    body: String,
    names: usize,
}

impl Generator {
    /// The text and the arguments of a program.
    pub fn module(c: &Choices<'_>) -> (String, Vec<Arg>) {
        let mut g = Self::default();
        let width =
            |rng: &mut Rng| [0, 0, 0, 1, 8, 8, 8, 16, 32, 32, 64, rng.u64(2..8), rng.u64(2..64)][rng.u8(..13) as usize];
        g.palette = (0..3).map(|_| Ty((c.number(width) % 65) as u32)).collect();
        g.statements(c.list(1, 3));
        g.statements(c.list(0, 2));
        let results: Vec<Var> = c.list(0, 2).iter().map(|c| g.operand(c, None, Wish::Sound)).collect();
        std::mem::take(&mut g.epilogue).iter().for_each(|line| g.line(line));
        g.terminator("return", &results);
        g.declare_observations();

        let parameters = join(g.parameters.iter().map(|(name, ty, _)| format!("{name}: {ty}")));
        let (name, arrow, callees) = (Program::FUNCTION, arrow(&results), String::from_iter(g.callees));
        let prologue: String = g.prologue.iter().flat_map(|line| ["  ", line, "\n"]).collect();
        let text = format!("{callees}func.func @{name}({parameters}){arrow} {{\n{prologue}{}}}\n", g.body);
        (text, g.parameters.into_iter().map(|(_, _, argument)| argument).collect())
    }

    pub fn line(&mut self, line: &str) {
        self.body.extend([&"  ".repeat(self.place.depth + 1), line, "\n"]);
    }

    pub fn fresh(&mut self, stem: &str) -> String {
        self.names += 1;
        format!("%{stem}{}", self.names)
    }

    pub fn terminator(&mut self, op: &str, values: &[Var]) {
        match values {
            [] => self.line(op),
            _ => emit!(self, "{op} {} : {}", join(values), types(values)),
        }
    }

    /// Writes a region's contents with `fill`, whose values and changes to the place end with it.
    pub fn region<R>(&mut self, fill: impl FnOnce(&mut Self) -> R) -> R {
        let (place, values) = (self.place, self.scope.len());
        self.place.depth += 1;
        let result = fill(self);
        self.place = place;
        self.scope.truncate(values);
        result
    }

    /// Lets later statements use `value`.
    pub fn offer(&mut self, c: &Choices<'_>, value: &Var) {
        self.scope.push((c.label(), value.clone()));
    }

    pub fn ty(&self, c: &Choices<'_>) -> Ty {
        Ty((c.number(|rng| self.palette[[0, 0, 0, 1, 1, 2][rng.u8(..6) as usize]].0.into()) % 65) as u32)
    }

    pub fn constant(&mut self, ty: Ty, number: i128) -> Var {
        Var::new(define!(self, "arith.constant {} : {ty}", ty.wrap(number)), ty, Growth::Fixed)
    }

    /// A value that is `number`: an argument, which hides that from the passes, or a constant.
    pub fn known(&mut self, ty: Ty, number: i128, is_hidden: bool) -> Var {
        if !is_hidden {
            return self.constant(ty, number);
        }
        let (spelled, argument) = (ty.to_string(), Arg::Scalar(Val::Int(ty.wrap(number))));
        let existing = self.parameters.iter().find(|(_, ty, value)| (ty, value) == (&spelled, &argument));
        let name = existing.map(|(name, ..)| name.clone()).unwrap_or_else(|| {
            let name = self.fresh("a");
            self.parameters.push((name.clone(), spelled, argument));
            name
        });
        Var::new(name, ty, Growth::Fixed)
    }

    /// A value in scope, or a new argument or constant. It has the type `ty`, if that is given.
    pub fn operand(&mut self, c: &Choices<'_>, ty: Option<Ty>, wish: Wish) -> Var {
        let fits = |value: &Var| ty.is_none_or(|ty| ty == value.ty);
        let label = c.operand(|rng| self.draw(rng, fits, wish));
        let new_ty = ty.unwrap_or(self.ty(c));
        let (number, is_hidden) = (new_ty.number(c), !c.chance(40));
        match self.scope.iter().find(|(own, value)| *own == label && fits(value)) {
            Some((_, value)) => value.clone(),
            None => self.known(new_ty, number, is_hidden),
        }
    }

    fn draw(&self, rng: &mut Rng, fits: impl Fn(&Var) -> bool, wish: Wish) -> Option<Label> {
        let takes_risk = rng.u32(..100) < if self.place.is_dead { 100 } else { 3 };
        let suits = |&(position, (_, value)): &(usize, &(Label, Var))| {
            fits(value)
                && match wish {
                    Wish::Any => true,
                    Wish::Linear => value.growth == Growth::Linear,
                    Wish::Invariant => {
                        value.growth == Growth::Fixed
                            || self.place.outside_loop.is_none_or(|outside| position < outside)
                    }
                    Wish::Sound => takes_risk || !value.may_be_poison,
                }
        };
        let labels: Vec<Label> = self.scope.iter().enumerate().filter(suits).map(|(_, (label, _))| *label).collect();
        let new_percent = if wish == Wish::Linear {
            2
        } else if wish == Wish::Invariant {
            45
        } else {
            20
        };
        if labels.is_empty() || rng.u32(..100) < new_percent {
            return None;
        }
        // Recent values are likelier, which makes chains.
        let count = labels.len() as u32;
        Some(labels[rng.u32(..count).max(rng.u32(..count)) as usize])
    }
}

pub(super) fn join(items: impl IntoIterator<Item = impl ToString>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

pub(super) fn types(values: &[Var]) -> String {
    join(values.iter().map(|value| value.ty))
}

/// The result types of an op that gives values like these.
pub(super) fn arrow(values: &[Var]) -> String {
    if values.is_empty() { String::new() } else { format!(" -> ({})", types(values)) }
}

/// What stands before an op that gives `results`.
pub(super) fn assignment(results: &[Var]) -> String {
    if results.is_empty() { String::new() } else { format!("{} = ", join(results)) }
}
