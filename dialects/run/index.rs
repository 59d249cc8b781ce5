//! The meaning of `index`, on a target with 64-bit pointers.

use oxlir_ir::Registry;
use oxlir_ir::interpret::IntType;

use super::arith::{always, constant};
use super::integer::{self, SIGNED, UNSIGNED};
use crate::index::*;

pub(crate) fn attach(registry: &mut Registry) {
    evaluate! { registry;
        Constant => constant,
        BoolConstant => constant,
        SizeOf => |_| always(i64::from(IntType::INDEX.width()).into()),
        Cmp => |site| integer::compare(site, site.typed::<Cmp>().predicate(site.body)),
        CastS => integer::resize::<SIGNED>,
        CastU => integer::resize::<UNSIGNED>,
        Add => integer::add,
        Sub => integer::subtract,
        Mul => integer::multiply,
        Shl => integer::shift_left,
        ShrS => integer::shift_right::<SIGNED>,
        ShrU => integer::shift_right::<UNSIGNED>,
        And => integer::and,
        Or => integer::or,
        XOr => integer::xor,
        DivS => integer::divide::<SIGNED>,
        DivU => integer::divide::<UNSIGNED>,
        CeilDivS => integer::divide_up::<SIGNED>,
        CeilDivU => integer::divide_up::<UNSIGNED>,
        FloorDivS => integer::divide_down,
        RemS => integer::remainder::<SIGNED>,
        RemU => integer::remainder::<UNSIGNED>,
        MaxS => integer::max::<SIGNED>,
        MaxU => integer::max::<UNSIGNED>,
        MinS => integer::min::<SIGNED>,
        MinU => integer::min::<UNSIGNED>,
    }
}
