//! Loops around one recurrence: a reduction of any kind, something that only looks like one, or a delay.
//!
//! Floats stay within such a loop, and leave it as bits. Where flags allow reordering, the numbers are small integers
//! and powers of two, so that every order gives the same bits. Where they do not, the numbers round.

use super::choices::Choices;
use super::scope::{Generator, Growth, Ty, Var, Wish, join};

/// Writes the next values of a recurrence, given its current ones and an input that differs from trip to trip.
type Update<'a> = &'a dyn Fn(&mut Generator, &[String], &Var) -> Vec<String>;

const INTEGER_OPS: [&str; 10] = ["addi", "subi", "muli", "andi", "ori", "xori", "minsi", "maxsi", "minui", "maxui"];
const ORDERS: [&str; 8] = ["slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge"];

/// A running value, of which the generator knows nothing.
fn running(name: &str, ty: Ty) -> Var {
    Var::new(name.into(), ty, Growth::Other)
}

impl Generator {
    /// Gives the results as integers.
    pub fn recurrence(&mut self, c: &Choices<'_>) -> Vec<Var> {
        type Shape = fn(&mut Generator, &Choices<'_>) -> Vec<Var>;
        let shapes: [(u32, Shape); 6] = [
            (5, Self::integer_reduction),
            (5, Self::float_reduction),
            (2, Self::narrow_reduction),
            (1, Self::any_of),
            (3, Self::look_alike),
            (2, Self::delay),
        ];
        c.weighted(&shapes)(self, c)
    }

    /// Writes a loop of any form that carries `starts`, which have the type `ty`, and gives its results.
    fn carry(&mut self, c: &Choices<'_>, ty: &str, starts: &[String], update: Update<'_>) -> Vec<String> {
        #[derive(Clone, Copy, PartialEq)]
        enum Form {
            For,
            Affine,
            TestFirst,
            TestLast,
        }
        let form = c.weighted(&[(3, Form::For), (1, Form::Affine), (1, Form::TestFirst), (1, Form::TestLast)]);
        let [lower, upper, step] = [0, c.below(12).into(), 1].map(|n| self.known(Ty::INDEX, n, !c.chance(50)));
        let (factor, is_scrambled) = (0x3c6e_f372_fe94_f82b + 2 * i128::from(c.below(999)), c.chance(90));
        let mut names = |stem| Vec::from_iter(starts.iter().map(|_| self.fresh(stem)));
        let (current, passed, results) = (names("x"), names("x"), names("r"));
        let [counter, resumed, last] = ["i", "i", "r"].map(|stem| running(&self.fresh(stem), Ty::INDEX));
        let (types, inits) = (
            join(starts.iter().map(|_| ty)),
            join(current.iter().zip(starts).map(|(x, start)| format!("{x} = {start}"))),
        );
        let trip = |g: &mut Self, counter: &Var, values: &[String]| {
            let mut input = counter.clone();
            for (name, number) in [("muli", factor), ("shrsi", 17)].into_iter().filter(|_| is_scrambled) {
                let operand = g.known(Ty::INDEX, number, true);
                input = g.binary(name, &input, &operand, "");
            }
            join(update(g, values, &input))
        };
        if let Form::For | Form::Affine = form {
            let (dialect, step) = if form == Form::For { ("scf", step.name) } else { ("affine", "1".into()) };
            let range = format!("{counter} = {lower} to {upper} step {step}");
            emit!(self, "{} = {dialect}.for {range} iter_args({inits}) -> ({types}) {{", join(&results));
            self.region(|g| emit!(g, "{dialect}.yield {} : {types}", trip(g, &counter, &current)));
        } else {
            let advance = |g: &mut Self, counter: &Var, values: &[String], is_here: bool| match is_here {
                true => (trip(g, counter, values), g.binary("addi", counter, &step, "")),
                false => (join(values), counter.clone()),
            };
            let signature = format!("({types}, index) -> ({types}, index)");
            emit!(self, "{}, {last} = scf.while ({inits}, {counter} = {lower}) : {signature} {{", join(&results));
            self.region(|g| {
                let (values, counter) = advance(g, &counter, &current, form == Form::TestLast);
                emit!(g, "scf.condition({}) {values}, {counter} : {types}, index", g.compare("slt", &counter, &upper));
            });
            self.line("} do {");
            emit!(self, "^body({}, {resumed}: index):", join(passed.iter().map(|x| format!("{x}: {ty}"))));
            self.region(|g| {
                let (values, counter) = advance(g, &resumed, &passed, form == Form::TestFirst);
                emit!(g, "scf.yield {values}, {counter} : {types}, index");
            });
        }
        self.line("}");
        results
    }

    /// [`Generator::carry`] for `count` integers of type `ty`.
    fn carry_integers(&mut self, c: &Choices<'_>, ty: Ty, count: usize, update: Update<'_>) -> Vec<Var> {
        let starts: Vec<String> = (0..count).map(|_| self.operand(c, Some(ty), Wish::Any).name).collect();
        self.carry(c, &ty.to_string(), &starts, update).iter().map(|name| running(name, ty).poisonous(true)).collect()
    }

    /// An `i1` that is true on some trips.
    fn sometimes(&mut self, c: &Choices<'_>, input: &Var) -> Var {
        let (bits, zero) =
            (self.with_constant("andi", input, 1 + 2 * i128::from(c.below(4))), self.constant(input.ty, 0));
        self.compare(c.one_of(&["eq", "ne"]), &bits, &zero)
    }

    /// What `update` writes, perhaps only on some trips, and otherwise `current`.
    fn perhaps(
        &mut self,
        c: &Choices<'_>,
        ty: &str,
        current: &str,
        input: &Var,
        update: impl Fn(&mut Self) -> String,
    ) -> String {
        let form = c.below(5);
        if form < 3 {
            return update(self);
        }
        let condition = self.sometimes(c, input);
        if form == 3 {
            return define!(self, "arith.select {condition}, {}, {current} : {ty}", update(self));
        }
        let result = define!(self, "scf.if {condition} -> ({ty}) {{");
        self.region(|g| emit!(g, "scf.yield {} : {ty}", update(g)));
        self.line("} else {");
        self.region(|g| emit!(g, "scf.yield {current} : {ty}"));
        self.line("}");
        result
    }

    fn integer_reduction(&mut self, c: &Choices<'_>) -> Vec<Var> {
        let (ty, name, order) = (self.ty(c), c.one_of(&INTEGER_OPS), c.chance(25).then(|| c.one_of(&ORDERS)));
        let link = |g: &mut Self, current: &str, input: &Var| {
            let (current, input) = (running(current, ty), g.cast(input, ty, false, ""));
            let Some(order) = order else { return g.flagged(c, name, &current, &input).name };
            let (condition, is_swapped) = (g.compare(order, &current, &input), c.chance(50));
            let (yes, no) = if is_swapped { (&input, &current) } else { (&current, &input) };
            define!(g, "arith.select {condition}, {yes}, {no} : {ty}")
        };
        self.carry_integers(c, ty, 1, &|g, x, input| {
            let next = g.perhaps(c, &ty.to_string(), &x[0], input, |g| link(g, &x[0], input));
            let other = c.chance(25).then(|| g.with_constant("shrsi", input, 5));
            vec![other.map_or(next.clone(), |other| link(g, &next, &other))]
        })
    }

    /// A sum or product that passes through fewer bits, or through more, than the loop carries.
    fn narrow_reduction(&mut self, c: &Choices<'_>) -> Vec<Var> {
        let (ty, other, name) = (Ty(16), Ty(c.one_of(&[8, 5, 32])), c.one_of(&INTEGER_OPS[..7]));
        let (form, unsigned) = (c.below(4), c.chance(50));
        let results = self.carry_integers(c, ty, 1, &|g, x, input| {
            let mut value = running(&x[0], ty);
            match form {
                0 => value = g.cast(&value, other, unsigned, ""),
                1 => value = g.with_constant("andi", &value, 255),
                _ => {}
            }
            let input = g.cast(input, value.ty, false, "");
            value = g.flagged(c, name, &value, &input);
            match form {
                2 => value = g.with_constant("andi", &value, 255),
                3 => value = g.cast(&value, other, unsigned, ""),
                _ => {}
            }
            vec![g.cast(&value, ty, unsigned, "").name]
        });
        vec![self.cast(&results[0], c.one_of(&[ty, Ty(8), Ty(9), Ty(4)]), false, "")]
    }

    fn any_of(&mut self, c: &Choices<'_>) -> Vec<Var> {
        let found = self.operand(c, None, Wish::Any);
        self.carry_integers(c, found.ty, 1, &|g, x, input| {
            let condition = if c.chance(50) {
                let (number, limit) = (g.small_float(input, "f32"), define!(g, "arith.constant 3.0 : f32"));
                define!(g, "arith.cmpf ogt, {number}, {limit} : f32")
            } else {
                // Sometimes poison, which a later selection may overwrite.
                let shift = g.constant(input.ty, 18);
                let input = g.binary("shli", input, &shift, if c.chance(30) { " overflow<nsw>" } else { "" });
                let limit = g.constant(input.ty, 1 << 61);
                g.compare("sgt", &input, &limit).name
            };
            vec![define!(g, "arith.select {condition}, {found}, {} : {}", x[0], found.ty)]
        })
    }

    /// A whole number from -7 to 7.
    fn small_float(&mut self, input: &Var, ty: &str) -> String {
        let rest = self.with_constant("remsi", input, 8);
        define!(self, "arith.sitofp {} : i8 to {ty}", self.cast(&rest, Ty(8), false, ""))
    }

    fn float_reduction(&mut self, c: &Choices<'_>) -> Vec<Var> {
        let (ty, bits) = c.one_of(&[("f32", Ty(32)), ("f64", Ty(64))]);
        let name =
            c.one_of(&["addf", "subf", "mulf", "divf", "fma", "cmpf", "minimumf", "maximumf", "minnumf", "maxnumf"]);
        let flags = c.one_of(&["none", "fast", "reassoc,arcp", "nnan,nsz"]);
        let is_exact = flags == "fast" || flags.contains("reassoc") || flags.contains("nsz");
        let start = define!(self, "arith.constant {} : {ty}", c.one_of(&["1.0", "-3.0", "-0.0"]));
        let link = |g: &mut Self, current: &str, input: &Var| {
            let mut number = g.small_float(input, ty);
            if !is_exact {
                // These round, and include infinities and NaNs.
                let other = g.with_constant("shrsi", input, 7);
                number = define!(g, "arith.divf {number}, {} : {ty}", g.small_float(&other, ty));
            } else if let "mulf" | "divf" = name {
                let [half, double] = ["0.5", "-2.0"].map(|number| define!(g, "arith.constant {number} : {ty}"));
                number = define!(g, "arith.select {}, {half}, {double} : {ty}", g.sometimes(c, input));
            }
            match name {
                "fma" => define!(g, "math.fma {number}, {number}, {current} fastmath<{flags}> : {ty}"),
                "cmpf" => {
                    let order = c.one_of(&["olt", "oge", "ugt", "ule"]);
                    let condition = define!(g, "arith.cmpf {order}, {number}, {current} fastmath<{flags}> : {ty}");
                    define!(g, "arith.select {condition}, {number}, {current} : {ty}")
                }
                _ => define!(g, "arith.{name} {current}, {number} fastmath<{flags}> : {ty}"),
            }
        };
        let update: Update<'_> = &|g, x, input| vec![g.perhaps(c, ty, &x[0], input, |g| link(g, &x[0], input))];
        let mut result = self.carry(c, ty, &[start], update).remove(0);
        // The bits of a NaN are not specified, nor is the sign of a zero in these cases.
        if flags == "fast" || flags.contains("nsz") || name.ends_with("numf") {
            result = define!(self, "arith.addf {result}, {} : {ty}", define!(self, "arith.constant 0.0 : {ty}"));
        }
        let (is_nan, mark) = (define!(self, "arith.cmpf uno, {result}, {result} : {ty}"), self.constant(bits, -1));
        let pattern = define!(self, "arith.bitcast {result} : {ty} to {bits}");
        vec![running(&define!(self, "arith.select {is_nan}, {mark}, {pattern} : {bits}"), bits)]
    }

    /// Two carried values, of which the first would be a reduction but for one thing.
    fn look_alike(&mut self, c: &Choices<'_>) -> Vec<Var> {
        let (ty, form) = (self.ty(c), c.below(5));
        self.carry_integers(c, ty, 2, &|g, x, wide| {
            let (first, second, input) = (running(&x[0], ty), running(&x[1], ty), g.cast(wide, ty, false, ""));
            if form == 0 {
                let (is_better, position) = (g.compare("sgt", &input, &first), g.with_constant("muli", &input, 3));
                let mut pick = |(new, old)| define!(g, "arith.select {is_better}, {new}, {old} : {ty}");
                return [(&input, &first), (&position, &second)].map(&mut pick).into();
            }
            let sum = g.binary("addi", &first, &input, "");
            let (next, other) = match form {
                1 => (sum.clone(), g.binary("xori", &second, &sum, "")),
                2 => (g.binary("subi", &input, &first, ""), sum),
                3 => (g.with_constant("xori", &sum, 85), second),
                _ => (g.binary("addi", &sum, &first, ""), second),
            };
            vec![next.name, other.name]
        })
    }

    /// Values that lag behind the input by one trip or more, and a sum that reads the oldest.
    fn delay(&mut self, c: &Choices<'_>) -> Vec<Var> {
        let (ty, order) = (self.ty(c), 1 + c.below(3) as usize);
        self.carry_integers(c, ty, order + 1, &|g, x, input| {
            let scaled = g.with_constant("muli", &running(&x[order - 1], ty), 3);
            let input = g.cast(input, ty, false, "");
            let term = g.binary("xori", &scaled, &input, "");
            let sum = g.binary("addi", &running(&x[order], ty), &term, "");
            [&[input.name], &x[..order - 1], &[sum.name]].concat()
        })
    }
}
