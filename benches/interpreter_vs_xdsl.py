"""Runs interpreter.mlir in xDSL's interpreter and in oxlir-run, and compares their ops a second of CPU time.

Run it with a Python that has xDSL, after `cargo build --release`. The two must agree on a small matrix. oxlir-run is
timed on a larger one, as a whole process; xDSL is timed without its start-up and parsing.
"""

import argparse
import resource
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

from xdsl.context import Context
from xdsl.dialects import arith, builtin, func, memref, scf
from xdsl.interpreter import Interpreter
from xdsl.interpreters import register_implementations
from xdsl.parser import Parser

KERNEL = Path(__file__).resolve().with_name("interpreter.mlir")
XDSL_SIZE = 32
OXLIR_SIZE = 256
GOAL = 100


class Run(NamedTuple):
    result: int
    ops: int
    seconds: float

    @property
    def rate(self) -> float:
        return self.ops / self.seconds


def children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def run_oxlir(binary: Path, size: int) -> Run:
    start = children_seconds()
    done = subprocess.run([binary, KERNEL, str(size), "--count-ops"], capture_output=True, text=True, check=True)
    total, _ = done.stderr.splitlines()[-1].split()
    return Run(int(done.stdout), int(total), children_seconds() - start)


def run_xdsl(size: int, ops: int) -> Run:
    context = Context()
    for dialect in (builtin.Builtin, arith.Arith, func.Func, memref.MemRef, scf.Scf):
        context.load_dialect(dialect)
    interpreter = Interpreter(Parser(context, KERNEL.read_text()).parse_module(), index_bitwidth=64)
    register_implementations(interpreter, context)
    start = time.process_time()
    (result,) = interpreter.call_op("main", (builtin.IntegerAttr(size, builtin.IndexType()),))
    return Run(result.value.data, ops, time.process_time() - start)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", nargs="?", type=Path, default=KERNEL.parent.parent / "target/release/oxlir-run")
    binary: Path = parser.parse_args().binary
    small = run_oxlir(binary, XDSL_SIZE)
    theirs, ours = run_xdsl(XDSL_SIZE, small.ops), run_oxlir(binary, OXLIR_SIZE)
    if theirs.result != small.result:
        sys.exit(f"the results differ: {theirs.result} from xDSL, {small.result} from oxlir-run")
    for name, run in (("xDSL", theirs), ("oxlir-run", ours)):
        print(f"{name:<10}{run.ops:>12,} ops in {run.seconds:5.2f} s: {run.rate / 1e6:7.2f} million a second")
    ratio = ours.rate / theirs.rate
    print(f"oxlir-run is {ratio:.0f} times as fast")
    sys.exit(0 if ratio >= GOAL else f"that is below the goal of {GOAL}")


if __name__ == "__main__":
    main()
