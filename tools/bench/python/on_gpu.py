"""Launches and transfers, beside CuPy."""

import cupy
import numpy as np
from timing import ROOT, WARM_UPS, median_seconds, report, require

import ceria

INCREMENT = """extern "C" __global__ void increment(unsigned* counters) {
  counters[threadIdx.x] += 1;
}"""
STEP_CL = "kernel void step_all(global uint* v) { v[get_global_id(0)] += 3; }"
STEP_CU = """extern "C" __global__ void step_all(unsigned* v) {
  v[blockIdx.x * blockDim.x + threadIdx.x] += 3;
}"""


def chain(quick: bool) -> None:
    """Small launches on one array, from the first submission until the last has ended."""
    launches, runs = (100, 1) if quick else (10_000, 9)
    expected = launches * (WARM_UPS + runs)

    theirs, raw = cupy.zeros(32, np.uint32), cupy.RawKernel(INCREMENT, "increment")

    def by_cupy() -> None:
        grid, block, arguments = (1,), (32,), (theirs,)
        for _ in range(launches):
            raw(grid, block, arguments)
        cupy.cuda.get_current_stream().synchronize()

    baseline = median_seconds(by_cupy, runs) / launches
    require((theirs == expected).all(), "CuPy's chain")

    with ceria.TaskManager(devices="cuda:0") as manager:
        increment = manager.register_task(
            ROOT / "tools/bench/launch/launch_kernels.cl", "increment"
        )

        def by_ceria(counters: object) -> float:
            def run() -> None:
                for _ in range(launches):
                    task = manager.iterate(increment, 32, counters, on="device")
                task.wait()

            seconds = median_seconds(run, runs) / launches
            require((np.array(counters) == expected).all(), "the chain")
            return seconds

        for kind, counters in (
            ("a Buffer", manager.allocate(32, np.uint32)),
            ("a bare NumPy array", np.zeros(32, np.uint32)),
        ):
            work = f"each of {launches} launches on {kind}"
            report(work, by_ceria(counters), "RawKernel", baseline, at_most=0.8)


def stream(quick: bool) -> None:
    """A NumPy array through a kernel on the GPU, and back into the same array."""
    values, runs = np.ones(1 << (16 if quick else 28), np.uint32), 5
    raw, room = cupy.RawKernel(STEP_CU, "step_all"), cupy.empty_like(cupy.asarray(values))

    def finish(on_device: object) -> None:
        raw((values.size // 256,), (256,), (on_device,))
        cupy.asnumpy(on_device, out=values)

    def with_set() -> None:
        room.set(values)
        finish(room)

    baseline = min(
        median_seconds(with_set, runs), median_seconds(lambda: finish(cupy.asarray(values)), runs)
    )
    with ceria.TaskManager(devices="cuda:0") as manager:
        step = manager.register_source(STEP_CL, "step_all")
        ours = median_seconds(
            lambda: manager.iterate(step, values.size, values, on="device").wait(), runs
        )
        moved = manager.stats().bytes_downloaded
    require(moved >= (WARM_UPS + runs) * values.nbytes, "not all of the array has crossed")
    require((values == 1 + 3 * 3 * (WARM_UPS + runs)).all(), "the array")
    work = f"{values.nbytes / 2**30:.3g} GiB in place"
    report(work, ours, "CuPy, the faster of set and asarray", baseline, faster_by=7)
