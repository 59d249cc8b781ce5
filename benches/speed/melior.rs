//! The API rows through melior.

use melior::dialect::{DialectHandle, arith, func};
use melior::ir::attribute::{StringAttribute, TypeAttribute};
use melior::ir::operation::{OperationLike, WalkOrder, WalkResult};
use melior::ir::r#type::{FunctionType, IntegerType};
use melior::ir::{Block, BlockLike, Location, Module, Region, RegionLike, Type, Value};
use melior::pass::{PassManager, transform};
use melior::{Context, IrRewriter};

use crate::library::{Api, CHAIN, FUNCTIONS};
use crate::measure::{Threads, seconds};

/// Loads only the dialects that the rows use, which is the fastest way to start MLIR.
fn context(threads: Threads) -> Context {
    let cx = Context::new_with_threading(threads == Threads::All);
    for dialect in [DialectHandle::arith(), DialectHandle::func(), DialectHandle::memref(), DialectHandle::scf()] {
        dialect.load_dialect(&cx);
    }
    cx
}

fn chains(cx: &Context, count: usize, ops: usize) -> Module<'_> {
    let (location, int): (_, Type<'_>) = (Location::unknown(cx), IntegerType::new(cx, 64).into());
    let (module, signature) = (Module::new(location), TypeAttribute::new(FunctionType::new(cx, &[int], &[int]).into()));
    for number in 0..count {
        let region = Region::new();
        let block = region.append_block(Block::new(&[(int, location)]));
        let x: Value<'_, '_> = block.argument(0).expect("the block has an argument").into();
        let add =
            |sum, _| block.append_operation(arith::addi(sum, x, location)).result(0).expect("it has a result").into();
        block.append_operation(func::r#return(&[(0..ops).fold(x, add)], location));
        let name = StringAttribute::new(cx, &format!("f{number}"));
        module.body().append_operation(func::func(cx, name, signature, region, &[], location));
    }
    module
}

fn on_chains(threads: Threads, work: impl FnOnce(&Context, &Module<'_>) -> f64) -> f64 {
    let cx = context(threads);
    work(&cx, &chains(&cx, FUNCTIONS, CHAIN))
}

fn replace(cx: &Context, module: &Module<'_>) -> f64 {
    let owner = IrRewriter::new(cx);
    let rewriter = owner.as_rewriter_base();
    let in_function = |function: melior::ir::OperationRef<'_, '_>| {
        let block = function.first_region().and_then(|region| region.first_block()).expect("a function has a block");
        let additions: Vec<_> =
            std::iter::successors(block.first_operation(), |op| op.next_in_block()).take(CHAIN).collect();
        seconds(|| {
            for &op in &additions {
                rewriter.replace_op_with_values(op, &[op.operand(0).expect("an addition has operands")]);
            }
        })
    };
    std::iter::successors(module.body().first_operation(), |op| op.next_in_block()).map(in_function).sum()
}

pub const API: Api = Api {
    build: |threads| {
        let cx = context(threads);
        seconds(|| chains(&cx, FUNCTIONS, CHAIN))
    },
    walk: |threads| {
        on_chains(threads, |_, module| {
            seconds(|| {
                module.as_operation().walk(WalkOrder::PreOrder, |op| {
                    std::hint::black_box(op);
                    WalkResult::Advance
                });
            })
        })
    },
    replace: |threads| on_chains(threads, replace),
    verify: |threads| on_chains(threads, |_, module| seconds(|| assert!(module.as_operation().verify()))),
    small_job: |text, threads| {
        let cx = context(threads);
        let (mut module, manager) = (Module::parse(&cx, text).expect("the text is valid"), PassManager::new(&cx));
        manager.add_pass(transform::create_loop_invariant_code_motion());
        manager.run(&mut module).expect("the pass succeeds");
    },
    hold: |ops, gauge| {
        let cx = context(Threads::One);
        gauge();
        let _module = chains(&cx, 1, ops);
        gauge();
    },
};
