//! Lowering, compiling and calling, in the process that runs this code.

use std::ffi::c_void;

use melior::Context;
use melior::ir::operation::{OperationLike, OperationMutLike, WalkOrder, WalkResult};
use melior::ir::{Attribute, BlockLike, Module, attribute::StringAttribute};
use mlir_sys::MlirExecutionEngine;

use super::JitOptions;
use super::runtime::copy_memref;
use super::signature::Word;
use crate::bridge::messages::Log;
use crate::bridge::native::{self, string_ref};

/// Only conversions: upstream's optimisations change the results of some programs.
const LOWERING: &str = "expand-realloc,expand-strided-metadata,lower-affine,arith-expand,convert-math-to-llvm,\
    convert-math-to-funcs,convert-math-to-libm,convert-scf-to-cf,convert-to-llvm,reconcile-unrealized-casts";

/// Takes the address of each argument, and then that of the results.
type PackedFunction = unsafe extern "C" fn(*mut *mut c_void);

/// All that compiling needs, with no tie to an oxlir context.
pub(super) struct Recipe {
    pub text: Vec<u8>,
    pub function: String,
    pub lowered_type: String,
    pub result_words: usize,
    pub options: JitOptions,
}

/// Not melior's engine, which hides that it is null when compiling failed.
struct Engine(MlirExecutionEngine);

impl Drop for Engine {
    fn drop(&mut self) {
        // SAFETY: the engine is ours, and only `Code` holds addresses within it.
        unsafe { mlir_sys::mlirExecutionEngineDestroy(self.0) }
    }
}

/// One function as machine code.
pub(super) struct Code {
    function: PackedFunction,
    result_words: usize,
    _engine: Engine,
}

impl Code {
    /// # Safety
    ///
    /// Runs the initialisers of the libraries and the module's constructors, and on drop its destructors.
    pub unsafe fn compile(context: &Context, recipe: &Recipe, log: &Log) -> Option<Self> {
        let mut module = native::parse(context, &recipe.text)?;
        native::run_pipeline(context, &mut module, LOWERING, log)?;
        require_lowered(&module, log)?;
        export_entry(context, &module, recipe, log)?;
        let JitOptions { level, ref libraries, .. } = recipe.options;
        let paths: Vec<_> = libraries.iter().map(|path| string_ref(path.as_os_str().as_encoded_bytes())).collect();
        // SAFETY: the module and the paths outlive the call. The engine is used only if it is not null.
        let engine = unsafe {
            let (module, count) = (module.to_raw(), paths.len().try_into().ok()?);
            mlir_sys::mlirExecutionEngineCreate(module, level as i32, count, paths.as_ptr(), false, false)
        };
        let engine = (!engine.ptr.is_null()).then(|| Engine(engine))?;
        // SAFETY: the engine is live, and `copy_memref` has the type that lowering declares for this name.
        let address = unsafe {
            mlir_sys::mlirExecutionEngineRegisterSymbol(
                engine.0,
                string_ref(b"memrefCopy"),
                copy_memref as *mut c_void,
            );
            mlir_sys::mlirExecutionEngineLookupPacked(engine.0, string_ref(recipe.function.as_bytes()))
        };
        // SAFETY: the address is null if linking failed, and otherwise that of a packed function.
        let function = unsafe { std::mem::transmute::<*mut c_void, Option<PackedFunction>>(address) }?;
        // SAFETY: every symbol is resolved, and the caller answers for the constructors.
        unsafe { mlir_sys::mlirExecutionEngineInitialize(engine.0) };
        Some(Self { function, result_words: recipe.result_words, _engine: engine })
    }

    /// # Safety
    ///
    /// The words and the buffers are a frame for the function's signature, each buffer is aligned for its elements, and
    /// the call has no undefined behaviour.
    pub unsafe fn call(&self, words: &[Word], buffers: &mut [&mut [u8]]) -> Vec<u64> {
        let starts: Vec<_> = buffers.iter_mut().map(|buffer| buffer.as_mut_ptr().expose_provenance()).collect();
        let resolve = |word: &Word| match *word {
            Word::Bits(bits) => bits,
            Word::Address(buffer) => starts[buffer] as u64,
        };
        let (mut arguments, mut results): (Vec<u64>, _) =
            (words.iter().map(resolve).collect(), vec![0; self.result_words]);
        let mut addresses: Vec<*mut c_void> =
            arguments.iter_mut().map(|word| std::ptr::from_mut(word).cast()).collect();
        addresses.push(results.as_mut_ptr().cast());
        // SAFETY: `export_entry` checked the function's type, by which each argument is the low end of its word and the
        // results need at most a word each. The rest is the caller's promise.
        unsafe { (self.function)(addresses.as_mut_ptr()) };
        results
    }
}

/// Names the op that was left over. Translation would often blame a cast beside it.
fn require_lowered(module: &Module<'_>, log: &Log) -> Option<()> {
    let mut lowered = Some(());
    module.as_operation().walk(WalkOrder::PreOrder, |op| {
        let name = String::from_utf8_lossy(native::identifier_bytes(op.name()));
        if name.starts_with("llvm.") || name.starts_with("builtin.") {
            return WalkResult::Advance;
        }
        lowered = log.fail(Some(op.location()), format_args!("'{name}' op is not lowered to LLVM by the JIT"));
        WalkResult::Interrupt
    });
    lowered
}

/// Checks that the entry takes what a frame holds, which attributes and data layouts can change, and makes it visible.
fn export_entry(context: &Context, module: &Module<'_>, recipe: &Recipe, log: &Log) -> Option<()> {
    let name = Attribute::from(StringAttribute::new(context, &recipe.function));
    let mut ops = std::iter::successors(module.body().first_operation_mut(), |op| op.next_in_block_mut());
    let mut entry = ops.find(|op| op.attribute("sym_name").ok() == Some(name))?;
    for (key, wanted) in [("function_type", &recipe.lowered_type[..]), ("CConv", "#llvm.cconv<ccc>")] {
        let found = entry.attribute(key).ok()?;
        if Attribute::parse(context, wanted) != Some(found) {
            return log.fail(Some(entry.location()), format_args!("the JIT needs {wanted}, but lowering gave {found}"));
        }
    }
    entry.set_attribute("linkage", Attribute::parse(context, "#llvm.linkage<external>")?);
    Some(())
}
