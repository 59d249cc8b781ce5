//! Affine expressions together with the values of their inputs, and their simplification.
//!
//! The identities are those of unbounded integers, so each outcome is checked against sums that wrap and products that
//! overflow.

use oxlir_ir::AffineExpr::{self, Constant, Dim, Symbol};
use oxlir_ir::{AffineMap, AffineOp, Body, Op, Value, Values, with_stack};
use smallvec::SmallVec;

use crate::affine::{Applied, Apply, Evaluation, may_be_only_dimension};

/// The most nodes in two expressions that are composed. Each step of a chain may multiply them.
const MAX_SIZE: usize = 48;

/// The most divisions in two expressions that are composed. Each asks for the range of its dividend.
const MAX_DIVISIONS: usize = 4;

/// An [`Applied`] that owns its parts.
#[derive(Clone, Default, PartialEq, Eq)]
pub(super) struct Terms {
    pub results: Vec<AffineExpr>,
    pub dims: Values,
    pub symbols: Values,
}

impl From<Applied<'_>> for Terms {
    fn from(Applied { results, dims, symbols }: Applied<'_>) -> Self {
        Self { results: results.to_vec(), dims: dims.into(), symbols: symbols.into() }
    }
}

impl Terms {
    pub fn applied(&self) -> Applied<'_> {
        Applied { results: &self.results, dims: &self.dims, symbols: &self.symbols }
    }

    pub fn map(&self) -> AffineMap {
        AffineMap::new(self.dims.len() as u32, self.symbols.len() as u32, self.results.iter().cloned())
    }

    pub fn inputs(&self) -> Values {
        self.dims.iter().chain(&self.symbols).copied().collect()
    }

    /// The dimension or symbol that stands for `value`, which is added if there is none.
    pub fn input(&mut self, value: Value, is_symbol: bool) -> AffineExpr {
        let list = if is_symbol { &mut self.symbols } else { &mut self.dims };
        let place = list.iter().position(|&other| other == value).unwrap_or_else(|| {
            list.push(value);
            list.len() - 1
        });
        if is_symbol { Symbol(place as u32) } else { Dim(place as u32) }
    }

    /// `old` with each input replaced by what `input` makes of its value and of whether it is a symbol.
    pub fn rebuilt(old: Applied<'_>, mut input: impl FnMut(&mut Self, Value, bool) -> AffineExpr) -> Self {
        let mut new = Self::default();
        for result in old.results {
            let result = substitute(old, result, &mut |value, is_symbol| input(&mut new, value, is_symbol));
            new.results.push(result);
        }
        new
    }

    /// Drops unused inputs and numbers the rest by first use, as reading a subscript does. That may reorder a sum.
    fn renumbered(mut self) -> Self {
        for _ in 0..=self.dims.len() + self.symbols.len() {
            let next = Self::rebuilt(self.applied(), Self::input);
            if next == std::mem::replace(&mut self, next.clone()) {
                break;
            }
        }
        self
    }

    /// A simpler form of what `user` evaluates, if there is one: with constants and the maps of [`Apply`] ops taken
    /// in, each input once, and like terms gathered.
    pub fn simplified(body: &Body, user: Op, old: Applied<'_>) -> Option<Self> {
        let is_opaque = |&value: &Value| body.const_int(value).is_none() && body.defined_by::<Apply>(value).is_none();
        if is_plain(old) && old.dims.iter().chain(old.symbols).all(is_opaque) {
            return None;
        }
        let size = old.results.iter().map(AffineExpr::size).max().unwrap_or(0);
        let absorbable = |value, is_symbol| {
            let inner = body.defined_by::<Apply>(value)?.applied(body);
            let mut inputs = inner.symbols.iter().chain(if is_symbol { inner.dims } else { &[] });
            let fits = size * inner.results[0].size() <= MAX_SIZE * 4 && size + inner.results[0].size() <= MAX_SIZE;
            let divides_little = || match divisions(&inner.results[0]) {
                0 => true,
                added => old.results.iter().all(|result| divisions(result) + added <= MAX_DIVISIONS),
            };
            (fits && divides_little() && !inputs.any(|&input| may_be_only_dimension(body, user, input)))
                .then_some(inner)
        };
        let (mut absorbed, mut inner_maps) = (false, SmallVec::<[_; 2]>::new());
        let mut new = Self::rebuilt(old, |new, value, is_symbol| {
            let known = body.const_int(value).map(Constant).or_else(|| {
                let inner = absorbable(value, is_symbol)?;
                inner_maps.push((value, inner));
                Some(substitute(inner, &inner.results[0], &mut |value, was_symbol| {
                    new.input(value, is_symbol || was_symbol)
                }))
            });
            absorbed |= known.is_some();
            known.unwrap_or_else(|| new.input(value, is_symbol))
        });
        new.results = new.results.iter().map(|result| shortened(body, new.applied(), result)).collect();
        let new = new.renumbered();
        let weight =
            |of: Applied<'_>| of.dims.len() + of.symbols.len() + of.results.iter().map(AffineExpr::size).sum::<usize>();
        let is_simpler = absorbed || weight(new.applied()) < weight(old);
        (is_simpler && new.can_replace(body, old, &inner_maps)).then_some(new)
    }

    /// Whether these terms, which over unbounded integers equal `old` with the maps of its `inner` inputs taken in, give
    /// the same 64 bits and add no poison. Sums and products are right even if they wrap, and divisions are not.
    pub fn can_replace(&self, body: &Body, old: Applied<'_>, inner: &[(Value, Applied<'_>)]) -> bool {
        let reread = Self { results: self.results.iter().map(as_read).collect(), ..self.clone() };
        self.keeps_values(body, old, inner) && (reread == *self || reread.keeps_values(body, old, inner))
    }

    fn keeps_values(&self, body: &Body, old: Applied<'_>, inner: &[(Value, Applied<'_>)]) -> bool {
        let (new, maps) = (Evaluation::of(body, self.applied()), inner.iter().map(|&(_, map)| map).chain([old]));
        let (divides, may_wrap) = maps
            .map(|map| Evaluation::of(body, map))
            .fold((false, new.may_wrap), |(divides, may_wrap), own| (divides || own.divides, may_wrap || own.may_wrap));
        !(divides && may_wrap) && (!new.may_overflow || self.has_only_old_products(body, old, inner))
    }

    /// Whether each product that may overflow was there before. `x + x` wraps where `x * 2` is poison.
    fn has_only_old_products(&self, body: &Body, old: Applied<'_>, inner: &[(Value, Applied<'_>)]) -> bool {
        if old.results.iter().any(|result| result.size() > MAX_SIZE * 4) {
            return false;
        }
        // To be compared, all expressions name a value by one dimension.
        let mut names = Self::default();
        let mut renamed = |map: Applied<'_>, expr: &AffineExpr, inner: &[(Value, Applied<'_>)]| {
            let mut name = |value| body.const_int(value).map_or_else(|| names.input(value, false), Constant);
            substitute(map, expr, &mut |value, _| match inner.iter().find(|&&(own, _)| own == value) {
                Some(&(_, map)) => substitute(map, &map.results[0], &mut |value, _| name(value)),
                None => name(value),
            })
        };
        let (mut known, mut wanted) = (Vec::new(), Vec::new());
        for (map, inner) in inner.iter().map(|&(_, map)| (map, &[][..])).chain([(old, inner)]) {
            for product in products(map.results) {
                known.push(renamed(map, product, inner));
                // Terms that merge within a factor make a new product, which the whole one then hides.
                let factors = product.operands_of(AffineOp::Mul).into_iter().flat_map(|(lhs, rhs)| [lhs, rhs]);
                wanted.extend(factors.map(|factor| renamed(map, factor, inner)));
            }
        }
        wanted.extend(products(&self.results).map(|product| renamed(self.applied(), product, &[])));
        products(&wanted)
            .all(|product| known.contains(product) || !evaluate(body, names.applied(), product).may_overflow)
    }
}

/// What `expr` is once printed and read again. A sum has no brackets there, so more of its terms may merge.
fn as_read(expr: &AffineExpr) -> AffineExpr {
    fn append(sum: AffineExpr, expr: &AffineExpr) -> AffineExpr {
        with_stack(|| match expr.as_binary() {
            Some((AffineOp::Add, lhs, rhs)) => append(append(sum, lhs), rhs),
            Some((op, lhs, rhs)) => sum + AffineExpr::binary(op, as_read(lhs), as_read(rhs)),
            None => sum + expr.clone(),
        })
    }
    append(Constant(0), expr)
}

/// The operations within `exprs`, at any depth.
fn operations(exprs: &[AffineExpr]) -> impl Iterator<Item = (AffineOp, &AffineExpr)> {
    let mut pending: SmallVec<[_; 8]> = exprs.iter().collect();
    let parts = std::iter::from_fn(move || {
        let expr = pending.pop()?;
        pending.extend(expr.as_binary().into_iter().flat_map(|(_, lhs, rhs)| [lhs, rhs]));
        Some(expr)
    });
    parts.filter_map(|expr| Some((expr.as_binary()?.0, expr)))
}

fn products(exprs: &[AffineExpr]) -> impl Iterator<Item = &AffineExpr> {
    operations(exprs).filter(|&(op, _)| op == AffineOp::Mul).map(|(_, product)| product)
}

fn divisions(expr: &AffineExpr) -> usize {
    operations(std::slice::from_ref(expr)).filter(|(op, _)| !matches!(op, AffineOp::Add | AffineOp::Mul)).count()
}

fn evaluate(body: &Body, inputs: Applied<'_>, expr: &AffineExpr) -> Evaluation {
    Evaluation::of(body, Applied { results: std::slice::from_ref(expr), ..inputs })
}

fn substitute(from: Applied<'_>, expr: &AffineExpr, input: &mut dyn FnMut(Value, bool) -> AffineExpr) -> AffineExpr {
    expr.substitute(&mut |place, is_symbol| {
        input(if is_symbol { from.symbols } else { from.dims }[place as usize], is_symbol)
    })
}

/// Whether there are only sums and products, in which each input is used, and no two stand for one value, and no
/// result names one twice. Most maps are so, and need no work.
fn is_plain(applied: Applied<'_>) -> bool {
    fn inputs_used(expr: &AffineExpr, dims: u32) -> Option<u32> {
        match (expr, expr.as_binary()) {
            (Dim(place), _) => 1_u32.checked_shl(*place),
            (Symbol(place), _) => 1_u32.checked_shl(dims + place),
            (_, None) => Some(0),
            (_, Some((AffineOp::Add | AffineOp::Mul, lhs, rhs))) => {
                let (left, right) = with_stack(|| inputs_used(lhs, dims).zip(inputs_used(rhs, dims)))?;
                (left & right == 0).then_some(left | right)
            }
            _ => None,
        }
    }
    let Applied { results, dims, symbols } = applied;
    let used = results.iter().try_fold(0, |used, result| Some(used | inputs_used(result, dims.len() as u32)?));
    let is_distinct = |values: &[Value]| (1..values.len()).all(|place| !values[..place].contains(&values[place]));
    used.is_some_and(|used| used.count_ones() as usize == dims.len() + symbols.len())
        && is_distinct(dims)
        && is_distinct(symbols)
}

/// The least and the greatest value that `expr` can have, by the bounds of the loops around it.
pub(super) fn range(body: &Body, inputs: Applied<'_>, expr: &AffineExpr) -> (i64, i64) {
    let evaluation = evaluate(body, inputs, expr);
    (evaluation.maximum_at_least, evaluation.minimum_at_most)
}

/// `expr` without the divisions that the ranges of its inputs decide, and with like terms gathered if that is shorter.
pub(super) fn shortened(body: &Body, inputs: Applied<'_>, expr: &AffineExpr) -> AffineExpr {
    if expr.size() > MAX_SIZE * 4 {
        return expr.clone();
    }
    gathered(without_decided_divisions(body, inputs, expr))
}

fn without_decided_divisions(body: &Body, inputs: Applied<'_>, expr: &AffineExpr) -> AffineExpr {
    let Some((op, lhs, rhs)) = expr.as_binary() else { return expr.clone() };
    let [lhs, rhs] = [lhs, rhs].map(|operand| without_decided_divisions(body, inputs, operand));
    let (AffineOp::Mod | AffineOp::FloorDiv | AffineOp::CeilDiv, Constant(divisor @ 1..)) = (op, &rhs) else {
        return AffineExpr::binary(op, lhs, rhs);
    };
    let lhs = gathered(lhs);
    let (least, most) = range(body, inputs, &lhs);
    match (op, op.evaluate(least, *divisor)) {
        (AffineOp::Mod, _) if least >= 0 && most < *divisor => lhs,
        (AffineOp::FloorDiv | AffineOp::CeilDiv, Some(only)) if op.evaluate(most, *divisor) == Some(only) => {
            Constant(only)
        }
        _ => AffineExpr::binary(op, lhs, rhs),
    }
}

/// A sum of multiples of expressions that are no sums, and a constant.
#[derive(Default)]
struct Sum<'a> {
    terms: SmallVec<[(&'a AffineExpr, i64); 4]>,
    constant: i64,
}

impl<'a> Sum<'a> {
    fn add(&mut self, expr: &'a AffineExpr, factor: i64) -> Option<()> {
        if let Constant(number) = expr {
            self.constant = self.constant.checked_add(number.checked_mul(factor)?)?;
        } else if let Some((lhs, rhs)) = expr.operands_of(AffineOp::Add) {
            with_stack(|| self.add(lhs, factor).and_then(|()| self.add(rhs, factor)))?;
        } else if let Some((inner, number)) = expr.with_constant(AffineOp::Mul) {
            self.add(inner, factor.checked_mul(number)?)?;
        } else if let Some((_, total)) = self.terms.iter_mut().find(|(term, _)| *term == expr) {
            *total = total.checked_add(factor)?;
        } else {
            self.terms.push((expr, factor));
        }
        Some(())
    }
}

fn gathered(expr: AffineExpr) -> AffineExpr {
    let mut sum = Sum::default();
    let flat = sum.add(&expr, 1).map(|()| {
        sum.terms.iter().fold(Constant(0), |total, &(term, factor)| total + term.clone() * factor) + sum.constant
    });
    drop(sum);
    flat.filter(|flat| flat.size() < expr.size()).unwrap_or(expr)
}

/// `lhs - rhs`, if that is the same number everywhere. It is not where only one of them wraps.
pub(super) fn constant_difference(body: &Body, inputs: Applied<'_>, lhs: &AffineExpr, rhs: &AffineExpr) -> Option<i64> {
    let mut sum = Sum::default();
    sum.add(lhs, 1)?;
    sum.add(rhs, -1)?;
    let is_exact = || sum.constant == 0 || [lhs, rhs].iter().all(|side| !evaluate(body, inputs, side).may_wrap);
    (sum.terms.iter().all(|&(_, factor)| factor == 0) && is_exact()).then_some(sum.constant)
}

/// Whether no product has dimensions on both sides, and no divisor has any.
pub(super) fn is_affine(expr: &AffineExpr) -> bool {
    expr.as_binary().is_none_or(|(op, lhs, rhs)| {
        let allowed = op == AffineOp::Add || rhs.is_symbolic() || op == AffineOp::Mul && lhs.is_symbolic();
        allowed && with_stack(|| is_affine(lhs) && is_affine(rhs))
    })
}
