//! The dialects that a context knows.

use std::any::TypeId;
use std::sync::Arc;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::{Implementation, OpDef, ParamDef, builtin};

/// Declares a static [`Dialect`]. Each list may be left out, but they keep this order:
///
/// ```text
/// dialect!(pub TOY = "toy", ops(Add, Mul), types(Fixed), attributes(Mode));
/// ```
///
/// A member whose name does not start with the dialect's is a compile error.
#[macro_export]
macro_rules! dialect {
    (
        $(#[$meta:meta])* $vis:vis $ident:ident = $name:literal
        $(, ops($($op:ty),* $(,)?))? $(, types($($ty:ty),* $(,)?))? $(, attributes($($attr:ty),* $(,)?))? $(,)?
    ) => {
        #[doc = concat!("The `", $name, "` dialect.")]
        $(#[$meta])*
        $vis static $ident: $crate::Dialect = {
            let dialect = $crate::Dialect {
                name: $name,
                ops: &[$($(<$op as $crate::TypedOp>::DEF),*)?],
                types: &[$($(<$ty>::DEF),*)?],
                attributes: &[$($(<$attr>::ATTR),*)?],
                ..$crate::Dialect::EMPTY
            };
            $($($crate::dialect!(@check dialect, $name, $op, <$op as $crate::TypedOp>::DEF);)*)?
            $($($crate::dialect!(@check dialect, $name, $ty, <$ty>::DEF);)*)?
            $($($crate::dialect!(@check dialect, $name, $attr, <$attr>::ATTR);)*)?
            dialect
        };
    };
    (@check $dialect:ident, $name:literal, $member:ty, $def:expr) => {
        assert!($dialect.owns($def.name), concat!("the name of `", stringify!($member), "` must start with `", $name, ".`"))
    };
}

/// A named set of ops, types and attributes. Declare it with [`dialect!`](crate::dialect), or as a static that
/// [`Dialect::EMPTY`] completes.
pub struct Dialect {
    /// What stands before the dot in its names.
    pub name: &'static str,
    /// Its ops.
    pub ops: &'static [&'static OpDef],
    /// Its types.
    pub types: &'static [&'static ParamDef],
    /// Its attributes.
    pub attributes: &'static [&'static ParamDef],
    /// Whether it is only partly declared: the rest of it then passes through in generic form.
    pub open: bool,
    /// Run when it is registered, to [attach](Registry::attach) models that are written apart from the ops.
    pub extensions: &'static [fn(&mut Registry)],
}

impl Dialect {
    /// A dialect with nothing in it.
    pub const EMPTY: Self = Self { name: "", ops: &[], types: &[], attributes: &[], open: false, extensions: &[] };

    /// Whether `name` is this dialect's name, a dot, and more.
    pub const fn owns(&self, name: &str) -> bool {
        let (mut own, mut name) = (self.name.as_bytes(), name.as_bytes());
        loop {
            match (own, name) {
                ([], rest) => return matches!(rest, [b'.', _, ..]),
                ([a, own_rest @ ..], [b, name_rest @ ..]) if *a == *b => (own, name) = (own_rest, name_rest),
                _ => return false,
            }
        }
    }
}

/// The declarations that a [`Context`](crate::Context) works with. It always has the `builtin` dialect.
///
/// Clones are cheap: they share their tables until one is changed.
#[derive(Clone)]
pub struct Registry {
    dialects: Arc<IndexMap<&'static str, &'static Dialect, FxBuildHasher>>,
    ops: Arc<FxHashMap<&'static str, &'static OpDef>>,
    types: Arc<FxHashMap<&'static str, &'static ParamDef>>,
    attributes: Arc<FxHashMap<&'static str, &'static ParamDef>>,
    /// By the address of the op's descriptor, and the interface.
    attached: Arc<FxHashMap<(usize, TypeId), Implementation>>,
    allows_unregistered: bool,
}

impl Default for Registry {
    fn default() -> Self {
        let (dialects, ops, types, attributes, attached) = Default::default();
        Self { dialects, ops, types, attributes, attached, allows_unregistered: true }.with(&builtin::DIALECT)
    }
}

impl Registry {
    /// Registers a dialect. Adding one twice does nothing; adding another of the same name panics.
    pub fn add(&mut self, dialect: &'static Dialect) {
        if let Some(earlier) = Arc::make_mut(&mut self.dialects).insert(dialect.name, dialect) {
            return assert!(std::ptr::eq(earlier, dialect), "two dialects are called '{}'", dialect.name);
        }
        Arc::make_mut(&mut self.ops).extend(dialect.ops.iter().map(|&def| (def.name, def)));
        Arc::make_mut(&mut self.types).extend(dialect.types.iter().map(|&def| (def.name, def)));
        Arc::make_mut(&mut self.attributes).extend(dialect.attributes.iter().map(|&def| (def.name, def)));
        dialect.extensions.iter().for_each(|extend| extend(self));
    }

    /// This registry with one more dialect.
    pub fn with(mut self, dialect: &'static Dialect) -> Self {
        self.add(dialect);
        self
    }

    /// Gives an op a model of an interface from outside its declaration: `attach(AddI::DEF, model!(Cost = Cheap))`.
    pub fn attach(&mut self, op: &'static OpDef, model: Implementation) {
        Arc::make_mut(&mut self.attached).insert((std::ptr::from_ref(op).addr(), model.interface), model);
    }

    #[inline]
    pub(crate) fn attached<I: ?Sized + 'static>(&self, op: &'static OpDef) -> Option<&'static I> {
        self.attached.get(&(std::ptr::from_ref(op).addr(), TypeId::of::<I>()))?.get()
    }

    /// The names of the interfaces that an op has a model of, declared or attached, in no fixed order.
    pub fn interface_names(&self, op: &'static OpDef) -> impl Iterator<Item = &'static str> + '_ {
        let attached = self.attached.iter().filter(move |((address, _), _)| *address == std::ptr::from_ref(op).addr());
        op.interfaces.iter().chain(attached.map(|(_, model)| model)).map(Implementation::name)
    }

    /// The dialects, in the order that they were added.
    pub fn dialects(&self) -> impl Iterator<Item = &'static Dialect> + '_ {
        self.dialects.values().copied()
    }

    /// The op with a full name such as `arith.addi`.
    pub fn op_def(&self, name: &str) -> Option<&'static OpDef> {
        self.ops.get(name).copied()
    }

    /// The type with a full name such as `llvm.ptr`.
    pub fn type_def(&self, name: &str) -> Option<&'static ParamDef> {
        self.types.get(name).copied()
    }

    /// The attribute with a full name such as `arith.overflow`.
    pub fn attr_def(&self, name: &str) -> Option<&'static ParamDef> {
        self.attributes.get(name).copied()
    }

    /// Whether `dialect` is registered.
    pub fn knows_dialect(&self, dialect: &str) -> bool {
        self.dialects.contains_key(dialect)
    }

    /// Whether unknown names of `dialect` pass through, even where unregistered dialects do not.
    pub fn is_open_dialect(&self, dialect: &str) -> bool {
        self.dialects.get(dialect).is_some_and(|dialect| dialect.open)
    }

    /// Whether text may use dialects that are not registered. True by default.
    pub fn allows_unregistered(&self) -> bool {
        self.allows_unregistered
    }

    /// Sets whether text may use dialects that are not registered.
    pub fn allow_unregistered(&mut self, allow: bool) {
        self.allows_unregistered = allow;
    }
}
