//! Single steps in MLIR. They can crash on a bad input, so callers keep to the bridge's invariant.

use melior::Context;
use melior::ir::operation::{OperationLike, OperationPrintingFlags};
use melior::ir::{Identifier, Module};
use melior::pass::PassManager;
use mlir_sys::MlirStringRef;

use super::messages::Log;

/// Bytecode must lie as aligned in memory as the resources within it.
const BYTECODE_ALIGNMENT: usize = 4096;

pub(super) fn string_ref(bytes: &[u8]) -> MlirStringRef {
    MlirStringRef { data: bytes.as_ptr().cast(), length: bytes.len() }
}

/// The bytes of a name. melior's own accessor panics on an empty one.
pub(super) fn identifier_bytes<'c>(identifier: Identifier<'c>) -> &'c [u8] {
    let MlirStringRef { data, length } = identifier.as_string_ref().to_raw();
    // SAFETY: the context owns `length` bytes at `data`, and outlives `'c`.
    if length == 0 { &[] } else { unsafe { std::slice::from_raw_parts(data.cast(), length) } }
}

/// Reads and verifies text or bytecode. Unlike melior's function, this takes any bytes and borrows the context.
pub(super) fn parse<'c>(context: &'c Context, input: &[u8]) -> Option<Module<'c>> {
    // At least one zero is left after the copy, where the lexer expects it.
    let mut padded = vec![0; input.len() + BYTECODE_ALIGNMENT];
    let start = padded.as_ptr().addr().wrapping_neg() % BYTECODE_ALIGNMENT;
    let range = start..start + input.len();
    padded[range.clone()].copy_from_slice(input);
    // SAFETY: the bytes outlive the call, which copies what it keeps, and returns null or a module that we own.
    unsafe { Module::from_option_raw(mlir_sys::mlirModuleCreateParse(context.to_raw(), string_ref(&padded[range]))) }
}

/// Generic text with locations.
pub(super) fn print(module: &Module<'_>) -> Option<Vec<u8>> {
    let flags = OperationPrintingFlags::new().print_generic_operation_form().enable_debug_info(true, false);
    module.as_operation().to_string_with_flags(flags).ok().map(String::into_bytes)
}

/// Runs a pipeline, which may be wrapped in `builtin.module(...)`.
pub(super) fn run_pipeline(context: &Context, module: &mut Module<'_>, pipeline: &str, log: &Log) -> Option<()> {
    let (manager, pipeline) = (PassManager::new(context), pipeline.trim());
    let wrapped = match pipeline.strip_prefix("builtin.module") {
        Some(_) => pipeline.to_owned(),
        None => format!("builtin.module({pipeline})"),
    };
    match melior::utility::parse_pass_pipeline(manager.as_operation_pass_manager(), &wrapped) {
        Ok(()) => manager.run(module).ok(),
        Err(error) => log.fail(None, error.to_string().trim_end()),
    }
}
