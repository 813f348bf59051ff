"""implicit_heat, beside the C++ program and beside the same kernels in a loop of CuPy's."""

import re
import runpy
import statistics
import subprocess
import sys
from collections.abc import Callable

import cupy
import cupyx
import numpy as np
from timing import ROOT, WARM_UPS, median_seconds, report, require

import ceria

EXAMPLE = ROOT / "python/examples/implicit_heat.py"
PUBLISHED = {10: 157.55084183279294, 250: 106.27221178646569}

OPENCL_IN_CUDA = """
#define restrict __restrict__
typedef unsigned long ulong;
__device__ size_t get_global_id(int d) {
  return d == 0 ? blockIdx.x * blockDim.x + threadIdx.x : blockIdx.y * blockDim.y + threadIdx.y;
}
"""
# These read their scalars on the device, so that an iteration makes only one trip to the host.
WITH_LATE_VALUES = """
extern "C" __global__ void advance_late(const double* rr, const double* pw, const double* p,
                                        const double* w, double* u, double* r, double* next_rr) {
  advance(*rr, *pw, p, w, u, r, next_rr);
}
extern "C" __global__ void turn_late(const double* rr, const double* next_rr, const double* r,
                                     double* p) {
  turn(*rr, *next_rr, r, p);
}
extern "C" __global__ void judge_late(const double* goal, double* rr, double* next_rr, double* pw,
                                      int* going, ulong* iterations) {
  judge(*goal, rr, next_rr, pw, going, iterations);
}
"""


def cuda_source() -> str:
    """The example's kernel file, as CUDA."""
    text = (ROOT / "examples/implicit_heat/implicit_heat.cl").read_text()
    for pattern, replacement in (
        (r"#pragma OPENCL.*|#include.*|\bglobal ", ""),
        (r"kernel void (?=advance|turn|judge)", "__device__ void "),
        (r"kernel void", 'extern "C" __global__ void'),
        (r"\bstatic ", "static __device__ "),
    ):
        text = re.sub(pattern, replacement, text)
    reductions = (ROOT / "TaskManager/include/ceria/reduce.h").read_text()
    return reductions.replace("#pragma once", "") + OPENCL_IN_CUDA + text + WITH_LATE_VALUES


def by_cupy(cells: int, side: float, time_step: float, steps: int) -> Callable[[], float]:
    """A function that solves the problem. A block is a row of cells."""
    module = cupy.RawModule(code=cuda_source(), options=("-std=c++17",))
    names = (
        "start conductances begin_step set_goal multiply advance_late turn_late judge_late weigh"
    )
    start, conductances, begin_step, set_goal, multiply, advance, turn, judge, weigh = map(
        module.get_function, names.split()
    )
    density, left, lower, u, r, p, w = (cupy.zeros(cells * cells) for _ in range(7))
    rr, next_rr, pw, goal, total = (cupy.zeros(1) for _ in range(5))
    going, iterations = cupy.zeros(1, np.int32), cupy.zeros(1, np.uint64)
    seen = cupyx.empty_pinned(1, np.int32)
    n, area = np.int32(cells), (side / cells) ** 2
    grid, row, one = (1, cells), (cells,), (1,)

    def solve() -> float:
        total.fill(0)
        start(grid, row, (n, density, u))
        conductances(grid, row, (n, np.float64(time_step / area), density, left, lower))
        for _ in range(steps):
            rr.fill(0)
            begin_step(grid, row, (n, left, lower, u, r, p, rr))
            set_goal(one, one, (rr, goal, going))
            while going.get(out=seen)[0]:
                multiply(grid, row, (n, left, lower, p, w, pw))
                advance(row, row, (rr, pw, p, w, u, r, next_rr))
                turn(row, row, (rr, next_rr, r, p))
                judge(one, one, (goal, rr, next_rr, pw, going, iterations))
        weigh(row, row, (np.float64(area), density, u, total))
        return float(total.get()[0])

    return solve


def heat(quick: bool) -> None:
    """`time_heat` and `implicit_heat`, from the preset `bench`, must be on the PATH."""
    cells, runs = (10, 1) if quick else (250, 9)
    example = runpy.run_path(str(EXAMPLE))

    def check(total: object) -> None:
        require(abs(float(str(total)) / PUBLISHED[cells] - 1) < 1e-9, f"the sum of heat, {total}")

    def output_of(*command: object) -> str:
        words = [str(word) for word in command]
        return subprocess.run(words, capture_output=True, text=True, check=True).stdout

    # The same is measured on both sides: a replay and the reading of its result.
    lines = [line.split() for line in output_of("time_heat", cells, WARM_UPS + runs).splitlines()]
    check(lines[-1][1])
    in_cpp = statistics.median(float(seconds) for seconds, _ in lines[WARM_UPS:])
    with ceria.TaskManager(devices="cuda:0") as manager:
        problem = example["Conduction"](manager, cells, "any")

        def solve() -> None:
            problem.whole.replay()
            check(problem.total.read()[0])

        ours = median_seconds(solve, runs)
    work = f"implicit_heat, {cells} cells"
    report(f"{work}, the solve", ours, "C++", in_cpp, at_most=1.1)

    looped = by_cupy(cells, example["SIDE"], example["TIME_STEP"], example["STEPS"])
    in_cupy = median_seconds(lambda: check(looped()), runs)
    report(f"{work}, the solve", ours, "a loop in CuPy", in_cupy, faster_by=4)

    def whole(*command: object) -> float:
        options = ("--cells", cells, "--devices", "cuda:0")
        return median_seconds(lambda: check(output_of(*command, *options)), 3)

    report(
        f"{work}, the process", whole(sys.executable, EXAMPLE), "C++", whole("implicit_heat"), 1.1
    )
