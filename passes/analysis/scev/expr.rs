//! Expressions, and the table that keeps one copy of each.

use indexmap::IndexSet;
use oxlir_ir::{Body, Context, Type, TypeKind, Value};
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use super::{MAX_HEIGHT, MAX_SIZE, MAX_WIDTH, Number};

/// An expression in one [`Expressions`] table. Expressions are canonical, so two that are equal as polynomials have
/// the same id. Ids are ordered by creation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Expr(pub(super) u32);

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
    /// A number that `i64` cannot hold, by its place in the table. [`Expressions::number`] gives it.
    WideConstant(u32),
    /// A value that the analysis does not look into.
    Unknown(Value),
    /// The low bits of an unknown, a quotient, a minimum or a maximum. Between `index` and `i64` that is all of them.
    Truncate,
    /// Its operand, widened with zeros.
    ZeroExtend,
    /// Its operand, widened by copying the sign bit.
    SignExtend,
    /// The sum of two or more operands, none of them a sum. One may be a pointer; the others are then `i64`.
    Add,
    /// The product of two or more operands, none of them a sum or product, and at most one a constant or recurrence.
    Mul,
    /// The unsigned quotient of two operands, rounded down; zero if the second is zero.
    UnsignedDiv,
    /// The least of two or more operands.
    Min {
        /// How they are compared.
        signed: bool,
    },
    /// The greatest of two or more operands.
    Max {
        /// How they are compared.
        signed: bool,
    },
    /// `{a,+,b,+,c}`: on trip `k` of the loop, counted from zero, `a + b*C(k,1) + c*C(k,2)`. It has two or more
    /// operands, which the loop does not change, and the last is not zero. If the first is a pointer, the others are
    /// `i64`.
    Recurrence(LoopId),
}

pub(super) type Operands = SmallVec<[Expr; 4]>;

#[derive(PartialEq, Eq, Hash)]
struct Node {
    kind: ExprKind,
    ty: Type,
    operands: Operands,
}

/// What follows from a node and its operands.
#[derive(Clone, Copy)]
struct Summary {
    /// The greatest loop of its recurrences. An unknown counts as a loop that follows all those of its depth.
    level: LoopId,
    size: u32,
    height: u32,
    /// One more than the [index](Body::index) of its newest unknown, or zero.
    newest: u32,
}

const CONSTANT: Summary = Summary { level: LoopId { depth: 0, index: 0 }, size: 1, height: 1, newest: 0 };

/// The expressions about one [`Body`]. It only grows.
pub struct Expressions {
    cx: Context,
    /// Each with its depth, since an unknown that has moved is another expression.
    nodes: IndexSet<(Node, u32), FxBuildHasher>,
    summaries: Vec<Summary>,
    wide_constants: IndexSet<Number, FxBuildHasher>,
    /// The loop around each loop, by index.
    pub(super) parents: Vec<Option<LoopId>>,
}

/// The width of an integer type that expressions can have: `index`, as 64 bits, and `i1` to `i4096`.
#[inline]
pub fn width_of(cx: &Context, ty: Type) -> Option<u32> {
    if ty == Type::INDEX || ty == Type::I64 {
        return Some(64);
    }
    ty.int_width(cx).filter(|width| (1..=MAX_WIDTH).contains(width) && ty.is_signless_int(cx))
}

/// Whether expressions can have `ty`. Any dialect's type may be a pointer: only its ops can tell.
pub(super) fn is_tracked(cx: &Context, ty: Type) -> bool {
    width_of(cx, ty).is_some() || matches!(ty.kind(cx), TypeKind::Dialect { .. })
}

impl Expressions {
    pub(super) fn new(cx: &Context) -> Self {
        let (nodes, wide_constants) = Default::default();
        Self { cx: cx.clone(), nodes, summaries: Vec::new(), wide_constants, parents: Vec::new() }
    }

    fn node(&self, expr: Expr) -> &Node {
        &self.nodes[expr.0 as usize].0
    }

    fn summary(&self, expr: Expr) -> Summary {
        self.summaries[expr.0 as usize]
    }

    /// What it computes.
    pub fn kind(&self, expr: Expr) -> ExprKind {
        self.node(expr).kind
    }

    /// Its type.
    pub fn ty(&self, expr: Expr) -> Type {
        self.node(expr).ty
    }

    /// Its operands, whatever its kind. Where their order is free, they go from the outermost to the innermost, after
    /// any constant.
    pub fn operands(&self, expr: Expr) -> &[Expr] {
        &self.node(expr).operands
    }

    /// Its operands without repeats, in the order in which each first appears.
    pub fn unique_operands(&self, expr: Expr) -> IndexSet<Expr, FxBuildHasher> {
        self.operands(expr).iter().copied().collect()
    }

    /// How many nodes it has when written out as a tree: at most [`MAX_SIZE`].
    pub fn size(&self, expr: Expr) -> usize {
        self.summary(expr).size as usize
    }

    /// The number, sign-extended, if it is a constant that fits.
    pub fn as_constant(&self, expr: Expr) -> Option<i64> {
        if let ExprKind::Constant(number) = self.kind(expr) { Some(number) } else { None }
    }

    /// The number, read as signed or unsigned, if it is a constant of any size.
    pub fn number(&self, expr: Expr, signed: bool) -> Option<Number> {
        let number = match self.kind(expr) {
            ExprKind::Constant(number) => number.into(),
            ExprKind::WideConstant(index) => self.wide_constants[index as usize].clone(),
            _ => return None,
        };
        Some(if signed { number } else { number.wrapped(self.bits(expr), false) })
    }

    /// The loop, start and step of a recurrence whose step is the same on every trip.
    pub fn as_affine(&self, expr: Expr) -> Option<(LoopId, Expr, Expr)> {
        match (self.kind(expr), self.operands(expr)) {
            (ExprKind::Recurrence(id), &[start, step]) => Some((id, start, step)),
            _ => None,
        }
    }

    /// Whether it is an address: an unknown [base](Expressions::pointer_base) plus a number of bytes.
    pub fn is_pointer(&self, expr: Expr) -> bool {
        width_of(&self.cx, self.ty(expr)).is_none()
    }

    /// Whether the loop does not change `expr`, whose unknowns must be in scope within the loop.
    pub fn is_invariant(&self, expr: Expr, id: LoopId) -> bool {
        if self.level(expr) < id {
            return true;
        }
        match self.kind(expr) {
            ExprKind::Unknown(_) => false,
            ExprKind::Recurrence(own) if self.loop_contains(id, own) => false,
            _ => self.operands(expr).iter().all(|&operand| self.is_invariant(operand, id)),
        }
    }

    /// Whether `inner` is `outer` or lies within it.
    pub fn loop_contains(&self, outer: LoopId, inner: LoopId) -> bool {
        let mut around = std::iter::successors(Some(inner), |id| self.parents[id.index as usize]);
        around.find(|id| id.depth <= outer.depth) == Some(outer)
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
    pub fn constant(&mut self, ty: Type, number: impl Into<Number>) -> Expr {
        let number = number.into().wrapped(self.width(ty), true);
        let kind = match number.to_i64() {
            Some(small) => ExprKind::Constant(small),
            None => ExprKind::WideConstant(self.wide_constants.insert_full(number).0 as u32),
        };
        self.insert(Node { kind, ty, operands: Operands::new() }, CONSTANT)
    }

    /// The expression that stands for `value` itself.
    pub fn unknown(&mut self, body: &Body, value: Value) -> Expr {
        let level = LoopId { depth: super::depth_of(body, value) as u32, index: u32::MAX };
        let node = Node { kind: ExprKind::Unknown(value), ty: body.ty(value), operands: Operands::new() };
        self.insert(node, Summary { level, newest: body.index(value) as u32 + 1, ..CONSTANT })
    }

    /// The depth of the deepest region that defines one of its unknowns or repeats for one of its recurrences.
    pub fn depth(&self, expr: Expr) -> usize {
        self.level(expr).depth as usize
    }

    /// The width of an integer type. Panics if it has [none](width_of).
    pub fn width(&self, ty: Type) -> u32 {
        width_of(&self.cx, ty).expect("only `index` and signless integer types have a width")
    }

    /// The width of an expression: 64 for a pointer.
    pub(super) fn bits(&self, expr: Expr) -> u32 {
        width_of(&self.cx, self.ty(expr)).unwrap_or(64)
    }

    /// The type of the difference of two such expressions.
    pub(super) fn integer_type(&self, expr: Expr) -> Type {
        if self.is_pointer(expr) { Type::I64 } else { self.ty(expr) }
    }

    /// An integer type of at least `width` bits, if expressions can have one.
    pub(super) fn type_of_at_least(&self, width: u32) -> Option<Type> {
        (width <= MAX_WIDTH).then(|| Type::int(&self.cx, width.next_power_of_two().max(64)))
    }

    pub(super) fn level(&self, expr: Expr) -> LoopId {
        self.summary(expr).level
    }

    /// How many expressions there are. Their ids are the numbers below it.
    pub(super) fn count(&self) -> u32 {
        self.summaries.len() as u32
    }

    /// The sum, product, minimum or maximum of parts that need no simplification, only ordering.
    pub(super) fn join(&mut self, kind: ExprKind, mut parts: Operands) -> Expr {
        if let [only] = *parts {
            return only;
        }
        parts.sort_unstable_by_key(|&part| {
            let Summary { level, size, newest, .. } = self.summary(part);
            (level.depth, newest, size, part)
        });
        let ty = self.ty(parts[0]);
        let pointer = parts.iter().find(|&&part| self.ty(part) != ty && self.is_pointer(part));
        self.intern(kind, pointer.map_or(ty, |&pointer| self.ty(pointer)), parts)
    }

    /// The expression exactly as given, which must be canonical.
    pub(super) fn intern(&mut self, kind: ExprKind, ty: Type, operands: Operands) -> Expr {
        let mut summary = if let ExprKind::Recurrence(level) = kind { Summary { level, ..CONSTANT } } else { CONSTANT };
        for &operand in &operands {
            let Summary { level, size, height, newest } = self.summary(operand);
            summary.height = summary.height.max(height + 1);
            summary.level = summary.level.max(level);
            summary.size = summary.size.saturating_add(size);
            summary.newest = summary.newest.max(newest);
        }
        self.insert(Node { kind, ty, operands }, summary)
    }

    /// `expr`, unless it is too large to be handed out.
    pub(super) fn bounded(&self, expr: Expr) -> Option<Expr> {
        (self.size(expr) <= MAX_SIZE && self.summary(expr).height <= MAX_HEIGHT).then_some(expr)
    }

    fn insert(&mut self, node: Node, summary: Summary) -> Expr {
        if self.summaries.is_empty() {
            // Enough for a small loop nest, which then never rehashes.
            self.nodes.reserve(56);
            self.summaries.reserve(56);
        }
        let (index, is_new) = self.nodes.insert_full((node, summary.level.depth));
        if is_new {
            self.summaries.push(summary);
        }
        Expr(index as u32)
    }
}
