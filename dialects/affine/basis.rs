//! Conversions between one linear index and several, in a mixed-radix basis.

use oxlir_ir::classes::Index;
use oxlir_ir::text::Mixed;
use oxlir_ir::{
    AttrClass, AttrClassDef, Attribute, Body, Context, Directive, I64ArrayAttr, Op, Poisonous, Result, Speculatable,
    Speculation, TypedOp, Verifier, op,
};

/// `(4, %n)`
const BASIS: Directive = Directive {
    parse: |p, op, fields| p.index_list(op, *b"()", fields[0], fields[1]),
    print: |op, body, p, fields| p.index_list(*b"()", body.index_list(op, fields[0], fields[1])),
};

/// Splits an index into its digits, most significant first. The basis may leave out the size of the first digit,
/// which is never used. A size that is not positive is undefined behaviour. Build it with
/// [`delinearize_index`](super::delinearize_index).
///
/// ```mlir
/// func.func @split(%i: index, %n: index) -> index {
///   %0:3 = affine.delinearize_index %i into (%n, 16) : index, index, index
///   return %0#1 : index
/// }
/// ```
#[op(
    "affine.delinearize_index",
    format = "$linear `into` custom<BASIS>($dynamic_basis, $static_basis) attr-dict `:` type($indices)",
    verify = verify_delinearize,
    builder = false,
    traits(NoMemoryEffect),
    implements(Speculatable = Delinearizes, Poisonous = Delinearizes)
)]
pub struct DelinearizeIndex {
    linear: Operand<Index>,
    dynamic_basis: Operands<Index>,
    static_basis: Prop<I64ArrayAttr>,
    indices: Outputs<Index>,
}

impl DelinearizeIndex {
    /// The size of each digit, perhaps without the first.
    pub fn basis(self, body: &Body) -> impl Iterator<Item = Mixed> {
        Mixed::join(self.dynamic_basis(body), self.static_basis(body))
    }
}

fn verify_delinearize(op: DelinearizeIndex, v: &Verifier<'_>) -> Result<()> {
    let sizes = op.static_basis(v).len();
    let matches = (sizes..=sizes + 1).contains(&op.indices(v).len());
    v.require(op, matches, "should return an index for each basis element and up to one extra index")?;
    v.require_index_list(op, "basis", DelinearizeIndex::DYNAMIC_BASIS, DelinearizeIndex::STATIC_BASIS, sizes)?;
    let positive = op.basis(v).all(|size| !matches!(size, Mixed::Static(..=0)));
    v.require(op, positive, "no basis element may be statically non-positive")
}

struct Delinearizes;

impl Speculatable for Delinearizes {
    /// It divides by products of the sizes.
    fn speculation(&self, body: &Body, op: Op) -> Speculation {
        let product = DelinearizeIndex::from_op_unchecked(op).basis(body).try_fold(1i64, |product, size| {
            let size = match size {
                Mixed::Static(number) => number,
                Mixed::Dynamic(value) => body.const_int(value)?,
            };
            product.checked_mul(size).filter(|_| size > 0)
        });
        if product.is_some() { Speculation::Safe } else { Speculation::Unsafe }
    }
}

impl Poisonous for Delinearizes {
    fn creates_poison(&self, body: &Body, op: Op) -> bool {
        self.speculation(body, op) == Speculation::Unsafe
    }
}

/// Joins digits, most significant first, into one index. The basis may leave out the size of the first digit, which
/// is never used. Overflow gives poison. Build it with [`linearize_index`](super::linearize_index).
///
/// ```mlir
/// func.func @join(%i: index, %j: index, %n: index) -> index {
///   %0 = affine.linearize_index disjoint [%i, %j] by (4, %n) : index
///   %1 = affine.linearize_index [%0, %j] by (%n) : index
///   return %1 : index
/// }
/// ```
#[op(
    "affine.linearize_index",
    format = "($disjoint^)? ` ` `[` $indices `]` `by` custom<BASIS>($dynamic_basis, $static_basis) attr-dict `:` type($linear)",
    verify = verify_linearize,
    builder = false,
    traits(Pure)
)]
pub struct LinearizeIndex {
    indices: Operands<Index>,
    dynamic_basis: Operands<Index>,
    static_basis: Prop<I64ArrayAttr>,
    /// A promise that each digit is at least zero and below its size.
    #[default(false)]
    disjoint: Prop<DisjointAttr>,
    linear: Output<Index>,
}

impl LinearizeIndex {
    /// The size of each digit, perhaps without the first.
    pub fn basis(self, body: &Body) -> impl Iterator<Item = Mixed> {
        Mixed::join(self.dynamic_basis(body), self.static_basis(body))
    }
}

fn verify_linearize(op: LinearizeIndex, v: &Verifier<'_>) -> Result<()> {
    let sizes = op.static_basis(v).len();
    let matches = (sizes..=sizes + 1).contains(&op.indices(v).len());
    v.require(op, matches, "should be passed a basis element for each index except possibly the first")?;
    v.require_index_list(op, "basis", LinearizeIndex::DYNAMIC_BASIS, LinearizeIndex::STATIC_BASIS, sizes)
}

/// The keyword `disjoint`. The generic syntax has `unit` when it is there, and `false` when it is not.
pub struct DisjointAttr;

impl AttrClass for DisjointAttr {
    type Value<'a> = bool;

    const DEF: AttrClassDef = AttrClassDef {
        description: "unit or bool attribute",
        accepts: |_, attr| attr == Attribute::UNIT || attr.as_bool().is_some(),
        starts: |reader| reader.at_keyword("disjoint"),
        parse: |reader| reader.expect_keyword("disjoint").map(|()| Attribute::UNIT),
        print: |writer, _| writer.str("disjoint"),
    };

    fn get(_: &Context, attr: Attribute) -> bool {
        attr != Attribute::FALSE
    }

    fn make(_: &Context, disjoint: bool) -> Attribute {
        if disjoint { Attribute::UNIT } else { Attribute::FALSE }
    }
}
