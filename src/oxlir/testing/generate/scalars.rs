//! Statements that compute integers.

use super::choices::Choices;
use super::scope::{Generator, Growth, Ty, Var, Wish};

const OVERFLOW: [(u32, &str); 4] = [(14, ""), (3, " overflow<nsw>"), (2, " overflow<nuw>"), (1, " overflow<nsw, nuw>")];

/// The `arith` ops that have a twin in `index`.
const INDEX_TWINS: [(&str, &str); 4] = [("addi", "add"), ("subi", "sub"), ("muli", "mul"), ("shli", "shl")];

impl Generator {
    /// The `arith` op `name`, with `flags` behind its operands.
    pub fn binary(&mut self, name: &str, lhs: &Var, rhs: &Var, flags: &str) -> Var {
        let result = define!(self, "arith.{name} {lhs}, {rhs}{flags} : {}", lhs.ty);
        Var::of(result, lhs.ty, &[lhs, rhs]).poisonous(!flags.is_empty())
    }

    /// Like [`Generator::binary`], with any flags that the op takes, or as its twin in `index`.
    pub fn flagged(&mut self, c: &Choices<'_>, name: &str, lhs: &Var, rhs: &Var) -> Var {
        let (overflow, is_exact, as_index) = (c.weighted(&OVERFLOW), c.chance(25), c.chance(15));
        match INDEX_TWINS.iter().find(|twin| twin.0 == name) {
            Some((_, twin)) if as_index && lhs.ty == Ty::INDEX => {
                Var::of(define!(self, "index.{twin} {lhs}, {rhs}"), lhs.ty, &[lhs, rhs])
            }
            Some(_) => self.binary(name, lhs, rhs, overflow),
            None if is_exact && ["divsi", "divui", "shrsi", "shrui"].contains(&name) => {
                self.binary(name, lhs, rhs, " exact")
            }
            None => self.binary(name, lhs, rhs, ""),
        }
    }

    pub fn with_constant(&mut self, name: &str, lhs: &Var, number: i128) -> Var {
        let rhs = self.constant(lhs.ty, number);
        self.binary(name, lhs, &rhs, "")
    }

    pub fn compare(&mut self, predicate: &str, lhs: &Var, rhs: &Var) -> Var {
        Var::of(define!(self, "arith.cmpi {predicate}, {lhs}, {rhs} : {}", lhs.ty), Ty::BOOL, &[lhs, rhs])
    }

    pub fn cast(&mut self, value: &Var, to: Ty, unsigned: bool, truncation_flags: &str) -> Var {
        let (name, flags) = match (value.ty, to) {
            (from, to) if from == to => return value.clone(),
            (Ty::INDEX, _) | (_, Ty::INDEX) => (if unsigned { "index_castui" } else { "index_cast" }, ""),
            (from, to) if from > to => ("trunci", truncation_flags),
            _ => (if unsigned { "extui" } else { "extsi" }, ""),
        };
        let result = define!(self, "arith.{name} {value}{flags} : {} to {to}", value.ty);
        Var::of(result, to, &[value]).poisonous(!flags.is_empty())
    }

    fn any_cast(&mut self, c: &Choices<'_>, value: &Var) -> Var {
        let (to, unsigned, flags) = (self.ty(c), c.chance(40), c.weighted(&OVERFLOW));
        let other = c.one_of(&[Ty::INDEX, Ty(8), Ty(16), Ty(32), Ty(4)]);
        self.cast(value, if to == value.ty { other } else { to }, unsigned, flags)
    }

    /// An invariant of type `ty`, which may come through casts.
    fn invariant_operand(&mut self, c: &Choices<'_>, ty: Ty) -> Var {
        if !c.chance(25) {
            return self.operand(c, Some(ty), Wish::Invariant);
        }
        let value = self.operand(c, None, Wish::Invariant);
        let value = c.list(1, 2).iter().fold(value, |value, c| self.any_cast(c, &value));
        self.cast(&value, ty, c.chance(50), "")
    }

    /// `lhs * rhs`, often with a promise.
    pub fn product(&mut self, c: &Choices<'_>, lhs: &Var, rhs: &Var) -> Var {
        self.binary("muli", lhs, rhs, c.one_of(&OVERFLOW).1)
    }

    /// Mostly by an amount that is in range.
    fn shift(&mut self, c: &Choices<'_>, name: &str, value: &Var, wish: Wish) -> Var {
        if c.chance(20) {
            let amount = self.operand(c, Some(value.ty), wish);
            return self.flagged(c, name, value, &amount).poisonous(true);
        }
        let limit = if c.chance(25) { 64 } else { 4 };
        let amount = self.constant(value.ty, c.below(value.ty.width().min(limit).into()).into());
        self.flagged(c, name, value, &amount)
    }

    /// An op on `value` that is likely to give poison, for each of the reasons that there are.
    pub fn poison(&mut self, c: &Choices<'_>, value: &Var) -> Var {
        let (ty, (least, greatest)) = (value.ty, value.ty.bounds(false));
        let (name, number, flags) = c.one_of(&[
            ("addi", -1, " overflow<nuw>"),
            ("subi", least, " overflow<nsw>"),
            ("muli", greatest, " overflow<nsw>"),
            ("shli", ty.width().into(), ""),
            ("shrui", -1, ""),
            ("shrsi", (ty.width() - 1).into(), " exact"),
            ("divui", -1, " exact"),
        ]);
        let rhs = self.known(ty, number, name != "divui" && !c.chance(50));
        self.binary(name, value, &rhs, flags).poisonous(true)
    }

    pub fn arithmetic(&mut self, c: &Choices<'_>) -> Var {
        let lhs = self.operand(c, None, Wish::Any);
        let name = c.one_of(&[
            "addi", "subi", "muli", "addi", "subi", "muli", "muli", "andi", "ori", "xori", "minsi", "maxsi", "minui",
            "maxui", "shli", "shrsi", "shrui",
        ]);
        let result = if name.starts_with("sh") {
            self.shift(c, name, &lhs, Wish::Any)
        } else {
            let rhs = self.operand(c, Some(lhs.ty), Wish::Any);
            self.flagged(c, name, &lhs, &rhs)
        };
        let stays_linear = result.growth == Growth::Fixed || INDEX_TWINS.iter().any(|twin| twin.0 == name);
        if stays_linear { result } else { Var { growth: Growth::Other, ..result } }
    }

    pub fn conversion(&mut self, c: &Choices<'_>) -> Var {
        let value = self.operand(c, None, Wish::Any);
        self.any_cast(c, &value)
    }

    pub fn selection(&mut self, c: &Choices<'_>) -> Var {
        let (condition, yes) = (self.condition(c, Wish::Any), self.operand(c, None, Wish::Any));
        let no = self.operand(c, Some(yes.ty), Wish::Any);
        let result = define!(self, "arith.select {condition}, {yes}, {no} : {}", yes.ty);
        Var { growth: Growth::Other, ..Var::of(result, yes.ty, &[&condition, &yes, &no]) }
    }

    /// A counter that goes through casts, sums and products, as an index expression does.
    pub fn linear(&mut self, c: &Choices<'_>) -> Var {
        let mut value = self.operand(c, None, Wish::Linear);
        for c in &c.list(1, 4) {
            if c.chance(25) {
                value = self.any_cast(c, &value);
            }
            let name = c.weighted(&[(8, "muli"), (4, "addi"), (2, "subi"), (2, "shli"), (2, "cast")]);
            value = match name {
                "cast" => self.any_cast(c, &value),
                "shli" => self.shift(c, name, &value, Wish::Invariant),
                _ => {
                    let other = if c.chance(if name == "muli" { 5 } else { 30 }) {
                        self.operand(c, Some(value.ty), Wish::Linear)
                    } else {
                        self.invariant_operand(c, value.ty)
                    };
                    let (lhs, rhs) = if c.chance(35) { (&other, &value) } else { (&value, &other) };
                    self.flagged(c, name, lhs, rhs)
                }
            };
        }
        value
    }

    /// Values that grow by the same step, and so tempt a pass to make one from another. Some may be poison.
    pub fn siblings(&mut self, c: &Choices<'_>) -> Vec<Var> {
        let counter = self.operand(c, None, Wish::Linear);
        let factor = self.invariant_operand(c, counter.ty);
        let sibling = |c: &Choices<'_>| {
            let (product, start) = (self.flagged(c, "muli", &counter, &factor), self.invariant_operand(c, counter.ty));
            let start = if c.chance(30) { self.poison(c, &start) } else { start };
            self.flagged(c, "addi", &product, &start)
        };
        c.list(2, 3).iter().map(sibling).collect()
    }

    /// A division that something keeps from trapping: its divisor, a condition, or the fact that it is never run.
    pub fn division(&mut self, c: &Choices<'_>) -> Var {
        #[derive(Clone, Copy)]
        enum Guard {
            Constant,
            Condition,
            Clamp,
            DivisorIsZero,
            QuotientOverflows,
        }
        let name = c.one_of(&["divui", "divsi", "remui", "remsi", "ceildivui", "ceildivsi", "floordivsi"]);
        let (unsigned, risk) = (name.ends_with("ui"), if self.place.is_dead { 8 } else { 0 });
        let (lhs, is_hidden) = (self.operand(c, None, Wish::Sound), !c.chance(40));
        let ty = lhs.ty;
        let guards = [(3, Guard::Constant), (4, Guard::Condition), (2, Guard::Clamp)];
        let guard =
            c.weighted(&[&guards[..], &[(risk, Guard::DivisorIsZero), (risk, Guard::QuotientOverflows)]].concat());
        // No signed `i1` is positive.
        let name = if ty == Ty::BOOL { "divui" } else { name };
        let unsigned = unsigned || ty == Ty::BOOL;
        let (lhs, rhs) = match guard {
            Guard::Constant => (lhs, self.known(ty, Some(ty.number(c)).filter(|&n| n != 0).unwrap_or(1), is_hidden)),
            Guard::DivisorIsZero => (lhs, self.known(ty, 0, is_hidden)),
            Guard::QuotientOverflows => (self.known(ty, ty.bounds(false).0, true), self.known(ty, -1, is_hidden)),
            Guard::Clamp => {
                let rhs = self.operand(c, Some(ty), Wish::Sound);
                (lhs, self.with_constant(if unsigned { "maxui" } else { "maxsi" }, &rhs, 1))
            }
            Guard::Condition => {
                let rhs = if c.chance(40) { self.known(ty, 0, true) } else { self.operand(c, Some(ty), Wish::Sound) };
                let zero = self.constant(ty, 0);
                let condition = self.compare(if unsigned { "ne" } else { "sgt" }, &rhs, &zero);
                return self.guarded(&condition, &lhs, |g| g.flagged(c, name, &lhs, &rhs));
            }
        };
        self.flagged(c, name, &lhs, &rhs)
    }
}
