#!/usr/bin/env python3
"""Times kernels natively under mlir-runner, before and after `--optimize-loops`, at -O0 and -O3.

Each .mlir file of the folder has a `@kernel` and a `@main() -> i64` that calls it. The last such call is repeated and
timed within the program, so compilation and set-up do not count. Each figure is the best of several batches.
"""

import argparse
import re
import subprocess
from pathlib import Path
from statistics import geometric_mean

LOWER = ["--expand-strided-metadata", "--lower-affine", "--arith-expand", "--convert-scf-to-cf", "--convert-to-llvm",
         "--reconcile-unrealized-casts"]
CALLS = {"-O0": 100, "-O3": 400}
BATCHES = 40
RUNS = 3

TIMED_CALL = """
  %timer.0 = arith.constant 0 : index
  %timer.1 = arith.constant 1 : index
  %timer.batches = arith.constant {batches} : index
  %timer.calls = arith.constant {calls} : index
  scf.for %timer.batch = %timer.0 to %timer.batches step %timer.1 {{
    %timer.start = func.call @rtclock() : () -> f64
    scf.for %timer.call = %timer.0 to %timer.calls step %timer.1 {{
      {call}
    }}
    %timer.end = func.call @rtclock() : () -> f64
    %timer.taken = arith.subf %timer.end, %timer.start : f64
    func.call @printF64(%timer.taken) : (f64) -> ()
    func.call @printNewline() : () -> ()
  }}
"""
RUNTIME = """
func.func private @rtclock() -> f64
func.func private @printF64(f64)
func.func private @printNewline()
"""


def output(command: list[str], text: str = "") -> str:
    return subprocess.run(command, input=text, stdout=subprocess.PIPE, text=True, check=True).stdout


def with_timer(text: str, calls: int) -> str:
    call = list(re.finditer(r"(func\.)?call @kernel\(.*", text))[-1]
    timed = text[:call.start()] + TIMED_CALL.format(batches=BATCHES, calls=calls, call=call[0]) + text[call.end():]
    # Inlined, the kernel would be specialised for the constant size that `main` passes.
    return re.sub(r"(func\.func @kernel\(.*) \{", r'\1 attributes {passthrough = ["noinline"]} {', timed) + RUNTIME


def run(lowered: str, level: str, runtime: str) -> tuple[float, int]:
    """The seconds of the best batch, and the checksum."""
    command = ["mlir-runner-22", level, "-e", "main", "--entry-point-result=i64", f"--shared-libs={runtime}"]
    # The runner prints its result at once, and the program's own output is flushed when it exits.
    checksum, *batches = output(command, lowered).split()
    return min(map(float, batches)), int(checksum)


def speed_up(opt: str, path: Path, level: str, runtime: str) -> float:
    text = with_timer(path.read_text(), CALLS[level])
    variants = [output(["mlir-opt-22", *LOWER], variant) for variant in (text, output([opt, "--optimize-loops"], text))]
    before, after = map(min, zip(*([run(variant, level, runtime) for variant in variants] for _ in range(RUNS))))
    if before[1] != after[1]:
        raise SystemExit(f"{path.stem}: the checksum changed")
    print(f"  {level} {before[0] / CALLS[level] * 1e6:7.2f} -> {after[0] / CALLS[level] * 1e6:7.2f} us", end="")
    return before[0] / after[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("opt", help="the oxlir-opt binary")
    parser.add_argument("folder", type=Path)
    args = parser.parse_args()
    runtime = output(["llvm-config-22", "--libdir"]).strip() + "/libmlir_c_runner_utils.so"
    gains: dict[str, list[float]] = {level: [] for level in CALLS}
    for path in sorted(args.folder.glob("*.mlir")):
        print(f"{path.stem:20}", end="")
        for level, found in gains.items():
            found.append(speed_up(args.opt, path, level, runtime))
        print(flush=True)
    for level, found in gains.items():
        print(f"{level}: {geometric_mean(found):.2f}x as fast (worst {min(found):.2f}x, best {max(found):.2f}x)")


if __name__ == "__main__":
    main()
