//! The meaning of `arith`.

use oxlir_ir::Registry;
use oxlir_ir::interpret::{Datum, Evaluator, Fault};

use super::integer::{SIGNED, UNSIGNED};
use super::{Result, Site, float, integer};
use crate::arith::*;

pub(crate) fn attach(registry: &mut Registry) {
    evaluate! { registry;
        Constant => constant,
        AddI => integer::add,
        SubI => integer::subtract,
        MulI => integer::multiply,
        ShLI => integer::shift_left,
        ShRSI => integer::shift_right::<SIGNED>,
        ShRUI => integer::shift_right::<UNSIGNED>,
        AndI => integer::and,
        OrI => integer::or,
        XOrI => integer::xor,
        DivSI => integer::divide::<SIGNED>,
        DivUI => integer::divide::<UNSIGNED>,
        CeilDivSI => integer::divide_up::<SIGNED>,
        CeilDivUI => integer::divide_up::<UNSIGNED>,
        FloorDivSI => integer::divide_down,
        RemSI => integer::remainder::<SIGNED>,
        RemUI => integer::remainder::<UNSIGNED>,
        MaxSI => integer::max::<SIGNED>,
        MaxUI => integer::max::<UNSIGNED>,
        MinSI => integer::min::<SIGNED>,
        MinUI => integer::min::<UNSIGNED>,
        AddUIExtended => integer::add_with_carry,
        MulSIExtended => integer::multiply_wide::<SIGNED>,
        MulUIExtended => integer::multiply_wide::<UNSIGNED>,
        NegF => |site| float::unary(site, |a| -a),
        AddF => float::add,
        SubF => |site| float::binary(site, |a, b| a - b),
        MulF => float::multiply,
        DivF => |site| float::binary(site, |a, b| a / b),
        RemF => |site| float::binary(site, |a, b| a % b),
        MaximumF => float::max::<true>,
        MinimumF => float::min::<true>,
        MaxNumF => float::max::<false>,
        MinNumF => float::min::<false>,
        ExtSI => integer::resize::<SIGNED>,
        ExtUI => integer::resize::<UNSIGNED>,
        TruncI => integer::resize::<UNSIGNED>,
        IndexCast => integer::resize::<SIGNED>,
        IndexCastUI => integer::resize::<UNSIGNED>,
        ExtF => |site| float::convert(site, None),
        TruncF => |site| float::convert(site, site.typed::<TruncF>().rounding(site.body)),
        ScalingExtF => |site| float::convert_scaled(site, None, |a, scale| a * scale),
        ScalingTruncF => |site| {
            float::convert_scaled(site, site.typed::<ScalingTruncF>().rounding(site.body), |a, scale| a / scale)
        },
        SIToFP => float::from_int::<SIGNED>,
        UIToFP => float::from_int::<UNSIGNED>,
        FPToSI => float::to_int::<SIGNED>,
        FPToUI => float::to_int::<UNSIGNED>,
        Bitcast => bitcast,
        CmpI => |site| integer::compare(site, site.typed::<CmpI>().predicate(site.body)),
        CmpF => |site| float::compare(site, site.typed::<CmpF>().predicate(site.body)),
        Select => select,
    }
}

/// An op without operands whose result is `datum`.
pub(super) fn always(datum: Datum) -> Result<Evaluator> {
    Ok(Evaluator::new(move |[]| Ok([datum])))
}

pub(super) fn constant(site: Site<'_>) -> Result<Evaluator> {
    let value = site.property("value").ok_or_else(|| Fault::unsupported("it has no value"))?;
    always(Datum::from_attribute(site.body.cx(), value)?)
}

fn bitcast(site: Site<'_>) -> Result<Evaluator> {
    for ty in [site.input, site.output] {
        site.int(ty).map(drop).or_else(|_| site.float(ty).map(drop))?;
    }
    Ok(Evaluator::strict(|[bits]| bits))
}

/// Poison in the value that is not chosen does no harm.
pub(super) fn select(site: Site<'_>) -> Result<Evaluator> {
    site.int(site.input)?;
    Ok(Evaluator::new(|[condition, a, b]: [Datum; 3]| {
        Ok([condition.bits().map(|c| if c != 0 { a } else { b }).into()])
    }))
}
