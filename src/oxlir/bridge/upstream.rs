//! A context of upstream MLIR, and the jobs that it does on our modules.

use borsh::{BorshDeserialize, BorshSerialize};
use melior::dialect::DialectRegistry;
use melior::ir::operation::OperationLike;
use melior::utility::{register_all_dialects, register_all_llvm_translations, register_all_passes};
use oxlir_ir::{Context, Diagnostic, InsertPoint, Location, Mapping, Module, Op, Result, SourceId};

use super::child::{Child, exclusively};
use super::messages::{Log, Outcome};
use super::native;
use super::places::Input;

/// Loaded once, and not again in each child. The others load when an input names them.
const COMMON_DIALECTS: [&str; 11] =
    ["affine", "arith", "cf", "func", "index", "llvm", "math", "memref", "scf", "ub", "vector"];

/// Upstream MLIR, with all its dialects and passes. Make one for each thread, and use it for any number of modules.
pub struct Upstream {
    context: melior::Context,
}

impl Default for Upstream {
    fn default() -> Self {
        Self::new()
    }
}

impl Upstream {
    /// Ops of dialects that MLIR does not know pass through.
    pub fn new() -> Self {
        exclusively(|| {
            register_all_passes();
            let registry = DialectRegistry::new();
            register_all_dialects(&registry);
            let context = melior::Context::new_with_registry(&registry, false);
            register_all_llvm_translations(&context);
            context.set_allow_unregistered_dialects(true);
            for dialect in COMMON_DIALECTS {
                context.get_or_load_dialect(dialect);
            }
            Self { context }
        })
    }

    /// The melior context, for adding dialects. Each job turns its threads off.
    pub fn context(&self) -> &melior::Context {
        &self.context
    }

    /// Checks `module` with MLIR's verifier, which knows the ops that we only carry.
    pub fn verify(&self, module: &Module) -> Result<()> {
        self.job(&Input::module(module), |_, _| Some(())).map(drop)
    }

    /// A copy of `module` in melior, with its locations. It cannot outlive this context:
    ///
    /// ```compile_fail,E0505
    /// let upstream = oxlir::bridge::Upstream::new();
    /// let copy = upstream.to_melior(&oxlir::Module::new(&oxlir::context())).unwrap();
    /// drop(upstream);
    /// copy.body();
    /// ```
    pub fn to_melior(&self, module: &Module) -> Result<melior::ir::Module<'_>> {
        let input = Input::module(module);
        self.job(&input, |_, _| Some(()))?;
        let outcome = exclusively(|| Log::capture(&self.context, |_| native::parse(&self.context, input.bytes())));
        Ok(input.settle(outcome)?.0)
    }

    /// Reads bytecode, or text in the custom syntax of any upstream dialect. Ops that `cx` does not know are kept in
    /// generic form.
    pub fn read(&self, cx: &Context, source: SourceId) -> Result<Module> {
        let input = Input::source(cx, source);
        input.read_back(self.job(&input, |module, _| native::print(module))?.0)
    }

    /// `module` as MLIR bytecode.
    pub fn write_bytecode(&self, module: &Module) -> Result<Vec<u8>> {
        Ok(self.job(&Input::module(module), |module, _| Some(module.as_operation().write_bytecode()))?.0)
    }

    /// Runs upstream passes, such as `canonicalize,func.func(cse)`, and returns their warnings and remarks. Ids within
    /// `module` do not survive. On an error it is left as it was.
    pub fn run_pipeline(&self, module: &mut Module, pipeline: &str) -> Result<Vec<Diagnostic>> {
        self.run_pipeline_on(module, module.root().id, pipeline)
    }

    /// `anchor` is a `builtin.module` op at the top level.
    pub(super) fn run_pipeline_on(&self, module: &mut Module, anchor: Op, pipeline: &str) -> Result<Vec<Diagnostic>> {
        let input = Input::op(module, module.top().at(anchor));
        let (text, diagnostics) = self.job(&input, |module, log| {
            native::run_pipeline(&self.context, module, pipeline, log)?;
            native::print(module)
        })?;
        let result = input.read_back(text)?;
        replace_contents(module, anchor, &result);
        Ok(diagnostics)
    }

    /// Reads `input` in a child, and does `work` on it there.
    fn job<T: BorshSerialize + BorshDeserialize>(
        &self,
        input: &Input<'_>,
        work: impl FnOnce(&mut melior::ir::Module<'_>, &Log) -> Option<T>,
    ) -> Result<(T, Vec<Diagnostic>)> {
        let (context, bytes) = (self.single_threaded(), input.bytes());
        in_child(input, || {
            // The end of the child frees the module faster.
            Log::capture(context, |log| work(&mut std::mem::ManuallyDrop::new(native::parse(context, bytes)?), log))
        })
    }

    /// The context, ready for a child, which would wait forever for the threads of a pool.
    pub(super) fn single_threaded(&self) -> &melior::Context {
        self.context.enable_multi_threading(false);
        &self.context
    }
}

/// A verified copy of a module of any melior context, with its locations.
pub fn from_melior(cx: &Context, module: &melior::ir::Module<'_>) -> Result<Module> {
    let input = Input::upstream(cx);
    input.read_back(in_child(&input, || (native::print(module), Vec::new()))?.0)
}

fn in_child<T: BorshSerialize + BorshDeserialize>(
    input: &Input<'_>,
    work: impl FnOnce() -> Outcome<T>,
) -> Result<(T, Vec<Diagnostic>)> {
    input.wait(&mut Child::spawn(|parent| parent.send(&work())).map_err(|death| input.death(death))?)
}

/// Makes `anchor` a copy of the root of `new`. It keeps its id and its region's, which a pass manager holds.
fn replace_contents(module: &mut Module, anchor: Op, new: &Module) {
    let (top, root, cx) = (module.top_mut(), new.root(), new.cx());
    let region = top.regions(anchor)[0];
    top.erase_block(top.blocks(region)[0]);
    let block = top.append_block(region, &[], Location::UNKNOWN);
    let mut mapping = Mapping::default();
    // One copy of the whole, since a graph region may use a value before its definition.
    let copy = new.top().clone_into(root.id, top, InsertPoint::End(block), &mut mapping);
    for op in top.ops(mapping.block(new.block())).collect::<Vec<_>>() {
        top.move_op(op, InsertPoint::End(block));
    }
    top.erase(copy);
    for (slot, &value) in new.top().properties(root.id).iter().enumerate() {
        top.set_property(anchor, slot, value);
    }
    for entry in [top.attributes(anchor), new.top().attributes(root.id)].concat() {
        if let Some(name) = entry.name.as_str(cx) {
            top.set_attribute(anchor, name, root.attribute(name));
        }
    }
    for (dialect, resources) in &new.metadata().dialect_resources {
        module.metadata_mut().dialect_resources.entry(dialect.clone()).or_default().extend(resources.clone());
    }
}
