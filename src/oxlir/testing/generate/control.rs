//! The choice of statements, and conditionals.

use super::choices::Choices;
use super::scope::{Generator, Growth, Ty, Var, Wish, arrow, assignment};

/// How deeply regions nest.
const MAX_DEPTH: usize = 4;

/// Writes some ops, and gives the values that later statements may use.
type Statement = fn(&mut Generator, &Choices<'_>) -> Vec<Var>;

impl Generator {
    pub fn statements(&mut self, list: Vec<Choices<'_>>) {
        for c in &list {
            let (is_invariant, is_observed) = (c.chance(if self.place.is_dead { 50 } else { 20 }), c.chance(75));
            let statement = self.kind(c);
            let values = match self.place.outside_loop.filter(|_| is_invariant) {
                Some(outside) => self.invariant(c, statement, outside),
                None => statement(self, c),
            };
            values.iter().for_each(|value| self.publish(c, value, is_observed));
        }
    }

    /// Lets later statements use `value`, and if it `is_observed`, the comparison see it.
    pub fn publish(&mut self, c: &Choices<'_>, value: &Var, is_observed: bool) {
        self.offer(c, value);
        if is_observed && !self.place.is_pure {
            self.observe(c, value);
        }
    }

    fn kind(&self, c: &Choices<'_>) -> Statement {
        let in_loop = u32::from(self.place.outside_loop.is_some());
        let (memory, risk) = (u32::from(!self.place.is_pure), if self.place.is_dead { 4 } else { 1 });
        let in_affine_loop = u32::from(!self.dimensions.is_empty());
        let nesting = u32::from(self.place.depth < MAX_DEPTH);
        let loops = nesting * [24, 4, 3, 1][self.place.depth.min(3)] * if self.place.is_pure { risk } else { 1 };
        let statements: [(u32, Statement); 18] = [
            (16, |g, c| vec![g.arithmetic(c)]),
            (30 * in_loop, |g, c| vec![g.linear(c)]),
            (6 * in_loop, Self::siblings),
            (5, |g, c| vec![g.conversion(c)]),
            (3, |g, c| vec![g.selection(c)]),
            (5 * risk, |g, c| vec![g.division(c)]),
            (7 * memory, |g, c| g.memref_access(c)),
            (3 * memory, |g, c| g.pointer_access(c)),
            ((4 + 6 * in_loop) * memory, |g, c| g.update(c)),
            (2 * memory, |g, c| vec![g.call(c)]),
            (8 * in_affine_loop, |g, c| vec![g.affine_apply(c)]),
            (6 * in_affine_loop * memory, |g, c| g.affine_access(c)),
            (6 * nesting * risk, Self::conditional),
            (nesting * risk, Self::switch),
            (4 * loops, Self::scf_for),
            (loops, Self::scf_while),
            (loops, Self::recurrence),
            (loops.div_ceil(2), Self::affine_for),
        ];
        c.weighted(&statements)
    }

    /// Writes `statement` without the values of the innermost loop, of which the first is number `outside`.
    fn invariant(&mut self, c: &Choices<'_>, statement: Statement, outside: usize) -> Vec<Var> {
        let (hidden, place) = (self.scope.split_off(outside), self.place);
        self.place.is_pure = true;
        let values = statement(self, c);
        self.scope.splice(outside..outside, hidden);
        self.place = place;
        values.into_iter().map(|value| Var { growth: Growth::Fixed, ..value }).collect()
    }

    /// A comparison or an `i1`. Where nothing runs, it often rests on poison.
    pub fn condition(&mut self, c: &Choices<'_>, wish: Wish) -> Var {
        let mut lhs = self.operand(c, None, wish);
        if c.chance(if self.place.is_dead { 50 } else { 1 }) {
            lhs = self.poison(c, &lhs);
        }
        let predicate = c.one_of(&["eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge"]);
        if lhs.ty == Ty::BOOL && predicate == "eq" {
            return lhs;
        }
        let rhs = self.operand(c, Some(lhs.ty), wish);
        self.compare(predicate, &lhs, &rhs)
    }

    fn conditional(&mut self, c: &Choices<'_>) -> Vec<Var> {
        let header = if c.chance(25) && !self.dimensions.is_empty() {
            self.affine_if(c)
        } else {
            format!("scf.if {}", self.condition(c, Wish::Sound))
        };
        let (outputs, mut results) = self.open_branches(c, &header, arrow, " {");
        let terminator = if header.starts_with("scf") { "scf.yield" } else { "affine.yield" };
        self.branch(c.list(1, 3), &outputs, &mut results, terminator);
        let otherwise = c.list(0, 2);
        if !otherwise.is_empty() || !results.is_empty() {
            self.line("} else {");
            self.branch(otherwise, &outputs, &mut results, terminator);
        }
        self.line("}");
        results
    }

    fn switch(&mut self, c: &Choices<'_>) -> Vec<Var> {
        let value = self.operand(c, None, Wish::Sound);
        let value = if c.chance(50) && self.place.is_dead { self.poison(c, &value) } else { value };
        let value = self.cast(&value, Ty::INDEX, false, "");
        let value = self.with_constant("andi", &value, 1);
        let bare_arrow = |results: &[Var]| arrow(results).replace(['(', ')'], "");
        let (outputs, mut results) =
            self.open_branches(c, &format!("scf.index_switch {value}"), bare_arrow, " case 1 {");
        for closing in ["} default {", "}"] {
            self.branch(c.list(0, 2), &outputs, &mut results, "scf.yield");
            self.line(closing);
        }
        results
    }

    /// Starts an op with branches, and gives its results with the choices for each.
    fn open_branches<'t>(
        &mut self,
        c: &Choices<'t>,
        header: &str,
        spell_types: fn(&[Var]) -> String,
        opening: &str,
    ) -> (Vec<Choices<'t>>, Vec<Var>) {
        let outputs = c.list(0, 2);
        let results: Vec<Var> = outputs.iter().map(|c| Var::new(self.fresh("r"), self.ty(c), Growth::Other)).collect();
        emit!(self, "{}{header}{}{opening}", assignment(&results), spell_types(&results));
        (outputs, results)
    }

    fn branch(&mut self, list: Vec<Choices<'_>>, outputs: &[Choices<'_>], results: &mut [Var], terminator: &str) {
        self.region(|g| {
            g.statements(list);
            let pairs = outputs.iter().zip(&*results);
            let yielded: Vec<Var> = pairs.map(|(c, result)| g.operand(c, Some(result.ty), Wish::Any)).collect();
            results.iter_mut().zip(&yielded).for_each(|(result, value)| result.may_be_poison |= value.may_be_poison);
            g.terminator(terminator, &yielded);
        });
    }

    /// What `compute` gives if `condition` holds, and else `otherwise`.
    pub fn guarded(&mut self, condition: &Var, otherwise: &Var, compute: impl FnOnce(&mut Self) -> Var) -> Var {
        let name = self.fresh("r");
        emit!(self, "{name} = scf.if {condition} -> ({}) {{", otherwise.ty);
        let value = self.region(|g| {
            let value = [compute(g)];
            g.terminator("scf.yield", &value);
            value
        });
        self.line("} else {");
        self.region(|g| g.terminator("scf.yield", std::slice::from_ref(otherwise)));
        self.line("}");
        Var::of(name, otherwise.ty, &[&value[0], otherwise])
    }
}
