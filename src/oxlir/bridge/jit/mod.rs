//! Compiling one function of a module to machine code, and calling it.

mod engine;
mod number;
mod runtime;
mod signature;
mod values;

use std::io::{self, Write};
use std::path::PathBuf;
use std::time::Duration;

use oxlir_ir::interpret::Val;
use oxlir_ir::{Diagnostic, Module, Result};

use self::engine::{Code, Recipe};
use self::signature::{Frame, Signature, Word};
pub use self::values::{Argument, Array, Buffer, Element};
use super::Upstream;
use super::child::{Channel, Child, Death, exclusively};
use super::messages::{Log, Outcome};
use super::places::{Input, location_of, with_output};

const _: () = assert!(cfg!(all(target_endian = "little", target_pointer_width = "64")), "frames assume this");

/// How hard LLVM optimises.
#[derive(Clone, Copy, Default, PartialEq, Eq, Debug)]
pub enum OptLevel {
    /// Not at all. This defines what a program means.
    #[default]
    O0,
    /// A little.
    O1,
    /// As for a release.
    O2,
    /// Also at the cost of size.
    O3,
}

/// How to compile and call.
#[derive(Clone, Default, Debug)]
pub struct JitOptions {
    /// How hard LLVM optimises.
    pub level: OptLevel,
    /// Shared libraries that define external symbols, beside the C library.
    pub libraries: Vec<PathBuf>,
    /// How long one call of a [`Function`] may take. A [`NativeFunction`] cannot be stopped.
    pub time_limit: Option<Duration>,
}

/// A compiled function in a process of its own, so that no fault of it can harm the caller's memory.
///
/// Buffers are copied there and back. Globals keep their values between calls, until one crashes or times out.
pub struct Function<'u> {
    upstream: &'u Upstream,
    signature: Signature,
    recipe: Recipe,
    /// `None` after it died; the next call compiles again.
    worker: Option<Child>,
}

/// A compiled function in this process, which works on buffers in place.
pub struct NativeFunction {
    signature: Signature,
    /// `None` only while it is dropped.
    code: Option<Code>,
}

impl Upstream {
    /// Lowers `module` to LLVM and compiles it, for calls of `function`.
    pub fn jit(&self, module: &Module, function: &str, options: &JitOptions) -> Result<Function<'_>> {
        let (signature, input) = (Signature::of(module, function)?, Input::module(module));
        let recipe = Recipe {
            text: input.bytes().to_vec(),
            function: function.into(),
            lowered_type: signature.lowered_type(),
            result_words: signature.result_words(),
            options: options.clone(),
        };
        if let Some(path) = options.libraries.iter().find(|path| !path.is_file()) {
            return Err(Diagnostic::unlocated(format_args!("the library {path:?} does not exist")));
        }
        let mut worker = self.start_worker(&recipe).map_err(|death| input.death(death))?;
        input.wait::<()>(&mut worker).map_err(|error| unresolved_symbol(module, &error).unwrap_or(error))?;
        Ok(Function { upstream: self, signature, recipe, worker: Some(worker) })
    }

    /// Like [`Upstream::jit`], which it tries first, but the code is then compiled again in this process.
    ///
    /// # Safety
    ///
    /// The libraries' initialisers and the module's global constructors and destructors run in this process, and must
    /// have no undefined behaviour.
    pub unsafe fn jit_in_process(
        &self,
        module: &Module,
        function: &str,
        options: &JitOptions,
    ) -> Result<NativeFunction> {
        let (Function { signature, recipe, .. }, context) = (self.jit(module, function, options)?, self.context());
        // SAFETY: the caller's promise.
        let outcome = exclusively(|| Log::capture(context, |log| unsafe { Code::compile(context, &recipe, log) }));
        let code = outcome.0.ok_or_else(|| signature.error("could not be compiled in this process"))?;
        Ok(NativeFunction { signature, code: Some(code) })
    }

    fn start_worker(&self, recipe: &Recipe) -> Result<Child, Death> {
        let context = self.single_threaded();
        Child::spawn(|parent| serve(context, recipe, parent))
    }
}

/// The life of a worker: it answers once for compiling, and then once for each call.
fn serve(context: &melior::Context, recipe: &Recipe, parent: &mut Channel) -> io::Result<()> {
    // SAFETY: whatever goes wrong stays within this child, and the parent does not trust its answers.
    let (code, messages) = Log::capture(context, |log| unsafe { Code::compile(context, recipe, log) });
    parent.send(&(code.as_ref().map(|_| ()), messages))?;
    let Some(code) = code else { return Ok(()) };
    loop {
        let (words, given): (Vec<Word>, Vec<Vec<u8>>) = parent.receive()?;
        let mut aligned: Vec<Vec<u128>> = given.iter().map(|bytes| bytemuck::pod_collect_to_vec(bytes)).collect();
        let mut buffers: Vec<&mut [u8]> = (aligned.iter_mut().zip(given))
            .map(|(words, bytes)| &mut bytemuck::cast_slice_mut(words)[..bytes.len()])
            .collect();
        // SAFETY: the parent checked the frame, and as above for the rest.
        let results = unsafe { code.call(&words, &mut buffers) };
        parent.send(&(results, contents_of(&buffers)))?;
    }
}

fn contents_of<'a>(buffers: &'a [&mut [u8]]) -> Vec<&'a [u8]> {
    buffers.iter().map(|buffer| &**buffer).collect()
}

/// LLVM names missing symbols only on standard error. This points at the first one's declaration.
fn unresolved_symbol(module: &Module, error: &Diagnostic) -> Option<Diagnostic> {
    let (_, list) = error.notes().last()?.message().split_once("Symbols not found: [ ")?;
    let (cx, names): (_, Vec<_>) = (module.cx(), list.split_once(" ]")?.0.split(", ").collect());
    let declared = module.root().children().filter_map(|op| Some((op.symbol_name()?.as_str(cx)?, op)));
    let (name, op) = declared.into_iter().find(|(name, _)| names.contains(name)).unwrap_or((names[0], module.root()));
    let message = format_args!("the external symbol '{}' is not defined in any library", name.escape_debug());
    Some(Diagnostic::error(cx, location_of(op), message))
}

impl Function<'_> {
    /// Checks the arguments against the signature, and calls. A crash is an error, which leaves the buffers unchanged.
    /// Undefined behaviour that does not crash gives arbitrary results.
    pub fn call(&mut self, arguments: &mut [Argument<'_>]) -> Result<Vec<Val>> {
        let (upstream, signature, recipe) = (self.upstream, &self.signature, &self.recipe);
        let Frame { words, buffers } = signature.frame(arguments)?;
        let restart = || {
            let mut worker = upstream.start_worker(recipe)?;
            worker.receive::<Outcome<()>>().map(|_| worker)
        };
        let mut worker = self.worker.take().map_or_else(restart, Ok).map_err(|death| signature.error(death))?;
        let answer = worker.ask::<(Vec<u64>, Vec<Vec<u8>>)>(&(words, contents_of(&buffers)), recipe.options.time_limit);
        let written = worker.take_standard_error();
        let (results, contents) = answer.map_err(|death| {
            let cause = if matches!(death, Death::TimedOut) { "" } else { "; it may have undefined behaviour" };
            with_output(&signature.cx, signature.error(format_args!("{death}{cause}")), &written)
        })?;
        let _ = io::stderr().write_all(written.as_bytes());
        if results.len() != recipe.result_words || !contents.iter().map(Vec::len).eq(buffers.iter().map(|b| b.len())) {
            return Err(signature.error("corrupted its process, so it has undefined behaviour"));
        }
        buffers.into_iter().zip(contents).for_each(|(buffer, content)| buffer.copy_from_slice(&content));
        self.worker = Some(worker);
        Ok(signature.results(&results))
    }
}

impl NativeFunction {
    /// Checks the arguments against the signature, and calls.
    ///
    /// # Safety
    ///
    /// The function must have no undefined behaviour on these arguments, and must neither free a buffer nor use one
    /// after it returns. A buffer for a pointer must be as long and as aligned as the function takes it to be.
    pub unsafe fn call(&self, arguments: &mut [Argument<'_>]) -> Result<Vec<Val>> {
        let Frame { words, mut buffers } = self.signature.frame(arguments)?;
        let code = self.code.as_ref().expect("the code is there until the drop");
        // SAFETY: the frame was checked, and the rest is the caller's promise.
        Ok(self.signature.results(&unsafe { code.call(&words, &mut buffers) }))
    }
}

impl Drop for NativeFunction {
    fn drop(&mut self) {
        exclusively(|| self.code = None);
    }
}
