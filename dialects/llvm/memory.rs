//! Loads, stores and stack allocation.

use oxlir_ir::classes::SignlessInt;
use oxlir_ir::text::{ParsedOp, Parser, Printer};
use oxlir_ir::{
    Access, Addressing, ArrayAttr, AttrKind, Attribute, Body, Effect, EffectKind, I64Attr, MemoryEffects, Op, Result,
    StrAttr, TypeAttr, TypedOp, Value, Verifier, op,
};

use super::classes::{Loadable, Pointer, is_float, is_pointer, is_register_only};
use super::layout::scalar_bits;
use super::values::verify_dereferenceable;
use super::{AtomicOrdering, Dereferenceable, Layout};

/// Declares an access with the properties and models that loads and stores share. `$value` names its value's field.
macro_rules! access {
    (
        $(#[$attribute:meta])*
        pub struct $view:ident { $($fields:tt)* }
        $kind:ident $value:ident, never $($ordering:ident)|*
    ) => {
        $(#[$attribute])*
        pub struct $view {
            $($fields)*
            /// A power of two that the address is promised to be a multiple of.
            alignment: OptionalProp<I64Attr>,
            /// Whether the access must happen exactly as written.
            #[name("volatile_")]
            volatile: Flag,
            /// Whether the data is unlikely to be needed again soon.
            nontemporal: Flag,
            /// Whether all accesses so marked see one value through this pointer.
            #[name("invariantGroup")]
            invariant_group: Flag,
            #[default(AtomicOrdering::NotAtomic)]
            ordering: Prop<AtomicOrdering>,
            /// The threads that an atomic access is ordered with, if not all.
            syncscope: OptionalProp<StrAttr>,
            access_groups: OptionalProp<ArrayAttr>,
            alias_scopes: OptionalProp<ArrayAttr>,
            noalias_scopes: OptionalProp<ArrayAttr>,
            tbaa: OptionalProp<ArrayAttr>,
        }

        impl $view {
            /// Whether it is neither volatile nor atomic. Any other access counts as reading and writing all memory.
            pub fn is_simple(self, body: &Body) -> bool {
                !self.volatile(body) && self.ordering(body) == AtomicOrdering::NotAtomic
            }

            fn verify_access(self, v: &Verifier<'_>) -> Result<()> {
                verify_metadata(self.op(), v, self.access_groups(v), "access_group")?;
                verify_metadata(self.op(), v, self.alias_scopes(v), "alias_scope")?;
                verify_metadata(self.op(), v, self.noalias_scopes(v), "alias_scope")?;
                verify_metadata(self.op(), v, self.tbaa(v), "tbaa_tag")?;
                match self.ordering(v) {
                    AtomicOrdering::NotAtomic => {
                        let message = "expected syncscope to be null for non-atomic access";
                        v.require(self, self.syncscope(v).is_none(), message)
                    }
                    ordering @ ($(AtomicOrdering::$ordering)|*) => {
                        Err(v.error(self, format_args!("unsupported ordering '{ordering}'")))
                    }
                    _ => verify_atomic(self.op(), v, self.$value(v), self.alignment(v)),
                }
            }
        }

        impl Addressing for Model<$view> {
            fn access<'a>(&self, body: &'a Body, op: Op) -> Access<'a> {
                let op = $view::from_op_unchecked(op);
                Access { base: op.address(body), indices: &[], map: None, value: op.$value(body) }
            }

            fn bytes(&self, body: &Body, op: Op) -> Option<u64> {
                Some(Layout::of(body.cx(), body.ty($view::from_op_unchecked(op).$value(body)))?.size)
            }

            fn may_promise(&self, body: &Body, op: Op) -> bool {
                // The ordering is always there.
                body.properties(op).iter().flatten().count() > 1
            }
        }

        impl MemoryEffects for Model<$view> {
            fn effects(&self, body: &Body, op: Op, report: &mut dyn FnMut(Effect)) {
                let op = $view::from_op_unchecked(op);
                report(Effect { kind: EffectKind::$kind, on: Some(op.address(body)) });
                if !op.is_simple(body) {
                    report(Effect { kind: EffectKind::Read, on: None });
                    report(Effect { kind: EffectKind::Write, on: None });
                }
            }
        }
    };
}

/// The models of the access `T`.
struct Model<T>(std::marker::PhantomData<T>);

impl<T> Model<T> {
    const NEW: Self = Self(std::marker::PhantomData);
}

access! {
    /// Reads a value from an address.
    ///
    /// ```mlir
    /// func.func @example(%p: !llvm.ptr) {
    ///   %0 = llvm.load %p : !llvm.ptr -> f32
    ///   %1 = llvm.load volatile %p atomic syncscope("agent") acquire {alignment = 4 : i64} : !llvm.ptr -> i32
    ///   %2 = llvm.load %p invariant dereferenceable<bytes = 8, mayBeNull = true> : !llvm.ptr -> !llvm.ptr<1>
    ///   return
    /// }
    /// ```
    #[op(
        "llvm.load",
        format = "(`volatile` $volatile^)? $address (`atomic` (`syncscope` `(` $syncscope^ `)`)? $ordering^)?
                  (`invariant` $invariant^)? (`invariant_group` $invariant_group^)?
                  (`dereferenceable` `` $dereferenceable^)? attr-dict `:` type($address) `->` type($result)",
        verify = verify_load,
        implements(Addressing = Model::<Load>::NEW, MemoryEffects = Model::<Load>::NEW)
    )]
    pub struct Load {
        address: Operand<Pointer>,
        result: Output<Loadable>,
        /// Whether the memory never changes while it can be read.
        invariant: Flag,
        /// A promise about the pointer that is read.
        dereferenceable: OptionalProp<Dereferenceable>,
    }
    Read result, never Release | AcqRel
}

access! {
    /// Writes a value to an address.
    ///
    /// ```mlir
    /// func.func @example(%x: i32, %p: !llvm.ptr) {
    ///   llvm.store %x, %p : i32, !llvm.ptr
    ///   llvm.store volatile %x, %p atomic release invariant_group {alignment = 4 : i64, nontemporal} : i32, !llvm.ptr
    ///   return
    /// }
    /// ```
    #[op(
        "llvm.store",
        format = "(`volatile` $volatile^)? $value `,` $address (`atomic` (`syncscope` `(` $syncscope^ `)`)? $ordering^)?
                  (`invariant_group` $invariant_group^)? attr-dict `:` type($value) `,` type($address)",
        verify = Store::verify_access,
        implements(Addressing = Model::<Store>::NEW, MemoryEffects = Model::<Store>::NEW)
    )]
    pub struct Store {
        value: Operand<Loadable>,
        address: Operand<Pointer>,
    }
    Write value, never Acquire | AcqRel
}

fn verify_load(op: Load, v: &Verifier<'_>) -> Result<()> {
    verify_dereferenceable(op.op(), v, op.dereferenceable(v))?;
    op.verify_access(v)
}

/// Checks that each element of `array` is a `#llvm.mnemonic`, which this dialect keeps as text.
fn verify_metadata(op: Op, v: &Verifier<'_>, array: Option<Attribute>, mnemonic: &str) -> Result<()> {
    let Some(elements) = array.and_then(|array| array.as_array(v.cx())) else { return Ok(()) };
    let fits = |element: &Attribute| match element.kind(v.cx()) {
        AttrKind::Opaque { opaque, .. } if &*opaque.dialect == "llvm" => {
            opaque.text.split(|&byte| byte == b'<').next().map(<[u8]>::trim_ascii) == Some(mnemonic.as_bytes())
        }
        _ => false,
    };
    v.require(op, elements.iter().all(fits), format_args!("expected an array of #llvm.{mnemonic} attributes"))
}

fn verify_atomic(op: Op, v: &Verifier<'_>, value: Value, alignment: Option<i64>) -> Result<()> {
    let (cx, ty) = (v.cx(), v.ty(value));
    let is_scalar = ty.is_signless_int(cx) || is_pointer(ty, cx) || is_float(ty, cx);
    let fits = is_scalar && scalar_bits(cx, ty).is_none_or(|bits| bits >= 8 && bits.is_power_of_two());
    v.require(op, fits, format_args!("unsupported type '{}' for atomic access", ty.display(cx)))?;
    v.require(op, alignment.is_some(), "expected alignment for atomic access")
}

/// Makes room on the stack for `count` values of `elem_type`, until the function returns.
///
/// ```mlir
/// func.func @example(%n: i64) {
///   %0 = llvm.alloca %n x !llvm.struct<packed (i8, f64)> {alignment = 16 : i64} : (i64) -> !llvm.ptr
///   return
/// }
/// ```
#[op("llvm.alloca", parse = parse_alloca, print = print_alloca, verify = verify_alloca)]
pub struct Alloca {
    count: Operand<SignlessInt>,
    elem_type: Prop<TypeAttr>,
    /// A power of two that the address is a multiple of. Zero asks for nothing.
    alignment: OptionalProp<I64Attr>,
    /// Whether the memory holds the arguments of a call.
    inalloca: Flag,
    #[effects(Allocate)]
    result: Output<Pointer>,
}

fn parse_alloca<'a>(p: &mut Parser<'a>, op: &mut ParsedOp<'a>) -> Result<()> {
    let cx = p.cx();
    if p.eat_keyword("inalloca") {
        op.set(Alloca::INALLOCA, Attribute::UNIT);
    }
    op.operands(Alloca::COUNT).push(p.operand()?);
    p.expect_keyword("x")?;
    op.set(Alloca::ELEM_TYPE, Attribute::of_type(cx, p.ty()?));
    p.attr_dict(op)?;
    op.attributes().retain(|entry| entry.value.as_int(cx) != Some(0) || entry.name.as_str(cx) != Some("alignment"));
    p.expect(b':')?;
    p.field_functional_type(op, Alloca::COUNT, Alloca::RESULT)
}

fn print_alloca(op: Alloca, body: &Body, p: &mut Printer<'_>) {
    p.str(if op.inalloca(body) { " inalloca " } else { " " });
    p.value(op.count(body));
    p.str(" x ");
    p.ty(op.elem_type(body));
    let shown = [Alloca::ALIGNMENT, Alloca::ELEM_TYPE, Alloca::INALLOCA];
    p.attr_dict(body, op, if op.alignment(body) == Some(0) { &shown } else { &shown[1..] });
    p.str(" : ");
    p.functional_type(&[op.count(body)], &[op.result(body)]);
}

fn verify_alloca(op: Alloca, v: &Verifier<'_>) -> Result<()> {
    v.require(op, !is_register_only(op.elem_type(v), v.cx()), "this target extension type cannot be used in alloca")
}
