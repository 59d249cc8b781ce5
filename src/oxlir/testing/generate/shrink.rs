//! Making a failing program smaller, by simplifying its record.

use super::Program;
use super::choices::{Decision, Record, node_of};

/// How many programs one shrinking may try.
const MAX_ATTEMPTS: usize = 5000;

pub(super) struct Shrinker<'a> {
    best: Program,
    fails: &'a mut dyn FnMut(&Program) -> bool,
    attempts: usize,
}

/// An order without infinite descent.
fn rank(program: &Program) -> (usize, usize, String) {
    let text = program.to_string();
    (program.size(), text.len(), text)
}

impl<'a> Shrinker<'a> {
    pub fn run(program: Program, fails: &'a mut dyn FnMut(&Program) -> bool) -> Program {
        let mut shrinker = Self { best: program, fails, attempts: 0 };
        loop {
            let before = rank(&shrinker.best);
            shrinker.visit(0, Self::shorten_lists);
            shrinker.visit(0, Self::simplify_decisions);
            if rank(&shrinker.best) == before {
                return shrinker.best;
            }
        }
    }

    fn visit(&mut self, node: usize, simplify: fn(&mut Self, usize)) {
        simplify(self, node);
        for child in self.best.record[node].lists.concat() {
            self.visit(child, simplify);
        }
    }

    /// Keeps `change` if the program gets smaller and still fails.
    fn attempt(&mut self, change: impl FnOnce(&mut Record)) -> bool {
        if self.attempts == MAX_ATTEMPTS {
            return false;
        }
        let mut record = self.best.record.clone();
        change(&mut record);
        let candidate = Program::replay(record);
        if rank(&candidate) >= rank(&self.best) {
            return false;
        }
        self.attempts += 1;
        (self.fails)(&candidate).then(|| self.best = candidate).is_some()
    }

    /// Takes out each item, or puts one of its own lists in its place. Users go first, as that frees what they use.
    fn shorten_lists(&mut self, node: usize) {
        for list in 0..self.best.record[node].lists.len() {
            for index in (0..self.best.record[node].lists[list].len()).rev() {
                let inner = self.best.record[self.best.record[node].lists[list][index]].lists.clone();
                for items in std::iter::once(Vec::new()).chain(inner.into_iter().filter(|items| !items.is_empty())) {
                    if self.attempt(|record| drop(record[node].lists[list].splice(index..=index, items))) {
                        break;
                    }
                }
            }
        }
    }

    fn simplify_decisions(&mut self, node: usize) {
        for index in 0..self.best.record[node].decisions.len() {
            while self.alternatives(self.best.record[node].decisions[index]).into_iter().any(|simpler| {
                self.attempt(|record| record[node].decisions[index] = simpler) || self.bypass(node, index, simpler)
            }) {}
        }
    }

    /// Changes an operand and takes out the statement that gave the old one, since neither step may help alone.
    fn bypass(&mut self, node: usize, index: usize, simpler: Decision) -> bool {
        let Decision::Operand(old) = self.best.record[node].decisions[index] else { return false };
        self.attempt(|record| {
            record[node].decisions[index] = simpler;
            record
                .iter_mut()
                .flat_map(|node| &mut node.lists)
                .for_each(|list| list.retain(|&item| item != node_of(old)));
        })
    }

    fn alternatives(&self, decision: Decision) -> Vec<Decision> {
        match decision {
            Decision::Number(0) | Decision::Operand(0) => Vec::new(),
            Decision::Number(number) => {
                let mut smaller = vec![0, 1, 2, 3, 4, number >> 32, number >> 8, number / 4 * 2, number / 4 * 2 + 1];
                smaller.retain(|&smaller| smaller < number);
                smaller.sort_unstable();
                smaller.dedup();
                smaller.into_iter().map(Decision::Number).collect()
            }
            Decision::Operand(label) => {
                let sources = self.best.record[node_of(label)].decisions.iter().copied();
                let sources = sources.filter(|source| matches!(source, Decision::Operand(1..)));
                std::iter::once(Decision::Operand(0)).chain(sources).collect()
            }
        }
    }
}
