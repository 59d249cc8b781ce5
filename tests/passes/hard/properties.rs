//! Seeded properties of reading and writing.

use fastrand::Rng;
use oxlir::testing::Program;
use oxlir::text::PrintOptions;
use oxlir::{AffineExpr, AffineMap, AffineOp, DominatorTree, Module, WalkOrder};

use super::{joined, parse};

#[track_caller]
fn assert_reads_back(module: &Module, rng: &mut Rng) {
    module.verify_round_trip().unwrap();
    let text = module.to_text(PrintOptions {
        generic: true,
        debug_info: rng.bool(),
        local_scope: rng.bool(),
        keep_names: false,
    });
    assert!(Module::parse(module.cx(), text.as_str()).unwrap().root().structurally_equals(module.root()), "{text}");
}

fn attribute(rng: &mut Rng, depth: usize) -> String {
    let list = |rng: &mut Rng, item: &dyn Fn(usize, String) -> String| {
        joined(rng.usize(..4), ", ", |index| item(index, attribute(rng, depth - 1)))
    };
    match rng.u8(..if depth == 0 { 7 } else { 11 }) {
        0 => format!("{} : i{}", rng.i8(..), rng.u32(8..200)),
        1 => format!("0x{:016X} : f64", rng.u64(..)),
        2 => format!("0x{:04X} : {}", rng.u16(..), if rng.bool() { "f16" } else { "bf16" }),
        3 => format!("\"{}\"", joined(rng.usize(..6), "", |_| format!("\\{:02X}", rng.u8(..)))),
        4 => format!("loc(\"f\":{}:{} to :{})", rng.u8(..3), rng.u8(..3), rng.u8(..3)),
        5 => format!("@\"{}\"::@b", rng.alphanumeric()),
        6 => {
            let (count, width) = (rng.usize(1..130), [1, 7, 64, 65][rng.usize(..4)]);
            format!("dense<[{}]> : tensor<{count}xi{width}>", joined(count, ", ", |_| rng.i8(-1..2).to_string()))
        }
        7 => format!("[{}]", list(rng, &|_, value| value)),
        8 => format!("{{{}}}", list(rng, &|index, value| format!("\"key {index}\" = {value}"))),
        9 => format!("tuple<{}>", list(rng, &|_, value| format!("tensor<?xi1, {value}>"))),
        _ => format!("loc(fused<{}>[\"a\", unknown])", attribute(rng, depth - 1)),
    }
}

#[test]
fn attributes_read_back_equal() {
    let mut rng = Rng::with_seed(1);
    for _ in 0..300 {
        let text = format!("module attributes {{t.a = {}}} {{}}", attribute(&mut rng, 3));
        assert_reads_back(&parse(text).unwrap(), &mut rng);
    }
}

#[test]
fn damaged_programs_are_refused_with_a_place_or_read_back() {
    let (mut rng, mut accepted) = (Rng::with_seed(2), 0);
    for seed in 0..200 {
        let mut text = Program::generate(seed / 10).text().as_bytes().to_vec();
        let (at, other) = (rng.usize(..text.len()), text[rng.usize(..text.len())]);
        text[at] = if rng.bool() { other } else { rng.u8(..) };
        match parse(text) {
            Ok(module) => {
                accepted += 1;
                Module::parse(module.cx(), module.to_string()).unwrap().verify_round_trip().unwrap();
            }
            Err(error) => assert!(error.position().is_some(), "{error}"),
        }
    }
    assert!((5..195).contains(&accepted));
}

fn affine(rng: &mut Rng, depth: usize) -> AffineExpr {
    let constant = |rng: &mut Rng| [-2, -1, 0, 1, 3, i64::MAX, i64::MIN][rng.usize(..7)].into();
    match rng.u8(..if depth == 0 { 2 } else { 7 }) {
        0 => AffineExpr::Dim(rng.u32(..2)),
        1 => constant(rng),
        2 | 3 => affine(rng, depth - 1) + affine(rng, depth - 1),
        4 | 5 => affine(rng, depth - 1) * constant(rng),
        _ => {
            let op = [AffineOp::Mod, AffineOp::FloorDiv, AffineOp::CeilDiv][rng.usize(..3)];
            AffineExpr::binary(op, affine(rng, depth - 1), rng.i64(1..5).into())
        }
    }
}

/// Nested sums are written without parentheses, as in MLIR, so only the value must stay.
#[test]
fn affine_maps_read_back_with_the_same_values() {
    let (cx, mut rng) = (oxlir::context(), Rng::with_seed(3));
    for _ in 0..500 {
        let map = AffineMap::new(2, 0, [affine(&mut rng, 4)]);
        let module = Module::parse(&cx, format!("module attributes {{t.a = affine_map<{map}>}} {{}}")).unwrap();
        let read = module.root().attribute("t.a").unwrap().as_affine_map(&cx).unwrap();
        let point = [rng.i64(-3..4), rng.i64(-3..4)];
        if let (Some(before), Some(after)) = (map.evaluate(&point, &[]), read.evaluate(&point, &[])) {
            assert_eq!(before, after, "{map} at {point:?}");
        }
    }
}

#[test]
fn a_block_dominates_those_that_are_cut_off_without_it() {
    const BLOCKS: usize = 12;
    let mut rng = Rng::with_seed(4);
    for _ in 0..300 {
        let edges: Vec<[usize; 2]> = (0..BLOCKS).map(|_| [rng.usize(1..BLOCKS), rng.usize(1..BLOCKS)]).collect();
        let blocks =
            joined(BLOCKS, "\n", |n| format!("^b{n}: \"t.br\"()[^b{}, ^b{}] : () -> ()", edges[n][0], edges[n][1]));
        let module = parse(format!("\"t.graph\"() ({{ {blocks} }}) : () -> ()")).unwrap();
        let (body, regions) = module.walk(WalkOrder::Pre).nth(1).unwrap().regions();
        let (tree, blocks) = (DominatorTree::new(body, regions[0]), body.blocks(regions[0]));
        for removed in 0..BLOCKS {
            let (mut reached, mut pending) = ([false; BLOCKS], vec![0]);
            while let Some(block) = pending.pop() {
                if block != removed && !std::mem::replace(&mut reached[block], true) {
                    pending.extend(edges[block]);
                }
            }
            (0..BLOCKS).for_each(|n| assert_eq!(tree.dominates(blocks[removed], blocks[n]), !reached[n], "{edges:?}"));
        }
    }
}
