//! Subscripts and offsets as sums.

use oxlir_ir::{Access, AffineExpr, AffineOp, Body, IntegerFunction, Value, with_stack};
use smallvec::SmallVec;

/// How many ops one value is looked through.
const SEARCH_LIMIT: usize = 12;

/// A constant plus multiples of values. Each value is sign-extended or truncated to 64 bits, and the sum wraps there.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Linear {
    /// In order of the values' creation, with no factor of zero.
    pub terms: SmallVec<[(Value, i64); 2]>,
    pub constant: i64,
}

impl Linear {
    pub fn constant(constant: i64) -> Self {
        Self { terms: SmallVec::new(), constant }
    }

    /// The subscripts of an access, unless its map divides or multiplies its inputs.
    pub fn subscripts(body: &Body, access: Access<'_>) -> Option<SmallVec<[Self; 2]>> {
        let Some(map) = access.map else {
            return Some(access.indices.iter().map(|&index| Self::default().plus_value(body, index, 1)).collect());
        };
        let map = map.as_affine_map(body.cx())?;
        let inputs = access.indices.split_at_checked(map.dims as usize)?;
        map.results.iter().map(|result| Self::default().plus_affine(body, result, inputs, 1)).collect()
    }

    pub fn plus(mut self, body: &Body, other: &Self, factor: i64) -> Self {
        self.constant = self.constant.wrapping_add(other.constant.wrapping_mul(factor));
        other.terms.iter().for_each(|&(value, own)| self.add_term(body, value, own.wrapping_mul(factor)));
        self
    }

    pub fn plus_value(mut self, body: &Body, value: Value, factor: i64) -> Self {
        self.add_value(body, value, factor, &mut { SEARCH_LIMIT });
        self
    }

    fn plus_affine(self, body: &Body, expr: &AffineExpr, inputs: (&[Value], &[Value]), factor: i64) -> Option<Self> {
        match *expr {
            AffineExpr::Constant(number) => Some(self.plus(body, &Self::constant(number), factor)),
            AffineExpr::Dim(index) => Some(self.plus_value(body, *inputs.0.get(index as usize)?, factor)),
            AffineExpr::Symbol(index) => Some(self.plus_value(body, *inputs.1.get(index as usize)?, factor)),
            AffineExpr::Binary(_) => with_stack(|| match expr.operands_of(AffineOp::Add) {
                Some((lhs, rhs)) => self.plus_affine(body, lhs, inputs, factor)?.plus_affine(body, rhs, inputs, factor),
                None => {
                    let (lhs, scale) = expr.with_constant(AffineOp::Mul)?;
                    self.plus_affine(body, lhs, inputs, factor.wrapping_mul(scale))
                }
            }),
        }
    }

    fn add_value(&mut self, body: &Body, value: Value, factor: i64, budget: &mut usize) {
        if let Some(number) = body.const_int(value) {
            self.constant = self.constant.wrapping_add(number.wrapping_mul(factor));
        } else if *budget > 0
            && let Some(parts) = parts(body, value)
        {
            *budget -= 1;
            parts.into_iter().for_each(|(part, scale)| self.add_value(body, part, factor.wrapping_mul(scale), budget));
        } else {
            self.add_term(body, value, factor);
        }
    }

    fn add_term(&mut self, body: &Body, value: Value, factor: i64) {
        match self.terms.binary_search_by_key(&body.index(value), |&(own, _)| body.index(own)) {
            Ok(index) => self.terms[index].1 = self.terms[index].1.wrapping_add(factor),
            Err(index) => self.terms.insert(index, (value, factor)),
        }
        self.terms.retain(|&mut (_, factor)| factor != 0);
    }
}

/// The multiples that `value` is the sum of, in 64 bits. A narrow op has them only if it promises not to wrap.
fn parts(body: &Body, value: Value) -> Option<SmallVec<[(Value, i64); 2]>> {
    let described = body.integer_op(body.defining_op(value)?)?;
    let width = |value| body.ty(value).bit_width(body.cx());
    let is_wide = width(value)? >= 64;
    let scaled = |value, scale: Option<i64>| Some(SmallVec::from_slice(&[(value, scale?)]));
    match (described.function, &described.operands[..]) {
        (IntegerFunction::SignedCast, &[input]) if is_wide || width(input)? <= width(value)? => scaled(input, Some(1)),
        _ if !is_wide && !described.no_wrap.signed => None,
        (IntegerFunction::Add, &[lhs, rhs]) => Some([(lhs, 1), (rhs, 1)].into()),
        (IntegerFunction::Sub, &[lhs, rhs]) => Some([(lhs, 1), (rhs, -1)].into()),
        (IntegerFunction::Mul, &[lhs, rhs]) => scaled(lhs, body.const_int(rhs)).or(scaled(rhs, body.const_int(lhs))),
        (IntegerFunction::ShiftLeft, &[lhs, rhs]) => {
            scaled(lhs, body.const_int(rhs).filter(|amount| (0..64).contains(amount)).map(|amount| 1 << amount))
        }
        _ => None,
    }
}
