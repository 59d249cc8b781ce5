//! A function's type: the checks on a call, and the machine words that its arguments and results become.

use std::fmt::Display;

use borsh::{BorshDeserialize, BorshSerialize};
use oxlir_dialects::llvm;
use oxlir_ir::interpret::Val;
use oxlir_ir::{Context, DYNAMIC, Diagnostic, Location, Module, Result, Type};

use super::number::{Number, bits};
use super::{Argument, Buffer};
use crate::bridge::places::location_of;

/// One parameter of the lowered function.
#[derive(Clone, Copy, BorshSerialize, BorshDeserialize)]
pub(super) enum Word {
    Bits(u64),
    /// The address of a buffer, by its place among the call's buffers.
    Address(usize),
}

/// The arguments of one call, checked.
#[derive(Default)]
pub(super) struct Frame<'a> {
    pub words: Vec<Word>,
    pub buffers: Vec<&'a mut [u8]>,
}

enum Parameter {
    Number(Number),
    Pointer,
    MemRef { element: Number, shape: Vec<i64>, strides: Vec<i64> },
}

pub(super) struct Signature {
    pub cx: Context,
    pub name: String,
    location: Location,
    parameters: Vec<(Type, Parameter)>,
    results: Vec<Number>,
}

impl Parameter {
    fn of(cx: &Context, ty: Type) -> Option<Self> {
        if let Some(memref) = ty.as_memref(cx).filter(|memref| memref.memory_space.is_none()) {
            let (strides, _) = memref.strides_and_offset(cx).filter(|&(_, offset)| [0, DYNAMIC].contains(&offset))?;
            let (element, shape) = (Number::of(cx, memref.element)?, memref.shape.to_vec());
            return Some(Self::MemRef { element, shape, strides: strides.to_vec() });
        }
        let pointer = || (ty == llvm::ptr_type(cx)).then_some(Self::Pointer);
        Number::of(cx, ty).map(Self::Number).or_else(pointer)
    }

    fn lowered_types(&self) -> Vec<String> {
        match self {
            Self::Number(number) => vec![number.to_string()],
            Self::Pointer => vec!["ptr".into()],
            Self::MemRef { shape, .. } => [vec!["ptr".into(); 2], vec!["i64".into(); 1 + 2 * shape.len()]].concat(),
        }
    }

    fn push<'a>(&self, argument: &'a mut Argument<'_>, frame: &mut Frame<'a>) -> Result<(), String> {
        let address = Word::Address(frame.buffers.len());
        match (self, argument) {
            (Self::Number(number), &mut Argument::Scalar(scalar)) => {
                frame.words.push(Word::Bits(number.encode(scalar)?))
            }
            (Self::Number(_), Argument::Buffer(_)) => return Err("cannot be a buffer".into()),
            (_, Argument::Scalar(_)) => return Err("must be a buffer".into()),
            (Self::Pointer, Argument::Buffer(buffer)) => {
                frame.words.push(address);
                frame.buffers.push(buffer.bytes);
            }
            (Self::MemRef { element, shape, strides }, Argument::Buffer(buffer)) => {
                element.check_elements(buffer)?;
                let extents = sizes_and_strides(buffer, shape, strides)?;
                // A memref is its allocation, its aligned start, an offset, its sizes and its strides.
                frame.words.extend([address, address, Word::Bits(0)]);
                frame.words.extend(extents.into_iter().map(|extent| Word::Bits(extent as u64)));
                frame.buffers.push(buffer.bytes);
            }
        }
        Ok(())
    }
}

fn sizes_and_strides(buffer: &Buffer<'_>, shape: &[i64], strides: &[i64]) -> Result<Vec<usize>, String> {
    let (sizes, count) = (&buffer.shape, buffer.bytes.len() / buffer.element_size);
    let (mut steps, mut product) = (vec![0; sizes.len()], Some(1usize));
    for (step, &size) in steps.iter_mut().zip(sizes).rev() {
        *step = product.unwrap_or_default();
        product = product.and_then(|product| product.checked_mul(size));
    }
    let agree = |wanted: &[i64], given: &[usize]| {
        let fits = |(&wanted, &given)| i64::try_from(given).is_ok_and(|given| wanted == DYNAMIC || wanted == given);
        wanted.len() == given.len() && wanted.iter().zip(given).all(fits)
    };
    if product != Some(count) {
        Err(format!("the buffer has {count} elements for the shape {sizes:?}"))
    } else if !agree(shape, sizes) {
        Err(format!("the buffer has the shape {sizes:?}"))
    } else if !agree(strides, &steps) {
        Err(format!("the buffer has the strides {steps:?}"))
    } else {
        Ok([&sizes[..], &steps].concat())
    }
}

/// The parameters and results of a `func.func` or an `llvm.func`.
fn function_type(cx: &Context, ty: Type) -> Option<(Vec<Type>, Vec<Type>)> {
    if let Some(function) = ty.as_function(cx) {
        return Some((function.inputs.to_vec(), function.results.to_vec()));
    }
    let function = llvm::FuncType::cast(cx, ty).filter(|function| !function.is_variadic(cx))?;
    let inputs = function.parameters(cx).as_array(cx)?.iter().map(|input| input.as_type(cx)).collect::<Option<_>>()?;
    let result = Some(function.result(cx)).filter(|&result| llvm::VoidType::cast(cx, result).is_none());
    Some((inputs, result.into_iter().collect()))
}

impl Signature {
    pub fn of(module: &Module, name: &str) -> Result<Self> {
        let cx = module.cx();
        let Some(function) = module.lookup(name) else {
            let names = module.root().children().filter_map(|op| op.symbol_name()?.as_str(cx));
            let (name, hint) = (name.escape_debug(), oxlir_ir::suggest::hint(name, names));
            return Err(Diagnostic::unlocated(format_args!("the module has no function '{name}'{hint}")));
        };
        let location = location_of(function);
        let mut signature = Self { cx: cx.clone(), name: name.into(), location, parameters: vec![], results: vec![] };
        let (body, regions) = function.regions();
        let ty = function.attribute("function_type").and_then(|ty| ty.as_type(cx));
        let Some(ty) = ty.filter(|_| regions.iter().any(|&region| body.entry(region).is_some())) else {
            return Err(signature.error("is not a function with a body"));
        };
        let refuse =
            |verb, ty: Type| signature.error(format_args!("{verb} {}, which the JIT cannot pass", ty.display(cx)));
        let (inputs, results) = function_type(cx, ty).ok_or_else(|| refuse("has the type", ty))?;
        let parameters =
            inputs.into_iter().map(|ty| Ok((ty, Parameter::of(cx, ty).ok_or_else(|| refuse("takes", ty))?)));
        let results = results.into_iter().map(|ty| Number::of(cx, ty).ok_or_else(|| refuse("returns", ty)));
        (signature.parameters, signature.results) =
            (parameters.collect::<Result<_>>()?, results.collect::<Result<_>>()?);
        Ok(signature)
    }

    /// An error at the function, whose message continues "function 'name'".
    pub fn error(&self, problem: impl Display) -> Diagnostic {
        Diagnostic::error(&self.cx, self.location, format_args!("function '{}' {problem}", self.name.escape_debug()))
    }

    /// The type that the function must have after lowering, for frames and results to mean what we take them to.
    pub fn lowered_type(&self) -> String {
        let parameters: Vec<_> = self.parameters.iter().flat_map(|(_, parameter)| parameter.lowered_types()).collect();
        let result = match &self.results[..] {
            [] => "void".into(),
            [only] => only.to_string(),
            several => format!("struct<({})>", several.iter().map(Number::to_string).collect::<Vec<_>>().join(", ")),
        };
        format!("!llvm.func<{result} ({})>", parameters.join(", "))
    }

    pub fn frame<'a>(&self, arguments: &'a mut [Argument<'_>]) -> Result<Frame<'a>> {
        let (wanted, given) = (self.parameters.len(), arguments.len());
        if wanted != given {
            return Err(self.error(format_args!("takes {wanted} arguments, but was given {given}")));
        }
        let mut frame = Frame::default();
        for (index, ((ty, parameter), argument)) in self.parameters.iter().zip(arguments).enumerate() {
            parameter.push(argument, &mut frame).map_err(|problem| {
                self.error(format_args!("takes {} as argument #{index}: {problem}", ty.display(&self.cx)))
            })?;
        }
        Ok(frame)
    }

    /// How many words are enough for the results.
    pub fn result_words(&self) -> usize {
        self.results.len()
    }

    /// The results in the struct that the function wrote.
    pub fn results(&self, words: &[u64]) -> Vec<Val> {
        let (bytes, mut end) = (bytemuck::cast_slice::<u64, u8>(words), 0usize);
        let field = |number: &Number| {
            let start = end.next_multiple_of(number.size());
            end = start + number.size();
            number.decode(bits(&bytes[start..end]))
        };
        self.results.iter().map(field).collect()
    }
}
