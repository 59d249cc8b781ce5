//! The inputs, all made by the builder. Every op contributes to a store or a result, so none is simply dead.

use fastrand::Rng;
use oxlir::prelude::*;
use oxlir::with_stack;

/// What the code of a function works with.
struct Frame<'a, 'b> {
    b: &'a Builder<'b>,
    zero: Value,
    one: Value,
    size: Value,
    input: Value,
    output: Value,
}

impl Frame<'_, '_> {
    fn sum_loop(&self, start: Value, body: impl FnOnce(Value, Value) -> Value) -> Value {
        scf::for_(self.b, self.zero, self.size, self.one, [start], |i, [sum]| [with_stack(|| body(i, sum))])[0]
    }

    /// `index * factor + offset`.
    fn affine(&self, index: Value, factor: usize, offset: Value) -> Value {
        arith::addi(self.b, arith::muli(self.b, index, arith::index(self.b, factor as i64)), offset)
    }

    fn add_element(&self, sum: Value, at: Value) -> Value {
        arith::addf(self.b, sum, memref::load(self.b, self.input, &[at]))
    }

    /// About `ops` ops: loops up to `depth` deep, and statements whose subscripts mix the `indices` in scope.
    fn mixed(&self, rng: &mut Rng, mut ops: usize, depth: usize, indices: &[Value], mut sum: Value) -> Value {
        while ops >= 5 {
            if depth > 0 && ops > 12 && rng.bool() {
                let inner = rng.usize(10..=ops.min(32 * depth));
                sum =
                    self.sum_loop(sum, |i, sum| self.mixed(rng, inner - 2, depth - 1, &[indices, &[i]].concat(), sum));
                ops -= inner;
                continue;
            }
            let [index, offset] = [(); 2].map(|()| indices[rng.usize(..indices.len())]);
            let at = self.affine(index, rng.usize(1..2048), offset);
            sum = self.add_element(sum, at);
            ops -= 5;
            if ops >= 2 && rng.bool() {
                memref::store(self.b, arith::mulf(self.b, sum, sum), self.output, &[at]);
                ops -= 2;
            }
        }
        sum
    }
}

/// A module of functions from a size, two arrays and a float to a float.
fn functions(count: usize, mut body: impl FnMut(&Frame<'_, '_>, Value) -> Value) -> Module {
    let cx = oxlir::context();
    let array = Type::memref(&cx, &[oxlir::DYNAMIC], Type::F32);
    let built = Module::build(&cx, |m| {
        for number in 0..count {
            func::define(
                m,
                &format!("f{number}"),
                [Type::INDEX, array, array, Type::F32],
                |b, [size, input, output, start]| {
                    body(&Frame { b, zero: arith::index(b, 0), one: arith::index(b, 1), size, input, output }, start)
                },
            );
        }
    });
    built.expect("the workload is valid")
}

/// Functions of about `ops` ops each, in loops up to `depth` deep.
pub fn mixed(count: usize, ops: usize, depth: usize) -> Module {
    let mut rng = Rng::with_seed(1);
    functions(count, |f, start| f.mixed(&mut rng, ops, depth, &[f.size, f.one], start))
}

/// Functions that each add up an array in one nest of loops, with a flat subscript.
pub fn nests(count: usize, depth: usize) -> Module {
    fn nest(f: &Frame<'_, '_>, depth: usize, at: Value, sum: Value) -> Value {
        match depth {
            0 => f.add_element(sum, at),
            _ => f.sum_loop(sum, |i, sum| nest(f, depth - 1, f.affine(i, depth + 2, at), sum)),
        }
    }
    functions(count, |f, start| nest(f, depth, f.size, start))
}

/// Functions of `loops` loops in a row.
pub fn loops(count: usize, loops: usize) -> Module {
    functions(count, |f, start| {
        (0..loops)
            .fold(start, |sum, number| f.sum_loop(sum, |i, sum| f.add_element(sum, f.affine(i, number + 2, f.size))))
    })
}

/// Functions of `nests` affine nests in a row, over a matrix.
pub fn affine_loops(count: usize, nests: usize) -> Module {
    functions(count, |f, start| {
        let b = f.b;
        let matrix = memref::alloca(b, Type::memref(b.cx(), &[24, 24], Type::F32), &[]);
        for _ in 0..nests {
            affine::for_each(b, 0, 24, 1, |i| {
                affine::for_each(b, 0, 24, 1, |j| {
                    affine::store(b, arith::addf(b, affine::load(b, matrix, &[j, i]), start), matrix, &[i, j]);
                });
            });
        }
        memref::load(b, matrix, &[f.zero, f.one])
    })
}

/// Functions of one loop with `multiplies` different multiples of its counter.
pub fn candidates(count: usize, multiplies: usize) -> Module {
    functions(count, |f, start| {
        f.sum_loop(start, |i, sum| {
            (0..multiplies).fold(sum, |sum, number| f.add_element(sum, f.affine(i, number + 2, f.size)))
        })
    })
}

/// Functions of one loop that loads and stores `cells` cells at fixed places.
pub fn accesses(count: usize, cells: usize) -> Module {
    functions(count, |f, start| {
        let b = f.b;
        let local = memref::alloca(b, Type::memref(b.cx(), &[cells as i64], Type::F32), &[]);
        let update = |sum, cell: usize| {
            let at = arith::index(b, cell as i64);
            let sum = arith::addf(b, f.add_element(sum, at), memref::load(b, local, &[at]));
            memref::store(b, sum, local, &[at]);
            sum
        };
        f.sum_loop(start, |_, sum| (0..cells).fold(sum, update))
    })
}

/// Constant tables of floats, as an imported model has them: most are short, and a few are long.
pub fn tables(count: usize) -> Module {
    let (cx, mut rng) = (oxlir::context(), Rng::with_seed(1));
    let built = Module::build(&cx, |m| {
        for number in 0..count {
            let len = if number % 50 == 0 { 4096 } else { 64 };
            let bytes = (0..len).flat_map(|_| (4.0 * rng.f32() - 2.0).to_le_bytes()).collect();
            let elements = Attribute::dense_from_bytes(&cx, Type::tensor(&cx, &[len], Type::F32), bytes);
            memref::global_from(m, &format!("table{number}"), elements.expect("the bytes fill the tensor"));
        }
    });
    built.expect("the workload is valid")
}

/// Functions that are one chain of `ops` additions. The module is not verified.
pub fn chains(cx: &Context, count: usize, ops: usize) -> Module {
    let mut module = Module::new(cx);
    let m = module.builder();
    for number in 0..count {
        func::define(&m, &format!("f{number}"), [Type::I64], |b, [x]| {
            (0..ops).fold(x, |sum, _| arith::addi(b, sum, x))
        });
    }
    module
}
