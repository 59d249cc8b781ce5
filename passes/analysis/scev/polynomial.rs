//! The flat form in which expressions are added and multiplied.
//!
//! An expression is a polynomial in *atoms* (unknowns and casts) and in the binomials `C(k, degree)` of each loop's
//! trip number `k`. That form is unique, and [`Expressions::nest`] is a function of it, which makes expressions
//! canonical. The binomial basis needs no division, so it is exact at any width.

use oxlir_ir::Type;
use smallvec::{SmallVec, smallvec};

use super::expr::{Expr, ExprKind, Expressions, LoopId, Operands, wrap};
use super::{MAX_DEGREE, MAX_SIZE, MAX_TERMS};

/// The most terms that a product may have before like ones are merged.
const MAX_UNMERGED_TERMS: usize = 4 * MAX_TERMS;

#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Term {
    /// Sorted, with repeats for powers.
    pub atoms: Operands,
    /// Each loop with its degree, which is not zero; outermost first.
    pub counters: SmallVec<[(LoopId, u32); 2]>,
    pub coefficient: i64,
}

/// A sum of terms, in any order.
pub(super) type Polynomial = SmallVec<[Term; 4]>;

impl Term {
    pub fn constant(coefficient: i64) -> Self {
        Self { coefficient, ..Self::default() }
    }

    pub fn degree(&self) -> usize {
        self.atoms.len() + self.counters.iter().map(|&(_, degree)| degree as usize).sum::<usize>()
    }

    /// Its degree in `id`, which must be at least as far in as all its loops.
    fn degree_in(&self, id: LoopId) -> usize {
        self.counters.last().filter(|(own, _)| *own == id).map_or(0, |&(_, degree)| degree as usize)
    }
}

fn binomial(n: u32, k: u32) -> i64 {
    (0..k).fold(1, |product, taken| product * i64::from(n - taken) / i64::from(taken + 1))
}

/// The product, or `None` if it is too large.
pub(super) fn multiply(lhs: &[Term], rhs: &[Term]) -> Option<Polynomial> {
    let mut product = Polynomial::new();
    for (a, b) in lhs.iter().flat_map(|a| rhs.iter().map(move |b| (a, b))) {
        if a.degree() + b.degree() > MAX_DEGREE || product.len() > MAX_UNMERGED_TERMS {
            return None;
        }
        let (first, mut term) = (product.len(), a.clone());
        term.atoms.extend_from_slice(&b.atoms);
        term.atoms.sort_unstable();
        term.coefficient = a.coefficient.wrapping_mul(b.coefficient);
        product.push(term);
        for &(id, degree) in &b.counters {
            for index in first..product.len() {
                multiply_by_counter(&mut product, index, id, degree);
            }
        }
    }
    Some(product)
}

/// Multiplies one term by `C(k, q)`, appending the further terms that this gives.
fn multiply_by_counter(terms: &mut Polynomial, index: usize, id: LoopId, q: u32) {
    let slot = match terms[index].counters.binary_search_by_key(&id, |&(own, _)| own) {
        Ok(slot) => slot,
        Err(slot) => return terms[index].counters.insert(slot, (id, q)),
    };
    // `C(k,p) * C(k,q)` counts pairs of subsets: by their union, then the first one, then the overlap.
    let (original, p) = (terms[index].clone(), terms[index].counters[slot].1);
    let with_overlap = |overlap: u32| {
        let (mut term, union) = (original.clone(), p + q - overlap);
        term.counters[slot].1 = union;
        term.coefficient = term.coefficient.wrapping_mul(binomial(union, p) * binomial(p, overlap));
        term
    };
    terms.extend((1..=p.min(q)).map(with_overlap));
    terms[index] = with_overlap(0);
}

impl Expressions {
    /// The flat form of `expr`.
    pub(super) fn terms(&self, expr: Expr) -> Polynomial {
        let mut terms = Polynomial::new();
        self.append_terms(expr, &mut terms);
        terms
    }

    pub(super) fn append_terms(&self, expr: Expr, terms: &mut Polynomial) {
        let operands = self.operands(expr);
        match self.kind(expr) {
            ExprKind::Constant(0) => {}
            ExprKind::Constant(number) => terms.push(Term::constant(number)),
            ExprKind::Add => operands.iter().for_each(|&operand| self.append_terms(operand, terms)),
            ExprKind::Recurrence(id) => {
                for (&operand, degree) in operands.iter().zip(0..) {
                    let first = terms.len();
                    self.append_terms(operand, terms);
                    terms[first..].iter_mut().filter(|_| degree > 0).for_each(|term| term.counters.push((id, degree)));
                }
            }
            ExprKind::Mul => {
                let is_scale =
                    |&expr: &Expr| matches!(self.kind(expr), ExprKind::Constant(_) | ExprKind::Recurrence(_));
                let (first, scale) = (terms.len(), operands.iter().copied().find(is_scale));
                match scale {
                    Some(scale) => self.append_terms(scale, terms),
                    None => terms.push(Term::constant(1)),
                }
                for term in &mut terms[first..] {
                    term.atoms.extend(operands.iter().copied().filter(|&operand| Some(operand) != scale));
                    term.atoms.sort_unstable();
                }
            }
            _ => terms.push(Term { atoms: smallvec![expr], ..Term::constant(1) }),
        }
    }

    /// The canonical expression for `terms`, or `None` if it is past a limit.
    pub(super) fn simplify(&mut self, ty: Type, mut terms: Polynomial) -> Option<Expr> {
        terms.sort_unstable();
        terms.dedup_by(|term, kept| {
            let alike = term.atoms == kept.atoms && term.counters == kept.counters;
            kept.coefficient = kept.coefficient.wrapping_add(if alike { term.coefficient } else { 0 });
            alike
        });
        let width = self.width(ty);
        terms.retain(|term| wrap(term.coefficient, width) != 0);
        let expr = (terms.len() <= MAX_TERMS).then(|| self.nest(ty, &mut terms))?;
        (self.size(expr) <= MAX_SIZE).then_some(expr)
    }

    /// Folds unlike terms into recurrences, the innermost loop's at the top. Atoms that this loop changes cannot go
    /// inside its recurrence, and become factors of one.
    fn nest(&mut self, ty: Type, terms: &mut [Term]) -> Expr {
        if terms.is_empty() {
            return self.constant(ty, 0);
        }
        let Some(id) = terms.iter().filter_map(|term| Some(term.counters.last()?.0)).max() else {
            let products = terms.iter().map(|term| self.product_of(ty, term)).collect();
            return self.join(ExprKind::Add, products);
        };
        let varying = |table: &Self, term: &Term| -> Operands {
            term.atoms.iter().copied().filter(|&atom| !table.is_invariant(atom, id)).collect()
        };
        let (mut parts, mut rest) = (Operands::new(), terms);
        while let Some(member) = rest.iter().find(|term| term.degree_in(id) > 0) {
            let mut factors = varying(self, member);
            let group = split_off(&mut rest, |term| varying(self, term) == factors);
            group.iter_mut().for_each(|term| term.atoms.retain(|atom| self.is_invariant(*atom, id)));
            factors.push(self.recurrence_of(ty, id, group));
            parts.push(self.join(ExprKind::Mul, factors));
        }
        if !rest.is_empty() {
            match self.nest(ty, rest) {
                sum if self.kind(sum) == ExprKind::Add => parts.extend_from_slice(self.operands(sum)),
                other => parts.push(other),
            }
        }
        self.join(ExprKind::Add, parts)
    }

    fn recurrence_of(&mut self, ty: Type, id: LoopId, mut terms: &mut [Term]) -> Expr {
        let mut operands = Operands::new();
        while !terms.is_empty() {
            let group = split_off(&mut terms, |term| term.degree_in(id) == operands.len());
            group.iter_mut().for_each(|term| term.counters.retain(|(own, _)| *own != id));
            operands.push(self.nest(ty, group));
        }
        self.intern(ExprKind::Recurrence(id), ty, operands)
    }

    fn product_of(&mut self, ty: Type, term: &Term) -> Expr {
        let mut factors = term.atoms.clone();
        if factors.is_empty() || wrap(term.coefficient.wrapping_sub(1), self.width(ty)) != 0 {
            factors.push(self.constant(ty, term.coefficient));
        }
        self.join(ExprKind::Mul, factors)
    }
}

/// Takes the terms that pass `test` out of `terms`.
fn split_off<'a>(terms: &mut &'a mut [Term], test: impl Fn(&Term) -> bool) -> &'a mut [Term] {
    let mut count = 0;
    for index in 0..terms.len() {
        if test(&terms[index]) {
            terms.swap(count, index);
            count += 1;
        }
    }
    terms.split_off_mut(..count).expect("no more terms pass than there are")
}
