//! The interpreter as its user sees it.

use std::collections::BTreeMap;
use std::fmt::Display;

use super::code::Symbols;
use super::machine::poison;
use super::{Buffer, Datum, Dims, Encoding, Fault, Lifetime, Machine, Memory, Stop, StopKind, Val, View};
use crate::{Attribute, Context, Diagnostic, FunctionType, Module, Traits, Type};

/// How much a program may use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// The ops that one [`Interpreter::call`] may execute. Copies and large allocations cost more than one unit.
    pub fuel: u64,
    /// The bytes that live allocations and the frames of calls may take.
    pub memory: u64,
    /// How deeply calls may nest.
    pub depth: usize,
}

/// Any amount of fuel, 1 GiB of memory and 100,000 nested calls.
impl Default for Limits {
    fn default() -> Self {
        Self { fuel: u64::MAX, memory: 1 << 30, depth: 100_000 }
    }
}

/// Runs the functions of a verified module. Buffers and globals last from one call to the next.
pub struct Interpreter<'m> {
    module: &'m Module,
    pub(super) limits: Limits,
    pub(super) machine: Machine,
    pub(super) symbols: Symbols<'m>,
    /// The ops that were counted with their stretch, but that a stop kept from running.
    pub(super) unreached: BTreeMap<&'m str, u64>,
}

fn misuse(diagnostic: Diagnostic) -> Stop {
    Stop { kind: StopKind::Usage, diagnostic }
}

fn bad_buffer(problem: impl Display) -> Stop {
    Fault::new(StopKind::Usage, problem).of("the buffer")
}

impl<'m> Interpreter<'m> {
    /// An interpreter with the default limits.
    pub fn new(module: &'m Module) -> Self {
        Self::with_limits(module, Limits::default())
    }

    /// An interpreter with the given limits.
    pub fn with_limits(module: &'m Module, limits: Limits) -> Self {
        let machine =
            Machine { memory: Memory::new(limits.memory), frame: Vec::new(), fuel: 0, cx: module.cx().clone() };
        Self { module, limits, machine, symbols: Symbols::default(), unreached: BTreeMap::new() }
    }

    /// The parameter and result types of the function `name`.
    pub fn signature(&mut self, name: &str) -> Result<&'m FunctionType, Stop> {
        self.function(name).map(|(_, signature)| signature)
    }

    /// Calls the function `name`, which for one in a nested module is a path such as `library::f`.
    ///
    /// No result is poison, since returning poison is undefined behaviour. The elements of a buffer may be.
    pub fn call(&mut self, name: &str, arguments: &[Val]) -> Result<Vec<Val>, Stop> {
        let (cx, (symbol, signature)) = (self.cx(), self.function(name)?);
        let function = self.symbols.all[symbol].op;
        let (expected, given) = (signature.inputs.len(), arguments.len());
        if expected != given {
            let plural = if expected == 1 { "" } else { "s" };
            return Err(misuse(function.error(format_args!("takes {expected} argument{plural}, but got {given}"))));
        }
        let convert = |(position, (value, &ty)): (usize, (&Val, &Type))| match self.datum(*value, ty) {
            Some(Datum::POISON) => Err(poison(&format!("argument #{position}")).of("the call")),
            Some(datum) => Ok(datum),
            None => Err(misuse(
                function.error(format_args!("argument #{position} is {value}, which is no '{}'", ty.display(cx))),
            )),
        };
        let arguments = arguments.iter().zip(&signature.inputs).enumerate().map(convert).collect::<Result<_, _>>()?;
        self.machine.fuel = self.limits.fuel;
        let results = self.run(symbol, arguments)?;
        Ok(signature.results.iter().zip(results).map(|(&ty, datum)| Val::from_datum(cx, ty, datum)).collect())
    }

    /// Allocates a row-major memref on the heap, and fills it with `elements`. Any that are missing stay poison.
    pub fn buffer(
        &mut self,
        element: Type,
        sizes: &[i64],
        elements: impl IntoIterator<Item = impl Into<Val>>,
    ) -> Result<Buffer, Stop> {
        self.new_buffer(element, sizes, &mut elements.into_iter().map(Into::into))
    }

    fn new_buffer(
        &mut self,
        element: Type,
        sizes: &[i64],
        elements: &mut dyn Iterator<Item = Val>,
    ) -> Result<Buffer, Stop> {
        let (cx, stop) = (self.cx(), |fault: Fault| fault.of("the buffer"));
        let encoding = Encoding::of(cx, element).map_err(stop)?;
        self.machine.fuel = u64::MAX;
        let view = self.machine.allocate_array(sizes.into(), encoding, 1, Lifetime::Heap).map_err(stop)?;
        for (pointer, value) in view.elements(encoding).zip(&mut *elements) {
            let misfit = || bad_buffer(format_args!("holds {value}, which is no '{}'", element.display(cx)));
            let datum = self.datum(value, element).ok_or_else(misfit)?;
            self.machine.memory.store(pointer, encoding, datum).map_err(stop)?;
        }
        if elements.next().is_some() {
            return Err(bad_buffer(format_args!("has room for only {} elements", view.count())));
        }
        Ok(Buffer { datum: self.machine.memory.memref(view).map_err(stop)?, element })
    }

    /// The size of each dimension of `buffer`.
    pub fn sizes(&self, buffer: Buffer) -> Result<Dims, Stop> {
        self.view(buffer).map(|view| view.sizes)
    }

    /// What `buffer` holds now, in row-major order. Fails if it has been freed.
    pub fn read(&self, buffer: Buffer) -> Result<Vec<Val>, Stop> {
        let (cx, view, stop) = (self.cx(), self.view(buffer)?, |fault: Fault| fault.of("reading the buffer"));
        let encoding = Encoding::of(cx, buffer.element).map_err(stop)?;
        // With strides of zero, even a small allocation has any number of elements.
        if view.count() > self.limits.memory.max(Limits::default().memory) / size_of::<Val>() as u64 {
            return Err(stop(Fault::new(StopKind::Memory, "exceeds the memory limit")));
        }
        let load = |pointer| Ok(Val::from_datum(cx, buffer.element, self.machine.memory.load(pointer, encoding)?));
        view.elements(encoding).map(load).collect::<Result<_, _>>().map_err(stop)
    }

    /// The value of the global `name`, once a run has used it.
    pub fn global(&mut self, name: &str) -> Option<Val> {
        let (cx, symbol) = (self.cx(), self.symbol(name)?);
        let ty = self.symbols.all[symbol].op.attribute("type")?.as_type(cx)?;
        Some(Val::from_datum(cx, ty, self.machine.memory.global(symbol as u128)?))
    }

    /// How often ops of each name have been executed, in all calls so far. A loop counts once, and its terminator once
    /// a trip.
    pub fn counts(&self) -> BTreeMap<&'m str, u64> {
        let mut counts = BTreeMap::new();
        for symbol in &self.symbols.all {
            for stretch in symbol.code.iter().flat_map(|code| &code.stretches) {
                for &op in &stretch.ops {
                    *counts.entry(symbol.op.child(op).name()).or_default() += stretch.runs.get();
                }
            }
        }
        counts.retain(|name, count| {
            *count -= self.unreached.get(name).unwrap_or(&0);
            *count > 0
        });
        counts
    }

    fn cx(&self) -> &'m Context {
        self.module.cx()
    }

    fn datum(&self, value: Val, ty: Type) -> Option<Datum> {
        value.to_datum(self.cx(), ty, &self.machine.memory)
    }

    fn view(&self, buffer: Buffer) -> Result<View, Stop> {
        self.machine.memory.view(buffer.datum).ok_or_else(|| bad_buffer("is not a memref of this interpreter"))
    }

    fn symbol(&mut self, name: &str) -> Option<usize> {
        let (cx, root) = (self.cx(), self.module.root());
        self.symbols.resolve(root, Attribute::symbol_ref(cx, name)).or_else(|| {
            let path: Vec<_> =
                name.split("::").map(|part| Attribute::string(cx, part.trim_start_matches('@'))).collect();
            self.symbols.resolve(root, Attribute::symbol_path(cx, path[0], &path[1..]))
        })
    }

    fn function(&mut self, name: &str) -> Result<(usize, &'m FunctionType), Stop> {
        let cx = self.cx();
        let found = self.symbol(name).and_then(|symbol| {
            let op = Some(self.symbols.all[symbol].op).filter(|op| op.has_trait(Traits::FUNCTION))?;
            Some((symbol, op.attribute("function_type")?.as_type(cx)?.as_function(cx)?))
        });
        found.ok_or_else(|| {
            let functions = self.module.root().children().filter(|op| op.has_trait(Traits::FUNCTION));
            let hint = crate::suggest::hint(name, functions.filter_map(|op| op.symbol_name()?.as_str(cx)));
            misuse(Diagnostic::unlocated(format_args!("there is no function '{}'{hint}", name.escape_debug())))
        })
    }
}
