//! The attribute of the `acc` dialect that OpenACC front ends put on globals and allocations.

use oxlir_ir::text::{Reader, Writer};
use oxlir_ir::{AttrClass, Attribute, BoolAttr, Dialect, Result, dialect_attr, keywords};

/// The dialect. Its ops and other attributes pass through in generic form.
pub static DIALECT: Dialect = Dialect { name: "acc", attributes: &[Declare::DEF], open: true, ..Dialect::EMPTY };

/// How data gets to and from a device.
#[keywords(i64)]
pub enum DataClause {
    AccCopyin = 1,
    AccCopyinReadonly = 2,
    AccCopy = 3,
    AccCopyout = 4,
    AccCopyoutZero = 5,
    AccPresent = 6,
    AccCreate = 7,
    AccCreateZero = 8,
    AccDelete = 9,
    AccAttach = 10,
    AccDetach = 11,
    AccNoCreate = 12,
    AccPrivate = 13,
    AccFirstprivate = 14,
    AccDeviceptr = 15,
    AccGetdeviceptr = 16,
    AccUpdateHost = 17,
    AccUpdateSelf = 18,
    AccUpdateDevice = 19,
    AccUseDevice = 20,
    AccReduction = 21,
    AccDeclareDeviceResident = 22,
    AccDeclareLink = 23,
    AccCache = 24,
    AccCacheReadonly = 25,
}

/// `#acc.declare<dataClause = acc_create, implicit = true>`: the variable is named in a `declare` directive.
#[dialect_attr("acc.declare", parse = parse_declare, print = print_declare)]
pub struct Declare {
    clause: DataClause,
    /// Whether the compiler added the directive.
    implicit: BoolAttr,
}

fn parse_declare(r: &mut Reader<'_>) -> Result<Option<Attribute>> {
    let start = r.offset();
    let [clause, implicit] =
        r.named_params([("dataClause", DataClause::DEF.parse), ("implicit", BoolAttr::DEF.parse)])?;
    let clause = clause.ok_or_else(|| r.error_at(start, "expected the parameter 'dataClause'"))?;
    Ok(Some(Declare::new(r.cx(), DataClause::get(r.cx(), clause), implicit == Some(Attribute::TRUE))))
}

fn print_declare(w: &mut Writer<'_>, attr: Declare) {
    // MLIR writes two spaces.
    w.str("<dataClause =  ");
    w.str(attr.clause(w.cx()).keyword());
    w.str(if attr.implicit(w.cx()) { ", implicit = true>" } else { ">" });
}
