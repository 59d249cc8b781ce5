//! The meaning of `ub`.

use oxlir_ir::Registry;
use oxlir_ir::interpret::{Datum, Fault};

use super::arith::always;
use crate::ub::{Poison, Unreachable};

pub(crate) fn attach(registry: &mut Registry) {
    evaluate! { registry;
        Poison => |_| always(Datum::POISON),
    }
    execute! { registry;
        Unreachable => |_, _| Err(Fault::undefined("it was reached")),
    }
}
