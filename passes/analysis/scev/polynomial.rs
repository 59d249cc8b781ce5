//! The canonical form. An expression is a polynomial in its *atoms* (unknowns, casts, quotients, minima and maxima) and
//! in the binomials `C(k,n)` of its loops' trip numbers. Arithmetic takes expressions apart into terms, and puts the
//! terms together again in the one way that depends only on their sum.

use oxlir_ir::Type;
use smallvec::{SmallVec, smallvec};

use super::expr::{Expr, ExprKind, Expressions, LoopId, Operands};
use super::{MAX_DEGREE, MAX_TERMS, Number};

/// A coefficient times factors.
#[derive(Clone, Debug)]
pub(super) struct Term {
    pub coefficient: Number,
    /// Sorted.
    pub atoms: Operands,
    /// `C(k,n)` for each loop and `n` above zero, sorted by loop.
    pub counters: SmallVec<[(LoopId, u32); 1]>,
}

pub(super) type Polynomial = SmallVec<[Term; 6]>;

impl Term {
    pub fn constant(coefficient: impl Into<Number>) -> Self {
        Self { coefficient: coefficient.into(), atoms: Operands::new(), counters: SmallVec::new() }
    }

    pub fn degree(&self) -> usize {
        self.atoms.len() + self.counters.iter().map(|&(_, degree)| degree as usize).sum::<usize>()
    }
}

/// The product, with coefficients wrapped to `width`, unless it is too large.
pub(super) fn multiply(lhs: &[Term], rhs: &[Term], width: u32) -> Option<Polynomial> {
    if lhs.len() * rhs.len() > 4 * MAX_TERMS {
        return None;
    }
    let mut product = Polynomial::new();
    for (a, b) in lhs.iter().flat_map(|a| rhs.iter().map(move |b| (a, b))) {
        if a.degree() + b.degree() > MAX_DEGREE {
            return None;
        }
        let mut atoms = a.atoms.clone();
        atoms.extend_from_slice(&b.atoms);
        atoms.sort_unstable();
        let first = product.len();
        let coefficient = (&a.coefficient * &b.coefficient).wrapped(width, true);
        product.push(Term { coefficient, atoms, counters: a.counters.clone() });
        for &(id, n) in &b.counters {
            for index in first..product.len() {
                multiply_by_counter(&mut product, index, id, n);
            }
        }
    }
    Some(product)
}

/// Multiplies the term at `index` by `C(k,n)`, which may append more terms.
fn multiply_by_counter(terms: &mut Polynomial, index: usize, id: LoopId, n: u32) {
    let at = match terms[index].counters.binary_search_by_key(&id, |&(own, _)| own) {
        Ok(at) => at,
        Err(at) => return terms[index].counters.insert(at, (id, n)),
    };
    // Count the pairs of an m-set and an n-set by their union: C(k,m) C(k,n) = Σ C(u,m) C(m,m+n-u) C(k,u).
    let original = terms[index].clone();
    let m = original.counters[at].1;
    let choose = |all: u32, some: u32| Number::from(i64::from(all)).choose(some as usize);
    for union in m.max(n)..=m + n {
        let mut term = original.clone();
        term.counters[at].1 = union;
        term.coefficient = term.coefficient * choose(union, m) * choose(m, m + n - union);
        if union == m + n { terms[index] = term } else { terms.push(term) }
    }
}

impl Expressions {
    /// `expr`, multiplied out.
    pub(super) fn terms(&self, expr: Expr) -> Polynomial {
        let mut terms = Polynomial::new();
        self.append_terms(expr, &mut terms);
        terms
    }

    pub(super) fn append_terms(&self, expr: Expr, terms: &mut Polynomial) {
        let operands = self.operands(expr);
        match self.kind(expr) {
            ExprKind::Constant(0) => {}
            ExprKind::Add => operands.iter().for_each(|&operand| self.append_terms(operand, terms)),
            ExprKind::Recurrence(id) => {
                for (&operand, degree) in operands.iter().zip(0..) {
                    let first = terms.len();
                    self.append_terms(operand, terms);
                    if degree > 0 {
                        terms[first..].iter_mut().for_each(|term| term.counters.push((id, degree)));
                    }
                }
            }
            ExprKind::Mul => {
                let first = terms.len();
                let leader = operands.iter().copied().find(|&operand| !self.is_atom(operand));
                match leader {
                    Some(leader) => self.append_terms(leader, terms),
                    None => terms.push(Term::constant(1)),
                }
                for term in &mut terms[first..] {
                    term.atoms.extend(operands.iter().copied().filter(|&operand| Some(operand) != leader));
                    term.atoms.sort_unstable();
                }
            }
            _ => terms.push(match self.number(expr, true) {
                Some(number) => Term::constant(number),
                None => Term { atoms: smallvec![expr], ..Term::constant(1) },
            }),
        }
    }

    fn is_atom(&self, expr: Expr) -> bool {
        use ExprKind::*;
        !matches!(self.kind(expr), Constant(_) | WideConstant(_) | Add | Mul | Recurrence(_))
    }

    /// The canonical expression for the sum of `terms`, whose integers have the type `ty`. `None` if it is past a
    /// limit, or if a pointer is left in it other than once and as it is.
    pub(super) fn simplify(&mut self, ty: Type, terms: &mut Polynomial) -> Option<Expr> {
        let width = self.width(ty);
        terms.sort_unstable_by(|a, b| (&a.atoms, &a.counters).cmp(&(&b.atoms, &b.counters)));
        terms.dedup_by(|later, kept| {
            let is_like = later.atoms == kept.atoms && later.counters == kept.counters;
            if is_like {
                kept.coefficient = &kept.coefficient + &later.coefficient;
            }
            is_like
        });
        terms.retain(|term| {
            term.coefficient = term.coefficient.wrapped(width, true);
            term.coefficient != Number::ZERO
        });
        let mut bases = terms.iter().filter(|term| term.atoms.iter().any(|&atom| self.ty(atom) != ty));
        let is_valid = bases.next().is_none_or(|base| base.degree() == 1 && base.coefficient == Number::ONE);
        if !is_valid || bases.next().is_some() || terms.len() > MAX_TERMS {
            return None;
        }
        let sum = self.assemble(ty, terms);
        self.bounded(sum)
    }

    /// Puts unlike terms together. A recurrence absorbs all that its loop does not change, from the innermost loop out.
    fn assemble(&mut self, ty: Type, mut terms: &mut [Term]) -> Expr {
        let mut parts = Operands::new();
        while let Some((id, leader)) = self.innermost(terms) {
            let varying = |term: &Term| -> Operands {
                term.atoms.iter().copied().filter(|&atom| self.level(atom) >= id).collect()
            };
            let mut factors = varying(&terms[leader]);
            let group;
            (group, terms) = partition(terms, |term| varying(term) == factors);
            if !factors.is_empty() {
                group.iter_mut().for_each(|term| term.atoms.retain(|atom| !factors.contains(atom)));
            }
            factors.push(self.assemble_recurrence(ty, id, group));
            parts.push(self.join(ExprKind::Mul, factors));
        }
        for term in terms {
            let mut factors = std::mem::take(&mut term.atoms);
            // In one bit, 1 is -1.
            if term.coefficient != Number::ONE && self.width(ty) > 1 || factors.is_empty() {
                factors.push(self.constant(ty, term.coefficient.clone()));
            }
            parts.push(self.join(ExprKind::Mul, factors));
        }
        if parts.is_empty() { self.constant(ty, 0) } else { self.join(ExprKind::Add, parts) }
    }

    /// The greatest loop among the counters, and a term that has it.
    fn innermost(&self, terms: &[Term]) -> Option<(LoopId, usize)> {
        terms.iter().enumerate().filter_map(|(index, term)| Some((term.counters.last()?.0, index))).max()
    }

    fn assemble_recurrence(&mut self, ty: Type, id: LoopId, mut terms: &mut [Term]) -> Expr {
        let degree = |term: &Term| term.counters.last().filter(|last| last.0 == id).map_or(0, |last| last.1);
        let mut operands = Operands::new();
        while !terms.is_empty() {
            let own;
            (own, terms) = partition(terms, |term| degree(term) as usize == operands.len());
            if !operands.is_empty() {
                own.iter_mut().for_each(|term| term.counters.truncate(term.counters.len() - 1));
            }
            operands.push(self.assemble(ty, own));
        }
        self.intern(ExprKind::Recurrence(id), self.ty(operands[0]), operands)
    }
}

/// Moves the terms that are `wanted` to the front, and splits after them.
fn partition(terms: &mut [Term], wanted: impl Fn(&Term) -> bool) -> (&mut [Term], &mut [Term]) {
    let mut count = 0;
    for index in 0..terms.len() {
        if wanted(&terms[index]) {
            terms.swap(count, index);
            count += 1;
        }
    }
    terms.split_at_mut(count)
}
