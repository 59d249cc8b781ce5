//! Which values may be dimensions and symbols.
//!
//! Hoisting an op out of a loop never lowers the role of a value. It may raise one, which only [`FixedRoles`] minds.

use oxlir_ir::{Body, DYNAMIC, Op, Region, Result, Traits, Type, Value, ValueOwner, Verifier, WalkOrder};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::{SmallVec, smallvec};

use super::{Apply, DelinearizeIndex, For, LinearizeIndex, Parallel};

/// The most that an `index` value may be to an affine map. Roles are ordered: a symbol may be a dimension too.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    /// Neither of the others.
    Neither,
    /// An induction variable of an affine loop, or what [`Apply`], [`LinearizeIndex`] or [`DelinearizeIndex`] makes of
    /// dimensions.
    Dimension,
    /// Fixed within the nearest affine scope, such as a function: a value from its top level or from outside it, a
    /// constant, what a pure op makes of symbols, or the size of a memref where that is one of these.
    Symbol,
}

impl Role {
    /// The role that `value` is sure to have for an op that stands in `region`.
    pub fn of(body: &Body, value: Value, region: Region) -> Self {
        let scope = Scope::around(body, Some(region), Unknown::Opaque);
        scope.evident_role(value).unwrap_or_else(|op| scope.derived_role(op, &mut Derived::default()))
    }
}

/// The values whose role must not rise. A symbol of an [`Apply`] may be [`Role::Neither`] but not a dimension, so a
/// higher role for it, or for what it is made of, could make the IR invalid.
#[derive(Debug, Default)]
pub struct FixedRoles {
    symbols: FxHashSet<Value>,
    inputs: FxHashSet<Value>,
}

impl FixedRoles {
    /// Looks at all ops within `regions`.
    pub fn new(body: &Body, regions: &[Region]) -> Self {
        let (mut fixed, mut derived) = (Self::default(), Derived::default());
        let (mut pending, mut has_dimension) = (Vec::new(), false);
        for apply in body.walk_regions(regions, WalkOrder::Pre).filter_map(|op| body.cast::<Apply>(op)) {
            let symbols = apply.applied(body).symbols;
            let scope =
                Scope::around(body, body.parent_region(apply.into()).filter(|_| !symbols.is_empty()), Unknown::Opaque);
            let mut role = |value| scope.evident_role(value).unwrap_or_else(|op| scope.derived_role(op, &mut derived));
            pending.extend(
                symbols.iter().filter(|&&symbol| role(symbol) == Role::Neither && fixed.symbols.insert(symbol)),
            );
            while let Some(value) = pending.pop() {
                for &input in body.defining_op(value).map_or(&[][..], |op| body.operands(op)) {
                    match role(input) {
                        Role::Neither if Self::concerns(body, input) && fixed.inputs.insert(input) => {
                            pending.push(input)
                        }
                        role => has_dimension |= role == Role::Dimension,
                    }
                }
            }
        }
        if !has_dimension {
            fixed.symbols.extend(fixed.inputs.drain());
        }
        fixed
    }

    /// Whether roles can depend on a value of this one's type: an `index`, or something that has sizes.
    pub fn concerns(body: &Body, value: Value) -> bool {
        body.ty(value) == Type::INDEX || body.ty(value).shape(body.cx()).is_some()
    }

    /// Whether `value` may come to have `role`, by moving or by being replaced.
    pub fn allows(&self, value: Value, role: Role) -> bool {
        role == Role::Neither
            || !self.inputs.contains(&value) && (role == Role::Symbol || !self.symbols.contains(&value))
    }
}

/// What to assume of an op of an unknown dialect.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Unknown {
    /// It is an affine scope, and pure.
    Helpful,
    /// It is neither.
    Opaque,
}

/// The role of each op's `index` results. An op is asked about only from within its own scope, so one answer holds.
#[derive(Default)]
struct Derived(FxHashMap<(Op, Unknown), Role>);

/// An op whose role is the least of its inputs' roles.
struct Derivation<'a> {
    op: Op,
    /// Those that are not yet counted in `role`.
    inputs: &'a [Value],
    role: Role,
    /// Whether dimensions give a dimension. Otherwise they give [`Role::Neither`].
    keeps_dimensions: bool,
}

struct Scope<'a> {
    body: &'a Body,
    /// The depth of the scope's own region.
    depth: usize,
    unknown: Unknown,
}

impl<'a> Scope<'a> {
    fn around(body: &'a Body, region: Option<Region>, unknown: Unknown) -> Self {
        let scope = Self { body, depth: 0, unknown };
        let mut outwards = std::iter::successors(region, |&region| body.parent_region(body.region_owner(region)?));
        Self { depth: outwards.find(|&region| scope.is_top_level(region)).map_or(0, |top| body.depth(top)), ..scope }
    }

    /// An op that is in no dialect is unknown to every tool.
    fn is_trusted(&self, op: Op) -> bool {
        self.unknown == Unknown::Helpful
            && self.body.has_trait(op, Traits::UNCONSTRAINED)
            && self.body.name(op).contains('.')
    }

    fn is_top_level(&self, region: Region) -> bool {
        self.body
            .region_owner(region)
            .is_none_or(|op| self.body.has_trait(op, Traits::AFFINE_SCOPE) || self.is_trusted(op))
    }

    /// The role, or the op from whose inputs it follows.
    #[inline]
    fn evident_role(&self, value: Value) -> Result<Role, Op> {
        let body = self.body;
        let Some(home) = body.value_region(value).filter(|_| body.ty(value) == Type::INDEX) else {
            return Ok(Role::Neither);
        };
        match body.owner(value) {
            _ if body.depth(home) <= self.depth => Ok(Role::Symbol),
            ValueOwner::Result(op, _) if body.has_trait(op, Traits::CONSTANT) => Ok(Role::Symbol),
            ValueOwner::Result(op, _) => Err(op),
            ValueOwner::Argument(_, position) => {
                let counts = |op| body.is::<For>(op) && position == 0 || body.is::<Parallel>(op);
                Ok(if body.region_owner(home).is_some_and(counts) { Role::Dimension } else { Role::Neither })
            }
        }
    }

    /// Visits each op once, without recursion. An op that depends on itself is [`Role::Neither`].
    fn derived_role(&self, op: Op, Derived(known): &mut Derived) -> Role {
        if let Some(&role) = known.get(&(op, self.unknown)) {
            return role;
        }
        let mut open: SmallVec<[Derivation<'a>; 8]> = smallvec![self.derivation(op)];
        while let Some(current) = open.last_mut() {
            let Some(&input) = current.inputs.first().filter(|_| current.role != Role::Neither) else {
                let kept = current.role == Role::Symbol || current.keeps_dimensions;
                known.insert((current.op, self.unknown), if kept { current.role } else { Role::Neither });
                open.pop();
                continue;
            };
            match self.evident_role(input).or_else(|source| known.get(&(source, self.unknown)).copied().ok_or(source)) {
                Ok(role) => (current.role, current.inputs) = (current.role.min(role), &current.inputs[1..]),
                Err(source) => {
                    known.insert((source, self.unknown), Role::Neither);
                    open.push(self.derivation(source));
                }
            }
        }
        known[&(op, self.unknown)]
    }

    fn derivation(&self, op: Op) -> Derivation<'a> {
        let body = self.body;
        let keeps_dimensions = body.is::<Apply>(op) || body.is::<DelinearizeIndex>(op) || body.is::<LinearizeIndex>(op);
        let inputs = match body.operands(op) {
            &[shaped, axis] if matches!(body.name(op), "memref.dim" | "tensor.dim") => self.size_inputs(shaped, axis),
            operands => self.is_pure(op).then_some(operands),
        };
        let role = if inputs.is_some() { Role::Symbol } else { Role::Neither };
        Derivation { op, inputs: inputs.unwrap_or_default(), role, keeps_dimensions }
    }

    /// Purity as MLIR has it, which takes in some ops that can trap. It reads no fields: `op` may be unverified.
    fn is_pure(&self, op: Op) -> bool {
        let body = self.body;
        let divisor = |op| body.operands(op).last().and_then(|&divisor| body.const_int(divisor));
        let is_pure = |op| match body.name(op) {
            "arith.divui" | "arith.ceildivui" => !matches!(divisor(op), None | Some(0)),
            "arith.divsi" | "arith.ceildivsi" => !matches!(divisor(op), None | Some(0 | -1)),
            "index.divs" | "index.divu" | "index.rems" | "index.remu" => false,
            "index.ceildivs" | "index.ceildivu" | "index.floordivs" => false,
            _ if body.has_trait(op, Traits::RECURSIVE_MEMORY_EFFECTS) => self.unknown == Unknown::Helpful,
            _ => body.has_trait(op, Traits::NO_MEMORY_EFFECT) || self.is_trusted(op),
        };
        body.walk(op, WalkOrder::Pre).all(is_pure)
    }

    /// The values that must be symbols for a size of `shaped` to be one, or `None` if it never is.
    fn size_inputs(&self, shaped: Value, axis: Value) -> Option<&'a [Value]> {
        let body = self.body;
        if self.is_top_level(body.value_region(shaped)?) {
            return Some(&[]);
        }
        let axis = usize::try_from(body.const_int(axis)?).ok()?;
        let mut memref = shaped;
        // Casts can form a cycle in a graph region.
        for _ in 0..body.ops_created() {
            let (op, shape) = (body.defining_op(memref)?, &body.ty(memref).as_memref(body.cx())?.shape);
            let first_size = match body.name(op) {
                "memref.cast" => {
                    memref = *body.operands(op).first()?;
                    continue;
                }
                "memref.alloc" => 0,
                "memref.view" => 2,
                "memref.subview" => {
                    let groups = body.attribute(op, "operandSegmentSizes")?.as_i32_array(body.cx())?;
                    1 + usize::try_from(*groups.get(1)?).ok()?
                }
                _ => return None,
            };
            if *shape.get(axis)? != DYNAMIC {
                return Some(&[]);
            }
            let earlier = shape[..axis].iter().filter(|&&size| size == DYNAMIC).count();
            return body.operands(op).get(first_size + earlier).map(std::slice::from_ref);
        }
        None
    }

    #[inline]
    fn verified_role(&self, v: &Verifier<'_>, value: Value) -> Role {
        self.evident_role(value).unwrap_or_else(|op| v.memo(|derived| self.derived_role(op, derived)))
    }
}

/// An error unless there is one operand for each of `inputs`.
#[inline]
pub(super) fn require_count(v: &Verifier<'_>, op: Op, operands: &[Value], inputs: usize) -> Result<()> {
    v.require(op, operands.len() == inputs, "operand count and affine map dimension and symbol count must match")
}

/// An error unless `operands` are `dims` dimensions and then `symbols` symbols.
pub(super) fn require_roles(v: &Verifier<'_>, op: Op, operands: &[Value], dims: u32, symbols: u32) -> Result<()> {
    require_count(v, op, operands, dims as usize + symbols as usize)?;
    let scope = Scope::around(v, v.parent_region(op).filter(|_| !operands.is_empty()), Unknown::Helpful);
    operands.iter().zip(0..).try_for_each(|(&operand, position)| {
        let (least, name) = if position < dims { (Role::Dimension, "dimension id") } else { (Role::Symbol, "symbol") };
        v.require(op, scope.verified_role(v, operand) >= least, format_args!("operand cannot be used as a {name}"))
    })
}

/// Whether `value` is a dimension and no symbol for `user`, whatever the unknown ops are.
pub(super) fn is_only_dimension(v: &Verifier<'_>, user: Op, value: Value) -> bool {
    let role = |unknown| Scope::around(v, v.parent_region(user), unknown).verified_role(v, value);
    role(Unknown::Helpful) == Role::Dimension && role(Unknown::Opaque) == Role::Dimension
}

/// Whether the verifier might refuse `value` as a symbol of an [`Apply`] that stands where `user` does.
pub(crate) fn may_be_only_dimension(body: &Body, user: Op, value: Value) -> bool {
    let could_count = match body.defining_op(value) {
        Some(op) => body.is::<Apply>(op) || body.is::<DelinearizeIndex>(op) || body.is::<LinearizeIndex>(op),
        None => body.value_region(value).and_then(|home| body.region_owner(home)).is_some(),
    };
    could_count && body.parent_region(user).is_some_and(|region| Role::of(body, value, region) == Role::Dimension)
}
