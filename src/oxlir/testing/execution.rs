//! One call in a fresh interpreter, and all that can be seen of it.

use std::collections::BTreeMap;
use std::fmt;

use oxlir_dialects::memref::Global;
use oxlir_ir::interpret::{Datum, Interpreter, Limits, Stop, StopKind, Val};
use oxlir_ir::{Diagnostic, Module, Type};

/// How many differences a failure lists.
const MAX_DIFFERENCES: usize = 8;

/// The arguments of a call: numbers, arrays or vectors of numbers, and [`Arg`](crate::testing::Arg)s.
#[doc(hidden)]
#[macro_export]
macro_rules! __testing_args {
    ($($argument:expr),* $(,)?) => {
        ::std::vec::Vec::<$crate::testing::Arg>::from([$($crate::testing::Arg::from($argument)),*])
    };
}

/// An argument that is made afresh for each run.
#[derive(Clone, PartialEq, Eq)]
pub enum Arg {
    /// For an integer, index or float parameter.
    Scalar(Val),
    /// For a memref or pointer parameter.
    Buffer {
        /// In row-major order.
        elements: Vec<Val>,
        /// `None` takes the parameter's static shape, or else one dimension.
        shape: Option<Vec<i64>>,
        /// The type of the elements, if the parameter does not say.
        element: Type,
    },
    /// The same memory as the earlier argument at this position.
    Alias(usize),
}

impl Arg {
    /// A buffer with the size of each dimension.
    pub fn shaped<T: Element>(shape: &[i64], elements: impl IntoIterator<Item = T>) -> Self {
        Self::buffer(Some(shape.to_vec()), elements)
    }

    fn buffer<T: Element>(shape: Option<Vec<i64>>, elements: impl IntoIterator<Item = T>) -> Self {
        Self::Buffer { elements: elements.into_iter().map(Into::into).collect(), shape, element: T::TYPE }
    }
}

/// A Rust number that a buffer can hold.
pub trait Element: Into<Val> {
    /// How it lies behind a pointer.
    const TYPE: Type;
}

macro_rules! elements {
    ($($ty:ident: $($number:ty)*;)*) => {$($(
        impl Element for $number {
            const TYPE: Type = Type::$ty;
        }
    )*)*};
}

elements! { I1: bool; I8: i8 u8; I16: i16 u16; I32: i32 u32; I64: i64 u64; F32: f32; F64: f64; }

impl<T: Element> From<T> for Arg {
    fn from(number: T) -> Self {
        Self::Scalar(number.into())
    }
}

impl<T: Element> From<Vec<T>> for Arg {
    fn from(elements: Vec<T>) -> Self {
        Self::buffer(None, elements)
    }
}

impl<T: Element, const N: usize> From<[T; N]> for Arg {
    fn from(elements: [T; N]) -> Self {
        Self::buffer(None, elements)
    }
}

fn write_list(f: &mut fmt::Formatter<'_>, elements: &[Val]) -> fmt::Result {
    write!(f, "[{}]", elements.iter().map(Val::to_string).collect::<Vec<_>>().join(", "))
}

impl fmt::Debug for Arg {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Scalar(value) => write!(f, "{value}"),
            Self::Buffer { elements, .. } => write_list(f, elements),
            Self::Alias(position) => write!(f, "Arg::Alias({position})"),
        }
    }
}

pub(super) fn describe_call(function: &str, arguments: &[Arg]) -> String {
    let arguments: Vec<_> = arguments.iter().map(|argument| format!("{argument:?}")).collect();
    format!("@{}({})", function.escape_debug(), arguments.join(", "))
}

/// A value after a call, apart from the interpreter that made it.
#[derive(Clone, PartialEq, Eq)]
pub enum Observed {
    /// A number, or poison.
    Scalar(Val),
    /// A buffer.
    Buffer {
        /// The size of each dimension.
        shape: Vec<i64>,
        /// In row-major order. Those that are no numbers count as poison.
        elements: Vec<Val>,
    },
    /// A buffer that was freed.
    Freed,
    /// A value such as a pointer, which may differ between two right runs.
    Opaque,
}

impl Observed {
    fn of(interpreter: &Interpreter<'_>, value: Val) -> Self {
        let number = |value| Some(value).filter(|value| !matches!(value, Val::Buffer(_) | Val::Other(_)));
        let Val::Buffer(buffer) = value else { return number(value).map_or(Self::Opaque, Self::Scalar) };
        let (Ok(shape), Ok(elements)) = (interpreter.sizes(buffer), interpreter.read(buffer)) else {
            return Self::Freed;
        };
        let elements = elements.into_iter().map(|element| number(element).unwrap_or(Val::Poison)).collect();
        Self::Buffer { shape: shape.to_vec(), elements }
    }

    fn initial(module: &Module, name: &str) -> Option<Self> {
        let (cx, op) = (module.cx(), module.lookup(name)?);
        let (initial, ty) = (op.cast::<Global>()?.initial_value(op.body)?, op.attribute("type")?.as_type(cx)?);
        let (element, count) = (ty.element_type(cx)?, ty.element_count(cx)? as usize);
        let numbers = initial.as_dense(cx).into_iter().flat_map(|dense| dense.numbers(cx));
        let data = numbers.map(|number| Datum::from_number(cx, element, &number).unwrap_or(Datum::POISON));
        let values = data.chain(std::iter::repeat(Datum::POISON)).map(|datum| Val::from_datum(cx, element, datum));
        Some(Self::Buffer { shape: ty.shape(cx)?.to_vec(), elements: values.take(count).collect() })
    }

    /// Lists where `new` is not what `self` allows.
    fn compare(&self, new: &Self, place: &str, differences: &mut Vec<String>) {
        let allows = |old: &Val, new: &Val| *old == Val::Poison || old == new;
        match (self, new) {
            (Self::Scalar(old), Self::Scalar(new)) if allows(old, new) => {}
            (Self::Buffer { shape, elements }, Self::Buffer { shape: new_shape, elements: new }) => {
                if shape != new_shape {
                    return differences.push(format!("{place} had the shape {shape:?}, and now has {new_shape:?}"));
                }
                let changed = elements.iter().zip(new).enumerate().filter(|(_, (old, new))| !allows(old, new));
                differences
                    .extend(changed.map(|(at, (old, new))| format!("{place}[{at}] was {old}, and is now {new}")));
            }
            _ if self == new => {}
            _ => differences.push(format!("{place} was {self:?}, and is now {new:?}")),
        }
    }
}

impl fmt::Debug for Observed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Scalar(value) => write!(f, "{value}"),
            Self::Buffer { elements, .. } => write_list(f, elements),
            Self::Freed => f.write_str("freed"),
            Self::Opaque => f.write_str("opaque"),
        }
    }
}

/// What a call returned and left in memory.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Effects {
    /// The results.
    pub results: Vec<Observed>,
    /// The arguments, as the call left them.
    pub arguments: Vec<Observed>,
    /// The globals that the call used, of those that stand directly in the module.
    pub globals: BTreeMap<String, Observed>,
}

impl Effects {
    /// Where `new` differs, in words. Poison may become anything, and a global may be gone.
    pub fn differences(&self, new: &Self) -> Vec<String> {
        let mut differences = Vec::new();
        if self.results.len() != new.results.len() {
            differences.push(format!("the results were {:?}, and are now {:?}", self.results, new.results));
        }
        for (kind, old, new) in [("result", &self.results, &new.results), ("argument", &self.arguments, &new.arguments)]
        {
            for (position, (old, new)) in old.iter().zip(new).enumerate() {
                old.compare(new, &format!("{kind} #{position}"), &mut differences);
            }
        }
        for (name, old) in &self.globals {
            let place = format!("@{}", name.escape_debug());
            old.compare(new.globals.get(name).unwrap_or(old), &place, &mut differences);
        }
        differences
    }

    /// Adds the globals that only `other` used, with the values that they start with in `module`.
    pub(super) fn add_unused_globals(&mut self, module: &Module, other: &Self) {
        for name in other.globals.keys() {
            if !self.globals.contains_key(name) {
                self.globals.extend(Observed::initial(module, name).map(|value| (name.clone(), value)));
            }
        }
    }

    /// The run after the passes, or how it went wrong, as the end of a sentence about the call.
    pub(super) fn check(&self, new: Result<Self, Stop>) -> Result<Self, String> {
        let new = new.map_err(|stop| format!("stops after the passes:\n{stop}"))?;
        let mut differences = self.differences(&new);
        if differences.len() > MAX_DIFFERENCES {
            let rest = differences.drain(MAX_DIFFERENCES..).count();
            differences.push(format!("and {rest} more"));
        }
        if differences.is_empty() { Ok(new) } else { Err(format!("differs:\n  {}", differences.join("\n  "))) }
    }
}

/// Calls `function` in a new interpreter.
pub fn execute(module: &Module, function: &str, arguments: &[Arg], limits: Limits) -> Result<Effects, Stop> {
    let (cx, mut interpreter) = (module.cx(), Interpreter::with_limits(module, limits));
    let parameters = &interpreter.signature(function)?.inputs;
    let (mut made, mut passed) = (Vec::new(), Vec::new());
    for (position, argument) in arguments.iter().enumerate() {
        let parameter = parameters.get(position).copied().unwrap_or(Type::INDEX);
        let value = match argument {
            Arg::Scalar(value) => *value,
            Arg::Buffer { elements, shape, element } => {
                let (fixed, flat) = (parameter.element_count(cx).and(parameter.shape(cx)), [elements.len() as i64]);
                let (shape, element) = (shape.as_deref().or(fixed), parameter.element_type(cx).unwrap_or(*element));
                interpreter.buffer(element, shape.unwrap_or(&flat), elements.iter().copied())?.into()
            }
            Arg::Alias(earlier) => *made.get(*earlier).ok_or_else(|| {
                let problem = format_args!("argument #{position} is an alias of #{earlier}, which is not before it");
                Stop { kind: StopKind::Usage, diagnostic: Diagnostic::unlocated(problem) }
            })?,
        };
        made.push(value);
        passed.push(value.as_buffer().filter(|_| parameter.element_type(cx).is_none()).map_or(value, |b| b.pointer()));
    }
    let results = interpreter.call(function, &passed)?;
    let mut globals = BTreeMap::new();
    for name in module.root().children().filter_map(|op| op.symbol_name()?.as_str(cx)) {
        globals.extend(interpreter.global(name).map(|value| (name.to_owned(), Observed::of(&interpreter, value))));
    }
    let observe = |values: Vec<Val>| values.into_iter().map(|value| Observed::of(&interpreter, value)).collect();
    Ok(Effects { results: observe(results), arguments: observe(made), globals })
}
