//! Loops, their bounds and their carried values.

use super::choices::Choices;
use super::scope::{Generator, Growth, Ty, Var, Wish, arrow, assignment, join, types};

const TRIPS: [(u32, i128); 7] = [(2, 1), (4, 2), (5, 3), (2, 4), (1, 5), (1, 9), (4, 0)];

/// A range whose counter does not overflow, even on its last increment.
struct Span {
    lower: i128,
    upper: i128,
    step: i128,
    trips: i128,
}

impl Span {
    fn new(c: &Choices<'_>, ty: Ty, unsigned: bool) -> Self {
        let (least, greatest) = ty.bounds(unsigned);
        let number = || ty.number(c) & if unsigned { greatest } else { -1 };
        let trips = c.weighted(&TRIPS).min(greatest - least);
        let (step, lower, slack) = (if c.chance(65) { number().abs() } else { 1 }, number(), number().abs());
        let step = step.clamp(1, greatest.min((greatest - least) / trips.max(1)));
        let lower = lower.min(greatest - step * trips);
        let upper = if trips == 0 { least.max(lower - slack) } else { lower + step * trips - slack % step };
        Self { lower, upper, step, trips }
    }
}

struct Bounds {
    lower: Var,
    upper: Var,
    step: Var,
    unsigned: bool,
    is_empty: bool,
}

/// How a carried value gets to its next one.
enum Update {
    /// By this op, with a value from outside the loop.
    Step(&'static str, Var),
    /// By this op, with any value.
    Accumulate(&'static str),
    Replace,
}

struct Carried<'t> {
    choices: Choices<'t>,
    init: Var,
    /// What the region that is being written calls it.
    current: Var,
    update: Update,
    /// If its step is this multiple of the counter's, the loop also computes that multiple of the counter.
    factor: Option<Var>,
}

impl Generator {
    fn bounds(&mut self, c: &Choices<'_>) -> Bounds {
        #[derive(Clone, Copy, PartialEq)]
        enum Shape {
            Known,
            FromValue,
            ToValue,
        }
        let shape = c.weighted(&[
            (if self.place.is_dead { 2 } else { 7 }, Shape::Known),
            (2, Shape::FromValue),
            (1, Shape::ToValue),
        ]);
        let mut value = (shape != Shape::Known).then(|| self.operand(c, None, Wish::Sound));
        if c.chance(if self.place.is_dead { 50 } else { 0 }) {
            value = value.map(|value| self.poison(c, &value));
        }
        let ty = value.as_ref().map_or_else(|| self.ty(c), |value| value.ty);
        let unsigned = c.chance(30) || ty == Ty::BOOL;
        let span = Span::new(c, ty, unsigned);
        let known = |g: &mut Self, number| g.known(ty, number, !c.chance(50));
        let (lower, upper, step) = match value {
            None => (known(self, span.lower), known(self, span.upper), span.step),
            // If the sum wraps, there are no trips.
            Some(value) if shape == Shape::FromValue => {
                let length = known(self, span.step * span.trips);
                (value.clone(), self.binary("addi", &value, &length, ""), span.step)
            }
            Some(value) => (known(self, 0), self.with_constant("andi", &value, 3), 1),
        };
        let step = if c.chance(25) && self.place.is_dead { self.known(ty, 0, true) } else { known(self, step) };
        Bounds { lower, upper, step, unsigned, is_empty: span.trips == 0 && shape != Shape::ToValue }
    }

    fn carried<'t>(&mut self, c: &Choices<'t>, bounds: Option<&Bounds>) -> Vec<Carried<'t>> {
        let carry = |choices: Choices<'t>| {
            if choices.chance(25)
                && let Some(bounds) = bounds
            {
                return self.rival(choices, bounds);
            }
            let (c, init) = (&choices, self.operand(&choices, None, Wish::Any));
            let (update, growth) = match c.weighted(&[(6, "addi"), (2, "subi"), (1, "muli"), (3, "sum"), (1, "")]) {
                "" => (Update::Replace, Growth::Other),
                "sum" => (Update::Accumulate(c.one_of(&["addi", "xori", "subi"])), Growth::Linear),
                name => (Update::Step(name, self.operand(c, Some(init.ty), Wish::Any)), Growth::Linear),
            };
            // The update is not written yet, so this is a guess.
            let current = Var::new(self.fresh("x"), init.ty, growth).poisonous(init.may_be_poison || !c.chance(10));
            Carried { choices, init, current, update, factor: None }
        };
        c.list(0, 2).into_iter().map(carry).collect()
    }

    /// A carried value that a pass may take for a multiple of the counter, although it may be poison where that is not.
    fn rival<'t>(&mut self, choices: Choices<'t>, Bounds { lower, step, .. }: &Bounds) -> Carried<'t> {
        let (c, ty) = (&choices, lower.ty);
        let (factor, other) = (self.operand(c, Some(ty), Wish::Any), self.operand(c, Some(ty), Wish::Any));
        let init = match c.below(3) {
            0 => other,
            1 => self.product(c, lower, &factor),
            _ => self.poison(c, &other),
        };
        let (update, current) = (Update::Step("addi", self.product(c, step, &factor)), self.fresh("x"));
        Carried {
            choices,
            init,
            current: Var::new(current, ty, Growth::Linear).poisonous(true),
            update,
            factor: Some(factor),
        }
    }

    /// Writes the statements of a repeating region.
    fn trip(&mut self, c: &Choices<'_>, counter: &Var, carried: &[Carried<'_>], statements: Vec<Choices<'_>>) {
        self.place.outside_loop = Some(self.scope.len());
        carried.iter().for_each(|carried| self.offer(&carried.choices, &carried.current));
        self.offer(c, counter);
        for (c, factor) in carried.iter().filter_map(|carried| Some((&carried.choices, carried.factor.as_ref()?))) {
            let multiple = self.binary("muli", counter, factor, "");
            self.publish(c, &multiple, true);
        }
        self.statements(statements);
    }

    fn next_values(&mut self, carried: &[Carried<'_>]) -> Vec<Var> {
        let next = |Carried { choices: c, current, update, .. }: &Carried<'_>| match update {
            Update::Step(name, step) if c.chance(15) => self.flagged(c, name, step, current),
            Update::Step(name, step) => self.flagged(c, name, current, step),
            Update::Accumulate(name) => {
                let value = self.operand(c, Some(current.ty), Wish::Any);
                self.flagged(c, name, current, &value)
            }
            Update::Replace => self.operand(c, Some(current.ty), Wish::Any),
        };
        carried.iter().map(next).collect()
    }

    fn results_like(&mut self, values: impl IntoIterator<Item = Var>) -> Vec<Var> {
        values.into_iter().map(|value| Var { name: self.fresh("r"), growth: Growth::Other, ..value }).collect()
    }

    /// Writes an `scf.for` with `bounds`, or else an `affine.for`.
    fn counted_loop(&mut self, c: &Choices<'_>, bounds: Option<&Bounds>, range: &str, is_empty: bool) -> Vec<Var> {
        let (dialect, ty) = bounds.map_or(("affine", Ty::INDEX), |bounds| ("scf", bounds.lower.ty));
        let unsigned = if bounds.is_some_and(|bounds| bounds.unsigned) { " unsigned" } else { "" };
        let suffix = if ty == Ty::INDEX { String::new() } else { format!(" : {ty}") };
        let (carried, counter) = (self.carried(c, bounds), Var::new(self.fresh("i"), ty, Growth::Linear));
        let results = self.results_like(carried.iter().map(|carried| carried.current.clone()));
        let inits = join(carried.iter().map(|carried| format!("{} = {}", carried.current, carried.init)));
        let inits = if carried.is_empty() { inits } else { format!(" iter_args({inits}){}", arrow(&results)) };
        emit!(self, "{}{dialect}.for{unsigned} {counter} = {range}{inits}{suffix} {{", assignment(&results));
        self.region(|g| {
            g.place.is_dead |= is_empty;
            let outer = g.dimensions.len();
            g.dimensions.extend(bounds.is_none().then(|| counter.clone()));
            g.trip(c, &counter, &carried, c.list(2, if g.place.depth < 3 { 6 } else { 3 }));
            g.dimensions.truncate(outer);
            let next = g.next_values(&carried);
            if !next.is_empty() {
                g.terminator(&format!("{dialect}.yield"), &next);
            }
        });
        self.line("}");
        results
    }

    pub fn scf_for(&mut self, c: &Choices<'_>) -> Vec<Var> {
        let bounds @ Bounds { lower, upper, step, is_empty, .. } = &self.bounds(c);
        self.counted_loop(c, Some(bounds), &format!("{lower} to {upper} step {step}"), *is_empty)
    }

    pub fn affine_for(&mut self, c: &Choices<'_>) -> Vec<Var> {
        let Span { lower, upper, step, trips } = Span::new(c, Ty(32), false);
        let upper = if c.chance(50) { self.symbol(c, upper).name } else { upper.to_string() };
        self.counted_loop(c, None, &format!("{lower} to {upper} step {step}"), trips == 0)
    }

    /// A loop whose counter is a carried value. The condition hands the values on in either order.
    pub fn scf_while(&mut self, c: &Choices<'_>) -> Vec<Var> {
        let bounds = self.bounds(c);
        let (mut carried, is_reversed) = (self.carried(c, Some(&bounds)), c.chance(40));
        let Bounds { lower, upper, step, unsigned, is_empty } = bounds;
        let mut counter = Var::new(self.fresh("i"), lower.ty, Growth::Linear);
        let state = |counter: &Var, carried: &[Carried<'_>], is_reversed: bool| {
            let mut values = vec![counter.clone()];
            values.extend(carried.iter().map(|carried| carried.current.clone()));
            if is_reversed {
                values.reverse();
            }
            values
        };
        let (entering, forwarded) = (state(&counter, &carried, false), state(&counter, &carried, is_reversed));
        let results = self.results_like(forwarded.clone());
        let inits = std::iter::once(&lower).chain(carried.iter().map(|carried| &carried.init));
        let inits = join(entering.iter().zip(inits).map(|(argument, init)| format!("{argument} = {init}")));
        emit!(self, "{}scf.while ({inits}) : ({}){} {{", assignment(&results), types(&entering), arrow(&results));
        self.region(|g| {
            g.trip(c, &counter, &carried, c.list(0, 3));
            let more = g.compare(if unsigned { "ult" } else { "slt" }, &counter, &upper);
            g.terminator(&format!("scf.condition({more})"), &forwarded);
        });
        self.line("} do {");
        counter.name = self.fresh("i");
        carried.iter_mut().for_each(|carried| carried.current.name = self.fresh("x"));
        let arguments = state(&counter, &carried, is_reversed);
        emit!(self, "^body({}):", join(arguments.iter().map(|argument| format!("{argument}: {}", argument.ty))));
        self.region(|g| {
            g.place.is_dead |= is_empty;
            g.trip(c, &counter, &carried, c.list(1, 4));
            let promise = if unsigned { " overflow<nuw>" } else { " overflow<nsw>" };
            let mut next = vec![g.binary("addi", &counter, &step, if c.chance(40) { promise } else { "" })];
            next.extend(g.next_values(&carried));
            g.terminator("scf.yield", &next);
        });
        self.line("}");
        results
    }
}
