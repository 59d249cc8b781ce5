//! The language's ops and type, and their conversion to `scf` and `memref`.

use oxlir::DYNAMIC;
use oxlir::prelude::*;

/// A square table of numbers.
#[dialect_type("tiny.table")]
pub struct Table;

/// The table whose entries its region computes from a row and a column.
#[op("tiny.tabulate", format = "$size $body attr-dict", traits(RecursiveMemoryEffects))]
pub struct Tabulate {
    size: Operand<Index>,
    #[inferred]
    result: Output<Table>,
    body: SingleBlock,
}

/// The sum of what its region computes from each number below a count.
#[op("tiny.sum", format = "$count $body attr-dict", traits(RecursiveMemoryEffects))]
pub struct Sum {
    count: Operand<Index>,
    result: Output<Index>,
    body: SingleBlock,
}

/// One entry of a table.
#[op("tiny.at", format = "$table `[` $row `,` $column `]` attr-dict `:` type($table)", traits(NoMemoryEffect))]
pub struct At {
    table: Operand<Table>,
    row: Operand<Index>,
    column: Operand<Index>,
    result: Output<Index>,
}

/// Ends a region with its number.
#[op("tiny.give", format = "$value attr-dict", traits(Pure, Terminator))]
pub struct Give {
    value: Operand<Index>,
}

dialect!(pub TINY = "tiny", ops(Tabulate, Sum, At, Give), types(Table));

/// A table becomes a memref, also where functions take and return one.
pub fn lowering() -> Conversion<'static> {
    let types = TypeConverter::new()
        .with(|cx, ty| (ty == Table::new(cx)).then(|| Type::memref(cx, &[DYNAMIC, DYNAMIC], Type::INDEX)));
    Conversion::full(Target::new().legal_dialects(&["arith", "func", "memref", "scf"]))
        .with_types(types)
        .with_signatures(signatures::FUNC)
        .with(lower_tabulate)
        .with(lower_sum)
        .with(lower_at)
}

/// The memref is never freed.
fn lower_tabulate(op: Tabulate, m: Converting) -> Option<Rewritten> {
    let (size, region, ty) = (op.size(&m), op.body(&m), m.result_type());
    Some(m.replace(|b| {
        let (table, zero, one) = (memref::alloc(b, ty, &[size, size]), arith::index(b, 0), arith::index(b, 1));
        scf::for_each(b, zero, size, one, |i| {
            scf::for_each(b, zero, size, one, |j| _ = memref::store(b, inline(b, region, &[i, j]), table, &[i, j]));
        });
        table
    }))
}

fn lower_sum(op: Sum, m: Converting) -> Option<Rewritten> {
    let (count, region) = (op.count(&m), op.body(&m));
    Some(m.replace(|b| {
        let (zero, one) = (arith::index(b, 0), arith::index(b, 1));
        scf::for_(b, zero, count, one, [zero], |i, [total]| [arith::addi(b, total, inline(b, region, &[i]))])
    }))
}

fn lower_at(op: At, m: Converting) -> Option<Rewritten> {
    // The operand is a memref already.
    let (table, subscripts) = (op.table(&m), [op.row(&m), op.column(&m)]);
    Some(m.replace(|b| memref::load(b, table, &subscripts)))
}

/// Moves the ops of `region` to the insertion point, and returns the number that they give.
fn inline(b: &Builder, region: Region, arguments: &[Value]) -> Value {
    b.edit(|body| {
        let block = body.blocks(region)[0];
        let give = body.last_op(block).expect("the block has a terminator");
        Rewriter::new(body, &mut ()).inline_block(block, b.point(), arguments);
        let value = body.operands(give)[0];
        body.erase(give);
        value
    })
}
