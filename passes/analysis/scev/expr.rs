//! Expressions, and the table that keeps one copy of each.

use indexmap::IndexSet;
use oxlir_ir::{Body, Context, Type, Value};
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

/// An expression in one [`Expressions`] table. Expressions are canonical, so two that are equal as polynomials have
/// the same id. Ids are ordered by creation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Expr(u32);

/// A loop, as the analysis knows it. A loop is less than the loops within it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct LoopId {
    /// The [depth](Body::depth) of what repeats.
    pub(super) depth: u32,
    pub(super) index: u32,
}

/// What an expression does with its [operands](Expressions::operands). All arithmetic wraps at its type's width.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ExprKind {
    /// A number, sign-extended.
    Constant(i64),
    /// A value that the analysis does not look into.
    Unknown(Value),
    /// The low bits of an unknown. Between `index` and `i64` that is all of them.
    Truncate,
    /// Its operand, widened with zeros.
    ZeroExtend,
    /// Its operand, widened by copying the sign bit.
    SignExtend,
    /// The sum of two or more operands, none of them a sum.
    Add,
    /// The product of two or more operands, none of them a sum or product, and at most one a constant or recurrence.
    Mul,
    /// `{a,+,b,+,c}`: on trip `k` of the loop, counted from zero, `a + b*C(k,1) + c*C(k,2)`. It has two or more
    /// operands, which the loop does not change, and the last is not zero.
    Recurrence(LoopId),
}

pub(super) type Operands = SmallVec<[Expr; 4]>;

#[derive(PartialEq, Eq, Hash)]
struct Node {
    kind: ExprKind,
    ty: Type,
    operands: Operands,
    /// The depth of the deepest region that defines one of its unknowns or repeats for one of its recurrences.
    depth: u32,
    size: u32,
    /// One more than the [index](Body::index) of its newest unknown, or zero.
    newest: u32,
}

/// The expressions about one [`Body`]. It only grows.
pub struct Expressions {
    cx: Context,
    nodes: IndexSet<Node, FxBuildHasher>,
}

/// The width of a type that expressions can have: `index`, as 64 bits, and `i1` to `i64`.
pub fn width_of(cx: &Context, ty: Type) -> Option<u32> {
    if ty == Type::INDEX {
        return Some(64);
    }
    ty.int_width(cx).filter(|width| (1..=64).contains(width) && ty.is_signless_int(cx))
}

/// The low `width` bits of `number`, sign-extended.
pub(super) fn wrap(number: i64, width: u32) -> i64 {
    number << (64 - width) >> (64 - width)
}

impl Expressions {
    pub(super) fn new(cx: &Context) -> Self {
        Self { cx: cx.clone(), nodes: IndexSet::default() }
    }

    fn node(&self, expr: Expr) -> &Node {
        &self.nodes[expr.0 as usize]
    }

    /// What it computes.
    pub fn kind(&self, expr: Expr) -> ExprKind {
        self.node(expr).kind
    }

    /// Its type.
    pub fn ty(&self, expr: Expr) -> Type {
        self.node(expr).ty
    }

    /// Its operands. Those of a sum or product go from the outermost to the innermost, after any constant.
    pub fn operands(&self, expr: Expr) -> &[Expr] {
        &self.node(expr).operands
    }

    /// How many nodes it has when written out as a tree: at most [`MAX_SIZE`](super::MAX_SIZE).
    pub fn size(&self, expr: Expr) -> usize {
        self.node(expr).size as usize
    }

    /// The number, if it is a constant.
    pub fn as_constant(&self, expr: Expr) -> Option<i64> {
        if let ExprKind::Constant(number) = self.kind(expr) { Some(number) } else { None }
    }

    /// The loop, start and step of a recurrence whose step is the same on every trip.
    pub fn as_affine(&self, expr: Expr) -> Option<(LoopId, Expr, Expr)> {
        match (self.kind(expr), self.operands(expr)) {
            (ExprKind::Recurrence(id), &[start, step]) => Some((id, start, step)),
            _ => None,
        }
    }

    /// Whether `expr`, which must be in scope within the loop, can be computed before it.
    pub fn is_invariant(&self, expr: Expr, id: LoopId) -> bool {
        self.node(expr).depth < id.depth
    }

    /// Whether `test` holds for `expr` and all its parts.
    pub fn all(&self, expr: Expr, test: &mut impl FnMut(Expr) -> bool) -> bool {
        test(expr) && self.operands(expr).iter().all(|&operand| self.all(operand, test))
    }

    /// Calls `visit` on `expr` and all its parts.
    pub fn for_each(&self, expr: Expr, mut visit: impl FnMut(Expr)) {
        self.all(expr, &mut |part| {
            visit(part);
            true
        });
    }

    /// `number`, wrapped to `ty`. Panics if `ty` has no [width](width_of).
    pub fn constant(&mut self, ty: Type, number: i64) -> Expr {
        self.intern(ExprKind::Constant(wrap(number, self.width(ty))), ty, Operands::new())
    }

    /// The expression that stands for `value` itself.
    pub fn unknown(&mut self, body: &Body, value: Value) -> Expr {
        let depth = body.value_region(value).map_or(0, |region| body.depth(region) as u32);
        let (kind, ty, newest) = (ExprKind::Unknown(value), body.ty(value), body.index(value) as u32 + 1);
        self.insert(Node { kind, ty, operands: Operands::new(), depth, size: 1, newest })
    }

    pub(super) fn depth(&self, expr: Expr) -> usize {
        self.node(expr).depth as usize
    }

    pub(super) fn width(&self, ty: Type) -> u32 {
        width_of(&self.cx, ty).expect("expressions have the types `index` and `i1` to `i64`")
    }

    /// The sum or product of parts that need no simplification, only ordering.
    pub(super) fn join(&mut self, kind: ExprKind, mut parts: Operands) -> Expr {
        if let [only] = *parts {
            return only;
        }
        parts.sort_unstable_by_key(|&part| (self.node(part).depth, self.node(part).newest, self.size(part), part));
        self.intern(kind, self.ty(parts[0]), parts)
    }

    /// The expression exactly as given, which must be canonical.
    pub(super) fn intern(&mut self, kind: ExprKind, ty: Type, operands: Operands) -> Expr {
        let (mut depth, mut size, mut newest) = (if let ExprKind::Recurrence(id) = kind { id.depth } else { 0 }, 1, 0);
        for operand in operands.iter().map(|&operand| self.node(operand)) {
            (depth, size, newest) = (depth.max(operand.depth), size + operand.size, newest.max(operand.newest));
        }
        self.insert(Node { kind, ty, operands, depth, size, newest })
    }

    fn insert(&mut self, node: Node) -> Expr {
        Expr(self.nodes.insert_full(node).0 as u32)
    }
}
