//! Yes-or-no facts about a kind of op.

/// A set of traits. A declaration writes them in camel case: `traits(Pure, Commutative)`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Traits(u32);

impl Traits {
    /// No traits.
    pub const NONE: Self = Self(0);
    /// Ends a block.
    pub const TERMINATOR: Self = Self(1);
    /// Its two operands may be swapped.
    pub const COMMUTATIVE: Self = Self(1 << 1);
    /// Touches no memory.
    pub const NO_MEMORY_EFFECT: Self = Self(1 << 2);
    /// Always ends and never has undefined behaviour, so it may run where it would not have.
    pub const ALWAYS_SPECULATABLE: Self = Self(1 << 3);
    /// No memory effect, and always speculatable.
    pub const PURE: Self = Self::NO_MEMORY_EFFECT.with(Self::ALWAYS_SPECULATABLE);
    /// Has the memory effects of the ops within it.
    pub const RECURSIVE_MEMORY_EFFECTS: Self = Self(1 << 4);
    /// Is speculatable if the ops within it are.
    pub const RECURSIVELY_SPECULATABLE: Self = Self(1 << 5);
    /// Its one result is the value of its only property.
    pub const CONSTANT: Self = Self(1 << 6);
    /// Its regions use no value from outside.
    pub const ISOLATED_FROM_ABOVE: Self = Self(1 << 7);
    /// Isolated from above, and its regions get a [`Body`](crate::Body) of their own, so that such ops are read,
    /// optimised and written in parallel.
    pub const FUNCTION: Self = Self(1 << 8).with(Self::ISOLATED_FROM_ABOVE);
    /// Defines the symbol that its `sym_name` property holds.
    pub const SYMBOL: Self = Self(1 << 9);
    /// The symbols directly within it form a scope.
    pub const SYMBOL_TABLE: Self = Self(1 << 10);
    /// Its single-block regions need no terminator.
    pub const NO_TERMINATOR: Self = Self(1 << 11);
    /// In its regions a value may be used before it is defined.
    pub const GRAPH_REGIONS: Self = Self(1 << 12);
    /// Its entry blocks have no arguments.
    pub const NO_REGION_ARGUMENTS: Self = Self(1 << 13);
    /// Applies to each element: its vector and tensor operands and results agree in kind and shape.
    pub const ELEMENTWISE: Self = Self(1 << 14);
    /// Values defined directly within it are symbols of affine maps.
    pub const AFFINE_SCOPE: Self = Self(1 << 15);
    /// Frees the stack allocations made within it.
    pub const ALLOCATION_SCOPE: Self = Self(1 << 16);
    /// Has any properties and any structure, as an op of an unknown dialect does.
    pub const UNCONSTRAINED: Self = Self(1 << 17);

    /// By bit.
    #[rustfmt::skip]
    const NAMES: &[&str] = &[
        "Terminator", "Commutative", "NoMemoryEffect", "AlwaysSpeculatable", "RecursiveMemoryEffects",
        "RecursivelySpeculatable", "Constant", "IsolatedFromAbove", "Function", "Symbol",
        "SymbolTable", "NoTerminator", "GraphRegions", "NoRegionArguments", "Elementwise",
        "AffineScope", "AllocationScope", "Unconstrained",
    ];

    /// The members, as a declaration writes them.
    pub fn names(self) -> impl Iterator<Item = &'static str> {
        (0..u32::BITS).filter(move |bit| self.0 >> bit & 1 == 1).map(|bit| Self::NAMES[bit as usize])
    }

    /// The union of two sets.
    pub const fn with(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    /// Whether all of `other` is in this set.
    #[inline]
    pub const fn contains(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }

    /// Whether the blocks of this op's region must end in terminators, given how many there are.
    #[inline]
    pub(crate) const fn needs_terminators(self, blocks: usize) -> bool {
        blocks > 1 || !self.intersects(Self::NO_TERMINATOR.with(Self::UNCONSTRAINED))
    }

    /// Whether a region of this op is a graph, given how many blocks it has.
    #[inline]
    pub(crate) const fn has_graph_region(self, blocks: usize) -> bool {
        blocks <= 1 && self.intersects(Self::GRAPH_REGIONS.with(Self::UNCONSTRAINED))
    }

    /// Whether any of `other` is in this set.
    #[inline]
    pub const fn intersects(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }
}
